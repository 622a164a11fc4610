"""The largest residual over a continuum of functions, at every degree at once.

Members are solved in batches that share a basis. Around those that lead at some degree, the squared
residual is interpolated through 8 and through 6 members, and intervals are halved until the two
agree. Their difference is the stated error. A residual that may have corners is not
interpolated, and its error comes from the changes of its slope.
"""

from collections.abc import Callable
from dataclasses import astuple, dataclass
from math import inf, log

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from harness.parameters import Floats, Mask

TOLERANCE = 1e-6
"""The relative error at which the search stops: each further digit costs a third more members."""
_CORNER_TOLERANCE = 3e-4
MAX_MEMBERS = 4096
_MAX_ROUNDS = 20
_STENCIL = 8
_RESOLVED = 1e-3
"""A degree at which the members' own relative errors are larger asks for no more members."""
_SMOOTH = 1e-4
"""A peak between two members counts only where the interpolants agree to this."""
_CONTENDING = 0.5
"""A member contends if its squared residual is this share of the largest."""
_INSIDE = np.linspace(0, 1, 129)

Solver = Callable[[Floats], tuple[Floats, Floats]]
"""From parameters to log r and its relative error, by member and degree."""


@dataclass(frozen=True)
class Maximum:
    """By degree."""

    logs: Floats
    errors: Floats
    """Relative. They reach the largest that the maximum can be."""
    doubts: Floats
    """The part of them by which the member at the parameter may fall short."""
    parameters: Floats

    def improved_by(self, other: "Maximum", where: Mask) -> "Maximum":
        better = where & (other.errors < self.errors)
        pairs = zip(astuple(other), astuple(self), strict=True)
        return Maximum(*(np.where(better, new, old) for new, old in pairs))


class Scan:
    def __init__(
        self, solve: Solver, grid: Floats, degrees: int, has_corners: bool = False
    ) -> None:
        self.solve, self.grid, self.has_corners = solve, grid, has_corners
        self.solved = np.zeros(grid.size, bool)
        self.logs, self.errors = np.full((grid.size, degrees), -inf), np.zeros((grid.size, degrees))

    def maximise(self, first: Mask, reach: int, wanted: Mask) -> Maximum:
        """From the members `first`, filling in `reach` to each side of those that contend.

        Only the `wanted` degrees ask for more members.
        """
        self._solve(first)
        for _ in range(_MAX_ROUNDS):
            squares, noise = self._squares()
            live = wanted & (noise < _RESOLVED)
            contending = (squares[:, live] > _CONTENDING).any(axis=1)
            near = ndimage.maximum_filter1d(contending, 2 * max(reach, _STENCIL // 2) + 1)
            if (near & ~self.solved).any():
                self._solve(near & ~self.solved)
                continue
            maximum, shortfalls = self._interpolate(squares, noise)
            tolerance = _CORNER_TOLERANCE if self.has_corners else TOLERANCE
            halved = np.flatnonzero((shortfalls > tolerance + 100 * noise)[:, live].any(axis=1))
            if not halved.size or np.count_nonzero(self.solved) + halved.size > MAX_MEMBERS:
                return maximum
            self._insert(halved)
            reach = 0
        return self._interpolate(*self._squares())[0]

    def at_end(self, wanted: Mask) -> Maximum | None:
        """The last member, if a few others confirm that the residual rises all the way to it."""
        logs, errors = self.solve(self.grid[[self.grid.size // 2, -3, -1]])
        if not np.all(np.diff(logs, axis=0)[:, wanted] > 0):
            return None
        return Maximum(logs[-1], errors[-1], errors[-1], np.full(wanted.size, self.grid[-1]))

    def noise(self) -> Floats:
        """By degree, the part of the error that comes from the members' own."""
        return 3 * self._squares()[1]

    def _solve(self, which: Mask) -> None:
        self.logs[which], self.errors[which] = self.solve(self.grid[which])
        self.solved |= which

    def _insert(self, intervals: NDArray[np.intp]) -> None:
        middles = (self.grid[intervals] + self.grid[intervals + 1]) / 2
        new = np.insert(np.zeros(self.grid.size, bool), intervals + 1, True)
        self.grid = np.insert(self.grid, intervals + 1, middles)
        self.solved = np.insert(self.solved, intervals + 1, False)
        self.logs = np.insert(self.logs, intervals + 1, -inf, axis=0)
        self.errors = np.insert(self.errors, intervals + 1, 0, axis=0)
        self._solve(new)

    def _squares(self) -> tuple[Floats, Floats]:
        """r² over the largest at its degree; and by degree, the largest error on that scale."""
        ratios = np.exp(self.logs - self.logs.max(axis=0))
        noise = (ratios * np.minimum(self.errors, 1)).max(axis=0)
        return np.nan_to_num(ratios**2), np.where(np.isnan(noise), inf, noise)

    def _interpolate(self, squares: Floats, noise: Floats) -> tuple[Maximum, Floats]:
        """Also by interval and degree, how far above the peak found the truth might be."""
        grid, columns = self.grid, np.arange(squares.shape[1])
        peaks, parameters = np.ones(columns.size), grid[squares.argmax(axis=0)]
        doubts = self.errors[squares.argmax(axis=0), columns]
        heights, shortfalls = np.zeros((2, grid.size - 1, columns.size))
        contending = np.maximum(squares[1:], squares[:-1]) > _CONTENDING
        for index in np.flatnonzero(contending.any(axis=1)).tolist():
            points = grid[index] + (grid[index + 1] - grid[index]) * _INSIDE
            wide, narrow = (_stencil(index, size, grid.size) for size in (_STENCIL, _STENCIL - 2))
            if self.has_corners:
                corner = _corner(grid, squares, index)
                shortfalls[index] = contending[index] * np.where(self.solved[wide].all(), corner, 1)
                heights[index] = contending[index] * squares[index : index + 2].max(axis=0)
                continue
            values, rough = (_lagrange(grid[s], points) @ squares[s] for s in (wide, narrow))
            # Where r only rises, its peak is at a member, however steep it is.
            steps = np.diff(squares[wide], axis=0)
            has_peak = contending[index] & (steps > 0).any(axis=0) & (steps < 0).any(axis=0)
            misfit = (
                np.abs(values - rough).max(axis=0) + np.abs(np.diff(values, 2, 0)).max(axis=0) / 8
            )
            shortfalls[index] = has_peak * np.where(self.solved[wide].all(), misfit, 1.0)
            heights[index] = has_peak * values.max(axis=0)
            better = (heights[index] > peaks * (1 + 4 * noise)) & (shortfalls[index] < _SMOOTH)
            peaks = np.where(better, heights[index], peaks)
            doubts = np.where(better, shortfalls[index] / 2 + noise, doubts)
            parameters = np.where(better, points[values.argmax(axis=0)], parameters)
        shortfalls = np.where(
            heights + 2 * shortfalls > peaks, np.maximum(shortfalls, heights - peaks), 0
        )
        errors = np.where(noise < 1, shortfalls.max(axis=0) + 3 * noise, inf)
        top = self.logs.max(axis=0)
        logs = np.where(noise < 1, top + np.log(peaks) / 2, top + log(1.5))
        logs[(shortfalls.max(axis=0) >= 1) & (noise < _RESOLVED)] = np.nan  # cut short
        errors, doubts = np.where(top == -inf, 0, [errors, np.where(noise < 1, doubts, inf)])
        return Maximum(logs, errors, doubts, parameters), shortfalls


def _corner(grid: Floats, squares: Floats, interval: int) -> Floats:
    """Four times the height of a corner inside, if it made all the changes of slope around it."""
    around = _stencil(interval, 4, grid.size)
    slopes = np.diff(squares[around], axis=0) / np.diff(grid[around])[:, None]
    return np.abs(np.diff(slopes, axis=0)).sum(axis=0) * (grid[interval + 1] - grid[interval])


def _stencil(interval: int, size: int, count: int) -> slice:
    start = max(min(interval + 1 - size // 2, count - size), 0)
    return slice(start, start + size)


def _lagrange(nodes: Floats, points: Floats) -> Floats:
    """The matrix that takes values at the nodes to their interpolant's at the points."""
    itself = np.eye(nodes.size, dtype=bool)
    factors = (points[:, None, None] - nodes) / (nodes[:, None] - nodes + itself)
    return np.where(itself, 1, factors).prod(axis=2)
