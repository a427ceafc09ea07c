"""`pipeemb explore`: what happened in runs that were made elsewhere, or here, and what to try next."""

import gc
import textwrap
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import (
    json_option,
    layout_option,
    out_option,
    predictor_option,
    print_table,
    run_option,
    score_options,
    space_option,
)
from pipeemb.cli.run_options import role_options
from pipeemb.errors import PipeembError
from pipeemb.files import write_text
from pipeemb.output import Output

if TYPE_CHECKING:
    from pipeemb.atlas import Atlas
    from pipeemb.explorer import Explorer

_ATLAS, _PREVIOUS = "map.atlas.safetensors", "previous.atlas.safetensors"
_PAGES = ("explorer.html", "map.png", "summary.png")
_ADVISED = "advised*"
_WIDTH = 110
_PROBES = 100


@click.command()
@click.argument("sources", metavar="RUN...", nargs=-1, required=True)
@score_options
@role_options
@run_option
@click.option(
    "--atlas", help="Draw on this map, so that no point moves: a file from --out, or a shipped name."
)
@layout_option
@click.option(
    "--knowledge", help="Knowledge of the space, shipped or a file, for the advice and the colours."
)
@space_option(None)
@predictor_option
@json_option
@out_option(
    None,
    "The folder for the figures, page, map and advised space. [default: pipeemb-out/explore-RUN]",
)
def command(sources: tuple[str, ...], out: Path | None, as_json: bool, **options: Any) -> None:
    """See what happened in SMAC, Optuna, scikit-learn or pipeemb runs, and get a better space back.

    RUN is a SMAC output folder or a parent of many, an Optuna storage, cv_results_ or any table of trials,
    another tuner's folder, log or export, or the folder of a pipeemb search.
    """
    # Large runs make millions of small objects that all stay alive, so frequent collections only cost time.
    click.get_current_context().call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(1_000_000)
    from pipeemb import plot
    from pipeemb.explorer import explore

    pinned = options["atlas"]
    keeps_own_map = bool(pinned and out and Path(pinned).resolve().parent == out.resolve())
    settings = options | {"atlas": None} if keeps_own_map else options
    output = Output("explore", [*_PAGES, _ATLAS, _ADVISED], settings, sources)
    output.check(out)
    explorer = explore(sources, **options)
    figure = plot.comparison(
        explorer.atlas, explorer.trials, traces=explorer.traces, surrogate=explorer.surrogate
    )
    sheet, files = plot.summary(explorer.summary), explorer.advice.files() | {"explorer.html": explorer.html}
    with output.claim(out, next(iter(explorer.trials.runs))) as folder:
        plot.save(figure, folder / "map.png")
        plot.save(sheet, folder / "summary.png", dpi=150)
        for stale in set(explorer.advice.FILES) - set(files):
            (folder / stale).unlink(missing_ok=True)
        for name, text in files.items():
            write_text(folder / name, text)
        about_map = _save_map(explorer.atlas, folder, bool(pinned))
    _print_findings(explorer, as_json)
    click.echo(
        f"\n{about_map}\nWrote {', '.join(dict.fromkeys([*_PAGES, _ATLAS, *files]))} to {folder}", err=True
    )


def _save_map(atlas: "Atlas", folder: Path, pinned: bool) -> str:
    """Returns what to say of it. An earlier map that differs is kept beside the new one."""
    path, words = folder / _ATLAS, f"Map: {atlas.quality}."
    if path.is_file() and _moves_points(path, atlas):
        path.replace(folder / _PREVIOUS)
        words += (
            f" It was refitted, so points have moved. For the earlier map, give --atlas {folder / _PREVIOUS}."
        )
    elif pinned:
        words += " It is pinned, so no point has moved."
    elif atlas.kind == "panels":
        words += f" It was fitted to these runs. To draw later ones on it, give --atlas {path}."
    atlas.save(path)
    return words


def _moves_points(earlier: Path, atlas: "Atlas") -> bool:
    from pipeemb.atlas import load_atlas

    try:
        old = load_atlas(earlier)
        probes = old.references[:_PROBES]
        return bool(abs(old.place(probes) - atlas.place(probes)).max() > 1e-5)
    except PipeembError:  # it is damaged, or of another space
        return True


def _print_findings(explorer: "Explorer", as_json: bool) -> None:
    from pipeemb.analysis.runs import summarise_runs

    table = summarise_runs(explorer.trials)
    print_table(table if as_json else table.drop(columns="pipeline"), as_json)
    for title, lines in (("What happened", explorer.summary.lines()), ("Advice", explorer.advice.lines())):
        click.echo(f"\n{title}", err=as_json)
        for line in lines:
            click.echo(
                textwrap.fill(line, _WIDTH, initial_indent="  ", subsequent_indent="    "), err=as_json
            )
