"""A small summary of a dataset's content that holds no row, and ignores names and order.

It has two parts. A bit table of row hashes shows whether another file shares rows with the dataset.
A few points of each column's distribution show whether it has the same columns, even with no row in common.
"""

import base64
import json
import zlib
from dataclasses import dataclass
from typing import Any, Literal, Protocol

import numpy as np
import pandas as pd
from scipy import sparse

from pipeemb.errors import PipeembError

VERSION = "s1"
_BITS_PER_ROW = 4
_MOST_BITS = 2**17  # keeps the text within a spreadsheet's cell
_MOST_COLUMNS = 600
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_MISSING = np.float32(-3e38)
_MOST_BYTES = 2**20


class Labelled(Protocol):
    """What a signature is taken from: a Dataset."""

    @property
    def X(self) -> Any: ...
    @property
    def y(self) -> np.ndarray: ...
    @property
    def test(self) -> "Labelled | None": ...
    @property
    def task(self) -> str: ...


@dataclass(frozen=True, eq=False)
class Signature:
    rows: int
    class_shares: list[float]  # largest first
    thinning: int  # one row hash in this many is in the table
    bits: np.ndarray
    probes: np.ndarray  # (columns, quantiles): values of each column; empty for very wide data
    shares: np.ndarray  # (columns, quantiles): the share of the rows at or below each probe

    @classmethod
    def of(cls, data: Labelled) -> "Signature":
        values = numeric_form(data)
        keys = np.unique(row_keys(values))
        thinning = 1 + len(keys) * 2 // _MOST_BITS
        bits = np.zeros(min(_MOST_BITS, 8 * max(128, len(keys) * _BITS_PER_ROW // 8)), dtype=bool)
        bits[slots(keys, thinning, len(bits))] = True
        columns = sorted_columns(values)
        probes = columns[:, (QUANTILES * columns.shape[1]).astype(int)]
        shares = np.array([shares_below(*pair) for pair in zip(columns, probes, strict=True)])
        return cls(values.shape[0], class_shares(data), thinning, bits, probes, shares.reshape(probes.shape))

    def to_text(self) -> str:
        head = json.dumps([self.rows, self.class_shares, self.thinning, len(self.bits)]).encode()
        arrays = np.packbits(self.bits), self.probes.astype("<f4"), (self.shares * 255).round().astype("u1")
        packed = zlib.compress(head + b"\n" + b"".join(array.tobytes() for array in arrays), 9)
        return f"{VERSION}:{base64.urlsafe_b64encode(packed).decode()}"

    @classmethod
    def from_text(cls, text: str) -> "Signature":
        version, _, packed = text.partition(":")
        if version != VERSION:
            raise PipeembError(
                f"the signature is not of version {VERSION}. Upgrade pipeemb, or empty the cell."
            )
        try:
            content = zlib.decompressobj().decompress(base64.urlsafe_b64decode(packed), _MOST_BYTES)
            head, _, body = content.partition(b"\n")
            rows, classes, thinning, n_bits = json.loads(head)
            table, rest = body[: n_bits // 8], body[n_bits // 8 :]
            cut = len(rest) // 5 * 4
            probes = np.frombuffer(rest[:cut], "<f4").reshape(-1, len(QUANTILES))
            shares = np.frombuffer(rest[cut:], "u1").reshape(probes.shape) / 255
            bits = np.unpackbits(np.frombuffer(table, "u1")).astype(bool)
            if len(bits) != n_bits or min(rows, thinning, n_bits) < 1:
                raise ValueError
        except (ValueError, TypeError, RecursionError, zlib.error):
            raise PipeembError("the signature is damaged. Restore the file, or empty the cell.") from None
        return cls(rows, classes, thinning, bits, probes, shares)


def class_shares(data: Labelled) -> list[float]:
    """A quantity's classes are its powers of two, which a part of the rows shares with the whole."""
    labels = pd.concat([pd.Series(part.y) for part in (data, data.test) if part])
    if data.task == "regression":
        labels = np.sign(labels) * (np.frexp(labels)[1] + 2_000)
    return labels.value_counts(normalize=True).round(4).tolist()[:20]


def numeric_form(data: Labelled) -> Any:
    """Training and test features as one float32 matrix that is the same whatever format they came in."""
    parts = [part.X for part in (data, data.test) if part]
    with np.errstate(over="ignore"):
        if sparse.issparse(data.X):
            matrix = sparse.vstack(parts, format="csr").astype(np.float32)
            matrix.data[np.isnan(matrix.data)] = _MISSING
            return matrix
        blocks = [np.column_stack([_as_numbers(column) for _, column in X.items()]) for X in parts]
        values = np.vstack(blocks).astype(np.float32)
    return np.where(np.isnan(values), _MISSING, values)


def _as_numbers(column: pd.Series) -> np.ndarray:
    if not isinstance(column.dtype, pd.CategoricalDtype):
        return column.to_numpy(float)
    names = column.cat.categories.astype(str)
    hashed = [zlib.crc32(name.casefold().encode()) % 2**23 + 0.5 for name in names]
    numbers = pd.to_numeric(names, errors="coerce").to_numpy(float)
    return np.append(np.where(np.isnan(numbers), hashed, numbers), np.nan)[column.cat.codes]


def row_keys(values: Any) -> np.ndarray:
    """A hash of each row's non-zero values. It is a sum, so that the order of the columns plays no part."""
    matrix = sparse.csr_matrix(values)
    matrix.eliminate_zeros()
    running = np.cumsum(_mix(matrix.data.view(np.uint32).astype(np.uint64)))
    return _mix(np.diff(np.append(np.uint64(0), running)[matrix.indptr]))


def _mix(words: np.ndarray) -> np.ndarray:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words = (words ^ (words >> np.uint64(29))) * np.uint64(factor)
    return words ^ (words >> np.uint64(32))


def slots(keys: np.ndarray, thinning: int, n_bits: int) -> np.ndarray:
    return keys[(keys >> np.uint64(32)) % np.uint64(thinning) == 0] % np.uint64(n_bits)


def sorted_columns(values: Any) -> np.ndarray:
    """Shape (columns, rows), with no columns for very wide data."""
    if values.shape[1] > _MOST_COLUMNS:
        return np.empty((0, values.shape[0]), np.float32)
    return np.sort((values.toarray() if sparse.issparse(values) else values).T, axis=1)


def shares_below(
    sorted_column: np.ndarray, probes: np.ndarray, side: Literal["left", "right"] = "right"
) -> np.ndarray:
    """The share of values at or below each probe, or with "left" strictly below it."""
    return np.searchsorted(sorted_column, probes, side=side) / len(sorted_column)
