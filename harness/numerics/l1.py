"""The L1 solver, with a duality gap that bounds its error."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy import linalg

from harness.numerics import interior_point
from harness.numerics.arrays import EPSILON, binary_exponent
from harness.numerics.interior_point import Iterate, Matrix
from harness.parameters import Floats

_TOLERANCE = 1e-9
_MOST_STEPS = 300
# Found by experiment: the relative gap at which the rows that matter stand out, and their number.
_ROUGH_GAP = 0.12
_KEPT_SHARE, _KEPT_PER_COLUMN = 1 / 6, 5
_LEAST_TO_SCREEN = 200_000
_LEAST_NORM = 1e-10
"""Features with norms from this to its inverse may be used as they are."""
_WELL_CONDITIONED = 1e-4
"""The least reciprocal condition number at which they are."""
_DEPENDENT = 1e-14
"""Relative to the largest singular value, as is the next."""
_CLEARLY_INDEPENDENT = 1e-10
_DIVERGED = 1e6
"""A gap that has grown by this factor will not close."""
_WILD = 1e3
"""Labels are wild if their sum exceeds the ceiling by this factor."""
_LEAST_REACH = 1e-30
_FEASIBLE = 1e-15
"""The square of the share by which the dual may miss A'a = 0."""


@dataclass(frozen=True)
class L1Fit:
    """The least Σ|y - features·c| over all c lies between `objective - gap` and `objective`."""

    coefficients: Floats = field(repr=False)
    """One optimum, of many if the features are dependent or the labels tie."""
    objective: float
    """Σ|y - features·coefficients|."""
    gap: float
    rank: int
    """The number of independent features."""
    dual: Floats = field(repr=False)
    """An a with |a| ≤ 1 and features'·a = 0, for which y'a is the lower end."""


def solve_l1(matrix: Floats, labels: Floats) -> L1Fit:
    """Minimise Σ|labels - matrix·c|, for finite arrays whose shapes match."""
    exponent = binary_exponent(labels)
    labels = np.ldexp(labels, -exponent)
    columns = _Columns.of(matrix)
    coefficients, dual = _minimise(columns, labels)
    dual = columns.feasible(dual)
    lower = max(float((labels - columns.matrix @ coefficients) @ dual), 0.0)
    if columns.change is not None:
        coefficients = columns.change @ coefficients
    objective = float(np.abs(labels - matrix @ coefficients).sum())
    rounding = EPSILON * np.sqrt(len(labels)) * float(columns.norms @ np.abs(coefficients))
    gap = min(max(objective - lower, 0.0) + rounding, objective)
    return L1Fit(
        np.ldexp(coefficients, exponent),
        float(np.ldexp(objective, exponent)),
        float(np.ldexp(gap, exponent)),
        columns.matrix.shape[1],
        dual,
    )


@dataclass(frozen=True)
class _Columns:
    """Well-conditioned columns with the span of the features: `matrix` is features·`change`."""

    matrix: Floats
    factor: Floats
    """Cholesky's, of the Gram matrix of `matrix`."""
    norms: Floats
    """Of the features."""
    change: Floats | None = None
    is_rank_certain: bool = True

    @classmethod
    def of(cls, features: Floats) -> Self:
        count, size = features.shape
        if size <= count:
            with np.errstate(all="ignore"):
                gram = features.T @ features
            norms = np.sqrt(np.diag(gram))
            if norms.min() > _LEAST_NORM and norms.max() < 1 / _LEAST_NORM:
                factor, failed = linalg.lapack.dpotrf(gram / norms / norms[:, None])
                if not failed and linalg.lapack.dtrcon(factor)[0] > _WELL_CONDITIONED:
                    return cls(features, factor * norms, norms)
        change, norms, is_rank_certain = _orthonormalising(features)
        matrix = features @ change
        factor = interior_point.cholesky(matrix.T @ matrix) if matrix.size else np.zeros((0, 0))
        return cls(matrix, factor, norms, change, is_rank_certain)

    def least_squares(self, values: Floats) -> Floats:
        if not self.matrix.size:
            return np.zeros(0)
        return interior_point.solve(self.factor, values @ self.matrix)

    def feasible(self, dual: Floats) -> Floats:
        """Any a with A'a = 0 and |a| ≤ 1 has Σ|y - Ac| ≥ y'a, for every c."""
        if not self.is_rank_certain:
            return np.zeros(dual.size)
        dual = dual - self.matrix @ self.least_squares(dual)
        return dual / max(float(np.abs(dual).max()), 1.0)


def _orthonormalising(features: Floats) -> tuple[Floats, Floats, bool]:
    """T with features·T orthonormal; the columns' norms; and whether the rank is beyond doubt."""
    norms = np.array([linalg.blas.dnrm2(column) for column in features.T])
    units = np.where(norms > 0, norms, 1)
    count, size = features.shape
    if count >= size:
        rows, triangle = max(2 * size, 4096), np.zeros((0, size))
        for start in range(0, count, rows):
            stacked = np.vstack([triangle, features[start : start + rows] / units])
            triangle = linalg.qr(stacked, mode="raw", check_finite=False)[1]
        _, singular, right = np.linalg.svd(triangle)
    else:
        scaled = np.divide(features, units, order="C").T
        left, singular, _ = linalg.svd(scaled, False, overwrite_a=True, check_finite=False)
        right = left.T
    rank = np.count_nonzero(singular > _DEPENDENT * singular[0])
    # Exact dependence leaves a wide gap in the spectrum. Without one, what was cut may matter.
    is_certain = (
        rank in (0, singular.size) or singular[rank - 1] > _CLEARLY_INDEPENDENT * singular[0]
    )
    change = right[:rank].T
    change /= singular[:rank]
    change /= units[:, None]
    return change, norms, bool(is_certain)


def _minimise(columns: _Columns, labels: Floats) -> tuple[Floats, Floats]:
    """The coefficients and the dual solution."""
    matrix = columns.matrix
    count, size = matrix.shape
    if not size:
        return np.zeros(0), np.sign(labels)
    start = columns.least_squares(labels)
    start += columns.least_squares(labels - matrix @ start)
    residuals = labels - matrix @ start
    if size == count or np.all(np.abs(residuals) <= 16 * EPSILON * np.abs(labels).mean()):
        return start, np.zeros(count)
    # A few wild labels would dominate the objective, and hide any error in the fit to the rest.
    deviations = np.abs(labels - np.median(labels))
    ceiling = count * float(np.median(deviations[deviations > 0])) if deviations.any() else np.inf
    if count >= 3 * _KEPT_PER_COLUMN * size and matrix.size >= _LEAST_TO_SCREEN:
        found = _by_screening(matrix, residuals, ceiling)
        if found is not None:
            return start + found[0], found[1]
    at = Iterate.starting_at(start, residuals)
    _converge(matrix, labels, at, _TOLERANCE, ceiling)
    return at.coefficients, at.dual


def _converge(
    matrix: Matrix,
    labels: Floats,
    at: Iterate,
    tolerance: float,
    ceiling: float,
    offset: Floats | float = 0.0,
    most_steps: int = _MOST_STEPS,
) -> bool:
    """Step until the gap is within `tolerance` of the objective, or of a lower `ceiling`."""
    least = np.inf
    for _ in range(most_steps):
        residuals = labels - matrix @ at.coefficients.astype(matrix.dtype)
        gap = at.complementarity
        if gap <= tolerance * min(np.abs(residuals).sum(), ceiling):
            return True
        least = min(least, gap)
        if not gap < _DIVERGED * least:
            return False  # the rows that were set aside leave no feasible point
        interior_point.step(matrix, residuals, offset, at)
    return False


def _by_screening(matrix: Floats, labels: Floats, ceiling: float) -> tuple[Floats, Floats] | None:
    """Solve on the rows near a rough fit, after Portnoy and Koenker (1997).

    A row far from the fit enters the objective linearly, through its residual's sign. If every
    such sign still holds at the end, the solution is that of the whole problem. None if it is not.
    """
    count, size = matrix.shape
    unit = float(np.abs(labels).mean())
    if unit * count > _WILD * ceiling:
        return None  # single precision would lose all but the wild labels
    labels, ceiling = labels / unit, ceiling / unit
    rough = Iterate.starting_at(np.zeros(size), labels)
    single = matrix.astype(np.float32)
    squares = np.einsum("np,np->p", single, single)
    reach = np.sqrt(np.einsum("np,np,p->n", single, single, 1 / squares)) + _LEAST_REACH
    kept_count = max(int(_KEPT_SHARE * count), _KEPT_PER_COLUMN * size)

    for tolerance in (_ROUGH_GAP, _ROUGH_GAP / 10):
        if not _converge(single, labels, rough, tolerance, ceiling, most_steps=60):
            return None
        residuals = labels - matrix @ rough.coefficients
        kept = np.zeros(count, dtype=bool)
        kept[np.argpartition(np.abs(residuals) / reach, kept_count)[:kept_count]] = True
        signs = np.where(kept, 0.0, np.sign(residuals))
        for _ in range(2):
            at, offset = rough.on_rows(kept), -(signs @ matrix)
            if not _converge(matrix[kept], labels[kept], at, _TOLERANCE, ceiling, offset, 40):
                break
            residuals = labels - matrix @ at.coefficients
            shortfalls = np.where(kept, 0, np.abs(residuals) - signs * residuals)
            if shortfalls.sum() <= _TOLERANCE * min(count, ceiling) / 10:
                signs[kept] = at.dual
                is_feasible = np.max((signs @ matrix) ** 2 / squares) < _FEASIBLE
                return (unit * at.coefficients, signs) if is_feasible else None
            if np.count_nonzero(shortfalls) > size:
                break
            kept |= shortfalls > 0
            signs[kept] = 0
    return None
