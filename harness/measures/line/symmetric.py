"""The named densities that are symmetric about 0."""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import Annotated

import numpy as np
import pydantic
from flint import acb, arb, fmpz
from pydantic import PositiveFloat
from scipy import special

from harness.measures.base import Integrator, Measure, Radial, Reduction
from harness.measures.growth import (
    DOMINATED_BY_SECH,
    Growth,
    Tails,
    WaveResidual,
    log_poisson_tail,
    log_tanh,
)
from harness.measures.law import Continuous
from harness.measures.line.atoms import Discrete
from harness.measures.line.one_sided import Gamma, gamma_tail_moments
from harness.numerics.balls import taylor_coefficients, working_precision
from harness.parameters import Floats


class Symmetric(Continuous):
    """A density that is an even function."""

    @property
    def symmetric(self) -> bool:
        return True

    def even_moment(self, k: int) -> arb | None:
        """E Z^k, for even k."""
        return None

    def moments(self, count: int) -> list[arb] | None:
        if count - 1 >= self.moment_limit or self.even_moment(0) is None:
            return None
        return [arb(0) if k % 2 else self.even_moment(k) for k in range(count)]


class Gaussian(Symmetric):
    """The standard normal law."""

    def log_density(self, z: Floats) -> Floats:
        return -0.5 * np.square(z) - 0.5 * np.log(2 * np.pi)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_normal(count)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(0), arb(k + 1)

    def even_moment(self, k: int) -> arb:
        return arb(fmpz.fac_ui(k) // (fmpz.fac_ui(k // 2) << (k // 2)))

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        density = (-t * t / 2).exp() / (2 * arb.pi()).sqrt()
        moments = [(t / arb(2).sqrt()).erfc() / 2, density]
        for k in range(2, count):
            density *= t
            moments.append(density + (k - 1) * moments[k - 2])
        return moments[:count]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        return taylor_coefficients(lambda t: (-t * t / 2).exp(), at, count)

    def projection(self, direction: Floats) -> Measure:
        return Gaussian(loc=self.loc * direction.sum(), scale=self.scale)

    def on_subspace(self, basis: Floats) -> Reduction:
        law = Gaussian(scale=self.scale, dim=len(basis))
        return Reduction(law.moved(self.loc * basis.sum(axis=1)), True)

    def radial(self) -> Radial:
        variance = self.scale**2
        chi_squared = Gamma(self.dim / 2).moved(0, 2 * variance)
        return Radial(np.full(self.dim, self.loc), chi_squared, Discrete([1.0]).moved(0, variance))

    def stated_tails(self) -> Tails:
        return Tails("strictly sub-exponential", np.inf, [Growth(0.0, 1.0, 2.0)], kappa=1.0)

    def log_mgf(self, s: Floats) -> Floats:
        return s * s / 2

    def largest_density(self) -> float:
        return (2 * np.pi) ** -0.5

    def wave_residual(self) -> WaveResidual:
        return WaveResidual(lambda n, xi: log_poisson_tail(n, xi * xi) / 2)


class Freud(Symmetric):
    """The density proportional to exp(-|x|^alpha)."""

    alpha: Annotated[float, pydantic.Field(ge=0.05, le=1000)] = 1.5

    @property
    def breakpoints(self) -> Sequence[float]:
        return (0.0,)

    def log_density(self, z: Floats) -> Floats:
        return -(np.abs(z) ** self.alpha) - np.log(2) - special.gammaln(1 + 1 / self.alpha)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        radius = rng.standard_gamma(1 + 1 / self.alpha, count) ** (1 / self.alpha)
        return radius * rng.uniform(-1, 1, count)

    def even_moment(self, k: int) -> arb:
        return (arb(k + 1) / self.alpha).gamma() / (1 / arb(self.alpha)).gamma()

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        total = 2 * (1 / arb(self.alpha)).gamma()
        start = t ** arb(self.alpha)
        return [start.gamma_upper(arb(k + 1) / self.alpha) / total for k in range(count)]

    def stated_tails(self) -> Tails:
        alpha = self.alpha
        if alpha <= 1:
            return Tails("sub-exponential", 0.5) if alpha == 1 else Tails("fails")
        # Young's inequality spends the share theta of |x|^alpha on the tilt.
        r, theta = alpha / (alpha - 1), 0.9
        k = 2 / alpha * ((alpha - 1) / 2) ** (1 / r) * theta ** (-1 / alpha)
        growth = Growth(-np.log(1 - theta) / (2 * alpha), k, r)
        kappa = special.beta(alpha / 2, 0.5) ** (1 / alpha) / 2
        return Tails("strictly sub-exponential", np.inf, [growth], kappa)

    def log_mgf(self, s: Floats) -> Floats | None:
        return -np.log1p(-s * s) if self.alpha == 1 else None

    def largest_density(self) -> float:
        return float(np.exp(self.log_density(np.zeros(1))[0]))

    def wave_residual(self) -> WaveResidual | None:
        return DOMINATED_BY_SECH if self.alpha == 1 else None


class Laplace(Symmetric):
    """The density exp(-|x|)/2."""

    @property
    def breakpoints(self) -> Sequence[float]:
        return (0.0,)

    def log_density(self, z: Floats) -> Floats:
        return -np.abs(z) - np.log(2)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.laplace(size=count)

    def even_moment(self, k: int) -> arb:
        return arb(fmpz.fac_ui(k))

    def tail_moments(self, count: int, t: arb) -> list[arb]:
        return [moment / 2 for moment in gamma_tail_moments(arb(1), count, t)]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        # 1/(1 + t²) is the real part of 1/(1 - it); dividing series would widen the balls.
        pole = 1 / acb(1, -at)
        return [acb((pole * (pole * 1j) ** k).real) for k in range(count)]

    def stated_tails(self) -> Tails:
        return Tails("sub-exponential", 0.5)

    def log_mgf(self, s: Floats) -> Floats:
        return -np.log1p(-s * s)

    def largest_density(self) -> float:
        return 0.5

    def wave_residual(self) -> WaveResidual:
        return DOMINATED_BY_SECH


class Logistic(Symmetric):
    """The standard logistic law, whose distribution function is the sigmoid."""

    def log_density(self, z: Floats) -> Floats:
        return -np.abs(z) - 2 * np.log1p(np.exp(-np.abs(z)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.logistic(size=count)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(0), arb.pi() ** 2 * (k + 1) ** 4 / (4 * (k + 1) ** 2 - 1)

    def even_moment(self, k: int) -> arb:
        return arb.pi() ** k * abs((2**k - 2) * arb.bernoulli(k))

    def characteristic(self, at: arb, count: int) -> list[acb]:
        pi = arb.pi()
        return taylor_coefficients(
            lambda t: t * (2 * pi) / ((t * pi).exp() - (-t * pi).exp()), at, count
        )

    def stated_tails(self) -> Tails:
        return Tails("sub-exponential", 0.5)

    def log_mgf(self, s: Floats) -> Floats:
        return -np.log(np.sinc(s))

    def largest_density(self) -> float:
        return 0.25

    def wave_residual(self) -> WaveResidual:
        return DOMINATED_BY_SECH


class Sech(Symmetric):
    """The density 1/(2 cosh(πx/2))."""

    def log_density(self, z: Floats) -> Floats:
        return -np.pi / 2 * np.abs(z) - np.log1p(np.exp(-np.pi * np.abs(z)))

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return 2 / np.pi * np.log(np.abs(rng.standard_cauchy(count)))

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(0), arb((k + 1) ** 2)

    def even_moment(self, k: int) -> arb:
        return arb(abs(fmpz.euler_number(k)))

    def characteristic(self, at: arb, count: int) -> list[acb]:
        return taylor_coefficients(lambda t: 2 / (t.exp() + (-t).exp()), at, count)

    def stated_tails(self) -> Tails:
        return Tails("sub-exponential", np.pi / 4)

    def log_mgf(self, s: Floats) -> Floats:
        return -np.log(np.cos(s))

    def largest_density(self) -> float:
        return 0.5

    def wave_residual(self) -> WaveResidual:
        return WaveResidual(lambda n, xi: n * log_tanh(xi))


class Quasianalytic(Symmetric):
    """The density proportional to exp(-|x|/log(e + |x|)).

    Carleman's condition holds, though there is no exponential moment.
    """

    @property
    def breakpoints(self) -> Sequence[float]:
        return (0.0,)

    def log_density(self, z: Floats) -> Floats:
        return -np.abs(z) / np.log(np.e + np.abs(z)) - _quasianalytic_log_mass()

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        sums = [arb(0) if k % 2 else _quasianalytic_integral(k) for k in range(count)]
        return [arb(1)] + [total / sums[0] for total in sums[1:]]

    def stated_tails(self) -> Tails:
        return Tails("Carleman only")

    def largest_density(self) -> float:
        return float(np.exp(self.log_density(np.zeros(1))[0]))


@cache
def _quasianalytic_log_mass() -> float:
    # The trapezoidal rule in log x converges geometrically, as the integrand is analytic there.
    step = 1 / 16
    x = np.exp(np.arange(-45, 8, step))
    return float(np.log(2 * step * np.sum(x * np.exp(-x / np.log(np.e + x)))))


@cache
def _quasianalytic_integral(k: int) -> arb:
    """An enclosure of the integral of x^k·exp(-x/log(e + x)) over x > 0."""
    with working_precision(96):
        e, cuts = arb.const_e(), [0, *(2**j for j in range(16))]

        def integrand(x: acb, analytic: bool) -> acb:
            return x**k * (-x / (e + x).log(analytic=analytic)).exp()

        body = sum(acb.integral(integrand, a, b).real for a, b in pairwise(cuts))
        # √x/log(e + x) rises, so beyond the last cut the exponent is below -rate·√x.
        root = arb(cuts[-1]).sqrt()
        rate = root / (e + cuts[-1]).log()
        tail = 2 * (rate * root).gamma_upper(2 * k + 2) / rate ** (2 * k + 2)
        return body + tail.union(0)


class StudentT(Symmetric):
    """Student's t law, whose moments end at the order df."""

    df: PositiveFloat = 5.0

    @property
    def moment_limit(self) -> float:
        return self.df

    def log_density(self, z: Floats) -> Floats:
        log_mass = special.betaln(self.df / 2, 0.5) + np.log(self.df) / 2
        return -(self.df + 1) / 2 * np.log1p(np.square(z) / self.df) - log_mass

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.standard_t(self.df, count)

    def even_moment(self, k: int) -> arb:
        df = arb(self.df)
        return df ** (k // 2) * arb(0.5).rising(k // 2) / ((df - k) / 2).rising(k // 2)

    def tail_moments(self, count: int, t: arb) -> list[arb] | None:
        if count - 1 >= self.df:
            return None
        df = arb(self.df)
        total = 2 * arb.pi().sqrt() * (df / 2).gamma() / ((df + 1) / 2).gamma()
        edge = df / (df + t * t)
        return [
            df.sqrt() ** k * edge.beta_lower((df - k) / 2, arb(k + 1) / 2) / total
            for k in range(count)
        ]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        # φ(t) ∝ s^ν K_ν(s) with s = √df·|t| and ν = df/2, so t·φ″ + (1 - df)·φ′ = df·t·φ.
        df = arb(self.df)
        s, order = df.sqrt() * abs(at), df / 2
        factor = 2 * (s / 2) ** order / order.gamma()
        c = [factor * s.bessel_k(order), -factor * s.bessel_k(order - 1) * s / at]
        for k in range(count - 2):
            right = df * (at * c[k] + (c[k - 1] if k else 0)) - (k + 1) * (k + 1 - df) * c[k + 1]
            c.append(right / (at * (k + 1) * (k + 2)))
        return [acb(coefficient) for coefficient in c[:count]]

    def stated_tails(self) -> Tails:
        return Tails("fails")

    def largest_density(self) -> float:
        return float(np.exp(self.log_density(np.zeros(1))[0]))
