"""All the analyses by name, on one knowledge base with one set of options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from pipeemb.analysis.knowledge import agreement, expectation, groups, overview
from pipeemb.analysis.knowledge.overview import NotApplicable
from pipeemb.culling import Culling
from pipeemb.errors import unknown
from pipeemb.files import PathLike
from pipeemb.importers import load_space
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.regret import require_k

PAPER_KS = (1, 4, 8, 10, 19)
_WEKA_META_PREDICTORS = (
    "AdaBoostM1",
    "AttributeSelectedClassifier",
    "Bagging",
    "ClassificationViaRegression",
    "LogitBoost",
    "MultiClassClassifier",
    "RandomSubSpace",
    "Vote",
)


@dataclass(frozen=True)
class Analysis:
    """`table(name)` gives any of `ANALYSES`, or raises `NotApplicable` with what the knowledge lacks."""

    knowledge: Knowledge
    against: Knowledge | None = None
    ks: Sequence[int] = ()  # by default the paper's, as far as there are predictors
    welch: PathLike | None = None  # published matrices, for a table of means
    meta_predictors: Sequence[str] = ()  # by default those of `broad`, or of the paper
    landmarkers: Sequence[str] = ()
    landmarks_from: Knowledge | None = None
    include_target: bool = False

    def __post_init__(self) -> None:
        for k in self.ks:
            require_k(k, len(self.knowledge.predictors))
        for name in set(self.meta_predictors) - set(self.knowledge.predictors):
            raise unknown("meta-predictor", name, self.knowledge.predictors)

    def table(self, name: str) -> pd.DataFrame:
        if name not in ANALYSES:
            raise unknown("analysis", name, ANALYSES)
        return ANALYSES[name](self)

    @cached_property
    def matrices(self) -> pd.DataFrame:
        if self.welch:
            return groups.read_welch(self.welch, self.knowledge)
        return groups.welch_matrices(self.knowledge)

    @cached_property
    def _groups(self) -> pd.DataFrame:
        return groups.best_groups(self.knowledge, self.matrices)

    @cached_property
    def _ks(self) -> list[int]:
        return sorted(set(self.ks)) or [k for k in PAPER_KS if k < len(self.knowledge.predictors)] or [1]

    @cached_property
    def _cullings(self) -> dict[str, dict[str, Culling]]:
        return expectation.cullings(
            self.knowledge,
            landmarkers=self.landmarkers or None,
            landmarks_from=self.landmarks_from,
            include_target=self.include_target,
        )

    def _expected(self, *more: int) -> pd.DataFrame:
        return expectation.expected_losses(self.knowledge, self._cullings, [*self._ks, *more])

    def _bases(self) -> pd.DataFrame:
        if self.against is None:
            raise NotApplicable("This needs a second knowledge base. Give one with --against.")
        held = set(self.knowledge.predictors)
        known = (self.meta_predictors, _WEKA_META_PREDICTORS, load_space("broad").meta_predictors)
        meta = next((names for names in known if names and held >= set(names)), ())
        return agreement.base_agreement(self.knowledge, self.against, meta)


def _flat(table: pd.DataFrame) -> pd.DataFrame:
    return table.rename_axis(columns=None).reset_index()


ANALYSES: dict[str, Callable[[Analysis], pd.DataFrame]] = {
    "counts": lambda on: _flat(overview.counts(on.knowledge)),
    "times": lambda on: _flat(overview.times(on.knowledge)),
    "ranks": lambda on: _flat(overview.ranks(on.knowledge)),
    "components": lambda on: overview.components(on.knowledge),
    "component-ranks": lambda on: agreement.component_agreement(on.knowledge),
    "bases": Analysis._bases,
    "challenge": lambda on: overview.challenges(on.knowledge),
    "welch": lambda on: _flat(on.matrices),
    "groups": lambda on: on._groups,
    "hits": lambda on: groups.hit_probabilities(on.knowledge, on._groups, on._ks),
    "oracle": lambda on: agreement.oracle_agreement(on.knowledge, on._cullings),
    "expected": lambda on: on._expected(len(on.knowledge.predictors)),
    "normalised": lambda on: expectation.normalised_scores(on._expected()),
}
