"""Sums ⟨u,X⟩ that take equally spaced values, as in a majority vote."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from flint import fmpq

from harness.approximation.multivariate.sums import common_step
from harness.formulas.ties import as_decimal
from harness.functions import Field
from harness.measures import Law, Marginals
from harness.parameters import Floats

_MAX_ATOMS = 4096
_SLACK = 1e-6
"""In steps: a value this far outside a window is inside it, but for rounding."""
_NUDGE = 1e-11
"""f has a jump where moving the sum by this share of its size changes f by more than the next."""
_JUMP = 1e-7


@dataclass(frozen=True)
class Lattice:
    """⟨u,X⟩ = ⟨u,corner⟩ + step·m for an integer m."""

    corner: list[fmpq]
    step: float
    move: dict[int, fmpq]
    """A change of some coordinates that adds 1 to m."""

    @classmethod
    def of(cls, marginals: Marginals[Law], u: Floats) -> Self | None:
        grids = list(filter(None, map(_grid, marginals.laws)))
        if len(grids) < len(marginals.laws):
            return None
        steps = u * np.array([float(step) for _, step in grids])[marginals.index]
        distinct, first = np.unique(steps, return_index=True)
        distinct, first = distinct[distinct != 0], first[distinct != 0]
        found = common_step(distinct) if distinct.size else None
        if found is None:
            return None
        # Euclid's algorithm on the multiples, whose greatest common divisor is 1.
        divisor, move = 0, dict[int, int]()
        for multiple, j in sorted(
            zip(found[1], first.tolist(), strict=True), key=lambda p: abs(p[0])
        ):
            other = {j: 1}
            while multiple and abs(divisor) != 1:
                times, rest = divmod(divisor, multiple)
                left = {i: move.get(i, 0) - times * other.get(i, 0) for i in move | other}
                divisor, multiple, move, other = multiple, rest, other, left
        return cls(
            [grids[law][0] for law in marginals.index.tolist()],
            found[0],
            {j: divisor * count * grids[marginals.index[j]][1] for j, count in move.items()},
        )

    def values(self, field: Field, low: float, high: float) -> tuple[float, Floats]:
        """The first value of the sum from `low` on, and f at all of them up to `high`.

        At a jump, f is taken at a point with that sum, where the field decides the tie.
        """
        assert field.ridge is not None
        profile, u = field.ridge
        corner = np.array(self.corner, dtype=float)
        origin = float(u @ corner)
        first = np.ceil((low - origin) / self.step - _SLACK)
        last = np.floor((high - origin) / self.step + _SLACK)
        places = np.arange(first, last + 1)
        sums = origin + self.step * places
        values = profile(sums)
        nudge = _NUDGE * (np.abs(u) @ np.abs(corner) + np.abs(sums) + self.step)
        sides = np.array([profile(sums - nudge), profile(sums + nudge)])
        scale = np.abs(values) + np.median(np.abs(values))
        for index in np.flatnonzero(~np.all(np.abs(sides - values) <= _JUMP * scale, axis=0)):
            point = corner.copy()
            for j, change in self.move.items():
                point[j] = float(self.corner[j] + int(places[index]) * change)
            values[index] = field.evaluate(point[None])[0]
        return float(sums[0]), values


def _grid(law: Law) -> tuple[fmpq, fmpq] | None:
    """A point of a law on the line, and a step that leads from it to all the others."""
    support = law.standard().support_on_line()
    if support.intervals or support.atoms.size > _MAX_ATOMS:
        return None
    points = list(map(as_decimal, support.atoms.tolist()))
    for *_, origin, step in support.lattices:
        points += [as_decimal(origin), as_decimal(origin) + as_decimal(step)]
    step = fmpq(0)
    for point in points:
        step = step.gcd(point - points[0])
    scale = as_decimal(law.scale)
    return as_decimal(law.loc) + scale * points[0], scale * step
