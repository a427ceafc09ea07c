"""Turning pipelines into scikit-learn objects, and measuring them."""

from typing import Any

from pipeemb.lazy import load as _load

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
    return _load(__name__, _HOMES, name)
