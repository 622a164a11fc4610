"""Where a measure on the line lives, and grids that follow it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import floor

import numpy as np

from harness.parameters import Floats


@dataclass(frozen=True)
class Bulk:
    """Where a measure on the line lives. Positions are measured from `loc`."""

    loc: float
    quantiles: Floats
    """At the levels 1e-4, 1/16, 2/16, …, 15/16, 1 - 1e-4."""
    zeros: Floats
    """Of its orthogonal polynomial of about the highest degree in use."""
    unit: float
    """About its interquartile range."""
    is_symmetric: bool
    atoms: Floats
    heavy_atoms: Floats
    """Some hundreds at most."""
    components: Sequence[Floats]
    """Of a mixture, some points across each density, however narrow or light it is."""

    @property
    def spots(self) -> Floats:
        """Where μ may be lumpier than its quantiles show."""
        return np.concatenate([self.atoms, *self.components])

    @property
    def median(self) -> float:
        return float(self.quantiles[self.quantiles.size // 2])

    def grid(self, parts: int) -> Floats:
        """With so many intervals from one zero to the next, or from one quantile."""
        return merged(
            [_divided(self.zeros, parts), _divided(self.quantiles, parts), *self.components]
        )

    def position(self, offset: float) -> str:
        """As the user counts it, to five digits of the unit, however far from 0 that lies."""
        return f"{round(self.loc + offset, 4 - floor(np.log10(self.unit))) + 0.0:.15g}"


def merged(grids: Iterable[Floats], finest: float = 0.0) -> Floats:
    """One even-tempered grid, as dense at each place as the densest of these, or as `finest`."""
    grids = [np.unique(grid) for grid in grids]
    knots = np.unique(np.concatenate(grids))
    counts = np.max([np.diff(np.interp(knots, grid, np.arange(grid.size))) for grid in grids], 0)
    if finest:
        counts = np.minimum(counts, np.diff(knots) / finest)
    places = np.r_[0, np.cumsum(counts)]
    inside = np.interp(np.linspace(0, places[-1], int(places[-1]) + 2), places, knots)
    return np.unique(np.r_[knots[0], inside[1:-1], knots[-1]])


def _divided(grid: Floats, parts: int) -> Floats:
    """With each interval cut into equal parts."""
    return np.interp(np.arange((grid.size - 1) * parts + 1) / parts, np.arange(grid.size), grid)
