"""Certificates, against moments on a rule or a table, and a search for the worst direction."""

from dataclasses import replace
from functools import reduce
from random import Random

import numpy as np
from differential import catalogue
from differential.rules import Array, Rule
from differential.solvers import NotConverged, monomials
from differential.verdicts import Report, Truth
from scipy import linalg

DIRECTIONS, ASCENT_STEPS = 12, 100
FLAT, INDEPENDENT = 1e-13, 1e-6
"""A polynomial whose size is between these shares of the largest cannot be judged in doubles."""
LAWS = [catalogue.independent, catalogue.linear_image, catalogue.mixed, catalogue.rows]


def certificate(report: Report, rng: Random) -> None:
    rng.choice([_of_a_law, _lifted_law, _of_points, _of_points])(report, rng)


def _of_a_law(report: Report, rng: Random) -> None:
    draw = rng.choice(LAWS)
    law, degree, is_centred = draw(rng, 2), rng.choice([2, 4, 4, 6]), rng.random() < 0.4
    if degree < 6 and rng.random() < 0.4:
        law = draw(rng, 3)
    found = report.run(f"certify({law!r}, {degree}, centered={is_centred})")
    rules = [law.rule(report.level + finer) for finer in (0, 1)]
    if is_centred:
        rules = [replace(rule, points=rule.points - rule.mean(rule.points)) for rule in rules]

    def moment(direction: Array) -> Truth:
        u = direction / np.linalg.norm(direction)
        values = [float(rule.mean((rule.points @ u) ** degree)) for rule in rules]
        return Truth.of_rules(values, 1e-10 * values[1])

    report.require(found.verified, f"the certificate is not verified: {found.message}")
    report.value("lower", found.lower, 1e-9 * found.lower, moment(np.array(found.witness)))
    report.above("upper", found.upper, moment(_best_direction(rules[0], degree)))


def _lifted_law(report: Report, rng: Random) -> None:
    law, lift = rng.choice(LAWS)(rng, 2), rng.randint(1, 2)
    found = report.run(f"certify({law!r}, lift={lift})")
    rules = [law.rule(report.level + finer) for finer in (0, 1)]
    attained = [_ratio(rule, found.worst_polynomial(rule.points), 4) for rule in rules]
    lifted = [_lifted(rule, lift) for rule in rules]
    largest = [_ratio(rule, rule.points @ _best_direction(rule, 4), 4) for rule in lifted]
    report.require(found.verified, f"the certificate is not verified: {found.message}")
    report.value("lower", found.lower, 1e-7 * found.lower, Truth.of_rules(attained, 1e-9))
    report.above("upper", found.upper, Truth.of_rules(largest, 1e-9 * largest[1]))


def _of_points(report: Report, rng: Random) -> None:
    """Mostly with the spectral solver, on either side of the size at which it changes matrices."""
    dimension, degree = rng.randint(1, 6), rng.choice([2, 4, 4, 6, 8])
    lift = rng.choice([None, None, 1, 2]) if dimension ** (degree // 2) < 30 else None
    base = rng.choice(["Gaussian", "Laplace", "Rademacher", "Exponential", "Contaminated"])
    scales = [10 ** round(rng.uniform(-1, 1), 1) for _ in range(dimension)]
    count = rng.choice([12, 60, 500])
    call = f"measures.{base}(dim={dimension}).sample({count}, {rng.randrange(1000)}) * {scales}"
    solver = rng.choice(["auto", "spectral"]) if lift else "spectral"
    found = report.run(f"certify({call}, {degree}, lift={lift}, solver={solver!r})")
    points = report.run(call)

    rule = Rule(points, np.full(count, 1 / count))
    if lift:
        attained = _ratio(rule, found.worst_polynomial(points), degree)
        rule = _lifted(rule, lift)
    else:
        attained = float(rule.mean((points @ found.witness) ** degree))
    largest = float(rule.mean((rule.points @ _best_direction(rule, degree)) ** degree))
    report.require(found.verified, f"the certificate is not verified: {found.message}")
    report.value("lower", found.lower, 1e-7 * found.lower, Truth(attained, 1e-10 * attained))
    report.above("upper", found.upper, Truth(largest, 1e-10 * largest))


def _ratio(rule: Rule, values: Array, degree: int) -> float:
    values = values - rule.mean(values)
    return float(rule.mean(values**degree) / rule.mean(values**2) ** (degree // 2))


def _lifted(rule: Rule, lift: int) -> Rule:
    """The same weights, on the values of orthonormal centred polynomials."""
    spread = rule.points - rule.mean(rule.points)
    values = monomials(spread / np.sqrt(rule.mean(spread**2).max()), lift)
    values -= rule.mean(values)
    _, sizes, axes = np.linalg.svd(np.sqrt(rule.weights)[:, None] * values, full_matrices=False)
    kept = sizes > INDEPENDENT * sizes[0]
    if (sizes[~kept] > FLAT * sizes[0]).any():
        raise NotConverged("the monomials are nearly dependent")
    return replace(rule, points=values @ axes[kept].T / sizes[kept])


def _best_direction(rule: Rule, degree: int) -> Array:
    """A search for the largest E⟨u,X⟩^degree. That is convex, so each step raises it."""
    u = np.random.default_rng(0).standard_normal((rule.points.shape[1], DIRECTIONS))
    half = reduce(linalg.khatri_rao, [rule.points.T] * (degree // 2))
    tensor = ((rule.weights * half) @ half.T).reshape(len(u), -1)
    for _ in range(ASCENT_STEPS):
        u = tensor @ reduce(linalg.khatri_rao, [u] * (degree - 1))
        u /= np.linalg.norm(u, axis=0)
    return u[:, rule.mean((rule.points @ u) ** degree).argmax()]
