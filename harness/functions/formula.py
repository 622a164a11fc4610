"""What follows from a formula's tree, for a function of one variable."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from flint import arb

from harness import formulas
from harness.formulas.evaluation import LogValue
from harness.functions.base import Function
from harness.parameters import Floats


class Formula(Function):
    """A function that takes every fact from its `formula_tree`."""

    def formula_tree(self) -> formulas.Node:
        raise NotImplementedError

    @cached_property
    def _stable(self) -> formulas.Node:
        return formulas.stabilise(self.formula_tree())

    def model_copy(self, **options: Any) -> Self:
        """The copy may have another formula, so it does not keep this one's tree."""
        copy = super().model_copy(**options)
        vars(copy).pop("_stable", None)
        return copy

    @property
    def knows_breakpoints(self) -> bool:  # type: ignore[override]
        return not formulas.can_break(self._stable)

    def _evaluate(self, x: Floats) -> LogValue:
        if len((tree := self.formula_tree()).variables) > 1:
            raise ValueError("the formula has several variables; use .field(d).evaluate")
        return formulas.evaluate_accurately(tree, np.asarray(x, dtype=float))

    def __call__(self, x: Floats) -> Floats:
        return self._evaluate(x).value

    def log_abs(self, x: Floats) -> Floats:
        return self._evaluate(x).log

    def signs(self, x: Floats) -> Floats:
        return self._evaluate(x).sign

    def ball(self, x: arb) -> arb:
        return formulas.evaluate_ball(self._stable, x)

    def breakpoints(self, grid: Floats) -> Floats:
        return formulas.find_breakpoints(self._stable, grid)

    def breakpoint_corrections(self, points: Floats) -> Floats:
        return formulas.breakpoint_corrections(self._stable, points)

    def pieces(self) -> formulas.Piecewise | None:
        tree = self.formula_tree()
        return formulas.as_piecewise(tree) if len(tree.variables) <= 1 else None

    def polynomial_degree(self) -> int | None:
        exact = super().polynomial_degree()
        return formulas.polynomial_degree(self.formula_tree()) if exact is None else exact
