"""The one exception that a user's mistake raises."""

import difflib
from collections.abc import Iterable


class PipeembError(Exception):
    """A problem that the user can mend. The message is one line: where, what, and what to do."""


def unknown(kind: str, name: str, known: Iterable[str]) -> PipeembError:
    """The error for a name that is not among `known`, with the nearest one as the remedy."""
    names = [str(candidate) for candidate in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    listed = ", ".join(names[:12]) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
    remedy = f"Did you mean {close[0]!r}? " if close else ""
    return PipeembError(f"Unknown {kind} {name!r}. {remedy}Choose from: {listed or 'nothing'}.")
