"""What every function provides."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from flint import acb, arb, fmpq_poly
from pydantic import AfterValidator

from harness.formulas import Node, Piecewise, enclose
from harness.formulas.guides import Guide, guides
from harness.formulas.structure import in_x
from harness.formulas.ties import decide_ties
from harness.functions.fields import Field, OfPoints, Term, kinks_of, ridge_values
from harness.functions.labels import Labels
from harness.functions.spectra import (
    Spectrum,
    is_moderate,
    piecewise_derivative_bound,
    piecewise_spectrum,
)
from harness.measures import Measure, Source
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import rational
from harness.parameters import Floats, Parameters


def _nonzero(vector: tuple[float, ...]) -> tuple[float, ...]:
    if not any(vector):
        raise ValueError("a direction needs an entry other than 0")
    return vector


Direction = (
    Literal["axis", "diagonal", "random"] | Annotated[tuple[float, ...], AfterValidator(_nonzero)]
)


class Function(Parameters):
    """A function of one variable. In several dimensions it acts on ⟨u,x⟩.

    A subclass needs only `__call__`. Each other fact that it states buys speed or digits.
    A function of several variables overrides `field` instead.

    >>> class Square(Function):
    ...     def __call__(self, x):
    ...         return x * x
    >>> Square(direction=[3, 4]).field(2).evaluate(np.array([[5.0, 0.0]]))
    array([9.])
    """

    direction: Direction = "axis"

    parity: ClassVar[Literal["even", "odd"] | None] = None
    knows_breakpoints: ClassVar[bool] = True
    """False if `breakpoints` searches its grid, so that a denser one may show more."""
    has_neighbours: ClassVar[bool] = True
    """False if f exists only at the measure's atoms, as labels do."""
    is_random: ClassVar[bool] = False
    """True if `field` draws from its seed whatever the direction is."""
    is_class: ClassVar[bool] = False
    """True for a class of functions, whose residual is the worst of its members'."""

    @property
    def label_column(self) -> str | None:
        """The name of a column of the measure's file, if f is the labels in it."""
        return None

    def with_names(self, names: Sequence[str] | None) -> Self:
        """This function on coordinates with these names, which a formula may use."""
        return self

    def counted(self) -> tuple[Self, Callable[[], int | None]]:
        """This function, and a reading of how many points its Python callable has had, if any."""
        return self, lambda: None

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        """How a learning problem labels its points. By default the label is f(x)."""
        return Labels()

    def member(self) -> "tuple[Function, str] | None":
        """For a class of functions, the member that learning plants, and its description."""
        return None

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

    def stretched(self, factor: float) -> "Function":
        """x ↦ f(factor·x), for a factor other than 0."""
        # The length of a unit vector comes out a few roundings from 1.
        is_one = abs(factor - 1) <= 4 * EPSILON
        return self if is_one else _Stretched(base=self, factor=float(factor))

    def unit_vector(self, dimension: int, seed: int = 0) -> Floats:
        """The direction u, of length 1."""
        if isinstance(self.direction, tuple):
            if len(self.direction) != dimension:
                raise ValueError(
                    f"the direction has {len(self.direction)} entries, but the measure has "
                    f"dimension {dimension}; set measure.dim={len(self.direction)}"
                )
            vector = np.ldexp(self.direction, -np.frexp(np.abs(self.direction).max())[1])
        elif dimension == 1 or self.direction == "axis":
            return np.eye(1, dimension)[0]
        elif self.direction == "diagonal":
            return np.full(dimension, dimension**-0.5)
        else:
            vector = np.random.default_rng(seed).standard_normal(dimension)
        return vector / np.linalg.norm(vector)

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


class _Stretched(Function):
    """base(factor·x)."""

    base: Function
    factor: float

    knows_breakpoints = False

    def __call__(self, x: Floats) -> Floats:
        return self.base(self.factor * x)

    def ball(self, x: arb) -> arb:
        return self.base.ball(self.factor * x)

    @property
    def has_balls(self) -> bool:
        return self.base.has_balls

    def formula_tree(self) -> Node | None:
        def stretch(node: Node) -> Node:
            if node.name == "variable":
                return Node("*", (Node("number", value=self.factor), node))
            return replace(node, arguments=tuple(map(stretch, node.arguments)))

        return (tree := self.base.formula_tree()) and stretch(tree)

    def log_abs(self, x: Floats) -> Floats:
        return self.base.log_abs(self.factor * x)

    def signs(self, x: Floats) -> Floats:
        return self.base.signs(self.factor * x)

    def breakpoints(self, grid: Floats) -> Floats:
        return np.sort(np.divide(self.base.breakpoints(np.sort(self.factor * grid)), self.factor))

    def pieces(self) -> Piecewise | None:
        if (pieces := self.base.pieces()) is None:
            return None
        factor, step = rational(self.factor), 1 if self.factor > 0 else -1
        return Piecewise(
            tuple(at / factor for at in pieces.breaks)[::step],
            tuple(each(fmpq_poly([0, factor])) for each in pieces.polynomials)[::step],
        )

    def polynomial_degree(self) -> int | None:
        return self.base.polynomial_degree()

    def frequency(self) -> float | None:
        return (frequency := self.base.frequency()) and frequency * self.factor

    def spectrum(self) -> Spectrum | None:
        return (spectrum := self.base.spectrum()) and spectrum.moved(stretch=self.factor)

    def derivative_bound(self) -> tuple[int, float] | None:
        bound = self.base.derivative_bound()
        return bound and (bound[0], bound[1] * abs(self.factor) ** bound[0])

    def smoothing(self) -> float | None:
        return (sigma := self.base.smoothing()) and sigma / abs(self.factor)
