"""Each point's share in the worst moment, and whether clean data would show as much."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.sos.ascent import largest_moment
from harness.sos.sample import Sample, sample_of

_DRAWS = 19
"""A clean sample is above all of these with a chance of 1 in 20."""
_SEED = 718_281_828
"""Far from the seeds that users try, so that no draw is the sample itself."""
_ASCENT_TOLERANCE = 1e-4
_TIE = 1 + 1e-9
_UPPER_QUARTILE = 0.75
"""A cluster near the mean makes the other points wider than the covariance says, which raises the
moment in every direction. This quantile of the lengths follows them, but not far outliers."""


@dataclass(frozen=True)
class Reading:
    clean_moment: float | None = None
    verdict: str = ""
    """Why the scores may not point at outliers, if there is a reason."""


def shares(sample: Sample, witness: Floats, degree: int) -> Floats:
    values = sample.points @ witness
    powers = (values / np.abs(values).max()) ** degree if values.any() else np.ones(len(values))
    return powers / powers.sum()


def reading_of(sample: Sample, witness: Floats, degree: int) -> Reading:
    """Compare the moment along the witness with those of round Gaussian samples, treated alike."""
    if not sample.points.any():
        return Reading(0.0, "the scores show nothing: the points are all alike")
    is_white = sample.whitening is not None
    dimension = sample.points.shape[1] if sample.whitening is None else len(sample.whitening)
    lift = sample.lifting.lift if sample.lifting else None
    try:
        ratios = _clean_ratios(
            len(sample.points), dimension, degree, sample.arrays["centered"], is_white, lift
        )
    except OutOfReachError:
        return Reading(None, "the scores have no clean sample to compare with at this lift")

    # These are m-th roots of moments, which stay within a float's range.
    found = np.mean((sample.points @ witness) ** degree) ** (1 / degree)
    by_variance, by_quartile = ratios * _widths(sample.points)
    with np.errstate(over="ignore"):
        clean = float(np.ldexp(by_variance, sample.exponent) ** degree)
    nothing = f"the scores show nothing: clean Gaussian samples of this size reach {clean:.3g}"
    if found <= _TIE * by_variance:
        return Reading(clean, nothing)
    if found <= _TIE * by_quartile and (lift or 1) == 1:
        return Reading(clean, f"{nothing}, and as much as these points if they are made as wide")
    if not is_white and _is_due_to_variance(sample.points, found, degree):
        return Reading(
            clean,
            "Gaussian samples with the same covariance reach as much, so the scores point at "
            "outliers only if the clean points spread equally in all directions",
        )
    return Reading(clean)


def _is_due_to_variance(points: Floats, found: float, degree: int) -> bool:
    deviations = np.linalg.svd(points, compute_uv=False) / np.sqrt(len(points))
    for drawn in _draws(len(points), len(deviations)):
        alike = sample_of(drawn * deviations, centered=False, whiten=False, lift=None)
        if found <= np.ldexp(_worst_root(alike.points, degree), alike.exponent):
            return True
    return False


@lru_cache
def _clean_ratios(
    count: int, dimension: int, degree: int, centered: bool, whiten: bool, lift: int | None
) -> Floats:
    """Over the draws, the most that the worst moment's m-th root is, in each of the widths."""
    ratios = []
    for drawn in _draws(count, dimension):
        points = sample_of(drawn, centered, whiten, lift, accurate=False).points
        ratios.append(_worst_root(points, degree) / _widths(points))
    return np.max(ratios, axis=0)


def _draws(count: int, dimension: int) -> Iterator[Floats]:
    rng = np.random.default_rng(_SEED)
    return (rng.standard_normal((count, dimension)) for _ in range(_DRAWS))


def _worst_root(points: Floats, degree: int) -> float:
    return largest_moment(points, degree, _ASCENT_TOLERANCE)[0] ** (1 / degree)


def _widths(points: Floats) -> Floats:
    """A coordinate's size: in the mean square, and at the upper quartile of the lengths."""
    squares = np.mean(points**2, axis=1)
    return np.sqrt([squares.mean(), np.quantile(squares, _UPPER_QUARTILE)])
