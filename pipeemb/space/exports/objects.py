"""The one place in an exported module for the values that its calls cannot spell."""

from collections.abc import Mapping
from typing import Any

from pipeemb.space.exports.literals import literal
from pipeemb.space.objects import UNKNOWN
from pipeemb.space.parameters import Parameter

_REQUEST = (
    "# FILL IN: the run kept no more of these than you see. Put each value in the place of its `...`.\n"
)
_INDICES = "  # the list of its choices, in their order; range(n) for hyperopt's randint(n)"

_LOOKUP = '''

def _own(name, choice):
    """The value that a choice stands for."""
    value = known = OBJECTS[name]
    if known is not ...:
        value = known.get(str(choice), choice) if isinstance(known, dict) else known[choice]
    if value is ...:
        raise NotImplementedError(f"Fill in OBJECTS[{name!r}] at the top of this file.")
    return value
'''


def objects_code(objects: Mapping[Parameter, Any]) -> str:
    """For each parameter, its values by their text, or UNKNOWN for the list that its indices point into."""
    if not objects:
        return ""
    lines, asks = [], False
    for parameter, own in objects.items():
        asks |= own is UNKNOWN or any(value is UNKNOWN for value in own.values())
        if own is UNKNOWN:
            lines.append(f"    {literal(parameter.name)}: ...,{_INDICES}")
        else:
            entries = (f"        {literal(text)}: {literal(value)}," for text, value in own.items())
            lines += [f"    {literal(parameter.name)}: {{", *entries, "    },"]
    return "\n".join([f"\n{_REQUEST if asks else ''}OBJECTS = {{", *lines, "}"]) + f"\n{_LOOKUP}"
