"""A grammar's decisions as conditional parameters: one slot for each place at which one is made."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from typing import Any

from pipeemb.errors import NotApplicable
from pipeemb.space.domains import Options, Range, ranks
from pipeemb.space.expressions import NOTHING, Choice, Expression, Make, outermost

MAX_PARAMETERS = 2_500  # ConfigSpace takes minutes to build a larger conditional space


class Slot:
    """Slots unfold on demand, as a grammar can have far more places than rules."""

    def __init__(self, point: Choice | Make, predictors: set[str], is_step: bool) -> None:
        self.point, self._predictors = point, predictors
        self.domain: Options | Range = point.domain if isinstance(point, Choice) else point.range  # type: ignore[assignment]
        makers = outermost(point)
        self.label = "+".join(dict.fromkeys(maker.name for maker in makers)) or "value"
        holds_learner = any(maker.node.value in predictors for maker in makers)
        self.structural = isinstance(point, Choice) and (is_step or holds_learner)
        self.is_step = is_step

    @cached_property
    def below(self) -> list[list["Slot"]]:
        """The slots that each option opens. Options share a slot for the same choice of components."""
        shared: dict[tuple[Expression, int, bool], Slot] = {}
        opened = []
        for option in self.point.parts:
            repeats: Counter[Expression] = Counter()
            slots = slots_of(option, self._predictors, self.is_step)
            for index, slot in enumerate(slots):
                if slot.point.nested:
                    slots[index] = shared.setdefault((slot.point, repeats[slot.point], slot.is_step), slot)
                    repeats[slot.point] += 1
            opened.append(slots)
        return opened

    @cached_property
    def tokens(self) -> list[str]:
        """A name for each option."""
        names: dict[str, None] = {}
        for option in self.point.parts:
            if isinstance(option, Make):
                token = option.written[0].text
            else:
                token = (
                    "none"
                    if option is NOTHING
                    else "+".join(dict.fromkeys(m.name for m in outermost(option)))
                )
            names[_unused(token or "value", names)] = None
        return list(names)


def slots_of(expression: Expression, predictors: set[str], is_step: bool = True) -> list[Slot]:
    if isinstance(expression, Choice):
        return [Slot(expression, predictors, is_step)]
    if isinstance(expression, Make):
        own = [Slot(expression, predictors, is_step)] if expression.range else []
        return own + slots_of(expression.body, predictors, is_step=False)
    return [slot for part in expression.parts for slot in slots_of(part, predictors, is_step)]


def walk(slots: list[Slot], decide: Callable[[Slot], Any]) -> Iterator[tuple[Slot, Any]]:
    """The decisions of one derivation, in order."""
    pending = slots[::-1]
    while pending:
        slot = pending.pop()
        value = decide(slot)
        yield slot, value
        if isinstance(slot.domain, Options):
            pending += reversed(slot.below[value])


def name_slots(roots: list[Slot], source: str) -> tuple[dict[Slot, str], list[dict[str, Any]]]:
    """A parameter name for every slot, such as `KNN:weights`, and ConfigSpace's conditions between them."""
    taken: dict[str, Slot] = {}
    for slot in roots:
        taken[_unused(slot.label, taken)] = slot
    conditions = []
    order = list(taken.items())
    for parent_name, parent in order:
        openers: dict[Slot, list[str]] = {}
        for token, slots in zip(parent.tokens, parent.below, strict=True):
            for slot in slots:
                openers.setdefault(slot, []).append(token)
        for slot, tokens in openers.items():
            path = ([parent_name] if not parent.is_step else []) + tokens * (len(tokens) == 1) + [slot.label]
            name = _unused(":".join(path), taken)
            taken[name] = slot
            order.append((name, slot))
            conditions.append({"type": "IN", "child": name, "parent": parent_name, "values": tokens})
        if len(order) > MAX_PARAMETERS:
            raise NotApplicable(
                f"{source} needs over {MAX_PARAMETERS:,} parameters as a ConfigSpace. Restrict it first."
            )
    return {slot: name for name, slot in order}, conditions


def describe(slot: Slot, name: str) -> dict[str, Any]:
    """The slot as a ConfigSpace hyperparameter. Options are text, which ConfigSpace keeps as it is."""
    domain = slot.domain
    if isinstance(domain, Range):
        kind = "uniform_int" if domain.integer else "uniform_float"
        bounds = {"lower": domain.low, "upper": domain.high, "log": domain.log}
        return {"type": kind, "name": name, **bounds, "default_value": domain.default, "meta": None}
    tokens, positions = slot.tokens, ranks(slot.tokens)
    listing: dict[str, Any] = {"type": "categorical", "choices": tokens, "weights": None}
    if len(positions) == len(tokens):
        listing = {"type": "ordinal", "sequence": list(positions)}
    return {**listing, "name": name, "default_value": tokens[0], "meta": None}


def _unused(name: str, taken: Mapping[str, object]) -> str:
    unique, repeat = name, 1
    while unique in taken:
        repeat += 1
        unique = f"{name}#{repeat}"
    return unique
