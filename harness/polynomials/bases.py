"""Earlier names, kept until their users have moved."""

from typing import Any

import numpy as np

from harness import polynomials
from harness.parameters import Floats, Integers
from harness.polynomials import ArnoldiBasis, ArnoldiStep, LineBasis
from harness.polynomials.basis import count_polynomials, describe_basis, graded_exponents
from harness.polynomials.released import MultivariatePolynomial

__all__ = [
    "ArnoldiBasis",
    "ArnoldiStep",
    "MultivariatePolynomial",
    "ProductBasis",
    "count_polynomials",
    "describe_basis",
    "graded_exponents",
]


def orthonormal_values(y: Floats, first: Floats, alphas: Floats, betas: Floats) -> Floats:
    return LineBasis(0.0, 1.0, alphas, betas)(y, first)


def ProductBasis(
    variables: Any, shift: float, unit: float, alphas: Floats, betas: Floats, exponents: Integers
) -> Any:
    axes = [LineBasis(shift, unit, alphas, betas)] * len(variables)
    return polynomials.ProductBasis(variables, axes, exponents)


def products(factors: Floats, exponents: Integers) -> Floats:
    """Π_j factors[α_j, j] for each multi-index α, where factors[0] is 1."""
    values = np.ones((len(exponents), factors.shape[-1]))
    for row, variable in zip(*np.nonzero(exponents), strict=True):
        values[row] *= factors[exponents[row, variable], variable]
    return values
