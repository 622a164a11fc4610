"""Directions in which the moment f(u) = z(u)'·M·z(u) is large."""

import numpy as np

from harness.parameters import Floats
from harness.sos.basis import MonomialBasis

_POWER_STEPS = 12
_NEWTON_STEPS = 60
_LEAST_SLOPE = 1e-100
_STATIONARY = 1e-9
"""The slope, over the value, at which Newton's method stops. The value is then right to its
square."""


def moments_along(basis: MonomialBasis, matrix: Floats, directions: Floats) -> Floats:
    """f at each column."""
    lifted = basis.z(directions)
    return np.einsum("as,as->s", lifted, matrix @ lifted)


def nearest_directions(basis: MonomialBasis, vector: Floats, count: int) -> Floats:
    """Unit columns u whose z(u) make up most of a vector: its leading singular vectors."""
    unfolded = basis.unfold(vector)
    return np.linalg.svd(unfolded, full_matrices=False)[2][:count].T


def climb(basis: MonomialBasis, matrix: Floats, starts: Floats) -> tuple[float, Floats]:
    """A local maximum of f on the sphere, and its place, from the most promising of the starts."""
    directions = starts / np.linalg.norm(starts, axis=0)
    for _ in range(_POWER_STEPS):
        # u ← ∇f/‖∇f‖ never goes down, since f is convex.
        slopes = basis.slopes(matrix @ basis.z(directions), directions)
        lengths = np.linalg.norm(slopes, axis=0)
        np.divide(slopes, lengths, out=directions, where=lengths > _LEAST_SLOPE)
    values = moments_along(basis, matrix, directions)
    return _newton(basis, matrix, directions[:, np.argmax(values)])


def _newton(basis: MonomialBasis, matrix: Floats, u: Floats) -> tuple[float, Floats]:
    """Newton's method on the sphere, with every curvature taken as downward to leave saddles."""
    value = float(moments_along(basis, matrix, u[:, None])[0])
    lengths = 0.25 ** np.arange(6)
    for _ in range(_NEWTON_STEPS):
        jacobian = basis.jacobian(u)
        second = jacobian.T @ (matrix @ jacobian)  # E ⟨u,X⟩^(m-2)·XX'
        slope = second @ u - value * u
        if np.linalg.norm(slope) <= _STATIONARY * value:
            break
        across = second - np.outer(u, slope) - np.outer(slope + value * u, u)
        curvatures, axes = np.linalg.eigh(value * np.eye(len(u)) - (basis.degree - 1) * across)
        step = axes @ (axes.T @ slope / (np.abs(curvatures) + np.linalg.norm(slope)))
        trials = u[:, None] + np.outer(step, lengths)
        trials /= np.linalg.norm(trials, axis=0)
        values = moments_along(basis, matrix, trials)
        if values.max() <= value:
            break
        value, u = float(values.max()), trials[:, np.argmax(values)]
    return value, u
