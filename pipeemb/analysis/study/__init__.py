"""The culling paper's section 5.5, from a table with a row per run."""

from pipeemb.analysis.study.ranking import RankTest, rank_test, strategy_ranks
from pipeemb.analysis.study.tables import Findings, findings, summarise

__all__ = ["Findings", "RankTest", "findings", "rank_test", "strategy_ranks", "summarise"]
