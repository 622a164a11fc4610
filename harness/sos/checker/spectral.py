"""The check of a spectral proof: that one matrix has no eigenvalue above a level λ.

Let m = 2k. Take a symmetric S with ‖S‖ ≤ 1, a number ρ > 0, and a number t ≥ 0 for each point y.
Let H_l(y) be the Hermite tensor of order l for the covariance t·S, so that H_2(y) = yy' - t·S. Then

    ⟨u,y⟩^k = Σ_j C(k,2j)·(2j-1)!!·(t·u'Su)^j·⟨H_l(y), u^⊗l⟩,    with l = k - 2j.

That is ⟨Φ(y), Ψ(u)⟩, where Φ(y) has the parts √(k!/l!)·(t/√ρ)^j·H_l(y). Since ‖u‖⁴ - (u'Su)² is a
sum of squares, so is C·‖u‖^m - ‖Ψ(u)‖², with C = Σ_j C(k,2j)·C(2j,j)·(ρ/4)^j. So if E Φ(Y)Φ(Y)' has
no eigenvalue above λ, then λ·C is a bound with a Sum-of-Squares proof. Without S, Φ(y) is y^⊗k and
C is 1.

That matrix has the same top eigenvalue as that of the ⟨Φ(y), Φ(y')⟩/n. The smaller one is formed.
The points at hand are within some e of the true ones, which adds e to the bound's m-th root.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from math import comb, factorial, perm, sqrt
from typing import Any

import numpy as np
from flint import fmpq
from scipy.linalg import blas

from . import monomials
from .archive import MAX_COLUMNS, Archive, exact, require, whiteness
from .rounding import Balls, growth, is_below, lengths

MAX_SIDE = 20_480
MAX_CORRECTED_DEGREE = 16
MAX_WHITENING_ERROR = 1e-2

_BLOCK = 256
_MAX_EXPONENT = 1100
_ROOT_ROUNDINGS = 1000
# With ‖y‖, t and ρ in these ranges, no underflow is multiplied by as much as 2^500 later.
_LARGEST, _SHIFTS = 2, (2.0**-30, 2.0**30)
_UNDERFLOW = 2.0**-480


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
        coefficient of τ^k in exp(Σ b_j·τ^j/j), with the b_j of `_series`.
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
                terms = (
                    perm(n - 1, j - 1) * b * kernels[n - j] for j, b in series.items() if j <= n
                )
                kernels[n] = sum(terms)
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
                yield (
                    2 * j + 1,
                    (2 * j + 1) * power * (images[2 * j][rows] @ self.points[columns].T),
                )

    def second_moments(self) -> Any:
        """The upper triangle of E Φ(Y)Φ(Y)', with one coordinate for each monomial a."""
        count, dimension = self.points.shape
        rows = [monomials.listed(dimension, order) for order in range(self.half + 1)]
        weights = {
            order: np.sqrt(
                (factorial(self.half) // monomials.factorials(rows[order])).astype(float)
            )
            for order in self.orders
        }
        matrix = np.zeros((self.size, self.size), order="F")
        for start in range(0, count, _BLOCK):
            block = slice(start, start + _BLOCK)
            hermite, parts, factor = self._hermite(rows, block), [], 1.0
            for order in self.orders:
                parts.append(weights[order][:, None] * hermite[order] * factor)
                if self.shape is not None:
                    factor = factor * self.scales[block] / sqrt(self.shift)
            matrix = blas.dsyrk(
                1 / count, np.vstack(parts).T, 1.0, matrix, trans=1, overwrite_c=True
            )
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
        degree = 2 * self.half
        roundings = degree * (dimension + degree + 8) + _BLOCK + count // _BLOCK
        return growth(roundings) * float(np.mean(trace)) + _UNDERFLOW


@np.errstate(all="ignore")  # whatever overflows fails a comparison
def check(archive: Archive) -> str:
    require("X" in archive, "a spectral proof needs points")
    degree, half = archive.degree, archive.degree // 2
    rows, law = archive.points(Balls)
    require(np.isfinite(rows.values).all() and np.isfinite(rows.radii).all(), "its points overflow")
    distortion = fmpq(0)
    if "W" in archive:
        error = rows.distortion()
        require(error < 1, "its W does not whiten its points")
        if archive.lift:
            distortion = exact(error)
        else:
            law += whiteness(exact(error), MAX_WHITENING_ERROR)

    exponent = int(archive.array("exponent", "i"))
    require(abs(exponent) <= _MAX_EXPONENT, "exponent is out of range")
    rows, unit = rows.scaled(-exponent), fmpq(2) ** (exponent * degree)
    radius = lengths(rows.radii).max()
    require(max(radius, lengths(rows.values).max()) <= _LARGEST, "its scaled points are too long")

    attained = _attained(rows, archive.witness, degree) * unit
    is_reached = archive.lower <= 0 or attained >= exact(archive.lower) * (1 + distortion) ** half
    require(is_reached, f"its witness does not reach {archive.lower!r}")

    features, count = _features(archive, rows.values), len(rows.values)
    require(min(count, features.size) <= MAX_SIDE, f"its matrix has over {MAX_SIDE:,} rows")
    level = float(archive.array("level", "f"))
    require(_UNDERFLOW < level < 1 / _UNDERFLOW, "level is out of range")
    proved = exact(level) * features.constant()
    root = exact(float(proved) ** (1 / degree) * (1 + growth(_ROOT_ROUNDINGS)))
    claimed = exact(archive.bound) * (1 - distortion) ** half
    failure = f"its eigenvalue does not prove the bound {archive.bound!r}"
    require(root**degree >= proved and claimed >= (root + exact(radius)) ** degree * unit, failure)
    matrix = features.kernel() if count <= features.size else features.second_moments()
    require(is_below(matrix, level, features.rounding()), failure)
    return archive.statement(law, "floating point, with a rigorous bound on its rounding")


def _features(archive: Archive, points: Any) -> Features:
    count, dimension = points.shape
    if "S" not in archive:
        return Features(points, archive.degree // 2)
    require(archive.degree <= MAX_CORRECTED_DEGREE, "S is not taken at this degree")
    require(dimension <= MAX_COLUMNS, "S has too many rows")
    shape = archive.array("S", "f", dimension, dimension)
    require((shape == shape.T).all(), "S is not symmetric")
    require(is_below(shape.copy(), 1.0) and is_below(-shape, 1.0), "S has a norm above 1")
    scales, shift = archive.array("t", "f", count), float(archive.array("rho", "f"))
    require(scales.min() >= 0 and scales.max() <= _LARGEST, "t is out of range")
    require(_SHIFTS[0] <= shift <= _SHIFTS[1], "rho is out of range")
    return Features(points, archive.degree // 2, shape, scales, shift)


def _attained(rows: Balls, witness: Any, degree: int) -> fmpq:
    """No more than the true rows' moment along the witness."""
    witness = np.ldexp(witness, -np.frexp(np.abs(witness).max())[1])
    along = rows.times(witness[None] / lengths(witness) * (1 - growth(4)))  # no longer than 1
    least = np.maximum(np.abs(along.values) - along.radii, 0)
    powers = np.ones_like(least)
    for _ in range(degree):
        powers *= least
    return exact(powers.mean()) * (1 - exact(growth(2 * degree + len(least)))) - exact(_UNDERFLOW)
