"""The mean, variance and Sobol indices of a polynomial in independent coordinates.

The interval for an index Vᵢ/V of the function, from a polynomial of variance V:

- The best in L², with the residual r: vᵢ/(V + r²) to (Vᵢ + r²)/(V + r²), widened for the
  residual's own error.
- A sparse fit to a sample of the measure: sin²(θ ± arcsin(δ/√V)), where sin²θ is the index. δ
  estimates ‖f − p‖ from above: it is `holdout_residual`, raised by three standard errors and for
  the choice of terms. Noise widens it. It cannot show what f does where no sample fell, which
  `message` says: for exp(x1 + x2/2) on 40 Gaussian points it missed in 8 fits of 60.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import asin, hypot, pi, sqrt
from typing import Self

import numpy as np
from scipy import linalg, special

from harness.parameters import Floats, Integers
from harness.polynomials.line_basis import LineBasis
from harness.polynomials.sensitivity.jacobi import MAX_DEGREE

_MAX_EVALUATIONS = 2**24
_ROUNDING = 1e-12
# A residual with a relative error up to this comes from a rule that is as right for the
# coefficients. A larger one may come from a sample.
_RULE_ERROR = 1e-10


@dataclass(frozen=True)
class Sobol:
    """Coordinate j explains a share `first_order[j]` of the variance by itself, and `total[j]` with
    its interactions. They are the polynomial's own, exact up to rounding; NaN for a constant.

    The fields that end in `_low` and `_high` enclose the indices of the function f that it
    approximates. Where they are None, or only estimated, `message` says so.
    """

    mean: float
    variance: float
    first_order: Floats
    total: Floats
    first_order_low: Floats | None = None
    first_order_high: Floats | None = None
    total_low: Floats | None = None
    total_high: Floats | None = None
    holdout_residual: float | None = None
    """The polynomial's."""
    message: str = ""

    def without_intervals(self, reason: str) -> Self:
        message = f"the Sobol indices are the polynomial's, with no interval for f's: {reason}"
        return replace(self, message=message)

    def of_sample_fit(self, error: float) -> Self:
        message = (
            "the Sobol intervals rest on leave-one-out errors, so they miss what f does where no "
            "sample fell, as in a tail"
        )
        return replace(self.with_intervals(beyond=0.0, within=error), message=message)

    def of_projection(self, residual: float, error: float) -> Self:
        """With intervals, for the best polynomial in L² and a residual of this relative error.

        If ‖f - p‖ and the least distance both lie in r·(1 ± e), then by Pythagoras p is within
        2r·√e of the true projection.
        """
        share = error if error <= _RULE_ERROR else 2 * sqrt(error)
        return self.with_intervals(residual * (1 + error), residual * share)

    def with_intervals(self, beyond: float, within: float) -> Self:
        """For f = p + g + h, with ‖g‖ ≤ `within`, ‖h‖ ≤ `beyond` and h orthogonal to p's degree.

        An index is sin² of the angle between a centred function and a subspace. Adding g turns p
        by at most arcsin(‖g‖/√V). Adding h then takes Vᵢ/V to between Vᵢ/(V + ‖h‖²) and
        (Vᵢ + ‖h‖²)/(V + ‖h‖²).
        """
        deviation = sqrt(self.variance)
        within += _ROUNDING * hypot(self.mean, deviation)
        turn, explained = pi / 2, 0.0
        if within < deviation:
            turn = asin(within / deviation)
            explained = ((deviation - within) / hypot(deviation - within, beyond)) ** 2
        indices = np.clip(np.nan_to_num([self.first_order, self.total]), 0, 1)
        angles = np.arcsin(np.sqrt(indices))
        low = explained * np.sin(np.maximum(angles - turn, 0)) ** 2
        high = explained * np.sin(np.minimum(angles + turn, pi / 2)) ** 2 + (1 - explained)
        return replace(
            self,
            first_order_low=low[0],
            first_order_high=high[0],
            total_low=low[1],
            total_high=high[1],
        )


def from_expansion(coefficients: Floats, exponents: Integers) -> Sobol:
    """For products of orthonormal polynomials, with a column of exponents for each coordinate."""
    is_present, squares = exponents > 0, coefficients**2
    count = is_present.sum(axis=1)
    variance = float(squares[count > 0].sum())
    with np.errstate(invalid="ignore"):
        first_order = squares[count == 1] @ is_present[count == 1] / variance
        total = squares @ is_present / variance
    return Sobol(float(coefficients[count == 0].sum()), variance, first_order, total)


def under_gaussian(
    profile: Callable[[Floats], Floats], degree: int, centre: Floats, forms: Floats
) -> Sobol:
    """Of profile(centre + Z @ forms), for a standard Gaussian Z and a d by k matrix of forms.

    Write Z @ forms = S @ factor, where S = Z @ frame is standard Gaussian. Z_j is correlated with S
    along row j of the frame alone, by that row's length ρ. With that direction as S's first
    coordinate, and E_n the energy of Hermite degree n in it, Mehler's formula says that drawing
    Z_j anew loses Σ E_n·(1 - (1 - ρ²)^n), and Z_j alone explains Σ c_{n,0,…,0}²·ρ^(2n).
    """
    frame, factor = linalg.qr(forms, mode="economic")
    count, orders = len(factor), np.arange(degree + 1)
    expansions = len(frame) if count > 1 else 1
    if expansions * (degree + 1) ** count > _MAX_EVALUATIONS or degree > MAX_DEGREE:
        raise ValueError(f"Sobol indices of degree {degree} in {count} forms are past the limit")
    nodes, weights = special.roots_hermitenorm(degree + 1)
    hermite = LineBasis(0.0, 1.0, np.zeros(degree), np.sqrt(orders[1:]))
    transform = hermite(nodes, weights / weights.sum())
    grid = np.stack(np.meshgrid(*[nodes] * count, indexing="ij"), axis=-1).reshape(-1, count)

    def expansion(rotation: Floats) -> Floats:
        """A row for each Hermite degree in the first coordinate."""
        values = profile(centre + grid @ rotation.T @ factor).reshape([degree + 1] * count)
        for _ in range(count):
            values = np.tensordot(values, transform, (0, 1))
        return values.reshape(degree + 1, -1)

    plain = expansion(np.eye(count))
    variance, shares = float(np.sum(plain.ravel()[1:] ** 2)), []
    for row in frame:
        squares = (plain if count == 1 else expansion(linalg.qr(row[:, None])[0])) ** 2
        correlation = min(float(row @ row), 1.0)
        lost = -np.expm1(special.xlog1py(orders, -correlation))
        shares.append((squares[1:, 0] @ correlation ** orders[1:], squares.sum(axis=1) @ lost))
    with np.errstate(invalid="ignore"):
        first_order, total = np.transpose(shares) / variance
    return Sobol(float(plain[0, 0]), variance, first_order, total)
