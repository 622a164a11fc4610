"""The named densities on the positive numbers."""

from math import inf
from typing import Annotated

import numpy as np
import pydantic
from flint import acb, arb
from scipy import special

from harness.measures.growth import Tails, WaveResidual
from harness.measures.law import Continuous
from harness.parameters import Floats

Shape = Annotated[float, pydantic.Field(ge=1e-4, le=1e8)]


def gamma_tail_moments(shape: arb, count: int, t: arb) -> list[arb]:
    """Γ(shape + k, t)/Γ(shape), by Γ(s + 1, t) = s·Γ(s, t) + t^s·exp(-t)."""
    moments = [t.gamma_upper(shape, regularized=1)]
    boundary = t**shape * (-t).exp() * shape.rgamma()
    for k in range(count - 1):
        moments.append((shape + k) * moments[k] + boundary)
        boundary *= t
    return moments


def _log_ratio(z: Floats, centre: float, distance: Floats) -> Floats:
    """log(z/centre), given z - centre. Near the centre it keeps the digits of that distance."""
    return np.where(np.abs(distance) < centre / 2, np.log1p(distance / centre), np.log(z / centre))


class _GammaFamily(Continuous):
    @property
    def _shape(self) -> float:
        return 1.0

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, inf

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_gamma(self._shape, count)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(self._shape) + 2 * k, (arb(self._shape) + k) * (k + 1)

    def moments(self, count: int) -> list[arb]:
        return [arb(self._shape).rising(k) for k in range(count)]

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        return gamma_tail_moments(arb(self._shape), count, t)

    def characteristic(self, at: arb, count: int) -> list[acb]:
        # The binomial series of (1 - it)^(-shape).
        shape, base = arb(self._shape), acb(1, -at)
        value, ratio, binomial = base ** (-shape), 1j / base, arb(1)
        coefficients = []
        for k in range(count):
            coefficients.append(value * binomial * ratio**k)
            binomial *= (shape + k) / (k + 1)
        return coefficients

    def stated_tails(self) -> Tails:
        return Tails("sub-exponential", 0.5)

    def log_mgf(self, s: Floats) -> Floats:
        return -self._shape * np.log1p(-s)

    def largest_density(self) -> float:
        mode = self._shape - 1
        if mode < 0:
            return inf
        return float(np.exp(special.xlogy(mode, mode) - mode - special.gammaln(self._shape)))

    def wave_residual(self) -> WaveResidual | None:
        if self._shape != 1:
            return None
        return WaveResidual(lambda n, xi: -n * np.log1p(xi**-2.0) / 2)


class Exponential(_GammaFamily):
    """The density exp(-x) on x > 0."""

    def log_density(self, z: Floats) -> Floats:
        return -z


class Gamma(_GammaFamily):
    """The density proportional to x^(shape - 1)·exp(-x) on x > 0."""

    shape: Shape = 2.0

    @property
    def _shape(self) -> float:
        return self.shape

    @property
    def peak(self) -> tuple[float, float]:
        return (self.shape - 1, self.shape**0.5) if self.shape > 20 else (0.0, 1.0)

    def log_density(self, z: Floats) -> Floats:
        # About the mean, so that a large shape does not cancel the digits away.
        mean = self.shape
        at_mean = (mean - 1) * np.log(mean) - mean - special.gammaln(mean)
        return (mean - 1) * _log_ratio(z, mean, z - mean) - (z - mean) + at_mean


class Beta(Continuous):
    """The density proportional to x^(a - 1)·(1 - x)^(b - 1) on [0, 1]."""

    a: Shape = 2.0
    b: Shape = 2.0

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def peak(self) -> tuple[float, float]:
        total = self.a + self.b
        mean = self.a / total
        return mean, (max(self.a, 1) * max(self.b, 1) / (total + 1)) ** 0.5 / max(total, 2)

    def log_density(self, z: Floats) -> Floats:
        a, b = self.a - 1, self.b - 1
        # A mean with few bits, so that 1 - mean is exact.
        mean = min(max(round(self.peak[0] * 2**40), 1), 2**40 - 1) / 2**40
        at_mean = a * np.log(mean) + b * np.log1p(-mean) - special.betaln(self.a, self.b)
        return (
            a * _log_ratio(z, mean, z - mean) + b * _log_ratio(1 - z, 1 - mean, mean - z) + at_mean
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.beta(self.a, self.b, count)

    def moments(self, count: int) -> list[arb]:
        a, total = arb(self.a), arb(self.a) + self.b
        return [a.rising(k) / total.rising(k) for k in range(count)]

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        a, b = arb(self.a), arb(self.b)
        moments = [(1 - t).beta_lower(b, a, regularized=1)]
        boundary = t**a * (1 - t) ** b * (a + b).gamma() / (a.gamma() * b.gamma())
        for k in range(count - 1):
            moments.append(((a + k) * moments[k] + boundary) / (a + b + k))
            boundary *= t
        return moments

    def stated_tails(self) -> Tails:
        return Tails.within(0.0, 1.0, kappa=0.25)

    def largest_density(self) -> float:
        a, b = self.a - 1, self.b - 1
        if min(a, b) < 0:
            return inf
        log_height = special.xlogy(a, a) + special.xlogy(b, b) - special.xlogy(a + b, a + b)
        return float(np.exp(log_height - special.betaln(self.a, self.b)))


class Lognormal(Continuous):
    """exp(sigma·G) for a standard normal G. Carleman's condition fails."""

    sigma: Annotated[float, pydantic.Field(ge=1e-6, le=10)] = 1.0

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, inf

    @property
    def peak(self) -> tuple[float, float]:
        return (1.0, self.sigma) if self.sigma < 0.25 else (0.0, 1.0)

    def log_density(self, z: Floats) -> Floats:
        log_z = np.log(z)
        return -0.5 * (log_z / self.sigma) ** 2 - log_z - np.log(self.sigma * np.sqrt(2 * np.pi))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.lognormal(0, self.sigma, count)

    def moments(self, count: int) -> list[arb]:
        return [((arb(self.sigma) * k) ** 2 / 2).exp() for k in range(count)]

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        sigma = arb(self.sigma)
        return [
            moment * ((t.log() / sigma - k * sigma) / arb(2).sqrt()).erfc() / 2
            for k, moment in enumerate(self.moments(count))
        ]

    def stated_tails(self) -> Tails:
        return Tails("fails")

    def largest_density(self) -> float:
        return float(np.exp(self.sigma**2 / 2) / (self.sigma * np.sqrt(2 * np.pi)))
