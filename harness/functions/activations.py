"""Activations of neural networks."""

import numpy as np
from scipy import special

from harness.functions.formula import OneOperation
from harness.functions.spectra import Spectrum, gaussian_band, sinh_band


class Sigmoid(OneOperation):
    """1/(1 + exp(-x))."""

    operation_name = "sigmoid"

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 0.25


class Tanh(OneOperation):
    """tanh(x)."""

    operation_name = "tanh"
    parity = "odd"

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi / 2)])

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.0


class Softplus(OneOperation):
    """log(1 + exp(x))."""

    operation_name = "softplus"

    def spectrum(self) -> Spectrum:
        return Spectrum([sinh_band(np.pi, pole=1)], least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.0


class GELU(OneOperation):
    """x·Φ(x), with Φ the standard normal distribution function."""

    operation_name = "gelu"

    def spectrum(self) -> Spectrum:
        return Spectrum([gaussian_band(1 / np.pi, 1.0, pole) for pole in (0, 2)], least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, special.ndtr(2**0.5) + np.exp(-1) / np.sqrt(np.pi)  # the slope at √2


class SiLU(OneOperation):
    """x/(1 + exp(-x)), also called swish."""

    operation_name = "silu"

    def spectrum(self) -> Spectrum:
        # W = π·coth(πξ)/sinh(πξ), and coth y ≤ 1 + 1/y.
        bands = [sinh_band(np.pi).moved(np.pi, 1.0), sinh_band(np.pi, pole=1)]
        return Spectrum(bands, least_degree=1)

    def derivative_bound(self) -> tuple[int, float]:
        return 1, 1.09984  # the slope where x·tanh(x/2) = 2, rounded up


class ReLU(OneOperation):
    """max(x, 0)."""

    operation_name = "relu"


class Abs(OneOperation):
    """|x|."""

    operation_name = "abs"
    parity = "even"


class Sign(OneOperation):
    """The halfspace sign(x), which is 0 at 0."""

    operation_name = "sign"
    parity = "odd"
