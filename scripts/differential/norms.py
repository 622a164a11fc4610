"""Draws and judges fits in the maximum and in L¹, sandwiches, and `carleman export`."""

import contextlib
import io
import json
import signal
import tempfile
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from differential import catalogue, laws, shapes
from differential.exports import BASES, judge_export, judge_line_export, reloaded
from differential.extremes import OnLine, OnPoints
from differential.formulas import CUSPS, JUMPS, KINKS, STEADY, Formula, Grammar, compose, minus
from differential.laws import Law, linear_form
from differential.rules import Array, Chart, Rule
from differential.solvers import ROUNDING, blur
from differential.squares import BruteForce, Problem, evaluate
from differential.verdicts import Report, Truth
from scipy import stats

from harness import cli, load_polynomial, load_results

LAW_ERROR = 2e-6


def _interval(rng: Random, is_bounded: bool) -> Problem:
    """An interval, two of them, a half-line or the line. f may have a kink, a jump or a cusp."""
    law = catalogue.bounded(rng)
    if not is_bounded and rng.random() < 0.5:
        tails = [("Laplace", stats.laplace()), ("Exponential", stats.expon())]
        law = rng.choice([laws.gaussian(), laws.gaussian(loc=3), laws.spread(*rng.choice(tails))])
    elif rng.random() < 0.15:
        law = laws.mixture([laws.uniform(-2, -0.5), laws.uniform(rng.choice([0.25, 1]), 2)], [1, 2])
    grammar, x = Grammar(rng, law, pace=2), Formula("x1")
    if np.isfinite(law.charts[0].axes[0].law.support()).all():
        f, degree = grammar.formula(), rng.randint(0, 6)
    else:
        f, degree = compose(rng.choice(STEADY), grammar.tamed(x)), rng.choice([2, 4])
    if rng.random() < 0.5:
        place = round(float(rng.choice(grammar.pilot[:, 0])), 2) + 0.003
        kink = compose(rng.choice(KINKS + JUMPS + CUSPS[:2]), minus(x, place))
        f, law = compose(rng.choice(["{0}", "{0}+{1}"]), kink, f), law.cut(0, place)
    return Problem(law, f, degree)


def _decades(rng: Random) -> Problem:
    """An interval over many orders of magnitude."""
    low, high = 10.0 ** -rng.choice([2, 4, 8, 15, 38]), 10.0 ** rng.choice([0, 0, 3, 8, 38])
    f = Formula(rng.choice(["log(x1)", "x1**0.1", "sqrt(x1)", "cbrt(x1)", "log(x1)**2"]))
    return Problem(laws.uniform(low, high), f, rng.randint(0, 3))


def _ridge(rng: Random, is_bounded: bool) -> Problem:
    """Brute force needs only the law of the form, on the line through the centre."""
    name = rng.choice(["Sphere", "Ball"] + ([] if is_bounded else ["Gaussian"]))
    form = catalogue.form(rng, rng.randint(2, 6))
    unit = np.array(form) / np.linalg.norm(form)
    chart = Chart((shapes.coordinate_of(name, len(form)),), lambda t: t * unit)
    law = Law(name, {"dim": len(form)}, [chart]).placed(rng.choice([0, 0, 1]), rng.choice([1, 2]))
    grammar, u = Grammar(rng, law, pace=1.5), Formula(linear_form(form))
    if name == "Gaussian":
        return Problem(law, compose(rng.choice(STEADY), grammar.tamed(u)), rng.choice([2, 4]))
    return Problem(law, grammar.smooth(u, is_linear=True), rng.randint(1, 5))


def _points(rng: Random) -> Problem:
    dimension = rng.randint(1, 4)
    law = laws.product([catalogue.finite(rng) for _ in range(dimension)])
    law = rng.choice([law, catalogue.rows(rng, dimension)])
    return Problem(law, Grammar(rng, law, roughness=0.3).formula(), rng.randint(0, 2))


def _draw(rng: Random, is_bounded: bool) -> Problem:
    draw = rng.random()
    if draw < 0.25:
        return _points(rng)
    return _ridge(rng, is_bounded) if draw < 0.45 else _interval(rng, is_bounded)


def _brute_force(report: Report, problem: Problem, is_relative: bool = False) -> OnLine | OnPoints:
    law, f, degree = problem.law, problem.f, problem.degree
    if law.is_discrete:
        return OnPoints(law, f, degree, report.level)
    return OnLine(law, f, degree, report.level, is_relative)


def _at(polynomial: Any, points: Array) -> Array:
    return evaluate(polynomial, Rule(points, np.empty(0)))


def _judge_fit(report: Report, rng: Random, problem: Problem, norm: str, is_relative: bool) -> None:
    law, f = problem.law, problem.f
    options = f"norm={norm!r}" + (", relative=True" if is_relative else "")
    fit = report.run(f"best_polynomial({law!r}, {f!r}, {problem.degree}, {options})")
    brute = _brute_force(report, problem, is_relative)
    report.row(fit, brute.least_maximum() if norm == "max" else brute.least_mean())
    if fit.status != "ok" or fit.polynomial is None:
        return
    polynomial = reloaded(fit.polynomial)

    def error(x: Array) -> Array:
        return (f(x) - _at(polynomial, x)) / (f(x) if is_relative else 1)

    distance = (
        brute.largest(lambda x: np.abs(error(x))) if norm == "max" else brute.mean_size(error)
    )
    report.agree("the stored polynomial's error", fit.residual, fit.error * fit.residual, distance)
    judge_export(report, rng, polynomial, f, brute.rule, blur(brute.rule), is_relative)


def _relative(rng: Random) -> Problem:
    problem = rng.choice([_interval, _interval, _ridge])(rng, True)
    grammar = Grammar(rng, problem.law)
    return Problem(problem.law, grammar.positive(problem.f), problem.degree)


def maximum(report: Report, rng: Random) -> None:
    draw = rng.random()
    if draw < 0.2:
        _judge_fit(report, rng, _relative(rng), "max", True)
    else:
        _judge_fit(report, rng, _decades(rng) if draw < 0.4 else _draw(rng, True), "max", False)


def mean(report: Report, rng: Random) -> None:
    _judge_fit(report, rng, _draw(rng, False), "l1", False)


def sandwich(report: Report, rng: Random) -> None:
    problem = _draw(rng, False)
    f = problem.f
    pair = report.run(f"sandwich({problem.law!r}, {f!r}, {problem.degree})")
    brute = _brute_force(report, problem)
    report.row(pair, brute.least_width())
    if pair.status != "ok" or pair.lower is None:
        return
    lower, upper = reloaded(pair.lower), reloaded(pair.upper)
    crossing = brute.largest(lambda x: np.maximum(_at(lower, x) - f(x), f(x) - _at(upper, x)))
    report.require(crossing.value <= crossing.error, f"a side crosses f by {crossing}")
    width = brute.mean_size(lambda x: _at(upper, x) - _at(lower, x))
    report.agree("the stored sides' width", pair.width, pair.error * pair.width, width)
    _judge_range(report, pair, problem, brute.rule)
    judge_export(report, rng, rng.choice([lower, upper]), f, brute.rule, blur(brute.rule))


def _judge_range(report: Report, pair: Any, problem: Problem, rule: Rule) -> None:
    """Each bound is its polynomial's mean, and a law on all coordinates has μ's moments."""
    sides = zip(
        (pair.low, pair.high), (pair.lower, pair.upper), pair.measures or (None, None), strict=True
    )
    for bound, side, law in sides:
        values = _at(side, rule.points)
        size = float(rule.mean(np.abs(values)))
        mean = Truth(float(rule.mean(values)), (ROUNDING + blur(rule)) * size + pair.range_error)
        report.agree("a bound on E f", bound, pair.range_error, mean)
        masses = law and law.canonical().point_masses()
        if masses and side.direction is None:
            shares = masses.weights / masses.weights.sum()
            room = LAW_ERROR * (size + pair.width)
            for name, function in (("f", problem.f), ("its side", partial(_at, side))):
                report.agree(
                    f"a law's mean of {name}", shares @ function(masses.points), room, mean
                )


def _carleman(*words: str) -> str:
    output, errors = io.StringIO(), io.StringIO()
    handlers = {
        each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(errors):
            code = cli.main(words)
    finally:  # a sweep takes them over
        for each, handler in handlers.items():
            signal.signal(each, handler)
    if code:
        raise RuntimeError(f"carleman {words[0]} exits {code}: {errors.getvalue()[-300:]}")
    return output.getvalue()


def command(report: Report, rng: Random) -> None:
    """A sweep's folder, from which `carleman export` has to find f again."""
    is_relative = rng.random() < 0.25
    problem = _relative(rng) if is_relative else rng.choice([_interval, _ridge])(rng, True)
    while problem.law.name in ("Mixture", "Density"):
        problem = _relative(rng)
    law, f = problem.law, problem.f
    norm, basis = (
        "max" if is_relative else rng.choice(["max", "max", "l1", "l2"]),
        rng.choice(BASES),
    )
    words = [f"measure={law.name.lower()}", *(f"measure.{k}={v}" for k, v in law.keys.items())]
    words += ["function=expression", f"function.formula={f!r}", f"degree={problem.degree}"]
    words += [f"norm={norm}", f"relative={str(is_relative).lower()}"]
    words += ["cluster=inline", "tracking.enabled=false"]
    sweep, export = ["sweep", *words, "out=OUT"], ["export", "OUT", "--basis", basis]
    report.call = f"from harness.cli import main; main({sweep}); main({export})"
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        _carleman(*sweep)
        row = load_results("OUT").iloc[-1]
        if row["status"] != "ok":
            report.note("unresolved", row["message"])
            return
        exported = json.loads(_carleman(*export))
        polynomial = load_polynomial(Path("OUT", row["polynomial"]))
    brute = _brute_force(report, problem, is_relative)
    if norm == "l2":
        truth = BruteForce(problem, report.level).residuals()[-1]
    else:
        truth = brute.least_maximum() if norm == "max" else brute.least_mean()
    stated = float(exported["residual"])
    report.value("the exported residual", stated, row["residual_error"] * stated, truth)
    judge_line_export(report, exported, polynomial, f, brute.rule, blur(brute.rule), is_relative)
