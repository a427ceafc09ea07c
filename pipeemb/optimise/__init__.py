"""Searching a space for the best pipeline on a dataset."""

from pipeemb.optimise.searcher import Searcher
from pipeemb.optimise.single import search

__all__ = ["Searcher", "search"]
