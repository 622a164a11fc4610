"""Worst cases over classes. A search of our own must stay under the high end, and the member that
the product gives must belong to the class and attain the low end."""

import re
from random import Random

import numpy as np
from differential import catalogue, laws
from differential.formulas import Formula, Grammar
from differential.laws import Law
from differential.rules import Array, Rule
from differential.solvers import monomials, whitened
from differential.squares import BruteForce, Problem, judge_bounds
from differential.verdicts import Report, Truth
from scipy import linalg, special

CLASS_MEMBERS = 6
NUMBER = r"-?\d[\d.]*(?:e-?\d+)?"
NAME_ERROR = 1e-5
"""What the digits that a member's name leaves out may change."""
CELLS, STARTS, STEPS = 3000, 24, 40
THRESHOLDS, DIRECTIONS = 400, 12
ROUNDING = 1e-13
LEAST_WEIGHT = 1e-9
"""Of the nodes whose range our search covers."""
KERNELS = {
    "'rbf'": lambda r: np.exp(-r * r / 2),
    "'sinc'": lambda r: np.sinc(r / np.pi),
    "'matern', nu=2.5": lambda r: (1 + 5**0.5 * r + 5 * r * r / 3) * np.exp(-(5**0.5) * r),
}
SHIFTS = {
    "Halfspaces()": np.sign,
    "Neurons()": lambda y: np.maximum(y, 0),
    "Neurons(functions.Tanh())": np.tanh,
    "Neurons(functions.Expression('min(relu(x), 1)+abs(x)/2'))": lambda y: (
        np.clip(y, 0, 1) + np.abs(y) / 2
    ),
}


def continua(report: Report, rng: Random) -> None:
    """No member may be worse than the worst case, which `Bandlimited`'s bound is above in turn."""
    law, degree = rng.choice([laws.gaussian(), catalogue.bounded(rng)]), rng.randint(1, 4)
    grammar, width = Grammar(rng, law), rng.choice([0.5, 1.0, 2.0])
    if rng.random() < 0.5:
        name = f"Bandlimited(omega={width})"
        frequencies = np.linspace(width, 0, CLASS_MEMBERS, endpoint=False)
        members = [[f"cos({xi}*x1)", f"sin({xi}*x1)"] for xi in frequencies]
    else:
        name = f"SmoothedHalfspaces(sigma={width})"
        thresholds = grammar.pilot[:CLASS_MEMBERS, 0]
        members = [[f"erf((x1-{t})/{width}/sqrt(2))"] for t in thresholds]
    arguments = f"{law!r}, functions.{name}, {degree}"
    curve = report.run(f"residual_curve({arguments})")
    for parts in members:
        brutes = [BruteForce(Problem(law, Formula(part), degree), report.level) for part in parts]
        by_degree = zip(*(brute.residuals() for brute in brutes), strict=True)
        truths = [
            Truth(np.linalg.norm([each.value for each in own]), sum(each.error for each in own))
            for own in by_degree
        ]
        for k, truth in enumerate(truths):
            worst = curve.residuals[k] * (1 + np.nan_to_num(curve.errors[k]))
            report.above(f"the worst case of degree {k}, beside {parts[0]},", worst, truth)
        if parts is members[0]:
            judge_bounds(report, arguments, truths)
    # The member that is named attains the value, to the digits of its name.
    result, name = curve.result(degree), curve.members[degree]
    if name:
        number = re.search(NUMBER, name)[0]
        parts = [f"cos({number}*x1)", f"sin({number}*x1)"]
        if name.startswith("threshold"):
            parts = [f"erf((x1-{number})/{width}/sqrt(2))"]
        truths = [_residual(report, law, part, degree) for part in parts]
        value = float(np.linalg.norm([each.value for each in truths]))
        report.row(result, Truth(value, sum(each.error for each in truths) + NAME_ERROR * value))


def _residual(report: Report, law: Law, text: str, degree: int) -> Truth:
    return BruteForce(Problem(law, Formula(text), degree), report.level).residuals()[-1]


def _leftovers(rule: Rule, values: Array, degree: int) -> Array:
    """√w·(f - p) for each column of values."""
    roots = np.sqrt(rule.weights)[:, None]
    basis = linalg.orth(roots * monomials(whitened(rule), degree), rcond=1e-11)
    weighted = roots * values
    return weighted - basis @ (basis.T @ weighted)


def _truth(report: Report, law: Law, f, kinks, degree: int) -> Truth:
    """For a function of the points, with kinks along the first axis."""
    rules = [law.cut(0, *kinks).rule(report.level + finer) for finer in (0, 1)]
    values = [f(rule.points.astype(float))[:, None] for rule in rules]
    norms = [np.linalg.norm(_leftovers(*pair, degree)) for pair in zip(rules, values, strict=True)]
    return Truth.of_rules(norms, ROUNDING * (1 + np.sqrt(rules[1].mean(values[1][:, 0] ** 2))))


def _judge_member(report: Report, law: Law, curve, dimension: int = 1):
    """It gives the member, if there is one."""
    if not curve.members[-1]:
        return None
    member, low = curve.worst_member(), curve.residual_low[-1]
    kinks = member.breakpoints(np.linspace(-50, 350, 9)) if dimension == 1 else []
    truth = _truth(report, law, member.field(dimension).evaluate, kinks, curve.degree)
    report.above("the member's residual", truth.value + truth.error, Truth(low, 0))
    report.above("the high end, beside its own member,", curve.residual_high[-1], truth)
    report.precisions.append(truth.precision(low))
    if curve.statuses[-1] == "ok":
        report.methods[curve.methods[-1]] = truth.precision(low)
    elif dimension == 1:
        report.note("unresolved", curve.messages[-1])
    return member


def _range(rule: Rule) -> tuple[float, float]:
    seen = rule.points[rule.weights > LEAST_WEIGHT, 0]
    return seen.min(), seen.max()


def _sup_ball(report: Report, rng: Random, law: Law, degree: int) -> None:
    sigma, k = rng.choice([0.2, 0.5, 1.0]), rng.choice([0, 0, 1, 1, 2])
    name = ["Concepts(sigma={sigma})", "Lipschitz()", "Smooth(2)"][k].format(sigma=sigma)
    curve = report.run(f"residual_curve({law!r}, functions.{name}, {degree})")

    def step(y: Array) -> Array:
        """The image of a g that jumps from 0 to 1 at 0."""
        return np.maximum(y, 0) ** k / special.factorial(k) if k else special.ndtr(y / sigma)

    rule, margin = law.rule(report.level + 1), 0 if k else 4 * sigma
    low, high = _range(rule)
    edges = np.linspace(low - margin, high + margin, CELLS + 1)
    fit = _leftovers(rule, -np.diff(step(rule.points - edges)), degree)
    signs = np.sign(fit.T @ np.random.default_rng(0).standard_normal((len(fit), STARTS)))
    for _ in range(STEPS):
        signs = np.copysign(1, fit.T @ (fit @ signs))
    jumps = np.diff(signs[:, np.linalg.norm(fit @ signs, axis=0).argmax()], prepend=0, append=0)
    places, sizes = edges[jumps != 0], jumps[jumps != 0]
    ours = _truth(report, law, lambda x: step(x - places) @ sizes, places[: 40 * k], degree)
    report.above("the high end", curve.residual_high[-1], ours)
    member = _judge_member(report, law, curve)
    if member:
        x = np.linspace(low, high, 201)
        largest = np.abs(np.diff(member(x), k)).max() / (x[1] - x[0]) ** k
        report.require(largest < 1 + 1e-6, f"the member leaves its ball, by {largest}")


def _kernel_ball(report: Report, rng: Random, law: Law, degree: int) -> None:
    name, length = rng.choice(list(KERNELS)), rng.choice([0.5, 1.0, 2.0])
    curve = report.run(
        f"residual_curve({law!r}, functions.RKHS({name}, length={length}), {degree})"
    )
    squares = []
    for rule in (law.cut(0, 0.0).rule(report.level + finer) for finer in (0, 1)):
        kernel = KERNELS[name](np.abs(rule.points - rule.points.T) / length)
        squares.append(
            linalg.eigvalsh(_leftovers(rule, _leftovers(rule, kernel, degree).T, degree))
        )
    square = Truth.of_rules([each[-1] for each in squares], ROUNDING)
    ends = np.sqrt(np.maximum([square.value - square.error, square.value + square.error], 0))
    report.row(curve.result(degree), Truth.between(*ends))


def _shifts(report: Report, rng: Random, law: Law, degree: int) -> None:
    name = rng.choice(list(SHIFTS))
    curve, profile = (
        report.run(f"residual_curve({law!r}, functions.{name}, {degree})"),
        SHIFTS[name],
    )
    rule, side = law.rule(report.level + 1), rng.choice([1, -1])
    low, high = _range(rule)
    thresholds = np.linspace(low - 2, high + 2, THRESHOLDS)
    fit = _leftovers(rule, profile(side * (rule.points - thresholds)), degree)
    t = thresholds[np.linalg.norm(fit, axis=0).argmax()]
    ours = _truth(report, law, lambda x: profile(side * (x[:, 0] - t)), [t, t + side], degree)
    report.above("the high end", curve.residual_high[-1], ours)
    _judge_member(report, law, curve)


def _directions(report: Report, rng: Random) -> None:
    """On finitely many points, where brute force is exact in every direction."""
    dimension, degree, sigma = rng.randint(2, 3), rng.randint(1, 2), rng.choice([0.3, 1.0])
    grid = laws.product([catalogue.finite(rng) for _ in range(dimension)])
    law, k = rng.choice([grid, catalogue.rows(rng, dimension)]), rng.choice([1, 1, 2])
    curve = report.run(f"residual_curve({law!r}, functions.Concepts({sigma}, {k}), {degree})")
    rule, draws = law.rule(report.level), np.random.default_rng(0)
    for _ in range(DIRECTIONS):
        forms = np.linalg.qr(draws.standard_normal((dimension, k))).Q
        centre = rule.points[draws.integers(len(rule.points))].astype(float)

        def parity(x: Array, forms: Array = forms, centre: Array = centre) -> Array:
            return special.erf((x - centre) @ forms / (sigma * 2**0.5)).prod(axis=1)

        report.above(
            "the high end", curve.residual_high[-1], _truth(report, law, parity, [], degree)
        )
    _judge_member(report, law, curve, dimension)


def every_ball(report: Report, rng: Random) -> None:
    if rng.random() < 0.15:
        _directions(report, rng)
        return
    draws = [catalogue.continuous, catalogue.continuous, catalogue.finite, catalogue.poisson]
    law = rng.choice([*draws, lambda rng: catalogue.rows(rng, 1)])(rng)
    rng.choice([_sup_ball, _sup_ball, _kernel_ball, _shifts])(report, rng, law, rng.randint(1, 5))
