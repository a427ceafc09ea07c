"""The space that a grammar defines."""

import math
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from functools import cached_property, lru_cache
from numbers import Integral
from random import Random
from typing import Any

from pipeemb.errors import NotApplicable, PipeembError, require, unknown
from pipeemb.pipeline import Node, Pipeline
from pipeemb.space import grammar, rewriting, slots
from pipeemb.space.base import Decision, Space, require_pipeline, require_values
from pipeemb.space.bnf import read_bnf, write_bnf
from pipeemb.space.choices import Domain, Revise, is_number, typed
from pipeemb.space.compiler import compile_rules
from pipeemb.space.domains import Options, Range
from pipeemb.space.expressions import Decide, all_makers, outermost
from pipeemb.space.naming import Names
from pipeemb.space.nesting import nesting
from pipeemb.space.parameters import configspace_document
from pipeemb.space.revising import revised

_AMBIGUITY_PROBES = 500
_MOST_LISTED = 200_000
_SHALLOW, _FEW_PARAMETERS = 8, 200  # ConfigSpace builds such a space in a fraction of a second


class GrammarSpace(Space):
    _STORED_AS = "grammar"

    def __init__(
        self, rules: grammar.Rules, name: str, predictor: str | None = None, recursion: int | None = None
    ) -> None:
        self.name, self._rules, self._predictor_rule = name, rules, predictor
        root, self._recursion = compile_rules(rules, name, recursion)
        if root is None:
            raise PipeembError(
                f"{name}: every pipeline nests too deeply. Give its rules shorter alternatives."
            )
        self._root, self.is_recursive = root, self._recursion > 0
        if predictor is not None and predictor not in rules:
            raise unknown("rule", predictor, rules)
        self.predictors = rewriting.last_terminals(rules, predictor or next(iter(rules)))
        self._learners = set(self.predictors)
        self.roles = list(dict.fromkeys(maker.name for maker in outermost(root)))

    @cached_property
    def meta_predictors(self) -> list[str]:  # type: ignore[override]
        holders = {
            maker.node.value
            for maker in {maker for _, maker in all_makers(self._root)}
            if maker.node.value in self._learners
            and any(inner.node.value in self._learners for _, inner in all_makers(maker.body))
        }
        return [name for name in self.predictors if name in holders]

    @cached_property
    def vocabulary(self) -> list[tuple[str, Node]]:
        return list(dict.fromkeys((parent, maker.node) for parent, maker in all_makers(self._root)))

    @cached_property
    def _names(self) -> Names:
        return Names(self._root)

    @property
    def parameters(self) -> dict[str, Domain]:
        return {name: copy(domain) for name, domain in self._names.domains.items()}

    def params(self, pipeline: Pipeline) -> dict[str, Any]:
        return self._names.params(self.adopt(pipeline).steps)

    @property
    def _endless(self) -> bool:
        return self.is_recursive or super()._endless

    @cached_property
    def size(self) -> int | float:
        if self._endless:
            return math.inf
        repeated = self._derived_twice()
        if repeated is None:
            return self._root.count
        if self._root.count <= _MOST_LISTED:
            return len({self._unrank(index).id for index in range(self._root.count)})
        raise NotApplicable(
            f"{self.name} cannot be counted: it derives {repeated} in two ways. Remove one of them."
        )

    def _derived_twice(self) -> Pipeline | None:
        """Ambiguity cannot be decided in general, so look for it among random derivations."""
        rng = Random(0)
        for _ in range(_AMBIGUITY_PROBES):
            decisions = tuple(value for _, value in slots.walk(self._slots, lambda s: s.domain.draw(rng)))
            pipeline = self._replay(decisions)
            if self._derivation(pipeline) != decisions:
                return pipeline
        return None

    def _pipeline(self, steps: list[Node]) -> Pipeline:
        nodes: Iterable[Node] = steps[-1:]
        if self._predictor_rule:
            nodes = (node for step in reversed(steps) for node in step.walk())
        return Pipeline(tuple(steps), next((n.value for n in nodes if n.value in self._learners), None))

    def _build(self, decide: Decide) -> Pipeline:
        steps: list[Node] = []
        self._root.build(decide, steps)
        return self._pipeline(steps)

    def _replay(self, decisions: Iterable[Any]) -> Pipeline:
        remaining = iter(decisions)
        return self._build(lambda _: next(remaining))

    def _draw(self, rng: Random) -> Pipeline:
        return self._build(lambda domain: domain.draw(rng))

    def _unrank(self, index: int) -> Pipeline:
        steps: list[Node] = []
        self._root.unrank(index, steps)
        return self._pipeline(steps)

    def _numbering(self) -> tuple[int, Callable[[int], Pipeline]] | None:
        return None if super()._endless else (self._root.count, self._unrank)

    def _match(self, pipeline: Pipeline) -> tuple[Any, ...] | None:
        return self._root.match(pipeline.steps, 0, {}).get(len(pipeline.steps))

    def __contains__(self, pipeline: object) -> bool:
        return isinstance(pipeline, Pipeline) and self._match(pipeline) is not None

    def _derivation(self, pipeline: Pipeline) -> tuple[Any, ...]:
        require_pipeline(pipeline)
        decisions = self._match(pipeline)
        if decisions is None:
            raise PipeembError(f"{pipeline} is not in the space {self.name}: {self._misfit(pipeline)}.")
        return decisions

    def _misfit(self, pipeline: Pipeline) -> str:
        nodes, makers, owner = pipeline.steps, outermost(self._root), "it"
        while node := next((n for n in nodes if not any(m.match([n], 0, {}) for m in makers)), None):
            same = [maker for maker in makers if maker.node.value == node.value and maker.nested]
            if not same:
                return f"{owner} has no {node.name}{'=' if node.name else ''}{node.value}"
            nodes, makers, owner = node.children, outermost(same[0].body), node.value
        if owner == "it":
            return f"its steps are {', '.join(filter(None, self.roles))}"
        return f"{owner} takes {', '.join(dict.fromkeys(maker.name or maker.node.value for maker in makers))}"

    def _rebuild(self, pipeline: Pipeline) -> Pipeline:
        return self._replay(self._derivation(pipeline))

    @cached_property
    def _slots(self) -> list[slots.Slot]:
        return slots.slots_of(self._root, self._learners)

    def _decisions(self, pipeline: Pipeline) -> dict[Any, Any]:
        remaining = iter(self._derivation(pipeline))
        return dict(slots.walk(self._slots, lambda _: next(remaining)))

    def _assemble(self, decide: Callable[[Decision], Any]) -> Pipeline:
        return self._replay(value for _, value in slots.walk(self._slots, decide))

    @cached_property
    def _layout(self) -> tuple[dict[Any, str], list[dict[str, Any]]]:
        return slots.name_slots(self._slots, self.name)

    def configspace_dict(self) -> dict[str, Any]:
        names, conditions = self._layout
        parameters = [slots.describe(slot, name) for slot, name in names.items()]
        # The grammar travels with its export, so that runs on it come back as the same pipelines.
        parameters[0]["meta"] = {"pipeemb": self.to_dict()}
        return configspace_document(self.name, parameters, conditions, [])

    def to_config(self, pipeline: Pipeline) -> dict[str, Any]:
        names, _ = self._layout
        return {
            names[slot]: slot.tokens[value] if isinstance(slot.domain, Options) else value
            for slot, value in self._decisions(pipeline).items()
        }

    def from_config(self, values: Mapping[str, Any]) -> Pipeline:
        require_values(values)
        names, _ = self._layout
        given = dict(values)

        def decide(slot: Any) -> Any:
            name = names[slot]
            if name not in given:
                raise PipeembError(f"The configuration lacks {name!r}, which is active in {self.name}.")
            value = given.pop(name)
            if isinstance(slot.domain, Range):
                # Rounded, as a trip through ConfigSpace's vectors changes the last digits.
                number = slot.domain.read(value)
                if number is not None:
                    return number if slot.domain.integer else slot.domain.read(f"{number:.10g}")
            elif str(value) in slot.tokens:
                return slot.tokens.index(str(value))
            elif is_number(value):  # a table may have turned 1.0 into 1, or 0.00001 into 1e-05
                for index, token in enumerate(map(typed, slot.tokens)):
                    if is_number(token) and token == value:
                        return index
            raise PipeembError(f"{name!r} cannot be {value!r} in {self.name}.")

        pipeline = self._assemble(decide)
        if given:
            raise PipeembError(
                f"The configuration sets {next(iter(given))!r}, which is not active in {self.name}."
            )
        return self._checked(pipeline)

    def _derive(self, rules: grammar.Rules, name: str) -> "GrammarSpace":
        predictor = self._predictor_rule
        if predictor is not None:  # a copy of the rule may have taken its place
            predictor = next((rule for rule in rules if f".{rule}".endswith(f".{predictor}")), None)
        return GrammarSpace(rules, name, predictor, self._recursion if grammar.recursive(rules) else None)

    def _without(self, rules: grammar.Rules, predictors: set[str], base_learners: set[str]) -> grammar.Rules:
        if self._predictor_rule:  # it can stand at any depth
            return rewriting.without(rules, None, predictors)
        return rewriting.without(rules, predictors, base_learners)

    def _keep(self, predictors: set[str], any_base_learner: bool = False) -> Space | None:
        culled = self._learners - predictors
        rules = self._without(self._rules, culled, set() if any_base_learner else culled)
        return self._derive(rules, self._derived_name()) if rules else None

    def _revised(self, changes: Mapping[str, Revise], name: str) -> Space | None:
        rules = revised(self._rules, self._names, changes)
        return self._derive(rules, name) if rules else None

    def with_structure(self, pipeline: Pipeline) -> Space:
        pipeline = self.adopt(pipeline)
        makers = outermost(self._root)
        steps = [next(maker for maker in makers if maker.match([step], 0, {})) for step in pipeline.steps]
        rules = rewriting.with_steps(self._rules, [(step.name, step.written) for step in steps])
        holders = pipeline.steps if self._predictor_rule else pipeline.steps[-1:]
        unused = self._learners - {node.value for step in holders for node in step.walk()}
        return self._derive(self._without(rules, unused, unused), self._derived_name())

    def with_columns(self, columns: int) -> Space:
        require(columns, Integral, "The number of columns")
        if columns < 1:
            raise PipeembError(f"A dataset cannot have {columns} columns. Give 1 or more.")
        return self._derive(rewriting.with_counts(self._rules, columns), f"{self.name} ({columns} columns)")

    def shallow(self) -> Space:
        found: Space | None = None
        for recursion in range(1, self._recursion + 1):
            try:
                deeper = GrammarSpace(self._rules, self.name, self._predictor_rule, recursion)
                document = deeper.configspace_dict()
            except PipeembError:  # no pipeline is so shallow, or the parameters are too many
                continue
            if found and (nesting(document) > _SHALLOW or len(document["hyperparameters"]) > _FEW_PARAMETERS):
                break
            found = deeper
        return found if found and found.key != self.key else self

    def to_bnf(self) -> str:
        return write_bnf(self._rules)

    def _definition(self) -> dict[str, Any]:
        return {"grammar": self.to_bnf(), "predictor": self._predictor_rule, "recursion": self._recursion}

    @classmethod
    def _from_definition(cls, stored: Mapping[str, Any], name: str) -> Space:
        return read_grammar(stored["grammar"], name, name, stored["predictor"], stored["recursion"] or None)


@lru_cache(maxsize=64)
def read_grammar(text: str, source: str, name: str, predictor: str | None, recursion: int | None) -> Space:
    return GrammarSpace(read_bnf(text, source), name, predictor, recursion)
