"""A direction in which some points have a large moment, found from products with them alone."""

import numpy as np

from harness.parameters import Floats

_STARTS = 16
_ROUNDS = ((8, 8), (24, 2))
"""Each round's steps, and how many of the best directions go on."""
_LAST_STEPS = 1000


def largest_moment(
    points: Floats, degree: int, tolerance: float, weights: Floats | None = None
) -> tuple[float, Floats]:
    """A local maximum of the mean of ⟨u,x⟩^degree on the sphere, and its place.

    It starts at random and at the points of most weight, by default the longest. It stops when a
    step gains less than a share of `tolerance`. No point may be longer than 1.
    """
    weights = np.linalg.norm(points, axis=1) if weights is None else weights
    heaviest = points[np.argsort(weights)[-_STARTS:]]
    random = np.random.default_rng(0).standard_normal((_STARTS, points.shape[1]))
    directions = np.vstack([heaviest[heaviest.any(axis=1)], random])
    for steps, kept in _ROUNDS:
        for _ in range(steps):
            values, directions = _step(points, degree, directions)
        directions = directions[np.argsort(values)[-kept:]]
    for _ in range(_LAST_STEPS):
        previous = values.max()
        values, directions = _step(points, degree, directions)
        if values.max() <= previous * (1 + tolerance):
            break
    best = _unit(directions)[np.argmax(values)]
    return float(np.mean((points @ best) ** degree)), best


def _step(points: Floats, degree: int, directions: Floats) -> tuple[Floats, Floats]:
    """The moment along each row, and its gradient, where it is no lower since it is convex."""
    along = _unit(directions) @ points.T
    powers, squares = along.copy(), along * along
    for _ in range(degree // 2 - 1):
        powers *= squares
    slopes = powers @ points
    values = np.einsum("si,si->s", powers, along) / len(points)
    return values, np.where(slopes.any(axis=1, keepdims=True), slopes, directions)


def _unit(directions: Floats) -> Floats:
    directions = directions / np.abs(directions).max(axis=1, keepdims=True)
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)
