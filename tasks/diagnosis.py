"""task=diagnosis: a measure's moments, Carleman sums, tail class and tail constants."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated

import pydantic

from harness.bounds.constants.laws import MAX_ORDER
from harness.measures import GivenMeasure
from harness.numerics.decimal_text import decimal_text
from harness.sweep.protocol import Integer, Plot, Real, Row, Task, Text, Truth
from harness.theory import diagnose

_computed = partial(Real, tolerance=1e-6)
"""A value that comes from the moments or from a search, and states no error."""


class Diagnosis(Task):
    """A measure's moments, Carleman sums, tail class and tail constants."""

    measure: GivenMeasure
    degree: Annotated[int, pydantic.Field(ge=0, le=MAX_ORDER)]

    axis = step = "degree"
    columns = (
        Integer("degree"),
        _computed(
            "carleman_sum", "Carleman's sum", meaning="Carleman's condition is that it diverges."
        ),
        _computed("carleman_series", "Carleman's classical series"),
        Integer("moment_order", "order of the moment"),
        Real("moment", error="moment_error", log=True, log10="log10_moment"),
        Text("tail_class", per_cell=True),
        Truth("carleman_holds", "Carleman's condition holds", per_cell=True),
        _computed("growth_a", "growth constant A", per_cell=True),
        _computed("growth_k", "growth constant K", per_cell=True),
        _computed("growth_r", "growth exponent r", per_cell=True),
        _computed("k1", "sub-exponential constant K₁", per_cell=True),
        _computed("reach", meaning="The t below which E exp(t|X|) is finite.", per_cell=True),
        _computed("largest_density", per_cell=True),
        Text("verdict", per_cell=True, advisory=True),
    )
    scalars = ()
    metrics = ("carleman_sum", "log10_moment")
    table = ("degree", "carleman_sum", "tail_class", "growth_r", "growth_k", "k1", "reach")
    plots = (Plot("carleman_sums", y="carleman_sum", log_y=True),)

    def implied(self) -> dict[str, int]:
        return {"measure.dim": self.measure.dimension}

    def check(self) -> list[str]:
        note = self.measure.describe()
        return [note] if note else []

    def cost(self) -> float:
        return 0.03 + 1e-7 * self.degree**2

    def run(self) -> Iterator[Row]:
        found = diagnose(self.measure, self.degree)
        constants = {
            "tail_class": found.tail_class,
            "carleman_holds": found.carleman_holds,
            **dict(
                zip(("growth_a", "growth_k", "growth_r"), found.growth or [None] * 3, strict=True)
            ),
            "k1": found.k1,
            "reach": found.reach,
            "largest_density": found.largest_density,
            "verdict": found.message,
        }
        for k, status in enumerate(found.statuses):
            fault = "is infinite" if status == "undefined" else "lies too far out in the tail"
            values = {
                "moment": decimal_text(found.log10_moments[k]),
                "log10_moment": found.log10_moments[k],
                "moment_error": found.moment_errors[k],
                "carleman_sum": found.carleman_sums[k],
                "carleman_series": found.carleman_series[k],
            }
            yield {
                "degree": k,
                "status": status,
                "message": "" if status == "ok" else f"the moment of order {2 * k} {fault}",
                "moment_order": 2 * k,
                **(values if status == "ok" else dict.fromkeys(values)),
                **constants,
            }
