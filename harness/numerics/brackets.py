"""Where each of many functions changes its sign, from a few even samples of each."""

from collections.abc import Callable

import numpy as np

from harness.numerics.search import narrow
from harness.parameters import Floats, Integers, Mask

OnRows = Callable[[Integers, Floats], Floats]
"""From the numbers of some functions, and a row of points for each, to their values."""

_HALVINGS, _ZOOMS = 50, 12
_ZOOM = np.linspace(0, 1, 9)
_DIP = 0.5
"""A dip is followed if a parabola through three samples falls to this share of the least."""


def sign_changes(function: OnRows, samples: Floats) -> tuple[Integers, Floats, Floats]:
    """For each change, its function's number, and the points just before and after it.

    The changes beside a dip may be listed twice.

    >>> samples = np.linspace(0, 1, 5)[None]
    >>> np.unique(sign_changes(lambda _, t: (t - 0.6) ** 2 - 1e-6, samples)[1].round(9))
    array([0.599, 0.601])
    """
    values = function(np.arange(len(samples)), samples)
    signs = values > 0
    which, place = np.nonzero(signs[:, 1:] != signs[:, :-1])
    crossed = which, samples[which, place], samples[which, place + 1], signs[which, place]
    brackets = zip(crossed, *_around_dips(function, samples, values), strict=True)
    which, low, high, first_signs = map(np.concatenate, brackets)

    def is_past(points: Floats) -> Mask:
        return (function(which, points) > 0) != first_signs[:, None]

    low, high = narrow(is_past, low, high, bits=_HALVINGS)
    return which, low, high


def _around_dips(function: OnRows, samples: Floats, values: Floats) -> list[tuple[np.ndarray, ...]]:
    """The two brackets of each dip that crosses 0 between samples, as near a tangent."""
    before, middle, after = values[:, :-2], values[:, 1:-1], values[:, 2:]
    sides = np.where(middle > 0, 1.0, -1.0)
    least = np.minimum(np.minimum(sides * before, sides * after), sides * middle)
    with np.errstate(all="ignore"):
        slopes, bends = (after - before) / 2, before - 2 * middle + after
        is_between = np.abs(slopes) < sides * bends
        bottoms = sides * (middle - slopes**2 / (2 * bends))
    which, place = np.nonzero((least >= 0) & is_between & (bottoms < _DIP * least))
    if not which.size:
        return []
    side = sides[which, place]
    low, high = left, right = samples[which, place], samples[which, place + 2]
    for _ in range(_ZOOMS):
        points = low[:, None] + (high - low)[:, None] * _ZOOM
        best = np.argmin(side[:, None] * function(which, points), axis=1)
        step, bottom = (high - low) * _ZOOM[1], points[np.arange(best.size), best]
        low, high = np.maximum(bottom - step, left), np.minimum(bottom + step, right)
    crosses = (function(which, bottom[:, None])[:, 0] > 0) != (side > 0)
    halves = (which, left, bottom, side > 0), (which, bottom, right, side < 0)
    return [tuple(column[crosses] for column in half) for half in halves]
