"""task=residual: the distance in L²(μ) from f to the polynomials of each degree."""

from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Annotated

from pydantic import Field, NonNegativeInt, PositiveFloat

from harness.approximation import ResidualCurve, residual_curve
from harness.approximation.plans import Plan
from harness.approximation.residual import MAX_DEGREE, Precision, plan_curve
from harness.approximation.storage import is_storable, polynomial_json
from harness.functions import Column, Function
from harness.measures import Data, Measure
from harness.sweep.protocol import Artifact, Plot, Row, Task


class Residual(Task):
    """The distance in L²(μ) from a function to the polynomials of each degree."""

    measure: Measure
    function: Function
    degree: Annotated[int, Field(ge=0, le=MAX_DEGREE)]
    precision: Precision
    epsilon: PositiveFloat
    seed: NonNegativeInt

    axis = step = "degree"
    metrics = ("residual", "log10_residual", "residual_error")
    scalars = ("degree_needed",)
    table = ("degree", "residual", "residual_error", "degree_needed")
    plots = (
        Plot("residual", y="log10_residual", y_is_log10=True, label="residual", panels="function"),
    )

    @cached_property
    def _plan(self) -> Plan:
        return plan_curve(self.measure, self.function, self.degree, self.precision, self.seed)

    def ignores(self) -> Collection[str]:
        if not isinstance(self.measure, Data) and self.measure.dimension == 1:
            return ("function.direction", *(() if self.function.is_random else ("seed",)))
        reads_seed = self._plan.is_random or self.function.is_random
        return () if reads_seed or self.function.direction == "random" else ("seed",)

    def check(self) -> list[str]:
        _ = self._plan
        if not isinstance(self.measure, Data):
            return []
        label = self.function.name if isinstance(self.function, Column) else None
        return [self.measure.describe(label)]

    def cost(self) -> float:
        return self._plan.seconds

    def run(self) -> Iterator[Row]:
        curve = residual_curve(self.measure, self.function, self.degree, self.precision, self.seed)
        stored_degree, artifact = _stored_polynomial(curve)
        degree_needed = curve.degree_needed(self.epsilon)
        for degree, status in enumerate(curve.statuses):
            known = curve.text(degree) != ""
            yield {
                "degree": degree,
                "status": status,
                "message": curve.messages[degree],
                "residual": curve.text(degree),
                "log10_residual": curve.log10_residuals[degree] if known else None,
                "residual_error": curve.errors[degree] if status == "ok" else None,
                "method": curve.methods[degree],
                "degree_needed": degree_needed,
                "polynomial": artifact if degree <= stored_degree else None,
            }


def _stored_polynomial(curve: ResidualCurve) -> tuple[int, Artifact | None]:
    """One file holds the best polynomial of every degree up to the one returned."""
    if (degree := curve.polynomial_degree) is None or not is_storable(curve.polynomial(degree)):
        return -1, None
    return degree, Artifact("polynomial.json", polynomial_json(curve.polynomial(degree)).encode())
