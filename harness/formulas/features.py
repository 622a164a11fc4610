"""Where a formula has kinks, jumps, poles and narrow peaks."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from flint import arb

from harness.formulas.evaluation import evaluate, evaluate_ball, evaluate_widely
from harness.formulas.piecewise import polynomial_degree
from harness.formulas.syntax import Node
from harness.numerics.balls import working_precision
from harness.numerics.search import SCAN, around, local_maxima, near_zeros, roots
from harness.parameters import Floats

# A subexpression with more roots and extrema than this oscillates, and marks no special place.
MAX_LANDMARKS = 16
_FURTHEST_ROOT = 1e-3
"""Relative. A longer step of Newton's method has left the kink that it began at."""
_HALF_THE_DIGITS = 1e-7
_BESIDE_ZERO = 1e-100


def switches(node: Node) -> list[Callable[[Any], Floats]]:
    """Functions of the variables, one of which is zero wherever the formula is not analytic.

    The linear arguments of its functions and powers come too: a narrow feature sits at their zeros.
    """
    nodes = dict.fromkeys(node.walk())
    linear = {
        each.arguments[0]: None
        for each in nodes
        if each.operation.has_centre
        and not _can_break(each)
        and polynomial_degree(each.arguments[0]) == 1
    }
    breaks = [partial(_switch, each) for each in nodes if _can_break(each)]
    return [*breaks, *(partial(evaluate, each) for each in linear)]


def find_breakpoints(node: Node, grid: Floats) -> Floats:
    """The kinks, jumps and poles within a sorted grid, and the centres of narrow features.

    Ball arithmetic shows where between grid points a kink may lie. The centres tell the window of
    a peak far out in a tail, such as that of exp(-1e8·(x - 30)²): each is a root or an extremum of
    a subexpression. So the search goes from the leaves up, and crowds the grid around all that it
    has found before it tries the next subexpression.
    """
    low, high = grid[0], grid[-1]
    grid = np.union1d(grid, [0.0] if low < 0 < high else [])
    found = [np.empty(0)]

    def add(points: Floats) -> Floats:
        found.append(points)
        crowd = around(points) if points.size <= MAX_LANDMARKS else points
        return np.union1d(grid, crowd[(low <= crowd) & (crowd <= high)])

    for each in dict.fromkeys(node.walk()):
        if each.name not in ("+", "-", "*", "negative"):
            for argument in each.arguments[1:] if each.name == "/" else each.arguments:
                grid = add(_landmarks(argument, grid))
        if _can_break(each):
            grid = add(roots(partial(_switch, each), _isolating_grid(each, grid)))
    return np.unique(np.concatenate(found))


def breakpoint_corrections(node: Node, points: Floats) -> Floats:
    """For each breakpoint, the true kink minus that float.

    Under one unit in the last place, it matters if μ is narrow and far from the origin. It is
    larger where the formula cancels, as cos(x) > 1 - 1e-12 does.
    """
    corrections = np.zeros(points.size)
    reach = 4 * np.abs(np.spacing(points))
    for each in filter(_can_break, dict.fromkeys(node.walk())):
        before, after = (np.sign(_switch(each, points + step)) for step in (-reach, reach))
        for index in np.flatnonzero(before != after):
            corrections[index] = _to_root(each, float(points[index])) or corrections[index]
    return corrections


def _to_root(node: Node, point: float) -> float:
    """From a point to the switch's root beside it, by Newton's method in balls; 0 if none."""

    def value(x: arb) -> arb:
        return _switch_ball(node, x).mid()

    with working_precision(192):
        x, small = arb(point), abs(point) * 2.0**-80
        at = value(x)
        for _ in range(8):
            step = (at * small / (value(x + small) - at)).mid()
            after = value(x - step)
            if not (abs(step) < _FURTHEST_ROOT * abs(point) and abs(after) < abs(at)):
                break
            x, at = x - step, after
            if abs(step) < abs(point) * 2.0**-50:
                break
        return float(x - point)


def can_break(node: Node) -> bool:
    """Whether the formula has an operation that is not analytic on the whole real line."""
    return any(map(_can_break, node.walk()))


def _can_break(node: Node) -> bool:
    if not node.arguments or node.operation.switch is None:
        return False
    if node.name == "**":
        base, exponent = node.arguments
        return bool(base.variables) and not exponent.is_natural_number
    return bool(node.arguments[1].variables if node.name == "/" else node.variables)


def _switch(node: Node, x: Any) -> Floats:
    switch = node.operation.switch
    assert switch is not None
    with np.errstate(all="ignore"):
        return switch(*(_values(argument, x) for argument in node.arguments))


def _values(node: Node, x: Any) -> Floats:
    return evaluate_widely(node, x) if isinstance(x, dict) else evaluate(node, x)


def _switch_ball(node: Node, x: arb) -> arb:
    switch = node.operation.switch
    assert switch is not None
    return switch(*(evaluate_ball(argument, x) for argument in node.arguments))


def _isolating_grid(node: Node, grid: Floats) -> Floats:
    """The grid, made fine wherever the node's switch may be 0."""
    arguments = {"/": node.arguments[1:], "**": node.arguments[:1]}.get(node.name, node.arguments)
    if node.operation.breaks_once and all(polynomial_degree(each) in (0, 1) for each in arguments):
        return grid
    points = near_zeros(partial(_switch_ball, node), grid)
    grid = np.union1d(grid, points)
    if points.size < SCAN // 2:
        return grid
    # It is only a scan, so two roots may lie between neighbours. There is then an extremum too.
    return np.union1d(grid, _extrema(partial(_switch, node), grid))


def _extrema(value: Callable[[Floats], Floats], grid: Floats, most: int | None = None) -> Floats:
    maxima, minima = local_maxima(value, grid, most), local_maxima(lambda x: -value(x), grid, most)
    return np.concatenate([maxima, minima])


def _landmarks(node: Node, grid: Floats) -> Floats:
    if not node.variables:
        return np.empty(0)
    value = partial(evaluate, node)
    zeros = roots(value, grid, most=MAX_LANDMARKS)
    if polynomial_degree(node) == 1:
        return zeros
    extrema = _extrema(value, grid, MAX_LANDMARKS)
    # An extremum is located to half the digits, so one beside a root is that root.
    is_root = np.isclose(extrema[:, None], zeros, rtol=_HALF_THE_DIGITS, atol=_BESIDE_ZERO).any(
        axis=1
    )
    return np.concatenate([zeros, extrema[~is_root]])
