"""Where each strategy sent the optimiser, as numbers. Distances are the embedding's, never the map's."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from pipeemb.analysis.comparison import final_results, kept_predictors
from pipeemb.analysis.traces import by_strategy
from pipeemb.atlas import Atlas
from pipeemb.pipeline import Pipeline
from pipeemb.trials import Run, Trials

_PROBES = 1_000
_YARDSTICK = 100
_BLOCK = 2_000


@dataclass(frozen=True)
class Journeys:
    """`strategies` has a row each: coverage, mean_step, top_predictor, top_share and best_culled.

    Coverage is the share of a stratified sample of the space that lies near a fitted pipeline, where
    near is such that 100 random pipelines cover half. Overlap is the Jaccard index of what two cover.
    """

    strategies: pd.DataFrame
    shares: pd.DataFrame  # strategy, predictor, and its share of pipelines, evaluations and seconds
    steps: pd.DataFrame  # strategy, run, trial, and the distance from the pipeline before
    overlap: pd.DataFrame  # strategy, other, overlap, shared_pipelines


def journeys(atlas: Atlas, trials: Trials) -> Journeys:
    groups = by_strategy(trials)
    strategy_of = {run.name: strategy for strategy, runs in groups.items() for run in runs}
    fitted = trials.frame[trials.frame["status"] != "invalid"]
    fitted = fitted.assign(strategy=fitted["run"].map(strategy_of))
    visits = fitted.sort_values("step", kind="stable").drop_duplicates(["run", "pipeline_id"])
    ids = pd.Index(visits["pipeline_id"].unique())
    vectors = atlas.embed([trials.pipeline(pipeline_id) for pipeline_id in ids])
    paths = {run: vectors[ids.get_indexer(own["pipeline_id"])] for run, own in visits.groupby("run")}
    covered = _covered(atlas, paths)
    # Trying a pipeline again is a step too, but its further folds and budgets are not.
    is_whole = fitted["fold"].isna() & fitted["budget"].isna()
    again = fitted["trial"].where(fitted["trial"].notna(), fitted["step"].where(is_whole))
    moves = (
        fitted.assign(again=again)
        .sort_values("step", kind="stable")
        .drop_duplicates(["run", "pipeline_id", "again"])
    )
    paths = {run: vectors[ids.get_indexer(own["pipeline_id"])] for run, own in moves.groupby("run")}
    steps = pd.DataFrame(
        [
            (strategy_of[run], run, trial, distance)
            for run, path in paths.items()
            for trial, distance in enumerate(np.linalg.norm(np.diff(path, axis=0), axis=1).tolist(), start=2)
        ],
        columns=["strategy", "run", "trial", "distance"],
    )
    shares = _shares(trials, fitted)
    top = shares.drop_duplicates("strategy").set_index("strategy")
    best = _best_known(trials)
    table = pd.DataFrame(
        {
            "strategy": strategy,
            "coverage": np.mean([covered[run.name].mean() if run.name in covered else 0.0 for run in runs]),
            "mean_step": steps["distance"][steps["strategy"] == strategy].mean(),
            "top_predictor": top["predictor"].get(strategy),
            "top_share": top["evaluations"].get(strategy),
            "best_culled": all(_culls(run, each) for run in runs for each in best) if best else None,
        }
        for strategy, runs in groups.items()
    )
    return Journeys(table, shares, steps, _overlap(visits, covered))


def _covered(atlas: Atlas, paths: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each run, which of the probes lie near a pipeline that it fitted."""
    space = atlas.guest or atlas.space
    probes = atlas.embed(space.sample(_PROBES, seed=0, stratified=True))
    yardstick = atlas.embed(space.sample(_YARDSTICK, seed=1, stratified=True))
    radius = np.median(_to_nearest(probes, yardstick))
    covered = {run: np.zeros(len(probes), bool) for run in paths}
    for run, path in paths.items():
        for start in range(0, len(path), _BLOCK):
            left = ~covered[run]
            covered[run][left] = _to_nearest(probes[left], path[start : start + _BLOCK]) <= radius
    return covered


def _to_nearest(probes: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """A matrix product finds each probe's nearest vector quickly, but would round the distance to it."""
    probes, vectors = probes.astype(float), vectors.astype(float)
    nearest = ((vectors**2).sum(axis=1) / 2 - probes @ vectors.T).argmin(axis=1)
    return np.asarray(np.linalg.norm(probes - vectors[nearest], axis=1))


def _shares(trials: Trials, fitted: pd.DataFrame) -> pd.DataFrame:
    predictors = fitted["pipeline_id"].map(
        lambda pipeline_id: trials.pipeline(pipeline_id).predictor or "all"
    )
    spent = (
        fitted.assign(predictor=predictors, new=~fitted.duplicated(["run", "pipeline_id"]))
        .groupby(["strategy", "predictor"], sort=False)
        .agg(pipelines=("new", "sum"), evaluations=("step", "size"), seconds=("seconds", "sum"))
    )
    shares = (spent / spent.groupby("strategy").transform("sum")).reset_index()
    return shares.sort_values(["strategy", "evaluations"], ascending=[True, False], ignore_index=True)


def _overlap(visits: pd.DataFrame, covered: dict[str, np.ndarray]) -> pd.DataFrame:
    reach = {
        strategy: (np.any([covered[run] for run in own["run"].unique()], axis=0), set(own["pipeline_id"]))
        for strategy, own in visits.groupby("strategy", sort=False)
    }
    rows = [
        (first, second, (a & b).sum() / max(1, (a | b).sum()), len(a_ids & b_ids))
        for (first, (a, a_ids)), (second, (b, b_ids)) in combinations(reach.items(), 2)
    ]
    return pd.DataFrame(rows, columns=["strategy", "other", "overlap", "shared_pipelines"])


def _best_known(trials: Trials) -> list[Pipeline]:
    """The runs' results with the lowest loss. Several often tie."""
    results = final_results(trials)
    return list(
        map(trials.pipeline, results["pipeline_id"][np.isclose(results["loss"], results["loss"].min())])
    )


def _culls(run: Run, pipeline: Pipeline) -> bool:
    """A dynamic run's space is the whole one, so what it kept is checked as well."""
    learners = {node.value for node in pipeline.steps[-1].walk()} & set(run.space.predictors)
    return pipeline not in run.space or not learners <= set(kept_predictors(run))
