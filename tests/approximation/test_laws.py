"""Laws that every curve obeys, and one problem stated in several ways."""

from math import inf

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from harness import residual_curve
from harness.approximation import residual_curves
from harness.approximation.line import deep
from harness.functions import Abs, Cos, Expression, ReLU, Sigmoid, Sign, Sinc, Softplus
from harness.measures import (
    Beta,
    Density,
    Discrete,
    Exponential,
    Freud,
    Gamma,
    Gaussian,
    Laplace,
    Logistic,
    Lognormal,
    Mixture,
    Poisson,
    Scipy,
    Sech,
    StudentT,
    Uniform,
)

seeded = settings(max_examples=25, derandomize=True, deadline=None, database=None)
locs, scales = st.floats(-2, 2), st.floats(0.2, 3)
shapes = st.floats(0.1, 8)
named_measures = st.one_of(
    *(st.builds(kind, loc=locs, scale=scales) for kind in (Gaussian, Uniform, Laplace, Sech)),
    st.builds(Freud, alpha=st.floats(0.6, 5), loc=locs, scale=scales),
    st.builds(Gamma, shape=shapes, loc=locs, scale=scales),
    st.builds(Beta, a=shapes, b=shapes, loc=locs, scale=scales),
    st.builds(Poisson, rate=shapes, loc=locs, scale=scales),
    st.builds(Lognormal, sigma=st.floats(0.1, 0.7), loc=locs, scale=scales),
)
formulas = st.sampled_from(["sin(x)", "tanh(x)", "abs(x-0.4)+cos(x)", "exp(-x**2)", "atan(x)"])


def assert_same(first, second, start=0):
    assert set(first.statuses[start:] + second.statuses[start:]) == {"ok"}
    difference = np.abs(10 ** (first.log10_residuals - second.log10_residuals) - 1)
    assert np.all((difference <= first.errors + second.errors)[start:])


@seeded
@given(named_measures, formulas)
def test_residuals_never_rise_and_doubles_stay_within_their_error(measure, formula):
    exact = residual_curve(measure, Expression(formula), 20)
    double = residual_curve(measure, Expression(formula), 20, precision="double")
    assert set(exact.statuses) == {"ok"}
    assert np.all(np.diff(exact.log10_residuals) <= 0)
    excess, known = double.residuals / exact.residuals - 1, np.isfinite(double.errors)
    assert np.all(np.abs(excess[known]) <= (double.errors + exact.errors)[known])
    assert np.all(excess[~known] >= 0)


@seeded
@given(named_measures, formulas, st.integers(0, 6), st.sampled_from([1e-3, 1, 1e9]))
def test_adding_a_polynomial_changes_nothing(measure, formula, power, size):
    assert_same(
        residual_curve(measure, Expression(formula), 12),
        residual_curve(measure, Expression(f"{formula} + {size}*(x-1)**{power}"), 12),
        start=power,
    )


@seeded
@given(named_measures, formulas, st.sampled_from([-4096, 3, 2**20]), st.sampled_from([2**-12, 64]))
@example(Freud(alpha=1.5), "sin(x)", 2**20, 2**-12)
def test_moving_and_scaling_both_changes_nothing(measure, formula, loc, scale):
    standard = measure.model_copy(update={"loc": 0.0, "scale": 1.0})
    moved = measure.model_copy(update={"loc": float(loc), "scale": float(scale)})
    back = formula.replace("exp", "EXP").replace("x", f"((x - {loc})/{scale})")
    assert_same(
        residual_curve(standard, Expression(formula), 10),
        residual_curve(moved, Expression(back), 10),
    )


@seeded
@given(named_measures, st.sampled_from([Cos(), Cos(0.3), Expression("abs(x-0.5)*x")]))
def test_quadrature_agrees_with_closed_form_moments(measure, function):
    curve = residual_curve(measure, function, 24, precision="double")
    with np.errstate(all="ignore"):
        proof = deep.prove(measure, [function], 24)
        if proof is not None:
            known = np.isfinite(curve.errors) & (curve.residuals > 0)
            difference = np.abs(curve.residuals / 2 ** proof.estimates[0].log2 - 1)
            assert np.all(difference[known] <= curve.errors[known])


def pair(first, second):
    return Mixture([first, second])


@pytest.mark.parametrize(
    "ways",
    [
        (Gaussian(), Scipy("norm"), Density("exp(-x**2/2)"), Freud(2, scale=2**0.5)),
        (Laplace(loc=1, scale=2), Scipy("laplace", (1, 2)), Density("5*exp(-abs(x-1)/2)")),
        (Logistic(), Scipy("logistic"), Density("1/cosh(x/2)**2")),
        (Exponential(), Scipy("expon"), Density("exp(-x)*(x>0)")),
        (Gamma(0.5, loc=3), Scipy("gamma", (0.5, 3)), Density("exp(-x)/sqrt(x-3)", (3, inf))),
        (Beta(0.1, 0.01), Scipy("beta", (0.1, 0.01)), Density("x**-0.9*(1-x)**-0.99", (0, 1))),
        (Beta(0.5, 0.5, loc=-1, scale=2), Density("1/sqrt(1-x**2)", (-1, 1))),
        (Gaussian(loc=1e6, scale=2**-10), Density("exp(-(x-1e6)**2*2**19)")),
        (Uniform(loc=1e6, scale=0.5), Density("1", (1e6 - 0.5, 1e6 + 0.5))),
        (
            pair(Gaussian(loc=-1000), Gaussian(loc=1000)),
            Density("exp(-(x-1000)**2/2) + exp(-(x+1000)**2/2)"),
        ),
        (pair(Uniform(loc=-2), Uniform(loc=2)), Density("1 < abs(x) < 3")),
        (Scipy("triang", (0.25,)), Density("max(0, min(4*x, (1-x)/0.75))")),
        (Gamma(4, loc=-2, scale=0.5), Scipy("pearson3", (1,))),
        (Mixture([Beta(1, 0.5), Beta(1, 1)], [2, 1]), Density("(1-x)**-0.5 + 1", (0, 1))),
        (Poisson(4), Scipy("poisson", (4,))),
    ],
)
def test_one_measure_stated_in_several_ways_gives_one_curve(ways):
    first, *others = (residual_curve(measure, Cos(), 32) for measure in ways)
    for other in others:
        assert_same(first, other)


@pytest.mark.parametrize("measure", [StudentT(7), Scipy("t", (7,)), Density("(1+x**2/7)**-4")])
def test_a_heavy_tail_is_undefined_from_where_its_moments_end(measure):
    curve = residual_curve(measure, ReLU(), 6)
    assert curve.statuses == ["ok"] * 4 + ["undefined"] * 3
    assert "moment of order 8" in curve.messages[4]
    assert np.isnan(curve.residuals[4:]).all()
    # Var relu = E X²/2 - (E|X|/2)², with E X² = 7/5 and E|X| = 16√7/(15π).
    assert curve.residuals[0] ** 2 == pytest.approx(0.7 - (8 * 7**0.5 / 15 / np.pi) ** 2, 1e-11)


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("abs(x-0.3)", lambda x: np.abs(x - 0.3)),
        ("x > 0.3123", lambda x: x > 0.3123),
        ("abs(x-0.5) < 0.002", lambda x: abs(x - 0.5) < 0.002),
        ("x + exp(-1e6*(x-0.3)**2)", lambda x: x + np.exp(-1e6 * (x - 0.3) ** 2)),
        ("floor(x)", np.floor),
    ],
)
def test_a_callables_kinks_jumps_and_spikes_are_found(formula, function):
    assert_same(
        residual_curve(Gaussian(), Expression(formula), 24),
        residual_curve(Gaussian(), function, 24),
    )


def test_a_formula_that_cancels_in_doubles_is_still_right():
    cos = residual_curve(Gaussian(), Cos(), 16)
    assert_same(
        cos, residual_curve(Gaussian(), Expression("(1e16+x) - 1e16 + cos(x)"), 16), start=1
    )


def test_a_jump_between_two_floats_is_placed_exactly():
    assert_same(
        residual_curve(
            Gaussian(loc=2**20, scale=2**-12), Expression("sign(4096*(x - 2**20) - 1/3)"), 9
        ),
        residual_curve(Gaussian(), Expression("sign(x - 1/3)"), 9),
    )


def test_a_kink_far_in_the_tail_is_the_whole_residual():
    far = Gaussian(loc=30)
    proved = residual_curve(far, ReLU(), 6)
    assert proved.log10_residuals[1] < -99
    assert_same(proved, residual_curve(far, Expression("relu(x) + 0*sin(x)"), 6))


def test_several_functions_on_one_basis_get_their_own_curves():
    several = [Sigmoid(), Sign(), Sinc(), Softplus(), Abs()]
    mixed = Mixture([Laplace(), Discrete([7])], [9, 1])
    for function, curve in zip(several, residual_curves(mixed, several, 24), strict=True):
        assert_same(curve, residual_curve(mixed, function, 24))
