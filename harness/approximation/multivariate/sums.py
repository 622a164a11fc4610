"""The weighted sum S = ⟨u,X⟩ of independent coordinates: where it lives, and its waves."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from math import gcd, inf, isqrt, lcm, log, pi
from typing import Any, Self

import numpy as np
from scipy import special

from harness.functions import Function
from harness.measures import Law, Marginals
from harness.numerics.arrays import EPSILON, TINY, log_sum
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers
from harness.quadrature.axis import AxisRule

WINDOW_ERROR = 1e-13
"""The norm of f outside the window, relative to f's size."""
_MAX_DENOMINATOR = 4096
_MAX_SCAN = 4096
_INSIDE = 0.999999
"""f is taken just inside an end of the sum's support, where it may have a pole."""
_DISTANCES = np.geomspace(1, 1e4, 320)
"""In deviations of S."""
_NEGLIGIBLE_WEIGHT = 1e-20
_STEEPEST = 40
"""In inverse deviations of S, the steepest slope that Chernoff's bound tries."""


def fourier_sums(x: Floats, weights: Floats, step: float, count: int) -> Any:
    """Σ_i weights[:, i]·(exp(i·n·step·x_i) - 1) for n < count, accurate also where it is small.

    With n = a·m + b the sums are one matrix product, with 2√count exponentials a node.
    """
    width = isqrt(count) + 1
    height = -(-count // width)
    total = np.zeros((len(weights), height, width), dtype=complex)
    size = 2**21 // (len(weights) * height) + 1
    for start in range(0, x.size, size):
        angles, block = step * x[start : start + size], weights[:, start : start + size]
        baby = np.expm1(1j * np.outer(angles, range(width)))
        giant = np.expm1(1j * np.outer(range(0, height * width, width), angles))
        scaled = (block[:, None] * (1 + giant)).reshape(-1, angles.size)
        total += (scaled @ baby).reshape(total.shape) + (block @ giant.T)[..., None]
    return total.reshape(len(weights), -1)[:, :count]


def common_step(values: Floats) -> tuple[float, list[int]] | None:
    """The largest h of which the values are multiples, up to rounding; and those multiples."""
    smallest, ratios = float(np.abs(values).min()), []
    for value in values.tolist():
        ratios.append(Fraction(value / smallest).limit_denominator(_MAX_DENOMINATOR))
        if abs(ratios[-1] * smallest - value) > 16 * EPSILON * abs(value):
            return None
    denominator = lcm(*(each.denominator for each in ratios))
    integers = [int(each * denominator) for each in ratios]
    return smallest / denominator * gcd(*integers), [each // gcd(*integers) for each in integers]


@dataclass(frozen=True)
class Sum:
    """S = mean + Σ_j weights[kinds[j]]·(Z_j - E Z_j), where Z_j has the law of its kind."""

    marginals: Marginals[Law]
    """Of the variables, the coordinates with u_j ≠ 0."""
    u: Floats
    laws: list[Law]
    """Without their loc and scale, so that coordinates which differ in those share the work."""
    law_numbers: Integers
    weights: Floats
    kinds: Integers

    @classmethod
    def of(cls, marginals: Marginals[Law], u: Floats) -> Self:
        standard = Marginals.of([law.standard() for law in marginals.laws])
        scales = np.array([law.scale for law in marginals.laws])
        pairs = np.column_stack([standard.index[marginals.index], u * scales[marginals.index]])
        pairs, kinds = np.unique(pairs, axis=0, return_inverse=True)
        numbers = pairs[:, 0].astype(np.int64)
        return cls(marginals, u, list(standard.laws), numbers, pairs[:, 1], kinds.ravel())

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.kinds)

    @cached_property
    def _axes(self) -> list[AxisRule]:
        return [AxisRule(law, 2) for law in self.laws]

    @cached_property
    def _means(self) -> Floats:
        pairs = zip(self.laws, self._axes, strict=True)
        return np.array([0.0 if law.symmetric else axis.roots**2 @ axis.x for law, axis in pairs])

    @cached_property
    def _deviations(self) -> Floats:
        pairs = zip(self._axes, self._means, strict=True)
        return np.array([np.linalg.norm(axis.roots * (axis.x - mean)) for axis, mean in pairs])

    @cached_property
    def mean(self) -> float:
        locs = np.array([law.loc for law in self.marginals.laws])[self.marginals.index]
        return float(self.u @ locs + self.counts * self.weights @ self._means[self.law_numbers])

    @cached_property
    def deviation(self) -> float:
        return float(
            np.sqrt(self.counts @ (self.weights * self._deviations[self.law_numbers]) ** 2)
        )

    def _upper_tail(self, side: int, distances: Floats) -> tuple[float, Floats]:
        """The end of side·(S - mean), and Chernoff's bound on log P(it is above each distance)."""
        ends = np.array([law.support_on_line().ends for law in self.laws]) - self._means[:, None]
        weights = side * self.weights
        far = ends[self.law_numbers, (weights > 0).astype(int)] * weights
        largest = _STEEPEST / self.deviation
        for number, weight in zip(self.law_numbers[far == inf], weights[far == inf], strict=True):
            # Beyond this slope, exp(θz)·μ has its mass where the rule has been cut.
            axis = self._axes[number]
            reach = weight * (axis.x - self._means[number])
            edge = np.argmax(np.where(axis.roots > 0, reach, -inf))
            largest = min(largest, (-2 * log(axis.roots[edge]) - 7) / reach[edge])
        slopes = largest * 0.85 ** np.arange(16)
        cumulants = np.zeros(slopes.size)
        for number, weight, count in zip(self.law_numbers, weights, self.counts, strict=True):
            axis = self._axes[number]
            logs = np.outer(slopes, weight * (axis.x - self._means[number])) + 2 * np.log(
                axis.roots
            )
            top = logs.max(axis=1)
            cumulants += count * (top + np.log(np.exp(logs - top[:, None]).sum(axis=1)))
        return float(self.counts @ far), np.min(cumulants - np.outer(distances, slopes), axis=1)

    def window(self, function: Function) -> tuple[float, float, float, float]:
        """The ends of an interval for S - mean, f's size, and a bound on ‖f - f̃‖.

        Here f̃ is f on the interval, continued periodically.
        """
        distances = self.deviation * _DISTANCES
        (below, low_logs), (above, high_logs) = (self._upper_tail(s, distances) for s in (-1, 1))

        def log_sizes(s: Floats) -> Floats:
            logs = function.log_abs(self.mean + np.clip(s, -_INSIDE * below, _INSIDE * above))
            return np.where(np.isnan(logs), -inf, logs)

        bulk = np.linspace(-9, 9, 578)
        logs = log_sizes(self.deviation * bulk)
        log_weights = -(bulk**2) / 2 - log_sum(-(bulk**2) / 2)
        log_size = log_sum(2 * logs + log_weights) / 2
        if not np.isfinite(log_size):
            raise OutOfReachError("f is 0, or is not finite, where ⟨u,X⟩ has its mass")
        envelope = np.maximum(log_sizes(distances), log_sizes(-distances))
        envelope = np.maximum.accumulate(np.maximum(envelope, logs[np.abs(bulk) < 1].max()))
        ends, outside = [], 0.0
        for end, log_masses in ((below, low_logs), (above, high_logs)):
            logs = np.where(
                distances < end, log_masses + 2 * np.r_[envelope[1:], envelope[-1]], -inf
            )
            beyond = np.logaddexp.accumulate(logs[::-1])[::-1] / 2
            enough = np.flatnonzero(beyond < log_size + log(WINDOW_ERROR))
            if not enough.size:
                raise OutOfReachError("the tails of ⟨u,X⟩ are too heavy for a Fourier series of f")
            ends.append(min(end, distances[enough[0]]))
            outside += 2 * np.exp(beyond[enough[0]])
        return -ends[0], ends[1], float(np.exp(log_size)), float(outside)

    def axes(self, degree: int, frequency: float, fine: bool) -> list[AxisRule]:
        """For each law, a rule that follows the waves up to a frequency of S."""
        fastest = np.zeros(len(self.laws))
        np.maximum.at(fastest, self.law_numbers, frequency * np.abs(self.weights))
        pairs = zip(self.laws, fastest, strict=True)
        return [AxisRule(law, degree, frequency=highest, fine=fine) for law, highest in pairs]

    def waves(
        self, axes: list[AxisRule], degree: int, step: float, count: int
    ) -> tuple[Any, list[Any]]:
        """exp(iω(S - mean)) at ω = n·step: a number for each n, times a product of factors.

        A factor that is nearly 1 is scaled to have the mean 1, and its true mean is taken through
        its logarithm. Otherwise its rounding would be raised to the power of the dimension.
        """
        rules = []
        for axis, mean in zip(axes, self._means, strict=True):
            weights = axis.vectors * axis.roots
            matters = np.abs(weights).max(axis=0) > _NEGLIGIBLE_WEIGHT
            rules.append((axis.x[matters] - mean, weights[:, matters]))
        logs, tables = np.zeros(count, dtype=complex), []
        for number, weight, copies in zip(self.law_numbers, self.weights, self.counts, strict=True):
            x, weights = rules[number]
            table = fourier_sums(x, weights, step * weight, count)
            is_near = np.abs(table[0]) < 0.5
            logs[is_near] += copies * special.log1p(table[0, is_near])
            table[0] += 1
            table[:, is_near] /= table[0, is_near]
            table[0, is_near] = 1
            tables.append(np.pad(table, [(0, degree + 1 - len(table)), (0, 0)]))
        return np.exp(logs), tables

    def later_peaks(self, tables: list[Any], frequencies: Floats) -> Floats:
        """For each ω, a bound on |E exp(iω'S)| at all ω' ≥ ω.

        It keeps a law with narrow peaks, whose waves come back to life, from looking converged.
        """
        logs = np.zeros(frequencies.size)
        for number, weight, count, table in zip(
            self.law_numbers, self.weights, self.counts, tables, strict=True
        ):
            step, envelope = self._envelopes[number]
            place = np.minimum(np.ceil(np.abs(weight) * frequencies / step), envelope.size - 1)
            # A scaled table has lost its mean, which then falls as a Gaussian's does.
            near = np.exp(-((weight * frequencies * self._deviations[number]) ** 2) / 2)
            means = np.where(table[0] == 1, near, np.abs(table[0]))
            logs += count * np.log(np.maximum(means, envelope[place.astype(int)]))
        return np.exp(logs)

    @cached_property
    def _envelopes(self) -> list[tuple[float, Floats]]:
        """For each law, the largest |E exp(iθ'Z)| over θ' ≥ θ, on a grid of θ with this step."""
        found = []
        for law, axis, deviation in zip(self.laws, self._axes, self._deviations, strict=True):
            masses = axis.roots**2
            on_atoms, step = float(masses[axis.atoms].sum()), 0.2 / (deviation or 1.0)
            x, masses = np.delete(axis.x, axis.atoms), np.delete(masses, axis.atoms)
            if not x.size:
                found.append((step, np.ones(1)))
                continue
            # The panels resolve the density, so it has no wave shorter than their nodes' spacing.
            order = np.argsort(x)
            spacing = np.exp(
                np.average(np.log(np.gradient(x[order]) + TINY), weights=masses[order])
            )
            count = int(min(pi / spacing / step + 2, _MAX_SCAN))
            rule = AxisRule(law, 0, frequency=count * step)
            sizes = np.abs(1 + fourier_sums(rule.x, rule.roots[None] ** 2, step, count)[0])
            last = sizes[count // 2 :].max() if count == _MAX_SCAN else 0
            sizes = np.r_[sizes, max(on_atoms, last)]
            found.append((step, np.maximum.accumulate(sizes[::-1])[::-1]))
        return found
