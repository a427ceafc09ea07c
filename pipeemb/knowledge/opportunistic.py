"""Knowledge as a by-product: the evaluations of past searches, ours or another tool's."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, require
from pipeemb.importers import load_space
from pipeemb.importers.merging import merge, named
from pipeemb.importers.sources import Reader
from pipeemb.knowledge.measurements import labels_of, tidy
from pipeemb.knowledge.merging import merge_knowledge
from pipeemb.knowledge.scores import SCORES
from pipeemb.knowledge.table import RATES, Knowledge, completed, no_rows, unit_of
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.trials import FAILED, Run, Trials
from pipeemb.wording import listing

EACH = "*"  # in place of a dataset's name: each run is named after its own
_NO_STEP = ("none", "false", "no", "passthrough", "no_preprocessing")

Target = Dataset | str | None


def knowledge_from_trials(
    trials: Trials | Iterable[Trials] | Mapping[Any, Any],
    dataset: Target = None,
    *,
    multi_component: bool = True,
    metric: str | None = None,
    space: Any = None,
    predictor: str | None = None,
) -> Knowledge:
    """Knowledge from past searches: each pipeline's result, and by predictor the mean of its evaluations.

    Our own runs know their dataset. For other tools' runs give `dataset`, best as a Dataset so that it is
    recognised later, or "*" if each run is named after its own. `trials` may also map each dataset to
    anything that `read_trials` takes. Give `metric="error"` if the runs logged error or accuracy under
    another name.
    """
    require(trials, Trials | Iterable | os.PathLike, "The runs", "Give Trials, a list, or a dict by dataset.")
    if isinstance(trials, Mapping):
        sources = list(trials.items())
    else:
        several = isinstance(trials, Iterable) and not isinstance(trials, Trials | str | pd.DataFrame)
        sources = [(dataset, each) for each in (trials if several else [trials])]  # type: ignore[union-attr]
    knowledge = from_sources(sources, metric, space and load_space(space), predictor)
    return knowledge if multi_component else knowledge.single_component()


def from_sources(
    sources: Sequence[tuple[Target, Any]], metric: str | None, space: Space | None, predictor: str | None
) -> Knowledge:
    """The runs are read together, so that a space that none declares is inferred from all their trials."""
    if not sources:
        raise PipeembError("No run was given. Name a folder or a file.")
    for dataset, _ in sources:
        require(dataset, Dataset | str | None, "The dataset")
    reader = Reader(None, None)
    found = [(dataset, run) for dataset, source in sources for run in reader.read(source)]
    runs = named([run for _, run in found])
    try:
        trials = merge(runs, space, predictor)
    except PipeembError:
        if len(sources) == 1:
            raise
        return merge_knowledge(from_sources([source], metric, space, predictor) for source in sources)
    datasets = {id(run): dataset for dataset, run in found}
    return _knowledge(trials, {name: datasets[id(run)] for name, run in runs.items()}, metric)


def _knowledge(trials: Trials, targets: Mapping[str, Target], given: str | None) -> Knowledge:
    metrics = {metric_of(run, given) for run in trials.runs.values()}
    if len(metrics) != 1:
        raise PipeembError(f"The runs must share one metric, and have: {listing(sorted(metrics))}.")
    metric, datasets, signatures = metrics.pop(), {}, dict[str, str]()
    for run in trials.runs.values():
        datasets[run.name], signature = _identity(run, targets[run.name])
        if signature and signatures.setdefault(datasets[run.name], signature) != signature:
            raise PipeembError(
                f"The runs are on two different datasets named {datasets[run.name]!r}. Read each with a name."
            )
    name = f"the runs on {listing(dict.fromkeys(datasets.values()), 3)}"
    measurements = measurements_of(trials, datasets, metric, name)
    rows = completed(_evaluations(trials, datasets, metric), name) if trials.space.predictors else no_rows()
    unit = unit_of(measurements[metric], metric)
    return Knowledge(rows, metric, unit, "opportunistic", signatures, name, trials.space, measurements)


def metric_of(run: Run, given: str | None) -> str:
    """The name of a run's losses. A known score goes by the name of the loss that it is turned into."""
    if name := given or run.metric_name:
        return SCORES.get(name, name)
    plain = re.sub(r"^((mean|test|val|valid|validation|cv)_)+| \(.*", "", run.metric.casefold())
    if run.maximised:
        return SCORES.get(plain, f"negated {run.metric}")
    return plain if plain in (*RATES, "log_loss") else run.metric


def _identity(run: Run, dataset: Target) -> tuple[str, str | None]:
    if isinstance(dataset, Dataset):
        return dataset.name, dataset.signature
    if dataset == EACH:
        dataset = run.dataset or run.study or re.sub(r"/\d+$", "", run.name)  # less SMAC's seed
    if not (name := dataset or run.dataset):
        raise PipeembError(
            f"The run {run.name} does not say which dataset it searched. Give DATASET=RUN, or `dataset`."
        )
    return name, run.signature


def _as_losses(table: pd.DataFrame, trials: Trials, metric: str) -> pd.Series:
    """The table's losses, in which a negated score has become the distance from the perfect one."""
    if metric not in RATES:
        return table["loss"]
    total = 100 if trials.frame["loss"].abs().max() > 1 else 1
    negated = [run.name for run in trials.runs.values() if run.maximised]
    losses, logged = (rows["loss"] + rows["run"].isin(negated) * total for rows in (table, trials.frame))
    # The correction for easy folds can carry a rate past its ends, where 1.02 would pass for a percentage.
    return losses.clip(0, total) if logged.dropna().between(0, total).all() else losses


def measurements_of(trials: Trials, datasets: Mapping[str, str], metric: str, name: str) -> pd.DataFrame:
    """One result for each dataset and pipeline that has one or failed, given each run's dataset."""
    results = trials.results
    results = results[results["loss"].notna() | results["status"].isin(FAILED)]
    if results["loss"].isna().all():
        raise PipeembError(f"{name}: no pipeline has a loss on any dataset, so there is nothing to learn.")
    results = results.assign(
        dataset=results["run"].map(datasets),
        loss=_as_losses(results, trials, metric),
        seconds=(results["seconds"] / results["evaluations"].clip(lower=1)).replace(0, float("nan")),
    )
    table = results.groupby(["dataset", "pipeline_id"], sort=False, as_index=False).agg(
        status=("status", "last"), seconds=("seconds", "mean"), **{metric: ("loss", "mean")}
    )
    codes, ids = pd.factorize(table.pop("pipeline_id"))
    labels = labels_of([trials.pipelines[pipeline_id] for pipeline_id in ids], codes)
    return tidy(table.assign(status=table["status"].where(table[metric].isna(), "ok"), **labels))


def _evaluations(trials: Trials, datasets: Mapping[str, str], metric: str) -> pd.DataFrame:
    """Single evaluations by predictor, moved so that a pipeline's average to its result.

    Most pipelines meet only a few folds, so the plain mean would favour those that met easy ones.
    """
    frame = trials.frame[~trials.frame["status"].isin(["invalid", "running"])]
    keys = ["run", "pipeline_id"]
    result = (
        trials.results.set_index(keys).reindex(pd.MultiIndex.from_frame(frame[keys])).set_axis(frame.index)
    )
    frame = frame.assign(
        loss=frame["loss"] + (result["loss"] - result["mean_loss"]).fillna(0),
        status=result["status"].where(frame["status"] == "ok", frame["status"]),
    )[~(frame["budget"] < result["budget"])]
    pipelines = [trials.pipelines[pipeline_id] for pipeline_id in frame["pipeline_id"]]
    rows = frame[["status", "seconds"]].assign(
        dataset=frame["run"].map(datasets),
        predictor=[pipeline.predictor for pipeline in pipelines],
        pipelines=["multi" if _is_composite(pipeline, trials.space) else "single" for pipeline in pipelines],
        fold=frame["fold"].where(frame["fold"].notna(), "-"),
        loss=_as_losses(frame, trials, metric),
    )
    cells = pd.MultiIndex.from_product(
        [list(dict.fromkeys(datasets.values())), trials.space.predictors], names=["dataset", "predictor"]
    )
    untried = cells[~cells.isin(pd.MultiIndex.from_frame(rows[["dataset", "predictor"]]))]
    return pd.concat([rows, untried.to_frame(index=False).assign(status="untried", fold="-")])


def _is_composite(pipeline: Pipeline, space: Space) -> bool:
    """Whether anything runs beside the predictor. As in the paper, a base learner counts."""
    steps = (step for step in pipeline.steps if step.value != pipeline.predictor)
    return pipeline.predictor in space.meta_predictors or any(map(_is_component, steps))


def _is_component(step: Node) -> bool:
    return step.position is None and step.value.casefold() not in _NO_STEP
