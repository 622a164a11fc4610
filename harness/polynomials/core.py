"""A polynomial: a basis and its coefficients."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import numpy as np
from flint import arb_poly
from numpy.typing import ArrayLike

from harness.parameters import Floats
from harness.polynomials.basis import Basis
from harness.polynomials.chebyshev_algorithm import BallProjection
from harness.polynomials.export import Exported, export
from harness.polynomials.line_basis import LineBasis


@dataclass(frozen=True, eq=False, repr=False)
class Polynomial:
    """Σ coefficients[k]·basis_k. Call it on numbers, on an n by d array or on a data frame.

    >>> p = Polynomial(LineBasis.chebyshev(-1, 1, degree=2), [0, 0, 1])
    >>> p([0.0, 1.0]).tolist()
    [-1.0, 1.0]
    """

    basis: Basis
    coefficients: Any
    """Floats, or decimal text for a `LineBasis` with more bits than a double."""
    is_complete: bool = False
    """Whether it is also the best polynomial of every higher degree."""
    direction: Any = None
    """A vector u or a d by k matrix: the basis is then evaluated at x @ direction."""
    interval: tuple[float, float] | None = None
    """Where μ lives: the default interval of `export`."""
    target: Any = field(default=None)
    """What it approximates: a function, or the points and labels of data."""
    is_nested: bool = True
    """Whether its first terms are the best polynomial of each lower degree, as they are in L²."""
    names: Sequence[str] | None = None
    """The names of its variables, by which it finds them in a data frame."""

    # The recurrence of a polynomial of one variable.
    shift, unit, alphas, betas, bits = (
        property(attrgetter(f"basis.{name}"))
        for name in ("shift", "unit", "alphas", "betas", "bits")
    )

    @staticmethod
    def from_balls(
        projection: BallProjection, index: int, shift: float, unit: float
    ) -> "Polynomial":
        columns = projection.alphas, projection.betas, projection.coefficients[index]
        alphas, betas, coefficients = (np.array(column, dtype=float) for column in columns)
        return Polynomial(LineBasis(shift, unit, alphas, betas), coefficients)

    @staticmethod
    def from_wide_recurrence(projection: BallProjection, shift: float, unit: float) -> "Polynomial":
        """The zero polynomial, on a recurrence with all the bits that are right."""
        bits = max(min((beta.rel_accuracy_bits() for beta in projection.betas), default=0), 64)
        bits = min(bits, 4096 + 64 * len(projection.betas))
        alphas, betas = (
            [ball.mid().str(bits * 3 // 10 + 2, radius=False) for ball in column]
            for column in (projection.alphas, projection.betas)
        )
        return Polynomial(LineBasis(shift, unit, alphas, betas, bits), ["0"] * (len(betas) + 1))

    @property
    def degree(self) -> int:
        return int(self.basis.degrees[-1])

    @property
    def is_on_line(self) -> bool:
        """Whether it has one variable, which may be ⟨u,x⟩."""
        return isinstance(self.basis, LineBasis)

    @property
    def line_basis(self) -> LineBasis:
        if not isinstance(self.basis, LineBasis):
            raise ValueError("this needs a polynomial of one variable")
        return self.basis

    def truncated(self, degree: int) -> "Polynomial":
        """The best polynomial of a lower degree."""
        if degree < self.degree and not self.is_nested:
            raise ValueError(
                f"this fit of degree {self.degree} does not hold the best one of degree {degree}; "
                "fit that degree"
            )
        basis = self.basis.truncated(degree)
        return replace(
            self,
            basis=basis,
            coefficients=self.coefficients[: basis.degrees.size],
            is_complete=self.is_complete and degree >= self.degree,
        )

    def moved(self, loc: float, scale: float) -> "Polynomial":
        """The polynomial q of one variable with q(loc + scale·x) = p(x)."""
        basis, interval = self.line_basis, self.interval
        return replace(
            self,
            basis=replace(basis, shift=loc + scale * basis.shift, unit=scale * basis.unit),
            interval=interval and (loc + scale * interval[0], loc + scale * interval[1]),
        )

    def __call__(self, x: ArrayLike) -> Floats:
        points = np.asarray(self._named_columns(x), dtype=float)
        return self.profile(points if self.direction is None else points @ self.direction)

    def _named_columns(self, x: Any) -> Any:
        if self.names is None or not hasattr(x, "columns"):
            return x
        columns = {str(column): column for column in x.columns}
        if missing := [name for name in self.names if name not in columns]:
            raise ValueError(
                f"the polynomial's variables are {', '.join(self.names)}, "
                f"and this frame has no column {missing[0]!r}"
            )
        return x[[columns[name] for name in self.names]]

    def profile(self, t: ArrayLike) -> Floats:
        """The values at t, which stands for x @ direction if there is a direction."""
        points = np.asarray(t, dtype=float)
        if self.is_on_line:
            return self.basis.combination(self.coefficients, points)[()]
        return self.basis.combination(np.asarray(self.coefficients), np.atleast_2d(points))

    def in_powers_of_y(self) -> arb_poly:
        """At flint's working precision, with the stored entries read as exact."""
        return self.line_basis.in_powers(self.coefficients)

    def export(
        self, basis: Any = "chebyshev", interval: Any = None, function: Any = None
    ) -> Exported:
        """`chebyshev` or `monomial` coefficients, and the largest error on an interval.

        `function` is needed only if the polynomial does not know what it approximates.
        """
        if (interval := self.interval if interval is None else interval) is None:
            raise ValueError("give the interval as (low, high)")
        return export(self, basis, interval, self.target if function is None else function)

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree}, with {len(self.coefficients):,} coefficients>"
