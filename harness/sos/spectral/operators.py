"""The matrix whose top eigenvalue is wanted, as products with it: on the points or on Φ's space."""

from math import comb, factorial, perm, prod
from typing import Any, Protocol

import numpy as np
from scipy import sparse
from scipy.linalg import blas

from harness.parameters import Floats
from harness.sos.basis import Product
from harness.sos.spectral.correction import Correction, count_coordinates, orders

_BLOCK_ENTRIES = 2**17
_LEAST_BLOCK = 128


class Operator(Protocol):
    side: int

    def __call__(self, vector: Floats) -> Floats: ...

    def loads(self, vector: Floats) -> Floats:
        """Each point's part in an eigenvector."""


def operator_of(points: Floats, half: int, correction: Correction | None) -> Operator:
    count, dimension = points.shape
    is_few = count <= count_coordinates(dimension, half, correction is not None)
    return (Kernel if is_few else SecondMoments)(points, half, correction)


def _blocks(count: int, width: int) -> list[slice]:
    step = max(_LEAST_BLOCK, _BLOCK_ENTRIES // width)
    return [slice(start, start + step) for start in range(0, count, step)]


class Kernel:
    """The n by n matrix of the ⟨Φ(y), Φ(y')⟩/n. By Mehler's formula an entry is the k-th moment of
    a law whose cumulants are quadratic in y and y'.
    """

    def __init__(self, points: Floats, half: int, correction: Correction | None) -> None:
        self.side = len(points)
        self._points, self._half, self._correction = points, half, correction
        if correction:
            powers = [np.linalg.matrix_power(correction.shape, j) for j in range(half // 2 + 1)]
            self._traces = [np.vdot(power, power) for power in powers]  # tr S^2j
            self._images = [points, *(points @ power for power in powers[1:])]
            self._forms = [  # y'·S^(2j+1)·y
                np.einsum("ij,ij->i", *pair)
                for pair in zip(self._images, self._images[1:], strict=False)
            ]
        self._lower = np.zeros((self.side, self.side))
        for rows in _blocks(self.side, self.side):
            columns = slice(0, rows.stop)
            self._lower[rows, columns] = self._entries(rows, columns)

    def __call__(self, vector: Floats) -> Floats:
        return blas.dsymv(1 / self.side, self._lower.T, vector)

    def loads(self, vector: Floats) -> Floats:
        return vector

    def _entries(self, rows: slice, columns: slice) -> Floats:
        inner = self._points[rows] @ self._points[columns].T
        if not self._correction:
            return inner**self._half
        t, other = self._correction.scales[rows, None], self._correction.scales[columns]
        cumulants = [inner]
        for order in range(2, self._half + 1):
            j = order // 2
            if order % 2:
                cumulant = (t**j * self._images[j][rows]) @ (other**j * self._images[j][columns].T)
            else:
                level = (self._traces[j] / 2 + self._correction.shift**-j) / j
                forms = self._forms[j - 1] / 2
                left = np.hstack([t**j, -(t ** (j - 1)) * forms[rows, None]])
                right = np.array([level * other**j - other ** (j - 1) * forms[columns], other**j])
                cumulant = left @ right
            cumulants.append(factorial(order) * cumulant)
        moments = [inner]
        for n in range(1, self._half):
            terms = (comb(n, i) * cumulants[i] * moments[n - 1 - i] for i in range(n))
            moments.append(sum(terms, cumulants[n]))
        return moments[-1]


class SecondMoments:
    """E Φ(Y)Φ(Y)', which is never formed.

    Φ(y) is a sparse matrix times the vector of the parts t^j·z_l(y). And z_l(y) is a product of two
    halves, so each sum over the points is a product of two thin matrices.
    """

    def __init__(self, points: Floats, half: int, correction: Correction | None) -> None:
        dimension = points.shape[1]
        self._points = points
        self._scales = correction.scales if correction else np.ones(len(points))
        self._orders = orders(half, correction is not None)
        self._products = [
            Product(dimension, order - order // 2, order // 2) for order in self._orders
        ]
        self._ends = np.cumsum([len(product.norms) for product in self._products])
        self.side = int(self._ends[-1])
        self._hermite = (
            self._hermite_matrix(correction) if correction else sparse.eye_array(self.side)
        )

    def __call__(self, vector: Floats) -> Floats:
        matrices = self._matrices(vector)
        sums = [np.zeros_like(matrix) for matrix in matrices]
        for block in self._blocks():
            halves = self._halves(block)
            loads = self._loads(matrices, halves)
            for total, (left, right) in zip(sums, halves, strict=True):
                total += left @ (right * loads).T
        forms = [product.form(total) for product, total in zip(self._products, sums, strict=True)]
        return self._hermite @ np.concatenate(forms) / len(self._points)

    def loads(self, vector: Floats) -> Floats:
        matrices = self._matrices(vector)
        return np.concatenate([self._loads(matrices, self._halves(b)) for b in self._blocks()])

    def _blocks(self) -> list[slice]:
        return _blocks(len(self._points), len(self._products[0].owner))

    def _matrices(self, vector: Floats) -> list[Floats]:
        forms = np.split(self._hermite.T @ vector, self._ends[:-1])
        return [product.matrix(form) for product, form in zip(self._products, forms, strict=True)]

    def _halves(self, block: slice) -> list[tuple[Floats, Floats]]:
        columns, scales = self._points[block].T.copy(), self._scales[block]
        return [
            (product.left(columns), product.right(columns) * scales**j)
            for j, product in enumerate(self._products)
        ]

    @staticmethod
    def _loads(matrices: list[Floats], halves: list[tuple[Floats, Floats]]) -> Any:
        pairs = zip(matrices, halves, strict=True)
        return sum(np.einsum("bi,bi->i", matrix.T @ left, right) for matrix, (left, right) in pairs)

    def _hermite_matrix(self, correction: Correction) -> Any:
        """⟨H_l(y), u^⊗l⟩ = Σ_i (-1)^i·C(l,2i)·(2i-1)!!·(t·u'Su)^i·⟨u,y⟩^(l-2i)."""
        dimension, half = len(correction.shape), self._orders[0]
        quadratic = Product(dimension, 1, 1).form(correction.shape)
        times_quadratic = []
        for order in self._orders[1:]:
            product = Product(dimension, order, 2)
            places = product.owner.ravel(), np.indices(product.owner.shape)[0].ravel()
            times_quadratic.append(sparse.csr_array(((product.shares * quadratic).ravel(), places)))
        blocks: list[list[Any]] = [[None] * len(self._orders) for _ in self._orders]
        for j, order in enumerate(self._orders):
            weight = np.sqrt(perm(half, 2 * j) / correction.shift**j)
            power = weight * sparse.eye_array(len(self._products[j].norms))
            blocks[j][j] = power
            for i, factor in enumerate(times_quadratic[j:], 1):
                power = power @ factor
                blocks[j][j + i] = (-1) ** i * comb(order, 2 * i) * prod(range(1, 2 * i, 2)) * power
        return sparse.block_array(blocks, format="csr")
