"""From products of Hermite polynomials to spherical harmonics times Laguerre polynomials.

Both are orthonormal bases under the Gaussian on R^d, and they agree on total degree. A harmonic of
degree l times the Laguerre polynomial L_j^(a-1)(‖x‖²/2), with a = l + d/2, has degree l + 2j. A
Hermite polynomial of degree p + 2j, with p = 0 or 1, is the case d = 1. Joining two sets of
coordinates mixes their Laguerre indices by an orthogonal matrix (the Clebsch–Gordan coefficients of
su(1,1)), so the coordinates are joined one at a time.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from harness.parameters import Floats, Integers


@lru_cache(maxsize=4096)
def _coupling(a: float, b: float, n: int) -> Floats:
    """Entry (s, i) is the weight of the indices (n - i, i) in harmonic degree +2s, index n - s.

    The rows are the singular vectors of the Laplacian, which lowers either index by one.
    """
    if not n:
        return np.ones((1, 1))
    i = np.arange(n)
    lowering = np.zeros((n, n + 1))
    lowering[i, i] = np.sqrt((n - i) * (n - i + a - 1))
    lowering[i, i + 1] = np.sqrt((i + 1) * (i + b))
    rows = np.linalg.svd(lowering)[2]
    # Signs such that each Laguerre polynomial has a positive leading coefficient.
    rows[:n] *= np.sign(np.sum(rows[:n] * (_coupling(a, b, n - 1) @ lowering), axis=1))[:, None]
    return rows


def half_square(a: float, size: int) -> Floats:
    """Multiplication by ‖x‖²/2, on the first Laguerre polynomials."""
    j = np.arange(size)
    beside = np.diag(np.sqrt(j[1:] * (j[1:] + a - 1)), 1)
    return np.diag(2 * j + a) + beside + beside.T


@dataclass(frozen=True)
class Harmonics:
    """The polynomials in the first k of d coordinates and in the others' squared length q."""

    k: int
    dimension: int
    degree: int

    @cached_property
    def indices(self) -> Integers:
        """A row for each polynomial: k degrees of Hermite polynomials, and twice the degree in q.

        After `rotate`, half of the first entry is the Laguerre index, and the rest of the row
        names a harmonic.
        """
        rows = np.zeros((1, 0), dtype=np.int64)
        for step in [1] * self.k + [2 if self.k < self.dimension else self.degree + 1]:
            counts = (self.degree - rows.sum(axis=1)) // step + 1
            entries = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
            rows = np.column_stack([np.repeat(rows, counts, axis=0), step * entries])
        return rows

    def _blocks(self, keys: list[Integers], column: int) -> list[tuple[list[int], Integers]]:
        """For each value of the keys, its rows, ordered by all else and last by one column."""
        rows = self.indices
        others = [rows[:, 0] % 2, *(rows[:, c] for c in range(1, self.k + 1) if c != column)]
        order = np.lexsort([rows[:, column], *others, *keys])
        table = np.column_stack(keys)[order]
        starts = np.flatnonzero(np.r_[True, np.any(table[1:] != table[:-1], axis=1)])
        return list(zip(table[starts].tolist(), np.split(order, starts[1:]), strict=True))

    @cached_property
    def _steps(self) -> list[tuple[Integers, Floats]]:
        rows, steps = self.indices, []
        for column in range(1, self.k + (self.k < self.dimension)):
            width = 1 if column < self.k else self.dimension - self.k
            harmonic = rows[:, 0] % 2 + rows[:, 1:column].sum(axis=1)
            keys = [harmonic, rows[:, column] % 2, rows[:, 0] // 2 + rows[:, column] // 2]
            for (known, parity, n), block in self._blocks(keys, column):
                matrix = _coupling(known + column / 2, parity + width / 2, n)
                steps.append((block.reshape(-1, n + 1), matrix))
        return steps

    def rotate(self, values: Floats, back: bool = False) -> None:
        """In place, from coefficients on the first basis to the second. A column is a function."""
        for block, matrix in self._steps[:: -1 if back else 1]:
            values[block] = (matrix.T if back else matrix) @ values[block]

    def by_degree(self) -> list[tuple[int, Integers]]:
        """For each harmonic degree, the rotated rows, by harmonic and Laguerre index."""
        harmonic = self.indices[:, 0] % 2 + self.indices[:, 1:].sum(axis=1)
        return [
            (degree, block.reshape(-1, (self.degree - degree) // 2 + 1))
            for [degree], block in self._blocks([harmonic], 0)
        ]
