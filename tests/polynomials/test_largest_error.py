"""The proved largest error, against closed forms and against mpmath on a grid."""

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import chebyshev

from harness.formulas import evaluate, parse
from harness.formulas.operations import FUNCTIONS
from harness.formulas.ranges import OutsideDomainError, value_range
from harness.functions import Expression
from harness.polynomials import LineBasis
from harness.polynomials.largest_error import largest_error


def error_of(formula, monomials, *intervals):
    basis = LineBasis.monomial(len(monomials) - 1)
    return largest_error(basis, monomials, Expression(formula), intervals)


@pytest.mark.parametrize(
    ("formula", "monomials", "intervals", "expected"),
    [
        ("abs(x)", [1 / 8, 0, 1], [(-1, 1)], 1 / 8),
        ("x**5", [0, -5 / 16, 0, 5 / 4], [(-1, 1)], 1 / 16),  # T_5/16
        ("sqrt(x)", [0, 1], [(0, 1)], 1 / 4),
        ("sqrt(1 - x**2)", [1], [(-1, 1)], 1),
        ("sign(x)", [0.25], [(-1, 1)], 1.25),
        ("sign(x)", [0, 1], [(-1, -0.75), (0.5, 1)], 0.5),
        ("x + exp(-(1e7*(x - 0.3137))**2)", [0, 1], [(-1, 1)], 1),
        ("(x > 0.3)*(x < 0.3000001)", [0], [(0, 1)], 1),
        ("sin(x)/x", [0], [(-1, 2)], 1),
        ("exp(-1/x**2)", [1], [(-1, 1)], 1),
        ("sin(1/x)", [0], [(-1, 1)], 1),
    ],
)
def test_known_largest_errors_are_proved(formula, monomials, intervals, expected):
    found = error_of(formula, monomials, *intervals)
    assert found.is_proved
    assert found.attained <= expected * (1 + 1e-15)
    assert expected <= found.bound <= expected * (1 + 1e-7)


def test_a_removable_singularity_is_crossed_where_doubles_cancel():
    taylor = [1 / 2, 0, -1 / 24, 0, 1 / 720, 0, -1 / 40320, 0, 1 / 3628800]
    with mpmath.workdps(40):
        expected = float(abs(1 - mpmath.cos(1) - mpmath.fsum(taylor)))
    found = error_of("(1 - cos(x))/x**2", taylor, (-1, 1))
    assert found.is_proved
    assert expected <= found.bound <= expected * 1.001


def test_what_cannot_be_proved_says_so():
    found = error_of("x*log(x)", [0], (0, 1))
    assert (found.bound, found.is_proved) == (pytest.approx(np.exp(-1), 1e-9), False)
    found = largest_error(LineBasis.monomial(0), [0], np.cos, [(1, 2), (4, 5)])
    assert (found.bound, found.at, found.is_proved) == (pytest.approx(-np.cos(4)), 4, False)


@pytest.mark.parametrize("formula", ["1/x", "tan(x)", "log(abs(x - 0.1))", "1/(x - pi/3)**2"])
def test_a_pole_gives_infinity(formula):
    assert error_of(formula, [0], (-1, 2)).bound == np.inf


@settings(derandomize=True, max_examples=15, deadline=None, database=None)
@given(
    formula=st.sampled_from(["gelu(3*x)", "abs(x - 0.2)*exp(x)", "1/(1 + 25*x**2)", "floor(2*x)"]),
    degree=st.integers(0, 40),
    low=st.floats(-3, 1),
    length=st.floats(0.01, 4),
)
def test_the_bound_covers_a_grid_and_is_attained(formula, degree, low, length):
    function, high = Expression(formula), low + length
    fit = chebyshev.Chebyshev.interpolate(function, degree, (low, high))
    found = largest_error(LineBasis.chebyshev(low, high, degree), fit.coef, function, [(low, high)])
    x = np.linspace(low, high, 5001)
    assert np.abs(function(x) - fit(x)).max() <= found.bound + 1e-12
    at = np.array([found.at])
    assert found.bound <= np.abs(function(at) - fit(at))[0] * 1.001 + 1e-12


@pytest.mark.parametrize("name", [*FUNCTIONS, "**", "/"])
def test_every_operations_range_holds_its_values(name):
    rng = np.random.default_rng(0)
    if name in FUNCTIONS:
        formulas = [f"{name}({', '.join(['x', '1 - x'][: FUNCTIONS[name].arity])})"]
    else:
        formulas = [f"x{name}{other}" for other in ("2", "(-1)", "(-2)", "0.5", "x", "(x - 1)")]
    for tree in map(parse, formulas):
        for low, high in np.sort(rng.choice([-3, -1, -0.4, 0, 0.3, 1, 2.5], (12, 2))).tolist():
            values = evaluate(tree, np.linspace(low, high, 41))
            values = values[np.isfinite(values)]
            try:
                least, most = value_range(tree, low, high)
            except OutsideDomainError:
                least, most = np.inf, -np.inf
            if name == "**" and tree.arguments[1].variables and low < 0:
                continue  # a negative base has a power only at isolated, whole exponents
            slack = 1e-13 * (1 + np.abs(values))
            assert np.all((least <= values + slack) & (values - slack <= most)), (tree, low, high)
