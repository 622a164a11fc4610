"""The top eigenpairs of a symmetric matrix that changes a little at each step."""

from contextlib import suppress

import numpy as np
from scipy import linalg

from harness.parameters import Floats

_SPARE = 5
_MAX_REFINEMENTS = 4


def top_eigenpairs(matrix: Floats, count: int) -> tuple[Floats, Floats]:
    """The largest eigenvalues in rising order, and their vectors."""
    size = len(matrix)
    if 6 * count < size:
        # A subset that cuts through equal eigenvalues may fail, or come back short.
        with suppress(linalg.LinAlgError):
            values, vectors = linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
            if len(values) == count:
                return values, vectors
    values, vectors = np.linalg.eigh(matrix)
    return values[-count:], vectors[:, -count:]


def _onto_simplex(values: Floats) -> Floats:
    levels = (np.cumsum(values[::-1]) - 1) / np.arange(1, len(values) + 1)
    return np.maximum(values - levels.max(), 0)


class Spectraplex:
    """Projects onto the semidefinite matrices of trace 1, which needs only the top eigenpairs.

    While they are few, the last call's vectors are refined in place of a decomposition.
    """

    def __init__(self, size: int) -> None:
        self.vectors = np.empty((size, 0))
        self.rank = 8

    def root(self, matrix: Floats, accuracy: float) -> Floats:
        """R, with the heaviest column last, for which RR' is the projection to about `accuracy`."""
        size = len(matrix)
        count = min(self.rank + _SPARE, size)
        found = None
        if size > 100 and 10 * count < size and self.vectors.shape[1] > self.rank:
            found = _refined(matrix, self.vectors[:, -count:], count, accuracy)
        values, self.vectors = found or top_eigenpairs(matrix, count)
        weights = _onto_simplex(values)
        while weights[0] > 0 and len(values) < size:
            values, self.vectors = top_eigenpairs(matrix, min(4 * len(values), size))
            weights = _onto_simplex(values)
        self.rank = int(np.count_nonzero(weights))
        return self.vectors[:, -self.rank :] * np.sqrt(weights[-self.rank :])


def _refined(
    matrix: Floats, vectors: Floats, count: int, accuracy: float
) -> tuple[Floats, Floats] | None:
    """Ritz pairs from the span of the vectors, their residuals and the last step, as in LOBPCG."""
    images, earlier = matrix @ vectors, vectors[:, :0]
    for _ in range(_MAX_REFINEMENTS):
        span = linalg.qr(
            np.hstack([vectors, images, earlier]), mode="economic", check_finite=False
        )[0]
        span[:, : vectors.shape[1]] = vectors
        mapped = np.hstack([images, matrix @ span[:, vectors.shape[1] :]])
        values, mixes = np.linalg.eigh(span.T @ mapped)
        values, mixes, earlier = values[-count:], mixes[:, -count:], vectors
        vectors, images = span @ mixes, mapped @ mixes
        if np.linalg.norm((images - vectors * values) * _onto_simplex(values)) <= accuracy:
            return values, vectors
    return None
