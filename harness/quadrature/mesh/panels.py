"""Panels: stretches of the line, each measured from the special point that is nearest to it."""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from harness.measures.parts import DensityPart
from harness.parameters import Floats, Integers, Mask

_LONG = 8
"""A panel that spans more than this factor in t has its nodes spread evenly in log t."""
_GRADES = 2.0**-12, 0.25
"""The least and the largest share of a panel that a cut toward its origin leaves."""
_CLEARANCE = 4
"""In doubles: a density is taken no closer to a special point, which may itself be rounded."""


class Panels(NamedTuple):
    """x = base + slip + step·t for t from `near` to `far`. Each field has an entry for each panel.

    The origin is one of the `Anchors`. t is in units of z, so `step` is ± the scale of a part.
    """

    base: Floats
    slip: Floats
    z: Floats
    step: Floats
    near: Floats
    far: Floats
    singular_z: Floats
    singular_gap: Floats
    singular_power: Floats
    """The density is like |z - singular_z|^power beside the nearest zero or pole. The gap leads
    from there to the origin, with all its digits. Where there is none, the origin stands in."""
    width: Floats
    """That of the density's peak, in units of t."""
    part: Integers
    """Which of a measure's parts it lies on."""
    is_cut: Mask
    """It is the last before the mesh ends, and the support goes on beyond it."""

    @classmethod
    def join(cls, *groups: "Panels") -> "Panels":
        if len(groups) < 2:
            return groups[0] if groups else NO_PANELS
        return cls(*map(np.concatenate, zip(*groups, strict=True)))

    def take(self, which: Any) -> "Panels":
        return Panels._make([column[which] for column in self])

    @property
    def size(self) -> int:
        return self.base.size

    @property
    def side(self) -> Floats:
        return np.sign(self.step)

    @property
    def length(self) -> Floats:
        return self.far - self.near

    @property
    def is_spread(self) -> Mask:
        return (self.far > _LONG * self.near) & (self.near > 0)

    @property
    def exponent(self) -> Floats:
        """Beside the origin the density is like t^exponent."""
        return np.where(self.singular_gap == 0, self.singular_power, 0.0)

    @property
    def end_exponent(self) -> Floats:
        """The exponent, for the panels that touch their origin; 0 for the others."""
        return np.where(self.near == 0, self.exponent, 0.0)

    def distances(self, u: Floats) -> tuple[Floats, Floats]:
        """t at the shares u of each panel, and log dt/du there: a row for each panel."""
        near, length = self.near[:, None], self.length[:, None]
        t, log_slopes = near + length * u, np.log(length)
        is_spread = self.is_spread[:, None]
        if not is_spread.any():
            return t, log_slopes
        span = np.log(self.far[:, None] / near)
        t = np.where(is_spread, near * np.exp(span * u), t)
        return t, np.where(is_spread, np.log(span * t), log_slopes)

    def shares(self, x: Floats) -> Floats:
        """The inverse of `distances` and `x`, at a row of points for each panel."""
        near, far = self.near[:, None], self.far[:, None]
        t = np.clip((x - self.base[:, None] - self.slip[:, None]) / self.step[:, None], near, far)
        spread = np.log(t / near) / np.log(far / near)
        return np.where(self.is_spread[:, None], spread, (t - near) / (far - near))

    def offsets(self, t: Floats, which: Any = slice(None)) -> Floats:
        """x - base, at a row of distances in each panel, or in each of some."""
        return self.slip[which, None] + self.step[which, None] * t

    def x(self, t: Floats, which: Any = slice(None)) -> Floats:
        return self.base[which, None] + self.offsets(t, which)

    def log_density(self, part: DensityPart, t: Floats) -> Floats:
        """At a row of distances in each panel."""
        side = self.side[:, None]
        if not self.z.any():
            return part.log_density(side * t)
        start, gap = self.singular_z[:, None], self.singular_gap[:, None]
        outward = np.where(gap == 0, side, np.sign(gap))
        meant = np.abs(gap + side * t)
        grain = np.spacing(np.abs(start))
        least = np.maximum(np.minimum(_CLEARANCE * grain, np.abs(gap) + self.far[:, None]), grain)
        z = start + outward * np.maximum(meant, least)
        low, high = part.ends
        z = np.minimum(np.maximum(z, np.nextafter(low, inf)), np.nextafter(high, -inf))
        logs = part.log_density(z)
        if not self.singular_power.any():
            return logs
        # Rounding has moved z, which matters beside a singularity; the power law moves it back.
        taken = np.maximum(np.abs(z - start), grain)
        return logs + self.singular_power[:, None] * np.log(meant / taken)

    def mirrored(self, centre: float) -> "Panels":
        """In x alone, and to the rounding of 2·centre - base."""
        return self._replace(base=2 * centre - self.base, slip=-self.slip, step=-self.step)

    def between(self, near: Floats, far: Floats) -> "Panels":
        """A piece of each."""
        return self._replace(near=near, far=far, is_cut=self.is_cut & (far == self.far))

    def split(self, shortest: Floats | float = inf) -> "Panels":
        """Halves: first the inner ones, and then the outer ones.

        Given the `shortest` lengths that are of use, the cuts come ever faster toward an origin,
        as only a singularity calls for small panels there.
        """
        near, far = self.near, self.far
        graded = far * np.clip(far / self.width, *_GRADES)
        at_origin = np.maximum(graded, np.minimum(shortest, far / 2))
        middle = np.where(self.is_spread, np.sqrt(near) * np.sqrt(far), (near + far) / 2)
        middle = np.where(near == 0, at_origin, middle)
        return Panels.join(self.between(near, middle), self.between(middle, far))


NO_PANELS = Panels._make([*np.empty((10, 0)), np.empty(0, int), np.empty(0, bool)])
