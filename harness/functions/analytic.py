"""Entire functions: waves, powers, and indicators smoothed by a Gaussian."""

from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from flint import arb
from pydantic import PositiveFloat, model_validator
from scipy import special

from harness.formulas import Node, Piecewise, operations, parse
from harness.functions.base import Function
from harness.functions.formula import OneOperation
from harness.functions.spectra import Band, Spectrum, gaussian_band
from harness.parameters import Floats


class Cos(Function):
    """cos(omega·x)."""

    omega: float = 1.0

    parity = "even"

    def __call__(self, x: Floats) -> Floats:
        return np.cos(self.omega * x)

    def formula_tree(self) -> Node:
        return parse(f"cos({self.omega}*x)")

    def ball(self, x: arb) -> arb:
        return (x * self.omega).cos()

    def polynomial_degree(self) -> int | None:
        return None if self.omega else 0

    def frequency(self) -> float:
        return self.omega

    def spectrum(self) -> Spectrum:
        return Spectrum(lines=[(1.0, 1.0)]).moved(stretch=self.omega)


class Sin(Function):
    """sin(omega·x), the imaginary part of a wave."""

    omega: float

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.sin(self.omega * x)

    def ball(self, x: arb) -> arb:
        return (x * self.omega).sin()


class Sinc(Function):
    """sin(omega·x)/(omega·x)."""

    omega: float = 1.0

    parity = "even"

    def __call__(self, x: Floats) -> Floats:
        return operations.sinc(self.omega * x)

    def formula_tree(self) -> Node:
        return parse(f"sinc({self.omega}*x)")

    def ball(self, x: arb) -> arb:
        return (x * self.omega).sinc()

    def polynomial_degree(self) -> int | None:
        return None if self.omega else 0

    def spectrum(self) -> Spectrum:
        return Spectrum([Band(np.zeros_like, "band-limited", 1.0)]).moved(stretch=self.omega)


class Exp(OneOperation):
    """exp(x)."""

    operation_name = "exp"


class ExpSquare(Function):
    """exp(c·x²)."""

    c: float = -0.5

    parity = "even"

    def __call__(self, x: Floats) -> Floats:
        return np.exp(self.log_abs(x))

    def formula_tree(self) -> Node:
        return parse(f"exp({self.c}*x**2)")

    def ball(self, x: arb) -> arb:
        return (x * x * self.c).exp()

    def log_abs(self, x: Floats) -> Floats:
        return self.c * np.square(x)

    def polynomial_degree(self) -> int | None:
        return None if self.c else 0

    def spectrum(self) -> Spectrum | None:
        if self.c > 0:
            return None  # it grows too fast to have a Fourier transform
        return Spectrum([gaussian_band((2 / np.pi) ** 0.5, 1.0)]).moved(
            stretch=(-2 * self.c) ** 0.5
        )


class Power(Function):
    """x to the power n."""

    n: Annotated[int, pydantic.Field(ge=0, le=10_000)] = 3

    def __call__(self, x: Floats) -> Floats:
        return np.power(x, float(self.n))

    def formula_tree(self) -> Node:
        return parse(f"x**{self.n}")

    def ball(self, x: arb) -> arb:
        return x**self.n

    def log_abs(self, x: Floats) -> Floats:
        return special.xlogy(self.n, np.abs(x))

    def pieces(self) -> Piecewise:
        return Piecewise.polynomial(*[0] * self.n, 1)


class SmoothedSign(Function):
    """erf(x/(sigma·√2)), which is E sign(x + sigma·Z) for a standard normal Z."""

    sigma: PositiveFloat = 1.0

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return special.erf(x / (self.sigma * np.sqrt(2)))

    def formula_tree(self) -> Node:
        return parse(f"erf(x/({self.sigma}*sqrt(2)))")

    def ball(self, x: arb) -> arb:
        return (x / (arb(2).sqrt() * self.sigma)).erf()

    def spectrum(self) -> Spectrum:
        return Spectrum([gaussian_band(2 / np.pi, self.sigma, pole=1)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, (2 / np.pi) ** 0.5 / self.sigma

    def smoothing(self) -> float:
        return self.sigma


class SmoothedInterval(Function):
    """1 on [low, high] and -1 outside, smoothed by a Gaussian of width sigma."""

    sigma: PositiveFloat = 1.0
    low: float = -1.0
    high: float = 1.0

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError(f"low ({self.low:g}) must be below high ({self.high:g})")
        return self

    @property
    def parity(self) -> Literal["even"] | None:  # type: ignore[override]
        return "even" if self.low == -self.high else None

    def __call__(self, x: Floats) -> Floats:
        step = SmoothedSign(sigma=self.sigma)
        return step(x - self.low) - step(x - self.high) - 1

    def formula_tree(self) -> Node:
        width = f"({self.sigma}*sqrt(2))"
        return parse(f"erf((x - {self.low})/{width}) - erf((x - {self.high})/{width}) - 1")

    def ball(self, x: arb) -> arb:
        width = arb(2).sqrt() * self.sigma
        return ((x - self.low) / width).erf() - ((x - self.high) / width).erf() - 1

    def breakpoints(self, grid: Floats) -> tuple[float, ...]:
        return (self.low, self.high)

    def spectrum(self) -> Spectrum:
        half, step = (self.high - self.low) / 2, gaussian_band(4 / np.pi, self.sigma, pole=1)

        def log_weight(xi: Floats) -> Floats:
            return step.log_weight(xi) + np.log(np.minimum(1, half * xi))

        return Spectrum([Band(log_weight, "gaussian", self.sigma, ripple=half)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, (2 / np.pi) ** 0.5 / self.sigma

    def smoothing(self) -> float:
        return self.sigma
