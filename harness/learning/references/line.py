"""Exact means, where the labels depend on one form t = ⟨u,x⟩ whose law is known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from harness.approximation import (
    Fit,
    OutOfReachError,
    UndefinedError,
    best_polynomial,
)
from harness.approximation.norms.witness import StepFunction
from harness.approximation.reductions import to_line
from harness.functions import Function
from harness.functions.base import kinks_of
from harness.learning.problem import LearningProblem, signs_of
from harness.learning.steps import Steps
from harness.measures import Measure
from harness.numerics.status import Status
from harness.parameters import Floats
from harness.quadrature.axis import AxisRule

OfForm = Callable[[Floats], Floats]

_LEVEL = 2.0


class _OnLine(Function):
    function: OfForm
    kinks: tuple[float, ...] = ()

    def __call__(self, x: Floats) -> Floats:
        return self.function(np.ravel(x)).reshape(np.shape(x))

    def breakpoints(self, grid: Floats) -> Sequence[float]:
        return self.kinks


def law_of_form(problem: LearningProblem) -> Measure | None:
    if problem.is_column or problem.labels.place or problem.rows is not None:
        return None
    ridge = to_line(problem.law_of_x, problem.field) if problem.field.ridge else None
    return ridge.law if ridge else None


def rule_for(law: Measure, function: OfForm, kinks: Sequence[float] = ()) -> AxisRule | None:
    """No panel straddles a kink. The level keeps a function that is almost 0 from looking wild."""
    raised = _OnLine(function=lambda t: _LEVEL + function(t), kinks=kinks)
    try:
        with np.errstate(all="ignore"):
            return AxisRule(law, 0, functions=[raised])
    except (OutOfReachError, UndefinedError):
        return None


def mean_under(law: Measure, function: OfForm, kinks: Sequence[float] = ()) -> float | None:
    rule = rule_for(law, function, kinks)
    if rule is None:
        return None
    has_mass = rule.roots > 0
    mean = float(rule.roots[has_mass] ** 2 @ function(rule.x[has_mass]))
    return mean if np.isfinite(mean) else None


@dataclass(frozen=True)
class LabelsOnLine:
    """Labels ±1, as functions of t."""

    problem: LearningProblem
    law: Measure
    clean: Function
    """f's profile."""
    concept: Function
    steps: Steps | None
    """The concept's sign."""

    @classmethod
    def of(cls, problem: LearningProblem, steps: Steps | None) -> Self | None:
        law = law_of_form(problem)
        if law is None or problem.labels.random:
            return None
        clean, concept = problem.field.ridge, problem.concept.ridge
        needs_steps = not (problem.labels.hidden and problem.is_noise_uniform)
        if clean is None or concept is None or (needs_steps and steps is None):
            return None
        return cls(problem, law, clean[0], concept[0], steps)

    def means(self, t: Floats) -> Floats:
        """Of the label, noise included."""
        problem, values = self.problem, self.clean(t)
        clean = values if problem.labels.hidden else signs_of(values)
        rates = problem.flip_rates(self.steps.distances(t)) if self.steps else problem.noise
        return clean * (1 - 2 * rates)

    def planted(self, t: Floats) -> Floats:
        return self.problem.planted(self.concept(t))

    @cached_property
    def kinks(self) -> Floats:
        """Between them `means` is constant."""
        jumps = np.array(self.steps.jumps if self.steps else ())
        cut = 0.0 if self.problem.is_noise_uniform else self.problem.cut[0]
        kinks = np.r_[jumps, jumps - cut, jumps + cut]
        if self.problem.labels.hidden:
            kinks = np.r_[kinks, self.clean.breakpoints(kinks), kinks_of(self.concept)]
        return np.unique(kinks)

    def mean(self, function: OfForm) -> float | None:
        return mean_under(self.law, function, self.kinks.tolist())

    def risk(self, answers: OfForm) -> float | None:
        """The 0-1 risk of a classifier with these mean answers."""
        return self.mean(lambda t: (1 - answers(t) * self.means(t)) / 2)

    def likelier(self) -> Function:
        """The label that is the likelier one, which no classifier betters."""
        kinks = self.kinks
        beyond = 1 + np.abs(kinks).max(initial=0)
        ends = np.r_[-2 * beyond, kinks, 2 * beyond]
        return StepFunction.joined(kinks, signs_of(self.means((ends[:-1] + ends[1:]) / 2)))

    def l1_fit(self, function: Function, degree: int) -> Fit | None:
        try:
            fit = best_polynomial(self.law, function, degree, norm="l1")
        except ValueError:  # such as a degree past the solver's limit
            return None
        return fit if fit.status == Status.OK else None
