"""How far a function is from the polynomials: in L², in L¹, at its worst, and from both sides."""

from harness.approximation.classes.curve import WorstCurve
from harness.approximation.curve import ResidualCurve
from harness.approximation.fits import Fit, Sandwich
from harness.approximation.l2 import residual_curves
from harness.approximation.residual import best_polynomial, residual_curve, sandwich
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.quadrature.gauss.mesh import discretise

__all__ = [
    "Fit",
    "OutOfReachError",
    "ResidualCurve",
    "Sandwich",
    "UndefinedError",
    "WorstCurve",
    "best_polynomial",
    "discretise",
    "residual_curve",
    "residual_curves",
    "sandwich",
]
