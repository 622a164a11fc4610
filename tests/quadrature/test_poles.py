"""Functions with a pole that is in L²(μ), against Legendre series in closed form."""

import mpmath
import numpy as np
import pytest

from harness import residual_curve
from harness.functions import Expression
from harness.measures import Beta, Density, Gaussian, Scipy, Uniform


def power_residuals(power, length, degree):
    """Of t^power, for t uniform on (0, length)."""
    k = np.arange(degree + 1)
    return length**power / np.sqrt(2 * power + 1) * np.cumprod(abs((k - power) / (k + power + 1)))


def assert_honest(curve, truth):
    assert set(curve.statuses) == {"ok"}, curve.messages
    assert np.all(np.abs(curve.residuals / truth - 1) <= curve.errors)
    assert curve.errors.max() <= 1e-10


def test_the_logarithm_at_an_end_of_the_support():
    curve = residual_curve(Uniform(loc=1), Expression("log(x)"), 70)
    assert_honest(curve, 1 / np.arange(1, 72))
    assert curve.polynomial(0)(0.5) == pytest.approx(np.log(2) - 1, rel=1e-12)


@pytest.mark.parametrize("power", [-0.25, -0.45])
def test_a_power_whose_mass_lies_between_two_doubles(power):
    curve = residual_curve(Uniform(), Expression(f"(1-x)**{power}"), 12)
    assert_honest(curve, power_residuals(power, 2, 12))


@pytest.mark.parametrize(
    ("measure", "low", "high"),
    [
        (Uniform(loc=0.7, scale=0.3), 0.4, 1.0),
        (Uniform(loc=3.1, scale=2.8), 0.3, 5.9),
        (Beta(a=1, b=1, loc=3.0, scale=5.8), 3.0, 8.8),
        (Scipy("uniform", (0.8, 5.6)), 0.8, 6.4),
    ],
)
def test_an_end_that_rounding_has_moved_off_the_pole(measure, low, high):
    for distance in (f"(x-{low})", f"({high}-x)"):
        curve = residual_curve(measure, Expression(f"log{distance}"), 8)
        assert_honest(curve, 1 / np.arange(1, 10))
        curve = residual_curve(measure, Expression(f"sqrt{distance}"), 8)
        assert_honest(curve, power_residuals(0.5, high - low, 8))


def test_a_pole_inside_a_moved_gaussian():
    def absolute_moment(p):
        """E|X - 1|^p for X ~ N(0.1, 9)."""
        kummer = mpmath.hyp1f1(-p / 2, 0.5, -(0.3**2) / 2)
        return 18 ** (p / 2) * mpmath.gamma((1 + p) / 2) / mpmath.sqrt(mpmath.pi) * kummer

    curve = residual_curve(Gaussian(loc=0.1, scale=3), Expression("abs(x-1)**-0.4"), 0)
    assert_honest(curve, float(mpmath.sqrt(absolute_moment(-0.8) - absolute_moment(-0.4) ** 2)))


def test_a_pole_of_the_function_on_a_pole_of_the_density():
    """log(1 - x) has the Chebyshev coefficients -2/k."""
    curve = residual_curve(Density("1/sqrt(1-x**2)", (-1, 1)), Expression("log(1-x)"), 10)
    assert_honest(curve, [float(mpmath.sqrt(2 * mpmath.zeta(2, k + 1))) for k in range(11)])


@pytest.mark.parametrize(
    ("measure", "formula", "status"),
    [
        (Uniform(), "(1-x)**-0.49", "unresolved"),
        (Density("-log(1-x)", (0, 1)), "(1-x)**-0.45", "unresolved"),
        (Uniform(), "(1-x)**-0.5", "undefined"),
    ],
)
def test_a_pole_at_the_border_of_l2_gives_no_number(measure, formula, status):
    curve = residual_curve(measure, Expression(formula), 2)
    assert set(curve.statuses) == {status}
    assert np.isnan(curve.residuals).all()
    assert "x = 1" in curve.messages[0]
