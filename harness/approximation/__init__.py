"""Quadrature, orthogonal polynomials and residual curves."""

from harness.approximation.curve import ResidualCurve
from harness.approximation.mesh import discretise
from harness.approximation.polynomial import Polynomial
from harness.approximation.residual import residual_curve, residual_curves
from harness.approximation.several.bases import MultivariatePolynomial
from harness.approximation.storage import load_polynomial, save_polynomial
from harness.numerics.errors import OutOfReachError, UndefinedError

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
