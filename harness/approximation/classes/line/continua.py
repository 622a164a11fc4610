"""The worst case over a member for each value of a parameter."""

from dataclasses import replace
from math import inf, log

import numpy as np

from harness.approximation.classes.bracket import Bracket, Member, in_squares, lowest
from harness.approximation.classes.line.maximum import TOLERANCE, Maximum, Scan, Solver
from harness.approximation.classes.line.space import Space
from harness.approximation.estimates import TARGET_ERROR
from harness.approximation.problem import Precision
from harness.functions import Continuum
from harness.parameters import Floats
from harness.quadrature.axis import AxisRule

METHOD = "search over the class"

_NOISY = 1e-3
"""The relative error past which doubles have not resolved a member."""
_ROUGH = 4 * TOLERANCE
"""A larger error means that noise has stopped the search."""
_SMALL = 1e-4
"""Only a smaller worst case is worth more bits."""
_SPLITS = 3
"""Of the panels of a density that lies among atoms."""
_SUM_ERROR = 1e-13


def over_continuum(space: Space, continuum: Continuum, precision: Precision) -> Bracket:
    step = continuum.step()
    if step and space.bulk.atoms.size and not space.mixing:
        return _over_steps(space, continuum, *step)
    grid, is_complete = continuum.grid(space.bulk, space.degree)
    worst = _search(space, continuum, grid, precision)
    highs = np.where(worst.errors < inf, worst.logs + np.log1p(worst.errors), worst.logs)
    highs = np.where(is_complete & ~np.isnan(highs), highs, inf)
    for limit in continuum.limits():
        [logs], [errors] = space.solve([limit])
        highs = np.maximum(highs, logs + np.log1p(np.where(errors < inf, errors, 0)))
    members = [_member(space, continuum, parameter) for parameter in worst.parameters]
    bracket = Bracket(np.fmax(lowest(worst.logs, worst.doubts), -inf), highs, members, METHOD)
    wider = None if is_complete else continuum.wider()
    return bracket.capped(over_continuum(space, wider, "double").highs) if wider else bracket


def _member(space: Space, continuum: Continuum, parameter: float) -> Member:
    parameter = continuum.canonical(float(parameter), space.bulk)
    return Member(continuum.describe(parameter, space.bulk), continuum.parts(parameter, space.bulk))


def _search(space: Space, continuum: Continuum, grid: Floats, precision: Precision) -> Maximum:
    """In doubles, and again with more bits for the degrees that doubles leave open."""
    count, ceiling = space.degree + 1, log(continuum.ceiling)
    has_corners = space.bulk.atoms.size > 0 and not continuum.is_analytic
    doubles = Scan(_solver(space, continuum, "double"), grid, count, has_corners)
    [logs], [errors] = doubles.solve(grid[-1:])
    last = Maximum(logs, errors + np.abs(ceiling - logs), errors, np.full(count, grid[-1]))
    is_saturated = last.errors < TARGET_ERROR
    if is_saturated.all():
        return last

    stride = 1 + int(grid.size / continuum.first_members)
    first = np.arange(grid.size)[::-1] % stride == 0
    first[np.searchsorted(grid, space.bulk.quantiles).clip(0, grid.size - 1)] = True
    is_lumpy = space.bulk.spots.size > 0
    worst, noise = doubles.maximise(first | is_lumpy, stride, ~is_saturated), doubles.noise()
    is_open = noise > np.clip(worst.errors / 2, TARGET_ERROR, _NOISY)
    is_open |= (worst.errors > _ROUGH) & (not has_corners)
    is_open &= worst.logs < log(_SMALL)
    if precision == "auto" and is_open.any() and not space.mixing:
        deep = Scan(_solver(space, continuum, "auto"), grid, count, has_corners)
        resolved = (noise < _NOISY) & (worst.logs > -inf) & ~is_saturated
        end = deep.at_end(is_open) if np.all(worst.parameters[resolved] == grid[-1]) else None
        worst = worst.improved_by(end or deep.maximise(first, stride, is_open), is_open)
    worst = replace(worst, errors=np.where(is_saturated, inf, worst.errors))
    return worst.improved_by(last, is_saturated)


def _solver(space: Space, continuum: Continuum, precision: Precision) -> Solver:
    known: dict[float, Floats] = {}

    def solve(parameters: Floats) -> tuple[Floats, Floats]:
        keys = [continuum.canonical(float(parameter), space.bulk) for parameter in parameters]
        new = sorted(set(keys) - set(known))
        if new:
            parts = [part for key in new for part in continuum.parts(key, space.bulk)]
            shape = len(new), -1, space.degree + 1
            logs, errors = (each.reshape(shape) for each in space.solve(parts, precision))
            known.update(zip(new, np.stack(in_squares(logs, errors), axis=1), strict=True))
        found = np.array([known[key] for key in keys])
        return found[:, 0], found[:, 1]

    return solve


def _over_steps(space: Space, continuum: Continuum, offset: float, height: float) -> Bracket:
    """A step's residual jumps at each atom, so every gap between two nodes is tried.

    The coefficients of all these steps are running sums.
    """
    axis = AxisRule(space.law, space.degree, splits=_SPLITS)
    order = np.argsort(space.side * axis.x)
    x, roots = space.side * axis.x[order], axis.roots[order]
    is_atom = np.isin(order, axis.atoms)
    squares = np.cumsum(roots**2)
    bracket, highs = Bracket.unknown(space.degree, METHOD), np.full(axis.degree + 1, inf)
    thresholds = set()
    for degree, vector in enumerate(axis.vectors):
        squares -= np.cumsum(roots * vector[order]) ** 2
        gap = int(np.argmax(squares[:-1]))
        thresholds.add((x[gap] + x[gap + 1]) / 2 - offset)
        # A node of a density stands for a stretch, in which the step may lie anywhere.
        changes = np.where(is_atom, 0, np.abs(np.diff(squares, prepend=0)))
        highs[degree] = np.max(squares + changes) + _SUM_ERROR
    members = [_member(space, continuum, threshold) for threshold in sorted(thresholds)]
    logs, errors = space.solve([member.parts[0] for member in members])
    for member, lows in zip(members, lowest(logs, errors), strict=True):
        bracket = bracket.with_member(member, lows)
    return bracket.capped(log(abs(height)) + np.log(highs) / 2)
