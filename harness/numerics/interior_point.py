"""The Frisch-Newton method for L1 regression: Mehrotra's steps on the dual linear program.

    max y'a  over  A'a = b,  |a| ≤ 1,        whose dual is        min Σ|y - Ac| + b'c.

The slacks u = 1 + a and v = 1 - a have multipliers z and w, and w - z = y - Ac at the optimum.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from harness.parameters import Floats

Matrix = NDArray[np.floating[Any]]

_TO_BOUNDARY = 0.9995
_BLOCK_ROWS = 512


@dataclass
class Iterate:
    """`slacks` has the rows u and v, and `multipliers` the rows z and w."""

    coefficients: Floats
    slacks: Floats
    multipliers: Floats

    @classmethod
    def starting_at(cls, coefficients: Floats, residuals: Floats) -> Self:
        parts = np.maximum([-residuals, residuals], 0)
        return cls(coefficients, np.ones(parts.shape), parts + np.abs(residuals).mean())

    @property
    def dual(self) -> Floats:
        return (self.slacks[0] - self.slacks[1]) / 2

    @property
    def weights(self) -> Floats:
        """They grow without bound on the rows that the fit passes through, and vanish elsewhere."""
        return 1 / (self.multipliers / self.slacks).sum(axis=0)

    @property
    def complementarity(self) -> float:
        """The duality gap, once the equations hold."""
        return float(np.vdot(self.slacks, self.multipliers))

    def on_rows(self, rows: NDArray[np.bool_]) -> "Iterate":
        return Iterate(self.coefficients, self.slacks[:, rows], self.multipliers[:, rows])


def weighted_gram(matrix: Matrix, weights: Floats) -> Floats:
    """The upper triangle of A'·diag(weights)·A, from blocks of rows that stay in the cache."""
    count, size = matrix.shape
    update = blas.ssyrk if matrix.dtype == np.float32 else blas.dsyrk
    roots = np.sqrt(weights).astype(matrix.dtype)[:, None]
    gram = np.zeros((size, size), matrix.dtype, order="F")
    rows = max(_BLOCK_ROWS, 2**16 // size)
    for start in range(0, count, rows):
        block = np.multiply(matrix[start : start + rows], roots[start : start + rows], order="C")
        gram = update(1.0, block.T, beta=1.0, c=gram, overwrite_c=True)
    return gram.astype(float, copy=False)


def cholesky(gram: Floats) -> Floats:
    """The upper factor, after the least inflation of the diagonal that gives one."""
    diagonal = np.diag(gram)
    sizes = np.where(diagonal > 0, diagonal, 1.0)  # some of the rows may all miss a sparse column
    for inflation in (0, *np.logspace(-15, 1, 9)):
        factor = gram.copy(order="F")
        factor[np.diag_indices(len(gram))] += inflation * sizes
        factor, failed = lapack.dpotrf(factor, overwrite_a=True)
        if not failed:
            return factor
    raise FloatingPointError("the normal equations of the L1 regression are not finite")


def solve(factor: Floats, right: Floats) -> Floats:
    return lapack.dpotrs(factor, right)[0]


def step(matrix: Matrix, residuals: Floats, offset: Floats | float, at: Iterate) -> None:
    """One predictor and corrector from `at`, where y - Ac is `residuals` and b is `offset`."""
    slacks, multipliers, weights, dual = at.slacks, at.multipliers, at.weights, at.dual
    factor = cholesky(weighted_gram(matrix, weights))

    def direction(products: Floats | float) -> tuple[Floats, Floats, Floats, float, float]:
        """Newton's direction toward uz and vw equal to `products`, and how far it may go."""
        wanted = products / slacks
        pull = residuals + wanted[0] - wanted[1]
        change = solve(factor, (weights * pull + dual).astype(matrix.dtype) @ matrix - offset)
        of_dual = weights * (pull - matrix @ change.astype(matrix.dtype))
        of_slacks = np.array([of_dual, -of_dual])
        relative = of_slacks / slacks
        of_multipliers = wanted - multipliers * (1 + relative)
        return (
            change,
            of_slacks,
            of_multipliers,
            _length(relative),
            _length(of_multipliers / multipliers),
        )

    _, of_slacks, of_multipliers, primal, other = direction(0.0)
    now = at.complementarity
    predicted = np.vdot(slacks + primal * of_slacks, multipliers + other * of_multipliers)
    centre = now / slacks.size * (predicted / now) ** 3
    change, of_slacks, of_multipliers, primal, other = direction(
        centre - of_slacks * of_multipliers
    )
    at.coefficients = at.coefficients + other * change
    at.slacks = slacks + primal * of_slacks
    at.multipliers = multipliers + other * of_multipliers


def _length(relative_changes: Floats) -> float:
    return _TO_BOUNDARY / max(-float(relative_changes.min()), _TO_BOUNDARY)
