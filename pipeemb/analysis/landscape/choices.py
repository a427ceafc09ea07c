"""The pipelines' choices as columns, for saying which of them matter and where the good ones lie."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space

ABSENT = "(none)"


@dataclass(frozen=True)
class Choice:
    """One step or parameter. Where it applies, a pipeline has either a number or a word."""

    name: str
    numbers: np.ndarray  # NaN for a word, and where it does not apply
    words: np.ndarray  # indices into `vocabulary`, or -1
    vocabulary: list[str]
    picks_component: bool

    @property
    def applies(self) -> np.ndarray:
        return (self.words >= 0) | np.isfinite(self.numbers)

    def cuts(self, groups: int) -> np.ndarray:
        """The lowest number of each group but the first. Groups are single values, or else equally full."""
        numbers = self.numbers[np.isfinite(self.numbers)]
        distinct = np.unique(numbers)
        if len(distinct) > groups:
            distinct = np.unique(np.quantile(numbers, np.arange(groups) / groups, method="higher"))
        return distinct[1:]


def choices_of(pipelines: Sequence[Pipeline], space: Space) -> list[Choice]:
    """The choices that vary. Leaving out a step is a value of its role."""
    table = pd.DataFrame([pipeline.settings() for pipeline in pipelines], dtype=object)
    found = []
    for name in sorted(table.columns):
        column = table[name].fillna(ABSENT) if name in space.roles else table[name]
        if column.nunique() > 1:
            numbers = pd.to_numeric(column, errors="coerce").to_numpy(float)
            numbers = np.where(np.isfinite(numbers), numbers, np.nan)
            words, vocabulary = pd.factorize(column.where(np.isnan(numbers)), sort=True)
            picks = name in space.roles or name == space.predictor_parameter
            found.append(Choice(name, numbers, words, list(vocabulary), picks))
    return found


def span(numbers: np.ndarray) -> str:
    low, high = (f"{value:.6g}" for value in (numbers.min(), numbers.max()))
    return low if low == high else f"{low} to {high}"
