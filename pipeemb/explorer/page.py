"""Putting the template, styles, scripts and data together into one file."""

import base64
import gzip
import html
import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from string import Template
from typing import Any

import pandas as pd

from pipeemb.analysis.advice import Advice, advise
from pipeemb.analysis.benchmark import Benchmark, is_benchmark
from pipeemb.analysis.comparison import is_comparison
from pipeemb.analysis.summary import Summary, summarise
from pipeemb.analysis.terrain import surrogate_for
from pipeemb.atlas import Atlas
from pipeemb.errors import PipeembError, require
from pipeemb.explorer.content import content
from pipeemb.explorer.finding import benchmark_finding, comparison_finding, run_finding
from pipeemb.explorer.folder import Request, map_png, write_folder
from pipeemb.explorer.narrowing import narrowing
from pipeemb.explorer.points import Points
from pipeemb.files import PathLike, as_path, write_text
from pipeemb.forking import aside
from pipeemb.knowledge import Knowledge
from pipeemb.knowledge.matching import speaks_of
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials

_WEB = Path(__file__).parent / "web"
_STYLES = ("base.css", "middle.css", "left.css", "right.css", "frame.css")
_IMPORT = re.compile(r'^import [^;]*? from "\./([\w.]+)";\n', re.MULTILINE)

# All of the page that does not wait for the summary, as JSON, and the point of each pipeline.
Contents = tuple[str, str, dict[str, int]]


class Explorer:
    """The interactive map of `atlas`, with `trials` on it. In Jupyter it shows inline."""

    def __init__(
        self,
        atlas: Atlas,
        trials: Trials | None = None,
        knowledge: Knowledge | None = None,
        request: Request | None = None,
        fixed: Mapping[str, Any] | None = None,
    ) -> None:
        require(atlas, Atlas, "The atlas", "To explore a run, call pe.explore(run).")
        require(trials, Trials | None, "The trials", "Read them with pe.read_trials.")
        require(knowledge, Knowledge | None, "The knowledge", "Read it with pe.read_knowledge.")
        self.atlas, self.knowledge, self._request = atlas, knowledge, request or Request()
        self._fixed = fixed
        self._started: Callable[[], tuple[Contents, bytes | str]] | None = None
        self.trials = (
            Trials(atlas.space, [], [], pd.DataFrame(), pd.DataFrame()) if trials is None else trials
        )

    @cached_property
    def surrogate(self) -> Surrogate | None:
        """What predicts the terrain."""
        return surrogate_for(self.atlas, self.trials)

    @cached_property
    def benchmark(self) -> Benchmark | None:
        """The optimisers compared, if several were each run on several tasks or with several seeds."""
        return Benchmark(self.atlas, self.trials) if is_benchmark(self.trials) else None

    @property
    def ranking(self) -> pd.DataFrame:
        """A row for each count of trials and a column for each optimiser: its mean rank over the tasks."""
        return (self.benchmark or Benchmark(self.atlas, self.trials)).ranking

    @cached_property
    def summary(self) -> Summary | Benchmark:
        """What happened in the runs. Print it, or draw it with `pe.plot.summary`."""
        if not self.trials.runs:
            raise PipeembError("There is no run to sum up. Give trials, as in pe.explore(run).")
        return self.benchmark or summarise(self.atlas, self.trials)

    @cached_property
    def advice(self) -> Advice:
        """What `pe.advise` makes of the runs that the summary tells of."""
        # Knowledge of predictors alone can colour the map, but says nothing of values.
        known = self.knowledge if self.knowledge and speaks_of(self.knowledge, self.trials.space) else None
        is_whole = self.summary.trials is self.trials
        fitted = self.surrogate if self.atlas.traits.follows_runs and is_whole else None
        advice = advise(self.summary.trials, known, surrogate=fitted, fixed=self._fixed)
        if not self.benchmark:
            return advice
        changes, matter = advice.changes, self.benchmark.importance.index  # perhaps on one task alone
        is_false = (changes["action"] == "no difference") & changes["parameter"].isin(matter)
        return replace(advice, changes=changes[~is_false].reset_index(drop=True))

    @cached_property
    def html(self) -> str:
        data, narrowed, point_of = self._started()[0] if self._started else self._contents()
        finding = _as_json(self._finding(point_of))
        return Template(_source("page.html")).substitute(
            styles="\n".join(map(_source, _STYLES)),
            script=_script(),
            data=_packed(f"{data[:-1]},{finding[1:]}"),  # two objects as one
            narrowing=_packed(narrowed),
        )

    def _contents(self) -> Contents:
        points = Points(self.atlas, self.trials)
        data = content(self.trials, points, self.surrogate, self.knowledge, self.benchmark)
        return _as_json(data), _as_json(narrowing(self.trials, points)), points.point_of

    def start_page(self) -> None:
        """Have another core gather the page. It draws a fixed map too, which shares most of that work."""
        if not self._started:
            is_fixed = not self.atlas.traits.follows_runs
            self._started = cache(aside(lambda: (self._contents(), map_png(self) if is_fixed else "")))

    def start_map(self) -> Callable[[], bytes | str]:
        """What fetches `map_png` from another core."""
        if (started := self._started) and not self.atlas.traits.follows_runs:
            return lambda: started()[1]
        return aside(partial(map_png, self))

    def _finding(self, point_of: Mapping[str, int]) -> dict[str, object]:
        if is_comparison(self.trials):
            return comparison_finding(self.trials, point_of)
        if not self.trials.runs:
            return {"finding": {"best": None}, "plotted": []}
        if isinstance(self.summary, Benchmark):
            return benchmark_finding(self.summary, self.advice, point_of)
        return run_finding(self.summary, self.advice, point_of)

    def save(self, path: PathLike | None = None) -> Path:
        """Write all that `pipeemb explore` writes to a folder, or only the page if `path` ends in .html."""
        place = None if path is None else as_path(path, "The folder or file to write")
        if place and place.suffix.lower() in (".html", ".htm"):
            write_text(place, self.html)
            return place
        return write_folder(self, self._request, place)

    def _repr_html_(self) -> str:
        return (
            '<iframe title="pipeemb explorer" sandbox="allow-scripts allow-downloads" '
            'style="width:100%;height:900px;border:1px solid #d5dbe1" '
            f'srcdoc="{html.escape(self.html)}"></iframe>'
        )

    def __repr__(self) -> str:
        return f"<Explorer of {self.atlas.space.name}: save() writes its page and figures>"


def _source(name: str) -> str:
    return (_WEB / name).read_text(encoding="utf-8")


def _as_json(data: object) -> str:
    return json.dumps(data, separators=(",", ":"), allow_nan=False)


def _packed(text: str) -> str:
    """Small, and free of any character that could end the element that holds it."""
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=3, mtime=0)).decode()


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
