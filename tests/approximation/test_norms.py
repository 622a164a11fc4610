"""Residuals in L¹ and the maximum, and sandwiches: known values, laws, and what is refused."""

import csv
import math
import pickle
import re
import shlex

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import chebyshev, hermite_e
from scipy import integrate, optimize, special, stats

from harness import functions as F
from harness import measures as M
from harness.approximation import best_polynomial, residual_curve, sandwich
from harness.sweep.config import grid, overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.settings import split

GAUSSIAN, SQUARE, UNIT = M.Gaussian(), M.Uniform(), M.Uniform(low=0, high=1)
GAPPED = M.Mixture([M.Uniform(low=-1, high=-0.125), M.Uniform(low=0.125, high=1)])
ABS_32 = 8.749942248635e-3
"""The least maximum for |x| at degree 32, by an exchange at 120 digits. It is √x's at 16 too."""


def solve(kind, *arguments, **named):
    if kind == "sandwich":
        return sandwich(*arguments, **named)
    return best_polynomial(*arguments, norm=kind, **named)


def assert_right(result, expected, most=1e-8, digits=12):
    assert result.status == "ok", result.message
    assert result.error <= most
    assert abs(float(result.text) / expected - 1) <= result.error + 5 * 10.0**-digits


def pole(degree):
    """Chebyshev's least maximum for 1/(2 - x) on [-1, 1]."""
    return (2 - 3**0.5) ** degree / 3


def step(threshold, degree):
    """Markov and Stieltjes's width for sign(x - t) under a Gaussian."""
    values = hermite_e.hermevander(threshold, degree // 2)[0]
    return 2 / np.sum(values**2 / special.factorial(range(degree // 2 + 1)))


@pytest.mark.parametrize(
    ("kind", "measure", "function", "degree", "expected"),
    [
        ("max", SQUARE, "1/(2-x)", 8, pole(8)),
        ("max", SQUARE, "1/(2-x)", 100, pole(100)),
        ("max", SQUARE, "x**21", 20, 2.0**-20),
        ("max", SQUARE, "abs", 32, ABS_32),
        ("max", UNIT, "sqrt(1-x)", 16, ABS_32),
        ("max", M.Uniform(loc=0.6, scale=0.5), "sqrt(x-0.1)", 16, ABS_32),
        ("max", M.Uniform(loc=1e9, scale=1e-3), "abs(x-1e9)", 32, 1e-3 * ABS_32),
        ("max", M.Uniform(loc=0.3), lambda x: np.abs(x - 0.3), 32, ABS_32),
        ("max", GAPPED, "sign", 15, 7.562763171117e-2),
        ("max", SQUARE, "sign", 9, 1.0),
        ("max", SQUARE, lambda x: np.sign(x - 0.3), 4, 1.0),
        ("max", UNIT, "sign", 3, 0.5),
        ("max", SQUARE, "cos(50*x)", 10, 1.0),
        ("max", SQUARE, "(1e4*(x-0.3))**2*exp(-(1e4*(x-0.3))**2)", 0, 0.5 / math.e),
        ("max", M.Discrete(points=[0, 1, 2, 3]), "x**3", 2, 0.75),
        ("max", M.Sphere(dim=3), F.Abs(direction="diagonal"), 2, 0.125),
        ("l1", SQUARE, F.Power(n=41), 40, 2.0**-41),
        ("l1", GAUSSIAN, "sign", 0, 1.0),
        ("l1", GAUSSIAN, "x > 8", 4, stats.norm.sf(8)),
        ("l1", UNIT, "1/sqrt(1-x)", 0, 8**0.5 - 2),
        ("l1", M.Beta(a=0.5, b=0.5), "x", 0, 1 / math.pi),
        ("l1", stats.cauchy(), "atan(x)", 0, math.pi / 4),
        ("l1", M.Poisson(rate=1), "x", 0, 2 / math.e),
        ("l1", M.Mixture([GAUSSIAN, M.Rademacher()]), "x", 0, 0.5 + (2 * math.pi) ** -0.5),
        ("l1", M.Poisson(rate=3), "0.1*x > 0.3", 0, stats.poisson.sf(3, 3)),
        ("l1", M.Rademacher(dim=30), "x1*x2*x3", 2, 1.0),
        ("sandwich", GAUSSIAN, "sign", 9, step(0, 8)),
        ("sandwich", GAUSSIAN, "sign(x-1.3)", 24, step(1.3, 24)),
        ("sandwich", GAUSSIAN, np.sign, 0, 2.0),
        ("sandwich", M.Gaussian(dim=9), F.Sign(direction="random"), 4, step(0, 4)),
        ("sandwich", GAUSSIAN, "abs", 2, 1.0),
        ("sandwich", M.Exponential(), "x >= 4", 1, 0.25),  # Markov's inequality is sharp
        ("sandwich", M.Poisson(rate=3), "x > 80.5", 1, 3 / 81),
        ("sandwich", M.StudentT(df=3), "x >= 1", 2, 0.75),  # so is Cantelli's
    ],
)
def test_a_known_value_lies_in_the_bracket(kind, measure, function, degree, expected):
    assert_right(solve(kind, measure, function, degree), expected)


def test_a_residual_below_the_range_of_floats():
    fit = best_polynomial(SQUARE, "1/(1e6-x)", 60, norm="max")
    assert fit.residual == 0
    assert fit.log10 == pytest.approx(-60 * math.log10(2e6 - 5e-7) - math.log10(1e12 - 1), abs=1e-9)


def test_the_relative_error_of_the_reciprocal():
    """1 - x·p(x) is a Chebyshev polynomial, scaled to 1 at 0."""
    fit = best_polynomial(M.Uniform(low=1, high=64), "1/x", 13, norm="max", relative=True)
    assert_right(fit, 1 / math.cosh(14 * math.acosh(65 / 63)))
    x = np.linspace(1, 64, 5001)
    assert np.abs(x * fit.polynomial(x) - 1).max() == pytest.approx(fit.residual, rel=1e-9)


def test_every_row_of_the_reference_table(shared):
    with (shared / "reference" / "norms.csv").open(encoding="utf-8") as file:
        table = list(csv.DictReader(file))
    for row in table:
        key, name = ("task", "width") if row["norm"] == "sandwich" else ("norm", "residual")
        words = [*shlex.split(row["overrides"]), f"{key}={row['norm']}", f"degree={row['degree']}"]
        [task] = tasks_of(*words, *["epsilon=1e-300"] * (key == "norm"))
        [found] = task.run()
        rounding = 5e-10 if row["source"].startswith("Newton") else 5e-13
        assert (found["status"], found[f"{name}_error"] < 1e-8) == ("ok", True), row
        miss = abs(float(found[name]) / float(row["value"]) - 1)
        assert miss <= found[f"{name}_error"] + rounding, row


@pytest.mark.parametrize(
    ("measure", "function", "degree"),
    [(GAUSSIAN, "sign", 15), (stats.gamma(0.5), "sqrt(x)", 5), (M.StudentT(df=3), "relu", 2)],
)
def test_the_polynomial_attains_its_l1_residual(measure, function, degree):
    fit = best_polynomial(measure, function, degree, norm="l1")
    law = measure if function == "sqrt(x)" else stats.norm() if degree == 15 else stats.t(3)
    p = fit.polynomial

    def error(x):
        return p.target(np.asarray(x)) - p(x)

    x = np.linspace(max(law.support()[0], -30), 30, 6000)
    changes = np.flatnonzero(error(x[1:]) * error(x[:-1]) < 0)
    zeros = [optimize.brentq(error, x[i], x[i + 1]) for i in changes]
    cuts = np.unique([*law.support(), 0, *np.round(zeros, 11)])
    pieces = integrate.tanhsinh(lambda x: error(x) * law.pdf(x), cuts[:-1], cuts[1:]).integral
    assert np.abs(pieces).sum() == pytest.approx(fit.residual, rel=1e-8)


@pytest.mark.parametrize(
    ("measure", "function", "degree"),
    [(M.Laplace(), "relu", 12), (GAUSSIAN, "sign", 32), (M.Lognormal(), "sign(x-1)", 13)],
)
def test_a_sandwich_holds_on_the_whole_support_and_has_its_width(measure, function, degree):
    found = sandwich(measure, function, degree)
    x = np.r_[np.linspace(0, 20, 20_001), np.geomspace(1e-9, 1e8, 3000)]
    x = np.r_[x, -x] if measure.symmetric else x
    values = found.upper.target(x)
    assert np.all((found.lower(x) <= values) & (values <= found.upper(x)))
    if measure is GAUSSIAN:
        nodes, weights = special.roots_hermitenorm(degree)
        width = np.average(found.upper(nodes) - found.lower(nodes), weights=weights)
        assert width == pytest.approx(found.width, rel=1e-9)


def test_the_sandwich_stalls_under_the_lognormal():
    """Its orthonormal polynomials are Stieltjes and Wigert's, and their squares have a sum."""
    early, late = (sandwich(M.Lognormal(), "sign(x-1)", degree).width for degree in (16, 32))
    assert 1.8 < late < early < late + 1e-4


@pytest.mark.parametrize("columns", [1, 3])
@pytest.mark.parametrize("kind", ["l1", "max", "sandwich"])
def test_labelled_rows_agree_with_a_linear_program(kind, columns):
    rng = np.random.default_rng(columns)
    points, labels = np.round(rng.normal(size=(120, columns)), 1), rng.normal(size=120)
    padded = np.column_stack([np.ones(120), points])
    basis = (padded[:, :, None] * padded[:, None])[:, *np.triu_indices(columns + 1)]
    free = {"bounds": (None, None)}
    if kind == "l1":
        expected = (
            -optimize.linprog(labels, A_eq=basis.T, b_eq=0 * basis[0], bounds=(-1, 1)).fun / 120
        )
    elif kind == "max":
        rows = np.column_stack([np.r_[basis, -basis], -np.ones(240)])
        cost = np.eye(rows.shape[1])[-1]
        expected = optimize.linprog(cost, rows, np.r_[labels, -labels], **free).fun
    else:
        sides = (optimize.linprog(basis.mean(0), -basis, s * labels, **free) for s in (1, -1))
        expected = sum(side.fun for side in sides)
    found = solve(kind, M.Empirical(points), labels, 2)
    assert_right(found, expected, digits=9)
    x = points if columns > 1 else points[:, 0]
    if kind == "sandwich":
        assert np.all((found.lower(x) <= labels) & (labels <= found.upper(x)))
    else:
        errors = np.abs(labels - found.polynomial(x))
        assert (errors.mean() if kind == "l1" else errors.max()) == pytest.approx(expected)


def test_an_outlier_does_not_spoil_the_polynomial():
    x = np.r_[np.random.default_rng(0).normal(size=400), 300]
    fit = best_polynomial(M.Empirical(x), "relu", 40, norm="max")
    assert np.abs(np.maximum(x, 0) - fit.polynomial(x)).max() == pytest.approx(
        fit.residual, rel=1e-8
    )


def test_the_best_polynomial_is_exported_as_it_is():
    fit = best_polynomial(M.Uniform(low=-8, high=8), "gelu", 31, norm="max")
    exported, x = fit.polynomial.export(), np.linspace(-8, 8, 20_001)
    errors = x * special.ndtr(x) - chebyshev.chebval(x / 8, exported.coefficients)
    assert np.abs(errors).max() == pytest.approx(4.830250708912e-5, rel=1e-8)  # Sollya's
    assert fit.residual <= exported.max_error <= 1.001 * fit.residual


@given(
    st.sampled_from(["abs(x-{})", "sign(x-{})", "tanh(4*x+{})", "exp({}*x)+relu(x)"]),
    st.floats(-0.9, 0.9).map(lambda shift: round(shift, 2)),
    st.sampled_from([SQUARE, GAPPED, M.Beta(a=0.7, b=2, loc=-1, scale=2), stats.randint(-9, 9)]),
    st.integers(0, 9),
)
@settings(max_examples=8, deadline=None, derandomize=True)
def test_the_norms_are_in_order_and_never_rise(formula, shift, measure, degree):
    values = {
        kind: [
            float(solve(kind, measure, formula.format(shift), k).text) for k in (degree, degree + 1)
        ]
        for kind in ("l1", "l2", "max", "sandwich")
    }
    l1, l2, largest, width = (pair[0] for pair in values.values())
    slack = 1 + 1e-8
    assert l1 <= slack * l2 <= slack**2 * largest
    assert l1 <= slack * width <= 2 * slack**2 * largest
    assert all(later <= slack * earlier for earlier, later in values.values())


@pytest.mark.parametrize(
    ("kind", "measure", "function", "degree", "words"),
    [
        ("max", GAUSSIAN, "relu", 4, "measure.low=-8"),
        ("max", SQUARE, "log(abs(x))", 4, "not a finite number at x = 0"),
        ("max", SQUARE, "tan(2*x)", 4, "pole at x = -?0.785398"),
        ("max", SQUARE, "sqrt(x - 0.4)", 4, "not a number at x = (-|0.[0-3])"),
        ("l1", GAUSSIAN, "sqrt(x)", 4, "not a number at x = -"),
        ("l1", UNIT, "1/x", 2, "piles up at x = 0"),
        ("l1", M.StudentT(df=1), "abs", 0, "not in L¹.*has not begun to decay"),
        ("l1", M.StudentT(df=3), "relu", 3, "use degree 2 or less"),
        ("l1", GAUSSIAN, "exp(x**2)", 2, "not in L¹"),
        ("l1", GAUSSIAN, lambda x: np.exp(0.6 * x**2), 2, "not in L¹"),
        ("sandwich", GAUSSIAN, "relu", 1, "grows too fast"),
        ("sandwich", GAUSSIAN, np.exp, 8, "grows too fast"),
    ],
)
def test_a_question_without_an_answer_says_why(kind, measure, function, degree, words):
    found = solve(kind, measure, function, degree)
    assert (found.status, found.text) == ("undefined", "")
    assert re.search(words, found.message)


def test_the_largest_error_reaches_a_cusp_that_no_double_lies_on():
    formula = "sqrt(abs(x - 1.7329999999999999)) + x*cos(2.1*(x - 2.2))"
    found = solve("max", M.Uniform(low=1, high=3), formula, 4)
    # From Remez's algorithm in mpmath, with the cusp among its points.
    assert found.residual == pytest.approx(0.21800666690166093, rel=1e-11)


@pytest.mark.parametrize("kind", ["l1", "max", "sandwich"])
def test_a_remainder_below_any_precision_is_unresolved(kind):
    found = solve(kind, M.Uniform(low=1e6, high=1e6 + 1), "gelu", 3)
    assert found.status == "unresolved"


def test_a_zero_has_no_relative_error():
    fit = best_polynomial(SQUARE, "sin(x-0.3)", 5, norm="max", relative=True)
    assert (fit.status, "near x = 0.3" in fit.message) == ("undefined", True)


@pytest.mark.parametrize("kind", ["l1", "max", "sandwich"])
def test_a_polynomial_leaves_exactly_zero_and_doubles_do_not_claim_it(kind):
    assert solve(kind, SQUARE, "x**3 - x", 5).text == "0"
    assert solve(kind, M.Empirical([0, 1, 2, 5]), np.array([1.0, 3, 5, 11]), 1).text == "0"
    lost = solve(kind, SQUARE, np.exp, 18)
    assert (lost.status, "double precision" in lost.message) == ("unresolved", True)


@pytest.mark.parametrize(
    ("arguments", "named", "words"),
    [
        ((SQUARE, "abs", 4), {"norm": "l3"}, "'l2' or 'l1' or 'max'"),
        ((SQUARE, "abs", 4), {"relative": True}, "needs norm=max"),
        ((SQUARE, "abs", 1001), {"norm": "max"}, "0 to 1,000"),
        ((SQUARE, "lipschitz", 4), {"norm": "l1"}, "L² alone"),
        ((M.Laplace(dim=2), "abs(x1)*x2", 4), {"norm": "l1"}, "in several dimensions"),
    ],
)
def test_bad_input_is_refused(arguments, named, words):
    with pytest.raises(ValueError, match=words):
        best_polynomial(*arguments, **named)


def test_a_curve_has_a_polynomial_of_its_own_at_each_degree():
    curve = pickle.loads(pickle.dumps(residual_curve(SQUARE, "abs", 3, norm="max")))
    assert curve.residuals == pytest.approx([0.5, 0.5, 0.125, 0.125], rel=1e-10)
    assert np.all(np.diff(curve.residuals) <= 0)
    assert (curve.degree_needed(0.125), curve.polynomial(0)(1.0)) == (2, pytest.approx(0.5))


def test_a_missed_target_has_no_polynomial():
    curve = residual_curve(stats.norm(), "relu", 6)
    assert curve.polynomial().degree == 6
    with pytest.raises(ValueError, match="target is not met"):
        curve.polynomial(curve.degree_needed(1e-9))


def test_results_show_themselves():
    from matplotlib.figure import Figure

    curve, fit = residual_curve(GAUSSIAN, "sign", 3), best_polynomial(SQUARE, "abs", 2, norm="max")
    found = sandwich(GAUSSIAN, "abs", 2)
    assert "0.602810275" in repr(best_polynomial(GAUSSIAN, "sign", 1))  # √(1 - 2/π)
    assert "maximum norm: degree 2 gives 0.125" in repr(fit)
    assert curve.to_frame().residual.tolist() == curve.residuals.tolist()
    assert found.to_frame().width.tolist() == [found.width]
    errors = fit.plot(ax=Figure().subplots()).lines[0].get_ydata()
    assert np.abs(errors).max() == pytest.approx(0.125)
    assert len(found.plot(ax=Figure().subplots()).lines) >= 3
    assert curve.plot(ax=Figure().subplots()).get_ylabel() == "residual"


def tasks_of(*words):
    catalog = Catalog(())
    chosen, axes = split(overrides.parse(words, catalog), catalog)
    cells, _ = grid.expand(axes, catalog, chosen)
    return [cell.task.build() for cell in cells]


def test_a_cell_gives_the_listed_degrees_and_searches_for_the_degree_needed():
    words = ["measure=uniform", "function=expression", "function.formula=1/(2-x)", "epsilon=1e-6"]
    whole, listed = tasks_of(*words, "norm=l2,max", "degree=16,4")
    rows = list(listed.run())
    assert (whole.degree, [row["degree"] for row in rows]) == (16, [4, 16])
    assert rows[0]["degree_needed"] == next(k for k in range(17) if pole(k) <= 1e-6) == 10
    assert rows[0]["polynomial_needed"].name == "polynomial-10.json"


def test_a_training_error_says_so(tmp_path):
    x = np.linspace(-1, 1, 12)
    table = np.column_stack([x, x + 0.1 * np.random.default_rng(0).normal(size=12)])
    np.savetxt(tmp_path / "rows.csv", table, delimiter=",", header="x,y", comments="")
    data = "measure=data", f"measure.path={tmp_path / 'rows.csv'}"
    [task] = tasks_of(*data, "function=column", "function.name=y", "degree=11", "bounds=false")
    rows = list(task.run())
    left_out = [np.polyval(np.polyfit(*np.delete(table, i, 0).T, 1), x[i]) for i in range(12)]
    expected = np.sqrt(np.mean(np.square(left_out - table[:, 1])))
    assert (rows[1]["holdout_residual"], rows[1]["message"]) == (pytest.approx(expected), "")
    assert (rows[11]["residual"], "training error" in rows[11]["message"]) == ("0", True)
