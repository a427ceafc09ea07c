"""Knowledge as a by-product: the evaluations of past searches, credited to their predictors."""

import re
from collections.abc import Iterable, Mapping

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.meta.knowledge import RATES, Knowledge, listing
from pipeemb.meta.measurements import labels_of
from pipeemb.meta.scores import SCORES
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import Space
from pipeemb.trials import Run, Trials

_NO_STEP = ("none", "false", "no", "passthrough", "no_preprocessing")


def knowledge_from_trials(
    trials: Trials | Iterable[Trials],
    dataset: Dataset | str | None = None,
    *,
    multi_component: bool = True,
    metric: str | None = None,
) -> Knowledge:
    """Opportunistic knowledge: a predictor's loss is the mean of every single evaluation that ended in it.

    Our own runs know their dataset. For other tools' runs give `dataset`, best as a Dataset so that it is
    recognised later, and `metric="error"` if they logged error or accuracy under another name. A failed
    evaluation is a status without a loss, and a predictor that never succeeded counts as total loss.
    """
    searches = [trials] if isinstance(trials, Trials) else list(trials)
    runs = [(search, run) for search in searches for run in search.runs.values()]
    metrics = {metric_of(run, metric) for _, run in runs}
    if len(metrics) != 1:
        raise PipeembError(f"The runs must share one metric, and have: {listing(sorted(metrics)) or 'none'}.")
    tables, signatures, untried = [], dict[str, str](), dict[tuple[str, str], None]()
    for search, run in runs:
        name, signature = _identity(run, dataset)
        if signature and signatures.setdefault(name, signature) != signature:
            raise PipeembError(
                f"The runs are on two different datasets named {name!r}. Read each with a name."
            )
        table = _evaluations(search, run).assign(dataset=name)
        table["loss"] = as_losses(table["loss"], run, metric_of(run, metric))
        tables.append(table)
        untried |= dict.fromkeys((name, predictor) for predictor in search.space.predictors)
    rows = pd.concat(tables)
    for cell in zip(rows["dataset"], rows["predictor"], strict=True):
        untried.pop(cell, None)
    gaps = pd.DataFrame(list(untried), columns=["dataset", "predictor"]).assign(status="untried", fold="-")
    knowledge = Knowledge.from_rows(
        pd.concat([rows, gaps]),
        metrics.pop(),
        signatures,
        "opportunistic",
        name=f"the runs on {listing(rows['dataset'].unique(), 3)}",
    )
    return knowledge if multi_component else knowledge.single_component()


def metric_of(run: Run, given: str | None) -> str:
    """The name of a run's losses. A known score goes by the name of the loss that it is turned into."""
    if given or run.info.get("metric"):
        return SCORES.get(given or "", given or run.info["metric"])
    plain = re.sub(r"^((mean|test|val|valid|validation|cv)_)+| \(.*", "", run.metric.casefold())
    if run.maximised:
        return SCORES.get(plain, f"negated {run.metric}")
    return (
        plain
        if plain in (*RATES, "log_loss")
        else "error"
        if run.info.get("tool") == "table" and plain == "loss"
        else run.metric
    )


def as_losses(losses: pd.Series, run: Run, metric: str) -> pd.Series:
    """A run's losses, in which a negated score has become the distance from the perfect one."""
    return losses + (100 if losses.min() < -1 else 1) if run.maximised and metric in RATES else losses


def measurements_of(trials: Trials, datasets: Mapping[str, str]) -> pd.DataFrame:
    """A row for each run and pipeline, given each run's dataset."""
    results = trials.by_pipeline()
    codes, ids = pd.factorize(results["pipeline_id"])
    labels = labels_of([trials.pipelines[pipeline_id] for pipeline_id in ids], codes)
    return results[["status", "loss", "seconds"]].assign(dataset=results["run"].map(datasets), **labels)


def _identity(run: Run, dataset: Dataset | str | None) -> tuple[str, str | None]:
    if isinstance(dataset, Dataset):
        return dataset.name, dataset.signature
    name = dataset or run.info.get("dataset")
    if not name:
        raise PipeembError(f"The run {run.name} does not say which dataset it searched. Give `dataset`.")
    return name, run.info.get("signature")


def _evaluations(search: Trials, run: Run) -> pd.DataFrame:
    if not search.space.predictors:
        raise PipeembError(f"The space of {run.name} has no predictor to credit. Name one with --predictor.")
    frame = search.frame
    frame = frame[(frame["run"] == run.name) & ~frame["status"].isin(["invalid", "running"])]
    pipelines = [search.pipelines[pipeline_id] for pipeline_id in frame["pipeline_id"]]
    return frame[["status", "loss", "seconds"]].assign(
        predictor=[pipeline.predictor for pipeline in pipelines],
        pipelines=["multi" if _is_composite(pipeline, search.space) else "single" for pipeline in pipelines],
        fold=frame["fold"].where(frame["fold"].notna(), "-"),
    )


def _is_composite(pipeline: Pipeline, space: Space) -> bool:
    """Whether anything runs beside the predictor. As in the paper, a base learner counts."""
    steps = (step for step in pipeline.steps if step.value != pipeline.predictor)
    return pipeline.predictor in space.meta_predictors or any(map(_is_component, steps))


def _is_component(step: Node) -> bool:
    return step.position is None and step.value.casefold() not in _NO_STEP
