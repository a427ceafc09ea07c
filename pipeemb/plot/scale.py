"""The one colour scale that all panels of a figure share."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis.traces import Measure, Traces, usual_range
from pipeemb.plot.canvas import FAINT_INK, INK, literal
from pipeemb.trials import Trials
from pipeemb.wording import as_figure

# Warm, so that a measured result is never taken for the predicted ground under it. From the best.
RESULTS = LinearSegmentedColormap.from_list(
    "results", ["#5c0a2e", "#c22f38", "#f58a4f", "#fdd9a8", "#fffaf0"]
)


class LossScale:
    """Dark is good. Runs that measure different things are each coloured by rank instead."""

    def __init__(self, losses: pd.Series, measure: Measure | None) -> None:
        self._measure, self._sign = measure, measure.sign if measure else 1
        best, worst = usual_range(losses) if measure else (0.0, 1.0)
        self._clipped = bool((losses > worst).any())
        self.style: dict[str, Any] = {
            "norm": Normalize(best, worst) if self._sign > 0 else Normalize(-worst, -best),
            "cmap": RESULTS if self._sign > 0 else RESULTS.reversed(),
        }

    @classmethod
    def of(cls, trials: Trials, traces: Traces) -> "LossScale":
        measures = {Measure.of(run) for run in trials.runs.values()}
        return (
            cls(traces.visits["loss"], measures.pop())
            if len(measures) == len(trials.tasks) == 1
            else cls(traces.visits["rank"], None)
        )

    def values(self, visits: pd.DataFrame) -> pd.Series:
        return visits["loss"] * self._sign if self._measure else visits["rank"]

    def draw(self, cax: Axes, orientation: str, brief: bool = False) -> Colorbar:
        extend = "neither" if not self._clipped else "max" if self._sign > 0 else "min"
        label = f"trials: measured {self._measure or 'rank within its run (lower is better)'}"
        label = f"trials: {self._measure.metric}" if brief and self._measure else label
        style = {"orientation": orientation, "extend": extend, "ticks": MaxNLocator(3 if brief else 5)}
        return colour_bar(cax, ScalarMappable(**self.style), label, **style)


def colour_bar(cax: Axes, colours: ScalarMappable, label: str, **style: Any) -> Colorbar:
    style.setdefault("ticks", MaxNLocator(5))
    bar = Colorbar(cax, colours, **style)
    bar.set_label(literal(label, 70), fontsize=8, color=INK)
    bar.outline.set(edgecolor=FAINT_INK, linewidth=0.3)
    bar.minorticks_off()
    cax.tick_params(labelsize=7, length=2)
    return bar


def beside(ax: Axes, place: int = 0) -> Axes:
    """Room for the first or the second colour bar to the right of a map."""
    return ax.inset_axes((1.02 + 0.15 * place, 0.1, 0.022, 0.8))


def number(value: float, digits: int = 4) -> str:
    return as_figure(value, digits) if np.isfinite(value) else "none"
