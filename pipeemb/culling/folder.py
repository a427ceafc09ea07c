"""The folder that `pipeemb cull` and `Culling.save` write."""

import json
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pipeemb.files import PathLike, write_csv, write_text
from pipeemb.forking import share_out
from pipeemb.knowledge import Knowledge, shipped_knowledge
from pipeemb.memory import seldom_collecting
from pipeemb.output import Output, file_stem
from pipeemb.space import Space
from pipeemb.space.exports import space_files
from pipeemb.space.grammar_space import GrammarSpace

if TYPE_CHECKING:
    from pipeemb.culling.by_predictor import Culling

_RECORD, _RECORD_VERSION = "culling.json", 1
_RESULTS = (
    *(
        _RECORD,
        "changes.csv",
        "first.json",
        "space.json",
        "space_widened.json",
        "space.bnf",
        "space_optuna.py",
        "space_sklearn.py",
    ),
    *("culled.png", "ranges.png", "knowledge.png", "knowledge.csv"),
)


def written_in(folder: Path) -> list[str]:
    return [name for name in _RESULTS if (folder / name).exists()]


def write_folder(
    kept: "Culling", out: PathLike | None, draw: bool, layout: str | None, by: str, show: Iterable[str]
) -> Path:
    record = _record(kept)
    with Output("cull", _RESULTS, record).claim(out, kept.strategy) as folder:
        _write(folder, kept, record)
        if (
            kept.knowledge
            and kept.knowledge.base == "opportunistic"
            and kept.knowledge.name not in shipped_knowledge()
        ):
            kept.knowledge.save(folder / "knowledge.csv")
        if draw and kept.whole and kept.knowledge:
            _draw(folder, kept.whole, kept.knowledge, kept, layout, by, show)
    return folder


def _record(kept: "Culling") -> dict[str, Any]:
    return {
        "version": _RECORD_VERSION,
        "space": kept.space and kept.space.key,
        **{name: getattr(kept, name) for name in ("strategy", "predictors", "reason", "measure", "scores")},
    }


def _write(folder: Path, kept: "Culling", record: dict[str, Any]) -> None:
    write_text(folder / _RECORD, json.dumps(record, indent=1) + "\n")
    if kept.space is None:
        return
    for name, text in space_files("space", kept.space, kept.widened).items():
        write_text(folder / name, text)
    if isinstance(kept.space, GrammarSpace):
        write_text(folder / "space.bnf", kept.space.to_bnf())
    if kept.evidence is not None:
        write_csv(folder / "changes.csv", kept.evidence)
        first = [kept.space.to_config(pipeline) for pipeline in kept.first]
        write_text(folder / "first.json", json.dumps(first, indent=1) + "\n")


@seldom_collecting()
def _draw(
    folder: Path,
    full: Space,
    knowledge: Knowledge,
    kept: "Culling",
    layout: str | None,
    by: str,
    show: Iterable[str],
) -> None:
    from pipeemb import plot
    from pipeemb.atlas import choose_atlas

    assert kept.space is not None
    seen = knowledge.without(kept.left_out)
    atlas = choose_atlas(full, layout, knowledge=seen, fixed=kept.fixed)
    title = f"What {kept.strategy} kept of {full.name}"
    surrogate = None if atlas.guest else kept.surrogate
    figures = {"culled": partial(plot.culled, atlas, kept.space, title=title, surrogate=surrogate)}
    if atlas.guest:  # the knowledge's terrain, with the user's ranges as what was kept
        figures["ranges"] = partial(
            plot.culled, atlas, full, title=f"What your ranges keep of {atlas.space.name}"
        )
    elif knowledge.predictors or atlas.layout == "behaviour":
        figures["knowledge"] = partial(plot.knowledge_map, atlas, seen, by=by)
        for name in filter(None, (kept.nearest, *show)):
            figures[f"knowledge-{file_stem(name)}"] = partial(plot.knowledge_map, atlas, knowledge, name, by)

    def save(stem: str) -> None:
        plot.save(figures[stem](), folder / f"{stem}.png")

    share_out("Drawing", [partial(save, stem) for stem in figures])
