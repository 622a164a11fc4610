"""Inputs on which a shortcut may go wrong, against closed forms and plain least squares."""

from itertools import product
from math import exp, factorial, log, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import legendre
from scipy import stats

from harness import best_polynomial, load_polynomial, residual_curve, save_polynomial
from harness.measures import (
    Gaussian,
    Linear,
    Mixture,
    Poisson,
    Product,
    Scipy,
    Sphere,
    Uniform,
)

NODES, WEIGHTS = legendre.leggauss(40)
SQUARE = np.array(list(product(NODES, NODES)))
ROOTS = np.sqrt(np.outer(WEIGHTS, WEIGHTS).ravel() / 4)


def least_squares(values, degree):
    """On the square [-1, 1]²."""
    powers = [p for p in product(range(degree + 1), repeat=2) if sum(p) <= degree]
    design = ROOTS[:, None] * np.prod(SQUARE[:, None] ** np.array(powers), axis=2)
    target = ROOTS * values
    return np.linalg.norm(target - design @ np.linalg.lstsq(design, target)[0])


def assert_right(measure, formula, degree, points, values, tmp_path):
    curve, truth = residual_curve(measure, formula, degree), least_squares(values, degree)
    assert curve.statuses[degree] == "ok"
    assert curve.residuals[degree] == pytest.approx(truth, curve.errors[degree] + 1e-9, 1e-13)
    save_polynomial(curve.polynomial(), tmp_path / "p.json")
    distance = np.linalg.norm(ROOTS * (values - load_polynomial(tmp_path / "p.json")(points)))
    assert distance == pytest.approx(truth, 1e-7, 1e-11)


@pytest.mark.parametrize(
    "formula", ["x1/x2", "1/(x1*x2)", "x1*x2**-2", "(x1*x2)**-3", "(x1+x2)/x1", "x1**(x2-x2-1)+x2"]
)
def test_quotients(formula, tmp_path):
    x = 1.5 + SQUARE / 2
    values = eval(formula, {"x1": x[:, 0], "x2": x[:, 1]})
    assert_right(Uniform(low=1, high=2, dim=2), formula, 2, x, values, tmp_path)


@settings(derandomize=True, max_examples=25, deadline=None, database=None)
@given(
    row=st.tuples(st.integers(-1, 2), st.integers(-1, 2)),
    loc=st.sampled_from([0, 1, [0.5, -1, 2]]),
    order=st.permutations(range(3)),
    formula=st.sampled_from(
        ["cos(x1)*tanh(x2/2)", "exp(x3)+cos(x3-x1-x2)", "sin(x1-x2)+exp(x3/2)"]
    ),
)
def test_a_tall_matrix(row, loc, order, formula, tmp_path_factory):
    matrix = np.array([[1, 0], [0, 1], row])[order]
    x = SQUARE @ matrix.T + loc
    values = eval(formula, vars(np) | dict(zip(["x1", "x2", "x3"], x.T, strict=True)))
    measure = Linear(Uniform(), matrix, loc=loc)
    assert_right(measure, formula, 3, x, values, tmp_path_factory.mktemp("tall"))


def test_a_form_that_a_singular_covariance_keeps_at_0_is_0():
    measure = Linear(covariance=[[1, -1, -1], [-1, 1, 1], [-1, 1, 1]], scale=2)
    assert residual_curve(measure, "sign(x1+x2)+x3", 0).residuals == pytest.approx(2, 1e-12)


def test_a_formula_stays_a_formula_on_a_line_in_the_plane():
    measure = Linear(Uniform(), [[1], [2]], loc=[0, 1])
    curve = residual_curve(measure, "exp(-(1e7*(x1-0.3))**2)*(x2-2*x1)", 0)
    mean = sqrt(np.pi) / 2e7
    assert curve.residuals[0] == pytest.approx(sqrt(mean / sqrt(2) - mean**2), 1e-8)


def test_terms_that_cancel_leave_the_polynomial_right(tmp_path):
    x, (a, b) = SQUARE + 1000, SQUARE.T
    formula = "(x1+x2-2000)*(x1-x2)*(x1+2*x2-3000)"
    values = (a + b) * (a - b) * (a + 2 * b)
    assert_right(Uniform(loc=1000, dim=2), formula, 2, x, values, tmp_path)


def test_terms_outside_l2_may_cancel():
    curve = residual_curve(Uniform(dim=4), "(exp(x1+x2)-exp(x1))/x2+abs(x3*x4)", 0)
    quotient = np.exp(SQUARE[:, 0]) * np.expm1(SQUARE[:, 1]) / SQUARE[:, 1]
    truth = sqrt(least_squares(quotient, 0) ** 2 + 1 / 9 - 1 / 16)
    assert curve.residuals[0] == pytest.approx(truth, curve.errors[0])
    assert residual_curve(Uniform(dim=4), "exp(x1)/x2+abs(x3*x4)", 0).statuses == ["undefined"]


@pytest.mark.parametrize("base", [-1, -0.5])
def test_a_negative_base_on_a_lattice(base):
    curve = residual_curve(Poisson(0.5, dim=4), f"({base})**(x1+x2+x3+x4)", 0)
    variance = exp(2 * (base**2 - 1)) - exp(4 * (base - 1))
    assert curve.residuals[0] == pytest.approx(sqrt(variance), 1e-10)
    assert residual_curve(Gaussian(dim=2), f"({base})**(x1+x2)", 0).statuses == ["undefined"]


def test_a_part_may_overflow():
    curve = residual_curve(Uniform(dim=2), "log(exp(1000*x1)+exp(1000*x2))/1000", 2)
    assert curve.residuals[2] == pytest.approx(0.06666503115375935, 1e-9)


def test_a_formula_that_cancels_in_two_variables(tmp_path):
    t = SQUARE.prod(axis=1)
    series = sum((-t * t) ** k / factorial(2 * k + 3) for k in range(12))
    assert_right(Uniform(dim=2), "(x1*x2-sin(x1*x2))/(x1*x2)**3", 2, SQUARE, series, tmp_path)


def test_a_long_sum_is_flat():
    signed = "".join(f"{'-' if j % 3 else '+'}{j}*x{j}" for j in range(1, 901))
    curve = residual_curve(Gaussian(dim=900), signed, 1)
    assert curve.residuals == pytest.approx([np.linalg.norm(range(901)), 0], 1e-12)
    x = np.arange(900.0)
    expected = sum(j * (j - 1) * (-1 if j % 3 else 1) for j in range(1, 901))
    assert curve.polynomial()(x) == pytest.approx(expected, 1e-12)


@pytest.mark.parametrize("loc", [1e4, 1e6, 1e9])
@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_a_large_mean_joins_the_error(loc, norm):
    tail = stats.norm.sf(3 / sqrt(2))
    truth = {"l1": tail, "l2": sqrt(tail * (1 - tail))}[norm]
    fit = best_polynomial(Gaussian(dim=2, loc=loc), f"x1+x2>{2 * loc + 3}", 0, norm=norm)
    assert fit.residual == pytest.approx(truth, fit.error, 0)
    assert fit.error < 1e-12 * loc + 1e-8


def test_a_thin_cap_joins_the_error():
    # A coordinate of the sphere in R³ is uniform, and 3, 4, 5 make the cap's height exact.
    height = 2.0**-30
    curve = residual_curve(Sphere(dim=3), f"3*x1+4*x2>{5 * (1 - height)!r}", 0)
    truth = sqrt(height / 2 * (1 - height / 2))
    assert curve.residuals[0] == pytest.approx(truth, curve.errors[0], 0)


@pytest.mark.parametrize(("low", "high"), [(1e-15, 1), (2.0**-50, 1), (1e-8, 1e8), (1e-38, 1e38)])
def test_an_exact_end_is_not_moved_onto_a_singularity(low, high):
    slope = log(high / low) / (high - low)
    truth = (-log(slope) - 1 - log(low) + slope * low) / 2
    fit = best_polynomial(Uniform(low=low, high=high), "log(x)", 1, norm="max")
    assert fit.residual == pytest.approx(truth, 1e-9)


def test_a_difference_of_poles_has_a_maximum():
    fit = best_polynomial(Uniform(), "1/tanh(x)-1/x", 0, norm="max")
    assert fit.residual == pytest.approx(1 / np.tanh(1) - 1, 1e-9)


def test_a_finite_scipy_law_makes_a_grid():
    coin = Scipy("binom", (1, 0.25))
    fit = best_polynomial(Product([coin, coin]), "x1*x2", 0, norm="l1")
    assert fit.residual == pytest.approx(1 / 16, 1e-8)


def test_uniform_refuses_positional_arguments():
    with pytest.raises(TypeError, match=r"low=0, high=1.*loc=0, scale=1"):
        Uniform(0, 1)


@pytest.mark.parametrize("unit", [1e-3, 1e-8, 1e-20])
def test_the_units_of_coordinates_change_nothing(unit):
    matrix = np.array([[unit, 0], [1 / unit, 1 / unit]])
    form = f"x1/{unit}+x2*{unit}"  # 2·Z1 + Z2
    curve = residual_curve(Linear(matrix=matrix), f"sin({form})", 1)
    assert curve.residuals[1] == pytest.approx(sqrt((1 - exp(-10)) / 2 - 5 * exp(-5)), 1e-11)
    measure = Linear(Uniform(), matrix)
    polynomial = residual_curve(measure, f"sin(x1/{unit})*cos(x2*{unit})", 3).polynomial()
    points = measure.sample(50, 0)
    assert polynomial.export()(points) == pytest.approx(polynomial(points), abs=1e-12)


def test_a_minimax_polynomial_keeps_its_value_under_a_large_mean():
    fit = best_polynomial(Uniform(low=1e9, high=1e9 + 3), "sin(x)", 8, norm="max")
    x = np.linspace(1e9, 1e9 + 3, 301)
    assert np.abs(fit.polynomial(x) - np.sin(x)).max() == pytest.approx(fit.residual, 1e-6)


def test_coefficients_beyond_doubles_are_no_crash():
    x1, x2 = (1.5 + SQUARE / 2).T
    curve = residual_curve(Uniform(low=1, high=2, dim=2), "(1e200*x1*1e200/x2)**0.5/1e200", 2)
    assert curve.residuals[2] == pytest.approx(least_squares(np.sqrt(x1 / x2), 2), 1e-9)


@pytest.mark.parametrize("norm", ["l1", "max"])
def test_a_polynomial_in_a_later_coordinate_is_an_exact_zero(norm):
    assert best_polynomial(Uniform(dim=3), "x2**2-x2", 2, norm=norm).method == "exact zero"


@pytest.mark.parametrize("base", [Gaussian(), Uniform()])
@pytest.mark.parametrize(
    ("factor", "value"),
    [("sign(x2-x3-0.2)", 0), ("(x2>x3+0.2)", 0), ("(x2-x3>=0.2)", 1), ("exp(sqrt(0.2-x2+x3))", 1)],
)
def test_a_constant_form_on_a_kink_is_exact(base, factor, value):
    line = Linear(base, [[1], [1], [1]], loc=[0, 0.3, 0.1])
    curve = residual_curve(line, f"x1+x1**2*{factor}", 1)
    square = sqrt(2) if base == Gaussian() else sqrt(4 / 45)
    assert curve.statuses[1] == "ok"
    assert curve.residuals[1] == pytest.approx(value * square, 1e-11, 0)


@pytest.mark.parametrize(
    ("measure", "formula"),
    [
        (Sphere(dim=2), "sin(x1)*(x1**2+x2**2<=1)"),
        (Sphere(dim=4), "sin(x1)*(x1**2+x2**2+x3**2+x4**2<=1)"),
        (Mixture([Linear(matrix=[[1], [1]], loc=[0.3, 0.1]), Gaussian(dim=2)]), "x1*(x1-x2>0.2)"),
    ],
)
def test_rounding_does_not_decide_a_kink_that_holds_mass(measure, formula):
    curve = residual_curve(measure, formula, 1)
    assert (curve.statuses[1], curve.text(1)) == ("unresolved", "")
    assert "lies on a kink" in curve.messages[1]
