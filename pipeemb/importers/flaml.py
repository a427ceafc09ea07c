"""The log of FLAML's AutoML: a line of JSON for each trial that it kept."""

from itertools import pairwise
from pathlib import Path

from pipeemb.importers.log import Evaluation, Log, Objective, choose_objective, expecting, json_lines, number
from pipeemb.importers.values import flattened

_METRIC = "validation_loss"
_TOO_MANY_FOR_LUCK = 5


def read_log(path: Path, objective: Objective) -> list[Log]:
    choose_objective([_METRIC], objective, path)
    configs = []
    rows: list[Evaluation] = []
    counts: dict[str, int] = {}  # of each learner's trials, logged or not
    for where, record in json_lines(path):
        with expecting("a log of FLAML", where):
            if "curr_best_record_id" in record:
                continue
            values = record["config"].get("ml", record["config"])  # parallel searches nest it
            values = {name: value for name, value in values.items() if name != "FLAML_sample_size"}
            configs.append(flattened(values) | {"learner": str(record["learner"])})
            counts[str(record["learner"])] = int(record.get("iter_per_learner") or 0)
            loss, seconds, size = (number(record.get(key)) for key in (_METRIC, "trial_time", "sample_size"))
            rows.append(
                Evaluation(len(rows), "ok", loss, seconds, budget=size, trial=int(record["record_id"]))
            )
    place = (*path.resolve().parent.parts, path.stem)
    log = Log(place, "FLAML", configs, rows, _METRIC, any_budget=True, objectives=(_METRIC,))
    if _holds_only_improvements(log, sum(counts.values())):
        log.improvements_only, log.ordered = True, False
        log.remark = (
            f'{path} holds only the trials that improved. Give FLAML log_type="all" to keep the rest.'
        )
    return [log]


def _holds_only_improvements(log: Log, counted: int) -> bool:
    """As by default. Its learners' counters then show trials that are missing, unless all improved."""
    steps = [later.loss < earlier.loss for earlier, later in pairwise(log.evaluations)]
    return all(steps) and (counted > len(log.evaluations) or len(steps) >= _TOO_MANY_FOR_LUCK)
