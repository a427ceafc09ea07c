"""The options that `search` and `compare` share."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import Decorator, seed_option

if TYPE_CHECKING:
    from pipeemb.data import Dataset
    from pipeemb.optimise import Searcher
    from pipeemb.space import Space

_POSITIVE = click.FloatRange(0, min_open=True)
_FIT_OPTIONS = (
    click.option("--folds", type=click.IntRange(2), default=10, metavar="N", help="Cross-validation folds."),
    click.option("--metric", default="error", help="The loss: error, balanced_error, f1 or log_loss."),
    click.option("--workers", type=click.IntRange(1), default=1, metavar="N", help="Fits to run at once."),
    click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster instead."),
    click.option("--time-limit", type=_POSITIVE, default=60.0, metavar="T", help="Seconds for one fit."),
    click.option(
        "--memory-limit", type=click.IntRange(1), default=4096, metavar="MB", help="Memory for one fit."
    ),
    click.option(
        "--plugin", "plugins", multiple=True, metavar="FILE", help="Python that registers estimators."
    ),
)


@dataclass(frozen=True)
class SearchOptions:
    """What the user said about the search. Pass `trials` and `seconds` on to `Searcher.run`."""

    trials: int | None
    seconds: float | None
    seed: int
    folds: int
    metric: str
    test_share: float
    workers: int
    scheduler: str | None
    time_limit: float
    memory_limit: int
    plugins: tuple[str, ...]

    def searcher(self, space: "Space", data: "Dataset", out: Path) -> "Searcher":
        from pipeemb.optimise import Searcher

        shared = {name: value for name, value in vars(self).items() if name not in ("trials", "seconds")}
        return Searcher(space, data, out, **shared)


def fit_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options that say how pipelines are fitted. The command receives each under its own name."""
    return _add(_FIT_OPTIONS, command)


def search_options(trials: int = 50) -> Decorator:
    """Add the options to a command, which receives them as one argument, `search: SearchOptions`.

    `trials` is the budget where the user gives none.
    """
    options = (
        click.option(
            "--trials",
            type=click.IntRange(1),
            metavar="N",
            help=f"Stop after fitting N different pipelines. [default: {trials}, unless --seconds is given]",
        ),
        click.option("--seconds", type=_POSITIVE, metavar="T", help="Stop after T seconds of searching."),
        seed_option,
        click.option(
            "--test-share",
            type=click.FloatRange(0, 1, min_open=True, max_open=True),
            default=0.25,
            metavar="SHARE",
            help="The rows set aside for the final test, unless --test gives them.",
        ),
        *_FIT_OPTIONS,
    )

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**values: Any) -> Any:
            given = {field.name: values.pop(field.name) for field in fields(SearchOptions)}
            if given["trials"] is None and given["seconds"] is None:
                given["trials"] = trials
            return command(search=SearchOptions(**given), **values)

        return _add(options, gathered)

    return decorate


def _add(options: Sequence[Decorator], command: Callable[..., Any]) -> Callable[..., Any]:
    return functools.reduce(lambda inner, add: add(inner), reversed(options), command)
