"""A search replayed as an animated GIF."""

from pathlib import Path

import numpy as np
from matplotlib.artist import Artist
from matplotlib.backends.backend_agg import FigureCanvasAgg
from PIL import Image

from pipeemb.analysis.traces import Traces, by_evaluations, place_trials
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, atomic
from pipeemb.plot.canvas import INK
from pipeemb.plot.curves import require_runs
from pipeemb.plot.fonts import use_fonts
from pipeemb.plot.panels import Sheet, draw_sheet
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials

_MOST_PIXELS = 1500
_FRAME_MS, _LAST_FRAME_MS = 200, 2500


def animate(
    atlas: Atlas,
    trials: Trials,
    path: PathLike,
    title: str | None = None,
    *,
    width: float | None = None,
    frames: int = 40,
    surrogate: Surrogate | None = None,
) -> None:
    """Replay `comparison` from the first evaluation to the last. A point has its final colour throughout."""
    if Path(path).suffix.lower() != ".gif":
        raise PipeembError(f"{path}: an animation is written as a GIF. End the name in .gif.")
    require_runs(trials)
    sheet = draw_sheet(atlas, trials, title, width, surrogate, _placed_by_evaluations, over="trials")
    use_fonts(sheet.figure)
    sheet.figure.set_dpi(min(130, _MOST_PIXELS / sheet.figure.get_size_inches().max()))
    sheet.figure.draw_without_rendering()  # names take their places, which would show hidden ones again
    for mark in sheet.marks:
        mark.set_visible(False)
    canvas = FigureCanvasAgg(sheet.figure)
    canvas.draw()
    background = canvas.copy_from_bbox(sheet.figure.bbox)
    images = []
    for step in np.unique(
        np.linspace(by_evaluations(trials, trials.frame)["step"].max(), 1, max(1, frames)).round()
    ):
        canvas.restore_region(background)
        for mark in sorted(_marks_until(sheet, int(step)), key=Artist.get_zorder):
            sheet.figure.draw_artist(mark)
            mark.remove()
        images.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    # One palette for all frames, or the colours would flicker.
    palette = images[-1].quantize(method=Image.Quantize.MAXCOVERAGE)
    first, *rest = (image.quantize(palette=palette, dither=Image.Dither.NONE) for image in images)
    with atomic(path) as scratch:
        durations = [_FRAME_MS] * len(rest) + [_LAST_FRAME_MS]
        first.save(scratch, save_all=True, append_images=rest, duration=durations, loop=0)


def _placed_by_evaluations(atlas: Atlas, trials: Trials) -> Traces:
    placed = place_trials(atlas, trials)
    return Traces(by_evaluations(trials, placed.visits), by_evaluations(trials, placed.incumbents))


def _marks_until(sheet: Sheet, step: int) -> list[Artist]:
    marks: list[Artist] = []
    for ax, searches in sheet.maps:
        marks += searches.draw(ax, sheet.scale, step)
    for ax in sheet.curves:
        ax.set_autoscale_on(False)
        marks.append(ax.axvspan(step, ax.get_xlim()[1], color="white", alpha=0.6, lw=0))
        marks.append(ax.axvline(step, color=INK, lw=0.8))
    return marks
