"""The knowledge's profiles, read in a user's own space."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.knowledge.boosters import Booster
from pipeemb.knowledge.matching import Match
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.choices import is_finite
from pipeemb.space.parameters import value_text
from pipeemb.surrogate.features import Features
from pipeemb.surrogate.profiles import Profiles, as_list

Cells = Mapping[str, tuple[np.ndarray, np.ndarray]]  # by parameter, as `Dimension.read` gives it
_SAMPLED, _RAMPS = 200, 4


@dataclass(frozen=True, eq=False)
class Reading:
    """What the profiles say of a user's values, for each guess at the parameters that are not tuned."""

    profiles: Profiles
    match: Match

    @cached_property
    def guesses(self) -> tuple[list[dict[str, Any]], np.ndarray]:
        """Those that differ, and the chance of each."""
        tuned = set(self.match.names.values())
        alike: dict[str, list[dict[str, Any]]] = {}
        for guess in self.match.guesses:
            alike.setdefault(repr([item for item in guess.items() if item[0] not in tuned]), []).append(guess)
        counts = np.array([len(each) for each in alike.values()])
        return [each[0] for each in alike.values()], counts / counts.sum()

    def outputs(self, table: Cells, count: int, wanted: Sequence[int] | None = None) -> np.ndarray:
        """(guesses, rows, numbers)."""
        guesses = self.guesses[0] if wanted is None else [self.guesses[0][at] for at in wanted]
        features = self.profiles.features.of_columns(self.columns(table, count, guesses))
        return self.profiles.outputs_of(features).reshape(len(guesses), count, -1)

    def mean_outputs(self, table: Cells, count: int) -> np.ndarray:
        return np.tensordot(self.guesses[1], self.outputs(table, count), 1)

    def columns(self, table: Cells, count: int, guesses: list[dict[str, Any]]) -> dict[str, np.ndarray]:
        """The knowledge's parameters, with all rows for the first guess, then for the second, and so on."""
        match = self.match
        own = {known: match.column(name, *table[name]) for name, known in match.names.items()}
        columns = {}
        for known in dict.fromkeys([*(name for guess in guesses for name in guess), *own]):
            values = [guess.get(known, np.nan) for guess in guesses]
            is_text = known in own and own[known].dtype == object
            if is_text or not (match.booster or all(is_finite(v) or v != v for v in values)):
                guessed = np.array([None if v != v else value_text(v) for v in values], object).repeat(count)
            else:
                guessed = np.array(values, float).repeat(count)
            if known not in own:
                columns[known] = guessed
            elif match.booster:  # a value that was not drawn is as unknown as one that is not tuned
                tiled = np.tile(own[known], len(guesses))
                columns[known] = np.where(pd.isna(tiled), guessed, tiled)
            else:
                columns[known] = np.tile(own[known], len(guesses))
        for child, parent, values in self._branches:
            if {child, parent} <= columns.keys() and columns[parent].dtype == object:
                blank = None if columns[child].dtype == object else np.nan
                columns[child] = np.where(np.isin(columns[parent], values), columns[child], blank)  # type: ignore[arg-type]
        return columns

    @cached_property
    def _branches(self) -> list[tuple[str, str, list[str]]]:
        """Each parameter of the knowledge that only some values of another open, with those values."""
        conditions = [] if self.match.booster else self.match.known.configspace_dict()["conditions"]
        return [
            (item["child"], item["parent"], list(map(value_text, item.get("values", [item.get("value")]))))
            for item in conditions
            if item["type"] in ("EQ", "IN")
        ]


def cells_of(match: Match, rows: Sequence[Mapping[str, Any]]) -> Cells:
    """A value that a row lacks is neither a number nor a word."""
    return {name: own.read(row.get(name, np.nan) for row in rows) for name, own in match.dimensions.items()}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MatchedProfiles(Profiles):
    """Profiles of the pipelines of a user's `space`, as the mean over what its fixed values may be."""

    space: Space
    match: Match
    known_features: Features

    @classmethod
    def of(cls, profiles: Profiles, space: Space, match: Match) -> "MatchedProfiles":
        parts = {field.name: getattr(profiles, field.name) for field in fields(Profiles)}
        parts |= {"features": Features.of(space.sample(_SAMPLED, stratified=True), _RAMPS), "familiar": ()}
        return cls(**parts, space=space, match=match, known_features=profiles.features)

    @property
    def booster(self) -> Booster | None:
        return self.match.booster

    @cached_property
    def reading(self) -> Reading:
        parts = {field.name: getattr(self, field.name) for field in fields(Profiles)}
        parts["features"] = self.known_features
        return Reading(Profiles(**parts), self.match)

    def outputs(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        rows = list(map(self.space.params, as_list(pipelines)))
        if not rows:
            return np.empty((0, self.weights["last"].shape[1]))
        return self.reading.mean_outputs(cells_of(self.match, rows), len(rows))
