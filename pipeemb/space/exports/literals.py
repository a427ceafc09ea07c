"""Values as Python source. Users' names and choices go into generated code only through here."""

import math
from typing import Any


def literal(value: Any) -> str:
    if value is ...:
        return "..."
    if isinstance(value, float) and not math.isfinite(value):
        return f'float("{value}")'
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, tuple):
        return f"({', '.join(map(literal, value))}{',' if len(value) == 1 else ''})"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{literal(key)}: {literal(inner)}' for key, inner in value.items())}}}"
    text = repr(value)
    is_simple = isinstance(value, str) and "'" not in value and '"' not in value
    return f'"{text[1:-1]}"' if is_simple else text
