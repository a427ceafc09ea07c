"""What the figures of `pipeemb plot` share: finding the runs and the map, and saving."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import out_option
from pipeemb.errors import PipeembError
from pipeemb.output import DEFAULT_ROOT, numbered

if TYPE_CHECKING:
    from pipeemb.atlas import Atlas
    from pipeemb.surrogate import Surrogate
    from pipeemb.trials import Trials

_USUAL_SPACE = "classic"
figure_option = out_option(
    None, "A .png, .svg or .pdf file, or a folder. [default: a new file in pipeemb-out/]"
)
title_option = click.option("--title", help="The figure's title.")


def surrogate_of(atlas: "Atlas", trials: "Trials", updated: bool) -> "Surrogate | None":
    from pipeemb.analysis.terrain import surrogate_for
    from pipeemb.surrogate import Surrogate

    if not updated:
        return None
    expected = surrogate_for(atlas, trials)
    return expected.updated(trials) if expected else Surrogate.fit(atlas.space, trials=trials)


def chosen_runs(trials: "Trials", only: tuple[str, ...]) -> "Trials":
    from pipeemb.analysis.traces import by_strategy

    strategies = {name: [run.name for run in runs] for name, runs in by_strategy(trials).items()}
    names = [run for name in only for run in strategies.get(name, [name])]
    return trials.select(*dict.fromkeys(names)) if names else trials


def runs_on_map(results: tuple[str, ...], only: tuple[str, ...], **reading: Any) -> tuple["Atlas", "Trials"]:
    from pipeemb.explorer import explore

    found = explore(*results, **reading)
    return found.atlas, chosen_runs(found.trials, only)


def runs_named(space: str | None, predictor: str | None) -> "Trials | None":
    """The runs that stand for a space, if that is how it was given."""
    from pipeemb.importers import read_trials
    from pipeemb.space import load_space

    with suppress(PipeembError):
        load_space(space or _USUAL_SPACE, predictor)
        return None
    with suppress(PipeembError):  # it is reported when it is loaded as a space
        return read_trials(space, predictor=predictor)
    return None


def atlas_of_space(
    space: str | None,
    predictor: str | None,
    atlas: str | None,
    layout: str | None,
    runs: "Trials | None" = None,
) -> "Atlas":
    from pipeemb.atlas import atlas_for, atlas_for_runs, load_atlas
    from pipeemb.importers.any_space import load_space

    if atlas:
        found = load_atlas(atlas, layout)
        return found.covering(load_space(space, predictor)) if space else found
    if runs := runs or runs_named(space, predictor):
        return atlas_for_runs(runs, layout)
    return atlas_for(load_space(space or _USUAL_SPACE, predictor), layout=layout)


def save_figure(drawing: Any, out: Path | None, name: str) -> None:
    from pipeemb import plot

    if out is None or out.is_dir() or not out.suffix:
        paths = ((out or DEFAULT_ROOT) / f"{stem}.png" for stem in numbered(name))
        out = next(path for path in paths if not path.exists())
    plot.save(drawing, out)
    say_wrote(out)


def say_wrote(path: Path) -> None:
    click.echo(f"Wrote {path}", err=True)
