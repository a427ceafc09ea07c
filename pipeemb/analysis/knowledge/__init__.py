"""The culling paper's analyses of a knowledge base (its sections 5.2 to 5.4), each a function to a table."""

from pipeemb.analysis.knowledge.agreement import base_agreement, component_agreement, oracle_agreement
from pipeemb.analysis.knowledge.catalogue import ANALYSES, Analysis
from pipeemb.analysis.knowledge.expectation import cullings, expected_losses, normalised_scores
from pipeemb.analysis.knowledge.groups import best_groups, hit_probabilities, read_welch, welch_matrices
from pipeemb.analysis.knowledge.overview import NotApplicable, challenges, components, counts, ranks, times

__all__ = [
    "ANALYSES",
    "Analysis",
    "NotApplicable",
    "base_agreement",
    "best_groups",
    "challenges",
    "component_agreement",
    "components",
    "counts",
    "cullings",
    "expected_losses",
    "hit_probabilities",
    "normalised_scores",
    "oracle_agreement",
    "ranks",
    "read_welch",
    "times",
    "welch_matrices",
]
