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
from pipeemb.data.tasks import Task, strata
from pipeemb.progress import note

HANDFUL = 10  # an id with no more values, such as a store's, is a category, unless it is someone's
_MANY = 20
_FEWEST_CODES = 5
_FEWEST_IN_STEP = 50  # fewer values at even steps, other than 1, may be the settings of an experiment
_NEARLY_ALL = 0.9
_MOST_MEASURES = 25
_MOSTLY, _BARELY = 0.5, 0.15  # shares of a variance that may be left among the rows of one individual
_CODE = re.compile(r"[^\W\d]+[-_ ]?\d[\w-]*|[\da-fA-F-]{8,}|\S+@\S+")
_VISIT = (
    r"(?i)(?<![a-z])((v|visit|t|tp|d|day|w|wk|week|month|ses|session|rep|run|trial|scan|fu)[-_ ]?\d+"
    r"|baseline|bl|screening|pre|post|follow[-_ ]?up|left|right)$"
)
_LAST_PART = r"(?i)(?<=[-_ ./])([^-_ ./]+)(?:\.[a-z][a-z\d]{1,3}(?:\.gz)?)?$"  # with a file's extension


class Verdict(NamedTuple):
    why: str  # completes "left out column 'x', which"
    is_group: bool  # whether rows that share a value belong together
    is_individual: bool = False  # and do so however few the values are
    suffix: str | None = None  # the pattern of an id's end that says only which visit this is


_ROW_ID = Verdict("only identifies the rows", True)
_GROUP_ID = Verdict("identifies the groups", True)
_INDIVIDUAL_ID = _GROUP_ID._replace(is_individual=True)


def id_values(column: pd.Series) -> pd.Series:
    """Text, missing where there is no id. It is not made a number, which would blur a long one."""
    labels = as_labels(column)
    return labels.mask(labels.isin([label for label in labels.dropna().unique() if is_gap(label)]))


def id_keys(column: pd.Series, suffix: str | None = None) -> pd.Series:
    """Whom each row belongs to. Case and padding play no part, so `P-01` is `p1`, and `001` is `1.0`."""
    values = id_values(column)
    keys = pd.Series(values.dropna().unique(), values.dropna().unique(), object).str.casefold()
    if suffix:
        keys = keys.str.replace(suffix, "", regex=True).str.rstrip("-_ ./")
    padding = r"(?<![\d.,])0+(?=\d)|(?<=[^\W\d])[-_ ](?=\d)|(?<=\d)\.0$"
    values = values.ffill() if _heads_rows(values) else values
    return values.map(keys.str.replace(padding, "", regex=True)).astype(object)


def written_once(column: pd.Series, name: str, is_first: bool) -> Verdict | None:
    """For an id that stands only in the first of its rows, as in a spreadsheet's merged cells."""
    is_named = names.may_name_an_id(name) or names.names_an_individual(name)
    if not ((is_named or is_first) and _heads_rows(values := id_values(column))):
        return None
    is_id = is_named or (_are_codes(values.dropna()) and not names.names_a_predictor(name))
    return _INDIVIDUAL_ID if is_id and not _has_fractions(values) else None


def _heads_rows(values: pd.Series) -> bool:
    heads = values.count()
    is_sparse = 1 < heads <= len(values) * 2 / 3
    return bool(is_sparse and pd.notna(values.iloc[0]) and values.nunique() >= _NEARLY_ALL * heads)


def _has_fractions(values: pd.Series) -> bool:
    return bool(values.dropna().str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any())


def _are_codes(values: pd.Series | np.ndarray) -> bool:
    return all(_CODE.fullmatch(str(value)) for value in pd.unique(values)[:200])


class Judge:
    """Judges the columns of one table of labelled rows."""

    def __init__(self, table: pd.DataFrame, targets: list[str], y: np.ndarray, task: Task) -> None:
        self._table, self._targets, self._y = table, targets, strata(y, task)
        # Ranks, so that a few extreme rows decide nothing.
        self._target = pd.Series(y).rank().to_frame() if task == "regression" else None

    @cached_property
    def _measures(self) -> pd.DataFrame:
        """The ranks of some features that hold measurements."""
        found: dict[str, pd.Series] = {}
        for name in self._table.columns.difference(self._targets, sort=False)[: 4 * _MOST_MEASURES]:
            codes, cells = pd.factorize(self._table[name])
            if len(cells) > HANDFUL and len(found) < _MOST_MEASURES and not names.may_name_an_id(name):
                numbers = pd.to_numeric(pd.Series(cells.astype(str)).str.replace(",", "."), errors="coerce")
                if numbers.nunique() > max(HANDFUL, len(cells) / 2):
                    found[name] = pd.Series(np.append(numbers, np.nan)[codes]).rank()
        return pd.DataFrame(found, range(len(self._table)))

    @cached_property
    def _originals(self) -> np.ndarray:
        """Copies of whole rows are set aside, as they repeat every column's values."""
        cells = self._table.to_numpy(object)
        return ~pd.Series([hash(repr(row)) for row in cells.tolist()]).duplicated().to_numpy()

    def _profile(self, column: pd.Series) -> "_Profile":
        rows = column.notna().to_numpy() & self._originals
        return _Profile(column[rows], self._y[rows], rows)

    def _target_within(self, profile: "_Profile") -> "_Spread":
        return profile.classes_within if self._target is None else profile.within(self._target)

    def _features_within(self, name: str, profile: "_Profile") -> "_Spread":
        others = self._measures.drop(columns=name, errors="ignore")
        return profile.within(others) if others.shape[1] > 1 else _Spread(1, False)

    def with_visits(self, name: str, verdict: Verdict) -> Verdict:
        """An id such as P01_v3 names an individual, and then a visit."""
        values = id_values(self._table[name])
        ids = pd.Series(values.dropna().unique(), dtype=object)
        for suffix in (_VISIT, _LAST_PART):
            ends = ids.str.extract(suffix)[0]
            if ends.count() <= len(ids) / 2 or ends.nunique() > len(ids) / 3:
                continue
            profile = self._profile(id_keys(values, suffix))
            if self._target is None and profile.tells and profile.count <= profile.class_count:
                continue  # as cat_001.png and dog_001.png, which begin with the class
            # Any other end may number the individuals of a site, so the rows must be alike.
            if profile.count > 2 and (
                suffix == _VISIT
                or min(self._target_within(profile), self._features_within(name, profile)).share < _BARELY
            ):
                return _INDIVIDUAL_ID._replace(suffix=suffix)
        return verdict

    def by_name(self, name: str, suspected: bool = False) -> Verdict | None:
        """From the cells as they were written, which need not make sense as numbers."""
        may_be_id = suspected or names.may_name_an_id(name)
        if not (may_be_id or names.names_an_individual(name)):
            return None
        values = id_values(self._table[name])
        if _has_fractions(values):
            return None
        if names.may_count_people(name) and values.dropna().str.fullmatch(r"1?\d").all():
            # A party's size comes unevenly, or moves the target steadily. A person's number does neither.
            sizes = self._profile(values.astype(float))
            target = self._target_within(sizes)
            is_steady = target.share < _NEARLY_ALL and not (target.jumps or sizes.tells)
            if sizes.count < 2:
                return None
            rows = values.value_counts()
            is_regular = sizes.is_even or (sizes.in_runs and rows.max() < 3 * rows.min())
            if sizes.count < sizes.rows and (is_steady or not is_regular):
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
        if (count := column.nunique()) < (4 if names.names_an_individual(name) else _FEWEST_CODES):
            return None
        if count < _MANY:
            verdict = None if is_numeric else self._of_few_labels(name, column)
        else:
            verdict = (self._of_numbers if is_numeric else self._of_labels)(name, self._profile(column))
        return verdict or (_INDIVIDUAL_ID if self._have_alike_rows(name, column) else None)

    def _have_alike_rows(self, name: str, column: pd.Series) -> bool:
        """Whether the values are individuals, as the target or the features barely vary within each.

        A category may do that too, so the less the name and the values suggest an id, the more it takes.
        """
        if names.names_a_predictor(name):
            return False
        values, is_someone = column.dropna().unique(), names.names_an_individual(name)
        if column.dtype != float and all(str(value).isdecimal() for value in values):
            column, values = column.astype(float), np.array(values, float)
        is_many, is_named = len(values) > HANDFUL, is_someone or names.may_name_an_id(name)
        if are_numbers := column.dtype == float:
            low, high = values.min(), values.max()
            is_serial = high - low < 1.2 * len(values) and (low in (0, 1) or low >= 100)
            is_long = low >= 10_000 and high < 10 * low and name == self._table.columns[0]
            if not (is_named or is_serial or is_long):
                return False
        is_coded = is_named or (not are_numbers and _are_codes(values))
        profile = self._profile(column)

        def settles(spread: _Spread, share: float) -> bool:
            # Close values of a measurement have alike rows too. Close ids do not.
            return spread.share < share and (spread.jumps or not are_numbers)

        target = self._target_within(profile)
        if is_someone and (is_many or are_numbers or not names.may_head_kinds(name)):
            return settles(target, _MOSTLY) or settles(self._features_within(name, profile), _MOSTLY)
        if is_coded and is_many:
            return settles(target, _BARELY) or settles(self._features_within(name, profile), _BARELY)
        is_settled = target.share < _BARELY or profile.tells
        if not is_settled or (self._target is None and profile.count < 2 * profile.class_count):
            return False
        are_alike = settles(self._features_within(name, profile), _BARELY)
        if are_alike and not are_numbers and (is_someone or not (is_coded or len(values) >= _MANY)):
            # Nothing tells a few names from a few species.
            note(
                f"The rows of one {name!r} are nearly alike. If it names individuals, give --group (group=)."
            )
            return False
        return are_alike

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
        are_codes = _are_codes(profile.values)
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
    if names.tags_an_individual(name) or (profile.count > 2 and _are_codes(profile.values)):
        return True
    is_person, are_numbers = names.names_a_person(name), all(map(str.isdecimal, sample))
    if profile.count == 2 or not (is_person or are_numbers):
        return False
    if is_person and (are_numbers or profile.count > HANDFUL or not names.may_head_kinds(name)):
        return True
    is_regular = profile.in_runs or (profile.is_even and profile.count < profile.rows / 2)
    return profile.tells or (are_numbers and is_regular)


class _Spread(NamedTuple):
    share: float  # of a variance, that is left among the rows of one value
    jumps: bool  # whether the mean changes from one value to the next about as much as at random


class _Profile:
    """How the values of a column repeat."""

    def __init__(self, values: pd.Series, y: np.ndarray, places: np.ndarray) -> None:
        self.values, self.rows, self._places = values.to_numpy(), len(values), places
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
        return self.classes_within.share < 0.25

    @cached_property
    def classes_within(self) -> _Spread:
        if not self._repeats or self.class_count < 2:
            return _Spread(1, False)
        cells = np.unique(self._codes * (self._classes.max() + 1) + self._classes, return_inverse=True)[1]
        fellows, agreeing = self._sizes[self._codes] - 1, np.bincount(cells)[cells] - 1
        disagreement = 1 - np.mean(agreeing[fellows > 0] / fellows[fellows > 0])
        share = disagreement / (1 - self._agreement_by_chance)
        if share > _NEARLY_ALL:
            return _Spread(share, False)
        commonest = np.argsort(-np.bincount(self._classes))[:HANDFUL]
        return _Spread(
            share, _jump(pd.DataFrame(self._classes[:, None] == commonest).groupby(self._codes).mean())
        )

    def within(self, numbers: pd.DataFrame) -> _Spread:
        """For the median one of these columns, which have all of the table's rows."""
        numbers = numbers[self._places]
        if not self._repeats or self.rows < 1.5 * self.count:
            return _Spread(1, False)
        groups = numbers.groupby(self._codes)
        fellows = (groups.count() - 1).clip(lower=0)
        shares = (groups.var() * fellows).sum() / fellows.sum() / numbers.var()
        return _Spread(shares.fillna(1).median(), _jump(groups.mean()))

    @property
    def class_jumps(self) -> bool:
        """Whether the class changes from one value to the next about as often as at random."""
        classes = self._classes[np.unique(self._codes, return_index=True)[1]]
        return bool(np.mean(np.diff(classes) != 0) > 0.5 * (1 - self._agreement_by_chance))


def _jump(means: pd.DataFrame) -> bool:
    """Whether neighbouring rows differ at least half as much as any two do."""
    return bool((means.diff() ** 2).mean().sum() > means.var(ddof=0).sum())
