"""Activations of neural networks."""

import numpy as np
from flint import arb
from scipy import special

from harness.formulas import Node, Piecewise, operations, parse
from harness.functions.base import Function
from harness.functions.spectra import Spectrum, gaussian_band, sinh_band
from harness.parameters import Floats


class Sigmoid(Function):
    """1/(1 + exp(-x))."""

    def __call__(self, x: Floats) -> Floats:
        return special.expit(x)

    def formula_tree(self) -> Node:
        return parse("sigmoid(x)")

    def ball(self, x: arb) -> arb:
        return operations.sigmoid(x)

    def log_abs(self, x: Floats) -> Floats:
        return special.log_expit(x)

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 0.25


class Tanh(Function):
    """tanh(x)."""

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.tanh(x)

    def formula_tree(self) -> Node:
        return parse("tanh(x)")

    def ball(self, x: arb) -> arb:
        return x.tanh()

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi / 2)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.0


class Softplus(Function):
    """log(1 + exp(x))."""

    def __call__(self, x: Floats) -> Floats:
        return np.logaddexp(0, x)

    def formula_tree(self) -> Node:
        return parse("softplus(x)")

    def ball(self, x: arb) -> arb:
        return operations.softplus(x)

    def log_abs(self, x: Floats) -> Floats:
        return np.where(x < -40, x, np.log(self(x)))

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi, pole=1)], least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.0


class GELU(Function):
    """x·Φ(x), with Φ the standard normal distribution function."""

    def __call__(self, x: Floats) -> Floats:
        return x * special.ndtr(x)

    def formula_tree(self) -> Node:
        return parse("gelu(x)")

    def ball(self, x: arb) -> arb:
        return x * operations.normal_cdf(x)

    def log_abs(self, x: Floats) -> Floats:
        return np.log(np.abs(x)) + special.log_ndtr(x)

    def spectrum(self) -> Spectrum:
        return Spectrum([gaussian_band(1 / np.pi, 1.0, pole) for pole in (0, 2)], least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, special.ndtr(2**0.5) + np.exp(-1) / np.sqrt(np.pi)  # the slope at √2


class SiLU(Function):
    """x/(1 + exp(-x)), also called swish."""

    def __call__(self, x: Floats) -> Floats:
        return x * special.expit(x)

    def formula_tree(self) -> Node:
        return parse("x*sigmoid(x)")

    def ball(self, x: arb) -> arb:
        return x * operations.sigmoid(x)

    def log_abs(self, x: Floats) -> Floats:
        return np.log(np.abs(x)) + special.log_expit(x)

    def spectrum(self) -> Spectrum:
        # W = π·coth(πξ)/sinh(πξ), and coth y ≤ 1 + 1/y.
        bands = [sinh_band(np.pi).moved(np.pi, 1.0), sinh_band(np.pi, pole=1)]
        return Spectrum(bands, least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.09984  # the slope where x·tanh(x/2) = 2, rounded up


class ReLU(Function):
    """max(x, 0)."""

    def __call__(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0)

    def formula_tree(self) -> Node:
        return parse("relu(x)")

    def ball(self, x: arb) -> arb:
        return x.max(arb(0))

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([], [0, 1])


class Abs(Function):
    """|x|."""

    parity = "even"

    def __call__(self, x: Floats) -> Floats:
        return np.abs(x)

    def formula_tree(self) -> Node:
        return parse("abs(x)")

    def ball(self, x: arb) -> arb:
        return abs(x)

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([0, -1], [0, 1])


class Sign(Function):
    """The halfspace sign(x), which is 0 at 0."""

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.sign(x)

    def formula_tree(self) -> Node:
        return parse("sign(x)")

    def ball(self, x: arb) -> arb:
        return x.sgn()

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([-1], [1])
