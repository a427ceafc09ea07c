"""Studies whose truth is known, run by real optimisers on made-up objectives."""

import math
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import optuna

KINDS = (
    *("plain", "pruned", "hyperband", "stray failures", "failing setting"),
    *("ties", "conditions", "two objectives", "two tasks", "noise"),
)
SAMPLERS = ("random", "TPE", "CMA-ES", "SMAC")
TRIALS, STEPS = 100, 9
_CHOICES = ["a", "b", "c"]
_RANGES = {"rate": (1e-4, 1.0), "depth": (1, 12), "share": (0.0, 1.0), "decay": (1e-6, 1e-2)}
_LOG = ("rate", "decay")
_SHAPES = (lambda gap: 3 * gap**2, lambda gap: 1.5 * gap, lambda gap: 1 - math.exp(-8 * gap**2))


def position(name, value):
    low, high = _RANGES[name]
    return math.log(value / low) / math.log(high / low) if name in _LOG else (value - low) / (high - low)


def value_at(name, place):
    low, high = _RANGES[name]
    value = low * (high / low) ** place if name in _LOG else low + place * (high - low)
    return round(value) if isinstance(low, int) else value


@dataclass
class Truth:
    """`rate` and one or two more parameters are strong. The others have no effect at all."""

    kind: str
    sampler: str
    seed: int

    def __post_init__(self):
        rng = self.rng = np.random.default_rng(
            [self.seed, zlib.crc32(f"{self.kind} {self.sampler}".encode())]
        )
        self.best = {name: value_at(name, rng.uniform(0.15, 0.85)) for name in _RANGES}
        self.best["option"] = str(rng.choice(_CHOICES))
        self.second = str(rng.choice(["depth", "share", "option"]))
        self.shape, self.noise = _SHAPES[rng.integers(3)], rng.choice([0.005, 0.02, 0.05])
        self.multiplies, self.maximised = rng.random(2) < 0.3
        self.strong = ["rate", self.second]
        if self.kind == "hyperband":
            self.best["rate"] = value_at("rate", rng.uniform(0.05, 0.3))
        elif self.kind == "conditions":
            self.second, self.strong = "option", ["rate", "option", "share"]
        elif self.kind in ("two objectives", "failing setting"):
            self.strong.append("decay")
            self.best["decay"] = value_at("decay", rng.uniform(0.1, 0.4))
        elif self.kind == "noise":
            self.strong = []

    @property
    def idle(self):
        return [name for name in self.best if name not in self.strong]

    @property
    def optimum(self):
        """The best value of each strong parameter. Where objectives conflict, `rate` has none."""
        return {
            name: self.best[name] for name in self.strong if (self.kind, name) != ("two objectives", "rate")
        }

    def cost(self, name, value):
        if name == "option":
            return 0.4 * (value != self.best[name])
        return self.shape(abs(position(name, value) - position(name, self.best[name])))

    def loss(self, values, task=0, step=STEPS):
        if self.kind == "noise":
            return self.rng.normal(0.5, 0.1)
        costs = [self.cost("rate", values["rate"]), 0.8 * self.cost(self.second, values[self.second])]
        if self.kind == "conditions":  # the other branches cost as much as a poor share, on top
            costs.append(self.cost("share", values["share"]) if "share" in values else 0.4)
        loss = sum(costs) + self.rng.normal(0, self.noise)
        loss = 0.1 * math.exp(1.5 * loss) if self.multiplies else 0.1 + loss
        if self.kind == "ties":
            return round(loss * 5) / 5 if not self.multiplies else round(loss * 20) / 20
        # Under Hyperband the best rates start so slowly that they look the worst.
        slowness = 6 * (1 - position("rate", values["rate"])) ** 2 if self.kind == "hyperband" else 0.5
        return (loss + slowness * (1 / step - 1 / STEPS)) * (1 + task) + 0.7 * task

    def latency(self, values):
        return 2 * position("rate", values["rate"]) + 2 * self.cost("decay", values["decay"]) + 1

    def fails(self, values):
        """It is asked when only `rate` and `decay` are drawn."""
        if self.kind == "stray failures":
            return self.rng.random() < 0.3
        return self.kind == "failing setting" and position("decay", values["decay"]) > 0.7

    def is_active(self, name, values):
        if self.kind != "conditions" or name not in ("share", "depth"):
            return True
        return (values["option"] == self.best["option"]) == (name == "share")


def run(truth, folder):
    """What `pe.read_trials` takes: a study or a SMAC folder for each task."""
    tasks = range(2 if truth.kind == "two tasks" else 1)
    return [_smac(truth, task, folder) if truth.sampler == "SMAC" else _optuna(truth, task) for task in tasks]


def _optuna(truth, task):
    sign = -1 if truth.maximised else 1

    def objective(trial):
        values = {name: trial.suggest_float(name, *_RANGES[name], log=True) for name in _LOG}
        if truth.fails(values):
            raise ArithmeticError
        values["option"] = trial.suggest_categorical("option", _CHOICES)
        for name, suggest in (("depth", trial.suggest_int), ("share", trial.suggest_float)):
            if truth.is_active(name, values):
                values[name] = suggest(name, *_RANGES[name])
        for step in range(1, STEPS) if truth.kind in ("pruned", "hyperband") else ():
            trial.report(sign * truth.loss(values, task, step), step)
            if trial.should_prune():
                raise optuna.TrialPruned
        score = sign * truth.loss(values, task)
        return (score, truth.latency(values)) if truth.kind == "two objectives" else score

    seed = int(truth.rng.integers(2**31))
    sampler = {
        "random": lambda: optuna.samplers.RandomSampler(seed),
        "TPE": lambda: optuna.samplers.TPESampler(seed=seed, multivariate=truth.seed % 2 == 0),
        "CMA-ES": lambda: optuna.samplers.CmaEsSampler(seed=seed, warn_independent_sampling=False),
    }[truth.sampler]()
    hyperband = optuna.pruners.HyperbandPruner(1, STEPS)
    study = optuna.create_study(
        study_name=f"study {task}",
        directions=[
            "maximize" if truth.maximised else "minimize",
            *(["minimize"] if truth.kind == "two objectives" else []),
        ],
        sampler=sampler,
        pruner=hyperband if truth.kind == "hyperband" else optuna.pruners.MedianPruner(),
    )
    study.optimize(objective, TRIALS, catch=ArithmeticError)
    return study


def _smac(truth, task, folder):
    import ConfigSpace as cs
    import smac
    from smac.acquisition.maximizer import LocalAndSortedRandomSearch
    from smac.model.random_forest import RandomForest
    from smac.runhistory import StatusType, TrialValue

    space = cs.ConfigurationSpace({"option": _CHOICES, "depth": _RANGES["depth"], "share": _RANGES["share"]})
    space.add([cs.Float(name, _RANGES[name], log=True) for name in _LOG])
    if truth.kind == "conditions":
        space.add(cs.EqualsCondition(space["share"], space["option"], truth.best["option"]))
        space.add(cs.NotEqualsCondition(space["depth"], space["option"], truth.best["option"]))
    climbs, both = truth.kind in ("pruned", "hyperband"), truth.kind == "two objectives"
    scenario = smac.Scenario(
        space,
        name=f"{truth.kind} {truth.seed} {task}",
        output_directory=Path(folder),
        deterministic=True,
        n_trials=TRIALS,
        seed=int(truth.rng.integers(2**20)),
        objectives=["error", "latency"] if both else "cost",
        **({"min_budget": 1, "max_budget": STEPS} if climbs else {}),
    )
    facade = smac.MultiFidelityFacade if climbs else smac.HyperparameterOptimizationFacade
    optimiser = facade(
        scenario,
        None,
        # The defaults of these two take ten times as long.
        model=RandomForest(space, log_y=True, max_leaf_nodes=4096, n_jobs=1, seed=scenario.seed),
        acquisition_maximizer=LocalAndSortedRandomSearch(
            space, challengers=200, local_search_iterations=3, max_steps=10, seed=scenario.seed
        ),
        logging_level=False,
        overwrite=True,
    )
    for _ in range(TRIALS):
        asked = optimiser.ask()
        values = dict(asked.config)
        loss = truth.loss(values, task, asked.budget or STEPS)
        told = TrialValue([loss, truth.latency(values)] if both else loss)
        optimiser.tell(
            asked, TrialValue(5.0, status=StatusType.CRASHED) if truth.fails(values) else told, False
        )
    optimiser.optimizer.save()
    scenario.save()
    return scenario.output_directory


def exists(kind, sampler):
    return (kind, sampler) != ("two objectives", "CMA-ES")  # Optuna's CMA-ES takes one objective
