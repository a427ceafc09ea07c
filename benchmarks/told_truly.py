"""How often the summary and the advice tell a planted study truly.

    python -m benchmarks.told_truly [FIRST_SEED] [SEEDS]

A study is told truly if each strong parameter is said to matter, no idle one is said to matter or is cut, and
the advised space holds the optimum and the Pareto front. Of noise, nothing may matter, be cut or be widened.
The methods were developed on seeds under 100.
"""

import logging
import sys
import tempfile
import warnings
from itertools import product

import optuna
import pandas as pd

import pipeemb as pe
from benchmarks.planted import KINDS, SAMPLERS, Truth, exists, run
from pipeemb.progress import progress
from pipeemb.space import Range
from pipeemb.trials.importance import what_matters

MORE_NOISE = 4  # times the seeds, as its target is the strictest


def holds(domain, value):
    return domain.low <= value <= domain.high if isinstance(domain, Range) else value in domain


def faults(truth, sources):
    trials = pe.read_trials(sources)
    matters, advice = what_matters(trials.observations).shares.index, pe.advise(trials)
    changes, left = advice.changes, advice.space.parameters
    cut = changes["parameter"][changes["action"].isin(["narrow", "drop"])]
    found = {
        "missed": [name for name in truth.strong if name not in matters],
        "idle matters": [name for name in truth.idle if name in matters],
        "idle cut": [name for name in truth.idle if name in set(cut)],
        "optimum lost": [name for name, best in truth.optimum.items() if not holds(left.get(name, []), best)],
        "front lost": [
            key for key in trials.front["pipeline_id"] if trials.pipeline(key) not in advice.space
        ],
        "noise widened": not truth.strong and (changes["action"] == "widen").any(),
        "tasks met": len(trials.tasks) != len(sources),
    }
    return {fault: bool(names) for fault, names in found.items()}, len(cut) > 0


def cases(first, seeds):
    for kind, sampler in product(KINDS, SAMPLERS):
        count = seeds * MORE_NOISE if kind == "noise" else seeds
        count = count // 2 if sampler == "SMAC" else count  # it is ten times as slow
        yield from (Truth(kind, sampler, first + seed) for seed in range(count) if exists(kind, sampler))


def main(first=100, seeds=6, run=run):
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    truths, rows = list(cases(first, seeds)), []
    with tempfile.TemporaryDirectory() as folder, progress("Studies", len(truths)) as tick:
        for truth in truths:
            found, cuts = faults(truth, run(truth, folder))
            told = {"truly": not any(found.values()), "cuts": cuts}
            rows.append({"kind": truth.kind, "sampler": truth.sampler, "seed": truth.seed, **told, **found})
            tick(len(rows))
    table = pd.DataFrame(rows)
    planted = table[table["kind"] != "noise"]
    for by, own in (("kind", table), ("sampler", planted)):
        counts = own.drop(columns=["kind", "sampler", "seed"]).assign(studies=1).groupby(own[by], sort=False)
        print(counts.sum().to_string(), end="\n\n")
    print(f"Told truly, without the noise: {planted['truly'].sum()} of {len(planted)}")
    return table


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
