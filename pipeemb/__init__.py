"""A fixed map of an AutoML search space, and where the optimiser went on it."""

from importlib import import_module
from typing import Any

from pipeemb.errors import PipeembError
from pipeemb.lazy import load as _load

# Each name loads its module on first use, so that importing pipeemb loads no heavy library.
_HOMES = {
    "Pipeline": "pipeline",
    "Space": "space",
    "load_space": "importers.any_space",
    "tree_distances": "distance",
    "Encoder": "embed",
    "train": "embed",
    "load_encoder": "embed",
    "correlate": "embed",
    "Atlas": "atlas",
    "load_atlas": "atlas",
    "Dataset": "data",
    "read_dataset": "data",
    "register": "evaluate",
    "to_sklearn": "evaluate",
    "to_source": "evaluate",
    "Knowledge": "knowledge",
    "Culling": "culling",
    "read_knowledge": "knowledge",
    "knowledge_from_trials": "knowledge",
    "cull": "culling",
    "random_culling_loss": "knowledge",
    "Trials": "trials",
    "read_trials": "importers",
    "search": "optimise",
    "compare": "comparison",
    "Comparison": "comparison",
    "Surrogate": "surrogate",
    "explore": "explorer",
    "Explorer": "explorer",
    "advise": "analysis.advice",
    "Advice": "analysis.advice",
    "landscape": "analysis.landscape",
    "evaluate_all": "optimise.exhaustive",
}

__all__ = ["PipeembError", "plot", *_HOMES]


def __getattr__(name: str) -> Any:
    if name == "plot":
        return import_module("pipeemb.plot")
    return _load(__name__, _HOMES, name)


def __dir__() -> list[str]:
    return sorted(__all__)
