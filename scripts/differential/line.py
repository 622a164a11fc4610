"""Problems on the line against mpmath: narrow features, poles, cancellation and tiny residuals."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from random import Random
from typing import Any

import mpmath as mp
from differential import line_oracle
from differential.line_inputs import CANCELLING, SHAPES, LineLaw, Shape, draw_law
from differential.line_oracle import Feature
from differential.squares import judge_bounds
from differential.verdicts import Report, Truth

ANALYTIC = ("Tanh", "Sigmoid", "GELU", "Softplus", "SiLU", "Exp", "Sinc")
UNIFORM = LineLaw("Uniform", {}, lambda z: 1, [-1, 0, 1])
GAUSSIAN = LineLaw("Gaussian", {}, lambda z: mp.exp(-z * z / 2), range(-21, 22, 3))


@dataclass(frozen=True)
class Term:
    shape: Shape
    factor: float
    k: float
    c: float

    @property
    def text(self) -> str:
        text = re.sub(r"\bu\b", f"({self.k}*(x-{self.c}))", self.shape.text)
        return f"{self.factor}*({text})"

    def __call__(self, x: Any) -> Any:
        return self.factor * self.shape.twin(self.k * (x - self.c))


def _short(value: float) -> float:
    return float(f"{value:.3g}")


@dataclass(frozen=True)
class Case:
    law: LineLaw
    loc: float
    scale: float
    terms: Sequence[Term]
    is_named: bool
    is_product: bool
    degree: int

    @classmethod
    def draw(cls, rng: Random) -> "Case":
        law = draw_law(rng)
        low, high = law.edges[0], law.edges[-1]
        width = law.bulk[1] - law.bulk[0]
        is_named = rng.random() < 0.25
        shapes = [
            shape
            for shape in SHAPES
            if (shape.named or not is_named)
            and (shape.kind not in ("wave", "growing") or high <= 240)
            and (shape.kind != "positive" or (low >= -1 and not law.is_discrete))
        ]
        chosen = rng.choices(shapes, k=1 if is_named else rng.randint(1, 2))

        def slope(shape: Shape) -> float:
            """Of u in z."""
            if shape.kind in ("wave", "growing"):
                return (
                    10 ** rng.uniform(-1, 0.5)
                    * min(1, 20 / high)
                    / (1 + 9 * (shape.kind == "growing" and high > 3))
                )
            return (
                10 ** rng.uniform(-0.5, 1 if shape.kind == "positive" or law.is_discrete else 4.5)
                / width
            )

        if is_named:
            scale = _short(slope(chosen[0]))
            loc = _short(-scale * rng.uniform(*law.bulk)) * (rng.random() < 0.6 or low >= 0)
            terms = [Term(chosen[0], 1, 1, 0)]
        else:
            scale = rng.choice([1, 1, _short(10 ** rng.uniform(-4, 4))])
            loc = rng.choice([0, 0, _short(scale * rng.uniform(-10, 10))])
            terms = []
            for shape in chosen:
                z = rng.uniform(*law.bulk) if shape.kind != "positive" else low - rng.random()
                c = float(f"{loc + scale * z:.6g}")
                c = (
                    0
                    if low < 0 == loc and not (shape.kind or law.is_discrete or rng.random() < 0.7)
                    else c
                )
                factor = _short(10 ** rng.uniform(-3, 3)) if terms else 1
                terms.append(Term(shape, factor, _short(slope(shape) / scale), c))
        degree = rng.randint(0, law.most_degree)
        return cls(law, loc, scale, terms, is_named, rng.random() < 0.25, degree)

    @property
    def measure(self) -> str:
        keys = self.law.arguments | {"loc": self.loc, "scale": self.scale}
        arguments = ", ".join(f"{key}={value!r}" for key, value in keys.items())
        return f"measures.{self.law.name}({arguments})"

    @property
    def arguments(self) -> str:
        """Those of `residual_curve`."""
        function = repr("+*"[self.is_product].join(term.text for term in self.terms))
        if self.is_named:
            function = f"functions.{self.terms[0].shape.named}()"
        return f"{self.measure}, {function}, {self.degree}"

    def truth(self, parts: int) -> list[mp.mpf]:
        """‖f‖ and the residuals. More `parts` give a finer rule."""
        law, loc, scale = self.law, mp.mpf(self.loc), mp.mpf(self.scale)
        if law.is_discrete:
            nodes = [(mp.mpf(z), 1) for z in law.edges]
        else:
            features, step = list(law.features), mp.inf
            for term in self.terms:
                shape, width = term.shape, 1 / (term.k * scale)
                unit = mp.sqrt(mp.ln2) if shape.kind == "half" else 1
                centre = (term.c - loc) / scale
                features += [
                    Feature(centre + unit * u * width, width, shape.is_singular)
                    for u in shape.kinks
                ]
                step = min(step, 4 * width) if shape.kind == "wave" else step
            nodes = line_oracle.rule(law.edges, features, step, parts)
        combine = mp.fprod if self.is_product else mp.fsum
        return line_oracle.residuals(
            [(z, length * law.weight(z)) for z, length in nodes],
            lambda z: combine(term(loc + scale * z) for term in self.terms),
            self.degree,
        )


def _of_product(g: list[mp.mpf], h: list[mp.mpf]) -> list[mp.mpf]:
    """‖·‖ and the residuals of g(x)·h(y) for independent x and y, from those of g and of h.

    g's term of degree i leaves what h has above degree k - i.
    """
    energies = [above**2 - below**2 for above, below in pairwise(g)]
    squares = [
        (g[k + 1] * h[0]) ** 2 + mp.fsum(energies[i] * h[k - i + 1] ** 2 for i in range(k + 1))
        for k in range(len(energies))
    ]
    return [g[0] * h[0], *map(mp.sqrt, squares)]


def _judge(report: Report, arguments: str, factors: Sequence[Case]) -> None:
    curve = report.run(f"residual_curve({arguments})")
    with mp.workdps(line_oracle.DIGITS):
        # The coarsest rule is usually right, so only a disagreement pays for two finer ones.
        answers = [
            reduce(_of_product, [factor.truth(parts) for factor in factors])
            for parts in ((2, 4) if report.level else (1,))
        ]
        (_, *coarse), (size, *fine) = answers[0], answers[-1]
        rounding = size * mp.mpf(10) ** (10 - line_oracle.DIGITS)
        truths = [Truth.of_rules(pair, rounding, size) for pair in zip(coarse, fine, strict=True)]
        for k, truth in enumerate(truths):
            report.row(curve.result(k), truth)
        judge_bounds(report, arguments, truths)


def features(report: Report, rng: Random) -> None:
    case = Case.draw(rng)
    _judge(report, case.arguments, [case])


def _analytic(rng: Random, is_cos: bool, degree: int) -> Case:
    """Over so short a stretch that the residuals fall far below rounding."""
    name = "Cos" if is_cos else rng.choice(ANALYTIC)
    [shape] = [shape for shape in SHAPES if shape.named == name]
    law = rng.choice([UNIFORM, GAUSSIAN])
    loc, scale = rng.choice([0, _short(rng.uniform(-1, 1))]), _short(10 ** rng.uniform(-2, -0.7))
    return Case(law, loc, scale, [Term(shape, 1, 1, 0)], True, False, degree)


def tiny_residuals(report: Report, rng: Random) -> None:
    case = _analytic(rng, rng.random() < 0.45, rng.randint(6, 12))
    _judge(report, case.arguments, [case])


def tiny_products(report: Report, rng: Random) -> None:
    degree = rng.randint(6, 10)
    factors = [_analytic(rng, rng.random() < 0.3, degree) for _ in range(rng.randint(2, 6))]
    measure = f"measures.Product([{', '.join(factor.measure for factor in factors)}])"
    texts = [
        re.sub(r"\bu\b", f"x{j + 1}", factor.terms[0].shape.text)
        for j, factor in enumerate(factors)
    ]
    _judge(report, f"{measure}, {'*'.join(texts)!r}, {degree}", factors)


def cancellation(report: Report, rng: Random) -> None:
    term = Term(rng.choice(CANCELLING), 1, _short(rng.uniform(1, 3)), 0)
    loc = rng.choice([0, _short(rng.uniform(-0.8, 0.8))])
    case = Case(UNIFORM, loc, 1, [term], False, False, rng.randint(0, 3))
    _judge(report, case.arguments, [case])
