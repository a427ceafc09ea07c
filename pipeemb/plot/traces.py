"""Searches on the map: one panel, with its ground, its marks and its summary."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.patches import Patch

from pipeemb.analysis.membership import lacking
from pipeemb.analysis.regions import Survey, space_title, survey
from pipeemb.analysis.terrain import Terrain, surrogate_for, terrain
from pipeemb.analysis.traces import Measure, Traces, final_space, place_trials
from pipeemb.atlas import Atlas
from pipeemb.atlas.geography import CIRCLE
from pipeemb.plot.basemap import BACKING, KEPT_DOTS, draw_land, finish, land_key, map_axes, width_of
from pipeemb.plot.canvas import INK, Style
from pipeemb.plot.curves import require_runs
from pipeemb.plot.labels import Labels
from pipeemb.plot.marks import Marks, mark, marks_key
from pipeemb.plot.scale import LossScale, beside, number
from pipeemb.plot.shading import KEPT, terrain_bar
from pipeemb.surrogate import Surrogate
from pipeemb.trials import FAILED, Run, Trials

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

    @classmethod
    def of(cls, title: str, runs: list[Run], atlas: Atlas, traces: Traces) -> "Panel":
        own = traces.select(runs)
        return cls(title, runs, survey(atlas, *map(final_space, runs), visits=own.visits), own)

    @property
    def summary(self) -> str:
        """What was kept and tried, and below it the best score as the optimiser logged it."""
        statuses, kept = self.traces.visits["status"], self.land.kept_in_words
        tried, failed = (statuses != "invalid").sum(), statuses.isin(FAILED).sum()
        words = f"{tried:,} tried" + (f" in {len(self.runs)} runs" if len(self.runs) > 1 else "")
        counts = {"pruned": (statuses == "pruned").sum(), "failed": failed}
        words += "".join(f", {count:,} {what}" for what, count in counts.items() if count)
        kept += " left at the end" if any(run.dropped for run in self.runs) else ""
        return "\n".join(
            filter(None, [f"{kept}{'; ' if kept else ''}{words}", self._result(), self._lacks()])
        )

    def _lacks(self) -> str:
        if len(self.land.spaces) != 1:
            return ""
        lacked = lacking(self.land.spaces[0], self.land.atlas.space, most=1 if self.runs[0].kind else 2)
        return lacked and f"has {lacked}"

    @property
    def brief(self) -> str:
        """The scores alone, for a small map. The colour bar names their metric."""
        return self._result().replace(f"best {self.runs[0].metric} ", "best ").partition(" (mean")[0]

    def _result(self) -> str:
        finals = self.traces.finals["loss"].dropna()
        measure, *others = {Measure.of(run) for run in self.runs}
        if others:
            return "the runs measure different things"
        if finals.empty:
            scored = self.traces.visits["loss"].notna().any()
            return "no best pipeline was logged" if scored else "none succeeded"
        tests = [run.test_loss for run in self.runs if run.test_loss is not None]
        text = f"best {measure.metric} {number(finals.mean() * measure.sign, 3 if tests else 4)}"
        if tests:
            text += f", test {number(float(np.mean(tests)) * measure.sign, 3)}"
        return text + (f" (mean{'s' if tests else ''})" if len(finals) > 1 else "")


def trace(
    atlas: Atlas,
    trials: Trials,
    ax: Axes | None = None,
    *,
    title: str | None = None,
    surrogate: Surrogate | None = None,
) -> Axes:
    """All runs in `trials` on one map. For a panel per strategy use `comparison`."""
    require_runs(trials)
    traces, runs = place_trials(atlas, trials), list(trials.runs.values())
    title = (
        title
        or f"Where the search{'es' if len(runs) > 1 else ''} went in the space {space_title(atlas.space)}"
    )
    panel, ground = (
        Panel.of(title, runs, atlas, traces),
        terrain(atlas, surrogate or surrogate_for(atlas, trials)),
    )
    ax, scale = map_axes(ax, panel.land), LossScale.of(trials, traces)
    marks = Marks(runs, panel.land, panel.traces, width_of(ax, panel.land))
    draw_panel(ax, marks, scale, ground)
    scale.draw(beside(ax), "vertical")
    if ground:
        terrain_bar(beside(ax, 1), ground, "vertical")
    return finish(ax, atlas, title, trace_key([marks], ground), subtitle=panel.summary.replace("\n", "; "))


def draw_panel(
    ax: Axes,
    marks: Marks,
    scale: LossScale,
    ground: Terrain | None,
    *,
    unnamed: Collection[str] = (),
    parts: bool = True,
) -> list[Artist]:
    """Draw the map with its searches, and return what the searches added."""
    notes = _draw_density(ax, marks, shaded=not ground) if len(marks.runs) > 1 else {}
    labels = draw_land(ax, marks.land, ground, notes=notes, unnamed=unnamed, parts=parts, inches=marks.inches)
    if len(marks.traces.visits) <= _FEW_POINTS:
        labels.sink()
    else:
        for text in ax.texts:
            text.set_zorder(8)
    marks.keep_clear(labels)
    named_ends = marks.shrink == 1 and marks.land.atlas.layout == "structure"
    return marks.draw(ax, scale) + (_name_ends(ax, labels, marks.traces) if named_ends else [])


def _draw_density(ax: Axes, marks: Marks, shaded: bool) -> dict[str, str]:
    """Shade each island by its share of the visits, and return the busier regions' shares in words."""
    shares, islands = marks.traces.visit_shares(), marks.land.atlas.islands
    if len(islands) == 1 or shares.empty:
        return {}
    if shaded:
        outlines, faces = [islands[at].outline for at in shares.index], _DENSITY(np.sqrt(shares.to_numpy()))
        ax.add_collection(PolyCollection(outlines, fc=faces, lw=0, zorder=2.5, gid="density"), autolim=False)
    by_region = shares.groupby(marks.land.islands["region"]).sum()
    return {str(name): f"{share:.0%}" for name, share in by_region.items() if share >= 0.005}


def _name_ends(ax: Axes, labels: Labels, traces: Traces) -> list[Artist]:
    finals = traces.finals.dropna(subset="loss")
    if finals.empty:
        return []
    path = traces.incumbents[traces.incumbents["on_path"]]
    points = path.loc[path["run"] == finals.sort_values("loss")["run"].iloc[0], ["x", "y"]].to_numpy()
    radius, style = 0.022 * ax.viewLim.width, {"color": INK, "fontweight": "bold", "bbox": BACKING}
    look: Style = {"where": "beside", "optional": True, **style}
    ends = {"best": points[-1]} | (
        {"start": points[0]} if traces.visits["ordered"].any() or len(points) > 1 else {}
    )
    return [labels.add(name, point + radius * CIRCLE, 7, **look) for name, point in ends.items()]


def trace_key(panels: Sequence[Marks], ground: Terrain | None, *, brief: bool = False) -> list[Artist]:
    """The key to whatever these panels show, and to nothing else."""
    key = land_key([panel.land for panel in panels], ground, brief=brief)
    if not ground and panels[0].land.atlas.layout == "umap":
        key.append(mark("untried sample", marker="o", ms=2.5, mew=0, color=KEPT_DOTS))
    if not ground and any(len(panel.runs) > 1 and len(panel.land.islands) > 1 for panel in panels):
        key.append(Patch(label="share of visits", fc=_DENSITY(0.7), ec=KEPT["edgecolor"]))
    return key + marks_key(panels, brief=brief)
