"""The best polynomial: its values, its file, and its export."""

import json
from math import pi
from pathlib import Path

import numpy as np
import pytest
from scipy import special

from harness import load_polynomial, residual_curve, save_polynomial
from harness.cli import main
from harness.functions import GELU, Abs, Cos, Expression, Power, ReLU
from harness.measures import Empirical, Gaussian, Laplace, Poisson, StudentT, Uniform
from harness.polynomials.export import ExportWarning

pytestmark = pytest.mark.filterwarnings("ignore:the largest error")

STORED = Path(__file__).parent / "stored"


def test_relus_polynomial_is_its_hermite_series():
    x = np.linspace(-3, 3, 13)
    expected = x / 2 + (1 + (x**2 - 1) / 2 - (x**4 - 6 * x**2 + 3) / 24) / (2 * pi) ** 0.5
    curve = residual_curve(Gaussian(), ReLU(), 64)
    assert curve.polynomial(4)(x) == pytest.approx(expected, abs=1e-14)
    assert curve.polynomial(4)(0.0) == pytest.approx(expected[6])


def test_a_high_degree_evaluates_stably():
    x = np.linspace(-5, 5, 101)
    polynomial = residual_curve(Gaussian(), Cos(), 300).polynomial(300)
    assert polynomial(x) == pytest.approx(np.cos(x), abs=1e-13)


@pytest.mark.parametrize("count", [300, 60_000])
@pytest.mark.parametrize("labelled", [False, True])
def test_it_attains_its_residual_on_data_with_outliers(tmp_path, count, labelled):
    x = np.random.default_rng(1).standard_t(3, count)
    curve = residual_curve(Empirical(x), GELU()(x) if labelled else GELU(), 40)
    save_polynomial(curve.polynomial(), tmp_path / "p.json")
    for degree in (3, 20, 40):
        errors = load_polynomial(tmp_path / "p.json", degree)(x) - GELU()(x)
        assert np.sqrt(np.mean(errors**2)) == pytest.approx(
            curve.residuals[degree], rel=1e-7, abs=1e-14
        )


def test_compressed_rows_give_the_residual_of_all_of_them():
    x = np.random.default_rng(2).uniform(-1, 1, 200_000)
    fit = np.polynomial.Legendre.fit(x, np.abs(x - 0.2), 12)
    expected = np.sqrt(np.mean((fit(x) - np.abs(x - 0.2)) ** 2))
    curve = residual_curve(Empirical(x), Expression("abs(x-0.2)"), 12)
    assert curve.residuals[12] == pytest.approx(expected, 1e-11)


def test_it_attains_its_residual_on_the_integers():
    k = np.arange(120.0)
    curve = residual_curve(Poisson(1), Expression("sqrt(x)"), 20)
    squares = np.exp(-1 - special.gammaln(k + 1)) @ (curve.polynomial()(k) - np.sqrt(k)) ** 2
    assert squares**0.5 == pytest.approx(curve.residuals[20], 1e-4)


@pytest.mark.parametrize(
    ("measure", "function"),
    [
        (Gaussian(dim=3), Abs(direction="random")),
        (Laplace(dim=2), Cos(direction="diagonal")),
        (Uniform(dim=3), Expression("abs(x1 - x3)")),
        (Empirical(np.random.default_rng(0).normal(size=(99, 3))), Abs(direction="diagonal")),
    ],
)
def test_a_stored_polynomial_of_several_variables_attains_its_residual(tmp_path, measure, function):
    curve = residual_curve(measure, function, 4, seed=5)
    save_polynomial(curve.polynomial(), tmp_path / "p.json")
    x = measure.sample(200_000, 0)
    errors = load_polynomial(tmp_path / "p.json", 2)(x) - function.field(x.shape[1], 5).evaluate(x)
    assert np.sqrt(np.mean(errors**2)) == pytest.approx(curve.residuals[2], 0.05)


def test_export_gives_the_known_coefficients_and_largest_error():
    # The best quadratic for |x| on [-1, 1] is 3/16 + 15x²/16, which is furthest off at 0.
    polynomial = residual_curve(Uniform(), Abs(), 8).polynomial(2)
    monomial, chebyshev = polynomial.export("monomial"), polynomial.export("chebyshev", (0, 4))
    assert monomial.coefficients == pytest.approx([3 / 16, 0, 15 / 16], abs=1e-14)
    assert (monomial.max_error, monomial.max_error_at) == pytest.approx((3 / 16, 0), abs=1e-13)
    assert chebyshev.coefficients == pytest.approx([93 / 16, 7.5, 15 / 8], 1e-14)
    assert chebyshev.max_error == pytest.approx(3 / 16 + 15 - 4, 1e-13)


def test_the_largest_error_includes_what_monomials_lose():
    polynomial = residual_curve(Uniform(), Abs(), 80).polynomial()
    assert polynomial.export("chebyshev").max_error < 0.01
    with pytest.warns(ExportWarning, match="does not hold for these coefficients"):
        monomial = polynomial.export("monomial")
    assert min(monomial.max_error, monomial.conversion_error) > 1
    assert not monomial.is_faithful


def test_a_degree_with_no_polynomial_says_why():
    with pytest.raises(ValueError, match="moment of order 6"):
        residual_curve(StudentT(5), ReLU(), 4).polynomial(3)
    with pytest.raises(ValueError, match="degrees 0 to 4"):
        residual_curve(Gaussian(), ReLU(), 4).polynomial(5)


@pytest.mark.parametrize(
    ("name", "points", "expected"),
    [
        ("line", [0.0, 1.0], [3 / 16, 18 / 16]),
        ("wide", [0.0, 7.0, 1e4], [0, 7**0.5, 100]),
        ("product", [[2.0, 3.0]], [8]),
        ("arnoldi", [[2.0, 3.0]], [8]),
    ],
)
def test_files_of_format_1_still_open(name, points, expected):
    polynomial = load_polynomial(STORED / f"{name}.json")
    assert polynomial(points) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": 3}, "upgrade"),
        ({"format": "other"}, "format"),
        ({"betas": [1.0]}, "lengths"),
        ({"unit": 0}, "out of range"),
        ({"coefficients": [1, "os.system", 2]}, "not a readable"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, change, cause):
    content = json.loads((STORED / "line.json").read_text()) | change
    (tmp_path / "p.json").write_text(json.dumps(content))
    with pytest.raises(ValueError, match=cause):
        load_polynomial(tmp_path / "p.json")


def test_a_polynomial_is_its_own_best_approximation():
    exported = residual_curve(Laplace(loc=3), Power(4), 9).polynomial(9).export("monomial")
    assert exported.coefficients == pytest.approx([0, 0, 0, 0, 1], abs=1e-11)


def test_an_export_says_how_its_input_was_standardised(tmp_path, capsys):
    (tmp_path / "d.csv").write_text("x,y\n1,3\n5,11\n")
    data = ["measure=data", f"measure.path={tmp_path / 'd.csv'}", "measure.standardize=true"]
    common = ["cluster=inline", "tracking.enabled=false", f"out={tmp_path / 'out'}", "degree=1"]
    assert main(["sweep", *data, "function=column", "function.name=y", *common]) == 0
    capsys.readouterr()
    assert main(["export", str(tmp_path / "out"), "--basis", "monomial"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert report["standardized"] == {"mean": [3], "deviation": [2]}
    assert report["coefficients"] == pytest.approx([7, 4])


def test_the_export_command(tmp_path, capsys):
    (tmp_path / "d.csv").write_text("x,y\n0,1\n1,3\n2,7\n2,9\n")
    common = ["cluster=inline", "tracking.enabled=false", f"out={tmp_path / 'out'}", "degree=4"]
    assert main(["sweep", "measure=uniform", "function=abs,cos", "epsilon=0.1", *common]) == 0
    data = ["measure=data", f"measure.path={tmp_path / 'd.csv'}", "function=column"]
    assert main(["sweep", *data, "function.name=y", *common]) == 0
    capsys.readouterr()

    def export(*words):
        code = main(["export", str(tmp_path / "out"), "--basis", "monomial", *words])
        printed = capsys.readouterr()
        return json.loads(printed.out) if code == 0 else (code, printed.err)

    report = export("function=abs", "--degree", "needed", "--interval", "-5e-1", "0.5")
    assert report["coefficients"] == pytest.approx([3 / 16, 0, 15 / 16], abs=1e-14)
    assert (report["interval"], report["max_error"]) == ([-0.5, 0.5], pytest.approx(3 / 16))
    report = export("function=column")
    assert (report["coefficients"], report["max_error"]) == (
        pytest.approx([1, 0.5, 1.5]),
        pytest.approx(1),
    )
    for words, cause in [
        ((), "3 cells match"),
        (("function=abz",), "abs"),
        (("function=abs", "degree=9"), "degrees 0 to 4"),
        (("function=abs", "--interval", "1", "0"), "low < high"),
    ]:
        code, message = export(*words)
        assert code == 2
        assert cause in message
