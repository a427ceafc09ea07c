"""A model's shipped map, which also places the pipelines of a user's own space of that model."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from pipeemb.atlas.atlas import Atlas
from pipeemb.atlas.field.projection import Field
from pipeemb.knowledge.boosters import booster_of
from pipeemb.knowledge.matching import Match, match
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.surrogate.matched import MatchedProfiles, cells_of


@dataclass(frozen=True, eq=False, repr=False)
class _SharedField(Field):
    """A guest's pipeline lies where its profile puts it, as the mean over what its fixed values may be."""

    guests: MatchedProfiles

    def embed(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        is_own = np.array([_is_of(self.guests.match, each) for each in pipelines], bool)
        parts = [
            profiles.embed([each for each, wanted in zip(pipelines, rows, strict=True) if wanted])
            for profiles, rows in ((self.profiles, is_own), (self.guests, ~is_own))
        ]
        vectors = np.empty((len(pipelines), parts[0].shape[1]))
        vectors[is_own], vectors[~is_own] = parts
        return vectors

    def learners_of(self, pipelines: Sequence[Pipeline]) -> np.ndarray:
        return np.ones((len(pipelines), 1))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class MatchedAtlas(Atlas):
    """Its space and its references are the model's. It is saved as the model's own map."""

    guests: MatchedProfiles

    @classmethod
    def of(cls, atlas: Atlas, space: Space, fixed: Mapping[str, Any] | None = None) -> "MatchedAtlas":
        own = atlas.projection
        assert isinstance(own, Field)
        guests = MatchedProfiles.of(own.profiles, space, match(atlas.space, space.dimensions, fixed))
        parts = {field.name: getattr(atlas, field.name) for field in fields(Atlas)}
        parts["projection"] = _SharedField(own.profiles, own.learners, own.weights, guests)
        return cls(**parts, guests=guests)

    @property
    def guest(self) -> Space:
        return self.guests.space

    @property
    def small_print(self) -> str:
        found = self.guests.match
        unseen = [*found.unmatched, *(f"the far end of {name}" for name in found.beyond)]
        blind = (
            f" The map does not show {', '.join(unseen[:4])}{' and more' if unseen[4:] else ''}."
            if unseen
            else ""
        )
        reach = "The ranges reach the ground that is not grey, if what is not tuned has its usual values."
        return f"{super().small_print} {reach}{blind}"

    @property
    def usual(self) -> list[dict[str, Any]]:
        found = self.guests.match
        untuned = found.known.dimensions.keys() - {*found.names.values(), found.known.predictor_parameter}
        return [{name: guess[name] for name in untuned} for guess in found.guesses]

    def covering(self, space: Space) -> Atlas:
        return self if space.key == self.guest.key else MatchedAtlas.of(self, space, self.guests.match.given)

    def part_for(self, space: Space) -> Space:
        """What lies between the ends of a guest's ranges, with any value of what it does not tune."""
        if booster_of(space):
            return space
        found, ends = match(self.space, space.dimensions), {}
        for name, known in found.names.items():
            own, whole = found.dimensions[name], self.space.dimensions.get(known)
            rows = [{name: value} for value in (*own.marks[:1], *own.marks[-1:], *own.values)]
            values = found.column(name, *cells_of(found, rows)[name])
            if whole and whole.range and np.isfinite(values).any():
                low, high = np.nanmin(values), np.nanmax(values)
                ends[known] = (
                    (math.floor(low), math.ceil(high)) if whole.range.integer else (float(low), float(high))
                )
        return self.space.narrow(ends)

    def _own(self, pipelines: Iterable[Pipeline]) -> Iterator[Pipeline]:
        for pipeline in pipelines:
            if isinstance(pipeline, Pipeline) and not _is_of(self.guests.match, pipeline):
                yield self.guest.adopt(pipeline)
            else:
                yield from super()._own([pipeline])


def _is_of(found: Match, pipeline: Pipeline) -> bool:
    """Whether it is written as the model's own space writes its pipelines."""
    [first, *others] = pipeline.steps
    return (
        not others
        and pipeline.predictor in found.known.predictors
        and len(first.children) == len(found.known.parameters) - 1
    )
