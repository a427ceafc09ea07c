"""The main job: search a dataset with several strategies, and show how they differed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from html import escape
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from pipeemb.analysis.comparison import Verdict, judge, summarise_strategies
from pipeemb.analysis.journeys import Journeys, journeys
from pipeemb.atlas import Atlas, choose_atlas
from pipeemb.culling.strategies import titled
from pipeemb.errors import PipeembError, require
from pipeemb.evaluate.registry import load_plugins
from pipeemb.evaluate.spaces import require_registered
from pipeemb.explorer import Explorer
from pipeemb.files import PathLike, write_csv, write_text
from pipeemb.forking import aside
from pipeemb.importers import read_trials
from pipeemb.knowledge import Knowledge
from pipeemb.memory import seldom_collecting
from pipeemb.optimise.contest import Contest
from pipeemb.optimise.options import listed, take_apart
from pipeemb.optimise.plan import Budget
from pipeemb.optimise.searcher import Searcher
from pipeemb.optimise.single import SOURCE_FILE
from pipeemb.output import Output
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate
from pipeemb.trials import Trials
from pipeemb.trials.store import FILE_NAME, save_copy
from pipeemb.wording import as_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TRIALS = 30
_JOURNEY_TABLES = ("shares", "steps", "overlap")
_FILES = ("map.png", "explorer.html", "summary.csv", "journeys.png", SOURCE_FILE)
_OUTPUT = Output("compare", [*_FILES, *(f"{name}.csv" for name in _JOURNEY_TABLES)], ledger=FILE_NAME)


def compare(
    data: Any,
    space: Space | PathLike | None = None,
    strategies: str | Sequence[str] | None = None,
    trials: int | None = None,
    *,
    seeds: int = 1,
    seconds: float | None = None,
    k: int | None = None,
    knowledge: Knowledge | PathLike | Sequence[Knowledge | PathLike] | None = None,
    optimiser: str = "forest",
    earlier: Trials | PathLike | None = None,
    include_target: bool = False,
    downweight_easy: bool = False,
    layout: str | None = None,
    atlas: Atlas | PathLike | None = None,
    out: PathLike | None = None,
    **options: Any,
) -> "Comparison":
    """Search `data` once for each strategy and seed, by default with 30 pipelines each.

    `data` is whatever `read_dataset` takes. The `space` is by default broad, or broad-regression for a
    quantity. With `out`, the results are saved in that folder as they come, and the same call resumes. The
    other options of the command have the same names.
    """
    require(seeds, Integral, "seeds")
    require(k, Integral | None, "k")
    if seeds < 1:
        raise PipeembError(f"The number of seeds must be at least 1, not {seeds}.")
    budget = Budget(_TRIALS if trials is None and seconds is None else trials, seconds)
    space, dataset, protocol, options = take_apart(space, data, out, **options)
    _OUTPUT.check(out)
    load_plugins(options["plugins"])
    require_registered(space, dataset.task)
    pinned = settled_atlas(space, layout, atlas)
    contest = Contest(
        space,
        dataset.split(protocol.test_share, protocol.seed)[0],
        protocol.metric_on(dataset),
        range(protocol.seed, protocol.seed + seeds),
        k,
        listed(knowledge),
        optimiser,
        None if earlier is None else read_trials(earlier),
        include_target,
        downweight_easy,
    )
    entries = contest.entries(listed(strategies) or contest.defaults())
    with Searcher(space, dataset, out, only=[entry.name for entry in entries], **options) as searcher:
        searcher.expect({entry.name: entry.plan.optimiser for entry in entries}, budget)
        names = (f"[{number}/{len(entries)}] {titled(entry.name)}" for number, entry in enumerate(entries, 1))
        grid = [(entry.strategy, entry.plan.seed) for entry in entries]
        list(contest.play(searcher, grid, budget, lambda _, __, reason: note(f"{next(names)}: {reason}")))
        found, store = searcher.trials(), searcher.store.copy()
        if (best := found.best) is None:
            why = next(iter(found.runs.values())).problem
            raise PipeembError(f"No strategy found a pipeline that works. {why}")
        source = searcher.source(best.pipeline)
    informed = next((entry.strategy for entry in entries if entry.strategy.needs_knowledge), None)
    is_modelled = any(entry.strategy.kind in ("narrowed", "guided") for entry in entries)
    result = Comparison(
        found,
        layout,
        pinned,
        contest.known(informed.base) if informed else None,
        contest.surrogate if is_modelled else None,
        source,
        store,
    )
    if out is not None:
        result.save(out)
    return result


def settled_atlas(space: Space, layout: str | None, atlas: Atlas | PathLike | None = None) -> Atlas | None:
    """The map, where the user's choice could be refused: better before the searches than after them."""
    return None if atlas is None and layout in (None, "structure") else choose_atlas(space, layout, atlas)


@dataclass(repr=False, eq=False)
class Comparison:
    """What `compare` found. `trials` holds every evaluation, with a run for each strategy and seed."""

    trials: Trials
    _layout: str | None = None
    _atlas: Atlas | None = None
    _knowledge: Knowledge | None = None
    _surrogate: Surrogate | None = None
    _source: str = ""
    _store: bytes = b""

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A row per strategy: what it kept, its best pipeline and losses, and how far it travelled."""
        return summarise_strategies(self.trials).merge(self.journeys.strategies, on="strategy")

    @cached_property
    def verdict(self) -> Verdict:
        """Whether any strategy won beyond noise. It prints as a sentence."""
        return judge(self.trials)

    @cached_property
    def explorer(self) -> Explorer:
        """The searches on the interactive map. Its `atlas` is the map itself."""
        atlas = self._atlas or choose_atlas(self.trials.space, self._layout)
        explorer = Explorer(atlas, self.trials, self._knowledge)
        if self._surrogate and atlas.layout == "behaviour":  # it has left this dataset out
            explorer.surrogate = self._surrogate
        return explorer

    @cached_property
    def journeys(self) -> Journeys:
        """Where the strategies went, as tables."""
        return journeys(self.explorer.atlas, self.trials)

    def figure(self, width: float | None = None) -> "Figure":
        """A map for each strategy, as in `map.png`."""
        from pipeemb import plot

        return plot.comparison(self.explorer.atlas, self.trials, width=width, surrogate=self._surrogate)

    def save(self, folder: PathLike) -> None:
        """Write all that the command writes. A folder that holds other results is refused."""
        from pipeemb import plot

        require(folder, str | Path, "The folder")
        with _OUTPUT.claim(folder, wait=True) as place:
            save_copy(self._store, place / FILE_NAME)
            write_text(place / SOURCE_FILE, self._source)
            write_csv(place / "summary.csv", self.summary)
            for name in _JOURNEY_TABLES:
                write_csv(place / f"{name}.csv", getattr(self.journeys, name))
            plot.save(plot.journeys(self.journeys), place / "journeys.png")
            self.draw(place)

    @seldom_collecting()
    def draw(self, folder: Path) -> None:
        """Write only `map.png` and `explorer.html`, over any that are there."""
        from pipeemb import plot

        page = aside(partial(self.explorer.save, folder / "explorer.html"))
        plot.save(self.figure(), folder / "map.png")
        page()

    def __repr__(self) -> str:
        table = self._brief().iloc[:, :-1].to_string(index=False, na_rep="-", float_format=as_figure)
        return f"{table}\n{self.verdict}"

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            table = self._brief().to_html(index=False, border=0, na_rep="-", float_format=as_figure)
        return f"{table}<p>{escape(str(self.verdict))}</p>"

    def _brief(self) -> pd.DataFrame:
        columns = ["strategy", "cv_loss", "test_loss", "failed_pipelines", "best_pipeline"]
        table = summarise_strategies(self.trials)[columns]
        return table.assign(strategy=table["strategy"].map(titled))
