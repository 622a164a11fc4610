"""Where a law on the line has its mass."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import inf
from typing import Self

import numpy as np

from harness.measures.parts import Atoms, DensityPart, Part
from harness.numerics.search import PROBE
from harness.parameters import Floats

_SHARES = np.array([1e-3, 0.1, 0.37, 0.61, 0.9, 1 - 1e-3])
"""Where a bounded stretch is looked at: in no pattern that the zeros of a density would follow."""
_WIDTHS = PROBE[(PROBE > 1e-3) & (PROBE < 1e3)][::8]
"""The same for an unbounded one, from its end."""


@dataclass(frozen=True, eq=False)
class Support:
    """A closed set on the line."""

    intervals: tuple[tuple[float, float], ...]
    """Sorted and disjoint. Ends may be infinite."""
    atoms: Floats
    """The listed point masses, sorted. Some may lie in the intervals."""
    lattices: tuple[tuple[float, float, float, float], ...] = ()
    """(low, high, origin, step), for the points origin + k·step from low to high."""

    @property
    def ends(self) -> tuple[float, float]:
        ends = [*self.atoms[:1], *self.atoms[-1:]]
        ends += [end for each in (*self.intervals, *self.lattices) for end in each[:2]]
        return float(min(ends)), float(max(ends))

    @property
    def is_bounded(self) -> bool:
        return bool(np.isfinite(self.ends).all())

    @classmethod
    def of(cls, parts: Sequence[Part]) -> Self:
        stretches: list[tuple[float, float]] = []
        atoms, lattices = [np.empty(0)], []
        for part in parts:
            if isinstance(part, Atoms):
                atoms.append(part.loc + part.scale * part.points)
            elif part.on_integers:
                low, high = (part.loc + part.scale * end for end in part.ends)
                lattices.append((low, high, part.loc, part.scale))
            else:
                stretches += map(tuple, (part.loc + part.scale * _with_mass(part)).tolist())
        intervals: list[tuple[float, float]] = []
        for low, high in sorted(stretches):
            if intervals and low <= intervals[-1][1]:
                low, before = intervals.pop()
                high = max(before, high)
            intervals.append((low, high))
        return cls(tuple(intervals), np.unique(np.concatenate(atoms)), tuple(lattices))


def _with_mass(part: DensityPart) -> Floats:
    """The stretches between breakpoints, less those on which the density is 0.

    It is analytic on each, so it vanishes on all of a stretch or at isolated points.
    """
    cuts = np.unique(np.clip([*part.ends, *part.breakpoints], *part.ends))
    stretches = np.column_stack([cuts[:-1], cuts[1:]])
    if len(stretches) == 1:
        return stretches
    distances = part.width * _WIDTHS

    def has_mass(low: float, high: float) -> bool:
        if high - low < inf:
            z = low + (high - low) * _SHARES
        else:
            z = high - distances if low == -inf else low + distances
        with np.errstate(all="ignore"):
            return not np.all(part.log_density(z) == -inf)

    return stretches[[has_mass(*stretch) for stretch in stretches.tolist()]]
