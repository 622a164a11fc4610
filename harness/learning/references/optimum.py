"""The least risk among the classifiers along one direction that are no wavier than the planted.

For a function's labels with random noise, the class is that of all predictors. For a classifier's
target of one direction, under any noise, it is the thresholds along that direction, in either
sense. A target with k jumps, or a real base with k monotone stretches, gets all ±1 functions of the
direction with at most k jumps. Other labels have no known optimum.

Under a Gaussian, or along an axis of a product, no tilted halfspace does better than the best
threshold, since it is a mixture of them. Under other measures one may.
"""

from dataclasses import dataclass

import numpy as np

from harness.learning.intervals import Estimate
from harness.parameters import Floats

ALL_PREDICTORS = "all predictors"

_MOST_JUMPS = 128
_LEVEL = 1e-9
"""Of the planted function's range. A smaller change of its values is rounding."""
_SAME_RISK = 1e-12


@dataclass(frozen=True, kw_only=True)
class Optimum(Estimate):
    among: str
    """The class in which no risk is lower."""


def least_along(t: Floats, masses: Floats, planted: Floats) -> tuple[float, str] | None:
    """The risk and its class, from points t, the labels' means times the points' weights, and f.

    A function within [-1, 1] is a mixture of the signs of f - θ, and none of those jumps more often
    than f has monotone stretches. So the class holds the planted function, or its parts.

    >>> t = np.array([-2.0, -1.0, 1.0, 2.0])
    >>> least_along(t, np.array([-0.375, 0.125, -0.125, 0.375]), np.sign(t))
    (0.125, 'thresholds along the direction')
    """
    order = np.argsort(t)
    changes = np.diff(planted[order])
    directions = np.sign(changes[np.abs(changes) > _LEVEL * np.ptp(planted)])
    jumps = int(np.count_nonzero(np.diff(directions, prepend=0)))
    if jumps > _MOST_JUMPS:
        return None
    agreement = _best_agreement(masses[order], jumps)
    risk = max((1 - agreement) / 2, 0.0)
    if agreement >= np.abs(masses).sum() - _SAME_RISK:
        return risk, ALL_PREDICTORS
    names = {0: "constants", 1: "thresholds along the direction"}
    return risk, names.get(jumps, f"functions of the direction with at most {jumps} jumps")


def _best_agreement(masses: Floats, jumps: int) -> float:
    """The largest Σ h·masses over signs h that change at most so often, by dynamic programming."""
    starts = np.flatnonzero(np.diff(masses > 0, prepend=masses[0] <= 0))
    sums = np.r_[0, np.cumsum(np.add.reduceat(masses, starts))]
    gains = np.array([sums, -sums])
    # best[s, i] is the most up to place i, for signs that are +1 there if s is 0, and else -1.
    best = gains
    for _ in range(jumps):
        best = gains + np.maximum.accumulate(best[::-1] - gains, axis=1)
    return float(best[:, -1].max())
