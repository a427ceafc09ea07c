"""The optimiser `forest` against default SMAC and against random search, on one dataset over several seeds.

    python -m benchmarks.forest_against_smac DATA --space classic --trials 200 --rival default-smac
    python -m benchmarks.forest_against_smac DATA --space broad --trials 100 --rival random

A suggestion is one new pipeline. Its time is all the CPU time of the searching process, fits aside; for
pipeemb that includes the store. Default SMAC is its HyperparameterOptimizationFacade, changed only to race
over the same folds. Finished runs are kept in --out, so the same command resumes.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from scipy.stats import mannwhitneyu
from smac import HyperparameterOptimizationFacade, Scenario
from smac.runhistory import TrialValue

import pipeemb as pe
from pipeemb.evaluate import imputes_itself, make_folds
from pipeemb.evaluate.workers import Job, Workers
from pipeemb.files import write_text
from pipeemb.optimise import Searcher
from pipeemb.optimise.stock_smac import quiet_smac

FOLDS, TIME_LIMIT = 5, 10.0
CHECKPOINTS = (25, 50, 100, 200)


def ours(searcher, optimiser, seed, trials):
    # A new name each time: an interrupted run reuses its fits, but is timed from its first suggestion.
    name, start = f"{optimiser} {seed} {time.time_ns()}", time.process_time()
    searcher.run(name, trials=trials, seed=seed, optimiser=optimiser)
    seconds = time.process_time() - start
    run = searcher.trials().select(name)
    fitted = run.frame[run.frame["status"] != "invalid"]
    places = run.incumbents.merge(fitted, on="step")["trial"]
    losses = {n: float(run.incumbents["loss"][places <= n].iloc[-1]) for n in CHECKPOINTS if n <= trials}
    return losses, seconds, len(fitted)


def default_smac(space, fold_loss, seed, trials):
    losses, seen, fits, start = {}, set(), 0, time.process_time()
    with TemporaryDirectory() as folder, quiet_smac():
        instances = [str(fold) for fold in range(FOLDS)]
        scenario = Scenario(
            space.configspace(), "run", Path(folder), True, n_trials=trials, instances=instances, seed=seed
        )
        intensifier = HyperparameterOptimizationFacade.get_intensifier(scenario, max_config_calls=FOLDS)
        smac = HyperparameterOptimizationFacade(scenario, intensifier=intensifier, logging_level=False)
        while True:
            trial = smac.ask()
            pipeline = space.from_config(trial.config)
            if pipeline not in seen and len(seen) in CHECKPOINTS:
                best = space.from_config(intensifier.get_incumbent())
                losses[len(seen)] = sum(fold_loss(best, fold) for fold in range(FOLDS)) / FOLDS
            if pipeline not in seen and len(seen) == trials:
                return losses, time.process_time() - start, fits
            seen.add(pipeline)
            fits += 1
            smac.tell(trial, TrialValue(fold_loss(pipeline, int(trial.instance))), save=False)


def measure(options, results, save):
    space, data = pe.load_space(options.space), pe.read_dataset(options.data).subsample(options.rows)
    with (
        Searcher(space, data, options.out, folds=FOLDS, time_limit=TIME_LIMIT) as searcher,
        Workers(searcher.train, time_limit=TIME_LIMIT) as pool,
    ):
        folds, impute, known = make_folds(searcher.train.y, FOLDS), not imputes_itself(space), {}

        def fold_loss(pipeline, fold):
            if (pipeline, fold) not in known:
                [(_, outcome)] = pool.run([Job(pipeline, *folds[fold], impute=impute)])
                known[pipeline, fold] = outcome.loss if outcome.status == "ok" else 1.0
            return known[pipeline, fold]

        for seed in range(options.seeds):
            for optimiser in ("forest", options.rival):
                if any((row["optimiser"], row["seed"]) == (optimiser, seed) for row in results):
                    continue
                if optimiser == "default-smac":
                    losses, seconds, fits = default_smac(space, fold_loss, seed, options.trials)
                else:
                    losses, seconds, fits = ours(searcher, optimiser, seed, options.trials)
                row = {
                    "optimiser": optimiser,
                    "seed": seed,
                    "ms per suggestion": 1000 * seconds / options.trials,
                }
                results.append(row | {"fits": fits} | {f"loss at {n}": loss for n, loss in losses.items()})
                print(results[-1], flush=True)
                save()


def report(results, rival):
    table = pd.DataFrame(results).drop(columns="seed").replace({"optimiser": {"forest": "pipeemb"}})
    groups = table.groupby("optimiser")
    print(groups.agg(["mean", "sem"]).T.round(4).to_string())
    for column in table.columns[table.columns.str.startswith("loss")]:
        test = mannwhitneyu(groups.get_group("pipeemb")[column], groups.get_group(rival)[column])
        print(f"{column}: two-sided Mann-Whitney p = {test.pvalue:.3f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data")
    parser.add_argument("--space", default="classic")
    parser.add_argument("--rival", choices=["default-smac", "random"], default="default-smac")
    parser.add_argument("--trials", type=int, choices=CHECKPOINTS, default=200)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--rows", type=int, default=600)
    parser.add_argument("--out", type=Path, default=Path("pipeemb-out/bench-optimiser"))
    options = parser.parse_args()
    options.out /= f"{Path(options.data).stem}-{options.rows}-{Path(options.space).stem}-{options.trials}"
    file = options.out / "results.json"
    results = json.loads(file.read_text()) if file.exists() else []
    measure(options, results, lambda: write_text(file, json.dumps(results, indent=1)))
    report(results, options.rival)


if __name__ == "__main__":
    main()
