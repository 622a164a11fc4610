"""The vector Φ of a spectral proof, as spectral.py defines it, and its two matrices."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb, factorial, perm, sqrt
from typing import Any

import numpy as np
from flint import fmpq
from scipy.linalg import blas

from . import monomials
from .archive import exact
from .rounding import growth, lengths

_BLOCK = 256
"""The points that are taken at a time."""
# With ‖y‖ and t up to the first and ρ in the second, no underflow grows by as much as 2^500 later.
LARGEST, SHIFTS = 2, (2.0**-30, 2.0**30)
UNDERFLOW = 2.0**-480


@dataclass(frozen=True)
class Features:
    """Φ at each of some points."""

    points: Any
    half: int
    shape: Any = None
    """S, if there is one."""
    scales: Any = 0.0
    """t"""
    shift: float = 1.0
    """ρ"""

    @property
    def orders(self) -> range:
        """The l of each part, for j = 0, 1, …"""
        return range(self.half, self.half - 1 if self.shape is None else -1, -2)

    @property
    def size(self) -> int:
        return sum(monomials.count(self.points.shape[1], order) for order in self.orders)

    def constant(self) -> fmpq:
        terms = (comb(self.half, 2 * j) * comb(2 * j, j) for j in range(len(self.orders)))
        return sum(term * (exact(self.shift) / 4) ** j for j, term in enumerate(terms))

    def kernel(self) -> Any:
        """The upper triangle of the ⟨Φ(y), Φ(y')⟩/n. By Mehler's formula they are k! times the
        coefficient of τ^k in exp(Σ b_j·τ^j/j), where

            b_(2j+1) = (2j+1)·(tt')^j·y·S^2j·y',
            b_2j = (tt')^j·(tr S^2j + 2/ρ^j) - j·(tt')^(j-1)·(t'·y·S^(2j-1)·y + t·y'·S^(2j-1)·y').
        """
        count = len(self.points)
        images = [self.points]  # S^j·y
        traces = [0.0]
        if self.shape is not None:
            power = np.eye(len(self.shape))
            for _ in range(self.half):
                images.append(images[-1] @ self.shape)
                power = power @ self.shape
                traces.append(np.trace(power))
        matrix = np.zeros((count, count), order="F")
        for start in range(0, count, _BLOCK):
            rows, columns = slice(start, start + _BLOCK), slice(0, start + _BLOCK)
            series = dict(self._series(images, traces, rows, columns))
            kernels: dict[int, Any] = {0: 1.0}
            for n in range(1, self.half + 1):
                earlier = [j for j in series if j <= n]
                kernels[n] = sum(perm(n - 1, j - 1) * series[j] * kernels[n - j] for j in earlier)
                kernels.pop(n - len(series), None)
            matrix[columns, rows] = kernels[self.half].T / count
        return matrix

    def _series(
        self, images: list[Any], traces: list[float], rows: slice, columns: slice
    ) -> Iterator[tuple[int, Any]]:
        yield 1, self.points[rows] @ self.points[columns].T
        if self.shape is None:
            return
        t, other = self.scales[rows, None], self.scales[columns]
        power, inverse = np.ones((1, 1)), 1.0  # (t·t')^(j-1) and ρ^-j
        for j in range(1, self.half // 2 + 1):
            forms = np.einsum("ij,ij->i", self.points[columns], images[2 * j - 1][columns])
            inverse /= self.shift
            mixed = j * (other * forms[rows, None] + t * forms)
            yield 2 * j, power * (t * other * (traces[2 * j] + 2 * inverse) - mixed)
            power = power * t * other
            if 2 * j < self.half:
                inner = images[2 * j][rows] @ self.points[columns].T
                yield 2 * j + 1, (2 * j + 1) * power * inner

    def second_moments(self) -> Any:
        """The upper triangle of E Φ(Y)Φ(Y)', with one coordinate for each monomial a."""
        count, dimension = self.points.shape
        rows = [monomials.listed(dimension, order) for order in range(self.half + 1)]
        squares = [factorial(self.half) // monomials.factorials(each) for each in rows]
        weights = [np.sqrt(each.astype(float)) for each in squares]  # √(k!/a!)
        matrix = np.zeros((self.size, self.size), order="F")
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            hermite, parts, factor = self._hermite(rows, block), [], 1.0
            for order in self.orders:
                parts.append(weights[order][:, None] * hermite[order] * factor)
                if self.shape is not None:
                    factor = factor * self.scales[block] / sqrt(self.shift)
            values = np.vstack(parts).T
            matrix = blas.dsyrk(1 / count, values, 1.0, matrix, trans=1, overwrite_c=True)
        return matrix

    def _hermite(self, rows: list[Any], block: slice) -> list[Any]:
        """By the recurrence H(i, a) = y_i·H(a) - t·Σ S_ij·H(a without j), over the j in a."""
        variables = self.points[block].T.copy()
        values = [np.ones((1, variables.shape[1]))]
        for order in range(1, self.half + 1):
            first, rest = rows[order][:, 0], rows[order][:, 1:]
            value = variables[first] * values[-1][monomials.numbers(rest, len(variables))]
            for place in range(0 if self.shape is None else order - 1):
                others = monomials.numbers(np.delete(rest, place, axis=1), len(variables))
                entries = self.shape[first, rest[:, place], None]
                value -= entries * (values[-2] * self.scales[block])[others]
            values.append(value)
        return values

    def rounding(self) -> float:
        """No less than the norm of the error in either matrix.

        With absolute values throughout, it is a Gram matrix, whose norm is at most its trace. And
        then the tensor H_l(y) is no longer than its like on the line, at ‖y‖ and ‖S‖_F.
        """
        count, dimension = self.points.shape
        length = lengths(self.points)
        variance = 0.0 if self.shape is None else self.scales * lengths(self.shape.ravel())
        hermite = [np.ones(count), length]
        for order in range(1, self.half):
            hermite.append(length * hermite[order] + order * variance * hermite[order - 1])
        trace = sum(
            perm(self.half, 2 * j) * (self.scales**2 / self.shift) ** j * hermite[order] ** 2
            for j, order in enumerate(self.orders)
        )
        roundings = count_roundings(count, dimension, 2 * self.half)
        return growth(roundings) * float(np.mean(trace)) + UNDERFLOW


def count_roundings(count: int, dimension: int, degree: int) -> int:
    """The most that any term of either matrix passes through."""
    return degree * (dimension + degree + 8) + _BLOCK + count // _BLOCK
