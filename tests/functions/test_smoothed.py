"""`Smoothed` with any bounded base, against convolutions in closed form."""

import numpy as np
import pytest

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.theory import bound_curve

CASES = [
    ("sign(x - 0.3)", 0.5, "erf((x - 0.3)/sqrt(0.5))"),
    ("4*cos(3*x)", 1, "4*exp(-4.5)*cos(3*x)"),
    ("exp(-1e10*(x - 0.37)**2)", 1, "exp(-(x - 0.37)**2/(2 + 1e-10))/sqrt(1 + 2e10)"),
    ("abs(x - 1) < 1e-5", 0.01, "ndtr((x - 1 + 1e-5)/0.01) - ndtr((x - 1 - 1e-5)/0.01)"),
    ("sign(sin(x))", 2, "4/pi*(exp(-2)*sin(x) + exp(-18)*sin(3*x)/3)"),
]


@pytest.mark.parametrize(("base", "sigma", "closed_form"), CASES)
def test_a_formula_as_the_base(base, sigma, closed_form):
    smoothed, gaussian = f.Smoothed(f.Expression(base), sigma), m.Gaussian()
    curve, truth = (residual_curve(gaussian, each, 10) for each in (smoothed, closed_form))
    assert set(curve.statuses) == {"ok"}
    assert np.all(np.abs(curve.residuals / truth.residuals - 1) <= curve.errors + truth.errors)
    assert set(bound_curve(gaussian, smoothed, 10).violations(truth)) == {False}


def test_a_callable_as_the_base_and_a_direction():
    base = f.Vectorised(function=lambda x: np.where(x > 0.123, 1.0, -1.0))
    values = f.Smoothed(base, 0.5, direction=[3, 4]).field(2).evaluate(np.array([[1.0, 0.0]]))
    assert values == pytest.approx(f.SmoothedSign(0.5)(0.6 - 0.123), abs=1e-14)


def test_a_callables_narrow_pulse_is_found():
    smoothed = f.Smoothed(lambda x: 0.5 * (x > 0) + 1.0 * ((x > 0.5) & (x < 0.502)))
    curve = residual_curve(m.Gaussian(), smoothed, 3)
    truth = residual_curve(m.Gaussian(), "ndtr(x)/2 + ndtr(x - 0.5) - ndtr(x - 0.502)", 3)
    assert curve.residuals == pytest.approx(truth.residuals, rel=1e-10)


def test_a_class_is_no_base():
    with pytest.raises(ValueError, match="one function, not Halfspaces"):
        f.Smoothed("halfspaces")


@pytest.mark.parametrize("norm", ["l2", "max"])
def test_what_is_left_of_a_base_that_cancels_is_not_taken_for_a_residual(norm):
    faint = f.Smoothed(f.Expression("1e-20*x/sqrt(1 + x*x) + (x > 60)"))
    assert set(residual_curve(m.Uniform(), faint, 1, norm=norm).statuses) == {"unresolved"}


@pytest.mark.parametrize("base", ["x", "1/(x - 2)", "log(1 + x*x)", "sqrt(x)"])
def test_an_unbounded_base_is_refused(base):
    with pytest.raises(ValueError, match="must be bounded"):
        f.Smoothed(f.Expression(base))


def test_mehlers_bound_takes_the_deviation_of_the_form_and_the_size_of_the_base():
    measure = m.Gaussian(scale=[3, 0.5])
    bounds = bound_curve(measure, f.Smoothed(f.Expression("5*sign(x)"), 0.1, direction=[0, 1]), 0)
    assert 10 ** bounds.log10_bounds[0] == pytest.approx(5 * 0.5 / np.hypot(0.5, 0.1))
    bounds = bound_curve(m.Gaussian(dim=9), f.Smoothed(f.Intersection(k=4)), 20)
    assert (10 ** bounds.log10_bounds[20], bounds.names[20]) == (pytest.approx(2**-10.5), "M")
