"""Running a study's grid, a dataset at a time."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.evaluate.spaces import require_registered
from pipeemb.files import PathLike
from pipeemb.meta import Knowledge, Strategy, knowledge_for
from pipeemb.optimise.compare import Entry, prepare, run_entry
from pipeemb.optimise.searcher import Result, Searcher
from pipeemb.progress import note
from pipeemb.study.design import Design
from pipeemb.study.ledger import Ledger

_EARLIER_RUN = "before r30"


def open_ledgers(design: Design, out: PathLike, datasets: Sequence[str] = ()) -> list[Ledger]:
    return [Ledger(design, source, out) for source in design.sources(tuple(datasets))]


def require_files(design: Design, ledgers: Sequence[Ledger]) -> None:
    require_registered(design.space)
    if missing := [path for ledger in ledgers for path in ledger.source.missing_files]:
        more = f", nor {len(missing) - 1} more" * (len(missing) > 1)
        raise PipeembError(f"{missing[0]}: no such file{more}. Give the datasets' folder with --data.")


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
    bases = dict.fromkeys(plan.base for plan in design.strategies if plan.culls)
    knowledge = {base: knowledge_for(design.space, base, design.knowledge) for base in bases}
    for ledger in ledgers:
        ledger.read_data()
    total = len(ledgers) * design.runs_per_dataset
    done = total - sum(len(ledger.pending) for ledger in ledgers)
    for ledger in ledgers:
        if not ledger.pending:
            continue
        options = {**design.searching, **pool_options}
        with Searcher(design.space, ledger.read_data(), ledger.folder, **options) as searcher:
            runner = _Runner(searcher, ledger, knowledge)
            for plan, seed in ledger.pending:
                done += 1
                announce(f"[{done}/{total}] {ledger.source.name}: {plan.name}, seed {seed}")
                runner.run(plan, seed)


class _Runner:
    """The runs on one dataset. They share its folds and fits, and each strategy culls once."""

    def __init__(self, searcher: Searcher, ledger: Ledger, knowledge: dict[int | None, Knowledge]) -> None:
        self._searcher, self._ledger, self._knowledge = searcher, ledger, knowledge
        self._design = ledger.design
        self._prepared: dict[str, dict[int, Entry] | str] = {}

    def run(self, plan: Strategy, seed: int) -> None:
        if plan.name not in self._prepared:
            self._prepared[plan.name] = self._prepare(plan)
        entries = self._prepared[plan.name]
        if isinstance(entries, str):
            fields = {"problem": entries}
        else:
            fields = self._describe(run_entry(self._searcher, entries[seed], **asdict(self._design.budget)))
        self._ledger.add(plan, seed, **fields)
        if fields["problem"]:
            note(f"{self._ledger.source.name}, {plan.name}, seed {seed}: {fields['problem']}")

    def _prepare(self, plan: Strategy) -> dict[int, Entry] | str:
        """The strategy's entry for each seed, or why it does not apply to this dataset."""
        design, earlier = self._design, None
        if plan.kind == "r30" and design.r30_budget:
            self._searcher.run(_EARLIER_RUN, **asdict(design.r30_budget))
            earlier = self._searcher.trials().select(_EARLIER_RUN)
        try:
            entries = prepare(
                [plan],
                design.space,
                self._searcher.train,
                knowledge=[self._knowledge[plan.base]] if plan.culls else (),
                seeds=design.seeds,
                earlier=earlier,
                include_target=design.culling["include_target"],
                downweight_easy=design.culling["downweight_easy"],
            )
        except PipeembError as error:
            return str(error)
        return {entry.seed: entry for entry in entries if entry.strategy.name == plan.name}

    def _describe(self, result: Result) -> dict[str, Any]:
        info = result.info
        fields = {
            "pipelines": info.get("trials", 0),
            "failed_pipelines": info.get("failed", 0),
            "invalid_pipelines": info.get("invalid", 0),
            "seconds": round(info.get("seconds", 0.0), 2),
            "kept": info.get("kept", []),
            "reason": info.get("reason"),
            "problem": result.problem,
        }
        if result.best is None:
            return fields
        return fields | {
            "status": "ok",
            "cv_loss": result.loss,
            "test_loss": result.test_loss,
            "fold_losses": self._searcher.fold_losses(result.best),
            "structure": " -> ".join(result.best.structure),
            "best_pipeline": str(result.best),
        }
