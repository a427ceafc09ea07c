"""A figure for each analysis of a knowledge base."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from pipeemb.analysis.knowledge import Analysis
from pipeemb.analysis.knowledge.expectation import MEASURES
from pipeemb.analysis.knowledge.groups import in_order, tied_groups
from pipeemb.analysis.knowledge.overview import fold_losses
from pipeemb.analysis.welch import TIED, UNTESTABLE
from pipeemb.knowledge import Knowledge
from pipeemb.plot.canvas import INK, axes_or_new, colours, literal, new_figure, tidy
from pipeemb.plot.tables import marks

_BLUE, _ORANGE, _GREEN, _RED = colours(4)
_PALE_BLUE = "#8fc3e3"


def analysis_figures(
    analysis: Analysis, name: str, table: pd.DataFrame, datasets: Sequence[str]
) -> Iterator[tuple[str, Figure | Axes]]:
    """The figures of `analysis.table(name)`: one under "", or one under each of `datasets` that it covers."""
    if name in _BY_DATASET:
        for dataset in filter(set(table["dataset"]).__contains__, datasets):
            yield dataset, _BY_DATASET[name](analysis, dataset)
    else:
        yield "", _WHOLE[name](analysis, table.set_index("dataset"))


def _loss_label(knowledge: Knowledge) -> str:
    return literal(knowledge.metric + (" (%)" if knowledge.unit == "percent" else ""), 60)


def _wide_axes(columns: int, inches_each: float = 0.42) -> Axes:
    ax = axes_or_new(None, (min(max(columns * inches_each + 1.2, 8.5), 16), 4.4))
    tidy(ax)
    return ax


def _magnitudes(table: pd.DataFrame, label: str, title: str) -> Axes:
    """On a log scale if the values span more than a few multiples."""

    def short(value: float) -> str:
        return f"{value:.0f}" if value >= 10 else f"{value:.2g}" if value >= 0.01 else f"{value:.3f}"

    positive = table.where(table > 0).stack(future_stack=True)
    norm = (
        LogNorm(positive.min(), positive.max(), clip=True) if positive.max() > 30 * positive.min() else None
    )
    return marks.heat_map(table, label, title, norm=norm, number=short)


def _counts(_: Analysis, table: pd.DataFrame) -> Axes:
    return _magnitudes(
        table.mask(table == 0), "single-fold evaluations (grey: none)", "How often each was evaluated"
    )


def _times(_: Analysis, table: pd.DataFrame) -> Axes:
    return _magnitudes(table, "seconds an evaluation (grey: no result)", "How long each took")


def _ranks(analysis: Analysis, table: pd.DataFrame) -> Axes:
    shown = pd.concat([table.mask(analysis.knowledge.failed), table.mean().to_frame("(mean)").T])
    return marks.heat_map(
        shown.rename_axis("dataset"), "rank (1 is best; grey: no result)", "How the predictors rank"
    )


def _components(analysis: Analysis, dataset: str) -> Axes:
    knowledge, other = analysis.knowledge, analysis.against
    folds = fold_losses(knowledge).query("dataset == @dataset")
    names = list(folds.groupby("predictor")["loss"].mean().sort_values().index)
    ax, kinds = _wide_axes(len(names), 0.5), {"single": _BLUE, "multi": _ORANGE, "both": _GREEN}
    for place, (kind, colour) in enumerate(kinds.items()):
        rows = folds if kind == "both" else folds[folds["pipelines"] == kind]
        samples = [rows["loss"][rows["predictor"] == name] for name in names]
        marks.violins(ax, samples, colour, offset=(place - 1) * 0.28, width=0.27)
    lines = []
    if (
        other
        and dataset in other.datasets
        and (other.metric, other.unit) == (knowledge.metric, knowledge.unit)
    ):
        means = other.losses.mask(other.failed).loc[dataset].reindex(names)
        places = pd.RangeIndex(len(names))
        ax.hlines(means, places - 0.42, places + 0.42, INK, linewidth=0.8)
        lines = [Line2D([], [], color=INK, linewidth=0.8, label=literal(f"mean in {other.name}", 40))]
    marks.name_ticks(ax, "x", names)
    marks.key(ax, dict(zip(("one component", "several", "both"), kinds.values(), strict=True)), lines)
    ax.set_ylabel(f"single-fold {_loss_label(knowledge)}", fontsize=8)
    marks.heading(ax, f"Pipelines on {dataset[:24]}")
    return ax


def _correlations(table: pd.DataFrame, title: str) -> Axes:
    """A dot for each dataset and column."""
    numbers = table.select_dtypes("number").dropna(axis=1, how="all")
    ax = _wide_axes(len(table), 0.36)
    series = {str(name).replace("_", " "): colour for name, colour in zip(numbers, colours(4), strict=False)}
    size = 28 if len(table) <= marks.MOST_NAMED else 6
    for number, (column, colour) in enumerate(zip(numbers, series.values(), strict=True)):
        places = pd.RangeIndex(len(table)) + 0.15 * (number - (len(series) - 1) / 2)
        ax.scatter(places, numbers[column], size, colour, linewidths=0)
    ax.set_ylim(min(0, numbers.fillna(0).to_numpy().min(initial=0) - 0.05), 1.04)
    ax.set_ylabel("Pearson's r", fontsize=8)
    marks.name_ticks(ax, "x", table.index)
    if list(series) != ["correlation"]:
        marks.key(ax, series)
    marks.heading(ax, title)
    return ax


def _challenge(analysis: Analysis, table: pd.DataFrame) -> Axes:
    knowledge, other = analysis.knowledge, analysis.against
    ax = _wide_axes(len(table))
    if len(table) > marks.MOST_NAMED:
        ax.hist(table["skewness"].dropna(), bins=20, range=(0, 1), color=_BLUE, edgecolor="white")
        ax.set_xlabel("skewness (over 0.5, few predictors do well)", fontsize=8)
        ax.set_ylabel("datasets", fontsize=8)
    else:
        alike = other and (other.metric, other.unit) == (knowledge.metric, knowledge.unit)
        bases = [knowledge, other] if other and alike else [knowledge]
        for number, (base, colour) in enumerate(zip(bases, (_BLUE, _ORANGE), strict=False)):
            losses = base.losses.mask(base.failed).reindex(table.index).to_numpy()
            offset = 0.42 * (number - (len(bases) - 1) / 2)
            marks.violins(ax, list(losses), colour, offset=offset, width=0.8 / len(bases))
        marks.name_ticks(ax, "x", [f"{name} ({value:.2f})" for name, value in table["skewness"].items()])
        ax.set_xlabel("dataset (skewness; over 0.5, few predictors do well)", fontsize=8)
        ax.set_ylabel(f"predictors' mean {_loss_label(knowledge)}", fontsize=8)
        if len(bases) > 1:
            marks.key(ax, {bases[0].name[:28]: _BLUE, f"{bases[1].name[:28]} ": _ORANGE})
    marks.heading(ax, "Each dataset's challenge")
    return ax


def _welch(analysis: Analysis, dataset: str) -> Axes:
    matrix = in_order(analysis.knowledge, analysis.matrices, dataset)
    side = min(max(len(matrix), 18), marks.MOST_NAMED) * 0.19 + 2.4
    ax = axes_or_new(None, (side, side))
    marks.cells(ax, matrix, ListedColormap([marks.GAP, "white", _PALE_BLUE]), Normalize(UNTESTABLE, TIED))
    ran = matrix.index[~analysis.knowledge.failed.loc[dataset, matrix.index]]
    for number, group in enumerate(tied_groups(matrix.loc[ran, ran])):
        style = (
            {"color": _RED, "linewidth": 2, "zorder": 3} if number == 0 else {"color": INK, "linewidth": 0.8}
        )
        corner = (group.start - 0.5, group.start - 0.5)
        ax.add_patch(Rectangle(corner, len(group), len(group), fill=False, clip_on=False, **style))  # type: ignore[arg-type]
    outlines = [Line2D([], [], color=c, label=name) for name, c in (("best group", _RED), ("others", INK))]
    marks.key(ax, {"tied": _PALE_BLUE, "not testable": marks.GAP}, outlines)
    marks.heading(ax, f"Welch's test on {dataset[:40]}, best predictor first\n")
    return ax


def _groups(analysis: Analysis, table: pd.DataFrame) -> Axes:
    ax, places = _wide_axes(len(table)), pd.RangeIndex(len(table))
    ax.bar(places - 0.19, table["best_n"], 0.38, color=_BLUE)
    ax.bar(places + 0.19, table["second_n"], 0.38, color=_ORANGE)
    ax.bar(places, table["overlap"], 0.76, color=_GREEN)
    ax.locator_params(axis="y", integer=True)
    ax.set_ylabel(f"predictors, of {len(analysis.knowledge.predictors)}", fontsize=8)
    marks.name_ticks(ax, "x", table.index)
    marks.key(ax, {"best": _BLUE, "second best": _ORANGE, "in both": _GREEN})
    marks.heading(ax, "Groups of statistically tied predictors")
    return ax


def _hits(_: Analysis, table: pd.DataFrame) -> Axes:
    chances, title = 100 * table.drop(columns="best_n"), "Do k random predictors include one of the best?"
    return marks.heat_map(chances, "chance (%)", title, norm=Normalize(0, 100), number="{:.0f}".format)


def _expected(analysis: Analysis, table: pd.DataFrame) -> Figure:
    """Means over the datasets on which every strategy applies."""
    strategies = table["strategy"].groupby("dataset").nunique()
    complete = table.loc[strategies.index[strategies == strategies.max()]]
    means = complete.groupby(["strategy", "k"], sort=False).mean()
    figure = new_figure((9, 3.8))
    for measure, ax in zip(MEASURES, figure.subplots(1, 2, sharey=True), strict=True):
        lines = means[measure].unstack("strategy").sort_index()
        for strategy, colour in zip(lines, colours(lines.shape[1]), strict=True):
            ax.plot(lines[strategy].to_numpy(), "o-", color=colour, markersize=3.5, label=strategy)
        tidy(ax)
        marks.name_ticks(ax, "x", lines.index)
        ax.set_xlabel("predictors kept, k", fontsize=8)
        marks.heading(ax, f"Expected {measure} loss")
    label = f"mean {_loss_label(analysis.knowledge)} over {complete.index.nunique()} datasets"
    figure.axes[0].set_ylabel(label, fontsize=8)
    ax.legend(frameon=False, fontsize=8)
    return figure


def _normalised(_: Analysis, table: pd.DataFrame) -> Figure:
    strategies, datasets = table["strategy"].unique(), table.index.unique()
    rows = len(datasets) if len(datasets) <= marks.MOST_NAMED else 20
    width = len(strategies) * max(table["k"].nunique() * 0.4 + 0.3, 2.1) + 2.2
    figure = new_figure((min(width, 30), max(2 * (rows * 0.2 + 0.8), 4.5)))
    grid = figure.subplots(len(MEASURES), len(strategies), squeeze=False)
    for measure, row in zip(MEASURES, grid, strict=True):
        for strategy, ax in zip(strategies, row, strict=True):
            scores = table[table["strategy"] == strategy].pivot(columns="k", values=measure)
            image = marks.cells(
                ax, scores.reindex(datasets).add_prefix("k"), "RdBu_r", Normalize(0, 2), "{:.2f}".format
            )
            if ax is not row[0]:
                ax.set(yticks=[], ylabel="")
            marks.heading(ax, f"{strategy}: {measure} loss", 9)
    label = "normalised loss (0: the oracle; 1: random culling)"
    marks.colour_bar(image, list(grid.flat), label, extend="max", shrink=0.5)
    return figure


_BY_DATASET: dict[str, Callable[[Analysis, str], Axes]] = {"components": _components, "welch": _welch}
_WHOLE: dict[str, Callable[[Analysis, pd.DataFrame], Figure | Axes]] = {
    "counts": _counts,
    "times": _times,
    "ranks": _ranks,
    "component-ranks": lambda _, table: _correlations(
        table, "Ranks with and without multi-component pipelines"
    ),
    "bases": lambda _, table: _correlations(table, "How the two bases agree"),
    "challenge": _challenge,
    "groups": _groups,
    "hits": _hits,
    "oracle": lambda _, table: _correlations(table, "Each ranking against the oracle's"),
    "expected": _expected,
    "normalised": _normalised,
}
