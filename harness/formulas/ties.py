"""A formula at points that lie on one of its jumps, where rounding would choose the side.

Such points are evaluated again in balls, with every number read as the decimal that it prints as.
A ball that still holds 0 is a tie if it is narrower than Liouville's bound: an algebraic number of
degree n and logarithmic height h is 0, or at least 2^(-nh) in size.
"""

from collections.abc import Mapping
from contextvars import ContextVar
from decimal import Decimal
from functools import lru_cache
from math import inf, log2
from typing import Any

import numpy as np
from flint import arb, fmpq

from harness.formulas.operations import OPERATIONS
from harness.formulas.syntax import Node
from harness.numerics.balls import working_precision
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats, Mask

_NEAR = 1e-13
"""Of the largest number met on the way: 450 roundings, and a formula is at most 150 deep."""
_DECIDED = 1e-20
"""A ball that is wider, relative to its value, spans a jump."""
_DEFAULT_BITS, _MAX_BITS = 512, 2**16

TIES_MATTER = ContextVar("TIES_MATTER", default=True)
"""Quadrature under a density turns this off: its nodes crowd a jump, which has no mass."""


class TieError(OutOfReachError):
    """Some points are too close to a jump to be put on either side. `rows` marks them."""

    def __init__(self, message: str, rows: Any = None) -> None:
        super().__init__(message)
        self.rows = rows


def as_decimal(value: float) -> fmpq:
    """The decimal of up to 15 digits that the float stands for, or else the float itself."""
    text = f"{value:.15g}"
    return fmpq(*(Decimal(text) if float(text) == value else float(value)).as_integer_ratio())


@lru_cache(maxsize=256)
def has_jumps(tree: Node) -> bool:
    return any(node.operation.is_step and node.variables for node in tree.walk())


def decide_ties(tree: Node, x: Mapping[int, Floats], values: Floats) -> Floats:
    """`values`, the formula's in doubles at the flat arrays x, put right at its jumps."""
    if not (TIES_MATTER.get() and has_jumps(tree)):
        return values
    near = near_ties(tree, x)
    if not near.any():
        return values
    columns = {j: np.unique(x[j][near], return_inverse=True) for j in tree.variables}
    decimals = {j: list(map(as_decimal, distinct.tolist())) for j, (distinct, _) in columns.items()}
    height = max(_bits(each) for column in decimals.values() for each in column)
    gaps = {node: _gap(node, height) for node in tree.walk() if node.operation.is_step}
    bits = max(2 * gap if gap < _MAX_BITS else _DEFAULT_BITS for gap in gaps.values())

    def visit(node: Node) -> Any:
        if node.name == "number":
            return arb(as_decimal(node.value))
        if node.name == "variable":
            j = int(node.value)
            return np.array(list(map(arb, decimals[j])), dtype=object)[columns[j][1]]
        operation = node.operation.ball
        if node.operation.is_step:
            gap = arb(2) ** -int(gaps[node] + 1) if gaps[node] < _MAX_BITS else arb(0)
            operation = _Jump(node.name, gap)
        arguments = list(map(visit, node.arguments))
        return np.frompyfunc(operation, len(arguments), 1)(*arguments) if arguments else operation()

    with working_precision(int(bits) + 128):
        balls = visit(tree)
    middles = np.array([float(ball) for ball in balls])
    is_open = np.array([float(ball.rad()) for ball in balls]) > _DECIDED * (1 + np.abs(middles))
    is_open &= np.isfinite(values[near]) & np.isfinite(middles)
    if is_open.any():
        rows = np.isin(np.arange(values.size), np.flatnonzero(near)[is_open])
        where = ", ".join(f"{x[j][rows][0]:.15g}" for j in sorted(tree.variables))
        raise TieError(
            f"it cannot be decided on which side of a jump of f the point ({where}) lies; "
            "write the comparison with + - * / and roots alone, or move the jump",
            rows,
        )
    values = np.array(values)
    values[near] = middles
    return values


def near_ties(tree: Node, x: Mapping[int, Floats]) -> Mask:
    """Where a jump is within rounding, and doubles may not have been exact."""
    near = np.zeros(len(next(iter(x.values()))), dtype=bool)

    def visit(node: Node, is_inside: bool) -> tuple[Any, Any, Any]:
        """The value; and inside a jump, the largest size so far, and whether all were integers."""
        is_inside |= node.operation.is_step
        parts = [visit(each, is_inside) for each in node.arguments]
        if not is_inside:
            return None, None, None
        if node.name in ("number", "variable"):
            value = x[int(node.value)] if node.name == "variable" else np.float64(node.value)
            is_exact = value == np.rint(value)
        else:
            value = node.operation.double(*(part[0] for part in parts))
            is_exact = np.bool_(node.operation.keeps_integers)
        size = np.abs(value)
        for _, part_size, part_is_exact in parts:
            size, is_exact = np.maximum(size, part_size), is_exact & part_is_exact
        if not node.operation.is_step:
            return value, size, is_exact & (size < 2**53)
        first = parts[0][0]
        other = parts[1][0] if parts[1:] else 0 if node.name == "sign" else np.rint(first)
        size = np.maximum(parts[0][1], parts[-1][1])
        near[...] |= ~is_exact & (np.abs(first - other) < _NEAR * size) & (size < inf)
        return value, np.abs(value), np.True_

    with np.errstate(all="ignore"):
        visit(tree, False)
    return near


class _Jump:
    """An operation with a jump, for which anything within `gap` of the jump is on it."""

    def __init__(self, name: str, gap: arb) -> None:
        self.operation, self.gap = OPERATIONS[name].ball, gap
        self.is_at_integers = name in ("floor", "ceil")

    def __call__(self, first: arb, *second: arb) -> arb:
        nearest_jump = (first.mid() + 0.5).floor() if self.is_at_integers else arb(0)
        other = second[0] if second else nearest_jump
        if abs(first - other) < self.gap:
            return self.operation(arb(0), arb(0)) if second else other
        return self.operation(first, *second)


def _bits(number: fmpq) -> float:
    return log2(max(abs(int(number.p)), int(number.q)))


def _gap(jump: Node, point_height: float) -> float:
    """nh in Liouville's bound for the distance to the jump; infinite unless that is algebraic."""

    def height(node: Node) -> float:
        parts = list(map(height, node.arguments))
        if node.name in ("number", "variable"):
            return _bits(as_decimal(node.value)) if node.name == "number" else point_height
        if node.name == "**" and node.arguments[1].name == "number":
            power = 2 * node.arguments[1].value
            return abs(power) * parts[0] if power.is_integer() else inf
        is_algebraic = node.operation.keeps_integers or node.operation.algebraic_degree
        return sum(parts) + 1 if is_algebraic else inf

    degree = 1.0
    for node in jump.walk():
        is_root = node.name == "**" and not node.arguments[1].value.is_integer()
        degree *= 2 if is_root else node.operation.algebraic_degree or 1
    # The nearest integer, for floor and ceil, is no higher than the argument.
    return degree * 2 * height(jump)
