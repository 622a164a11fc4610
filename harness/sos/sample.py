"""Points as the solvers see them: centred, whitened or lifted, and scaled to about 1."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from harness.numerics.arrays import EPSILON, binary_exponent
from harness.parameters import Floats
from harness.sos.checker import spectral, squares
from harness.sos.checker.rounding import UNDERFLOW
from harness.sos.lifting import Lifting, exact_rank, features, too_dependent
from harness.sos.subject import Subject
from harness.sos.whitening import Axes, centred, mapped_accurately, too_narrow, whiten_points

MAX_DISTORTION = 1e-2

_WELL_CONDITIONED = 100
"""Up to this condition number, W·x in doubles stays within an exact proof's margins of 1e-11."""
_INDEPENDENT = 1e-7
"""Monomials whose least deviation is above this share of the largest are surely independent."""
_LARGEST_EXPONENT = 960
"""Above it, the sums in a mean could overflow."""
_SAFETY = 3
"""Our rounding and the checker's both count, and the checker then allows for its own again."""


@dataclass(frozen=True, kw_only=True)
class Sample(Subject):
    points: Floats
    """The rows Y, divided by 2^exponent so that the longest has a length from 1/2 to 1."""
    exponent: int
    error: float
    """In those units, the room to leave for the rounding of each row."""


def sample_of(
    points: Floats, centered: bool, whiten: bool, lift: int | None, accurate: bool = True
) -> Sample:
    """Unless it is `accurate`, whitening may lose digits, which `error` then covers."""
    arrays: dict[str, Any] = {"X": points, "centered": bool(centered or whiten or lift)}
    if not arrays["centered"]:
        return _scaled(points, np.zeros((1, 1)), arrays=arrays)
    if not (whiten or lift):
        exponent = max(binary_exponent(points) - _LARGEST_EXPONENT, 0)
        spread = centred(np.ldexp(points, -exponent))
        return _scaled(spread, _centring_errors(spread), exponent, arrays=arrays)

    spread = centred(points)
    matrix, condition = whiten_points(points, spread)
    if accurate and condition > _WELL_CONDITIONED:
        white = mapped_accurately(points, matrix)
        errors = _centring_errors(white)
    else:
        white, errors = _mapped(spread, _centring_errors(spread), matrix)
    if lift:
        return _lifted(points, matrix, white, errors, lift)
    distortion = _departure(white) + (0 if accurate else _rounding_in_squares(errors))
    most = squares.MAX_WHITENING_ERROR if accurate else spectral.MAX_WHITENING_ERROR
    if not distortion <= most:
        raise too_narrow()
    arrays["W"] = matrix
    return _scaled(white, errors, arrays=arrays, whitening=matrix, distortion=distortion)


def _lifted(points: Floats, first: Floats, white: Floats, errors: Floats, lift: int) -> Sample:
    values = features(white, lift)
    errors = features(np.abs(white) + errors, lift) - (1 - 2 * lift * EPSILON) * np.abs(values)
    spread = centred(values)
    # A monomial that is constant but for rounding must stay small, so no unit is a deviation.
    axes = Axes.of_points(spread, np.maximum(np.sqrt(np.mean(values**2, axis=0)), 1))
    rank = axes.count_above(_INDEPENDENT)
    if rank < min(values.shape[1], len(points) - 1):
        rank = exact_rank(points, first, lift)
    if rank > axes.count_above(EPSILON):
        raise too_dependent(lift)
    second = axes.inverse_root(rank)
    errors += errors.mean(axis=0) + _centring_errors(spread)
    lifted, errors = _mapped(spread, errors, second)

    summing = (len(lifted) + 4) * rank * EPSILON
    distortion = _SAFETY * (_departure(lifted) + summing) + _rounding_in_squares(errors)
    if not distortion <= MAX_DISTORTION:
        raise too_dependent(lift)
    mean = np.array([points[0], (points - points[0]).mean(axis=0)])
    return _scaled(
        lifted,
        errors,
        arrays={"X": points, "centered": True, "V": first, "W": second, "lift": lift},
        whitening=first,
        lifting=Lifting(lift, mean, first, values.mean(axis=0), second),
        distortion=distortion,
    )


def _departure(white: Floats) -> float:
    """No less than the norm of the rows' covariance less the identity."""
    departure = np.abs(white.T @ white / len(white) - np.eye(white.shape[1]))
    return float(max(departure.sum(axis=1).max(), np.linalg.norm(departure)))


def _rounding_in_squares(errors: Floats) -> float:
    return 2 * _SAFETY * float(np.linalg.norm(errors, axis=1).max())


def _centring_errors(spread: Floats) -> Floats:
    distances = np.abs(spread - spread[0])
    return 6 * EPSILON * (distances + distances.mean(axis=0)) + 4 * UNDERFLOW


def _mapped(spread: Floats, errors: Floats, matrix: Floats) -> tuple[Floats, Floats]:
    """The rows matrix·x, and the worst that rounding does to each entry."""
    rounding = (matrix.shape[1] + 2) * EPSILON
    return spread @ matrix.T, (errors + rounding * np.abs(spread)) @ np.abs(matrix.T)


def _scaled(points: Floats, errors: Floats, exponent: int = 0, **subject: Any) -> Sample:
    if not points.any():
        return Sample(points=points, exponent=0, error=_SAFETY * float(errors.sum()), **subject)
    shift = binary_exponent(points)
    shift += binary_exponent(np.linalg.norm(np.ldexp(points, -shift), axis=1))
    error = _SAFETY * float(np.linalg.norm(np.ldexp(errors, -shift), axis=1).max())
    scaled = np.ldexp(points, -shift)
    return Sample(points=scaled, exponent=exponent + shift, error=error, **subject)
