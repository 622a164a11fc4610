"""Shapes of functions and laws on the line, each with a twin in mpmath."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Any

import mpmath as mp
import numpy as np
from differential.line_oracle import Feature


@dataclass(frozen=True)
class Shape:
    """A function of u, which will be k·(x - c)."""

    text: str
    twin: Callable[[Any], Any]
    kinks: Sequence[float] = (0,)
    is_singular: bool = False
    kind: str = ""
    """`wave` and `growing` need a slow u and a light tail; `positive` needs u > 0."""
    named: str = ""
    """The class of `harness.functions` that is the same."""


def _sigmoid(u: Any) -> Any:
    return 1 / (1 + mp.exp(-u))


def _softplus(u: Any) -> Any:
    return max(u, 0) + mp.log1p(mp.exp(-abs(u)))


def _ndtr(u: Any) -> Any:
    return mp.ncdf(u) if abs(u) < 20 else mp.mpf(u > 0)


def _erfcx(u: Any) -> Any:
    with mp.extradps(40):
        return mp.exp(u * u) * mp.erfc(u)


SHAPES = [
    Shape("tanh(u)", mp.tanh, named="Tanh"),
    Shape("sigmoid(u)", _sigmoid, named="Sigmoid"),
    Shape("gelu(u)", lambda u: u * _ndtr(u), named="GELU"),
    Shape("softplus(u)", _softplus, named="Softplus"),
    Shape("u/(1+exp(-u))", lambda u: u * _sigmoid(u), named="SiLU"),
    Shape("relu(u)", lambda u: max(u, 0), named="ReLU"),
    Shape("abs(u)", abs, named="Abs"),
    Shape("sign(u)", mp.sign, named="Sign"),
    Shape("log(1+exp(u))", _softplus),
    Shape("u*tanh(log(1+exp(u)))", lambda u: u * mp.tanh(_softplus(u))),
    Shape("u*erf(u)", lambda u: u * (2 * _ndtr(u * mp.sqrt(2)) - 1)),
    Shape("u*tanh(u)", lambda u: u * mp.tanh(u)),
    Shape("log(cosh(u))", lambda u: mp.log(mp.cosh(u))),
    Shape("sqrt(1+u**2)", lambda u: mp.hypot(1, u)),
    Shape("atan(u)", mp.atan),
    Shape("asinh(u)", mp.asinh),
    # Bumps, most of them 0 at their centre.
    Shape("exp(-u**2)", lambda u: mp.exp(-u * u)),
    Shape("u**2*exp(-u**2)", lambda u: u * u * mp.exp(-u * u)),
    Shape("u*sech(u)", lambda u: u * mp.sech(u)),
    Shape("u**2/(1+u**4)", lambda u: u * u / (1 + u**4), kinks=(-1, 0, 1)),
    Shape("u**4*exp(-abs(u))", lambda u: u**4 * mp.exp(-abs(u))),
    Shape("1/(1+u**2)", lambda u: 1 / (1 + u * u)),
    # Kinks, jumps, branch points and poles.
    Shape("max(0,1-u**2)", lambda u: max(0, 1 - u * u), kinks=(-1, 1)),
    Shape("min(max(u,-1),2)", lambda u: min(max(u, -1), 2), kinks=(-1, 2)),
    Shape("(exp(-u**2)>0.5)", lambda u: mp.mpf(u * u < mp.ln2), kinks=(-1, 1), kind="half"),
    Shape("sqrt(abs(u))", lambda u: mp.sqrt(abs(u)), is_singular=True),
    Shape("cbrt(u)", lambda u: mp.sign(u) * mp.cbrt(abs(u)), is_singular=True),
    Shape("log(abs(u))", lambda u: mp.log(abs(u)), is_singular=True),
    Shape("abs(u)**-0.125", lambda u: abs(u) ** -0.125, is_singular=True),
    # Cancellation in doubles.
    Shape("u/(1-exp(-u))", lambda u: -u / mp.expm1(-u)),
    Shape("(sqrt(1+u**2)-1)/u**2", lambda u: 1 / (mp.hypot(1, u) + 1)),
    Shape("(1-cos(u))/u**2", lambda u: mp.sinc(u / 2) ** 2 / 2, kind="wave"),
    Shape("exp(u**2)*erfc(u)", _erfcx, kind="positive"),
    Shape("lgamma(u)", mp.loggamma, is_singular=True, kind="positive"),
    Shape("u*log(u)", lambda u: u * mp.log(u), is_singular=True, kind="positive"),
    Shape("cos(u)", mp.cos, kind="wave", named="Cos"),
    Shape("sinc(u)", mp.sinc, kind="wave", named="Sinc"),
    Shape("sin(u)", mp.sin, kind="wave"),
    Shape("exp(sin(u))", lambda u: mp.exp(mp.sin(u)), kind="wave"),
    Shape("exp(u)", mp.exp, kind="growing", named="Exp"),
]
CANCELLING = [
    Shape("(u-sin(u))/u**3", lambda u: mp.hyp1f2(1, 2, 2.5, -u * u / 4) / 6, kind="wave"),
    Shape("(sinh(u)-u)/u**3", lambda u: mp.hyp1f2(1, 2, 2.5, u * u / 4) / 6, kind="wave"),
    Shape("(u-atan(u))/u**3", lambda u: mp.hyp2f1(1, 1.5, 2.5, -u * u) / 3, kind="wave"),
]
"""These cancel so much at 0 that their enclosures are far wider than their values."""


@dataclass(frozen=True)
class LineLaw:
    """That of Z. `edges` hold all that counts of its mass; with no density they are its atoms."""

    name: str
    arguments: dict[str, Any]
    weight: Callable[[Any], Any]
    edges: Sequence[float]
    bulk: tuple[float, float] = (-2, 2)
    features: Sequence[Feature] = ()
    is_discrete: bool = False
    most_degree: int = 12


def draw_law(rng: random.Random) -> LineLaw:
    half = [0, 1, 3, 7, 15, 30, 50, 80, 120, 170, 240]
    whole = [-x for x in half[:0:-1]] + half
    normal, far = np.arange(-21.0, 22, 3).tolist(), [2.5**k for k in range(17)]
    a, b = rng.choice([0.5, 1.5, 2.0, 7.0]), rng.choice([0.75, 1.0, 3.0])
    rate, count, df = rng.choice([3, 20]), rng.choice([20, 300]), rng.choice([11.0, 30.0])
    k, c = 10 ** rng.randint(1, 4), round(rng.uniform(-1, 1), 2)
    zero, one = Feature(mp.mpf(0), 0.5, True), Feature(mp.mpf(1), 0.5, True)
    positive, unit = {"support": (0, inf)}, (0.1, 0.9)
    return rng.choice(
        [
            *2 * [LineLaw("Gaussian", {}, lambda z: mp.exp(-z * z / 2), normal)],
            *2 * [LineLaw("Laplace", {}, lambda z: mp.exp(-abs(z)), whole)],
            *2 * [LineLaw("Uniform", {}, lambda z: 1, [-1, 0, 1], (-0.9, 0.9))],
            LineLaw("Logistic", {}, lambda z: mp.sech(z / 2) ** 2, whole),
            LineLaw("Sech", {}, lambda z: mp.sech(mp.pi * z / 2), whole[1:-1]),
            LineLaw(
                "Quasianalytic",
                {},
                lambda z: mp.exp(-abs(z) / mp.log(mp.e + abs(z))),
                [*(-x for x in far[8::-1]), 0, *far[:9]],
                most_degree=4,
            ),
            LineLaw("Exponential", {}, lambda z: mp.exp(-z), half, (0.1, 3)),
            LineLaw(
                "Gamma", {"shape": a}, lambda z: z ** (a - 1) * mp.exp(-z), half, (0.1, 6), [zero]
            ),
            LineLaw(
                "Beta",
                {"a": a, "b": b},
                lambda z: z ** (a - 1) * (1 - z) ** (b - 1),
                [0, 1],
                unit,
                [zero, one],
            ),
            LineLaw(
                "Freud",
                {"alpha": 1.5},
                lambda z: mp.exp(-(abs(z) ** 1.5)),
                whole[4:-4],
                features=[zero],
            ),
            LineLaw(
                "StudentT",
                {"df": df},
                lambda z: (1 + z * z / df) ** (-(df + 1) / 2),
                [*(-x for x in far[::-1]), 0, *far],
                most_degree=2,
            ),
            LineLaw(
                "Lognormal",
                {"sigma": 0.5},
                lambda z: mp.exp(-2 * mp.log(z) ** 2) / z,
                [2.0**j for j in range(-10, 18)],
                (0.3, 3),
                most_degree=6,
            ),
            LineLaw(
                "Scipy",
                {"name": "gumbel_r"},
                lambda z: mp.exp(-z - mp.exp(-z)),
                [-5.5, -4.5, -3.5, -2, *half],
            ),
            LineLaw(
                "Poisson",
                {"rate": rate},
                lambda z: rate**z / mp.factorial(z),
                range(200),
                (1, 1.5 * rate),
                is_discrete=True,
            ),
            LineLaw(
                "Scipy",
                {"name": "randint", "args": (0, count)},
                lambda z: 1,
                range(count),
                (1, count - 2),
                is_discrete=True,
            ),
            LineLaw(
                "Scipy",
                {"name": "geom", "args": (0.25,)},
                lambda z: mp.mpf(0.75) ** z,
                range(1, 800),
                (2, 9),
                is_discrete=True,
            ),
            LineLaw(
                "Density",
                {"formula": "log(1+exp(-x))", **positive},
                lambda z: _softplus(-z),
                half,
                (0.1, 3),
            ),
            LineLaw(
                "Density",
                {"formula": "2-2*erf(x)", **positive},
                mp.erfc,
                range(0, 16, 2),
                (0.1, 1.5),
            ),
            LineLaw(
                "Density",
                {"formula": "(1-cos(x))/x**2", "support": (-1, 2)},
                lambda z: mp.sinc(z / 2) ** 2,
                [-1, 0, 2],
                (-0.9, 1.9),
            ),
            LineLaw(
                "Density",
                {"formula": f"exp(-x**2/2)+({k}*(x-{c}))**2*exp(-({k}*(x-{c}))**2)"},
                lambda z: mp.exp(-z * z / 2) + (t := (k * (z - c)) ** 2) * mp.exp(-t),
                normal,
                features=[Feature(mp.mpf(c), 1 / k)],
            ),
        ]
    )
