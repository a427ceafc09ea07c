"""How optimisers differ in the way they search, as numbers and in words. None of it rests on a map."""

import numpy as np
import pandas as pd

from pipeemb.space.table import Column, take
from pipeemb.trials import Trials
from pipeemb.trials.importance import what_matters
from pipeemb.wording import counted

PART = 0.2  # of a run: the first such part is early, and the last is late
GOOD = 0.1  # the good ground is this share of the pipelines tried on a task, the best ones
_CLOSER, _SETTLED = 0.8, 0.5  # late steps, as a share of the early ones
_BEYOND_CHANCE = 4  # standard errors; so many, as one step and the next share a trial
_FEWEST_TRIALS = 15  # of a run, to tell whether it closes in
_EDGE = 0.02  # of a range, on its own scale
_FEWEST_STEPS = 25  # in a range of whole numbers; a shorter one is mostly ends
_OFTEN_AT_BOUND, _OFTEN_REPEATED = 0.15, 0.05
_GROUND = (  # with the least share of the runs that get there, and of the late trials
    ("settles on the good ground", 0.75, 0.4),
    ("reaches the good ground", 0.75, 0.1),
    ("only passes the good ground", 0.75, 0),
    ("often misses the good ground", 0.25, 0),
    ("seldom reaches the good ground", 0, 0),
)


def marked(tried: pd.DataFrame) -> pd.DataFrame:
    """The trials, with whether each was `early` or `late` in its run, and whether on the `good` ground."""
    order, count = tried.groupby("run").cumcount(), tried.groupby("run")["run"].transform("size")
    part = np.ceil(PART * count)
    return tried.assign(early=order < part, late=order >= count - part, good=_is_good(tried))


def habits(trials: Trials, tried: pd.DataFrame) -> pd.DataFrame:
    """A row for each optimiser. `tried` has `marked` rows of `trials.tried`, with their optimiser."""
    tried = tried.assign(repeat=tried.duplicated(["run", "pipeline_id", "budget"]))
    by_run = tried.groupby(["optimiser", "run"], sort=False).agg({"repeat": "mean", "good": "any"})
    groups, late = by_run.groupby("optimiser", sort=False), tried[tried["late"] & ~tried["shuffled"]]
    table = pd.DataFrame(
        {
            "runs": groups.size(),
            "runs_on_good_ground": groups["good"].sum(),
            "late_on_good_ground": late.groupby("optimiser")["good"].mean(),
            "repeats": groups["repeat"].mean(),
        },
        index=groups.size().index,
    )
    return table.join([_closing_in(trials, tried), _bounds(trials, tried)])


def _is_good(tried: pd.DataFrame) -> pd.Series:
    """A pipeline counts once, however often it was tried, and those tied at the limit are all good."""
    distinct = tried.groupby(["task", "pipeline_id"])["loss"].mean()
    limits = distinct.groupby("task").quantile(GOOD, interpolation="lower")
    return tried["loss"] <= tried["task"].map(limits)


def _closing_in(trials: Trials, tried: pd.DataFrame) -> pd.DataFrame:
    """The length of late steps as a share of early ones, with its standard error.

    A seed often takes the same steps on every task, and those are one piece of evidence.
    """
    tried = tried[(tried.groupby("run")["run"].transform("size") >= _FEWEST_TRIALS) & ~tried["shuffled"]]
    if tried.empty:
        return pd.DataFrame(columns=["late_steps", "late_steps_error"], dtype=float)
    means, errors = [], []
    for rows in tried[tried["early"]], tried[tried["late"]]:
        rows = rows.assign(length=_step_lengths(trials, rows)).dropna(subset="length")
        lengths = rows.groupby("optimiser")["length"]
        distinct = rows.drop_duplicates(["optimiser", "pipeline_id", "length"]).groupby("optimiser").size()
        means.append(lengths.mean())
        errors.append(lengths.std() / np.sqrt(distinct))
    share = means[1] / means[0].where(means[0] > 0)
    return pd.DataFrame(
        {"late_steps": share, "late_steps_error": np.hypot(errors[1], share * errors[0]) / means[0]}
    )


def _step_lengths(trials: Trials, tried: pd.DataFrame) -> pd.Series:
    """From the trial before. Across a whole range is as far as to another choice.

    Where some parameters matter, the others do not count, as no optimiser has a reason to close in on them.
    """
    before = tried.index.to_series().groupby(tried["run"]).shift(fill_value=-1).to_numpy()
    rows, squares = tried.index.to_numpy(), np.zeros(len(tried))
    table = trials.tried_table
    for column in map(table.__getitem__, what_matters(trials.observations).parameters or table):
        differs = (column.words[rows] != column.words[before]) | (
            column.active[rows] != column.active[before]
        )
        squares += np.where(differs, 1, np.nan_to_num(column.positions[rows] - column.positions[before]) ** 2)
    return pd.Series(np.sqrt(squares), tried.index).where(before >= 0)


def _bounds(trials: Trials, tried: pd.DataFrame) -> pd.DataFrame:
    """The end of a range that each keeps to most, where that sets it apart from another optimiser."""
    shares = {}
    for name, column in take(trials.tried_table, tried.index.to_numpy()).items():
        for side, end in (("lower", 0), ("upper", 1)) if _has_bounds(column) else ():
            at_end = pd.Series(_from_end(column, end) <= _EDGE, tried.index)
            shares[f"the {side} bound of {name}"] = at_end.groupby(tried["optimiser"]).mean()
    table = pd.DataFrame(shares, index=tried["optimiser"].unique())
    table = table.where((table >= _OFTEN_AT_BOUND) & (table >= 2 * table.min())).dropna(how="all")
    if table.empty:
        return pd.DataFrame(columns=["bound", "at_bound"])
    return pd.DataFrame({"bound": table.idxmax(axis=1), "at_bound": table.max(axis=1)})


def _from_end(column: Column, end: int) -> np.ndarray:
    """On the wider of both scales, as a table's may have been guessed wrong."""
    scale = column.dimension.range
    assert scale
    even = (column.numbers - scale.low) / (scale.high - scale.low)
    return np.asarray(np.maximum(abs(column.positions - end), abs(even - end)))


def _has_bounds(column: Column) -> bool:
    scale = column.dimension.range
    if scale is None:
        return False
    step = column.dimension.grid[1] if column.dimension.grid else int(scale.integer)
    return scale.high - scale.low >= _FEWEST_STEPS * step


def in_words(habit: pd.Series) -> list[tuple[str, str]]:
    """A row of `habits` as claims, each with the figure that bears it out."""
    said, share, doubt = [], habit["late_steps"], _BEYOND_CHANCE * habit["late_steps_error"]
    steps = f"late steps are {share:.0%} as long as early ones"
    if share + doubt < 1:
        said.append(("closes in" if share < _CLOSER else "closes in a little", steps))
    elif share >= _CLOSER and share - doubt > _SETTLED:
        said.append(("keeps roaming", steps))
    if pd.notna(habit["bound"]):
        said.append(("keeps to the bounds", f"{habit['at_bound']:.0%} of trials lie at {habit['bound']}"))
    if habit["repeats"] >= _OFTEN_REPEATED:
        said.append(("repeats itself", f"{habit['repeats']:.0%} of trials were tried before"))
    return [*said, _ground(habit["runs"], habit["runs_on_good_ground"], habit["late_on_good_ground"])]


def _ground(runs: int, reaching: int, late: float) -> tuple[str, str]:
    if not reaching:
        return "never reaches the good ground", f"in none of its {counted(runs, 'run')}"
    later_ones = _GROUND[1][2] if np.isnan(late) else late  # without an order, it merely reaches it
    claim = next(claim for claim, share, later in _GROUND if reaching >= share * runs and later_ones >= later)
    who = (
        "every run gets"
        if reaching == runs
        else f"{reaching:,} of {runs:,} runs {'get' if reaching > 1 else 'gets'}"
    )
    if np.isnan(late):
        return claim, f"{who} there"
    return claim, f"{who} there, and {'under 1%' if 0 < late < 0.01 else f'{late:.0%}'} of late trials"
