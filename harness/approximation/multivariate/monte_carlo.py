"""Residual curves by Monte Carlo, with an interval.

Least squares on one sample gives a polynomial. Its loss on that sample is biased low, since it is
the least there; its loss on fresh points is biased high, since no polynomial beats the best one.
The interval runs from under the first to over the second, each by 3.3 standard errors.

No sample speaks for a region that it is not expected to meet. So such regions are sought out, and
the loss in them raises the interval's upper end.

Under a product, points are drawn where the basis is large and then reweighted, which keeps heavy
tails from being missed. If one point carries 5% of the loss, or f is constant on the sample, the
row is `unresolved`.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from math import ceil

import numpy as np
from scipy import linalg

from harness.approximation.checking.latent import Latent
from harness.approximation.checking.rare_regions import climbs, guides_of
from harness.approximation.estimates import Estimates
from harness.approximation.outcome import Outcome
from harness.formulas.guides import Guide
from harness.functions import Field
from harness.measures import Measure
from harness.measures.base import Chart
from harness.numerics.arrays import TINY
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats, Mask
from harness.polynomials import ArnoldiBasis, Polynomial
from harness.polynomials.basis import Basis, count_polynomials
from harness.quadrature.axis import axes_of
from harness.quadrature.sampling import OptimalSampler

MAX_POLYNOMIALS = 5000
MAX_SKEWED_POLYNOMIALS = 2000
"""For a measure that is not a product, whose basis must itself be fitted to a sample."""

_MAX_GRAM_WORK, _MAX_ENTRIES = 2e11, 1e8
"""Points times the square of the basis's size, and times its size."""
_LEAST_POINTS_PER_POLYNOMIAL = 10
_ROUNDING = 1e-11
_TOLERANCE = 0.25
_STANDARD_ERRORS = 3.3
_LARGEST_SHARE = 0.05
"""If one point carries more of a loss than this, the normal approximation is not to be trusted."""
_SURE_HITS = 10
"""A sample that expects this many points in a region misses it with a chance of 5e-5."""
_UNSEEN_SAFETY = 4
"""The search's estimate of a mass is right to about a factor of 2."""

Draw = Callable[[np.random.Generator, int], tuple[Floats, Floats, Floats]]
"""Gives points, the basis at them (polynomial by point), and the roots of their weights."""


def highest_degree(dimension: int, degree: int, limit: int) -> int:
    """Up to `degree`, the highest whose basis is within the limit."""
    return next((k for k in range(degree) if count_polynomials(dimension, k + 1) > limit), degree)


def _product_sampler(laws: list[Measure], degree: int) -> tuple[Basis, Draw, bool]:
    sampler = OptimalSampler.of_laws(laws, degree)
    return sampler.basis, sampler.draw, sampler.is_stable


def _plain_sampler(
    measure: Measure, degree: int, rng: np.random.Generator
) -> tuple[Basis, Draw, bool]:
    count = max(4 * count_polynomials(measure.dimension, degree), 8000)
    basis, _ = ArnoldiBasis.fit(measure.sample(count, rng), np.full(count, count**-0.5), degree)

    def draw(rng: np.random.Generator, count: int) -> tuple[Floats, Floats, Floats]:
        points = measure.sample(count, rng)
        return points, basis(points), np.ones(count)

    return basis, draw, True


def solve_by_monte_carlo(
    measure: Measure,
    charts: Sequence[Chart],
    field: Field,
    degree: int,
    unit: float,
    seed: int,
    most_points: int,
) -> Outcome:
    """`unit` is a power of two of about the size of f, which keeps its squares in range.

    Rare regions are sought in the `charts`, which describe the same measure.
    """
    pilot, training, fresh = np.random.SeedSequence([seed, 1]).spawn(3)
    marginals = measure.marginals()
    basis, draw, is_stable = (
        _product_sampler(list(marginals), degree)
        if marginals
        else _plain_sampler(measure, degree, np.random.default_rng(pilot))
    )
    size = basis.degrees.size
    chunk = int(np.clip(2**22 // (size + measure.dimension * (degree + 1)), 64, 2**15))
    affordable = min(_MAX_GRAM_WORK / size**2, _MAX_ENTRIES / size, most_points)
    chunks = ceil(int(max(affordable, _LEAST_POINTS_PER_POLYNOMIAL * size)) / chunk)

    def sample(stream: np.random.SeedSequence) -> Iterator[tuple[Floats, Floats]]:
        rng = np.random.default_rng(stream)
        for _ in range(chunks):
            points, values, roots = draw(rng, chunk)
            labels = field.evaluate(points) / unit
            if not np.all(np.isfinite(labels)):
                raise UndefinedError("f is not a finite number at some of the sampled points")
            yield values * roots, labels * roots

    gram, right = np.zeros((size, size)), np.zeros(size)
    for values, labels in sample(training):
        gram += values @ values.T
        right += values @ labels
    if not np.isfinite(gram).all():
        raise OutOfReachError("the polynomials of this degree overflow at the sampled points")
    try:
        factor = linalg.cholesky(gram)
    except linalg.LinAlgError:
        raise OutOfReachError("the sample does not determine a polynomial of this degree") from None
    # The leading block of the factor serves each lower degree.
    reduced = linalg.solve_triangular(factor, right, trans="T")
    masks = basis.degrees[:, None] <= np.arange(degree + 1)
    fits = linalg.solve_triangular(factor, reduced[:, None] * masks).T

    low, _, _ = _interval(sample(training), fits)
    _, high, trusted = _interval(sample(fresh), fits)
    low, high = np.clip([np.minimum(low, high), np.maximum(low, high)], 0, None)
    floor = _ROUNDING * np.linalg.norm(reduced) / np.sqrt(chunk * chunks) + TINY
    losses = _Losses(field, unit, basis, fits, is_optimal=bool(marginals))
    unseen = _UNSEEN_SAFETY * sum(losses.unseen(chart, chunk * chunks, seed) for chart in charts)
    trusted &= (unseen <= high + floor**2) & (high[0] > floor**2)
    cause = "it is tiny, or lies in rare points"
    if np.any(unseen > high - low + floor**2):
        cause = "f has a region that matters, and is too rare for them"
    low, high = np.sqrt(low), np.sqrt(high + unseen)
    middle, errors = (low + high) / 2, (high - low) / 2 + floor
    middle, errors = np.where(trusted, middle, np.nan), np.where(trusted, errors, np.inf)
    polynomial = Polynomial(basis, unit * fits[-1]) if is_stable else None
    return Outcome(
        Estimates.of_absolute(middle, errors, "Monte Carlo, 99.9% interval", int(np.log2(unit))),
        _TOLERANCE,
        f"{chunk * chunks:,} samples do not pin it down: {cause}",
        lambda: polynomial,
        is_sampled=True,
    )


@dataclass(frozen=True)
class _Losses:
    """The squared errors of the fits of every degree, at any points."""

    field: Field
    unit: float
    basis: Basis
    fits: Floats
    is_optimal: bool
    """Whether the sample was drawn where the basis is large."""

    def at(self, points: Floats) -> tuple[Floats, Floats]:
        """The losses by degree, and the sample's density against μ."""
        values = self.basis(points)
        losses = np.square(self.field.evaluate(points) / self.unit - self.fits @ values)
        return losses, np.square(values).mean(axis=0) if self.is_optimal else np.ones(len(points))

    def _log_weighted(self, points: Floats) -> Floats:
        losses, densities = self.at(points)
        return np.log(losses[-1] / densities)

    def unseen(self, chart: Chart, count: int, seed: int) -> Floats:
        """By degree, the loss in the regions that `count` samples cannot be relied on to meet."""
        latent = Latent(axes_of(chart.axes, 0), chart.to_points, chart.share)
        total = np.zeros(len(self.fits))
        guides = [Guide(self._log_weighted, False), *guides_of(self.field)]
        for climb in climbs(latent, guides, seed):
            rare = count * np.cumsum(climb.weights) < _SURE_HITS
            if not rare.any():
                continue
            losses, densities = self.at(climb.points[rare])
            is_void = np.isnan(losses[0, : len(climb.summit)]).sum() > len(climb.summit) / 2
            if is_void or not (latent.has_density or np.isfinite(losses[0]).all()):
                raise UndefinedError("f is not a finite number in a rare region of μ")
            weights = climb.weights[rare]
            is_missed = count * np.cumsum(weights * densities) < _SURE_HITS
            # Under a density the search may end exactly on a pole, which has no mass.
            total += np.where(np.isfinite(losses), losses, 0) @ (weights * is_missed)
        return total


def _interval(sample: Iterator[tuple[Floats, Floats]], fits: Floats) -> tuple[Floats, Floats, Mask]:
    """For each fit, the ends of an interval for its mean loss, and whether to trust them."""
    losses = np.concatenate(
        [np.square(labels - fits @ values) for values, labels in sample], axis=1
    )
    margin = _STANDARD_ERRORS * losses.std(axis=1) / np.sqrt(losses.shape[1])
    mean = losses.mean(axis=1)
    return mean - margin, mean + margin, losses.max(axis=1) <= _LARGEST_SHARE * losses.sum(axis=1)
