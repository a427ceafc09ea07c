"""Cross-validation of several pipelines in worker processes."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pipeemb.evaluate.folds import Fold
from pipeemb.evaluate.workers import Job, Outcome, Workers
from pipeemb.pipeline import Pipeline


class FoldResult(NamedTuple):
    fold: int
    status: str
    loss: float | None
    seconds: float  # of processor time where that is known, so that a busy machine does not inflate it
    error: str | None = None


def cross_validate(
    pool: Workers,
    pipelines: Mapping[str, Pipeline],
    folds: list[Fold],
    *,
    metric: str = "error",
    impute: bool = True,
    seed: int = 0,
) -> Iterator[tuple[str, list[FoldResult]]]:
    """Each pipeline's name and results as soon as it is done. A pipeline stops at its first failed fold."""
    outcomes: dict[str, dict[int, Outcome]] = {name: {} for name in pipelines}

    def jobs() -> Iterator[Job]:
        for name, pipeline in pipelines.items():
            for number, (train, test) in enumerate(folds):
                if name in outcomes and all(done.status == "ok" for done in outcomes[name].values()):
                    yield Job(pipeline, train, test, metric, impute, seed, tag=(name, number))

    for job, outcome in pool.run(jobs()):
        name, number = job.tag
        if name in outcomes:
            outcomes[name][number] = outcome
            if results := _if_finished(outcomes[name], len(folds)):
                del outcomes[name]
                yield name, results


def _if_finished(outcomes: dict[int, Outcome], folds: int) -> list[FoldResult] | None:
    """The folds in order up to the first failure, which is the same for any number of workers."""
    results = []
    for number in range(folds):
        if number not in outcomes:
            return None
        outcome = outcomes[number]
        seconds = outcome.seconds if outcome.cpu_seconds is None else outcome.cpu_seconds
        results.append(FoldResult(number, outcome.status, outcome.loss, seconds, outcome.error))
        if outcome.status != "ok":
            break
    return results
