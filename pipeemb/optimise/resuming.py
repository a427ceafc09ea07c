"""Start a run or take it up from the store, search on, and score its best on the test rows."""

from collections import Counter
from dataclasses import asdict, replace
from importlib.metadata import version

from pipeemb.culling.strategies import titled
from pipeemb.evaluate.table import prepare
from pipeemb.optimise.fits import Fits
from pipeemb.optimise.forecast import Forecast
from pipeemb.optimise.loop import Loop
from pipeemb.optimise.plan import MAX_INVALID_IN_A_ROW, Budget, Plan
from pipeemb.output import ELSEWHERE, Taken
from pipeemb.progress import note, progress
from pipeemb.trials import Run
from pipeemb.trials.store import Store

_ENDED_EARLY = {
    "invalid": f"stopped early: {MAX_INVALID_IN_A_ROW:,} pipelines in a row cannot run on this data",
    "exhausted": "stopped early: it finds no pipeline in its space that it has not tried",
}


def start_or_resume(
    run: Run, plan: Plan, budget: Budget, fits: Fits, store: Store, forecast: Forecast
) -> Run:
    """Start `run`, or resume the stored one of its name. One that has spent this budget returns at once."""
    settings, stored = plan.settings, store.settings_of(run.name)
    if stored and (stored.get("edition") or 1) < (settings["edition"] or 1):
        note(f"{run.name} was begun by an earlier release, and goes on in the space that it had there.")
        space = store.read().runs[run.name].space
        first = [pipeline for pipeline in plan.first if pipeline in space]
        run, plan = (
            replace(run, space=space),
            replace(plan, space=space, ranking=stored["ranking"], first=first),
        )
        settings |= {key: stored.get(key) for key in ("ranking", "opening", "knowledge", "edition")}
    run = store.open_run(_described(run, plan, fits), settings)
    if run.budget != asdict(budget) or not run.ended:
        _refuse_smaller(budget, run)
        run = _search(replace(run, optimiser=plan.optimiser), plan, budget, fits, store, forecast)
    if run.best and run.test_loss is None:
        best = run.space.parse(run.best)
        observed = store.test(best)
        if observed is None:
            observed = fits.test(best)[:4]
            store.add_test(best, observed)
        _, loss, _, error = observed
        problem = error and f"The best pipeline failed on the test rows: {error}"
        run = store.save_run(replace(run, test_loss=loss, problem=problem))
    forecast.finish(run.name)
    return run


def _described(run: Run, plan: Plan, fits: Fits) -> Run:
    return replace(
        run,
        tool="pipeemb",
        versions={package: version(package) for package in ("pipeemb", "scikit-learn", "smac")},
        strategy=run.strategy or run.name,
        optimiser=plan.optimiser,
        seed=plan.seed,
        dataset=fits.train.name,
        signature=fits.data.signature,
        columns=prepare(fits.train).shape.columns,
        metric_name=fits.metric,
        folds=len(fits.folds),
        seconds=run.spent_seconds,
    )


def _refuse_smaller(budget: Budget, run: Run) -> None:
    """The stored evaluations would pass for those of the smaller budget."""
    for unit, earlier in (run.budget or {}).items():
        asked = getattr(budget, unit)
        if None not in (asked, earlier) and asked < earlier:
            raise Taken(
                f"The stored run {run.name!r} has different settings: a budget of {earlier:g} {unit}. "
                f"Give at least as many to continue it, or choose {ELSEWHERE}."
            )


def _search(run: Run, plan: Plan, budget: Budget, fits: Fits, store: Store, forecast: Forecast) -> Run:
    run = replace(run, budget=asdict(budget), ended=None, best=None, loss=None, test_loss=None, problem=None)
    with progress(titled(run.name), budget.trials or budget.seconds or 1) as report:

        def tell(done: float, detail: str) -> None:
            report(done, detail)
            forecast.update(run.name)

        run = Loop(store.save_run(run), plan, budget, fits, store).run(tell)
    if run.best is None:
        causes = Counter(row.error for row in store.evaluations(run.name) if row.error)
        problem = (
            f"No pipeline ran on all {run.folds} folds: {run.failed} failed and {run.invalid} were invalid. "
            f"The commonest cause: {causes.most_common(1)[0][0] if causes else 'none'}"
        )
        run = replace(run, problem=problem)
    if run.ended in _ENDED_EARLY:
        note(f"{run.name} {_ENDED_EARLY[run.ended]}.")
    return store.save_run(run)
