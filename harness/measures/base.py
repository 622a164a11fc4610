"""A measure on R^d: its dimension, its samples and its structure.

A structure is stated in other measures, and a list for `scale` makes one, so those are here too.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, ClassVar, Self

import numpy as np
import pydantic
from flint import arb
from pydantic import PositiveFloat

from harness.measures import joint, nodes
from harness.measures.joint import Balls, as_balls
from harness.measures.parts import Component
from harness.measures.placement import Placed
from harness.measures.structure import Marginals, PointMasses
from harness.numerics.balls import working_precision
from harness.parameters import Floats, Integers

MAX_MATRIX_SIDE = 4096
_COVARIANCE_BITS = 512
"""Room for a mean that is far larger than the deviation."""

Integrator = Callable[["Measure", int], list[arb]]
"""(law, count) → E Z^k for k < count, for a law on the line with no closed form."""


@dataclass(frozen=True, eq=False)
class LinearImage:
    """X = matrix·Y + offset, with Y from `base`."""

    base: "Measure"
    matrix: Floats
    """d by the dimension of the base. It may be singular."""
    offset: Floats


@dataclass(frozen=True, eq=False)
class Radial:
    """X = centre + R·U, with U uniform on the unit sphere and independent of R."""

    centre: Floats
    squared_radius: "Measure"
    """The law of R²."""
    variance: "Measure | None" = None
    """The law of W, if X is also centre + √W·G for a standard Gaussian G."""


@dataclass(frozen=True)
class Reduction:
    """The law of T = basis·X, for orthonormal rows."""

    measure: "Measure"
    is_exact: bool
    """Every g(T) has the same residuals under both. Otherwise these are only upper bounds."""


@dataclass(frozen=True)
class Chart:
    """A measure on R^d, or a share of one, as the image of independent coordinates."""

    axes: Sequence["Measure"]
    to_points: Callable[[Floats], Floats]
    """From coordinates, n by len(axes), to points, n by d."""
    degrees: Sequence[int]
    """For each axis, a degree that holds the polynomials in x of the degree asked for."""
    share: float = 1.0

    def then(self, move: Callable[[Floats], Floats], share: float = 1.0) -> "Chart":
        """For the image under an affine map, with this share of its mass."""
        return replace(self, to_points=lambda t: move(self.to_points(t)), share=share * self.share)


class Measure(Placed):
    """The law of X = loc + scale·Z on R^d.

    A subclass needs a false `is_product` and `sample`. If its coordinates are independent copies it
    is a `Law`, and needs `decompose` and `draw`. Each other fact that it states buys speed or a
    proof. Facts are about Z unless they say X, and balls are at flint's working precision.

    `unit_variance` gives each coordinate of Z variance 1, and a list for `loc` or `scale` gives
    one to each coordinate. A subclass need not know of either: see `canonical`.

    >>> from harness.measures import Laplace
    >>> Laplace(scale=[1, 2, 3], unit_variance=True).sample(5, rng=0).shape
    (5, 3)
    """

    facts_of_x: ClassVar[tuple[str, ...]] = (
        *("dimension", "is_product", "symmetric", "moment_limit", "sample", "standard", "moved"),
        *("marginals", "mixture", "point_masses", "linear_image", "radial"),
        *("projection", "on_subspace", "joint_moments", "charts"),
    )
    facts_of_z: ClassVar[tuple[str, ...]] = (
        *("decompose", "draw", "log_density", "ends", "breakpoints", "peak", "moment_centre"),
        *("moments", "enclosed_moments", "upper_moments", "tail_moments", "recurrence"),
        *("characteristic", "stated_tails", "log_mgf", "largest_density", "wave_residual"),
    )

    def __init__(self, *positional: Any, **named: Any) -> None:
        super().__init__(*positional, **named)
        if not self.needs_file:
            self.canonical()  # refuses parameters that stand for no measure

    @pydantic.model_validator(mode="wrap")
    @classmethod
    def _as_parameter(cls, value: Any, validate: Callable[[Any], Any]) -> Any:
        """A parameter of this type, as of a task, holds the canonical form."""
        if isinstance(value, cls) and not value.needs_file and isinstance(value.canonical(), cls):
            value = value.canonical()
        return validate(value)

    def canonical(self) -> "Measure":
        """The same measure, with numbers for `loc` and `scale` and a false `unit_variance`.

        >>> from harness.measures import Laplace
        >>> Laplace(unit_variance=True).canonical()
        Laplace(scale=0.7071067811865475)
        """
        return self._other_form or self

    @cached_property
    def _other_form(self) -> "Measure | None":
        if self.needs_file:
            return None
        if not self.is_plainly_placed:
            return placed_like(self, self.unplaced())
        simpler = self._simpler_form()
        return simpler and simpler.canonical()

    def _simpler_form(self) -> "Measure | None":
        """A measure of another class, if this one is only a way to spell it."""
        return None

    @property
    def needs_file(self) -> bool:
        """Whether it is a `Dataset`, whose dimension depends on the column that labels it."""
        return False

    def coordinate_names(self) -> Sequence[str] | None:
        """What a formula may call the coordinates, besides x1, x2…"""
        return None

    def describe(self) -> str:
        """What the user should be told before a run."""
        if self.unit_variance and np.any(np.not_equal(self.scale, 1)):
            return "unit_variance comes before scale, which is therefore the standard deviation"
        return ""

    @property
    def dimension(self) -> int:
        """The number of coordinates of X: `dim`, unless data or components fix it."""
        return self.dim

    @property
    def is_product(self) -> bool:
        """Whether the coordinates are independent, with one law."""
        return True

    @property
    def symmetric(self) -> bool:
        """Whether -Z is known to have the law of Z."""
        return False

    @property
    def moment_limit(self) -> float:
        """E|Z|^p is finite exactly when p is below this."""
        return inf

    def decompose(self) -> Sequence[Component]:
        """If it `is_product`, the densities and atoms of one coordinate of Z."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """If it `is_product`, independent copies of one coordinate of Z."""
        raise NotImplementedError

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        """If it `is_product`, E Z^k for k < count, at any cost: by `integrate`, if need be."""
        if integrate is None:
            raise ValueError(f"the moments of {self!r} have no closed form")
        return integrate(self.with_dim(1).standard(), count)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        """Independent copies of X, as a `count` by `dimension` array."""
        z = self.draw(np.random.default_rng(rng), count * self.dim)
        return self.loc + self.scale * np.asarray(z, dtype=float).reshape(count, self.dim)

    def with_dim(self, dim: int) -> Self:
        """This measure as if that `dim` had been given, which for a sphere makes no copies."""
        return self if dim == self.dimension else self.model_copy(update={"dim": dim})

    def standard(self) -> Self:
        """The law of Z."""
        return self.unplaced()

    def moved(self, loc: float | Floats = 0.0, scale: float | Floats = 1.0) -> "Measure":
        """The law of loc + scale·X. Each is a number, or has one for each coordinate."""
        if np.ptp(loc) or np.ptp(scale):
            locs, scales = (np.broadcast_to(each, self.dimension) for each in (loc, scale))
            return Rescaled(self, locs.tolist(), scales.tolist())
        loc, scale = float(np.max(loc)), float(np.max(scale))
        if (loc, scale) == (0, 1):
            return self
        return self.model_copy(update={"loc": loc + scale * self.loc, "scale": scale * self.scale})

    # The structure of X. Each of these is None where it does not hold, or is not known.

    def marginals(self) -> "Marginals[Measure] | None":
        """The laws of the coordinates, if they are independent."""
        if not self.is_product:
            return None
        return Marginals((self.with_dim(1),), np.zeros(self.dimension, dtype=np.int64))

    def mixture(self) -> Sequence[tuple[float, "Measure"]] | None:
        """(weight, measure) pairs, if all of X is drawn from one. The weights have any sum."""
        return None

    def point_masses(self) -> PointMasses | None:
        """If there are finitely many. Independent copies list them in their `marginals`."""
        return None

    def linear_image(self) -> LinearImage | None:
        """If X is an affine map of another measure."""
        return None

    def radial(self) -> Radial | None:
        """If X is invariant under the rotations about a point."""
        return None

    def projection(self, direction: Floats) -> "Measure | None":
        """The law of ⟨u,X⟩ for a unit vector. It bounds the residuals of g(⟨u,x⟩) from above."""
        return None

    def on_subspace(self, basis: Floats) -> Reduction | None:
        """The law of basis·X, for k orthonormal rows, and whether it has the same residuals."""
        return None

    def joint_moments(
        self, monomials: Integers, centre: Any = None, integrate: Integrator | None = None
    ) -> Balls | None:
        """E Π (X - centre) over each sorted row of variables: (0, 0, 3) stands for x₁²·x₄.

        They follow from any of the structures above.
        """
        centre = as_balls(np.zeros(self.dimension) if centre is None else centre)
        # Through Z, whose facts have not been rounded by a move.
        centre_of_z = (centre - arb(self.loc)) / arb(self.scale)
        table = _moments_from_structure(self.standard(), monomials, centre_of_z, integrate)
        return None if table is None else table * arb(self.scale) ** monomials.shape[1]

    def charts(self, degree: int) -> Sequence[Chart] | None:
        """X as an image of independent coordinates, for quadrature in a few dimensions."""
        marginals = self.marginals()
        if marginals is None:
            return None
        return [Chart(list(marginals), lambda points: points, [degree] * len(marginals))]


class Rescaled(Measure):
    """A measure with a `loc` and a `scale` for each coordinate, which a list for either gives."""

    base: pydantic.SerializeAsAny[Measure]
    locs: tuple[float, ...]
    scales: tuple[PositiveFloat, ...]

    def placement(self) -> tuple[Floats, Floats]:
        """X is the first of these, plus the second times the base."""
        return self.loc + self.scale * np.array(self.locs), self.scale * np.array(self.scales)

    def _placed(self, points: Floats) -> Floats:
        locs, scales = self.placement()
        return locs + scales * points

    @property
    def dimension(self) -> int:
        return len(self.locs)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return is_symmetric_about_0(self.base) and not any(self.locs)

    @property
    def moment_limit(self) -> float:
        return self.base.moment_limit

    def coordinate_names(self) -> Sequence[str] | None:
        return self.base.coordinate_names()

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self._placed(self.base.sample(count, rng))

    def marginals(self) -> Marginals[Measure] | None:
        unmoved = self.base.marginals()
        if unmoved is None:
            return None
        moves = np.column_stack([unmoved.index, *self.placement()])
        moves, index = np.unique(moves, axis=0, return_inverse=True)
        laws = (unmoved.laws[int(law)].moved(loc, scale) for law, loc, scale in moves.tolist())
        return Marginals(tuple(laws), index.ravel())

    def mixture(self) -> Sequence[tuple[float, Measure]] | None:
        members = self.base.mixture()
        return members and [(weight, each.moved(*self.placement())) for weight, each in members]

    def point_masses(self) -> PointMasses | None:
        masses = self.base.point_masses()
        return masses and replace(masses, points=self._placed(masses.points))

    def linear_image(self) -> LinearImage | None:
        locs, scales = self.placement()
        image = self.base.linear_image()
        if image:
            matrix = scales[:, None] * image.matrix
            return LinearImage(image.base, matrix, self._placed(image.offset))
        if locs.size > MAX_MATRIX_SIDE:
            return None
        return LinearImage(self.base, np.diag(scales), locs)

    def radial(self) -> Radial | None:
        locs, scales = self.placement()
        radial = None if np.ptp(scales) else self.base.moved(0, scales).radial()
        return radial and replace(radial, centre=radial.centre + locs)

    def joint_moments(
        self, monomials: Integers, centre: Any = None, integrate: Integrator | None = None
    ) -> Balls | None:
        scales = as_balls(self.scales) * arb(self.scale)
        locs = as_balls(self.locs) * arb(self.scale) + arb(self.loc)
        centre_of_base = (-locs if centre is None else as_balls(centre) - locs) / scales
        table = self.base.joint_moments(monomials, centre_of_base, integrate)
        return None if table is None else table * scales[monomials].prod(axis=1)

    def charts(self, degree: int) -> Sequence[Chart] | None:
        if self.base.marginals():
            return super().charts(degree)
        charts = self.base.charts(degree)
        return charts and [chart.then(self._placed) for chart in charts]


def is_symmetric_about_0(measure: Measure) -> bool:
    return measure.symmetric and measure.canonical().loc == 0


def placed_like(given: Placed, unplaced: Measure) -> Measure:
    """The canonical form of a measure with another's `loc`, `scale` and `unit_variance`."""
    lengths = {np.size(each) for each in (given.loc, given.scale) if np.ndim(each)}
    if lengths and unplaced.dimension == 1:
        unplaced = unplaced.with_dim(max(lengths))
    wrong = lengths - {unplaced.dimension}
    if wrong:
        raise ValueError(
            f"a list for loc or scale needs one number for each of the {unplaced.dimension} "
            f"coordinates, but has {min(wrong)}"
        )
    if not given.unit_variance:
        return unplaced.moved(given.loc, given.scale)
    spreads = deviations(unplaced)
    if not spreads.all():
        raise ValueError(
            f"coordinate {np.argmin(spreads) + 1} is constant, so no scale gives it "
            "variance 1; leave it out, or unit_variance"
        )
    return unplaced.moved(given.loc, np.divide(given.scale, spreads))


def deviations(measure: Measure) -> Floats:
    """The standard deviation of each coordinate."""
    masses = measure.point_masses()
    if masses:
        centred = masses.points - masses.points[0]
        centred -= np.average(centred, 0, masses.weights)
        return np.sqrt(np.average(centred**2, 0, masses.weights))
    marginals = measure.marginals()
    if marginals and measure.dimension > 1:
        return np.concatenate([deviations(law) for law in marginals.laws])[marginals.index]
    # Under rotation invariance, the first coordinate stands for all.
    variables = np.arange(1 if measure.radial() else measure.dimension)
    return np.resize(covariances(measure, variables, variables) ** 0.5, measure.dimension)


def covariances(measure: Measure, rows: Integers, columns: Integers) -> Floats:
    """Those entries of the covariance matrix, each with row ≤ column."""
    if measure.moment_limit <= 2:
        raise ValueError(f"the variance of {measure!r} is infinite; set scale instead")

    def integrate(law: Measure, count: int) -> list[arb]:
        return nodes.moments_for_variance(law.decompose())[:count]

    with working_precision(_COVARIANCE_BITS):
        means = measure.joint_moments(np.arange(columns.max() + 1)[:, None], None, integrate)
        products = measure.joint_moments(np.column_stack([rows, columns]), None, integrate)
        if means is None or products is None:
            raise ValueError(f"{measure!r} states no joint moments, so its variance is not known")
        return (products - means[rows] * means[columns]).astype(float)


def _moments_from_structure(
    measure: Measure, monomials: Integers, centre: Balls, integrate: Integrator | None
) -> Balls | None:
    """E Π (X - centre), from the first fact that decides it."""
    degree = monomials.shape[1]
    marginals = measure.marginals()
    if marginals:
        laws = [law.canonical() for law in marginals.laws]
        of_z = [(law.enclosed_moments(degree + 1, integrate), law.loc, law.scale) for law in laws]
        return joint.of_marginals(Marginals(tuple(of_z), marginals.index), monomials, centre)
    members = measure.mixture()
    if members:
        total: Any = 0
        for weight, member in members:
            table = member.joint_moments(monomials, centre, integrate)
            if table is None:
                return None
            total = total + table * arb(weight)
        return total / sum(arb(weight) for weight, _ in members)
    masses = measure.point_masses()
    if masses:
        return joint.of_points(masses, monomials, centre)
    radial = measure.radial()
    if radial:
        law = radial.squared_radius.canonical()
        standard = law.enclosed_moments(degree // 2 + 1, integrate)
        radii = joint.placed_moments(standard, arb(law.loc), arb(law.scale))
        return joint.of_radius(radii, as_balls(radial.centre) - centre, monomials)
    image = measure.linear_image()
    if image:
        return joint.of_image(
            lambda rows: image.base.joint_moments(rows, None, integrate),
            as_balls(image.matrix),
            as_balls(image.offset) - centre,
            monomials,
        )
    return None
