"""The maximum, L¹ and sandwiches by brute force: linear programs, on points that follow the fit."""

from collections.abc import Callable
from functools import cached_property
from itertools import pairwise

import numpy as np
from differential import solvers
from differential.exports import Function
from differential.laws import Law
from differential.peaks import grid, highest, peaks
from differential.rules import Array, Rule, Spread, joined
from differential.verdicts import SAFETY, Truth
from numpy.polynomial.chebyshev import chebvander
from scipy import optimize

ROUNDS = (8, 20)
"""By level, the most times that a program's points are renewed."""
GOAL = 1e-10
FIRST_POINTS = 150
HORIZON = 1e14
"""How many deviations an unbounded support is followed for."""
PROGRAM_ERROR = 3e-10
"""HiGHS's tolerance of 1e-10, with a margin, relative to what is left to fit."""


class OnPoints:
    """f on a finite support, where one program gives each answer."""

    def __init__(self, law: Law, f: Function, degree: int, level: int) -> None:
        self.rule = law.rule(level)
        self.f, self.values = f, f(self.rule.points)
        self.basis = solvers.independent_columns(self.rule, degree)
        self.size = float(np.abs(self.values).max())
        self.rounding = 100 * solvers.blur(self.rule) * self.size
        rest = self.values - self.basis @ np.linalg.lstsq(self.basis, self.values)[0]
        self.unit = float(np.abs(rest).max()) or 1.0
        self.rest = rest / self.unit

    def _truth(self, value: float) -> Truth:
        return Truth(self.unit * value, self.unit * PROGRAM_ERROR + self.rounding, self.size)

    def least_maximum(self) -> Truth:
        return self._truth(solvers.least_maximum(self.basis, self.rest)[1])

    def least_mean(self) -> Truth:
        return self._truth(solvers.least_mean(self.basis, self.rest, self.rule.weights)[1])

    def least_width(self) -> Truth:
        means = self.rule.mean(self.basis)
        sides = [solvers.least_above(self.basis, sign * self.rest, means)[1] for sign in (-1, 1)]
        return self._truth(sum(sides))

    def largest(self, error: Function) -> Truth:
        return Truth(float(error(self.rule.points).max()), self.rounding, self.size)

    def mean_size(self, error: Function) -> Truth:
        mean = self.rule.mean(np.abs(error(self.rule.points)))
        return Truth(float(mean), self.rounding, self.size)


class OnLine:
    """f along a law's one axis t, which is x itself or a ridge's direction."""

    def __init__(self, law: Law, f: Function, degree: int, level: int, is_relative: bool) -> None:
        self.law, self.f, self.degree, self.level = law, f, degree, level
        self.is_relative = is_relative
        self.rule = law.rule(level)
        self.axes: list[Spread] = [chart.axes[0] for chart in law.charts]
        own = self._rule_in_t((), level)
        ends = np.array([axis.law.support() for axis in self.axes])
        self.is_bounded = bool(np.isfinite(ends).all())
        if self.is_bounded:
            self.centre, self.radius = (ends.max() + ends.min()) / 2, np.ptp(ends) / 2
        else:
            self.centre = own.mean(own.points)
            self.radius = 2 * np.sqrt(own.mean((own.points - self.centre) ** 2))
        self.means = own.mean(self.basis(own.points))
        self.size = float(own.mean(np.abs(self.values(own.points))))
        blur = solvers.ROUNDING * (1 + abs(self.centre) / self.radius)
        self.rounding = 100 * blur * self.size
        if is_relative:
            sizes = np.abs(self.values(np.concatenate(self.grids)))
            self.size, self.rounding = 1.0, 100 * blur * sizes.max() / sizes.min()

    def points(self, t: Array) -> Array:
        return self.law.charts[0].to_points(t[:, None])

    def values(self, t: Array) -> Array:
        return self.f(self.points(t))

    def basis(self, t: Array) -> Array:
        return chebvander((t - self.centre) / self.radius, self.degree)

    def growth(self, t: Array) -> Array:
        """A positive polynomial of the degree, which must be even on an unbounded support."""
        squares = ((t - self.centre) / self.radius) ** 2
        return (1 + squares) ** (0 if self.is_bounded else self.degree // 2)

    @cached_property
    def grids(self) -> list[Array]:
        """One for each stretch of the support between f's kinks."""
        steps = np.geomspace(2, HORIZON, 20)
        far = self.centre + self.radius * np.r_[-steps, steps]
        grids = []
        for axis in self.axes:
            low, high = np.clip(axis.law.support(), far.min(), far.max())
            inner = [t for t in (*axis.cuts, *far) if low < t < high]
            for a, b in pairwise(sorted({low, *inner, high})):
                is_near = abs((a + b) / 2 - self.centre) < 3 * self.radius
                grids.append(grid(a, b) if is_near else np.linspace(a, b, 50))
        return grids if self.is_bounded else [np.unique(np.concatenate(grids))]

    def _rule_in_t(self, cuts: tuple[float, ...], level: int) -> Rule:
        rules = []
        for chart in self.law.cut(0, *cuts).charts:
            own = chart.axes[0].rule(2, level)
            rules.append(Rule(own.points, chart.share * own.weights))
        return joined(rules)

    def _exchange(
        self,
        weight: Function,
        solve: Callable[[Array, Array], tuple[Array, float]],
        excess: Callable[[Array], Array],
        sign: int = 1,
    ) -> tuple[Array, float, float, float]:
        """Fit what is left of sign·f on some points, and add the worst of the others.

        Gives the coefficients, the last step's value and scale, and the error's worst `excess`.
        """
        everywhere = np.concatenate(self.grids)
        t = everywhere[:: len(everywhere) // FIRST_POINTS]
        coefficients = np.zeros(self.degree + 1)

        def error(t: Array) -> Array:
            return (sign * self.values(t) - self.basis(t) @ coefficients) / weight(t)

        for attempt in range(ROUNDS[self.level]):
            unit = float(np.abs(error(t)).max()) or 1.0
            step, value = solve(self.basis(t) / weight(t)[:, None], error(t) / unit)
            coefficients += unit * step
            new = peaks(lambda t: excess(error(t)), self.grids)
            worst = float(excess(error(new)).max())
            if attempt and worst - excess(error(t)).max() < GOAL * unit:
                break
            t = np.union1d(t, new)
        return coefficients, unit * value, unit, worst

    def least_maximum(self) -> Truth:
        def weight(t: Array) -> Array:
            return np.abs(self.values(t)) if self.is_relative else np.ones(len(t))

        _, low, unit, high = self._exchange(weight, solvers.least_maximum, np.abs)
        return Truth.between(low, high, PROGRAM_ERROR * unit + self.rounding, self.size)

    def least_width(self) -> Truth:
        """Points give a lower bound, and a multiple of `growth` repairs what they miss."""

        def solve(basis: Array, values: Array) -> tuple[Array, float]:
            return solvers.least_above(basis, values, self.means)

        own = self._rule_in_t((), self.level + 1)
        price = own.mean(self.growth(own.points))
        low = high = error = 0.0
        for sign in (-1, 1):
            coefficients, _, unit, worst = self._exchange(self.growth, solve, np.positive, sign)
            mean = own.mean(self.basis(own.points)) @ coefficients
            low, high = low + mean, high + mean + price * max(worst, 0)
            error += price * unit * PROGRAM_ERROR + SAFETY * abs(mean - self.means @ coefficients)
        return Truth.between(low, high, error + self.rounding, self.size)

    def least_mean(self) -> Truth:
        """Each program's nodes crowd around the sign changes of the last one's error."""
        coefficients, roots = np.zeros(self.degree + 1), ()

        def error(t: Array) -> Array:
            return self.values(t) - self.basis(t) @ coefficients

        for _ in range(ROUNDS[self.level]):
            rule = self._rule_in_t(roots, self.level)
            kept = rule.weights > solvers.ROUNDING / 1e3
            t, weights = rule.points[kept], rule.weights[kept]
            unit = float(weights @ np.abs(error(t))) or 1.0
            step, value = solvers.least_mean(self.basis(t), error(t) / unit, weights)
            coefficients += unit * step
            roots = self._roots(error)
            reached = self._mean_size(error, roots)
            gap = abs(reached.value - unit * value)
            if gap < GOAL * unit:
                break
        return Truth(reached.value, reached.error + SAFETY * gap + PROGRAM_ERROR * unit, self.size)

    def _roots(self, error: Function) -> tuple[float, ...]:
        roots = []
        for t in self.grids:
            values = error(t)
            is_clear = np.abs(values) > self.rounding
            t, signs = t[is_clear], np.sign(values[is_clear])
            for i in np.flatnonzero(np.diff(signs)):
                ends = t[i], t[i + 1]
                roots.append(optimize.brentq(lambda s: error(np.array([s]))[0], *ends, disp=False))
        return tuple(roots)

    def _mean_size(self, error: Function, roots: tuple[float, ...]) -> Truth:
        rules = [self._rule_in_t(roots, self.level + finer) for finer in (0, 1)]
        means = [float(rule.mean(np.abs(error(rule.points)))) for rule in rules]
        return Truth.of_rules(means, self.rounding, self.size)

    def largest(self, error: Function) -> Truth:
        """Of a function of x, relative to `growth`."""
        value = highest(lambda t: error(self.points(t)) / self.growth(t), self.grids)
        return Truth(value, self.rounding + PROGRAM_ERROR * abs(value), self.size)

    def mean_size(self, error: Function) -> Truth:
        """E|error(X)|."""

        def in_t(t: Array) -> Array:
            return error(self.points(t))

        return self._mean_size(in_t, self._roots(in_t))
