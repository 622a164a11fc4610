"""task=residual: the distance from f to the polynomials of each degree."""

from collections.abc import Collection, Iterator
from functools import cache, partial
from math import isnan
from typing import Any, Self

from pydantic import PositiveFloat, model_validator

from harness.approximation import ResidualCurve, WorstCurve
from harness.approximation.norms.solve import best_fit, least_degree, never_rising
from harness.approximation.problem import Kind, Norm, check_norm
from harness.functions import Column
from harness.parameters import Added
from harness.sweep.protocol import File, Integer, Plot, Real, Row, Text, Truth
from harness.tasks.curves import (
    DEGREE,
    METHOD,
    OF_A_CLASS,
    RESIDUAL,
    CurveTask,
    residual_row,
    result_row,
    stored,
)
from harness.theory import bound_curve

_THEOREMS = {
    "B0": "Theorems 4.5 and 4.7",
    "B1": "the proof of Theorems 4.5 and 4.7, without its cut",
    "B2": "Plancherel's identity above the cut; not in the paper",
    "G": "Proposition 7.4",
    "J": "Theorem 9.1",
    "M": "Mehler's formula; not in the paper",
    "T": "Taylor's remainder; not in the paper",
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
_OVERFITS = "a training error: least squares of this degree fails on held-out rows; see norm=l2"


class Residual(CurveTask):
    """The distance from a function to the polynomials of each degree: in L², L¹ or at worst."""

    epsilon: PositiveFloat
    bounds: bool = True
    norm: Added[Norm] = "l2"
    relative: Added[bool] = False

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
            bound="upper",
            log=True,
            source="bound_name",
            missing="bound_message",
        ),
        Real(
            "paper_bound",
            "the paper's bound",
            meaning="The least bound that the paper gives, with its errata repaired.",
            better="less",
            tolerance=0.01,
            advisory=True,
            bound="upper",
            log=True,
            missing="bound_message",
        ),
        Integer(
            "degree_needed",
            meaning="The least degree whose residual is within epsilon.",
            per_cell=True,
            reaches=("residual", "epsilon"),
            beside=("paper_degree_needed",),
        ),
        Integer(
            "degree_needed_low",
            "degree needed at least",
            meaning="For a class, no lower degree brings every member within epsilon.",
            per_cell=True,
            advisory=True,
        ),
        Integer(
            "degree_needed_high",
            "degree that is enough",
            meaning="For a class, this degree brings every member within epsilon.",
            per_cell=True,
            advisory=True,
        ),
        Integer(
            "paper_degree_needed",
            "degree needed by the paper's bound",
            per_cell=True,
            advisory=True,
        ),
        Real(
            "holdout_residual",
            "held-out error",
            meaning="On labelled rows, the root mean square of the leave-one-out errors.",
            tolerance=1e-6,
            negligible=1e-10,
            log=True,
        ),
        Integer(
            "holdout_degree",
            "best degree on held-out rows",
            meaning="The degree whose held-out error is least.",
            per_cell=True,
        ),
        Integer("evaluations", "evaluations of the callable", per_cell=True, advisory=True),
        METHOD,
        Text("bound_name", "the bound's form and envelope", glossary=_THEOREMS, advisory=True),
        Truth("bound_violated", good=False, fault="it now lies above its bound", kind="violated"),
        Text("bound_message", "why a bound is missing", advisory=True),
        *OF_A_CLASS,
        File("polynomial", distance="residual"),
        File(
            "polynomial_needed",
            "polynomial of the degree needed",
            per_cell=True,
            distance="residual",
        ),
    )
    metrics = (
        *("residual", "log10_residual", "residual_error"),
        *("bound", "paper_bound", "holdout_residual", "residual_low", "residual_high"),
    )
    scalars = (
        *("degree_needed", "paper_degree_needed", "holdout_degree"),
        *("degree_needed_low", "degree_needed_high"),
    )
    table = (
        *("degree", "residual", "residual_error", "residual_low", "residual_high", "bound"),
        "degree_needed",
        *("holdout_residual", "holdout_degree", "evaluations", "worst_member"),
    )
    plots = (
        Plot(
            "residual",
            y="log10_residual",
            y_is_log10=True,
            panels="function",
            dashed=("bound", "paper_bound", "holdout_residual"),
            band=("residual_low", "residual_high"),
        ),
    )

    @classmethod
    def kind(cls, keys: dict[str, Any]) -> Kind:
        return keys.get("norm", "l2")

    @model_validator(mode="after")
    def _check_norm(self) -> Self:
        check_norm(self.norm, self.relative)
        return self

    def ignores(self) -> Collection[str]:
        """The bounds are on the residual in L²."""
        return (*super().ignores(), *(() if self.norm == "l2" else ("bounds",)))

    def cost(self) -> float:
        if self.norm != "l2":
            return 2 * super().cost()
        for_bounds = 0.02 + 4e-4 * min(self.highest, 1500) if self.bounds else 0.0
        return super().cost() + for_bounds

    def run(self) -> Iterator[Row]:
        return self._whole_curve() if self.norm == "l2" else self._listed_degrees()

    def _whole_curve(self) -> Iterator[Row]:
        curve = self.curve()
        # One file holds the best polynomial of every degree up to its own.
        last = curve.polynomial_degree
        artifact = None if last is None else stored("polynomial", curve.polynomial(last))
        degree_needed, holdout_degree = curve.degree_needed(self.epsilon), curve.holdout_degree
        least = enough = None
        if isinstance(curve, WorstCurve):
            least, enough = curve.degrees_needed(self.epsilon)
        for degree, bounds in enumerate(self._bounds(curve)):
            holdout = curve.holdout_residuals[degree]
            overfit = curve.overfit(degree) if curve.statuses[degree] == "ok" else ""
            yield {
                **residual_row(curve, degree),
                "message": "; ".join(filter(None, [overfit, curve.messages[degree]])),
                "method": curve.methods[degree],
                "degree_needed": degree_needed,
                "degree_needed_low": least,
                "degree_needed_high": enough,
                **bounds,
                "holdout_residual": None if isnan(holdout) else holdout,
                "holdout_degree": holdout_degree,
                "evaluations": curve.evaluations,
                "polynomial": artifact if degree <= (last or 0) else None,
            }

    def _listed_degrees(self) -> Iterator[Row]:
        solve = cache(partial(best_fit, self.tabulator))
        needed = least_degree(solve, self.degrees, self.epsilon)
        at_needed = needed and stored(f"polynomial-{needed.degree}", needed.polynomial)
        has_labels = isinstance(self.function, Column)
        squares = self.tabulator.in_l2(self.highest) if has_labels else None
        for fit in never_rising(map(solve, self.degrees)):
            is_needed = needed and needed.degree == fit.degree
            overfits = squares is not None and bool(squares.overfit(fit.degree))
            file = at_needed if is_needed else stored(f"polynomial-{fit.degree}", fit.polynomial)
            yield {
                **result_row(fit, "residual"),
                "message": fit.message or (_OVERFITS if overfits else ""),
                "method": fit.method,
                "degree_needed": needed and needed.degree,
                "polynomial": file,
                "polynomial_needed": at_needed,
            }

    def _bounds(self, curve: ResidualCurve) -> list[Row]:
        if not self.bounds:
            return [{}] * (self.highest + 1)
        bounds = bound_curve(self.measure, self.function, self.highest, self.seed)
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
