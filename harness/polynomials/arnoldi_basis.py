"""Polynomials in several variables that are orthonormal on weighted points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, sparse
from scipy.linalg import blas

from harness.numerics.arrays import EPSILON, TINY
from harness.parameters import Floats, Integers
from harness.polynomials.basis import Basis, describe_basis
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES

DEPENDENT = 1e-10
"""A product is dependent on earlier ones if less than this share of it is new."""
_STRICTER_FOR_COLUMNS = 1e-4
"""A column is left out at this share of a product's threshold."""


@dataclass(frozen=True)
class ArnoldiStep:
    """New polynomials from products of a variable and an earlier polynomial:

    triangleᵀ·new = z[variables]·earlier[parents] - overlaps·earlier.
    """

    variables: Integers
    parents: Integers
    overlaps: Floats
    triangle: Floats


@dataclass(frozen=True)
class ArnoldiBasis(Basis):
    """Polynomials that are orthonormal on weighted points, found one degree at a time.

    Their variables are z = (x - shift)·whitening. Directions in which the points do not vary, and
    polynomials that vanish on them all, are left out.
    """

    shift: Floats
    whitening: Floats
    steps: Sequence[ArnoldiStep]

    @classmethod
    def fit(
        cls, points: Floats, roots: Floats, degree: int, threshold: float = DEPENDENT
    ) -> tuple[Self, Floats]:
        """The basis for weights roots², which sum to 1, and its values times `roots`.

        A product counts as dependent if less than `threshold` of it is new.
        """
        count = len(points)
        shift, whitening = _whiten(points, roots, threshold)
        z = ((points - shift) @ whitening).T
        basis, newest = roots[None], np.zeros(1, dtype=int)
        steps: list[ArnoldiStep] = []
        for _ in range(degree):
            if not z.size or len(basis) == count:
                break
            # Every variable times every newest polynomial, so that the best ones can be chosen.
            variables, parents = (each.ravel() for each in np.meshgrid(range(len(z)), newest))
            if len(steps) == 1:
                variables, parents = (
                    each[variables >= steps[0].variables[parents - 1]]
                    for each in (variables, parents)
                )
            entries = count * (len(basis) + 2 * parents.size)
            if entries > MAX_BASIS_ENTRIES:
                raise ValueError(
                    f"{describe_basis(points.shape[1], degree)}, which on {count:,} points needs "
                    f"over {entries / 2**27:.1f} GiB; the limit is {MAX_BASIS_ENTRIES >> 27} GiB"
                )
            step, new = _extend(basis, z, variables, parents, threshold)
            if not len(new):
                break
            newest = np.arange(len(basis), len(basis) + len(new))
            basis = np.concatenate([basis, new])
            steps.append(step)
        return cls(shift, whitening, steps), basis

    @property
    def degrees(self) -> Integers:
        sizes = [1, *(step.parents.size for step in self.steps)]
        return np.repeat(np.arange(len(sizes)), sizes)

    def __call__(self, points: Floats) -> Floats:
        z = ((points - self.shift) @ self.whitening).T
        values, known = np.ones((self.degrees.size, len(points))), 1
        for step in self.steps:
            rest = z[step.variables] * values[step.parents] - step.overlaps @ values[:known]
            values[known : known + len(rest)] = _divided(step.triangle, rest)
            known += len(rest)
        return values

    def truncated(self, degree: int) -> Self:
        return replace(self, steps=self.steps[:degree])

    def combination(self, coefficients: Floats, points: Floats) -> Floats:
        """The top degree, which holds most of the basis, is never evaluated.

        By its recurrence, its part is Σ_j z_j·(a polynomial of the degree below). Column j + 1 of
        the table is that polynomial.
        """
        lower = self.truncated(max(len(self.steps) - 1, 0))
        known = lower.degrees.size
        table = np.zeros((known, 1 + self.whitening.shape[1]))
        table[:, 0] = coefficients[:known]
        if self.steps:
            top = self.steps[-1]
            weights = linalg.solve_triangular(top.triangle, coefficients[known:])
            table[:, 0] -= weights @ top.overlaps
            table[top.parents, 1 + top.variables] = weights

        def at(chunk: Floats) -> Floats:
            z, parts = (chunk - self.shift) @ self.whitening, lower(chunk).T @ table
            return parts[:, 0] + np.einsum("nd,nd->n", z, parts[:, 1:])

        rows = max(2**17 // sum(table.shape), 256)  # so that a chunk stays in the cache
        return np.concatenate([at(points[i : i + rows]) for i in range(0, len(points) or 1, rows)])

    def spread(self) -> tuple[Floats, Floats]:
        used = np.flatnonzero(self.whitening.any(axis=1))
        deviations = np.zeros(len(self.shift))
        deviations[used] = np.linalg.norm(np.linalg.pinv(self.whitening[used], rcond=0), axis=0)
        return self.shift, deviations


def _whiten(points: Floats, roots: Floats, threshold: float) -> tuple[Floats, Floats]:
    """A column that is a combination of others, up to the rounding of its entries, adds nothing."""
    reference = points[np.argmax(roots)]
    shift = reference + roots**2 @ (points - reference)
    # The weighted norm of each column, taken in two steps so that no square overflows.
    largest = np.abs(points * roots[:, None]).max(axis=0) + TINY
    sizes = np.maximum(largest * np.linalg.norm(points * roots[:, None] / largest, axis=0), largest)
    scaled = np.column_stack([roots, (points - shift) * roots[:, None] / sizes])
    triangle, order = linalg.qr(linalg.qr(scaled, mode="raw")[1][1:, 1:], mode="r", pivoting=True)
    rank = int(
        np.sum(np.abs(np.diag(triangle)) > max(_STRICTER_FOR_COLUMNS * threshold, 16 * EPSILON))
    )
    whitening = np.zeros((points.shape[1], rank))
    whitening[order[:rank]] = linalg.solve_triangular(triangle[:rank, :rank], np.eye(rank))
    return shift, whitening / sizes[:, None]


def _extend(
    basis: Floats, z: Floats, variables: Integers, parents: Integers, threshold: float
) -> tuple[ArnoldiStep, Floats]:
    candidates = z[variables] * basis[parents]
    # z and the parents have norm 1, so a product far below that is rounding, whatever its own norm.
    norms = np.maximum(np.linalg.norm(candidates, axis=1), 1)
    overlaps = candidates @ basis.T
    candidates -= overlaps @ basis
    small = np.linalg.qr(_sketch(candidates.T), mode="r") / norms
    pivots, order = linalg.qr(small, mode="r", pivoting=True)
    rank = min(int(np.sum(np.abs(np.diag(pivots)) > threshold)), basis.shape[1] - len(basis))
    chosen = order[:rank]
    first = pivots[:rank, :rank] * norms[chosen]
    new = _divided(first, candidates[chosen])
    # Dividing by a small pivot brings back what the first pass removed, so orthogonalise again.
    again = basis @ new.T
    new -= again.T @ basis
    second = np.eye(rank)
    for _ in range(2):
        factor = linalg.cholesky(new @ new.T) if rank else second
        new, second = _divided(factor, new), factor @ second
    step = ArnoldiStep(
        variables[chosen], parents[chosen], overlaps[chosen] + (again @ first).T, second @ first
    )
    return step, new


def _divided(triangle: Floats, rows: Floats) -> Floats:
    """The solution of triangleᵀ·result = rows."""
    return blas.dtrsm(1.0, triangle, rows.T, side=1).T if len(rows) else rows


def _sketch(columns: Floats) -> Floats:
    """A few random combinations of the rows, which keep the columns' geometry to a small factor.

    Choosing pivots needs no more, and a QR of all the rows would be most of the cost.
    """
    count, height = len(columns), 6 * columns.shape[1] + 64
    if count < 4 * height:
        return columns
    rng = np.random.default_rng(0)
    entries = (
        rng.choice([-0.5, 0.5], 4 * count),
        rng.integers(height, size=4 * count),
        np.arange(count + 1) * 4,
    )
    return sparse.csc_array(entries, shape=(height, count)) @ np.ascontiguousarray(columns)
