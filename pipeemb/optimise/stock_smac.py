"""SMAC as it comes: its hyperparameter facade, with its own initial design, model and proposals."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

from ConfigSpace import Configuration
from smac import HyperparameterOptimizationFacade, Scenario
from smac.main.exceptions import ConfigurationSpaceExhaustedException
from smac.runhistory import StatusType, TrialInfo, TrialValue

from pipeemb.optimise.history import History
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space

_MOST_REPEATS = 100


class StockSmac:
    """One trial of SMAC's is a pipeline on all folds, or on the first sample of large data.

    `trials` sets the size of its initial design.
    """

    def __init__(self, space: Space, history: History, seed: int, trials: int) -> None:
        self._space, self._history = space.shallow(), history
        if self._space is not space:
            note(f"SMAC searches only the shallower pipelines of {space.name}, as it needs a ConfigSpace.")
        self._asked: list[tuple[Pipeline, TrialInfo]] = []
        self._known: set[Pipeline] = set()
        self._configspace = self._space.configspace()
        with TemporaryDirectory() as folder, quiet_smac():  # the facade saves its scenario as it is built
            scenario = Scenario(
                self._configspace, "run", Path(folder), deterministic=True, n_trials=trials, seed=seed
            )
            self._smac = HyperparameterOptimizationFacade(scenario, logging_level=False, overwrite=True)

    def propose(self) -> Pipeline | None:
        with quiet_smac():
            for _ in range(_MOST_REPEATS):
                self._catch_up()
                try:
                    trial = self._smac.ask()
                except (ConfigurationSpaceExhaustedException, StopIteration):
                    return None
                pipeline = self._space.from_config(trial.config)
                self._asked.append((pipeline, trial))
                self._known.add(pipeline)
                if pipeline not in self._history:
                    return pipeline
        return None

    def _catch_up(self) -> None:
        """Tell what has ended, including what SMAC did not propose: earlier sittings, and first pipelines."""
        history = self._history
        for pipeline in history.losses:
            if pipeline not in self._known and pipeline in self._space:
                configuration = Configuration(self._configspace, self._space.to_config(pipeline))
                self._asked.append((pipeline, TrialInfo(configuration, seed=0)))
            self._known.add(pipeline)
        for pipeline, trial in self._asked:
            if self._is_known(pipeline):
                self._smac.tell(trial, self._value(pipeline), save=False)
        self._asked = [each for each in self._asked if not self._is_known(each[0])]

    def _is_known(self, pipeline: Pipeline) -> bool:
        return self._history.has_ended(pipeline) or any(pipeline in own for own in self._history.samples)

    def _value(self, pipeline: Pipeline) -> TrialValue:
        losses = self._history.losses
        first = self._history.samples[0] if self._history.samples else {}
        if pipeline in first and pipeline not in self._history.failed:
            return TrialValue(first[pipeline])
        if len(losses.get(pipeline, ())) == self._history.folds:
            return TrialValue(fmean(losses[pipeline].values()))
        # SMAC's own cost for a crash is infinite, which its forest cannot learn.
        worst = max([1.0, *first.values(), *(loss for own in losses.values() for loss in own.values())])
        return TrialValue(worst, status=StatusType.CRASHED)


@contextmanager
def quiet_smac() -> Iterator[None]:
    logger = logging.getLogger("smac")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # it averages empty lists
            yield
    finally:
        logger.setLevel(level)
