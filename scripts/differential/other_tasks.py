"""The other tasks, each against a brute force of its own."""

from dataclasses import replace
from random import Random

import numpy as np
from differential import catalogue, laws, problems, shapes
from differential.problems import NAMED, Named
from differential.solvers import ROUNDING, monomials, whitened
from differential.squares import BruteForce
from differential.verdicts import Report, Truth
from scipy import special

STANDARD_ERRORS = 5
RATE_ERROR = 0.02
"""A fitted rate states no error, so this is ours."""


def regression(report: Report, rng: Random) -> None:
    """The planted function's risk is noise², and the best polynomial's is noise² + r²."""
    problem = rng.choice([problems.products, problems.polynomials, problems.radial])(rng)
    problem, noise = replace(problem, degree=rng.randint(1, 2)), rng.choice([0.0, 0.1, 0.5])
    if "sign" in repr(problem.f):  # Labels ±1 would be flipped, and not moved.
        noise = 0.0
    learner = f"learning.LeastSquares({problem.degree})"
    options = f"[300], noise={noise}, trials=3, test_samples=1000"
    curve = report.run(f"learning_curve({problem.law!r}, {problem.f!r}, {learner}, {options})")
    residual = BruteForce(problem, report.level).residuals()[-1]
    error = residual.error * (2 * residual.value + residual.error)
    floor = Truth(noise**2 + residual.value**2, error + ROUNDING * noise**2, residual.size**2)
    report.agree("baseline", curve.baseline.value, 0, Truth(noise**2, ROUNDING))
    if curve.floor is None:
        report.note("unresolved", "there is no floor")
        return
    report.value("floor", *curve.floor, floor)


def classification(report: Report, rng: Random) -> None:
    """Smoothing a halfspace flips it at x with the chance Φ(-|⟨u,x⟩|/σ)."""
    direction = catalogue.form(rng, rng.randint(2, 3))
    law = shapes.invariant(rng.choice(["Gaussian", "Sphere", "Ball"]), direction).cut(0, 0.0)
    noise, sigma = rng.choice([0.0, 0.1, 0.3]), rng.choice([0.2, 1.0, 3.0])
    options = f"[100], noise={noise}, sigma={sigma}, trials=3, test_samples=1000"
    sign = Named("Sign()", direction)
    curve = report.run(f"learning_curve({law!r}, {sign!r}, learning.L1(1), {options})")
    rules = [law.rule(report.level + finer) for finer in (0, 1)]
    unit = sigma * np.linalg.norm(direction)
    flips = [rule.mean(special.ndtr(-np.abs(rule.points @ direction) / unit)) for rule in rules]
    smoothed = Truth.of_rules([noise + (1 - 2 * noise) * flip for flip in flips], 1e-9)
    for name, truth in (("baseline", Truth(noise, ROUNDING)), ("smoothed_baseline", smoothed)):
        stated = getattr(curve, name)
        report.value(name, stated.value, STANDARD_ERRORS * stated.standard_error, truth)


def fourier(report: Report, rng: Random) -> None:
    """φ(ξ) = E[(f - p)·exp(-iξX)], over the residual."""
    law = rng.choice([laws.gaussian(), laws.uniform(-1, 2), laws.uniform(-2, 2)]).cut(0, 0.0)
    f, degree, xi = (
        Named(rng.choice(list(NAMED)), [1]),
        rng.randint(0, 4),
        rng.choice([0.7, 1.5, 3]),
    )
    found = report.run(f"theory.residual_transform({law!r}, {f!r}, {degree}, [{xi}])")
    values = []
    for rule in (law.rule(report.level), law.rule(report.level + 1)):
        roots = np.sqrt(rule.weights)
        basis = np.linalg.qr(roots[:, None] * monomials(whitened(rule), degree)).Q
        both = roots[:, None] * np.column_stack([f(rule.points), np.exp(-1j * xi * rule.points)])
        rest, wave = (both - basis @ (basis.T @ both)).T
        values.append([abs(rest @ wave) / np.linalg.norm(rest), np.linalg.norm(wave)])
    phi, sharp = (Truth.of_rules(pair, 1e-11) for pair in np.transpose(values))
    stated = 10 ** found.log10_phi[0]
    if np.isnan(found.errors[0]):
        report.note("unresolved", f"phi is {phi}")
        report.above("the upper estimate of phi", stated, phi)
    else:
        report.value("phi", stated, found.errors[0] * stated, phi)
    report.agree("sharp_envelope", 10 ** found.log10_sharp[0], 1e-9 * sharp.value, sharp)
    for name, envelope in found.log10_envelopes.items():
        report.above(f"the envelope {name}", 10 ** envelope[0], sharp)


def diagnosis(report: Report, rng: Random) -> None:
    law = rng.choice([catalogue.continuous, catalogue.continuous, catalogue.finite])(rng)
    degree = rng.randint(1, 4)
    found = report.run(f"theory.diagnose({law!r}, {degree})")
    loc = report.run(repr(law)).canonical().loc
    rules = [law.rule(report.level + finer) for finer in (0, 1)]
    for k in range(1, degree + 1):
        values = [float(rule.mean((rule.points[:, 0] - loc) ** (2 * k))) for rule in rules]
        stated = 10 ** found.log10_moments[k]
        truth = Truth.of_rules(values, 1e-11 * values[1])
        report.value(f"moment {2 * k}", stated, found.moment_errors[k] * stated, truth)
    holds = {None, law.name != "Lognormal"}
    report.require(found.carleman_holds in holds, f"carleman_holds is {found.carleman_holds}")


def rates(report: Report, rng: Random) -> None:
    """On [-1, 1], poles at ±ia give residuals like (a + √(1 + a²))^-N: Bernstein's ellipse."""
    a = round(rng.uniform(0.3, 1), 2)
    f = rng.choice([f"1/({a}**2+x**2)", f"x/({a}**2+x**2)", f"tanh(pi/2*x/{a})"])
    curve = f"residual_curve(measures.Uniform(), {f!r}, {rng.randint(24, 32)})"
    rate = report.run(f"theory.fit_rate({curve}, 'geometric')")
    report.agree("the rate", rate.rate, RATE_ERROR * rate.rate, Truth(np.arcsinh(a), ROUNDING))
