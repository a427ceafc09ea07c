"""Sentences on what became of the trials, and on how each kind counts as evidence."""

from collections.abc import Iterator
from math import comb

import numpy as np
import pandas as pd

from pipeemb.trials import FAILED, Trials
from pipeemb.trials.importance import Importance
from pipeemb.trials.setbacks import Setbacks
from pipeemb.trials.slices import slices_of
from pipeemb.wording import counted, in_prose, written

_IN_PART = 0.3  # a rank correlation
_FEWEST_ALIKE, _MOST_NAMED = 3, 4
_BY_CHANCE = 0.001


def fates(trials: Trials) -> Iterator[str]:
    """Nothing if every trial finished, and none was a repeat."""
    tried = trials.tried[trials.tried["status"] != "invalid"]
    status, early = tried["status"], tried["early"]
    finished = tried["complete"] & ~early
    skipped = trials.skipped_repeats[tried.index]
    kinds = {
        "finished": finished,
        "{was} pruned": (status == "pruned") & ~skipped,
        "{was} skipped for repeating earlier settings": skipped,
        "ran below the full budget": early & (status == "ok"),
        "ran on fewer folds or seeds": ~finished & ~early & (status == "ok"),
        "failed": status.isin(FAILED),
        "broke a constraint": status == "infeasible",
        "{is} still running, and left out": status == "running",
    }
    counts = {words: int(rows.sum()) for words, rows in kinds.items() if rows.any()}
    verbs = {"was": "was", "is": "is"}, {"was": "were", "is": "are"}
    parts = [f"{count:,} {words.format_map(verbs[count > 1])}" for words, count in counts.items()]
    sentences = [] if finished.all() else [f"Of {counted(len(tried), 'trial')}, {in_prose(parts)}."]
    if repeats := tried[finished].duplicated(["run", "pipeline_id"]).sum():
        sentences.append(f"{repeats:,} of {finished.sum():,} finished trials repeated earlier settings.")
    if sentences:
        yield " ".join(sentences)
    yield from _early(trials)
    blind, failures = trials.blind_stops, trials.failures
    if blind.struck.any():
        yield _setbacks(blind, "were pruned", "pruned without a result")
    if failures.struck.any() and any(run.tool != "pipeemb" for run in trials.runs.values()):
        verb = " or ".join(words for words in ("failed", "broke a constraint") if words in counts)
        yield _setbacks(failures, verb, f"that {verb}")


def _early(trials: Trials) -> Iterator[str]:
    tried = trials.tried
    judged = tried[tried["early"] & tried["estimate"].notna()]
    if judged.empty:
        return
    unit = "step" if (judged["status"] == "pruned").all() else "budget"
    opening = f"Trials that stopped early are judged against others at the same {unit}."
    found = trials.foresight
    if found is None or np.isnan(found.correlation):
        yield f"{opening} Too few have both an early and a final result to tell if one foretells the other."
        return
    together = found.correlation
    how = (
        "foretold"
        if found.foretold
        else "only partly foretold"
        if together >= _IN_PART
        else "did not foretell"
    )
    yield (
        f"{opening} Early results {how} final ones: in the {found.links:,} trials that have both, their "
        f"ranks at {unit} {written(found.budget)} and at the end have a correlation of {together:.2f}."
    )


def _setbacks(found: Setbacks, verb: str, which: str) -> str:
    total, blamed = int(found.struck.sum()), int(found.blamed.sum())
    if not found.causes:
        if total == 1:
            return f"The trial {which} is left out."
        return f"No setting shows as the cause of the {total:,} trials {which}, so they are left out."
    causes = [
        f"{cause.struck:,} of {cause.tried:,} trials with {'both ' if len(cause.slices) > 1 else ''}"
        + " and ".join(each.words for each in cause.slices)
        for cause in found.causes
    ]
    rest = {0: "", 1: f", and the one other {which} does not count"}.get(
        total - blamed, f", and the other {total - blamed:,} {which} do not count"
    )
    return f"{in_prose(causes, _MOST_NAMED)} {verb}. They rank last{rest}."


def never_finished(trials: Trials, matters: Importance) -> Iterator[str]:
    """The parts of the parameters that matter in which every trial stopped early."""
    tried = trials.tried
    early, finished = tried["early"].to_numpy(), (tried["loss"].notna() & ~tried["early"]).to_numpy()
    parts = []
    for name in matters.parameters if early.any() and finished.any() else ():
        column = trials.tried_table[name]
        for family in slices_of(column.dimension):
            widest = next((each for each in family if not (each.holds(column) & finished).any()), None)
            if widest and (count := (widest.holds(column) & early).sum()) >= _FEWEST_ALIKE:
                parts.append(f"{widest.words} ({count:,} trials)")
    if parts:
        how = "pruned" if (tried["status"][early] == "pruned").all() else "stopped early"
        yield f"Always {how}, so perhaps only slow to start: {in_prose(parts, _MOST_NAMED, '; ')}."


def worst_values(trials: Trials) -> Iterator[str]:
    """A value whose results are all worse than every other."""
    observed = trials.observations
    if len(observed.objectives) > 1 or len(trials.tasks) > 1 or observed.only_improvements:
        return
    observed = observed.take(np.flatnonzero(observed.rows["complete"]))
    for name, column in observed.settings.items():
        if len(column.active) < 2 * _FEWEST_ALIKE or not column.active[worst := observed.ranks.argmax()]:
            continue
        inside = column.places == column.places[worst]
        count, ranks = int(inside.sum()), observed.ranks
        if _FEWEST_ALIKE <= count <= len(ranks) / 2 and ranks[inside].min() > ranks[~inside].max():
            values = pd.Series(column.places).nunique() * len(observed.columns)
            if comb(len(ranks), min(count, 20)) > values / _BY_CHANCE:
                value = written(column.values[worst])
                yield f"The {count:,} results with {name} = {value} are the worst of all {len(ranks):,}."
                return


def tasks_apart(trials: Trials) -> Iterator[str]:
    if len(trials.tasks) < 2:
        return
    named = len({run.signature or run.dataset for run in trials.runs.values()}) == len(trials.tasks)
    why = "they name different datasets" if named else "their results do not show them to share a dataset"
    yield (
        f"These runs count as {len(trials.tasks):,} tasks, as {why}. Their losses cannot be compared, "
        "so each trial counts by its rank within its task."
    )


def trade_offs(trials: Trials) -> Iterator[str]:
    """The objectives, their front, and the best on each but the first."""
    if len(objectives := trials.objectives) < 2 or not trials.on_front.any():
        return
    front, finished = trials.tried[trials.on_front], trials.tried["complete"].sum()
    yield (
        f"There are {len(objectives)} objectives: {in_prose(map(str, objectives))}. "
        f"{len(front):,} of {finished:,} finished trials are on the Pareto front: no other beats them on one "
        "objective without losing on another."
    )
    for each in objectives[1:] if len(trials.tasks) == 1 else ():
        best = front.loc[front[each.column].idxmin()]
        where = best["run"] if pd.isna(best["trial"]) else f"trial {best['trial']} of {best['run']}"
        score, cost = (
            written(float(best[each.column] * each.sign)),
            written(float(best["loss"] * objectives[0].sign)),
        )
        yield f"Best {each.name}: {score}, in {where}, where {objectives[0].name} is {cost}."
