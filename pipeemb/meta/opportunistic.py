"""Knowledge as a by-product: the evaluations of past searches, credited to their predictors."""

from collections.abc import Iterable

import pandas as pd

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.meta.knowledge import RATES, Knowledge, listing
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
    metrics = {metric or _metric(run) for _, run in runs}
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
        if run.maximised and metric in RATES:
            table["loss"] += 100 if table["loss"].min() < -1 else 1  # from a negated score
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


def _metric(run: Run) -> str:
    return run.info.get("metric") or (f"negated {run.metric}" if run.maximised else run.metric)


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
