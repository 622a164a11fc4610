"""The members of the function classes."""

from functools import cache
from math import factorial

import numpy as np
from flint import arb
from numpy.polynomial import Polynomial
from scipy import special

from harness.functions.base import Function
from harness.parameters import Floats


class Sin(Function):
    """sin(omega·x)."""

    omega: float

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.sin(self.omega * x)

    def ball(self, x: arb) -> arb:
        return (x * self.omega).sin()


class SmoothedStep(Function):
    """E sign(x - threshold + sigma·Z) for a standard normal Z."""

    threshold: float
    sigma: float
    is_narrow: bool = True

    def __call__(self, x: Floats) -> Floats:
        return special.erf((x - self.threshold) / (self.sigma * np.sqrt(2)))

    def ball(self, x: arb) -> arb:
        return ((x - self.threshold) / (arb(2).sqrt() * self.sigma)).erf()

    def breakpoints(self, grid: Floats) -> tuple[float, ...]:
        return (self.threshold,) if self.is_narrow else ()


class Kink(Function):
    """The k-th integral of sign(x - at), from that point."""

    k: int
    at: float

    def __call__(self, x: Floats) -> Floats:
        return np.abs(x - self.at) * (x - self.at) ** (self.k - 1) / factorial(self.k)

    def log_abs(self, x: Floats) -> Floats:
        return self.k * np.log(np.abs(x - self.at)) - np.log(factorial(self.k))

    def breakpoints(self, grid: Floats) -> tuple[float, ...]:
        return (self.at,)


class Sawtooth(Function):
    """The periodic k-th integral of a square wave ±1, which is an Euler spline.

    The wave changes sign at origin + j·width for j = first..last, and is 0 outside them.
    """

    k: int
    origin: float
    width: float
    first: int
    last: int

    def __call__(self, x: Floats) -> Floats:
        y = (x - self.origin) / self.width
        inside = np.clip(y, self.first, self.last)
        tooth = np.floor(inside)
        # Outside the teeth it goes on as its Taylor polynomial of degree k - 1.
        total = np.zeros(np.shape(x))
        for order in reversed(range(self.k)):
            derivative = np.polyval(_euler(self.k - order), inside - tooth)
            total = derivative + total * (y - inside) / (order + 1)
        return (1 - 2 * (tooth % 2)) * total * self.width**self.k

    def breakpoints(self, grid: Floats) -> Floats:
        return self.origin + self.width * np.arange(self.first, self.last + 1)


@cache
def _euler(k: int) -> Floats:
    """Euler's polynomial over k!, highest power first: each is an integral with P(0) = -P(1)."""
    polynomial = Polynomial([1.0])
    for _ in range(k):
        polynomial = polynomial.integ()
        polynomial -= polynomial(1) / 2
    return polynomial.coef[::-1].astype(float)
