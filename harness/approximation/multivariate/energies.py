"""How a sum of products divides its energy among the total degrees, with no basis in sight.

Under a product measure, let f = Σ_n c_n·Π_j g_nj(x_j), and let a_njm be the coefficient of g_nj on
coordinate j's orthonormal polynomial of degree m. The energy of f at total degree k is

    Σ_{n,n'} c_n·conj(c_n')·[z^k] Π_j Σ_m z^m·a_njm·conj(a_n'jm).

One more power of z collects everything above the last degree D. So a residual is a sum of the
energies above it, and not E f² less those below, which would lose half of its digits.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from harness.parameters import Floats, Integers
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.polynomials.basis import count_polynomials, graded_exponents

MAX_STORED_COEFFICIENTS = 20_000
MAX_STORED_EXPONENTS = 2_000_000
"""Coefficients times variables."""

_NONE = np.zeros((1, 0), dtype=np.int64)
_CHUNK_ENTRIES = 2**16
"""Pairs of terms are taken in blocks that stay in the processor's cache."""


def is_storable(dimension: int, degree: int) -> bool:
    """Whether a polynomial of this size is built."""
    count = count_polynomials(dimension, degree)
    return count <= MAX_STORED_COEFFICIENTS and count * dimension <= MAX_STORED_EXPONENTS


@dataclass(frozen=True)
class ProductSum:
    """The real part of Σ_n coefficients[n]·Π_j g_nj.

    Coordinates with the same law and the same factors are of one kind, and share a table. Its
    axes are the degree m, the term n, and any others, which hold separate problems. Rows after
    the first degree + 1 hold what is left of the factors, in any orthonormal frame.
    """

    coefficients: Any
    tables: Sequence[Any]
    kinds: Integers
    """For each coordinate, the number of its table."""
    degree: int

    @cached_property
    def counts(self) -> list[int]:
        return np.bincount(self.kinds, minlength=len(self.tables)).tolist()

    def energies(self) -> Floats:
        """At each total degree up to D, and last at all the others together."""
        c, others = self.coefficients, self.tables[0][0, 0].size
        is_complex = any(map(np.iscomplexobj, self.tables))
        c = np.reshape(c, (*c.shape, *[1] * (self.tables[0].ndim - 1 - c.ndim)))
        total = np.zeros((self.degree + 2, *self.tables[0].shape[2:]))
        for rows, columns in _pairs(len(c), _CHUNK_ENTRIES // (others * (self.degree + 2)) + 32):
            twice = np.where(rows == columns, 1, 2).reshape(-1, *[1] * (c.ndim - 1))
            if not is_complex:
                series = self._series(rows, columns, np.asarray)
                total += (series * (twice * c[rows].real * c[columns].real)).sum(axis=1)
                continue
            # Re z·Re w = (Re zw̄ + Re zw)/2.
            for turn in (np.conj, np.asarray):
                series = self._series(rows, columns, turn)
                total += (series * (twice * c[rows] * turn(c[columns]))).real.sum(axis=1) / 2
        return total

    def term_energies(self) -> Floats:
        """The same for each term alone, without its coefficient. Axes: degree, term, others."""
        return self._series(slice(None), slice(None), np.conj).real

    def _series(self, rows: Any, columns: Any, turn: Any) -> Any:
        total, top = None, self.degree + 1
        for table, count in zip(self.tables, self.counts, strict=True):
            products = table[:, rows] * turn(table[:, columns])
            series = np.concatenate([products[:top], products[top:].sum(axis=0, keepdims=True)])
            while count:
                if count % 2:
                    total = series if total is None else _product(total, series)
                count //= 2
                series = _product(series, series) if count else series
        return total

    def _blocks(self) -> Iterator[tuple[Integers, Integers, Floats]]:
        """f's coefficients, by a multi-index for each half of the coordinates.

        In that form the sum over the terms is a matrix product.
        """
        halves = []
        for half in np.array_split(self.kinds, 2):
            exponents = (
                graded_exponents(half.size, self.degree, self.degree) if half.size else _NONE
            )
            values = np.ones((len(exponents), len(self.coefficients)), self.tables[0].dtype)
            for kind, powers in zip(half, exponents.T, strict=True):
                values = values * self.tables[kind][powers]
            halves.append((exponents, exponents.sum(axis=1), values))
        (left, left_degrees, a), (right, right_degrees, b) = halves
        for degree in range(self.degree + 1):
            rows, columns = left_degrees == degree, right_degrees <= self.degree - degree
            yield left[rows], right[columns], (a[rows] * self.coefficients @ b[columns].T).real

    def listed_energies(self) -> Floats:
        """`energies` up to D from the coefficients: cheaper for many terms in few variables."""
        total = np.zeros(self.degree + 1)
        for left, right, block in self._blocks():
            degrees = left[0].sum() + right.sum(axis=1)
            total += np.bincount(degrees, np.square(block).sum(axis=0), total.size)
        return total

    def polynomial(self, variables: Sequence[int], axes: Sequence[LineBasis]) -> Polynomial | None:
        """The best one of degree D, unless it is too large to store."""
        if not is_storable(len(axes), self.degree):
            return None
        blocks = list(self._blocks())
        exponents = np.vstack(
            [np.c_[np.repeat(a, len(b), axis=0), np.tile(b, (len(a), 1))] for a, b, _ in blocks]
        )
        order = np.lexsort([*-exponents.T[::-1], exponents.sum(axis=1)])
        order = order[np.all(exponents[order] <= [len(axis.betas) for axis in axes], axis=1)]
        coefficients = np.concatenate([block.ravel() for *_, block in blocks])
        return Polynomial(ProductBasis(variables, axes, exponents[order]), coefficients[order])


def tails(energies: Floats) -> Floats:
    """For each degree k ≤ D, the energy above k."""
    return np.cumsum(energies[:0:-1], axis=0)[::-1]


def _pairs(count: int, size: int) -> Iterator[tuple[Integers, Integers]]:
    rows, columns = np.triu_indices(count)
    for start in range(0, rows.size, size):
        yield rows[start : start + size], columns[start : start + size]


def _product(a: Any, b: Any) -> Any:
    """Of two series whose last term stands for all the higher ones."""
    top = len(a) - 1
    result = a[0] * b
    above = b[top]
    for m in range(1, top + 1):
        above = above + b[top - m]
        result[m:top] += a[m] * b[: top - m]
        result[top] += a[m] * above
    return result
