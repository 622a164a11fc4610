"""A polynomial: a basis and its coefficients."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import hypot, isfinite
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from harness.functions import Function, Target
from harness.functions.coercion import as_target
from harness.measures import Measure, Source, as_measure, marginal_laws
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
    with_scale_advice,
)
from harness.polynomials.line_basis import LineBasis
from harness.polynomials.origin import Origin
from harness.polynomials.sensitivity.expansion import Forms
from harness.polynomials.sensitivity.jacobi import Jacobi
from harness.polynomials.sensitivity.sobol import Sobol, from_expansion, under_gaussian
from harness.polynomials.targets import profile_along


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
    holdout_residual: float | None = None
    """Of a fit to a sample, the root mean square of its leave-one-out errors, if that is known."""
    is_relative: bool = False
    """Whether it was fitted for |f - p|/|f|, so that `residual` and its export are relative."""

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
        return self.placed(Source(as_measure(measure), label), residual)

    def placed(self, source: Source, residual: float | None) -> "Polynomial":
        return self._with_origin(source, residual)._with_laws(source.measure)

    def best_under(self, source: Source, residual: float, errors: Floats) -> "Polynomial":
        """`under`, for the best polynomial in L². `errors` are the residuals', by degree."""
        best = self._with_origin(source, residual)
        if not best.origin.is_product:
            return best
        # An upper estimate is within 100% of itself from the residual.
        known = np.nan_to_num(errors[: self.degree + 1], nan=1.0).tolist()
        best = replace(best, origin=replace(best.origin, residual_errors=known))
        forms = Forms.of(self.basis, self.direction, best.origin.dimension or 1)
        return best if forms.are_orthonormal_products else best._with_laws(source.measure)

    def _with_laws(self, measure: Measure) -> "Polynomial":
        marginals = marginal_laws(measure)
        if marginals is None or self.origin.gaussians is not None:
            return self
        return replace(self, origin=self.origin.with_laws(marginals, self.degree))

    def _with_origin(self, source: Source, residual: float | None) -> "Polynomial":
        return replace(
            self,
            interval=source.guard_interval() or self.interval,
            names=source.names() or self.names,
            residual=residual,
            origin=Origin.of(source, is_in_forms=self.direction is not None),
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
        missing = [name for name in self.names if name not in columns]
        if missing:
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
            intervals = self._intervals(interval)
            source = self.line_basis, self.coefficients
            noise = 0.0 if self.is_relative else self.residual or 0.0
            cleaned = symmetrised(*source, self.interval or intervals[0], noise)
            target = self._target(function)
            exported = export_line(*source, basis, intervals, target, cleaned, self.is_relative)
        else:
            exported = export_several(self, self.degree, basis, *self.box(interval))
        # Without a residual, its last terms show how close it can be expected to come.
        floats = np.array(self.coefficients, dtype=float)
        residual = hypot(*floats[-2:]) if self.residual is None else self.residual
        size = hypot(*floats) if self.basis.is_orthonormal and not self.is_relative else 1.0
        exported = judged(exported, residual, size, self.origin.is_guarded or self.residual is None)
        exported = with_scale_advice(in_convention(exported, convention))
        for note in exported.warnings:
            warnings.warn(note, ExportWarning, stacklevel=2)
        return exported

    def _target(self, function: Any) -> Any:
        """A function of one variable is the profile itself. A formula in x1, x2… is f."""
        if function is None:
            return self.target
        function = as_target(function) if isinstance(function, str) else function
        if isinstance(function, Target) and not isinstance(function, Function):
            raise ValueError("a largest error is against one function, and not a class or a column")
        if not isinstance(function, Function):
            return function
        function = function.with_names(self.names)
        tree = function.formula_tree()
        if tree is None or tree.variables <= {0}:
            return function
        return profile_along(function, self.direction)

    def _intervals(self, interval: Any) -> list[tuple[float, float]]:
        """The interval asked for, or else its own less the gaps in the measure's support."""
        if interval is not None:
            return [checked_interval(interval)]
        if self.interval is None:
            raise ValueError("give the interval as (low, high)")
        low, high = checked_interval(self.interval)
        inner = [end for gap in self.origin.gaps if low <= gap[0] and gap[1] <= high for end in gap]
        return list(zip([low, *inner[1::2]], [*inner[::2], high], strict=True))

    def box(self, interval: Any = None) -> tuple[Floats, Integers]:
        """Each coordinate's interval, by default its mean ± 2 deviations; and those that matter."""
        means, deviations = self.basis.spread()
        is_used: Any = deviations > 0
        if self.direction is not None:
            forms = np.asarray(self.direction)[:, : len(means)]
            is_used = forms[:, is_used].any(axis=1)
            means, deviations = _spread_behind(forms, means, deviations)
        padding = (0, max((self.origin.dimension or 0) - len(means), 0))
        means, halves = np.pad(means, padding), np.pad(2 * deviations, padding)
        box = means[:, None] + np.outer(np.where(halves > 0, halves, 1 + abs(means)), [-1, 1])
        if interval is not None:
            box[:] = [checked_interval(each) for each in np.atleast_2d(interval)]
        return box, np.flatnonzero(is_used) if is_used.any() else np.zeros(1, dtype=np.int64)

    @cached_property
    def sobol(self) -> Sobol:
        """Its `mean`, `variance` and indices under a product measure, with intervals for f's."""
        origin = self.origin
        if not origin.is_product or origin.dimension is None:
            raise ValueError(
                "this needs a measure with independent coordinates; give one with .under(measure)"
            )
        found = replace(self._indices(origin.dimension), holdout_residual=self.holdout_residual)
        if origin.fit_error is not None:
            return found.of_sample_fit(origin.fit_error)
        if self.residual is None or not isfinite(self.residual):
            return found.without_intervals("its distance from f under this measure is unknown")
        if origin.residual_errors is None:
            return found.without_intervals("its residual is not known to be a distance in L²")
        return found.of_projection(self.residual, origin.residual_errors[self.degree])

    def _indices(self, dimension: int) -> Sobol:
        origin = self.origin
        forms = Forms.of(self.basis, self.direction, dimension)
        if origin.gaussians is not None:
            means, deviations = np.transpose(origin.gaussians)
            scaled = forms.matrix * deviations[:, None]
            return under_gaussian(self.profile, self.degree, means @ forms.matrix, scaled)
        coefficients = np.array(self.coefficients, dtype=float)
        if origin.laws is not None:
            laws = [Jacobi(**law) for law in origin.laws]
            return from_expansion(*forms.expanded(coefficients, laws, origin.law_index))
        if not forms.are_orthonormal_products:
            raise ValueError("its file lacks the measure's polynomials; give .under(measure)")
        return from_expansion(coefficients, forms.exponents())

    @property
    def mean(self) -> float:
        return self.sobol.mean

    @property
    def variance(self) -> float:
        return self.sobol.variance

    def __repr__(self) -> str:
        return f"<Polynomial of degree {self.degree}, with {len(self.coefficients):,} coefficients>"


def _spread_behind(forms: Floats, means: Floats, deviations: Floats) -> tuple[Floats, Floats]:
    """The means and deviations of x, from those of x·forms.

    Fewer forms than coordinates do not tell them apart, so each then gets the widest deviation.
    """
    if len(forms) == len(means):
        inverse = np.linalg.inv(forms)
        return means @ inverse, np.linalg.norm(deviations[:, None] * inverse, axis=0)
    inverse = np.linalg.pinv(forms)
    return means @ inverse, np.full(len(forms), np.linalg.norm(deviations[:, None] * inverse, 2))
