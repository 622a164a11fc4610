"""A smooth f on tensor grids of Gauss nodes, which need far fewer values than nested panels."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from math import prod
from typing import Self

import numpy as np

from harness.measures import Measure, has_density
from harness.numerics.arrays import EPSILON
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, OfPoints
from harness.quadrature.axis import AxisRule, axes_of

MAX_POINTS = 2**22

_SPARE_NODES = (4, 11, 20, 34, 56, 88, 136)
"""On each axis, beyond those that the degree needs."""
_GOAL = 1e-9
_CHECKED_POINTS = 8192
"""They show a feature between the nodes, if it has over about 1e-3 of the mass."""
_BETWEEN_NODES = 1e3
"""How far the interpolant's largest error may exceed its mean one."""
_LEAST_GAIN = 0.25


def count_points(degrees: Sequence[int]) -> int:
    """In the second grid, which is the first that can be accepted."""
    return prod(degree + 1 + _SPARE_NODES[1] for degree in degrees)


@dataclass(frozen=True)
class GaussGrid:
    """f's interpolant, in products of the axes' orthonormal polynomials."""

    axes: list[AxisRule]
    every_coefficient: Floats
    degrees: Sequence[int]

    @classmethod
    def of(cls, laws: Sequence[Measure], degrees: Sequence[int], spare: int, f: OfPoints) -> Self:
        axes = axes_of(laws, [degree + spare for degree in degrees])
        nodes, vectors = zip(*(axis.small_rule() for axis in axes), strict=True)
        points = np.array(np.meshgrid(*nodes, indexing="ij")).reshape(len(nodes), -1).T
        values = np.concatenate(
            [f(each) for each in np.array_split(points, 1 + len(points) // 2**17)]
        )
        values = values.reshape([each.size for each in nodes])
        for each in vectors:
            values = np.tensordot(values, each * each[0], (0, 1))
        return cls(axes, values, degrees)

    @property
    def coefficients(self) -> Floats:
        """Up to the degrees that were asked for."""
        return self.every_coefficient[tuple(slice(degree + 1) for degree in self.degrees)]

    @property
    def rest(self) -> float:
        return self._energy_beyond(self.degrees)

    def _energy_beyond(self, degrees: Sequence[int]) -> float:
        squares = np.square(self.every_coefficient)
        squares[tuple(slice(degree + 1) for degree in degrees)] = 0
        return float(squares.sum())

    @property
    def unresolved(self) -> float:
        """The norm of each axis's two highest degrees, which is about the interpolant's error."""
        return self._energy_beyond([axis.degree - 2 for axis in self.axes]) ** 0.5

    @property
    def floor(self) -> float:
        return 16 * EPSILON * float(np.linalg.norm(self.every_coefficient))

    @property
    def accuracy(self) -> float:
        return self.unresolved + self.floor

    def misses(self, f: OfPoints, points: Floats, weights: Floats) -> float:
        """The norm of f less the interpolant, over the region of these weighted points."""
        return float(np.sqrt(weights @ np.square(f(points) - self(points))))

    def agrees_with(self, other: "GaussGrid") -> bool:
        floor = self.floor
        totals = reduce(np.add.outer, map(np.arange, self.coefficients.shape))
        tails = [
            np.sqrt(grid.rest + np.sum(grid.coefficients[totals > max(self.degrees)] ** 2))
            for grid in (self, other)
        ]
        change = np.abs(self.coefficients**2 - other.coefficients**2)
        sizes = np.sqrt(
            np.cumsum(np.bincount(totals.ravel(), self.coefficients.ravel() ** 2)[::-1])
        )
        changes = np.cumsum(np.bincount(totals.ravel(), change.ravel())[::-1])
        sizes = np.maximum(sizes, tails[0])
        is_close = changes <= 2 * sizes * (_GOAL * sizes + floor)
        return bool(abs(tails[0] - tails[1]) <= _GOAL * tails[0] + floor and is_close.all())

    def __call__(self, points: Floats) -> Floats:
        values = []
        for block in np.array_split(
            points, 1 + len(points) * self.every_coefficient[0].size // 2**22
        ):
            first, *others = (axis.basis(x) for axis, x in zip(self.axes, block.T, strict=True))
            total = np.tensordot(first, self.every_coefficient, (0, 0))
            for each in others:
                total = np.einsum("nk...,kn->n...", total, each)
            values.append(total)
        return np.concatenate(values)


def converged_grids(
    laws: Sequence[Measure], degrees: Sequence[int], f: OfPoints
) -> tuple[GaussGrid, GaussGrid] | None:
    """Two grids that agree with each other, and the finer with f between its nodes."""
    if not all(has_density(law) for law in laws):
        return None
    coarse = None
    for level, spare in enumerate(_SPARE_NODES):
        if prod(degree + 1 + spare for degree in degrees) > MAX_POINTS:
            break
        try:
            fine = GaussGrid.of(laws, degrees, spare, f)
        except OutOfReachError:
            break
        if not 0 < fine.floor < np.inf or not all(axis.is_stable for axis in fine.axes):
            break
        if coarse and fine.agrees_with(coarse):
            rng = np.random.default_rng(0)
            points = np.hstack([law.sample(_CHECKED_POINTS, rng) for law in laws])
            is_right = np.abs(f(points) - fine(points)).max() <= _BETWEEN_NODES * fine.accuracy
            return (coarse, fine) if is_right else None
        # Across a kink the coefficients fall only as a power of the degree.
        if coarse and level > 1 and fine.unresolved > _LEAST_GAIN * coarse.unresolved:
            break
        coarse = fine
    return None
