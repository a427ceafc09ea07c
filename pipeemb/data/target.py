"""The target's columns as labels or as numbers, and the task that they set."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.data import columns
from pipeemb.data.cells import is_gap, is_number, one_spelling
from pipeemb.data.dataset import Dataset
from pipeemb.data.features import quantity
from pipeemb.data.names import names_a_kind, names_a_quantity, names_a_tally
from pipeemb.data.origin import Origin
from pipeemb.data.sources import BUNDLED, Source
from pipeemb.data.tasks import Task
from pipeemb.errors import PipeembError
from pipeemb.progress import note


class Target(NamedTuple):
    y: np.ndarray
    labelled: np.ndarray  # which of the source's rows have one
    origin: Origin


def task_of(source: Source, targets: list[str], asked: Task | None) -> Task:
    """Regression where that is asked for, or where the target is plainly a quantity."""
    if len(targets) > 1 and asked == "regression":
        raise PipeembError(f"{source.where}: regression has one target column, not {len(targets)}.")
    if asked or len(targets) > 1 or source.declares(targets[0]):
        return asked or "classification"
    labels = columns.as_labels(source.column(targets[0])).dropna()
    labels = labels[~labels.isin([word for word in labels.unique() if is_gap(word)])]
    if not columns.is_quantity(labels, targets[0]):
        name, values = targets[0], labels.unique()
        is_doubtful = len(values) > (2 if names_a_quantity(name) or names_a_tally(name) else 3)
        if (
            is_doubtful
            and all(map(is_number, values))
            and not (names_a_kind(name) or source.where in BUNDLED)
        ):
            note(
                f"{source.where}: the {len(values)} numbers in the target {name!r} are taken for classes. "
                "If they are a quantity, give --task regression (task=)."
            )
        return "classification"
    note(
        f"{source.where}: the target {targets[0]!r} is a quantity, with {labels.nunique():,} different "
        "numbers, so the task is regression. If they are classes, give --task classification (task=)."
    )
    return "regression"


def read_target(
    source: Source, targets: list[str], task: Task, decimal: str | None, like: Dataset | None = None
) -> Target:
    """`like` is the training data, where the source holds its test rows."""
    name, gaps, form = targets[0], tuple[str, ...](), None
    if len(targets) > 1:
        labels = written = columns.combine_indicators([source.column(each) for each in targets], source.where)
    else:
        labels = written = columns.as_labels(source.column(name))
        known = np.unique(like.y).astype(str).tolist() if like and task == "classification" else []
        if like or task == "regression":
            gaps = tuple(word for word in labels.dropna().unique() if is_gap(word) and word not in known)
        elif not source.declares(name):
            gaps = columns.gap_words(labels)
        labels = written = labels.mask(labels.isin(gaps))
        if task == "classification" and (like or not source.declares(name)):
            labels = one_spelling(written, known)
    labelled = labels.notna().to_numpy()
    if not labelled.any():
        raise PipeembError(f"{source.where}: there are no rows with a value in the target {name!r}.")
    if not labelled.all():
        note(f"{source.where}: left out {(~labelled).sum()} rows that have no {name!r}.")
    if task == "regression":
        table = source.table if isinstance(source.table, pd.DataFrame) else source.column(name).to_frame(name)
        earlier = like.origin.target_form if like and like.origin else None
        y, form = quantity(table[labelled], name, source.where, decimal, earlier)
    else:
        y = columns.label_array(labels[labelled])
        y = y == "True" if source.column(name).dtype == bool and len(targets) == 1 else y
    origin = Origin(
        tuple(targets),
        target_form=form,
        no_label=gaps,
        merges_labels=labels is not written,
        reader=source.reader,
        options=source.attrs.get("options", {}),
        columns=dict(zip(source.attrs.get("places", ()), source.names, strict=False)),
    )
    return Target(y, labelled, origin)
