"""A polynomial: a basis and its coefficients."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot
from operator import attrgetter
from typing import Any

import numpy as np
from flint import arb_poly
from numpy.typing import ArrayLike

from harness.functions.coercion import as_function
from harness.measures import Measure
from harness.parameters import Floats, Integers
from harness.polynomials.basis import Basis
from harness.polynomials.chebyshev_algorithm import BallProjection
from harness.polynomials.conversion import symmetrised
from harness.polynomials.export import (
    BasisName,
    Convention,
    Exported,
    ExportWarning,
    check_export,
    checked_interval,
    export_line,
    export_several,
    in_convention,
    judged,
)
from harness.polynomials.line_basis import LineBasis
from harness.polynomials.origin import Origin
from harness.polynomials.product_basis import ProductBasis
from harness.polynomials.sobol import Sobol, from_expansion, under_gaussian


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
    target: Any = None
    """What it approximates: a function, or the points and labels of data."""
    is_nested: bool = True
    """Whether its first terms are the best polynomial of each lower degree, as they are in L²."""
    names: Sequence[str] | None = None
    """The names of its variables, by which it finds them in a data frame."""
    residual: float | None = None
    """Its distance from what it approximates, in the norm that it is best in."""
    origin: Origin = field(default_factory=Origin)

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
        dropped = np.array(self.coefficients[basis.degrees.size :], dtype=float)
        return replace(
            self,
            basis=basis,
            residual=None if self.residual is None else hypot(self.residual, *dropped),
            coefficients=self.coefficients[: basis.degrees.size],
            is_complete=self.is_complete and degree >= self.degree,
        )

    def under(
        self, measure: Measure, residual: float | None = None, label: str | None = None
    ) -> "Polynomial":
        """With what its export and its Sobol indices need to know of the measure.

        `label` is the column of the measure's file that it was fitted to, if any.
        """
        return replace(
            self,
            interval=measure.guard_interval() or self.interval,
            names=measure.coordinate_names(label) or self.names,
            residual=residual,
            origin=Origin.of(measure, label, is_in_forms=self.direction is not None),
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
        self,
        basis: BasisName = "chebyshev",
        interval: Any = None,
        function: Any = None,
        convention: Convention = "numpy",
    ) -> Exported:
        """`chebyshev`, `monomial` or `scaled` coefficients, and the largest error on an interval.

        `function` is needed only if the polynomial does not know what it approximates. An
        `ExportWarning` says when the coefficients are worse than the residual suggests.

        >>> square = Polynomial(LineBasis.monomial(2), [0, 0, 1])
        >>> square.export("chebyshev", (-1, 1)).coefficients.tolist()
        [0.5, 0.0, 0.5]
        """
        check_export(basis, convention, self.degree)
        if self.is_on_line:
            target = as_function(function) if isinstance(function, str) else function
            target = self.target if target is None else target
            intervals = self._intervals(interval)
            source = self.line_basis, self.coefficients
            cleaned = symmetrised(*source, self.interval or intervals[0], self.residual or 0.0)
            exported = export_line(*source, basis, intervals, target, cleaned)
        else:
            exported = export_several(self, self.degree, basis, *self._box(interval))
        # Without a residual, its last terms show how close it can be expected to come.
        floats = np.array(self.coefficients, dtype=float)
        residual = hypot(*floats[-2:]) if self.residual is None else self.residual
        size = hypot(*floats) if self.basis.is_orthonormal else 1.0
        exported = judged(exported, residual, size, self.origin.is_guarded or self.residual is None)
        for note in exported.warnings:
            warnings.warn(note, ExportWarning, stacklevel=2)
        return in_convention(exported, convention)

    def _intervals(self, interval: Any) -> list[tuple[float, float]]:
        """The interval asked for, or else its own less the gaps in the measure's support."""
        if interval is not None:
            return [checked_interval(interval)]
        if self.interval is None:
            raise ValueError("give the interval as (low, high)")
        low, high = checked_interval(self.interval)
        inner = [end for gap in self.origin.gaps if low <= gap[0] and gap[1] <= high for end in gap]
        return list(zip([low, *inner[1::2]], [*inner[::2], high], strict=True))

    def _box(self, interval: Any) -> tuple[Floats, Integers]:
        """Each coordinate's interval, by default its mean ± 2 deviations; and those that matter."""
        means, deviations = self.basis.spread()
        is_used: Any = deviations > 0
        if self.direction is not None:
            forms = np.asarray(self.direction)[:, : len(means)]
            inverse, is_used = np.linalg.pinv(forms), forms[:, is_used].any(axis=1)
            means = means @ inverse
            deviations = np.full(len(forms), np.linalg.norm(deviations[:, None] * inverse, 2))
        padding = (0, max((self.origin.dimension or 0) - len(means), 0))
        means, halves = np.pad(means, padding), np.pad(2 * deviations, padding)
        box = means[:, None] + np.outer(np.where(halves > 0, halves, 1 + abs(means)), [-1, 1])
        if interval is not None:
            box[:] = [checked_interval(each) for each in np.atleast_2d(interval)]
        return box, np.flatnonzero(is_used) if is_used.any() else np.zeros(1, dtype=np.int64)

    @cached_property
    def sobol(self) -> Sobol:
        """Its `mean`, `variance`, `first_order` and `total` indices under a product measure."""
        origin, basis = self.origin, self.basis
        if not origin.is_product or origin.dimension is None:
            raise ValueError("this needs a polynomial fitted under independent coordinates")
        forms = np.eye(1) if self.direction is None else np.array(self.direction, ndmin=1)
        forms = forms.reshape(len(forms), -1)
        if origin.gaussians is not None:
            means, deviations = np.transpose(origin.gaussians)
            scaled = forms * deviations[:, None]
            return under_gaussian(self.profile, self.degree, means @ forms, scaled)
        if isinstance(basis, LineBasis):
            basis = ProductBasis([0], [basis], basis.degrees[:, None])
        is_along_axes = np.count_nonzero(forms) == forms.shape[1] == forms.any(axis=1).sum()
        if not (isinstance(basis, ProductBasis) and basis.is_orthonormal and is_along_axes):
            raise ValueError("this needs a polynomial in the coordinates' orthonormal polynomials")
        variables = np.array(basis.variables)
        if self.direction is not None:
            variables = np.abs(forms).argmax(axis=0)[variables]
        exponents = np.zeros((len(basis.exponents), origin.dimension), dtype=np.int64)
        exponents[:, variables] = basis.exponents
        return from_expansion(np.array(self.coefficients, dtype=float), exponents)

    @property
    def mean(self) -> float:
        return self.sobol.mean

    @property
    def variance(self) -> float:
        return self.sobol.variance

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree}, with {len(self.coefficients):,} coefficients>"
