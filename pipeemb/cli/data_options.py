"""The DATA argument and the options that say how to read it."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import Decorator

if TYPE_CHECKING:
    from pipeemb.data import Dataset

_OPTIONS = (
    click.option(
        "--target",
        metavar="COLUMN",
        help="The column to predict, by name or by number from 1; or a class's indicator columns, as in "
        "52-57. [default: the last]",
    ),
    click.option("--drop", metavar="COLUMNS", multiple=True, help="Columns to leave out, as in id,3,7-9."),
    click.option(
        "--keep",
        metavar="COLUMNS",
        multiple=True,
        help="Columns to keep as features, though they look like ids or free text.",
    ),
    click.option(
        "--group",
        metavar="COLUMN",
        help="Rows that share this column, such as a patient's, stay on one side of every split. "
        "'none' parts all rows freely. [default: repeated ids, and copies of a row]",
    ),
    click.option(
        "--time", metavar="COLUMN", help="A column of dates or numbers. Every split then tests on later rows."
    ),
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="Whether the target is a class or a quantity. [default: regression if it is plainly a quantity]",
    ),
    click.option("--classes", is_flag=True, help="Short for --task classification."),
    click.option(
        "--header/--no-header", default=None, help="Whether a CSV file names its columns. [default: detected]"
    ),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark. [default: detected]"),
    click.option("--encoding", metavar="NAME", help="A text file's, such as cp1251. [default: detected]"),
    click.option("--test", metavar="FILE", help="A separate file of test rows."),
    click.option("--rows", type=click.IntRange(2), metavar="N", help="Use a stratified sample of N rows."),
)


@dataclass(frozen=True)
class DataSource:
    """What the user said about the data. Nothing is opened until `read`."""

    source: str | None
    target: str | None = None
    drop: tuple[str, ...] = ()
    header: bool | None = None
    decimal: str | None = None
    test: str | None = None
    rows: int | None = None
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    classes: bool = False
    task: str | None = None
    encoding: str | None = None

    def read_whole(self) -> "Dataset":
        from pipeemb.data import read_dataset

        return read_dataset(**{name: value for name, value in vars(self).items() if name != "rows"})

    def read(self) -> "Dataset":
        """The dataset, cut to --rows. The sample is the same for every --seed."""
        data = self.read_whole()
        return data.subsample(self.rows) if self.rows else data


def data_options(required: bool = True, default: str | None = None) -> Decorator:
    """Add DATA and its options to a command, which receives them as one argument, `data: DataSource`."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(command)
        def gathered(**options: Any) -> Any:
            given = {field.name: options.pop(field.name) for field in fields(DataSource)}
            given["source"] = given["source"] or default
            return command(data=DataSource(**given), **options)

        needed = required and default is None
        argument = click.argument("source", metavar="DATA" if needed else "[DATA]", required=needed)
        return functools.reduce(lambda inner, add: add(inner), reversed((argument, *_OPTIONS)), gathered)

    return decorate
