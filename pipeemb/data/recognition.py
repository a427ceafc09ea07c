"""Whether a dataset is the one that a signature was taken from, or a part or a superset of it."""

import numpy as np

from pipeemb.data.dataset import Dataset
from pipeemb.data.signature import (
    QUANTILES,
    Signature,
    class_shares,
    numeric_form,
    row_keys,
    shares_below,
    slots,
    sorted_columns,
)

_BY_CHANCE = 1e-7  # how rarely unrelated rows may look shared
_COLUMN_ERRORS = 3.5  # standard errors within which a column agrees
_TYPICAL_ERRORS = 2.0
_AGREEING_COLUMNS = 0.75
_FEWEST_KINDS, _MOST_KINDS = 3, 40
_SHARE_STEP = 1 / 255  # as shares are stored


class Recogniser:
    """Holds what is compared of one dataset, so that many signatures are checked quickly."""

    def __init__(self, data: Dataset) -> None:
        values = numeric_form(data)
        self._rows = values.shape[0]
        self._keys = np.unique(row_keys(values))
        self._columns = sorted_columns(values)
        self._class_shares = class_shares(data)

    def matches(self, signature: str) -> bool:
        """Either kind of evidence is enough where it is distinctive, and otherwise both are needed.

        Rows of few different values, such as bits, resemble those of other data, and so do columns
        that all have one distribution, such as noise.
        """
        known = Signature.from_text(signature)
        shares_rows = self._shares_rows(known)
        varied = len(self._keys) > self._rows / 2 and known.bits.sum() * known.thinning > known.rows / 4
        if shares_rows and (varied or not (len(known.probes) or len(self._columns))):
            return True
        errors = self._paired_errors(known)
        agree = errors < _COLUMN_ERRORS
        if agree.sum() < max(1, _AGREEING_COLUMNS * max(len(errors), len(known.probes))):
            return False
        kinds = self._kinds(known, self._columns[agree])
        # The more kinds of column agree, the more columns may have been changed.
        changed = min(len(errors), len(known.probes)) - agree.sum()
        close = np.median(errors) < _TYPICAL_ERRORS and changed <= max(kinds // 4, len(errors) // 25)
        return bool(close and (shares_rows or kinds >= _FEWEST_KINDS))

    def has_same_classes(self, signature: str) -> bool:
        """Whether the classes have about the known shares, as they would not with another target column."""
        known = Signature.from_text(signature)
        size = max(len(known.class_shares), len(self._class_shares))
        theirs, ours = (np.pad(s, (0, size - len(s))) for s in (known.class_shares, self._class_shares))
        return bool(self._errors(ours, theirs, known).max() < _COLUMN_ERRORS)

    def _shares_rows(self, known: Signature) -> bool:
        from scipy.special import bdtrc

        found = known.bits[slots(self._keys, known.thinning, len(known.bits))]
        return bool(bdtrc(found.sum() - 1, len(found), known.bits.mean()) < _BY_CHANCE)

    def _errors(self, ours: np.ndarray, theirs: np.ndarray, known: Signature) -> np.ndarray:
        """Differences between shares, in standard errors."""
        sampling = 1 / self._rows + 1 / known.rows
        middle = np.clip((ours + theirs) / 2, 0.02, 0.98)
        return np.maximum(abs(ours - theirs) - _SHARE_STEP, 0) / np.sqrt(middle * (1 - middle) * sampling)

    def _distances(self, known: Signature) -> np.ndarray:
        """Shape (columns, known columns): how far each column is from having each known distribution."""
        rows = []
        for column in self._columns:
            probes = known.probes
            # A probe is a quantile of the known column, which bounds the share strictly below it too.
            at_most, below = shares_below(column, probes), shares_below(column, probes, "left")
            excess = self._errors(np.maximum(below, QUANTILES), QUANTILES, known)
            rows.append(np.maximum(self._errors(at_most, known.shares, known), excess).max(axis=1))
        return np.array(rows)

    def _paired_errors(self, known: Signature) -> np.ndarray:
        """For each of our columns, its distance from the known one that it pairs off with."""
        errors, widths = np.full(len(self._columns), np.inf), (len(self._columns), len(known.probes))
        if min(widths) >= max(1, _AGREEING_COLUMNS * max(widths)):
            from scipy.optimize import linear_sum_assignment

            distances = self._distances(known)
            ours, theirs = linear_sum_assignment(np.minimum(distances, 2 * _COLUMN_ERRORS) ** 2)
            errors[ours] = distances[ours, theirs]
        return errors

    def _kinds(self, known: Signature, columns: np.ndarray) -> int:
        """How many clearly different distributions these columns have."""
        kinds: list[np.ndarray] = []
        for column in columns:
            probes = column[:: max(1, len(column) // 20)]
            own = shares_below(column, probes)
            gaps = (self._errors(shares_below(kind, probes), own, known).max() for kind in kinds)
            if len(kinds) < _MOST_KINDS and all(gap > 2 * _COLUMN_ERRORS for gap in gaps):
                kinds.append(column)
        return len(kinds)
