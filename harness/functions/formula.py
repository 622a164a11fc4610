"""What follows from a formula's tree, for a function of one variable."""

from functools import cache, cached_property
from typing import Any, ClassVar, Self

import numpy as np
from flint import arb

from harness import formulas
from harness.formulas.logarithms import LogValue
from harness.formulas.operations import FUNCTIONS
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
        tree = self.formula_tree()
        if len(tree.variables) > 1:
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


class OneOperation(Function):
    """One of a formula's operations, applied to x. Its record is called with no tree in between."""

    operation_name: ClassVar[str]

    def formula_tree(self) -> formulas.Node:
        return formulas.parse(f"{self.operation_name}(x)")

    def __call__(self, x: Floats) -> Floats:
        return FUNCTIONS[self.operation_name].double(x)

    def ball(self, x: arb) -> arb:
        return FUNCTIONS[self.operation_name].ball(x)

    def log_abs(self, x: Floats) -> Floats:
        wide = FUNCTIONS[self.operation_name].wide
        if wide is None:
            return super().log_abs(x)
        x = np.array(x, dtype=float)
        return wide(LogValue(x, np.log(np.abs(x))))[1]

    def pieces(self) -> formulas.Piecewise | None:
        return _pieces_of(self.operation_name)


@cache
def _pieces_of(operation: str) -> formulas.Piecewise | None:
    return formulas.as_piecewise(formulas.parse(f"{operation}(x)"))
