"""Labels that hide a concept from the polynomials of low degree (Diakonikolas and Kane, 2026)."""

from typing import Annotated

import pydantic

from harness.approximation.norms.solve import best_fit, choose_tabulator
from harness.approximation.problem import MAX_DEGREES, pose
from harness.approximation.reductions import to_line
from harness.functions import Field, Labels, Sign
from harness.functions.coercion import GivenFunction
from harness.functions.smoothed import OfBase
from harness.measures import Measure, Source


class MomentMatched(OfBase):
    """Labels ±1 that agree with base, and with no polynomial up to the degree order.

    Their mean is the witness s of the base's fit in L¹ at that degree. A base within [-1, 1] then
    has the risk (1 - E base·s)/2, which is a half less half of that fit's residual.

    >>> from harness import measures, residual_curve
    >>> curve = residual_curve(measures.Gaussian(), MomentMatched("sign", order=2), 3)
    >>> curve.residuals.round(3).tolist()
    [1.0, 1.0, 1.0, 0.892]
    """

    base: GivenFunction = Sign()
    order: Annotated[int, pydantic.Field(ge=0, le=MAX_DEGREES["l1"])] = 2

    depends_on_measure = True

    def field(self, dimension: int, seed: int = 0) -> Field:
        raise ValueError(
            "moment_matched depends on the measure, so it cannot be part of another function"
        )

    def field_under(self, source: Source, seed: int = 0) -> Field:
        measure, base = source.measure, self.directed().with_names(source.names())
        ridge = to_line(measure, base.field_under(source, seed))
        if ridge is None or not ridge.is_exact:
            raise ValueError(
                "moment_matched needs a base of one direction, under a measure on the line, a "
                "Gaussian, a sphere or a ball, or along an axis of a product"
            )
        problem = pose(measure, base, self.order, seed=seed, norm="l1")
        fit = best_fit(choose_tabulator(problem), self.order)
        if fit.witness is None:
            raise ValueError(f"the base has no witness of order {self.order}: {fit.message}")
        if not fit.mantissa:
            raise ValueError(
                f"under this measure the base is a polynomial of degree {self.order} or less, so "
                "no labels can hide it; lower the order"
            )
        return fit.witness.field(measure.dimension)

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        return Labels(are_signs=True, hidden=self.directed().field_under(Source(measure), seed))
