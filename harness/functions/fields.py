"""A function of several variables, and the structure that it states."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from harness.formulas.guides import Guide
from harness.formulas.ties import as_decimal
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

if TYPE_CHECKING:
    from harness.functions.base import Function

OfPoints = Callable[[Floats], Floats]
"""From points, n by d, to n values."""

_MAX_SWITCHES = 16


class Complex(NamedTuple):
    """A factor with complex values."""

    real: "Function"
    imag: "Function"
    frequency: float | None = None
    """ω, if it is exp(iωx)."""

    def __call__(self, x: Floats) -> Any:
        return self.real(x) + 1j * self.imag(x)

    def stretched(self, factor: float) -> "Complex":
        frequency = self.frequency and self.frequency * factor
        return Complex(self.real.stretched(factor), self.imag.stretched(factor), frequency)


class Term(NamedTuple):
    """The real part of coefficient·Π_j factors[j](x_j), over some coordinates j, counted from 0."""

    coefficient: complex
    factors: "Mapping[int, Function | Complex]"


@dataclass(frozen=True)
class Field:
    """A function on R^d, with every random choice made. Each optional fact opens an exact route.

    >>> from harness.functions import Abs, Sign
    >>> product = Field.of_terms([Term(2.0, {0: Abs(), 1: Sign()})])
    >>> product.of_forms(np.array([[1.0, 1.0, 0.0], [0.0, 0.0, 1.0]])).evaluate(-np.ones((1, 3)))
    array([-4.])
    """

    evaluate: OfPoints
    variables: Sequence[int]
    """The coordinates that it depends on, counted from 0."""
    switches: Sequence[OfPoints] = ()
    """Functions of the points, one of which is zero wherever f has a kink or a jump."""
    polynomial_degree: int | None = None
    ridge: "tuple[Function, Floats] | None" = None
    """(g, u) with |u| = 1, if f(x) = g(⟨u,x⟩)."""
    subspace: "tuple[Field, Floats] | None" = None
    """(g, W), if f(x) = g(W·x) for a field g on R^k and k forms, the rows of W."""
    terms: Sequence[Term] | None = None
    """f as a sum of products of functions of one coordinate, if it is one."""
    radial: "Function | None" = None
    """g, if f(x) = g(Σ x_j²), with j over `variables`."""
    guides: Sequence[Guide] = ()
    """They lead to the places, other than the switches', where a part of f comes to life."""
    on_line: "Callable[[Floats, Floats], Function] | None" = None
    """From a point and a slope to t ↦ f(point + t·slope), with all that a formula states."""

    @classmethod
    def of_terms(cls, terms: Sequence[Term]) -> "Field":
        """The sum of these products."""

        def switch(j: int, kink: float) -> OfPoints:
            return lambda points: points[:, j] - kink

        pairs = [pair for term in terms for pair in term.factors.items()]
        kinks = {id(factor): factor for _, factor in pairs}
        found = {key: kinks_of(f.real if isinstance(f, tuple) else f) for key, f in kinks.items()}
        places = dict.fromkeys((j, kink) for j, factor in pairs for kink in found[id(factor)])
        variables = sorted({j for j, _ in pairs})
        switches = [switch(*place) for place in places]
        return cls(partial(sum_of_terms, terms), variables, switches, terms=terms)

    def pulled_back(self, matrix: Floats, offset: Floats | float = 0.0) -> "Field":
        """x ↦ f(matrix·x + offset). It states no forms and no factors."""

        def moved(points: Floats) -> Floats:
            return inner_products(points, matrix) + offset

        def composed(function: OfPoints) -> OfPoints:
            return lambda points: function(points @ matrix.T + offset)

        def on_line(point: Floats, slope: Floats) -> "Function":
            assert self.on_line is not None
            return self.on_line(moved(point[None])[0], inner_products(slope[None], matrix)[0])

        return Field(
            lambda points: self.evaluate(moved(points)),
            range(matrix.shape[1]),
            list(map(composed, self.switches)),
            self.polynomial_degree,
            guides=[guide.through(composed) for guide in self.guides],
            on_line=on_line if self.on_line else None,
        )

    def of_forms(self, forms: Floats) -> "Field":
        """x ↦ f(forms·x). A form that is 0 at a point is not rounded away from 0."""
        if self.subspace:
            profile, inner = self.subspace
            inner = inner_products(inner, forms.T)
            if not (self.ridge and (length := float(np.linalg.norm(inner)))):
                return profile.of_forms(inner)
            return self.ridge[0].stretched(length).along(inner[0] / length)
        used = forms[list(self.variables)]
        variables = np.flatnonzero(used.any(axis=0)).tolist()

        terms = None
        are_distinct_axes = len(variables) == len(used) and np.all(np.count_nonzero(used, 1) == 1)
        if self.terms is not None and are_distinct_axes:
            axis = np.abs(forms).argmax(axis=1).tolist()
            terms = [
                Term(c, {axis[j]: g.stretched(forms[j, axis[j]]) for j, g in factors.items()})
                for c, factors in self.terms
            ]
        return replace(
            self.pulled_back(forms), variables=variables, subspace=(self, forms), terms=terms
        )


def sum_of_terms(terms: Sequence[Term], points: Floats) -> Floats:
    """A factor is called once, on all the coordinates that have it in any term."""
    uses: dict[int, tuple[Function | Complex, dict[int, None]]] = {}
    for term in terms:
        for j, factor in term.factors.items():
            uses.setdefault(id(factor), (factor, {}))[1][j] = None
    tables = {
        key: dict(zip(columns, factor(points.T[list(columns)]), strict=True))
        for key, (factor, columns) in uses.items()
    }
    total = np.zeros(len(points))
    for coefficient, factors in terms:
        values = (tables[id(factor)][j] for j, factor in factors.items())
        total += np.real(prod(values, start=coefficient))
    return total


def kinks_of(function: "Function") -> list[float]:
    """The breakpoints nearest to 0, at which quadrature in several dimensions cuts."""
    found = function.breakpoints(np.sinh(np.linspace(-7, 7, 2001)))
    return sorted(map(float, found), key=abs)[:_MAX_SWITCHES]


def inner_products(points: Floats, forms: Floats, kinks: Sequence[float] = (0.0,)) -> Floats:
    """points·formsᵀ, with a kink's own value wherever only rounding is between them.

    The forms are themselves rounded, as 1/√d is, so nothing finer can be told from them.
    """
    values = points @ forms.T
    if (terms := np.count_nonzero(forms, axis=1).max(initial=0)) < 2 or not values.size:
        return values
    share, sizes = (terms + 2) * EPSILON, np.abs(forms.T)
    largest = share * max(points.max(), -points.min()) * sizes.sum(axis=0)
    for kink in kinks:
        rows = np.flatnonzero((np.abs(values - kink) <= largest).any(axis=1))
        is_tie = np.abs(values[rows] - kink) <= share * (np.abs(points[rows]) @ sizes)
        values[rows] = np.where(is_tie, kink, values[rows])
    return values


def ridge_values(
    points: Floats, u: Floats, kinks: Sequence[float], stated: Floats | None
) -> Floats:
    """⟨u,x⟩. If u is a multiple of the `stated` numbers, they decide exactly where it is 0."""
    values = inner_products(points, u[None], kinks)[:, 0]
    if stated is None or stated.size != u.size or not (rows := np.flatnonzero(values == 0)).size:
        return values
    ties, factor = points[rows], u[np.argmax(np.abs(u))] / stated[np.argmax(np.abs(u))]
    if not np.allclose(factor * stated, u, rtol=8 * EPSILON, atol=0):
        return values
    are_integers = np.all(ties == np.rint(ties)) and np.all(stated == np.rint(stated))
    if not (are_integers and (np.abs(ties) @ np.abs(stated)).max() < 2**53):
        distinct, index = np.unique(ties, return_inverse=True)
        exact = np.frompyfunc(as_decimal, 1, 1)
        ties, stated = exact(distinct)[index.reshape(ties.shape)], exact(stated)
    values[rows] = factor * np.array(ties @ stated, dtype=float)
    return values
