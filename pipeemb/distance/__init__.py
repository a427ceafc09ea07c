"""Exact tree-edit distance between pipelines, or between any ordered trees."""

from pipeemb.distance.forest import COSTS, Forest
from pipeemb.distance.matrix import affordable, distance_matrix, pair_seconds, tree_distances

__all__ = ["COSTS", "Forest", "affordable", "distance_matrix", "pair_seconds", "tree_distances"]
