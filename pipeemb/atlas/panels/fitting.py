"""Fitting panels to trials, and measuring them on trials that the fit did not see."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pipeemb.atlas.geography import Fitted
from pipeemb.atlas.panels.branch import Branch
from pipeemb.atlas.panels.frames import frames
from pipeemb.atlas.panels.projection import SIZE, Direction, Panels, Points
from pipeemb.atlas.quality import Explained, explained_share, group_mean, neighbours_mean, share_of
from pipeemb.errors import PipeembError
from pipeemb.importers.spaces import common_space
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.helpers import USED
from pipeemb.space.table import take
from pipeemb.trials import Observations
from pipeemb.trials.importance import what_matters
from pipeemb.wording import counted

FEWEST_TRIALS = 20
_MOST_TRIALS = 3000
_MOST_PANELS = 100
_REFERENCES, _LEAST_PER_PANEL = 2500, 60
_FOLDS = 5
_WITH_THIRD = "with the third parameter"
_BEYOND_CHANCE = 2.6  # a correlation of this over the root of the number of trials


class NoPattern(NamedTuple):
    reason: str


def fit_panels(space: Space, observed: Observations, seed: int = 0) -> Fitted | NoPattern:
    """Panels for these results, or why they would show nothing."""
    if (count := len(observed.pooled)) < FEWEST_TRIALS:
        return NoPattern(
            f"The results of {counted(count, 'pipeline')} are too few to shape a map, "
            f"which takes {FEWEST_TRIALS}."
        )
    judged = _judged(observed, seed)
    tried, rank = judged.pipelines, judged.ranks
    if np.ptp(rank) == 0:
        return NoPattern("All pipelines have the same result, so there is no pattern to shape a map.")
    if not what_matters(observed).parameters:  # a search's drift can pass for a pattern in cross-validation
        return NoPattern(
            f"The {count:,} pipelines show no pattern to shape a map: no parameter stands out from chance."
        )
    names, references = _branches(space), _references(space, seed)
    rows = _rows(names, tried)
    names.sort(key=lambda name: rank[rows[name]].mean() if len(rows[name]) else np.inf)
    branches = _with_trials(space, {name: rows[name] for name in names}, judged, references)
    guesses, with_third = _cross_validated(branches, rows, rank)
    share = share_of(guesses, rank)
    if len(names) > 1 and not _shows_pattern(guesses, rank):
        return NoPattern(
            f"The {count:,} pipelines show no pattern to shape a map: "
            f"the best axes explain {max(share, 0):.2f} of the loss's ranks, which chance could give."
        )
    matters = what_matters(observed) if len(names) == 1 else None
    directions = {
        name: branch.choose(np.arange(len(rows[name])), rank[rows[name]], matters)
        for name, branch in branches.items()
    }
    panels, beside = _framed(space, branches, directions), {}
    panels = replace(panels, pooled=observed.rows["task"].nunique() > 1)
    if len(names) > 1:
        predictors = np.array([str(each.predictor) for each in tried])
        beside["the panel alone"] = share_of(group_mean(predictors, rank), rank)
    elif panels.further:
        beside[_WITH_THIRD] = share_of(with_third, rank)
    quality = Explained(
        share, beside, f"on {len(tried):,} tried pipelines that shaped the map, cross-validated"
    )
    return Fitted(panels, quality, references, {"seed": seed})


def chosen_panels(space: Space, observed: Observations, axes: Sequence[str], seed: int = 0) -> Fitted:
    """One panel on the first two of the user's `axes`, and a further one for a third."""
    judged, references = _judged(observed, seed), _references(space, seed)
    branch = Branch(Points(space, judged.pipelines, judged.columns), Points(space, references))
    directions = branch.named(axes)
    share, beside = None, {}
    if len(judged) >= FEWEST_TRIALS and np.ptp(judged.ranks) > 0:
        places = _places(directions, branch.tried)
        share = explained_share(places[:, :2], judged.ranks)
        beside = {_WITH_THIRD: explained_share(places, judged.ranks)} if directions[2:] else {}
    panels = replace(_framed(space, {"": branch}, {"": directions}), chosen=True)
    quality = Explained(share, beside, f"on {len(judged):,} tried pipelines")
    return Fitted(panels, quality, references, {"seed": seed})


def plain_panels(space: Space, observed: Observations, seed: int = 0) -> Fitted:
    """For results that shape no map: the parameters that fill each panel best, after any that stand out."""
    judged, names, references = _judged(observed, seed), _branches(space), _references(space, seed)
    branches = _with_trials(space, _rows(names, judged.pipelines), judged, references)
    matters = what_matters(observed) if len(names) == 1 and len(judged) else None
    directions = {
        name: branch.choose(np.arange(0), np.zeros(0), matters)[:2] for name, branch in branches.items()
    }
    panels = replace(_framed(space, branches, directions), plain=True)
    return Fitted(panels, Explained(None, {}, ""), references, {"seed": seed})


def _with_trials(
    space: Space, rows: Mapping[str, np.ndarray], judged: Observations, references: Sequence[Pipeline]
) -> dict[str, Branch]:
    tried, tables = judged.pipelines, _tables(space, list(rows), references)
    return {
        name: Branch(Points(space, [tried[row] for row in own], take(judged.columns, own)), table)
        for (name, own), table in zip(rows.items(), tables, strict=True)
    }


def _shows_pattern(guesses: np.ndarray, rank: np.ndarray) -> bool:
    is_related = np.corrcoef(guesses, rank)[0, 1] >= _BEYOND_CHANCE / np.sqrt(len(rank))
    return bool(is_related and share_of(guesses, rank) > 0)


def _judged(observed: Observations, seed: int) -> Observations:
    ordered = np.argsort(observed.pooled.rows["pipeline_id"].to_numpy(str))
    return observed.pooled.take(np.random.default_rng(seed).permutation(ordered)[:_MOST_TRIALS])


def _framed(
    space: Space, branches: Mapping[str, Branch], directions: Mapping[str, list[Direction]]
) -> Panels:
    """Only a map of one panel has a further one."""
    pairs = {name: (x, y) for name, (x, y, *_) in directions.items()}
    further = next(iter(directions.get("", [])[2:]), None)
    panels = Panels(space, pairs, int(np.ceil(np.sqrt(len(pairs)))), [], further)
    return replace(panels, regions=frames(panels, [branch.references for branch in branches.values()]))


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
            x, y = Branch(Points(space, []), table).choose(np.arange(0), np.zeros(0))
            directions[name] = x, y
    panels = replace(panels, space=space, directions=directions)
    return replace(panels, regions=frames(panels, tables)), references


def _branches(space: Space) -> list[str]:
    is_helper = (space.predictor_parameter or "").endswith(USED)  # which users never see
    return list(space.predictors) if 1 < len(space.predictors) <= _MOST_PANELS and not is_helper else [""]


def _references(space: Space, seed: int) -> list[Pipeline]:
    return space.sample(max(_REFERENCES, _LEAST_PER_PANEL * len(_branches(space))), seed, stratified=True)


def _rows(names: Sequence[str], pipelines: Sequence[Pipeline]) -> dict[str, np.ndarray]:
    branch = np.array([each.predictor if each.predictor in names else names[0] for each in pipelines])
    return {name: np.flatnonzero(branch == name) for name in names}


def _tables(space: Space, names: Sequence[str], pipelines: Sequence[Pipeline]) -> list[Points]:
    return [Points(space, [pipelines[row] for row in rows]) for rows in _rows(names, pipelines).values()]


def _places(directions: Sequence[Direction], points: Points) -> np.ndarray:
    sides = [0, 1, 1][: len(directions)]
    return np.column_stack(
        [each(points, side) * SIZE[side] for each, side in zip(directions, sides, strict=True)]
    )


def _cross_validated(
    branches: Mapping[str, Branch], rows: Mapping[str, np.ndarray], rank: np.ndarray
) -> np.ndarray:
    """Each trial's rank as guessed from its nearest on two axes, and on all, that were chosen without it."""
    guesses = np.tile((rank.sum() - rank) / (len(rank) - 1), (2, 1))
    for name, branch in branches.items():
        if len(own := rows[name]) < 2:
            continue
        for fold in range(min(_FOLDS, len(own))):
            unseen = np.arange(len(own)) % _FOLDS == fold
            places = _places(branch.choose(np.flatnonzero(~unseen), rank[own[~unseen]]), branch.tried)
            for guess, used in zip(guesses, (places[:, :2], places), strict=True):
                guess[own[unseen]] = neighbours_mean(used, rank[own])[unseen]
    return guesses
