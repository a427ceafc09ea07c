"""The one colour scale that all panels of a figure share."""

from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colorbar import Colorbar
from matplotlib.colors import Normalize
from matplotlib.ticker import MaxNLocator

from pipeemb.analysis.traces import Measure, Traces, usual_range
from pipeemb.plot.canvas import INK, literal
from pipeemb.trials import Trials


class LossScale:
    """Dark is good. Runs that measure different things are each coloured by rank instead."""

    def __init__(self, trials: Trials, traces: Traces) -> None:
        measures = {Measure.of(run) for run in trials.runs.values()}
        self._measure = measures.pop() if len(measures) == 1 else None
        self._sign = self._measure.sign if self._measure else 1
        losses = traces.visits["estimate" if self._measure else "rank"]
        best, worst = usual_range(losses) if self._measure else (0.0, 1.0)
        self._clipped = bool((losses > worst).any())
        self.style: dict[str, Any] = {
            "norm": Normalize(best, worst) if self._sign > 0 else Normalize(-worst, -best),
            "cmap": mpl.colormaps["viridis" if self._sign > 0 else "viridis_r"],
        }

    def values(self, visits: pd.DataFrame) -> pd.Series:
        return visits["estimate"] * self._sign if self._measure else visits["rank"]

    def draw(self, cax: Axes, orientation: str) -> Colorbar:
        extend = "neither" if not self._clipped else "max" if self._sign > 0 else "min"
        label = str(self._measure or "rank within its run (lower is better)")
        return colour_bar(cax, ScalarMappable(**self.style), label, orientation=orientation, extend=extend)


def colour_bar(cax: Axes, colours: ScalarMappable, label: str, **style: Any) -> Colorbar:
    style.setdefault("ticks", MaxNLocator(5))
    bar = Colorbar(cax, colours, **style)
    bar.set_label(literal(label, 70), fontsize=8, color=INK)
    bar.outline.set_visible(False)
    cax.tick_params(labelsize=7, length=2)
    return bar


def beside(ax: Axes) -> Axes:
    """Room for a colour bar to the right of a map."""
    return ax.inset_axes((1.02, 0.15, 0.025, 0.7))


def number(value: float) -> str:
    return (
        f"{value:,.0f}" if 1e4 <= abs(value) < 1e9 else f"{value + 0:.4g}" if np.isfinite(value) else "none"
    )
