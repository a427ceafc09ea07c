"""The race on large data: every pipeline meets a small sample of the rows, and only leaders see them all."""

import math
from collections.abc import Callable

from pipeemb.optimise.history import History
from pipeemb.optimise.racing import Race
from pipeemb.optimise.stages import GROWTH
from pipeemb.pipeline import Pipeline

_SLOWEST_GROWTH, _FASTEST_GROWTH = 0.7, 2.2  # of a fit's time, as a power of its rows
_SPARE = 1.5  # how many times its expected seconds are kept back for a leader


class Ladder:
    """Asks and is told as a `Race` is, which it holds for the folds. Stages below 0 are the samples.

    One in `GROWTH` of a sample's pipelines goes on to the next, as soon as it is among that share of the
    best. When the budget ends, each sample's leader goes on too. `seconds_left` is in the time of fits.
    """

    def __init__(
        self,
        history: History,
        challenger: Callable[[], Pipeline | None],
        seed: int,
        seconds_left: Callable[[], float],
    ) -> None:
        self._history, self._challenger, self._seconds_left = history, challenger, seconds_left
        self._race = Race(history, lambda: None, seed)
        self._stages = range(-len(history.samples), 0)
        self._reached: dict[Pipeline, int] = {}  # the last stage that each was sent to; 0 for the folds
        self._seconds: dict[Pipeline, list[float]] = {}  # on each sample

    @property
    def incumbent(self) -> tuple[Pipeline, float] | None:
        return self._race.incumbent

    def ask(self) -> tuple[Pipeline, int] | None:
        if fit := self._race.ask():
            return fit
        leaders = [each for stage in self._stages for each in self._waiting(stage, 1)]
        if leaders and self._seconds_left() < _SPARE * max(map(self._cost, leaders)):
            return self._promote(leaders[0] if self.incumbent else leaders[-1])
        for stage in reversed(self._stages):
            places = len(self._history.samples[stage]) // GROWTH
            taken = sum(reached > stage for reached in self._reached.values())
            if taken < places and (due := self._waiting(stage, places)):
                return self._promote(due[0])
        if pipeline := self._challenger():
            self._reached[pipeline] = self._stages[0]
            return pipeline, self._stages[0]
        # A fit that is still running may yet lead its sample.
        if leaders and not any(map(self._is_running, range(self._stages[0], self._reached[leaders[0]] + 1))):
            return self._promote(leaders[0])
        return None

    def tell(self, pipeline: Pipeline, stage: int, loss: float | None, seconds: float) -> float | None:
        self._reached[pipeline] = min(stage, 0)
        if stage >= 0:
            return self._race.tell(pipeline, stage, loss, seconds)
        self._history.add(pipeline, stage, loss)
        self._seconds.setdefault(pipeline, []).append(max(seconds, 1e-3))
        return None

    def expected_seconds(self, pipeline: Pipeline, stage: int = 0) -> float:
        """Of a fit at this stage, by the pipeline's times on smaller samples; 0 if it has none."""
        if not (times := self._seconds.get(pipeline)):
            return 0.0
        power = math.log(times[-1] / times[-2], GROWTH) if len(times) > 1 else 0.0
        steps = min(stage, 0) - self._stages[len(times) - 1]
        return float(times[-1] * GROWTH ** (steps * min(max(power, _SLOWEST_GROWTH), _FASTEST_GROWTH)))

    def _cost(self, pipeline: Pipeline) -> float:
        """The seconds that it still needs to be complete."""
        stages = range(self._reached[pipeline] + 1, self._history.folds)
        return sum(self.expected_seconds(pipeline, stage) for stage in stages)

    def _waiting(self, stage: int, places: int) -> list[Pipeline]:
        """Those among a sample's best that have gone no further, best first. Some can no longer finish."""
        losses, failed = self._history.samples[stage], self._history.failed
        costs = {each: self._cost(each) for each in losses if self._reached[each] == stage}
        allowed = self._seconds_left()
        if not self.incumbent and not any(self._reached[each] == 0 for each in losses.keys() - failed):
            # A run has a result, however short it is.
            allowed = max(allowed, min(costs.values(), default=0))
        able = [each for each in losses if each not in failed and costs.get(each, -math.inf) <= allowed]
        return [each for each in sorted(able, key=losses.__getitem__)[:places] if each in costs]

    def _is_running(self, stage: int) -> bool:
        told = self._history.samples[stage].keys() | self._history.failed
        return any(reached == stage and each not in told for each, reached in self._reached.items())

    def _promote(self, pipeline: Pipeline) -> tuple[Pipeline, int]:
        self._reached[pipeline] += 1
        stage = self._reached[pipeline]
        return (pipeline, stage) if stage < 0 else self._race.admit(pipeline)
