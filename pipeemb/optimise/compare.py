"""From strategies' names to searches: what each one keeps, and a run of it for each seed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pipeemb.data import Dataset
from pipeemb.errors import PipeembError
from pipeemb.files import PathLike
from pipeemb.meta import (
    Culling,
    Knowledge,
    Strategy,
    cull,
    default_k,
    knowledge_for,
    parse_strategy,
    recognise,
)
from pipeemb.meta.regret import require_k
from pipeemb.optimise.searcher import Result, Searcher
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.trials import Trials

DEFAULT_STRATEGIES = ("baseline", "leaderboard", "landmarked", "portfolio", "tailored", "oracle")
_WITHOUT_KNOWLEDGE = ("baseline", "avatar", "dynamic")

Tables = Sequence[PathLike | Knowledge]


@dataclass(frozen=True)
class Entry:
    """One search of a comparison, settled before any search starts."""

    name: str
    strategy: Strategy
    seed: int
    space: Space
    reason: str
    culling: Culling | None = None
    follows: "Entry | None" = None  # the run whose best structure r30 takes


def applicable(space: Space, train: Dataset, knowledge: Tables = ()) -> list[str]:
    """The default strategies that can be used on this space and dataset."""
    try:
        known = knowledge_for(space, None, knowledge)
    except PipeembError as error:
        if knowledge:
            raise
        note(f"Only strategies that need no knowledge are run. {error}")
        return list(_WITHOUT_KNOWLEDGE if len(space.predictors) > 1 else _WITHOUT_KNOWLEDGE[:2])
    recognised = recognise(known, train)
    left_out = set() if recognised else {"oracle"}
    if not set(known.datasets) - set(recognised):
        note(f"{known.name} holds only this dataset, which only the oracle may use.")
        left_out |= {"leaderboard", "landmarked", "portfolio", "tailored"}
    elif known.landmarks.empty:
        note(f"{known.name} has no landmarkers' losses, so landmarked and tailored do not apply.")
        left_out |= {"landmarked", "tailored"}
    return [name for name in DEFAULT_STRATEGIES if name not in left_out]


def prepare(
    strategies: Iterable[str | Strategy],
    space: Space,
    train: Dataset,
    *,
    k: int | None = None,
    knowledge: Tables = (),
    seeds: Sequence[int] = (0,),
    earlier: Trials | None = None,
    include_target: bool = False,
    downweight_easy: bool = False,
) -> list[Entry]:
    """An entry for each strategy and seed. `train` must be the data without its test rows.

    r30 takes its structure from the best pipeline of `earlier`, or else from the baseline of its seed.
    """
    if k is not None:
        require_k(k, len(space.predictors))
    plans = {plan.name: plan for plan in (parse_strategy(strategy, k) for strategy in strategies)}
    if "r30" in plans and earlier is None:
        plans = {"baseline": parse_strategy("baseline")} | plans
    entries: dict[tuple[str, int], Entry] = {}
    for plan in plans.values():
        culling = None
        for seed in seeds:
            name = plan.name if seed == seeds[0] else f"{plan.name} seed {seed}"
            entry = Entry(name, plan, seed, space, "the whole space")
            if plan.culls:
                if culling is None or plan.kind == "random":
                    options = {"include_target": include_target, "downweight_easy": downweight_easy}
                    known = knowledge_for(space, plan.base, knowledge)
                    culling = cull(known, plan, dataset=train, space=space, seed=seed, **options)  # type: ignore[arg-type]
                    smaller = space.restrict(culling)
                entry = replace(entry, space=smaller, reason=culling.reason, culling=culling)
            elif plan.kind == "r30" and earlier is not None:
                entry = _with_structure(entry, _best_of(earlier))
            elif plan.kind == "r30":
                entry = replace(entry, follows=entries["baseline", seed])
            elif plan.kind == "dynamic":
                final = plan.k or default_k(len(space.predictors))
                require_k(final, len(space.predictors))
                reason = "the worst so far were dropped as the search went"
                entry = replace(entry, strategy=replace(plan, k=final), reason=reason)
            elif plan.kind == "avatar":
                entry = replace(entry, reason="the whole space, less pipelines that cannot work")
            entries[plan.name, seed] = entry
    return list(entries.values())


def _best_of(earlier: Trials) -> Pipeline:
    finals = earlier.finals.dropna(subset="loss")
    if finals.empty:
        raise PipeembError("The earlier run found no pipeline for r30 to take. Give another.")
    return earlier.pipeline(finals["pipeline_id"][finals["loss"].idxmin()])


def _with_structure(entry: Entry, best: Pipeline) -> Entry:
    reason = f"the components of an earlier run's best, {' -> '.join(best.structure)}"
    return replace(entry, space=entry.space.with_structure(best), reason=reason)


def run_entry(
    searcher: Searcher, entry: Entry, *, trials: int | None = None, seconds: float | None = None
) -> Result:
    """Run an entry, or resume it. One that has ended returns at once."""
    if entry.follows is not None:
        earlier = run_entry(searcher, entry.follows, trials=trials, seconds=seconds)
        if earlier.best is None:
            return Result(
                entry.name, None, None, None, {"problem": "The baseline found no structure to fix."}
            )
        entry = _with_structure(entry, earlier.best)
    info = {"strategy": entry.strategy.name, "kind": entry.strategy.kind, "reason": entry.reason}
    ranking = [] if entry.culling is None else entry.culling.ranking
    kept = [name for name in ranking or entry.space.predictors if name in entry.space.predictors]
    return searcher.run(
        entry.name,
        entry.space,
        trials=trials,
        seconds=seconds,
        seed=entry.seed,
        validity=entry.strategy.validity,
        drop_to=entry.strategy.k if entry.strategy.kind == "dynamic" else None,
        ranking=kept if ranking else (),
        spent_seconds=entry.culling.seconds if entry.culling else 0.0,
        info=info if entry.space is searcher.space else {**info, "kept": kept},
    )
