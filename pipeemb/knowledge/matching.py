"""Which of a user's parameters are the knowledge's, under whatever names and on whatever ranges."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pipeemb.errors import require
from pipeemb.knowledge.boosters import BOOSTERS, NO_PENALTY, STOPS_EARLY, Booster, booster_of
from pipeemb.knowledge.table import Knowledge
from pipeemb.space import Range, Space
from pipeemb.space.choices import describe, is_finite
from pipeemb.space.dimension import Dimension
from pipeemb.space.parameters import value_text
from pipeemb.wording import listing

_LEAST_SHARE = 1 / 3  # of a space's parameters, that knowledge must have to be of use
_BEYOND_DOUBT, _FEWEST_BEYOND_DOUBT = 0.6, 3
_GUESSES = 6
_SEPARATOR = re.compile(r"[_.:/\- ]+")
_LOGARITHM = re.compile(r"(?<![a-z])(log\d*|ln|exp|inv)[\W_]+$")  # whose values are in other units
# Names that only other models' users tune: scikit-learn's ensembles, CatBoost, networks and kernels.
_FOREIGN = re.compile(
    r"(^|[_.:/])(min_samples_(split|leaf)|max_features|max_samples|criterion|depth(?<!max_depth)|iterations"
    r"|l2_leaf_reg|border_count|random_strength|bagging_temperature|batch_size|kernel|c)(?<!num_iterations)$"
)
# Losses and reinforcement learners have these too.
_COMMON = {"lr", "learning_rate", "eta", "alpha", "gamma", "lambda", "max_iter", "n_iter"}
# Arguments that change nothing of what the other values mean.
_HARMLESS = re.compile(
    r"verbos|silent|seed|random_state|n_jobs|thread|device|metric|objective|tree_method|num_class|callbacks"
    r"|use_label_encoder|categorical|importance_type|missing|force_|deterministic"
)


@dataclass(frozen=True, eq=False)
class Match:
    """Get one from `match`."""

    known: Space
    dimensions: Mapping[str, Dimension]  # the user's
    names: Mapping[str, str]  # from the user's name to the knowledge's
    overruled: Mapping[str, str]  # a second name for one parameter, and the name that the library obeys
    fixed: Mapping[str, Any]  # by the knowledge's names
    unknown_fixed: tuple[str, ...]
    given: Mapping[str, Any] | None = None  # the fixed values as the user gave them

    @cached_property
    def booster(self) -> Booster | None:
        return booster_of(self.known)

    @property
    def unmatched(self) -> list[str]:
        """The tuned parameters that the knowledge lacks."""
        return [name for name in self._tuned if name not in self.names and name not in self.overruled]

    @property
    def is_useful(self) -> bool:
        return len(self.unmatched) <= (1 - _LEAST_SHARE) * len(self._tuned) + 1e-9 and bool(self.names)

    @property
    def _tuned(self) -> list[str]:
        return [name for name, dimension in self.dimensions.items() if dimension.varies]

    def number(self, known: str, value: Any) -> float:
        """A user's value as the knowledge counts it, or NaN for one that it cannot read."""
        if self.booster and known == STOPS_EARLY:
            return float(value is True or (is_finite(value) and value > 0))
        if self.booster and value is None:
            return float(self._defaults[known])
        if self.booster and known == "max_depth" and is_finite(value) and value <= 0:
            return self.range_of(known).high  # no limit
        is_switch = self.booster and isinstance(value, bool | np.bool_)
        return float(value) if is_switch or is_finite(value) else math.nan

    def range_of(self, known: str) -> Range:
        return self.known.dimensions[known].range or Range(0, 1, integer=True, log=False)

    @cached_property
    def beyond(self) -> dict[str, Range]:
        """The knowledge's range of each parameter that the user takes further."""
        found = {}
        for name, known in self.names.items():
            own = self.dimensions[name]
            if known in self.known.dimensions and (scale := self.known.dimensions[known].range):
                ends = [own.range.low, own.range.high] if own.range else []
                if any(self._is_beyond(known, value, scale) for value in [*ends, *own.values]):
                    found[name] = scale
        return found

    def _is_beyond(self, known: str, value: Any, scale: Range) -> bool:
        number = self.number(known, value)
        is_as_zero = self.booster and (
            scale.low <= NO_PENALTY / 10 or known in ("min_child_weight", "min_child_samples")
        )
        return number > scale.high or (number < scale.low and not (is_as_zero and number >= 0))

    @cached_property
    def guesses(self) -> list[dict[str, Any]]:
        """Several ways in which the parameters that are not tuned may be set, each as likely as another."""
        if self.booster is None:
            return [self.known.params(each) | dict(self.fixed) for each in self.known.sample(_GUESSES)]
        habits = self.booster.habits
        return [
            self._defaults | {name: values[guess] for name, values in habits.items()} | dict(self.fixed)
            for guess in range(_GUESSES)
        ]

    @cached_property
    def _defaults(self) -> dict[str, Any]:
        defaults = self.known.params(self.known.default)
        return {name: value for name, value in defaults.items() if name != self.known.predictor_parameter}

    def column(self, name: str, numbers: np.ndarray, words: np.ndarray) -> np.ndarray:
        """A user's column as `Features.of_columns` takes it. NaN or None stands where it says nothing."""
        known, own = self.names[name], self.dimensions[name]
        if self.booster is None and (own.words or self.known.dimensions[known].words):
            values = [own.words[word] if word >= 0 else x for x, word in zip(numbers, words, strict=True)]
            return np.array([_text(value) for value in values], object)
        column = np.where(
            words >= 0, np.array([*(self.number(known, w) for w in own.words), 0])[words], numbers
        )
        if self.booster is None or known not in self.known.dimensions:
            return column if self.booster is None else np.sign(column.clip(0))  # early stopping is on or off
        scale = self.range_of(known)
        if known == "max_depth":
            column = np.where(column <= 0, scale.high, column)
        return column.clip(scale.low, scale.high)

    def notes(self) -> list[str]:
        """Where the knowledge falls short of the space."""
        name, said = self.known.name, []
        if self.unmatched:
            said.append(f"{name} has no knowledge of {listing(self.unmatched)}, so only trials can tell.")
        said += [
            f"{name} knows {own} for {describe(scale)} only. Beyond that, only trials can tell."
            for own, scale in self.beyond.items()
        ]
        if self.unknown_fixed:
            said.append(
                f"{name} was measured without {listing(self.unknown_fixed)}, so it may fit less well."
            )
        return said

    def idle(self) -> dict[str, str]:
        """Each tuned parameter that the library ignores, and why."""
        found = {
            name: f"{name} has no effect, as {other} names the same parameter and the library obeys that"
            for name, other in self.overruled.items()
            if self.dimensions[name].varies
        }
        tuned = {known: name for name, known in self.names.items() if self.dimensions[name].varies}
        if self.booster and "subsample_freq" in self.booster.aliases and "subsample" in tuned:
            name, frequency = tuned["subsample"], self.fixed.get("subsample_freq")
            remedy = "Set subsample_freq=1, or stop tuning it"
            if "subsample_freq" not in tuned and frequency is None:
                found[name] = (
                    f"{name} has no effect unless your code sets a bagging frequency, which is not in this "
                    f"space and is 0 by default. {remedy}"
                )
            elif "subsample_freq" not in tuned and not frequency:
                found[name] = f"{name} has no effect, as the bagging frequency is 0. {remedy}"
        if self.booster and (name := tuned.get("num_leaves", "")):
            most = 2 ** min(max(self._values("max_depth")), 30)
            if most <= min(self._values("num_leaves")):
                found[name] = f"{name} has no effect, as the depth allows at most {most:g} leaves"
        return found

    def _values(self, known: str) -> list[float]:
        """Some that the user gives this parameter, with both ends; or the knowledge's highest."""
        own = next((self.dimensions[name] for name in self.names if self.names[name] == known), None)
        values = [*own.marks, *own.words] if own else [self.fixed.get(known, self.range_of(known).high)]
        return [self.number(known, value) for value in values]


def match(known: Space, dimensions: Mapping[str, Dimension], fixed: Mapping[str, Any] | None = None) -> Match:
    """Pair the user's parameters with those of `known`. `fixed` has the values of some that are not tuned."""
    require(fixed, Mapping | None, "`fixed`", 'Give a dict, such as {"n_estimators": 500}.')
    booster = booster_of(known)
    names, overruled = _paired(
        known, [name for name in dimensions if name != known.predictor_parameter or not booster]
    )
    bare = Match(known, dimensions, names, overruled, {}, ())
    given = {str(name): value for name, value in (fixed or {}).items()}
    given |= {name: own.values[0] for name in names if not (own := dimensions[name]).varies}
    paired, repeated = _paired(known, given)
    values = {paired[name]: given[name] for name in paired}
    strange = [name for name in given if name not in paired | repeated and not _HARMLESS.search(name)]
    strange = [name for name in strange if given[name] is not None]  # as `get_params` gives what is unset
    if booster:
        values = {name: bare.number(name, value) for name, value in values.items()}
        strange += [f"{name}={given[name]!r}" for name in paired if math.isnan(values[paired[name]])]
        if "earlystop" in _SEPARATOR.sub("", repr(given.get("callbacks"))).lower():
            values[STOPS_EARLY] = 1.0
        names_of_method, ours = booster.method
        strange = [name for name in strange if name not in names_of_method.split() or given[name] != ours]
        for name in values.keys() & known.dimensions.keys():
            if bare._is_beyond(name, values[name], scale := bare.range_of(name)):
                strange.append(f"{name}={values[name]:g}")
            values[name] = float(np.clip(values[name], scale.low, scale.high))
        values = {name: value for name, value in values.items() if not math.isnan(value)}
    return Match(known, dimensions, names, overruled, values, tuple(sorted(strange)), fixed)


def matches(knowledge: Knowledge, space: Space) -> bool:
    """Whether the space is not the knowledge's own, and enough of its names are."""
    known = knowledge.space
    # A grammar's names belong to its components, and say nothing of another space's.
    if known is None or not known.vocabulary[0][1].qualified or knowledge.covers(space):
        return False
    return match(known, space.dimensions).is_useful


def speaks_of(knowledge: Knowledge, space: Space) -> bool:
    """Whether the knowledge can say anything of the space's values."""
    return knowledge.covers(space) or matches(knowledge, space)


def plain_model(space: Space) -> Booster | None:
    """The model that this space tunes, where its names leave no doubt."""
    tuned = [name for name, dimension in space.dimensions.items() if dimension.varies]
    if any(_FOREIGN.search(name.lower()) for name in tuned):
        return None
    fitting = []
    for booster in BOOSTERS.values():
        prefix, places = _best_prefix(_spellings(booster.aliases), tuned, booster.name)
        bare = {name.lower().removeprefix(prefix) for name in places}
        if bare & set(booster.telltales.split()) and bare - _COMMON:
            fitting.append((booster, len(places)))
    if len(fitting) != 1:
        return None
    booster, count = fitting[0]
    if space.predictors[1:] and not str(space.predictor_parameter).endswith(tuple(booster.method[0].split())):
        return None  # it chooses among models
    return booster if count >= max(_FEWEST_BEYOND_DOUBT, _BEYOND_DOUBT * len(tuned)) else None


Spellings = dict[str, tuple[str, int]]  # each name's parameter, and its place among that one's names


def _spellings(aliases: Mapping[str, str]) -> Spellings:
    return {alias: (known, at) for known, each in aliases.items() for at, alias in enumerate(each.split())}


def _paired(known: Space, given: Iterable[str]) -> tuple[dict[str, str], dict[str, str]]:
    """Each name's parameter; and for a second name of one parameter, the name that wins."""
    booster = booster_of(known)
    spellings = (
        _spellings(booster.aliases) if booster else {name.lower(): (name, 0) for name in known.dimensions}
    )
    _, places = _best_prefix(spellings, list(given), known.name)
    winners: dict[str, str] = {}
    for name in sorted(places, key=places.__getitem__):
        winners.setdefault(places[name][0], name)
    names = {name: places[name][0] for name in places if name in winners.values()}
    return names, {name: winners[places[name][0]] for name in places if name not in names}


def _best_prefix(spellings: Spellings, given: list[str], model: str) -> tuple[str, Spellings]:
    """The prefix behind which most names are known. One that abbreviates the model's name goes first."""
    found: dict[str, Spellings] = {"": {}}
    for name in given:
        lower = name.lower()
        for start in [0, *(separator.end() for separator in _SEPARATOR.finditer(lower))]:
            if lower[start:] in spellings and not _LOGARITHM.search(lower[:start]):
                found.setdefault(lower[:start], {})[name] = spellings[lower[start:]]
                break

    def names_model(prefix: str) -> bool:
        letters = iter(model.lower())
        word = re.sub("classifier|regressor", "", _SEPARATOR.split(prefix)[0])
        return len(word) > 2 and word[0] == model[0].lower() and all(letter in letters for letter in word)

    # A prefix on one name of many is part of that name, as in quantile_alpha.
    shared = [p for p in found if not p or len(found[p]) > 1 or names_model(p) or len(given) == 1]
    best = max(shared, key=lambda prefix: (names_model(prefix), len(found[prefix]), not prefix))
    taken = {known for known, _ in found[best].values()}
    bare = {name: place for name, place in found[""].items() if place[0] not in taken}
    return best, bare | found[best] if names_model(best) or len(found) == 2 else found[best]


def _text(value: Any) -> str | None:
    if isinstance(value, float) and not is_finite(value):
        return None
    return value_text(int(value) if isinstance(value, float) and value.is_integer() else value)
