"""Meta-knowledge: the losses of pipelines on past datasets, and how to read and measure them."""

from pipeemb.knowledge.choosing import knowledge_for
from pipeemb.knowledge.identity import recognise
from pipeemb.knowledge.merging import merge_knowledge
from pipeemb.knowledge.opportunistic import knowledge_from_trials
from pipeemb.knowledge.reading import read_knowledge, shipped_knowledge
from pipeemb.knowledge.regret import challenge, random_culling_loss
from pipeemb.knowledge.table import Knowledge

__all__ = [
    "Knowledge",
    "challenge",
    "knowledge_for",
    "knowledge_from_trials",
    "merge_knowledge",
    "random_culling_loss",
    "read_knowledge",
    "recognise",
    "shipped_knowledge",
]
