"""g(⟨u,x⟩) under a product measure, in any direction and any dimension.

On a window that holds the mass of S = ⟨u,X⟩, g is its Fourier series, and each wave exp(iωS) is a
product. A wave's part of degree up to D falls with ω as fast as Π_j E exp(iω·u_j·X_j) does, so few
waves matter even if g jumps. If S lies on a lattice, the series is finite. The residual is E g(S)²
less those parts' energy, and E g(S)² comes from the series of g².

That loses half of the digits: the error is about 1e-14·(‖f‖/residual)².
"""

from dataclasses import dataclass, replace
from math import inf, pi, sqrt
from typing import Any

import numpy as np

from harness.approximation.estimates import Estimates, disagreement, through_root
from harness.approximation.multivariate.energies import ProductSum, is_storable
from harness.approximation.multivariate.lattices import Lattice
from harness.approximation.multivariate.sums import Sum, fourier_sums
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Field, Function
from harness.measures import Uniform
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials
from harness.quadrature.axis import AxisRule

MAX_LATTICE_POINTS = 2**17
MAX_WORK = 3e9
"""In products of two complex numbers, for each of the two series: about ten seconds."""

_MAX_LISTED = 2**24
"""Entries of an array of coefficients."""
_MAX_LISTED_DIMENSION = 64
_MATRIX_SPEED = 20
"""How much faster a product is inside a matrix product."""
_LEAST_TOLERANCE = 1e-15
_CHEAP_WORK = 2e6
_WORK_PER_KIND = 1e5


def _tolerance(work: float) -> float:
    """What the waves left out may add up to, relative to f. Costly digits are given up first."""
    return _LEAST_TOLERANCE * (1 + (work / _CHEAP_WORK) ** 2) if work < MAX_WORK else inf


def work(total: Sum, degree: int, waves: float) -> tuple[float, bool]:
    """The cost of the energies, and whether listing every coefficient is the cheaper way."""
    dimension = total.kinds.size
    by_pairs = np.sum(1.5 * np.log2(total.counts) + 1) * waves**2 * (degree + 2) ** 2 / 2
    size = count_polynomials(dimension, degree) if dimension <= _MAX_LISTED_DIMENSION else inf
    if size > _MAX_LISTED:
        return float(by_pairs), False
    half = count_polynomials((dimension + 1) // 2, degree)
    by_list = waves * (size / _MATRIX_SPEED + half * (dimension + degree / 4)) + 3000 * half + size
    if half * waves > _MAX_LISTED:
        return float(by_pairs), False
    return float(min(by_pairs, by_list)), bool(by_list < by_pairs)


def least_work(total: Sum, degree: int) -> float:
    """With as few waves as a Gaussian sum needs. A kind's tables cost a millisecond."""
    return work(total, degree, 25 + 4 * sqrt(degree))[0] + _WORK_PER_KIND * total.weights.size


@dataclass(frozen=True)
class _Series:
    """(g(S) - level)/size as Re Σ_n coefficients[n]·wave_n, and the mean of its square."""

    waves: ProductSum
    axes: list[AxisRule]
    square_terms: Floats
    """They add up to that mean."""
    sizes: Floats
    """For each wave, the norm of its part of degree up to D."""
    beyond: float
    """An estimate of that sum over the waves after the last."""


@dataclass(frozen=True)
class _RidgeSeries:
    total: Sum
    field: Field
    profile: Function
    degree: int
    low: float
    high: float
    level: float
    size: float

    def _series(
        self, axes: list[AxisRule], step: float, transforms: Any, is_finite: bool
    ) -> _Series:
        """`transforms` are the Fourier coefficients of g and of g², from frequency 0 on."""
        count = transforms.shape[1]
        scales, tables = self.total.waves(axes, self.degree, step, count)
        linear, square = transforms * scales * np.where(np.arange(count), 2, 1)
        waves = ProductSum(linear, tables, self.total.kinds, self.degree)
        norms = np.sqrt(waves.term_energies()[:-1].sum(axis=0))
        means = np.prod([t[0] ** n for t, n in zip(tables, waves.counts, strict=True)], axis=0)
        square_terms = np.nan_to_num(square * means)
        sizes = np.nan_to_num(np.abs(linear) * norms) + np.abs(square_terms)
        if is_finite:
            return _Series(waves, axes, square_terms.real, sizes, 0.0)
        reach = np.nan_to_num(np.abs(scales) * norms)
        reach = np.maximum(reach, self.total.later_peaks(tables, step * np.arange(count)))
        terms = 2 * np.abs(transforms).sum(axis=0) * reach
        before, last = terms[count // 2 : 3 * count // 4].sum(), terms[3 * count // 4 :].sum()
        # As for a power law, whose sums over these two ranges have this ratio.
        power = np.log(before / last + TINY) / np.log(1.4) - 1 if last else inf
        beyond = 4 * last / max(np.expm1(power * np.log(4 / 3)) * 4, 0.05) if power < 500 else 0.0
        # Parseval's identity shows what g has at higher frequencies.
        unseen = transforms[1, 0].real + abs(transforms[0, 0]) ** 2
        unseen = sqrt(max(unseen - 2 * np.sum(np.abs(transforms[0]) ** 2), 0))
        beyond += 2 * unseen * reach[7 * count // 8 :].max()
        return _Series(waves, axes, square_terms.real, sizes, float(beyond))

    def on_lattice(self, lattice: Lattice, fine: bool) -> _Series:
        mean = self.total.mean
        if (self.high - self.low) / lattice.step > MAX_LATTICE_POINTS:
            raise OutOfReachError(f"⟨u,X⟩ takes over {MAX_LATTICE_POINTS:,} values that matter")
        first, values = lattice.values(self.field, mean + self.low, mean + self.high)
        if not np.isfinite(values).all():
            raise OutOfReachError("f is not finite at a value that ⟨u,X⟩ may take")
        values = (values - self.level) / self.size
        length = values.size + 1 - values.size % 2 + (0 if fine else 2)
        step = 2 * pi / (length * lattice.step)
        transforms = np.fft.rfft([values, values**2], length) / length
        transforms *= np.exp(-1j * step * (first - mean) * np.arange(transforms.shape[1]))
        return self._series(self.total.axes(self.degree, 0, fine), step, transforms, True)

    def on_interval(self, count: int, fine: bool) -> _Series:
        """The coarse series has another period too, so that it shares no error with the fine."""
        width, middle = self.high - self.low, (self.low + self.high) / 2
        period = width * (1 if fine else 1.0625)
        step, count = 2 * pi / period, count if fine else count + count // 16
        window = Uniform(loc=self.total.mean + middle, scale=width / 2)
        try:
            rule = AxisRule(window, 0, frequency=step * count, fine=fine, functions=[self.profile])
        except UndefinedError as error:
            raise OutOfReachError(f"f has no Fourier series where ⟨u,X⟩ may lie: {error}") from None
        values = (self.profile(rule.x) - self.level) / self.size
        weights = rule.roots**2 * width / period * np.array([values, values**2])
        transforms = fourier_sums(rule.x - self.total.mean, weights, -step, count)
        transforms += weights.sum(axis=1, keepdims=True)
        axes = self.total.axes(self.degree, step * count, fine)
        return self._series(axes, step, transforms, False)

    def converged(self) -> tuple[_Series, int]:
        """The fine series, with ever more waves until those left out do not matter."""
        # Under a Gaussian, a wave's part of degree D is below 1e-16 from about this frequency on.
        frequency = (10 + 1.6 * sqrt(self.degree)) / self.total.deviation
        count = int(frequency * (self.high - self.low) / (2 * pi)) + 16
        if self.cost(count) > 4 * MAX_WORK:
            raise OutOfReachError(f"a Fourier series of f would need over {count:,} waves")
        while True:
            series = self.on_interval(count, True)
            if series.beyond <= _tolerance(self.cost(2 * count)):
                return series, count
            count *= 2

    def cost(self, count: int) -> float:
        """With the quadrature of the waves, which has some twenty nodes for each."""
        tables = len(self.total.weights) * (self.degree + 3) * 20 * count**2 / _MATRIX_SPEED
        return work(self.total, self.degree, 0.7 * count)[0] + tables

    def squares(self, series: _Series) -> tuple[Floats, float, ProductSum]:
        """The squared residuals, a bound on their error, and the waves that were kept."""
        order = np.argsort(-series.sizes)
        left_out = np.r_[np.cumsum(series.sizes[order][::-1])[::-1], 0]
        count = next(
            n
            for n in range(1, left_out.size)
            if left_out[n]
            <= max(_tolerance(work(self.total, self.degree, n)[0]), series.beyond / 4)
        )
        kept = order[:count]
        waves = replace(
            series.waves,
            coefficients=series.waves.coefficients[kept],
            tables=[table[:, kept] for table in series.waves.tables],
        )
        if work(self.total, self.degree, count)[1]:
            energies = waves.listed_energies()
        else:
            energies = waves.energies()[:-1]
        mean_square, apart = series.square_terms.sum(), series.sizes.sum()
        missing = left_out[count] + series.beyond
        norms = np.abs(waves.coefficients) @ np.sqrt(waves.term_energies()[:-1].sum(axis=0))
        error = missing * (1 + 2 * sqrt(abs(mean_square)) + missing) + 2 * EPSILON * (
            norms**2 + apart
        )
        return mean_square - np.cumsum(energies), float(error), waves


def solve_ridge(total: Sum, field: Field, lattice: Lattice | None, degree: int) -> Outcome:
    """`field` is a ridge function of every coordinate of the sum."""
    assert field.ridge is not None
    profile = field.ridge[0]
    if not total.deviation:
        raise OutOfReachError("⟨u,X⟩ is constant")
    low, high, size, outside = total.window(profile)
    near = total.mean + np.clip(total.deviation * np.linspace(-1, 1, 32), low / 2, high / 2)
    level = float(np.nan_to_num(np.median(profile(near)), posinf=0, neginf=0))
    exponent = int(np.frexp(size)[1])
    ridge = _RidgeSeries(total, field, profile, degree, low, high, level, 2.0**exponent)
    if lattice:
        fine, coarse = (ridge.on_lattice(lattice, fine) for fine in (True, False))
    else:
        fine, count = ridge.converged()
        coarse = ridge.on_interval(count, False)
    (squares, bound, waves), (others, _, _) = ridge.squares(fine), ridge.squares(coarse)
    error = bound + disagreement(np.abs(squares - others))
    values = np.sqrt(np.maximum(squares, 0))
    # S is rounded to its own size, and f to that of its level.
    rounding = EPSILON * (4 + abs(total.mean) / total.deviation)
    errors = through_root(error, values) + outside / ridge.size + rounding

    def polynomial() -> Polynomial | None:
        is_stable = all(axis.is_stable for axis in fine.axes)
        if not (is_stable and is_storable(total.kinds.size, degree)):
            return None
        axes = []
        for law, kind in zip(total.marginals, total.kinds, strict=True):
            basis = fine.axes[total.law_numbers[kind]].basis
            axes.append(
                replace(basis, shift=law.loc + law.scale * basis.shift, unit=law.scale * basis.unit)
            )
        found = waves.polynomial(range(len(axes)), axes)
        assert found is not None
        coefficients = ridge.size * found.coefficients + level * (found.basis.degrees == 0)
        return replace(found, coefficients=coefficients)

    method = "factorisation, " + ("lattice" if lattice else "Fourier series")
    return Outcome(
        Estimates.of_absolute(values, errors, method, exponent),
        LOOSE_TOLERANCE,
        "f's Fourier series converges too slowly, or the residual is under its rounding floor",
        polynomial,
    )
