"""Where a function of several variables is not smooth: its kinks' crossings, and its null sets."""

from collections.abc import Callable, Sequence
from itertools import combinations

import numpy as np

from harness.parameters import Floats, Mask

OfPoints = Callable[[Floats], Floats]

_MAX_CROSSINGS = 16
_NUDGE = 2.0**-44


def off_null_sets(function: OfPoints, is_continuous: Mask) -> OfPoints:
    """The function, with a neighbour's value at a point where it alone is not finite.

    A node may round onto a line such as x1 = x2, which has no mass. Atoms are never moved.
    """
    direction = _NUDGE * is_continuous * (-1.5) ** np.arange(is_continuous.size)[::-1].clip(max=8)

    def evaluate(points: Floats) -> Floats:
        values = function(points)
        for sign in (1, -1):
            if not (broken := ~np.isfinite(values)).any():
                break
            values[broken] = function(points[broken] * (1 + sign * direction))
        return values

    return evaluate if is_continuous.any() else function


def crossings(switches: Sequence[OfPoints], points: Floats) -> list[list[OfPoints]]:
    """For each coordinate, switches that are zero where flat kinks meet in those after it.

    An integral over the later coordinates has a kink there, and a small region between kinks would
    be missed without it. `points` are in general position, and show which switches are affine.
    """
    centre, spread = points.mean(axis=0), points.std(axis=0)
    spread[spread == 0] = 1
    design = np.c_[np.ones(len(points)), (points - centre) / spread]
    planes = []
    for values in (switch(points) for switch in switches):
        if np.isfinite(values).all() and (size := np.abs(values).max()):
            plane = np.linalg.lstsq(design, values / size, rcond=None)[0]
            if np.abs(design @ plane - values / size).max() < 1e-12:
                planes.append(plane)

    def switch_of(plane: Floats) -> OfPoints:
        return lambda at: plane[0] + ((at - centre) / spread) @ plane[1:]

    found: list[list[OfPoints]] = [[]]
    for last in range(points.shape[1], 1, -1):
        slanted = [plane / plane[last] for plane in planes if abs(plane[last]) > 1e-9]
        met = [a - b for a, b in combinations(slanted, 2) if np.abs(a - b)[1:].max() > 1e-9]
        met = met[:_MAX_CROSSINGS]
        planes = [*(plane for plane in planes if abs(plane[last]) <= 1e-9), *met]
        found.insert(0, list(map(switch_of, met)))
    return found
