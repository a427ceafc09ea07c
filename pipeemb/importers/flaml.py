"""The log of FLAML's AutoML: a line of JSON for each trial that it kept."""

from pathlib import Path

from pipeemb.importers.log import Evaluation, Log, Objective, choose_objective, expecting, json_lines, number
from pipeemb.importers.values import flattened

_METRIC = "validation_loss"


def read_log(path: Path, objective: Objective) -> list[Log]:
    choose_objective([_METRIC], objective, path)
    configs = []
    rows: list[Evaluation] = []
    for where, record in json_lines(path):
        with expecting("a log of FLAML", where):
            if "curr_best_record_id" in record:
                continue
            values = record["config"].get("ml", record["config"])  # parallel searches nest it
            values = {name: value for name, value in values.items() if name != "FLAML_sample_size"}
            configs.append(flattened(values) | {"learner": str(record["learner"])})
            loss, seconds, size = (number(record.get(key)) for key in (_METRIC, "trial_time", "sample_size"))
            rows.append(
                Evaluation(len(rows), "ok", loss, seconds, budget=size, trial=int(record["record_id"]))
            )
    place = (*path.resolve().parent.parts, path.stem)
    return [Log(place, "FLAML", configs, rows, _METRIC, any_budget=True, objectives=(_METRIC,))]
