"""What follows from a formula's tree, for a function of one variable."""

import numpy as np
from flint import arb

from harness import formulas
from harness.functions.base import Function
from harness.parameters import Floats


class Formula(Function):
    """A function that takes every fact from its `formula_tree`."""

    knows_breakpoints = False

    def formula_tree(self) -> formulas.Node:
        raise NotImplementedError

    def __call__(self, x: Floats) -> Floats:
        if len(self.formula_tree().variables) > 1:
            raise ValueError("the formula has several variables; use .field(d).evaluate")
        x = np.asarray(x, dtype=float)
        values = formulas.evaluate(self.formula_tree(), x)
        if np.all(np.isfinite(values)):
            return values
        # An overflow on the way, as in log(1 + exp(x)), need not be one of the result.
        return np.where(
            np.isfinite(values), values, formulas.evaluate_log(self.formula_tree(), x).value
        )

    def ball(self, x: arb) -> arb:
        return formulas.evaluate_ball(self.formula_tree(), x)

    def log_abs(self, x: Floats) -> Floats:
        return formulas.evaluate_log(self.formula_tree(), x).log

    def signs(self, x: Floats) -> Floats:
        return formulas.evaluate_log(self.formula_tree(), x).sign

    def breakpoints(self, grid: Floats) -> Floats:
        return formulas.find_breakpoints(self.formula_tree(), grid)

    def breakpoint_corrections(self, points: Floats) -> Floats:
        return formulas.breakpoint_corrections(self.formula_tree(), points)

    def pieces(self) -> formulas.Piecewise | None:
        return (
            formulas.as_piecewise(self.formula_tree())
            if len(self.formula_tree().variables) <= 1
            else None
        )

    def polynomial_degree(self) -> int | None:
        exact = super().polynomial_degree()
        return formulas.polynomial_degree(self.formula_tree()) if exact is None else exact
