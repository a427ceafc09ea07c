"""Putting the template, styles, scripts and data together into one file."""

import base64
import gzip
import html
import json
import re
from functools import cache, cached_property
from importlib.metadata import distribution
from pathlib import Path
from string import Template
from typing import TYPE_CHECKING

import pandas as pd

from pipeemb.analysis.traces import Traces, place_trials
from pipeemb.atlas import Atlas
from pipeemb.explorer.content import content
from pipeemb.files import PathLike, write_text
from pipeemb.trials import Trials

if TYPE_CHECKING:
    from pipeemb.meta import Knowledge

_WEB = Path(__file__).parent / "web"
_IMPORT = re.compile(r'^import [^;]*? from "\./([\w.]+)";\n', re.MULTILINE)


class Explorer:
    """The interactive map of `atlas`, with `trials` on it. In Jupyter it shows inline."""

    def __init__(
        self, atlas: Atlas, trials: Trials | None = None, knowledge: "Knowledge | None" = None
    ) -> None:
        self.atlas, self.knowledge = atlas, knowledge
        self.trials = trials or Trials(atlas.space, [], [], pd.DataFrame(), pd.DataFrame())

    @cached_property
    def traces(self) -> Traces:
        """The trials' places on the map."""
        return place_trials(self.atlas, self.trials)

    @cached_property
    def html(self) -> str:
        data = json.dumps(
            content(self.atlas, self.trials, self.traces, self.knowledge),
            separators=(",", ":"),
            allow_nan=False,
        )
        return Template(_source("page.html")).substitute(
            styles=_source("styles.css"), script=_script(), data=_packed(data.encode()), plotly=_plotly()
        )

    def save(self, path: PathLike) -> None:
        """Write one HTML file that opens offline."""
        write_text(path, self.html)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="pipeemb explorer" sandbox="allow-scripts allow-downloads" '
            'style="width:100%;height:760px;border:1px solid #d5dbe1" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Explorer of {self.atlas.space.name}: save() writes it as HTML>"


def _source(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _packed(payload: bytes) -> str:
    """Small, and free of any character that could end the element that holds it."""
    return base64.b64encode(gzip.compress(payload, compresslevel=3, mtime=0)).decode()


@cache
def _plotly() -> str:
    return _packed(
        Path(str(distribution("plotly").locate_file("plotly/package_data/plotly.min.js"))).read_bytes()
    )


@cache
def _script() -> str:
    """Our modules as one, each after those that it imports. They share a scope, so names must differ."""
    bodies: dict[str, str] = {}

    def add(name: str) -> None:
        if name not in bodies:
            text = _source(name)
            for imported in _IMPORT.findall(text):
                add(imported)
            bodies[name] = re.sub(r"^export ", "", _IMPORT.sub("", text), flags=re.MULTILINE)

    add("main.js")
    return "\n".join(bodies.values())
