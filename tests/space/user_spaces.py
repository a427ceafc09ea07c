"""Seeded search spaces as users write them, each able to say whether it could have drawn some values."""

import math
import random

from scipy import stats
from sklearn.base import BaseEstimator

MODELS = ["forest", "boost", "svm", "knn"]
CHOICES = [
    [1.0, "sqrt", None],
    [True, False],
    ["two  spaces", " padded", "plain"],
    [0.5, math.inf, 2.0],
    [(8,), (8, 8), (16, 4, 2)],
    [16, 32, 64],
]
SKLEARN_CHOICES = [*CHOICES, [None, "balanced", {0: 1, 1: 5.0}], [1, 2, 5, 10, 20, 50, 100, 200]]


def objective_of(seed):
    """An Optuna objective's draws: steps, layers, one name with a range for each model, dependent ranges."""
    rng = random.Random(seed)
    models = rng.sample(MODELS, rng.randint(2, 4))
    depths = {model: (low := rng.randint(-1, 12), low + rng.randint(0, 9)) for model in models}
    widths = {model: (step := rng.choice([1, 4, 10]), step * rng.randint(2, 60), step) for model in models}
    shares = {
        model: (low := rng.randint(1, 5) / 10, round(low + 0.4, 1), rng.choice([None, 0.05]))
        for model in models
    }
    choices, step = rng.choice(CHOICES), rng.choice([2, 25, 32])
    parts = {
        "depth": lambda t, v: t.suggest_int("depth", *depths[v["model"]]),
        "width": lambda t, v: t.suggest_int("width", *widths[v["model"]][:2], step=widths[v["model"]][2]),
        "share": lambda t, v: t.suggest_float("share", *shares[v["model"]][:2], step=shares[v["model"]][2]),
        "units": lambda t, v: t.suggest_int("units", step, step * (9 if seed % 2 else 70), step=step),
        "leaves": lambda t, v: t.suggest_int("leaves", 2, 2 ** t.suggest_int("levels", 2, 7)),
        "second": lambda t, v: t.suggest_int("second", 8, t.suggest_int("first", 8, 300)),
        "upper": lambda t, v: t.suggest_float("upper", t.suggest_float("lower", 0.1, 0.9), 1),
        "layers": lambda t, v: [
            t.suggest_int(f"n{at}", 4, 64, log=True) for at in range(t.suggest_int("layers", 1, 3))
        ],
        "own": lambda t, v: v["model"] == models[0] and t.suggest_float("own", 0.01, 10, log=True),
    }
    chosen = rng.sample(list(parts), 3)

    def draw(trial):
        values = {"model": trial.suggest_categorical("model", models)}
        trial.suggest_categorical("choice", choices)
        for name in chosen:
            parts[name](trial, values)

    return draw


class Judge:
    """A trial that raises unless the objective could have drawn the values, with their types."""

    def __init__(self, objective, values):
        self.values, self.asked = values, set()
        objective(self)
        assert self.asked == values.keys(), values

    def _get(self, name):
        self.asked.add(name)
        return self.values[name]

    def suggest_categorical(self, name, choices):
        assert repr(self._get(name)) in map(repr, choices), (name, self.values)
        return self.values[name]

    def _number(self, kind, name, low, high, step):
        value = self._get(name)
        assert type(value) is kind and low - 1e-9 <= value <= high + 1e-9, (name, self.values)
        assert not step or abs(math.remainder(value - low, step)) < 1e-9, (name, self.values)
        return value

    def suggest_int(self, name, low, high, step=1, log=False):
        return self._number(int, name, low, high, step)

    def suggest_float(self, name, low, high, step=None, log=False):
        return self._number(float, name, low, high, step)


def dicts_of(seed):
    """RandomizedSearchCV's dicts, in which one name may be a count for one model and a share for another."""
    rng = random.Random(seed)

    def numbers():
        low = rng.randint(1, 20)
        return rng.choice(
            [
                stats.randint(low, low + rng.randint(3, 40)),
                stats.uniform(low / 40, 0.4),
                stats.loguniform(low / 1000, low),
                list(range(50 * low, 50 * low + 1000, 50)),
                sorted(rng.sample([3, 5, 10, 25, 50, 100], 3)),
            ]
        )

    common = rng.choice(SKLEARN_CHOICES)
    return [
        {"clf": [model], "clf__size": numbers(), "choice": common}
        | ({f"clf__{model}": rng.choice([numbers(), *SKLEARN_CHOICES])} if rng.random() < 0.6 else {})
        for model in rng.sample(MODELS, rng.randint(1, 4))
    ]


def could_draw(dicts, values):
    def holds(given, value):
        if isinstance(given, list):
            return repr(value) in map(repr, given)
        low, high = given.support()
        return (
            type(value) is (int if given.dist.name == "randint" else float)
            and low - 1e-9 <= value <= high + 1e-9
        )

    return any(own.keys() == values.keys() and all(holds(own[n], values[n]) for n in own) for own in dicts)


class Anything(BaseEstimator):
    def set_params(self, **values):
        self.values_ = values
        return self

    def fit(self, X, y=None):
        return self

    def score(self, X, y=None):
        return random.Random(repr(self.values_)).random()
