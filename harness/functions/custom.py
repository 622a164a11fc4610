"""A user's own function: a formula, or a Python callable."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import field_validator

from harness import formulas
from harness.formulas import structure, syntax
from harness.functions.base import Field, Function
from harness.functions.factors import field_of
from harness.functions.formula import Formula
from harness.measures import LinearImage, Source
from harness.numerics.search import spikes
from harness.parameters import Floats


class Expression(Formula):
    """A formula in x, in x1, x2…, or in the names of a product's coordinates or a file's columns.

    >>> Expression("abs(load)*span").with_names(["span", "load"]).formula
    'abs(x2)*x1'
    """

    formula: Annotated[str, pydantic.Field(coerce_numbers_to_str=True)]

    @field_validator("formula")
    @classmethod
    def _check_syntax(cls, formula: str) -> str:
        syntax.check_syntax(formula)
        return formula.strip()

    @property
    def tree(self) -> formulas.Node:
        return formulas.parse(self.formula)

    def formula_tree(self) -> formulas.Node:
        return self.tree

    def with_names(self, names: Sequence[str] | None) -> Self:
        if not names or self.direction != "axis":
            return self
        return self.model_copy(update={"formula": syntax.with_names(self.formula, names)})

    def field_under(self, source: Source, seed: int = 0) -> Field:
        measure, named = source.measure, self.with_names(source.names())
        variables, dimension = named.tree.variables, measure.dimension
        is_in_coordinates = min(variables, default=0) > 0 and max(variables) <= dimension
        image = measure.linear_image() if is_in_coordinates and not measure.is_product else None
        if image:
            tree = structure.on_flat(named.tree, *_composed(image))
            if tree != named.tree:
                named = named.model_copy(update={"formula": syntax.as_text(tree)})
        return named.field(dimension, seed)

    def field(self, dimension: int, seed: int = 0) -> Field:
        indices = sorted(self.tree.variables - {0})
        if not indices:
            return super().field(dimension, seed)
        if indices[-1] > dimension:
            noun = "dimension" if dimension == 1 else "dimensions"
            raise ValueError(
                f"the formula uses x{indices[-1]}, but the measure has {dimension} "
                f"{noun}; set measure.dim={indices[-1]}"
            )
        if len(indices) == 1:
            in_x = self.model_copy(update={"formula": re.sub(r"\bx\d+\b", "x", self.formula)})
            profile = self if indices == [1] else in_x
            return profile.along(np.eye(1, dimension, indices[0] - 1)[0])
        return field_of(self.tree, dimension)


def _composed(image: LinearImage) -> tuple[Floats, Floats]:
    """The matrix and the offset, from a base that is no such image itself."""
    matrix, offset = image.matrix, image.offset
    while not image.base.is_product:
        inner = image.base.linear_image()
        if inner is None:
            break
        matrix, offset, image = matrix @ inner.matrix, offset + matrix @ inner.offset, inner
    return matrix, offset


@dataclass(eq=False)
class _Counter:
    function: Callable[[Floats], Any]
    count: int = 0

    def __call__(self, points: Floats) -> Any:
        self.count += len(points)
        return self.function(points)


class Vectorised(Function):
    """A Python callable, known in double precision alone.

    It gets n numbers, or in d dimensions an n by d array, and returns n numbers.
    """

    function: Callable[[Floats], Any]

    knows_breakpoints = False

    def counted(self) -> tuple[Self, Callable[[], int | None]]:
        counter = _Counter(self.function)
        return self.model_copy(update={"function": counter}), lambda: counter.count

    def breakpoints(self, grid: Floats) -> Floats:
        """Panels find a kink by themselves, but might step over a narrow spike."""
        return np.r_[0.0, spikes(self(grid), grid)] if grid.size > 10_000 else np.zeros(1)

    def __call__(self, x: Floats) -> Floats:
        return self._apply(np.ravel(x)).reshape(np.shape(x))

    def field(self, dimension: int, seed: int = 0) -> Field:
        if dimension == 1:
            return super().field(dimension, seed)
        return Field(evaluate=self._apply, variables=range(dimension))

    def _apply(self, points: Floats) -> Floats:
        # A copy, since the callable may write into its argument.
        values = np.asarray(self.function(np.array(points, dtype=float)))
        if np.iscomplexobj(values):
            raise ValueError("the callable returned complex numbers; it must be real")
        if values.shape not in ((), (len(points),), (len(points), 1)):
            raise ValueError(
                f"the callable returned shape {values.shape} for points of shape {points.shape}; "
                "it must return one number for each point"
            )
        return values.astype(float).ravel() * np.ones(len(points))
