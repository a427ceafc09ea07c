"""Progress and notes for people, always on standard error."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 2.0
_LOG_LINE_SECONDS = 5.0


def note(message: str) -> None:
    """Tell the user of something done on their behalf. The `pipeemb` logger controls where it goes."""
    logging.getLogger("pipeemb").warning(message)


@contextmanager
def progress(task: str, total: float) -> Iterator[Callable[..., None]]:
    """Yield `report(done, detail="")`: a live bar on a terminal, a line now and then in a log."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

        name, status = (TextColumn(f"{{task.{f}}}", markup=False) for f in ("description", "fields[detail]"))
        columns = (name, BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), status)
        with Progress(*columns, console=Console(stderr=True), transient=True) as bar:
            row = bar.add_task(task, total=total, detail="")
            yield lambda done, detail="": bar.update(row, completed=done, detail=detail)
        return

    due = time.monotonic() + _QUIET_SECONDS

    def report(done: float, detail: str = "") -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _LOG_LINE_SECONDS
            print(f"{task}: {done:,.0f}/{total:,.0f} {detail}".rstrip(), file=sys.stderr, flush=True)

    yield report
