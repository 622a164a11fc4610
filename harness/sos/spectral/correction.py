"""The family of spectral bounds. checker/spectral.py states and proves it.

With no correction, the bound at degree m = 2k is the top eigenvalue of E z(Y)z(Y)'. That is loose
by a factor of up to about d, since Y^⊗k has a large part that all points share, such as the mean of
YY'. Hermite tensors for a covariance t·S take that part out, and it is bounded through ‖S‖ ≤ 1.
"""

from dataclasses import dataclass
from math import comb

import numpy as np

from harness.parameters import Floats
from harness.sos.basis import count_monomials
from harness.sos.checker.archive import MAX_COLUMNS
from harness.sos.checker.spectral import MAX_CORRECTED_DEGREE

_CAPS = (0.5, 1.0, 1e-6)
"""S is the matrix of second moments, with its eigenvalues cut off at one of these shares of the
largest. The first was best on most samples tried, and the last gives the identity."""
_NORM = 1 - 1e-7
"""Of S. The rest is the checker's room for rounding."""


@dataclass(frozen=True)
class Correction:
    shape: Floats
    """S"""
    shift: float
    """ρ. As it tends to 0, the correction vanishes."""
    scales: Floats
    """t, for each point."""

    @classmethod
    def of(cls, points: Floats, half: int, shape: Floats, shift: float) -> "Correction":
        """Each t makes ‖Φ(y)‖ about the least. For S = I and a large ρ, H_k is harmonic."""
        forms = np.einsum("ij,ij->i", points @ shape, points)
        ridge = 2 * (half - 2) + 2 / shift
        return cls(shape, shift, np.maximum(forms, 0) / (np.vdot(shape, shape) + ridge))

    def constant(self, half: int) -> float:
        """C, by which the eigenvalue is multiplied."""
        terms = range(half // 2 + 1)
        return sum(comb(half, 2 * j) * comb(2 * j, j) * (self.shift / 4) ** j for j in terms)


def is_correctable(dimension: int, degree: int) -> bool:
    return 2 < degree <= MAX_CORRECTED_DEGREE and dimension <= MAX_COLUMNS


def orders(half: int, corrected: bool) -> range:
    """Of the tensors in Φ."""
    return range(half, -1 if corrected else half - 1, -2)


def count_coordinates(dimension: int, half: int, corrected: bool) -> int:
    """Of Φ."""
    return sum(count_monomials(dimension, order) for order in orders(half, corrected))


def shapes(points: Floats) -> list[Floats]:
    """The matrices S that are worth a try, the most promising first."""
    variances, axes = np.linalg.eigh(points.T @ points)
    spectra: list[Floats] = []
    for cap in _CAPS:
        spectrum = np.clip(variances / (cap * variances[-1]), 0, 1)
        if not any(np.allclose(spectrum, other, atol=0.01) for other in spectra):
            spectra.append(spectrum)
    matrices = [axes * (_NORM * spectrum) @ axes.T for spectrum in spectra]
    return [(matrix + matrix.T) / 2 for matrix in matrices]
