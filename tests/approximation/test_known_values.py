"""Residuals against values worked out apart from the engine."""

import csv
from collections import defaultdict
from decimal import Decimal
from math import e, factorial, pi, sqrt, tanh

import mpmath
import numpy as np
import pytest
import yaml

from harness import functions, measures, residual_curve
from harness.sweep.config.catalog import Catalog


def assert_honest(curve, degree, truth, accuracy=1e-10):
    """The value is within its stated error, and that is within `accuracy`."""
    assert curve.statuses[degree] == "ok", curve.messages[degree]
    error = abs(float(Decimal(curve.text(degree)) / Decimal(str(truth)) - 1))
    assert error <= curve.errors[degree] <= accuracy


def gaussian_cos(degree):
    """cos has the Hermite coefficients ±exp(-1/2)/√k! at even k."""
    first = degree + 2 - degree % 2
    return mpmath.sqrt(mpmath.fsum(1 / mpmath.factorial(first + 2 * j) for j in range(30)) / e)


@pytest.mark.parametrize("function", [functions.Cos(), functions.Expression("cos(x)")])
def test_cos_under_the_gaussian_has_every_digit(function):
    curve = residual_curve(measures.Gaussian(), function, 128)
    for degree in range(129):
        assert_honest(curve, degree, gaussian_cos(degree))
    proved = isinstance(function, functions.Cos)
    assert curve.methods[128] == ("proved" if proved else "deep quadrature")


def test_a_residual_below_the_range_of_floats_survives():
    curve = residual_curve(measures.Gaussian(), functions.Cos(), 400)
    assert_honest(curve, 400, gaussian_cos(400))
    assert curve.log10_residuals[400] == pytest.approx(
        float(mpmath.log10(gaussian_cos(400))), 1e-14
    )


def test_double_precision_admits_what_lies_under_its_floor():
    curve = residual_curve(measures.Gaussian(), functions.Cos(), 64, precision="double")
    for degree, status in enumerate(curve.statuses):
        if status == "ok":
            assert_honest(curve, degree, gaussian_cos(degree), accuracy=0.01)
        else:
            assert status == "unresolved"
            assert gaussian_cos(degree) <= curve.residuals[degree] < 1e-12
            assert np.isnan(curve.errors[degree])
    assert (curve.statuses[16], curve.statuses[40]) == ("ok", "unresolved")
    assert curve.degree_needed(1e-6) == 14
    assert curve.degree_needed(1e-30) is None


def test_only_the_degrees_that_need_more_bits_get_them():
    assert set(residual_curve(measures.Laplace(), functions.ReLU(), 128).methods) == {"quadrature"}


@pytest.mark.parametrize("omega", [0.3, 1, 4])
def test_cos_under_sech_is_geometric(omega):
    curve, t = residual_curve(measures.Sech(), functions.Cos(omega), 64), tanh(omega)
    for degree in range(65):
        assert_honest(curve, degree, t ** (degree + 2 - degree % 2) / sqrt(1 + t * t))


def test_sign_under_the_gaussian_follows_its_hermite_series():
    curve, rest, term = residual_curve(measures.Gaussian(), functions.Sign(), 2001), 1.0, 2 / pi
    for k in range(1, 2002, 2):
        rest, term = rest - term, term * k * k / ((k + 1) * (k + 2))
        assert_honest(curve, k, sqrt(rest))


@pytest.mark.parametrize(
    ("measure", "function", "degree", "truth"),
    [
        (measures.Laplace(), functions.ReLU(), 1000, 0.03973926839578),
        (measures.Laplace(), functions.Sign(), 1000, 0.4226561151005),
        (measures.Freud(alpha=0.5), functions.Abs(), 64, 4.218356330363),
        (measures.Gaussian(loc=10, scale=0.1), functions.Cos(), 6, 7.636143051097e-10),
        (measures.Uniform(), functions.Abs(), 128, 3.125956097043e-4),
        (measures.Gaussian(), functions.ExpSquare(0.2), 29, 1.485693017962e-3),
        (measures.StudentT(5), functions.ReLU(), 2, 0.2809437450076),
        (measures.Exponential(), functions.Cos(), 200, 4.666964053056e-31),
        (measures.Exponential(), functions.Power(5), 4, 120),
        (measures.Gaussian(), functions.Sinc(), 48, 6.951644765891e-35),
        (measures.Gaussian(), functions.Power(200), 199, mpmath.sqrt(factorial(200))),
        (measures.Lognormal(), functions.Expression("sin(2*pi*log(x))"), 64, sqrt(0.5)),
        (measures.Poisson(3), functions.Power(9), 8, sqrt(factorial(9) * 3**9)),
        (measures.StudentT(1), functions.Cos(), 0, sqrt((1 - e**-2) / 2)),
    ],
)
def test_hard_cases(measure, function, degree, truth):
    assert_honest(residual_curve(measure, function, degree), degree, truth)


def by_mpmath(density, f, points, degree):
    """The normal equations in monomials, with `quad` at 30 digits."""
    with mpmath.workdps(30):

        def mean(g):
            return mpmath.quad(lambda x: g(x) * density(x), points)

        moments = [mean(lambda x, k=k: x**k) for k in range(2 * degree + 1)]
        mixed = mpmath.matrix([mean(lambda x, k=k: f(x) * x**k) for k in range(degree + 1)])
        gram = mpmath.matrix([moments[i : i + degree + 1] for i in range(degree + 1)])
        explained = (mixed.T * mpmath.lu_solve(gram, mixed))[0]
        return mpmath.sqrt((mean(lambda x: f(x) ** 2) - explained) / moments[0])


@pytest.mark.parametrize(
    ("density", "support", "formula", "in_mpmath"),
    [
        (
            "exp(-x**4)",
            (-9, 9),
            "sqrt(abs(x-1))",
            (lambda x: e ** -(x**4), lambda x: abs(x - 1) ** 0.5),
        ),
        ("-log(x)", (0, 1), "log(x)", (lambda x: -mpmath.log(x), mpmath.log)),
        ("x*exp(-x)", (0, 2), "floor(x)*x", (lambda x: x * mpmath.exp(-x), lambda x: x * (x > 1))),
    ],
)
def test_a_users_density_and_formula_match_mpmath(density, support, formula, in_mpmath):
    curve = residual_curve(measures.Density(density, support), functions.Expression(formula), 3)
    points = sorted({*support, 0, 1})
    assert_honest(curve, 3, by_mpmath(*in_mpmath, points, 3))


def reference_curves(table):
    """(measure, function, {degree: value}) for each set of overrides in a reference table."""
    catalog, curves = Catalog(), defaultdict(dict)
    with table.open() as file:
        for row in csv.DictReader(file):
            curves[row["overrides"]][int(row["degree"])] = row["residual"]
    for overrides, values in curves.items():
        words = (word.split("=") for word in overrides.split())
        keys = {key: yaml.safe_load(text) if text[0] == "[" else text for key, text in words}
        built = [
            catalog.option(group, keys[group]).factory(
                **{k.split(".")[1]: v for k, v in keys.items() if k.startswith(f"{group}.")}
            )
            for group in ("measure", "function")
        ]
        yield *built, values


@pytest.mark.parametrize(
    "name", ["residuals", "residuals_extreme", "residuals_hard", "residuals_multivariate", "faults"]
)
def test_every_reference_row(shared, name):
    for measure, function, values in reference_curves(shared / f"reference/{name}.csv"):
        curve = residual_curve(measure, function, max(values))
        for degree, truth in values.items():
            assert_honest(curve, degree, truth, 1e-8 if measure.dim > 1 else 1e-10)


def test_every_reference_row_in_double_precision(shared):
    for measure, function, values in reference_curves(shared / "reference/residuals.csv"):
        curve = residual_curve(measure, function, max(values), precision="double")
        for degree, truth in values.items():
            if curve.statuses[degree] == "ok" or float(truth) > 1e-4:
                assert_honest(curve, degree, truth, 1e-9 if float(truth) > 1e-4 else 0.01)
            else:
                assert curve.residuals[degree] >= float(truth)


@pytest.mark.parametrize(
    ("name", "degree", "rows", "squares"),
    [
        ("filip", 10, 82, 0.795851382172941e-3),
        ("pontius", 2, 40, 0.155761768796992e-5),
        ("longley", 1, 16, 836424.055505915),
    ],
)
def test_nists_certified_regressions(shared, name, degree, rows, squares):
    curve = residual_curve(
        measures.Data(shared / f"data/{name}.csv"), functions.Column("y"), degree
    )
    assert_honest(curve, degree, sqrt(squares / rows), 1e-11)
    if name == "filip":
        coefficients = curve.polynomial().export("monomial").coefficients
        assert coefficients[[0, -1]] == pytest.approx(
            [-1467.48961422980, -0.402962525080404e-4], 1e-11
        )
