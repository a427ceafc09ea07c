"""Meta-knowledge, and the strategies that use it to cull a search space."""

from pipeemb.meta.knowledge import Knowledge, merge_knowledge, write_knowledge
from pipeemb.meta.reading import read_knowledge, shipped_knowledge

__all__ = ["Knowledge", "merge_knowledge", "read_knowledge", "shipped_knowledge", "write_knowledge"]
