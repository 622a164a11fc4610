"""Moments by quadrature: the one fallback for a measure that has no closed forms."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, inf

import numpy as np
from flint import arb

from harness.measures import Measure
from harness.numerics.arrays import TINY
from harness.numerics.balls import power_means
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats
from harness.quadrature.gauss.mesh import discretise

_BLOCK_ENTRIES = 2**17
_SAFETY = 4
"""The stated error of a moment, in units of the two rules' difference."""
_LEAST_LOG = -60
_SERIES_REACH = 1.6
"""exp's series of order 2·degree holds up to this many times the degree."""
_NEGLIGIBLE_DEPTH = 36


def highest_defined_degree(measure: Measure, degree: int) -> int:
    """Polynomials of degree k are in L²(μ) if the moment of order 2k is finite."""
    limit = measure.moment_limit
    return degree if limit == inf else min(degree, ceil(limit / 2) - 1)


def integrated_moments(line: Measure, count: int) -> list[arb]:
    """E X^k for k < count. Each ball's radius is an estimate from two rules, and not a proof.

    >>> from harness.measures import Density
    >>> round(float(integrated_moments(Density("exp(-x**2/2)"), 5)[4]), 10)
    3.0
    """
    return from_two_rules(moments_by_rule(line, count), moments_by_rule(line, count, fine=False))


def moments_by_rule(line: Measure, count: int, fine: bool = True) -> list[arb]:
    """E X^k for k < count, with the nodes and weights of one of the two rules read as exact."""
    points, log_weights = discretise(line, count // 2, fine)
    kept = log_weights > -inf
    weights = [arb(log).exp() for log in log_weights[kept]]
    return power_means(points[kept], weights, count)


def from_two_rules(fine: Iterable[arb], coarse: Iterable[arb]) -> list[arb]:
    """The fine rule's values, with radii from their distances to the coarse rule's."""
    return [a + (a - b) * arb(0, _SAFETY) for a, b in zip(fine, coarse, strict=True)]


@dataclass(frozen=True)
class MomentRule:
    """A rule for a measure on the line that is right for the powers up to 2·degree."""

    points: Floats
    log_weights: Floats
    degree: int

    @classmethod
    def of(cls, line: Measure, degree: int, fine: bool = False) -> "MomentRule | None":
        """With a lower degree, where the moments end or lie too far out."""
        degree = highest_defined_degree(line, degree)
        while degree >= 0:
            try:
                points, log_weights = discretise(line, degree, fine)
                return cls(points[log_weights > -inf], log_weights[log_weights > -inf], degree)
            except (OutOfReachError, UndefinedError):
                degree = min(degree - 1, degree * 3 // 4)
        return None

    @property
    def mean(self) -> float:
        return float(np.exp(self.log_weights) @ self.points)

    def moved(self, centre: float) -> "MomentRule":
        """For X - centre."""
        return MomentRule(self.points - centre, self.log_weights, self.degree)

    def log_means(self, factors: Floats, values: Floats) -> Floats:
        """log E exp(factor·value), for each factor."""
        sums = [np.empty(0)]
        step = _BLOCK_ENTRIES // values.size + 1
        for start in range(0, factors.size, step):
            terms = np.multiply.outer(factors[start : start + step], values)
            terms += self.log_weights
            top = terms.max(axis=1, keepdims=True)
            terms -= top
            # Clipping errs upward, and spares exp its slow path for results that underflow.
            np.exp(np.maximum(terms, _LEAST_LOG, out=terms), out=terms)
            sums.append(top[:, 0] + np.log(terms.sum(axis=1)))
        return np.concatenate(sums)

    def log_norms(self, order: int) -> Floats:
        """log m_n = log √(E X^2n), for n = 0..order."""
        log_sizes = np.log(np.maximum(np.abs(self.points), TINY))
        return np.r_[0, self.log_means(2 * np.arange(1.0, order + 1, dtype=float), log_sizes) / 2]

    def holds(self, s: float, values: Floats) -> bool:
        """Whether exp(s·value)·μ lies where the exponential's series ends within the degree."""
        tilted = s * values + self.log_weights
        beyond = tilted[s * values > _SERIES_REACH * self.degree]
        return not beyond.size or bool(beyond.max() < tilted.max() - _NEGLIGIBLE_DEPTH)

    def log_mgf(self, s: Floats) -> Floats:
        """log E exp(sX) at increasing |s| of one sign; infinite where the rule cannot tell."""
        count = bisect_left(s.tolist(), True, key=lambda each: not self.holds(each, self.points))
        return np.r_[self.log_means(s[:count], self.points), np.full(s.size - count, inf)]
