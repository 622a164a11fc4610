"""Roots and peaks of a vectorised function, from the values on a grid."""

from collections.abc import Callable
from math import ceil, log2

import numpy as np
from flint import arb
from numpy.lib.stride_tricks import sliding_window_view

from harness.numerics.balls import interval, working_precision
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Mask

HORIZON = 2.0**498
"""The furthest that any tail is followed: squares of larger numbers overflow."""

PROBE = np.exp2(np.r_[-60:-12, np.arange(-12, 24, 1 / 8), 24:499])
"""Distances at which a tail is looked at, finest where tails usually end."""

SCAN = 40_001
"""The points at which a function is sampled where nothing proves that it hides no feature."""

KINK_REACH = 50.0
"""In widths of μ: how far out a kink may not be passed over."""

_MAX_CELLS = 64
_SAME_KINK, _NARROW_GAP = 1e-14, 0.05
_CROWD = np.exp2(np.arange(-48.0, 8.0))
_SECTIONS = 32
_POINTS_PER_CALL = 8192
"""So many points cost about as much as the calls that they save."""
_MOST_BITS = 100
"""A root at 0 has no last bit to stop at."""
_ROUNDING_STEP = 1e-13
_ROUGH = 1e-11
"""An eighth difference above this share of the values is more than their rounding."""
_ISOLATED = 100
"""A spike is this many times as rough as its surroundings."""
_ZOOMS = 14


def around(points: Floats) -> Floats:
    """The points, with neighbours on both sides at distances that halve down to rounding."""
    reach = np.where(points == 0, 1.0, np.abs(points))[:, None]
    return np.unique(points[:, None] + reach * np.r_[-_CROWD, 0, _CROWD])


def narrow(
    is_past: Callable[[Floats], Mask],
    low: Floats,
    high: Floats,
    bits: int = _MOST_BITS,
) -> tuple[Floats, Floats]:
    """Bisect many brackets at once, until they have shrunk by 2^bits or hold no other double.

    `is_past` gets a row of points for each bracket. It is false at `low`, and true at `high`.
    A few brackets are each cut into many sections at a time, which takes fewer calls.

    >>> narrow(lambda x: x * x > 2, np.array([1.0]), np.array([2.0]))[1].item() == 2**0.5
    True
    """
    rows = np.arange(low.size)
    affordable = np.clip(_POINTS_PER_CALL / max(low.size, 1), 2, _SECTIONS)
    sections = 2 ** int(log2(affordable))
    for _ in range(ceil(bits / log2(sections))):
        if np.all(np.nextafter(low, high) == high):
            break
        points = _subdivide(low, high, sections)
        has_passed = np.ones((low.size, sections), bool)
        has_passed[:, :-1] = is_past(points[:, 1:-1])
        section = has_passed.argmax(axis=1)
        low, high = points[rows, section], points[rows, section + 1]
    return low, high


def roots(function: Callable[[Floats], Floats], grid: Floats, most: int | None = None) -> Floats:
    """Zeros and changes of sign along a sorted grid, to the last bit; none if over `most`."""
    with np.errstate(all="ignore"):
        sign = np.sign(function(grid))
        change = np.flatnonzero(sign[:-1] * sign[1:] < 0)
        # A run of zeros is underflow or a flat stretch, and not a root.
        nonzero = np.r_[True, sign != 0, True]
        on_grid = grid[~nonzero[1:-1] & nonzero[:-2] & nonzero[2:]]
        if most is not None and change.size + on_grid.size > most:
            return np.empty(0)
        side = sign[change, None]
        low, high = narrow(
            lambda points: np.sign(function(points)) != side, grid[change], grid[change + 1]
        )
        best = np.where(np.abs(function(low)) < np.abs(function(high)), low, high)
    return np.union1d(on_grid, best)


def near_zeros(ball: Callable[[arb], arb], grid: Floats) -> Floats:
    """Points that fill every stretch of a sorted grid on which an enclosure may be 0.

    Stretches are halved down to rounding. If over 64 remain at once, as for an oscillating
    function, they share a scan instead.
    """
    places = np.arange(grid.size)
    starts, width = np.zeros(1), grid.size - 1.0
    with working_precision(64):
        while width >= np.spacing(float(grid.size)):
            lows, highs = np.interp([starts, starts + width], places, grid).tolist()
            values = [ball(interval(low, high)) for low, high in zip(lows, highs, strict=True)]
            starts = starts[[not (v > 0 or v < 0 or v.is_zero()) for v in values]]
            if not 0 < starts.size <= _MAX_CELLS:
                steps = width * _uneven(SCAN // max(starts.size, 1))
                return np.interp(np.add.outer(starts, steps).ravel(), places, grid)
            width /= 2
            starts = np.concatenate([starts, starts + width])
    return np.interp([starts, starts + width], places, grid).ravel()


def _uneven(count: int) -> Floats:
    """From 0 to 1, in steps that no wave keeps time with."""
    steps = np.arange(count) + np.random.default_rng(0).uniform(-0.25, 0.25, count)
    return (steps - steps[0]) / (steps[-1] - steps[0])


def nearest_kinks(points: Floats, centre: float, most: int, reach: float) -> Floats:
    """Halving finds the others, but not two that lie close, so those are refused within `reach`."""
    if points.size <= most:
        return points
    order = np.argsort(np.abs(points - centre))
    dropped = np.sort(points[order[most:]])
    gaps = np.diff(dropped[np.abs(dropped - centre) < reach])
    gaps = gaps[gaps > _SAME_KINK * (abs(centre) + reach)]
    if np.any(gaps[1:-1] < _NARROW_GAP * np.minimum(gaps[:-2], gaps[2:])):
        raise OutOfReachError(f"f has over {most:,} kinks, with narrow features between them")
    return points[order[:most]]


def local_maxima(
    function: Callable[[Floats], Floats], grid: Floats, most: int | None = None
) -> Floats:
    """The peaks inside a sorted grid, each refined within its bracket; none if over `most`."""
    with np.errstate(all="ignore"):
        values = function(grid)
        steps = np.diff(values)
        # Steps at the level of rounding would make peaks of noise.
        size = np.minimum(np.abs(values[1:]), np.abs(values[:-1]))
        moving = np.flatnonzero(np.abs(steps) > _ROUNDING_STEP * size)
        turn = (steps[moving[:-1]] > 0) & (steps[moving[1:]] < 0)
        low, high = grid[moving[:-1][turn]], grid[moving[1:][turn] + 1]
        best = grid[moving[:-1][turn] + 1]
        if not best.size or (most is not None and best.size > most):
            return np.empty(0)
        rows = np.arange(best.size)
        for _ in range(_ZOOMS):
            points = np.column_stack([best, _subdivide(low, high)])
            heights = np.nan_to_num(function(points), nan=-np.inf)
            best = points[rows, heights.argmax(axis=1)]
            step = (high - low) / _SECTIONS
            low, high = np.maximum(best - step, low), np.minimum(best + step, high)
    return np.unique(best)


def spikes(values: Floats, grid: Floats, most: int = 32) -> Floats:
    """Grid points at and beside isolated places where smooth, finely spaced values are rough."""
    found = []
    for stride in (1, 8):
        sampled = values[::stride]
        rough = np.nan_to_num(np.abs(np.diff(sampled, 8)), posinf=0)
        near, wide = (sliding_window_view(np.pad(rough, k, "edge"), 2 * k + 1) for k in (8, 72))
        peaks = np.flatnonzero(
            (rough > _ROUGH * np.abs(sampled[4:-4])) & (rough == near.max(axis=1))
        )
        around_peak = np.maximum(wide[peaks, :8].max(axis=1), wide[peaks, -8:].max(axis=1))
        peaks = peaks[rough[peaks] > _ISOLATED * around_peak]
        peaks = peaks[np.argsort(-rough[peaks])[:most]]
        found.append(grid[::stride][np.add.outer(peaks, [3, 4, 5]).ravel()])
    return np.unique(np.concatenate(found))


def _subdivide(low: Floats, high: Floats, sections: int = _SECTIONS) -> Floats:
    points = low[:, None] + (high - low)[:, None] * (np.arange(sections + 1) / sections)
    points[:, -1] = high
    return points
