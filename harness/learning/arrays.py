"""A user's features and labels, checked."""

import numpy as np
from numpy.typing import ArrayLike

from harness.numerics.arrays import as_finite
from harness.parameters import Floats

MAX_ENTRIES = 2**28


def check_entries(rows: int, columns: int, what: str) -> None:
    if (entries := rows * columns) <= MAX_ENTRIES:
        return
    size = f"{columns:,} and needs {entries / 2**27:,.1f} GiB" if entries < 10**24 else None
    size = size or f"about 1e{int(columns.bit_length() * 0.30103)}"
    raise ValueError(
        f"{what} is too large for memory: it is {rows:,} by {size}; the limit is "
        f"{MAX_ENTRIES >> 27} GiB"
    )


def as_features(values: ArrayLike, name: str = "X") -> Floats:
    """An n by d array of finite floats, which is copied only if it must be; n numbers are d = 1."""
    if isinstance(values, np.ndarray) and values.ndim == 2:
        check_entries(len(values), values.shape[1], name)
    matrix = as_finite(values, name)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise ValueError(f"{name} must be n numbers or an n by d array, not shape {matrix.shape}")
    matrix = matrix.reshape(len(matrix), -1)
    return matrix if matrix.flags.forc else np.ascontiguousarray(matrix)


def as_labels(values: ArrayLike, count: int) -> Floats:
    return one_per_row(as_finite(values, "y"), count)


def one_per_row(labels: np.ndarray, count: int) -> np.ndarray:
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(f"y must hold one label for each of {count:,} rows, not {labels.shape}")
    return labels.ravel()
