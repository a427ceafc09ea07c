"""Naming parts of a map by what lies there: the largest ovals of which a short claim is true."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np

from pipeemb.atlas.facts import LEARNER_FAMILIES, facts
from pipeemb.pipeline import Pipeline
from pipeemb.wording import short_name

TRUE_OF = 0.8
_DOUBT = 2.5  # standard errors by which a share must clear that, as the best of many ovals is a lucky one
_ON_A_MAP, _ON_AN_ISLAND = (14, 0.14), (5, 0.45)  # the most names, and the most of its pipelines under one
_CENTRES, _SIZES, _SMALLEST = 150, 10, 0.015
_SHAPES = [np.eye(2)] + [
    np.array([[np.cos(turn), -2 * np.sin(turn)], [np.sin(turn), 2 * np.cos(turn)]])
    for turn in np.arange(4) * np.pi / 4
]
_OVERLAP = 0.1
_USUAL = 0.65  # what is true of more of an island than this sets no part of it apart
_RARE = 0.08  # what is rarer than this makes no better a name
_SECOND_CLAUSE = 0.3  # how much it counts, so that a wide plain name beats a narrow long one
_LONGEST = 26
_PAIRS = (("forests", "boosting"), ("SVMs", "MLP"))  # learners that often share their ground

Clause = tuple[str, ...]  # true of a pipeline that has any of these facts


@dataclass(frozen=True, eq=False)
class Part:
    """Named ground. `share` of the pipelines inside the outline satisfy every clause."""

    clauses: tuple[Clause, ...]
    outline: np.ndarray  # a convex polygon, (corners, 2)
    x: float
    y: float
    share: float
    island: int

    @property
    def name(self) -> str:
        return _name(self.clauses)

    def holds(self, pipeline: Pipeline) -> bool:
        """Whether the name is true of this pipeline, wherever it lies."""
        own = facts(pipeline)
        return all(own.intersection(clause) for clause in self.clauses)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"outline": self.outline.round(4).tolist()}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> "Part":
        clauses = tuple(map(tuple, stored["clauses"]))
        return cls(**{**stored, "clauses": clauses, "outline": np.array(stored["outline"], dtype=float)})


def _name(clauses: Sequence[Clause]) -> str:
    return ", ".join(" and ".join(map(short_name, clause)) for clause in clauses)


def find_parts(
    pipelines: Sequence[Pipeline],
    positions: np.ndarray,
    island: np.ndarray,
    learners: Collection[str],
    sample: np.ndarray | None = None,
) -> list[Part]:
    """The parts of every island, largest first. No two have more than a rim in common.

    `sample` numbers the fair sample that each pipeline is of, or is -1. A name must be true of each alone.
    """
    sample = np.zeros(len(pipelines), int) if sample is None else sample
    known, numbers = list(map(facts, pipelines)), np.unique(island).tolist()
    most, largest = _ON_A_MAP if len(numbers) == 1 else _ON_AN_ISLAND
    found = []
    for number in numbers:
        rows = np.flatnonzero(island == number)
        claims = _Claims([known[row] for row in rows], learners, len(numbers) == 1)
        for inside, clauses, share in islice(
            _best_first(positions[rows], sample[rows], claims, largest), most
        ):
            points = positions[rows[inside]]
            x, y = points.mean(axis=0).tolist()
            found.append((len(points), Part(clauses, hull(points), x, y, share, number)))
    return [part for _, part in sorted(found, key=lambda each: -each[0])]


class _Claims:
    """The clauses that could name a part of one island, and of which pipelines each is true."""

    def __init__(self, known: Sequence[set[str]], learners: Collection[str], is_whole_map: bool) -> None:
        words = sorted(set().union(*known))
        if sum(word in learners for word in words) > 1 and is_whole_map:  # components tell its parts apart
            words = [word for word in words if "=" not in word]
        column = {word: number for number, word in enumerate(words)}
        has = np.zeros((len(known), len(words)), dtype=bool)
        for row, own in enumerate(known):
            has[row, [column[word] for word in own if word in column]] = True
        clauses = [*((word,) for word in words), *(pair for pair in _PAIRS if set(pair) <= {*words})]
        truth = np.column_stack([has[:, [column[word] for word in each]].any(axis=1) for each in clauses])
        usual = truth.mean(axis=0)
        useful = (usual >= _SMALLEST * TRUE_OF) & (usual <= _USUAL)
        useful &= [len(_name([clause])) <= _LONGEST for clause in clauses]
        self.clauses = [clause for clause, keep in zip(clauses, useful, strict=True) if keep]
        self.truth, self.surprise = truth[:, useful], -np.log(usual[useful].clip(min=_RARE))
        self.of_learner = np.array(
            [c[0] in learners or c[0] in LEARNER_FAMILIES for c in self.clauses], dtype=bool
        )
        self.surprise[[clause[0] in LEARNER_FAMILIES for clause in self.clauses]] *= 1.1  # plainer words
        # A value is a poor name where a component would do, and it may only restate that component.
        self.surprise[["=" in clause[0] for clause in self.clauses]] *= 0.5


def _best_first(
    points: np.ndarray, sample: np.ndarray, claims: _Claims, largest: float
) -> Iterator[tuple[np.ndarray, tuple[Clause, ...], float]]:
    """Ovals with their names, by how many pipelines they tell of and how much they tell."""
    sizes = np.unique((np.geomspace(_SMALLEST, largest, _SIZES) * len(points)).astype(int))
    sizes = sizes[_surely_true(sizes, sizes)]
    if not len(sizes) or not claims.clauses:
        return
    centres = points[:: max(1, len(points) // _CENTRES)]
    ovals = []
    for shape in _SHAPES:
        for centre in centres:
            nearest = np.argsort((((points - centre) @ shape) ** 2).sum(axis=1), kind="stable")[: sizes[-1]]
            counts = np.add.reduceat(claims.truth[nearest], [0, *sizes[:-1]], dtype=np.int32).cumsum(axis=0)
            told = np.where(_surely_true(counts, sizes[:, None]), claims.surprise, 0)
            for size, row in zip(sizes, told, strict=True):
                if row.any():
                    ovals += _named(nearest[:size], row, claims)
    taken, names = np.zeros(len(points), dtype=bool), set()
    for _, inside, columns in sorted(ovals, key=lambda oval: -oval[0]):
        if columns not in names and taken[inside].mean() <= _OVERLAP:
            true = claims.truth[inside][:, columns].all(axis=1)
            samples = [true[sample[inside] == number] for number in range(sample.max() + 1)]
            if all(_surely_true(own.sum(), len(own)) for own in samples):
                taken[inside] = True
                names.add(columns)
                yield inside, tuple(claims.clauses[column] for column in columns), float(samples[0].mean())


def _named(
    inside: np.ndarray, told: np.ndarray, claims: _Claims
) -> list[tuple[float, np.ndarray, tuple[int, ...]]]:
    """An oval's worth under each name that it could have: by its learner, by another fact, or by both."""
    learner, other = (int((told * kind).argmax()) for kind in (claims.of_learner, ~claims.of_learner))
    alone = [column for column in dict.fromkeys((learner, other)) if told[column]]
    found = [(len(inside) * told[column], inside, (column,)) for column in alone]
    if len(alone) == 2 and len(_name([claims.clauses[column] for column in alone])) <= _LONGEST:
        both = claims.truth[:, learner] & claims.truth[:, other]
        adds = both.sum() < _USUAL * claims.truth[:, learner].sum()
        if adds and _surely_true(both[inside].sum(), len(inside)):
            worth = told[alone].max() + _SECOND_CLAUSE * told[alone].min()
            return [*found, (len(inside) * worth, inside, (learner, other))]
    return list(found)


def _surely_true(count: Any, of: Any) -> Any:
    return count >= TRUE_OF * of + _DOUBT * np.sqrt(TRUE_OF * (1 - TRUE_OF) * of) + (of == 0)


def hull(points: np.ndarray) -> np.ndarray:
    from scipy.spatial import ConvexHull

    return points[ConvexHull(points, qhull_options="QJ").vertices]
