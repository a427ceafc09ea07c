"""Turning pipelines into scikit-learn objects, and measuring them."""

from importlib import import_module
from typing import Any

# Loaded on first use: registering an estimator or reading METRICS should not wait for scikit-learn.
_HOMES = {
    "register": "registry",
    "load_plugins": "registry",
    "imputes_itself": "spaces",
    "require_registered": "spaces",
    "to_sklearn": "build",
    "to_source": "source",
    "make_folds": "folds",
    "METRICS": "metrics",
    "score": "scoring",
    "Validity": "validity",
    "LANDMARKERS": "landmarks",
    "landmark": "landmarks",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
