"""`pe.Sampler`: the guided search, as a sampler for Optuna."""

from __future__ import annotations

import math
import secrets
import threading
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
from scipy.stats import rankdata

from pipeemb.errors import PipeembError, require
from pipeemb.files import PathLike
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.facts import Facts
from pipeemb.knowledge.matching import match
from pipeemb.progress import note
from pipeemb.space import Range
from pipeemb.space.dimension import Dimension
from pipeemb.surrogate.matched import Reading
from pipeemb.surrogate.store import space_and_profiles
from pipeemb.surrogate.tuning import Tuner
from pipeemb.threads import one_thread
from pipeemb.wording import listing

try:
    from optuna import Study
    from optuna.distributions import BaseDistribution, CategoricalDistribution, IntDistribution
    from optuna.samplers import BaseSampler, TPESampler
    from optuna.study import StudyDirection
    from optuna.trial import FrozenTrial, TrialState
except ImportError:  # an extra, which `from pipeemb import *` must not need
    BaseSampler = object  # type: ignore[assignment, misc]

Distributions = dict[str, "BaseDistribution"]
_SHARE_TRAINED_ON = 0.8  # of the rows, in a usual split or cross-validation


class Sampler(BaseSampler):
    """Chooses each trial's values by knowledge of other datasets, and more and more by the study's results.

    `knowledge` is "lightgbm", "xgboost" or your own. `data`, as `(X, y)` or a Dataset, tells it the size and
    the task; no row is kept. `fixed` has the model's arguments that are not tuned, such as `n_estimators`
    and `early_stopping_rounds`. It keeps no state but the study's trials, so a study can resume, and
    workers can share one.
    """

    def __init__(
        self,
        knowledge: Knowledge | PathLike,
        *,
        data: Any = None,
        fixed: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        if not find_spec("optuna"):
            raise PipeembError('pe.Sampler needs Optuna. Install it with `pip install "pipeemb[optuna]"`.')
        require(seed, Integral | None, "The seed")
        self._seed = secrets.randbits(32) if seed is None else int(seed) % 2**32
        self._known, profiles = space_and_profiles(knowledge)
        match(self._known, {}, fixed)  # refuses a bad one now, and not in the first trial
        self._fixed, facts = dict(fixed or {}), Facts.given(data)
        facts = facts._replace(rows=facts.rows and facts.rows * _SHARE_TRAINED_ON)
        self._profiles = profiles.in_metric(profiles.usual_metric(facts.task)).for_data(facts)
        self._tpe = TPESampler(seed=self._seed)
        self._said: set[str] = set()
        self._plans: dict[tuple[str, int], tuple[Distributions, dict[str, Any]]] = {}
        self._lock = threading.RLock()

    def infer_relative_search_space(self, study: Study, trial: FrozenTrial) -> Distributions:
        return self._tpe.infer_relative_search_space(study, trial) if self._leaves_to_tpe(study) else {}

    def sample_relative(
        self, study: Study, trial: FrozenTrial, search_space: Distributions
    ) -> dict[str, Any]:
        return self._tpe.sample_relative(study, trial, search_space) if search_space else {}

    def sample_independent(
        self, study: Study, trial: FrozenTrial, param_name: str, param_distribution: BaseDistribution
    ) -> Any:
        """All of a trial's values are planned at once, and again if the objective asks for something new."""
        key = study.study_name, trial.number
        with self._lock:
            planned, values = self._plans.get(key, ({}, {}))
            is_followed = all(values.get(name, value) == value for name, value in trial.params.items())
            if planned.get(param_name) != param_distribution or param_name not in values or not is_followed:
                if self._leaves_to_tpe(study):
                    return self._tpe.sample_independent(study, trial, param_name, param_distribution)
                planned, values = self._plans[key] = self._plan(study, trial, param_name, param_distribution)
            return values[param_name]

    @one_thread()
    def _plan(
        self, study: Study, trial: FrozenTrial, name: str, distribution: BaseDistribution
    ) -> tuple[Distributions, dict[str, Any]]:
        others = [each for each in study.get_trials(deepcopy=False) if each.number != trial.number]
        distributions = _distributions([*others, trial]) | {name: distribution}
        dimensions = {key: _dimension(key, each) for key, each in distributions.items()}
        if not self._profiles.booster and dimensions.keys() <= self._known.dimensions.keys():
            # A branch is judged at its best values, also before a trial has shown its ranges.
            opened = {key: each for key, each in self._known.dimensions.items() if each.active_where}
            dimensions = opened | dimensions
        tuner = Tuner(Reading(self._profiles, match(self._known, dimensions, self._fixed)))
        ended = [each for each in others if each.state.is_finished() and each.params]
        running = [
            self._plans.get((study.study_name, each.number), ({}, {}))[1] | each.params
            for each in others
            if each.state == TrialState.RUNNING
        ]
        pinned = trial.system_attrs.get("fixed_params", {}) | trial.params
        rng = np.random.default_rng([self._seed, trial.number, len(trial.params)])
        losses = _losses(ended, study.direction == StudyDirection.MAXIMIZE)
        proposals = tuner.proposals(
            [each.params for each in ended], losses, rng, list(filter(None, running)), pinned, needed=name
        )
        chosen = next(proposals)
        values = {key: _within(each, chosen[key]) for key, each in distributions.items() if key in chosen}
        return distributions, values | pinned

    def _leaves_to_tpe(self, study: Study) -> bool:
        if len(study.directions) > 1:
            self._say("pe.Sampler knows one objective only, so it leaves this study to Optuna's TPE.")
            return True
        trials = study.get_trials(deepcopy=False, states=(TrialState.COMPLETE, TrialState.PRUNED))
        if not (distributions := _distributions(trials)):
            return False
        dimensions = {name: _dimension(name, each) for name, each in distributions.items()}
        found = match(self._known, dimensions, self._fixed)
        if not found.is_useful:
            self._say(
                f"{self._known.name} has no knowledge of {listing(found.unmatched or dimensions)}, "
                "so pe.Sampler leaves this study to Optuna's TPE."
            )
            return True
        for message in [*found.notes(), *(f"{why}." for why in found.idle().values())]:
            self._say(message)
        return False

    def _say(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            note(message)

    def before_trial(self, study: Study, trial: FrozenTrial) -> None:
        self._tpe.before_trial(study, trial)

    def after_trial(
        self, study: Study, trial: FrozenTrial, state: TrialState, values: Sequence[float] | None
    ) -> None:
        self._tpe.after_trial(study, trial, state, values)
        with self._lock:
            self._plans.pop((study.study_name, trial.number), None)

    def reseed_rng(self) -> None:
        """A trial's number is part of its seed, so workers differ without it."""
        self._tpe.reseed_rng()

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_lock"} | {"_plans": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _lock=threading.RLock())


def _distributions(trials: Sequence[FrozenTrial]) -> Distributions:
    """The latest of each parameter."""
    found: Distributions = {}
    for trial in trials:
        found.update(trial.distributions)
    return found


def _dimension(name: str, distribution: Any) -> Dimension:
    if isinstance(distribution, CategoricalDistribution):
        return Dimension(name, list(distribution.choices))
    if distribution.single():
        return Dimension(name, [distribution.low])
    low, step, is_whole = distribution.low, distribution.step, isinstance(distribution, IntDistribution)
    grid = (low, step) if step and not (is_whole and step == 1) else None
    return Dimension(name, Range(low, distribution.high, is_whole, distribution.log), grid)


def _within(distribution: Any, value: Any) -> Any:
    """A value of an earlier, wider range may have been carried over."""
    if isinstance(distribution, CategoricalDistribution):
        return value
    return min(max(value, distribution.low), distribution.high)


def _losses(trials: Sequence[FrozenTrial], maximised: bool) -> list[float]:
    """A failure is worst, as is pruning before any report. Other pruned trials lie among the worse
    finished ones, the earliest pruned last.
    """
    sign = -1 if maximised else 1
    losses = np.array([math.inf if each.value is None else sign * each.value for each in trials])
    pruned = np.array([bool(t.state == TrialState.PRUNED and t.intermediate_values) for t in trials], bool)
    finished = losses[~pruned & np.isfinite(losses)]
    if pruned.any():
        steps = [-(each.last_step or 0) for each in compress(trials, pruned)]
        order = np.lexsort([np.nan_to_num(losses[pruned], nan=math.inf), steps])
        shares = rankdata(np.argsort(order)) / len(order)
        low, high = np.quantile(finished, [0.6, 1]) if len(finished) else (0, 1)
        losses[pruned] = low + shares * ((high - low) or abs(high) * 0.01 or 1)
    return np.where(losses == -math.inf, finished.min(initial=0), losses).tolist()
