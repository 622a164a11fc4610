"""The centred polynomials of degree up to `lift`, as the linear forms of one longer vector."""

from dataclasses import dataclass

import numpy as np
from flint import nmod_mat
from numpy.typing import ArrayLike

from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Integers
from harness.polynomials.basis import count_polynomials
from harness.sos.basis import monomials

_PRIME = 2_147_483_629
"""Below 2^31, so that a product of two residues fits in 64 bits."""


def count_features(dimension: int, lift: int) -> int:
    return count_polynomials(dimension, lift) - 1


def feature_rows(dimension: int, lift: int) -> Integers:
    """The monomials of degree 1 to `lift`, by degree. Variable 0 is the constant 1."""
    return monomials(dimension + 1, lift)[1:]


def features(points: Floats, lift: int) -> Floats:
    """φ: those monomials at each row."""
    variables = np.insert(points, 0, 1, axis=1)
    first, *others = feature_rows(points.shape[1], lift).T
    values = variables[:, first]
    for column in others:
        values *= variables[:, column]
    return values


@dataclass(frozen=True)
class Lifting:
    """x ↦ W·(φ(V·(x - mean)) - feature_means)."""

    lift: int
    mean: Floats
    """As the sum of two rows, since one double may be too coarse for the spread."""
    first: Floats
    """V, which whitens X."""
    feature_means: Floats
    second: Floats
    """W, which whitens the monomials, and leaves out those that depend on the others."""

    def __call__(self, points: ArrayLike) -> Floats:
        rows = np.asarray(points, dtype=float)
        dimension = self.mean.shape[1]
        if dimension > 1 and rows.shape[-1:] != (dimension,):
            raise ValueError(f"each point needs {dimension} coordinates, not {rows.shape}")
        white = (rows.reshape(-1, dimension) - self.mean[0] - self.mean[1]) @ self.first.T
        return (features(white, self.lift) - self.feature_means) @ self.second.T


def exact_rank(points: Floats, matrix: Floats, lift: int) -> int:
    """The dimension of the centred polynomials in matrix·x, as functions on the points.

    Rounding cannot tell a polynomial that vanishes there from one that is only small, and leaving
    out the second kind would lower the bound. So the rank is taken modulo a large prime.
    """
    rows = _residues(np.unique(points, axis=0))
    variables = np.zeros((len(rows), len(matrix)), dtype=np.int64)
    for coordinate, weights in zip(rows.T, _residues(matrix).T, strict=True):
        variables = (variables + np.outer(coordinate, weights)) % _PRIME
    variables = np.insert(variables, 0, 1, axis=1)
    first, *others = monomials(len(matrix) + 1, lift).T
    values = variables[:, first]
    for column in others:
        values = values * variables[:, column] % _PRIME
    return nmod_mat(values.tolist(), _PRIME).rank() - 1


def too_dependent(lift: int) -> OutOfReachError:
    return OutOfReachError(
        f"the monomials up to lift={lift} are too nearly dependent here to be whitened in doubles; "
        "the usual causes are a high lift, a far outlier, and points on a sphere or a column that "
        "is a polynomial in others; lower the lift, or leave such rows or columns out"
    )


def _residues(array: Floats) -> Integers:
    fractions, exponents = np.frexp(array)
    least = int(exponents.min())
    twos = np.array([pow(2, e - 53, _PRIME) for e in range(least, exponents.max() + 1)])
    return np.ldexp(fractions, 53).astype(np.int64) % _PRIME * twos[exponents - least] % _PRIME
