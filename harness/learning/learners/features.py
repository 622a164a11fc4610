"""Polynomial features that are orthonormal on the sample.

A basis that is orthonormal for the measure is nearly singular on a sample with heavy tails, and a
solver then returns a fit that is too poor with no sign of it.
"""

import numpy as np
from scipy import linalg

from harness.learning.arrays import check_entries
from harness.parameters import Floats, Integers
from harness.polynomials import ArnoldiBasis, ArnoldiStep
from harness.polynomials.basis import count_polynomials

# Shares of a product's norm that are new: above the first it is kept, below the second dropped.
_CLEARLY_NEW, _CLEARLY_DEPENDENT = 1e-3, 1e-10
_LEAST_RANGE = 1e-8
"""Of a column, over its mean. A narrower one may vary by rounding alone."""
_ORTHONORMAL = 1e-8


def check_design(samples: int, dimension: int, degree: int) -> None:
    what = f"the design matrix of degree {degree} in {dimension:,} dimensions"
    check_entries(samples, max(count_polynomials(dimension, degree), dimension), what)


def orthonormal_features(points: Floats, degree: int) -> tuple[ArnoldiBasis, Floats]:
    """A basis of the polynomials on the points, and its values: n by rank, of mean square 1."""
    count = len(points)
    check_design(count, points.shape[1], degree)
    found = _by_cholesky(points, degree)
    if found:
        return found
    basis, values = ArnoldiBasis.fit(points, np.full(count, count**-0.5), degree)
    values *= count**0.5
    return basis, values.T


def _by_cholesky(points: Floats, degree: int) -> tuple[ArnoldiBasis, Floats] | None:
    """One product for each monomial and no pivoting: many times faster than `ArnoldiBasis.fit`.

    None unless each product is clearly new or clearly dependent, and the result is orthonormal.
    """
    count, dimension = points.shape
    shift = points[0] + (points - points[0]).mean(axis=0)
    z = np.ascontiguousarray((points - shift).T)
    ranges = np.abs(z).max(axis=1)
    if np.any((ranges > 0) & (ranges < _LEAST_RANGE * np.abs(shift))):
        return None
    units = np.where(ranges > 0, ranges, 1)
    units *= np.sqrt(np.mean((z / units[:, None]) ** 2, axis=1)) + (ranges == 0)
    z /= units[:, None]

    values = np.empty((min(count_polynomials(dimension, degree), count), count))
    values[0], known = 1, 1
    steps: list[ArnoldiStep] = []
    last_variables = np.zeros(1, dtype=int)
    for _ in range(degree):
        # In lexicographic order, so that every multiple of a dropped monomial is dependent too.
        newest, variables = np.nonzero(last_variables[:, None] <= np.arange(dimension))
        if known + newest.size > len(values):
            return None
        parents = known - last_variables.size + newest
        earlier, products = values[:known], values[known : known + newest.size]
        for row, variable, parent in zip(products, variables, parents, strict=True):
            np.multiply(z[variable], values[parent], out=row)
        norms = np.maximum(np.sqrt(np.einsum("pn,pn->p", products, products) / count), 1)
        overlaps = products @ earlier.T / count
        linalg.blas.dgemm(-1.0, earlier.T, overlaps.T, 1.0, products.T, overwrite_c=True)
        kept, factor = _independent(products @ products.T / count, _CLEARLY_NEW * norms)
        dropped = np.setdiff1d(np.arange(newest.size), kept)
        rest, new, triangle = products[dropped], products[: kept.size], factor[:, kept]
        if dropped.size:
            new[:] = products[kept]
        if kept.size:
            linalg.blas.dtrmm(1.0, linalg.inv(triangle), new.T, side=1, overwrite_b=True)
        rest -= factor[:, dropped].T @ new
        if np.any(np.linalg.norm(rest, axis=1) > _CLEARLY_DEPENDENT * norms[dropped] * count**0.5):
            return None
        if not kept.size:
            break
        steps.append(ArnoldiStep(variables[kept], parents[kept], overlaps[kept], triangle))
        known, last_variables = known + kept.size, variables[kept]

    values = values[:known]
    probe = np.random.default_rng(0).standard_normal(known)
    if not np.abs(values @ (probe @ values) / count - probe).max() < _ORTHONORMAL:
        return None
    return ArnoldiBasis(shift, np.diag(1 / units), steps), values.T


def _independent(gram: Floats, least_pivots: Floats) -> tuple[Integers, Floats]:
    """Cholesky's method, passing over small pivots: the indices kept, and their factor's rows."""
    factor, failed = linalg.lapack.dpotrf(gram)
    if not failed and np.all(np.diag(factor) > least_pivots):
        return np.arange(len(gram)), factor
    factor, kept = np.zeros_like(gram), []
    for index, least in enumerate(least_pivots):
        row = gram[index, index:] - factor[:index, index] @ factor[:index, index:]
        if row[0] > least**2:
            factor[index, index:] = row / np.sqrt(row[0])
            kept.append(index)
    return np.array(kept, dtype=int), factor[kept]
