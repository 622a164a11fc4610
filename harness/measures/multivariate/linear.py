"""Linear images of any measure."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, Self

import numpy as np
from pydantic import PlainValidator, SerializeAsAny, model_validator
from scipy import linalg

from harness.measures import variance
from harness.measures.atoms import Empirical
from harness.measures.base import Chart, Measure
from harness.measures.line.symmetric import Gaussian
from harness.measures.structure import LinearImage, PointMasses, Reduction
from harness.numerics.arrays import EPSILON, as_finite
from harness.parameters import Floats

MAX_MATRIX_SIDE = 4096

_ROUNDINGS = 8
_SMALL_ENTRY = 2.0**-10
"""In a unit vector. A smaller entry may be a coordinate's unit, and is trusted to its own size."""


def _as_matrix(value: Any) -> tuple[tuple[float, ...], ...]:
    is_ragged = isinstance(value, list | tuple) and len({np.shape(row) for row in value}) > 1
    matrix = as_finite([] if is_ragged else value, "matrix")
    if matrix.ndim != 2 or not matrix.size or max(matrix.shape) > MAX_MATRIX_SIDE:
        raise ValueError(
            f"expected up to {MAX_MATRIX_SIDE:,} rows of equal length, as in [[1,0],[1,1]]"
        )
    return tuple(map(tuple, matrix.tolist()))


Matrix = Annotated[tuple[tuple[float, ...], ...], PlainValidator(_as_matrix)]


class Linear(Measure):
    """A·Y, with Y from the measure base: for a given matrix A, or so as to have a given covariance.

    A base on the line is copied for each column of A. For a covariance, A is the lower triangular
    matrix that gives it.

    >>> Linear(covariance=[[2, 1], [1, 2]]).dimension
    2
    """

    base: SerializeAsAny[Measure] = Gaussian()
    matrix: Matrix | None = None
    covariance: Matrix | None = None

    @model_validator(mode="after")
    def _check_map(self) -> Self:
        if self.dim not in (1, self.dimension):
            raise ValueError(f"the matrix has {self.dimension} rows, but dim={self.dim}")
        return self

    @cached_property
    def _map(self) -> tuple[Measure, Floats]:
        """The base in its dimension, and A."""
        if (self.matrix is None) == (self.covariance is None):
            raise ValueError("give either matrix or covariance, as in matrix=[[1,0],[1,1]]")
        matrix, base = np.array(self.matrix or self.covariance), self.base.loaded()
        if base.dimension == 1:
            base = base.with_dim(matrix.shape[1])
        if base.dimension != matrix.shape[1]:
            raise ValueError(
                f"the matrix has {matrix.shape[1]} columns, but the base has dimension "
                f"{base.dimension}"
            )
        if self.covariance is None:
            return base, matrix
        own = _root(variance.covariance(base))
        if not np.all(np.diag(own)) or np.any(np.triu(own, 1)):
            raise ValueError("the base's own covariance is singular; give a matrix instead")
        return base, np.linalg.solve(own.T, _root(matrix).T).T.astype(float)

    def _resolved(self) -> Any:
        if (placed := super()._resolved()) is not self or self.dimension > 1:
            return placed
        if (reduction := self.on_subspace(np.ones((1, 1)))) is None:
            raise ValueError(
                "the law of one combination of this base is not known on the line; use the base "
                "itself, with the matrix's row as function.direction"
            )
        return reduction.measure

    @property
    def dimension(self) -> int:
        return len(self._map[1])

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return self._map[0].symmetric and self._map[0].loc == 0

    @property
    def moment_limit(self) -> float:
        return self._map[0].moment_limit

    def _placed(self, points: Floats) -> Floats:
        return self.loc + self.scale * (points @ self._map[1].T)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self._placed(self._map[0].sample(count, rng))

    def point_masses(self) -> PointMasses | None:
        masses = self._map[0].point_masses()
        return masses and replace(masses, points=self._placed(masses.points))

    def linear_image(self) -> LinearImage:
        base, matrix = self._map
        # A map that loses directions hides them from polynomials, so the base should lose them too.
        if len(span := self._span) < base.dimension and (reduction := base.on_subspace(span)):
            base, matrix = reduction.measure, along(span, matrix.T).T
        return LinearImage(base, self.scale * matrix, np.full(self.dimension, self.loc))

    @cached_property
    def _span(self) -> Floats:
        return _row_space(self._map[1])

    def on_subspace(self, basis: Floats) -> Reduction | None:
        base, matrix = self._map
        return image_on(base, self.scale * along(basis, matrix), self.loc * basis.sum(axis=1))

    def charts(self, degree: int) -> Sequence[Chart] | None:
        base, matrix = self._map
        charts = base.charts(degree) if matrix.shape == (len(self._span),) * 2 else None
        return charts and [chart.then(self._placed) for chart in charts]


def _root(covariance: Floats) -> Floats:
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


def image_on(base: Measure, forms: Floats, offset: Floats) -> Reduction | None:
    """The law of forms·Y + offset. It is exact if the reduction of Y to their span is."""
    if not forms.any():
        return Reduction(Empirical(offset[None]), True)
    span = _row_space(forms)
    if len(forms) == 1:
        span = forms / np.linalg.norm(forms)
    if (reduction := base.on_subspace(span)) is None and len(forms) == 1 and base.symmetric:
        # -Y is Y about -loc.
        mirrored = base.standard().moved(-base.loc, base.scale).on_subspace(-span)
        return mirrored and replace(
            mirrored, measure=mirrored.measure.moved(offset, float(np.linalg.norm(forms)))
        )
    if reduction is None:
        return None
    inner = along(span, forms.T).T
    if inner.shape == (1, 1):
        return replace(reduction, measure=reduction.measure.moved(offset, inner[0, 0]))
    return replace(reduction, measure=Linear(reduction.measure, inner).moved(offset))
