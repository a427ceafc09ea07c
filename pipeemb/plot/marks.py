"""The marks that searches leave on a map: trials, failures, and the path of the best so far."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.lines import Line2D
from matplotlib.markers import MarkerStyle
from matplotlib.path import Path
from matplotlib.patheffects import withStroke
from matplotlib.transforms import Affine2D

from pipeemb.analysis.regions import Survey
from pipeemb.analysis.traces import Traces
from pipeemb.plot.basemap import scatter, shrink_for, view_of
from pipeemb.plot.canvas import INK, Style, ink_on
from pipeemb.plot.labels import Labels
from pipeemb.plot.scale import LossScale
from pipeemb.trials import FAILED, Run

START: Style = {"marker": "s", "mfc": "none", "mec": INK, "mew": 1.1, "ms": 8, "ls": "none"}
BEST: Style = {"marker": "*", "mfc": "#ffd52e", "mec": INK, "mew": 0.7, "ms": 14, "ls": "none"}
_FRONT: Style = {"marker": "D", "mfc": "none", "mec": INK, "mew": 1.0, "ms": 7, "ls": "none"}
TRIAL: Style = {"marker": "o", "mfc": "#ee7b4d", "mec": INK, "mew": 0.5}
_STRUCK = Path.make_compound_path(Path.unit_circle(), Path([(-0.7, -0.7), (0.7, 0.7)]))
_NO_RESULT: dict[str, tuple[tuple[str, ...], Style]] = {
    "failed": (FAILED, {"marker": "x", "mec": INK}),
    "infeasible": (("infeasible",), {"marker": _STRUCK, "mec": INK, "mfc": "white"}),
    "skipped as invalid": (("invalid",), {"marker": "+", "mec": "#707070"}),
    "pruned or unfinished": (("pruned", "running", "ok"), {"marker": "1", "mec": "#505050"}),
}
_PRUNED, _TRIANGLE = (3, 0, 180), 1.45  # its marker, and its size beside a disc that holds as much
_ARROWHEAD = Path([(0.55, 0), (-0.55, 0.42), (-0.3, 0), (-0.55, -0.42), (0.55, 0)], closed=True)
_MOST_COVERED = 0.15  # of a map, by numbered trials
_MOST_NUMBERED, _MOST_MOVED = 50, 12  # moving more apart would hide that the search closed in
_STAR, _PARTIAL = 1.8, 0.82  # diameters, in those of a numbered trial
_PATH_GAP = 0.7  # between the discs that the path joins
_TURNS = np.arange(1500) * np.pi * (3 - 5**0.5)
_SPIRAL = np.sqrt(np.arange(1500))[:, None] * np.column_stack([np.cos(_TURNS), np.sin(_TURNS)])


@dataclass(frozen=True, eq=False)
class Marks:
    """The searches on one map, which is `inches` wide. Sizes are in points.

    On a behaviour map the leading run's trials are numbered, and moved apart where they would overlap.
    Where they are too many, only those on its path are, beside it.
    """

    runs: list[Run]
    land: Survey
    traces: Traces
    inches: float

    @property
    def shrink(self) -> float:
        return shrink_for(self.inches)

    @property
    def _diameter(self) -> float:
        return float(np.clip(5.4 * self.inches**0.5, 6.2, 11))

    @property
    def _unit(self) -> float:
        """Of the map, to a point."""
        left, right, _, _ = view_of(self.land)
        return (right - left) / self.inches / 72

    @cached_property
    def _leader(self) -> str:
        finals = self.traces.finals.sort_values("loss")
        return str(finals["run"].iloc[0]) if len(finals) else self.runs[0].name

    @cached_property
    def _leading(self) -> pd.DataFrame:
        visits = self.traces.visits
        return visits[(visits["run"] == self._leader) & (visits["status"] != "invalid")].sort_values("step")

    @cached_property
    def _is_crowded(self) -> bool:
        """Whether the leading run has too many trials to number them all."""
        left, right, bottom, top = self.land.box
        room = _MOST_COVERED * (right - left) * (top - bottom) / (self._diameter * self._unit) ** 2 / 0.785
        count = len(self._leading)
        return count > min(room, _MOST_NUMBERED) or count - len(self._spaced(self._leading, 1)) > _MOST_MOVED

    @cached_property
    def numbered(self) -> pd.DataFrame:
        """Rows of the visits, with a number, a diameter, and x and y where each is drawn."""
        own, incumbents = self._leading, self.traces.incumbents
        theirs = own["trial" if all(isinstance(each, Integral) for each in own["trial"]) else "step"]
        own = own.assign(number=range(1, len(own) + 1) if self.runs[0].tool == "pipeemb" else theirs)
        path = incumbents.loc[(incumbents["run"] == self._leader) & incumbents["on_path"], "pipeline_id"]
        if self.land.atlas.layout == "structure" or not own["ordered"].all():
            own = own.head(0)
        elif self._is_crowded:
            own = self._spaced(own[own["pipeline_id"].isin(path)].sort_values("loss"), 2)
        best = own["pipeline_id"].isin(path.tail(1)) & own["loss"].notna() & (not self._is_crowded)
        across = self._diameter * np.select(
            [best, own["partial"] & (own["status"] != "pruned")], [_STAR, _PARTIAL], 1
        )
        own = own.assign(best=best, across=across, on_path=own["pipeline_id"].isin(path))
        own = own.sort_values(["best", "on_path", "loss"], ascending=[False, False, True], kind="stable")
        own[["x", "y"]] = self._apart(own, path)
        return own

    def _spaced(self, trials: pd.DataFrame, diameters: float) -> pd.DataFrame:
        """Without those that lie near an earlier row, where their discs would hide a crowd."""
        spots, kept = trials[["x", "y"]].to_numpy(), np.zeros(len(trials), dtype=bool)
        gap = diameters * self._diameter * self._unit
        for row, spot in enumerate(spots):
            kept[row] = (np.linalg.norm(spots[kept] - spot, axis=1) > gap).all()
        return trials[kept]

    def _apart(self, trials: pd.DataFrame, path: pd.Series) -> np.ndarray:
        """Each in turn takes the nearest free spot of its region, and leaves the path in sight.

        Among few trials, those on the `path` come first and carry it, with a gap between them. In a crowd
        the path stays at the true places, and all discs make way for it.
        """
        spots, ids = trials[["x", "y"]].to_numpy(copy=True), trials["pipeline_id"].tolist()
        radii, across = (trials["across"].to_numpy() / 2 + 0.35) * self._unit, self._diameter * self._unit
        carries = trials["pipeline_id"].isin(path).to_numpy() & (not self._is_crowded)
        true = self.traces.incumbents.drop_duplicates("pipeline_id").set_index("pipeline_id")[["x", "y"]]
        for row, island in enumerate(trials["island"]):
            outline = self.land.atlas.islands[island].outline
            around = spots[row] + _SPIRAL * 0.16 * across
            margin = radii[row] if self.land.atlas.traits.is_open else 0  # an open map has none to spill into
            around = around.clip(outline.min(axis=0) + margin, outline.max(axis=0) - margin)
            gaps = np.linalg.norm(around[:, None] - spots[:row], axis=-1) - radii[:row] - radii[row]
            gap = gaps.min(axis=1, initial=np.inf) - (_PATH_GAP * across if carries[row] else 0)
            if not carries[row] and len(path):
                moved = dict(zip(ids, spots, strict=True)) if carries.any() else {}
                corners = np.array([moved.get(key, true.loc[key].to_numpy(float)) for key in path])
                gap = np.minimum(gap, _distances(around, corners) - radii[row] - 0.15 * across)
                if self._is_crowded:  # and for its star
                    gap = np.minimum(gap, _distances(around, corners[-1:]) - radii[row] - 0.6 * across)
            spots[row] = around[gap.clip(max=0).argmax()]
        return spots

    def draw(self, ax: Axes, scale: LossScale, until: float = np.inf) -> list[Artist]:
        traces = self.traces.select(self.runs, until)
        numbered = self.numbered[self.numbered["step"] <= until]
        plain = traces.visits if self._is_crowded else traces.visits.drop(numbered.index)
        scored = plain.dropna(subset="loss").sort_values(["loss", "partial"], ascending=False)  # best on top
        size = self._area
        edge = {"linewidths": 0.4 if size > 5 else 0.15}
        colours = {"c": scale.values(scored), "marker": "s" if self._has_others else "o", **scale.style}
        marks = [scatter(ax, scored, size * self._weights(scored), zorder=5, gid="trials", **edge, **colours)]
        _rim(marks[0])
        _shape_pruned(marks[0], scored)
        marks += _draw_unscored(ax, plain, (0.7 * size) ** 0.5) + self._draw_numbered(ax, numbered, scale)
        marks += self._draw_front(ax, traces.visits, numbered)
        for run, path in self._paths(traces).items():
            marks += self._draw_path(ax, traces.incumbents[traces.incumbents["run"] == run], path)
        return marks

    @property
    def _has_others(self) -> bool:
        """Whether other runs stand behind a numbered one."""
        return len(self.runs) > 1 and not self.numbered.empty

    @property
    def _area(self) -> float:
        """Of a trial that has no number."""
        largest = 14 if self._has_others else 36
        return float(np.clip(360 / np.sqrt(len(self.traces.visits) + 1), 2.5, largest)) * self.shrink**2

    @property
    def grows(self) -> bool:
        """Whether size shows the order, which it can where it need not show that folds are missing."""
        visits = self.traces.visits
        many = len(self.runs) == 1 and len(self.numbered) < (visits["status"] != "invalid").sum()
        is_plain = visits["ordered"].all() and not visits["partial"].any()
        return bool(self.land.atlas.layout != "structure" and many and is_plain)

    def _weights(self, visits: pd.DataFrame) -> np.ndarray:
        if self.grows:
            return np.asarray(0.25 + 0.95 * visits["step"] / self.traces.visits["step"].max())
        return np.where(visits["partial"] & (not self._has_others), 0.6, 1)

    def _draw_numbered(self, ax: Axes, trials: pd.DataFrame, scale: LossScale) -> list[Artist]:
        if trials.empty:
            return []
        shown, true = (
            trials[["x", "y"]].to_numpy(),
            self.traces.visits.loc[trials.index, ["x", "y"]].to_numpy(),
        )
        moved = np.linalg.norm(shown - true, axis=1) > trials["across"].to_numpy() / 2 * self._unit
        pins = LineCollection(list(np.stack([true, shown], axis=1)[moved]), color=INK, lw=0.3, zorder=5.4)
        marks: list[Artist] = [
            ax.add_collection(pins, autolim=False),
            ax.scatter(true[moved, 0], true[moved, 1], 1.2, INK, lw=0, zorder=5.4),
        ]
        marks += _draw_unscored(ax, trials, 0.62 * self._diameter)
        scored = trials.dropna(subset="loss")
        across = np.where(scored["best"], self._diameter, scored["across"])
        look: Style = {"linewidths": 0.65 * self.shrink, "zorder": 7.2, "gid": "numbered"}
        discs = scatter(ax, scored, across**2, c=scale.values(scored), clip_on=False, **look, **scale.style)
        _rim(discs)
        _shape_pruned(discs, scored)
        for trial, fill, size in zip(
            scored.itertuples(), discs.to_rgba(discs.get_array()), across, strict=True
        ):
            text = str(trial.number)
            size *= min(0.62, 1.25 / len(text))
            look = {"ha": "center", "va": "center_baseline", "color": ink_on(fill), "zorder": 7.3}
            marks.append(
                ax.text(trial.x, trial.y, text, fontsize=size, gid="number", in_layout=False, **look)
            )
        return [*marks, discs]

    def _draw_front(self, ax: Axes, visits: pd.DataFrame, numbered: pd.DataFrame) -> list[Artist]:
        moved = numbered.head(0) if self._is_crowded else numbered
        marks: list[Artist] = []
        for rows, across in (visits.drop(moved.index), self._area**0.5), (moved, self._diameter):
            if len(front := rows[rows["on_front"]]):
                look: Style = _FRONT | {
                    "ms": across + 2 * self.shrink,
                    "mew": 0.7 * self.shrink,
                    "zorder": 7.1,
                }
                marks += ax.plot(front["x"], front["y"], gid="front", clip_on=False, **look)
        return marks

    def _paths(self, traces: Traces) -> dict[str, np.ndarray]:
        """By run, the points that its path joins. Beside numbered trials, other runs show only their ends."""
        paths = {}
        for run, rows in traces.incumbents[traces.incumbents["on_path"]].groupby("run", sort=False):
            places = rows.set_index("pipeline_id")[["x", "y"]]
            if run == self._leader and not self._is_crowded:
                places = (
                    self.numbered.set_index("pipeline_id")[["x", "y"]]
                    .reindex(places.index)
                    .fillna(places.groupby(level=0).first())
                )
            paths[str(run)] = places.to_numpy()[-1 if len(self.numbered) and run != self._leader else 0 :]
        return paths

    def _draw_path(self, ax: Axes, incumbents: pd.DataFrame, points: np.ndarray) -> list[Artist]:
        leads = incumbents["run"].iloc[0] == self._leader
        weight, shrink = 1.0 if leads else 0.55, self.shrink
        shared: Style = {"zorder": 6 + weight, "alpha": 1.0 if leads or len(points) == 1 else 0.6}
        under_trials: Style = shared | {"zorder": (4.5 if len(self.numbered) else 3.6) + weight}
        casing = [withStroke(linewidth=2.3 * shrink, foreground="white", alpha=0.8)] if leads else []
        width, size = 1.1 * weight * shrink, weight**0.5 * shrink
        marks: list[Artist] = [
            *ax.plot(*points.T, color=INK, lw=width, path_effects=casing, gid="path", **under_trials)
        ]
        moves = np.diff(points, axis=0)
        if (
            long := np.linalg.norm(moves, axis=1) > (1.2 + bool(len(self.numbered))) * 9 * shrink * self._unit
        ).any():
            x, y = (points[:-1] + 0.5 * moves)[long].T
            heads = ax.scatter(x, y, s=(7.5 * size) ** 2, c=INK, lw=0, gid="arrows", **shared)
            turns = np.arctan2(moves[long, 1], moves[long, 0])
            heads.set_paths([_ARROWHEAD.transformed(Affine2D().rotate(turn)) for turn in turns])
            marks.append(heads)
        visits = self.traces.visits
        logged = incumbents.loc[incumbents["step"] == incumbents["step"].iloc[-1], ["x", "y"]].to_numpy()
        ends = [("front", logged, _FRONT)] if len(logged) > 1 and not visits["on_front"].any() else []
        if self.numbered.empty and _has_path(
            Traces(visits[visits["run"] == incumbents["run"].iloc[0]], incumbents)
        ):
            ends.append(("start", points[:1], START))
        if pd.notna(incumbents["loss"].iloc[-1]):
            is_behind = leads and self.numbered["best"].any()
            behind = {"ms": 1.3 * _STAR * self._diameter / size} if is_behind else {}
            ends.append(("best", points[-1:], BEST | behind))
        for name, where, style in ends:
            sized: Style = style | {"ms": style["ms"] * size, "mew": style["mew"] * shrink}
            marks += ax.plot(*where.T, gid=name, clip_on=False, **sized, **shared)
        return marks

    def keep_clear(self, labels: Labels) -> None:
        """Tell the names what to avoid. They go before they cover a numbered trial or a path."""
        points = self.traces.visits.drop(self.numbered.index)[["x", "y"]].to_numpy()
        if self.land.atlas.layout == "umap":
            labels.avoid(points, 1, radius=0.5 * self._area**0.5, most=3000)
        elif self.numbered.empty:
            labels.avoid(points, min(3.0, 150 / max(1, len(points))))
        for across, trials in self.numbered.groupby("across"):
            labels.avoid(trials[["x", "y"]].to_numpy(), 3, radius=0.45 * float(str(across)))
        for path in self._paths(self.traces).values():
            labels.avoid_line(path)


def _has_path(traces: Traces) -> bool:
    return bool(traces.visits["ordered"].any() or traces.incumbents["ancestor"].any())


def _distances(spots: np.ndarray, corners: np.ndarray) -> np.ndarray:
    """From each spot to the line through these corners."""
    legs = np.diff(corners, axis=0, append=corners[-1:])
    offsets = spots[:, None] - corners
    along = ((offsets * legs).sum(axis=-1) / (legs**2).sum(axis=-1).clip(min=1e-12)).clip(0, 1)
    return np.asarray(np.linalg.norm(offsets - along[..., None] * legs, axis=-1).min(axis=1))


def _rim(discs: Any) -> None:
    """A pale rim on a dark disc and a dark one on a pale, or grey print would lose them in the ground."""
    if len(fills := discs.to_rgba(discs.get_array())):
        distinct, which = np.unique(fills, axis=0, return_inverse=True)
        discs.set_edgecolors(to_rgba_array([ink_on(fill) for fill in distinct])[which.ravel()])


def _shape_pruned(discs: Any, visits: pd.DataFrame) -> None:
    if (pruned := visits["status"] == "pruned").any():
        marker = MarkerStyle(_PRUNED)
        triangle = marker.get_path().transformed(marker.get_transform() + Affine2D().scale(_TRIANGLE))
        discs.set_paths([triangle if each else discs.get_paths()[0] for each in pruned])


def _draw_unscored(ax: Axes, visits: pd.DataFrame, size: float) -> list[Artist]:
    marks: list[Artist] = []
    for statuses, style in _NO_RESULT.values():
        if len(rows := visits[visits["status"].isin(statuses) & visits["loss"].isna()]):
            look: Style = {"ls": "none", "ms": size, "mew": size / 7, "rasterized": len(rows) > 500, **style}
            marks += ax.plot(rows["x"], rows["y"], zorder=4, gid=statuses[0], **look)
    return marks


def mark(label: str, ls: Any = "none", **style: Any) -> Line2D:
    """An entry of a key."""
    return Line2D([], [], label=label, ls=ls, **style)


def marks_key(panels: Sequence[Marks], *, brief: bool = False) -> list[Artist]:
    """The key to whatever these searches left, and to nothing else."""
    visits = pd.concat([panel.traces.visits for panel in panels])
    numbered, seeds = (
        any(len(panel.numbered) for panel in panels),
        any(len(panel.runs) > 1 for panel in panels),
    )
    key: list[Artist] = []
    if any(panel.grows for panel in panels):
        key.append(mark("trial, larger if later", ms=5.5, **TRIAL))
    elif numbered and seeds:
        key += [
            mark("best run, in order", ms=8, **TRIAL),
            mark("other runs", ms=3.6, **TRIAL | {"marker": "s"}),
        ]
    else:
        key.append(
            mark(
                f"trial, {'numbered ' if not brief else ''}in order" if numbered else "trial",
                ms=8 if numbered else 6,
                **TRIAL,
            )
        )
    partial = set(visits["status"][visits["partial"]])
    if partial - {"pruned"}:
        label = "estimated" if brief else "smaller: estimated from fewer folds, seeds or less budget"
        key.append(mark(label, ms=6.3 if numbered else 4.3, **TRIAL))
    if "pruned" in partial:
        label = "pruned" if brief else "pruned, coloured by an estimate"
        key.append(mark(label, ms=7.5, **TRIAL | {"marker": _PRUNED}))
    unscored = set(visits.loc[visits["loss"].isna(), "status"])
    key += [
        mark(label.rpartition(" as ")[2] if brief else label, ms=5, **style)
        for label, (kinds, style) in _NO_RESULT.items()
        if unscored & set(kinds)
    ]
    rule = {
        (True,): "best so far" if brief else "path of the best so far, as logged",
        (False,): "running best" if brief else "path of the running best",
        (False, True): "path as logged, else the running best",
    }[tuple(sorted({run.logged_path for panel in panels for run in panel.runs}))]
    if any(ancestral := {each for panel in panels for each in panel.traces.incumbents["ancestor"]}):
        rule = "ancestry of the best" if all(ancestral) else f"ancestry of the best, or {rule}"
    if any(_has_path(panel.traces) for panel in panels):
        key.append(mark(rule, color=INK, ls="-", lw=1.1, marker=_ARROWHEAD, mew=0, ms=7))
        key += [mark("start", **(START | {"ms": 6}))] if not numbered else []
    key.append(mark("best of each run" if seeds else "best", **(BEST | {"ms": 11})))
    if visits["on_front"].any() or any(not panel.traces.incumbents["on_path"].all() for panel in panels):
        key.append(mark("final Pareto set", **(_FRONT | {"ms": 5})))
    return key
