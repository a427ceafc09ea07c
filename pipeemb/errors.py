"""The one exception that a user's mistake raises."""

import difflib
from collections.abc import Iterable
from types import UnionType
from typing import get_args

from pipeemb.wording import listing


class PipeembError(Exception):
    """A problem that the user can mend. The message is one line: where, what, and what to do."""


class NotApplicable(PipeembError):
    """Nothing is wrong with the input, but it lacks what this needs. A caller with another way takes that."""


def unknown(kind: str, name: str, known: Iterable[str]) -> PipeembError:
    """The error for a name that is not among `known`, with the nearest one as the remedy."""
    names = [str(candidate) for candidate in known]
    close = difflib.get_close_matches(str(name), names, n=1)
    remedy = f"Did you mean {close[0]!r}? " if close else ""
    return PipeembError(f"Unknown {kind} {name!r}. {remedy}Choose from: {listing(names, 12) or 'nothing'}.")


def require(value: object, kind: type | UnionType | tuple[type, ...], what: str, remedy: str = "") -> None:
    """Refuse an argument of the wrong kind. `what` names it, as in "The atlas"."""
    if not isinstance(value, kind):
        kinds = kind if isinstance(kind, tuple) else get_args(kind) or (kind,)
        wanted, given = " or ".join(dict.fromkeys(map(_in_words, kinds))), _in_words(type(value))
        raise PipeembError(f"{what} must be {wanted}, not {given}. {remedy}".rstrip())


def _in_words(kind: type) -> str:
    name = kind.__name__
    words = {"str": "text", "NoneType": "None", "PathLike": "a path", "Real": "a number"}
    words |= dict.fromkeys(("int", "Integral"), "a whole number")
    return words.get(name, f"{'an' if name[0] in 'AEIOUaeio' else 'a'} {name}")
