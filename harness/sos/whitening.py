"""The linear map W under which a law has the identity for its covariance.

Each coordinate is first divided by its deviation, so that units do not matter. Where the
covariance is singular, W has fewer rows than columns.
"""

import numpy as np
from flint import arb_mat

from harness.measures.joint import as_balls
from harness.numerics.balls import working_precision
from harness.parameters import Floats

# Deviations below these shares of the largest count as none. Rounding then spoils the whitening
# by about 1e-7 at most: it is amplified once for points, and twice for a covariance.
_FLAT_POINTS = 1e-9
_FLAT_COVARIANCE = 3e-5
# Up to this condition number, W·x in doubles stays within a certificate's margins of 1e-11.
_WELL_CONDITIONED = 100
_BLOCK_ROWS = 2048


def whiten_points(points: Floats) -> tuple[Floats, Floats]:
    """W, and the rows W·(x - mean)."""
    # Differences from one of the points are exact where the mean would swamp the spread.
    spread = points - points[0]
    sizes = np.where(spread.any(axis=0), np.abs(spread).max(axis=0), 1)
    spread = spread / sizes
    spread -= spread.mean(axis=0)
    deviations = np.where(spread.any(axis=0), spread.std(axis=0), 1)
    spread /= deviations
    _, lengths, axes = np.linalg.svd(np.linalg.qr(spread, mode="r"), full_matrices=False)
    standard = _inverse_root(lengths / np.sqrt(len(points)), axes, _FLAT_POINTS)
    matrix = standard / deviations / sizes
    if lengths[0] <= _WELL_CONDITIONED * lengths[len(matrix) - 1]:
        return matrix, spread @ standard.T
    white, transposed = np.empty((len(points), len(matrix))), arb_mat(matrix.T.tolist())
    with working_precision(128):
        for start in range(0, len(points), _BLOCK_ROWS):
            block = as_balls(points[start : start + _BLOCK_ROWS]) - as_balls(points[0])
            white[start : start + _BLOCK_ROWS] = (arb_mat(block.tolist()) * transposed).tolist()
    return matrix, white - white.mean(axis=0)


def whiten_covariance(covariance: Floats) -> Floats:
    deviations = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    variances, axes = np.linalg.eigh(covariance / deviations / deviations[:, None])
    return _inverse_root(np.sqrt(np.abs(variances)), axes.T, _FLAT_COVARIANCE) / deviations


def _inverse_root(lengths: Floats, axes: Floats, flat: float) -> Floats:
    """The symmetric one if no axis is flat, as it stays nearest to the given coordinates."""
    kept = lengths > flat * lengths.max()
    if not kept.any():
        raise ValueError("X is a single point, which cannot be whitened; set whiten=false")
    principal = axes[kept] / lengths[kept, None]
    return axes.T @ principal if len(principal) == axes.shape[1] else principal
