"""A user's features and labels, checked."""

import numpy as np
from numpy.typing import ArrayLike

from harness.numerics.arrays import as_finite
from harness.parameters import Floats

MAX_ENTRIES = 2**28
MOST_CLASSES = 20
"""Whole numbers with more distinct values than this are taken for real labels."""


def check_entries(rows: int, columns: int, what: str) -> None:
    entries = rows * columns
    if entries <= MAX_ENTRIES:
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
    return one_per_row(as_finite(np.asanyarray(values), "y"), count)


def one_per_row(labels: np.ndarray, count: int) -> np.ndarray:
    if labels.shape not in ((count,), (count, 1)):
        raise ValueError(f"y must hold one label for each of {count:,} rows, not {labels.shape}")
    return labels.ravel()


def are_classes(labels: np.ndarray) -> bool:
    """Whether labels are text, two values at most, or a few whole numbers."""
    if labels.dtype.kind not in "biuf":
        return any(isinstance(label, str) for label in labels) or len(set(map(str, labels))) <= 2
    values = np.unique(labels)
    return values.size <= (MOST_CLASSES if np.all(values == np.round(values)) else 2)


def class_codes(y: ArrayLike, count: int, many: bool, name: str = "y") -> tuple[np.ndarray, Floats]:
    """The classes, and the labels: ±1 for two at most, and with `many` 0, …, K - 1 for more."""
    labels = one_per_row(np.asarray(y), count)
    if labels.dtype.kind in "fc":
        as_labels(labels, count)
    elif labels.dtype.kind not in "biu":
        from pandas import isna

        # As objects, since numpy turns a NaN among strings into the text "nan".
        missing = isna(np.asarray(y, dtype=object)).ravel()
        if missing.any():
            raise ValueError(f"{name}[{missing.argmax()}] is missing")
    try:
        classes, codes = np.unique(labels, return_inverse=True)
    except TypeError:
        raise ValueError(f"{name} mixes kinds of labels, such as text and numbers") from None
    if len(classes) <= 2:
        return classes, np.where(labels == classes[-1], 1.0, -1.0)
    if labels.dtype.kind == "f" and np.any(classes != np.round(classes)):
        raise ValueError(
            f"{name} has {len(classes):,} distinct values, which are continuous and no classes; "
            "use a regressor, such as least_squares or truncated"
        )
    if not many:
        raise ValueError(
            f"Only binary classification is supported. This learner takes two classes, but {name} "
            f"has {len(classes):,}; use logistic, kernel, forest or mlp, or for real labels "
            "least_squares or truncated"
        )
    return classes, codes.astype(float)
