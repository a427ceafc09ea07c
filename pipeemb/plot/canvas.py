"""What all figures share: making, styling and saving them."""

import io
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex, to_rgb
from matplotlib.figure import Figure

from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, atomic
from pipeemb.plot.fonts import quiet_glyphs, use_fonts

Style = dict[str, Any]  # keyword arguments for an artist

INK = "#1f2933"
FAINT_INK = "#66707a"
DPI = 200
_TEXT_AS_TEXT = {"svg.fonttype": "none", "svg.hashsalt": "pipeemb", "pdf.fonttype": 42}
_UNDATED = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
# Okabe and Ito's colour-blind-safe colours, with wine and indigo for their yellow, which is faint on white.
_COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#882255", "#332288")


class _Figure(Figure):
    def _repr_png_(self) -> bytes:
        """Lets a notebook show the figure, although pyplot does not know of it."""
        return as_png(self, DPI // 2)

    def add_axes(self, *args: Any, **keywords: Any) -> Any:
        return self._showing(super().add_axes(*args, **keywords))

    def add_subplot(self, *args: Any, **keywords: Any) -> Any:
        return self._showing(super().add_subplot(*args, **keywords))

    def _showing(self, ax: Any) -> Any:
        """A one-panel plot returns its axes, which a notebook then shows as this figure."""
        ax._repr_png_ = self._repr_png_
        return ax


def new_figure(size: tuple[float, float], layout: str = "constrained") -> Figure:
    figure = _Figure(figsize=size, layout=layout, facecolor="white")  # type: ignore[arg-type]
    FigureCanvasAgg(figure)
    return figure


def axes_or_new(ax: Axes | None, size: tuple[float, float] = (7.0, 5.6)) -> Axes:
    return new_figure(size).add_subplot() if ax is None else ax


def fit_figure_to(ax: Axes, margin: float = 0.12) -> None:
    """Resize the figure to hold the axes with their titles and keys. Layout engines clip these."""
    figure = ax.get_figure(root=True)
    assert figure is not None
    use_fonts(ax)
    to_inches = figure.dpi_scale_trans.inverted()
    whole = ax.get_tightbbox().transformed(to_inches).padded(margin)  # type: ignore[union-attr]
    own = ax.bbox.transformed(to_inches).frozen()
    figure.set_size_inches(*whole.size)
    ax.set_position((*(own.p0 - whole.p0) / whole.size, *np.divide(own.size, whole.size)))


def literal(text: object, limit: int | None = None) -> str:
    """A user's text as matplotlib must be given it to draw it unchanged, cut in the middle past `limit`."""
    plain = str(text)
    if limit is not None and len(plain) > limit:
        plain = f"{plain[: limit // 2]}…{plain[-((limit - 1) // 2) :]}"
    return plain.replace("$", r"\$")


def tidy(ax: Axes, font_size: float = 8) -> None:
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(FAINT_INK)
    ax.tick_params(labelsize=font_size, color=FAINT_INK, length=2.5)
    ax.grid(color="#e8ebee", linewidth=0.6)
    ax.set_axisbelow(True)


def colours(count: int) -> list[str]:
    """Colours for categories. Past eight no palette tells them apart, so label them directly too."""
    if count <= len(_COLOURS):
        return list(_COLOURS[:count])
    more = [to_hex(mpl.colormaps[name](index)) for name in ("tab20b", "tab20c") for index in range(0, 20, 2)]
    palette = [*_COLOURS, *more]
    return [palette[index % len(palette)] for index in range(count)]


def ink_on(fill: Any) -> str:
    return "white" if np.dot(to_rgb(fill), (0.3, 0.59, 0.11)) < 0.5 else INK


def as_png(figure: Figure, dpi: int) -> bytes:
    """For a first look: packed lightly, which makes it a little larger and much sooner."""
    image = io.BytesIO()
    with quiet_glyphs():
        figure.savefig(image, format="png", dpi=dpi, pil_kwargs={"compress_level": 3})
    return image.getvalue()


def check_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in _UNDATED:
        raise PipeembError(f"{path}: cannot tell which format to write. End the name in .png, .svg or .pdf.")
    return suffix


def save(drawing: Figure | Axes, path: PathLike, *, dpi: int = DPI) -> None:
    """Write a figure, or the figure that holds an Axes, as PNG, SVG or PDF."""
    suffix = check_format(path)
    figure = drawing.get_figure(root=True)
    assert figure is not None
    use_fonts(figure)
    layout = _laid_out(figure, dpi) if suffix == ".png" and isinstance(figure, _Figure) else nullcontext()
    with atomic(path) as scratch, mpl.rc_context(_TEXT_AS_TEXT), layout:  # type: ignore[arg-type]
        figure.savefig(scratch, dpi=dpi, metadata=_UNDATED[suffix])


@contextmanager
def _laid_out(figure: Figure, dpi: int) -> Iterator[None]:
    """With its layout done and switched off. Left to do it, matplotlib draws the whole figure twice."""
    engine, usual = figure.get_layout_engine(), figure.dpi
    try:
        if engine:
            figure.set_dpi(dpi)
            engine.execute(figure)
        with mpl.rc_context({"figure.autolayout": False, "figure.constrained_layout.use": False}):
            figure.set_layout_engine(None)
            yield
    finally:
        figure.set_dpi(usual)
        if engine:
            figure.set_layout_engine(engine)
