"""Activations of neural networks."""

import numpy as np
from flint import arb
from scipy import special

from harness.formulas import Piecewise, operations
from harness.functions.base import Function
from harness.parameters import Floats


class Sigmoid(Function):
    """1/(1 + exp(-x))."""

    def __call__(self, x: Floats) -> Floats:
        return special.expit(x)

    def ball(self, x: arb) -> arb:
        return operations.sigmoid(x)

    def log_abs(self, x: Floats) -> Floats:
        return special.log_expit(x)


class Tanh(Function):
    """tanh(x)."""

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.tanh(x)

    def ball(self, x: arb) -> arb:
        return x.tanh()


class Softplus(Function):
    """log(1 + exp(x))."""

    def __call__(self, x: Floats) -> Floats:
        return np.logaddexp(0, x)

    def ball(self, x: arb) -> arb:
        return operations.softplus(x)

    def log_abs(self, x: Floats) -> Floats:
        return np.where(x < -40, x, np.log(self(x)))


class GELU(Function):
    """x·Φ(x), with Φ the standard normal distribution function."""

    def __call__(self, x: Floats) -> Floats:
        return x * special.ndtr(x)

    def ball(self, x: arb) -> arb:
        return x * operations.normal_cdf(x)

    def log_abs(self, x: Floats) -> Floats:
        return np.log(np.abs(x)) + special.log_ndtr(x)


class ReLU(Function):
    """max(x, 0)."""

    def __call__(self, x: Floats) -> Floats:
        return np.maximum(x, 0.0)

    def ball(self, x: arb) -> arb:
        return x.max(arb(0))

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([], [0, 1])


class Abs(Function):
    """|x|."""

    parity = "even"

    def __call__(self, x: Floats) -> Floats:
        return np.abs(x)

    def ball(self, x: arb) -> arb:
        return abs(x)

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([0, -1], [0, 1])


class Sign(Function):
    """The halfspace sign(x), which is 0 at 0."""

    parity = "odd"

    def __call__(self, x: Floats) -> Floats:
        return np.sign(x)

    def ball(self, x: arb) -> arb:
        return x.sgn()

    def pieces(self) -> Piecewise:
        return Piecewise.split_at_zero([-1], [1])
