"""How the strategies of a study ranked."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from pipeemb.analysis.study import Findings, RankTest
from pipeemb.analysis.study.tables import ALL, LOSSES
from pipeemb.culling.strategies import titled
from pipeemb.plot.canvas import INK, axes_or_new, colours, literal, new_figure, tidy
from pipeemb.plot.tables import marks

(_BLUE,) = colours(1)
_LONGEST_NAME = 18


def rank_violins(ranks: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """A violin of each strategy's ranks, with a dot for each dataset and a stroke at the mean."""
    ax = axes_or_new(ax, _violins_size(ranks))
    ordered = ranks[ranks.mean().sort_values(kind="stable").index]
    marks.violins(ax, list(ordered.to_numpy().T), _BLUE)
    for place, (_, column) in enumerate(ordered.items()):
        equals = column.groupby(column)
        spread = (equals.cumcount() - (equals.transform("size") - 1) / 2) * min(
            0.1, 0.8 / equals.size().max()
        )
        ax.scatter(place + spread, column, 7, INK, linewidths=0, zorder=3)
    tidy(ax)
    ax.set_ylim(ranks.shape[1] + 0.5, 0.5)
    ax.locator_params(axis="y", integer=True)
    ax.set_ylabel("rank on a dataset (1 is best)", fontsize=8)
    marks.name_ticks(ax, "x", ordered.columns)
    return ax


def critical_difference(test: RankTest, ax: Axes | None = None) -> Axes:
    """Demšar's diagram: a bar joins strategies that Nemenyi's test cannot tell apart."""
    from scikit_posthocs import critical_difference_diagram

    ax = axes_or_new(ax, (7.0, _diagram_height(test)))
    shown = {name: literal(titled(name), _LONGEST_NAME) for name in test.mean_ranks.index}
    if len(set(shown.values())) < len(shown):
        shown = {name: literal(name) for name in shown}
    ranks = test.mean_ranks.rename(shown)
    critical_difference_diagram(
        ranks,
        test.pairwise_p.rename(index=shown, columns=shown),
        ax=ax,
        label_fmt_left="{label} ({rank:.2f})  ",
        label_fmt_right="  ({rank:.2f}) {label}",
        text_h_margin=0.03 * len(ranks),
        label_props={"fontsize": 8},
        marker_props={"s": 12},
        elbow_props={"linewidth": 0.8},
        crossbar_props={"color": _BLUE, "linewidth": 3},
        color_palette=[INK] * len(ranks),
    )
    best, difference = ranks.min(), test.critical_difference
    ax.plot([best, best + difference], [1.7, 1.7], "|-", color=INK, linewidth=1, markersize=5)
    label = f"critical difference {difference:.2f}"
    ax.annotate(label, (best, 1.7), (0, 3.5), textcoords="offset points", fontsize=7.5, va="bottom")
    room = (
        len(ranks) * (0.5 if len(ranks) < 15 else 0.17) * max(1, max(map(len, ranks.index)) / 8)
    )  # for names
    ax.set_xticks(np.arange(1, len(ranks) + 1, len(ranks) // 12 + 1))
    ax.set_xlim(min(best - room, 0.9), max(ranks.max() + room, best + difference, len(ranks)) + 0.1)
    ax.spines["top"].set_bounds(1, len(ranks))
    ax.set_ylim(top=2.9)
    ax.tick_params(labelsize=8)
    return ax


def study_ranks(found: Findings, group: str = ALL) -> Figure:
    """The violins and, where there is enough to test, the diagram: by cross-validation and on unseen data."""
    runs = found.runs
    members = runs["dataset"] if group == ALL else runs["dataset"][runs["group"] == group]
    test = found.tests.get((group, "cv"))
    width, height = _violins_size(found.ranks["cv"])
    heights = [height, *([_diagram_height(test)] if test else [])]
    if side_by_side := width < 6:
        figure = new_figure((2 * width, sum(heights)))
        columns = figure.subplots(len(heights), 2, squeeze=False, height_ratios=heights).T
    else:
        figure = new_figure((width, 2 * sum(heights)))
        columns = figure.subplots(2 * len(heights), height_ratios=heights * 2).reshape(2, -1)
    for (by, loss), panels in zip(LOSSES.items(), columns, strict=True):
        ranks = found.ranks[by][found.ranks[by].index.isin(members)]
        rank_violins(ranks, panels[0])
        where = f"{len(ranks)} dataset{'s' if len(ranks) > 1 else ''}" + (
            f" ({group[:20]})" if group != ALL else ""
        )
        marks.heading(panels[0], f"By {loss}, on {where}", 9.5 if side_by_side else 10.5)
        if test := found.tests.get((group, by)):
            critical_difference(test, panels[1])
            caption = f"Mean ranks. Friedman p = {test.p:.2g}; a bar joins what Nemenyi cannot separate."
            panels[1].set_title(literal(caption), loc="left", fontsize=8, color=INK, y=1)
    return figure


def _violins_size(ranks: pd.DataFrame) -> tuple[float, float]:
    return min(max(ranks.shape[1] * 0.33 + 1, 5.2), 22), 3.2


def _diagram_height(test: RankTest) -> float:
    return len(test.mean_ranks) * 0.13 + 1.35
