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


class Monomials:
    """The map z of one degree."""

    def __init__(self, dimension: int, degree: int) -> None:
        self.rows = monomials(dimension, degree)
        self.weights = np.sqrt(_multinomials(self.rows))

    def __call__(self, points: Floats) -> Floats:
        """z at each column of a d by n array."""
        lifted = np.repeat(self.weights[:, None], points.shape[1], axis=1)
        for variables in self.rows.T:
            lifted *= points[variables]
        return lifted


class Product:
    """The products of forms of two degrees. The form ⟨p, z(u)⟩ is held as the vector p."""

    def __init__(self, dimension: int, left: int, right: int) -> None:
        self.left, self.right = Monomials(dimension, left), Monomials(dimension, right)
        self.owner = _product_numbers(self.left.rows, self.right.rows, dimension)
        """The monomial g = a + b to which entry (a, b) contributes."""
        pairs = np.outer(self.left.weights, self.right.weights)
        self.norms = np.sqrt(np.bincount(self.owner.ravel(), np.square(pairs).ravel()))
        """The weight of g, by Vandermonde's identity."""
        self.shares = pairs / self.norms[self.owner]
        """The entries of one monomial form a unit vector."""

    def form(self, gram: Floats) -> Floats:
        """The form z'·gram·z."""
        return np.asarray(
            np.bincount(self.owner.ravel(), (self.shares * gram).ravel()), dtype=float
        )

    def matrix(self, form: Floats) -> Floats:
        """The least Gram matrix of a form: the adjoint of `form`."""
        gram = form.take(self.owner)
        gram *= self.shares
        return gram


class MonomialBasis(Product):
    """The map z, and the orthogonal projection P onto the matrices E z(X)z(X)' and their span.

    Two matrices are Gram matrices of one form exactly when P agrees on them.
    """

    def __init__(self, dimension: int, degree: int) -> None:
        super().__init__(dimension, degree // 2, degree // 2)
        self.dimension, self.degree = dimension, degree
        self.z, self.size = self.left, len(self.left.rows)
        self._raising = Product(dimension, degree // 2 - 1, 1)

    @property
    def exponents(self) -> Integers:
        """The monomials of z as an N by d array of powers."""
        powers = np.zeros((self.size, self.dimension), dtype=np.int64)
        np.add.at(powers, (np.arange(self.size)[:, None], self.z.rows), 1)
        return powers

    @cached_property
    def sphere(self) -> Floats:
        """P(I), the moment matrix of a law with the same moment, 1, in every direction."""
        diagonal = np.bincount(self.owner.diagonal(), self.shares.diagonal(), len(self.norms))
        return self.matrix(np.asarray(diagonal, dtype=float))

    def project(self, gram: Floats) -> Floats:
        return self.matrix(self.form(gram))

    def unfold(self, vectors: Floats) -> Floats:
        """Vectors, along the first axis, as matrices with d columns: z(u) becomes z_{k-1}(u)·u'."""
        return (vectors[self._raising.owner].T * self._raising.shares.T).T

    def slopes(self, vectors: Floats, points: Floats) -> Floats:
        """The gradient of ⟨y, z(u)⟩/k, for each column y of `vectors` and u of `points`."""
        return np.einsum("bis,bs->is", self.unfold(vectors), self._raising.left(points))

    def jacobian(self, point: Floats) -> Floats:
        """The derivative of z/k at a point, N by d."""
        lower = self._raising.left(point[:, None])
        jacobian = np.zeros((self.size, self.dimension))
        jacobian[self._raising.owner, np.arange(self.dimension)] = self._raising.shares * lower
        return jacobian
