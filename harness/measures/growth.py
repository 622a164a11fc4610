"""What a measure can state about its tails, in terms of M(t) = max(‖e^{tZ}‖, ‖e^{-tZ}‖)."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Literal, get_args

import numpy as np
from scipy import special

from harness.parameters import Floats

TailClass = Literal[
    "bounded", "strictly sub-exponential", "sub-exponential", "Carleman only", "fails"
]
LEAST_WIDTH = 1e-100
"""A point mass gets this width, so that it has a logarithm, and frequencies have a unit."""


@dataclass(frozen=True)
class Growth:
    """M(t) ≤ A·exp((K·t)^r) for all t ≥ 0."""

    log_a: float
    k: float
    r: float

    def moved(self, loc: float, scale: float = 1.0) -> "Growth":
        """For loc + scale·Z. Young's inequality splits |loc|·t between A and K."""
        k, r = self.k * scale, self.r
        if r == 1 or not loc:
            return replace(self, k=k + abs(loc))
        with np.errstate(over="ignore"):
            gain = (1 - 1 / r) * np.power(abs(loc) / k, r / (r - 1))
        return Growth(self.log_a + float(gain), k * (1 + 1 / r) ** (1 / r), r)


@dataclass(frozen=True)
class Tails:
    tail_class: TailClass
    reach: float = 0.0
    """M(t) is finite for t below this."""
    growths: Sequence[Growth] = ()
    """The first has the least order r."""
    kappa: float | None = None
    """The limit of β_n/n^(1 - 1/r), for the off-diagonal β_n of the Jacobi matrix."""

    @classmethod
    def within(cls, low: float, high: float, kappa: float | None = None) -> "Tails":
        radius = float(max(abs(low), abs(high), LEAST_WIDTH))
        return cls("bounded", inf, [Growth(0.0, radius, 1.0)], kappa)

    def moved(self, loc: float, scale: float = 1.0) -> "Tails":
        growths = [growth.moved(loc, scale) for growth in self.growths]
        kappa = self.kappa and self.kappa * scale
        return Tails(self.tail_class, self.reach / scale, growths, kappa)

    @classmethod
    def heaviest(cls, members: Sequence["Tails"]) -> "Tails | None":
        """Those of a mixture."""
        classes = [member.tail_class for member in members]
        tail_class = max(classes, key=get_args(TailClass).index)
        if tail_class == "Carleman only" and classes.count(tail_class) > 1:
            return None  # two divergent Carleman sums can have a convergent minimum
        growths = []
        if all(member.growths for member in members):
            each = [member.growths[0] for member in members]
            r = max(growth.r for growth in each)
            # (Kt)^s ≤ 1 + (Kt)^r for s < r.
            log_a = max(growth.log_a + (growth.r < r) for growth in each)
            growths = [Growth(log_a, max(growth.k for growth in each), r)]
        return cls(tail_class, min(member.reach for member in members), growths)


@dataclass(frozen=True)
class WaveResidual:
    """A closed form for the distance from e^{iξZ} to the polynomials of degree below N."""

    log: Callable[[Floats, Floats], Floats]
    """Of N and ξ."""
    is_exact: bool = True
    """Otherwise it is an upper bound."""


def log_tanh(x: Floats) -> Floats:
    """Keeps its digits where tanh(x) rounds to 1."""
    return -np.log1p(2 / np.expm1(2 * x))


def log_poisson_tail(count: Floats, mean: Floats) -> Floats:
    """log P(Poisson(mean) ≥ count). Where that underflows, its series, closed from above."""
    count, mean = np.broadcast_arrays(count, mean)
    log = np.log(special.gammainc(count, mean))
    n, x = count[log < -600], mean[log < -600]
    series = 1 / (1 - x / (n + 17))
    for k in range(16, 0, -1):
        series = 1 + series * x / (n + k)
    log[log < -600] = n * np.log(x) - x - special.gammaln(n + 1) + np.log(series)
    return log


DOMINATED_BY_SECH = WaveResidual(
    lambda n, xi: np.log(np.pi / 2) / 2 + n * log_tanh(np.pi / 2 * xi), is_exact=False
)
"""For a density of at most (π/2)·sech(z)/π: a bound by that law's residual."""
