"""Many training runs in one folder, each saved as it ends, so that a sweep can be taken up again."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pipeemb.embed.correlation import correlate, mean_and_interval, setting_of
from pipeemb.embed.encoder import SUFFIX, Encoder, load_encoder
from pipeemb.embed.settings import Settings
from pipeemb.embed.training import train_with
from pipeemb.errors import PipeembError
from pipeemb.progress import note
from pipeemb.space import Space

if TYPE_CHECKING:
    import pandas as pd

PAPER_DIMENSIONS = (16, 32, 64, 128, 256)
PAPER_LEARNING_RATES = (1e-3, 1e-4)
PAPER_REPEATS = 5


def file_name(space: Space, settings: Settings) -> str:
    form = "tagged" if settings.tags else "untagged"
    width = f"-d{settings.dimensions}" if settings.dimensions else ""
    aim = settings.objective + ("" if settings.aggregate == "sum" else f"-{settings.aggregate}")
    stem = f"{space.name}-{aim}-{form}{width}-lr{settings.learning_rate:g}-seed{settings.seed}"
    return re.sub(r"[^\w.]+", "-", stem).strip("-") + SUFFIX


def train_all(runs: Sequence[tuple[Space, Settings, Path]], device: str | None = None) -> list[Encoder]:
    """Train and save those that are not saved yet. A file from other settings stops it before it starts."""
    encoders = {path: _saved(space, settings, path) for space, settings, path in runs if path.exists()}
    if encoders:
        note(f"Already trained with these settings: {len(encoders)} of {len(runs)}.")
    for space, settings, path in runs:
        if path not in encoders:
            if len(runs) > 1:
                note(f"Encoder {len(encoders) + 1} of {len(runs)}: {path.name.removesuffix(SUFFIX)}")
            encoders[path] = train_with(space, settings, device=device)
            encoders[path].save(path)
    return [encoders[path] for _, _, path in runs]


def _saved(space: Space, settings: Settings, path: Path) -> Encoder:
    if path.is_dir():
        raise PipeembError(f"{path} is a folder. Name a file for the encoder.")
    try:
        encoder = load_encoder(path)
    except PipeembError as error:
        raise PipeembError(
            f"{path} exists and is no readable encoder. Delete it, or choose another --out."
        ) from error
    if (encoder.space.key, encoder.settings) != (space.key, settings) or encoder.reserve.excluded:
        raise PipeembError(f"{path} was trained with other settings. Delete it, or choose another --out.")
    return encoder


def load_encoders(sources: Iterable[str]) -> list[Encoder]:
    """Encoders by name or path, and all those in a folder."""
    encoders = []
    for source in sources:
        found = sorted(Path(source).glob(f"[!.]*{SUFFIX}"))
        if Path(source).is_dir() and not found and Path(source).name != source:
            raise PipeembError(f"{source}: this folder holds no *{SUFFIX} file. Run `pipeemb train` first.")
        encoders += [load_encoder(path) for path in found] or [load_encoder(source)]
    return encoders


def repeats(encoders: Iterable[Encoder]) -> list[list[Encoder]]:
    """The encoders in groups that differ only in their seed."""
    groups = defaultdict(list)
    for encoder in encoders:
        groups[setting_of(encoder)].append(encoder)
    return sorted(groups.values(), key=lambda group: tuple(describe(group).values()))


def describe(group: Sequence[Encoder]) -> dict[str, Any]:
    first = group[0]
    return {
        "space": first.space.name,
        "objective": first.settings.objective,
        "trained_for": first.aggregate,
        "form": "tagged" if first.tags else "untagged",
        "dimensions": first.dimensions,
        "learning_rate": first.settings.learning_rate,
        "seeds": len(group),
    }


def losses(encoders: Iterable[Encoder]) -> "pd.DataFrame":
    """A row per setting: the length of training, and the last losses with half a 95% interval over seeds.

    Reconstruction adds the correlation with tree-edit distance after the first epoch and the last.
    """
    import pandas as pd

    rows = []
    for group in repeats(encoders):
        ends = pd.DataFrame([(encoder.history or [{}])[-1] for encoder in group], dtype=float)
        row = describe(group) | {f"{unit}s": ends[unit].mean() for unit in ("step", "epoch") if unit in ends}
        for loss in ("train_loss", "test_loss"):
            row[loss], row[f"{loss}_ci"] = mean_and_interval(np.asarray(ends.get(loss, [np.nan])))
        if "spearman" in ends:
            starts = pd.DataFrame([encoder.history[0] for encoder in group], dtype=float)
            for name, points in (("first_spearman", starts), ("spearman", ends)):
                row[name], row[f"{name}_ci"] = mean_and_interval(points["spearman"].to_numpy())
        rows.append(row)
    return pd.DataFrame(rows)


def curves(encoders: Iterable[Encoder]) -> "pd.DataFrame":
    """A row for each point of each encoder's history."""
    import pandas as pd

    rows = [
        describe(group) | {"seed": encoder.settings.seed} | point
        for group in repeats(encoders)
        for encoder in group
        for point in encoder.history or [{}]
    ]
    return pd.DataFrame(rows).drop(columns="seeds")


def correlations(encoders: Iterable[Encoder], space: Space | None = None, **options: Any) -> "pd.DataFrame":
    """`correlate` for each setting, with the setting in the first columns."""
    import pandas as pd

    tables = []
    for group in repeats(encoders):
        table = correlate(group, space, **options)
        tables.append(pd.DataFrame(describe(group), index=table.index).join(table))
    return pd.concat(tables, ignore_index=True)
