"""What happened in a set of runs, on one sheet. Lengths are in inches."""

import textwrap

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from pipeemb.analysis.scales import Scale, plotted_range
from pipeemb.analysis.summary import Summary
from pipeemb.plot.canvas import FAINT_INK, INK, Style, colours, literal, new_figure, tidy
from pipeemb.plot.curves import best_so_far
from pipeemb.trials import FAILED

_WIDTH, _LEFT, _RIGHT = 12.0, 0.85, 0.25
_LINE, _LETTERS = 0.175, 178  # the height of a line of text, and how many letters it holds
_PLOT, _HEADING = 1.75, 0.42
_MOST_COLOURS, _MOST_EFFECTS, _MOST_LABELLED = 8, 8, 12
_MOST_UPRIGHT = 30  # labels of a long list, which stand on end
_MOST_DOTS = 4_000  # in one plot; more would only cover one another
_REST = "#9aa3ab"


def summary(account: Summary) -> Figure:
    """The account's lines; the score against each main parameter, above where the trials went; and totals."""
    sheet = _Sheet(account)
    names, top = account.shown, sheet.text_height
    if names:
        sheet.heading(top, "Score against each main parameter")
        sheet.heading(top + _HEADING + _PLOT, "Where the trials went, from first to last")
        sheet.key(top)
        width = min(3.2, (_WIDTH - _LEFT - _RIGHT + 0.16) / len(names))
        for column, name in enumerate(names):
            left = _LEFT + column * width
            above = sheet.axes(left, top + _HEADING - 0.12, width - 0.16)
            below = sheet.axes(left, top + 2 * _HEADING + _PLOT - 0.12, width - 0.16)
            sheet.scores(above, name)
            sheet.visits(below, name)
            for ax in (above, below) if column else ():
                ax.set_ylabel("")
                ax.tick_params(labelleft=False)
        top += sheet.parameters_height
    top += 0.3
    sheet.effects(sheet.axes(1.75, top, 1.55))
    if not sheet.pair(sheet.axes(4.1, top, 1.9)):
        sheet.figure.axes[-1].remove()
    curve = best_so_far(account.trials, sheet.axes(6.85, top, 1.95))
    curve.set_title("Best so far", loc="left", fontsize=9.5, fontweight="bold", color=INK)
    sheet.steps(sheet.axes(9.5, top, _WIDTH - 9.5 - _RIGHT))
    return sheet.figure


class _Sheet:
    def __init__(self, account: Summary) -> None:
        self._account, tried = account, account.tried
        strategies = account.journeys.strategies["strategy"].tolist()
        named = strategies if len(strategies) <= _MOST_COLOURS else []
        self._colours = dict(zip(named, colours(len(named)), strict=True))
        # Mixed, so that no run lies wholly on top of another.
        self._rows = np.random.default_rng(0).permutation(len(tried))[:_MOST_DOTS]
        self._range = plotted_range(tried["estimate"])
        lines = [
            part
            for line in account.lines()
            for part in textwrap.wrap(line, _LETTERS, subsequent_indent="    ")
        ]
        self.text_height = 0.62 + _LINE * len(lines)
        crowded = any(map(_needs_slant, (account.scales[name] for name in account.shown)))
        self.parameters_height = (2 * (_HEADING + _PLOT) + 0.45 + 0.6 * crowded) * bool(account.shown)
        self._height = self.text_height + self.parameters_height + _PLOT + 1.2
        self.figure = new_figure((_WIDTH, self._height), layout="none")
        runs = list(account.trials.runs)
        subject = " and ".join(runs) if len(runs) < 3 else f"{len(runs)} runs"
        self._write(0.14, f"What happened in {literal(subject, 90)}", fontsize=13, fontweight="bold")
        for number, line in enumerate(lines):
            self._write(0.48 + number * _LINE, literal(line), fontsize=8.3)

    def _write(self, top: float, text: str, **style: object) -> None:
        self.figure.text(0.2 / _WIDTH, 1 - top / self._height, text, va="top", color=INK).set(**style)

    def heading(self, top: float, text: str) -> None:
        self._write(top + 0.06, text, fontsize=9.5, fontweight="bold")

    def axes(self, left: float, top: float, width: float) -> Axes:
        box = left / _WIDTH, 1 - (top + _PLOT) / self._height, width / _WIDTH, _PLOT / self._height
        ax = self.figure.add_axes(box)
        tidy(ax, 7)
        return ax

    def key(self, top: float) -> None:
        tried = self._account.tried
        marks = [(literal(name, 20), "o", colour) for name, colour in self._colours.items()]
        marks += [("best of its run", "*", INK)]
        marks += [("partial, corrected", "^", INK)] * (
            tried["loss"].notna() & ~tried["complete"]
        ).any().item()
        marks += [("failed", "x", INK)] * tried["status"].isin(FAILED).any().item()
        marks += [("no result", "|", INK)] * (
            tried["loss"].isna() & ~tried["status"].isin(FAILED)
        ).any().item()
        handles: list[Line2D | Patch] = [
            Line2D([], [], ls="", marker=marker, ms=8 if marker == "*" else 4, color=colour)
            for _, marker, colour in marks
        ]
        labels = [name for name, *_ in marks]
        if any(story.given_up for story in self._account.stories):
            handles, labels = [*handles, Patch(color=INK, alpha=0.15, lw=0)], [*labels, "given up"]
        corner = 1 - _RIGHT / _WIDTH, 1 - top / self._height
        style: Style = {
            "frameon": False,
            "fontsize": 7,
            "handletextpad": 0.3,
            "columnspacing": 1,
            "borderaxespad": 0,
        }
        self.figure.legend(
            handles, labels, loc="upper right", bbox_to_anchor=corner, ncols=len(labels), **style
        )

    def scores(self, ax: Axes, name: str) -> None:
        """Trials with no score, or one past the plotted range, lie in a row of their own."""
        (best, worst), measure, losses = self._range, self._account.measure, self._account.tried["estimate"]
        low, edge, row, high = (
            measure.sign * (best + at * (worst - best)) for at in (-0.07, 1.04, 1.11, 1.18)
        )
        self._trials(ax, name, (measure.sign * losses).where(losses <= worst, row).to_numpy())
        if (losses <= worst).all():
            high = edge
        ticks = [
            tick
            for tick in MaxNLocator(5).tick_values(*sorted([low, edge]))
            if (tick - low) * (tick - edge) < 0
        ]
        labels = [f"{tick:.6g}" for tick in ticks]
        if high != edge:
            ax.axhline(edge, color=FAINT_INK, lw=0.6, ls=":")
            ticks, labels = [*ticks, row], [*labels, "worse" if (losses > worst).any() else "none"]
        ax.set_yticks(ticks, labels)
        ax.set_ylim(*sorted([low, high]))
        ax.set_ylabel(f"{literal(measure.metric, 28)}\n{measure.direction}", fontsize=8)
        ax.tick_params(labelbottom=False)

    def visits(self, ax: Axes, name: str) -> None:
        order = self._account.tried["order"].to_numpy()
        self._trials(ax, name, order)
        for story in self._account.stories:
            for stretch, since in story.given_up:
                for low, high in stretch.spans if stretch.parameter == name else ():
                    colour = self._colours.get(story.strategy, _REST)
                    times = story.trials - since + 0.5, story.trials + 0.5
                    ax.fill_between((low, high), *times, color=colour, alpha=0.15, lw=0, zorder=0.8)
        ax.set_ylim(1.04 * order.max() + 0.5, 0.5 - 0.04 * order.max())
        ax.yaxis.set_major_locator(MaxNLocator(5, integer=True))
        ax.set_ylabel("trials so far", fontsize=8)
        ax.set_xlabel(literal(name, 30), fontsize=8.5, color=INK)

    def _trials(self, ax: Axes, name: str, heights: np.ndarray) -> None:
        tried, places, rows = self._account.tried, self._spread(name), self._rows
        failed, scored = tried["status"].isin(FAILED), tried["loss"].notna()
        kinds = {
            "o": tried["complete"],
            "^": scored & ~tried["complete"],
            "x": failed,
            "|": ~scored & ~failed,
        }
        colour = tried["strategy"].map(self._colours).fillna(_REST).to_numpy()
        size = float(np.clip(2500 / len(rows), 1.5, 11))
        for marker, of_kind in kinds.items():
            if len(own := rows[of_kind.to_numpy()[rows] & np.isfinite(places[rows])]):
                width = 0.6 * (marker in "x|")
                ax.scatter(
                    places[own], heights[own], size, list(colour[own]), marker=marker, lw=width, alpha=0.75
                )
        for story in self._account.stories[:_MOST_COLOURS]:
            own = ((tried["run"] == story.run) & (tried["order"] == story.best_at)).to_numpy()
            face = self._colours.get(story.strategy, _REST)
            ax.scatter(places[own], heights[own], 120, face, marker="*", edgecolors=INK, lw=0.6, zorder=3)
        _set_scale(ax, self._account.scales[name])

    def _spread(self, name: str) -> np.ndarray:
        """Trials that share a listed value are spread out, so that their number shows."""
        scale, places = self._account.scales[name], self._account.places[name]
        shifts = np.random.default_rng(list(name.encode(errors="replace"))).uniform(-1, 1, len(places))
        return places + np.isin(places, scale.places) * shifts * 0.3 * scale.step

    def effects(self, ax: Axes) -> None:
        effects = self._account.matters.effects.head(_MOST_EFFECTS)
        names = [
            "\n".join([literal(row.parameter, 26), *[f"with {literal(row.other, 21)}"] * bool(row.other)])
            for row in effects.itertuples()
        ]
        bars = ax.barh(range(len(names)), effects["share"], 0.62, color=FAINT_INK)
        ax.bar_label(bars, [f"{max(share, 0.01):.0%}" for share in effects["share"]], fontsize=7, padding=2)
        ax.set_yticks(range(len(names)), names, fontsize=7 if len(names) < 7 else 6, linespacing=1)
        ax.set(xlim=(0, 1.25 * effects["share"].max() if names else 1), ylim=(max(len(names), 4) - 0.5, -0.5))
        ax.xaxis.set_major_locator(MaxNLocator(3))
        ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        _label(ax, "What matters", "share of the variation in rank")
        if not names:
            ax.text(
                0.5,
                0.5,
                "nothing stands out",
                transform=ax.transAxes,
                ha="center",
                fontsize=8,
                color=FAINT_INK,
            )

    def pair(self, ax: Axes) -> bool:
        """The strongest pair, or else the two strongest parameters that are ever active together."""
        account, places = self._account, self._account.places
        effects, shown = account.matters.effects, account.shown
        pairs = [*zip(effects["parameter"], effects["other"], strict=True)]
        pairs += [(first, second) for at, second in enumerate(shown) for first in shown[:at]]
        ranks = account.tried["estimate"].rank(pct=True).to_numpy()
        for first, second in pairs:
            if {first, second} <= places.keys() and np.isfinite(places[first] + places[second] + ranks).any():
                rows = self._rows[np.argsort(-ranks[self._rows])]
                size = float(np.clip(3500 / len(rows), 2, 16))
                x, y = self._spread(first)[rows], self._spread(second)[rows]
                ax.scatter(x, y, size, ranks[rows], cmap="viridis", lw=0, vmin=0, vmax=1)
                _set_scale(ax, account.scales[first])
                ax.set_ylim(account.scales[second].limits)
                ax.set_yticks(*_ticks(account.scales[second], 8))
                _label(ax, "Together (dark is good)", literal(first, 30), literal(second, 30))
                return True
        return False

    def steps(self, ax: Axes) -> None:
        travelled, lines, names = self._account.journeys, [], []
        for strategy, coverage in travelled.strategies[["strategy", "coverage"]].itertuples(index=False):
            mean = (
                travelled.steps[travelled.steps["strategy"] == strategy].groupby("trial")["distance"].mean()
            )
            smooth: pd.Series = mean.rolling(max(3, len(mean) // 8), center=True, min_periods=1).mean()
            lines += ax.plot(smooth.index, smooth, color=self._colours.get(strategy, _REST), lw=1.4)
            names.append(f"{literal(strategy, 18)} covers {coverage:.0%}")
        if self._colours:
            ax.legend(
                lines,
                names,
                fontsize=7,
                framealpha=0.85,
                edgecolor="none",
                handlelength=1.2,
                loc="upper right",
            )
        ax.set_ylim(0, (1.1 + 0.13 * len(self._colours)) * ax.get_ylim()[1])
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True))
        _label(ax, "Step length and coverage", "pipelines tried", "distance from the one before")


def _label(ax: Axes, title: str, x: str, y: str = "") -> None:
    ax.set_title(title, loc="left", fontsize=9.5, fontweight="bold", color=INK)
    ax.set_xlabel(x, fontsize=8)
    ax.set_ylabel(y, fontsize=8)


def _ticks(scale: Scale, letters: int, most: int = _MOST_LABELLED) -> tuple[list[float], list[str]]:
    ticks = scale.ticks[:: -(-len(scale.ticks) // most)]
    return [place for place, _ in ticks], [literal(text, letters) for _, text in ticks]


def _needs_slant(scale: Scale) -> bool:
    texts = _ticks(scale, 16)[1]
    return len(texts) * max(map(len, texts), default=0) > 30


def _set_scale(ax: Axes, scale: Scale) -> None:
    style: Style = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if _needs_slant(scale) else {}
    crowded = len(scale.ticks) > _MOST_LABELLED and not scale.numbers_end
    if crowded:
        style = {"rotation": 90, "fontsize": np.clip(120 / len(scale.ticks), 4, 7)}
    ax.set_xticks(*_ticks(scale, 16, _MOST_UPRIGHT if crowded else _MOST_LABELLED), **style)
    ax.set_xlim(scale.limits)
