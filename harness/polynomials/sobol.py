"""The mean, variance and Sobol indices of a polynomial in independent coordinates."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special

from harness.parameters import Floats, Integers
from harness.polynomials.line_basis import LineBasis

_MAX_EVALUATIONS = 2**24


@dataclass(frozen=True)
class Sobol:
    """Coordinate j explains a share `first_order[j]` of the variance by itself, and `total[j]` with
    its interactions. They are the polynomial's own, exact up to rounding; NaN for a constant."""

    mean: float
    variance: float
    first_order: Floats
    total: Floats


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
    if len(frame) ** (count > 1) * (degree + 1) ** count > _MAX_EVALUATIONS or degree > 300:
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
