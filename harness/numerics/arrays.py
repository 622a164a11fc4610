"""The limits of doubles, and a user's array of them, checked."""

import numpy as np
from numpy.typing import ArrayLike

from harness.parameters import Floats, Mask

EPSILON = float(np.finfo(float).eps)
LEAST_DOUBLE = float(np.finfo(float).smallest_subnormal)
TINY, HUGE = 1e-300, 1e300
"""Near the ends of the doubles' range, with room for a few more operations."""


def binary_exponent(values: ArrayLike) -> int:
    """The least e with each |value| < 2^e, or 0 if all are 0."""
    return int(np.frexp(np.abs(values).max())[1])


def log_sum(logs: Floats) -> float:
    """log Σ exp(logs). For a short array, scipy's `logsumexp` takes ten times as long."""
    top = logs.max()
    return float(top + np.log(np.exp(logs - top).sum())) if np.isfinite(top) else float(top)


def as_finite(values: ArrayLike, name: str, copy: bool | None = None) -> Floats:
    """Finite floats, which by default are copied only if they must be."""
    if np.iscomplexobj(values):
        raise ValueError(f"{name} holds complex numbers; it must be real")
    check_unmasked(values, name)
    try:
        array = np.array(values, dtype=float, copy=copy)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a dense array of numbers: {error}") from None
    if array.size and not (np.isfinite(array.min()) and np.isfinite(array.max())):
        raise ValueError(f"{name}[{_first(~np.isfinite(array))}] is not a finite number")
    return array


def check_unmasked(values: ArrayLike, name: str) -> None:
    """`numpy.asarray` drops a mask, and would let the values under it count."""
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        place = _first(np.ma.getmaskarray(values))
        raise ValueError(f"{name}[{place}] is masked; drop or fill the masked entries")


def _first(mask: Mask) -> str:
    return ", ".join(map(str, np.argwhere(np.atleast_1d(mask))[0]))
