"""The largest values of a function on intervals, by a fine grid and zooming in."""

from collections.abc import Callable, Sequence

import numpy as np
from differential.rules import Array

GRID_POINTS = 1501
MOST_PEAKS = 40
ZOOMS, ZOOM_POINTS = 12, 17
FINEST_DECADE = 80
"""An interval such as [1e-38, 1e38] needs points this many decades closer to its end."""


def grid(low: float, high: float, count: int = GRID_POINTS) -> Array:
    """Chebyshev's points, and points that approach each end geometrically."""
    inner = low + (high - low) * np.sin(np.linspace(0, np.pi / 2, count)) ** 2
    offsets = (high - low) * np.logspace(-FINEST_DECADE, -1, count // 4)
    points = np.r_[low, inner, low + offsets, high - offsets, high]
    return np.unique(np.clip(points, low, high))


def peaks(function: Callable[[Array], Array], grids: Sequence[Array]) -> Array:
    """The places of the highest local maxima, each within the span of its own grid."""
    found = []
    for x in grids:
        values = function(x)
        padded = np.r_[-np.inf, values, -np.inf]
        tops = np.flatnonzero((values > padded[:-2]) & (values >= padded[2:]))
        # Rounding makes many maxima where the grid is crowded, so each stretch keeps its best.
        tops = tops[np.argsort(-values[tops])]
        stretches = MOST_PEAKS * tops // len(x)
        tops = tops[np.unique(stretches, return_index=True)[1]]
        left, right = x[np.maximum(tops - 1, 0)], x[np.minimum(tops + 1, len(x) - 1)]
        best = x[tops]
        for _ in range(ZOOMS if tops.size else 0):
            trials = np.column_stack([best, np.linspace(left, right, ZOOM_POINTS).T])
            heights = function(trials.ravel()).reshape(trials.shape)
            best = trials[np.arange(len(best)), heights.argmax(axis=1)]
            step = (right - left) / (ZOOM_POINTS - 1)
            left, right = np.maximum(best - step, left), np.minimum(best + step, right)
        found.append(best)
    return np.concatenate(found)


def highest(function: Callable[[Array], Array], grids: Sequence[Array]) -> float:
    return float(function(peaks(function, grids)).max())
