"""Meta-knowledge, and the strategies that use it to cull a search space."""

from pipeemb.meta.culling import Culling, cull
from pipeemb.meta.identity import recognise
from pipeemb.meta.knowledge import Knowledge
from pipeemb.meta.merging import merge_knowledge
from pipeemb.meta.opportunistic import knowledge_from_trials
from pipeemb.meta.reading import read_knowledge, shipped_knowledge
from pipeemb.meta.regret import challenge, random_culling_loss
from pipeemb.meta.strategies import PAPER_STRATEGIES, Strategy, default_k, knowledge_for, parse_strategy

__all__ = [
    "PAPER_STRATEGIES",
    "Culling",
    "Knowledge",
    "Strategy",
    "challenge",
    "cull",
    "default_k",
    "knowledge_for",
    "knowledge_from_trials",
    "merge_knowledge",
    "parse_strategy",
    "random_culling_loss",
    "read_knowledge",
    "recognise",
    "shipped_knowledge",
]
