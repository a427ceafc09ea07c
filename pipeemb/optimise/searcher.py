"""Searches that share a dataset, its folds, the workers, and every evaluation made so far."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from importlib.metadata import version
from numbers import Integral
from pathlib import Path
from typing import Any, Self

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError, unknown
from pipeemb.evaluate.folds import make_folds
from pipeemb.evaluate.metrics import metric_named
from pipeemb.evaluate.registry import load_plugins
from pipeemb.evaluate.source import to_source
from pipeemb.evaluate.spaces import imputes_itself, require_registered
from pipeemb.evaluate.table import prepare
from pipeemb.evaluate.validity import Validity
from pipeemb.evaluate.workers import MEMORY_LIMIT, TIME_LIMIT, Workers
from pipeemb.files import PathLike, write_text
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.plan import MAX_INVALID_IN_A_ROW, Budget, Plan
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note, progress
from pipeemb.space import Space
from pipeemb.trials import Trials
from pipeemb.trials.store import FILE_NAME, Store

OPTIMISERS = ("smac", "random")
SOURCE_FILE = "best_pipeline.py"


@dataclass(frozen=True)
class Result:
    """How a run ended. `best` has succeeded on every fold, and is None if no pipeline did."""

    name: str
    best: Pipeline | None
    loss: float | None  # the mean over the folds
    test_loss: float | None
    info: Mapping[str, Any]  # as in `Run.info`

    @property
    def problem(self) -> str | None:
        """In one line, why there is no best pipeline or no test loss."""
        return self.info.get("problem")


class Searcher:
    """Use it in a `with` block. The store is `out`/trials.sqlite, or in memory without `out`.

    `seed` fixes the test split, the folds and the estimators' randomness for all runs, so a fit that one
    run has made serves the others. `train` is the data without its test rows: all that a strategy may see.
    """

    def __init__(
        self,
        space: Space,
        data: Dataset,
        out: PathLike | None = None,
        *,
        folds: int = 10,
        metric: str = "error",
        test_share: float = 0.25,
        seed: int = 0,
        workers: int = 1,
        scheduler: str | None = None,
        time_limit: float | None = TIME_LIMIT,
        memory_limit: float | None = MEMORY_LIMIT,
        plugins: Iterable[PathLike] = (),
    ) -> None:
        load_plugins(plugins)
        require_registered(space)
        self.space, self.metric, self.seed = space, metric, _checked_seed(seed)
        self.out = None if out is None else Path(out)
        self.train, test = data.split(test_share, self.seed)
        self.metric_label = metric_named(metric).label
        self._signature = data.signature
        self._impute = not imputes_itself(space)
        fold_rows = make_folds(self.train.y, folds, self.seed)
        settings = {
            "dataset": data.fingerprint,
            "test share": test_share if data.test is None else None,
            "folds": len(fold_rows),
            "metric": metric,
            "seed": self.seed,
            "time limit": time_limit,
            "memory limit": memory_limit,
        }
        with ExitStack() as stack:
            self._store = Store(self.out and self.out / FILE_NAME, space, settings)
            stack.callback(self._store.close)
            limits: dict[str, Any] = {"time_limit": time_limit, "memory_limit": memory_limit}
            pool = stack.enter_context(Workers(replace(self.train, test=test), workers, scheduler, **limits))
            self._fits = Fits(pool, fold_rows, metric, self._impute, self.seed)
            self._open = stack.pop_all()

    def run(
        self,
        name: str = "search",
        space: Space | None = None,
        *,
        trials: int | None = None,
        seconds: float | None = None,
        seed: int | None = None,
        optimiser: str = "smac",
        validity: bool = True,
        drop_to: int | None = None,
        ranking: Sequence[str] = (),
        spent_seconds: float = 0.0,
        info: Mapping[str, Any] | None = None,
    ) -> Result:
        """Search `space`, a part of the whole one, or resume the stored run of this name.

        `seed` is the optimiser's. With `drop_to`, the run drops predictors until that many are left.
        `ranking`, best first, is the order in which predictors are first tried.
        `spent_seconds`, such as landmarking's, come out of `seconds`. `info` is stored with the run.
        """
        budget = Budget(trials, seconds)
        seed = self.seed if seed is None else _checked_seed(seed)
        plan = Plan(space or self.space, seed, optimiser, validity, drop_to, list(ranking))
        facts = self._open_run(name, plan, spent_seconds, info or {})
        if facts.get("budget") != asdict(budget) or "ended" not in facts:
            _refuse_smaller(budget, facts, name)
            self._continue(name, plan, budget, facts)
        if "best" in facts and "test_loss" not in facts:
            self._test(name, facts)
        best = self.space.parse(facts["best"]) if "best" in facts else None
        return Result(name, best, facts.get("loss"), facts.get("test_loss"), facts)

    def trials(self) -> Trials:
        """Every run in the store."""
        return self._store.read()

    def fold_losses(self, pipeline: Pipeline) -> list[float]:
        """The stored losses of a pipeline that succeeded on every fold, in the folds' order."""
        observed = [self._store.earlier(pipeline, fold) for fold in range(len(self._fits.folds))]
        losses = [row[1] for row in observed if row and row[1] is not None]
        if len(losses) < len(observed):
            raise PipeembError(f"{pipeline} has not succeeded on every fold. Ask for a run's best pipeline.")
        return losses

    def write_source(self, pipeline: Pipeline, file_name: str = SOURCE_FILE) -> None:
        """Save the pipeline as Python source in the output folder, if there is one."""
        if self.out is not None:
            write_text(self.out / file_name, to_source(pipeline, self.train, self.seed))

    def close(self) -> None:
        self._open.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self.close()
        if kind is KeyboardInterrupt and self.out:
            note(f"What had finished is saved in {self.out}. Run the same again to resume.")

    @cached_property
    def _validity(self) -> Validity:
        return Validity(self.train, metric=self.metric, impute=self._impute, folds=self._fits.folds)

    def _open_run(
        self, name: str, plan: Plan, spent_seconds: float, info: Mapping[str, Any]
    ) -> dict[str, Any]:
        if plan.optimiser not in OPTIMISERS:
            raise unknown("optimiser", plan.optimiser, OPTIMISERS)
        if plan.drop_to is not None and not 1 <= plan.drop_to <= len(plan.space.predictors):
            raise PipeembError(f"k must be from 1 to {len(plan.space.predictors)}, not {plan.drop_to}.")
        self.space.adopt(plan.space.default)
        facts = {
            "tool": "pipeemb",
            "strategy": name,
            "optimiser": plan.optimiser,
            "seed": plan.seed,
            "dataset": self.train.name,
            "signature": self._signature,
            "columns": prepare(self.train).shape.columns,
            "metric": self.metric,
            "folds": len(self._fits.folds),
            "versions": {package: version(package) for package in ("pipeemb", "scikit-learn", "smac")},
            "spent_seconds": spent_seconds,
            "seconds": spent_seconds,
        }
        settings = {key: value for key, value in vars(plan).items() if key != "space"}
        return self._store.open_run(name, plan.space, self.metric_label, settings, facts | dict(info))

    def _continue(self, name: str, plan: Plan, budget: Budget, facts: dict[str, Any]) -> None:
        # Imported here, while the workers start, and not at all for a run that has already ended.
        from pipeemb.optimise.loop import Loop
        from pipeemb.optimise.racing import quiet_smac

        for key in ("ended", "best", "loss", "test_loss", "problem"):
            facts.pop(key, None)
        facts["budget"] = asdict(budget)
        self._store.set_info(name, facts)
        why_invalid = self._validity.why_invalid if plan.validity else lambda _: None
        with quiet_smac(), progress(name, budget.trials or budget.seconds or 1) as report:
            loop = Loop(name, plan, budget, self._fits, self._store, facts, why_invalid)
            facts.update(loop.run(report))
        if "best" not in facts:
            facts["problem"] = self._why_no_best(name, facts)
        self._store.set_info(name, facts)
        if facts["ended"] == "invalid":
            note(
                f"{name} stopped early: {MAX_INVALID_IN_A_ROW:,} pipelines in a row cannot run on this data."
            )
        elif facts["ended"] == "exhausted":
            note(f"{name} has tried every pipeline of its space.")

    def _why_no_best(self, name: str, facts: Mapping[str, Any]) -> str:
        causes = Counter(row.error for row in self._store.evaluations(name) if row.error)
        return (
            f"No pipeline ran on all {facts['folds']} folds: {facts['failed']} failed and {facts['invalid']} "
            f"were invalid. The commonest cause: {causes.most_common(1)[0][0] if causes else 'none'}"
        )

    def _test(self, name: str, facts: dict[str, Any]) -> None:
        best = self.space.parse(facts["best"])
        observed = self._store.test(best)
        if observed is None:
            observed = self._fits.test(best)[:4]
            self._store.add_test(best, observed)
        _, facts["test_loss"], _, error = observed
        if error:
            facts["problem"] = f"The best pipeline failed on the test rows: {error}"
        self._store.set_info(name, facts)


def _checked_seed(seed: int) -> int:
    if not isinstance(seed, Integral) or not 0 <= seed < 2**31:
        raise PipeembError(f"The seed must be a whole number from 0 to {2**31 - 1}, not {seed!r}.")
    return int(seed)


def _refuse_smaller(budget: Budget, facts: Mapping[str, Any], name: str) -> None:
    """The stored evaluations would pass for those of the smaller budget."""
    for unit, earlier in facts.get("budget", {}).items():
        asked = getattr(budget, unit)
        if None not in (asked, earlier) and asked < earlier:
            raise PipeembError(
                f"The stored run {name!r} has different settings: a budget of {earlier:g} {unit}. "
                "Give at least as many to continue it, or choose another --out."
            )
