"""Linear images of a measure, and the law of some linear forms under any measure."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from pydantic import SerializeAsAny
from scipy import linalg

from harness.measures.base import (
    Chart,
    LinearImage,
    Measure,
    Reduction,
    Rescaled,
    is_symmetric_about_0,
)
from harness.measures.law import Law, as_law
from harness.measures.multivariate.empirical import Empirical
from harness.measures.multivariate.independent import product_of
from harness.measures.structure import PointMasses
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

_ROUNDINGS = 8
_SMALL_ENTRY = 2.0**-10
"""In a unit vector. A smaller entry may be a coordinate's unit, and is trusted to its own size."""


class Image(Measure):
    """matrix·Y, with Y from a base that has a coordinate for each column."""

    base: SerializeAsAny[Measure]
    matrix: Any

    def _simpler_form(self) -> Measure | None:
        if len(self.matrix) > 1:
            return None
        reduction = self._of_forms(np.ones((1, 1)))
        if reduction is None:
            raise ValueError(
                "the law of one combination of this base is not known on the line; use the base "
                "itself, with the matrix's row as function.direction"
            )
        return reduction.measure

    @property
    def dimension(self) -> int:
        return len(self.matrix)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return is_symmetric_about_0(self.base)

    @property
    def moment_limit(self) -> float:
        return self.base.moment_limit

    def _placed(self, points: Floats) -> Floats:
        return self.loc + self.scale * (points @ self.matrix.T)

    @cached_property
    def _span(self) -> Floats:
        return _row_space(self.matrix)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self._placed(self.base.sample(count, rng))

    def point_masses(self) -> PointMasses | None:
        masses = self.base.point_masses()
        return masses and replace(masses, points=self._placed(masses.points))

    def linear_image(self) -> LinearImage:
        base, matrix = self.base, self.matrix
        # A map that loses directions hides them from polynomials, so the base should lose them too.
        loses_directions = len(self._span) < base.dimension
        reduction = law_of_forms(base, self._span) if loses_directions else None
        if reduction:
            base, matrix = reduction.measure, along(self._span, matrix.T).T
        return LinearImage(base, self.scale * matrix, np.full(self.dimension, self.loc))

    def on_subspace(self, basis: Floats) -> Reduction | None:
        return self._of_forms(basis)

    def _of_forms(self, basis: Floats) -> Reduction | None:
        forms = self.scale * along(basis, self.matrix)
        return _image_on(self.base, forms, self.loc * basis.sum(axis=1))

    def charts(self, degree: int) -> Sequence[Chart] | None:
        is_invertible = self.matrix.shape == (len(self._span),) * 2
        charts = self.base.charts(degree) if is_invertible else None
        return charts and [chart.then(self._placed) for chart in charts]


def law_of_forms(measure: Measure, basis: Floats) -> Reduction | None:
    """The canonical law of basis·X, for orthonormal rows, from any fact that gives it."""
    measure = measure.canonical()
    are_axes = np.count_nonzero(basis) == len(basis) and np.all(basis.sum(axis=1) == 1)
    marginals = measure.marginals() if are_axes else None
    if marginals:
        return Reduction(product_of([marginals[j] for j in basis.argmax(axis=1)]), True)
    stated = measure.on_subspace(basis)
    if stated:
        return Reduction(stated.measure.canonical(), stated.is_exact)
    line = measure.projection(basis[0]) if len(basis) == 1 else None
    if line:
        return Reduction(line.canonical(), measure.dimension == 1)
    if isinstance(measure, Rescaled):
        locs, scales = measure.placement()
        return _image_on(measure.base, basis * scales, basis @ locs)
    return None


def law_along(measure: Measure, direction: Floats) -> tuple[Law, bool] | None:
    """`law_of_forms` for one unit vector: the law on the line, and whether it is exact."""
    reduction = law_of_forms(measure, direction[None])
    return None if reduction is None else (as_law(reduction.measure), reduction.is_exact)


def _image_on(base: Measure, forms: Floats, offset: Floats) -> Reduction | None:
    """The law of forms·Y + offset. It is exact if the reduction of Y to their span is."""
    if not forms.any():
        return Reduction(Empirical(offset[None]).canonical(), True)
    if len(forms) == 1:
        return _one_form(base, forms, offset)
    span = _row_space(forms)
    reduction = law_of_forms(base, span)
    if reduction is None:
        return None
    image = Image(reduction.measure, along(span, forms.T).T)
    return replace(reduction, measure=image.moved(offset))


def _one_form(base: Measure, form: Floats, offset: Floats) -> Reduction | None:
    length = float(np.linalg.norm(form))
    unit = form / length
    reduction = law_of_forms(base, unit)
    if reduction:
        return replace(
            reduction, measure=reduction.measure.moved(offset, along(unit, form.T).item())
        )
    if not base.symmetric:
        return None
    # -Y is Y about -loc.
    mirrored = law_of_forms(base.standard().moved(-base.loc, base.scale), -unit)
    return mirrored and replace(mirrored, measure=mirrored.measure.moved(offset, length))


def covariance_root(covariance: Floats) -> Floats:
    """Cholesky's factor, or for a singular covariance the root from its eigenvectors."""
    if covariance.shape[0] != covariance.shape[1]:
        raise ValueError(f"a covariance is square, not {covariance.shape}")
    sizes = np.sqrt(np.abs(np.diag(covariance)))
    sizes[sizes == 0] = 1
    correlation = covariance / sizes / sizes[:, None]
    noise = 8 * len(sizes) * EPSILON
    if np.abs(correlation - correlation.T).max() > noise:
        raise ValueError("a covariance is symmetric, and this one is not")
    values, vectors = np.linalg.eigh(correlation)
    if values[0] < -noise * values[-1] or values[-1] <= 0:
        raise ValueError(
            "a covariance is positive semidefinite and not 0, but this one has the eigenvalue "
            f"{np.linalg.eigvalsh(covariance)[0]:.3g}"
        )
    if values[0] > noise * values[-1]:
        return np.linalg.cholesky(covariance).astype(float)
    kept = np.where(values > noise * values[-1], values, 0)
    root = (sizes[:, None] * vectors * np.sqrt(kept))[:, ::-1]
    # Eigenvectors are rounded entry by entry, which would leave a constant form a little variance.
    _, pivots = linalg.qr(correlation, mode="r", pivoting=True)
    free = pivots[: np.count_nonzero(kept)]
    return np.linalg.solve(covariance[np.ix_(free, free)], covariance[free]).T @ root[free]


def along(basis: Floats, matrix: Floats) -> Floats:
    """basis·matrix, with 0 where only the rounding of the orthonormal rows would leave anything.

    Otherwise a form that is constant on the support would seem to vary, and be scaled up.
    """
    product = basis @ matrix
    doubts = _ROUNDINGS * EPSILON * np.minimum(np.abs(basis) / _SMALL_ENTRY, 1)
    return np.where(np.abs(product) > doubts @ np.abs(matrix), product, 0.0)


def principal_rows(rows: Floats, tolerance: float) -> Floats:
    """The right singular vectors whose values are above a share of the largest.

    Entries that only rounding keeps from 0 are 0.
    """
    _, values, vectors = np.linalg.svd(rows, full_matrices=False)
    kept = vectors[: max(np.count_nonzero(values > tolerance * values[0]), 1)]
    return np.where(np.abs(kept) > _ROUNDINGS * EPSILON, kept, 0.0)


def _row_space(forms: Floats) -> Floats:
    """An orthonormal basis, as rows: of the axes that the forms use, if they span those."""
    used = np.flatnonzero(forms.any(axis=0))
    forms = forms[forms.any(axis=1)]
    if not used.size:
        return np.eye(1, forms.shape[1])
    rows = principal_rows(forms / np.abs(forms).max(axis=1)[:, None], max(forms.shape) * EPSILON)
    return (used[:, None] == np.arange(forms.shape[1])) * 1.0 if len(rows) == used.size else rows
