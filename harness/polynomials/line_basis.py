"""Polynomials of one variable that obey a three-term recurrence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import arb, arb_poly

from harness.numerics.balls import working_precision
from harness.parameters import Floats, Integers
from harness.polynomials.basis import Basis

DOUBLE_BITS = 53

Entries = Floats | Sequence[str]
"""Floats, or decimal text where doubles are not enough."""
_NUDGE = 2e-15
"""Doubles serve at a point where a move of this share changes the value by less than the next."""
_STEADY = 1e-12


@dataclass(frozen=True, eq=False)
class LineBasis(Basis):
    """p_k(y) with y = (x - shift)/unit, where p_0 = 1 and

        betas[k]·p_{k+1} = (y - alphas[k])·p_k - gammas[k-1]·p_{k-1}.

    Without `gammas` they are the `betas`, and the p_k are orthonormal.

    Entries are decimal text if `bits` is above 53. At an isolated atom of μ, such as an outlier in
    data, the recurrence amplifies rounding without limit. Such a basis keeps more bits, and uses
    them at the points that need them.
    """

    shift: float
    unit: float
    alphas: Entries
    betas: Entries
    bits: int = DOUBLE_BITS
    gammas: Entries | None = None

    @classmethod
    def chebyshev(cls, low: float, high: float, degree: int, bits: int = DOUBLE_BITS) -> Self:
        """T_0, …, T_degree on an interval."""
        halves = np.full(degree, 0.5)
        betas = np.where(np.arange(degree), halves, 1.0)
        return cls((low + high) / 2, (high - low) / 2, np.zeros(degree), betas, bits, halves)

    @classmethod
    def monomial(cls, degree: int, shift: float = 0.0, unit: float = 1.0) -> Self:
        return cls(shift, unit, np.zeros(degree), np.ones(degree), gammas=np.zeros(degree))

    @property
    def degrees(self) -> Integers:
        return np.arange(len(self.betas) + 1)

    @property
    def is_orthonormal(self) -> bool:
        return self.gammas is None

    @property
    def _entries(self) -> tuple[Entries, Entries, Entries]:
        return self.alphas, self.betas, self.betas if self.gammas is None else self.gammas

    @cached_property
    def _floats(self) -> tuple[Floats, ...]:
        return tuple(np.array(column, dtype=float) for column in self._entries)

    def __call__(self, points: Floats, first: Floats | float = 1.0) -> Floats:
        """first·p_k at points of any shape, for every k along a new first axis."""
        alphas, betas, gammas = self._floats
        y = (points - self.shift) / self.unit
        values = np.empty((len(betas) + 1, *y.shape))
        values[0] = first
        for k, (alpha, beta) in enumerate(zip(alphas, betas, strict=True)):
            np.multiply(y - alpha, values[k], out=values[k + 1])
            if k:
                values[k + 1] -= gammas[k - 1] * values[k - 1]
            values[k + 1] /= beta
        return values

    def combination(self, coefficients: Entries, points: Floats) -> Floats:
        floats = np.array(coefficients, dtype=float)
        y = (points.ravel() - self.shift) / self.unit
        with np.errstate(all="ignore"):
            values = clenshaw(y, np.ones(y.size), floats, *self._floats)
            if self.bits > DOUBLE_BITS:
                nearby = clenshaw(y + _NUDGE * (1 + np.abs(y)), 1.0, floats, *self._floats)
                steady = np.abs(nearby - values) < _STEADY * (
                    np.linalg.norm(floats) + np.abs(values)
                )
                values[~steady] = self._in_balls(coefficients, points.ravel()[~steady])
        return values.reshape(points.shape)

    def _in_balls(self, coefficients: Entries, points: Floats) -> list[float]:
        if not points.size:
            return []
        # In powers of y, each degree cancels as many bits as the recurrence's centres have.
        lost = 16 + int(np.log2(1 + np.abs(self._floats[0]).max(initial=0)))
        with working_precision(2 * self.bits + lost * len(self.betas)):
            y = [(arb(point) - self.shift) / self.unit for point in points.tolist()]
            return [float(value) for value in self.in_powers(coefficients).evaluate(y, "iter")]

    def in_powers(self, coefficients: Entries, y: arb_poly | None = None) -> arb_poly:
        """The combination in powers of y, or of another variable in which `y` is given.

        It is at flint's working precision, with the stored entries read as exact.
        """
        columns = ([arb(entry).mid() for entry in c] for c in (coefficients, *self._entries))
        return clenshaw(arb_poly([0, 1]) if y is None else y, arb_poly([1]), *columns)

    def from_powers(self, powers: Sequence[arb]) -> list[arb]:
        """The coefficients of Σ powers[k]·y^k, by Horner's rule and the recurrence for y·p_k."""
        alphas, betas, gammas = (np.array([*map(arb, c)], dtype=object) for c in self._entries)
        total = np.array(powers[-1:], dtype=object)
        for size, power in enumerate(reversed(powers[:-1]), 1):
            total, before = np.r_[[power], betas[:size] * total], total
            total[:size] += alphas[:size] * before
            total[: size - 1] += gammas[: size - 1] * before[1:]
        return total.tolist()

    def truncated(self, degree: int) -> Self:
        gammas = None if self.gammas is None else self.gammas[:degree]
        return replace(self, alphas=self.alphas[:degree], betas=self.betas[:degree], gammas=gammas)

    def spread(self) -> tuple[Floats, Floats]:
        alphas, betas, _ = self._floats
        return self.shift + self.unit * np.r_[alphas, 0][:1], self.unit * np.r_[betas, 0][:1]


def clenshaw(y: Any, one: Any, coefficients: Any, alphas: Any, betas: Any, gammas: Any) -> Any:
    """Σ coefficients[k]·p_k(y), from the top down. y is an array, a ball or a polynomial."""
    total, after = one * coefficients[-1], None
    for k in reversed(range(len(coefficients) - 1)):
        scaled = total * (1 / betas[k])
        total = (y - alphas[k]) * scaled + coefficients[k]
        if after is not None:
            total -= after * gammas[k]
        after = scaled
    return total
