"""From a law to a certificate."""

from dataclasses import dataclass
from math import ldexp
from typing import Any

from harness.measures import Empirical
from harness.parameters import Floats
from harness.sos import splitting
from harness.sos.basis import Basis
from harness.sos.bracket import Bracket
from harness.sos.laws import law_of_points


@dataclass(frozen=True)
class Certificate:
    upper: float
    lower: float
    gap: float
    witness: Floats
    verified: bool


def certify(
    points: Any,
    degree: int = 4,
    *,
    centered: bool = False,
    verify: bool = True,
    threshold: float | None = None,
    tolerance: float = 1e-7,
) -> Certificate:
    """The least B for which B·‖u‖^degree - E⟨u,X⟩^degree is a sum of squares in u."""
    rows = Empirical(points=points).rows()
    basis = Basis(rows.shape[1], degree)
    law = law_of_points(rows, basis, centered)
    level = None if threshold is None else ldexp(threshold, -law.exponent)
    bracket = Bracket(basis, law.matrix, tolerance, level)
    splitting.solve(bracket, 2000)
    upper, lower = (
        ldexp(bracket.upper * (1 + 1e-9), law.exponent),
        ldexp(bracket.lower, law.exponent),
    )
    gap = 1 - bracket.floor / bracket.upper if upper else 0.0
    return Certificate(upper, lower, gap, bracket.witness, False)
