"""Judges a curve in L²: its values, its stored polynomial, that one's export, and its bounds."""

from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import mpmath as mp
import numpy as np
from differential.exports import Function, judge_export, reloaded
from differential.laws import Law
from differential.rules import Array, Rule
from differential.solvers import blur, least_squares
from differential.verdicts import Report, Truth

SOBOL_POINTS = (2**12, 2**15)
"""In each scrambling, by level."""
SCRAMBLINGS, STANDARD_ERRORS = 8, 6
UNSEEN_POINTS = 10
"""Sobol's points may all miss a region whose mass is that of this many."""
IN_DOUBLES = 0.05
"""The share of curves that may use no more bits."""
EVALUATION = 1000
"""A stored polynomial's values may lose this many times what the points' rounding does."""


@dataclass(frozen=True)
class Problem:
    law: Law
    f: Function
    """Its repr is the product's argument."""
    degree: int
    is_sampled: bool = False
    """Whether f has kinks that the law's rules do not follow."""


class BruteForce:
    """Distances in L², on two rules or on several scramblings of Sobol's points."""

    def __init__(self, problem: Problem, level: int) -> None:
        law, self.problem = problem.law, problem
        if problem.is_sampled:
            self.rules = [law.sobol_rule(SOBOL_POINTS[level], seed) for seed in range(SCRAMBLINGS)]
        else:
            self.rules = [law.rule(level), law.rule(level + 1)]
        self.values = [problem.f(rule.points) for rule in self.rules]
        self.size = float(np.sqrt(self.rules[-1].mean(self.values[-1] ** 2)))
        self.blur = blur(self.rules[0])

    def residuals(self) -> list[Truth]:
        degree = self.problem.degree
        if not np.isfinite(self.size):
            return [Truth(np.nan, 0)] * (degree + 1)
        pairs = zip(self.rules, self.values, strict=True)
        residuals, roundings = np.stack([least_squares(*pair, degree) for pair in pairs], axis=1)
        # Points far from 0 are long doubles, and f has what digits they leave.
        digits = np.finfo(self.rules[0].points.dtype).eps / np.finfo(float).eps
        roundings = roundings[-1] + float(digits) * self.blur * self.size
        return [self._truth(*own) for own in zip(residuals.T, roundings, strict=True)]

    def distance(self, polynomial: Any) -> Truth:
        distances = [
            np.sqrt(rule.mean((values - evaluate(polynomial, rule)) ** 2))
            for rule, values in zip(self.rules, self.values, strict=True)
        ]
        return self._truth(np.array(distances, float), EVALUATION * self.blur * self.size)

    def _truth(self, values: Array, rounding: float) -> Truth:
        if not self.problem.is_sampled:
            return Truth.of_rules(values.tolist(), float(rounding), self.size)
        squares, count = values**2, len(self.rules[0].weights)
        margin = STANDARD_ERRORS * squares.std(ddof=1) / np.sqrt(SCRAMBLINGS)
        # A fit to the points themselves is biased low, by about its number of terms in `count`.
        terms = (1 + self.rules[0].points.shape[1]) ** self.problem.degree
        margin += squares.mean() * terms / count
        unseen = np.ptp(self.values[-1]) ** 2 * UNSEEN_POINTS / (count * SCRAMBLINGS)
        low, high = max(squares.mean() - margin, 0), squares.mean() + margin + float(unseen)
        return Truth.between(low**0.5, high**0.5, float(rounding), self.size)


def evaluate(polynomial: Any, rule: Rule) -> Array:
    """At the points as a user would pass them."""
    points = rule.points.astype(float)
    return polynomial(points[:, 0] if points.shape[1] == 1 else points)


def judge_bounds(report: Report, arguments: str, truths: Sequence[Truth]) -> None:
    bounds = report.run(f"theory.bound_curve({arguments})")
    for k, truth in enumerate(truths):
        report.above(f"the bound of degree {k}", mp.mpf(bounds.text(k) or "nan"), truth)
        report.above(f"paper_bound of degree {k}", mp.mpf(bounds.paper_text(k) or "nan"), truth)


def judge_curve(report: Report, rng: Random, problem: Problem) -> None:
    arguments = f"{problem.law!r}, {problem.f!r}, {problem.degree}"
    options = ", precision='double'" if rng.random() < IN_DOUBLES else ""
    curve = report.run(f"residual_curve({arguments}{options})")
    brute = BruteForce(problem, report.level)
    truths = brute.residuals()
    for k, truth in enumerate(truths):
        report.row(curve.result(k), truth)
    if np.isnan(truths[0].value):
        return
    judge_bounds(report, arguments, truths)
    degree = rng.choice([problem.degree, rng.randint(0, problem.degree)])
    fit = curve.fit(degree)
    if fit.status != "ok" or fit.polynomial is None:
        return
    polynomial = reloaded(fit.polynomial)
    what = f"the distance of the stored polynomial of degree {degree} ({fit.method})"
    report.agree(what, fit.residual, fit.error * fit.residual, brute.distance(polynomial))
    judge_export(report, rng, polynomial, problem.f, brute.rules[0], brute.blur)
