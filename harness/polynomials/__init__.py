"""One `Polynomial` type, its bases, its files and its export."""

from harness.polynomials.arnoldi_basis import ArnoldiBasis, ArnoldiStep
from harness.polynomials.basis import Basis
from harness.polynomials.line_basis import LineBasis
from harness.polynomials.polynomial import Polynomial
from harness.polynomials.product_basis import ProductBasis
from harness.polynomials.storage import load_polynomial, save_polynomial

__all__ = [
    "ArnoldiBasis",
    "ArnoldiStep",
    "Basis",
    "LineBasis",
    "Polynomial",
    "ProductBasis",
    "load_polynomial",
    "save_polynomial",
]
