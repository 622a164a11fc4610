"""`harness.approximation.Polynomial` and `MultivariatePolynomial`, as released programs use them.

Each builds the one `Polynomial`, and `isinstance` tells them apart by its number of variables.
"""

from collections.abc import Sequence
from typing import Any

from harness.polynomials.basis import Basis
from harness.polynomials.line_basis import DOUBLE_BITS, Entries, LineBasis
from harness.polynomials.polynomial import Polynomial


class _ByVariables(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, Polynomial) and value.is_on_line == (cls is LinePolynomial)


class LinePolynomial(Polynomial, metaclass=_ByVariables):
    """A `harness.polynomials.Polynomial` of one variable, from the entries of its `LineBasis`."""

    def __new__(
        cls,
        shift: float,
        unit: float,
        alphas: Entries,
        betas: Entries,
        coefficients: Entries,
        bits: int = DOUBLE_BITS,
        direction: Sequence[float] | None = None,
        interval: tuple[float, float] | None = None,
        is_complete: bool = False,
        target: Any = None,
    ) -> Any:
        basis = LineBasis(shift, unit, alphas, betas, bits)
        return Polynomial(basis, coefficients, is_complete, direction, interval, target)


class MultivariatePolynomial(Polynomial, metaclass=_ByVariables):
    """A `harness.polynomials.Polynomial` of several variables."""

    def __new__(cls, basis: Basis, coefficients: Any, is_complete: bool = False) -> Any:
        return Polynomial(basis, coefficients, is_complete)
