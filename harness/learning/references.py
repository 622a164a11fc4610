"""What a learning curve is read against: the planted function's risks, and what theory predicts."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np
from pydantic import InstanceOf

from harness.approximation import ResidualCurve, best_polynomial, residual_curve
from harness.approximation.problem import pose
from harness.approximation.reductions import to_line
from harness.approximation.routes import choose_route
from harness.functions import Field, Function
from harness.learning.intervals import Estimate
from harness.learning.problem import Examples, LearningProblem, signs_of
from harness.learning.steps import Steps
from harness.measures import Measure
from harness.numerics.status import Status
from harness.parameters import Floats

SURE_Z = 3.3
"""Standard errors that a sampled value exceeds once in a thousand times."""
# A learner with no degree has no floor, and needs only the variance of f, to check its test points.
_MOST_SECONDS_FOR_A_CAVEAT = 1.0


class _OnLine(Function):
    function: Callable[[Floats], Floats]
    kinks: tuple[float, ...] = ()

    def __call__(self, x: Floats) -> Floats:
        return self.function(np.ravel(x)).reshape(np.shape(x))

    def breakpoints(self, grid: Floats) -> Sequence[float]:
        return self.kinks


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
class References:
    """Each fact is exact where a closed form or one integral gives it, and otherwise sampled."""

    problem: LearningProblem
    degree: int | None
    """The learner's, if it has one."""
    sigma: float

    @cached_property
    def baseline(self) -> Estimate | None:
        """The planted function's risk: an upper bound on the best in any class that holds it."""
        problem = self.problem
        scale = 1 if problem.is_classifier else 4
        if problem.is_column:
            return None
        law = problem.labels.random
        if law:
            null = law.null_variance
            if null is not None:
                return Estimate(0.5 if problem.is_classifier else null + problem.noise**2)
            along = problem.field.ridge if not problem.is_classifier else None
            exact = along and self._on_line(lambda t: law.variance(np.outer(t, along[1])))
            if exact:
                return Estimate(exact.value + problem.noise**2)
        elif not problem.is_binary:
            return Estimate(problem.noise**2)
        elif problem.is_noise_uniform:
            return Estimate(scale * problem.noise)
        else:
            exact = self._of_steps(lambda t, means: scale * (1 - self._signs(t) * means) / 2)
            if exact:
                return exact
        return self._sampled(lambda some: some.losses(some.planted, problem.is_classifier))

    @cached_property
    def smoothed_baseline(self) -> Estimate | None:
        """P(f(x + σZ) ≠ y) for the planted f: an upper bound on the paper's opt_σ."""
        problem = self.problem
        if problem.is_column or not problem.is_classifier:
            return None
        if not self.sigma:
            return self.baseline
        smoothed = self._smoothed
        if smoothed is not None:
            ridge = smoothed.ridge
            exact = ridge and self._of_steps(lambda t, means: (1 - means * ridge[0](t)) / 2)
            return exact or self._sampled(
                lambda some: some.losses(smoothed.evaluate(some.points), True)
            )
        rng = problem.rng()

        def perturbed(some: Examples) -> Floats:
            with np.errstate(all="ignore"):
                moved = problem.field.evaluate(rng.normal(some.points, self.sigma))
            return some.losses(signs_of(moved), True)

        return self._sampled(perturbed)

    @cached_property
    def least_risk(self) -> float:
        """No predictor does better."""
        problem = self.problem
        if not problem.is_binary:
            is_exact = self.baseline and not self.baseline.standard_error
            return self.baseline.value if self.baseline and is_exact else problem.noise**2
        rate = problem.noise if problem.is_noise_uniform else 0.0
        return min(rate, 1 - rate) if problem.is_classifier else 4 * rate * (1 - rate)

    @cached_property
    def floor(self) -> tuple[float, float] | None:
        """The least squared risk of a polynomial, E Var(y|x) + r_D(E[y|x])², and its error."""
        problem = self.problem
        residual = None if problem.is_classifier else _residual(self.curve, self.degree)
        if not residual:
            return None
        if not problem.is_binary:
            base, factor = self.baseline or Estimate(problem.noise**2), 1.0
        elif problem.is_noise_uniform and not self._has_ties():
            base, factor = Estimate(self.least_risk), (1 - 2 * problem.noise) ** 2
        else:
            return None
        error = factor * residual.error * (2 * residual.value + residual.error)
        return base.value + factor * residual.value**2, error + SURE_Z * (base.standard_error or 0)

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
        if self._steps is None or self._line is None or self.degree is None:
            return None
        smoothed = self._steps.model_copy(update={"sigma": self.sigma})
        try:
            fit = best_polynomial(self._line, smoothed, self.degree, norm="l1")
        except ValueError:  # such as a degree past the solver's limit
            return None
        polynomial = fit.polynomial
        if fit.status != Status.OK or polynomial is None:
            return None
        squared = self._on_line(lambda t: (smoothed(t) - polynomial(t)) ** 2, smoothed.jumps)
        return (fit.residual * (1 + fit.error), sqrt(squared.value)) if squared else None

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
        if problem.is_column or self._smoothed is None:
            raise ValueError("the smoothed concept has no closed form")
        return problem.law_of_x, _InSpace(given=self._smoothed)

    @cached_property
    def _smoothed(self) -> Field | None:
        problem = self.problem
        if self._steps and problem.field.ridge:
            smoothed = self._steps.model_copy(update={"sigma": self.sigma})
            return smoothed.along(problem.field.ridge[1])
        return problem.labels.smoothed(self.sigma) if problem.labels.smoothed else None

    @cached_property
    def _steps(self) -> Steps | None:
        return self.problem.steps(reach=10 * self.sigma if self.problem.is_classifier else 0)

    def _signs(self, t: Floats) -> Floats:
        assert self.problem.field.ridge is not None
        return signs_of(self.problem.field.ridge[0](t))

    def _has_ties(self) -> bool:
        """Whether f is 0 on an atom, as sign may be. The label there is -1."""
        if self.problem.is_column:
            return False
        return not self.problem.field.evaluate(next(self.problem.pilot()).points).all()

    def _of_steps(self, value: Callable[[Floats, Floats], Floats]) -> Estimate | None:
        """The mean of a function of t = ⟨u,x⟩ and of the label's mean there."""
        problem = self.problem
        if not self._steps or problem.labels.random:
            return None
        jumps, steps = np.array(self._steps.jumps), self._steps
        cut = 0.0 if problem.is_noise_uniform else problem.cut[0]
        kinks = np.unique([jumps, jumps - cut, jumps + cut])

        def at(t: Floats) -> Floats:
            return value(t, self._signs(t) * (1 - 2 * problem.flip_rates(steps.distances(t))))

        return self._on_line(at, tuple(kinks))

    @cached_property
    def _line(self) -> Measure | None:
        """The law of ⟨u,X⟩, where f is a function of that."""
        problem = self.problem
        if problem.field.ridge is None or problem.labels.place or problem.rows is not None:
            return None
        ridge = to_line(problem.law_of_x, problem.field)
        return ridge.law if ridge else None

    def _on_line(
        self, function: Callable[[Floats], Floats], kinks: tuple[float, ...] = ()
    ) -> Estimate | None:
        """E g(⟨u,X⟩), as the best polynomial of degree 0."""
        line = self._line
        if line is None:
            return None
        curve = residual_curve(line, _OnLine(function=function, kinks=kinks), 0, "double")
        if curve.statuses[0] != Status.OK or curve.polynomial_degree is None:
            return None
        return Estimate(float(curve.polynomial(0)(np.zeros(1))[0]))

    def _sampled(self, losses: Callable[[Examples], Floats]) -> Estimate:
        values = np.concatenate([losses(some) for some in self.problem.pilot()])
        independent = values.size / self.problem.redundancy
        return Estimate(float(values.mean()), float(values.std()) / sqrt(independent))


def _residual(curve: ResidualCurve | None, degree: int | None) -> KnownResidual | None:
    if curve is None or degree is None or not np.isfinite(curve.residuals[degree]):
        return None
    value = float(curve.residuals[degree])
    if curve.statuses[degree] == Status.OK:
        return KnownResidual(value, value * float(curve.errors[degree]))
    return KnownResidual(value / 2, value / 2)  # all that is known is an upper estimate
