"""Reading users' files with clear errors, and writing ours atomically."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeemb.errors import PipeembError, require

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]


def as_path(path: PathLike, what: str, remedy: str = "") -> Path:
    require(path, str | os.PathLike, what, remedy)
    return Path(path)


def read_text(path: PathLike) -> str:
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except OSError as error:
        raise PipeembError(f"{path}: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise PipeembError(f"{path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from error


def read_json(path: PathLike) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise PipeembError(
            f"{path}:{error.lineno}: broken JSON ({error.msg}). The file may be cut short."
        ) from error
    except (RecursionError, ValueError) as error:
        raise PipeembError(f"{path}: the JSON is nested too deeply or holds a huge number.") from error


@contextmanager
def atomic(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same suffix, which replaces `path` if the block succeeds."""
    target = as_path(path, "The file to write")
    scratch = target.with_name(f".{target.stem}.{os.getpid()}{target.suffix}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield scratch
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise PipeembError(f"{target}: cannot write ({error.strerror}). Choose another place.") from error


def write_text(path: PathLike, text: str) -> None:
    with atomic(path) as scratch:
        scratch.write_text(text, encoding="utf-8")


def write_csv(path: PathLike, table: "pd.DataFrame") -> None:
    """Write a table for people: text that a spreadsheet would run as a formula gets a leading quote."""

    def as_text(cell: Any) -> Any:
        is_formula = isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r"))
        return f"'{cell}" if is_formula else cell

    safe = table.astype(object).map(as_text).rename(columns=as_text)
    write_text(path, safe.to_csv(index=False, lineterminator="\n"))
