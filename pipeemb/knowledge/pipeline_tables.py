"""Knowledge from other people's tables of whole pipelines, with a column for each parameter."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from pipeemb.data.cells import Numbers, cell_error
from pipeemb.errors import PipeembError
from pipeemb.importers import load_space
from pipeemb.importers.merging import merge
from pipeemb.importers.tables import Table, read_table as read_logs
from pipeemb.importers.tables.names import is_deviation, is_result, suggested_role, words
from pipeemb.knowledge.measurements import labels_of, tidy
from pipeemb.knowledge.opportunistic import measurements_of, metric_of
from pipeemb.knowledge.predictor_tables import CELL, LOSSES, SYNONYMS
from pipeemb.knowledge.scores import SCORES, is_score
from pipeemb.knowledge.table import DEFAULTS, RATES, Knowledge, no_rows, unit_of
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space, shipped_spaces
from pipeemb.trials import Trials

_NO_SCORE = "no score yet"
_MEASURED = (*RATES, "origin", "rows", "cause")
# What a long table by predictor may hold beside its results. Any other column is a parameter.
_NO_PARAMETER = re.compile(
    "|".join([*SYNONYMS, *LOSSES, *DEFAULTS, "version|metric|unit|base|signature|loss:.*|n|count"])
    + "|(.*_)?(min|max|median|rank)"
)


def parameter_columns(table: pd.DataFrame, names: dict[str, str]) -> dict[str, str]:
    """The columns that tell whole pipelines apart, in a table with a row for each evaluation."""
    keys = [column for column, meaning in names.items() if meaning in (*CELL, "fold", "role", "pipelines")]
    scored = any(
        meaning in LOSSES or is_result(column) for column, meaning in names.items() if meaning != "mean"
    )
    if not scored or not table.duplicated(keys).any():
        return {}
    named = {column: meaning for column, meaning in names.items() if column not in table.attrs["unnamed"]}
    return {
        column: meaning
        for column, meaning in named.items()
        if not (_NO_PARAMETER.fullmatch(meaning) or meaning in _MEASURED or _is_fact(column))
    }


def _is_fact(column: str) -> bool:
    role, last = suggested_role(column), "".join(words(column)[-1:])
    return role in ("seed", "run", "ignored") or is_result(column) or is_deviation(last) or last == "score"


def from_parameters(
    table: pd.DataFrame, where: str, name: str, metric: str | None, dataset: str, predictor: str | None
) -> Knowledge:
    """A row for each evaluation. It is read as a table of trials, with a run for each dataset."""
    if (table[dataset] == "").any():
        raise cell_error(where, table[dataset], "", "is where this row's dataset must be named.")
    runs = [column for column in table if suggested_role(column) == "run"]
    roles = dict.fromkeys(runs, "ignored") | {dataset: "run"}
    objective, maximise = (metric if metric in table else None), (is_score(metric) if metric else None)
    logs = read_logs(Table(table, where, (table[dataset].iloc[0],)), objective, maximise, roles)
    if logs[0].remark:
        note(logs[0].remark)
    trials = merge({log.name: log for log in logs}, None, predictor)
    metric = metric_of(next(iter(trials.runs.values())), metric)
    metric = "error" if metric.startswith(("loss", "error")) else metric  # as in a table by predictor
    table = measurements_of(trials, {run: run for run in trials.runs}, metric, name)
    return _knowledge(table, trials, metric, name)


def from_matrix(
    table: pd.DataFrame,
    numbers: Numbers,
    described: pd.DataFrame,
    described_in: str,
    name: str,
    metric: str | None,
) -> Knowledge:
    """A row for each dataset and a column for each pipeline, which a row of `described` spells out."""
    ids = described.iloc[:, 0]
    if ids.duplicated().any():
        raise cell_error(described_in, ids, ids[ids.duplicated()].iloc[0], "names two pipelines. Keep one.")
    cells = Table(described.iloc[:, 1:].assign(**{_NO_SCORE: "0"}), described_in, (Path(described_in).name,))
    logs = read_logs(cells, _NO_SCORE, False, parameters=list(described.columns[1:]))
    trials = merge({log.name: log for log in logs}, None, None)
    if len(trials.frame) != len(ids):
        raise PipeembError(f"{described_in}: every row must set a parameter. Remove those that do not.")
    datasets, losses = table.iloc[:, 0], table.iloc[:, 1:]
    if datasets.duplicated().any():
        twice = datasets[datasets.duplicated()].iloc[0]
        raise cell_error(numbers.where, datasets, twice, "has a second row. Keep one.")
    flat = pd.Series(losses.to_numpy().ravel(), losses.index.repeat(losses.shape[1]), object, name="loss")
    values = read_numbers(flat, numbers).reshape(losses.shape)
    rows, columns = np.nonzero(np.isfinite(values))
    pipelines = [trials.pipelines[pipeline_id] for pipeline_id in trials.frame["pipeline_id"]]
    found = values[rows, columns]
    if metric in SCORES:
        found = (100 if found.max() > 1 else 1) - found
    metric = SCORES.get(metric or "", metric or "error")
    measurements = {
        "dataset": pd.Categorical(datasets).take(rows),
        **labels_of(pipelines, pd.Index(ids).get_indexer(losses.columns)[columns]),
        metric: found,
    }
    return _knowledge(pd.DataFrame(measurements), trials, metric, name)


def from_texts(
    table: pd.DataFrame, numbers: Numbers, name: str, metric: str | None, space: Space | None
) -> Knowledge:
    """A row for each evaluation, with the pipeline written out as pipeemb writes it."""
    losses = [column for column in table if column in (*RATES, "log_loss", "loss", metric)]
    if not losses:
        raise PipeembError(f"{numbers.where}: no column is headed loss, or named after a metric. Rename one.")
    columns = [*losses, *table.columns.intersection(["seconds", "rows"])]
    table = table.assign(**{column: numbers.require(table[column]) for column in columns})
    metric = metric or ("error" if losses[0] == "loss" else losses[0])
    first = Pipeline.parse(table["pipeline"].iloc[0])
    space = space or next((each for each in map(load_space, shipped_spaces()) if _has(each, first)), None)
    if space is None:
        raise PipeembError(f"{name}: no shipped space has the pipeline {first}. Give its space.")
    return Knowledge.from_measurements(table, space, metric, base=None, name=name)


def _has(space: Space, pipeline: Pipeline) -> bool:
    try:
        return bool(space.adopt(pipeline))
    except PipeembError:
        return False


def read_numbers(column: pd.Series, numbers: Numbers) -> np.ndarray:
    """The column as floats. Each different cell is read once, as millions repeat a few thousand."""
    codes, _ = pd.factorize(column)
    distinct = column[~pd.Series(codes).duplicated().to_numpy()].astype(object)
    return numbers.require(distinct).to_numpy(float)[codes]


def _knowledge(table: pd.DataFrame, trials: Trials, metric: str, name: str) -> Knowledge:
    if table[metric].isna().all():
        raise PipeembError(f"{name}: no pipeline has a loss on any dataset, so there is nothing to learn.")
    trials.space.name = name.partition(".")[0]
    unit, parsed = unit_of(table[metric], metric), {each.text: each for each in trials.pipelines.values()}
    return Knowledge(no_rows(), metric, unit, None, {}, name, trials.space, tidy(table), parsed)
