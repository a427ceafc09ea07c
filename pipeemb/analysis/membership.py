"""Which pipelines of a space a part of it holds, and what that part lacks, in words."""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np

from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.pipeline import Pipeline
from pipeemb.space import Range, Space
from pipeemb.space.choices import Domain, describe, is_finite, listed
from pipeemb.space.dimension import Dimension
from pipeemb.space.helpers import USED
from pipeemb.space.table import Table
from pipeemb.trials import Trials
from pipeemb.wording import in_prose, written


def members_of(space: Space, source: Space, pipelines: Iterable[Pipeline]) -> Iterator[Pipeline]:
    """Those pipelines of `source` that `space` holds, as it writes them."""
    return filter(None, (_carried(pipeline, source, space) for pipeline in pipelines))


def _carried(pipeline: Pipeline, source: Space, space: Space) -> Pipeline | None:
    if pipeline in space:
        return pipeline
    if not any(step.qualified for step in pipeline.steps):
        return None
    try:  # a space that joins several runs has helper parameters that each run's own lacks
        return space.from_config(source.params(pipeline))
    except PipeembError:
        return None


def offered(part: Space, table: Table, length: int) -> np.ndarray:
    """Which rows have only values that `part` offers. It holds no others, and this is quick to tell."""
    possible, domains = np.ones(length, bool), part.parameters
    for name, column in table.items():
        domain = domains.get(name, domains.get(name.rpartition("#")[0], [None]))
        of_word = np.array([*(_offers(domain, word) for word in column.dimension.words), True])
        of_number = np.isnan(column.numbers) | np.isin(
            column.numbers, list(filter(is_finite, listed(domain)))
        )
        for each in listed(domain):
            if isinstance(each, Range):
                of_number |= (each.low <= column.numbers) & (column.numbers <= each.high)
        possible &= of_word[column.words] & of_number
    return possible


def _offers(domain: Domain, value: Any) -> bool:
    return any(
        is_finite(value) and each.low <= value <= each.high if isinstance(each, Range) else each == value
        for each in listed(domain)
    )


def held(part: Space, whole: Space, pipelines: Sequence[Pipeline], possible: np.ndarray) -> np.ndarray:
    """Which pipelines of `whole` are in `part`. Only those that are `possible` are asked about."""
    found = possible.copy()
    found[possible] = [
        bool(_carried(pipelines[row], whole, part)) for row in np.flatnonzero(possible).tolist()
    ]
    return found


@lru_cache(maxsize=4)
def reference_table(atlas: Atlas) -> Table:
    return atlas.space.table(atlas.references)


@lru_cache(maxsize=64)
def kept_references(atlas: Atlas, part: Space) -> np.ndarray:
    table = reference_table(atlas)
    possible = offered(part, table, len(atlas.references))
    for name in atlas.usual[0]:
        possible &= np.isin(table[name].values.astype(float), [each[name] for each in atlas.usual])
    return held(part, atlas.space, atlas.references, possible)


def lacking(part: Space, whole: Space, most: int = 6) -> str:
    """What of `whole` is not in `part`, to follow "it has". Each clause has its own "no"."""
    if part.key == whole.key:
        return ""
    gone = [name for name in whole.predictors if name not in part.predictors] if part.predictors else []
    phrases = [_predictors(gone, whole)] if gone else []
    optional = _switched(whole)
    for name, was in whole.dimensions.items():
        if now := part.dimensions.get(name):
            phrases += _values(was, now, gone)
        elif name in optional:
            phrases.append(f"no parameter {name}")
    if not phrases and not all(_carried(each, whole, part) for each in whole.sample(200, stratified=True)):
        return "only some combinations of values"
    if len(phrases) > most + 1:
        phrases[most:] = [f"and fewer values of {len(phrases) - most} more parameters"]
    return "; ".join(phrases)


def never_set(trials: Trials) -> dict[str, list[str]]:
    """By run, the parameters that only other runs had. Spaces inferred together do not show this."""
    optional = [trials.tried_table[name] for name in _switched(trials.space) if name in trials.tried_table]
    rows = trials.tried.groupby("run").indices if optional else {}
    return {
        str(run): [each.name for each in optional if not each.active[own].any()] for run, own in rows.items()
    }


def _switched(space: Space) -> list[str]:
    names = (node.name for _, node in space.vocabulary if node.name.endswith(USED))
    return [name.removesuffix(USED) for name in dict.fromkeys(names)]


def _predictors(gone: list[str], whole: Space) -> str:
    kept = [name for name in whole.predictors if name not in gone]
    if len(gone) <= max(3, len(kept)):
        return f"no {_any_of(gone, 12)}"
    return f"no predictor except {in_prose(kept, 12)}"


def _any_of(names: list[str], most: int) -> str:
    *first, last = [*names[:most], f"{len(names) - most} others"] if len(names) > most + 1 else names
    return f"{', '.join(first)} or {last}" if first else last


def _values(was: Dimension, now: Dimension, predictors: list[str]) -> list[str]:
    """The `predictors` that are gone have been named already, wherever they stand."""
    absent = "none" if was.picks_component else "None"
    lost = [each for each in was.values if not _offers(now.domain, each) and str(each) not in predictors]
    words = [absent if each is None else written(each) for each in lost]
    phrases = [f"no {was.name} set to {_any_of(words, 6)}"] if lost else []
    if was.range and now.range:
        low, high = now.range.low, now.range.high
        ends = {f"below {written(low)}": low > was.range.low, f"above {written(high)}": high < was.range.high}
        if cut := [end for end, is_cut in ends.items() if is_cut]:
            phrases.append(f"no {was.name} {' or '.join(cut)}")
    elif was.range:
        return [f"no {was.name} other than {describe(now.domain)}"]
    return phrases
