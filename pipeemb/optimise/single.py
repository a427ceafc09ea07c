"""One search in one call."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pipeemb.errors import NotApplicable, PipeembError
from pipeemb.files import PathLike, write_text
from pipeemb.knowledge import Knowledge, knowledge_for
from pipeemb.optimise.options import listed, take_apart
from pipeemb.optimise.plan import Budget, Plan
from pipeemb.optimise.searcher import Searcher
from pipeemb.output import Output
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials
from pipeemb.trials.store import FILE_NAME

RUN = "search"
SOURCE_FILE = "best_pipeline.py"


def search(
    space: Space | PathLike | None,
    data: Any,
    trials: int | None = None,
    seed: int = 0,
    *,
    seconds: float | None = None,
    out: PathLike | None = None,
    optimiser: str | None = None,
    knowledge: Knowledge | PathLike | Sequence[Knowledge | PathLike] | None = None,
    validity: bool = True,
    **options: Any,
) -> Trials:
    """Search until `trials` pipelines have been fitted or `seconds` have passed; with neither, 50 pipelines.

    The result's `.best` has the best pipeline with its losses. The search is guided where knowledge covers
    the space. With `out`, the results are kept in that folder, and the same call resumes. The other
    options of the command have the same names.
    """
    budget = Budget(trials, seconds)
    space, dataset, protocol, options = take_apart(space, data, out, seed=seed, **options)
    output = Output("search", [SOURCE_FILE], ledger=FILE_NAME)
    output.check(out)
    with Searcher(space, dataset, out, only=[RUN], **options) as searcher:
        optimiser = optimiser or searcher.store.settings_of(RUN).get("proposals")
        surrogate = _surrogate(searcher, protocol.metric_on(dataset), listed(knowledge), optimiser)
        optimiser = optimiser or ("guided" if surrogate else "forest")
        searcher.expect({RUN: optimiser}, budget)
        run = searcher.follow(RUN, Plan(space, seed, optimiser, validity, surrogate=surrogate), budget)
        if run.best and out is not None:
            with output.claim(out, wait=True):
                write_text(Path(out, SOURCE_FILE), searcher.source(space.parse(run.best)))
        if run.problem:
            note(run.problem)
        return searcher.trials()


def _surrogate(
    searcher: Searcher, metric: str, tables: list[Knowledge | PathLike], optimiser: str | None
) -> Surrogate | None:
    """The guide of a search that is asked to have one, or that can have one by default."""
    if optimiser not in (None, "guided"):
        if tables:
            raise PipeembError(f"The optimiser {optimiser} uses no knowledge. Give none, or choose guided.")
        return None
    asked = bool(optimiser or tables)
    try:
        known = knowledge_for(searcher.space, None, tables, metric)
    except NotApplicable:
        if asked:
            raise
        return None
    if asked or known.covers(searcher.space):
        return Surrogate.fit(searcher.space, known, dataset=searcher.train, metric=metric)
    return None
