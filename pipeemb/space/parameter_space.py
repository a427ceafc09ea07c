"""The space that a ConfigSpace defines. Conditions give the nesting, and labels are `name=value`."""

import copy
import graphlib
import math
from collections.abc import Callable, Mapping
from functools import cached_property, lru_cache, partial
from heapq import heappop, heappush
from random import Random
from typing import Any, cast

from pipeemb.errors import NotApplicable, PipeembError, unknown
from pipeemb.pipeline import MAX_DEPTH, Node, Pipeline
from pipeemb.space import legacy
from pipeemb.space.base import Decision, Space, require_pipeline, require_values
from pipeemb.space.branches import Branches, hull, offers, overlap, stored
from pipeemb.space.choices import Domain, Revise, describe, listed, named, read_widening
from pipeemb.space.counting import assignments
from pipeemb.space.domains import Options, Range
from pipeemb.space.expressions import Expression
from pipeemb.space.helpers import A_NUMBER, Helpers, implied
from pipeemb.space.narrowing import narrowed
from pipeemb.space.parameters import (
    BRANCHES,
    GUESSED,
    MAX_PARAMETERS,
    NESTS_UNDER,
    OBJECTS,
    Clause,
    Parameter,
    configspace_document,
    in_words,
    read_clause,
    read_section,
)
from pipeemb.space.portable import portable, with_infinities

_REDRAWS = 20
_RESTARTS = 2_000
_MOST_REMEMBERED = 100_000

Values = dict[Parameter, Any]


class ParameterSpace(Space):
    _STORED_AS = "configspace"

    def __init__(self, document: Any, name: str, predictor: str | None = None) -> None:
        self.name = name
        self._read(copy.deepcopy(document))
        self._arrange()
        self._helpers = Helpers({p.name: p.offered for p in self._order})
        conditions = {item["child"]: item for item in self._condition_items}
        self._branches = Branches({p.name: p for p in self._order}, conditions)
        self._predictor = self._find_predictor(predictor)
        self.predictor_parameter = self._predictor.name if self._predictor else None
        indices = range(len(self._predictor.choices) if self._predictor else 0)
        self.predictors = [self._predictor.node(index).value for index in indices if self._predictor]
        self.meta_predictors = []
        self.roles = [parameter.name for parameter in self._listing if parameter not in self._conditions]
        for parameter in self._order:
            is_step = parameter not in self._conditions and bool(self._children[parameter])
            parameter.structural = bool(parameter.choices) and (is_step or parameter is self._predictor)

    def _read(self, document: Any) -> None:
        if not isinstance(document, Mapping) or not document.get("hyperparameters"):
            raise PipeembError(
                f"{self.name}: it lists no 'hyperparameters'. Give a space saved by ConfigSpace."
            )
        entries = list(read_section(document, "hyperparameters", self.name, Parameter))
        if len(entries) > MAX_PARAMETERS:
            raise PipeembError(f"{self.name}: a space may have {MAX_PARAMETERS:,} parameters. Remove some.")
        self._parameters: dict[str, Parameter] = {parameter.name: parameter for parameter in entries}
        if len(self._parameters) < len(entries):
            twice = next(
                parameter.name for parameter in entries if self._parameters[parameter.name] is not parameter
            )
            raise PipeembError(f"{self.name}: two parameters are named {twice!r}. Rename one.")
        self._conditions: dict[Parameter, Clause] = {}

        children = read_section(
            document, "conditions", self.name, lambda item: self._parameters[item["child"]]
        )
        conditional = {child.name: child.choices for child in children} if legacy.is_old(document) else {}

        def add_condition(item: Any) -> Any:
            item = legacy.current_condition(item, conditional)
            if (child := self._parameters[item["child"]]) in self._conditions:
                raise ValueError("it is a second condition on one parameter, which needs AND or OR")
            self._conditions[child] = read_clause(item, self._parameters)
            return item

        self._condition_items = list(read_section(document, "conditions", self.name, add_condition))
        self._forbidden: list[Clause] = list(
            read_section(document, "forbiddens", self.name, lambda item: read_clause(item, self._parameters))
        )

        def branching(item: Any) -> list[Parameter]:
            whens = [when for _, when in self._parameters[item["name"]].branches if when]
            return [parent for when in whens for parent in read_clause(when, self._parameters).parameters]

        above = read_section(document, "hyperparameters", self.name, branching)
        self._branching = dict(zip(entries, above, strict=True))
        self._forbidden_items = list(
            read_section(document, "forbiddens", self.name, legacy.current_forbidden)
        )

    def _arrange(self) -> None:
        """Order the parameters by depth and name, so that parents come first however they were listed."""
        kept = {
            child: [self._parameters[name] for name in child.nests_under if name in self._parameters]
            for child in self._parameters.values()
        }
        parents = {child: list(former) for child, former in kept.items()}
        for child, condition in self._conditions.items():
            parents[child] += condition.parameters
        self._listing = self._by_depth(parents)
        self._order = self._by_depth({child: own + self._branching[child] for child, own in parents.items()})
        self._rank = {parameter: rank for rank, parameter in enumerate(self._order)}
        listed_at = {parameter: rank for rank, parameter in enumerate(self._listing)}
        # A parameter hangs under the first of these that is active.
        self._nesting = {
            child: kept[child] or sorted(own, key=listed_at.__getitem__, reverse=True)
            for child, own in parents.items()
        }
        self._children: dict[Parameter, list[Parameter]] = {parameter: [] for parameter in self._order}
        self._forbidding: dict[Parameter, list[Clause]] = {parameter: [] for parameter in self._order}
        for child, condition in self._conditions.items():
            for parent in condition.parameters:
                self._children[parent].append(child)
        for clause in self._forbidden:
            for parameter in clause.parameters:
                self._forbidding[parameter].append(clause)
        self._first = [
            self._rank[p] for p in self._order if p not in self._conditions or self._conditions[p].holds({})
        ]
        self._opened: dict[tuple[Parameter, Any], list[int]] = {}

    def _by_depth(self, parents: Mapping[Parameter, list[Parameter]]) -> list[Parameter]:
        depth: dict[Parameter, int] = {}
        try:
            for parameter in graphlib.TopologicalSorter(parents).static_order():
                depth[parameter] = 1 + max((depth[parent] for parent in parents[parameter]), default=-1)
        except graphlib.CycleError as error:
            cycle = ", ".join(parameter.name for parameter in error.args[1][1:])
            raise PipeembError(f"{self.name}: the conditions on {cycle} form a cycle. Remove one.") from None
        if max(depth.values()) >= MAX_DEPTH:
            raise PipeembError(f"{self.name}: conditions may nest {MAX_DEPTH} deep. Flatten them.")
        return sorted(depth, key=lambda parameter: (depth[parameter], parameter.name))

    def _find_predictor(self, name: str | None) -> Parameter | None:
        entries = [parameter for parameter in self._listing if parameter.choices]
        if name is not None:
            if self._parameters.get(name) not in entries:
                raise unknown("categorical parameter", name, (parameter.name for parameter in entries))
            return self._parameters[name]
        below: dict[Parameter, set[Parameter]] = {}
        for parameter in reversed(self._order):
            below[parameter] = set(self._children[parameter]).union(
                *map(below.__getitem__, self._children[parameter])
            )
        candidates = [parameter for parameter in entries if below[parameter] and parameter.kind != "ordinal"]
        return max(candidates, key=lambda parameter: len(below[parameter]), default=None)

    def _may_open(self, parameter: Parameter, value: Any) -> list[int]:
        """Ranks of the children that this value can activate; spares a look at all of a parent's children."""
        key = parameter, value if parameter.choices else None
        if key not in self._opened:
            self._opened[key] = [
                self._rank[child]
                for child in self._children[parameter]
                if not parameter.choices
                or len(self._conditions[child].parameters) > 1
                or self._conditions[child].holds({parameter: value})
            ]
        return self._opened[key]

    def _walk(self, decide: Callable[[Parameter, Values], Any], tries: int = 1) -> Values | Clause:
        """Decide each active parameter, parents first. Ends early with a clause that forbids the values."""
        values: Values = {}
        pending, last = list(self._first), -1
        while pending:
            if (rank := heappop(pending)) == last:
                continue
            parameter, last = self._order[rank], rank
            if parameter in self._conditions and not self._conditions[parameter].holds(values):
                continue
            for left in reversed(range(tries)):
                if (value := decide(parameter, values)) is None:
                    return Clause((parameter,), lambda _: True)
                values[parameter] = value
                broken = [clause for clause in self._forbidding[parameter] if clause.holds(values)]
                if not broken:
                    break
                if not left:
                    return broken[0]
            for child in self._may_open(parameter, values[parameter]):
                heappush(pending, child)
        return values

    def _pipeline(self, values: Values) -> Pipeline:
        below: dict[Parameter | None, list[Node]] = {}
        for parameter in reversed(values):
            node = parameter.node(values[parameter])
            if parameter in below:
                node = node._replace(children=_by_name(below[parameter]))
            parent = next((p for p in self._nesting[parameter] if p in values), None)
            below.setdefault(parent, []).append(node)
        chosen = self._predictor.node(values[self._predictor]).value if self._predictor in values else None
        return Pipeline(_by_name(below[None]), chosen)

    def _assemble(self, decide: Callable[[Decision], Any]) -> Pipeline | None:
        def within_branch(parameter: Parameter, values: Values) -> Any:
            value = decide(parameter)
            if parameter not in self._branches.limited:
                return value
            if offers(domain := self._branches.given(parameter, values), parameter.decode(value)):
                return value
            if isinstance(domain, Range):
                return parameter.encode(domain.default)
            return parameter.encode(domain[0]) if domain else None

        values = self._walk(within_branch)
        return None if isinstance(values, Clause) else self._pipeline(values)

    def _draw(self, rng: Random) -> Pipeline:
        def draw(parameter: Parameter, values: Values) -> Any:
            if parameter not in self._branches.limited:
                return parameter.domain.draw(rng)
            if isinstance(domain := self._branches.given(parameter, values), Range):
                return parameter.encode(domain.draw(rng))
            return parameter.encode(rng.choice(domain)) if domain else None

        for _ in range(_RESTARTS):
            values = self._walk(draw, _REDRAWS)
            if not isinstance(values, Clause):
                return self._pipeline(values)
        raise PipeembError(
            f"{self.name}: its forbidden clauses leave next to nothing. Remove choices instead."
        )

    def _check(self, given: Mapping[str, Any], read: Callable[[Parameter, Any], Any]) -> Values:
        def decide(parameter: Parameter, _: Values) -> Any:
            if parameter.name not in given:
                raise self._outside(f"{parameter.name!r} is active but has no value")
            if (value := read(parameter, given[parameter.name])) is None:
                raise self._outside(
                    f"{parameter.name!r} is {given[parameter.name]}, not {describe(parameter.offered)}"
                )
            return value

        values = {p: decide(p, {}) for p in self._order} if self._is_flat else self._walk(decide)
        if isinstance(values, Clause):
            shown = " with ".join(f"{p.name}={given[p.name]}" for p in values.parameters if p.name in given)
            raise self._outside(f"{shown} is forbidden")
        if len(values) < len(given):
            extra = next(name for name in given if self._parameters.get(name) not in values)
            known = extra in self._parameters
            raise self._outside(
                f"{extra!r} is set but inactive" if known else f"it has no parameter {extra!r}"
            )
        return values

    @cached_property
    def _is_flat(self) -> bool:
        return not self._conditions and not any(self._forbidding.values())

    def _outside(self, cause: str) -> PipeembError:
        return PipeembError(f"A pipeline is not in the space {self.name}: {cause}.")

    def _decisions(self, pipeline: Pipeline) -> dict[Any, Any]:
        require_pipeline(pipeline)
        return self._check({node.name: node.value for node in pipeline.walk()}, Parameter.from_text)

    def _rebuild(self, pipeline: Pipeline) -> Pipeline:
        return self._pipeline(self._decisions(pipeline))

    def __contains__(self, pipeline: object) -> bool:
        try:
            return isinstance(pipeline, Pipeline) and bool(self._decisions(pipeline))
        except PipeembError:
            return False

    def from_config(self, values: Mapping[str, Any]) -> Pipeline:
        require_values(values)
        given = self._helpers.unfold(implied(p.item for p in self._order) | dict(values))
        return self._checked(self._pipeline(self._check(given, Parameter.encode)))

    def to_config(self, pipeline: Pipeline) -> dict[str, Any]:
        return {p.name: p.decode(value) for p, value in self._decisions(pipeline).items()}

    @property
    def parameters(self) -> dict[str, Domain]:
        return self._helpers.fold_domains({p.name: p.offered for p in self._listing})

    def params(self, pipeline: Pipeline) -> dict[str, Any]:
        return dict(self._remembered_params(self.adopt(pipeline)))

    @cached_property
    def _remembered_params(self) -> Callable[[Pipeline], dict[str, Any]]:
        """A map asks for those of its references again and again."""
        return lru_cache(_MOST_REMEMBERED)(self._params)

    def _params(self, pipeline: Pipeline) -> dict[str, Any]:
        own = ((self._parameters[node.name], node.value) for node in pipeline.walk())
        values = {p: p.from_text(text) for p, text in own}
        params = {p.name: p.decode(value) for p, value in values.items()}
        for parameter in self._with_counts.intersection(values):
            if _has_counts(self._branches.given(parameter, values)) and params[parameter.name] % 1 == 0:
                params[parameter.name] = int(params[parameter.name])
        return self._helpers.fold(params)

    @cached_property
    def _with_counts(self) -> set[Parameter]:
        """The ranges of fractions that are counts in some branch."""
        fractions = (p for p in self._branches.limited if p.kind.endswith("float"))
        return {p for p in fractions if any(_has_counts(branch.domain) for branch in self._branches.of(p))}

    def _declared(self, name: str) -> dict[str, Any]:
        own = self._parameters[self._helpers.numbers.get(name, name)]
        branches = self._branches.of(own)
        condition = next((item for item in self._condition_items if item["child"] == name), None)
        return {
            "grid": own.grid,
            "guessed": GUESSED in own.meta,
            "branches": {in_words(each.when): each.domain for each in branches if each.when and each.domain},
            "active_where": in_words(condition) if condition else "",
        }

    @cached_property
    def vocabulary(self) -> list[tuple[str, Node]]:
        return [
            ("", parameter.node(value))
            for parameter in self._listing
            for value in (range(len(parameter.choices)) if parameter.choices else [parameter.domain.default])
        ]

    @cached_property
    def _assignments(self) -> Expression | None:
        if self._endless:
            return None
        return assignments(self._order, self._conditions, self._forbidden + self._branches.exclusions())

    @property
    def size(self) -> int | float:
        if self._endless:
            return math.inf
        if self._assignments is None:
            raise NotApplicable(
                f"{self.name} cannot be counted: its clauses tie too many parameters together."
            )
        return self._assignments.count

    def _numbering(self) -> tuple[int, Callable[[int], Pipeline]] | None:
        if (expression := self._assignments) is None:
            return None

        def unrank(index: int) -> Pipeline:
            nodes: list[Node] = []
            expression.unrank(index, nodes)
            return self.adopt(Pipeline(tuple(nodes), None))

        return expression.count, unrank

    def widen(self, changes: Mapping[str, tuple[float, float]]) -> Space:
        wider = super().widen(changes)
        spans = {
            name: span for key, span in changes.items() for name in named(key, self.parameters, self.name)
        }
        spans = {self._helpers.numbers.get(name, name): span for name, span in spans.items()}
        if not any(self._parameters[name].branches for name in spans):
            return wider
        document = wider.configspace_dict()
        for item in document["hyperparameters"]:
            if (name := item["name"]) in spans and (own := Parameter(item)).branches:
                drawn = self._branches.whole(self._parameters[name])
                item["meta"][BRANCHES] = _widened_branches(own, drawn, spans[name])
        return ParameterSpace(document, wider.name, self.predictor_parameter)

    def _revised(self, changes: Mapping[str, Revise], name: str) -> Space | None:
        domains: dict[Parameter, Domain] = {}
        for key, revise in changes.items():
            parameter = self._parameters[key]
            number = self._parameters[self._helpers.numbers[key]] if key in self._helpers.numbers else None
            numbers = _revised_domain(number, revise) if number else None
            if number and numbers:
                domains[number] = numbers
            own = revise if numbers is None else partial(_beside_numbers, revise, bool(numbers))
            domains[parameter] = _revised_domain(parameter, own)
        return self._with_domains(domains, name)

    def _with_domains(self, domains: Mapping[Parameter, Domain], name: str) -> "ParameterSpace | None":
        document = self.configspace_dict()
        for parameter, domain in domains.items():
            if not domain:
                if parameter not in self._conditions:
                    return None
                raise PipeembError(f"The changes to {parameter.name} leave it no value. Keep at least one.")
        document = narrowed(document, self._parameters, domains)
        left = {item["name"] for item in document["hyperparameters"]}
        predictor = self.predictor_parameter if self.predictor_parameter in left else None
        smaller = ParameterSpace(document, name, predictor)
        nesting = {p.name: [up.name for up in ups if up.name in left] for p, ups in self._nesting.items()}
        if any([up.name for up in ups] != nesting[p.name] for p, ups in smaller._nesting.items()):
            for item in document["hyperparameters"]:
                meta = item.get("meta") if isinstance(item.get("meta"), dict) else {}
                item["meta"] = {**meta, NESTS_UNDER: nesting[item["name"]]}
            smaller = ParameterSpace(document, name, predictor)
        try:
            return smaller if smaller.default else None
        except PipeembError:  # all that is left is forbidden
            return None

    def _keep(self, predictors: set[str], any_base_learner: bool = False) -> Space | None:
        assert self._predictor
        named = zip(self.predictors, self._predictor.choices, strict=True)
        kept = [choice for name, choice in named if name in predictors]
        return self._with_domains({self._predictor: kept}, self._derived_name())

    def with_structure(self, pipeline: Pipeline) -> Space:
        chosen = self._decisions(pipeline).items()
        domains = {p: [p.decode(value)] for p, value in chosen if p.structural}
        return self._with_domains(domains, self._derived_name()) or self

    def configspace_dict(self) -> dict[str, Any]:
        items = [parameter.item for parameter in self._order]
        if isinstance(self._walk(lambda parameter, _: parameter.domain.default), Clause):
            # ConfigSpace refuses a forbidden default, which culling the default's choice can leave behind.
            legal = self._decisions(self.default)
            items = [
                {**p.item, "default_value": p.decode(legal[p])}
                if p in legal and p.domain != Options(1)
                else p.item
                for p in self._order
            ]
        conditions = sorted(self._condition_items, key=lambda item: item["child"])
        return configspace_document(self.name, items, conditions, self._forbidden_items)

    def portable_dict(self) -> dict[str, Any]:
        document = self.configspace_dict()
        if self._branches.limited:
            document = ParameterSpace(portable(document), self.name).configspace_dict()
        return with_infinities(document)

    def _identity(self) -> dict[str, Any]:
        definition = self._definition()
        items = {item["name"]: item for item in definition["configspace"]["hyperparameters"]}
        for item in items.values():
            if isinstance(meta := item.get("meta"), dict) and meta.keys() & {BRANCHES, OBJECTS}:
                item["meta"] = {key: meta[key] for key in meta.keys() - {BRANCHES, OBJECTS}}
                if not item["meta"]:
                    del item["meta"]
        definition["configspace"]["hyperparameters"] = [items[p.name] for p in self._listing]
        return definition

    def _definition(self) -> dict[str, Any]:
        return {
            "configspace": {**self.configspace_dict(), "name": None},
            "predictor": self.predictor_parameter,
        }

    @classmethod
    def _from_definition(cls, stored: Mapping[str, Any], name: str) -> Space:
        return cls(stored["configspace"], name, stored["predictor"])


def _has_counts(domain: Domain) -> bool:
    return domain.integer if isinstance(domain, Range) else all(type(value) is int for value in domain)


def _widened_branches(parameter: Parameter, drawn: Domain, span: tuple[float, float]) -> list[Any]:
    """Only the branches that reach an end of what is `drawn` go beyond it."""
    revise = read_widening({parameter.name: span}, {parameter.name: drawn}, parameter.name)[parameter.name]
    branches = []
    for domain, when in parameter.branches:
        parts = [part for choice in listed(overlap(domain, drawn)) for part in revise(choice)]
        branches.append(stored(hull([parts]), when))
    return branches


def _beside_numbers(revise: Revise, any_left: bool, choice: Any) -> list[Any]:
    return ([choice] if any_left else []) if choice == A_NUMBER else revise(choice)


def _revised_domain(parameter: Parameter, revise: Revise) -> Domain:
    parts = [part for choice in listed(parameter.offered) for part in revise(choice)]
    if not any(isinstance(part, Range) for part in parts):
        return parts
    if parts[1:]:
        raise PipeembError(
            f"{parameter.name} cannot be {describe(parts)} in a ConfigSpace. Give one (low, high), or values."
        )
    return cast(Range, parts[0])


def _by_name(nodes: list[Node]) -> tuple[Node, ...]:
    return tuple(sorted(nodes, key=lambda node: node.name))
