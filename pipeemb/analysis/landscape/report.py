"""The whole analysis, as tables."""

import math
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from numbers import Integral, Real

import numpy as np
import pandas as pd

from pipeemb.analysis.landscape.neighbourhoods import Distances, by_tree, by_vectors
from pipeemb.analysis.landscape.optima import funnel_bottoms
from pipeemb.analysis.landscape.rules import find_rules
from pipeemb.analysis.landscape.views import View, prediction
from pipeemb.analysis.terrain import Terrain, terrain
from pipeemb.analysis.traces import Measure
from pipeemb.atlas import Atlas, choose_atlas
from pipeemb.embed import Encoder
from pipeemb.embed.controls import control_vectors
from pipeemb.errors import NotApplicable, PipeembError, require
from pipeemb.pipeline import Pipeline
from pipeemb.space import Space
from pipeemb.space.table import Column, varying
from pipeemb.surrogate import Surrogate
from pipeemb.trials import FAILED, Run, Trials, results_of
from pipeemb.trials.importance import importance

STATES = ("measured", "estimated", "failed", "unfinished")
FORMAT_VERSION = 1  # of landscape.json
TREE = "tree"
MEASURED_ONLY = "tree, measured only"
RANDOM = "random (control)"
FEWEST_PIPELINES = 8
MOST_NEIGHBOURS = 500
TABLES = ("statistics", "agreement", "prediction", "importance", "rules", "optima", "network", "pipelines")
_ENCODER_NAMES = {"metric": "metric encoder", "reconstruct": "reconstruction encoder"}


@dataclass(frozen=True, eq=False, repr=False)
class Landscape:
    """The tables of a landscape. Losses are lower-is-better, as in `Trials`.

    docs/landscape.md defines the terms, and the columns of `statistics`.

    pipelines: one is `measured` if it is complete and `estimated` if it is partial. A `failed` one ranks
        last and is never an optimum, and an `unfinished` one is left out.
    optima: `plateau` is the size of an optimum, which may be linked pipelines of equal loss, and `basin`
        that of its basin.
    network: `weight` is the share of kicks from the optimum `source` that descend to `target`.
    agreement: `neighbours` is the mean Jaccard overlap with the tree neighbours, and `neighbours_held_out`
        the same for pipelines that the encoder never trained on. `optima_found` is the share of the tree's
        optima that are optima here, and `optima_true` the reverse. `basins` is the adjusted Rand index of
        the two divisions into basins. `network` is the overlap of where kicks from shared optima end.
    prediction: `rmse`, `mae` and `spearman` set each loss against the mean of the `k` nearest other
        pipelines. Ties share the last places, which smooths the tree and one-hot at small `k`. `skill` is
        the share of squared error saved against the mean of all others. The second control is the mean of
        the others with the same components.
    importance: `share` is the variance in rank that a choice explains where it applies, or a pair beyond
        its two choices, less what chance and stronger choices explain. Only those significant at 5%,
        corrected for their number, are listed. Pairs come from at most 40 choices.
    rules: up to 5 rules, of up to 4 choices, for the best tenth of the pipelines, or up to a quarter of a
        small sample, with their `precision` and `recall`. A choice joins a rule only if it explains more
        than chance would. Rules describe these pipelines, and are not tested on others.
    """

    atlas: Atlas
    measure: Measure
    dataset: str | None
    counts: Mapping[str, int]  # of pipelines, by state
    complete: bool  # every pipeline of a space was measured or failed; otherwise this is a sample
    statistics: pd.DataFrame
    agreement: pd.DataFrame
    prediction: pd.DataFrame
    importance: pd.DataFrame
    rules: pd.DataFrame
    optima: pd.DataFrame
    network: pd.DataFrame
    pipelines: pd.DataFrame
    space: Space  # that the pipelines were drawn from
    _choices: Sequence[Column]
    _losses: Mapping[Pipeline, float]

    @cached_property
    def terrain(self) -> Terrain | None:
        """What these losses predict for the whole space, unless they predict no better than chance."""
        return terrain(self.atlas, Surrogate.fit(self.space, trials=self._losses), self.space)

    def describe(self, pipeline_ids: Iterable[str]) -> pd.DataFrame:
        """Rules, as in `rules`, for any selection: a basin, a box on the map, the failures."""
        ids, known = set(pipeline_ids), self.pipelines["pipeline_id"]
        if strangers := sorted(map(str, ids.difference(known))):
            raise PipeembError(f"The landscape has no pipeline {strangers[0]!r}. Take ids from `.pipelines`.")
        return find_rules(self._choices, known.isin(ids).to_numpy(), self.pipelines["loss"].to_numpy())

    @property
    def scope(self) -> str:
        """What the results are results of, in words that go with every table and figure."""
        total = f"{len(self.pipelines):,} pipelines"
        sentences = [
            f"A complete space of {total}."
            if self.complete
            else f"A sample of {total}: the optima are those of the sample, not of the space, "
            "and every figure depends on how it was chosen."
        ]
        remarks = {
            "failed": "Failed, invalid or infeasible, and ranked last",
            "estimated": "Stopped early, with a loss estimated from their folds or budgets",
            "unfinished": "Pruned, running or not comparable, and left out, which may hide poor pipelines",
        }
        sentences += [
            f"{text}: {self.counts[state]:,}." for state, text in remarks.items() if self.counts[state]
        ]
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<Landscape of {self.measure.metric}. {self.scope}>"


def landscape(
    trials: Trials,
    atlas: Atlas | None = None,
    *,
    encoders: Iterable[Encoder] = (),
    neighbours: int | None = None,
    tolerance: float = 0.0,
) -> Landscape:
    """Analyse evaluated pipelines under tree neighbourhoods, and under the atlas's encoder and `encoders`.

    A pipeline's tree neighbours are its nearest `neighbours`, with ties. Every other neighbourhood gives
    it as many. Neighbours whose losses differ by no more than `tolerance` count as neutral.
    """
    require(trials, Trials, "The trials", "Read them with pe.read_trials(runs).")
    require(atlas, Atlas | None, "The atlas")
    require(tolerance, Real, "The tolerance")
    if not 0 <= tolerance < math.inf:
        raise PipeembError(f"The tolerance must be a finite number from 0, not {tolerance}.")
    everything = states_of(trials)
    counts = {state: int(everything["state"].eq(state).sum()) for state in STATES}
    if (scored := counts["measured"] + counts["estimated"]) < FEWEST_PIPELINES:
        raise PipeembError(
            f"A landscape needs {FEWEST_PIPELINES} pipelines with a loss, not {scored}. Evaluate more."
        )
    table = everything[everything["state"] != "unfinished"]
    pipelines = [trials.pipeline(pipeline_id) for pipeline_id in table.index]
    complete = not counts["estimated"] and _fill_a_space(pipelines, trials)
    atlas = atlas or choose_atlas(trials, "structure")
    least = _least_neighbours(neighbours, len(table), complete and atlas.encoder.cost == "unit")
    positions, island = atlas.locate(pipelines)
    named = _named([atlas.encoder, *encoders])
    others = dict(_vector_distances(pipelines, named, positions))
    tree = _tree_view(pipelines, table, atlas.encoder, least)
    views = {TREE: tree} | {name: View.of(name, far, tree.near.counts, table) for name, far in others.items()}

    statistics = {name: view.statistics(tolerance) for name, view in views.items()}
    if FEWEST_PIPELINES <= counts["measured"] < len(table):
        measured = table[table["state"] == "measured"]
        fewer = min(least, _least_neighbours(None, len(measured), False)) if neighbours is None else least
        alone = _tree_view(list(map(trials.pipeline, measured.index)), measured, atlas.encoder, fewer)
        statistics[MEASURED_ONLY] = alone.statistics(tolerance)
    held_out = {name: np.array(list(map(encoder.held_out, pipelines))) for name, encoder in named.items()}
    places = table.reset_index().assign(
        pipeline=list(map(str, pipelines)),
        rank=tree.rank,
        x=positions[:, 0],
        y=positions[:, 1],
        island=island,
    )
    run, choices = trials.runs[trials.frame["run"].iloc[0]], varying(trials.table(table.index).values())
    return Landscape(
        atlas,
        Measure.of(run),
        run.dataset,
        counts,
        complete,
        statistics=_by_neighbourhood(statistics),
        agreement=_by_neighbourhood(
            {name: views[name].agreement(tree, held_out.get(name)) for name in others}
        ),
        prediction=prediction(views, tree.losses, _components(pipelines)),
        importance=importance_table(choices, tree.rank),
        rules=find_rules(choices, _best_ones(tree), tree.losses),
        optima=_stacked({name: _optima(view, places) for name, view in views.items()}),
        network=_stacked({name: view.network for name, view in views.items()}),
        pipelines=places.assign(**{f"basin: {name}": view.basins.basin for name, view in views.items()}),
        _choices=choices,
        space=run.space if len({each.space.key for each in trials.runs.values()}) == 1 else trials.space,
        _losses=dict(zip(pipelines, table["loss"], strict=True)),
    )


def states_of(trials: Trials) -> pd.DataFrame:
    """By pipeline id, in its order: the state, which is one of `STATES`, and the loss.

    The runs' evaluations are joined fold by fold, which asks more of the runs than being one task.
    """
    rows = trials.frame.groupby("run", sort=False)
    protocols = {name: _protocol(trials, trials.runs[str(name)], frame) for name, frame in rows}
    for (first, ours), (second, theirs) in pairwise(protocols.items()):
        if differing := [what for what in ours if ours[what] != theirs[what]]:
            raise PipeembError(
                f"The runs {first!r} and {second!r} differ in their {differing[0]}, so their losses make no "
                "one landscape. Choose runs that agree, with --run or Trials.select."
            )
    results = results_of(trials.frame).sort_index()
    failed = results["status"].isin([*FAILED, "invalid", "infeasible"])
    state = np.select([results["complete"], results["loss"].notna(), failed], STATES[:3], STATES[3])
    return results.assign(state=state)[["state", "loss"]]


def _protocol(trials: Trials, run: Run, frame: pd.DataFrame) -> dict[str, Hashable]:
    ours = run.tool == "pipeemb"
    return {
        "metric": Measure.of(run),
        "dataset": next(names[0] for names in trials.tasks if run.name in names),
        "folds": (run.folds, ours or frame["fold"].notna().any()),
        "split of the rows": ours and (frame["seed"].iloc[0], bool(run.optimiser)),
        "use of budgets": (frame["budget"] > 0).any(),
    }


def importance_table(columns: Sequence[Column], rank: np.ndarray) -> pd.DataFrame:
    effects = importance(columns, rank).effects
    names = [" × ".join(filter(None, pair)) for pair in effects[["parameter", "other"]].to_numpy()]
    return effects.assign(choice=names, applies_to=effects["active"])[
        ["choice", "share", "applies_to", "best"]
    ]


def _fill_a_space(pipelines: list[Pipeline], trials: Trials) -> bool:
    def fill(space: Space) -> bool:
        try:
            return space.size == len(pipelines) and all(pipeline in space for pipeline in pipelines)
        except NotApplicable:  # it cannot be counted
            return False

    spaces = {space.key: space for space in [trials.space, *(run.space for run in trials.runs.values())]}
    return any(map(fill, spaces.values()))


def _least_neighbours(asked: int | None, pipelines: int, on_a_grid: bool) -> int:
    """On a full grid, the nearest with its ties are all that lie one edit away."""
    if asked is None:
        return 1 if on_a_grid else int(np.clip(pipelines // 10, 3, 10))
    most = min(MOST_NEIGHBOURS, pipelines - 1)
    if not isinstance(asked, Integral) or not 1 <= asked <= most:
        raise PipeembError(f"The number of neighbours must be from 1 to {most}, not {asked}.")
    return int(asked)


def _tree_view(pipelines: list[Pipeline], table: pd.DataFrame, encoder: Encoder, least: int) -> View:
    counts = np.full(len(table), min(least, len(table) - 1))
    return View.of(TREE, by_tree(pipelines, encoder.tags, encoder.cost), counts, table)


def _named(encoders: list[Encoder]) -> dict[str, Encoder]:
    named: dict[str, Encoder] = {}
    for encoder in encoders:
        require(encoder, Encoder, "Each of the encoders", "Open one with pe.load_encoder(path).")
        kind = _ENCODER_NAMES[encoder.settings.objective]
        earlier = sum(name.startswith(kind) for name in named)
        named[f"{kind} {earlier + 1}" if earlier else kind] = encoder
    return named


def _vector_distances(
    pipelines: list[Pipeline], encoders: Mapping[str, Encoder], positions: np.ndarray
) -> Iterator[tuple[str, Distances]]:
    for name, encoder in encoders.items():
        try:
            yield name, by_vectors(encoder.embed(pipelines))
        except PipeembError as error:
            raise PipeembError(f"The {name} cannot embed these trials. {error}") from error
    yield "one-hot", by_vectors(control_vectors("one-hot", pipelines, tags=False))
    yield "2-D map", by_vectors(positions)
    yield RANDOM, by_vectors(np.random.default_rng(0).normal(size=(len(pipelines), 8)))


def _components(pipelines: list[Pipeline]) -> list[Hashable]:
    """In a ConfigSpace every unconditional parameter is a step, so only the predictor counts there."""
    flat = pipelines[0].steps[0].qualified
    return [str(pipeline.predictor) if flat else pipeline.structure for pipeline in pipelines]


def _best_ones(view: View) -> np.ndarray:
    """The best tenth, with ties. Of a small sample up to a quarter, as a rule needs some evidence."""
    share = np.clip(20 / len(view.rank), 0.1, 0.25)
    last = np.quantile(view.rank, share, method="lower")
    return (view.rank <= last) & (view.rank < view.rank.max())


def _optima(view: View, places: pd.DataFrame) -> pd.DataFrame:
    basins = view.basins
    found = places.iloc[basins.optima].reset_index(drop=True)
    return pd.DataFrame(
        {
            "optimum": found.index,
            "loss": found["loss"],
            "state": found["state"],
            "plateau": np.bincount(basins.basin[basins.on_optimum]),
            "basin": basins.sizes,
            "funnel": funnel_bottoms(basins, view.network, view.rank),
            **found[["pipeline", "pipeline_id", "x", "y"]],
        }
    )


def _by_neighbourhood(rows: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    return pd.DataFrame([{"neighbourhood": name, **row} for name, row in rows.items()])


def _stacked(tables: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(tables, names=["neighbourhood"]).reset_index(level=0).reset_index(drop=True)
