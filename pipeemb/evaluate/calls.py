"""Constructor calls as data, so that one description gives both an object and its Python source."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from pkgutil import resolve_name
from typing import Any

# A callable, or "module:name" for one that is imported on first use. Such names come from code alone.
Target = str | Callable[..., Any]


@cache
def resolve(target: Target) -> Callable[..., Any]:
    return resolve_name(target) if isinstance(target, str) else target


@dataclass(frozen=True)
class Function:
    """A function that is passed on and not called."""

    target: Target


@dataclass(frozen=True)
class Call:
    target: Target
    keywords: Mapping[str, Any] = field(default_factory=dict)
    arguments: tuple[Any, ...] = ()


def build(value: Any, stand_ins: Mapping[Target, Target] | None = None) -> Any:
    """Make the object that `value` describes, calling a target's stand-in where it has one."""
    if isinstance(value, Call):
        make = resolve((stand_ins or {}).get(value.target, value.target))
        return make(*build(value.arguments, stand_ins), **build(value.keywords, stand_ins))
    if isinstance(value, Function):
        return resolve(value.target)
    if type(value) is dict:
        return {key: build(item, stand_ins) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(build(item, stand_ins) for item in value)
    return value
