"""Quadrature, orthogonal polynomials and residual curves."""

from harness.approximation.curve import ResidualCurve
from harness.approximation.residual import residual_curve, residual_curves
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.polynomials.bases import MultivariatePolynomial
from harness.polynomials.polynomial import Polynomial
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
