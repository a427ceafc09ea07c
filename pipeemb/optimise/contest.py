"""Strategies on one dataset: what each one keeps, and a run of it for each seed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from pipeemb.culling import Culling, Strategy, cull, default_k, parse_strategy
from pipeemb.data import Dataset
from pipeemb.errors import NotApplicable, PipeembError
from pipeemb.files import PathLike
from pipeemb.knowledge import Knowledge, knowledge_for, recognise
from pipeemb.knowledge.regret import require_k
from pipeemb.optimise.plan import Budget, Plan
from pipeemb.optimise.searcher import Searcher
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.surrogate import Surrogate
from pipeemb.surrogate.store import can_learn
from pipeemb.trials import Run, Trials

CONTEST_OPTIMISERS = ("forest", "smac", "random")  # `guided` is a strategy here, as it uses knowledge

Announce = Callable[[Strategy, int, str], None]  # is told the strategy, the seed and the reason of each run


@dataclass(frozen=True)
class Entry:
    """One search of a contest, settled before it starts."""

    name: str
    strategy: Strategy
    plan: Plan
    reason: str
    spent_seconds: float = 0.0
    culling: Culling | None = None


@dataclass
class Contest:
    """`train` must be the data without its test rows.

    r30 takes its structure from `earlier`: the best of those trials, or of a search with that budget.
    Without either, it follows the baseline of its seed.
    """

    space: Space
    train: Dataset
    metric: str = "error"
    seeds: Sequence[int] = (0,)
    k: int | None = None
    knowledge: Sequence[PathLike | Knowledge] = ()
    optimiser: str = "forest"
    earlier: Trials | Budget | None = None
    include_target: bool = False
    downweight_easy: bool = False
    _known: dict[int | None, Knowledge] = field(default_factory=dict, init=False)
    _cullings: dict[tuple[Strategy, int], Culling] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        if self.k is not None:
            require_k(self.k, len(self.space.predictors))
        if self.optimiser not in CONTEST_OPTIMISERS:
            raise PipeembError(
                f"The strategies' optimiser must be one of {', '.join(CONTEST_OPTIMISERS)}, not "
                f"{self.optimiser!r}. For a guided search, ask for the strategy guided."
            )

    def known(self, base: int | None = None) -> Knowledge:
        if base not in self._known:
            self._known[base] = knowledge_for(self.space, base, self.knowledge, self.metric)
        return self._known[base]

    @cached_property
    def surrogate(self) -> Surrogate:
        """What the knowledge of other datasets expects here."""
        return Surrogate.fit(self.space, self.known(), dataset=self.train, metric=self.metric)

    def defaults(self) -> list[str]:
        """The control, and those of the main strategies that apply. They differ only in their knowledge."""
        try:
            known = self.known()
        except NotApplicable as error:
            note(f"Only strategies that need no knowledge are run. {error}")
            return ["avatar", "dynamic"] if len(self.space.predictors) > 1 else ["avatar"]
        recognised = recognise(known, self.train)
        is_modelled = known.covers(self.space) and can_learn(known.without(recognised))
        names = ["leaderboard", "landmarked"] if len(self.space.predictors) > 1 else []
        names += ["narrowed", "guided"] if is_modelled else ["portfolio", "tailored"]
        if not set(known.datasets) - set(recognised):
            note(f"{known.name} holds only this dataset, which only the oracle may use.")
            names = []
        elif known.landmarks.empty and "landmarked" in names:
            note(f"{known.name} has no landmarkers' losses, so landmarked and tailored do not apply.")
            names = [name for name in names if name not in ("landmarked", "tailored")]
        if self.optimiser != "forest":  # guided is an optimiser of its own, so it would differ twice over
            names = [name for name in names if name != "guided"]
        return ["avatar", *names, *(["oracle"] if recognised and self.space.predictors[1:] else [])]

    def entries(self, strategies: Iterable[str | Strategy]) -> list[Entry]:
        named = {each.name: each for each in (parse_strategy(name, self.k) for name in strategies)}
        if "r30" in named and self.earlier is None:
            named = {"baseline": parse_strategy("baseline")} | named
        return [self.entry(strategy, seed) for strategy in named.values() for seed in self.seeds]

    def entry(self, strategy: Strategy, seed: int) -> Entry:
        name = strategy.name if seed == self.seeds[0] else f"{strategy.name} seed {seed}"
        plan, reason = Plan(self.space, seed, self.optimiser, strategy.validity), "the whole space"
        if strategy.culls:
            culling = self._culling(strategy, seed if strategy.kind == "random" else self.seeds[0])
            plan = _within(plan, culling.space or self.space.restrict(culling), culling)
            return Entry(name, strategy, plan, culling.reason, culling.seconds, culling)
        if strategy.kind == "guided":
            plan = replace(plan, optimiser="guided", surrogate=self.surrogate)
            reason = f"the whole space, guided by {_sources(self.surrogate)}"
        elif strategy.kind == "dynamic":
            final = strategy.k or default_k(len(self.space.predictors))
            require_k(final, len(self.space.predictors))
            plan, reason = replace(plan, drop_to=final), "the worst so far were dropped as the search went"
        elif strategy.kind == "avatar":
            reason = "the whole space, less pipelines that cannot work"
        elif strategy.kind == "r30" and isinstance(self.earlier, Trials):
            if (best := self.earlier.best) is None:
                raise PipeembError("The earlier run found no pipeline for r30 to take. Give another.")
            return _with_structure(Entry(name, strategy, plan, reason), best.pipeline)
        return Entry(name, strategy, plan, reason)

    def play(
        self, searcher: Searcher, grid: Iterable[tuple[Strategy, int]], budget: Budget, announce: Announce
    ) -> Iterator[Run]:
        """The run of each strategy and seed as it ends. A strategy that does not apply gives a failed one."""
        for strategy, seed in grid:
            try:
                entry = self.entry(strategy, seed)
            except PipeembError as error:
                announce(strategy, seed, "it does not apply")
                run = Run(strategy.name, self.space, problem=str(error))
            else:
                announce(strategy, seed, entry.reason)
                run = self.run(searcher, entry, budget)
            if run.problem:
                note(f"{self.train.name}, {strategy.name}, seed {seed}: {run.problem}")
            yield run

    def run(self, searcher: Searcher, entry: Entry, budget: Budget) -> Run:
        """Run an entry, or resume it. One that has ended returns at once."""
        if entry.strategy.kind == "r30" and not isinstance(self.earlier, Trials):
            if self.earlier is None:
                before = self.run(searcher, self.entry(parse_strategy("baseline"), entry.plan.seed), budget)
            else:
                plan = Plan(self.space, self.seeds[0], self.optimiser)
                before = searcher.follow("before r30", plan, self.earlier)
            if before.best is None:
                return Run(
                    entry.name, self.space, problem=f"The run {before.name!r} found no structure to fix."
                )
            entry = _with_structure(entry, self.space.parse(before.best))
        plan, strategy = self._as_stored(entry, searcher), entry.strategy
        kept = () if plan.space is self.space else list(plan.ranking or plan.space.predictors)
        facts = {"strategy": strategy.name, "kind": strategy.kind, "reason": entry.reason, "kept": kept}
        return searcher.follow(entry.name, plan, budget, entry.spent_seconds, **facts)

    def _as_stored(self, entry: Entry, searcher: Searcher) -> Plan:
        """A run that 0.1.0 stored goes on in its own space, where an ensemble kept no learner of its own."""
        stored, culling = searcher.store.settings_of(entry.name).get("space"), entry.culling
        if stored in (None, entry.plan.space.key) or not (culling and culling.base_learners):
            return entry.plan
        plain = self.space.restrict(replace(culling, base_learners={}))
        return _within(entry.plan, plain, culling) if plain.key == stored else entry.plan

    def _culling(self, strategy: Strategy, seed: int) -> Culling:
        if (strategy, seed) not in self._cullings:
            self._cullings[strategy, seed] = cull(
                self.known(strategy.base),
                strategy,
                dataset=self.train,
                space=self.space,
                include_target=self.include_target,
                downweight_easy=self.downweight_easy,
                metric=self.metric,
                seed=seed,
            )
        return self._cullings[strategy, seed]


def _within(plan: Plan, space: Space, culling: Culling) -> Plan:
    ranking = [each for each in culling.ranking if each in space.predictors]
    return replace(plan, space=space, ranking=ranking, first=culling.first)


def _sources(surrogate: Surrogate) -> str:
    assert surrogate.profiles is not None
    left_out = f"; left out as the target: {', '.join(surrogate.left_out)}" if surrogate.left_out else ""
    return f"how pipelines performed on {len(surrogate.profiles.datasets)} other datasets{left_out}"


def _with_structure(entry: Entry, best: Pipeline) -> Entry:
    reason = f"the components of an earlier run's best, {' -> '.join(best.structure)}"
    return replace(
        entry, plan=replace(entry.plan, space=entry.plan.space.with_structure(best)), reason=reason
    )
