"""A few training rows, on which the validity check tries a step whose signs no rule can foresee."""

import warnings
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy import sparse

from pipeemb.evaluate.calls import Call, build

_MOST_ROWS, _MOST_COLUMNS = 200, 500  # so that a try takes milliseconds on any dataset
_DRAWS = 3


@dataclass(frozen=True)
class Sample:
    X: np.ndarray
    calls: tuple[Call, ...] = ()  # the steps that it has passed, which run only if they are asked for
    answers: dict[str, int] = field(default_factory=dict)

    @classmethod
    def of(cls, X: Any, rows: np.ndarray) -> "Sample | None":
        if X.shape[1] > _MOST_COLUMNS:
            return None
        part = X[np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]]
        return cls(part.toarray() if sparse.issparse(part) else part)

    def through(self, call: Call) -> "Sample":
        return replace(self, calls=(*self.calls, call))

    def negatives_per_row(self) -> int:
        """How many negative values an average row holds after the steps, under the least of a few seeds."""
        key = repr(self.calls)
        if key not in self.answers:
            with warnings.catch_warnings(action="ignore"):
                try:
                    self.answers[key] = self._count()
                except (ValueError, TypeError):
                    self.answers[key] = 0
        return self.answers[key]

    def _count(self) -> int:
        X, least = self.X, np.inf
        for call in self.calls[:-1]:
            X = build(call).fit_transform(X)
        for seed in range(_DRAWS):
            output = build(self.calls[-1]).set_params(random_state=seed).fit_transform(X)
            # Rounding errors have a sign too, but not one to rely on.
            least = min(least, np.count_nonzero(output < -1e-9) / len(X))
            if least < 1:
                break
        return int(least)
