"""Searching a space for the best pipeline on a dataset."""

from pipeemb.optimise.searcher import Result, Searcher
from pipeemb.optimise.single import search

__all__ = ["Result", "Searcher", "search"]
