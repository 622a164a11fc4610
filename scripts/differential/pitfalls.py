"""Families of problems in L² on which quadrature and sampling are easily fooled, or give out."""

from dataclasses import replace
from random import Random

import numpy as np
from differential import catalogue, laws, shapes
from differential.formulas import (
    Formula,
    Grammar,
    compose,
)
from differential.laws import linear_form
from differential.problems import NAMED, Named, grammar_for, kinked
from differential.squares import Problem
from scipy import stats


def rare_regions(rng: Random) -> Problem:
    """A jump or a kink in a far tail or a corner, alone or beside something smooth."""
    dimension = rng.choice([2, 2, 2, 2, 3, 4, 5])
    if dimension < 5 and rng.random() < 0.5:
        low, high = rng.choice([(0, 1), (-1, 1), (1, 2)])
        depth = rng.choice([0.5, 0.1, 0.03, 0.01, 0.002])
        law = shapes.cornered_cube(low, high, dimension, depth)
        rare = Formula(f"{linear_form([1] * dimension)}>{dimension * high - depth}")
        grammar = grammar_for(rng, laws.product([laws.uniform(low, high)] * dimension))
    else:
        law = shapes.lognormals(rng.choice([0.05, 0.1, 0.2]), dimension)
        if rng.random() < 0.4:
            law = shapes.invariant("Gaussian", catalogue.form(rng, dimension))
        rare, law = kinked(rng, law, 0, 10 ** -rng.uniform(1, 9), ("{0}>0", "relu({0})"))
        grammar = grammar_for(rng, law)
    smooth = grammar.outer(grammar.form(rng.sample(grammar.variables, rng.randint(1, 2))), True)
    template = rng.choice(["{0}", "{1}+{0}", "{1}+100*{0}"])
    return Problem(law, compose(template, rare, smooth), rng.randint(1, 2))


def rough(rng: Random) -> Problem:
    """Comparisons and kinks of anything, which only Sobol's points can follow."""
    dimension = rng.choice([2, 4, 4, 5, 6])
    law = laws.product([rng.choice([laws.gaussian(), catalogue.bounded(rng)])] * dimension)
    if dimension > 2 and rng.random() < 0.4:
        law = catalogue.mixed(rng, dimension)
    grammar = Grammar(rng, law, roughness=0.2)
    f = grammar.rough(grammar.tree(grammar.variables, nesting=0.2))
    return Problem(law, f, 1 if dimension > 2 else rng.randint(1, 3), is_sampled=True)


def overflows(rng: Random) -> Problem:
    """Tame functions with parts that overflow, through a heavy tail or a steep slope."""
    slope = 1
    if rng.random() < 0.4:
        law, slope = shapes.cornered_cube(-1, 1, 2, depth=1), rng.choice([30, 1000, 5000])
    else:
        df, sigma = rng.choice([10, 20]), rng.choice([0.3, 0.5])
        student = laws.spread("StudentT", stats.t(df), df=df)
        lognormal = laws.spread("Lognormal", stats.lognorm(sigma), sigma=sigma)
        law = laws.product([rng.choice([student, lognormal])] * 2)
    a, b = (Formula(name if slope == 1 else f"{slope}*{name}") for name in ("x1", "x2"))
    difference = compose("{0}-{1}", a, b)
    choices = [compose(kind, difference) for kind in ("log(cosh({0}))", "log(1+exp({0}))")]
    return Problem(law, rng.choice([*choices, compose("log(exp({0})+exp({1}))", a, b)]), 2)


def undefined(rng: Random) -> Problem:
    """f has no value on a part of the mass, or has a pole that is not in L²."""
    dimension = rng.randint(1, 3)
    law = laws.product([catalogue.continuous(rng)] * dimension)
    if dimension > 1 and rng.random() < 0.5:
        law = catalogue.invariant(rng, dimension)
    kinds = ("sqrt({0})", "log({0})", "(-{0})**1.5", "1/{0}", "abs({0})**-0.75")
    part, law = kinked(rng, law, 0, 0.45 * 10 ** -rng.uniform(0, 3), kinds)
    grammar = grammar_for(rng, law)
    f = compose("{0}+{1}", part, grammar.tree([dimension - 1]))
    return Problem(law, replace(f, twin="log(-1)"), 2)


def large_bases(rng: Random) -> Problem:
    """A mixture that differs along the diagonal alone, so that the other directions are no help."""
    dimension, degree = rng.choice([(25, 3), (36, 4), (64, 2)])
    parts = [
        replace(laws.gaussian(loc=loc * dimension**0.5), keys={"loc": loc, "dim": dimension})
        for loc in rng.sample([-0.3, -0.1, 0.0, 0.05, 0.2], 2)
    ]
    law = laws.mixture(parts, [rng.randint(1, 3), 1]).cut(0, 0.0)
    diagonal = law.then(lambda t: t * np.full(dimension, dimension**-0.5))
    return Problem(diagonal, Named(rng.choice(list(NAMED)), [1] * dimension), degree)
