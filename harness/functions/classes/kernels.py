"""The unit balls of three reproducing kernel Hilbert spaces."""

from collections.abc import Sequence
from functools import partial
from math import comb, factorial, lgamma, log, pi
from typing import Annotated, Literal

import numpy as np
import pydantic
from pydantic import PositiveFloat
from scipy import special

from harness.formulas import operations
from harness.functions.base import Function
from harness.functions.classes.base import Features, KernelBall
from harness.functions.classes.members import Combination
from harness.functions.spectra import Band, gaussian_band
from harness.parameters import Floats

_AT_ZERO = 1e-200
"""A smaller z^ν is lost beside K_ν(z), whose product with it has then reached its limit."""


class RKHS(KernelBall):
    """The worst function of one direction with norm 1 in a kernel's Hilbert space.

    With r = |x - y|/length, `rbf` is exp(-r²/2); `sinc` is sin(r)/r, whose space is Paley and
    Wiener's; and the members of `matern` have nu + 1/2 derivatives in L².
    """

    kernel: Literal["rbf", "sinc", "matern"] = "rbf"
    length: PositiveFloat = 1.0
    nu: Annotated[float, pydantic.Field(ge=0.1, le=20)] = 1.5

    ceiling = 1.0
    is_shift_invariant = is_mirror_closed = True

    def unread(self) -> Sequence[str]:
        return () if self.kernel == "matern" else ("nu",)

    def detail(self) -> float:
        return self.length

    def covariance(self, x: Floats, y: Floats) -> Floats:
        r = np.abs(x - y) / self.length
        if self.kernel == "matern":
            return _matern(r, self.nu)
        return np.exp(-r * r / 2) if self.kernel == "rbf" else operations.sinc(r)

    def features(self, x: Floats, count: int) -> Features | None:
        if self.kernel == "matern":
            return None
        basis = _weighted_powers if self.kernel == "rbf" else _spherical_bessels
        return basis(x[:, None] / self.length, count)

    def spectral_density(self) -> Band:
        if self.kernel == "sinc":
            return Band(np.zeros_like, "band-limited", 1.0).moved(1.0, 1 / self.length)
        if self.kernel == "rbf":
            return gaussian_band((2 / pi) ** 0.5, 1.0).moved(1.0, 1 / self.length)
        nu = self.nu
        log_height = log(2) + lgamma(nu + 0.5) - lgamma(nu) - log(2 * nu * pi) / 2
        student = Band(
            lambda xi: log_height - (nu + 0.5) * np.log1p(xi * xi / (2 * nu)), "power", 2 * nu + 1
        )
        return student.moved(1.0, 1 / self.length)

    def member(self) -> tuple[Function, str]:
        section = Combination(
            terms=partial(self.sections, np.zeros(1)),
            coefficients=np.ones(1),
            kinks=(0.0,),
            of_class=self,
            direction=self.one_direction,
        )
        return section, "the kernel k(x, 0)"


def _matern(r: Floats, nu: float) -> Floats:
    z = np.sqrt(2 * nu) * r
    if nu % 1 == 0.5:  # K_ν is then elementary, and much faster
        p = int(nu)
        powers = [comb(p, i) / comb(2 * p, i) * 2**i / factorial(i) for i in range(p + 1)]
        return np.nan_to_num(np.exp(-z) * np.polyval(powers[::-1], z))
    power = z**nu
    values = 2 ** (1 - nu) / special.gamma(nu) * power * special.kv(nu, z)
    return np.where(power > _AT_ZERO, np.nan_to_num(values), 1.0)


def _weighted_powers(y: Floats, count: int) -> Features:
    """exp(-y²/2)·y^n/√n!, whose squares are the probabilities of Poisson's law."""
    n = np.arange(count)
    logs = special.xlogy(n, np.abs(y)) - (y * y + special.gammaln(n + 1)) / 2
    signs = np.where((y < 0) & (n % 2 == 1), -1.0, 1.0)
    return Features(signs * np.exp(logs), special.gammainc(count, y[:, 0] ** 2))


def _spherical_bessels(y: Floats, count: int) -> Features:
    """√(2n + 1)·j_n(y), the Fourier transforms of Legendre's polynomials."""
    n, sizes = np.arange(count), np.abs(y)
    signs = np.where((y < 0) & (n % 2 == 1), -1.0, 1.0)
    values = signs * np.sqrt(2 * n + 1) * special.spherical_jn(n, sizes)
    # |j_n(y)| ≤ |y|^n/(2n + 1)!!, and where that is small its squares fall by more than half.
    log_double_factorial = lgamma(2 * count + 2) - lgamma(count + 1) - count * log(2)
    log_first = special.xlogy(count, sizes[:, 0]) - log_double_factorial
    return Features(values, np.exp(np.minimum(log(4 * count + 2) + 2 * log_first, 0)))
