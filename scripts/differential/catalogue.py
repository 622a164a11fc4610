"""Draws measures of every kind."""

from dataclasses import replace
from random import Random

import numpy as np
from differential import laws, shapes
from differential.laws import Law, linear_form, spread
from differential.rules import Atoms, Spread
from scipy import stats

POISSON_ATOMS = np.arange(40)
WEIGHTS = (1, 1, 1, -1, 2, -2, 3)


def form(rng: Random, dimension: int) -> list[int]:
    return [1] * dimension if rng.random() < 0.3 else rng.choices(WEIGHTS, k=dimension)


def bounded(rng: Random) -> Law:
    low = rng.choice([-1, -1, 0, 1, 1, 0.5, 280])
    a, b = rng.choice([0.5, 2.0, 3.5]), rng.choice([1.0, 2.0])
    if rng.random() < 0.75:
        return laws.uniform(low, low + rng.choice([1, 2, 2, 3]))
    if rng.random() < 0.7:
        return spread("Beta", stats.beta(a, b), a=a, b=b)
    return spread("Density", stats.beta(2, 1), formula="x", support=(0, 1))


def positive(rng: Random) -> Law:
    sigma, low = rng.choice([0.1, 0.2]), rng.choice([1, 1, 10, 280])
    if rng.random() < 0.3:
        return spread("Lognormal", stats.lognorm(sigma), sigma=sigma)
    return laws.uniform(low, low * rng.choice([1.25, 1.5, 2]))


def continuous(rng: Random) -> Law:
    """On the line, with all its moments."""
    if rng.random() < 0.45:
        return bounded(rng)
    shape, sigma = rng.choice([0.5, 2.0, 5.0]), rng.choice([0.05, 0.1, 0.2])
    choices = [
        *[laws.gaussian] * 3,
        lambda: laws.gaussian().placed(rng.choice([-2, 0.5, 10]), rng.choice([0.1, 1, 3])),
        lambda: spread("Laplace", stats.laplace()),
        lambda: spread("Logistic", stats.logistic()),
        lambda: spread("Sech", stats.hypsecant(scale=2 / np.pi)),
        lambda: spread("Exponential", stats.expon()),
        lambda: spread("Gamma", stats.gamma(shape), shape=shape),
        lambda: spread("Freud", stats.gennorm(4), is_light=True, alpha=4),
        *[lambda: spread("Lognormal", stats.lognorm(sigma), sigma=sigma)] * 2,
    ]
    return rng.choice(choices)()


def finite(rng: Random) -> Law:
    """A few atoms, on the integers."""
    count = rng.randint(2, 5)
    points = sorted(rng.sample(range(-2, 6), count))
    weights = rng.choices([1, 2, 5], k=count)
    choices = [
        laws.atoms("Rademacher", [-1, 1], [1, 1]),
        laws.atoms("Discrete", points, weights, points=points, weights=weights),
        laws.atoms("Discrete", range(count), [1] * count, points=list(range(count))),
        laws.atoms(
            "Scipy", range(4), stats.binom.pmf(range(4), 3, 0.25), name="binom", args=(3, 0.25)
        ),
    ]
    return rng.choice(choices)


def poisson(rng: Random) -> Law:
    rate = rng.choice([0.25, 0.5, 1.0])
    return laws.atoms("Poisson", POISSON_ATOMS, stats.poisson.pmf(POISSON_ATOMS, rate), rate=rate)


def independent(rng: Random, dimension: int) -> Law:
    """Copies of one law, or different laws, of which one may have atoms or be a mixture."""
    if rng.random() < 0.55:
        return laws.product([continuous(rng)] * dimension)
    parts = [continuous(rng) for _ in range(dimension)]
    if rng.random() < 0.25:
        parts[0] = finite(rng)
    elif rng.random() < 0.25 and dimension <= 3:
        parts[0] = laws.mixture([bounded(rng), laws.gaussian()], [rng.randint(1, 4), 1])
    return laws.product(parts)


def rows(rng: Random, dimension: int) -> Law:
    """A small table, which may repeat rows, lie far from 0 or have a derived column."""
    loc = rng.choice([0, 0, 5, 2000])
    table = [
        [loc + rng.randint(-12, 12) / 4 for _ in range(dimension)]
        for _ in range(rng.randint(8, 30))
    ]
    if dimension > 1 and rng.random() < 0.3:
        table = [[*row[:-1], 2 * row[0] + 1] for row in table]
    return laws.table(table + table[: rng.choice([0, 3])])


def shifted(rng: Random, law: Law, dimension: int) -> Law:
    locs = [rng.choice([0, 1, -0.5, 3]) for _ in range(dimension)]
    return law.placed(rng.choice([0, 0, 1, locs]), rng.choice([1, 1, 0.5, 2]))


def linear_image(rng: Random, rank: int) -> Law:
    """A square, tall or singular matrix. Its dependent rows are 0, copies or combinations."""
    matrix = np.eye(rank, dtype=int)
    while rng.random() < 0.8:
        drawn = np.array([rng.choices([0, 1, 1, -1, 2], k=rank) for _ in range(rank)])
        matrix = drawn if np.linalg.matrix_rank(drawn) == rank else matrix
    extra = rng.choice([0, 1, 1, 2]) if rank > 1 else rng.choice([1, 2])
    combinations = np.array(rng.choices([0, 1, 1, -1, 2], k=extra * rank), int).reshape(extra, rank)
    order = rng.sample(range(rank + extra), rank + extra)
    matrix = np.vstack([matrix, combinations @ matrix])[order]
    null_forms = np.hstack([-combinations, np.eye(extra, dtype=int)])[:, order]
    constants = [linear_form(row) for row in null_forms.tolist()]
    if rng.random() < 0.25:
        law = laws.linear(laws.product([laws.gaussian()] * rank), matrix, constants)
        law = replace(law, keys={"covariance": (matrix @ matrix.T).tolist()})
        return shifted(rng, law, rank + extra)
    base = laws.product([rng.choice([laws.gaussian(), laws.uniform(-1, 1), bounded(rng)])] * rank)
    if rank > 1 and rng.random() < 0.15:
        base = shapes.invariant("Ball", [1] * rank)
    elif rank == 1 and rng.random() < 0.3:  # a column that repeats another
        base, matrix = laws.product([laws.uniform(-1, 1)] * 2), np.hstack([matrix, 2 * matrix])
    return shifted(rng, laws.linear(base, matrix, constants), rank + extra)


def elliptical(rng: Random, dimension: int) -> Law:
    variances = [rng.choice([0.25, 0.5]), rng.choice([1, 2])]
    two = laws.atoms("Discrete", variances, [1, 1], points=variances)
    choices = [
        (spread("Exponential", stats.expon()), Spread(stats.rayleigh(scale=0.5**0.5))),
        (spread("Gamma", stats.gamma(3), shape=3), Spread(stats.chi(6, scale=0.5**0.5))),
        (laws.uniform(0, 1), Spread(stats.beta(2, 1))),
        (two, Atoms(np.sqrt(variances), np.full(2, 0.5))),
    ]
    return shapes.elliptical(*rng.choice(choices), dimension)


def invariant(rng: Random, dimension: int) -> Law:
    name = rng.choice(["Gaussian", "Gaussian", "Sphere", "Ball"])
    return shifted(rng, shapes.invariant(name, form(rng, dimension)), dimension)


def mixed(rng: Random, dimension: int) -> Law:
    if rng.random() < 0.3:
        return laws.contaminated(dimension, rng.choice([0.01, 0.1]), rng.choice([3.0, 6.0]))
    gaussian = laws.product([laws.gaussian()] * dimension)
    cube = laws.product([spread("Uniform", stats.uniform(-1, 2))] * dimension)
    other = rng.choice([gaussian, cube])
    return laws.mixture([gaussian, shifted(rng, other, dimension)], [rng.randint(1, 3), 1])


def dependent(rng: Random, dimension: int) -> Law:
    return rng.choice([invariant, invariant, mixed, elliptical])(rng, dimension)
