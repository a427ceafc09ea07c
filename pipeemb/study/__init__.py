"""A resumable grid of datasets, strategies and seeds, read from a TOML file."""

from pipeemb.study.cost import estimate_cost
from pipeemb.study.design import Design, read_design
from pipeemb.study.ledger import read_results
from pipeemb.study.running import run_study

__all__ = ["Design", "estimate_cost", "read_design", "read_results", "run_study"]
