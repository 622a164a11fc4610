"""Exact zeros, missing answers, and refusals."""

import pickle

import numpy as np
import pytest

from harness import functions, measures, residual_curve
from harness.functions import (
    Abs,
    Column,
    Cos,
    Expression,
    ExpSquare,
    Power,
    ReLU,
    Sigmoid,
    Sign,
    SmoothedInterval,
)
from harness.measures import (
    Density,
    Discrete,
    Empirical,
    Exponential,
    Gaussian,
    Laplace,
    Lognormal,
    Poisson,
    Rademacher,
    Scipy,
    StudentT,
    Uniform,
)
from harness.quadrature.closed_forms import falls_below


@pytest.mark.parametrize(
    ("measure", "function", "first_zero"),
    [
        (Gaussian(), Power(5), 5),
        (Laplace(), Expression("pi*(x+1)**3"), 3),
        (Laplace(), Expression("(x+1)**3 - x**3"), 2),
        (Laplace(), Expression("relu(x) - relu(-x)"), 1),
        (Exponential(), ReLU(), 1),
        (Poisson(2), ReLU(), 1),
        (Lognormal(), Sign(), 0),
        (Uniform(loc=-3), Abs(), 1),
        (Rademacher(), Cos(), 0),
        (Rademacher(), SmoothedInterval(), 0),
        (Rademacher(), Sigmoid(), 1),
        (Discrete([0, 1, 3, 3, 7]), Cos(), 3),
        (Discrete([-2, -1, 1, 2]), Abs(), 2),
        (Empirical(np.arange(50.0)), np.arange(50.0) ** 2 - 7, 2),
    ],
)
def test_exact_zeros_are_zero(measure, function, first_zero):
    curve = residual_curve(measure, function, 8)
    assert [curve.text(k) for k in range(first_zero, 9)] == ["0"] * (9 - first_zero)
    assert set(curve.statuses[first_zero:]) == {"ok"}
    assert np.all(curve.residuals[:first_zero] > 0)
    assert curve.polynomial(8).degree == first_zero or isinstance(
        measure, Discrete | Empirical | Rademacher
    )


def test_an_atom_on_a_jump_is_not_an_exact_zero():
    # sign(0) = 0, so under Poisson it is the indicator of x > 0, with variance p(1 - p).
    p = np.exp(-2)
    assert residual_curve(Poisson(2), Sign(), 0).residuals[0] == pytest.approx(
        (p - p * p) ** 0.5, 1e-12
    )


def test_a_zero_that_cannot_be_shown_ends_as_unresolved():
    curve = residual_curve(Uniform(), Expression("sin(x)**2 + cos(x)**2"), 2)
    assert curve.statuses == ["unresolved"] * 3
    assert curve.log10_residuals[0] < -300
    assert "exactly 0" in curve.messages[0]


@pytest.mark.parametrize(
    ("measure", "function", "reason"),
    [
        (Gaussian(), ExpSquare(0.25), "not in L²"),
        (Gaussian(), ExpSquare(0.3), "not in L²"),
        (Laplace(), ExpSquare(1e-6), "not in L²"),
        (StudentT(4.5), ExpSquare(0.1), "not in L²"),
        (Laplace(), Expression("exp(x/2)"), "not in L²"),
        (StudentT(2), ReLU(), "not in L²"),
        (StudentT(5), Power(3), "not in L²"),
        (Scipy("cauchy"), Abs(), "not in L²"),
        (Gaussian(), lambda x: np.exp(x * x), "not in L²"),
        (Gaussian(), Expression("1/(x-1)"), "pole at x = 1"),
        (Gaussian(), Expression("abs(x)**-0.5"), "pole at x = 0"),
        (Gaussian(), lambda x: 1 / (x - 0.3), "x = 0.3"),
        (Gaussian(), Expression("log(x)"), "not a number at x = -"),
        (Poisson(2), Expression("1/x"), "not a finite number at x = 0"),
    ],
)
def test_a_function_outside_l2_is_undefined(measure, function, reason):
    curve = residual_curve(measure, function, 3)
    assert curve.statuses == ["undefined"] * 4
    assert reason in curve.messages[0]
    assert curve.text(0) == ""
    assert curve.degree_needed(1.0) is None


def test_the_degree_needed_is_given_only_where_the_errors_settle_it():
    # Under Laplace, relu - x/2 - 1/2 has norm exactly 1/2.
    assert residual_curve(Laplace(), ReLU(), 4).degree_needed(0.5) == 1
    curve = residual_curve(Gaussian(), Cos(), 30, precision="double")
    assert curve.errors[20] > 1e-6
    assert curve.degree_needed(curve.residuals[20]) is None
    assert curve.degree_needed(1.1 * curve.residuals[20]) == 20


def test_a_curve_can_be_sent_to_another_process():
    curve = pickle.loads(pickle.dumps(residual_curve(Uniform(), Abs(), 2)))
    assert (curve.residuals[0], curve.polynomial(2)(0.0)) == pytest.approx((12**-0.5, 3 / 16))


def test_just_inside_l2_is_a_number():
    # E exp(aX²) = (1 - 2a)^(-1/2).
    c = 0.249
    variance = (1 - 4 * c) ** -0.5 - 1 / (1 - 2 * c)
    assert residual_curve(Gaussian(), ExpSquare(c), 0).residuals[0] ** 2 == pytest.approx(
        variance, 1e-11
    )


def test_a_tail_beyond_the_range_of_doubles_is_not_cut_off():
    curve = residual_curve(StudentT(4.01), Sigmoid(), 2)
    assert curve.statuses == ["ok", "ok", "unresolved"]
    assert curve.residuals[2] == curve.residuals[1]
    assert "tail" in curve.messages[2]


def test_mass_that_hides_below_the_range_of_doubles_is_not_guessed():
    # The mass of 1/(x·log²x) below 1e-300 is still 1/690.
    measure = Density("1/(x*log(x)**2)", (0, 0.5))
    curve = residual_curve(measure, Cos(), 1, precision="double")
    assert curve.statuses[0] == "unresolved" or curve.errors[0] > 1e-4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((Gaussian(), Cos(), -1), "whole number"),
        ((Gaussian(), Cos(), 2.5), "whole number"),
        ((Gaussian(), Cos(), 10**6), "20,000"),
        ((Gaussian(), Cos(), 4, "quad"), "precision"),
        ((Gaussian(), Column("y"), 4), "measure=data"),
        ((Gaussian(), Expression("x1*x2"), 4), "measure.dim=2"),
        ((Gaussian(), lambda x: x[:3], 4), "one number for each point"),
        ((Empirical([1, 2, 3]), [1, 2], 1), "do not match 3 rows"),
        ((Empirical(np.random.default_rng(0).random((20_000, 9))), Cos(), 9), "48,620 polynomials"),
    ],
)
def test_bad_input_names_its_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        residual_curve(*arguments)


@pytest.mark.parametrize("name", ["Gaussian", "Uniform", "Exponential", "Sech"])
def test_a_proof_comes_first_only_where_the_residual_is_beyond_doubles(name):
    measure, wave = getattr(measures, name)(loc=1, scale=0.5), functions.Cos(omega=0.6)
    first = next(k for k in range(100) if falls_below(measure, wave, k, 1e-9))
    proved = residual_curve(measure, wave, first)
    doubles = residual_curve(measure, wave, first, precision="double")
    assert doubles.residuals[-1] < 1e-9
    assert set(proved.methods) == {"proved"}
    assert proved.residuals == pytest.approx(doubles.residuals, rel=0, abs=1e-13)
    assert proved.polynomial().interval == doubles.polynomial().interval


@pytest.mark.slow
def test_a_basis_that_overflows_on_the_sample_leaves_the_rows_unresolved():
    ridge = functions.Abs(direction="diagonal")
    curve = residual_curve(measures.Lognormal(dim=6), ridge, 150, "double")
    assert (curve.statuses[150], "overflow" in curve.messages[150]) == ("unresolved", True)
