"""Functions whose double-precision formula cancels its digits away, such as (1 - cos x)/x²."""

from collections.abc import Sequence

import numpy as np
from flint import arb

from harness.formulas import Piecewise
from harness.functions import Function
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.quadrature.rule import Rule

_SPOT_CHECKS = 48


class Rounded(Function):
    """The same function, with each double rounded from a tight ball. It is 100 times slower."""

    inner: Function

    knows_breakpoints = False

    def __call__(self, x: Floats) -> Floats:
        points = np.ravel(x)
        values, pending = self.inner(points), np.flatnonzero(np.abs(points) < 1e30)
        for bits in (128, 512, 2048):
            with working_precision(bits):
                balls = [self.inner.ball(arb(point)) for point in points[pending].tolist()]
            tight = np.array([b.rel_accuracy_bits() > 53 or b.rad() < 1e-300 for b in balls], bool)
            values[pending[tight]] = np.array(balls, dtype=float)[tight]
            pending = pending[~tight]
        return values.reshape(np.shape(x))

    def log_abs(self, x: Floats) -> Floats:
        logs = np.log(np.abs(self(x)))
        return np.where(np.abs(logs) < 600, logs, self.inner.log_abs(x))

    def signs(self, x: Floats) -> Floats:
        values = self(x)
        return np.where(np.abs(values) > 0, np.sign(values), self.inner.signs(x))

    def ball(self, x: arb) -> arb:
        return self.inner.ball(x)

    def breakpoints(self, grid: Floats) -> Sequence[float] | Floats:
        return self.inner.breakpoints(grid)

    def breakpoint_corrections(self, points: Floats) -> Floats:
        return self.inner.breakpoint_corrections(points)

    def pieces(self) -> Piecewise | None:
        return self.inner.pieces()


def is_formula(function: Function) -> bool:
    """Whether it is a user's formula, whose doubles nobody has made accurate."""
    return not function.knows_breakpoints and function.has_balls


def cancels(function: Function, rule: Rule) -> bool:
    """Whether balls show the function's doubles to be off at a sample of the nodes."""
    chosen = np.unique(np.linspace(0, rule.x.size - 1, _SPOT_CHECKS).astype(int))
    x, weights = rule.x.ravel()[chosen], np.exp(2 * rule.log_roots[chosen % rule.size])
    exact = Rounded(inner=function)(x)
    size = np.sqrt(np.nansum(weights * exact**2) / weights.sum())
    return bool(np.any(np.abs(function(x) - exact) > 1e-11 * (np.abs(exact) + size)))
