"""The folder that `pipeemb explore` and `Explorer.save` write."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeemb.atlas import Atlas, load_atlas
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike, write_text
from pipeemb.output import Output
from pipeemb.progress import note

if TYPE_CHECKING:
    from pipeemb.explorer.page import Explorer

_ATLAS, _PREVIOUS = "map.atlas.safetensors", "previous.atlas.safetensors"
_PAGES = ("explorer.html", "map.png", "summary.png")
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
        paths = [os.fspath(source) for source in self.sources if isinstance(source, str | os.PathLike)]
        return Output("explore", [*_PAGES, _ATLAS, "advised*"], settings, paths or runs)


def write_folder(
    explorer: "Explorer", request: Request, out: PathLike | None, say: Callable[[str], None] = note
) -> Path:
    from pipeemb import plot

    runs = list(explorer.trials.runs)
    sheet, files = plot.summary(explorer.summary), explorer.advice.files() | {"explorer.html": explorer.html}
    figure = plot.comparison(explorer.atlas, explorer.trials, surrogate=explorer.surrogate)
    with request.output(out, runs).claim(out, runs[0]) as folder:
        plot.save(figure, folder / "map.png")
        plot.save(sheet, folder / "summary.png", dpi=150)
        for stale in set(explorer.advice.FILES) - set(files):
            (folder / stale).unlink(missing_ok=True)
        for name, text in files.items():
            write_text(folder / name, text)
        say(_save_map(explorer.atlas, folder, request.settings.get("atlas") is not None))
    say(f"Wrote {', '.join(dict.fromkeys([*_PAGES, _ATLAS, *files]))} to {folder}")
    return folder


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
    elif atlas.traits.follows_runs:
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
