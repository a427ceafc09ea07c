"""How alike datasets are, judged by their landmarkers' losses."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, unknown
from pipeemb.knowledge.identity import recognise
from pipeemb.knowledge.table import MEAN_PREDICTOR, TOTAL_LOSS, Knowledge
from pipeemb.wording import listing

# Each of the paper's Weka landmarkers, with the learner of ours that stands for it.
_COUNTERPARTS = {
    "ZeroR": "MajorityClass",
    "OneR": "DecisionStump",
    "RandomTree": "RandomTree",
    "NaiveBayes": "GaussianNB",
    "IBk": "NearestNeighbour",
}
_FEWEST = 3  # any two points correlate perfectly
_NEAREST_OFFSET = 3  # the nearest dataset weighs twice the fourth nearest


@dataclass(frozen=True)
class Landmarks:
    target: pd.Series
    known: pd.DataFrame  # a row for each dataset of the knowledge
    seconds: float


def landmarks_of(
    knowledge: Knowledge,
    dataset: Dataset | str | None,
    landmarkers: Sequence[str] | Mapping[str, float] | None,
) -> Landmarks:
    """Run the landmarkers on a Dataset, or look them up for a name. A mapping gives their losses instead."""
    known = _known_losses(knowledge, landmarkers)
    if isinstance(landmarkers, Mapping):
        return Landmarks(pd.Series(landmarkers, dtype=float).fillna(knowledge.total_loss), known, 0.0)
    if dataset is None:
        raise PipeembError("Landmarking needs a dataset. Give a data file, or a name in the knowledge.")
    if not isinstance(dataset, Dataset):
        return Landmarks(known.loc[recognise(knowledge, dataset)[0]], known, 0.0)
    from pipeemb.evaluate import LANDMARKERS, landmark

    ours = [_COUNTERPARTS.get(name, name) for name in known]
    if foreign := [name for name in ours if name not in LANDMARKERS[dataset.task]]:
        raise PipeembError(
            f"Cannot run {listing(foreign)} as landmarkers on {dataset.name}. Choose among "
            f"{', '.join(LANDMARKERS[dataset.task])}, or give `landmarkers` as a mapping of their losses."
        )
    start = time.perf_counter()
    measured = pd.Series(landmark(dataset, metric=knowledge.metric))
    if knowledge.unit == "relative":
        measured = (measured / measured[MEAN_PREDICTOR]).clip(upper=knowledge.total_loss)
    elif knowledge.unit == "percent":
        measured *= TOTAL_LOSS["percent"]
    target = measured[ours].set_axis(known.columns).fillna(knowledge.total_loss)
    return Landmarks(target, known, time.perf_counter() - start)


def _known_losses(knowledge: Knowledge, names: Sequence[str] | Mapping[str, float] | None) -> pd.DataFrame:
    stored = knowledge.landmarks
    tables = [stored, knowledge.losses] if stored.size else [knowledge.losses]
    available = list(dict.fromkeys(name for table in tables for name in table))
    if names is None:
        sets = (list(stored), list(_COUNTERPARTS), list(_COUNTERPARTS.values()))
        names = next((each for each in sets if each and set(each) <= set(available)), None)
    if names is None:
        raise PipeembError(
            f"{knowledge.name} stores no landmarkers. Name {_FEWEST} or more columns with --landmarker."
        )
    names = list(dict.fromkeys(names))
    for name in names:
        if name not in available:
            raise unknown("landmarker", name, available)
    if len(names) < _FEWEST:
        raise PipeembError(
            f"Datasets cannot be compared by {len(names)} landmarkers. Name {_FEWEST} or more."
        )
    first, *others = (table.reindex(index=knowledge.datasets, columns=names) for table in tables)
    losses = first.where(first.notna(), others[0]) if others else first
    return losses.dropna(how="all").fillna(knowledge.total_loss).reindex(knowledge.datasets)


def correlations(target: pd.Series, known: pd.DataFrame) -> pd.Series:
    """Pearson's r with each dataset, highest first. A dataset whose landmarkers all tie has none."""
    varied = known[known.max(axis=1) > known.min(axis=1)]
    if not target.max() > target.min() or varied.empty:
        raise PipeembError(
            "The landmarkers have no losses, or all the same loss, so no dataset is the most similar. "
            "Use the portfolio or the leaderboard."
        )
    r = np.corrcoef(target.to_numpy(), varied.to_numpy())[0, 1:]
    return pd.Series(r, varied.index).round(12).sort_values(ascending=False, kind="stable")


def closeness(target: pd.Series, known: pd.DataFrame) -> pd.Series:
    """A weight for each dataset that falls with its place in order of distance.

    Losses are square-rooted, which evens out their noise, and whitened: otherwise a dataset's overall
    difficulty would drown the differences between landmarkers.
    """
    usable = known.dropna()
    if target.isna().any() or usable.empty:
        raise PipeembError("The landmarkers have no losses to compare. Use the portfolio or the leaderboard.")
    points = np.vstack([target.to_numpy(), usable.to_numpy()])
    roots = np.sqrt(points - min(points.min(), 0))
    white, scales, _ = np.linalg.svd(roots - roots.mean(axis=0), full_matrices=False)
    # Whitening so few points would put them all equally far apart.
    white = white[:, scales > 1e-9] if len(usable) > 2 * len(target) else roots
    distances = pd.Series(np.linalg.norm(white[1:] - white[0], axis=1), usable.index).round(12)
    return 1 / (distances.reindex(known.index).rank(na_option="bottom") + _NEAREST_OFFSET)
