"""Atoms of a measure on the line that lie on a jump of f, where rounding would choose the side."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from flint import arb
from pydantic import SerializeAsAny

from harness.formulas import Node
from harness.formulas.ties import decide_ties, has_jumps, near_ties
from harness.functions import Function
from harness.measures import Law
from harness.measures.parts import Atoms, Part
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.axis import placed_atoms
from harness.quadrature.mesh.window import lattice_reach

_JUMP = 1e-9
"""A change of f that rounding x does not explain."""
_DECIDED, _SAME_VALUE = 1e-20, 1e-12
_LATTICE_WIDTHS = 1000


def with_ties_decided(line: Law, function: Function) -> Function:
    """f, with its exact value at each atom on a jump. It may raise a `TieError`.

    >>> from harness.functions import Expression
    >>> from harness.measures import Poisson
    >>> with_ties_decided(Poisson(3), Expression("0.1*x > 0.3"))(np.array([3.0, 4.0]))
    array([0., 1.])
    """
    tree = function.formula_tree()
    if tree is None or not has_jumps(tree):
        return function
    decided: dict[float, float] = {}
    for part in line.parts():
        decided |= _wrong_values(part, function, tree)
    if not decided:
        return function
    points, values = np.array(sorted(decided.items())).T
    return _WithValues(base=function, points=points, values=values, loc=line.loc)


def _wrong_values(part: Part, function: Function, tree: Node) -> dict[float, float]:
    if isinstance(part, Atoms):
        z = part.points
    elif part.on_integers:
        reach = min(_LATTICE_WIDTHS * part.width, lattice_reach(part))
        low, high = np.round(np.clip([part.centre - reach, part.centre + reach], *part.ends))
        z = np.arange(low, high + 1)
    else:
        return {}
    x, meant = part.loc + part.scale * z, placed_atoms(part.loc, part.scale, z)
    keys = [0, *tree.variables]
    near = near_ties(tree, dict.fromkeys(keys, meant))
    near |= (x != meant) & ~np.isclose(function(x), function(meant), _JUMP, _JUMP, equal_nan=True)
    if not near.any():
        return {}
    x, z, meant = x[near], z[near], meant[near]
    values = decide_ties(tree, dict.fromkeys(keys, meant), function(meant))
    with working_precision(256):
        balls = [function.ball(arb(part.loc) + arb(part.scale) * each) for each in z.tolist()]
    in_balls = [np.nan if ball.rad() > _DECIDED else float(ball) for ball in balls]
    is_right = np.isclose(np.array([function(x), in_balls]), values, _SAME_VALUE, 0).all(axis=0)
    return dict(zip(x[~is_right].tolist(), values[~is_right].tolist(), strict=True))


class _WithValues(Function):
    base: SerializeAsAny[Function]
    points: Any
    values: Any
    loc: float

    knows_breakpoints = False

    def __call__(self, x: Floats) -> Floats:
        index = np.minimum(np.searchsorted(self.points, x), self.points.size - 1)
        return np.where(self.points[index] == x, self.values[index], self.base(x))

    def ball(self, x: arb) -> arb:
        # Balls add loc and scale·z exactly, where doubles round.
        index = np.argmin(np.abs(self.points - float(x)))
        slack = 0 if x == float(x) else 2 * EPSILON * (abs(self.loc) + abs(float(x)))
        is_tie = abs(self.points[index] - float(x)) <= slack + 2 * EPSILON * abs(self.loc)
        return arb(self.values[index]) if is_tie else self.base.ball(x)

    def formula_tree(self) -> Node | None:
        return self.base.formula_tree()

    def breakpoints(self, grid: Floats) -> Sequence[float] | Floats:
        return self.base.breakpoints(grid)
