"""How deep the conditions of a ConfigSpace nest."""

from collections.abc import Iterator, Mapping
from graphlib import TopologicalSorter
from typing import Any


def nesting(document: Mapping[str, Any]) -> int:
    """The longest chain of parameters of which each is a condition of the next, less one."""
    parents = {each["child"]: set(_parents(each)) for each in document["conditions"]}
    depths: dict[str, int] = {}
    for name in TopologicalSorter(parents).static_order():
        depths[name] = 1 + max((depths[parent] for parent in parents.get(name, ())), default=-1)
    return max(depths.values(), default=0)


def _parents(condition: Mapping[str, Any]) -> Iterator[str]:
    if "parent" in condition:
        yield condition["parent"]
    for part in condition.get("conditions", ()):
        yield from _parents(part)
