"""A grammar as plain rules, and the questions that are asked of rules."""

import graphlib
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import NamedTuple, TypeAlias

from pipeemb.space.domains import Range

RANGE = re.compile(r"(RAND|LOG)(INT|FLOAT)\s*\(([^()]*)\)", re.IGNORECASE)


class Symbol(NamedTuple):
    text: str
    is_rule: bool = False


Alternative: TypeAlias = tuple[Symbol, ...]
Rules: TypeAlias = dict[str, tuple[Alternative, ...]]  # the first rule is the start


def child_name(rule: str) -> str:
    return rule.rpartition(".")[2]


def makes_node(alternative: Alternative) -> bool:
    return bool(alternative) and not alternative[0].is_rule


def read_range(terminal: str) -> Range | None:
    """The range that a terminal such as RANDINT(1,5) stands for. Raises ValueError for a broken one."""
    found = RANGE.fullmatch(terminal)
    if not found:
        return None
    integer = found[2].upper() == "INT"
    try:
        low, high = map(int if integer else float, found[3].split(","))
        float(high - low)
    except (ValueError, OverflowError):
        raise ValueError(
            f"it needs two {'whole ' if integer else ''}numbers with a comma between them"
        ) from None
    return Range(low, high, integer, log=found[1].upper() == "LOG")


def rules_where(rules: Rules, holds: Callable[[Alternative, set[str]], bool]) -> set[str]:
    """The least set of rules that have an alternative for which `holds(alternative, the set)`."""
    found: set[str] = set()
    users: dict[str, set[str]] = {name: set() for name in rules}
    for name, alternatives in rules.items():
        for used in referenced(alternatives):
            users[used].add(name)
    pending = set(rules)
    while pending:
        name = pending.pop()
        if name not in found and any(holds(alternative, found) for alternative in rules[name]):
            found.add(name)
            pending |= users[name]
    return found


def nullable(rules: Rules) -> set[str]:
    return rules_where(rules, lambda symbols, found: all(s.is_rule and s.text in found for s in symbols))


def productive(rules: Rules) -> set[str]:
    return rules_where(rules, _ends)


def _ends(alternative: Alternative, finished: set[str]) -> bool:
    return all(symbol.text in finished for symbol in alternative if symbol.is_rule)


def referenced(alternatives: Iterable[Alternative]) -> list[str]:
    return list(dict.fromkeys(s.text for alternative in alternatives for s in alternative if s.is_rule))


def reachable(rules: Rules, starts: list[str]) -> list[str]:
    order, seen = list(starts), set(starts)
    for name in order:
        fresh = [used for used in referenced(rules[name]) if used not in seen]
        seen.update(fresh)
        order += fresh
    return order


def recursive(rules: Rules) -> set[str]:
    """The rules that can derive themselves."""
    uses = {name: referenced(alternatives) for name, alternatives in rules.items()}
    with suppress(graphlib.CycleError):  # most grammars have no cycle, and are spared loading scipy
        graphlib.TopologicalSorter(uses).prepare()
        return set()
    from scipy.sparse import coo_array, csgraph

    number = {name: index for index, name in enumerate(rules)}
    edges = [(number[name], number[used]) for name in rules for used in uses[name]]
    graph = coo_array(([1] * len(edges), tuple(zip(*edges, strict=True))), shape=(len(rules), len(rules)))
    _, group = csgraph.connected_components(graph, connection="strong")
    return {name for name in rules if any(group[number[used]] == group[number[name]] for used in uses[name])}


def pruned(rules: Rules, start: str) -> Rules:
    """The rules that take part in some derivation from `start`, which comes first. Empty if there is none."""
    live = productive(rules)
    if start not in live:
        return {}
    kept = {name: tuple(dict.fromkeys(a for a in rules[name] if _ends(a, live))) for name in live}
    return {name: kept[name] for name in reachable(kept, [start])}
