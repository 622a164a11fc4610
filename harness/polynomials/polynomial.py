"""The best polynomial, in a form that evaluates stably."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import arb, arb_poly, ctx
from numpy.typing import ArrayLike

from harness.parameters import Floats
from harness.polynomials.chebyshev_algorithm import BallProjection, to_monomials
from harness.polynomials.export import Basis, Exported, export

DOUBLE_BITS = 53

Entries = Floats | Sequence[str]


@dataclass(frozen=True, eq=False)
class Polynomial:
    """Σ c_k·p_k(y) with y = (x - shift)/unit, where the p_k are orthonormal under μ:

        p_0 = 1,    betas[k]·p_{k+1} = (y - alphas[k])·p_k - betas[k-1]·p_{k-1}.

    Entries are floats, or decimal text if `bits` is above 53. At an isolated atom of μ, such as
    an outlier in data, the recurrence amplifies rounding without limit. Such a polynomial keeps
    more bits, and uses them at the points that need them.

    With a `direction` u it is a polynomial on R^d, in ⟨u,x⟩.
    """

    shift: float
    unit: float
    alphas: Entries
    betas: Entries
    coefficients: Entries
    bits: int = DOUBLE_BITS
    direction: Sequence[float] | None = None
    interval: tuple[float, float] | None = None
    """Where μ lives: the default interval of `export`."""
    is_complete: bool = False
    """Whether it is also the best polynomial of every higher degree."""
    target: Any = field(default=None, repr=False)
    """What it approximates: a function, or the points and labels of data."""

    @classmethod
    def from_balls(cls, projection: BallProjection, index: int, shift: float, unit: float) -> Self:
        columns = projection.alphas, projection.betas, projection.coefficients[index]
        alphas, betas, coefficients = (np.array(column, dtype=float) for column in columns)
        return cls(shift, unit, alphas, betas, coefficients)

    @classmethod
    def from_wide_recurrence(cls, projection: BallProjection, shift: float, unit: float) -> Self:
        """The zero polynomial, on a recurrence with all the bits that are right."""
        bits = max(min((beta.rel_accuracy_bits() for beta in projection.betas), default=0), 64)
        bits = min(bits, 4096 + 64 * len(projection.betas))
        alphas, betas = (
            [ball.mid().str(bits * 3 // 10 + 2, radius=False) for ball in column]
            for column in (projection.alphas, projection.betas)
        )
        return cls(shift, unit, alphas, betas, ["0"] * (len(betas) + 1), bits)

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def truncated(self, degree: int) -> Self:
        """The best polynomial of a lower degree."""
        return replace(
            self,
            alphas=self.alphas[:degree],
            betas=self.betas[:degree],
            coefficients=self.coefficients[: degree + 1],
            is_complete=self.is_complete and degree >= self.degree,
        )

    def export(
        self, basis: Basis = "chebyshev", interval: Any = None, function: Any = None
    ) -> Exported:
        """`chebyshev` or `monomial` coefficients, and the largest error on an interval.

        `function` is needed only if the polynomial does not know what it approximates.
        """
        if (interval := self.interval if interval is None else interval) is None:
            raise ValueError("give the interval as (low, high)")
        return export(self, basis, interval, self.target if function is None else function)

    def moved(self, loc: float, scale: float) -> Self:
        """The polynomial q with q(loc + scale·x) = p(x)."""
        interval = self.interval and (
            loc + scale * self.interval[0],
            loc + scale * self.interval[1],
        )
        return replace(
            self, shift=loc + scale * self.shift, unit=scale * self.unit, interval=interval
        )

    def __call__(self, x: ArrayLike) -> Floats:
        points = np.asarray(x, dtype=float)
        return self.profile(points if self.direction is None else points @ self.direction)

    def profile(self, t: ArrayLike) -> Floats:
        """The values at numbers t, which stand for ⟨u,x⟩ if there is a direction."""
        points = np.asarray(t, dtype=float).ravel()
        y = (points - self.shift) / self.unit
        with np.errstate(all="ignore"):
            values = self._clenshaw(y)
            if self.bits > DOUBLE_BITS:
                size = np.linalg.norm(self._floats[2]) + np.abs(values)
                steady = np.abs(self._clenshaw(y + 2e-15 * (1 + np.abs(y))) - values) < 1e-12 * size
                values[~steady] = self._in_balls(points[~steady])
        return values.reshape(np.shape(t))[()]

    @cached_property
    def _floats(self) -> tuple[Floats, ...]:
        return tuple(np.array(c, dtype=float) for c in (self.alphas, self.betas, self.coefficients))

    def _clenshaw(self, y: Floats) -> Floats:
        alphas, betas, coefficients = self._floats
        total, after = np.full(y.shape, coefficients[-1]), np.zeros(y.shape)
        for k in reversed(range(self.degree)):
            scaled = total / betas[k]
            total, after = coefficients[k] + (y - alphas[k]) * scaled - betas[k] * after, scaled
        return total

    def _in_balls(self, points: Floats) -> list[float]:
        with ctx.workprec(2 * self.bits + 16 * self.degree):
            y = [(arb(point) - self.shift) / self.unit for point in points.tolist()]
            return (
                [float(value) for value in self.in_powers_of_y().evaluate(y, "iter")] if y else []
            )

    def in_powers_of_y(self) -> arb_poly:
        """At flint's working precision, with the stored entries read as exact."""
        columns = self.alphas, self.betas, self.coefficients
        return to_monomials(*([arb(entry).mid() for entry in column] for column in columns))
