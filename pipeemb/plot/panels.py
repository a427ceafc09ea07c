"""The main figure: a map per strategy with one colour scale and one key, and the curves beside them."""

from dataclasses import dataclass, replace

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeemb.analysis.traces import Measure, Traces, by_strategy, place_trials
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import small_print
from pipeemb.plot.canvas import FAINT_INK
from pipeemb.plot.curves import best_so_far
from pipeemb.plot.page import PAGE_HEIGHT, PAGE_WIDTH, Page
from pipeemb.plot.scale import LossScale
from pipeemb.plot.traces import Panel, draw_panel, require_runs, trace_key
from pipeemb.progress import note
from pipeemb.trials import Trials

MOST_PANELS = 64
_NARROWEST, _WIDEST = 3.0, 40.0  # in inches


@dataclass(frozen=True)
class Sheet:
    """A drawn comparison, with the parts that an animation redraws."""

    figure: Figure
    maps: list[tuple[Axes, Panel]]
    curves: list[Axes]
    scale: LossScale
    marks: list[Artist]


def comparison(
    atlas: Atlas,
    trials: Trials,
    title: str | None = None,
    *,
    width: float | None = None,
    traces: Traces | None = None,
) -> Figure:
    """A map per strategy, with its seeds together. `width` is in inches: 3.4 suits one column of a paper.

    `traces` saves placing the trials again, where the caller has `place_trials(atlas, trials)` already.
    """
    return draw_sheet(atlas, trials, title, width, traces).figure


def draw_sheet(
    atlas: Atlas, trials: Trials, title: str | None, width: float | None, traces: Traces | None = None
) -> Sheet:
    require_runs(trials)
    groups = by_strategy(trials)
    if len(groups) > MOST_PANELS:
        raise PipeembError(
            f"There are {len(groups)} panels to draw, and the limit is {MOST_PANELS}. Choose runs."
        )
    if width is not None and not _NARROWEST <= width <= _WIDEST:
        raise PipeembError(f"The width must be from {_NARROWEST:g} to {_WIDEST:g} inches, not {width:g}.")
    traces = traces or place_trials(atlas, trials)
    panels = [Panel.of(name, runs, atlas, traces) for name, runs in groups.items()]
    by_measure: dict[Measure, list[str]] = {}
    for run in trials.runs.values():
        by_measure.setdefault(Measure.of(run), []).append(run.name)

    page = Page(panels, len(by_measure), width)
    page.write(title or _title(trials, len(panels)), page.sizes.title, fontweight="bold")
    page.write(_subtitle(atlas, len(panels)), page.sizes.subtitle, color=FAINT_INK)
    page.top += 0.08
    scale, maps, marks = LossScale(trials, traces), [], []
    for panel, ax in zip(panels, page.map_axes(), strict=True):
        panel = replace(panel, shrink=min(1.0, page.cell / 3) ** 0.75)
        marks += draw_panel(ax, panel, scale, unnamed=_no_room_to_name(panel, page.cell))
        maps.append((ax, panel))
    chosen = [trials] if len(by_measure) == 1 else [trials.select(*names) for names in by_measure.values()]
    curves = [best_so_far(part, ax) for part, ax in zip(chosen, page.curve_axes(), strict=True)]
    bar = page.key_and_bar(trace_key(panels, brief=page.printed))
    scale.draw(bar, "horizontal")
    page.write(small_print(atlas), page.sizes.small_print, color=FAINT_INK)
    figure = page.finished([*curves, bar])
    if page.printed and figure.get_figheight() > PAGE_HEIGHT:
        note(
            f"The figure is {figure.get_figheight():.1f} inches tall, which overflows most pages. "
            f"Choose fewer runs{' or a greater width' * (page.width < PAGE_WIDTH - 1)}."
        )
    return Sheet(figure, maps, curves, scale, marks)


def _no_room_to_name(panel: Panel, inches: float) -> set[str]:
    """Of many regions, a small map names the kept ones, or failing that those where a path ends."""
    regions = panel.land.regions
    if len(regions) <= min(12, 4 * inches) or inches >= 3.9:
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


def _subtitle(atlas: Atlas, panels: int) -> str:
    maps = "A map" if panels == 1 else "Each panel is the same map"
    return f"{maps} of the search space {atlas.space.name}, on which each point is a pipeline."
