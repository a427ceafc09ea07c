"""Tables and arrays in the forms that the page reads."""

import base64
from typing import Any

import numpy as np
import pandas as pd


def plain_list(column: pd.Series) -> list[Any]:
    """With None for what is missing or infinite, as JSON has neither."""
    return column.astype(object).where(column.notna() & ~column.isin([np.inf, -np.inf]), None).tolist()


def by_column(table: pd.DataFrame) -> dict[str, list[Any]]:
    return {str(name): plain_list(column) for name, column in table.items()}


def by_row(table: pd.DataFrame) -> list[dict[str, Any]]:
    return [dict(zip(table, row, strict=True)) for row in zip(*by_column(table).values(), strict=True)]


def as_bytes(numbers: np.ndarray, width: int = 1) -> str:
    """Whole numbers from 0, of `width` bytes each, in base64."""
    return base64.b64encode(numbers.astype(f"<u{width}").tobytes()).decode()
