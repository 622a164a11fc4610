"""What the tasks that compute a residual curve have in common."""

from collections.abc import Collection
from functools import cached_property
from typing import Annotated

import pydantic
from pydantic import NonNegativeInt

from harness.approximation import ResidualCurve, residual_curve
from harness.approximation.checks import MAX_DEGREE, Precision
from harness.approximation.l2 import choose_route
from harness.approximation.worst_cases import check_class
from harness.functions import Column, Function
from harness.functions.classes import Continuum, FunctionClass
from harness.measures import Data, Measure
from harness.sweep.protocol import Integer, Real, Row, Task

DEGREE = Integer("degree")
RESIDUAL = Real(
    "residual",
    meaning="The distance from the function to the polynomials of this degree.",
    error="residual_error",
    better="less",
    log=True,
    log10="log10_residual",
)


class CurveTask(Task):
    measure: Measure
    function: Function
    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREE)]
    precision: Precision
    seed: NonNegativeInt

    axis = step = "degree"

    @cached_property
    def _seconds_and_randomness(self) -> tuple[float, bool]:
        """Bad input raises a `ValueError` here."""
        if isinstance(self.function, FunctionClass):
            check_class(self.measure, self.function, self.degree, self.seed)
            may_deepen = self.precision == "auto" and isinstance(self.function, Continuum)
            return 0.1 + (5e-4 if may_deepen else 2e-5) * self.degree**2, False
        route = choose_route(self.measure, self.function, self.degree, self.precision, self.seed)
        return route.seconds, route.is_random

    def ignores(self) -> Collection[str]:
        if not isinstance(self.measure, Data) and self.measure.dimension == 1:
            return ("function.direction", *(() if self.function.is_random else ("seed",)))
        reads_seed = self._seconds_and_randomness[1] or self.function.is_random
        return () if reads_seed or self.function.direction == "random" else ("seed",)

    def check(self) -> list[str]:
        _ = self._seconds_and_randomness
        return [self.measure.describe(self._label)] if isinstance(self.measure, Data) else []

    @property
    def _label(self) -> str | None:
        return self.function.name if isinstance(self.function, Column) else None

    def cost(self) -> float:
        return self._seconds_and_randomness[0]

    def curve(self) -> ResidualCurve:
        return residual_curve(self.measure, self.function, self.degree, self.precision, self.seed)


def residual_row(curve: ResidualCurve, degree: int) -> Row:
    status, text = curve.statuses[degree], curve.text(degree)
    return {
        "degree": degree,
        "status": status,
        "message": curve.messages[degree],
        "residual": text,
        "log10_residual": curve.log10_residuals[degree] if text else None,
        "residual_error": curve.errors[degree] if status == "ok" else None,
    }
