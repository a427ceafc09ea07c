"""What `advise` returns."""

import json
from dataclasses import dataclass, field
from html import escape
from typing import ClassVar

import pandas as pd

from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.exports import file_names, space_files
from pipeemb.wording import listing

COLUMNS = ["action", "parameter", "was", "now", "dropped", "evidence"]
_STEM = "advised"
_FIRST = f"{_STEM}_first.json"
_MOST_LINES = 8
_CAVEAT = "Expect fewer poor trials there, but not a better best."


@dataclass(frozen=True, eq=False, repr=False)
class Advice:
    """`changes` has a row for each parameter to `narrow`, to `drop` values of, to `widen`, or that made
    `no difference` or has `no effect`, with the evidence.
    """

    FILES: ClassVar[list[str]] = [*file_names(_STEM), _FIRST]

    space: Space  # the part of the trials' space that is left; it holds the best trial
    widened: Space  # that, and beyond the bounds on which the good trials press
    changes: pd.DataFrame
    verdict: str
    _exported: tuple[Space, Space]
    first: list[Pipeline] = field(default_factory=list)  # good pipelines to try next, by matched knowledge

    def lines(self) -> list[str]:
        """The advice in a few sentences."""
        sentences = {
            "no effect": "{evidence}.",
            "narrow": "Search {parameter} in {now}, not {was}: {evidence}.",
            "drop": "Drop {dropped} from {parameter}: {evidence}.",
            "remove": "Drop the component {parameter}: {evidence}.",
            "widen": "Consider widening {parameter} to {now}: {evidence}.",
        }
        rows = self.changes.to_dict("records")
        for row in rows:
            row["action"] = "remove" if row["dropped"] == row["parameter"] else row["action"]
        rows.sort(key=lambda row: row["action"] != "no effect")
        said = [sentences[row["action"]].format(**row) for row in rows if row["action"] in sentences]
        if len(said) > _MOST_LINES + 1:
            said[_MOST_LINES:] = [f"The table of changes has {len(said) - _MOST_LINES} more."]
        if self.first:
            said.append(f"Try the {len(self.first)} settings in {_FIRST} next.")
        elif any(row["action"] in ("narrow", "drop", "remove") for row in rows):
            said.append(_CAVEAT)
        if idle := [str(row["parameter"]) for row in rows if row["action"] not in sentences]:
            said.append(f"No difference showed for {listing(idle, _MOST_LINES)}.")
        return [self.verdict, *said]

    def files(self) -> dict[str, str]:
        """By file name, the advised space for ConfigSpace, Optuna and scikit-learn.

        A range whose ends were guessed from a table's values reaches only as far as those.
        """
        first = json.dumps(list(map(self.space.params, self.first)), indent=1, default=str)
        return space_files(_STEM, *self._exported) | ({_FIRST: f"{first}\n"} if self.first else {})

    def __str__(self) -> str:
        return "\n".join(self.lines())

    def __repr__(self) -> str:
        counts = [
            f"{count} {action}" for action, count in self.changes["action"].value_counts(sort=False).items()
        ]
        return f"<Advice: {', '.join(counts) or 'no change'}>"

    def _repr_html_(self) -> str:
        table = self.changes.to_html(index=False, border=0) if len(self.changes) else ""
        return f"<p>{escape(self.verdict)}</p>{table}"
