"""Fitting panels to trials, and measuring them on trials that the fit did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeemb.atlas.geography import Fitted
from pipeemb.atlas.panels.branch import Branch
from pipeemb.atlas.panels.frames import frames
from pipeemb.atlas.panels.projection import SIZE, Panels, Points
from pipeemb.atlas.quality import Explained, group_mean, neighbours_mean, share_of
from pipeemb.errors import PipeembError
from pipeemb.importers.spaces import common_space
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.table import take
from pipeemb.trials import Observations
from pipeemb.trials.importance import what_matters

FEWEST_TRIALS = 20
_MOST_TRIALS = 3000
_MOST_PANELS = 100
_REFERENCES, _LEAST_PER_PANEL = 2500, 60
_FOLDS = 5
_BEYOND_CHANCE = 2.6  # a correlation of this over the root of the number of trials


class NoPattern(NamedTuple):
    reason: str


def fit_panels(space: Space, observed: Observations, seed: int = 0) -> Fitted | NoPattern:
    """Panels for these results, or why they would show nothing."""
    ranks = observed.pooled.ranks
    if len(ranks) < FEWEST_TRIALS:
        return NoPattern(
            f"{len(ranks)} pipelines with a result are too few to shape a map, which takes {FEWEST_TRIALS}."
        )
    ordered = np.argsort(observed.pooled.rows["pipeline_id"].to_numpy(str))
    judged = observed.pooled.take(np.random.default_rng(seed).permutation(ordered)[:_MOST_TRIALS])
    tried, rank = judged.pipelines, judged.ranks
    if np.ptp(rank) == 0:
        return NoPattern("All pipelines have the same result, so there is no pattern to shape a map.")
    names, references = _branches(space), _references(space, seed)
    rows = _rows(names, tried)
    names.sort(key=lambda name: rank[rows[name]].mean() if len(rows[name]) else np.inf)
    branches = {
        name: Branch(
            Points(space, [tried[row] for row in rows[name]], take(judged.columns, rows[name])), table
        )
        for name, table in zip(names, _tables(space, names, references), strict=True)
    }
    guesses = _cross_validated(branches, rows, rank)
    share = share_of(guesses, rank)
    if share <= 0 or np.corrcoef(guesses, rank)[0, 1] < _BEYOND_CHANCE / np.sqrt(len(rank)):
        return NoPattern(
            f"The {len(ranks):,} pipelines show no pattern to shape a map: "
            f"the best axes explain {max(share, 0):.2f} of the loss's ranks, which chance could give."
        )
    matters = what_matters(observed) if len(names) == 1 else None
    directions = {
        name: branch.choose(np.arange(len(rows[name])), rank[rows[name]], matters)
        for name, branch in branches.items()
    }
    controls = {}
    if len(names) > 1:
        controls["the panel alone"] = share_of(
            group_mean(np.array([str(each.predictor) for each in tried]), rank), rank
        )
    panels = Panels(space, directions, int(np.ceil(np.sqrt(len(names)))), [])
    return Fitted(
        replace(panels, regions=frames(panels, [branch.references for branch in branches.values()])),
        Explained(share, controls, f"on {len(tried):,} tried pipelines, cross-validated"),
        references,
        {"seed": seed},
    )


def widened(panels: Panels, space: Space, seed: int) -> tuple[Panels, list[Pipeline]] | None:
    """The same panels, and new references, for their space joined with another; None if it holds that.

    A new branch gets a new panel.
    """
    later, space = space, common_space({"the atlas": panels.space, "the runs": space})
    if panels.space.default not in space or later.default not in space:
        raise PipeembError(f"The atlas is of {panels.space.name}, and {later.name} is a different space.")
    if space.predictor_parameter != panels.space.predictor_parameter and "" not in panels.directions:
        space = Space.from_dict(space.to_dict() | {"predictor": panels.space.predictor_parameter})
    if space.key == panels.space.key:
        return None
    references, directions = _references(space, seed), dict(panels.directions)
    names = list(directions if "" in directions else dict.fromkeys([*directions, *space.predictors]))
    tables = _tables(space, names, references)
    for name, table in zip(names, tables, strict=True):
        if name not in directions:
            directions[name] = Branch(Points(space, []), table).choose(np.arange(0), np.zeros(0))
    panels = Panels(space, directions, panels.columns, panels.regions)
    return replace(panels, regions=frames(panels, tables)), references


def _branches(space: Space) -> list[str]:
    return list(space.predictors) if 1 < len(space.predictors) <= _MOST_PANELS else [""]


def _references(space: Space, seed: int) -> list[Pipeline]:
    return space.sample(max(_REFERENCES, _LEAST_PER_PANEL * len(_branches(space))), seed, stratified=True)


def _rows(names: Sequence[str], pipelines: Sequence[Pipeline]) -> dict[str, np.ndarray]:
    branch = np.array([each.predictor if each.predictor in names else names[0] for each in pipelines])
    return {name: np.flatnonzero(branch == name) for name in names}


def _tables(space: Space, names: Sequence[str], pipelines: Sequence[Pipeline]) -> list[Points]:
    return [Points(space, [pipelines[row] for row in rows]) for rows in _rows(names, pipelines).values()]


def _cross_validated(
    branches: Mapping[str, Branch], rows: Mapping[str, np.ndarray], rank: np.ndarray
) -> np.ndarray:
    """Each trial's rank as guessed from its nearest on axes that were chosen without it."""
    guesses = (rank.sum() - rank) / (len(rank) - 1)
    for name, branch in branches.items():
        if len(own := rows[name]) < 2:
            continue
        for fold in range(min(_FOLDS, len(own))):
            unseen = np.arange(len(own)) % _FOLDS == fold
            both = branch.choose(np.flatnonzero(~unseen), rank[own[~unseen]])
            places = np.column_stack([each(branch.tried, side) for side, each in enumerate(both)]) * SIZE
            guesses[own[unseen]] = neighbours_mean(places, rank[own])[unseen]
    return guesses
