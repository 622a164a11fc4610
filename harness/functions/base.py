"""What every function provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal

import numpy as np
from flint import arb

from harness.formulas import Piecewise
from harness.functions.spectra import (
    Spectrum,
    is_moderate,
    piecewise_derivative_bound,
    piecewise_spectrum,
)
from harness.parameters import Floats, Parameters


@dataclass(frozen=True)
class Field:
    """A function on R^d, with every random choice made."""

    evaluate: Callable[[Floats], Floats]
    """From points, n by d, to n values."""
    variables: Sequence[int]
    """The coordinates that it depends on, counted from 0."""
    switches: Sequence[Callable[[Floats], Floats]] = ()
    """Functions of the points, one of which is zero wherever f has a kink or a jump."""
    polynomial_degree: int | None = None
    ridge: "tuple[Function, Floats] | None" = None
    """(g, u) with |u| = 1, if f(x) = g(⟨u,x⟩)."""


class Function(Parameters):
    """A function of one variable. In several dimensions it acts on ⟨u,x⟩.

    A subclass needs only `__call__`. Each other fact that it states buys speed or digits.
    A function of several variables overrides `field` instead.
    """

    direction: Literal["axis", "diagonal", "random"] = "axis"

    parity: ClassVar[Literal["even", "odd"] | None] = None
    knows_breakpoints: ClassVar[bool] = True
    """False if `breakpoints` searches its grid, so that a denser one may show more."""
    has_neighbours: ClassVar[bool] = True
    """False if f exists only at the measure's atoms, as labels do."""
    is_random: ClassVar[bool] = False
    """True if `field` draws from its seed whatever the direction is."""

    def __call__(self, x: Floats) -> Floats:
        """f at every entry of an array of any shape."""
        raise NotImplementedError(f"{type(self).__name__} is not a function of one variable")

    def ball(self, x: arb) -> arb:
        """An enclosure of f(x) at flint's working precision. Deep precision needs it."""
        raise NotImplementedError

    @property
    def has_balls(self) -> bool:
        return type(self).ball is not Function.ball

    def log_abs(self, x: Floats) -> Floats:
        """log |f(x)|. Override it where f itself can overflow or underflow."""
        return np.log(np.abs(self(x)))

    def signs(self, x: Floats) -> Floats:
        """±1, to go with `log_abs`."""
        return np.copysign(1.0, self(x))

    def breakpoints(self, grid: Floats) -> Sequence[float] | Floats:
        """Kinks, jumps and centres of narrow features. `grid` is sorted, and says where to look."""
        return (0.0,)

    def breakpoint_corrections(self, points: Floats) -> Floats:
        """What each breakpoint lost by being rounded to a float."""
        return np.zeros(points.size)

    def pieces(self) -> Piecewise | None:
        """f as an exact piecewise polynomial, if it is one."""
        return None

    def polynomial_degree(self) -> int | None:
        """The degree, or a bound on it, if f is a polynomial."""
        pieces = self.pieces()
        return pieces.degree if pieces and not pieces.breaks else None

    def frequency(self) -> float | None:
        """ω, if f is cos(ωx)."""
        return None

    def spectrum(self) -> Spectrum | None:
        """The size of f's Fourier transform. Most bounds need it."""
        pieces = self._plain_pieces()
        return piecewise_spectrum(pieces) if pieces else None

    def derivative_bound(self) -> tuple[int, float] | None:
        """(k, L), if the k-th derivative is at most L in size everywhere."""
        pieces = self._plain_pieces()
        return piecewise_derivative_bound(pieces) if pieces else None

    def smoothing(self) -> float | None:
        """σ, if f(x) = E g(x + σZ) for a standard normal Z and some g with |g| ≤ 1."""
        return None

    def _plain_pieces(self) -> Piecewise | None:
        """`pieces`, unless f leaves them at a single point, as sign(x)² does, or they are huge."""
        pieces = self.pieces()
        if pieces is None or not pieces.breaks:
            return pieces
        if not self.has_balls or not is_moderate(pieces):
            return None
        for at, left in zip(pieces.breaks, pieces.polynomials, strict=False):
            is_continuous = left(at) == pieces.right_of(at)(at)
            if is_continuous and not self.ball(arb(at)).overlaps(arb(left(at))):
                return None
        return pieces

    def unit_vector(self, dimension: int, seed: int = 0) -> Floats:
        if dimension == 1 or self.direction == "axis":
            return np.eye(1, dimension)[0]
        if self.direction == "diagonal":
            return np.full(dimension, dimension**-0.5)
        vector = np.random.default_rng(seed).standard_normal(dimension)
        return vector / np.linalg.norm(vector)

    def field(self, dimension: int, seed: int = 0) -> Field:
        """This function on R^dimension."""
        return self.along(self.unit_vector(dimension, seed))

    def along(self, u: Floats) -> Field:
        """x ↦ f(⟨u,x⟩), for a unit vector u."""

        def switch(kink: float) -> Callable[[Floats], Floats]:
            return lambda points: points @ u - kink

        kinks = self.breakpoints(np.sinh(np.linspace(-7, 7, 2001))) if u.size > 1 else ()
        return Field(
            evaluate=lambda points: self(points @ u),
            variables=np.flatnonzero(u).tolist(),
            switches=[switch(kink) for kink in sorted(kinks, key=abs)[:16]],
            polynomial_degree=self.polynomial_degree(),
            ridge=(self, u),
        )
