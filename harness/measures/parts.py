"""The form in which a law on the line goes to the engines: densities and atoms, with shares."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Self

from flint import acb, arb

from harness.parameters import Floats


@dataclass(frozen=True, kw_only=True, eq=False)
class _Placed:
    """A part lives in its own coordinate z, and x = loc + scale·z.

    So a narrow part far from the origin keeps all the digits of its nodes.
    """

    loc: float = 0.0
    scale: float = 1.0

    def moved(self, loc: float, scale: float) -> Self:
        if (loc, scale) == (0, 1):
            return self
        return replace(self, loc=loc + scale * self.loc, scale=scale * self.scale)


@dataclass(frozen=True, kw_only=True, eq=False)
class DensityPart(_Placed):
    """Mass spread over the interval `ends`, or over the integers in it, with one main peak."""

    log_density: Callable[[Floats], Floats]
    ends: tuple[float, float] = (-inf, inf)
    centre: float = 0.0
    width: float = 1.0
    """Where the peak is, and the order of its width."""
    breakpoints: Sequence[float] = ()
    """Where the density is not analytic, besides its ends."""
    on_integers: bool = False
    symmetric: bool = False
    """About z = 0."""
    known: tuple[float, float] = (-inf, inf)
    """Where `log_density` can be believed. A tail that goes on beyond is never taken as zero."""
    weight_error: float = 0.0
    """A relative error of the density that a second discretisation would not show."""
    enclosure: Callable[[acb], acb] | None = None
    """The density, up to a factor, on a complex box of z, as `Function.enclosure` gives it."""
    ball: Callable[[arb], arb] | None = None
    """The same on a real interval, across kinks."""


@dataclass(frozen=True, kw_only=True, eq=False)
class Atoms(_Placed):
    points: Floats
    """Sorted and distinct."""
    weights: Floats
    """Positive, with any sum."""

    @property
    def ends(self) -> tuple[float, float]:
        return self.points[0], self.points[-1]


Part = DensityPart | Atoms


@dataclass(frozen=True)
class Component:
    """Parts that are normalised together, and then get `share` of the whole mass."""

    parts: tuple[Part, ...]
    share: float = 1.0
    normalised: bool = False
    """The parts' mass is known to be 1, so that any other total shows that some was missed."""

    def moved(self, loc: float, scale: float, share: float = 1.0) -> "Component":
        parts = tuple(part.moved(loc, scale) for part in self.parts)
        return Component(parts, self.share * share, self.normalised)
