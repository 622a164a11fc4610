"""Quadrature, orthogonal polynomials and residual curves."""

from harness.approximation.curve import ResidualCurve
from harness.approximation.l2 import residual_curves
from harness.approximation.residual import residual_curve
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.polynomials.released import LinePolynomial as Polynomial
from harness.polynomials.released import MultivariatePolynomial
from harness.polynomials.storage import load_polynomial, save_polynomial
from harness.quadrature.mesh import discretise

__all__ = [
    "MultivariatePolynomial",
    "OutOfReachError",
    "Polynomial",
    "ResidualCurve",
    "UndefinedError",
    "discretise",
    "load_polynomial",
    "residual_curve",
    "residual_curves",
    "save_polynomial",
]
