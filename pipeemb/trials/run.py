"""What is known of one search, besides its evaluations."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import Any, Self, TypedDict

from pipeemb.space import Space


class Drop(TypedDict):
    """A predictor that a run gave up: after which step and how many trials, and on what loss."""

    predictor: str
    step: int
    trials: int
    tried: bool
    loss: float | None


@dataclass(frozen=True)
class Run:
    """One search: the space that it could reach, how to read its losses, what it ran on, and how it ended."""

    name: str
    space: Space
    metric: str = "loss"  # as people read it
    maximised: bool = False  # the losses are negated scores, shown to people as the scores
    logged_path: bool = True  # False where the tool logs no incumbents, so the path is the running best
    _: KW_ONLY
    tool: str | None = None
    versions: Mapping[str, str] | None = None
    strategy: str | None = None  # runs that share it are seeds of one another
    kind: str | None = None  # of the strategy
    reason: str | None = None  # why the strategy kept what it did
    optimiser: str | None = None
    seed: int | None = None
    kept: Sequence[str] = ()  # the predictors of a culled run, best first
    dropped: Sequence[Drop] = ()

    dataset: str | None = None
    signature: str | None = None  # by which knowledge recognises the dataset
    columns: int | None = None
    metric_name: str | None = None  # as `metric=` takes it, for our own runs
    folds: int | None = None

    # Of other tools' runs.
    study: str | None = None
    objectives: Sequence[str] = ()  # all that `objective=` could pick
    other_objectives: Mapping[str, bool] | None = None  # optimised beside `metric`; whether each is maximised
    unordered: bool = False  # its trials are not known to be in the order of the search
    improvements_only: bool = False  # the tool logged no trial but those that beat earlier ones
    roles: Mapping[str, str] | None = None  # what each column of a table was read as
    any_budget: bool = False  # the tool compares trials whatever their budgets, such as epochs
    inferred: bool = False  # the space was inferred from the values tried

    # Of our own searches.
    budget: Mapping[str, float | None] | None = None  # trials and seconds
    spent_seconds: float | None = None  # the run's clock at the start
    seconds: float | None = None  # and at the end
    ended: str | None = None  # trials, seconds, exhausted or invalid
    trials: int | None = None
    failed: int | None = None
    invalid: int | None = None
    best: str | None = None  # the last incumbent's canonical text
    loss: float | None = None
    test_loss: float | None = None
    problem: str | None = None  # why there is no best pipeline or no test loss

    notes: Mapping[str, Any] = field(default_factory=dict)  # whatever else a store says of the run

    @property
    def info(self) -> dict[str, Any]:
        """The facts that are known, as the store keeps them in JSON."""
        facts = {key: getattr(self, name) for key, name in _FIELDS.items()}
        known = {key: fact for key, fact in facts.items() if fact not in (None, ()) and fact is not False}
        return {**self.notes, **({"test_loss": None} if self.best else {}), **known}

    @classmethod
    def from_info(cls, name: str, space: Space, metric: str, info: Mapping[str, Any]) -> Self:
        facts = {_FIELDS[key]: value for key, value in info.items() if key in _FIELDS}
        notes = {key: value for key, value in info.items() if key not in _FIELDS}
        return cls(name, space, metric, notes=notes, **facts)


_FIELDS = {
    "metric" if each.name == "metric_name" else each.name: each.name
    for each in fields(Run)
    if each.kw_only and each.name != "notes"
}
