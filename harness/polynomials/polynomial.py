"""An earlier name, kept until its users have moved."""

from harness.polynomials.released import LinePolynomial as Polynomial

__all__ = ["Polynomial"]
