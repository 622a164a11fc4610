"""Weighted points in the regions of μ that are too rare for a sample or a grid to meet.

It is subset simulation (Au and Beck, 2001). Of some draws, those with the highest values of a guide
are kept and multiplied by Metropolis steps that stay as high. Each such level is about eight times
as rare as the last, so a few dozen reach any region that can matter, and measure its mass.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from harness.approximation.checking.latent import Latent
from harness.formulas.guides import Guide
from harness.functions import Field
from harness.parameters import Floats, Integers, Mask, OfPoints

_PARTICLES, _SURVIVORS, _STEPS = 256, 32, 4
_COMMON = 8
"""A region that holds this many of the first draws is not rare."""
_LEAST_MASS = 1e-24
_ACCEPTANCE = 0.4
_MAX_SWITCHES = 256
_STALLED_SPREAD, _STALLED_GAP = 0.25, 0.03
"""A gate stays shut if its spread has shrunk to these shares of its first, and of the gap left."""
_NEAR_MISS = 0.3
"""A shut gate still marks a peak, as 1e-6 + x² does, if its gap shrinks to this share."""
_MAX_PIECES, _FRUITLESS_CLIMBS = 8, 4
_ALONG = (0.382, 0.707)
"""Shares of the way between two points, at which no regular pattern of pieces has another."""
_LEAST_WIDTH = 1e-12
_FIRST_STRIDE = 0.6


@dataclass(frozen=True)
class Climb:
    """One guide's points, in descending order of its height. Their weights add up to the share."""

    points: Floats
    weights: Floats
    summit: Floats
    """The normal coordinates of the first points, which are in a rare region. It may be empty."""
    region: slice
    """The points to judge f on: those of the summit, or all the way up a staircase."""
    contains: Callable[[Floats], Mask]
    """Which of some points are in that region."""
    place: OfPoints
    """From normal coordinates to points."""
    again: Callable[[], "Climb"]
    """Another, from new draws."""

    @property
    def mass(self) -> float:
        return float(self.weights[self.region].sum())

    def is_inside(self, z: Floats) -> Mask:
        return self.contains(self.place(z))

    @property
    def is_small(self) -> bool:
        """Whether most of the region ends on both sides, within a deviation, along some axis."""
        is_boxed = np.zeros(len(self.summit), dtype=bool)
        for step in np.eye(self.summit.shape[1]):
            is_boxed |= ~self.is_inside(self.summit + step) & ~self.is_inside(self.summit - step)
        return 2 * int(is_boxed.sum()) > is_boxed.size

    def centres(self) -> Floats | None:
        """A high point in each convex piece of the region, or None if there are many pieces.

        One climb may end in a few of them, so it is repeated until it finds no more.
        """
        found, fruitless, summit = self.summit[:0], 0, self.summit
        while fruitless < _FRUITLESS_CLIMBS:
            known = len(found)
            for centre in found:
                summit = self._apart_from(centre, summit)
            while summit.size:
                if len(found) == _MAX_PIECES:
                    return None
                found = np.vstack([found, summit[0]])
                summit = self._apart_from(summit[0], summit[1:])
            fruitless = fruitless + 1 if len(found) == known else 0
            summit = self.again().summit
        return self.place(found)

    def _apart_from(self, centre: Floats, z: Floats) -> Floats:
        """Those that are not joined to the centre within the region."""
        if not z.size:
            return z
        return z[~np.all([self.is_inside(z + share * (centre - z)) for share in _ALONG], axis=0)]


def guides_of(field: Field) -> list[Guide]:
    """The field's own, and each side of each of its switches."""
    switches = field.switches[:_MAX_SWITCHES]
    sides = [side for switch in switches for side in (switch, _negated(switch))]
    return [*field.guides, *(Guide(side, True) for side in sides)]


def _negated(function: OfPoints) -> OfPoints:
    return lambda points: -function(points)


def climbs(latent: Latent, guides: Sequence[Guide], seed: int = 0) -> list[Climb]:
    """One for each guide. Where the first draws already show its region, it ends with them."""
    if not guides:
        return []
    place, rng = latent.sampler(), np.random.default_rng(seed)
    smear = latent.sampler(is_smeared=True) if latent.has_atoms else None
    start = rng.standard_normal((_PARTICLES, len(latent.axes)))
    points = place(start)
    return [_Climber(guide, place, smear, rng, start, points).run(latent.share) for guide in guides]


class _Climber:
    """Points are ranked by a complex number: the height, and for ties a slope. numpy orders those
    by the real part first. Ties are common on atoms and on staircases."""

    def __init__(
        self,
        guide: Guide,
        place: OfPoints,
        smear: OfPoints | None,
        rng: np.random.Generator,
        z: Floats,
        points: Floats,
    ) -> None:
        self.guide, self.place, self.smear, self.rng = guide, place, smear, rng
        self.z, self.points, self.ranks = z, points, self._ranks(z, points)
        self.stride = _FIRST_STRIDE
        self._sort()

    def _heights(self, points: Floats) -> Floats:
        return _ordered(self.guide.height(points))

    def _ranks(self, z: Floats, points: Floats) -> NDArray[np.complex128]:
        ranks = self._heights(points).astype(complex)
        if self.smear or self.guide.slope:
            slope = self.guide.slope or self.guide.height
            ranks.imag = _ordered(slope(self.smear(z) if self.smear else points))
        return ranks

    def _sort(self) -> None:
        self._take(np.argsort(-self.ranks, kind="stable"))

    def _take(self, which: Integers) -> None:
        self.z, self.points, self.ranks = self.z[which], self.points[which], self.ranks[which]

    def _count_at_top(self) -> int:
        """How many points are in an open gate, or within a factor of e of a peak's top."""
        if self.guide.slope:
            return 0
        heights = self.ranks.real
        return int(np.count_nonzero(heights > (0.0 if self.guide.is_gate else heights[0] - 1)))

    def _again(self, share: float) -> Climb:
        z = self.rng.standard_normal(self.z.shape)
        return _Climber(self.guide, self.place, self.smear, self.rng, z, self.place(z)).run(share)

    def run(self, share: float) -> Climb:
        mass = share
        passed: list[tuple[Floats, float]] = []
        first_level = self.ranks[_SURVIVORS].real
        first_spread = self.ranks[0].real - first_level
        count, is_rare = 0, self._count_at_top() < _COMMON
        while is_rare and mass > _LEAST_MASS:
            if self._count_at_top() >= _SURVIVORS:
                count = self._count_at_top()
                break
            top, level = self.ranks[[0, _SURVIVORS]]
            spread = top.real - level.real
            is_shut = 0 < spread < min(_STALLED_SPREAD * first_spread, -_STALLED_GAP * level.real)
            if not top > level or (self.guide.is_gate and is_shut):
                is_near = not self.guide.slope and level.real > _NEAR_MISS * first_level
                count = _SURVIVORS if is_near else 0
                break
            kept = int(np.count_nonzero(self.ranks > level))
            passed.append((self.points[kept:], mass / _PARTICLES))
            mass *= kept / _PARTICLES
            self._multiply(kept, level)
        lowest = self.ranks[count - 1].real
        least = 0.0 if self.guide.is_gate and lowest > 0 else lowest
        strata = [(self.points, mass / _PARTICLES), *reversed(passed)]
        return Climb(
            np.concatenate([points for points, _ in strata]),
            np.concatenate([np.full(len(points), weight) for points, weight in strata]),
            self.z[:count],
            slice(None if self.guide.slope else count),
            lambda points: self._heights(points) >= least,
            self.place,
            partial(self._again, share),
        )

    def _multiply(self, kept: int, level: complex) -> None:
        """Steps of Crank and Nicolson leave the normal law as it is, so only the level rejects."""
        widths = self.z[:_SURVIVORS].std(axis=0) + _LEAST_WIDTH
        self._take(np.arange(_PARTICLES) % kept)
        for _ in range(_STEPS):
            sizes = np.minimum(self.stride * widths, 1)
            z = np.sqrt(1 - sizes**2) * self.z + sizes * self.rng.standard_normal(self.z.shape)
            points = self.place(z)
            ranks = self._ranks(z, points)
            moves = ranks > level
            self.z[moves], self.points[moves] = z[moves], points[moves]
            self.ranks[moves] = ranks[moves]
            self.stride *= sqrt((moves.mean() + 0.02) / _ACCEPTANCE)
        self._sort()


def _ordered(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, -np.inf)
