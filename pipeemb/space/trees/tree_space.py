"""The space that a run's trees imply: every tree of their components, sampled near those that were tried."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import asdict
from functools import cached_property
from random import Random
from typing import Any, NoReturn

from pipeemb.errors import NotApplicable, PipeembError
from pipeemb.pipeline import MAX_DEPTH, Node, Pipeline
from pipeemb.space.base import Space
from pipeemb.space.choices import Domain, Revise, bounds, is_finite, listed, typed
from pipeemb.space.domains import Range, ranks
from pipeemb.space.trees.anatomy import CONSTANT, anatomy, is_free_setting, is_setting, setting_name
from pipeemb.space.trees.census import ROOT, SIZE, Census, examples_of
from pipeemb.space.trees.variation import Parts, whole

_TRIES = 20
_ANOTHER_EDIT = 0.5
_NEIGHBOURS = 50


class TreeSpace(Space):
    """A setting may take any value, also one that was not seen, unless the space was narrowed there."""

    _STORED_AS = "trees"

    def __init__(self, examples: Sequence[Pipeline], name: str) -> None:
        self.name, self._census = name, Census(examples)
        self._values: dict[tuple[str, str, str], Node] = {}
        self._examples = [self._rebuild_freely(tree.steps) for tree in examples]
        self._texts = [tree.text for tree in examples]
        self._limits: dict[str, Domain] = {}
        self._wider: dict[str, Domain] = {}
        self._allowed = self._examples
        self.predictors, self.meta_predictors, self.roles = self._census.roots, [], [ROOT]

    @classmethod
    def of(cls, trees: Iterable[Pipeline], name: str) -> "TreeSpace":
        return cls(examples_of(trees), name)

    @property
    def examples(self) -> list[Pipeline]:
        """The trees that were tried, or of very many a sample."""
        return list(map(self._checked, map(copy, self._allowed)))

    @property
    def components(self) -> list[str]:
        """The commonest first."""
        return [name for name in self._census.components if True in listed(self.parameters[name])]

    @property
    def size(self) -> float:
        return float("inf")

    @property
    def _endless(self) -> bool:
        return True

    @cached_property
    def vocabulary(self) -> list[tuple[str, Node]]:
        found: dict[tuple[str, str, str], Node] = {}
        pending = [("", step) for tree in self._examples for step in tree.steps]
        for parent, node in pending:
            key = parent, node.name, "" if node.ranged else node.value
            if key not in found:
                found[key] = node._replace(children=())
            pending += [(node.value, child) for child in node.children]
        return [(key[0], node) for key, node in found.items()]

    @property
    def parameters(self) -> dict[str, Domain]:
        return self._census.domains | self._wider | self._limits

    def _declared(self, name: str) -> dict[str, Any]:
        is_link = name in self._census.links.values()
        is_component = name in self._census.components and name not in self._census.settings
        return {"presence": is_link or is_component, "derived": is_link or name == SIZE}

    def params(self, pipeline: Pipeline) -> dict[str, Any]:
        return self._params(self.adopt(pipeline))

    def _params(self, pipeline: Pipeline) -> dict[str, Any]:
        root, components, links, settings = anatomy(pipeline)
        named = self._census.links
        found: dict[str, Any] = {} if root is None else {ROOT: root}
        found |= dict.fromkeys([*components, *(named[link] for link in links if link in named)], True)
        found[SIZE] = len(components)
        repeats: dict[str, int] = {}
        for name, text in (each for each in settings if each[0] != CONSTANT):
            repeats[name] = count = repeats.get(name, 0) + 1
            found[name if count == 1 else f"{name}#{count}"] = typed(text)
        return found

    def _rebuild(self, pipeline: Pipeline) -> Pipeline:
        own = self._rebuild_freely(pipeline.steps)
        lacking = (name for name in anatomy(own).components if name not in self._census.components)
        if reason := next((f"it has no component {name}" for name in lacking), None) or self._breach(own):
            raise PipeembError(f"{str(pipeline)[:300]} is not in the space {self.name}: {reason}.")
        return own

    def _rebuild_freely(self, steps: tuple[Node, ...]) -> Pipeline:
        return _pipeline(
            tuple(
                self._value("", step) if is_free_setting(step, steps) else self._component(step, False)
                for step in steps
            )
        )

    def _component(self, node: Node, keyed: bool) -> Node:
        children = [
            self._value(node.value, child) if is_setting(child) else self._component(child, bool(child.name))
            for child in node.children
        ]
        return Node(node.name, node.value, tuple(children), keyed=keyed)

    def _value(self, owner: str, node: Node) -> Node:
        """The node with its place on its setting's scale, which no narrowing changes."""
        key = owner, node.name, node.value
        if key not in self._values:
            name, value = setting_name(owner, node), typed(node.value)
            scale, position = self._scale(name), None
            if scale and is_finite(value):
                position = scale.position(min(max(value, scale.low), scale.high))
            elif is_finite(value):
                position = ranks(list(map(str, listed(self._census.settings.get(name, []))))).get(str(value))
            ranged = scale is not None and position is not None
            self._values[key] = Node(node.name, node.value, (), position, ranged, keyed=bool(node.name))
        return self._values[key]

    def _scale(self, name: str) -> Range | None:
        first = listed(self._census.settings.get(name, [None]))[0]
        return first if isinstance(first, Range) else None

    def _breach(self, pipeline: Pipeline) -> str | None:
        """What a narrowing has ruled out of this pipeline."""
        if not self._limits:
            return None
        absent = {name: False for name in self._limits if self.dimensions[name].presence}
        for name, value in (absent | self._params(pipeline)).items():
            domain = self._limits.get(name) or self._limits.get(name.rpartition("#")[0])
            if domain and not _holds(domain, value):
                return f"{name} cannot be {value}"
        return None

    @cached_property
    def _parts(self) -> Parts:
        def vary(owner: str, node: Node, rng: Random) -> Node:
            scale = self._scale(setting_name(owner, node))
            assert scale is not None
            moved = scale.mutate(scale.at(node.position or 0), rng)
            return self._value(owner, Node(node.name, scale.text(moved)))

        return Parts(self._allowed, vary)

    @cached_property
    def _by_root(self) -> list[list[Pipeline]]:
        groups: dict[str | None, list[Pipeline]] = {}
        for tree in self._allowed:
            groups.setdefault(tree.predictor, []).append(tree)
        return list(groups.values())

    def _draw(self, rng: Random) -> Pipeline:
        """A tried tree after an edit or a few. Half of the draws take the roots evenly, as some are rare."""
        tree = rng.choice(rng.choice(self._by_root) if rng.random() < 0.5 else self._allowed)
        tree = self._changed(tree, self._parts.edited, rng)
        while rng.random() < _ANOTHER_EDIT:
            tree = self._changed(tree, self._parts.edited, rng)
        return copy(tree)

    def _changed(self, tree: Pipeline, change: Callable[[Node, Random], Node], rng: Random) -> Pipeline:
        for _ in range(_TRIES):
            steps = change(whole(tree), rng).children
            if steps != tree.steps and max(map(_height, steps)) <= MAX_DEPTH:
                other = _pipeline(steps)
                if (other.predictor is None or other.predictor in self.predictors) and not self._breach(
                    other
                ):
                    return other
        return tree

    def mutate(self, pipeline: Pipeline, rng: Random) -> Pipeline:
        return self._checked(self._changed(self.adopt(pipeline), self._parts.edited, rng))

    def resample(self, pipeline: Pipeline, rng: Random) -> Pipeline:
        return self._checked(self._changed(self.adopt(pipeline), self._parts.revalued, rng))

    def neighbours(self, pipeline: Pipeline) -> list[Pipeline]:
        """Some of the endlessly many trees that differ in one component or value."""
        rng = Random(0)
        others = dict.fromkeys(self.mutate(pipeline, rng) for _ in range(_NEIGHBOURS))
        return [other for other in others if other != pipeline]

    @property
    def default(self) -> Pipeline:
        return self._checked(copy(min(self._allowed, key=lambda tree: len(tree.text))))

    def _numbering(self) -> None:
        return None

    def _keep(self, predictors: set[str], any_base_learner: bool = False) -> Space | None:
        return self._revised({ROOT: lambda root: [root] if root in predictors else []}, self._derived_name())

    def _revised(self, changes: Mapping[str, Revise], name: str) -> Space | None:
        limits, wider = dict(self._limits), dict(self._wider)
        for key, revise in changes.items():
            was = self.parameters[key]
            now = [part for choice in listed(was) for part in revise(choice)]
            if not now:
                return None
            old, new = bounds(was), bounds(now)
            grew = old and new and (new[0] < old[0] or new[1] > old[1])
            (wider if grew and key not in limits else limits)[key] = _simplest(now)
        return self._with(limits, wider, name)

    def _with(self, limits: dict[str, Domain], wider: dict[str, Domain], name: str) -> "TreeSpace | None":
        space = TreeSpace.__new__(TreeSpace)
        shared = "_census", "_values", "_examples", "_texts", "meta_predictors", "roles"
        vars(space).update({key: vars(self)[key] for key in shared})
        space.name, space._limits, space._wider = name, limits, wider
        space._allowed = [tree for tree in self._allowed if not space._breach(tree)]
        roots = {tree.predictor for tree in space._allowed}
        space.predictors = [root for root in self.predictors if root in roots]
        return space if space._allowed else None

    def _definition(self) -> dict[str, Any]:
        stored = {"limits": self._limits, "wider": self._wider}
        changes = {
            kind: {
                name: [asdict(each) if isinstance(each, Range) else each for each in listed(domain)]
                for name, domain in domains.items()
            }
            for kind, domains in stored.items()
        }
        return {**changes, "trees": self._texts}

    @classmethod
    def _from_definition(cls, stored: Mapping[str, Any], name: str) -> Space:
        limits, wider = (
            {
                key: _simplest([Range(**each) if isinstance(each, dict) else each for each in choices])
                for key, choices in stored[kind].items()
            }
            for kind in ("limits", "wider")
        )
        space = cls(list(map(Pipeline.parse, stored["trees"])), name)._with(limits, wider, name)
        if space is None:
            raise PipeembError(f"The stored space {name} holds no tree. Make its file again.")
        return space

    def configspace_dict(self) -> NoReturn:
        raise NotApplicable(
            f"{self.name} holds trees of any shape, which no list of parameters describes. "
            "To search or export such trees, write a grammar of them."
        )

    def to_config(self, pipeline: Pipeline) -> NoReturn:
        self.configspace_dict()

    def from_config(self, values: Mapping[str, Any]) -> NoReturn:
        self.configspace_dict()

    def with_structure(self, pipeline: Pipeline) -> NoReturn:
        self.configspace_dict()

    def _decisions(self, pipeline: Pipeline) -> NoReturn:
        self.configspace_dict()

    def _assemble(self, decide: Callable[..., Any]) -> NoReturn:
        self.configspace_dict()


def _pipeline(steps: tuple[Node, ...]) -> Pipeline:
    roots = (step.value for step in reversed(steps) if not is_free_setting(step, steps))
    return Pipeline(steps, next(roots, None))


def _height(node: Node) -> int:
    return 1 + max([_height(child) for child in node.children if child.children], default=1)


def _holds(domain: Domain, value: Any) -> bool:
    return any(
        is_finite(value) and choice.low <= value <= choice.high
        if isinstance(choice, Range)
        else choice == value
        for choice in listed(domain)
    )


def _simplest(choices: list[Any]) -> Domain:
    return choices[0] if len(choices) == 1 and isinstance(choices[0], Range) else choices
