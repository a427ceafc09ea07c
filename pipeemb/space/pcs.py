"""Both PCS dialects, through ConfigSpace's readers, which skip a broken line or fail without naming it."""

import re
import warnings
from bisect import bisect_left
from typing import Any

from pipeemb.errors import PipeembError

_NEW_DIALECT = re.compile(r"\S+\s+(real|integer|categorical|ordinal)\s*[\[{]")
_HEADINGS = ("conditionals:", "forbidden:")


def read_pcs(text: str, source: str) -> Any:
    """The file as a ConfigurationSpace."""
    stripped = ((number, line.partition("#")[0].strip()) for number, line in enumerate(text.splitlines(), 1))
    lines = [(number, line) for number, line in stripped if line and line.lower() not in _HEADINGS]
    lines.sort(key=lambda numbered: not _declares(numbered[1]))
    is_new = any(_NEW_DIALECT.match(line) for _, line in lines)
    space = _parse([line for _, line in lines], is_new)
    if space is not None:
        return space
    number, line = lines[
        bisect_left(
            range(len(lines)), True, key=lambda i: _parse([t for _, t in lines[: i + 1]], is_new) is None
        )
    ]
    raise PipeembError(
        f"{source}:{number}: {line[:80]!r} is no valid PCS parameter or clause. Mend or remove it."
    )


def _declares(line: str) -> bool:
    return "|" not in line and not line.startswith("{")


def _parse(lines: list[str], is_new: bool) -> Any:
    with warnings.catch_warnings(action="ignore"):
        from ConfigSpace.read_and_write import pcs, pcs_new

        try:
            space = (pcs_new if is_new else pcs).read(lines)
        except Exception:  # the readers raise many unrelated types
            return None
    declared = sum(map(_declares, lines))
    forbidden = sum(line.startswith("{") for line in lines)
    return space if (len(space), len(space.forbidden_clauses)) == (declared, forbidden) else None
