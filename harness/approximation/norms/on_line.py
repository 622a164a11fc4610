"""A function under a measure on the line."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import ceil, inf
from typing import Self

import numpy as np

from harness.approximation.checking.blur import blurring_shift
from harness.approximation.curve import ResidualCurve
from harness.approximation.estimates import ERROR_FLOOR
from harness.approximation.jumps import with_ties_decided
from harness.approximation.l2 import l2_curve
from harness.approximation.line.zeros import known_zero_degree
from harness.approximation.norms.absolute import MeanBracket
from harness.approximation.norms.extremal_laws import SandwichTable, as_discrete, with_odd_moment
from harness.approximation.norms.sandwiches import christoffel_weight
from harness.approximation.norms.table import ErrorTable
from harness.approximation.norms.tabulation import quadrature, tabulate
from harness.approximation.norms.tabulator import Tabulator
from harness.approximation.norms.witness import RidgeWitness, StepFunction, step_witness
from harness.approximation.problem import pose
from harness.functions import Function
from harness.measures import Law, Measure, PointMasses, as_law
from harness.numerics.arrays import EPSILON
from harness.numerics.balls import working_precision
from harness.numerics.errors import UndefinedError
from harness.parameters import Floats
from harness.polynomials import Polynomial
from harness.quadrature.chebyshev.mass import mass_domain
from harness.quadrature.chebyshev.rule import ORDER, Points
from harness.quadrature.chebyshev.support import support_domain

_SAME_VALUE = 1e-9
_REACH_PER_DEGREE = 100.0


@dataclass(frozen=True, kw_only=True)
class LineTabulator(Tabulator):
    reduced: Law

    @cached_property
    def function(self) -> Function:
        return with_ties_decided(self.reduced, self.target)

    @property
    def has_balls(self) -> bool:
        return bool(self.target.has_balls)

    @property
    def atoms(self) -> int:
        return self.support.atoms.size

    def confirm(self) -> None:
        if self.direction is not None:
            self.problem.probe.confirm_ridge(self.target, self.direction)

    def shifted(self) -> Self | None:
        if self.direction is None:
            return None
        shift = blurring_shift(self.problem.probe.sample)
        if shift is None:
            return None
        moved = self.reduced.moved(np.abs(shift) @ np.abs(self.direction))
        return replace(self, reduced=as_law(moved))

    def check_defined(self, degree: int) -> None:
        if self.problem.norm == "max" and not self.support.is_bounded:
            raise UndefinedError(
                "the maximum norm needs a bounded support; give an interval, as in "
                "measure=uniform measure.low=-8 measure.high=8"
            )
        limit = self.reduced.moment_limit
        if degree >= limit:
            raise UndefinedError(
                f"degree {degree} needs the moment of order {degree}, which is infinite here; "
                f"use degree {ceil(limit) - 1} or less"
            )

    def may_vanish(self, degree: int) -> bool:
        zero = known_zero_degree(self.reduced, self.function)
        return zero is not None and zero <= degree

    def in_l2(self, degree: int) -> ResidualCurve:
        return l2_curve(pose(self.reduced, self.target, degree, self.problem.precision))

    def exact_polynomial(self, degree: int) -> Polynomial | None:
        polynomial, pieces = super().exact_polynomial(degree), self.function.pieces()
        if polynomial is None or pieces is None or self.problem.norm == "l1":
            return polynomial
        # L² does not see f's value at a single point, such as sign(0) on [0, 1].
        intervals = self.support.intervals
        x = np.array(
            [at for at in map(float, pieces.breaks) if any(a <= at <= b for a, b in intervals)]
        )
        size = np.linalg.norm(np.array(polynomial.coefficients, float))
        return (
            None
            if np.any(np.abs(self.function(x) - polynomial(x)) > _SAME_VALUE * size)
            else polynomial
        )

    def on_mass(self, degree: int, is_exact: bool) -> ErrorTable:
        domain = mass_domain(self.reduced, self.function, degree)
        return tabulate(domain, self.function, degree, is_exact)[0]

    def on_support(self, degree: int, is_exact: bool) -> ErrorTable:
        relative = self.problem.relative
        weight = partial(self._log_inverse, is_exact) if relative else lambda at: np.zeros(at.size)
        domain = support_domain(self.reduced, self.function, weight)
        if relative:
            x = domain.points(domain.panels, is_exact=False).x.reshape(-1, ORDER)
            signs = self.function.signs(x)
            _refuse_zeros(x[:, 1:][signs[:, 1:] != signs[:, :-1]])
        return tabulate(domain, self.function, degree, is_exact)[0]

    def _log_inverse(self, is_exact: bool, points: Points) -> Floats:
        logs = self.function.log_abs(points.x)
        if is_exact:
            with working_precision(256):
                balls = [abs(self.function.ball(x)).log() for x in points.balls()]
            logs = np.where(
                [ball.rad() < EPSILON / 2 for ball in balls], np.array(balls, float), logs
            )
        _refuse_zeros(points.x[logs == -inf])
        if not np.all(logs < inf):
            raise UndefinedError(
                f"f is not a finite number at x = {points.x[~(logs < inf)][0]:.6g}"
            )
        return -logs

    def for_sandwich(self, degree: int, is_exact: bool) -> SandwichTable:
        ends, usable = self.support.ends, self._usable(degree)
        rule, error = quadrature(mass_domain(self.reduced, None, usable), usable)
        weight, window, horizon = christoffel_weight(rule, usable, *ends, self.function, degree)
        domain = support_domain(self.reduced, self.function, weight, window, horizon)
        table, basis = tabulate(domain, self.function, usable, is_exact)
        centre, length = np.mean(window), np.ptp(window)
        return SandwichTable(
            replace(table, weight_error=error),
            basis(rule).sum(axis=0),
            _REACH_PER_DEGREE * (usable + 1),
            lambda points: weight(Points.at(points[:, 0], 0.0)),
            lambda points: (degree - usable) * np.log1p(np.abs(points[:, 0] - centre) / length),
        )

    def _usable(self, degree: int) -> int:
        """On the whole line a term of odd degree breaks the order on one side or the other."""
        return degree - (degree % 2 and self.support.ends == (-inf, inf))

    def witness(self, solved: tuple[ErrorTable, MeanBracket] | None) -> Function:
        profile = step_witness(*solved) if solved else StepFunction(edges=[], values=[0.0])
        if self.direction is None:
            return profile
        return RidgeWitness(profile=profile, u=self.direction.tolist())

    def mean(self) -> tuple[float, float]:
        curve = self.in_l2(0)
        mean, deviation = float(curve.polynomial(0)(np.zeros(1))[0]), float(curve.residuals[0])
        return mean, ERROR_FLOOR * abs(mean) + float(curve.errors[0]) * deviation

    def attaining(self, law: PointMasses, degree: int, mean: float, slack: float) -> Measure | None:
        whole: PointMasses | None = law
        if self._usable(degree) < degree:
            rule, _ = quadrature(mass_domain(self.reduced, None, degree), degree)
            whole = with_odd_moment(law, rule, degree)
        if whole is None:
            return None
        attained = whole.weights @ self.function(whole.points[:, 0])
        return as_discrete(whole) if abs(attained - mean) <= slack else None


def _refuse_zeros(x: Floats) -> None:
    if x.size:
        raise UndefinedError(
            f"f is 0 near x = {x[0] + 0:.3g}, where it has no relative error; for a zero at a, "
            "approximate f(x)/(x - a)"
        )
