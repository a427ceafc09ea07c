"""What a live scikit-learn search was told to draw from, which its `cv_results_` leave out."""

from collections.abc import Mapping
from typing import Any

from pipeemb.importers.log import Log
from pipeemb.importers.union import Json, choice, numbers
from pipeemb.importers.values import plain, without_addresses
from pipeemb.space.branches import offers
from pipeemb.space.parameters import Parameter

_MOST_LISTED = 10_000


def record_ranges(log: Log, search: Any) -> None:
    """Give each candidate the ranges of the first of the search's dicts that could have drawn it."""
    given = getattr(search, "param_distributions", None) or getattr(search, "param_grid", None) or []
    dicts = [
        {name: (item, item and Parameter(item).offered) for name in own for item in [_item(name, own[name])]}
        for own in ([given] if isinstance(given, Mapping) else given)
    ]
    for index, config in enumerate(log.configs):
        drawn = {name: str(value) if isinstance(value, str) else value for name, value in config.items()}
        for own in dicts:
            if own.keys() == drawn.keys() and all(
                not domain or offers(domain, drawn[name]) for name, (_, domain) in own.items()
            ):
                for name, (item, _) in own.items():
                    if item:
                        log.ranges.setdefault(name, {})[index] = item
                break


def _item(name: str, given: Any) -> Json | None:
    """None for a distribution that no range describes."""
    if not hasattr(given, "rvs"):
        is_short = 0 < len(given) <= _MOST_LISTED
        return choice(name, without_addresses(map(plain, given))) if is_short else None
    kind = getattr(getattr(given, "dist", None), "name", None)
    if kind not in ("uniform", "randint", "loguniform", "reciprocal"):
        return None
    low, high = given.support()
    return numbers(name, low, high, kind == "randint", kind in ("loguniform", "reciprocal"))
