"""The three-term recurrence of a law on the line, in a form that a polynomial's file can hold."""

from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Self

import numpy as np

from harness.measures import Law
from harness.measures.nodes import weighted_nodes
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.polynomials.chebyshev_algorithm import recurrence_from
from harness.polynomials.recurrence import project_stably

MAX_DEGREE = 300

_TOLERANCE = 1e-6
"""Relative, between the recurrences from two rules."""
_BITS, _BITS_A_DEGREE = 256, 32
"""Chebyshev's algorithm loses up to 15 bits a degree."""


@dataclass(frozen=True)
class Jacobi:
    """The orthonormal polynomials of a law on the line, with the recurrence of `LineBasis`.

    If the law has so few atoms that it has no more polynomials, there is one alpha more.
    """

    shift: float
    unit: float
    alphas: list[float]
    betas: list[float]
    obstacle: str = ""
    """Why it ends below the degree that was asked for."""

    @classmethod
    def of(cls, law: Law, degree: int) -> Self:
        highest, obstacle = min(degree, MAX_DEGREE), f"the limit is degree {MAX_DEGREE}"
        if 2 * highest >= law.moment_limit:
            highest = max(ceil(law.moment_limit / 2) - 1, 0)
            obstacle = f"its moments end at order {law.moment_limit:.4g}"
        alphas, betas = _in_closed_form(law, highest) or _from_nodes(law, highest)
        if len(alphas) < highest:
            obstacle = "its moments cannot be integrated accurately"
        is_short = len(alphas) == len(betas) < degree
        return cls(float(law.loc), float(law.scale), alphas, betas, obstacle if is_short else "")

    def matrix(self, degree: int) -> Floats:
        """Of multiplying by (x - shift)/unit, as far as products up to this degree need it."""
        if len(self.alphas) == len(self.betas) < degree:
            raise ValueError(
                f"the variance needs a coordinate's polynomials of degree {degree}, but "
                f"{self.obstacle}; use degree {len(self.betas)} or less"
            )
        betas = self.betas[:degree]
        diagonal = [*self.alphas, 0.0][: len(betas) + 1]
        return np.diag(diagonal) + np.diag(betas, 1) + np.diag(betas, -1)

    def nudged(self) -> Self:
        """The same up to rounding."""
        alphas, betas = ([entry * (1 + EPSILON) for entry in c] for c in (self.alphas, self.betas))
        return replace(self, alphas=alphas, betas=betas, unit=self.unit * (1 + EPSILON))


def _in_closed_form(law: Law, degree: int) -> tuple[list[float], list[float]] | None:
    support = law.support_on_line()
    if support.atoms.size or (support.lattices and support.is_bounded):
        return None  # atoms are their own nodes
    with working_precision(_BITS + _BITS_A_DEGREE * degree):
        steps: Any = [law.recurrence(k) for k in range(degree)]
        if None in steps:
            moments = law.moments(2 * degree + 1)
            steps = recurrence_from(moments) if moments else []
        if len(steps) < degree or not all(a.rad() + b.rad() < EPSILON * b for a, b in steps):
            return None
        return [float(a) for a, _ in steps], [float(b.sqrt()) for _, b in steps]


@np.errstate(all="ignore")
def _from_nodes(law: Law, degree: int) -> tuple[list[float], list[float]]:
    """As far as two rules agree."""
    components = law.decompose()
    rules = [weighted_nodes(components, fine) for fine in (False, True)]
    if all(map(np.array_equal, *rules)):
        rules = rules[:1]
    found = [_stieltjes(*rule, degree) for rule in rules]
    (rough_alphas, rough_betas), (alphas, betas) = found[0], found[-1]
    count = min(betas.size, rough_betas.size)
    errors = abs(alphas[:count] - rough_alphas[:count]) + abs(betas[:count] - rough_betas[:count])
    agreed = int(np.argmin(np.r_[errors <= _TOLERANCE * betas[:count], False]))
    if agreed < betas.size:
        alphas, betas = alphas[:agreed], betas[:agreed]
    return alphas.tolist(), betas.tolist()


def _stieltjes(nodes: Floats, log_weights: Floats, degree: int) -> tuple[Floats, Floats]:
    centre = nodes[np.argmax(log_weights)]
    # A node that no polynomial of this degree can lift above rounding would only overflow.
    reach = np.abs(nodes - centre)
    width = np.exp(log_weights) @ reach or 1.0
    matters = log_weights + 2 * degree * np.log1p(reach / width) > 4 * np.log(EPSILON)
    y, count = nodes[matters] - centre, np.unique(nodes[matters]).size
    steps = min(degree, count)
    fit = project_stably(y, log_weights[matters] / 2, np.empty((0, 1, y.size)), steps)
    return centre + fit.alphas, fit.betas[: count - 1]
