"""What happened in a set of runs, in a few plain lines, and the tables behind them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from textwrap import shorten
from typing import NamedTuple

import numpy as np
import pandas as pd

from pipeemb.analysis import account
from pipeemb.analysis.coverage import Stretch, given_up, never_tried, too_seldom_set
from pipeemb.analysis.evolution import Evolution, evolution_of
from pipeemb.analysis.journeys import Journeys, journeys
from pipeemb.analysis.traces import Measure, by_strategy
from pipeemb.atlas import Atlas
from pipeemb.culling.strategies import retitled
from pipeemb.errors import require
from pipeemb.space.dimension import Dimension
from pipeemb.space.table import take
from pipeemb.space.trees import TreeSpace
from pipeemb.trials import FAILED, Best, Trials, order
from pipeemb.trials.importance import FEWEST_RESULTS, MOST_JUDGED, Importance, what_matters
from pipeemb.wording import in_prose, short_studies, written

_FEWEST_SHOWN, MOST_SHOWN = 4, 6  # parameters with a plot of their own
_MOST_STORIES, _MOST_SETTINGS = 3, 16
_LONGEST_TREE = 600  # in letters
_FEWEST_TO_SETTLE = 20
_EDGE = 0.02  # of a range, on its own scale
_LAST_PART = 0.2  # of a run
_FEW_POINTS = 1000  # in a smaller space they are counted, as random trials soon cover all of it
_FEWEST_TO_BREAK, _BY_CHANCE = 3, 0.01
_NO_STORY = {
    order.UNKNOWN: "does not say in which order its trials ran, so its course is unknown",
    order.SORTED: "is sorted by score, so the order of its trials and its course are unknown",
    order.GRID: "is a whole grid, so the order of its trials means nothing",
    order.IMPROVEMENTS: "logs only the trials that improved, so what else it tried is unknown",
}
_SURE = 2.3  # standard errors
_SHRUNK = 0.6  # last steps shorter than this share of the first ones count as closing in


class Story(NamedTuple):
    """One run: the best of its strategy."""

    strategy: str
    run: str
    best: Best | None
    best_at: int  # counting the run's trials from 1
    found_at: int  # when it first tried that pipeline to the end, or last added to its Pareto front
    trials: int
    broke_for: int  # how many failures it ended in, if chance does not explain them
    shrunk_to: float  # the length of its last steps, as a share of its first, if clearly less
    coverage: float
    points: int  # that it tried
    size: float  # of the space
    given_up: list[tuple[Stretch, int]]  # with the number of trials that came afterwards

    @property
    def is_countable(self) -> bool:
        return self.size <= _FEW_POINTS

    @property
    def reach(self) -> str:
        if self.is_countable:
            return f"It tried {self.points:,} of the space's {self.size:,} points."
        return f"It covered {self.coverage:.0%} of the space (100 random trials cover half)."


@dataclass(frozen=True, eq=False, repr=False)
class Summary:
    """`str()` gives the lines. Of runs with different metrics, it tells of those like the first."""

    trials: Trials
    left_out: list[str]  # the other runs
    matters: Importance
    journeys: Journeys
    tried: pd.DataFrame  # `Trials.tried` without the invalid, with strategy and the `order` in its run from 1
    scales: dict[str, Dimension]
    places: dict[str, np.ndarray]  # by parameter, each row of `tried` on its scale; NaN where inactive
    stories: list[Story]  # each task's best first
    untried: list[Stretch]

    @property
    def measure(self) -> Measure:
        return Measure.of(next(iter(self.trials.runs.values())))

    @property
    def importance(self) -> pd.Series:
        """The share of each parameter that matters to any objective, largest first."""
        return self.matters.shares

    @cached_property
    def evolutions(self) -> dict[str, Evolution]:
        """By run, the best first, of those that the lines tell of and that evolved or searched trees."""
        found = {story.run: evolution_of(self.trials, story.run) for story in self.stories[:_MOST_STORIES]}
        return {run: each for run, each in found.items() if each}

    @property
    def _of_trees(self) -> bool:
        """Their space is only what was tried, so it has no bounds, and none of it is left untried."""
        return isinstance(self.trials.space, TreeSpace)

    @property
    def leaders(self) -> list[Story]:
        """The best story of each task."""
        return [story for story in self.stories if _leader(self.trials, self.stories, story) is story]

    @property
    def shown(self) -> list[str]:
        """The parameters most worth a plot: those that matter, and those that the lines name."""
        stories, matter = self.stories[:_MOST_STORIES], self.matters.parameters
        bounded = [name for story in stories if story.best for name, _ in self._at_bounds(story.best)]
        left = [stretch.parameter for story in stories for stretch, _ in story.given_up]
        named = dict.fromkeys([*matter[:4], *left[:1], *bounded, *matter, *left])
        own = stories[0].best.params if stories[0].best else {}
        rest = sorted(self.places, key=lambda name: (name not in own, np.isnan(self.places[name]).sum()))
        names = [name for name in dict.fromkeys([*named, *rest]) if name in self.places]
        return names[: int(np.clip(len(named), _FEWEST_SHOWN, MOST_SHOWN))]

    @cached_property
    def headlines(self) -> list[str]:
        """The first lines: the best, what became of the trials, and what matters."""
        trials, bests = self.trials, map(self._best, self.leaders[:_MOST_STORIES])
        lines = [*account.tasks_apart(trials), *bests, *account.trade_offs(trials)]
        return list(map(short_studies, [*lines, *account.fates(trials), *self._what_matters()]))

    def lines(self) -> list[str]:
        trials = self.trials
        lines = [*self.headlines, *account.worst_values(trials)]
        lines += [*account.never_finished(trials, self.matters), *self._bounds()]
        for story in self.stories[:_MOST_STORIES]:
            lines += self._course(story)
        if not (trials.observations.only_improvements or self._of_trees):
            lines += self._untried()
        if len(self.stories) > _MOST_STORIES:
            told = in_prose(story.run for story in self.stories[:_MOST_STORIES])
            lines.append(f"Of {len(trials.runs):,} runs, only {told} are told of one by one.")
        if self.left_out:
            lines.append(f"This leaves out {in_prose(self.left_out)}, with another metric.")
        lines = list(map(short_studies, lines))
        return list(map(retitled, lines)) if any(run.kind for run in trials.runs.values()) else lines

    def _course(self, story: Story) -> list[str]:
        if story.run in self.evolutions:
            return self.evolutions[story.run].lines()
        if self._of_trees:
            return [f"{story.run} {_NO_STORY[self.trials.unordered[story.run]]}."]
        budgets = self.tried["budget"][self.tried["run"] == story.run].nunique()
        if self.trials.runs[story.run].tool == "scikit-learn" and budgets > 1:
            return [f"{story.run} drew all its candidates at the start, and raced them. {story.reach}"]
        copied = self._carried_over(story)
        return [copied] if copied else [self._settling(story), *self._giving_up(story)]

    def _untried(self) -> Iterator[str]:
        seldom = [name for name, own in self.places.items() if too_seldom_set(self.scales[name], own)]
        if self.untried:
            yield f"Never tried: {in_prose([stretch.words for stretch in self.untried], joint='; ')}."
        elif len(self.tried) >= _FEWEST_TO_SETTLE:
            but = f" Too few trials set {in_prose(seldom)} to tell there." if seldom else ""
            yield f"No choice, and no wide stretch of a range, was left untried.{but}"

    def __str__(self) -> str:
        return "\n".join(self.lines())

    __repr__ = __str__

    def _best(self, story: Story) -> str:
        run = self.trials.runs[story.run]
        task = f" on {run.dataset or f'the task of {story.run}'}" if self.trials.tasks[1:] else ""
        if story.best is None:
            return f"No trial{task} has a complete result yet."
        rows = self.tried[self.tried["run"] == story.run]
        number = rows["trial"][rows["order"] == story.best_at].dropna()
        where = f"trial {number.iloc[0]} of {story.run}" if len(number) else story.run
        settings = [f"{name}={_as_argument(value)}" for name, value in story.best.params.items()]
        listed = (
            ", ".join(settings) if len(settings) <= _MOST_SETTINGS else in_prose(settings, _MOST_SETTINGS)
        )
        if self._of_trees or self.trials.space.is_recursive:
            listed = shorten(str(story.best.pipeline), _LONGEST_TREE, placeholder=" …")
        score = f"{self.measure.metric} {written(story.best.score)} {self.measure.direction}"
        place = "" if task and where == (run.dataset or story.run) else f", in {where}"
        return f"Best{task}: {score}{place}, with {listed}."

    def _what_matters(self) -> Iterator[str]:
        count = len(self.trials.observations)
        results = f"{count:,} results" if count <= MOST_JUDGED else f"{MOST_JUDGED:,} of {count:,} results"
        if self.trials.observations.only_improvements:
            yield "Improvements alone cannot tell which parameters matter."
            return
        if count < FEWEST_RESULTS:
            yield "There are too few results to tell which parameters matter."
            return
        for objective, matters in (self.matters.by_objective or {"": self.matters}).items():
            on, to = (f" on {objective}", f" to {objective}") if objective else ("", "")
            effects = []
            for name, other, share, active, _ in matters.effects.itertuples(index=False):
                term = f"{name} with {other}" if other else name
                where = f"; active in {round(active * count):,} of {count:,}" if active < 1 else ""
                effects.append(f"{term} ({max(share, 0.01):.0%}{where})")
            if effects:
                among = "" if count == len(self.tried) <= MOST_JUDGED else f" among {results}"
                yield f"What matters{to}, by its share of the variation in rank{among}: {in_prose(effects)}."
            else:
                yield f"In {results}, no parameter's effect{on} stands out from chance."

    def _at_bounds(self, best: Best) -> Iterator[tuple[str, str]]:
        """A short list of numbers is mostly ends, so one counts only if it matters."""
        for name, value in () if self._of_trees else best.params.items():
            scale = self.scales.get(name)
            if scale and scale.numbers_end and (scale.range or name in self.matters.parameters):
                place = scale.place([value])[0]
                for side, end in (("lower", 0), ("upper", scale.numbers_end)):
                    if abs(place - end) <= _EDGE:
                        yield name, side

    def _bounds(self) -> Iterator[str]:
        runs: dict[tuple[str, str], list[str]] = {}
        for story in self.stories[:_MOST_STORIES]:
            for bound in self._at_bounds(story.best) if story.best else ():
                runs.setdefault(bound, []).append(story.run)
        by_runs: dict[tuple[str, ...], list[str]] = {}
        for (name, side), names in sorted(runs.items(), key=lambda item: -len(item[1])):
            edge = written(
                self.scales[name].value_at((self.scales[name].numbers_end or 0) * (side == "upper"))
            )
            by_runs.setdefault(tuple(names), []).append(f"the {side} bound of {name} ({edge})")
        for group, bounds in by_runs.items():
            who = f"The bests of {in_prose(group)} lie" if group[1:] else f"The best of {group[0]} lies"
            yield f"{who} at {in_prose(bounds)}."

    def _carried_over(self, story: Story) -> str | None:
        """For a run that opens with another's trials, whose settling would only retell that run's.

        Copies, as `carry_over` makes them, took no time.
        """
        own = self.tried[self.tried["run"] == story.run]
        count = int((own["seconds"] == 0).cumprod().sum())
        copies, new = own["loss"].iloc[:count], own["loss"].iloc[count:]
        others = self.tried[(self.tried["run"] != story.run) & (self.tried["seconds"] > 0)]
        ids = own["pipeline_id"].iloc[:count]  # one on a range's last step may have been rounded
        holders = (
            run
            for run, rows in others.groupby("run", sort=False)
            if copies.isin(rows["loss"]).all() and ids.isin(rows["pipeline_id"]).mean() > 0.5
        )
        if copies.isna().all() or (source := next(holders, None)) is None:
            return None
        opening = f"{story.run} began with {count:,} trials copied from {source}"
        if new.isna().all():
            return f"{opening}, and has no result of its own yet."
        before, after = (written(losses.min() * self.measure.sign) for losses in (copies, new))
        how = "beat" if new.min() < copies.min() else "did not beat"
        return f"{opening}. Its {len(new):,} new trials {how} them: {after} against {before}."

    def _settling(self, story: Story) -> str:
        reach = story.reach
        if why := self.trials.unordered.get(story.run):
            return f"{story.run} {_NO_STORY[why]}." + (
                "" if why in (order.IMPROVEMENTS, order.GRID) else f" {reach}"
            )
        if story.broke_for:
            last = f"the last {story.broke_for:,} of its {story.trials:,} trials"
            return f"{story.run} broke: {last} failed. {reach}"
        if story.points >= story.size:
            return f"{story.run} left no point untried. {reach}"
        if story.best is None or story.trials < _FEWEST_TO_SETTLE:
            return f"{story.run} has too few results to tell whether it had settled. {reach}"
        shrunk = story.shrunk_to < _SHRUNK
        late = story.found_at > (1 - _LAST_PART) * story.trials
        state = "was still improving" if late else "had settled" if shrunk else "was still roaming"
        steps = (
            f"its steps shrank to {story.shrunk_to:.0%} of their first length"
            if shrunk
            else "its steps did not clearly shrink"
        )
        did = "last added to the Pareto front" if self.trials.objectives[1:] else "found its best"
        found = f"it {did} after {story.found_at:,} of {story.trials:,} trials"
        return f"{story.run} {state}: {found}, and {steps}. {reach}"

    def _giving_up(self, story: Story) -> Iterator[str]:
        leader, rest = _leader(self.trials, self.stories, story), []
        for at, (stretch, since) in enumerate(story.given_up):
            if at == 0 and _holds_better(stretch, self.scales, leader, story):
                value = written(leader.best and leader.best.params[stretch.parameter])
                yield (
                    f"{story.run} stopped trying {stretch.words} for its last {since:,} trials, "
                    f"though {leader.run} did better with {value}."
                )
            else:
                rest.append(stretch.words)
        if rest:
            also = " also" if len(rest) < len(story.given_up) else ""
            yield f"{story.run}{also} stopped trying {in_prose(rest, joint='; ')}."


def summarise(atlas: Atlas, trials: Trials) -> Summary:
    """Step length and coverage are measured by the distance that `atlas` follows."""
    require(trials, Trials, "The trials")
    measure = Measure.of(next(iter(trials.runs.values())))
    left_out = [name for name, run in trials.runs.items() if Measure.of(run) != measure]
    trials = trials.select(*(name for name in trials.runs if name not in left_out)) if left_out else trials
    strategy_of = {run.name: name for name, runs in by_strategy(trials).items() for run in runs}
    tried = trials.tried.query("status != 'invalid'").sort_values("step", kind="stable")
    tried = tried.assign(strategy=tried["run"].map(strategy_of), order=tried.groupby("run").cumcount() + 1)
    columns = [
        each for each in take(trials.tried_table, tried.index.to_numpy()).values() if each.dimension.varies
    ]
    scales = {column.name: column.dimension for column in columns}
    places = {column.name: column.places for column in columns if column.active.any()}
    matters, travelled = what_matters(trials.observations), journeys(atlas, trials)
    stories = [
        _story(strategy, trials, [run.name for run in runs], tried, scales, places, travelled)
        for strategy, runs in by_strategy(trials).items()
    ]
    bests = [(trials.select(*names) if trials.tasks[1:] else trials).best for names in trials.tasks]
    winners = {best.run for best in bests if best}
    stories.sort(
        key=lambda story: (
            story.run not in winners,
            trials.task_of[story.run],
            story.best.loss if story.best else np.inf,
        )
    )
    weight = {name: -len(matters.parameters) + at for at, name in enumerate(matters.parameters)}
    for story in stories:
        story.given_up.sort(
            key=lambda left: (
                not _holds_better(left[0], scales, _leader(trials, stories, story), story),
                weight.get(left[0].parameter, 0),
                -left[0].share,
            )
        )
    untried = [each for name in filter(_is_first, places) for each in never_tried(scales[name], places[name])]
    untried.sort(key=lambda stretch: np.isnan(places[stretch.parameter]).sum())
    return Summary(trials, left_out, matters, travelled, tried, scales, places, stories, untried)


def _is_first(name: str) -> bool:
    """A repeat such as `steps#3` borrows the values of the first, and may not be able to take them all."""
    return not name.rpartition("#")[2].isdecimal() or "#" not in name


def _story(
    strategy: str,
    trials: Trials,
    seeds: list[str],
    tried: pd.DataFrame,
    scales: dict[str, Dimension],
    places: dict[str, np.ndarray],
    travelled: Journeys,
) -> Story:
    best = trials.select(*seeds).best
    run = best.run if best else seeds[0]
    rows = (tried["run"] == run).to_numpy()
    found = tried[rows & (tried["pipeline_id"] == (best and best.pipeline.id))]
    best_at = (
        found.sort_values(["complete", "loss"], ascending=[False, True])["order"].iloc[0] if len(found) else 0
    )
    steps = travelled.steps.loc[travelled.steps["run"] == run, "distance"]
    first, last = steps.head(max(5, len(steps) // 10)), steps.tail(int(_LAST_PART * len(steps)))
    left = [
        (stretch, int(stretch.holds(own[rows][::-1]).argmax()))
        for name, own in places.items()
        if run not in trials.unordered and not isinstance(trials.space, TreeSpace)
        for stretch in given_up(scales[name], own[rows])
    ]
    coverage = travelled.strategies.set_index("strategy")["coverage"][strategy]
    drawn = tried[rows & trials.whole[tried.index]]
    reach = coverage, drawn["pipeline_id"].nunique(), trials.searched_space.size
    found_at = found["order"][found["complete"]].min() if found["complete"].any() else best_at
    if trials.objectives[1:] and (front := tried[rows & trials.on_front[tried.index]]).size:
        found_at = front.drop_duplicates("pipeline_id")["order"].max()
    blamed = trials.failures.blamed[tried.index[rows]]
    broke_for = 0 if run in trials.unordered else _broke_for(tried["status"][rows], blamed)
    is_clear = first.mean() - last.mean() > _SURE * steps.std() * np.sqrt(
        1 / max(len(first), 1) + 1 / max(len(last), 1)
    )
    shrunk_to = last.mean() / first.mean() if is_clear else np.nan
    return Story(strategy, run, best, best_at, found_at, rows.sum(), broke_for, shrunk_to, *reach, left)


def _as_argument(value: object) -> str:
    """To a model, 1.0 may be a share where 1 is a count."""
    text = written(value)
    return f"{text}.0" if isinstance(value, float) and value == 1 else text


def _broke_for(status: pd.Series, blamed: np.ndarray) -> int:
    """The failures at the end of a run, unless chance or their settings explain them."""
    failed = status[status != "running"].isin(FAILED).to_numpy()
    count = int(failed[::-1].cumprod().sum())
    usual = (failed.sum() - count + 1) / (len(failed) - count + 2)
    is_odd = usual**count < _BY_CHANCE or count >= max(_LAST_PART * len(failed), _FEWEST_TO_SETTLE / 2)
    return count if count >= _FEWEST_TO_BREAK and is_odd and not blamed[-count:].all() else 0


def _leader(trials: Trials, stories: list[Story], story: Story) -> Story:
    return next(each for each in stories if trials.task_of[each.run] == trials.task_of[story.run])


def _holds_better(stretch: Stretch, scales: dict[str, Dimension], leader: Story, story: Story) -> bool:
    """Whether the leading run's best, which beats this run's, lies on ground that this run gave up."""
    if not (leader.best and story.best and leader.best.loss < story.best.loss):
        return False
    name = stretch.parameter
    return name in leader.best.params and bool(
        stretch.holds(scales[name].place([leader.best.params[name]]))[0]
    )
