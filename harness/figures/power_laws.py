"""The exponent of a power law through some points."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike


class PowerLaw(NamedTuple):
    """log y ≈ intercept + exponent·log x."""

    exponent: float
    standard_error: float
    intercept: float


def power_law(
    log_x: ArrayLike, log_y: ArrayLike, deviations: ArrayLike, is_weighted: bool
) -> PowerLaw:
    """By least squares, with weights from the standard `deviations` of `log_y` if `is_weighted`.

    The standard error is the larger of what the deviations and the scatter about the line give.

    >>> law = power_law([0, 1, 2], [1, 3, 5], [0.1, 0.1, 0.1], is_weighted=False)
    >>> round(law.exponent, 6), round(law.standard_error, 4)
    (2.0, 0.0707)
    """
    x, y, spread = (np.asarray(each, dtype=float) for each in (log_x, log_y, deviations))
    weights = spread**-2 if is_weighted else np.ones(x.size)
    centred = x - np.average(x, weights=weights)
    leverage = weights @ centred**2
    influences = weights * centred / leverage
    exponent = influences @ y
    intercept = np.average(y - exponent * x, weights=weights)
    scatter = weights @ (y - intercept - exponent * x) ** 2 / max(x.size - 2, 1)
    variance = max(influences**2 @ spread**2, scatter / leverage)
    return PowerLaw(float(exponent), sqrt(variance), float(intercept))
