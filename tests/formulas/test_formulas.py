"""Formulas: what is refused, values beyond the range of doubles, and kinks found unaided."""

from math import pi

import numpy as np
import pytest

from harness.functions import Expression


def test_logarithms_reach_beyond_the_range_of_doubles():
    x = np.array([2000.0])
    assert Expression("exp(x**2)*x/cosh(x) - 1").log_abs(x) == pytest.approx(
        4e6 - 2000 + np.log(4000)
    )
    assert Expression("log(1 + exp(x))")(x) == pytest.approx(2000)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("abs(x - 0.3) + max(x, 2)", [0.3, 2]),
        ("sign((x - 1)*(x - 1.00001))", [1, 1.00001]),
        ("max(0, 1 - 1e6*abs(x - 0.7))", [0.7 - 1e-6, 0.7, 0.7 + 1e-6]),
        ("exp(-1e12*(x - 3.21)**2)", [3.21]),
        ("abs(cos(x))", [-pi / 2, pi / 2, 3 * pi / 2]),
        ("floor(x/2)", [-4, -2, 0, 2, 4]),
    ],
)
def test_breakpoints_are_found(formula, expected):
    found = Expression(formula).breakpoints(np.linspace(-5, 5, 38))
    assert np.abs(found[:, None] - expected).min(axis=0) == pytest.approx(0, abs=1e-14)


@pytest.mark.parametrize(
    ("formula", "cause"),
    [
        ("x^2", r"with \*\*"),
        ("2x", r"2\*x"),
        ("sinn(x)", "did you mean sin"),
        ("y + 1", "unknown name 'y'"),
        ("x + x1", "mixes x"),
        ("max(x)", "two arguments"),
        ("sin(x, 2)", "one argument"),
        ("", "cannot read"),
        ("open('f')", "not allowed"),
        ("x.real", "not allowed"),
        ("[x for x in x]", "not allowed"),
        ("x if x else 1", "not allowed"),
        ("1e999", "above 1.8e308"),
        ("-" * 500 + "x", "nested"),
        ("x+" * 6000 + "x", "limit is 10,000"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_formula_names_its_cause(formula, cause):
    with pytest.raises(ValueError, match=cause):
        Expression(formula).field(1)


def test_a_tower_of_powers_is_not_worked_out_exactly():
    assert Expression("9**9**9**9 * x").pieces() is None
