"""Where each optimiser goes: one map for all tasks, a panel for each, and its habits in words."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, Patch
from scipy import ndimage
from scipy.spatial import KDTree

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.analysis.benchmark.habits import in_words
from pipeemb.analysis.benchmark.routes import Whereabouts
from pipeemb.analysis.benchmark.wording import TERMS
from pipeemb.analysis.regions import Survey, survey
from pipeemb.analysis.terrain import Grid
from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import draw_land, fitted, scatter, view_of
from pipeemb.plot.canvas import FAINT_INK, INK, Style, literal
from pipeemb.plot.flow import PAGE_HEIGHT, Cell, Flow, sizes_for
from pipeemb.plot.marks import BEST, mark
from pipeemb.plot.shading import veil_key

MOST_OPTIMISERS = 36
_BESIDE = 0.6  # the share of a column that a map takes where the words stand beside it
_SMALL = 1.5  # inches; under a narrower map the claims stand without their figures
_LAND = "#fbfbfb"
_CROWDS = (2, 3.2, 6, 12)  # times as many trials as if spread evenly; more beside a far denser crowd
_EARLY = "#6f9bc9", ["#dce9f6", "#c3daf0", "#a8c8e8", "#8fb6de"]  # the trials, and their crowds
_LATE = "#c2440b", ["#fee6c4", "#fdc88d", "#fba55c", "#f0803a"]
_OUTLINED, _GREEN, _PALE_GREEN = 0.8, "#0b7a63", "#e3f3ea"
_END: Style = {"marker": "o", "mfc": "white", "mec": INK, "mew": 0.7, "ms": 4.2}
_READING = (
    "Shades mark where trials crowd. A route follows the middle of a run's trials from early to late, "
    "and is wider if more runs took it."
)
_MOST_DOTS, _FEWEST_IN_CROWD, _MOST_SPACES = 350, 30, 3


class _Panel(NamedTuple):
    title: str
    optimiser: str | None
    rank: float | None
    words: list[tuple[str, str]]
    land: Survey


def optimisers(benchmark: Benchmark, title: str | None = None, *, width: float | None = None) -> Figure:
    """A map for each optimiser, over all its tasks and seeds.

    `width` is in inches: 3.4 suits one column of a paper. An empty `title` leaves the heading to a caption.
    """
    ranks, atlas, sizes = benchmark.verdict.mean_ranks, benchmark.atlas, sizes_for(width)
    if len(ranks) > MOST_OPTIMISERS:
        raise PipeembError(
            f"There are {len(ranks)} optimisers, and the limit is {MOST_OPTIMISERS}. Choose runs."
        )
    land, panels = survey(atlas), _panels(benchmark)
    is_plain = len(land.islands) == 1  # a map of many parts needs more room
    columns = len(panels) if len(panels) <= 3 + is_plain else min(math.ceil(math.sqrt(len(panels))), 4)
    page = Flow(width or (3.9 if is_plain else 5.6) * columns + 0.3, sizes)
    if title != "":
        page.write(title or f"Where each {benchmark.nouns[0]} goes", sizes.title, fontweight="bold")
        page.top += 0.02
        page.write(_subtitle(benchmark), sizes.subtitle)
        page.top += sizes.margin
    left, right, bottom, top = view_of(land)
    shape = float(np.clip((top - bottom) / (right - left), 0.3, 1.05))
    columns = _columns(page, land, len(panels), columns, shape)
    step = (page.room + 2 * page.margin) / columns
    for start in range(0, len(panels), columns):
        bottoms = []
        for place, panel in enumerate(panels[start : start + columns]):
            cell = Cell(page.margin + place * step, page.top, step - 2 * page.margin, 0)
            ax, inches, end = _lay_out(page, cell, shape, panel, beside=columns == 1 and is_plain)
            _draw_map(ax, benchmark.whereabouts, panel, inches)
            bottoms.append(end)
        page.top = max(bottoms) + 1.5 * page.margin
    culled = [each.land for each in panels if not each.land.references["kept"].all()]
    page.key_and_bars(_key(benchmark) + veil_key(culled, _LAND, True), 0)
    shares = " Beside a name stands its share of the late trials." if len(land.regions) > 1 else ""
    page.write(f"{TERMS} {_READING}{shares} {atlas.small_print}", sizes.small_print, color=FAINT_INK)
    return page.finished([])


def _columns(page: Flow, land: Survey, count: int, wanted: int, shape: float) -> int:
    """As many as leave a map readable, and more where a printed page would overflow."""
    narrowest = 3.0 if len(land.islands) > 4 else 2.1 if land.atlas.traits.has_axes else 1.65
    columns = max(1, min(wanted, int(page.room // narrowest)))
    while page.printed and columns < page.room // 1.1:
        width = page.room / columns
        height = _BESIDE * width * shape if columns == len(land.islands) == 1 else width * shape + 0.7
        if math.ceil(count / columns) * height < PAGE_HEIGHT - 1.9:
            break
        columns += 1
    return math.ceil(count / math.ceil(count / columns))  # rows of equal length


def _panels(benchmark: Benchmark) -> list[_Panel]:
    """The best optimiser first. Before it, where the map has no axes, a bare one names its parts."""
    atlas, habits = benchmark.atlas, benchmark.habits
    panels = [
        _Panel(
            name,
            name,
            rank,
            in_words(habits.loc[name]) if name in habits.index else [],
            _land(benchmark, name),
        )
        for name, rank in benchmark.verdict.mean_ranks.to_dict().items()
    ]
    if len(atlas.islands) == 1 and atlas.parts:
        words = [("what lies where", "a name fits most pipelines there")]
        panels.insert(0, _Panel("The space", None, None, words, survey(atlas)))
    return panels


def _subtitle(benchmark: Benchmark) -> str:
    runs = benchmark.progress().runs
    tasks, counts = runs["task"].nunique(), runs["optimiser"].value_counts()
    each = f"{counts.min():,}" + (f" to {counts.max():,}" if counts.nunique() > 1 else "")
    return f"The same map for each, with its {each} runs" + (f" on {tasks} tasks." if tasks > 1 else ".")


def _lay_out(page: Flow, cell: Cell, shape: float, panel: _Panel, beside: bool) -> tuple[Axes, float, float]:
    """Write the heading and the words. Returns the map's axes, their width, and where the cell ends."""
    sizes, inches = page.sizes, _BESIDE * cell.width if beside else cell.width
    left = cell.left + inches + page.margin if beside else cell.left
    room, top = cell.left + cell.width - left, cell.top
    name, is_small = panel.title, cell.width < _SMALL
    rank = "" if panel.rank is None else f"{'' if is_small else 'mean '}rank {panel.rank:.2f}"
    if beside:
        heading = fitted(name[:60], room, sizes.heading, bold=True)
        page.text(left, top, heading, sizes.heading, fontweight="bold")
        top += (heading.count("\n") + 1) * 1.27 * sizes.heading / 72
        page.text(left, top, rank, sizes.summary, color=FAINT_INK)
        top += 1.6 * sizes.summary / 72
        ax = page.axes(Cell(cell.left, cell.top, inches, inches * shape))
    else:
        letters = int((room * 72 - 0.56 * sizes.summary * len(rank)) / (0.68 * sizes.heading))
        page.text(left, top, literal(name, letters), sizes.heading, fontweight="bold")
        lower = 0.75 * (sizes.heading - sizes.summary) / 72
        page.text(left + room, top + lower, rank, sizes.summary, color=FAINT_INK, ha="right")
        top += 1.25 * sizes.heading / 72
        ax = page.axes(Cell(cell.left, top, inches, inches * shape))
        top += inches * shape + 0.07
    for claim, figure in panel.words:
        parts = [(claim.capitalize(), sizes.summary, "bold"), (figure, sizes.small_print, "normal")]
        for text, size, weight in [(parts[0][0], sizes.small_print, "normal")] if is_small else parts:
            lines = fitted(text, room, size, bold=weight == "bold")
            page.text(left, top, lines, size, fontweight=weight)
            top += (lines.count("\n") + 1) * 1.27 * size / 72
        top += 0.35 * sizes.summary / 72
    ax.set_label(name)
    return ax, inches, max(top, cell.top + inches * shape)


def _land(benchmark: Benchmark, name: str) -> Survey:
    """Grey where none of the optimiser's runs could go. Of many cullings that would say little."""
    runs = benchmark.progress().runs
    own = [benchmark.trials.runs[run] for run in runs.index[runs["optimiser"] == name]]
    spaces = {run.space.key: run.space for run in own}
    return survey(benchmark.atlas, *(spaces.values() if len(spaces) <= _MOST_SPACES else ()))


def _draw_map(ax: Axes, where: Whereabouts, panel: _Panel, inches: float) -> None:
    land, name = panel.land, panel.optimiser
    size = min(1.0, inches / 3.4 / min(len(land.regions), 4) ** 0.3) ** 0.6
    early, late, ends, routes = (
        table[table["optimiser"] == name] for table in (where.early, where.late, where.ends, where.routes)
    )
    fills = dict.fromkeys(land.regions.loc[land.regions["kept"], "name"], _LAND)
    shares = late["island"].map(land.islands["region"]).value_counts(normalize=True)
    notes = {region: f"{share:.0%}" for region, share in shares.items() if region and share >= 0.005}
    draw_land(ax, land, dots=name is None, fills=fills, notes=notes, parts=name is None, inches=inches)
    view, grid = ax.axis(), Grid.of(land.atlas)
    if len(where.good):
        _draw_good_ground(ax, grid, where.good, size)
    for trials, (colour, shades), gid in (early, _EARLY, "early"), (late, _LATE, "late"):
        if len(trials) >= _FEWEST_IN_CROWD:
            density = _density(grid, trials)
            levels = np.multiply([*_CROWDS, grid.land.size], max(1, density.max() / (2 * _CROWDS[-1])))
            look: Style = {"colors": shades, "alpha": 0.8, "zorder": 2, "gid": f"{gid} crowds"}
            ax.contourf(*grid.centres, density, levels, **look)
        shown = trials.head(_MOST_DOTS)
        area = np.clip(700 / max(len(shown), 1), 2.8, 9) * size**2
        scatter(ax, shown, area, c=colour, alpha=0.75, zorder=4, gid=gid)
    for route in routes.itertuples():
        _draw_route(ax, route, size)
    crowding = min(1.0, 25 / max(len(ends), 1)) ** 0.25
    for is_best, style, share in (False, _END, 1.0), (True, BEST, 0.7):
        own = ends[ends["best"] == is_best]
        look = style | {
            "ms": style["ms"] * size * share * crowding,
            "mew": 0.7 * size * crowding,
            "ls": "none",
        }
        ax.plot(own["x"], own["y"], zorder=9 + is_best, clip_on=False, gid="ends", **look)
    ax.axis(view)


def _draw_route(ax: Axes, route: Any, size: float) -> None:
    """An arc that bends towards the route's middle stage."""
    along, aside = route.late - route.early, route.middle - (route.early + route.late) / 2
    bend = np.clip(2 * (along[1] * aside[0] - along[0] * aside[1]) / (along @ along), -0.35, 0.35)
    tail = (0.9 + 4.5 * route.share) * size
    head = f"head_width={1.6 * tail + 4.5 * size},head_length={1.1 * tail + 5.5 * size}"
    shape: Style = {"arrowstyle": f"simple,tail_width={tail},{head}", "connectionstyle": f"arc3,rad={bend}"}
    look: Style = {"fc": INK, "ec": "white", "lw": 0.5 * size, "shrinkA": 0, "shrinkB": 0, "zorder": 9.5}
    ax.add_artist(FancyArrowPatch(route.early, route.late, gid="route", **shape, **look))


def _draw_good_ground(ax: Axes, grid: Grid, good: pd.DataFrame, size: float) -> None:
    """The smallest outline that holds most of it."""
    density = _density(grid, good, widest=0.005)
    level = np.quantile(density.filled(0)[grid.cells(good[["x", "y"]].to_numpy())], 1 - _OUTLINED)
    if level < density.max():
        ground = *grid.centres, density, [level, grid.land.size]
        ax.contourf(*ground, colors=[_PALE_GREEN], zorder=1.2)
        ax.contourf(*ground, colors="none", zorder=4.5, gid="good").set(
            edgecolor=_GREEN, linewidth=1.2 * size
        )


def _density(grid: Grid, trials: pd.DataFrame, widest: float = 0.02) -> np.ma.MaskedArray:
    """In times that of trials spread evenly.

    The blur is so wide that random trials seldom make a crowd, and narrower where most lie close together.
    """
    counts, area = np.zeros(grid.land.shape), grid.land.sum()
    np.add.at(counts, grid.cells(trials[["x", "y"]].to_numpy()), area / len(trials))
    spots = np.column_stack(grid.cells(trials.drop_duplicates("pipeline_id")[["x", "y"]].to_numpy()))
    even, near = 1.6 * area / len(spots), np.median(KDTree(spots).query(spots, [8])[0]) ** 2
    blur = math.sqrt(np.clip(np.clip(near, even / 4, even), 0.0009 * area, widest * area))
    total, weight = (ndimage.gaussian_filter(cells, blur) for cells in (counts, grid.land * 1.0))
    return np.ma.masked_where(~grid.land, total / weight.clip(min=1e-9))


def _key(benchmark: Benchmark) -> list[Artist]:
    swatch: Style = {"lw": 5, "solid_capstyle": "butt", "marker": "o", "ms": 2.8, "mew": 0}
    key: list[Artist] = [
        mark(f"{stage} trials", "-", color=shades[1], **swatch, mfc=colour)
        for stage, (colour, shades) in (("early", _EARLY), ("late", _LATE))
    ]
    key += [
        mark("end of a run", **_END),
        mark("best on a task", **BEST | {"ms": 9}),
    ]
    if len(benchmark.whereabouts.routes):
        key.append(mark("route of several runs", "-", color=INK, lw=1.4, marker=">", ms=5, mew=0))
    return [*key, Patch(label=f"holds {_OUTLINED:.0%} of the good ground", fc=_PALE_GREEN, ec=_GREEN, lw=1.1)]
