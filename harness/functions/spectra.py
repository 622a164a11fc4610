"""What a function can state about its Fourier transform.

With f(x) = ∫ exp(iξx) dν(ξ), the weight W(ξ) dξ is |ν| folded onto ξ > 0.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import factorial, inf, log, pi
from typing import Literal

import numpy as np
from flint import fmpq

from harness.formulas import Piecewise
from harness.parameters import Floats


@dataclass(frozen=True)
class Band:
    """One term of W. Its logarithm must be concave in log ξ, so that sums can bound integrals."""

    log_weight: Callable[[Floats], Floats]
    decay: Literal["band-limited", "gaussian", "exponential", "power"]
    rate: float
    """W ends at this frequency, or falls like exp(-(rate·ξ)²/2), exp(-rate·ξ) or ξ^(-rate)."""
    ripple: float = 0.0
    """If positive, W has the further factor |sin(ripple·ξ)|/min(1, ripple·ξ)."""

    @property
    def limit(self) -> float:
        return self.rate if self.decay == "band-limited" else inf

    def moved(self, size: float, stretch: float) -> "Band":
        factor = {"band-limited": stretch, "power": 1.0}.get(self.decay, 1 / stretch)
        return replace(
            self,
            log_weight=lambda xi: self.log_weight(xi / stretch) + log(size) - log(stretch),
            rate=self.rate * factor,
            ripple=self.ripple / stretch,
        )


@dataclass(frozen=True)
class Spectrum:
    """W as a sum of bands and point masses, up to a polynomial of degree `least_degree`."""

    bands: Sequence[Band] = ()
    lines: Sequence[tuple[float, float]] = ()
    """(frequency, mass) pairs, both positive."""
    least_degree: int = 0

    def __add__(self, other: "Spectrum") -> "Spectrum":
        degree = max(self.least_degree, other.least_degree)
        return Spectrum([*self.bands, *other.bands], [*self.lines, *other.lines], degree)

    def moved(self, size: float = 1.0, stretch: float = 1.0) -> "Spectrum":
        """That of size·f(stretch·x + t), for any t."""
        size, stretch = abs(size), abs(stretch)
        if not size or not stretch:
            return Spectrum()
        return Spectrum(
            [band.moved(size, stretch) for band in self.bands],
            [(frequency * stretch, mass * size) for frequency, mass in self.lines],
            self.least_degree,
        )


def gaussian_band(size: float, sigma: float, pole: int = 0) -> Band:
    """size·exp(-σ²ξ²/2)/ξ^pole."""
    return Band(lambda xi: log(size) - (sigma * xi) ** 2 / 2 - pole * np.log(xi), "gaussian", sigma)


def sinh_band(rate: float, pole: int = 0) -> Band:
    """1/(ξ^pole·sinh(rate·ξ))."""
    return Band(
        lambda xi: -rate * xi - np.log(-np.expm1(-2 * rate * xi) / 2) - pole * np.log(xi),
        "exponential",
        rate,
    )


def power_band(size: float, power: int) -> Band:
    """size/ξ^power."""
    return Band(lambda xi: log(size) - power * np.log(xi), "power", power)


def jumps(pieces: Piecewise) -> list[fmpq]:
    """By order j, the total size of the jumps of the j-th derivative, over j!."""
    totals = [fmpq(0)] * (pieces.degree + 1)
    for at, left, right in zip(
        pieces.breaks, pieces.polynomials, pieces.polynomials[1:], strict=False
    ):
        change = right - left
        for order, size in enumerate(change(type(change)([at, 1])).coeffs()):
            totals[order] += abs(size)
    return totals


def is_moderate(pieces: Piecewise) -> bool:
    """Whether the jumps are of few orders, and floats can hold them."""
    if pieces.degree > 16:
        return False
    sizes = [*jumps(pieces), *(abs(each[pieces.degree]) for each in pieces.polynomials)]
    return all(fmpq(1, 10**200) < size < 10**200 for size in sizes if size)


def piecewise_spectrum(pieces: Piecewise) -> Spectrum:
    """A jump J of the j-th derivative adds at most J/(π·ξ^(j+1))."""
    bands = [
        power_band(float(total) * factorial(order) / pi, order + 1)
        for order, total in enumerate(jumps(pieces))
        if total
    ]
    return Spectrum(bands, least_degree=pieces.degree)


def piecewise_derivative_bound(pieces: Piecewise) -> tuple[int, float] | None:
    k = pieces.degree
    if not k or not pieces.breaks or any(jumps(pieces)[:k]):
        return None
    return k, factorial(k) * max(abs(float(polynomial[k])) for polynomial in pieces.polynomials)
