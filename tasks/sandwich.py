"""task=sandwich: how far a measure's first moments pin down E f."""

from collections.abc import Iterator
from math import isfinite
from typing import Any

from harness.approximation.norms.solve import best_sandwich, never_rising
from harness.approximation.problem import Kind
from harness.sweep.protocol import File, Plot, Real, Row
from harness.tasks.curves import DEGREE, METHOD, CurveTask, result_row, stored


class Sandwich(CurveTask):
    """The narrowest pair of polynomials around a function: the range of E f that moments leave."""

    columns = (
        DEGREE,
        Real(
            "width",
            meaning="The least mean gap between a polynomial above f and one below it.",
            error="width_error",
            better="less",
            log=True,
            log10="log10_width",
            source="method",
        ),
        Real(
            "low",
            "least mean of f",
            meaning="No law with these moments has a lower E f.",
            absolute_error="range_error",
            bound="lower",
        ),
        Real(
            "high",
            "largest mean of f",
            meaning="No law with these moments has a higher E f.",
            absolute_error="range_error",
            bound="upper",
        ),
        METHOD,
        File("lower_polynomial", distance="width", is_unique=False),
        File("upper_polynomial", distance="width", is_unique=False),
    )
    plots = (
        Plot(
            "sandwich", "log10_width", label="width", log_x=True, y_is_log10=True, panels="function"
        ),
    )

    @classmethod
    def kind(cls, keys: dict[str, Any]) -> Kind:
        return "sandwich"

    def run(self) -> Iterator[Row]:
        for found in never_rising(best_sandwich(self.tabulator, each) for each in self.degrees):
            yield {
                **result_row(found, "width"),
                "low": _finite(found.low),
                "high": _finite(found.high),
                "range_error": _finite(found.range_error),
                "method": found.method,
                "lower_polynomial": stored(f"lower-{found.degree}", found.lower),
                "upper_polynomial": stored(f"upper-{found.degree}", found.upper),
            }


def _finite(value: float) -> float | None:
    return value if isfinite(value) else None
