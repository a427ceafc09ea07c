"""Streams of different pipelines, from which a sample takes as many as it needs."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from random import Random

from pipeemb.pipeline import Pipeline

_STRATUM_PATIENCE = 150
_DRAWS_PER_PREDICTOR = 200
_WAITING = 256


class Sieve:
    """Lets each wanted pipeline through once."""

    def __init__(self, wanted: Callable[[Pipeline], bool] | None) -> None:
        self._wanted = wanted
        self._seen: set[str] = set()

    def passes(self, pipeline: Pipeline) -> bool:
        if pipeline.text in self._seen:
            return False
        self._seen.add(pipeline.text)
        return self._wanted is None or self._wanted(pipeline)

    def filter(self, pipelines: Iterable[Pipeline], patience: int = 2_000) -> Iterator[Pipeline]:
        """Those that pass, until `patience` in a row have not."""
        misses = 0
        for pipeline in pipelines:
            if self.passes(pipeline):
                misses = 0
                yield pipeline
            elif (misses := misses + 1) >= patience:
                return


def shuffled(count: int, rng: Random) -> Iterator[int]:
    """A lazy Fisher-Yates shuffle of range(count), in memory that grows only with what was taken."""
    moved: dict[int, int] = {}
    for taken in range(count):
        pick = rng.randrange(taken, count)
        yield moved.get(pick, pick)
        moved[pick] = moved.pop(taken, taken)


def in_turn(draw: Callable[[], Pipeline], predictors: list[str], sieve: Sieve) -> Iterator[Pipeline]:
    """One pipeline for each predictor in turn, leaving out a predictor once it yields nothing new."""
    waiting: dict[str | None, deque[Pipeline]] = {name: deque(maxlen=_WAITING) for name in predictors}
    waiting[None] = deque(maxlen=0)

    def draws_of(predictor: str) -> Iterator[Pipeline]:
        own, misses = waiting[predictor], 0
        while misses < _DRAWS_PER_PREDICTOR * len(predictors):
            if own:
                misses = 0
                yield own.popleft()
            else:
                misses += 1
                pipeline = draw()
                waiting[pipeline.predictor].append(pipeline)

    # Ordered by a first draw, so that a sample smaller than the number of predictors favours none.
    order = dict.fromkeys([*(draw().predictor for _ in range(3 * len(predictors))), *predictors])
    strata = deque(sieve.filter(draws_of(name), _STRATUM_PATIENCE) for name in order if name is not None)
    while strata:
        stratum = strata.popleft()
        if pipeline := next(stratum, None):
            yield pipeline
            strata.append(stratum)
