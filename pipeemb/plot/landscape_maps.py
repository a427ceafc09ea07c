"""A landscape on the map: the loss surface, and the local optima with their basins and network."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from pipeemb.analysis.landscape import Landscape
from pipeemb.analysis.regions import Survey, survey
from pipeemb.errors import unknown
from pipeemb.plot.basemap import draw_land, finish, map_axes, scatter
from pipeemb.plot.canvas import INK
from pipeemb.plot.labels import Labels
from pipeemb.plot.marks import BEST, TRIAL, mark
from pipeemb.plot.scale import LossScale, beside, number
from pipeemb.plot.shading import terrain_bar, terrain_key
from pipeemb.wording import counted

_MOST_AVOIDED, _MOST_LOSSES = 60, 300
MOST_OPTIMA = 400
_BASIN = "#56a0d9"


def surface(landscape: Landscape, ax: Axes | None = None, *, title: str | None = None) -> Axes:
    """The rank that the losses predict over the map, under the losses themselves where those are few."""
    land = survey(landscape.atlas)
    ax = map_axes(ax, land)
    key = draw_surface(ax, landscape, land)
    if _shows_losses(landscape):
        loss_scale(landscape).draw(beside(ax), "vertical")
    if landscape.terrain:
        terrain_bar(beside(ax, _shows_losses(landscape)), landscape.terrain, "vertical")
    return finish(
        ax, landscape.atlas, title or headline("The loss", landscape), key, subtitle=landscape.scope
    )


def optima(
    landscape: Landscape, neighbourhood: str = "tree", ax: Axes | None = None, *, title: str | None = None
) -> Axes:
    """The local optima under one of the landscape's neighbourhoods, their basins, and their network."""
    land = survey(landscape.atlas)
    ax = map_axes(ax, land)
    key = draw_optima(ax, landscape, land, neighbourhood)
    loss_scale(landscape).draw(beside(ax), "vertical")
    subtitle = f"Neighbours: {neighbourhood}; {count_optima(landscape, neighbourhood)}. {landscape.scope}"
    return finish(ax, landscape.atlas, title or headline("Local optima", landscape), key, subtitle=subtitle)


def headline(subject: str, landscape: Landscape) -> str:
    on = f" on {landscape.dataset}" if landscape.dataset else ""
    return f"{subject}{on}, on the map of {landscape.atlas.space.name}"


def count_optima(landscape: Landscape, neighbourhood: str) -> str:
    found = _of(landscape.optima, neighbourhood)
    count, funnels = len(found), int(found["funnel"].sum())
    whose = "" if landscape.complete else " of the sample"
    drawn = f" (the best {MOST_OPTIMA} are drawn)" if count > MOST_OPTIMA else ""
    return f"{counted(count, 'optimum', 'optima')}{whose}{drawn} in {counted(funnels, 'funnel')}"


def _of(table: pd.DataFrame, neighbourhood: str) -> pd.DataFrame:
    rows = table[table["neighbourhood"] == neighbourhood]
    if rows.empty:
        raise unknown("neighbourhood", neighbourhood, table["neighbourhood"].unique())
    return rows


def loss_scale(landscape: Landscape) -> LossScale:
    return LossScale(landscape.pipelines["loss"], landscape.measure)


def _shows_losses(landscape: Landscape) -> bool:
    return landscape.terrain is None or len(landscape.pipelines) <= _MOST_LOSSES


def draw_surface(ax: Axes, landscape: Landscape, land: Survey) -> list[Artist]:
    """Draw the map with the terrain on it, and return the key."""
    table, ground = landscape.pipelines, landscape.terrain
    labels = draw_land(ax, land, ground, dots=False)
    labels.sink()
    labels.avoid(table[["x", "y"]].to_numpy(), 1.0)
    key = terrain_key(ground) if ground else [mark("no terrain: the losses predict no better than chance")]
    if _shows_losses(landscape):
        scored = table.dropna(subset="loss").sort_values("loss", ascending=False)
        look = {
            "edgecolors": INK,
            "linewidths": 0.2,
            "zorder": 5,
            "gid": "losses",
            **loss_scale(landscape).style,
        }
        size = np.clip(150 / np.sqrt(len(scored)), 2, 20)
        scatter(ax, scored, size, c=scored["loss"] * landscape.measure.sign, **look)
    if len(failed := table[table["state"] == "failed"]):
        size = np.clip(180 / np.sqrt(len(failed)), 2, 14)
        scatter(ax, failed, size, marker="x", c=INK, linewidths=0.6, zorder=4, gid="failed")
        key.append(mark("failed or invalid", marker="x", color=INK, ms=5))
    return [*key, _draw_best(ax, landscape, labels)]


def draw_optima(ax: Axes, landscape: Landscape, land: Survey, neighbourhood: str) -> list[Artist]:
    """Draw the map with the optima on it, and return the key."""
    found = _of(landscape.optima, neighbourhood).set_index("optimum").head(MOST_OPTIMA)
    labels, places = draw_land(ax, land, dots=False), found[["x", "y"]].to_numpy()
    basin = landscape.pipelines[f"basin: {neighbourhood}"]
    members = landscape.pipelines.assign(basin=basin)[basin.between(0, len(found) - 1)]
    spokes = np.stack([members[["x", "y"]].to_numpy(), places[members["basin"]]], axis=1)
    ink = np.linalg.norm(np.diff(spokes, axis=1), axis=-1).sum() / ax.viewLim.width
    faint: dict[str, Any] = {"color": _BASIN, "alpha": np.clip(30 / (ink + 1), 0.05, 0.7), "lw": 0.35}
    ax.add_collection(
        LineCollection(list(spokes), zorder=2, rasterized=len(members) > 500, gid="basins", **faint),
        autolim=False,
    )
    _draw_escapes(ax, labels, found, _of(landscape.network, neighbourhood))
    sizes = 8 + 900 * np.minimum(found["basin"] / len(basin), 0.25)
    scores = found["loss"] * landscape.measure.sign
    rims = np.where(found["funnel"], 1.6, 0.3)
    look = {"edgecolors": INK, "zorder": 5, "gid": "optima", **loss_scale(landscape).style}
    scatter(
        ax, found[::-1], sizes[::-1], c=scores[::-1], linewidths=rims[::-1], **look
    )  # the best lie on top
    labels.sink()
    labels.avoid(places, 3.0)
    whose = "local optimum" if landscape.complete else "optimum of the sample"
    return [
        mark(f"{whose}, sized by its basin", ms=7, **TRIAL),
        mark("bottom of a funnel", ms=7, **TRIAL | {"mew": 1.6}),
        mark("pipeline to its optimum", ls="-", color=_BASIN, lw=0.7),
        mark("likeliest escape to a better optimum", ls="-", marker=">", ms=3.5, color=INK, lw=0.7),
        _draw_best(ax, landscape, labels),
    ]


def _draw_escapes(ax: Axes, labels: Labels, found: pd.DataFrame, network: pd.DataFrame) -> None:
    """All edges would be a hairball, so each optimum shows one."""
    improving = network[network["target"].map(found["loss"]) < network["source"].map(found["loss"])]
    edges = improving[~improving["source"].map(found["funnel"]).astype(bool)]
    edges = edges.sort_values("weight", ascending=False, kind="stable").drop_duplicates("source")
    starts, ends = (found.loc[edges[end], ["x", "y"]].to_numpy() for end in ("source", "target"))
    arrows: dict[str, Any] = {
        "angles": "xy",
        "scale_units": "xy",
        "scale": 1,
        "units": "inches",
        "width": 0.006,
    }
    arrows |= {"headwidth": 6, "headlength": 11, "headaxislength": 10}
    for line in np.stack([starts, ends], axis=1)[:_MOST_AVOIDED]:
        labels.avoid_line(line)
    moves = 0.94 * (ends - starts)  # short of the optimum, which would hide the head
    if len(edges):
        ax.quiver(*starts.T, *moves.T, color=INK, alpha=0.75, zorder=4, gid="escapes", **arrows)


def _draw_best(ax: Axes, landscape: Landscape, labels: Labels) -> Artist:
    best = _of(landscape.optima, "tree").iloc[0]
    label = f"best: {number(best['loss'] * landscape.measure.sign)}"
    labels.avoid(np.array([[best["x"], best["y"]]]), 30)
    style: dict[str, Any] = BEST | {"ms": 11}
    return ax.plot(best["x"], best["y"], zorder=7, gid="best", label=label, **style)[0]
