"""Several tables of knowledge as one."""

from collections.abc import Iterable
from dataclasses import replace
from functools import reduce

import pandas as pd

from pipeemb.errors import PipeembError, require
from pipeemb.importers import load_space
from pipeemb.importers.spaces import common_space
from pipeemb.knowledge.measurements import checked, joined
from pipeemb.knowledge.table import Knowledge
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.wording import listing

_KEYS = ["dataset", "predictor", "role"]


def merge_knowledge(tables: Iterable[Knowledge]) -> Knowledge:
    """One table of all the datasets. Searches of a dataset add up; otherwise a later result replaces one."""
    require(tables, Iterable, "The tables", "Give a list of Knowledge.")
    if not (listed := list(tables)):
        raise PipeembError("There is nothing to merge. Give one table or more.")
    for table in listed:
        require(table, Knowledge, "Each table", "Read one with pe.read_knowledge.")
    return reduce(_merge, listed)


def _merge(old: Knowledge, new: Knowledge) -> Knowledge:
    if old.metric in new.metrics:
        new = new.in_metric(old.metric)
    elif new.metric in old.metrics:
        old = old.in_metric(new.metric)
    _require_agreement(old, new)
    if uneven := sorted(set(old.predictors) ^ set(new.predictors)):
        note(f"Only one of {old.name} and {new.name} has {listing(uneven)}; the gaps count as total loss.")
    old, new = _in_one_space(old, new)
    kept, added = old.stated, new.stated
    if not old.base == new.base == "opportunistic":
        kept = kept[~pd.MultiIndex.from_frame(kept[_KEYS]).isin(pd.MultiIndex.from_frame(new.rows[_KEYS]))]
    if old.base != new.base:
        # Among mixed rows a failed fold no longer voids its cross-validation, so void it now.
        kept, added = _voided(kept, old.base), _voided(added, new.base)
    return Knowledge(
        pd.concat([kept, added], ignore_index=True),
        old.metric,
        old.unit,
        old.base if old.base == new.base else "mixed",
        {**old.signatures, **new.signatures},
        f"{old.name} + {new.name}",
        old.space or new.space,
        joined([old.measurements, new.measurements]),
    )


def _require_agreement(old: Knowledge, new: Knowledge) -> None:
    if (old.metric, old.unit) != (new.metric, new.unit):
        raise PipeembError(
            f"{old.name} holds {old.metric} ({old.unit}), and {new.name} holds {new.metric} ({new.unit}). "
            "Tables merge only where metric and unit agree."
        )
    for dataset in old.signatures.keys() & new.signatures.keys():
        if old.signatures[dataset] != new.signatures[dataset]:
            raise PipeembError(
                f"{old.name} and {new.name} each have a dataset {dataset!r}, with other content. Rename one."
            )


def _in_one_space(old: Knowledge, new: Knowledge) -> tuple[Knowledge, Knowledge]:
    if old.space is None or new.space is None:
        return old, new
    try:
        space = common_space({"first": old.space, "second": new.space})
        space = load_space(space, old.space.predictor_parameter)
        return _moved(old, space), _moved(new, space)
    except PipeembError:
        if not new.predictors:
            raise PipeembError(f"{old.name} and {new.name} are about different spaces. Give one.") from None
        note(f"{new.name} is about another space than {old.name}, so only its results by predictor are used.")
        return old, new.by_predictor()


def _moved(knowledge: Knowledge, space: Space) -> Knowledge:
    if knowledge.space and knowledge.space.key == space.key:
        return knowledge
    measurements = checked(knowledge.measurements, space, knowledge.metric, knowledge.name)
    return replace(knowledge, space=space, measurements=measurements, parsed={})


def _voided(rows: pd.DataFrame, base: str | None) -> pd.DataFrame:
    if base != "systematic":
        return rows
    whole = rows["loss"].notna().groupby([rows[key] for key in _KEYS]).transform("all")
    return rows.assign(loss=rows["loss"].where(whole))
