"""Counts and lists as they stand in a sentence."""

import re
from collections.abc import Iterable

_LONGEST_NAME = 60
UNNAMED_STUDY = re.compile(r"no-name-([0-9a-f]{4})[0-9a-f-]{32}")


def counted(count: int, noun: str, plural: str = "") -> str:
    """As in "1 trial" and "1,200 trials"."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listing(names: Iterable[str], most: int = 30) -> str:
    """As in "a, b, c and 4 more", for names that users gave, which may be long."""
    names = [name[:_LONGEST_NAME] for name in names]
    shown = ", ".join(names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def in_prose(words: Iterable[str], most: int = 6, joint: str = ", ") -> str:
    """As in "a, b and c". Phrases that hold commas themselves take another `joint`."""
    words = list(words)
    if len(words) > most + 1:
        return f"{joint.join(words[:most])}{joint}and {len(words) - most} more"
    if joint != ", " or len(words) < 2:
        return joint.join(words)
    return f"{joint.join(words[:-1])} and {words[-1]}"


def as_figure(value: float, digits: int = 4) -> str:
    """A loss or another result, as in "1.2e-05", "0.25" and "97,928"."""
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0:.{digits}g}"


def written(value: object) -> str:
    """A value as people would type it: a fraction has four digits."""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e7 else f"{value:.4g}"
    return str(value)


def short_studies(text: str) -> str:
    """`study-a9d0` for the `no-name-` and 36 characters by which Optuna calls a study that has no name."""
    return UNNAMED_STUDY.sub(r"study-\1", text)


def short_name(component: str) -> str:
    """`KNeighbors` for `KNeighborsClassifier`, where room is scarce."""
    return re.sub(r"(?<=\w)(Classifier|Regressor)\b", "", component)
