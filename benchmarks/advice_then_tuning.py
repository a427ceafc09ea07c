"""Does the advice help? 50 trials and then 50 more in the advised space, against 100 in the original one.

    python -m benchmarks.advice_then_tuning FOLDER RESULTS.csv [SEEDS]

FOLDER holds classification/ and regression/ tables. The same command resumes. All arms share the first 50
trials and the sampler's seed, and go on in a new study through the Optuna code that users are handed.
A model trains on 300 rows and is tuned on 700; its best trial is then tested on the other 2,000. The loss is
the error rate or the root mean squared error. A change is the advised arm's loss over the original's, less 1.
"""

import logging
import sys
import warnings
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import optuna
import pandas as pd
import sklearn
from scipy.stats import wilcoxon
from sklearn import ensemble, linear_model, neighbors, neural_network, svm, tree

import pipeemb as pe
from pipeemb.progress import progress

HALF = 50
DATASETS = [
    "classification/letter",
    "classification/pendigits",
    "regression/cpu_act",
    "regression/537_houses",
]
SAMPLERS = {"TPE": optuna.samplers.TPESampler, "random": optuna.samplers.RandomSampler}


def support_vectors(trial):
    trial.suggest_float("C", 1e-3, 1e3, log=True)
    trial.suggest_float("gamma", 1e-4, 10, log=True)
    trial.suggest_float("tol", 1e-3, 1, log=True)
    kernel = trial.suggest_categorical("kernel", ["rbf", "poly", "sigmoid"])
    if kernel != "rbf":
        trial.suggest_float("coef0", -1, 1)
    if kernel == "poly":
        trial.suggest_int("degree", 2, 5)


def decision_tree(trial):
    trial.suggest_int("max_depth", 1, 20)
    trial.suggest_int("min_samples_leaf", 1, 50, log=True)
    trial.suggest_int("min_samples_split", 2, 50, log=True)
    trial.suggest_float("max_features", 0.1, 1.0)
    trial.suggest_float("ccp_alpha", 1e-6, 0.1, log=True)
    trial.suggest_categorical("splitter", ["best", "random"])


def extra_trees(trial):
    trial.suggest_int("n_estimators", 2, 16)
    trial.suggest_int("max_depth", 2, 20)
    trial.suggest_int("min_samples_leaf", 1, 30, log=True)
    trial.suggest_float("max_features", 0.1, 1.0)
    trial.suggest_categorical("bootstrap", [False, True])


def boosting(trial):
    trial.suggest_int("n_estimators", 5, 30)
    trial.suggest_float("learning_rate", 1e-3, 1, log=True)
    trial.suggest_int("max_depth", 1, 6)
    trial.suggest_int("min_samples_leaf", 1, 50, log=True)
    trial.suggest_float("subsample", 0.3, 1.0)
    trial.suggest_float("max_features", 0.1, 0.6)


def nearest(trial):
    trial.suggest_int("n_neighbors", 1, 100, log=True)
    trial.suggest_categorical("weights", ["uniform", "distance"])
    trial.suggest_categorical("metric", ["euclidean", "manhattan", "chebyshev", "cosine"])


def gradient_descent(trial):
    trial.suggest_float("alpha", 1e-7, 1, log=True)
    trial.suggest_float("eta0", 1e-5, 1, log=True)
    trial.suggest_float("l1_ratio", 0, 1)
    trial.suggest_int("max_iter", 2, 12)
    trial.suggest_categorical("average", [False, True])
    if trial.suggest_categorical("learning_rate", ["constant", "invscaling"]) == "invscaling":
        trial.suggest_float("power_t", 0.05, 1)


def network(trial):
    trial.suggest_int("hidden_layer_sizes", 4, 64, log=True)
    trial.suggest_float("learning_rate_init", 1e-4, 0.3, log=True)
    trial.suggest_float("alpha", 1e-6, 10, log=True)
    trial.suggest_int("max_iter", 4, 20)
    trial.suggest_float("beta_1", 0.5, 0.99)
    trial.suggest_categorical("activation", ["relu", "tanh", "logistic"])


SEEDED = {"random_state": 0}
MODELS = {  # the space, the classifier, the regressor, and what is not tuned
    "SVM": (support_vectors, svm.SVC, svm.SVR, {"max_iter": 2000}),
    "tree": (decision_tree, tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, SEEDED),
    "extra trees": (extra_trees, ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor, SEEDED),
    "boosting": (boosting, None, ensemble.GradientBoostingRegressor, SEEDED),
    "KNN": (nearest, neighbors.KNeighborsClassifier, None, {"algorithm": "brute"}),
    "SGD": (
        gradient_descent,
        linear_model.SGDClassifier,
        linear_model.SGDRegressor,
        SEEDED | {"penalty": "elasticnet"},
    ),
    "MLP": (network, neural_network.MLPClassifier, neural_network.MLPRegressor, SEEDED),
}


@cache
def parts(path):
    table = pd.read_csv(path).sample(frac=1, random_state=0).reset_index(drop=True)
    X, y = table.drop(columns="target").to_numpy(float), table["target"]
    X = (X - X[:300].mean(axis=0)) / X[:300].std(axis=0)
    y = (y - y[:300].mean()) / y[:300].std() if path.parent.name == "regression" else pd.factorize(y)[0]
    return [(X[rows], np.asarray(y)[rows]) for rows in (slice(300), slice(300, 1000), slice(1000, None))]


def loss_of(model, path, values, part=1):
    _, classifier, regressor, fixed = MODELS[model]
    regresses = path.parent.name == "regression"
    X, y = parts(path)[part]
    try:
        predicted = (
            (regressor if regresses else classifier)(**fixed, **values).fit(*parts(path)[0]).predict(X)
        )
    except ValueError:  # it diverged, or a widened range passed the model's limit
        return 1e6
    return float(min(np.sqrt(np.mean((predicted - y) ** 2)), 1e6) if regresses else np.mean(predicted != y))


def loop(model, path, sampler, seed):
    def original(trial):
        MODELS[model][0](trial)
        return trial.params

    def go_on(study, suggest):
        study.optimize(lambda trial: loss_of(model, path, suggest(trial)), n_trials=HALF)
        return study

    def new_study(number):
        return optuna.create_study(sampler=SAMPLERS[sampler](seed=2 * seed + number))

    first = go_on(new_study(0), original)
    advice = pe.advise(pe.read_trials(first))
    handed = {}
    exec(advice.files()["advised_optuna.py"], handed)
    studies = {"original": new_study(1)}
    studies["original"].add_trials(first.trials)
    go_on(studies["original"], original)
    actions = set(advice.changes["action"])
    for arm, same, differs in (
        ("advised", "original", actions & {"narrow", "drop"}),
        ("widened", "advised", "widen" in actions),
    ):
        studies[arm] = new_study(1) if differs else studies[same]
        if differs:
            handed["carry_over"](first, studies[arm], arm == "widened")
            go_on(studies[arm], lambda trial, widen=arm == "widened": handed["suggest"](trial, widen))
    row = {
        "cuts": bool(actions & {"narrow", "drop"}),
        "widens": "widen" in actions,
        "first": first.best_value,
    }
    for arm, study in studies.items():
        row |= {arm: study.best_value, f"{arm} test": loss_of(model, path, study.best_params, part=2)}
    return row


def report(results):
    rows = []
    for (sampler, own), arm, suffix in product(
        results.groupby("sampler"), ("advised", "widened"), ("", " test")
    ):
        change = own[arm + suffix] / own["original" + suffix] - 1
        pairs = 100 * change.groupby([own["model"], own["dataset"]]).mean()
        rows.append(
            {
                "sampler": sampler,
                "arm": arm,
                "rows": suffix.strip() or "tuning",
                "mean change %": pairs.mean(),
                "±": pairs.sem(),
                "median": pairs.median(),
                "better": (pairs < 0).sum(),
                "same": (pairs == 0).sum(),
                "worse": (pairs > 0).sum(),
                "p": wilcoxon(pairs).pvalue if pairs.any() else 1.0,
            }
        )
    print(pd.DataFrame(rows).round(4).to_string(index=False))
    gained = 100 * (results["original"] / results["first"] - 1)
    summary = results.assign(gained=gained).groupby("sampler")[["cuts", "widens", "gained"]].mean()
    print(
        "\nShare of runs cut and widened, and the change in % that the second 50 trials bring by themselves:"
    )
    print(summary.round(2).to_string())


def main(folder, out, seeds):
    logging.disable(logging.WARNING)
    warnings.simplefilter("ignore")
    sklearn.set_config(assume_finite=True)
    keys = ["seed", "model", "dataset", "sampler"]
    done = set(pd.read_csv(out)[keys].itertuples(index=False, name=None)) if out.exists() else set()
    jobs = [
        job
        for job in product(range(seeds), MODELS, DATASETS, SAMPLERS)
        if job not in done and MODELS[job[1]][1 + job[2].startswith("regression")]
    ]
    with progress("Loops", len(jobs)) as tick:
        for number, (seed, model, dataset, sampler) in enumerate(jobs, 1):
            row = dict(zip(keys, (seed, model, dataset, sampler), strict=True))
            row |= loop(model, folder / f"{dataset}.csv", sampler, seed)
            pd.DataFrame([row]).to_csv(out, mode="a", header=not out.exists(), index=False)
            tick(number)
    report(pd.read_csv(out).query("seed < @seeds"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]) if sys.argv[3:] else 2)
