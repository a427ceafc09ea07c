"""The strategies that use knowledge to cull a search space."""

from pipeemb.culling.by_predictor import Culling, cull
from pipeemb.culling.strategies import PAPER_STRATEGIES, Strategy, default_k, parse_strategy

__all__ = ["PAPER_STRATEGIES", "Culling", "Strategy", "cull", "default_k", "parse_strategy"]
