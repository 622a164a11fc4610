"""Floating point with rigorous bounds.

A formula of sums and products, in which no term passes through more than q roundings, is off by at
most `growth(q)` times the same formula of absolute values (Higham, Accuracy and Stability of
Numerical Algorithms, lemma 3.1). That holds in any order of summation, so for BLAS too. `growth` is
twice what the lemma needs, which covers the rounding of the bounds themselves.
"""

from dataclasses import dataclass
from math import fsum
from typing import Any

import numpy as np
from scipy.linalg import lapack

from . import monomials
from .archive import require

_EPSILON = 2.0**-52
UNDERFLOW = 2.0**-1000
"""More than any one sum of products loses to underflow."""
_UNDERFLOW_IN_NORM = 2.0**-500


def growth(roundings: int) -> float:
    return roundings * _EPSILON


def lengths(rows: Any) -> Any:
    """No less than the Euclidean length of each row."""
    return np.linalg.norm(rows, axis=-1) * (1 + growth(rows.shape[-1] + 2)) + _UNDERFLOW_IN_NORM


def is_below(matrix: Any, level: float, error: float = 0.0) -> bool:
    """Whether no symmetric matrix within `error` of this one, in norm, has an eigenvalue above a
    positive level. It reads the upper triangle, and overwrites it if the order is Fortran's.

    If Cholesky's method runs to its end on A, then A + E = R'R for an E of norm at most about
    (n + 1)·ε/2·tr A (Demmel; Rump, Verification of positive definiteness, BIT 46, 2006).
    """
    trace = np.abs(matrix.diagonal()).sum() + len(matrix) * level
    room = 2 * error + growth(len(matrix) + 4) * trace + _UNDERFLOW_IN_NORM
    matrix *= -1
    matrix[np.diag_indices_from(matrix)] += level - room
    factor, failed = lapack.dpotrf(matrix, overwrite_a=True, clean=False)
    return not failed and bool(np.isfinite(factor.diagonal()).all())


@dataclass(frozen=True)
class Balls:
    """One row for each point. Each true entry lies within its radius of its value."""

    values: Any
    radii: Any

    @classmethod
    def of_floats(cls, array: Any) -> "Balls":
        return cls(array, np.zeros(array.shape))

    def centered(self) -> "Balls":
        # Differences from one of the points are small where the mean would swamp the spread.
        spread = self.values - self.values[0]
        require(np.isfinite(spread).all(), "its points overflow")
        count = len(spread)
        mean = np.array([fsum(column.tolist()) for column in spread.T / count])
        radii = self.radii + growth(4) * np.abs(spread) + UNDERFLOW
        radii += radii.mean(axis=0) * (1 + growth(count))
        return Balls(spread - mean, radii * (1 + growth(4)))

    def times(self, matrix: Any) -> "Balls":
        """Each row x becomes matrix·x."""
        rounding = growth(matrix.shape[1] + 2)
        radii = (self.radii + rounding * np.abs(self.values) + UNDERFLOW) @ np.abs(matrix.T)
        return Balls(self.values @ matrix.T, radii * (1 + rounding) + UNDERFLOW)

    def lifted(self, degree: int) -> "Balls":
        """Each row becomes its monomials of degree 1 to `degree`."""
        factors = np.insert(self.values, 0, 1, axis=1)
        errors = np.insert(self.radii, 0, 0, axis=1)
        first, *others = monomials.listed(factors.shape[1], degree)[1:].T
        values, radii = factors[:, first], errors[:, first]
        for column in others:
            factor, error = factors[:, column], errors[:, column]
            radii = radii * (np.abs(factor) + error) + np.abs(values) * error
            values = values * factor
            radii = radii * (1 + growth(6)) + growth(1) * np.abs(values) + UNDERFLOW
        return Balls(values, radii)

    def scaled(self, exponent: int) -> "Balls":
        radii = np.ldexp(self.radii, exponent) + UNDERFLOW
        return Balls(np.ldexp(self.values, exponent), radii)

    def distortion(self) -> float:
        """No less than the norm of the true rows' second moments less the identity."""
        count, dimension = self.values.shape
        second = self.values.T @ self.values / count
        found = lengths((second - np.eye(dimension)).ravel())
        found += growth(count + 4) * (np.trace(second) + dimension)
        radius = lengths(self.radii).max()
        return float(found + 2 * radius * np.sqrt(1 + found) + radius**2) * (1 + growth(8))
