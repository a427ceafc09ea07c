"""The options of the commands that fit pipelines. Each reaches its command under its name in Python."""

import functools
from collections.abc import Sequence

import click

from pipeemb.cli.common import Decorator, seed_option

_POSITIVE = click.FloatRange(0, min_open=True)
_METRICS = "error, balanced_error, f1, log_loss, roc_auc or average_precision; for regression rmse, mae or r2"
_WORKER_OPTIONS = (
    click.option("--workers", type=click.IntRange(1), default=1, metavar="N", help="Fits to run at once."),
    click.option("--scheduler", metavar="ADDRESS", help="Run the fits on this Dask cluster instead."),
    click.option(
        "--plugin", "plugins", multiple=True, metavar="FILE", help="Python that registers estimators."
    ),
)
_FIT_OPTIONS = (
    click.option(
        "--folds",
        type=click.IntRange(2),
        metavar="N",
        help="Cross-validation folds. [default: 10, or 3 in a search of over 5,000 training rows]",
    ),
    click.option("--metric", help=f"The loss: {_METRICS}. [default: error, or rmse]"),
    click.option(
        "--time-limit",
        type=_POSITIVE,
        default=60.0,
        metavar="T",
        help="Seconds for one fit with its predictions. A final fit on all rows gets four times as long.",
    ),
    click.option(
        "--memory-limit",
        type=click.IntRange(1),
        default=4096,
        metavar="MB",
        help="Resident memory that one fit may add to its process.",
    ),
    *_WORKER_OPTIONS,
)


searched_space_option = click.option(
    "--space",
    help="A shipped space, a .bnf, .json, .yaml or .pcs file, or a run. [default: broad or broad-regression]",
)


def _together(options: Sequence[Decorator]) -> Decorator:
    return lambda command: functools.reduce(lambda inner, add: add(inner), reversed(options), command)


worker_options = _together(_WORKER_OPTIONS)
fit_options = _together(_FIT_OPTIONS)


def search_options(trials: int) -> Decorator:
    """`trials` is the budget where the user gives none."""
    budget = click.option(
        "--trials",
        type=click.IntRange(1),
        metavar="N",
        help="Stop after fitting N different pipelines. One that crashes counts, and one skipped as invalid "
        f"does not. [default: {trials}, unless --seconds is given]",
    )
    seconds = click.option(
        "--seconds", type=_POSITIVE, metavar="T", help="Stop after T seconds of searching."
    )
    test_share = click.option(
        "--test-share",
        type=click.FloatRange(0, 1, min_open=True, max_open=True),
        default=0.25,
        metavar="SHARE",
        help="The rows set aside for the final test, unless --test gives them.",
    )
    return _together((budget, seconds, seed_option, test_share, *_FIT_OPTIONS))


def optimiser_option(default: str | None, more: str = "", guided: bool = False) -> Decorator:
    return click.option(
        "--optimiser",
        type=click.Choice((["guided"] if guided else []) + ["forest", "smac", "random"]),
        default=default,
        help=f"What proposes the pipelines: {'guided uses knowledge, ' if guided else ''}"
        "forest is our own method "
        f"without knowledge, smac is SMAC as it comes, and random is the control. {more}".strip(),
    )
