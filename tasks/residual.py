"""task=residual: the distance in L²(μ) from f to the polynomials of each degree."""

from collections.abc import Iterator

from pydantic import PositiveFloat

from harness.approximation import ResidualCurve
from harness.measures import Data
from harness.polynomials.storage import is_storable, polynomial_json
from harness.sweep.protocol import Artifact, File, Integer, Plot, Real, Row, Text, Truth
from harness.tasks.curves import DEGREE, RESIDUAL, CurveTask, residual_row
from harness.theory import bound_curve

_THEOREMS = {
    "B0": "Theorems 4.5 and 4.7",
    "B1": "the proof of Theorems 4.5 and 4.7, without its cut",
    "B2": "Plancherel's identity above the cut; not in the paper",
    "G": "Proposition 7.4",
    "J": "Theorem 9.1",
    "entire": "the envelope of Theorem 4.5",
    "schwarz": "the envelope of Lemma 3.6",
    "tanh": "the envelope of Theorem 4.7",
    "strip": "the envelope of Lemma 3.4",
    "carleman": "the envelope of Theorem 3.10, repaired",
    "real": "the envelope of Theorem 3.21",
    "taylor": "Taylor's remainder; not in the paper",
    "exact": "this measure's exact envelope; not in the paper",
    "dominated": "the envelope of a measure that dominates this one; not in the paper",
}


class Residual(CurveTask):
    """The distance in L²(μ) from a function to the polynomials of each degree."""

    epsilon: PositiveFloat
    bounds: bool = True

    columns = (
        DEGREE,
        RESIDUAL,
        Real(
            "bound",
            "best bound",
            meaning="The least of the upper bounds on the residual.",
            better="less",
            tolerance=0.01,
            advisory=True,
            log=True,
            source="bound_name",
            missing="bound_message",
        ),
        Real(
            "paper_bound",
            "the paper's bound",
            meaning="The least bound that the paper gives, with its errata repaired.",
            log=True,
            missing="bound_message",
        ),
        Integer(
            "degree_needed",
            meaning="The least degree whose residual is within epsilon.",
            per_cell=True,
            reaches=("residual", "epsilon"),
        ),
        Integer("paper_degree_needed", "degree needed by the paper's bound", per_cell=True),
        Text("method"),
        Text("bound_name", "the bound's form and envelope", glossary=_THEOREMS),
        Truth("bound_violated", good=False, fault="it now lies above its bound", kind="violated"),
        Text("bound_message", "why a bound is missing"),
        Text("worst_member", "worst member of the class"),
        File("polynomial"),
    )
    metrics = ("residual", "log10_residual", "residual_error", "bound", "paper_bound")
    scalars = ("degree_needed", "paper_degree_needed")
    table = ("degree", "residual", "residual_error", "bound", "degree_needed", "worst_member")
    plots = (
        Plot(
            "residual",
            y="log10_residual",
            y_is_log10=True,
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
                "worst_member": curve.members[degree] or None,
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
