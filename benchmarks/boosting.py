"""pe.Sampler against Optuna's samplers, in other people's LightGBM and XGBoost spaces, on held-back datasets.

python -m benchmarks.boosting DATA --out results.jsonl [--stages main long rivals] [--report]

Each dataset gets one of the users' spaces, in turn. The same command resumes.
"""

import argparse
import json
import logging
import time
import warnings
from functools import cache
from pathlib import Path
from random import Random

import numpy as np
import optuna
import pandas as pd

import pipeemb as pe
from benchmarks.boosting_fits import Problem, arguments, distributions, users_spaces
from models.build import boosting_datasets

MODELS = ("lightgbm", "xgboost")
STAGES = ("main", "long", "rivals")
DATASETS = 30
MOST_WORK = {"large": 30, "collection": 100}  # columns times the trees of a round
DEFAULTS = {
    "lightgbm": {
        "n_estimators": 100,
        "learning_rate": 0.1,
        "num_leaves": 31,
        "max_depth": 1000,
        "min_child_samples": 20,
        "min_child_weight": 1e-3,
        "reg_lambda": 0,
    },
    "xgboost": {
        "n_estimators": 100,
        "learning_rate": 0.3,
        "max_depth": 6,
        "min_child_weight": 1,
        "reg_lambda": 1,
    },
}
COMMON = {
    "subsample": 1,
    "colsample_bytree": 1,
    "reg_alpha": 0,
    "gamma": 0,
    "min_split_gain": 0,
    "subsample_freq": 0,
    "extra_trees": False,
}


def pairs(folder):
    """The large held-back datasets, and the small ones with most rows. Very slow ones are left out."""
    index = boosting_datasets.index(folder)
    trees = index["classes"].where(index["classes"] > 2, 1)
    index = index[index["held_back"] & (index["features"] * trees <= index["part"].map(MOST_WORK))]
    large, small = index[index["part"] == "large"], index[index["part"] != "large"]
    chosen = pd.concat([large, small.nlargest(DATASETS - len(large), "rows")])
    spaces = {model: users_spaces(folder, model) for model in MODELS}
    return [
        (model, entry, spaces[model][at % len(spaces[model])])
        for at, entry in enumerate(chosen.itertuples())
        for model in MODELS
    ]


def run(problem, sampler, count, ask, first=(), seconds=0):
    """A row for each trial: validation loss, test loss, seconds of the fit, and of the sampler.

    It goes on past `count` trials until the fits have taken `seconds`, but never past 50.
    """
    study, rows = optuna.create_study(sampler=sampler), []
    for values in first:
        study.enqueue_trial(values)
    while len(rows) < count or (len(rows) < 50 and sum(row[2] for row in rows) < seconds):
        start = time.process_time()
        trial = study.ask()
        values = ask(trial)
        asked = time.process_time() - start
        try:
            rows.append([*problem.fit(values), asked])
            study.tell(trial, rows[-1][0])
        except Exception:  # the library refuses a value, such as a share of 0
            rows.append([np.inf, np.inf, 0, asked])
            study.tell(trial, state=optuna.trial.TrialState.FAIL)
    return rows


def asker(space):
    def suggest(trial, name, each):
        if hasattr(each, "choices"):
            return trial.suggest_categorical(name, each.choices)
        method = (
            trial.suggest_int
            if isinstance(each, optuna.distributions.IntDistribution)
            else trial.suggest_float
        )
        return method(name, each.low, each.high, step=each.step, log=each.log)

    return lambda trial: arguments(
        space, {name: suggest(trial, name, each) for name, each in distributions(space).items()}
    )


def as_space(space):
    study = optuna.create_study()
    study.tell(study.ask(distributions(space)), 0)
    study.tell(study.ask(distributions(space)), 1)
    return pe.load_space(study)


def known_starts(problem, model, space):
    """The library's defaults and FLAML's zero-shot settings, each brought into the user's ranges."""
    from flaml.default import suggest_hyperparams

    from pipeemb.knowledge.matching import match

    X, y = problem.table.X[problem.train], problem.table.y[problem.train]
    zero_shot = suggest_hyperparams(
        problem.data.task, X, y, "lgbm" if model == "lightgbm" else "xgb_limitdepth"
    )[0]
    names = match(pe.load_space(model), as_space(space).dimensions).names

    def nearest(each, value):
        if hasattr(each, "choices"):
            return min(each.choices, key=lambda choice: abs(choice - value))
        value = min(max(value, each.low), each.high)
        return type(each.low)(
            min(each.low + each.step * round((value - each.low) / each.step), each.high)
            if each.step
            else value
        )

    defaults = COMMON | DEFAULTS[model]
    return [
        {
            name: nearest(each, values[names[name]])
            for name, each in distributions(space).items()
            if names.get(name) in values
        }
        for values in (defaults, defaults | zero_shot)
    ]


def searches(stage, problem, model, space, done):
    """By name, a function that makes each search of this stage."""
    ask, tpe = asker(space), lambda: optuna.samplers.TPESampler(seed=0)

    def guided(knowledge=model, fixed=space["fixed"]):
        return pe.Sampler(knowledge, data=problem().given, fixed=fixed, seed=0)

    def seconds():
        return sum(row[2] for row in done["guided"][:10])

    def handed():
        kept = pe.cull(
            model,
            "narrowed",
            dataset=problem().data.take(problem().train),
            space=as_space(space),
            fixed=space["fixed"],
        )
        first = [kept.space.to_config(pipeline) for pipeline in kept.first]
        return run(problem(), tpe(), 25, lambda trial: arguments(space, kept.space.suggest(trial)), first)

    other = MODELS[1 - MODELS.index(model)]
    return {
        "main": {
            "TPE": lambda: run(problem(), tpe(), 50, ask),
            "guided": lambda: run(problem(), guided(), 10, ask),
            "guided, whole space": lambda: run(
                problem(), guided(fixed={"early_stopping_rounds": None}), 10, pe.load_space(model).suggest
            ),
        },
        "rivals": {
            "TPE, handed back": handed,
            "TPE, known starts": lambda: run(
                problem(), tpe(), 10, ask, known_starts(problem(), model, space), seconds()
            ),
            "GP": lambda: run(
                problem(), optuna.samplers.GPSampler(seed=0, n_startup_trials=5), 10, ask, (), seconds()
            ),
        },
        "long": {
            "long TPE": lambda: run(problem(), tpe(), 100, ask),
            "long guided": lambda: run(problem(), guided(), 100, ask),
            "long guided, wrong model": lambda: run(problem(), guided(other), 100, ask),
        },
    }[stage]


def read(path):
    results = {}
    for line in path.read_text().splitlines() if path.exists() else ():
        row = json.loads(line)
        results.setdefault((row["model"], row["dataset"], row["space"]), {})[row["search"]] = row["trials"]
    return results


def readings(name, trials, own):
    """Labels, each with the trials that it counts and those of TPE that they are set against."""
    if name.startswith("long"):
        return {f"{n} against {n}": (trials[:n], own["long TPE"][:n]) for n in (50, 100)}
    counts = {"TPE": (10, 25, 30), "TPE, handed back": (25,)}.get(name, (10,))
    found = {str(count): (trials[:count], own["TPE"]) for count in counts}
    if name == "guided":
        found["10 against 30"] = trials, own["TPE"][:30]
    if name in ("TPE", "TPE, known starts", "GP") and "guided" in own:
        count = (trials[:, 2].cumsum() <= own["guided"][:, 2].sum()).sum()
        found["equal seconds"] = trials[: count + 1], own["TPE"]  # with the trial that is then running
    return found


def report(results):
    """Percent behind TPE's best, after 50 trials unless said: medians over the pairs of dataset and space."""
    rows = []
    for (model, dataset, space), own in results.items():
        own = {name: np.array(trials) for name, trials in own.items()}
        facts = {"model": model, "size": "large" if dataset.endswith("-large") else "small", "space": space}
        for name, trials in own.items():
            for label, (ours, theirs) in readings(name, trials, own).items():
                best, rival = (each[each[:, 0].argmin(), :2] for each in (ours, theirs))
                validation, test = 100 * (best / rival - 1)
                times = {"seconds": ours[:, 2].sum() / theirs[:, 2].sum(), "ms": 1000 * ours[:, 3].mean()}
                losses = {"validation": validation, "test": test, "as_good": validation <= 0}
                if "guided" in own and not name.startswith(
                    "long"
                ):  # on the same pairs, if a stage was cut short
                    losses["guided_validation"], losses["guided_test"] = 100 * (
                        own["guided"][own["guided"][:, 0].argmin(), :2] / rival - 1
                    )
                rows.append(facts | {"search": name, "trials": label} | losses | times)
    table = pd.DataFrame(rows)
    medians = {
        name: (name, "median")
        for name in ("validation", "test", "guided_validation", "guided_test", "seconds", "ms")
    }
    counts = {"pairs": ("space", "size"), "spaces": ("space", "nunique"), "as_good": ("as_good", "sum")}
    for keys in (["model", "size"], ["size"]):
        print(table.groupby([*keys, "search", "trials"]).agg(**counts, **medians).round(2).to_string())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    parser.add_argument("--stages", nargs="*", choices=STAGES, default=STAGES)
    parser.add_argument("--long", type=int, default=4, help="how many small datasets get 100 trials")
    parser.add_argument("--report", action="store_true", help="only print what has been measured")
    options = parser.parse_args()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    logging.getLogger("pipeemb").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    results = read(options.out)
    chosen = [pair for pair in pairs(options.folder) if pair[0] in options.models]
    for stage in () if options.report else options.stages:
        # In random order, so that a run which is cut short is a fair sample.
        shuffled = Random(0).sample(chosen, len(chosen))
        for model, entry, space in {
            "main": chosen,
            "long": chosen[-len(options.models) * options.long :],
            "rivals": shuffled,
        }[stage]:
            done = results.setdefault((model, entry.Index, space["number"]), {})
            problem = cache(lambda entry=entry, model=model: Problem(entry, model))
            for name, search in searches(stage, problem, model, space, done).items():
                if name not in done:
                    done[name] = search()
                    row = {"model": model, "dataset": entry.Index, "space": space["number"], "search": name}
                    with options.out.open("a") as file:
                        file.write(json.dumps(row | {"trials": done[name]}) + "\n")
    report(results)


if __name__ == "__main__":
    main()
