"""How a dataset was read, so that exported source can read the same file in the same way."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Origin:
    """It holds names and forms, and no cell's value."""

    targets: tuple[str, ...]
    target_form: str | None = None  # of a quantity that is no plain number, as in `forms`
    # How each feature that is neither a plain number nor a plain category is written: "decimal point",
    # "decimal comma", "true or false", "duration", "date", "date, day first", "date %y-%m-%d" and the like,
    # or "category, any spelling".
    forms: Mapping[str, str] = field(default_factory=dict)
    leaves_out_columns: bool = False
    no_label: tuple[str, ...] = ()  # the words in the target that stand for a gap
    merges_labels: bool = False  # whether spellings of one label were made alike
    reader: str | None = None  # the function of pandas that reads the file, if there is one
    options: Mapping[str, Any] = field(default_factory=dict)
    columns: Mapping[int, str] = field(default_factory=dict)  # names by place, where no full header has them
    tested: np.ndarray | None = field(default=None, compare=False)  # a test file's rows, if some are left out
