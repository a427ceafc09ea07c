"""The space of a run's own trees, for which nobody wrote a grammar."""

from pipeemb.space.trees.anatomy import Anatomy, anatomy
from pipeemb.space.trees.tree_space import TreeSpace

__all__ = ["Anatomy", "TreeSpace", "anatomy"]
