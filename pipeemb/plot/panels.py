"""The main figure: what the knowledge expected, a map per strategy, and what each got."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeemb.analysis.finding import GLOSSES, finding
from pipeemb.analysis.regions import space_title, survey
from pipeemb.analysis.terrain import Terrain, surrogate_for, terrain
from pipeemb.analysis.traces import Measure, Traces, by_strategy, place_trials
from pipeemb.atlas import Atlas
from pipeemb.culling.strategies import titled
from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import draw_land, name_extremes, view_of
from pipeemb.plot.canvas import FAINT_INK
from pipeemb.plot.curves import best_so_far, outcomes, require_runs
from pipeemb.plot.marks import Marks
from pipeemb.plot.page import Contents, Heading, Page
from pipeemb.plot.scale import LossScale
from pipeemb.plot.shading import small_print, terrain_bar
from pipeemb.plot.traces import Panel, draw_panel, trace_key
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials

MOST_PANELS = 64
_MOST_SHOWN_TWICE = 6  # strategies that get a further panel each
_CURVES_HEIGHT, _CURVES_IN_A_COLUMN = 1.45, 1.36


@dataclass(frozen=True)
class Sheet:
    """A drawn comparison, with the parts that an animation redraws."""

    figure: Figure
    maps: list[tuple[Axes, Marks]]
    curves: list[Axes]
    scale: LossScale
    marks: list[Artist]


def comparison(
    atlas: Atlas,
    trials: Trials,
    title: str | None = None,
    *,
    width: float | None = None,
    surrogate: Surrogate | None = None,
) -> Figure:
    """A map per strategy, with its seeds together. `width` is in inches: 3.4 suits one column of a paper.

    `surrogate` predicts the terrain, in place of the knowledge or the trials that shaped the map.
    """
    return draw_sheet(atlas, trials, title, width, surrogate).figure


def draw_sheet(
    atlas: Atlas,
    trials: Trials,
    title: str | None,
    width: float | None,
    surrogate: Surrogate | None = None,
    place: Callable[[Atlas, Trials], Traces] = place_trials,
    over: str | None = None,
) -> Sheet:
    require_runs(trials)
    groups = by_strategy(trials)
    if len(groups) > MOST_PANELS:
        raise PipeembError(
            f"There are {len(groups)} panels to draw, and the limit is {MOST_PANELS}. Choose runs."
        )
    views = atlas.views if len(groups) <= _MOST_SHOWN_TWICE else [atlas]
    surrogate, found = surrogate or surrogate_for(atlas, trials), finding(trials)
    placed, grounds = (
        {view: place(view, trials) for view in views},
        {view: terrain(view, surrogate) for view in views},
    )
    traces, ground = placed[atlas], grounds[atlas]
    panels = [
        Panel.of(titled(name), runs, view, placed[view]) for view in views for name, runs in groups.items()
    ]
    by_measure: dict[Measure, list[str]] = {}
    for run in trials.runs.values():
        by_measure.setdefault(Measure.of(run), []).append(run.name)
    height = _CURVES_IN_A_COLUMN if width and width < 5 else _CURVES_HEIGHT
    charts = [height] * len(by_measure) + ([0.62 + 0.125 * len(groups)] if found else [])
    contents = _contents(panels, ground, charts)

    page = Page(contents, width)
    headline, detail = found or (_title(trials, len(groups)), _subtitle(views, len(groups)))
    page.write(title or headline, page.sizes.title, fontweight="bold")
    page.top += 0.02
    page.write(detail, page.sizes.subtitle)
    page.top += page.sizes.margin
    map_axes, chart_axes = page.panels(below=1.34 if page.width < 5 else 0.95)
    if ground and contents.has_legend_map:
        ax, inches = map_axes.pop(0)
        name_extremes(draw_land(ax, survey(atlas), ground, inches=inches), ground)
    scale, maps, drawn = LossScale.of(trials, traces), [], []
    for panel, (ax, inches) in zip(panels, map_axes, strict=True):
        marks, parts = Marks(panel.runs, panel.land, panel.traces, inches), inches > 2.4
        own, unnamed = grounds[panel.land.atlas], _no_room_to_name(panel, inches)
        drawn += draw_panel(ax, marks, scale, own, unnamed=unnamed, parts=parts)
        maps.append((ax, marks))
    chosen = [trials] if len(by_measure) == 1 else [trials.select(*names) for names in by_measure.values()]
    curves = [best_so_far(part, ax, over) for part, ax in zip(chosen, chart_axes, strict=False)]
    if found:
        outcomes(trials, chart_axes[-1])
    key = trace_key([marks for _, marks in maps], ground, brief=page.printed)
    bars = page.key_and_bars(key, 2 if ground else 1)
    brief = page.width < 5
    scale.draw(bars[-1], "horizontal", brief)
    if ground:
        terrain_bar(bars[0], ground, "horizontal", brief)
    page.write(small_print(views[-1], ground), page.sizes.small_print, color=FAINT_INK)
    figure = page.finished([*chart_axes, *bars])
    return Sheet(figure, maps, curves, scale, drawn)


def _contents(panels: list[Panel], ground: Terrain | None, charts: list[float]) -> Contents:
    atlas = panels[0].land.atlas
    headings = [_heading(each, is_further=each.land.atlas is not atlas) for each in panels]
    if ground and atlas.traits.is_open and len(panels) > 1:
        title = "Expected after these results" if ground.results else "What the knowledge expected"
        name = space_title(atlas.space)
        words = f"Every pipeline of {name} has a place here,\nnear those that perform like it."
        headings.insert(0, Heading(title, "", words, f"the space {name}"))
    left, right, bottom, top = view_of(panels[0].land)
    shape = float(np.clip((top - bottom) / (right - left), 0.3, 1.05))
    size = 1.45 if atlas.traits.has_axes and len(atlas.regions) > 2 else 1.0
    if atlas.traits.is_open and 4 < len(headings) <= 12:
        size = 0.82
    return Contents(headings, shape, size, charts, len(headings) > len(panels))


def _heading(panel: Panel, is_further: bool) -> Heading:
    if not is_further:
        return Heading(panel.title, GLOSSES.get(panel.runs[0].kind or "", ""), panel.summary, panel.brief)
    return Heading(f"{panel.title}, again", "", "the same trials, by a third parameter", "the same trials")


def _no_room_to_name(panel: Panel, inches: float) -> set[str]:
    """Of many regions, a small map names the kept ones, or failing that those where a path ends."""
    regions = panel.land.regions
    if len(regions) <= min(12, 4.2 * inches) or inches >= 3.8:
        return set()
    named = regions.loc[regions["kept"], "name"]
    if len(named) > 5 * inches and inches < 3:
        paths = panel.traces.incumbents.groupby("run")["island"]
        named = panel.land.islands["region"][[*paths.first(), *paths.last()]]
    return set(regions["name"]) - set(named)


def _title(trials: Trials, panels: int) -> str:
    runs = trials.runs.values()
    datasets = {run.dataset for run in runs}
    strategies = all(run.strategy for run in runs)
    subject = (
        "the search went"
        if panels == 1
        else "each strategy sent the search"
        if strategies
        else "each run went"
    )
    on = f" on {datasets.pop()}" if len(datasets) == 1 and None not in datasets else ""
    return f"Where {subject}{on}"


def _subtitle(views: list[Atlas], panels: int) -> str:
    atlas = views[0]
    if atlas.traits.has_axes:
        return f"Each point is a trial, placed by {'three' if views[1:] else 'two'} of its parameters."
    maps = "A map" if panels == 1 else "Each panel is the same map"
    return f"{maps} of the search space {space_title(atlas.space)}, on which each point is a pipeline."
