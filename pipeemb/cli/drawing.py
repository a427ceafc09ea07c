"""What the figures of `pipeemb plot` share: finding the runs and the map, and saving."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from pipeemb.cli.common import out_option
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
    from pipeemb.culling.strategies import titled

    strategies = {name: [run.name for run in runs] for name, runs in by_strategy(trials).items()}
    strategies |= {titled(name): runs for name, runs in strategies.items()}
    names = [run for name in only for run in strategies.get(name, [name])]
    return trials.select(*dict.fromkeys(names)) if names else trials


def runs_on_map(results: tuple[str, ...], only: tuple[str, ...], **reading: Any) -> tuple["Atlas", "Trials"]:
    from pipeemb.explorer import explore

    found = explore(*results, **reading)
    return found.atlas, chosen_runs(found.trials, only)


def atlas_of_space(
    space: str | None, predictor: str | None, atlas: str | None, layout: str | None
) -> "Atlas":
    return atlas_and_runs(space, predictor, atlas, layout)[0]


def atlas_and_runs(
    space: str | None, predictor: str | None, atlas: str | None, layout: str | None
) -> tuple["Atlas", "Trials | None"]:
    """With the runs that stand for the space, if that is how it was given."""
    from pipeemb.atlas import choose_atlas, load_atlas
    from pipeemb.importers import space_or_runs
    from pipeemb.trials import Trials

    if atlas and not space:
        return load_atlas(atlas, layout), None
    found = space_or_runs(space or _USUAL_SPACE, predictor)
    return choose_atlas(found, layout, atlas), found if isinstance(found, Trials) else None


def save_figure(drawing: Any, out: Path | None, name: str) -> None:
    from pipeemb import plot

    if out is None or out.is_dir() or not out.suffix:
        paths = ((out or DEFAULT_ROOT) / f"{stem}.png" for stem in numbered(name))
        out = next(path for path in paths if not path.exists())
    plot.save(drawing, out)
    say_wrote(out)


def say_wrote(path: Path) -> None:
    click.echo(f"Wrote {path}", err=True)
