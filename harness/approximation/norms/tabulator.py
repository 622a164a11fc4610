"""The route of the norms other than L²: a problem on the line or on rows, as tables by degree."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from harness.approximation.curve import ResidualCurve
from harness.approximation.norms.absolute import MeanBracket
from harness.approximation.norms.extremal_laws import SandwichTable
from harness.approximation.norms.table import ErrorTable
from harness.approximation.problem import Problem
from harness.functions import Function
from harness.measures import Measure, PointMasses, Support, as_law
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.polynomials.basis import count_polynomials
from harness.quadrature.gauss.mesh import GaussMesh

_SECONDS_PER_CUBE = {"max": 2e-8, "l1": 4e-7, "sandwich": 3e-6}


@dataclass(frozen=True, kw_only=True)
class Tabulator:
    problem: Problem
    reduced: Measure
    """The law of X·direction."""
    target: Any = None
    """What is approximated, as a `Polynomial` keeps it."""
    direction: Floats | None = None

    @property
    def has_balls(self) -> bool:
        raise NotImplementedError

    @property
    def atoms(self) -> int:
        """How many there are."""
        raise NotImplementedError

    def check_defined(self, degree: int) -> None:
        """Raise an `UndefinedError` if it is plain that there is no answer."""
        raise NotImplementedError

    def may_vanish(self, degree: int) -> bool:
        """Whether `exact_polynomial` is worth trying first."""
        raise NotImplementedError

    def in_l2(self, degree: int) -> ResidualCurve:
        raise NotImplementedError

    def on_mass(self, degree: int, is_exact: bool) -> ErrorTable:
        """Weighted by μ."""
        raise NotImplementedError

    def on_support(self, degree: int, is_exact: bool) -> ErrorTable:
        """Weighted by 1, or for a relative error by 1/|f|."""
        raise NotImplementedError

    def for_sandwich(self, degree: int, is_exact: bool) -> SandwichTable:
        raise NotImplementedError

    def witness(self, solved: tuple[ErrorTable, MeanBracket] | None) -> Function:
        """The dual of a fit to the table of `on_mass`. Where f is a polynomial, it is 0."""
        raise NotImplementedError

    def mean(self) -> tuple[float, float]:
        """E f and its absolute error, where f is a polynomial."""
        raise NotImplementedError

    def own_law(self) -> Measure:
        """That of X·direction, with its weights."""
        return self.reduced

    def attaining(self, law: PointMasses, degree: int, mean: float, slack: float) -> Measure | None:
        """An `extremal_law` as a measure; None unless its E f is within `slack` of `mean`."""
        raise NotImplementedError

    def confirm(self) -> None:
        """Refute a reduction that does not reproduce f."""

    def shifted(self) -> Self | None:
        """If a large mean blurs X·direction: the same, moved by more than that blur."""
        return None

    def seconds(self, degree: int) -> float:
        """A rough cost, fitted to runs on one core."""
        norm = self.problem.norm
        size = min(count_polynomials(self.reduced.dimension, degree), self.atoms or degree + 1)
        per_entry = 2e-7 + 3e-9 * size if norm == "l1" else 1e-7
        return 0.02 + self.atoms * size * per_entry + _SECONDS_PER_CUBE[norm] * (size + 30) ** 3

    def exact_polynomial(self, degree: int) -> Polynomial | None:
        """The polynomial that f is proved to be: for L¹ almost surely, and else on the support."""
        curve = self.in_l2(degree)
        zeros = np.flatnonzero(curve.log10_residuals == -np.inf)
        if not zeros.size or curve.polynomial_degree is None or curve.polynomial_degree < zeros[0]:
            return None
        return replace(curve.polynomial(int(zeros[0])), is_complete=True)

    def finished(self, polynomial: Polynomial, residual: float | None) -> Polynomial:
        """A polynomial in X, which knows what it approximates and where."""
        return replace(
            polynomial,
            direction=None if self.direction is None else self.direction.tolist(),
            target=self.target,
            interval=self._interval,
            names=None,
            is_relative=self.problem.relative,
        ).placed(self.problem.source, residual)

    @cached_property
    def support(self) -> Support:
        """On the line."""
        return as_law(self.reduced).support_on_line()

    @cached_property
    def _interval(self) -> tuple[float, float] | None:
        if self.reduced.dimension > 1:
            return None
        low, high = self.support.ends
        if 0 < high - low < np.inf:
            return low, high
        try:
            return GaussMesh(self.reduced, (), 0).usual_interval()
        except OutOfReachError:
            return None
