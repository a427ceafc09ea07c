"""Closer looks at a map: one part of it, pairs of pipelines, and a pipeline's neighbours."""

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from pipeemb.analysis.regions import (
    Box,
    box_of,
    describe,
    outline_of,
    references_in,
    space_title,
    survey,
    values_of,
)
from pipeemb.atlas import Atlas
from pipeemb.atlas.geography import CIRCLE
from pipeemb.pipeline import Pipeline
from pipeemb.plot.basemap import BACKING, draw_land, finish, map_axes, name_parts
from pipeemb.plot.canvas import INK, Style, colours, literal
from pipeemb.plot.entry import require_columns
from pipeemb.plot.marks import BEST
from pipeemb.plot.spaces import colour_by

_MOST_SHARED = 6


def zoom(
    atlas: Atlas, where: str | Box, by: str | None = None, ax: Axes | None = None, *, title: str | None = None
) -> Axes:
    """A region, a circle, a named part or a box (left, right, bottom, top), with what its pipelines share.

    Points are coloured `by` a setting, by default the one that best explains where they lie.
    """
    rows, land = references_in(atlas, where), survey(atlas)
    pipelines, points = [atlas.references[row] for row in rows], land.references.iloc[rows]
    table = describe(pipelines, atlas.references)
    shared = table[(table["share"] >= 0.8) & (table["share"] > table["background_share"] + 0.15)]
    by = by or _most_telling(pipelines, points)
    values, ax = values_of(pipelines, by), map_axes(ax, land)
    name_parts(draw_land(ax, land, parts=False), atlas)
    key = colour_by(ax, points, values, by)
    left, right, bottom, top = box_of([outline_of(atlas, where)]) if isinstance(where, str) else where
    margin = 0.15 * max(right - left, top - bottom) * isinstance(where, str)
    ax.set(xlim=(left - margin, right + margin), ylim=(bottom - margin, top + margin))
    ax.spines[:].set(visible=True, color="#c3c8cd")
    facts = [
        f"{row.setting} = {row.value} ({row.share:.0%})" for row in shared.head(_MOST_SHARED).itertuples()
    ]
    subtitle = f"Its {len(rows):,} reference pipelines share:\n{'; '.join(facts) or 'nothing unusual'}"
    part = where if isinstance(where, str) else "A part"
    title = title or f"{part} in the space {space_title(atlas.space)}"
    return finish(ax, atlas, title, key, key_title=by, subtitle=subtitle)


def _most_telling(pipelines: list[Pipeline], points: pd.DataFrame) -> str:
    """The setting whose values leave the least variance in position, allowing for how many there are."""
    settings = pd.DataFrame([pipeline.settings() for pipeline in pipelines], index=points.index).fillna("")
    places = points[["x", "y"]]

    def unexplained(setting: str) -> float:
        column = settings[setting]
        if column.nunique() > 20:
            column = pd.to_numeric(column, errors="coerce").rank(pct=True).fillna(-1).round(1)
        freedom = len(column) - column.nunique()
        residuals = places - places.groupby(column).transform("mean")
        return float((residuals**2).to_numpy().sum() / freedom) if freedom else np.inf

    return str(min(settings.columns, key=unexplained))


def pairs(atlas: Atlas, table: pd.DataFrame, ax: Axes | None = None, *, title: str | None = None) -> Axes:
    """Draw the table of `analysis.pairs.example_pairs` or `compare_pairs`. Stars mark similar pairs."""
    require_columns(table, "x1 y1 x2 y2 tree_distance embedding_distance", "analysis.pairs.example_pairs")
    land = survey(atlas)
    ax = map_axes(ax, land)
    labels = draw_land(ax, land)
    labels.sink()
    key: list[Artist] = []
    for place, (row, colour) in enumerate(zip(table.itertuples(), colours(len(table)), strict=True), 1):
        kind = getattr(row, "kind", "pair")
        ends = np.array([[row.x1, row.y1], [row.x2, row.y2]])
        label = (
            f"{place}. {kind}: tree distance {row.tree_distance:.3g}, embedded {row.embedding_distance:.2f}"
        )
        marker: Style = {"marker": "*", "ms": 13} if kind == "similar" else {"marker": "o", "ms": 7}
        key += ax.plot(*ends.T, color=colour, mec="white", mew=0.6, lw=1.3, zorder=6, label=label, **marker)
        labels.avoid_line(ends)
        ring = ends[0] + 0.015 * ax.viewLim.width * CIRCLE
        labels.add(str(place), ring, 7.5, where="beside", color=colour, fontweight="bold", bbox=BACKING)
    return finish(ax, atlas, title or f"Pairs of pipelines in the space {space_title(atlas.space)}", key)


def neighbours(
    atlas: Atlas, pipeline: Pipeline, table: pd.DataFrame, ax: Axes | None = None, *, title: str | None = None
) -> Axes:
    """Draw a pipeline with the table of `analysis.pairs.nearest_neighbours`."""
    require_columns(table, "x y difference", "analysis.pairs.nearest_neighbours")
    land, centre = survey(atlas), atlas.place([pipeline])[0]
    ax = map_axes(ax, land)
    labels, (colour,) = draw_land(ax, land), colours(1)
    labels.sink()
    labels.avoid(np.vstack([centre, table[["x", "y"]].to_numpy()]), 10)
    key: list[Artist] = [*ax.plot(*centre, zorder=7, label="the pipeline", **BEST)]
    for place, row in enumerate(table.itertuples(), 1):
        ax.plot([centre[0], row.x], [centre[1], row.y], color=colour, lw=0.6, zorder=5)
        ax.plot(row.x, row.y, "o", color=colour, mec="white", mew=0.5, ms=5, zorder=6)
        ring = np.array([row.x, row.y]) + 0.008 * ax.viewLim.width * CIRCLE
        labels.add(str(place), ring, 6, where="beside", color=INK)
        key.append(Line2D([], [], ls="none", label=literal(f"{place}. {row.difference}", 95)))
    title = title or f"The {len(table)} nearest neighbours of a pipeline, and how they differ"
    return finish(ax, atlas, title, key, subtitle=str(pipeline))
