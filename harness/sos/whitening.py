"""The linear map W under which a law has the identity for its covariance.

Each coordinate is first divided by its deviation, so that units do not matter. Where the
covariance is singular, W has fewer rows than columns.
"""

from dataclasses import dataclass

import numpy as np
from flint import arb_mat

from harness.measures.joint import as_balls
from harness.numerics.balls import working_precision
from harness.parameters import Floats

# Deviations below these shares of the largest count as none. Rounding then spoils the whitening
# by about 1e-7 at most: it is amplified once for points, and twice for a covariance.
_FLAT_POINTS = 1e-9
_FLAT_COVARIANCE = 3e-5
_BLOCK_ROWS = 2048


@dataclass(frozen=True)
class Axes:
    """The principal axes of a law whose coordinates are each divided by a unit."""

    deviations: Floats
    """In falling order."""
    directions: Floats
    units: Floats

    @classmethod
    def of_points(cls, spread: Floats, units: Floats) -> "Axes":
        """Of centred points."""
        triangle = np.linalg.qr(spread / units, mode="r")
        _, lengths, directions = np.linalg.svd(triangle, full_matrices=False)
        return cls(lengths / np.sqrt(len(spread)), directions, units)

    def count_above(self, share: float) -> int:
        return int(np.count_nonzero(self.deviations > share * self.deviations[0]))

    def condition(self, rank: int) -> float:
        return float(self.deviations[0] / self.deviations[rank - 1])

    def inverse_root(self, rank: int) -> Floats:
        """W: the symmetric one if no axis is flat, as it stays nearest to the given coordinates."""
        if not rank:
            raise ValueError("X is a single point, which cannot be whitened or lifted")
        principal = self.directions[:rank] / self.deviations[:rank, None]
        is_full = rank == len(self.units)
        return (self.directions.T @ principal if is_full else principal) / self.units


def centred(points: Floats) -> Floats:
    # Differences from one of the points are exact where the mean would swamp the spread.
    spread = points - points[0]
    spread -= spread.mean(axis=0)
    spread -= spread.mean(axis=0)  # what the long sums lost to rounding
    return spread


def whiten_points(spread: Floats) -> tuple[Floats, float]:
    """W for centred points, and its condition number once they are standardised."""
    varies = spread.any(axis=0)
    sizes = np.where(varies, np.abs(spread).max(axis=0), 1)
    axes = Axes.of_points(spread, sizes * np.where(varies, (spread / sizes).std(axis=0), 1))
    rank = axes.count_above(_FLAT_POINTS)
    return axes.inverse_root(rank), axes.condition(rank)


def mapped_accurately(points: Floats, matrix: Floats) -> Floats:
    """The rows W·(x - mean), right to rounding however much cancels."""
    white, transposed = np.empty((len(points), len(matrix))), arb_mat(matrix.T.tolist())
    with working_precision(128):
        for start in range(0, len(points), _BLOCK_ROWS):
            block = as_balls(points[start : start + _BLOCK_ROWS]) - as_balls(points[0])
            white[start : start + _BLOCK_ROWS] = (arb_mat(block.tolist()) * transposed).tolist()
    return centred(white)


def whiten_covariance(covariance: Floats) -> Floats:
    units = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), 1))
    variances, directions = np.linalg.eigh(covariance / units / units[:, None])
    axes = Axes(np.sqrt(np.abs(variances[::-1])), directions.T[::-1], units)
    return axes.inverse_root(axes.count_above(_FLAT_COVARIANCE))
