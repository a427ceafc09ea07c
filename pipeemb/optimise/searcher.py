"""Searches that share a dataset, its folds, the workers, and every evaluation made so far."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

from pipeemb.data import Dataset
from pipeemb.errors import require
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.protocol import Protocol
from pipeemb.evaluate.registry import load_plugins
from pipeemb.evaluate.source import to_source
from pipeemb.evaluate.spaces import require_registered
from pipeemb.files import PathLike
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.forecast import Forecast
from pipeemb.optimise.plan import Budget, Plan
from pipeemb.optimise.resuming import start_or_resume
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import Run, Trials
from pipeemb.trials.schema import stored_settings
from pipeemb.trials.store import FILE_NAME, Store


class Searcher:
    """Use it in a `with` block. The store is `out`/trials.sqlite, or in memory without `out`.

    All runs share the options of `Protocol`, so a fit that one run has made serves the others.
    With `only`, a store that holds runs of other names is refused.
    """

    def __init__(
        self,
        space: Space,
        data: Dataset,
        out: PathLike | None = None,
        *,
        workers: int = 1,
        scheduler: str | None = None,
        plugins: Iterable[PathLike] = (),
        only: Collection[str] | None = None,
        **protocol: Any,
    ) -> None:
        require(space, Space, "The space", "Load one with pe.load_space.")
        require(data, Dataset, "The data", "Read them with pe.read_dataset.")
        load_plugins(plugins)
        require_registered(space, data.task)
        self.space, self._out = space, out
        file = None if out is None else Path(out, FILE_NAME)
        self._fits = Fits(space, data, Protocol(**protocol), stored_settings(file) if file else None)
        self._forecast = Forecast(self._fits, {}, Budget())
        self.train = self._fits.train
        with ExitStack() as stack:
            self.store = Store(file, space, self._fits.settings)
            stack.callback(self.store.close)
            if only is not None:
                self.store.require_only(only)
            stack.enter_context(self._fits.start(workers, scheduler))
            self._open = stack.pop_all()

    def run(
        self,
        name: str = "search",
        space: Space | None = None,
        *,
        trials: int | None = None,
        seconds: float | None = None,
        seed: int | None = None,
        optimiser: str = "forest",
        validity: bool = True,
        drop_to: int | None = None,
        ranking: Sequence[str] = (),
    ) -> Run:
        """Search `space`, a part of the whole one, or resume the stored run of this name. See `Plan`."""
        seed = self._fits.seed if seed is None else seed
        plan = Plan(space or self.space, seed, optimiser, validity, drop_to, ranking)
        return self.follow(name, plan, Budget(trials, seconds))

    def follow(self, name: str, plan: Plan, budget: Budget, spent_seconds: float = 0.0, **facts: Any) -> Run:
        """Run a plan. `spent_seconds` come out of the budget, and `facts` are further fields of its `Run`."""
        self.space.adopt(plan.space.default)
        label = metric_named(self._fits.metric).label
        run = Run(name, plan.space, label, spent_seconds=spent_seconds, **facts)
        return start_or_resume(run, plan, budget, self._fits, self.store, self._forecast)

    def expect(self, optimisers: Mapping[str, str], budget: Budget) -> None:
        """Name the runs to come, with their optimisers, so that notes can say how long they will take."""
        self._forecast = Forecast(self._fits, optimisers, budget)

    def trials(self) -> Trials:
        """Every run in the store."""
        return self.store.read()

    def source(self, pipeline: Pipeline) -> str:
        """The pipeline as a Python module, which repeats its test."""
        return to_source(pipeline, self._fits.parts, self._fits.seed, metric=self._fits.metric)

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()
        if kind is KeyboardInterrupt and self._out:
            note(f"What had finished is saved in {self._out}. Run the same again to resume.")
