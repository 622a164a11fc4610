"""Families of problems in L², in one to six variables and a few in more.

Each leans toward some of the product's methods. Degrees are low where those are slow.
"""

from dataclasses import dataclass
from random import Random

import numpy as np
from differential import catalogue, laws, shapes
from differential.formulas import (
    CUSPS,
    JUMPS,
    KINKS,
    POWERS,
    STEADY,
    Formula,
    Grammar,
    compose,
    minus,
    total,
)
from differential.laws import Law
from differential.rules import Array
from differential.squares import Problem
from scipy import stats

# By the number of continuous axes: what brute force's rules resolve.
PACES = {0: 1.5, 1: 2.0, 2: 1.0, 3: 0.6, 4: 0.4, 5: 0.25, 6: 0.2}
DEGREES = {0: 4, 1: 8, 2: 5, 3: 3, 4: 2, 5: 2, 6: 2}
NAMED = {
    "ReLU()": "relu({0})",
    "Abs()": "abs({0})",
    "Sign()": "sign({0})",
    "Tanh()": "tanh({0})",
    "Sigmoid()": "sigmoid({0})",
    "GELU()": "gelu({0})",
    "Softplus()": "softplus({0})",
    "Cos(omega=0.5)": "cos(0.5*{0})",
    "Sinc(omega=1)": "sinc({0})",
    "SmoothedSign(sigma=2)": "erf({0}/sqrt(8))",
    "ExpSquare(c=-0.25)": "exp(-0.25*{0}**2)",
}


@dataclass(frozen=True, repr=False)
class Named:
    """One of the product's own functions, of the unit form along `direction`."""

    name: str
    direction: list[int]

    def __repr__(self) -> str:
        direction = "diagonal" if set(self.direction) == {1} else self.direction
        call = f"functions.{self.name[:-1]}, direction={direction!r})"
        return call.replace("(, ", "(")

    def __call__(self, points: Array) -> Array:
        t = points @ self.direction / np.linalg.norm(self.direction)
        return compose(NAMED[self.name], Formula("x1"))(t[:, None])


def _axes(law: Law) -> int:
    return max(chart.continuous_axes for chart in law.charts)


def grammar_for(rng: Random, law: Law, roughness: float = 0.0) -> Grammar:
    return Grammar(rng, law, PACES[_axes(law)], roughness)


def _problem(rng: Random, law: Law, f: Formula | Named) -> Problem:
    most = DEGREES[_axes(law)]
    return Problem(law, f, rng.choice([most, rng.randint(1, most)]))


def _of_lever(rng: Random, law: Law, f: Formula) -> Problem:
    degree = _problem(rng, law, f).degree
    return Problem(law.along_first_axis(degree), f, degree)


def kinked(
    rng: Random, law: Law, axis: int, tail: float, kinds: tuple[str, ...]
) -> tuple[Formula, Law]:
    """A kink in one of the law's levers, and the law with rules that follow it."""
    lever = Formula(law.levers[axis])
    value, law = law.threshold(axis, lever, tail, is_upper=rng.random() < 0.7)
    kind = rng.choice(kinds)
    if kind == "{0}>0":
        return compose(f"{{0}}>{value}", lever), law
    return compose(kind, minus(lever, value)), law


def products(rng: Random) -> Problem:
    """Sums of products and quotients of factors in one variable, some with a kink."""
    law = catalogue.independent(rng, rng.choice([1, 2, 2, 2, 3, 3, 4, 5, 6]))
    grammar = grammar_for(rng, law)
    f = grammar.formula(nesting=0)
    if law.levers and rng.random() < 0.4:
        kinds = KINKS + JUMPS + (CUSPS if _axes(law) <= 2 else ())
        kink, law = kinked(rng, law, rng.choice(list(law.levers)), rng.uniform(0.1, 0.45), kinds)
        f = compose(rng.choice(["{0}+{1}", "{0}*{1}"]), f, kink)
    return _problem(rng, law, f)


def quotients(rng: Random) -> Problem:
    """Sums, products, quotients and powers of positive variables, as in a law of physics."""
    dimension = rng.choice([2, 2, 3, 3, 4, 5, 6])
    law = laws.product([catalogue.positive(rng) for _ in range(dimension)])
    grammar = grammar_for(rng, law)
    parts = [
        compose(rng.choice(["{0}"] * 20 + [*POWERS[:-1]]), grammar.variable(j), is_positive=True)
        for j in grammar.variables
    ]
    while len(parts) > 1:
        rng.shuffle(parts)
        parts.append(grammar.binary(parts.pop(), parts.pop(), nests=False))
    return _problem(rng, law, parts[0])


def small_residuals(rng: Random) -> Problem:
    """Products so nearly polynomial that they need more bits."""
    law = laws.product([catalogue.bounded(rng) for _ in range(2)])
    grammar = Grammar(rng, law, pace=0.1)
    factors = [grammar.smooth(grammar.tamed(grammar.variable(j)), True) for j in range(2)]
    return Problem(law, total(factors, "*"), rng.randint(3, 5))


def waves(rng: Random) -> Problem:
    """A cosine along any direction of a product, which has closed forms."""
    dimension = rng.choice([2, 2, 3, 4])
    parts = [laws.uniform(rng.choice([-3, -1, 0]), rng.choice([1, 4])) for _ in range(dimension)]
    parts[0] = rng.choice([parts[0], laws.gaussian(), laws.spread("Exponential", stats.expon())])
    wave = Named("Cos(omega=0.5)", catalogue.form(rng, dimension))
    return _problem(rng, laws.product(parts), wave)


def nested(rng: Random) -> Problem:
    """Any smooth formula under independent coordinates, or in the plane one with a kink."""
    if rng.random() < 0.3:
        law = laws.product([catalogue.bounded(rng), catalogue.continuous(rng)])
        kink, law = kinked(rng, law, 0, rng.uniform(0.1, 0.45), KINKS + JUMPS)
        grammar = grammar_for(rng, law)
        return _problem(rng, law, grammar.smooth(total([kink, grammar.tree([0, 1])])))
    law = catalogue.independent(rng, rng.choice([2, 2, 2, 2, 3]))
    if rng.random() < 0.35:
        law = laws.product([catalogue.bounded(rng) for _ in range(rng.randint(2, 4))])
    return _problem(rng, law, grammar_for(rng, law).formula())


def linear_images(rng: Random) -> Problem:
    law = catalogue.linear_image(rng, rng.choice([1, 1, 2, 2, 2, 2, 3]))
    return _problem(rng, law, grammar_for(rng, law).formula(rng.choice([0, 0.4])))


def dependent(rng: Random) -> Problem:
    law = catalogue.dependent(rng, rng.choice([2, 2, 2, 3]))
    return _problem(rng, law, grammar_for(rng, law).formula(rng.choice([0, 0.4])))


def polynomials(rng: Random) -> Problem:
    draw = rng.choice([catalogue.independent, catalogue.linear_image, catalogue.invariant])
    law = draw(rng, 2)
    degree = rng.randint(1, 3)
    return Problem(law, grammar_for(rng, law).polynomial(degree), degree + rng.randint(0, 1))


def projections(rng: Random) -> Problem:
    """A function of one form under a rotation-invariant law, whose mean may be huge."""
    dimension = rng.choice([2, 2, 3, 3, 4, 5, 6])
    law = catalogue.invariant(rng, dimension)
    if rng.random() < 0.25:
        law = shapes.invariant("Gaussian", catalogue.form(rng, dimension))
        law = law.placed(10.0 ** rng.randint(3, 9))
    f, law = kinked(rng, law, 0, 0.45 * 10 ** -rng.uniform(0, 3), KINKS + JUMPS)
    if rng.random() < 0.3:
        f = grammar_for(rng, law).smooth(Formula(law.levers[0]), is_linear=True)
    return _of_lever(rng, law, f)


def named(rng: Random) -> Problem:
    """The functions that have bounds, along an axis of a product or any direction of the rest."""
    dimension = rng.randint(1, 3)
    if dimension > 1 and rng.random() < 0.5:
        direction = catalogue.form(rng, dimension)
        law = shapes.invariant(rng.choice(["Gaussian", "Sphere", "Ball"]), direction)
    else:
        direction = [1] + [0] * (dimension - 1)
        line = catalogue.continuous(rng)
        law = laws.product([laws.gaussian() if "loc" in line.keys else line] * dimension)
    return _problem(rng, law.cut(0, 0.0), Named(rng.choice(list(NAMED)), direction))


def radial(rng: Random) -> Problem:
    law = shapes.polar(rng.choice(["Gaussian", "Ball"]), rng.choice([2, 2, 3, 3, 4, 5]))
    law = law.placed(0, rng.choice([1, 0.5, 3]))
    if rng.random() < 0.5:
        return _of_lever(rng, law, Grammar(rng, law).smooth(Formula(law.levers[0])))
    f, law = kinked(rng, law, 0, rng.uniform(0.01, 0.45), KINKS + JUMPS)
    return _of_lever(rng, law, f)


def harmonics(rng: Random) -> Problem:
    """Products under a Gaussian of random variance. A kink goes through the centre."""
    law = catalogue.elliptical(rng, rng.choice([2, 2, 3]))
    f = Grammar(rng, law, pace=0.25).tree([0, 1], nesting=0)
    if rng.random() < 0.4:
        kink = compose(rng.choice(KINKS + JUMPS), Formula("x1"))
        f, law = compose("{0}*{1}", kink, f), law.cut(0, 0.0)
    return _problem(rng, law, f)


def ridges(rng: Random) -> Problem:
    """A function of one form under a product of densities."""
    if rng.random() < 0.7:
        law = shapes.gammas(rng.choice([2.0, 3.0, 5.0]), rng.randint(3, 5))
        f = compose(rng.choice(STEADY), Grammar(rng, law).tamed(Formula(law.levers[0])))
        if rng.random() < 0.6:
            f, law = kinked(rng, law, 0, rng.uniform(0.05, 0.45), KINKS + JUMPS)
        return _of_lever(rng, law, f)
    law = laws.product([catalogue.continuous(rng)] * rng.choice([3, 3, 4, 4, 5, 6]))
    grammar = grammar_for(rng, law)
    return _problem(rng, law, grammar.smooth(grammar.form(grammar.variables)))


def lattices(rng: Random) -> Problem:
    """A function of a whole-numbered sum, with ties and parities."""
    line, dimension = rng.choice(
        [
            (catalogue.poisson(rng), rng.randint(2, 4)),
            (laws.atoms("Rademacher", [-1, 1], [1, 1]), 13),
            (laws.atoms("Discrete", range(5), [1] * 5, points=list(range(5))), 6),
        ]
    )
    law = laws.product([line] * dimension)
    grammar = grammar_for(rng, law)
    u = grammar.form(grammar.variables)
    tie = minus(u, round(grammar.moments(u)[0]) + rng.randint(-1, 2))
    choices = [compose(kind, tie) for kind in (*JUMPS, "abs({0})", "(-1)**{0}", "(-1)**{0}")]
    return Problem(law, rng.choice([*choices, grammar.smooth(u)]), rng.randint(1, 2))


def atoms(rng: Random) -> Problem:
    """Any formula at all, on a table or on a product of finite laws."""
    dimension = rng.randint(2, 6)
    if rng.random() < 0.4:
        law = catalogue.rows(rng, dimension)
    else:
        law = laws.product([catalogue.finite(rng) for _ in range(dimension)])
    f = grammar_for(rng, law, roughness=0.35).formula(nesting=0.8)
    return Problem(law, f, rng.randint(1, 4 if dimension < 4 else 2))


def atoms_on_line(rng: Random) -> Problem:
    law = catalogue.rows(rng, 1) if rng.random() < 0.7 else catalogue.finite(rng)
    return Problem(law, grammar_for(rng, law, roughness=0.35).formula(), rng.randint(1, 6))
