"""scikit-learn's `cv_results_`: a fitted search, its dict, or that dict as a table."""

import math
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.importers.log import Config, Evaluation, Log, Objective, choose_objective, expecting, plain
from pipeemb.importers.tables.table import Table

_SCORE = "mean_test_"
_PARAMETER = "param_"
_WORDS = {"None": None, "True": True, "False": False}


def is_cv_results(names: Iterable[object]) -> bool:
    folded = [str(name).lower() for name in names]
    has_parameters = any(name == "params" or name.startswith(_PARAMETER) for name in folded)
    return has_parameters and any(name.startswith(_SCORE) for name in folded)


def read_search(search: Any, objective: Objective) -> Log:
    if not hasattr(search, "cv_results_"):
        raise PipeembError(f"This {type(search).__name__} has no results yet. Fit it first.")
    if objective is None and isinstance(search.refit, str) and _SCORE + search.refit in search.cv_results_:
        objective = search.refit
    scoring = search.scoring if isinstance(search.scoring, str) else "score"
    return read_dict(search.cv_results_, objective, type(search).__name__, scoring)


def read_dict(results: Mapping[str, Any], objective: Objective, name: str, scoring: str = "score") -> Log:
    with expecting("a search's cv_results_", name):
        configs = [{key: plain(value) for key, value in config.items()} for config in results["params"]]
        numbers = {key: list(map(float, results[key])) for key in results if _is_used(key)}
        return _log((name,), configs, numbers, objective, scoring)


def read_table(table: Table, objective: Objective) -> Log:
    table.sort_by(table.cells.attrs["unnamed"])
    names = {name.lower(): name for name in table.cells}
    columns = {name[len(_PARAMETER) :]: name for key, name in names.items() if key.startswith(_PARAMETER)}
    if not columns:
        raise PipeembError(f"{table.where}: it has no param_ columns. Save all of cv_results_.")
    configs = table.configs(columns)
    if "params" in names:
        for config, written in zip(configs, table.cells[names["params"]], strict=True):
            config.update(_exact_values(written, columns))
    numbers = {key: table.numbers(name) for key, name in names.items() if _is_used(key)}
    return _log(table.place, configs, numbers, objective)


def _is_used(column: str) -> bool:
    known = ("mean_fit_time", "mean_score_time", "n_resources")
    return column.startswith(_SCORE) or column in known or bool(re.match(r"split\d+_test_", column))


def _exact_values(written: str, names: Iterable[str]) -> Config:
    """What the cells lose: they leave None empty, as if unused, and write 4 as 4.0. Nothing is evaluated."""
    exact = {}
    for name in names:
        found = re.search(
            rf"[{{ ]'{re.escape(name)}': (?:np\.\w+\()?(None|True|False|-?\d[\d.e+-]*)\)?[,}}]", written
        )
        if found:
            word = found[1]
            with expecting("a search's parameters", written[:80]):
                exact[name] = (
                    _WORDS[word]
                    if word in _WORDS
                    else plain((int if word.lstrip("-").isdigit() else float)(word))
                )
    return exact


def _log(
    place: tuple[str, ...],
    configs: list[Config],
    numbers: Mapping[str, list[float]],
    objective: Objective,
    scoring: str = "score",
) -> Log:
    names = [key.removeprefix(_SCORE) for key in numbers if key.startswith(_SCORE)]
    wanted = objective.removeprefix(_SCORE) if isinstance(objective, str) else objective
    metric = names[choose_objective(names, wanted, place[-1])]
    splits = sum(bool(re.fullmatch(rf"split\d+_test_{re.escape(metric)}", key)) for key in numbers)
    fitting, predicting, budgets = (
        numbers.get(key, [math.nan] * len(configs))
        for key in ("mean_fit_time", "mean_score_time", "n_resources")
    )
    rows = zip(configs, numbers[_SCORE + metric], fitting, predicting, budgets, strict=True)
    evaluations = [
        Evaluation(index, "ok", -score, (fit + predict) * (splits or math.nan), budget=budget)
        for index, (_, score, fit, predict, budget) in enumerate(rows)
    ]
    label = f"mean test {scoring if metric == 'score' else metric}" + (
        f" over {splits} folds" if splits > 1 else ""
    )
    return Log(place, "scikit-learn", configs, evaluations, label, maximised=True, info={"objectives": names})
