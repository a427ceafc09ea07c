"""SMAC by ask and tell, with the folds as its instances."""

import logging
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from ConfigSpace import Configuration
from smac import HyperparameterOptimizationFacade, Scenario
from smac.initial_design import RandomInitialDesign
from smac.intensifier import Intensifier
from smac.main.config_selector import ConfigSelector
from smac.runhistory import StatusType, TrialInfo, TrialValue

from pipeemb.optimise.encoding import Encoding
from pipeemb.optimise.history import History
from pipeemb.pipeline import Pipeline

# One fold of a small dataset often gives two pipelines the same loss, which is no reason to drop either.
_FOLDS_TO_SETTLE_A_TIE = 4
_TIE = 1e-12
# SMAC needs a finite cost. It decides nothing: a pipeline that fails leaves the race.
_FAILURE_COST = 1e9


@contextmanager
def quiet_smac() -> Iterator[None]:
    logger = logging.getLogger("smac")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)


class Race:
    """Says which pipeline to fit on which fold. `challenger` gives a new pipeline, or None for no more."""

    def __init__(
        self, encoding: Encoding, history: History, challenger: Callable[[], Pipeline | None], seed: int
    ) -> None:
        self._encoding, self._history, self._challenger = encoding, history, challenger
        self._configurations: dict[Pipeline, Configuration] = {}
        with TemporaryDirectory() as folder:  # the facade saves its scenario as it is built, and not again
            instances = [str(fold) for fold in range(history.folds)]
            scenario = Scenario(
                encoding.configspace, "run", Path(folder), deterministic=True, instances=instances, seed=seed
            )
            self._intensifier = _Intensifier(scenario, history)
            self._smac = HyperparameterOptimizationFacade(
                scenario,
                initial_design=RandomInitialDesign(scenario, n_configs=0),
                config_selector=_Selector(scenario, self._next_configuration),
                intensifier=self._intensifier,
                logging_level=False,
                overwrite=True,
            )
        # SMAC rescans every trial for these bounds at each tell, and only uses them with several objectives.
        self._smac.runhistory._update_objective_bounds = lambda: None  # type: ignore[method-assign]

    def ask(self) -> tuple[Pipeline, int] | None:
        """The next fit, or None if there is none until a running one has been told."""
        try:
            trial: Any = self._smac.ask()
        except StopIteration:
            return None
        return trial.config.pipeline, int(trial.instance)

    def tell(self, pipeline: Pipeline, fold: int, loss: float | None) -> float | None:
        """Returns the pipeline's mean loss if SMAC has now made it the incumbent."""
        self._history.add(pipeline, fold, loss)
        value = TrialValue(_FAILURE_COST, status=StatusType.CRASHED) if loss is None else TrialValue(loss)
        changes = len(self._intensifier.trajectory)
        self._smac.tell(TrialInfo(self._configuration(pipeline), str(fold), seed=0), value, save=False)
        return self.incumbent[1] if self.incumbent and len(self._intensifier.trajectory) > changes else None

    @property
    def incumbent(self) -> tuple[Pipeline, float] | None:
        """The last entry of SMAC's trajectory."""
        if not self._intensifier.trajectory:
            return None
        configuration: Any = self._intensifier.get_incumbent()
        loss: Any = self._intensifier.trajectory[-1].costs[0]
        return configuration.pipeline, float(loss)

    def _next_configuration(self) -> Configuration | None:
        pipeline = self._challenger()
        return None if pipeline is None else self._configuration(pipeline)

    def _configuration(self, pipeline: Pipeline) -> Configuration:
        if pipeline not in self._configurations:
            self._configurations[pipeline] = self._encoding.configuration(pipeline)
        return self._configurations[pipeline]


class _Selector(ConfigSelector):
    """Challengers from outside, since SMAC's own local search does not move in a conditional space."""

    def __init__(self, scenario: Scenario, next_configuration: Callable[[], Configuration | None]) -> None:
        super().__init__(scenario)
        self._next_configuration = next_configuration

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Configuration:
        configuration = self._next_configuration()
        if configuration is None:
            raise StopIteration
        return configuration


class _Intensifier(Intensifier):
    """SMAC's racing, where an incumbent must have succeeded on every fold.

    Unlike SMAC's generator, it can be asked again after it has had nothing to give.
    """

    def __init__(self, scenario: Scenario, history: History) -> None:
        super().__init__(scenario, max_config_calls=history.folds)
        self._history = history
        self._trials: Iterator[TrialInfo] | None = None
        self._tf_seeds, self._tf_instances = [0], list(scenario.instances or ())

    def __post_init__(self) -> None:
        """Nothing to derive from the run history: a resumed run is told its evaluations in their order."""

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> TrialInfo:
        self._trials = self._trials or super().__iter__()
        for trial in self._trials:
            if trial.config.config_id not in self._rejected_config_ids:  # SMAC would finish the batch
                return trial
        self._trials = None
        raise StopIteration

    def update_incumbents(self, config: Any) -> None:
        losses, incumbent = self._history.losses[config.pipeline], self.get_incumbent()
        if config.pipeline in self._history.failed:
            self._add_rejected_config(config)
        elif incumbent is None:
            if len(losses) == self._history.folds:
                super().update_incumbents(config)
        elif not self._ties(losses, incumbent):
            super().update_incumbents(config)
        elif len(losses) >= min(_FOLDS_TO_SETTLE_A_TIE, self._history.folds):
            self._add_rejected_config(config)

    def _ties(self, losses: dict[int, float], incumbent: Any) -> bool:
        theirs = self._history.losses[incumbent.pipeline]
        return abs(sum(loss - theirs[fold] for fold, loss in losses.items())) < _TIE

    def _get_next_trials(
        self, config: Any, *, N: int | None = None, from_keys: Any = None, shuffle: bool = True
    ) -> list[TrialInfo]:
        """The pipeline's next folds, up to N in all, in an order that is its own and survives a resume."""
        folds = list(range(self._history.folds))
        random.Random(f"{self._seed} {config.pipeline.id}").shuffle(folds)
        running = {int(str(trial.instance)) for trial in self.runhistory.get_running_trials(config)}
        taken = running.union(self._history.losses[config.pipeline])
        return [TrialInfo(config, str(fold), seed=0) for fold in folds[:N] if fold not in taken]
