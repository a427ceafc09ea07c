"""Running a study's grid, a dataset at a time."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from functools import partial
from itertools import count
from typing import Any

from pipeemb.culling import Strategy
from pipeemb.errors import PipeembError
from pipeemb.evaluate.spaces import require_registered
from pipeemb.files import PathLike
from pipeemb.knowledge import knowledge_for, read_knowledge
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.searcher import Searcher
from pipeemb.study.design import Design
from pipeemb.study.ledger import Ledger
from pipeemb.trials import Run
from pipeemb.trials.store import Store


def open_ledgers(design: Design, out: PathLike, datasets: Sequence[str] = ()) -> list[Ledger]:
    return [Ledger(design, source, out) for source in design.sources(tuple(datasets))]


def require_files(design: Design, ledgers: Sequence[Ledger]) -> None:
    require_registered(design.space, design.task)
    if missing := [path for ledger in ledgers for path in ledger.source.missing_files]:
        more = f", nor {len(missing) - 1} more" if len(missing) > 1 else ""
        raise PipeembError(
            f"{missing[0]}: no such file{more}. Give the datasets' folder (--data, or data= in Python)."
        )


def run_study(
    design: Design,
    out: PathLike,
    *,
    datasets: Sequence[str] = (),
    announce: Callable[[str], None] = lambda line: None,
    **pool_options: Any,
) -> None:
    """Run what is left of the study, or of its named datasets. `pool_options` are `workers` and `scheduler`.

    A strategy that cannot be applied to a dataset is recorded as failed, and the study goes on.
    """
    ledgers = open_ledgers(design, out, datasets)
    # Whatever cannot be read stops the study now, and not hours in.
    require_files(design, ledgers)
    knowledge = [read_knowledge(table) for table in design.knowledge]
    for base in {strategy.base for strategy in design.strategies if strategy.needs_knowledge}:
        knowledge_for(design.space, base, knowledge, design.protocol.metric)
    for ledger in ledgers:
        ledger.read_data()
    total = len(ledgers) * design.runs_per_dataset
    numbers = count(1 + total - sum(len(ledger.pending) for ledger in ledgers))

    def tell(dataset: str, strategy: Strategy, seed: int, _: str) -> None:
        announce(f"[{next(numbers)}/{total}] {dataset}: {strategy.name}, seed {seed}")

    options = asdict(design.protocol) | pool_options
    for ledger in (each for each in ledgers if each.pending):
        with Searcher(design.space, ledger.read_data(), ledger.folder, **options) as searcher:
            contest = Contest(
                design.space,
                searcher.train,
                design.protocol.metric_on(searcher.train),
                design.seeds,
                knowledge=knowledge,
                optimiser=design.optimiser,
                earlier=design.r30_budget,
                **design.culling,
            )
            grid = ledger.pending
            runs = contest.play(searcher, grid, design.budget, partial(tell, ledger.source.name))
            for (strategy, seed), run in zip(grid, runs, strict=True):
                ledger.add(strategy, seed, **_described(run, searcher.store))


def _described(run: Run, store: Store) -> dict[str, Any]:
    fields = {
        "pipelines": run.trials or 0,
        "failed_pipelines": run.failed or 0,
        "invalid_pipelines": run.invalid or 0,
        "seconds": round(run.seconds or 0.0, 2),
        "kept": list(run.kept),
        "reason": run.reason,
        "problem": run.problem,
    }
    if run.best is None:
        return fields
    best = run.space.parse(run.best)
    return fields | {
        "status": "ok",
        "cv_loss": run.loss,
        "test_loss": run.test_loss,
        "fold_losses": store.fold_losses(run.name, best),
        "structure": " -> ".join(best.structure),
        "best_pipeline": str(best),
    }
