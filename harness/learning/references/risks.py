"""The risks that need no learner: the planted function's, the optimum, and a constant's."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from math import sqrt

import numpy as np

from harness.functions import Field
from harness.learning.intervals import Estimate
from harness.learning.problem import Examples, LearningProblem, signs_of
from harness.learning.references.line import LabelsOnLine, law_of_form, mean_under, rule_for
from harness.learning.references.optimum import ALL_PREDICTORS, Optimum, least_along
from harness.learning.steps import Steps
from harness.parameters import Floats

_SMOOTHING_REACH = 10
"""In units of σ: a jump further off does not show after smoothing."""


@dataclass(frozen=True)
class Risks:
    """Each is exact where a closed form or one integral gives it, and otherwise sampled."""

    problem: LearningProblem
    sigma: float

    @cached_property
    def baseline(self) -> Estimate | None:
        """The planted function's risk: an upper bound on the best in any class that holds it."""
        problem = self.problem
        if problem.is_column:
            return None
        exact = self._baseline_of_random() if problem.labels.random else self._exact_baseline()
        if exact is not None:
            return Estimate(exact)
        return self._sampled(lambda some: some.losses(some.planted, problem.is_classifier))

    def _exact_baseline(self) -> float | None:
        problem = self.problem
        if not problem.is_binary:
            return problem.noise**2
        if problem.is_noise_uniform and not problem.labels.hidden:
            return (1 if problem.is_classifier else 4) * problem.noise
        line = self.line
        if line is None:
            return None
        if problem.is_classifier:
            return line.risk(line.planted)
        return line.mean(lambda t: 1 + line.planted(t) * (line.planted(t) - 2 * line.means(t)))

    def _baseline_of_random(self) -> float | None:
        problem, labels = self.problem, self.problem.labels.random
        assert labels is not None
        if labels.null_variance is not None:
            return 0.5 if problem.is_classifier else labels.null_variance + problem.noise**2
        ridge, law = problem.field.ridge, law_of_form(problem)
        if problem.is_classifier or ridge is None or law is None:
            return None
        variance = mean_under(law, lambda t: labels.variance(np.outer(t, ridge[1])))
        return None if variance is None else variance + problem.noise**2

    @cached_property
    def smoothed_baseline(self) -> Estimate | None:
        """P(sign f(x + σZ) ≠ y) for the planted f: an upper bound on the paper's opt_σ."""
        problem = self.problem
        if problem.is_column or not problem.is_classifier:
            return None
        if not self.sigma and not problem.labels.hidden:
            return self.baseline
        smoothed = self.smoothed
        if smoothed is not None:
            exact = self.line.risk(smoothed.ridge[0]) if self.line and smoothed.ridge else None
            if exact is not None:
                return Estimate(exact)
            return self._sampled(lambda some: some.losses(smoothed.evaluate(some.points), True))
        rng = problem.rng()

        def perturbed(some: Examples) -> Floats:
            with np.errstate(all="ignore"):
                moved = problem.concept.evaluate(rng.normal(some.points, self.sigma))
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
    def optimum(self) -> Optimum | None:
        """The least risk in the planted function's class; None if no method finds it."""
        problem, baseline = self.problem, self.baseline
        if baseline is None:
            return None
        random = problem.labels.random
        is_null = random is not None and random.null_variance is not None
        if is_null or not problem.is_binary:
            return Optimum(baseline.value, baseline.standard_error, among=ALL_PREDICTORS)
        if random:
            return None
        is_plain = problem.is_noise_uniform and not problem.labels.hidden
        if is_plain and (problem.noise <= 0.5 or not problem.is_classifier):
            return Optimum(self.least_risk, among=ALL_PREDICTORS)
        return self._optimum_along() if problem.is_classifier else None

    def _optimum_along(self) -> Optimum | None:
        problem, line = self.problem, self.line
        rule = rule_for(line.law, line.means, line.kinks.tolist()) if line else None
        if line and rule:
            found = least_along(rule.x, rule.roots**2 * line.means(rule.x), line.planted(rule.x))
            return Optimum(found[0], among=found[1]) if found else None
        if problem.concept.ridge is None:
            return None
        u = problem.concept.ridge[1]
        parts = [(some.points @ u, some.means, some.planted) for some in problem.pilot()]
        t, means, planted = np.hstack(parts)
        found = least_along(t, means / t.size, planted)
        if found is None:
            return None
        risk, among = found
        # No loss between 0 and 1 with this mean has a larger variance.
        error = sqrt(risk * (1 - risk) * problem.redundancy / t.size)
        return Optimum(risk, error, among=among)

    @cached_property
    def constant_risk(self) -> Estimate | None:
        """That of the best predictor that does not look at x."""
        mean = self.line.mean(self.line.means) if self.line else None
        if mean is not None:
            return Estimate((1 - abs(mean)) / 2 if self.problem.is_classifier else 1 - mean**2)
        problem, some = self.problem, next(self.problem.pilot())
        with np.errstate(all="ignore"):
            if problem.classes > 2:
                counts = np.bincount(some.planted.astype(int))
                answers = [counts.argmax(), counts.argmin()]
            else:
                answers = [some.means.mean()]
            losses = (problem.losses(np.full(len(some.means), each), some) for each in answers)
            found = self._estimate(min(losses, key=np.mean))
        return found if np.isfinite(found.standard_error or 0) else None

    @cached_property
    def steps(self) -> Steps | None:
        reach = _SMOOTHING_REACH * self.sigma if self.problem.is_classifier else 0.0
        return self.problem.steps(reach)

    @cached_property
    def line(self) -> LabelsOnLine | None:
        return LabelsOnLine.of(self.problem, self.steps) if self.problem.is_binary else None

    @cached_property
    def smoothed(self) -> Field | None:
        """x ↦ E sign f(x + σZ), if it has a closed form."""
        problem = self.problem
        if self.steps and problem.concept.ridge:
            smoothed = self.steps.model_copy(update={"sigma": self.sigma})
            return smoothed.along(problem.concept.ridge[1])
        return problem.labels.smoothed(self.sigma) if problem.labels.smoothed else None

    def _sampled(self, losses: Callable[[Examples], Floats]) -> Estimate:
        return self._estimate(np.concatenate([losses(some) for some in self.problem.pilot()]))

    def _estimate(self, losses: Floats) -> Estimate:
        independent = losses.size / self.problem.redundancy
        return Estimate(float(losses.mean()), float(losses.std()) / sqrt(independent))
