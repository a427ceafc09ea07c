"""What is particular to LightGBM and XGBoost: their parameters' other names, and what the values mean."""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pipeemb.evaluate.rounds import ROUNDS
from pipeemb.frames import TEXT
from pipeemb.space import Space

RATE = "learning_rate"
STOPS_EARLY = "early_stopping"  # no parameter of a space: the loss is the best of any round up to the last
NO_PENALTY = 1e-4  # a smaller penalty changes no tree
TRAINED_ON = {"classification": "log_loss", "regression": "rmse"}
_SETTING = re.compile(r"(\w+)=([^,()]+)")

Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class Booster:
    name: str  # of the shipped space and knowledge
    component: str
    # Each parameter's names. Where a model is given two of them, the library obeys the earlier.
    aliases: Mapping[str, str]
    telltales: str  # names that no other common model goes by
    method: tuple[str, str]  # the names of the parameter that chooses the kind of boosting, and our kind
    # How people set what they do not tune, in six likely ways. All else they leave at its default.
    habits: Mapping[str, tuple[float, ...]]
    meanings: Callable[[Columns], dict[str, np.ndarray]]


def _shared_meanings(values: Columns) -> dict[str, np.ndarray]:
    kept = (ROUNDS, RATE, "min_child_weight", "colsample_bytree", STOPS_EARLY)
    return {name: values[name] for name in kept} | {
        "length": values[RATE] * values[ROUNDS],
        "l1": values["reg_alpha"].clip(NO_PENALTY),
        "l2": values["reg_lambda"].clip(NO_PENALTY),
    }


def _lightgbm_meanings(values: Columns) -> dict[str, np.ndarray]:
    leaves = np.minimum(values["num_leaves"], 2.0 ** values["max_depth"].clip(max=30))
    bagged = np.where(values["subsample_freq"] > 0, values["subsample"], 1)
    return _shared_meanings(values) | {
        "leaves": leaves,
        "depth": np.minimum(values["max_depth"], leaves - 1).clip(max=20),
        "splits": values[RATE] * values[ROUNDS] * (leaves - 1),
        "bagged": bagged,
        "bag_life": np.where(bagged < 1, values["subsample_freq"], 1),
        "leaf_share": values["min_child_samples"] / bagged,
        "gain": values["min_split_gain"].clip(NO_PENALTY),
        "extra_trees": values["extra_trees"],
    }


def _xgboost_meanings(values: Columns) -> dict[str, np.ndarray]:
    return _shared_meanings(values) | {
        "depth": values["max_depth"],
        "splits": values[RATE] * values[ROUNDS] * 2.0 ** values["max_depth"].clip(max=10),
        "bagged": values["subsample"],
        "leaf_share": values["min_child_weight"].clip(0.01) / values["subsample"],
        "columns": values["colsample_bytree"] * values["colsample_bylevel"],
        "gain": values["gamma"].clip(NO_PENALTY),
    }


_HABITS = {
    ROUNDS: (100, 1000, 100, 400, 3000, 1000),
    STOPS_EARLY: (0, 1, 0, 0, 1, 0),
    "subsample": (1, 0.8, 1, 1, 1, 0.8),
    "colsample_bytree": (1, 0.8, 1, 1, 1, 0.7),
}
LIGHTGBM = Booster(
    "lightgbm",
    "LightGBM",
    {
        ROUNDS: "num_iterations n_iter nrounds max_iter num_tree num_round num_trees num_rounds "
        "num_iteration num_boost_round n_estimators",
        RATE: "learning_rate eta shrinkage_rate lr",
        "num_leaves": "num_leaves max_leaf num_leaf max_leaves max_leaf_nodes",
        "max_depth": "max_depth",
        "min_child_samples": "min_data_in_leaf min_data min_samples_leaf min_child_samples min_data_per_leaf",
        "min_child_weight": "min_sum_hessian_in_leaf min_hessian min_sum_hessian min_child_weight "
        "min_sum_hessian_per_leaf",
        "min_split_gain": "min_gain_to_split min_split_gain",
        "subsample": "bagging_fraction bagging sub_row subsample",
        "subsample_freq": "bagging_freq subsample_freq",
        "colsample_bytree": "feature_fraction sub_feature colsample_bytree colsample",
        "reg_alpha": "lambda_l1 reg_alpha l1_regularization",
        "reg_lambda": "lambda_l2 lambda reg_lambda l2_regularization",
        "extra_trees": "extra_trees extra_tree",
        STOPS_EARLY: "early_stopping_round early_stopping n_iter_no_change early_stopping_rounds",
    },
    "num_leaves min_child_samples min_split_gain min_gain_to_split min_sum_hessian_in_leaf feature_fraction "
    "bagging_fraction bagging_freq subsample_freq",
    ("boosting boost boosting_type", "gbdt"),
    _HABITS | {RATE: (0.1, 0.05, 0.1, 0.1, 0.02, 0.03), "subsample_freq": (0, 0, 0, 0, 0, 1)},
    _lightgbm_meanings,
)
XGBOOST = Booster(
    "xgboost",
    "XGBoost",
    {
        ROUNDS: "n_estimators num_boost_round num_round num_rounds nrounds",
        RATE: "learning_rate eta lr",
        "max_depth": "max_depth",
        "min_child_weight": "min_child_weight",
        "gamma": "min_split_loss gamma",
        "subsample": "subsample",
        "colsample_bytree": "colsample_bytree colsample",
        "colsample_bylevel": "colsample_bylevel",
        "reg_alpha": "reg_alpha alpha lambda_l1",
        "reg_lambda": "reg_lambda lambda lambda_l2",
        STOPS_EARLY: "early_stopping_rounds early_stopping_round early_stopping",
    },
    "gamma min_split_loss rate_drop sample_type normalize_type",
    ("booster", "gbtree"),
    _HABITS | {RATE: (0.3, 0.05, 0.1, 0.1, 0.02, 0.03)},
    _xgboost_meanings,
)
BOOSTERS = {booster.component: booster for booster in (LIGHTGBM, XGBOOST)}


def booster_of(space: Space | None) -> Booster | None:
    """The model of which this is the shipped space, or a part of that."""
    if space is None or len(space.predictors) != 1 or (booster := BOOSTERS.get(space.predictors[0])) is None:
        return None
    is_whole = set(space.parameters) == {"model", *booster.aliases} - {STOPS_EARLY}
    return booster if is_whole else None


def columns_in(texts: Iterable[str]) -> dict[str, np.ndarray]:
    """The values in these pipelines' texts, as numbers. This is many times as quick as parsing each."""
    table = pd.DataFrame([dict(_SETTING.findall(text)) for text in texts]).drop(columns="model")
    columns: dict[Any, np.ndarray] = {STOPS_EARLY: np.zeros(len(table))}
    for name, column in table.items():
        is_switch = name in (STOPS_EARLY, "extra_trees")
        columns[name] = (column == "True" if is_switch else column).to_numpy(float)
    return columns


def fits_in(texts: Iterable[str]) -> np.ndarray:
    """A number for each text, shared by those that are one fit read at different rounds."""
    ignored = re.compile(rf"\b({ROUNDS}|{STOPS_EARLY})=\w+(, )?")
    return pd.factorize(np.array([ignored.sub("", text) for text in texts], dtype=object))[0]


def with_early_stopping(measurements: pd.DataFrame, metrics: list[str]) -> pd.DataFrame:
    """The table, and for each result in it what stopping at the best round up to then would have given."""
    table = measurements[measurements["status"] == "ok"]
    codes, texts = pd.factorize(table["pipeline"])
    table = table.assign(fit=fits_in(texts)[codes], rounds=columns_in(texts)[ROUNDS][codes])
    stopped = table.sort_values("rounds", kind="stable")
    by_fit = stopped.groupby(["dataset", "fit"], observed=True)
    best = by_fit[metrics].cummin()
    # It would have run on to the next reading, and there have seen that it got no better.
    improves = (stopped[metrics] == best).any(axis=1)
    goes_on = improves | improves.groupby(by_fit.ngroup()).shift(fill_value=True)
    seconds = stopped["seconds"].where(goes_on).groupby(by_fit.ngroup()).ffill()
    marked = stopped["pipeline"].astype(TEXT).str.replace("(", f"({STOPS_EARLY}=True, ", n=1)
    stopped = stopped.assign(**best, seconds=seconds, pipeline=marked, origin="")[measurements.columns]
    return pd.concat([measurements.astype({"pipeline": TEXT, "origin": TEXT}), stopped], ignore_index=True)
