"""Figures. A one-panel plot takes `ax=` and returns the Axes; none touches pyplot or its settings."""

from typing import Any

import lazy_loader

# The names stand in __init__.pyi, where editors see their types. Each loads its module on first use.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    function = _load(name)
    from pipeemb.plot.entry import public

    checked = globals()[name] = public(function)  # in place of the bare one, which _load has kept
    return checked
