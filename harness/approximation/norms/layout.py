"""The first panels: from special points outward, and finer where f may hide a feature.

A special point is a row (base, slip, z), as in `PANEL`. Those of f alone have NaN for z.
"""

from collections.abc import Callable
from itertools import pairwise
from math import inf

import numpy as np
from flint import acb, arb

from harness.approximation.norms.panels import ORDER, PANEL, Panels, split
from harness.functions import Function
from harness.measures.parts import DensityPart
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import interval, working_precision
from harness.numerics.search import HORIZON, KINK_REACH, nearest_kinks
from harness.parameters import Floats
from harness.quadrature.enclosures import LOG_GROWTH, MAX_SPLITS, is_tame

IS_SAMPLED = np.arange(ORDER) % 8 == 4
"""The points of a panel at which `exposing` takes a function's size."""

_MAX_KINKS = 400
_STEPS = np.exp2([0, 1, 2, 3, 4, 5, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128, 192, 256, 320, 384, 448])
"""The first cuts around a special point, in widths of the density."""
_LOG_NEGLIGIBLE, _LOG_REMOTE = -45.0, -120.0
_MAX_HALVINGS = 40
"""No box around a pole or a branch point is analytic, so splitting stops here."""


def exact_points(part: DensityPart, z: Floats) -> Floats:
    """Rows (base, slip, z). In doubles 0.55 - 0.45 is not 0.1, and yet that is what was meant."""
    rows = []
    with working_precision(192):
        for each in z.tolist():
            exact = arb(part.loc) + arb(part.scale) * each
            base = float(exact)
            short = float(f"{base:.13g}")
            is_meant = abs(float(exact - short)) <= 4 * EPSILON * part.scale * abs(each)
            rows.append((short, 0.0, each) if is_meant else (base, float(exact - base), each))
    return np.array(rows).reshape(-1, 3)


def kinks_in(
    function: Function | None, low: float, high: float, centre: float, width: float
) -> Floats:
    """Rows (base, slip, NaN) for f's breakpoints in and just beside an interval."""
    if function is None:
        return np.empty((0, 3))
    first, last = np.arcsinh(np.clip((np.array([low, high]) - centre) / width, -HORIZON, HORIZON))
    count = 2001 if function.knows_breakpoints or function.has_balls else 40_001
    grid = centre + width * np.sinh(np.linspace(first, last, count))
    slack = 1e-9 * width * function.has_balls
    grid = np.r_[grid[0] - slack, grid, grid[-1] + slack]
    x = np.unique(np.asarray(function.breakpoints(grid), dtype=float))
    x = nearest_kinks(x, centre, _MAX_KINKS, KINK_REACH * width)
    return np.column_stack([x, function.breakpoint_corrections(x), np.full(x.size, np.nan)])


def merged(fixed: Floats, kinks: Floats, width: float) -> Floats:
    """Sorted rows. A kink that only rounding keeps from one of μ's special points is that point."""
    fixed = fixed.copy()
    gaps = np.abs((kinks[:, :1] - fixed[:, 0]) + (kinks[:, 1:2] - fixed[:, 1]))
    slack = np.minimum(8 * EPSILON * np.abs(fixed[:, 0]), 1e-12 * width)
    kink, point = np.nonzero(gaps <= np.where(fixed[:, 0] == 0, 1e-200 * width, slack))
    moves = fixed[point, 0] != 0
    fixed[point[moves], :2] = kinks[kink[moves], :2]
    rows = np.concatenate([fixed, np.delete(kinks, kink, axis=0)])
    return rows[np.lexsort((rows[:, 1], rows[:, 0]))]


def lay_out(anchors: Floats, outer: Floats, width: float) -> Panels:
    """From each special point to halfway to the next; from the first and last, `outer` further."""
    halves = np.diff(anchors[:, :2], axis=0).sum(axis=1) / 2
    lengths = np.r_[outer[0], halves, outer[1]]
    rows = []
    for index, (base, slip, z) in enumerate(anchors.tolist()):
        for side, arm in ((-1, index), (1, index + 1)):
            if (length := lengths[arm]) > 0:
                cuts = [0.0, *(width * _STEPS[1.5 * width * _STEPS < length]), length]
                is_outer = arm in (0, len(anchors))
                rows += [
                    (base, slip, side, near, far, z, 0, 0, 0, is_outer and far == length)
                    for near, far in pairwise(cuts)
                ]
    return np.array(rows, PANEL)


def exposing(
    panels: Panels,
    on_box: Callable[[acb], acb],
    on_interval: Callable[[arb], arb],
    logs: Callable[[Panels], tuple[Floats, Floats]],
) -> tuple[Panels, Floats]:
    """Halve panels until a function is analytic and moderate on a box around each, or hardly
    varies on it, as in `quadrature.enclosures`. `logs` gives its size and weight at `IS_SAMPLED`.

    If that is given up, the second result has, for each suspect that is left, the log of its weight
    times the width of the function's range on it.
    """
    done: list[Panels] = []
    top, top_weight, splits = -inf, -inf, 0
    for _ in range(_MAX_HALVINGS):
        if not panels.size:
            break
        found = np.reshape(logs(panels), (2, len(panels), -1))
        sizes, weights = np.where(found < inf, found, -inf)
        top, top_weight = max(top, (sizes + weights).max()), max(top_weight, weights.max())
        weights = weights.max(axis=1)
        overall = top - np.maximum(weights, top_weight + _LOG_NEGLIGIBLE)
        largest = np.maximum(sizes.max(axis=1), overall) + LOG_GROWTH
        # Far out Arb often has no enclosure, and only a vast bump would count.
        matters = np.maximum(sizes.max(axis=1), top - top_weight) + weights > top + _LOG_REMOTE
        doubts = np.full(len(panels), -inf)
        with working_precision(128):
            for index in np.flatnonzero(matters | (top == -inf)):
                base, slip, side, near, far, *_ = panels[index].tolist()
                origin, ends = arb(base) + slip, sorted([side * near, side * far])
                if not is_tame(on_box, origin, ends, largest[index]):
                    doubts[index] = _log_width(on_interval(origin + interval(*ends)))
        doubts += weights
        is_suspect = doubts > top + _LOG_NEGLIGIBLE
        splits += int(is_suspect.sum())
        if splits > MAX_SPLITS:
            return np.concatenate([*done, panels]), doubts[is_suspect]
        done.append(panels[~is_suspect])
        panels = split(panels[is_suspect])
    return np.concatenate([*done, panels]), np.empty(0)


def _log_width(values: arb) -> float:
    if not values.is_finite():
        return inf
    return -inf if values.is_exact() else float((2 * values.rad()).log())
