"""Optimisers compared over tasks and seeds: who wins and when, where each goes, and what the tasks share."""

from pipeemb.analysis.benchmark.result import Benchmark
from pipeemb.analysis.benchmark.roster import is_benchmark, roster

__all__ = ["Benchmark", "is_benchmark", "roster"]
