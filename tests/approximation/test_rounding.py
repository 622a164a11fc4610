"""Formulas at which doubles fail: ends of a domain, jumps between floats, 0/0, small regions."""

import mpmath as mp
import numpy as np
import pytest

from harness import residual_curve
from harness.functions import Expression, Power, Tanh
from harness.measures import Ball, Beta, Density, Discrete, Gaussian, Rademacher, Uniform

pytestmark = pytest.mark.usefixtures("many_digits")


@pytest.fixture
def many_digits():
    with mp.workdps(40):
        yield


def deviation(function, density, points):
    moments = [mp.quad(lambda x, k=k: function(x) ** k * density(x), points) for k in range(3)]
    return mp.sqrt(moments[2] / moments[0] - (moments[1] / moments[0]) ** 2)


def of_indicator(mass):
    return mp.sqrt(mass * (1 - mass))


def assert_right(measure, function, exact, degree=2):
    function = Expression(function) if isinstance(function, str) else function
    curve = residual_curve(measure, function, degree)
    assert curve.statuses[0] == "ok"
    assert abs(curve.residuals[0] / exact - 1) <= curve.errors[0] <= 1e-8


def test_a_domain_may_end_where_the_support_does():
    assert_right(Uniform(), "sqrt(1 - x**2)", mp.sqrt(mp.mpf(2) / 3 - mp.pi**2 / 16))
    assert_right(Uniform(), "log(1 - x)", 1)
    assert_right(Uniform(), np.arcsin, mp.sqrt(mp.pi**2 / 4 - 2))
    assert_right(Beta(a=2, b=3), "log(x/(1 - x))", mp.sqrt(mp.psi(1, 2) + mp.psi(1, 3)))
    assert_right(Discrete(points=(-1, 1, 1.25)), "sqrt(x**2 - 1)", 0.75 * mp.sqrt(2) / 3, 0)


def test_a_jump_need_not_lie_on_a_float():
    assert_right(Uniform(), "x - 1 > -1e-9", of_indicator(mp.mpf(1e-9) / 2))
    assert_right(Uniform(), "abs(x - 0.3) < 1e-6", of_indicator(mp.mpf(1e-6)))
    assert_right(Uniform(), "cos(x) > 0.999999999999", of_indicator(mp.acos(0.999999999999)))
    assert_right(Density("abs(x - 1.7e9) < 0.1"), Power(1), 0.1 / mp.sqrt(3))


@pytest.mark.parametrize("square", [1e-10, 1e-14, 1e-18, 1e-22, 1e-26])
def test_the_rounding_of_a_jump_counts_in_the_error(square):
    curve = residual_curve(Uniform(), Expression(f"(x - 0.3)**2 < {square}"), 0)
    ratio = curve.residuals[0] / of_indicator(mp.sqrt(square))
    assert abs(ratio - 1) <= curve.errors[0] if curve.statuses[0] == "ok" else 1 <= ratio < 1.01


def test_a_removable_singularity_is_removed():
    exact = deviation(lambda x: x / -mp.expm1(-x), mp.npdf, [-40, -5, 0, 5, 40])
    assert_right(Gaussian(), "x/(1 - exp(-x))", exact)
    exact = deviation(mp.tanh, lambda x: x * x / mp.expm1(x), [0, 1, 5, 20, 200])
    assert_right(Density("x**2/(exp(x) - 1)", support=(0, np.inf)), Tanh(), exact)
    exact = deviation(lambda x: x, lambda x: mp.sinc(x / 2) ** 2, [-1, 0, 2])
    assert_right(Density("(1 - cos(x))/x**2", support=(-1, 2)), Power(1), exact)


@pytest.mark.parametrize(
    ("formula", "status"),
    [
        ("1/(x - 20)", "undefined"),
        ("1/(x + 300)", "undefined"),
        ("log(abs(x - 20))", "ok"),
        ("abs(x - 400)*exp(-x**8)", "ok"),
    ],
)
def test_a_far_pole_counts_as_a_near_one_does(formula, status):
    assert set(residual_curve(Gaussian(), Expression(formula), 6).statuses) == {status}


def test_a_small_region_between_slanted_kinks_is_found():
    square = "abs(x1 + x2 - 0.7) + abs(x1 - x2 - 0.1) < 0.003"
    mass = mp.mpf(0.003) ** 2 / 4  # its centre has x1 = 0.4
    exact = mp.sqrt(1 / mp.mpf(3) + mass * (1.8 - mass))
    assert_right(Uniform(dim=2), f"x1 + ({square})", exact, 0)


def test_a_set_without_mass_does_no_harm():
    assert_right(Gaussian(dim=2), "log(abs(x1 - x2))", mp.pi / mp.sqrt(8))
    assert_right(Gaussian(dim=2), "(x1 - x2)/abs(x1 - x2)", 1)
    assert_right(Ball(dim=2), "sqrt(1 - x1**2 - x2**2)", 1 / mp.sqrt(18))
    for measure in (Gaussian(dim=2), Rademacher(dim=2)):
        assert residual_curve(measure, Expression("1/(x1 - x2)"), 0).statuses[0] == "undefined"
