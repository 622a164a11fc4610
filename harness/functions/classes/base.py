"""A class of functions is a unit ball under a linear map. There is a base for each kind of ball."""

from collections.abc import Sequence
from functools import partial
from math import inf
from typing import ClassVar, Literal, NamedTuple

from harness.functions.base import Function
from harness.functions.classes.bulk import Bulk
from harness.functions.classes.members import Combination, Signs
from harness.functions.target import Direction, Target
from harness.parameters import Floats


class FunctionClass(Target):
    """A class of functions of ⟨u,x⟩: for every unit vector u, or for the `direction` given."""

    direction: Direction | Literal["all"] = "all"  # type: ignore[assignment]

    is_shift_invariant: ClassVar[bool] = False
    """Whether f(x - t) is a member if f is. Positions are then measured from μ's middle."""
    is_mirror_closed: ClassVar[bool] = False
    """Whether the members along -u are no worse than those along u."""
    is_shrinkable: ClassVar[bool] = False
    """Whether f(s·x), for 0 < s < 1, is an average of members if f is a member."""

    @property
    def forms(self) -> int:
        """On how many orthonormal forms a member depends."""
        return 1

    @property
    def least_degree(self) -> int:
        """Below it the members' residuals have no upper bound."""
        return 0

    @property
    def one_direction(self) -> Direction:
        """For a single member: the direction given, or else the first axis."""
        return "axis" if self.direction == "all" else self.direction

    def unit_vector(self, dimension: int, seed: int = 0) -> Floats:
        return Target(direction=self.one_direction).unit_vector(dimension, seed)

    def unread(self) -> Sequence[str]:
        """The parameters that make no difference, given the others."""
        return ()

    def member(self) -> tuple[Function, str] | None:
        """The member that learning plants, and its description."""
        return None


class Continuum(FunctionClass):
    """A member for each value of a parameter. Their averages have the same worst case."""

    is_analytic: ClassVar[bool] = False
    """Whether the members are. Otherwise each atom of μ may give the residual a corner."""
    first_members: ClassVar[float] = 24
    """So many points of the grid show which of its parts can hold the worst member."""

    def grid(self, bulk: Bulk, degree: int) -> tuple[Floats, bool]:
        """Increasing parameters, and whether they show each oscillation of the residual."""
        raise NotImplementedError

    def parts(self, parameter: float, bulk: Bulk) -> Sequence[Function]:
        """The member's real part, and any imaginary one."""
        raise NotImplementedError

    def canonical(self, parameter: float, bulk: Bulk) -> float:
        """The same for all the parameters that are known to have equal residuals."""
        return parameter

    def describe(self, parameter: float, bulk: Bulk) -> str:
        raise NotImplementedError

    def wider(self) -> "Continuum | None":
        """A class whose averages include these members. It bounds them where the grid cannot."""
        return None

    def limits(self) -> Sequence[Function]:
        """What the members approach beyond the ends of the grid, up to lower powers of x."""
        return ()

    def step(self) -> tuple[float, float] | None:
        """(a, h), if the member with the parameter t only jumps, by h, at x = t + a."""
        return None


class SupBall(FunctionClass):
    """The functions Tg with |g| ≤ 1, for a linear map T from functions on the line."""

    domain: ClassVar[tuple[float, float]] = (-inf, inf)
    """Where g lives."""

    def image(self, x: Floats, low: Floats, high: Floats) -> Floats:
        """T of the indicator of (low, high), at x. The three broadcast; an end may be infinite."""
        raise NotImplementedError

    def images(self, edges: Floats, x: Floats) -> Floats:
        """By point, and by cell between two edges."""
        return self.image(x[:, None], edges[:-1], edges[1:])

    def of_signs(self, g: Signs) -> Function:
        """The member Tg."""
        return Combination(
            terms=partial(self.images, g.edges),
            coefficients=g.values,
            kinks=g.kinks(self.smoothing()),
            of_class=self,
        )


class Features(NamedTuple):
    """Orthonormal functions of a kernel's space, at some points."""

    values: Floats
    """By point and function."""
    leftover: Floats
    """By point, k(x, x) less the sum of their squares, or more."""


class KernelBall(FunctionClass):
    """The unit ball of the Hilbert space that a kernel reproduces."""

    def covariance(self, x: Floats, y: Floats) -> Floats:
        """The kernel k(x, y). The two broadcast."""
        raise NotImplementedError

    def features(self, x: Floats, count: int) -> Features | None:
        """The first of an orthonormal basis. With it, small residuals keep twice the digits."""
        return None

    def sections(self, centres: Floats, x: Floats) -> Floats:
        """The kernel, by point and centre."""
        return self.covariance(x[:, None], centres)

    def detail(self) -> float:
        """A length over which no member changes much."""
        return inf
