"""Any table with a row per trial: columns of parameters, a score, and perhaps some bookkeeping."""

import math
import re
from collections.abc import Callable
from typing import Any

from pipeemb.data.cells import cell_error
from pipeemb.errors import PipeembError, unknown
from pipeemb.importers.log import Evaluation, Log, Objective, choose_objective, expecting, seed
from pipeemb.importers.tables.table import Table
from pipeemb.progress import note

_LOWER = {"loss", "logloss", "cost", "error", "err", "mse", "rmse", "mae", "mape", "regret", "perplexity"}
_HIGHER = {"accuracy", "acc", "auc", "auroc", "f1", "r2", "precision", "recall", "reward", "kappa", "mcc"}
_EITHER = {"value", "values", "objective", "result", "metric", "target", "y", "fitness", "performance"}
_QUALIFIERS = {
    *("mean", "avg", "average", "std", "sd", "best", "final", "macro", "micro", "weighted", "balanced"),
    *("cv", "test", "val", "valid", "validation", "train", "training", "eval", "holdout", "oob"),
    *("neg", "negative", "log", "roc", "rate", "root", "squared", "absolute"),
}
_BOOKKEEPING = {
    "counter": r"trial( ?(id|no|number|index))?|number|no|id|index|step|iter(ation)?|evaluation|",
    "run": r"run( ?(id|name))?|study( name)?",
    "status": r"(trial )?(status|state)",
    "seconds": r"((run|fit|train|wall|cpu|elapsed|total) ?)?(time|duration|seconds|secs|elapsed)( ?s)?",
    "fold": r"fold|split|instance",
    "seed": r"seed",
    "budget": r"budget|fidelity",
    "message": r"(error )?message|exception|traceback",
    "ignored": r"date( ?time.*)?|timestamp|(start|end)( ?time)?|rank|(note|comment|remark)s?|\w+ attrs .*",
}
_PREFIX = re.compile(r"params?[_.]|config[/.]", re.IGNORECASE)
_STATUSES = {
    "ok": "ok|success(ful)?|succeeded|completed?|finished|done|terminated|",
    "crashed": "crash(ed)?|fail(ed|ure)?|error(ed)?|abort(ed)?|killed",
    "timeout": "timed? ?out|capped",
    "memout": "mem(ory)? ?out|oom|out of memory",
    "invalid": "invalid",
    "pruned": "pruned|stop(ped)?|cancell?ed",
    "running": "running|waiting|pending",
}


def read_table(table: Table, objective: Objective, maximise: bool | None) -> list[Log]:
    results = [name for name in table.cells if is_result(name) and table.holds_numbers(name)]
    score = _score_column(table, results, objective)
    maximised = _is_maximised(score, table.where) if maximise is None else maximise
    roles = {name: _role(table, name) for name in table.cells if name not in (score, *results)}
    table.sort_by(name for name, role in roles.items() if role == "counter")
    free = [name for name, role in roles.items() if role is None]
    parameters = {_PREFIX.sub("", name, count=1): name for name in free if _PREFIX.match(name)}
    parameters = parameters or {name: name for name in free}
    table.drop_rows_without(parameters.values())
    if table.cells.empty:
        raise PipeembError(f"{table.where}: no column holds a parameter. Add one for each that was searched.")
    others = [name for name in table.cells if name not in (score, *parameters.values())]
    note(
        f"{table.where}: {'maximising' if maximised else 'minimising'} {score}."
        + (f" Not taken as parameters: {', '.join(others)}." if others else "")
    )
    columns = {role: name for name, role in reversed(roles.items()) if role}
    configs, rows = table.configs(parameters), _evaluations(table, columns, score, maximised)
    runs: dict[str, list[Evaluation]] = {}
    for run, row in zip(
        table.cells[columns["run"]] if "run" in columns else [""] * len(rows), rows, strict=True
    ):
        runs.setdefault(run, []).append(row)
    metric = score + (" (mean over repeats)" if _repeats(rows) else "")
    return [
        Log(
            table.place if len(runs) == 1 else (*table.place, run or "unnamed"),
            "table",
            [configs[row.config] for row in own],
            [row._replace(config=index) for index, row in enumerate(own)],
            metric,
            maximised,
        )
        for run, own in runs.items()
    ]


def _repeats(rows: list[Evaluation]) -> bool:
    return len({(row.fold, row.seed) for row in rows}) > 1


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_result(name: str) -> bool:
    """True of `val_loss`, but not of the parameter `min_split_loss`."""
    words = {word for word in _words(name) if not word.isdigit()} - _QUALIFIERS
    return bool(words) and words <= {"score", *_LOWER, *_HIGHER, *_EITHER}


def _score_column(table: Table, results: list[str], objective: Objective) -> str:
    if objective is not None and not (str(objective).isdigit() and results):
        exact = [name for name in table.cells if name == objective]
        alike = exact or [name for name in table.cells if _words(name) == _words(str(objective))]
        if not alike:
            raise PipeembError(f"{table.where}: {unknown('column', str(objective), table.cells)}")
        return str(alike[0])
    if not results:
        raise PipeembError(
            f"{table.where}: no column is named like a score (loss, error, accuracy, score, ...). "
            f"Name it with --objective; the columns are {', '.join(table.cells.columns[:20])}."
        )

    def doubtfulness(name: str) -> tuple[bool, bool]:
        words = set(_words(name))
        return bool(words & {"std", "sd", "train", "training"}), bool(words & _EITHER)

    if objective is None:
        results.sort(key=doubtfulness)
        if doubtfulness(results[0])[1] and len({_words(name)[0] for name in results}) > 1:
            raise PipeembError(
                f"{table.where}: the score may be any of {', '.join(results)}. Give --objective."
            )
    return results[choose_objective(results, objective, table.where)]


def _is_maximised(name: str, where: str) -> bool:
    words = set(_words(name))
    negated = bool(words & {"neg", "negative"})
    if words & _LOWER:
        return negated
    if words & {"score", *_HIGHER}:
        return not negated
    raise PipeembError(f"{where}: is a higher {name} better or worse? Give --maximise or --minimise.")


def _role(table: Table, name: str) -> str | None:
    if name in table.cells.attrs["unnamed"]:
        return "counter"
    spelled = " ".join(_words(name))
    role = next((role for role, pattern in _BOOKKEEPING.items() if re.fullmatch(pattern, spelled)), None)
    column = table.cells[name]
    if spelled == "error":
        return "message"
    if spelled in ("step", "split") and not column.str.fullmatch(r"\d+").all():
        return None  # a step size, or a rule for splitting
    if role in ("seconds", "seed", "budget") and not table.holds_numbers(name):
        return "ignored"
    return role


def _status(table: Table, name: str) -> list[str]:
    meanings = {}
    for cell in table.cells[name].unique():
        spelled = " ".join(_words(cell.rpartition(".")[2]))
        meanings[cell] = next(
            (status for status, words in _STATUSES.items() if re.fullmatch(words, spelled)), ""
        )
        if not meanings[cell]:
            cause = f"is no status. Write one of {', '.join(_STATUSES)}."
            raise cell_error(table.where, table.cells[name], cell, cause)
    return [meanings[cell] for cell in table.cells[name]]


def _evaluations(table: Table, columns: dict[str, str], score: str, maximised: bool) -> list[Evaluation]:
    def column(role: str, read: Callable[[str], list[Any]], absent: Any) -> list[Any]:
        return read(columns[role]) if role in columns else [absent] * len(table.cells)

    def texts(name: str) -> list[str | None]:
        return [cell or None for cell in table.cells[name]]

    def seeds(name: str) -> list[int | None]:
        with expecting("a table of trials", table.where):
            return [None if math.isnan(number) else seed(number) for number in table.numbers(name)]

    fields = (
        column("status", lambda name: _status(table, name), "ok"),
        [-number if maximised else number for number in table.numbers(score)],
        column("seconds", table.numbers, math.nan),
        column("fold", texts, None),
        column("seed", seeds, None),
        column("budget", table.numbers, math.nan),
        column("message", texts, None),
    )
    return [Evaluation(index, *row) for index, row in enumerate(zip(*fields, strict=True))]
