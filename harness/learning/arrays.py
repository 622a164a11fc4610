"""A user's arrays, checked."""

import numpy as np
from numpy.typing import ArrayLike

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
    matrix = _as_finite(values, name)
    if matrix.ndim not in (1, 2) or not matrix.size:
        raise ValueError(f"{name} must be n numbers or an n by d array, not shape {matrix.shape}")
    matrix = matrix.reshape(len(matrix), -1)
    return matrix if matrix.flags.forc else np.ascontiguousarray(matrix)


def as_labels(values: ArrayLike, count: int) -> Floats:
    return one_per_row(_as_finite(values, "y"), count)


def one_per_row(labels: np.ndarray, count: int) -> np.ndarray:
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(f"y must hold one label for each of {count:,} rows, not {labels.shape}")
    return labels.ravel()


def _as_finite(values: ArrayLike, name: str) -> Floats:
    if np.iscomplexobj(values):
        raise ValueError(f"{name} holds complex numbers; it must be real")
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense array of numbers: {error}") from None
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        place = ", ".join(map(str, np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]))
        raise ValueError(f"{name}[{place}] is not a finite number")
    return array
