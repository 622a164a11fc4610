"""Fitted laws beside predicted ones, and bandwidths."""

import numpy as np
import pytest

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.theory import HypothesisError, bandwidths, fit_rate, predict_rate


@pytest.mark.parametrize(
    ("measure", "function", "law", "rate", "tolerance"),
    [
        (m.Gaussian(), f.Cos(), "factorial", 0.5, 0.03),
        (m.Uniform(), f.SmoothedSign(), "factorial", 0.5, 0.04),
        (m.Sech(), f.Cos(), "geometric", -np.log(np.tanh(1)), 1e-9),
        (m.Laplace(), f.Cos(), "geometric", -np.log(0.9172), 0.01),
        (m.Gaussian(), f.Sigmoid(), "stretched", 0.5, 0.02),
        (m.Gaussian(), f.ReLU(), "power", 0.75, 0.002),
        (m.Freud(4), f.Sign(), "power", 0.375, 0.002),
        (m.Laplace(), f.Sigmoid(), "power", 1, 0.002),
        (m.Gaussian(), f.Lipschitz(), "power", 0.5, 0.1),
        (m.Sech(), f.ReLU(), "logarithmic", 1.5, 0.15),
    ],
)
def test_the_fit_finds_the_predicted_law(measure, function, law, rate, tolerance):
    predicted = predict_rate(measure, function)
    assert (predicted.law, predicted.rate) == (law, pytest.approx(rate, rel=1e-3))
    fitted = fit_rate(residual_curve(measure, function, 128))
    assert (fitted.law, fitted.rate) == (law, pytest.approx(rate, rel=tolerance))
    assert fitted.r_squared > 0.9


def test_rates_that_theory_leaves_open_match_their_closed_forms():
    geometric = fit_rate(residual_curve(m.Gaussian(), f.ExpSquare(-0.5), 96))
    assert geometric.rate == pytest.approx(np.log(2) / 2, rel=1e-3)
    bernstein = fit_rate(residual_curve(m.Uniform(), f.Sigmoid(), 64))
    assert bernstein.rate == pytest.approx(np.arcsinh(np.pi), rel=1e-3)


@pytest.mark.parametrize(
    "measure",
    [m.Gaussian(scale=0.5), m.Uniform(scale=3), m.Freud(1.5), m.Freud(4), m.Laplace(), m.Sech()],
)
def test_every_measure_shows_the_same_bandwidth(measure):
    for function in (f.Cos(0.8), f.Expression("sin(0.8*x) + sin(0.3*x)")):
        found = bandwidths(measure, residual_curve(measure, function, 49))
        assert found[-2:] == pytest.approx(0.8, rel=0.01)
    wide = bandwidths(measure, residual_curve(measure, f.ExpSquare(), 48))
    assert wide[48] > 1.1 * wide[24]


@pytest.mark.parametrize(
    ("measure", "radius"),
    [(m.Gaussian(dim=40), 1), (m.Ball(dim=3), 1), (m.Uniform(dim=2), 2**0.5)],
)
def test_the_bandwidth_in_several_dimensions(measure, radius):
    curve = residual_curve(measure, f.Cos(direction="diagonal"), 64)
    assert bandwidths(measure, curve)[-1] == pytest.approx(radius, rel=0.02)


def test_under_the_lognormal_a_function_is_out_of_every_polynomials_reach():
    measure, function = m.Lognormal(), f.Expression("sin(2*pi*log(x))")
    curve = residual_curve(measure, function, 24)
    assert curve.residuals == pytest.approx(0.5**0.5, rel=1e-9)
    assert fit_rate(curve).law == "constant"
    assert "'fails'" in predict_rate(measure, f.Cos()).message
    with pytest.raises(HypothesisError):
        bandwidths(measure, curve)


def test_what_has_no_rate_says_so():
    assert fit_rate(residual_curve(m.Rademacher(), f.ReLU(), 30)).law == "finite"
    assert predict_rate(m.Exponential(), f.Cos()).law is None
    with pytest.raises(ValueError, match="these end at 8"):
        fit_rate(residual_curve(m.Gaussian(), f.ReLU(), 8))


def test_a_kink_outside_the_support_predicts_no_power_law():
    assert predict_rate(m.Uniform(loc=0.5), f.ReLU()).law == "power"
    assert predict_rate(m.Uniform(loc=2), f.ReLU()).law is None
