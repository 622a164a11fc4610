"""The points at which panels must end: μ's own special points, and f's kinks."""

from collections.abc import Sequence
from math import inf
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from harness.functions import Function
from harness.measures.parts import DensityPart, Part
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.numerics.search import HORIZON, KINK_REACH, SCAN, nearest_kinks
from harness.parameters import Floats, Integers, Mask

_BITS = 192
_ENCLOSED_SCAN = 257
"""A formula refines the grid on which it looks for kinks, so a coarse one will do."""

# In widths of μ.
_UNDERFLOW = 1e-200
"""A narrower panel would underflow, so points this close are one."""
_MOST_MOVED = 1e-12
"""No point of μ is moved further than this to where it seems to be meant."""
_BEYOND_ENDS = 1e-9
"""A scan goes this far past its interval, to find a kink at the very end."""

# Relative to |x|.
_SAME_AS_TYPED = 4 * EPSILON
_SAME_ROOT = 2.0**-70
"""Two searches give one kink to this accuracy."""


class Anchors(NamedTuple):
    """Points with twice a float's digits: x = base + slip. In a part's terms it is about z.

    So a node at a tiny distance from one of them is on the side that it is meant to be on.
    """

    base: Floats
    slip: Floats
    z: Floats

    @classmethod
    def at_z(cls, part: Part, z: Floats) -> "Anchors":
        if (part.loc, part.scale) == (0, 1):
            return cls(z, np.zeros(z.size), z)
        with working_precision(_BITS):
            base, slip = _two_floats([part.loc + part.scale * arb(each) for each in z.tolist()])
        return cls(base, slip, z)

    @classmethod
    def at_x(cls, part: Part, x: Floats, corrections: Floats) -> "Anchors":
        base = x + corrections
        slip = (x - base) + corrections
        return cls(base, slip, ((base - part.loc) + slip) / part.scale)

    @classmethod
    def join(cls, *groups: "Anchors") -> "Anchors":
        return cls(*map(np.concatenate, zip(*groups, strict=True)))

    def take(self, which: Any) -> "Anchors":
        return Anchors(*(column[which] for column in self))

    def order(self) -> Integers:
        return np.lexsort((self.slip, self.base))

    def minus(self, other: "Anchors") -> Floats:
        """In x."""
        return (self.base - other.base) + (self.slip - other.slip)

    def gaps(self) -> Floats:
        """In x, from each point to the next."""
        return (self.base[1:] - self.base[:-1]) + (self.slip[1:] - self.slip[:-1])


NO_ANCHORS = Anchors(*np.empty((3, 0)))


def _two_floats(balls: Sequence[arb]) -> tuple[Floats, Floats]:
    leading = [float(ball) for ball in balls]
    rest = [float(ball - first) for ball, first in zip(balls, leading, strict=True)]
    return np.array(leading), np.array(rest)


def special_points(part: DensityPart) -> Anchors:
    """The density's finite ends and its breakpoints, in order, each at the x that was meant.

    In doubles 0.55 - 0.45 is not 0.1, and yet an interval of 0.55 ± 0.45 starts there.
    """
    low, high = part.ends
    inside = {z for z in (low, high, *part.breakpoints) if low <= z <= high and abs(z) < inf}
    exact = Anchors.at_z(part, np.array(sorted(inside), dtype=float))
    if (part.loc, part.scale) == (0, 1):
        return exact
    short = np.array([float(f"{x:.13g}") for x in exact.base.tolist()])
    slack = part.scale * np.minimum(_SAME_AS_TYPED * np.abs(exact.z), _MOST_MOVED * part.width)
    is_meant = np.abs((exact.base - short) + exact.slip) <= slack
    return exact._replace(
        base=np.where(is_meant, short, exact.base), slip=np.where(is_meant, 0.0, exact.slip)
    )


def rounding_slack(part: DensityPart, x: float) -> float:
    """How far rounding may have moved x = loc + scale·z from the point that was meant."""
    return 2 * EPSILON * (abs(part.loc) + abs(x))


def kinks_along(
    part: DensityPart, functions: Sequence[Function], z: Floats, most: int, widths: float = 0.0
) -> Anchors:
    """The functions' breakpoints, as a search along a sorted grid finds them.

    A function that has to search gives its `most` nearest to μ's centre. Within so many `widths` of
    that centre, those that are left out must be such that halving finds them.
    """
    grid = part.loc + part.scale * z
    centre, width = part.loc + part.scale * part.centre, part.scale * part.width
    found, corrections = [np.empty(0)], [np.empty(0)]
    for function in functions:
        x = np.asarray(function.breakpoints(grid), dtype=float)
        if not function.knows_breakpoints:
            x = nearest_kinks(x, centre, most, widths * width)
        x = np.where(np.abs(x) < _UNDERFLOW * width, 0.0, x)
        found.append(x)
        corrections.append(function.breakpoint_corrections(x))
    kinks = Anchors.at_x(part, np.concatenate(found), np.concatenate(corrections))
    return kinks.take(np.isfinite(kinks.z))


def kinks_within(
    part: DensityPart, functions: Sequence[Function], window: tuple[float, float], most: int
) -> Anchors:
    """The same from a thorough scan of an interval of z, which is finest near μ's centre."""
    if not functions:
        return NO_ANCHORS
    is_guided = all(each.has_enclosure or each.knows_breakpoints for each in functions)
    distances = np.clip((np.array(window) - part.centre) / part.width, -HORIZON, HORIZON)
    first, last = np.arcsinh(distances)
    steps = np.linspace(first, last, _ENCLOSED_SCAN if is_guided else SCAN)
    z = part.centre + part.width * np.sinh(steps)
    # Code of a user's own may raise outside the support.
    if all(each.has_balls for each in functions):
        beyond = _BEYOND_ENDS * part.width
        z = np.concatenate([[z[0] - beyond], z, [z[-1] + beyond]])
    return kinks_along(part, functions, z, most, KINK_REACH)


def folded(part: DensityPart, kinks: Anchors) -> Anchors:
    """The kinks to the right of z = 0, and the mirror images of the others."""
    least = _UNDERFLOW * part.width
    right, left = kinks.take(kinks.z > least), kinks.take(kinks.z < -least)
    if not left.z.size:
        return right
    left = left.take(~np.isin(-left.z, right.z))
    with working_precision(_BITS):
        pairs = zip(left.base.tolist(), left.slip.tolist(), strict=True)
        base, slip = _two_floats([2 * arb(part.loc) - a - b for a, b in pairs])
    return Anchors.join(right, Anchors(base, slip, -left.z))


def nearest_among(ordered: Anchors, points: Anchors) -> Integers:
    """For each point, the index of the nearest."""
    return np.searchsorted((ordered.z[1:] + ordered.z[:-1]) / 2, points.z)


def merged(
    part: DensityPart, functions: Sequence[Function], fixed: Anchors, kinks: Anchors
) -> Anchors:
    """μ's `fixed` points and the kinks within its support, in order.

    Where only rounding keeps a kink from a fixed point, they are one point, at the kink's x.
    """
    if not kinks.z.size:
        return fixed
    width = part.scale * part.width
    kinks = kinks.take(kinks.order())
    same_root = np.maximum(_SAME_ROOT * np.abs(kinks.base[1:]), _UNDERFLOW * width)
    kinks = kinks.take(np.concatenate([[True], kinks.gaps() > same_root]))
    if not fixed.z.size:
        return kinks

    nearest = nearest_among(fixed, kinks)
    neighbours = fixed.take(nearest)
    gaps = kinks.minus(neighbours)
    slack = np.minimum(_SAME_AS_TYPED * np.abs(neighbours.base), _MOST_MOVED * width)
    is_same = np.abs(gaps) <= np.maximum(slack, _UNDERFLOW * width)
    is_same |= _ends_domain(part, functions, neighbours.z, gaps)
    base, slip = fixed.base.copy(), fixed.slip.copy()
    base[nearest[is_same]], slip[nearest[is_same]] = kinks.base[is_same], kinks.slip[is_same]

    low, high = part.ends
    is_outside = ((neighbours.z == low) & (gaps < 0)) | ((neighbours.z == high) & (gaps > 0))
    points = Anchors.join(fixed._replace(base=base, slip=slip), kinks.take(~is_same & ~is_outside))
    return points.take(points.order())


def _ends_domain(part: DensityPart, functions: Sequence[Function], z: Floats, gaps: Floats) -> Mask:
    """Which kinks, at these gaps from μ's points z, end f's domain where the support ends.

    In doubles 0.7 - 0.3 is under 0.4, and yet sqrt(x - 0.4) is meant to fit 0.7 ± 0.3.
    """
    found = np.zeros(z.size, bool)
    for end, outward in zip(part.ends, (-1, 1), strict=True):
        x = part.loc + part.scale * end
        slack = rounding_slack(part, x)
        # On a folded mesh, one end stands for both.
        is_end = np.abs(z) == abs(end) if part.symmetric else z == end
        is_near = is_end & (np.abs(gaps) <= slack)
        if is_near.any():
            outside = np.array([x + 2 * outward * slack])
            found |= is_near & any(np.isnan(function(outside)[0]) for function in functions)
    return found
