"""What lies between the nodes, what doubles cancel, wide lattices, and threads."""

import sys
from concurrent.futures import ThreadPoolExecutor
from math import inf, pi, sqrt
from pathlib import Path

import mpmath as mp
import numpy as np
import pytest
from flint import ctx

from harness import best_polynomial, residual_curve
from harness.functions import GELU, Expression, ExpSquare, Power, SiLU, Sinc, SmoothedSign, Tanh
from harness.measures import (
    Density,
    Exponential,
    Freud,
    Gaussian,
    Laplace,
    Poisson,
    Scipy,
    Uniform,
)

ROOT = Path(__file__).parents[2]


def assert_right(measure, function, degree, truth):
    function = Expression(function) if isinstance(function, str) else function
    curve = residual_curve(measure, function, degree)
    assert curve.statuses[degree] == "ok", curve.messages[degree]
    assert abs(curve.residuals[degree] / truth - 1) <= curve.errors[degree] <= 1e-10
    return curve.methods[degree]


@pytest.mark.parametrize(
    ("measure", "function", "degree", "truth"),
    [
        (Laplace(scale=500), GELU(), 2, 111.80406617168),
        (Laplace(), "x*erf(500*x)", 2, 0.44721493215491),
        (Gaussian(), "sin(x)+(1e4*(x-1))**2*exp(-(1e4*(x-1))**2)", 3, 0.05609605314426),
        (Exponential(), "exp(x**2)*erfc(x)", 2, 0.069655362057468),
        (Density("log(1+exp(-x))", (0, inf)), Tanh(), 9, 0.0069149265475613),
        (Uniform(scale=4), "1/gamma(x)", 4, 0.63912224779902),
        (Scipy("randint", (0, 65536)), "sqrt(x)", 1, 12.069354530602),
        # E erf²(X/(σ√2)) = (2/π)·asin(1/(1 + σ²)), and E exp(cX²) = (1 - 2c)^(-1/2).
        (Gaussian(), SmoothedSign(1e-7), 0, sqrt(1 - 2 / pi * sqrt(2) * 1e-7)),
        (Gaussian(), ExpSquare(-1e12), 0, sqrt((1 + 4e12) ** -0.5 - 1 / (1 + 2e12))),
    ],
)
def test_values_that_were_once_wrong(measure, function, degree, truth):
    assert assert_right(measure, function, degree, truth) == "quadrature"


@pytest.mark.parametrize("function", [SiLU(), "x/(1+exp(-x))", "x*exp(x)/(1+exp(x))"])
def test_silus_bend_is_seen_at_any_scale(function):
    def mean(g):
        return mp.quad(lambda x: g(x) * mp.exp(-x / 5000) / 5000, [0, 5, 50, 5e3, 5e4, 5e5])

    # Its odd part is x/2, so degree 1 leaves the variance of its even part.
    def even(x):
        return x * mp.tanh(x / 2) / 2

    with mp.workdps(25):
        truth = mp.sqrt(mean(lambda x: even(x) ** 2) - mean(even) ** 2)
    assert assert_right(Laplace(scale=5000), function, 1, truth) == "quadrature"


@pytest.mark.parametrize("at", [0, 0.3])
@pytest.mark.parametrize("base", ["0", "sqrt(abs(x))**2 - abs(x)", "x*sin(x)/x - sin(x)"])
def test_a_bump_that_is_0_at_its_centre_is_seen_beside_a_singular_point(base, at):
    bump = f"(1e6*(x-{at}))**2*exp(-(1e6*(x-{at}))**2)"
    mean, square = sqrt(pi) / 4e6, 3 * sqrt(pi / 2) / 32e6
    assert_right(Uniform(), f"1 + ({base}) + {bump}", 0, sqrt(square - mean**2))


def test_a_train_of_bumps_has_no_landmarks_and_is_seen():
    # Over whole periods, E exp(-a·sin²) = exp(-a/2)·I₀(a/2).
    mean, square = (mp.exp(-a / 2) * mp.besseli(0, a / 2) for a in (mp.mpf(1e7), mp.mpf(2e7)))
    formula = "1 + exp(-1e7*sin(10*pi*x - 1)**2)"
    assert assert_right(Uniform(), formula, 0, mp.sqrt(square - mean**2)) == "quadrature"


def test_two_jumps_between_the_points_of_any_scan_are_found():
    mass = mp.acos(1 - mp.mpf(2) ** -30) / pi
    formula = "sin(10*pi*x - 1) > 1 - 2**-30"
    curve = residual_curve(Uniform(), Expression(formula), 0, precision="double")
    assert abs(curve.residuals[0] / mp.sqrt(mass * (1 - mass)) - 1) <= curve.errors[0] < 1e-5


def test_a_bump_in_a_density_is_seen():
    mass = sqrt(pi) / 2e4
    square = (2 / 3 + mass * (0.25 + 1.5e-8)) / (2 + mass)
    measure = Density("1 + (1e4*(x-0.5))**2*exp(-(1e4*(x-0.5))**2)", (-1, 1))
    assert_right(measure, Power(1), 0, sqrt(square - (mass / 2 / (2 + mass)) ** 2))


def test_a_formula_that_cancels_is_still_enclosed():
    def f(x):
        return mp.hyp1f2(1, 2, 2.5, -x * x / 4) / 6

    with mp.workdps(25):
        truth = mp.sqrt(mp.quad(lambda x: f(x) ** 2, [0, 1]) - mp.quad(f, [0, 1]) ** 2)
    assert_right(Uniform(), "(x - sin(x))/x**3", 0, truth)


@pytest.mark.parametrize("formula", ["1 - erf(x)", "2 - 2*erf(x)"])
def test_a_density_whose_tail_cancels(formula):
    # ∫ x^k·erfc x = Γ(1 + k/2)/((k + 1)·√π).
    assert_right(Density(formula, (0, inf)), Power(1), 0, sqrt(1 / 3 - pi / 16))


def test_a_0_over_0_far_from_the_measures_origin():
    def f(x):
        return -x / mp.expm1(-x) if x else 1

    with mp.workdps(25):
        a, b = (mp.quad(lambda x, k=k: f(x) ** k * mp.npdf(x), [-12, 0, 12]) for k in (1, 2))
    assert_right(Gaussian(loc=9), "(x-9)/(1-exp(9-x))", 0, mp.sqrt(b - a * a))


def test_on_atoms_the_error_counts_a_formulas_own_rounding():
    formula = (
        "abs(0.812*(x-0.326704))*2.22*(sqrt(1+(2.15*(x-0.654268))**2)-1)/(2.15*(x-0.654268))**2"
    )
    assert_right(Poisson(3, scale=0.225), formula, 10, 0.0029230491516711570)  # from mpmath


def test_a_lattice_with_millions_of_atoms_that_count():
    # Under geom(p), s^X has Meixner coefficients that fall by the ratio below.
    p, s = mp.mpf(1e-4), mp.exp(-(mp.mpf(2) ** -13))
    mean, square = (p * t / (1 - (1 - p) * t) for t in (s, s * s))
    ratio = mp.sqrt(1 - p) * (1 - s) / (1 - (1 - p) * s)
    truth = mp.sqrt(square - mean**2) * ratio**3
    assert_right(Scipy("geom", (1e-4,)), "exp(-x/8192)", 3, truth)
    assert residual_curve(Scipy("randint", (0, 2**32)), Tanh(), 0).statuses == ["unresolved"]


def test_threads_leave_each_other_and_flints_precision_alone():
    def curve(degree):
        return residual_curve(Freud(), Sinc(), degree).log10_residuals

    degrees, before, interval = [12, 16, 20, 24, 28, 32], ctx.prec, sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        with ThreadPoolExecutor(6) as pool:
            together = list(pool.map(curve, degrees))
    finally:
        sys.setswitchinterval(interval)
    assert ctx.prec == before
    for degree, found in zip(degrees, together, strict=True):
        assert np.allclose(found, curve(degree), rtol=0, atol=1e-13)


def test_only_one_module_sets_flints_precision():
    sources = {file: file.read_text(encoding="utf-8") for file in ROOT.glob("harness/**/*.py")}
    setters = ("ctx.workprec", "ctx.workdps", "ctx.extraprec", "ctx.prec =", "ctx.dps =")
    found = {
        f"{f.parent.name}/{f.name}"
        for f, text in sources.items()
        if any(s in text for s in setters)
    }
    # The checker has a default for when it runs alone. `harness.sos.verify` gives it ours.
    assert found == {"numerics/balls.py", "checker/__init__.py"}


COMB = "x*x+exp(-(1e4*sin({}*x+0.3))**2)"


def test_the_maximum_sees_every_tooth_of_a_comb():
    # The line runs midway between the outermost teeth above, and the parabola's tangent below.
    left, right = (-19 * pi - 0.3) / 60, (19 * pi - 0.3) / 60
    truth = (1 + (right - left) ** 2 / 4) / 2
    fit = best_polynomial(Uniform(), COMB.format(60), 1, norm="max")
    assert (fit.status, fit.residual) == ("ok", pytest.approx(truth, 1e-7))


@pytest.mark.parametrize("norm", ["l2", "l1", "max"])
def test_a_row_whose_enclosures_gave_up_is_not_ok(norm):
    assert best_polynomial(Uniform(), COMB.format(6000), 1, norm=norm).status == "unresolved"


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_pulses_between_the_points_of_a_scan_are_found(norm):
    mass = np.arccos(0.999999) / pi
    truth = {"l1": mass, "l2": sqrt(mass * (1 - mass))}[norm]
    fit = best_polynomial(Uniform(scale=pi), "sin(100*x)>0.999999", 0, norm=norm)
    assert (fit.status, fit.residual) == ("ok", pytest.approx(truth, 1e-9))


def test_too_many_pulses_are_not_passed_over():
    assert best_polynomial(Uniform(), "sin(1e6*x)>1-1e-8", 0).status == "unresolved"
    assert best_polynomial(Uniform(), "sin(3000*x)>1-1e-8", 0, norm="l1").status == "unresolved"
