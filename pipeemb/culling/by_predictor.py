"""Choosing what a search keeps: k predictors, or a space narrowed by steps and values too."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from pipeemb.culling.folder import write_folder
from pipeemb.culling.strategies import CULLING_KINDS, Strategy, default_k, parse_strategy
from pipeemb.data import Dataset, read_dataset
from pipeemb.errors import NotApplicable, PipeembError, require
from pipeemb.evaluate.registry import find
from pipeemb.files import PathLike
from pipeemb.knowledge.choosing import knowledge_for, space_for
from pipeemb.knowledge.identity import about_target, oracle_row
from pipeemb.knowledge.matching import speaks_of
from pipeemb.knowledge.regret import challenge, require_k
from pipeemb.knowledge.similarity import Landmarks, closeness, correlations, landmarks_of
from pipeemb.knowledge.table import Knowledge
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.wording import counted, listing

if TYPE_CHECKING:
    from pipeemb.surrogate import Surrogate

_FEWEST_TO_NARROW = 200  # results of whole pipelines
_AVERAGING = ("leaderboard", "portfolio", "tailored")


@dataclass(frozen=True)
class Culling:
    """What a strategy kept, and why. `Space.restrict` takes it."""

    strategy: str
    predictors: list[str]  # those kept, best first
    ranking: list[str]  # all, best first
    reason: str
    measure: str  # what the scores are
    scores: dict[str, float] = field(repr=False)
    left_out: list[str]  # rows about the target, which the strategy did not see
    nearest: str | None = None  # the dataset that was followed, or that weighed most
    seconds: float = field(default=0.0, compare=False)  # spent on choosing, which comes out of a time budget
    space: Space | None = field(default=None, compare=False)  # the smaller space, if the whole is known
    base_learners: dict[str, list[str]] = field(
        default_factory=dict
    )  # those that earned an ensemble its place
    knowledge: Knowledge | None = field(default=None, repr=False, compare=False)  # that it was made from
    whole: Space | None = field(default=None, repr=False, compare=False)  # the space that was culled

    # Of `narrowed` alone.
    fixed: Mapping[str, Any] | None = field(default=None, repr=False, compare=False)
    changes: dict[str, Any] = field(default_factory=dict, repr=False)  # as `Space.narrow` takes them
    evidence: pd.DataFrame | None = field(default=None, repr=False, compare=False)  # a row for each change
    first: list[Pipeline] = field(default_factory=list, repr=False)  # good pipelines to try first
    widened: Space | None = field(
        default=None, repr=False, compare=False
    )  # beyond ends that cut off good ground
    surrogate: "Surrogate | None" = field(default=None, repr=False, compare=False)  # that it went by

    def table(self) -> pd.DataFrame:
        """Every predictor, best first, with its score and whether it was kept."""
        rows = [(name, name in self.predictors, self.scores.get(name, np.nan)) for name in self.ranking]
        table = pd.DataFrame(rows, columns=["predictor", "kept", "score"])
        return table.assign(place=table.index + 1)[["place", "predictor", "kept", "score"]]

    def save(
        self,
        folder: PathLike | None = None,
        *,
        draw: bool = True,
        layout: str | None = None,
        by: str = "rank",
        show: Sequence[str] = (),
    ) -> Path:
        """Write all that `pipeemb cull` writes. The options are the command's."""
        kept = self
        if self.whole is None and self.knowledge and (whole := space_for(self.knowledge)):
            kept = replace(self, whole=whole, space=whole.restrict(self))
        return write_folder(kept, folder, draw, layout, by, show)


def cull(
    knowledge: Knowledge | PathLike,
    strategy: str | Strategy | None = None,
    k: int | None = None,
    dataset: Any = None,
    *,
    space: Space | None = None,
    landmarkers: Sequence[str] | Mapping[str, float] | None = None,
    include_target: bool = False,
    downweight_easy: bool = False,
    metric: str | None = None,
    fixed: Mapping[str, Any] | None = None,
    seed: int = 0,
) -> Culling:
    """Keep `k` predictors for `dataset`, data or a name in the table; `narrowed` also drops values.

    The default strategy is `narrowed`, or `portfolio` with `k` or with knowledge of few whole pipelines.
    Only the oracle sees the table's rows about that dataset, unless `include_target` gives them to the
    leaderboard as the paper does. With `space`, the choice is among its predictors. `downweight_easy`
    weights each dataset by its challenge. `landmarkers` names columns of the table, or maps them to the
    target's own losses. `metric` chooses among the knowledge's metrics, if it has that one. A space of
    one model is matched to the knowledge by its names, and `fixed` has the arguments that it does not tune.
    """
    if not isinstance(dataset, str | None):
        dataset = read_dataset(dataset)
    require(space, Space | None, "The space", "Load one with pe.load_space.")
    require(landmarkers, Sequence | Mapping | None, "The landmarkers")
    require(seed, Integral, "The seed")
    task = dataset.task if isinstance(dataset, Dataset) else None
    whole = knowledge_for(space, None, [knowledge], metric, task)
    by_predictor = k is not None or bool(landmarkers) or include_target or downweight_easy
    plan = parse_strategy(_default_strategy(whole, space, by_predictor) if strategy is None else strategy, k)
    if not plan.culls:
        raise PipeembError(
            f"{plan.name} culls nothing before a search; run it with `pipeemb compare`. "
            f"Choose from: {', '.join(CULLING_KINDS)}."
        )
    if plan.kind == "narrowed":
        if k is not None:
            raise PipeembError("narrowed keeps no chosen number of predictors. Leave out k.")
        try:
            narrowed = _narrowed(whole, space, dataset, fixed, int(seed))
        except NotApplicable as error:
            if strategy is not None or not whole.predictors:
                raise
            note(f"{error} Predictors are culled instead.")
            plan = parse_strategy("portfolio")
        else:
            return replace(narrowed, knowledge=whole, whole=space or whole.space, fixed=fixed)
    if not whole.predictors:
        raise PipeembError(f"{whole.name} has no predictors to choose among. Use the strategy narrowed.")
    usable = whole if space is None else _within(whole, space)
    k = default_k(len(usable.predictors)) if plan.k is None else plan.k
    require_k(k, len(usable.predictors))
    left_out, marks = [], None
    if plan.kind == "random":
        order = Random(int(seed)).sample(sorted(usable.predictors), len(usable.predictors))
        choice = _Choice(pd.Series(np.nan, order), "none", f"drawn at random with seed {seed}")
    elif plan.kind == "oracle":
        choice = _follow(usable, oracle_row(whole, dataset), "which is the target itself")
    else:
        if dataset is not None and not (include_target and plan.kind == "leaderboard"):
            left_out = about_target(whole, dataset)
        usable = usable.relative()
        weights = _weights(usable, left_out, whole.hurried, downweight_easy)
        if plan.kind in ("landmarked", "tailored"):
            marks = landmarks_of(whole.relative(), dataset, landmarkers)
        choice = _from_others(usable, plan.kind, weights, marks)
    reason = choice.reason + (
        "; easy datasets weigh less" if downweight_easy and plan.kind in _AVERAGING else ""
    )
    reason += f"; left out as the target: {listing(left_out)}" if left_out else ""
    ranking, scores = list(choice.scores.index), choice.scores.dropna().to_dict()
    seconds = marks.seconds if marks else 0.0
    kept = Culling(
        plan.name, ranking[:k], ranking, reason, choice.measure, scores, left_out, choice.nearest, seconds
    )
    if plan.base is None:  # the paper's own names keep its rule, which may cull an ensemble's learner
        kept = replace(kept, base_learners=_base_learners(whole, kept.predictors, left_out))
    return replace(kept, space=space and space.restrict(kept), knowledge=whole, whole=space)


def _default_strategy(knowledge: Knowledge, space: Space | None, by_predictor: bool) -> str:
    space = space or knowledge.space
    enough = len(knowledge.measurements) >= _FEWEST_TO_NARROW and space and speaks_of(knowledge, space)
    return "narrowed" if (enough and not by_predictor) or not knowledge.predictors else "portfolio"


def _narrowed(
    knowledge: Knowledge,
    space: Space | None,
    dataset: Dataset | str | None,
    fixed: Mapping[str, Any] | None,
    seed: int,
) -> Culling:
    from pipeemb.culling import for_dataset
    from pipeemb.surrogate import Surrogate
    from pipeemb.surrogate.tuning import Tuner

    if (space := space or knowledge.space) is None:
        raise PipeembError(
            f"{knowledge.name} knows predictors by name only, and narrowed needs whole pipelines. "
            "Measure them with `pipeemb evaluate`, or choose the portfolio."
        )
    surrogate = Surrogate.fit(space, knowledge, dataset=dataset, fixed=fixed, seed=seed)
    start, left_out = time.perf_counter(), list(surrogate.left_out)
    about = f"; left out as the target: {listing(left_out)}" if left_out else ""
    if not surrogate.has_skill:
        reason = f"{knowledge.name} is not known to predict better than chance, so nothing goes{about}"
        nothing = pd.DataFrame(columns=for_dataset.EVIDENCE)
        names = list(space.predictors)
        return Culling("narrowed", names, names, reason, "none", {}, left_out, space=space, evidence=nothing)
    if Tuner.suits(surrogate):
        return _by_ranges(surrogate, about)
    result, first = for_dataset.narrow_for(surrogate, knowledge, dataset)
    ranks, kept = result.predictor_ranks, result.space.predictors
    ranking = sorted(space.predictors, key=lambda name: (name not in kept, ranks.get(name, 1.0)))
    return Culling(
        "narrowed",
        ranking[: len(kept)],
        ranking,
        for_dataset.reason(result) + about,
        "predicted mean rank",
        ranks,
        left_out,
        seconds=time.perf_counter() - start,
        space=result.space,
        changes=result.changes,
        evidence=for_dataset.evidence(space, result),
        first=first,
        surrogate=surrogate,
    )


def _by_ranges(surrogate: "Surrogate", about: str) -> Culling:
    from pipeemb.culling.for_dataset import EVIDENCE
    from pipeemb.culling.ranges import review

    start, found = time.perf_counter(), review(surrogate)
    smaller, wider = found.spaces(surrogate.space)
    rows = [
        (change.parameter, change.in_words(change.now), dropped, np.nan, np.nan, why)
        for change, dropped, why in found.in_sentences()
    ]
    return Culling(
        "narrowed",
        list(smaller.predictors),
        list(smaller.predictors),
        f"by the knowledge of {counted(found.datasets, 'dataset')}, {found.verdict}{about}",
        "none",
        {},
        list(surrogate.left_out),
        seconds=time.perf_counter() - start,
        space=smaller,
        changes=found.kept,
        evidence=pd.DataFrame(rows, columns=EVIDENCE).dropna(axis=1, how="all")
        if rows
        else pd.DataFrame(columns=EVIDENCE),
        first=found.first,
        widened=wider,
        surrogate=surrogate,
    )


def _base_learners(knowledge: Knowledge, predictors: list[str], left_out: list[str]) -> dict[str, list[str]]:
    """For each ensemble, the learners inside it when it was measured: in searches, those of its best."""
    found = {}
    for name in predictors:
        component = find(name)
        learners = [component.default_base] if component and component.default_base else []
        if knowledge.space and knowledge.base != "systematic" and name in knowledge.space.meta_predictors:
            table = knowledge.measurements
            own = table[(table["predictor"] == name) & ~table["dataset"].isin(left_out)]
            best = (
                own.dropna(subset=knowledge.metric).sort_values(knowledge.metric).drop_duplicates("dataset")
            )
            inside = {node.value for text in best["pipeline"] for node in Pipeline.parse(text).walk()}
            learners = [each for each in knowledge.space.predictors if each in inside - {name}] or learners
        if learners:
            found[name] = learners
    return found


class _Choice(NamedTuple):
    scores: pd.Series  # by predictor, best first
    measure: str
    reason: str
    nearest: str | None = None


def _from_others(knowledge: Knowledge, kind: str, weights: pd.Series, marks: Landmarks | None) -> _Choice:
    """Rank by the datasets in `weights`, and by no others."""
    pool = counted(len(weights), "dataset")
    if kind == "leaderboard":
        return _Choice(_leaderboard(knowledge, weights), "mean rank", f"the best mean ranks over {pool}")
    measure, reason = (
        f"mean regret so far ({knowledge.unit})",
        f"each adds most to those before it, over {pool}",
    )
    if marks is None:
        return _Choice(_portfolio(knowledge, weights), measure, reason)
    known = marks.known.loc[weights.index]
    if kind == "landmarked":
        r = correlations(marks.target, known)
        return _follow(knowledge, r.index[0], f"the most similar of {pool} (r = {r.iloc[0]:.3f})")
    close = closeness(marks.target, known)
    reason += f" weighted by similarity ({close.idxmax()} is nearest)"
    return _Choice(_portfolio(knowledge, weights * close), measure, reason, close.idxmax())


def _within(knowledge: Knowledge, space: Space) -> Knowledge:
    if not space.predictors:
        raise PipeembError(f"{space.name} has no predictor to cull by. Name one with --predictor.")
    foreign = [name for name in knowledge.predictors if name not in space.predictors]
    unranked = [name for name in space.predictors if name not in knowledge.predictors]
    lacks = f"{space.name} lacks these predictors of {knowledge.name}: {listing(foreign)}."
    if foreign and 2 * len(unranked) > len(space.predictors):
        raise PipeembError(
            f"{lacks} Most of its own are not in the table: {listing(unranked)}. "
            "Rename the table's predictors, or choose another space."
        )
    if foreign:
        note(f"{lacks} They are passed over.")
    if unranked:
        note(f"{knowledge.name} knows nothing of {listing(unranked)}, which every cull therefore drops.")
    return knowledge.only(space.predictors) if foreign else knowledge


def _weights(
    knowledge: Knowledge, left_out: list[str], hurried: list[str], downweight_easy: bool
) -> pd.Series:
    """A weight for each dataset that may be used, and on which some predictor has a result."""
    informative = ~knowledge.failed.all(axis=1) & ~knowledge.failed.index.isin([*left_out, *hurried])
    if not informative.any():
        raise PipeembError(
            f"{knowledge.name} has results on no dataset but the target. Add others, or use the oracle."
        )
    weights = (
        challenge(knowledge)[informative]
        if downweight_easy
        else pd.Series(0.0, informative.index[informative])
    )
    return weights if weights.any() else weights + 1


def _follow(knowledge: Knowledge, dataset: str, why: str) -> _Choice:
    if dataset not in knowledge.datasets or knowledge.failed.loc[dataset].all():
        raise PipeembError(f"{knowledge.name} has no result on {dataset}. Choose another strategy.")
    order = knowledge.ranks.loc[dataset].sort_values(kind="stable").index
    measure = f"{knowledge.metric} on {dataset} ({knowledge.unit})"
    return _Choice(knowledge.filled.loc[dataset, order], measure, f"the best on {dataset}, {why}", dataset)


def _leaderboard(knowledge: Knowledge, weights: pd.Series) -> pd.Series:
    """Mean ranks, best first. The mean loss separates equal ones."""
    shares = weights / weights.sum()
    means = {name: shares @ getattr(knowledge, name).loc[shares.index] for name in ("ranks", "filled")}
    return pd.DataFrame(means).round(10).sort_values(["ranks", "filled"], kind="stable")["ranks"]


def _portfolio(knowledge: Knowledge, weights: pd.Series) -> pd.Series:
    """The greedy order that most lowers the mean regret of the best so far, with that regret at each step."""
    losses, shares = knowledge.filled.loc[weights.index].to_numpy(), weights.to_numpy() / weights.sum()
    regrets = losses - losses.min(axis=1, keepdims=True)
    # Once predictors add the same, the one that is better on its own goes first.
    waiting = list(np.argsort((shares @ regrets).round(12), kind="stable"))
    best, chosen = regrets.max(axis=1), {}
    while waiting:
        with_each = (
            (shares @ np.minimum(regrets[:, waiting], best[:, None])).round(12) if best.any() else np.zeros(1)
        )
        column = waiting.pop(int(with_each.argmin()))
        best, chosen[knowledge.predictors[column]] = np.minimum(best, regrets[:, column]), with_each.min()
    return pd.Series(chosen)
