"""What the rest of a study will cost."""

import math
from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.spaces import imputes_itself
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import Job, Workers
from pipeemb.files import PathLike
from pipeemb.optimise.plan import Budget
from pipeemb.progress import progress
from pipeemb.study.design import Design
from pipeemb.study.ledger import Ledger
from pipeemb.study.running import open_ledgers, require_files

_PROBES = 12
_FOLDS_PER_CHALLENGER = 1.5  # most lose the race on their first fold
_INCUMBENTS = 3  # and these few run on every fold
_SUGGESTION_SECONDS = 0.03


def estimate_cost(design: Design, out: PathLike, datasets: Sequence[str] = ()) -> pd.DataFrame:
    """A row per dataset: the runs left, and their hours on one worker.

    A budget in seconds needs no data. For one in trials, a few random pipelines are timed on each dataset.
    """
    ledgers, rows = open_ledgers(design, out, datasets), []
    if design.budget.trials:
        require_files(design, ledgers)
    with progress("Estimating the cost", len(ledgers)) as report:
        for ledger in ledgers:
            left, r30 = len(ledger.pending), design.r30_budget
            awaits_r30 = [plan.kind for plan, _ in ledger.pending].count("r30") == len(design.seeds)
            rows.append(
                {
                    "dataset": ledger.source.name,
                    "runs_left": left,
                    "hours": left and left * _run_seconds(ledger, design.budget) / 3600,
                    "r30_hours": _run_seconds(ledger, r30) / 3600 if r30 and awaits_r30 else 0.0,
                }
            )
            report(len(rows), ledger.source.name)
    return pd.DataFrame(rows)


def _run_seconds(ledger: Ledger, budget: Budget) -> float:
    limit = budget.seconds or math.inf
    if budget.trials is None:
        return limit
    folds = ledger.design.protocol.folds
    fits = min(budget.trials * _FOLDS_PER_CHALLENGER + _INCUMBENTS * folds, budget.trials * folds)
    return min(limit, fits * _fit_seconds(ledger) + budget.trials * _SUGGESTION_SECONDS)


def _fit_seconds(ledger: Ledger) -> float:
    if ledger.fit_seconds is not None:
        return ledger.fit_seconds
    space, options = ledger.design.space, vars(ledger.design.protocol)
    seed, metric, impute = options["seed"], options["metric"], not imputes_itself(space)
    train, _ = ledger.read_data().split(options["test_share"], seed)
    folds = make_folds(train, options["folds"], seed, metric)
    validity = Validity(train, metric=metric, impute=impute, folds=folds)
    drawn = space.sample(20 * _PROBES, seed=seed, stratified=True)
    probes = sorted(drawn, key=lambda pipeline: validity.why_invalid(pipeline) is not None)[:_PROBES]
    with Workers(train, time_limit=options["time_limit"], memory_limit=options["memory_limit"]) as pool:
        outcomes = pool.run(Job(pipeline, *folds[0], metric, impute, seed) for pipeline in probes)
        seconds = fmean(outcome.cpu_seconds or outcome.seconds for _, outcome in outcomes)
    ledger.save(fit_seconds=seconds)
    return seconds
