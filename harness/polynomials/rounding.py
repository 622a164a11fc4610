"""What a program's own arithmetic adds to the error of exported coefficients."""

from math import ceil, cos, log2, pi
from typing import Any

import numpy as np
from numpy.polynomial import chebyshev, polynomial

from harness.numerics.arrays import EPSILON
from harness.parameters import Floats
from harness.polynomials.largest_error import chebyshev_grid

USUAL_SCALE_BITS = 40

_UNIT_ROUNDOFF = EPSILON / 2
_POINTS_PER_DEGREE = 8
_BETWEEN_POINTS = 1 / cos(pi / (2 * _POINTS_PER_DEGREE))
"""A polynomial exceeds its values on such a Chebyshev grid by at most this (Ehlich and Zeller)."""
_CKKS_LOST_BITS = 21
"""Of each term. Measured in TenSEAL, where a rescaling prime is only near the scale: at degrees 7
to 27, 30 to 55 bits and rings of 16,384 and 32,768 it lost from 16 to 20.4."""


def rounding_in_doubles(basis: str, coefficients: Floats, low: float, high: float) -> float:
    """A bound, to first order, on the rounding of Clenshaw's or Horner's rule on a whole interval.

    A step's rounding acts as a change of its coefficient by a share of its partial sums. Those are
    polynomials, so a grid bounds them.

    >>> 1e-16 < rounding_in_doubles("monomial", np.array([1.0, 1.0]), 0, 1) < 1e-15
    True
    """
    ends = (low, high) if basis == "monomial" else (-1.0, 1.0)
    t = chebyshev_grid(*ends, _POINTS_PER_DEGREE * coefficients.size + 1)
    current, later, total = np.zeros(t.size), np.zeros(t.size), 0.0
    for k in reversed(range(coefficients.size)):
        if basis == "chebyshev":
            terms = coefficients[k] - later, (2 if k else 1) * t * current
            later, current = current, terms[0] + terms[1]
            total += sum(np.abs(each).max() for each in (*terms, current))
        else:
            product = t * current
            current = coefficients[k] + product
            total += sum(np.abs(each * t**k).max() for each in (product, current))
    if basis != "monomial":
        total += _map_roundings(low, high) * np.abs(_slopes(basis, coefficients, t)).max()
    return float(_UNIT_ROUNDOFF * _BETWEEN_POINTS * total)


def _map_roundings(low: float, high: float) -> float:
    """Of t = (2x - low - high)/(high - low), and of the interval's middle and half-width."""
    largest = max(abs(low), abs(high))
    return 4 + (2 * largest + abs(low) + abs(low + high)) / (high - low)


def _slopes(basis: str, coefficients: Floats, t: Floats) -> Any:
    if basis == "chebyshev":
        return chebyshev.chebval(t, chebyshev.chebder(coefficients))
    return polynomial.polyval(t, polynomial.polyder(coefficients))


def scale_bits(coefficients: Floats, reach: float, tolerance: float) -> int | None:
    """The bits of a CKKS scale at which encrypted evaluation adds no more than the tolerance.

    The variable is at most `reach` in size. Each coefficient is itself rounded to the scale.

    >>> scale_bits(np.array([0.0, 1000.0]), 1.0, 0.001)
    41
    """
    sizes = 2.0**_CKKS_LOST_BITS * np.abs(coefficients) + (coefficients != 0)
    noise = polynomial.polyval(reach, sizes) + 2.0**_CKKS_LOST_BITS
    is_finite = 0 < tolerance < np.inf and noise / tolerance < np.inf
    return ceil(log2(noise / tolerance)) if is_finite else None
