"""A linear image of any measure, by its matrix or by its covariance."""

from typing import Annotated, Any

import numpy as np
from pydantic import PlainValidator

from harness.measures.base import MAX_MATRIX_SIDE, Measure, covariances, deviations
from harness.measures.coercion import GivenMeasure
from harness.measures.line.symmetric import Gaussian
from harness.measures.multivariate.images import Image, covariance_root
from harness.numerics.arrays import as_finite
from harness.parameters import Floats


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

    base: GivenMeasure = Gaussian()
    matrix: Matrix | None = None
    covariance: Matrix | None = None

    def _simpler_form(self) -> Measure:
        if (self.matrix is None) == (self.covariance is None):
            raise ValueError("give either matrix or covariance, as in matrix=[[1,0],[1,1]]")
        matrix = np.array(self.matrix or self.covariance)
        rows, columns = matrix.shape
        base = self.base.with_dim(columns) if self.base.dimension == 1 else self.base
        if base.dimension != columns:
            raise ValueError(
                f"the matrix has {columns} columns, but the base has dimension {base.dimension}"
            )
        if self.dim not in (1, rows):
            raise ValueError(f"the matrix has {rows} rows, but dim={self.dim}")
        if self.covariance is not None:
            matrix = _map_to_covariance(base, matrix)
        return Image(base.canonical(), matrix, self.loc, self.scale)


def _map_to_covariance(base: Measure, wanted: Floats) -> Floats:
    root = covariance_root(_covariance(base))
    if not np.all(np.diag(root)) or np.any(np.triu(root, 1)):
        raise ValueError("the base's own covariance is singular; give a matrix instead")
    return np.linalg.solve(root.T, covariance_root(wanted).T).T.astype(float)


def _covariance(measure: Measure) -> Floats:
    if measure.marginals() or measure.radial():
        return np.diag(deviations(measure) ** 2)
    rows, columns = np.triu_indices(measure.dimension)
    matrix = np.empty((measure.dimension,) * 2)
    matrix[rows, columns] = matrix[columns, rows] = covariances(measure, rows, columns)
    return matrix
