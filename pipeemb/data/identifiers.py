"""Columns that say who or what a row is, and nothing about it: ids and free text.

As features they give the class away. Rows that share an id also belong on one side of every split.
"""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.data import names
from pipeemb.data.cells import is_gap
from pipeemb.data.columns import as_labels

HANDFUL = 10  # an id with no more values, such as a store's, is a category, unless it is someone's
_MANY = 20
_FEWEST_CODES = 5
_FEWEST_IN_STEP = 50  # fewer values at even steps, other than 1, may be the settings of an experiment
_NEARLY_ALL = 0.9
_CODE = re.compile(r"[^\W\d]+[-_ ]?\d[\w-]*|[\da-fA-F-]{8,}|\S+@\S+")


class Verdict(NamedTuple):
    why: str  # completes "left out column 'x', which"
    is_group: bool  # whether rows that share a value belong together
    is_individual: bool = False  # and do so however few the values are


_ROW_ID = Verdict("only identifies the rows", True)
_GROUP_ID = Verdict("identifies the groups", True)
_INDIVIDUAL_ID = _GROUP_ID._replace(is_individual=True)


def id_values(column: pd.Series) -> pd.Series:
    """Text, missing where there is no id. It is not made a number, which would blur a long one."""
    labels = as_labels(column)
    return labels.mask(labels.isin([label for label in labels.dropna().unique() if is_gap(label)]))


class Judge:
    """Judges the columns of one table of labelled rows."""

    def __init__(self, table: pd.DataFrame, y: np.ndarray) -> None:
        self._table, self._y = table, y

    @cached_property
    def _originals(self) -> np.ndarray:
        """Copies of whole rows are set aside, as they repeat every column's values."""
        cells = self._table.to_numpy(object)
        return ~pd.Series([hash(repr(row)) for row in cells.tolist()]).duplicated().to_numpy()

    def _profile(self, column: pd.Series) -> "_Profile":
        rows = column.notna().to_numpy() & self._originals
        return _Profile(column[rows], self._y[rows])

    def by_name(self, name: str, suspected: bool = False) -> Verdict | None:
        """From the cells as they were written, which need not make sense as numbers."""
        may_be_id = suspected or names.may_name_an_id(name)
        if not (may_be_id or names.names_an_individual(name)):
            return None
        values = id_values(self._table[name])
        if values.dropna().str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any():
            return None
        profile = self._profile(values)
        is_individual = _are_individuals(name, profile)
        is_unique = profile.count >= _NEARLY_ALL * profile.rows and (
            profile.count > HANDFUL or values.is_unique
        )
        if is_unique and (may_be_id or is_individual):
            return _ROW_ID._replace(is_individual=is_individual)
        if is_individual:
            return _INDIVIDUAL_ID
        if not names.names_an_id(name) or profile.count <= HANDFUL:
            return None
        return _GROUP_ID if profile.count >= _MANY or names.names_a_person(name) or profile.tells else None

    def by_content(self, name: str, column: pd.Series) -> Verdict | None:
        """From numbers, or from labels."""
        is_numeric = column.dtype == float
        if is_numeric and ((column.to_numpy() % 1 > 0).any() or names.names_a_quantity(name)):
            return None
        if (count := column.nunique()) < _MANY:
            return None if is_numeric or count < _FEWEST_CODES else self._of_few_labels(name, column)
        profile = self._profile(column)
        return self._of_numbers(name, profile) if is_numeric else self._of_labels(name, profile)

    def _of_numbers(self, name: str, profile: "_Profile") -> Verdict | None:
        steps = np.diff(np.unique(profile.values))
        step = np.median(steps)
        counts = np.mean(steps == step) > 0.8
        # Measurements that lay this close together would often coincide. A counter's values hardly ever do.
        by_chance = profile.count / 2 * max(np.mean(steps == 1), np.log(2) / step)
        if counts and profile.count >= _FEWEST_IN_STEP:
            by_chance = profile.count / 2
        if by_chance > 14 and profile.rows - profile.count < by_chance / 5:
            return _ROW_ID
        is_first, is_named = name == self._table.columns[0], names.may_name_an_id(name)
        lowest, highest = profile.values.min(), profile.values.max()
        is_code = lowest >= 10_000 and len(f"{lowest:.0f}") == len(f"{highest:.0f}")
        if names.names_a_kind(name) or not (is_first or is_named or counts or is_code):
            return None
        if profile.in_runs and (is_named or (is_first and counts)):
            return _GROUP_ID
        # A measurement may also settle the class. Then close values have the same one, and counts are uneven.
        jumps = profile.class_jumps and not profile.is_smooth
        is_like_id = is_named or profile.in_runs or (is_first and profile.is_even) or jumps
        return _GROUP_ID if is_like_id and profile.tells else None

    def _of_few_labels(self, name: str, column: pd.Series) -> Verdict | None:
        """Numbered codes, such as m1 to m12, that settle the class though each class has several."""
        stems = {re.sub(r"\d+$", "#", str(value)) for value in column.dropna().unique()}
        is_other = names.names_a_kind(name) or names.names_a_quantity(name) or names.names_a_setting(name)
        if len(stems) > 1 or not re.fullmatch(r"[^\W\d]+[-_ ]?#", stems.pop()) or is_other:
            return None
        profile = self._profile(column)
        return _INDIVIDUAL_ID if profile.tells and profile.count >= 2 * profile.class_count else None

    def _of_labels(self, name: str, profile: "_Profile") -> Verdict | None:
        sample = [str(value) for value in pd.unique(profile.values)[:200]]
        are_addresses = sum("@" in value for value in sample) > _NEARLY_ALL * len(sample)
        is_prose = np.mean([len(value) for value in sample]) > 25
        if profile.count > (0.5 if is_prose or profile.count > 200 else 0.8) * profile.rows:
            return Verdict("is free text or an id, different in most rows", are_addresses or profile.tells)
        if names.names_a_kind(name) or names.names_a_quantity(name):
            return None
        are_codes = all(map(_CODE.fullmatch, sample))
        if are_addresses or (are_codes and names.names_a_thing(name)):
            return _GROUP_ID
        is_coded = are_codes or names.may_name_an_id(name)
        return _GROUP_ID if is_coded + profile.in_runs + profile.tells >= 2 else None


def _are_individuals(name: str, profile: "_Profile") -> bool:
    """Under a bare noun, the values may be kinds, flags or counts: school subjects, or fish caught."""
    sample = [str(value) for value in pd.unique(profile.values)[:200]]
    is_named = names.names_an_individual(name) or all("@" in value for value in sample)
    if profile.count < 2 or not is_named:
        return False
    if names.tags_an_individual(name) or (profile.count > 2 and all(map(_CODE.fullmatch, sample))):
        return True
    is_person, are_numbers = names.names_a_person(name), all(map(str.isdecimal, sample))
    if profile.count == 2 or not (is_person or are_numbers):
        return False
    if is_person and (are_numbers or profile.count > HANDFUL or not names.may_head_kinds(name)):
        return True
    is_regular = profile.in_runs or (profile.is_even and profile.count < profile.rows / 2)
    return profile.tells or (are_numbers and is_regular)


class _Profile:
    """How the values of a column repeat."""

    def __init__(self, values: pd.Series, y: np.ndarray) -> None:
        self.values, self.rows = values.to_numpy(), len(values)
        self._codes, self._classes = pd.factorize(values, sort=True)[0], pd.factorize(y)[0]
        self._sizes = np.bincount(self._codes)
        self.count = len(self._sizes)
        self._repeats = np.count_nonzero(self._sizes > 1) >= min(self.count, HANDFUL)
        self.class_count = len(np.unique(self._classes))

    @property
    def in_runs(self) -> bool:
        """Whether the rows of each value stand together in the table."""
        runs = 1 + np.count_nonzero(np.diff(self._codes))
        return bool(self._repeats and runs <= 1.1 * self.count and self.rows >= 1.5 * self.count)

    @property
    def is_even(self) -> bool:
        """Whether the values have more nearly the same number of rows than chance would give them."""
        return bool(self._sizes.var() < self._sizes.mean() / 4)

    @property
    def is_smooth(self) -> bool:
        """Whether a value has about as many rows as the next, as in a histogram. An id's are unrelated."""
        logs = np.log(self._sizes)
        return bool(np.mean(np.diff(logs) ** 2) < logs.var())

    @property
    def _agreement_by_chance(self) -> float:
        return float(np.sum((np.bincount(self._classes) / self.rows) ** 2))

    @property
    def tells(self) -> bool:
        """Whether rows of one value nearly always have one class."""
        if not self._repeats:
            return False
        cells = np.unique(self._codes * (self._classes.max() + 1) + self._classes, return_inverse=True)[1]
        fellows, agreeing = self._sizes[self._codes] - 1, np.bincount(cells)[cells] - 1
        disagreement = 1 - np.mean(agreeing[fellows > 0] / fellows[fellows > 0])
        return bool(disagreement < 0.25 * (1 - self._agreement_by_chance))

    @property
    def class_jumps(self) -> bool:
        """Whether the class changes from one value to the next about as often as at random."""
        classes = self._classes[np.unique(self._codes, return_index=True)[1]]
        return bool(np.mean(np.diff(classes) != 0) > 0.5 * (1 - self._agreement_by_chance))
