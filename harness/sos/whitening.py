"""The linear map W under which a law has the identity for its covariance.

Each coordinate is first divided by its deviation, so that units do not matter. Where the law is
flat to the rounding of its own numbers, W has fewer rows than columns. A direction that is only
narrow is never left out, since it may be the worst of all.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, arb_mat

from harness.measures.joint import as_balls
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats

_FLAT_POINTS = 1e-9
"""Points are flat in a direction if each is, to this share of its own size."""
_FLAT_MEASURE = 4 * EPSILON
"""A measure is flat where its deviation is this share of a coordinate's, as rounding leaves it."""
_WELL_CONDITIONED = 100
"""Up to this condition number, a covariance is whitened in doubles."""
_SURELY_0 = 2.0**-120
"""A variance that may be 0 is taken for 0 if its radius is below this share of the coordinate's."""
_BLOCK_ROWS = 2048
_SINGLE_POINT = "X is a single point, which cannot be whitened or lifted"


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
            raise ValueError(_SINGLE_POINT)
        principal = self.directions[:rank] / self.deviations[:rank, None]
        is_full = rank == len(self.units)
        return (self.directions.T @ principal if is_full else principal) / self.units


def centred(points: Floats) -> Floats:
    # Differences from one of the points are exact where the mean would swamp the spread.
    spread = points - points[0]
    spread -= spread.mean(axis=0)
    spread -= spread.mean(axis=0)  # what the long sums lost to rounding
    return spread


def whiten_points(points: Floats, spread: Floats) -> tuple[Floats, float]:
    """W, and the condition number of the standardised points. `spread` has them centred."""
    varies = spread.any(axis=0)
    sizes = np.where(varies, np.abs(spread).max(axis=0), 1)
    axes = Axes.of_points(spread, sizes * np.where(varies, (spread / sizes).std(axis=0), 1))
    rank = axes.count_above(_FLAT_POINTS)
    if rank < len(axes.deviations):
        rank += _count_narrow(points * varies / axes.units, axes.directions[rank:])
    if rank > axes.count_above(EPSILON):
        raise too_narrow()
    return axes.inverse_root(rank), axes.condition(rank)


def _count_narrow(points: Floats, directions: Floats) -> int:
    """How many of the directions must stay. Far outliers make the other points look flat."""
    sizes = np.abs(points).sum(axis=1)
    least = np.argmin(sizes)
    offsets = np.abs((points - points[least]) @ directions.T)
    is_narrow = (offsets > _FLAT_POINTS * sizes[:, None]).any(axis=0)
    return int(np.flatnonzero(is_narrow).max(initial=-1)) + 1


def too_narrow() -> OutOfReachError:
    return OutOfReachError(
        "X is so narrow in some direction that doubles cannot whiten it; the usual causes are far "
        "outliers and a column that nearly follows from the others; leave those out, or rescale X"
    )


def mapped_accurately(points: Floats, matrix: Floats) -> Floats:
    """The rows W·(x - mean), right to rounding however much cancels."""
    white, transposed = np.empty((len(points), len(matrix))), arb_mat(matrix.T.tolist())
    with working_precision(128):
        for start in range(0, len(points), _BLOCK_ROWS):
            block = as_balls(points[start : start + _BLOCK_ROWS]) - as_balls(points[0])
            white[start : start + _BLOCK_ROWS] = (arb_mat(block.tolist()) * transposed).tolist()
    return centred(white)


def whiten_covariance(covariance: Any) -> Floats:
    """From a matrix of balls."""
    variances = covariance.diagonal()
    units = np.array([v.sqrt().mid() if v > 0 else arb(1) for v in variances])
    correlation = (covariance / np.outer(units, units)).astype(float)
    values, directions = np.linalg.eigh(correlation)
    if all(v > 0 for v in variances) and values[-1] <= _WELL_CONDITIONED**2 * values[0]:
        axes = Axes(np.sqrt(values[::-1]), directions.T[::-1], units.astype(float))
        return axes.inverse_root(len(units))
    return gram_schmidt(covariance, units**2, _FLAT_MEASURE**2)


def gram_schmidt(covariance: Any, scales: Any, flat: float = 0.0) -> Floats:
    """The coefficients of orthonormal combinations of some variables, from a covariance in balls.

    A variable is left out if what the earlier ones leave of its variance is at most `flat` times
    its scale.
    """
    # Each row of `rest` is a variable less its projections so far, and `left` has their covariance.
    rest, left, rows = as_balls(np.eye(len(covariance))), covariance.copy(), []
    for i, scale in enumerate(scales):
        variance = left[i, i]
        if variance > flat * scale:
            rows.append([0.0 if c.contains(0) else float(c / variance.sqrt()) for c in rest[i]])
            shares = left[i + 1 :, i] / variance
            rest[i + 1 :] -= np.outer(shares, rest[i])
            left[i + 1 :] -= np.outer(shares, left[i])
        elif not variance.rad() <= _SURELY_0 * scale:
            raise too_narrow()
    if not rows:
        raise ValueError(_SINGLE_POINT)
    return np.array(rows)


def distortion_of(matrix: Floats, covariance: Any) -> float:
    """No less than the norm of W·covariance·W' - I, for a matrix of balls."""
    forms = arb_mat(matrix.tolist())
    whitened = np.array((forms * arb_mat(covariance.tolist()) * forms.transpose()).tolist())
    departures = abs(whitened - np.eye(len(matrix), dtype=object)).sum(axis=1)
    return max(float(row.abs_upper()) for row in departures) + EPSILON
