"""Forms of degree m = 2k in d variables, and their Gram matrices.

A monomial is the sorted tuple of its variables, so u₀²u₃ is (0, 0, 3), and monomials are numbered
in lexicographic order. With z(u)_a = √(k!/a!)·u^a over the N monomials of degree k, ‖z(u)‖² is
‖u‖^m, so a Gram matrix H of a form, z'Hz, bounds it by λ_max(H)·‖u‖^m.
"""

from functools import cached_property
from math import comb

import numpy as np

from harness.parameters import Floats, Integers


def count_monomials(dimension: int, degree: int) -> int:
    return comb(dimension + degree - 1, degree)


def monomials(dimension: int, degree: int) -> Integers:
    """One row for each monomial."""
    rows = np.zeros((1, 0), dtype=np.int64)
    for length in range(degree):
        tails = [rows[-count_monomials(dimension - first, length) :] for first in range(dimension)]
        firsts = np.repeat(np.arange(dimension), [len(tail) for tail in tails])
        rows = np.column_stack([firsts, np.concatenate(tails)])
    return rows


def _repeats(rows: Integers) -> Integers:
    """How often each variable has occurred so far in its row: (0, 0, 3) gives (1, 2, 1)."""
    counts = np.ones_like(rows)
    for place in range(1, rows.shape[1]):
        counts[:, place] += counts[:, place - 1] * (rows[:, place] == rows[:, place - 1])
    return counts


def _multinomials(rows: Integers) -> Floats:
    return np.prod(np.arange(1, rows.shape[1] + 1) / _repeats(rows), axis=1)


def _product_numbers(left: Integers, right: Integers, dimension: int) -> Integers:
    """The number of the monomial a·b, for each row a of `left` and b of `right`."""
    merged = list(left.T.astype(np.int16)[:, :, None])
    for carried in right.T.astype(np.int16)[:, None, :]:
        for place, variable in enumerate(merged):
            merged[place], carried = np.minimum(variable, carried), np.maximum(variable, carried)
        merged.append(carried)
    degree = len(merged)
    numbers = np.full((len(left), len(right)), count_monomials(dimension, degree) - 1)
    for place, variable in enumerate(merged):
        # The monomials that agree before this place and have a later variable in it.
        later = [count_monomials(dimension - 1 - v, degree - place) for v in range(dimension)]
        numbers -= np.take(later, variable)
    return numbers


class MonomialBasis:
    """The map z, and the orthogonal projection P onto the matrices E z(X)z(X)' and their span.

    Two matrices are Gram matrices of one form exactly when P agrees on them.
    """

    def __init__(self, dimension: int, degree: int) -> None:
        self.dimension, self.degree = dimension, degree
        self.rows = monomials(dimension, degree // 2)
        self.size = len(self.rows)
        self.weights = np.sqrt(_multinomials(self.rows))
        self.owner = _product_numbers(self.rows, self.rows, dimension)
        """The monomial g = a + b to which entry (a, b) contributes."""
        pairs = np.outer(self.weights, self.weights)
        self.norms = np.sqrt(np.bincount(self.owner.ravel(), np.square(pairs).ravel()))
        """√(m!/g!), by Vandermonde's identity."""
        self.shares = pairs / self.norms[self.owner]
        """The entries of one monomial form a unit vector."""

        self._lower_rows = monomials(dimension, degree // 2 - 1)
        self._lower_weights = np.sqrt(_multinomials(self._lower_rows))
        self._raised = _product_numbers(self._lower_rows, monomials(dimension, 1), dimension)
        self._raised_shares = self._lower_weights[:, None] / self.weights[self._raised]

    @property
    def exponents(self) -> Integers:
        """The monomials of z as an N by d array of powers."""
        powers = np.zeros((self.size, self.dimension), dtype=np.int64)
        np.add.at(powers, (np.arange(self.size)[:, None], self.rows), 1)
        return powers

    @cached_property
    def sphere(self) -> Floats:
        """P(I), the moment matrix of a law with the same moment, 1, in every direction."""
        diagonal = np.bincount(self.owner.diagonal(), self.shares.diagonal(), len(self.norms))
        return self.matrix(np.asarray(diagonal, dtype=float))

    def form(self, gram: Floats) -> Floats:
        """The coefficients of z'·gram·z, each divided by its monomial's norm."""
        return np.asarray(
            np.bincount(self.owner.ravel(), (self.shares * gram).ravel()), dtype=float
        )

    def matrix(self, form: Floats) -> Floats:
        """The least Gram matrix of a form: the adjoint of `form`."""
        gram = form.take(self.owner)
        gram *= self.shares
        return gram

    def project(self, gram: Floats) -> Floats:
        return self.matrix(self.form(gram))

    def lift(self, points: Floats) -> Floats:
        """z at each column of a d by n array."""
        return _lift(points, self.rows, self.weights)

    def unfold(self, vectors: Floats) -> Floats:
        """Vectors, along the first axis, as matrices with d columns: z(u) becomes z_{k-1}(u)·u'."""
        return (vectors[self._raised].T * self._raised_shares.T).T

    def slopes(self, vectors: Floats, points: Floats) -> Floats:
        """The gradient of ⟨y, z(u)⟩/k, for each column y of `vectors` and u of `points`."""
        lower = _lift(points, self._lower_rows, self._lower_weights)
        return np.einsum("bis,bs->is", self.unfold(vectors), lower)

    def jacobian(self, point: Floats) -> Floats:
        """The derivative of z/k at a point, N by d."""
        lower = _lift(point[:, None], self._lower_rows, self._lower_weights)
        jacobian = np.zeros((self.size, self.dimension))
        jacobian[self._raised, np.arange(self.dimension)] = self._raised_shares * lower
        return jacobian


def _lift(points: Floats, rows: Integers, weights: Floats) -> Floats:
    lifted = np.repeat(weights[:, None], points.shape[1], axis=1)
    for variables in rows.T:
        lifted *= points[variables]
    return lifted
