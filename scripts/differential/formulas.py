"""Draws formulas from the grammar, each with a twin that Python and numpy evaluate."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from random import Random
from typing import Any

import numpy as np
from differential.catalogue import form
from differential.laws import Law, linear_form
from differential.rules import Array
from scipy import special

_FUNCTIONS = {
    **{name: getattr(np, name) for name in ("sin", "cos", "tanh", "cosh", "exp", "log", "log1p")},
    **{name: getattr(np, name) for name in ("sqrt", "cbrt", "abs", "sign", "logaddexp")},
    **{name: getattr(special, name) for name in ("erf", "ndtr", "j0")},
    "atan": np.arctan,
    "asinh": np.arcsinh,
    "min": np.minimum,
    "max": np.maximum,
    "sigmoid": special.expit,
    "sinc": lambda u: np.sinc(u / np.pi),
    "relu": lambda u: np.maximum(u, 0),
    "gelu": lambda u: u * special.ndtr(u),
    "silu": lambda u: u * special.expit(u),
    "softplus": lambda u: np.logaddexp(u, 0),
    "number": lambda u: np.asarray(u, float),
}

WAVES = ("sin({0})", "cos({0})", "sin({0})", "cos({0})", "sinc({0})", "j0({0})", "exp(sin({0}))")
STEADY = (
    *("tanh({0})", "sigmoid({0})", "erf({0})", "atan({0})", "asinh({0})", "exp(-{0}**2)"),
    *("gelu({0})", "silu({0})", "softplus({0})", "log(1+exp({0}))", "log(cosh({0}))"),
)
"""Smooth, with at most linear growth and no oscillation."""
POSITIVE = ("1+{0}**2", "2+tanh({0})", "1+sigmoid({0})")
POWERS = (
    "1/{0}",
    "{0}**-1",
    "{0}**-2",
    "{0}**-0.5",
    "{0}**1.5",
    "{0}**(1/3)",
    "sqrt({0})",
    "log({0})",
)
KINKS = ("abs({0})", "relu({0})", "max({0},0)", "min({0},0)")
JUMPS = ("{0}>0", "{0}<=0", "sign({0})")
CUSPS = ("sqrt(abs({0}))", "cbrt({0})", "relu({0})**1.5")

TWINS = {
    "log(1+exp({0}))": "softplus({0})",
    "log(cosh({0}))": "logaddexp({0},-{0})-log(2)",
    "log(exp({0})+exp({1}))": "logaddexp({0},{1})",
}
"""Where numpy would overflow."""
PILOT_POINTS = 256


class _AsNumbers(ast.NodeTransformer):
    """Comparisons give 1 or 0, and functions take doubles even where the points are longer."""

    def visit_Compare(self, node: ast.Compare) -> ast.Call:
        return self._number(self.generic_visit(node))

    def visit_Call(self, node: ast.Call) -> ast.Call:
        return ast.Call(node.func, [self._number(self.visit(each)) for each in node.args], [])

    def _number(self, node: Any) -> ast.Call:
        return ast.Call(ast.Name("number", ast.Load()), [node], [])


@dataclass(frozen=True, repr=False)
class Formula:
    text: str
    twin: str = ""
    """What brute force evaluates, if that is not the text."""
    is_positive: bool = False
    """Whether it may be divided by, and raised to any power."""

    def __repr__(self) -> str:
        return repr(ast.unparse(ast.parse(self.text)).replace(" ", ""))

    @cached_property
    def _code(self) -> Any:
        tree = _AsNumbers().visit(ast.parse(self.twin or self.text, mode="eval"))
        return compile(ast.fix_missing_locations(tree), "formula", "eval")

    def __call__(self, points: Array) -> Array:
        variables = {f"x{j + 1}": column for j, column in enumerate(points.T)}
        return eval(self._code, _FUNCTIONS | variables) + np.zeros(len(points))


def compose(template: str, *parts: Formula, is_positive: bool = False) -> Formula:
    text = template.format(*(f"({part.text})" for part in parts))
    twins = [f"({part.twin or part.text})" for part in parts]
    return Formula(text, TWINS.get(template, template).format(*twins), is_positive)


def total(parts: Sequence[Formula], operator: str = "+") -> Formula:
    return reduce(lambda a, b: compose(f"{{0}}{operator}{{1}}", a, b), parts)


def minus(u: Formula, value: float) -> Formula:
    return compose(f"{{0}}{-value:+}", u) if value else u


class Grammar:
    """Formulas that are in L² of a law, and vary on its scale."""

    def __init__(self, rng: Random, law: Law, pace: float = 1.0, roughness: float = 0.0) -> None:
        """A function's argument has a deviation of up to `pace`. `roughness` is a kink's chance."""
        self.rng, self.law, self.pace, self.roughness = rng, law, pace, roughness
        self.pilot = law.sobol_rule(PILOT_POINTS, 0).points
        self.variables = list(range(self.pilot.shape[1]))

    def variable(self, j: int) -> Formula:
        return Formula(f"x{j + 1}", is_positive=j in self.law.positive)

    def form(self, variables: Sequence[int]) -> Formula:
        weights = dict(zip(variables, form(self.rng, len(variables)), strict=True))
        is_positive = min(weights.values()) > 0 and self.law.positive >= set(variables)
        return Formula(linear_form([weights.get(j, 0) for j in self.variables]), "", is_positive)

    def moments(self, u: Formula) -> tuple[float, float]:
        """The mean and the deviation, which counts as 1 if u is constant on the support."""
        values = u(self.pilot)
        mean, deviation = float(values.mean()), float(values.std())
        return mean, deviation if deviation > 1e-11 * max(abs(mean), 1) else 1.0

    def tamed(self, u: Formula) -> Formula:
        """k·(u - c), with round numbers, each left out where it can be."""
        mean, deviation = self.moments(u)
        if abs(mean) > 3 * deviation or self.rng.random() < 0.3:
            digits = -int(np.floor(np.log10(deviation)))
            u = minus(u, round(mean + deviation * self.rng.uniform(-1, 1), digits))
        if 0.3 < deviation / self.pace < 1.2 and self.rng.random() < 0.7:
            return u
        slope = self.pace * self.rng.uniform(0.4, 1) / deviation
        return compose(f"{slope:.2g}*{{0}}", u)

    def smooth(self, u: Formula, is_linear: bool = False) -> Formula:
        """A smooth function of u."""
        draw = self.rng.random()
        if draw < (0.5 if u.is_positive else 0.15):
            power = self.rng.choice(POWERS)
            return compose(power, self.positive(u), is_positive="log" not in power)
        if draw > 0.75 and is_linear and self.law.is_light:
            return compose("exp({0})", self.tamed(u), is_positive=True)
        return compose(self.rng.choice(self.rng.choice([WAVES, STEADY])), self.tamed(u))

    def rough(self, u: Formula) -> Formula:
        """A kink or a jump in the bulk of u, at a place that no atom hits."""
        mean, deviation = self.moments(u)
        digits = 5 - int(np.floor(np.log10(deviation)))
        place = round(mean + deviation * self.rng.uniform(-0.7, 0.7), digits)
        return compose(self.rng.choice(KINKS + JUMPS), minus(u, place))

    def outer(self, u: Formula, is_linear: bool = False) -> Formula:
        return self.rough(u) if self.rng.random() < self.roughness else self.smooth(u, is_linear)

    def positive(self, u: Formula) -> Formula:
        if u.is_positive:
            return u
        return compose(self.rng.choice(POSITIVE), self.tamed(u), is_positive=True)

    def binary(self, a: Formula, b: Formula, nests: bool) -> Formula:
        operator = self.rng.choice("+-**//")
        if operator == "/" and (nests or b.is_positive):
            b = self.positive(b)
        elif operator == "/":
            operator = "*"
        is_positive = a.is_positive and b.is_positive and operator != "-"
        return compose(f"{{0}}{operator}{{1}}", a, b, is_positive=is_positive)

    def tree(self, variables: Sequence[int], nesting: float = 0.4) -> Formula:
        """`nesting` is the chance of a function around several variables."""
        rng = self.rng
        if len(variables) == 1:
            leaf = self.variable(variables[0])
            is_bare = rng.random() < (0.6 if leaf.is_positive else 0.25)
            return leaf if is_bare else self.outer(leaf, is_linear=True)
        if rng.random() < nesting:
            return self.outer(self.form(variables), is_linear=True)
        split = rng.randint(1, len(variables) - 1)
        left, right = self.tree(variables[:split], nesting), self.tree(variables[split:], nesting)
        both = self.binary(left, right, nests=nesting > 0 or split == len(variables) - 1)
        return self.outer(both) if rng.random() < nesting else both

    def formula(self, nesting: float = 0.4) -> Formula:
        """In all the variables, or all but one. One may occur twice, as may a constant form."""
        rng = self.rng
        variables = rng.sample(self.variables, len(self.variables))
        if len(variables) > 1 and rng.random() < 0.15:
            variables.pop()
        f = self.tree(variables, nesting)
        if rng.random() < 0.3 or len(variables) == 1:
            f = self.binary(f, self.outer(self.variable(rng.choice(variables)), True), True)
        if self.law.constants and rng.random() < 0.5:
            f = self.binary(f, self.smooth(Formula(rng.choice(self.law.constants))), True)
        return f

    def polynomial(self, degree: int) -> Formula:
        factors = [self.tamed(self.form(self.variables)) for _ in range(degree)]
        return compose("{0}+{1}", total(factors, "*"), self.tamed(self.variable(0)))
