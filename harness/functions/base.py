"""A function of one variable, and one of several. Each states its structure in the other."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import prod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from flint import acb, arb, fmpq_poly

from harness.formulas import Node, Piecewise, enclose
from harness.formulas.guides import Guide, guides
from harness.formulas.structure import in_x
from harness.formulas.ties import decide_ties
from harness.functions.forms import inner_products, ridge_values
from harness.functions.spectra import (
    Spectrum,
    is_moderate,
    piecewise_derivative_bound,
    piecewise_spectrum,
)
from harness.functions.target import Target
from harness.measures import Measure, Source
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import rational
from harness.parameters import Floats, OfPoints

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from harness.figures import Size, Style

_MAX_SWITCHES = 16
_PLOTTED_POINTS = 1001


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
            length = float(np.linalg.norm(inner))
            if not (self.ridge and length):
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


@dataclass(frozen=True)
class RandomLabels:
    """The law of a label that is random given x, with the mean f(x). Each takes n by d points."""

    draw: Callable[[Floats, np.random.Generator], Floats]
    variance: Callable[[Floats], Floats]
    has_null: bool = False
    """Whether a learner is also to tell these labels from symmetric ones independent of x."""
    null_variance: float | None = None
    """Their variance, if these labels are that null."""


@dataclass(frozen=True)
class Labels:
    """With nothing stated, the label of x is f(x). Each callable takes n by d points."""

    are_signs: bool = False
    """True if f is ±1 everywhere. Otherwise learning looks at its values."""
    distances: Callable[[Floats], Floats] | None = None
    """To the boundary between the two labels, for `noise_kind`."""
    place: Callable[[Floats], Floats] | None = None
    """Moves the measure's points before they are labelled, as a margin needs."""
    smoothed: Callable[[float], Field] | None = None
    """From σ to x ↦ E f(x + σZ), where f is ±1 and that has a closed form."""
    random: RandomLabels | None = None
    hidden: Field | None = None
    """The planted function, if it is not f. The labels are then ±1, with the mean f(x)."""


class Function(Target):
    """A function of one variable. In several dimensions it acts on ⟨u,x⟩.

    A subclass needs only `__call__`. Each other fact that it states buys speed or digits.
    A function of several variables overrides `field` instead.

    >>> class Square(Function):
    ...     def __call__(self, x):
    ...         return x * x
    >>> Square(direction=[3, 4]).field(2).evaluate(np.array([[5.0, 0.0]]))
    array([9.])
    """

    parity: ClassVar[Literal["even", "odd"] | None] = None
    knows_breakpoints: ClassVar[bool] = True
    """False if `breakpoints` searches its grid, so that a denser one may show more."""
    has_neighbours: ClassVar[bool] = True
    """False if f exists only at the measure's atoms, as labels do."""
    depends_on_measure: ClassVar[bool] = False
    """True if `field_under` gives each measure a function of its own."""

    def with_names(self, names: Sequence[str] | None) -> Self:
        """This function on coordinates with these names, which a formula may use."""
        return self

    def counted(self) -> tuple[Self, Callable[[], int | None]]:
        """This function, and a reading of how many points its Python callable has had, if any."""
        return self, lambda: None

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        """How a learning problem labels its points. By default the label is f(x)."""
        return Labels()

    def __call__(self, x: Floats) -> Floats:
        """f at every entry of an array of any shape."""
        raise NotImplementedError(f"{type(self).__name__} is not a function of one variable")

    def ball(self, x: arb) -> arb:
        """An enclosure of f(x) at flint's working precision. Deep precision needs it."""
        raise NotImplementedError

    @property
    def has_balls(self) -> bool:
        return type(self).ball is not Function.ball

    def formula_tree(self) -> Node | None:
        """f as a formula in x, from `formulas.parse`. With it no narrow feature can go unseen."""
        return None

    def enclosure(self, box: acb) -> acb:
        """f's values on a complex box about the real line; not finite unless f is analytic there.

        Between kinks, it is the piece at the box's centre that is continued.
        """
        tree = self.formula_tree()
        return acb(arb.nan()) if tree is None else enclose(tree, box)

    @property
    def has_enclosure(self) -> bool:
        return self.formula_tree() is not None

    def noise(self) -> float:
        """An absolute error of its values, beyond their own rounding. Every residual has it too."""
        return 0.0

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
        pieces = self._plain_pieces()
        return piecewise_spectrum(pieces) if pieces else None

    def derivative_bound(self) -> tuple[int, float] | None:
        pieces = self._plain_pieces()
        return piecewise_derivative_bound(pieces) if pieces else None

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

    def stretched(self, factor: float) -> "Function":
        """x ↦ f(factor·x), for a factor other than 0."""
        # The length of a unit vector comes out a few roundings from 1.
        is_one = abs(factor - 1) <= 4 * EPSILON
        return self if is_one else _Moved(base=self, factor=float(factor))

    def shifted(self, shift: float) -> "Function":
        """x ↦ f(x - shift)."""
        return _Moved(base=self, shift=float(shift)) if shift else self

    def plot(
        self,
        low: float = -4.0,
        high: float = 4.0,
        ax: "Axes | None" = None,
        size: "Size" = None,
        style: "Style" = None,
        label: str = "",
    ) -> "Axes":
        """f from `low` to `high`. Calls on one `ax` overlay, each under its `label`."""
        from harness.figures import Axis, Curve, Panel

        x = np.linspace(low, high, _PLOTTED_POINTS)
        return Panel([Curve(x, self(x), label)], Axis("x"), Axis("f(x)")).plot(ax, size, style)

    def field(self, dimension: int, seed: int = 0) -> Field:
        """This function on R^dimension."""
        return self.along(self.unit_vector(dimension, seed))

    def field_under(self, source: Source, seed: int = 0) -> Field:
        """This function on a measure's coordinates, whose names a formula may use."""
        return self.with_names(source.names()).field(source.measure.dimension, seed)

    def along(self, u: Floats) -> Field:
        """x ↦ f(⟨u,x⟩), for a unit vector u."""
        variables = np.flatnonzero(u).tolist()
        if len(variables) == 1 and u[variables[0]] < 0:
            return self.stretched(-1).along(np.abs(u))
        kinks = kinks_of(self) if u.size > 1 else []
        degree, tree = self.polynomial_degree(), self.formula_tree()
        of_profile = guides(in_x(tree)) if tree and u.size > 1 else []
        stated = np.array(self.direction) if isinstance(self.direction, tuple) else None

        def of_form(t: Floats) -> Floats:
            values = self(t)
            return (
                decide_ties(tree, dict.fromkeys([0, *tree.variables], t), values)
                if tree
                else values
            )

        def switch(form: Floats, kink: float) -> OfPoints:
            return lambda points: points @ form - kink

        def guides_along(form: Floats) -> list[Guide]:
            return [_along(form, guide) for guide in of_profile]

        profile = Field(
            lambda t: of_form(t[:, 0]),
            [0],
            [switch(np.ones(1), kink) for kink in kinks],
            degree,
            terms=[Term(1.0, {0: self})],
            guides=guides_along(np.ones(1)),
        )
        return Field(
            lambda points: of_form(ridge_values(points, u, kinks, stated)),
            variables,
            [switch(u, kink) for kink in kinks],
            degree,
            ridge=(self, u),
            subspace=(profile, u[None]),
            terms=[Term(1.0, {variables[0]: self})] if len(variables) == 1 else None,
            guides=guides_along(u),
        )


def _along(form: Floats, guide: Guide) -> Guide:
    return guide.through(lambda height: lambda points: height({0: points @ form}))


class _Moved(Function):
    """base(factor·(x - shift))."""

    base: Function
    factor: float = 1.0
    shift: float = 0.0

    @property
    def knows_breakpoints(self) -> bool:  # type: ignore[override]
        return self.base.knows_breakpoints

    def _inner(self, x: Any) -> Any:
        return self.factor * (x - self.shift)

    def __call__(self, x: Floats) -> Floats:
        return self.base(self._inner(x))

    def ball(self, x: arb) -> arb:
        return self.base.ball(self._inner(x))

    @property
    def has_balls(self) -> bool:
        return self.base.has_balls

    def formula_tree(self) -> Node | None:
        def move(node: Node) -> Node:
            if node.name != "variable":
                return replace(node, arguments=tuple(map(move, node.arguments)))
            if self.shift:
                node = Node("-", (node, Node("number", value=self.shift)))
            return Node("*", (Node("number", value=self.factor), node))

        tree = self.base.formula_tree()
        return tree and move(tree)

    def log_abs(self, x: Floats) -> Floats:
        return self.base.log_abs(self._inner(x))

    def signs(self, x: Floats) -> Floats:
        return self.base.signs(self._inner(x))

    def breakpoints(self, grid: Floats) -> Floats:
        found = self.base.breakpoints(np.sort(self._inner(grid)))
        return np.sort(np.divide(found, self.factor)) + self.shift

    def pieces(self) -> Piecewise | None:
        pieces = self.base.pieces()
        if pieces is None:
            return None
        factor, shift = rational(self.factor), rational(self.shift)
        inner, step = fmpq_poly([-factor * shift, factor]), 1 if self.factor > 0 else -1
        return Piecewise(
            tuple(at / factor + shift for at in pieces.breaks)[::step],
            tuple(each(inner) for each in pieces.polynomials)[::step],
        )

    def polynomial_degree(self) -> int | None:
        return self.base.polynomial_degree()

    def frequency(self) -> float | None:
        frequency = None if self.shift else self.base.frequency()
        return frequency and frequency * self.factor

    def spectrum(self) -> Spectrum | None:
        spectrum = self.base.spectrum()
        return spectrum and spectrum.moved(stretch=self.factor)

    def derivative_bound(self) -> tuple[int, float] | None:
        bound = self.base.derivative_bound()
        return bound and (bound[0], bound[1] * abs(self.factor) ** bound[0])

    def smoothing(self) -> float | None:
        sigma = self.base.smoothing()
        return sigma and sigma / abs(self.factor)

    def smoothed_height(self) -> float:
        return self.base.smoothed_height()

    def noise(self) -> float:
        return self.base.noise()
