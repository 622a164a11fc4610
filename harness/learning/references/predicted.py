"""What the residuals of the target predict of a polynomial learner's risk."""

from dataclasses import dataclass
from functools import cached_property
from math import inf, sqrt

import numpy as np
from pydantic import InstanceOf

from harness.approximation import ResidualCurve, residual_curve
from harness.approximation.problem import pose
from harness.approximation.routes import choose_route
from harness.functions import Field, Function
from harness.learning.intervals import SURE_Z, Estimate
from harness.learning.references.risks import Risks
from harness.measures import Measure
from harness.numerics.status import Status
from harness.parameters import Floats

# A learner with no degree has no floor, and needs only the variance of f, to check its test points.
_MOST_SECONDS_FOR_A_CAVEAT = 1.0
_EXACT = 1e-8
"""A relative error that counts as none beside a risk's interval."""


class _InSpace(Function):
    given: InstanceOf[Field]

    def field(self, dimension: int, seed: int = 0) -> Field:
        return self.given


@dataclass(frozen=True)
class KnownResidual:
    """r_D lies within `error` of `value`."""

    value: float
    error: float


@dataclass(frozen=True)
class References(Risks):
    """Beside the risks, what residuals predict for a learner of one degree."""

    degree: int | None
    """The learner's, if it has one."""

    @cached_property
    def floor(self) -> tuple[float, float] | None:
        """The least squared risk of a polynomial, and its error."""
        return self._least_squared(self.degree)

    @cached_property
    def constant_risk(self) -> Estimate | None:
        """For real labels it is the floor of degree 0, since a sample can miss their tails."""
        problem = self.problem
        if problem.rows is not None or problem.is_binary:
            return super().constant_risk
        if self.curve is None:
            return super().constant_risk if problem.law_of_x.moment_limit == inf else None
        found = self._least_squared(0) if self.curve.statuses[0] == Status.OK else None
        if found is None:
            return None
        value, error = found
        return Estimate(value, error / SURE_Z if error > _EXACT * value else 0.0)

    def _least_squared(self, degree: int | None) -> tuple[float, float] | None:
        """E Var(y|x) + r_D(E[y|x])²."""
        problem = self.problem
        residual = None if problem.is_classifier else _residual(self.curve, degree)
        if not residual:
            return None
        noise, factor = self.baseline or Estimate(problem.noise**2), 1.0
        if problem.is_binary:
            variance, factor = self._variance_of_signs(), (1 - 2 * problem.noise) ** 2
            if variance is None:
                return None
            noise = Estimate(variance)
        error = factor * residual.error * (2 * residual.value + residual.error)
        error += SURE_Z * (noise.standard_error or 0)
        return noise.value + factor * residual.value**2, error

    def _variance_of_signs(self) -> float | None:
        """E Var(y|x), where E[y|x] is a multiple of f."""
        problem = self.problem
        if not problem.is_noise_uniform:
            return None
        if not problem.labels.hidden:
            return None if self._has_ties() else self.least_risk
        line = self.line
        return line.mean(lambda t: 1 - line.means(t) ** 2) if line else None

    @cached_property
    def least_variance(self) -> float:
        """A lower bound on the variance of a regressor's target, which is r_0²."""
        residual = _residual(self.curve, 0)
        return max(residual.value - residual.error, 0) ** 2 if residual else 0.0

    @cached_property
    def smoothed_residual(self) -> KnownResidual | None:
        """r_D of x ↦ E f(x + σZ), for a classifier's planted f."""
        return _residual(self.curve, self.degree) if self.problem.is_classifier else None

    @cached_property
    def errors_of_l1_fit(self) -> tuple[float, float] | None:
        """The L1 and the L² error of the best fit in L1 to x ↦ E f(x + σZ), for f of one form."""
        line = self.line
        if line is None or self.steps is None or self.degree is None:
            return None
        smoothed = self.steps.model_copy(update={"sigma": self.sigma})
        fit = line.l1_fit(smoothed, self.degree)
        polynomial = fit.polynomial if fit else None
        if fit is None or polynomial is None:
            return None
        squared = line.mean(lambda t: (smoothed(t) - polynomial(t)) ** 2)
        return None if squared is None else (fit.residual * (1 + fit.error), sqrt(squared))

    @cached_property
    def predicted_risk(self) -> float | None:
        """With unlimited samples, Algorithm 1 has at most the risk of g plus half of g's residual
        in L¹, for any g within [-1, 1]. It is taken for the likelier label and the planted sign."""
        line = self.line
        if line is None or self.degree is None:
            return None
        bounds = []
        for function in filter(None, [line.likelier(), self.steps]):
            fit, risk = line.l1_fit(function, self.degree), line.risk(function)
            if fit and risk is not None:
                bounds.append(risk + fit.residual * (1 + fit.error) / 2)
        return min(0.5, *bounds) if bounds else None

    @cached_property
    def curve(self) -> ResidualCurve | None:
        """Of what `floor` or `smoothed_residual` needs; None if the engine cannot take it on."""
        if not self.has_curve:
            return None
        return residual_curve(*self._approximated(), self.degree or 0, "double", self.problem.seed)

    @cached_property
    def has_curve(self) -> bool:
        try:
            problem = pose(*self._approximated(), self.degree or 0, "double", self.problem.seed)
            route = choose_route(problem)
        except ValueError:
            return False
        return self.degree is not None or route.seconds <= _MOST_SECONDS_FOR_A_CAVEAT

    def _approximated(self) -> tuple[Measure, Function | Floats]:
        problem = self.problem
        if problem.labels.place:
            raise ValueError("the margin changes the measure")
        if not problem.is_classifier:
            return problem.law_of_x, problem.column if problem.is_column else problem.function
        if problem.is_column or self.smoothed is None:
            raise ValueError("the smoothed concept has no closed form")
        return problem.law_of_x, _InSpace(given=self.smoothed)

    def _has_ties(self) -> bool:
        """Whether f is 0 on an atom, as sign may be. The label there is -1."""
        if self.problem.is_column:
            return False
        return not self.problem.field.evaluate(next(self.problem.pilot()).points).all()


def _residual(curve: ResidualCurve | None, degree: int | None) -> KnownResidual | None:
    if curve is None or degree is None or not np.isfinite(curve.residuals[degree]):
        return None
    value = float(curve.residuals[degree])
    if curve.statuses[degree] == Status.OK:
        return KnownResidual(value, value * float(curve.errors[degree]))
    return KnownResidual(value / 2, value / 2)  # all that is known is an upper estimate
