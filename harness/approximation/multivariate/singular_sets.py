"""Where a function of several variables is not smooth: crossing kinks, poles and null sets."""

from collections.abc import Sequence
from contextvars import copy_context
from itertools import combinations

import numpy as np

from harness.formulas.ties import TIES_MATTER, TieError
from harness.functions import Field, Vectorised
from harness.measures import Law, Marginals, has_density
from harness.numerics.errors import OutOfReachError, UndefinedError
from harness.parameters import Floats, Mask, OfPoints
from harness.quadrature.axis import AxisRule
from harness.quadrature.gauss.mesh import GaussMesh

_MAX_CROSSINGS = 16
_MAX_SLICES, _MAX_SLICED_DIMENSION = 8, 4096
_NUDGE = 2.0**-44
_POLE_DISTANCES = 2.0**-14, 2.0**-30
"""Relative to μ's width: near enough for a pole's leading power, and far above rounding."""
_AFFINE = 1e-12
"""The misfit, as a share of its size, up to which a switch is a plane."""
_LEAST_SLOPE = 1e-9
_NO_FALL = 0.99


def off_null_sets(function: OfPoints, is_continuous: Mask) -> OfPoints:
    """The function, with a neighbour's value at a point where it alone is not finite.

    A node may round onto a line such as x1 = x2, which has no mass. Atoms are never moved.
    """
    direction = _NUDGE * is_continuous * (-1.5) ** np.arange(is_continuous.size)[::-1].clip(max=8)

    def evaluate(points: Floats) -> Floats:
        context = copy_context()
        context.run(TIES_MATTER.set, not is_continuous.all())
        return context.run(with_neighbours, points)

    def with_neighbours(points: Floats) -> Floats:
        try:
            values = function(points)
        except TieError as error:
            steps = 2.0**10 * direction * (1 + np.abs(points))
            values = function(points + steps * error.rows[:, None])
        for sign in (1, -1):
            broken = ~np.isfinite(values)
            if not broken.any():
                break
            values[broken] = function(points[broken] * (1 + sign * direction))
        return values

    return evaluate if is_continuous.any() else function


def crossings(switches: Sequence[OfPoints], points: Floats) -> list[list[OfPoints]]:
    """For each coordinate, switches that are zero where flat kinks meet in those after it.

    An integral over the later coordinates has a kink there, and a small region between kinks would
    be missed without it. `points` are in general position, and show which switches are affine.
    """
    centre, spread = points.mean(axis=0), points.std(axis=0)
    spread[spread == 0] = 1
    design = np.c_[np.ones(len(points)), (points - centre) / spread]
    planes = []
    for values in (switch(points) for switch in switches):
        size = np.abs(values).max()
        if 0 < size < np.inf:
            plane = np.linalg.lstsq(design, values / size, rcond=None)[0]
            if np.abs(design @ plane - values / size).max() < _AFFINE:
                planes.append(plane)

    def switch_of(plane: Floats) -> OfPoints:
        return lambda at: plane[0] + ((at - centre) / spread) @ plane[1:]

    found: list[list[OfPoints]] = [[]]
    for last in range(points.shape[1], 1, -1):
        slanted = [plane / plane[last] for plane in planes if abs(plane[last]) > _LEAST_SLOPE]
        met = [a - b for a, b in combinations(slanted, 2) if np.abs(a - b)[1:].max() > _LEAST_SLOPE]
        met = met[:_MAX_CROSSINGS]
        planes = [*(plane for plane in planes if abs(plane[last]) <= _LEAST_SLOPE), *met]
        found.insert(0, list(map(switch_of, met)))
    return found


def check_slices(
    marginals: Marginals[Law], field: Field, axes: Sequence[int] | None = None
) -> None:
    """If f is in L²(μ), so is its restriction to almost every line along an axis (Tonelli)."""
    if marginals.index.size > _MAX_SLICED_DIMENSION:
        return
    point = np.array([law.sample(1, seed)[0] for seed, law in enumerate(marginals, 1)]).T
    for axis in axes or range(min(point.size, _MAX_SLICES)):
        law = marginals[axis]

        def along(x: Floats, axis: int = axis, is_dense: bool = has_density(law)) -> Floats:
            points = np.repeat(point, x.size, axis=0)
            points[:, axis], is_axis = x, np.arange(point.size) == axis
            return off_null_sets(field.evaluate, is_axis & is_dense)(points)

        try:
            GaussMesh(law, [_Slice(function=along)], 0, max_nodes=2**15)
        except UndefinedError as error:
            raise UndefinedError(f"along one coordinate, {error}") from None
        except OutOfReachError:
            continue


class _Slice(Vectorised):
    knows_breakpoints = True


def find_pole(function: OfPoints, axes: Sequence[AxisRule]) -> tuple[Floats, bool] | None:
    """A point in μ's bulk where f is unbounded, and whether f²·μ has an infinite integral there.

    A shrinking cloud of points follows the largest |f|. The integral is infinite if that over a
    shell around the point does not fall with the shell's radius.
    """
    if any(axis.atoms.size for axis in axes):
        return None
    rng = np.random.default_rng(0)
    nodes = np.column_stack([rng.choice(a.x, 2**14, p=a.roots**2) for a in axes])
    low, high = np.array([axis.ends for axis in axes]).T
    cloud = nodes.std(axis=0) * rng.standard_normal((256, len(axes)))

    def squares(points: Floats) -> Floats:
        return np.nan_to_num(function(points) ** 2, posinf=0)

    centre = nodes[np.argmax(squares(nodes))]
    for radius in 0.7 ** np.arange(3, 110):
        points = np.vstack([centre, centre + radius * cloud])
        points = points[np.all((low < points) & (points < high), axis=1)]
        centre = points[np.argmax(squares(points))] if len(points) else centre
    sizes, integrals = [], []
    for radius in _POLE_DISTANCES:
        points = centre + radius * cloud
        points = points[np.all((low < points) & (points < high), axis=1)]
        if not len(points):
            return None
        density = np.prod([axis.density(x) for axis, x in zip(axes, points.T, strict=True)], axis=0)
        sizes.append(np.median(squares(points)))
        integrals.append(radius ** len(axes) * squares(points) @ density)
    if not (sizes[1] > 2 * sizes[0] > 0 and integrals[1] > 0):
        return None
    return centre, bool(integrals[1] > _NO_FALL * integrals[0])
