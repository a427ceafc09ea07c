"""Figures. A one-panel plot takes `ax=` and returns the Axes; none touches pyplot or its settings."""

from typing import Any

from pipeemb.lazy import load as _load

# No module shares a name with a function, as importing it would hide the function.
_HOMES = {
    "save": "canvas",
    "space": "spaces",
    "culled": "spaces",
    "regions": "spaces",
    "knowledge_map": "knowledge",
    "zoom": "details",
    "pairs": "details",
    "neighbours": "details",
    "trace": "traces",
    "best_so_far": "curves",
    "comparison": "panels",
    "animate": "animation",
    "summary": "run_sheet",
    "journeys": "journey_charts",
    "landscape": "landscape_charts",
    "importance": "landscape_charts",
    "agreement": "landscape_charts",
    "prediction": "landscape_charts",
    "surface": "landscape_maps",
    "optima": "landscape_maps",
    "learning_curves": "embedding",
    "correlations": "embedding",
    "fidelity": "embedding",
    "heat_map": "tables.marks",
    "analysis_figures": "tables.analyses",
    "rank_violins": "tables.studies",
    "critical_difference": "tables.studies",
    "study_ranks": "tables.studies",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    function = _load(__name__, _HOMES, name)
    from pipeemb.plot.entry import public

    return public(function)


def __dir__() -> list[str]:
    return sorted(__all__)
