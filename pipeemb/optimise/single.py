"""One search in one call."""

from typing import Any

from pipeemb.data import Dataset, read_dataset
from pipeemb.files import PathLike
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.searcher import Searcher
from pipeemb.progress import note
from pipeemb.space import Space, load_space
from pipeemb.trials import Trials


def search(
    space: Space | PathLike,
    data: Dataset | PathLike,
    trials: int | None = None,
    seed: int = 0,
    *,
    seconds: float | None = None,
    out: PathLike | None = None,
    optimiser: str = "smac",
    validity: bool = True,
    **options: Any,
) -> Trials:
    """Search until `trials` pipelines have been fitted or `seconds` have passed; with neither, 50 pipelines.

    The best pipeline is the last of `.incumbents`, and `.runs["search"].info` has its test loss.
    With `out`, the results are kept in that folder, and the same call resumes. `options` go to `Searcher`.
    """
    budget = Budget(trials, seconds)
    space = space if isinstance(space, Space) else load_space(space)
    with Searcher(space, read_dataset(data), out, seed=seed, **options) as searcher:
        result = searcher.run(trials=budget.trials, seconds=seconds, optimiser=optimiser, validity=validity)
        if result.best:
            searcher.write_source(result.best)
        if result.problem:
            note(result.problem)
        return searcher.trials()
