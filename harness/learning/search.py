"""The least sample size at which the mean risk is within a target, with a 95% interval.

The risk is taken to fall as the samples grow. So the answer lies above every size whose risk is
significantly above the target, and at or below every size whose risk is significantly under it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from math import hypot, sqrt

import numpy as np
from numpy.typing import ArrayLike

from harness.figures.power_laws import power_law
from harness.learning.intervals import Estimate, Z
from harness.learning.summary import Point
from harness.parameters import Floats

_FIRST_SIZE = 16
# The search ends once the bracket holds this many sizes, or its neighbours are this close.
_SIZES_IN_BRACKET, _LEAST_RATIO = 7, 1.02
# Across a wider bracket than this, the risk is not taken to be linear in 1/n.
_WIDEST_LINEAR_BRACKET = 4

ABOVE, UNDECIDED, WITHIN = 1, 0, -1


@dataclass(frozen=True)
class Needed:
    """`samples` is None if the target was not reached, and `high` if that is not certain."""

    samples: int | None
    low: int | None = None
    high: int | None = None


def side(risk: Estimate | None, target: Estimate) -> int:
    """On which side of the target a risk is known to lie. One trial counts as it stands."""
    if risk is None:
        return ABOVE
    excess, slack = risk.value - target.value, Z * (target.standard_error or 0)
    if risk.low is None:
        return ABOVE if excess > 0 else WITHIN
    if excess > hypot(risk.value - risk.low, slack):
        return ABOVE
    is_within = risk.high is not None and -excess >= hypot(risk.high - risk.value, slack)
    return WITHIN if is_within else UNDECIDED


def _side(point: Point, target: Estimate) -> int:
    """A learner that rejects most samples has not learned."""
    is_rejected = 2 * len(point.trials.risks) < len(point.trials.each)
    return ABOVE if is_rejected else side(point.risk, target)


def _bracket(points: Sequence[Point], target: Estimate) -> Sequence[Point]:
    """Up to the first size that is within the target, from the last before it that is above."""
    sides = [_side(point, target) for point in points]
    last = sides.index(WITHIN) if WITHIN in sides else len(sides) - 1
    return points[max((i for i in range(last + 1) if sides[i] == ABOVE), default=0) : last + 1]


def search(at: Callable[[int], Point], target: Estimate, most: int) -> list[Point]:
    """Double or halve until the target is bracketed, and then halve the bracket's widest gap."""
    points = [at(min(_FIRST_SIZE, most))]
    while _side(points[-1], target) != WITHIN and points[-1].samples < most:
        points.append(at(min(2 * points[-1].samples, most)))
    while True:
        bracket = _bracket(points, target)
        sizes = [point.samples for point in bracket]
        gaps = [(b / a, a, b) for a, b in pairwise(sizes) if b > max(a + 1, _LEAST_RATIO * a)]
        if _side(bracket[0], target) != ABOVE and sizes[0] > 1:
            size = sizes[0] // 2
        elif gaps and len(sizes) < _SIZES_IN_BRACKET:
            _, a, b = max(gaps)
            size = min(max(round(sqrt(a * b)), a + 1), b - 1)
        else:
            return points
        points = sorted([*points, at(size)], key=lambda point: point.samples)


def needed_among(points: Sequence[Point], target: Estimate) -> Needed:
    """The least of these sizes whose mean risk is within the target, and the bracket's ends."""
    possible = (each for each in points if _side(each, target) != ABOVE)
    within = (each.samples for each in possible if each.risk and each.risk.value <= target.value)
    least, bracket = next(within, None), _bracket(points, target)
    if len(points[0].trials.each) < 2:
        return Needed(least)
    is_above = _side(bracket[0], target) == ABOVE
    low = bracket[0].samples + 1 if is_above else least and 1
    high = bracket[-1].samples if _side(bracket[-1], target) == WITHIN else None
    return Needed(least, low and min(low, least or low), high)


def needed_between(
    points: Sequence[Point], target: Estimate, mean: Callable[[Floats, int], Estimate]
) -> Needed:
    """After a search: where a line in 1/n, through the bracket's risks, crosses the target.

    Each trial has its own line, so the lines' values at any n are independent, and `mean` gives
    their interval. The sizes at which that holds the target are the answer's interval (Fieller).
    """
    bracket = _bracket(points, target)
    plain, sizes = needed_among(bracket, target), np.array([each.samples for each in bracket])
    is_whole = all(
        each.risk and each.risk.high is not None and len(each.trials.risks) == len(each.trials.each)
        for each in bracket
    )
    if _side(bracket[-1], target) == ABOVE:
        return Needed(None, plain.low and int(sizes[-1]) + 1)
    if not (is_whole and plain.high and 1 < sizes[-1] / sizes[0] <= _WIDEST_LINEAR_BRACKET):
        return plain
    slopes, intercepts = np.polyfit(1 / sizes, [each.trials.risks for each in bracket], 1)
    grid = np.unique(np.geomspace(sizes[0] + 1, sizes[-1], 200).round().astype(int)).tolist()
    risks = [mean(intercepts + slopes / size, size) for size in grid]
    sides = [side(risk, target) for risk in risks]

    def first(holds: Sequence[bool]) -> int:
        return grid[holds.index(True)] if any(holds) else grid[-1]

    low = max((n + 1 for n, at in zip(grid[:-1], sides, strict=False) if at == ABOVE), default=0)
    least = first([risk.value <= target.value for risk in risks])
    return Needed(least, min(max(low, grid[0]), least), first([at == WITHIN for at in sides]))


def fit_exponent(
    dimensions: ArrayLike, needed: ArrayLike, low: ArrayLike, high: ArrayLike
) -> Estimate | None:
    """The a in needed ≈ C·dimension^a, by least squares on logarithms, weighted by the intervals.

    Its standard error is raised where the points scatter about the line by more than their
    intervals allow (Birge's ratio). It is None unless there are two dimensions, and each has an
    interval: leaving out those where the target was not reached would hide the steepest part.

    >>> fit = fit_exponent([10, 100], [100, 10_000], [90, 9000], [110, 11_000])
    >>> round(fit.value, 3), round(fit.standard_error, 3)
    (2.0, 0.032)
    """
    logs = np.log(np.array([dimensions, needed, np.subtract(low, 0.5), high], dtype=float))
    x, y, lows, highs = logs
    if np.unique(x).size < 2 or not np.isfinite(logs).all():
        return None
    slope, error, _ = power_law(x, y, (highs - lows) / (2 * Z), is_weighted=True)
    return Estimate(slope, error, slope - Z * error, slope + Z * error)
