"""Where an activation departs from a straight line, which says what shifts of it matter."""

from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from harness.functions.base import Function
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

_SAMPLES = 1e-3 * np.sinh(np.linspace(-21.5, 21.5, 20_001))
"""Out to a million, 0.2% apart."""
_BEYOND = np.geomspace(2e6, 1e30, 200)
"""A formula's kinks and centres are sought there too."""
_FAR = 1e5
_STRAIGHT = 1e-6
"""The share of all the bending that may lie beyond `_FAR`."""
_MOST = 1e-2
_ALL = 1e-9
_NEAR = np.array([-1.0, 1.0])
_MAX_CENTRES = 16
_BESIDE = 1e-10, 1e-6
"""Across a jump, the change is as large at the first distance as at the second."""
_LEAST_JUMP = 1e-12


@dataclass(frozen=True)
class Bends:
    centres: Floats
    """Its kinks, and its sharpest bend."""
    width: float
    """Of that bend; 0 for a kink."""
    detail: float
    """The width of its sharpest smooth bend, or the least distance between two kinks."""
    most: Floats
    """The ends of the interval that holds nearly all of the changes of its slope."""
    all: Floats
    """The same for all that doubles can see."""
    settles: bool
    """Whether it is straight far out, or a polynomial, so that larger shifts show nothing new."""
    has_jump: bool
    power: int = 1
    lead: float = 0.0
    """On the side where it grows faster, it grows like lead·x^power."""

    @classmethod
    def of(cls, activation: Function) -> Self:
        kinks = np.asarray(
            activation.breakpoints(np.r_[-_BEYOND[::-1], _SAMPLES, _BEYOND]), dtype=float
        )
        steps = np.multiply.outer(1 + np.abs(kinks), _NEAR)
        close, wide = (
            np.ptp(activation(kinks[:, None] + size * steps), axis=1) for size in _BESIDE
        )
        has_jump = bool(np.any(close > np.maximum(wide / 2, _LEAST_JUMP)))
        pieces = activation.pieces()
        if pieces:
            breaks = np.array([float(at) for at in pieces.breaks] or [0.0])
            ends = breaks[[0, -1]]
            outer = pieces.polynomials[0], pieces.polynomials[-1]
            power = max(each.degree() for each in outer)
            lead = max(abs(float(each[power])) for each in outer) if power > 0 else 0.0
            return cls(breaks, 0.0, _least_gap(breaks), ends, ends, True, has_jump, power, lead)

        x, values = _SAMPLES[1:-1], activation(_SAMPLES)
        gaps = np.diff(_SAMPLES)
        slopes = np.diff(values) / gaps
        rounding = 16 * EPSILON * np.abs(values[1:-1]) / gaps[1:]
        bends = np.maximum(np.abs(np.diff(slopes)) - rounding, 0)
        total = bends.sum()
        if np.any(np.abs(kinks) > _FAR) or not bends[np.abs(x) > _FAR].sum() < _STRAIGHT * total:
            return cls(np.zeros(1), 0.0, inf, _NEAR, _NEAR, False, has_jump)
        shares = np.cumsum(bends) / total
        most, every = (x[np.searchsorted(shares, [share, 1 - share])] for share in (_MOST, _ALL))
        curvatures = bends / gaps[1:]
        sharpest = int(np.argmax(curvatures))
        width = float(np.ptp(slopes) / curvatures[sharpest]) / 4
        curvatures[np.add.outer(np.searchsorted(x, kinks), [-1, 0, 1]).clip(0, x.size - 1)] = 0
        detail = min(float(np.ptp(slopes) / curvatures.max()), _least_gap(kinks))
        centres = np.r_[x[sharpest], kinks][:_MAX_CENTRES]
        lead = float(np.abs(slopes[[0, -1]]).max())
        lead *= lead > _STRAIGHT * np.abs(slopes).max()
        return cls(
            centres, width, detail, most, every, kinks.size < _MAX_CENTRES, has_jump, 1, float(lead)
        )


def _least_gap(kinks: Floats) -> float:
    gaps = np.diff(np.sort(kinks))
    return float(gaps[gaps > _BESIDE[1]].min(initial=inf))
