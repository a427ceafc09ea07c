"""What every space can do, whether a grammar or a ConfigSpace defines it."""

import hashlib
import json
import math
import re
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import islice
from numbers import Integral
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, runtime_checkable

from pipeemb.errors import NotApplicable, PipeembError, require, unknown
from pipeemb.pipeline import Node, Pipeline
from pipeemb.progress import note
from pipeemb.space import sampling, suggesting
from pipeemb.space.choices import Domain, Revise, read_changes, read_widening
from pipeemb.space.domains import Options, Range
from pipeemb.space.helpers import arguments_of
from pipeemb.space.nesting import nesting
from pipeemb.space.parameters import with_tuples

if TYPE_CHECKING:
    from ConfigSpace import ConfigurationSpace

    from pipeemb.space.dimension import Dimension
    from pipeemb.space.table import Table

FORMAT_VERSION = 1
_MUTATION_TRIES = 50
_DEEPEST_CONDITIONS = 13  # each level more takes ConfigSpace four times as long


def require_pipeline(pipeline: object) -> None:
    require(pipeline, Pipeline, "A pipeline", "Make one with space.parse(text) or space.from_config(values).")


def require_values(values: object) -> None:
    require(values, Mapping, "A configuration", "Give a dict from each active parameter to its value.")


class Decision(Protocol):
    """One choice on the way to a pipeline. A structural one picks a component, not a value."""

    @property
    def domain(self) -> Options | Range: ...

    @property
    def structural(self) -> bool: ...


@runtime_checkable
class Ranked(Protocol):
    """What `restrict` needs of a Culling."""

    @property
    def predictors(self) -> Sequence[str]: ...

    @property
    def ranking(self) -> Sequence[str]: ...


class Space(ABC):
    """A set of pipelines that is counted, sampled and narrowed without being listed."""

    _STORED_AS: ClassVar[str]  # the key under which `to_dict` holds this kind of definition
    name: str
    predictors: list[str]
    meta_predictors: list[str]
    roles: list[str]
    predictor_parameter: str | None = None  # in a ConfigSpace
    is_recursive = False  # a rule of its grammar holds itself

    @property
    @abstractmethod
    def size(self) -> int | float:
        """The exact number of pipelines, or math.inf with a continuous range or unbounded recursion."""

    @property
    @abstractmethod
    def vocabulary(self) -> list[tuple[str, Node]]:
        """Each kind of node without its children, a range once, with the component that it belongs to."""

    @property
    @abstractmethod
    def parameters(self) -> dict[str, Domain]:
        """Each name that `narrow` takes, with its list of values or its Range. None is a step left out."""

    @abstractmethod
    def params(self, pipeline: Pipeline) -> dict[str, Any]:
        """The pipeline's choices as Python values, by the names in `parameters`. Inactive ones are absent."""

    @cached_property
    def dimensions(self) -> dict[str, "Dimension"]:
        """Each of `parameters` with its scale."""
        from pipeemb.space.dimension import Dimension  # numpy is slow to import

        choosers = {*self.roles, self.predictor_parameter}
        return {
            name: Dimension(name, domain, picks_component=name in choosers, **self._declared(name))
            for name, domain in self.parameters.items()
        }

    def _declared(self, name: str) -> dict[str, Any]:
        """The further fields of a parameter's Dimension."""
        return {}

    def table(self, pipelines: Iterable[Pipeline]) -> "Table":
        """The pipelines' `params` as columns."""
        from pipeemb.space.table import tabulate

        return tabulate(self.dimensions, list(map(self.params, pipelines)))

    @abstractmethod
    def _rebuild(self, pipeline: Pipeline) -> Pipeline: ...

    @abstractmethod
    def to_config(self, pipeline: Pipeline) -> dict[str, Any]:
        """The pipeline's active parameters in `configspace()`, as plain Python values."""

    @abstractmethod
    def from_config(self, values: Mapping[str, Any]) -> Pipeline:
        """The pipeline for a Configuration of `configspace()`, or for a dict of its values."""

    @abstractmethod
    def configspace_dict(self) -> dict[str, Any]:
        """The space in ConfigSpace's JSON form."""

    @abstractmethod
    def with_structure(self, pipeline: Pipeline) -> "Space":
        """The pipelines that have this one's components, with any values."""

    @abstractmethod
    def _definition(self) -> dict[str, Any]: ...

    @classmethod
    @abstractmethod
    def _from_definition(cls, stored: Mapping[str, Any], name: str) -> "Space": ...

    @abstractmethod
    def _keep(self, predictors: set[str], any_base_learner: bool = False) -> "Space | None":
        """The space of these predictors, or None if that is empty."""

    @abstractmethod
    def _revised(self, changes: Mapping[str, Revise], name: str) -> "Space | None":
        """The space with other values for these parameters, or None if that is empty."""

    @abstractmethod
    def _decisions(self, pipeline: Pipeline) -> dict[Decision, Any]: ...

    @abstractmethod
    def _assemble(self, decide: Callable[[Decision], Any]) -> Pipeline | None:
        """The pipeline that these decisions lead to, or None if it is forbidden."""

    @abstractmethod
    def _draw(self, rng: Random) -> Pipeline:
        """A pipeline with each choice taken evenly."""

    @abstractmethod
    def _numbering(self) -> tuple[int, Callable[[int], Pipeline]] | None:
        """A count, and a function from each lower index to a pipeline. None where there is none."""

    @property
    def _endless(self) -> bool:
        return any(node.ranged and not node.value.lstrip("-").isdigit() for _, node in self.vocabulary)

    @cached_property
    def has_ranges(self) -> bool:
        return any(node.ranged for _, node in self.vocabulary)

    @cached_property
    def key(self) -> str:
        """A hash of the definition, which names and comments do not change."""
        definition = json.dumps(self._identity(), sort_keys=True)
        return hashlib.blake2b(definition.encode(), digest_size=8).hexdigest()

    def _identity(self) -> dict[str, Any]:
        return self._definition()

    @property
    def default(self) -> Pipeline:
        """The pipeline of default choices: in a grammar, each rule's first alternative."""
        return self._assemble(lambda decision: decision.domain.default) or self._draw(Random(0))

    def predictor_sizes(self) -> dict[str, int | float]:
        """How many pipelines have each predictor."""
        parts = {name: self._keep({name}, any_base_learner=True) for name in self.predictors}
        return {name: 0 if part is None else part.size for name, part in parts.items()}

    def to_dict(self) -> dict[str, Any]:
        """The whole definition as versioned JSON data, which `from_dict` reads."""
        return {"version": FORMAT_VERSION, "name": self.name, **self._definition()}

    @staticmethod
    def from_dict(stored: Mapping[str, Any]) -> "Space":
        """The space that `to_dict` described."""
        try:
            if stored["version"] > FORMAT_VERSION:
                raise PipeembError("This space was stored by a newer pipeemb. Upgrade pipeemb to read it.")
            kind = next(kind for kind in Space.__subclasses__() if kind._STORED_AS in stored)
            return kind._from_definition(stored, str(stored["name"]))
        except (KeyError, TypeError, AttributeError, StopIteration) as error:
            raise PipeembError(f"A stored space is damaged ({error!r}). Make its file again.") from None

    def portable_dict(self) -> dict[str, Any]:
        """`configspace_dict` for other tools, with its steps and branches in ConfigSpace's own terms."""
        return self.configspace_dict()

    def configspace(self) -> "ConfigurationSpace":
        """The space as a new ConfigurationSpace."""
        from ConfigSpace import ConfigurationSpace

        if (depth := nesting(self.configspace_dict())) > _DEEPEST_CONDITIONS:
            raise NotApplicable(
                f"The conditions of {self.name} nest {depth} deep, and ConfigSpace stalls on more than "
                f"{_DEEPEST_CONDITIONS}. Flatten them, or of a recursive grammar take space.shallow()."
            )
        with warnings.catch_warnings(action="ignore"):
            return ConfigurationSpace.from_serialized_dict(with_tuples(self.portable_dict()))

    def suggest(self, trial: Any) -> dict[str, Any]:
        """An Optuna trial's values of the active parameters, which `from_config` makes a pipeline of.

        Search a narrower space in a new study. Within the old one, CMA-ES and the GP sampler draw changed
        ranges at random, and a trial that draws a dropped choice is pruned, as are forbidden values.
        """
        return suggesting.suggest(self._outline, trial)

    @cached_property
    def _outline(self) -> suggesting.Outline:
        return suggesting.Outline(arguments_of(self.configspace_dict()))

    def shallow(self) -> "Space":
        """The part of a recursive grammar that a ConfigSpace can hold, and of any other space all of it."""
        return self

    def to_bnf(self) -> str:
        """The grammar as text, if one defines the space."""
        raise PipeembError(f"{self.name} is not defined by a grammar. Export it as ConfigSpace JSON.")

    def with_columns(self, columns: int) -> "Space":
        """The space with each share of features turned into a count out of `columns`."""
        raise PipeembError(f"{self.name} is not defined by a grammar, so it has no feature shares.")

    def adopt(self, pipeline: Pipeline) -> Pipeline:
        """This space's own copy of a pipeline, with its scales. Raises if the space lacks it."""
        require_pipeline(pipeline)
        return pipeline if pipeline.checked_by == self.key else self._checked(self._rebuild(pipeline))

    def parse(self, text: str) -> Pipeline:
        """Read `str(pipeline)` or `pipeline.text` back as a pipeline of this space."""
        return self.adopt(Pipeline.parse(text))

    def sample(
        self,
        n: int,
        seed: int = 0,
        stratified: bool = False,
        where: Callable[[Pipeline], bool] | None = None,
    ) -> list[Pipeline]:
        """`n` different pipelines that satisfy `where`, or all of them if there are fewer.

        Every pipeline of a finite space is equally likely; in an endless one, each choice is taken
        evenly. A stratified sample takes the predictors in turn, and each other choice evenly.
        """
        require(n, Integral, "The number of pipelines")
        require(seed, Integral, "The seed")
        if where is not None and not callable(where):
            raise PipeembError("`where` must be a function from a pipeline to True or False.")
        if n < 0:
            raise PipeembError(f"Cannot sample {n} pipelines. Ask for 0 or more.")
        rng, sieve = Random(int(seed)), sampling.Sieve(where)

        def stream() -> Iterator[Pipeline]:
            if stratified and self.predictors:
                yield from sampling.in_turn(lambda: self._draw(rng), self.predictors, sieve)
            elif stratified:
                yield from sieve.filter(iter(lambda: self._draw(rng), None))
            if self._endless or self._numbering() is None:
                yield from sieve.filter(iter(lambda: self._draw(rng), None))
            if numbering := self._numbering():
                count, unrank = numbering
                yield from sieve.filter(map(unrank, sampling.shuffled(count, rng)), patience=100_000)

        return list(map(self._checked, islice(stream(), n)))

    def neighbours(self, pipeline: Pipeline) -> list[Pipeline]:
        """The pipelines that differ in one choice. A new component comes with its default values."""
        made = self._decisions(pipeline)
        changed = (
            self._complete({**made, decision: other})
            for decision, value in made.items()
            for other in decision.domain.others(value)
        )
        return [other for other in dict.fromkeys(changed) if other is not None and other != pipeline]

    def mutate(self, pipeline: Pipeline, rng: Random) -> Pipeline:
        """A random pipeline that differs in one choice, or the same one if there is none."""
        made = self._decisions(pipeline)
        free = [decision for decision in made if decision.domain.count > 1]
        for _ in range(_MUTATION_TRIES if free else 0):
            decision = rng.choice(free)
            if other := self._complete({**made, decision: decision.domain.mutate(made[decision], rng)}, rng):
                return other
        return pipeline

    def resample(self, pipeline: Pipeline, rng: Random) -> Pipeline:
        """A random pipeline with the same components."""
        kept = {decision: made for decision, made in self._decisions(pipeline).items() if decision.structural}
        return next(filter(None, (self._complete(kept, rng) for _ in range(_MUTATION_TRIES))), pipeline)

    def _complete(self, made: Mapping[Decision, Any], rng: Random | None = None) -> Pipeline | None:
        def decide(decision: Decision) -> Any:
            if decision in made:
                return made[decision]
            return decision.domain.draw(rng) if rng else decision.domain.default

        return self._assemble(decide)

    def narrow(self, changes: Mapping[str, Any]) -> "Space":
        """The pipelines whose `params` obey every change. They keep their ids.

        A change gives a parameter a list of values to keep, or `(low, high)`. `"KNN.weights"` names one
        component's parameter, and `"weights"` that of every component. A step is named by its role, and
        `None` stands for leaving it out.
        """
        kept = read_changes(changes, self.parameters, self.name)
        smaller = self._revised(kept, self._derived_name("narrowed")) if kept else self
        if smaller is None:
            raise PipeembError(f"No pipeline of {self.name} obeys all of these changes. Keep more values.")
        return smaller

    def widen(self, changes: Mapping[str, tuple[float, float]]) -> "Space":
        """The space with these parameters reaching out to `(low, high)`. No pipeline is lost."""
        require(changes, Mapping, "The changes", 'Write them as in {"learning_rate": (0.001, 3)}.')
        wider = read_widening(changes, self.parameters, self.name)
        return (self._revised(wider, self._derived_name("widened")) if wider else None) or self

    def restrict(self, kept: Ranked | Iterable[str] | str) -> "Space":
        """The pipelines whose predictor, and every base learner inside it, is among those kept."""
        if changes := getattr(kept, "changes", None):  # a Culling that goes beyond predictors
            return self.narrow(changes)
        if not self.predictors:
            raise PipeembError(f"{self.name} has no predictor to cull by. Name one with --predictor.")
        given = kept.predictors if isinstance(kept, Ranked) else kept
        require(given, Iterable, "The predictors to keep", "Give a list of their names, or a Culling.")
        names = [given] if isinstance(given, str) else list(given)
        missing = [name for name in names if name not in self.predictors]
        if missing:
            raise unknown(f"predictor of {self.name}", ", ".join(map(str, missing)), self.predictors)
        if not names:
            raise PipeembError("No predictor was kept. Keep at least one.")
        bases = getattr(kept, "base_learners", None) if self.meta_predictors else None
        smaller = self._keep_over(names, bases) if bases else self._keep(set(names))
        if smaller is None and isinstance(kept, Ranked):
            smaller = self._keep_with_base_learner(names, kept.ranking)
        if smaller is None:
            raise PipeembError(
                f"No pipeline of {self.name} uses only {', '.join(names)}. Keep a base learner as well."
            )
        if lost := [name for name in names if name not in smaller.predictors]:
            note(f"No pipeline is left for {', '.join(lost)}: no base learner that it takes was kept.")
        return smaller

    def _keep_over(self, names: list[str], bases: Mapping[str, Sequence[str]]) -> "Space | None":
        """These predictors, where a meta-predictor also keeps its own `bases`."""

        def keep(owner: str) -> Revise:
            culled = set(self.predictors) - {*names, *bases.get(owner, ())}
            return lambda choice: [] if choice in culled else [choice]

        changes = {name: keep(name.rpartition(".")[0]) for name in self.parameters}
        return self._revised(changes, self._derived_name())

    def _keep_with_base_learner(self, names: list[str], ranking: Sequence[str]) -> "Space | None":
        for base in dict.fromkeys([*ranking, *self.predictors]):
            if base in self.predictors and base not in self.meta_predictors:
                smaller = self._keep({*names, base})
                if smaller is not None and set(names) & set(smaller.predictors):
                    note(f"Added {base}, the best-ranked base learner, as only meta-predictors were kept.")
                    return smaller
        return None

    def __iter__(self) -> Iterator[Pipeline]:
        numbering = None if self.size == math.inf else self._numbering()
        if numbering is None:
            raise PipeembError(f"{self.name} has endlessly many pipelines. Use sample() instead.")
        count, unrank = numbering
        pipelines = map(self._checked, map(unrank, range(count)))
        return pipelines if count == self.size else iter(dict.fromkeys(pipelines))

    def __contains__(self, pipeline: object) -> bool:
        try:
            return isinstance(pipeline, Pipeline) and bool(self.adopt(pipeline))
        except PipeembError:
            return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Space.from_dict, (self.to_dict(),)

    def __repr__(self) -> str:
        return f"<Space {self.name}: {len(self.predictors)} predictors>"

    def _checked(self, pipeline: Pipeline) -> Pipeline:
        """Mark a pipeline that this space has just built as its own."""
        object.__setattr__(pipeline, "checked_by", self.key)
        return pipeline

    def _derived_name(self, how: str = "culled") -> str:
        return f"{re.sub(r' [(](culled|narrowed|widened)[)]$', '', self.name)} ({how})"
