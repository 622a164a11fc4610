"""task=residual: the distance in L²(μ) from f to the polynomials of each degree."""

from collections.abc import Iterator

from pydantic import PositiveFloat

from harness.approximation import ResidualCurve
from harness.measures import Data
from harness.polynomials.storage import is_storable, polynomial_json
from harness.sweep.protocol import Artifact, Plot, Row
from harness.tasks.curves import CurveTask, residual_row
from harness.theory import bound_curve
from harness.theory.worst_cases import WorstCurve


class Residual(CurveTask):
    """The distance in L²(μ) from a function to the polynomials of each degree."""

    epsilon: PositiveFloat
    bounds: bool = True

    metrics = ("residual", "log10_residual", "residual_error", "bound", "paper_bound")
    scalars = ("degree_needed", "paper_degree_needed")
    table = ("degree", "residual", "residual_error", "bound", "degree_needed", "worst_member")
    plots = (
        Plot(
            "residual",
            y="log10_residual",
            y_is_log10=True,
            label="residual",
            panels="function",
            dashed=("bound", "paper_bound"),
        ),
    )

    def cost(self) -> float:
        return super().cost() + self.bounds * (0.02 + 4e-4 * min(self.degree, 1500))

    def run(self) -> Iterator[Row]:
        curve = self.curve()
        stored_degree, artifact = self._stored_polynomial(curve)
        degree_needed = curve.degree_needed(self.epsilon)
        for degree, bounds in enumerate(self._bounds(curve)):
            yield {
                **residual_row(curve, degree),
                "method": curve.methods[degree],
                "degree_needed": degree_needed,
                **bounds,
                "worst_member": curve.members[degree] if isinstance(curve, WorstCurve) else None,
                "polynomial": artifact if degree <= stored_degree else None,
            }

    def _bounds(self, curve: ResidualCurve) -> list[Row]:
        if not self.bounds:
            return [{}] * (self.degree + 1)
        bounds = bound_curve(self.measure, self.function, self.degree, self.seed)
        paper_degree_needed = bounds.paper_degree_needed(self.epsilon)
        return [
            {
                "paper_degree_needed": paper_degree_needed,
                "paper_bound": bounds.paper_text(degree),
                "bound": bounds.text(degree),
                "bound_name": bounds.names[degree],
                "bound_violated": bool(is_violated),
                "bound_message": bounds.messages[degree],
            }
            for degree, is_violated in enumerate(bounds.violations(curve))
        ]

    def violation(self, row: Row) -> str | None:
        if not row.get("bound_violated"):
            return None
        return (
            f"at degree {row['degree']} the residual {row['residual']} is above "
            f"the bound {row['bound']} ({row['bound_name']})"
        )

    def _stored_polynomial(self, curve: ResidualCurve) -> tuple[int, Artifact | None]:
        """One file holds the best polynomial of every degree up to the one returned."""
        if (degree := curve.polynomial_degree) is None or not is_storable(curve.polynomial(degree)):
            return -1, None
        standardized = None
        if isinstance(self.measure, Data) and self.measure.standardize:
            mean, deviation = self.measure.standardization(self._label)
            standardized = {"mean": mean, "deviation": deviation}
        text = polynomial_json(curve.polynomial(degree), standardized=standardized)
        return degree, Artifact("polynomial.json", text.encode())
