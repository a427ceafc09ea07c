"""Exact tree-edit distance between pipelines, or between any ordered trees."""

from pipeemb.distance.matrix import affordable, distance_matrix, pair_seconds, tree_distances
from pipeemb.distance.packed import COSTS, PackedTrees

__all__ = ["COSTS", "PackedTrees", "affordable", "distance_matrix", "pair_seconds", "tree_distances"]
