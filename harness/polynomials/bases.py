"""Orthonormal polynomials in several variables, in order of total degree."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement
from math import comb
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse
from scipy.linalg import blas

from harness.numerics.arrays import EPSILON
from harness.parameters import Floats, Integers
from harness.polynomials.recurrence import MAX_BASIS_ENTRIES


def count_polynomials(dimension: int, degree: int) -> int:
    return comb(dimension + degree, degree)


def describe_basis(dimension: int, degree: int) -> str:
    count = count_polynomials(dimension, degree)
    size = f"{count:,}" if count < 10**30 else f"about 1e{int(count.bit_length() * 0.30103)}"
    return f"degree {degree} in {dimension} dimensions has a basis of {size} polynomials"


def orthonormal_values(y: Floats, first: Floats, alphas: Floats, betas: Floats) -> Floats:
    """first·p_k(y) for every k, along a new first axis."""
    values = np.empty((len(betas) + 1, *y.shape))
    values[0] = first
    for k, (alpha, beta) in enumerate(zip(alphas, betas, strict=True)):
        np.multiply(y - alpha, values[k], out=values[k + 1])
        if k:
            values[k + 1] -= betas[k - 1] * values[k - 1]
        values[k + 1] /= beta
    return values


def graded_exponents(dimension: int, degree: int, highest: int) -> Integers:
    """Every multi-index up to a total degree, with no entry above `highest`."""
    rows = [
        np.bincount(np.array(chosen, dtype=int), minlength=dimension)
        for total in range(min(degree, dimension * highest) + 1)
        for chosen in combinations_with_replacement(range(dimension), total)
    ]
    exponents = np.array(rows)
    return exponents[exponents.max(axis=1) <= highest]


def products(factors: Floats, exponents: Integers) -> Floats:
    """Π_j factors[α_j, j] for each multi-index α, where factors[0] is 1."""
    values = np.ones((len(exponents), factors.shape[-1]))
    for row, variable in zip(*np.nonzero(exponents), strict=True):
        values[row] *= factors[exponents[row, variable], variable]
    return values


@dataclass(frozen=True)
class ProductBasis:
    """Products of one coordinate's orthonormal polynomials, as `Polynomial` defines them."""

    variables: Sequence[int]
    shift: float
    unit: float
    alphas: Floats
    betas: Floats
    exponents: Integers

    @property
    def degrees(self) -> Integers:
        return self.exponents.sum(axis=1)

    def __call__(self, points: Floats) -> Floats:
        """A row for each polynomial, and a column for each point."""
        y = (points[:, self.variables].T - self.shift) / self.unit
        factors = orthonormal_values(y, np.ones(y.shape), self.alphas, self.betas)
        return products(factors, self.exponents)

    def truncated(self, degree: int) -> Self:
        return replace(self, exponents=self.exponents[self.degrees <= degree])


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
class ArnoldiBasis:
    """Polynomials that are orthonormal on weighted points, found one degree at a time.

    Their variables are z = (x - shift)·whitening. Directions in which the points do not vary, and
    polynomials that vanish on them all, are left out.
    """

    shift: Floats
    whitening: Floats
    steps: Sequence[ArnoldiStep]

    @classmethod
    def fit(
        cls, points: Floats, roots: Floats, degree: int, threshold: float = 1e-10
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
            if (entries := count * (len(basis) + 2 * parents.size)) > MAX_BASIS_ENTRIES:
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
        """A row for each polynomial, and a column for each point."""
        z = ((points - self.shift) @ self.whitening).T
        values, known = np.ones((self.degrees.size, len(points))), 1
        for step in self.steps:
            rest = z[step.variables] * values[step.parents] - step.overlaps @ values[:known]
            values[known : known + len(rest)] = _divided(step.triangle, rest)
            known += len(rest)
        return values

    def truncated(self, degree: int) -> Self:
        return replace(self, steps=self.steps[:degree])


def _whiten(points: Floats, roots: Floats, threshold: float) -> tuple[Floats, Floats]:
    """A column that is a combination of others, up to the rounding of its entries, adds nothing."""
    reference = points[np.argmax(roots)]
    shift = reference + roots**2 @ (points - reference)
    sizes = np.abs(points * roots[:, None]).max(axis=0) + 1e-300
    sizes *= np.linalg.norm(points * roots[:, None] / sizes, axis=0) + (sizes < 1e-299)
    scaled = np.column_stack([roots, (points - shift) * roots[:, None] / sizes])
    triangle, order = linalg.qr(linalg.qr(scaled, mode="raw")[1][1:, 1:], mode="r", pivoting=True)
    rank = int(np.sum(np.abs(np.diag(triangle)) > max(1e-4 * threshold, 16 * EPSILON)))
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


@dataclass(frozen=True)
class MultivariatePolynomial:
    """A combination of an orthonormal basis. Call it on an n by d array of points."""

    basis: ProductBasis | ArnoldiBasis
    coefficients: Floats
    is_complete: bool = False
    """Whether it is also the best polynomial of every higher degree."""

    @property
    def degree(self) -> int:
        return int(self.basis.degrees[-1])

    def truncated(self, degree: int) -> "MultivariatePolynomial":
        """The best polynomial of a lower degree."""
        basis = self.basis.truncated(degree)
        is_complete = self.is_complete and degree >= self.degree
        return MultivariatePolynomial(basis, self.coefficients[: basis.degrees.size], is_complete)

    def __call__(self, x: ArrayLike) -> Floats:
        points = np.atleast_2d(np.asarray(x, dtype=float))
        chunks = np.array_split(points, 1 + len(points) * self.coefficients.size // 2**24)
        return np.concatenate([self.coefficients @ self.basis(chunk) for chunk in chunks])
