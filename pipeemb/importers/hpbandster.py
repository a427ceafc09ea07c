"""The two files of HpBandSter's `json_result_logger`."""

import math
from pathlib import Path

from pipeemb.importers.log import (
    Config,
    Evaluation,
    Log,
    Objective,
    choose_objective,
    expecting,
    json_lines,
    last_line,
    number,
)
from pipeemb.importers.smac import saved_space
from pipeemb.importers.values import plain

CONFIGS, RESULTS = "configs.json", "results.json"


def is_run(folder: Path) -> bool:
    with (folder / CONFIGS).open("rb") as file:
        return b"[[" in file.read(8) and (folder / RESULTS).is_file()


def read_folder(folder: Path, place: tuple[str, ...], objective: Objective) -> Log:
    choose_objective(["loss"], objective, folder)
    configs: list[Config] = []
    index_of, rows = {}, []
    for where, line in json_lines(folder / CONFIGS):
        with expecting("a list of HpBandSter's configurations", where):
            index_of[str(tuple(line[0]))] = len(configs)
            configs.append({name: plain(value) for name, value in line[1].items()})
    for where, line in json_lines(folder / RESULTS):
        with expecting("a list of HpBandSter's results", where):
            key, budget, times, result, exception = line
            trial, loss = str(tuple(key)), number(result["loss"]) if result else math.nan
            seconds = number(times.get("finished")) - number(times.get("started"))
            row = Evaluation(index_of[trial], "ok", loss, seconds, budget=number(budget), trial=trial)
            rows.append(row._replace(error=last_line(exception)))
    reported = {row.trial for row in rows}
    rows += [
        Evaluation(index, "running", trial=key) for key, index in index_of.items() if key not in reported
    ]
    return Log(
        place, "HpBandSter", configs, rows, "loss", definition=saved_space(folder), objectives=("loss",)
    )
