"""Real fits of LightGBM and XGBoost in other people's spaces, for `benchmarks.boosting`."""

import json
import time
from functools import cached_property
from pathlib import Path

import numpy as np
import optuna

from models.build import boosting_datasets
from pipeemb.evaluate.rounds import Margins
from pipeemb.evaluate.table import prepare

LARGE_ROWS, MOST_SCORED = 5000, 2000
MOST_SECONDS = 0.75  # of processor time; a fit then keeps the rounds that it has
PATIENCE, ROUNDS_IF_STOPPED = 50, 1000  # where a space stops early and does not say
ROUND_NAMES = ("n_estimators", "num_boost_round")
KEPT_FIXED = {
    *ROUND_NAMES,
    "learning_rate",
    "subsample",
    "subsample_freq",
    "colsample_bytree",
    "max_bin",
    "min_split_gain",
}
NOT_FOR_EVERY_TASK = {"class_weight", "silent", "booster"}


def users_spaces(folder, model):
    """Those with known bounds and without DART, whose fits take quadratic time. Objectives are the data's."""
    spaces = json.loads(Path(folder, "spaces/tuned-by-users.json").read_text())
    found = []
    for number, space in enumerate(spaces):
        is_bounded = all(
            "choices" in each or None not in (each.get("low"), each.get("high"))
            for each in space["parameters"]
        )
        if space["model"] != model or not is_bounded or "dart" in json.dumps(space):
            continue
        fixed = {name: value for name, value in space["fixed"].items() if name in KEPT_FIXED}
        patience = next(
            (value for name, value in space["fixed"].items() if name.startswith("early_stop")), PATIENCE
        )
        fixed["early_stopping_rounds"] = patience if space["early_stopping"] else None
        if not {*ROUND_NAMES} & {*fixed, *(each["argument"] for each in space["parameters"])}:
            fixed["n_estimators"] = ROUNDS_IF_STOPPED if space["early_stopping"] else 100
        found.append({"number": number, "parameters": space["parameters"], "fixed": fixed})
    return found


def distributions(space):
    kinds = {"int": optuna.distributions.IntDistribution, "float": optuna.distributions.FloatDistribution}
    return {
        each["name"]: optuna.distributions.CategoricalDistribution(each["choices"])
        if "choices" in each
        else kinds[each["type"]](**{key: each[key] for key in ("low", "high", "log", "step") if key in each})
        for each in space["parameters"]
    }


def arguments(space, values):
    return space["fixed"] | {each["argument"]: values[each["name"]] for each in space["parameters"]}


class Problem:
    """One dataset as training, validation and test rows. Losses are log loss or RMSE."""

    def __init__(self, entry, model):
        self.model, self.data = model, boosting_datasets.read(entry)
        self.table, self._results = prepare(self.data), {}
        groups = (
            np.arange(len(self.data.y))
            if self.data.groups is None
            else np.unique(self.data.groups, return_inverse=True)[1]
        )
        order = np.argsort(np.random.default_rng(0).permutation(groups.max() + 1)[groups], kind="stable")
        rows = LARGE_ROWS if entry.part == "large" else len(order) // 2
        self.train, rest = order[:rows], order[rows : rows + 2 * MOST_SCORED]
        self.valid, self.test = np.array_split(rest, 2)

    @property
    def given(self):
        """What the user would pass as `data`."""
        rows = np.concatenate([self.train, self.valid])
        return self.data.X.iloc[rows], self.data.y[rows]

    def fit(self, arguments):
        """The validation loss, the test loss and the CPU seconds."""
        key = json.dumps(arguments, sort_keys=True)
        if key not in self._results:
            values = {name: value for name, value in arguments.items() if name not in NOT_FOR_EVERY_TASK}
            if self.table.classes != 2:
                values.pop("scale_pos_weight", None)
            rounds = int(next(values.pop(name) for name in ROUND_NAMES if name in values))
            patience, tables = values.pop("early_stopping_rounds", None), self._tables
            start = time.process_time()
            margins = (self._lightgbm if self.model == "lightgbm" else self._xgboost)(
                values, rounds, patience, tables
            )
            seconds = time.process_time() - start
            self._results[key] = [*map(self._loss, margins, (self.valid, self.test)), seconds]
        return self._results[key]

    def _loss(self, margins, rows):
        y = self.table.y[rows]
        if not self.table.classes:
            return float(np.sqrt(np.mean((margins - y) ** 2)))
        chances = Margins(self.table.classes).predict_proba(margins)[np.arange(len(y)), y]
        return float(-np.log(chances.clip(1e-15)).mean())

    @cached_property
    def _tables(self):
        X, y = self.table.X, self.table.y
        if self.model == "lightgbm":
            return {}  # by max_bin
        import xgboost

        train = xgboost.QuantileDMatrix(X[self.train], y[self.train], nthread=1)
        return train, *(xgboost.DMatrix(X[rows], y[rows], nthread=1) for rows in (self.valid, self.test))

    def _lightgbm(self, values, rounds, patience, tables):
        import lightgbm

        X, y, classes = self.table.X, self.table.y, self.table.classes
        task = (
            {"objective": "multiclass", "num_class": classes}
            if classes > 2
            else {"objective": "binary" if classes else "regression"}
        )
        task |= {"verbose": -1, "num_threads": 1, "feature_pre_filter": False, "force_col_wise": True}
        values.pop("subsample_for_bin", None)  # it is always more than the rows here
        if (bins := values.pop("max_bin", 255)) not in tables:
            train = lightgbm.Dataset(
                X[self.train], y[self.train], params=task | {"max_bin": bins}
            ).construct()
            tables[bins] = train, train.create_valid(X[self.valid], y[self.valid]).construct()
        train, valid = tables[bins]
        model = lightgbm.Booster(task | values | {"max_bin": bins}, train)
        if patience:
            model.add_valid(valid, "valid")
        best = _boosted(lambda _: model.update(), lambda: model.eval_valid()[0][2], rounds, patience)
        return [
            model.predict(X[rows], num_iteration=best, raw_score=True, num_threads=1)
            for rows in (self.valid, self.test)
        ]

    def _xgboost(self, values, rounds, patience, tables):
        import xgboost

        classes, (train, *scored) = self.table.classes, tables
        task = (
            {"objective": "multi:softprob", "num_class": classes}
            if classes > 2
            else {"objective": "binary:logistic" if classes else "reg:squarederror"}
        )
        # In alphabetical order, as the scikit-learn interface passes two names of one parameter.
        model = xgboost.Booster(
            dict(sorted((task | values | {"nthread": 1, "verbosity": 0}).items())), [train, scored[0]]
        )
        best = _boosted(
            lambda done: model.update(train, done),
            lambda: self._loss(model.predict(scored[0], output_margin=True), self.valid),
            rounds,
            patience,
        )
        return [model.predict(rows, output_margin=True, iteration_range=(0, best)) for rows in scored]


def _boosted(update, loss, rounds, patience):
    """The number of rounds to keep."""
    best, lowest, end = 1, np.inf, time.process_time() + MOST_SECONDS
    for done in range(1, rounds + 1):
        update(done - 1)
        if not patience or (now := loss()) < lowest:
            best, lowest = done, now if patience else lowest
        elif done - best >= patience:
            break
        if time.process_time() > end:
            break
    return best
