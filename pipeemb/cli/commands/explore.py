"""`pipeemb explore`: the map of runs that were made elsewhere, or here."""

import gc
import hashlib
import json
import re
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import click

from pipeemb.cli.common import json_option, out_option, predictor_option, print_table, space_option
from pipeemb.errors import PipeembError
from pipeemb.files import read_json, write_text

_RECORD = "explore.json"
_RECORD_VERSION = 1
_RESULTS = ("map.png", "explorer.html")


@click.command()
@click.argument("sources", metavar="RUN...", nargs=-1, required=True)
@click.option("--objective", help="The objective or score column, by name or number. [default: the first]")
@click.option("--maximise/--minimise", default=None, help="The direction of a plain table's score.")
@click.option("--run", "runs", multiple=True, metavar="NAME", help="Only these runs; * matches anything.")
@click.option("--atlas", help="Draw on this shipped atlas or file. [default: found or made for the space]")
@click.option(
    "--knowledge", help="Meta-knowledge, shipped or a file, by whose ranks the explorer can colour."
)
@space_option(None)
@predictor_option
@json_option
@out_option(None, "The folder for map.png and explorer.html. [default: pipeemb-out/explore-RUN]")
def command(
    sources: tuple[str, ...],
    atlas: str | None,
    knowledge: str | None,
    out: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Draw SMAC, Optuna, scikit-learn or pipeemb runs on the map of their space.

    RUN is a SMAC output folder or a parent of many, an Optuna storage, cv_results_ or any table of trials
    as CSV, or the folder of a pipeemb search. A space's first map takes about a minute, and is then cached.
    """
    from pipeemb import plot
    from pipeemb.analysis.runs import summarise_runs
    from pipeemb.explorer import explore

    if atlas and (reading["space"] or reading["predictor"]):
        raise PipeembError(
            "An atlas has its own space and predictor. Give --atlas, or --space and --predictor."
        )
    # Large runs make millions of small objects that all stay alive, so frequent collections only cost time.
    click.get_current_context().call_on_close(partial(gc.set_threshold, *gc.get_threshold()))
    gc.set_threshold(200_000)
    record = _record(sources, {**reading, "atlas": atlas, "knowledge": knowledge})
    if out and (conflict := _conflict(out, record)):
        raise PipeembError(f"{out} {conflict}. Choose another --out.")
    explorer = explore(sources, atlas=atlas, knowledge=knowledge, **reading)
    trials = explorer.trials
    folder = out or _free_folder(next(iter(trials.runs)), record)
    figure = plot.comparison(explorer.atlas, trials, traces=explorer.traces)
    write_text(folder / _RECORD, json.dumps(record, indent=1) + "\n")
    plot.save(figure, folder / "map.png")
    explorer.save(folder / "explorer.html")
    table = summarise_runs(trials)
    print_table(table if as_json else table.drop(columns="pipeline"), as_json)
    click.echo(f"Wrote {' and '.join(str(folder / name) for name in _RESULTS)}", err=True)


def _record(sources: tuple[str, ...], settings: dict[str, Any]) -> dict[str, Any]:
    """What the results were made from. Paths are hashed, as people share the folder."""

    def digest(text: str) -> str:
        return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).hexdigest()

    return {
        "version": _RECORD_VERSION,
        "sources": sorted({digest(str(Path(source).resolve())) for source in sources}),
        "settings": {
            name: digest(json.dumps(value)) for name, value in settings.items() if value not in (None, ())
        },
    }


def _free_folder(run: str, record: dict[str, Any]) -> Path:
    stem = "explore-" + re.sub(r"[^\w.-]+", "-", run)[:60]
    folders = (Path("pipeemb-out", stem if number == 1 else f"{stem}-{number}") for number in count(1))
    return next(folder for folder in folders if not _conflict(folder, record))


def _conflict(folder: Path, record: dict[str, Any]) -> str | None:
    """Why results here may not be replaced. More trials or more runs lose nothing, so they may."""
    if folder.is_file():
        return "is a file, not a folder"
    if not any((folder / name).exists() for name in _RESULTS):
        return None
    match read_json(folder / _RECORD) if (folder / _RECORD).is_file() else None:
        case {"version": int(version)} if version > _RECORD_VERSION:
            return "holds results of a newer pipeemb"
        case {"sources": list(sources), "settings": dict(old)}:
            if any(source not in record["sources"] for source in sources):
                return "holds the map of other runs"
            new = record["settings"]
            changed = [name for name in old | new if old.get(name) != new.get(name)]
            return f"holds results with another {' and '.join(changed)} setting" if changed else None
    return "holds results of another command"
