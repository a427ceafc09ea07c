"""The folder that `pipeemb explore` and `Explorer.save` write."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeemb.analysis.benchmark import Benchmark
from pipeemb.atlas import Atlas, load_atlas
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, atomic, write_csv, write_text
from pipeemb.memory import seldom_collecting
from pipeemb.output import Output
from pipeemb.progress import note
from pipeemb.space.trees import TreeSpace
from pipeemb.threads import one_thread

if TYPE_CHECKING:
    from pipeemb.explorer.page import Explorer

_ATLAS, _PREVIOUS = "map.atlas.safetensors", "previous.atlas.safetensors"
_PAGES = ("explorer.html", "map.png", "summary.png")
_MAP_DPI, _SUMMARY_DPI = 200, 150
_PROBES = 100


@dataclass(frozen=True)
class Request:
    """What `explore` was given. It decides which folders hold the same results."""

    sources: Sequence[Any] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)

    def output(self, out: PathLike | None, runs: Sequence[str] = ()) -> Output:
        """Live objects have no path, so the names of their `runs` stand for them."""
        settings, pinned = dict(self.settings), self.settings.get("atlas")
        if (
            isinstance(pinned, str | os.PathLike)
            and out
            and Path(pinned).resolve().parent == Path(out).resolve()
        ):
            settings["atlas"] = None  # the folder keeps its own map
        settings.pop("axes", None)  # they only redraw the same results
        paths = [os.fspath(source) for source in self.sources if isinstance(source, str | os.PathLike)]
        return Output("explore", [*_PAGES, _ATLAS, "advised*", *Benchmark.FILES], settings, paths or runs)


@seldom_collecting()
@one_thread()
def write_folder(
    explorer: "Explorer", request: Request, out: PathLike | None, say: Callable[[str], None] = note
) -> Path:
    explorer.start_page()
    from pipeemb import plot

    runs, draw_summary = list(explorer.trials.runs), partial(plot.summary, explorer.summary)
    files, fetch_map = explorer.advice.files(), explorer.start_map()
    tables = explorer.benchmark.files() if explorer.benchmark else {}
    summary, figures = _png(draw_summary, _SUMMARY_DPI), {}
    for name, figure in ("map.png", fetch_map()), ("summary.png", summary):
        if isinstance(figure, bytes):
            figures[name] = figure
        else:
            say(f"{name} is not drawn. {figure}")
    files["explorer.html"] = explorer.html
    written = [*figures, *files, *tables]
    with request.output(out, runs).claim(out, runs[0]) as folder:
        for stale in {*_PAGES, *explorer.advice.FILES, *Benchmark.FILES} - set(written):
            (folder / stale).unlink(missing_ok=True)
        for name, table in tables.items():
            write_csv(folder / name, table)
        for name, text in files.items():
            write_text(folder / name, text)
        for name, figure in figures.items():
            with atomic(folder / name) as scratch:
                scratch.write_bytes(figure)
        say(_save_map(explorer.atlas, folder, request.settings.get("atlas") is not None))
    say(f"Wrote {', '.join([*written, _ATLAS])} to {folder}")
    return folder


def map_png(explorer: "Explorer") -> bytes | str:
    from pipeemb import plot

    if explorer.benchmark:
        return _png(partial(plot.optimisers, explorer.benchmark), _MAP_DPI)
    draw = partial(plot.comparison, explorer.atlas, explorer.trials, surrogate=explorer.surrogate)
    return _png(draw, _MAP_DPI)


def _png(draw: Callable[[], Any], dpi: int) -> bytes | str:
    """Or why it cannot be drawn. A figure that is past its limit costs the user nothing else."""
    from pipeemb.plot.canvas import as_png

    try:
        return as_png(draw(), dpi)
    except PipeembError as error:
        return str(error)


def _save_map(atlas: Atlas, folder: Path, pinned: bool) -> str:
    """Returns what to say of it. An earlier map that differs is kept beside the new one."""
    path, words = folder / _ATLAS, f"Map: {atlas.quality}."
    if path.is_file() and _moves_points(path, atlas):
        path.replace(folder / _PREVIOUS)
        words += (
            f" It was refitted, so points have moved. For the earlier map, give --atlas {folder / _PREVIOUS}."
        )
    elif pinned:
        words += " It is pinned, so no point has moved."
    elif atlas.traits.follows_runs or isinstance(atlas.space, TreeSpace):
        words += f" It was fitted to these runs. To draw later ones on it, give --atlas {path}."
    atlas.save(path)
    return words


def _moves_points(earlier: Path, atlas: Atlas) -> bool:
    try:
        old = load_atlas(earlier)
        probes = old.references[:_PROBES]
        return bool(abs(old.place(probes) - atlas.place(probes)).max() > 1e-5)
    except PipeembError:  # it is damaged, or of another space
        return True
