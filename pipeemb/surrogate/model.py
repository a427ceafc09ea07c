"""The surrogate: the rank that any pipeline is expected to have, from knowledge, trials or both."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from pipeemb.data import Dataset
from pipeemb.errors import NotApplicable, PipeembError, require
from pipeemb.files import PathLike
from pipeemb.frames import ranked
from pipeemb.knowledge.choosing import knowledge_for
from pipeemb.knowledge.facts import Facts
from pipeemb.knowledge.identity import about_target
from pipeemb.knowledge.matching import match, matches
from pipeemb.knowledge.reading import read_knowledge
from pipeemb.knowledge.table import Knowledge
from pipeemb.pipeline import Pipeline
from pipeemb.progress import note
from pipeemb.space import Space
from pipeemb.surrogate.forest import TreeModel
from pipeemb.surrogate.matched import MatchedProfiles
from pipeemb.surrogate.process import Process, describe
from pipeemb.surrogate.profiles import ANY_METRIC, Profiles, as_list, rank_of
from pipeemb.surrogate.store import profiles_for, shipped_profiles
from pipeemb.trials import Observations, Trials
from pipeemb.wording import listing

Results = Trials | Mapping[Pipeline, float | None]

_FEWEST_TO_JUDGE = 10
_FEWEST_TO_OVERRULE = 50  # results, before their own skill counts in place of the knowledge's
_SURE = 2.8  # over the root of the count; shuffled losses seldom pass this
_LEAST_SKILL = 0.1
_PROBES, _LEAST_KNOWN = 200, 0.5


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    """Get one from `Surrogate.fit`. All that it says is predicted, not measured."""

    space: Space
    profiles: Profiles | None  # what it learnt from the knowledge
    losses: Mapping[Pipeline, float]  # this dataset's results; infinite for a failure
    left_out: tuple[str, ...] = ()  # the knowledge's datasets that are the target itself
    seed: int = 0
    observed: Observations | None = None  # the same results, where they came from trials

    @staticmethod
    def fit(
        space: Space,
        knowledge: Knowledge | PathLike | None = None,
        trials: Results | None = None,
        *,
        dataset: Dataset | str | None = None,
        metric: str | None = None,
        fixed: Mapping[str, Any] | None = None,
        seed: int = 0,
    ) -> "Surrogate":
        """Learn from `knowledge` of other datasets, from `trials` on this one, or from both.

        With neither, it takes the space's shipped knowledge. `trials` may map pipelines to losses, with None
        for a failure. What the knowledge holds of `dataset`, or of the dataset of `trials`, is left out.
        A Dataset also gives its size and task. `metric` is by default that of `trials`, or the knowledge's.
        Another space than the knowledge's is matched to it by names, and `fixed` has what that does not tune.
        """
        require(space, Space, "The space", "Load one with pe.load_space.")
        losses = {} if trials is None else _losses(trials)
        if knowledge is None and trials is not None:
            if len(losses) < 2:
                raise PipeembError("A surrogate needs knowledge, or the results of two or more pipelines.")
            observed = trials.observations if isinstance(trials, Trials) else None
            return Surrogate(space, None, losses, seed=seed, observed=observed)
        known = knowledge_for(space) if knowledge is None else read_knowledge(knowledge)
        runs = list(trials.runs.values()) if isinstance(trials, Trials) else []
        signed = {run.signature for run in runs if run.signature}
        left_out = [name for name, signature in known.signatures.items() if signature in signed]
        left_out += [] if dataset is None else about_target(known, dataset)
        profiles = _profiles(space, known, left_out, fixed, seed)
        facts = Facts.of(dataset) if isinstance(dataset, Dataset) else Facts()
        usual = profiles.in_metric(known.metric).usual_metric(facts.task)
        metric = metric or next((run.metric_name for run in runs if run.metric_name), usual)
        if metric not in (*profiles.metrics, usual):
            instead = "log loss and RMSE" if usual == ANY_METRIC else usual
            note(f"{known.name} holds no {metric}, so the surrogate goes by its {instead}.")
        profiles = profiles.in_metric(metric if metric in profiles.metrics else usual).for_data(facts)
        return Surrogate(space, profiles, losses, tuple(dict.fromkeys(left_out)), seed)

    @property
    def rows(self) -> float | None:
        """Of the data, where that was given."""
        return self.profiles.facts.rows if self.profiles else None

    def updated(self, trials: Results) -> "Surrogate":
        """A surrogate that also knows these results. A pipeline's new loss replaces its old one."""
        return replace(self, losses={**self.losses, **_losses(trials)}, observed=None)

    def predict(self, pipelines: Iterable[Pipeline]) -> np.ndarray:
        """The expected rank of each pipeline's loss, from 0 for the best to 1 for the worst."""
        return self.forecast(pipelines)[0]

    def forecast(self, pipelines: Iterable[Pipeline]) -> tuple[np.ndarray, np.ndarray]:
        """The ranks, and their standard deviations."""
        listed = as_list(pipelines)
        if not listed:
            return np.empty(0), np.empty(0)
        if isinstance(self._model, TreeModel):
            return self._model.forecast(listed)
        assert self.profiles is not None
        mean, spread = self._model.forecast(describe(self.profiles, listed))
        return rank_of(mean), (rank_of(mean + spread) - rank_of(mean - spread)) / 2

    @cached_property
    def skill(self) -> float | None:
        """The cross-validated Spearman correlation of predicted and true ranks; None with too few results.

        With knowledge and fewer than 50 results, it is the knowledge's own, on pipelines held back.
        """
        if self._trusts_knowledge:
            return self.profiles.skill if self.profiles else None
        if len(self.losses) < _FEWEST_TO_JUDGE:
            return None
        true, predicted = (ranked(ranks) for ranks in self._model.left_out())
        return float(np.corrcoef(true, predicted)[0, 1]) if np.ptp(true) and np.ptp(predicted) else 0.0

    @property
    def has_skill(self) -> bool:
        """Whether it predicts better than chance, so that anything may be drawn or advised from it."""
        by_chance = 0 if self._trusts_knowledge else _SURE / math.sqrt(max(len(self.losses) - 1, 1))
        return self.skill is not None and self.skill > max(by_chance, _LEAST_SKILL)

    @property
    def _trusts_knowledge(self) -> bool:
        is_judged = self.profiles is not None and self.profiles.skill is not None
        return is_judged and len(self.losses) < _FEWEST_TO_OVERRULE

    @cached_property
    def _model(self) -> TreeModel | Process:
        if self.profiles is None:
            observed = self.observed or Observations.of_losses(self.space, self.losses)
            return TreeModel(self.space, observed, self.seed)
        return Process.of(self.profiles, list(self.losses), np.array(list(self.losses.values())))

    def __repr__(self) -> str:
        known = f"{len(self.profiles.datasets)} known datasets and " if self.profiles else ""
        return f"<Surrogate of {self.space.name}: {known}{len(self.losses)} results>"


def _profiles(
    space: Space, knowledge: Knowledge, left_out: list[str], fixed: Mapping[str, Any] | None, seed: int
) -> Profiles:
    profiles = shipped_profiles(knowledge.name) if knowledge.unread else _learnt(knowledge, left_out, seed)
    known = knowledge.space
    assert known is not None
    if (
        known.key == space.key
        or profiles.features.share_known(space.sample(_PROBES, stratified=True)) >= _LEAST_KNOWN
    ):
        return profiles
    if matches(knowledge, space):
        for message in (found := match(known, space.dimensions, fixed)).notes():
            note(message)
        return MatchedProfiles.of(profiles, space, found)
    raise NotApplicable(
        f"Most pipelines of {space.name} have settings that {knowledge.name} never tried. "
        "Give knowledge of this space; `pipeemb evaluate` measures some."
    )


def _learnt(knowledge: Knowledge, left_out: list[str], seed: int) -> Profiles:
    if not len(knowledge.measurements):
        raise NotApplicable(
            f"{knowledge.name} knows predictors by name only, and a surrogate needs whole pipelines. "
            "Measure them with `pipeemb evaluate`, or give runs on past datasets."
        )
    if not set(knowledge.measurements["dataset"].unique()) - set(left_out):
        raise PipeembError(
            f"{knowledge.name} holds only the target, {listing(left_out)}. Add other datasets."
        )
    return profiles_for(knowledge.without(left_out) if left_out else knowledge, seed)


def _losses(trials: Results) -> dict[Pipeline, float]:
    require(trials, (Trials, Mapping), "The trials", "Read a run with pe.read_trials.")
    if isinstance(trials, Trials):
        return trials.observations.losses
    for pipeline, loss in zip(as_list(trials), trials.values(), strict=True):
        require(loss, (Real, type(None)), f"The loss of {pipeline}")
    return {
        key: math.inf if loss is None or math.isnan(loss) else float(loss) for key, loss in trials.items()
    }
