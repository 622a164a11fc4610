"""What can be read off a log-density that comes with no facts: its tails and its singularities."""

from collections.abc import Callable
from math import inf

import numpy as np

from harness.measures.parts import DensityPart
from harness.numerics.search import PROBE
from harness.parameters import Floats

_ROUNDING = 1e-9
_STEADY_TAIL = 0.02
"""A tail is a power if its slope drifts by less than this share."""
_POLE = -0.1
_DRIFT_AT_POLE = 0.1
_DRIFT = 1e-3
"""How far two estimates of an exponent may differ."""
_HIGHEST_EXPONENT = 30


def moment_limit(part: DensityPart) -> float:
    """The order at which moments end: s - 1 for a tail like |z|^(-s), and otherwise infinity."""
    limit = inf
    for side, end, known in zip((-1, 1), part.ends, part.known, strict=True):
        if np.isfinite(end):
            continue
        z = part.centre + side * max(part.width, 1.0) * PROBE
        z = np.round(z) if part.on_integers else z
        z = z[(side * z <= side * known) & (np.abs(z - part.centre) >= part.width)]
        if z.size < 16:
            continue
        # Three points, evenly spread in log z over the last quarter of what can be seen.
        log_distance = np.log(np.abs(z - part.centre))
        span = log_distance[-1] - log_distance[0]
        chosen = np.searchsorted(log_distance, log_distance[-1] - span * np.array([0.25, 0.125, 0]))
        with np.errstate(all="ignore"):
            inner, outer = -np.diff(part.log_density(z[chosen])) / np.diff(log_distance[chosen])
            if outer < 1 or abs(outer - inner) < _STEADY_TAIL * outer:
                # The slopes' drift is the doubt about them; a whole number within it is exact.
                nearest = np.round(outer)
                exact = abs(outer - nearest) < 4 * abs(outer - inner) + _ROUNDING
                limit = min(limit, float(nearest if exact else outer) - 1)
    return limit


def local_exponents(
    log_density: Callable[[Floats], Floats], points: Floats, sides: Floats, width: float
) -> Floats:
    """γ where the density is like |z - point|^γ on the given side, and 0 where it is not.

    Fits log w = c + γ·log h + s·h at three distances h that floats hold exactly.
    """
    nearest = np.where(points == 0, width * 2.0**-600, np.spacing(np.abs(points)) * 16)
    with np.errstate(all="ignore"):
        values = log_density(points[:, None] + (sides * nearest)[:, None] * [1, 16, 256])
        first, second = np.diff(values).T / np.log(16)
        exponents = (16 * first - second) / 15
        # At a pole even a rough exponent is better than none, which would miss the mass beside it.
        steady = np.abs(first - second) < np.where(first < _POLE, _DRIFT_AT_POLE, _DRIFT)
        is_power = steady & (np.abs(exponents) > _ROUNDING) & (exponents < _HIGHEST_EXPONENT)
    return np.where(is_power, np.round(exponents, 13), 0.0)
