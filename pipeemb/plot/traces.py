"""A search on the map: what it tried, and the path of its best pipeline."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from pipeemb.analysis.regions import Survey, survey
from pipeemb.analysis.traces import Measure, Traces, final_space, place_trials
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.plot.basemap import BACKING, CIRCLE, KEPT, discs, draw_land, finish, land_key, map_axes, scatter
from pipeemb.plot.canvas import INK, Style
from pipeemb.plot.labels import Labels
from pipeemb.plot.scale import LossScale, beside, number
from pipeemb.trials import Run, Trials

PATH = "#d1410c"
START: Style = {"marker": "s", "mfc": "none", "mec": PATH, "mew": 1.4, "ms": 8, "ls": "none"}
BEST: Style = {"marker": "*", "mfc": PATH, "mec": "white", "mew": 0.7, "ms": 15, "ls": "none"}
_FRONT: Style = {"marker": "D", "mfc": "none", "mec": PATH, "mew": 1.1, "ms": 7, "ls": "none"}
_NO_RESULT = {
    "failed (crash, time or memory)": (("crashed", "timeout", "memout"), "x", INK),
    "skipped as invalid": (("invalid",), "+", "#8a8a8a"),
    "infeasible": (("infeasible",), "$\\oslash$", INK),
    "pruned or unfinished": (("pruned", "running"), "1", "#8a8a8a"),
}
_BRIEFLY = {
    "kept: open to the search": "kept",
    "share of visits (darker is more)": "share of visits",
    "pipeline tried, coloured by result": "pipeline tried",
    "estimated from fewer folds or seeds": "on fewer folds",
    "failed (crash, time or memory)": "failed",
    "skipped as invalid": "invalid",
    "path of the best so far, as logged": "best so far",
    "path of the running best (none logged)": "running best",
}
_ARROWHEAD = Path([(0.55, 0), (-0.55, 0.42), (-0.3, 0), (-0.55, -0.42), (0.55, 0)], closed=True)
_FEW_POINTS = 300  # each of so few matters more than a name that it covers
# Translucent, as a solid blue would hide the reference dots.
_DENSITY = LinearSegmentedColormap.from_list("density", ["#1d76ca00", "#1d76ca80"])


@dataclass(frozen=True)
class Panel:
    """The runs that one map shows."""

    title: str
    runs: list[Run]
    land: Survey
    traces: Traces
    shrink: float = 1.0  # of the marks, on a small map

    @classmethod
    def of(cls, title: str, runs: list[Run], atlas: Atlas, traces: Traces) -> "Panel":
        return cls(title, runs, survey(atlas, *map(final_space, runs)), traces.select(runs))

    @property
    def summary(self) -> str:
        """What was kept and tried, and below it the best score as the optimiser logged it."""
        regions, tried = self.land.regions, (self.traces.visits["status"] != "invalid").sum()
        parts = [f"{tried:,} pipeline{'s' * int(tried != 1)} tried"]
        if len(self.runs) > 1:
            parts[0] += f" in {len(self.runs)} runs"
        if len(regions) > 1:
            kept = regions["kept"].sum()
            parts.insert(0, f"{'all' if kept == len(regions) else f'{kept} of'} {len(regions)} predictors")
            parts[0] += " left at the end" * any(run.dropped for run in self.runs)
        return f"{', '.join(parts)}\n{self._result()}"

    @property
    def brief(self) -> str:
        """The scores alone, for a small map. The colour bar names their metric."""
        return self._result().replace(f"best {self.runs[0].metric} ", "best ")

    def _result(self) -> str:
        finals = _finals(self.traces.incumbents)["loss"].dropna()
        measure, *others = {Measure.of(run) for run in self.runs}
        if others:
            return "the runs measure different things"
        if finals.empty:
            return (
                "no best pipeline was logged"
                if self.traces.visits["loss"].notna().any()
                else "none succeeded"
            )
        text = f"best {measure.metric} {number(finals.median() * measure.sign)}"
        tests = [run.test_loss for run in self.runs]
        if all(isinstance(loss, int | float) for loss in tests):
            text += f", test {number(float(np.median(tests)) * measure.sign)}"  # type: ignore[arg-type]
        return text + f" (median{'s' * (', test ' in text)})" * (len(finals) > 1)


def _finals(incumbents: pd.DataFrame) -> pd.DataFrame:
    return incumbents[incumbents["on_path"]].drop_duplicates("run", keep="last")


def require_runs(trials: Trials) -> None:
    if trials.frame.empty:
        raise PipeembError("There is no trial to draw. Wait until the search has finished one.")


def trace(atlas: Atlas, trials: Trials, ax: Axes | None = None, *, title: str | None = None) -> Axes:
    """All runs in `trials` on one map. For a panel per strategy use `comparison`."""
    require_runs(trials)
    traces = place_trials(atlas, trials)
    runs = list(trials.runs.values())
    subject = "search" if len(runs) == 1 else "searches"
    panel = Panel.of(
        title or f"Where the {subject} went in the space {atlas.space.name}", runs, atlas, traces
    )
    ax, scale = map_axes(ax, panel.land), LossScale(trials, traces)
    draw_panel(ax, panel, scale)
    scale.draw(beside(ax), "vertical")
    return finish(ax, atlas, panel.title, trace_key([panel]), subtitle=panel.summary.replace("\n", "; "))


def draw_panel(ax: Axes, panel: Panel, scale: LossScale, *, unnamed: Collection[str] = ()) -> list[Artist]:
    """Draw the map with its searches, and return the marks that the searches made."""
    notes = _draw_density(ax, panel) if len(panel.runs) > 1 else {}
    labels = draw_land(ax, panel.land, notes=notes, unnamed=unnamed, shrink=panel.shrink)
    points = panel.traces.visits[["x", "y"]].to_numpy()
    labels.avoid(points, min(3.0, 150 / max(1, len(points))))
    if len(points) <= _FEW_POINTS:
        labels.sink()
    else:
        for text in ax.texts:
            text.set_zorder(8)
    marks = draw_marks(ax, panel, scale)
    for _, path in panel.traces.incumbents.query("on_path").groupby("run"):
        labels.avoid_line(path[["x", "y"]].to_numpy())
    return marks + (_name_ends(ax, labels, panel.traces) if panel.shrink == 1 else [])


def _point_size(panel: Panel) -> float:
    largest = 38 if len(panel.land.regions) <= 12 else 32
    return float(np.clip(300 / np.sqrt(len(panel.traces.visits) + 1), 2.5, largest)) * panel.shrink**2


def _draw_density(ax: Axes, panel: Panel) -> dict[str, str]:
    """Shade each island by its share of the visits, and return the busier regions' shares in words."""
    shares = panel.traces.visit_shares()
    if len(panel.land.islands) == 1 or shares.empty:
        return {}
    faces = _DENSITY(np.sqrt(shares.to_numpy()))
    shading = PolyCollection(list(discs(panel.land)[shares.index]), fc=faces, lw=0, zorder=2.5, gid="density")
    ax.add_collection(shading, autolim=False)
    by_region = shares.groupby(panel.land.islands["region"]).sum()
    return {str(name): f"{share:.0%}" for name, share in by_region.items() if share >= 0.005}


def draw_marks(ax: Axes, panel: Panel, scale: LossScale, until: float = np.inf) -> list[Artist]:
    traces, size = panel.traces.select(panel.runs, until), _point_size(panel)
    visits = traces.visits
    scored = visits.dropna(subset="loss").sort_values(["estimate", "partial"], ascending=False)  # best on top
    sizes = np.where(scored["partial"], 0.6 * size, size)
    edge = {"edgecolors": "white" if size > 8 else "none", "linewidths": 0.35}
    marks = [
        scatter(ax, scored, sizes, c=scale.values(scored), zorder=5, gid="trials", **edge, **scale.style)
    ]
    for statuses, marker, colour in _NO_RESULT.values():
        if len(rows := visits[visits["status"].isin(statuses)]):
            style = {"marker": marker, "c": colour, "linewidths": 0.7 if size > 8 else 0.35}
            marks.append(scatter(ax, rows, 0.7 * size, zorder=4, gid=statuses[0], **style))
    finals = _finals(traces.incumbents).sort_values("loss")
    for place, run in enumerate(finals["run"]):
        incumbents = traces.incumbents[traces.incumbents["run"] == run]
        marks += _draw_path(ax, incumbents, 1.0 if place == 0 else 0.55, panel.shrink)
    return marks


def _draw_path(ax: Axes, incumbents: pd.DataFrame, weight: float, shrink: float) -> list[Artist]:
    """One run's path. The best of several seeds has full weight."""
    points = incumbents.loc[incumbents["on_path"], ["x", "y"]].to_numpy()
    shared: Style = {"zorder": 6 + weight, "alpha": 1.0 if weight == 1 else 0.6}
    under_trials: Style = shared | {"zorder": 3.6 + weight}
    casing = [withStroke(linewidth=2.2 * shrink, foreground="white", alpha=0.7)] if weight == 1 else []
    width, size = 1.1 * weight * shrink, weight**0.5 * shrink
    marks: list[Artist] = [
        *ax.plot(*points.T, color=PATH, lw=width, path_effects=casing, gid="path", **under_trials)
    ]
    moves = np.diff(points, axis=0)
    long = np.linalg.norm(moves, axis=1) > 0.03 * ax.viewLim.width
    if long.any():
        x, y = (points[:-1] + 0.55 * moves)[long].T
        heads = ax.scatter(x, y, s=(7.5 * size) ** 2, c=PATH, lw=0, gid="arrows", **shared)
        turns = np.arctan2(moves[long, 1], moves[long, 0])
        heads.set_paths([_ARROWHEAD.transformed(Affine2D().rotate(turn)) for turn in turns])
        marks.append(heads)
    front = incumbents.loc[incumbents["step"] == incumbents["step"].iloc[-1], ["x", "y"]].to_numpy()
    ends = [("front", front, _FRONT)] * (len(front) > 1) + [("start", points[:1], START)]
    if pd.notna(incumbents["loss"].iloc[-1]):
        ends.append(("best", points[-1:], BEST))
    for name, where, style in ends:
        sized: Style = style | {"ms": style["ms"] * size, "mew": style["mew"] * shrink}
        marks += ax.plot(*where.T, gid=name, clip_on=False, **sized, **shared)
    return marks


def _name_ends(ax: Axes, labels: Labels, traces: Traces) -> list[Artist]:
    finals = _finals(traces.incumbents).dropna(subset="loss")
    if finals.empty:
        return []
    path = traces.incumbents[traces.incumbents["on_path"]]
    points = path.loc[path["run"] == finals.sort_values("loss")["run"].iloc[0], ["x", "y"]].to_numpy()
    radius, names = 0.022 * ax.viewLim.width, []
    for name, point in (("best", points[-1]), ("start", points[0])):
        style: Style = {"color": PATH, "fontweight": "bold", "bbox": BACKING}
        names.append(labels.add(name, point + radius * CIRCLE, 7, where="beside", optional=True, **style))
    return list(names)


def trace_key(panels: Sequence[Panel], *, brief: bool = False) -> list[Artist]:
    """The key to whatever these panels show, and to nothing else."""

    def mark(label: str, ls: Any = "none", **style: Any) -> Line2D:
        return Line2D([], [], label=label, ls=ls, **style)

    runs = [run for panel in panels for run in panel.runs]
    statuses = {status for panel in panels for status in panel.traces.visits["status"].unique()}
    key = land_key(any(not panel.land.references["kept"].all() for panel in panels))
    if any(len(panel.runs) > 1 and len(panel.land.islands) > 1 for panel in panels):
        key.append(Patch(label="share of visits (darker is more)", fc=_DENSITY(0.7), ec=KEPT["edgecolor"]))
    key.append(mark("pipeline tried, coloured by result", marker="o", mfc="#3b528b", mec="white", ms=6))
    if any(panel.traces.visits["partial"].any() for panel in panels):
        key.append(
            mark("estimated from fewer folds or seeds", marker="o", mfc="#3b528b", mec="white", ms=4.3)
        )
    for label, (kinds, marker, colour) in _NO_RESULT.items():
        if statuses.intersection(kinds):
            key.append(mark(label, marker=marker, color=colour, ms=5))
    rule = {
        (True,): "path of the best so far, as logged",
        (False,): "path of the running best (none logged)",
        (False, True): "path as logged, else the running best",
    }[tuple(sorted({run.logged_path for run in runs}))]
    key.append(mark(rule, color=PATH, ls="-", lw=1.1, marker=_ARROWHEAD, mew=0, ms=7))
    key += [mark("start", **(START | {"ms": 6})), mark("best", **(BEST | {"ms": 12}))]
    if any(not panel.traces.incumbents["on_path"].all() for panel in panels):
        key.append(mark("final Pareto set", **(_FRONT | {"ms": 5})))
    for handle in key * brief:
        handle.set_label(_BRIEFLY.get(str(handle.get_label()), handle.get_label()))
    return key
