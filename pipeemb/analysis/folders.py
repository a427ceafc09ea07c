"""The results of `analyse`, `study` and `landscape`, read back from their folders to be drawn again."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd

from pipeemb.analysis.knowledge import ANALYSES, Analysis
from pipeemb.analysis.landscape.report import FORMAT_VERSION, TABLES, Landscape
from pipeemb.analysis.study import Findings, findings
from pipeemb.analysis.traces import Measure
from pipeemb.atlas import Atlas, choose_atlas
from pipeemb.errors import PipeembError
from pipeemb.files import read_json
from pipeemb.frames import TEXT
from pipeemb.knowledge import read_knowledge
from pipeemb.space import Space
from pipeemb.space.table import varying

_NAMES = ("dataset", "group", "strategy", "predictor", "choice", "pipeline", "pipeline_id")


def _table(path: Path) -> pd.DataFrame:
    """Names stay text even where they look like numbers, and lose the quote that guards spreadsheets."""
    table = pd.read_csv(path, dtype=dict.fromkeys(_NAMES, TEXT), keep_default_na=False, na_values="")
    return table.replace(r"^'(?=[-+=@])", "", regex=True)


@contextmanager
def _results_of(command: str, folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise PipeembError(
            f"{folder} holds no whole results of `pipeemb {command}` ({error}). Run that command again."
        ) from error


def read_study(folder: Path) -> Findings:
    with _results_of("study", folder):
        runs = _table(folder / "runs.csv")
        folds = runs["fold_losses"].fillna("").map(lambda cell: list(map(float, str(cell).split())))
        return findings(runs.assign(fold_losses=folds))


def read_analysis(folder: Path, knowledge: str | None = None) -> tuple[Analysis, dict[str, pd.DataFrame]]:
    """The analysis and its tables. `knowledge` is needed where the folder does not hold it."""
    own, against, welch = (folder / name for name in ("knowledge.csv.gz", "against.csv.gz", "welch.csv"))
    with _results_of("analyse", folder):
        tables = {
            name: _table(folder / f"{name}.csv") for name in ANALYSES if (folder / f"{name}.csv").is_file()
        }
        if not tables:
            raise ValueError("it has none of the tables")
    if not knowledge and not own.is_file():
        raise PipeembError(
            f"{folder} does not hold the knowledge that was analysed. Name it with --knowledge."
        )
    other = read_knowledge(against) if against.is_file() else None
    return Analysis(read_knowledge(knowledge or own), other, welch=welch if welch.is_file() else None), tables


def read_landscape(folder: Path, atlas: Atlas | None = None) -> Landscape:
    """`atlas` is needed where the landscape was made on a pinned one, or its folder lacks the space."""
    facts = read_json(folder / "landscape.json")
    with _results_of("landscape", folder):
        if facts["version"] > FORMAT_VERSION:
            raise PipeembError(f"{folder} holds results of a newer pipeemb. Upgrade to draw them.")
        if not (space := Space.from_dict(facts["space"]) if "space" in facts else atlas and atlas.space):
            raise PipeembError(f"{folder} does not say which space it is of. Name its map with --atlas.")
        tables = {name: _table(folder / f"landscape-{name}.csv") for name in TABLES}
        places = tables["pipelines"]
        pipelines = list(map(space.parse, places["pipeline"]))
        atlas = atlas or choose_atlas(space, "structure")
        if not np.allclose(atlas.place(pipelines), places[["x", "y"]], atol=1e-4):
            raise PipeembError(f"{folder} was made on another map. Name that one with --atlas.")
        return Landscape(
            atlas,
            Measure(facts["metric"], facts["maximised"]),
            facts.get("dataset"),
            facts["counts"],
            facts["complete"],
            **tables,
            space=space,
            _choices=varying(space.table(pipelines).values()),
            _losses=dict(zip(pipelines, places["loss"], strict=True)),
        )
