"""The sign of a function of one variable, as a step function, whose smoothing has a closed form."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from scipy import special

from harness.functions import Function
from harness.numerics.search import narrow
from harness.parameters import Floats

_MOST_JUMPS = 128
_GRID = 2**14
_BESIDE_JUMP = 1e-12
_FAR = 1e30
"""It stands for the distance to a jump where there is none."""


class Steps(Function):
    """E s(x + sigma·Z), where s is `first` = ±1 on the far left and changes sign at each jump."""

    jumps: tuple[float, ...]
    first: float
    sigma: float = 0.0
    befores: tuple[float, ...]
    """The last x before each jump, which may be the jump itself."""

    @classmethod
    def of(cls, function: Function, survey: Floats, reach: float) -> "Steps | None":
        """From f on a grid `reach` and more past the survey; None if it may have missed a jump."""
        low, high = np.min(survey), np.max(survey)
        room = 2 * (high - low) + reach
        grid = np.union1d(np.linspace(low - room, high + room, _GRID), survey[:_GRID])
        with np.errstate(all="ignore"):
            grid = np.union1d(grid, function.breakpoints(grid))
            positive = function(grid) > 0
            changes = np.flatnonzero(np.diff(positive))
            if changes.size > _MOST_JUMPS:
                return None
            before = positive[changes, None]
            left, right = narrow(
                lambda x: (function(x) > 0) != before, grid[changes], grid[changes + 1]
            )
            jumps = np.where(np.abs(left) < np.abs(right), left, right)
            steps = cls(jumps=tuple(jumps), first=1.0 if positive[0] else -1.0, befores=tuple(left))
            differs = (steps(survey) > 0) != (function(survey) > 0)
        return None if np.any(steps.distances(survey[differs]) > _BESIDE_JUMP) else steps

    def __call__(self, x: Floats) -> Floats:
        if not self.sigma:
            return self.first * (-1.0) ** np.searchsorted(self.befores, x)
        values = np.full(np.shape(x), self.first)
        for index, jump in enumerate(self.jumps):
            passed = special.erfc((jump - x) / (self.sigma * sqrt(2)))
            values -= self.first * (-1) ** index * passed
        return values

    def breakpoints(self, grid: Floats) -> Sequence[float]:
        return self.jumps

    def distances(self, x: Floats) -> Floats:
        """To the nearest jump."""
        edges = np.r_[-np.inf, self.jumps, np.inf]
        above = np.searchsorted(self.jumps, x) + 1
        return np.minimum(np.minimum(x - edges[above - 1], edges[above] - x), _FAR)
