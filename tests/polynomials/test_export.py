"""Exports for other programs, in one variable and in several, and Sobol indices."""

import json
import warnings

import numpy as np
import pandas
import pytest
from numpy.polynomial import chebyshev, hermite_e

from harness import best_polynomial, load_polynomial, residual_curve, save_polynomial
from harness.cli import main
from harness.functions import GELU, Expression, Power, ReLU, Sigmoid, Sign
from harness.measures import Empirical, Gaussian, Laplace, Mixture, Product, Sphere, Uniform
from harness.polynomials import LineBasis, Polynomial, ProductBasis
from harness.polynomials.export import ExportWarning

pytestmark = pytest.mark.filterwarnings("ignore:the largest error")

ISHIGAMI = "sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)"


@pytest.fixture
def carleman(tmp_path, monkeypatch, capsys):
    """Sweeps into `out`, or exports from it and returns the JSON and the warnings."""
    monkeypatch.chdir(tmp_path)

    def run(command, *words):
        capsys.readouterr()
        usual = ["cluster=inline", "tracking.enabled=false", "bounds=false", "out=out"]
        assert main([command, *(usual if command == "sweep" else ["out"]), *words]) == 0
        printed = capsys.readouterr()
        return command == "export" and (json.loads(printed.out), printed.err)

    return run


def test_each_basis_and_convention_gives_the_same_polynomial():
    polynomial = residual_curve(Laplace(loc=1), GELU(), 13).polynomial()
    x = np.linspace(-4, 6, 21)
    t = (x - 1) / 5
    openfhe = polynomial.export("chebyshev", (-4, 6), convention="openfhe")
    first, *rest = openfhe.coefficients
    assert chebyshev.chebval(t, [first / 2, *rest]) == pytest.approx(polynomial(x), abs=1e-13)
    assert openfhe(x) == pytest.approx(polynomial(x), abs=1e-13)
    scaled = polynomial.export("scaled", (-4, 6))
    assert np.polyval(scaled.coefficients[::-1], t) == pytest.approx(polynomial(x), abs=1e-12)
    # OpenFHE's table has depth 5 for degrees 6 to 13; t^13 takes 4 products, and t itself one.
    assert (openfhe.multiplicative_depth, scaled.multiplicative_depth) == (5, 5)
    assert polynomial.export("monomial", (-4, 6)).multiplicative_depth == 4


@pytest.mark.parametrize("basis", ["chebyshev", "monomial", "scaled"])
@pytest.mark.parametrize("measure", [Gaussian(), Uniform(scale=8)])
def test_terms_that_vanish_by_symmetry_are_exactly_zero(measure, basis):
    for function, first in ((ReLU(), 3), (GELU(), 3), (Sigmoid(), 2), (Sign(), 0)):
        coefficients = residual_curve(measure, function, 11).polynomial().export(basis).coefficients
        assert not coefficients[first::2].any()
        assert coefficients[1 - first % 2 :: 2].all()


def test_the_gaps_of_a_mixture_are_left_out_unless_an_interval_is_given():
    halves = Mixture([Uniform(loc=-0.75, scale=0.25), Uniform(loc=0.75, scale=0.25)])
    polynomial = residual_curve(halves, Sign(), 15).polynomial()
    x = np.linspace(0.5, 1, 20_001)
    exported = polynomial.export()
    assert exported.error_intervals == [(-1, -0.5), (0.5, 1)]
    assert exported.max_error == pytest.approx(np.abs(polynomial(x) - 1).max(), 1e-6)
    assert polynomial.export(interval=(-1, 1)).max_error == pytest.approx(1, 1e-9)


def test_an_export_says_where_f_is_undefined():
    polynomial = residual_curve(Uniform(loc=2.5, scale=2.5), Expression("sqrt(x)"), 4).polynomial()
    with pytest.warns(ExportWarning, match="undefined at x = -"):
        exported = polynomial.export(interval=(-1, 5))
    assert exported.max_error == pytest.approx(polynomial(0.0), 1e-9)


def test_a_guard_keeps_a_fit_to_activations_safe(carleman):
    np.save("layer.npy", np.random.default_rng(0).laplace(size=2000))
    data = ["measure=data", "measure.path=layer.npy", "function=relu", "degree=59"]
    carleman("sweep", *data)
    report, notes = carleman("export", "measure.path=layer.npy")
    assert "measure.guard" in notes
    assert report["status"] == "unresolved"
    carleman("sweep", *data, "measure.guard=[-20,20]")
    report, notes = carleman("export", "measure.guard=[-20,20]", "--convention", "openfhe")
    assert (notes, report["status"], report["interval"]) == ("", "ok", [-20, 20])
    first, *rest = report["coefficients"]
    x = np.linspace(-20, 20, 40_001)
    errors = chebyshev.chebval(x / 20, [first / 2, *rest]) - np.maximum(x, 0)
    assert np.abs(errors).max() == pytest.approx(report["max_error"], 1e-3)
    assert report["max_error"] < 0.5
    assert report["max_error_is_proved"]


def test_a_polynomial_finds_its_columns_by_name(tmp_path):
    frame = pandas.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
    labels = (frame.a + 3 * frame.b**2).to_numpy()
    save_polynomial(residual_curve(Empirical(frame), labels, 2).polynomial(), tmp_path / "p.json")
    polynomial = load_polynomial(tmp_path / "p.json")
    assert polynomial(frame[["b", "a"]].assign(c="text")) == pytest.approx(labels)
    with pytest.raises(ValueError, match="no column 'b'"):
        polynomial(frame.rename(columns={"b": "c"}))


@pytest.mark.parametrize(
    "measure",
    [
        Product([Gaussian(loc=2), Uniform(), Laplace(scale=0.5)]),
        Empirical(np.random.default_rng(0).normal([5, 0, -1], [1, 10, 0.1], (60, 3))),
    ],
)
def test_several_variables_export_as_multi_indices(measure):
    polynomial = residual_curve(measure, Expression("2 + x1*x3**2 - 3*x3"), 3).polynomial()
    exported = polynomial.export("monomial")
    terms = dict(zip(map(tuple, exported.multi_indices), exported.coefficients, strict=True))
    expected = dict.fromkeys(terms, 0) | {(0, 0, 0): 2, (1, 0, 2): 1, (0, 0, 1): -3}
    assert terms == pytest.approx(expected, abs=1e-9)
    x = measure.sample(20, 1)
    assert polynomial.export("chebyshev")(x) == pytest.approx(polynomial(x), abs=1e-10)


def test_ishigamis_sobol_indices(carleman):
    box = ["measure=uniform", "measure.dim=3", f"measure.scale={np.pi}"]
    carleman("sweep", *box, "function=expression", f"function.formula={ISHIGAMI}", "degree=18")
    report, _ = carleman("export")
    alone = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * (1 / 18 - 1 / 50)
    variance, sobol = alone.sum() + joint, report["sobol"]
    assert (sobol["mean"], sobol["variance"]) == pytest.approx((3.5, variance), 1e-10)
    assert sobol["first_order"] == pytest.approx(alone / variance, abs=1e-10)
    assert sobol["total"] == pytest.approx((alone + [joint, 0, joint]) / variance, abs=1e-10)  # noqa: RUF005
    x = np.random.default_rng(0).uniform(-np.pi, np.pi, (9, 3))
    values = np.prod(x[:, None] ** np.array(report["multi_indices"]), 2) @ report["coefficients"]
    assert values == pytest.approx(Expression(ISHIGAMI).field(3).evaluate(x), abs=1e-6)


def test_sobol_indices_of_forms_under_a_gaussian_are_those_of_the_expanded_polynomial():
    rng, measure = np.random.default_rng(0), Gaussian(dim=3, loc=0.5, scale=2)
    basis = ProductBasis.of([0, 1], [LineBasis.monomial(3)] * 2, 3)
    in_forms = Polynomial(basis, rng.normal(size=10), direction=rng.normal(size=(3, 2)))
    ridge = residual_curve(measure, Power(3, direction=[1, 2, 0]), 3).polynomial()
    nodes, weights = hermite_e.hermegauss(4)
    weights /= weights.sum()
    grid = 0.5 + 2 * np.stack(np.meshgrid(nodes, nodes, nodes, indexing="ij"), -1).reshape(-1, 3)
    for polynomial in (in_forms.under(measure), ridge):
        values = polynomial(grid).reshape(4, 4, 4)
        mean = values @ weights @ weights @ weights
        variance = (values - mean) ** 2 @ weights @ weights @ weights
        along = [np.moveaxis(values - mean, j, 0) for j in range(3)]
        first = [(each @ weights @ weights) ** 2 @ weights for each in along]
        without = [np.tensordot(weights, each, 1) ** 2 @ weights @ weights for each in along]
        assert (polynomial.mean, polynomial.variance) == pytest.approx((mean, variance))
        assert polynomial.sobol.first_order == pytest.approx(first / variance, abs=1e-12)
        assert polynomial.sobol.total == pytest.approx(1 - without / variance, abs=1e-12)
        exported = polynomial.export("monomial", (-3, 3))
        points = grid @ polynomial.direction if polynomial.is_on_line else grid
        assert exported(points) == pytest.approx(values.ravel(), abs=1e-9)


def test_sobol_indices_need_independent_coordinates():
    with pytest.raises(ValueError, match="independent"):
        _ = residual_curve(Sphere(dim=3), ReLU(), 2).polynomial().sobol


@pytest.mark.parametrize("is_stored", [True, False], ids=["new file", "file without f"])
@pytest.mark.parametrize(
    ("words", "profile"),
    [
        (["function=expression", "function.formula=exp(x1+x2+x3)"], lambda t: np.exp(3**0.5 * t)),
        (["function=expression", "function.formula=exp(x1-x2)"], lambda t: np.exp(2**0.5 * t)),
        (["function=exp", "function.direction=[0,-1,0]"], lambda t: np.exp(-t)),
    ],
)
def test_a_ridges_largest_error_is_along_its_direction(
    carleman, tmp_path, is_stored, words, profile
):
    carleman("sweep", "measure=ball", "measure.dim=3", *words, "norm=max", "degree=5")
    for file in [] if is_stored else tmp_path.glob("out/**/polynomial*.json"):
        file.write_text(json.dumps(json.loads(file.read_text()) | {"function": None}))
    report, _ = carleman("export")
    t = np.linspace(-1, 1, 2001)
    largest = np.abs(profile(t) - chebyshev.chebval(t, report["coefficients"])).max()
    assert report["max_error"] == pytest.approx(largest, 1e-8)
    assert report["max_error_is_proved"]


def test_a_formula_in_several_variables_may_be_given_to_an_export():
    polynomial = residual_curve(Sphere(dim=3), "exp(x1-x2)", 4).polynomial()
    stored = polynomial.export().max_error
    assert polynomial.export(function="exp(x1-x2)").max_error == pytest.approx(stored)
    with pytest.raises(ValueError, match="one variable"):
        polynomial.export(function="exp(x1+x2)")


def test_a_limit_at_an_end_does_not_loosen_the_largest_error():
    fit = best_polynomial(Uniform(low=0, high=1), "x**x", 5, norm="max")
    assert fit.polynomial.export().max_error == pytest.approx(fit.residual, 1e-6)


def test_a_relative_fit_exports_relative_errors(carleman):
    words = ["measure=uniform", "measure.high=0", "function=exp", "norm=max", "relative=true"]
    carleman("sweep", *words, "measure.low=-10,-40", "degree=13,27")
    report, _ = carleman("export", "measure.low=-10", "--degree", "13")
    x = np.linspace(-10, 0, 20_001)
    largest = np.abs(chebyshev.chebval(x / 5 + 1, report["coefficients"]) / np.exp(x) - 1).max()
    assert (report["status"], report["relative"], report["version"]) == ("ok", True, 3)
    assert largest <= report["max_error"] <= largest + 1e-14 * np.exp(10)  # rounding, over min f
    assert report["max_error_is_proved"]
    # Doubles cannot hold exp(-40) as a sum of terms of about 1.
    report, notes = carleman("export", "measure.low=-40")
    at_the_end = chebyshev.chebval(-1, report["coefficients"]) / np.exp(-40)
    assert report["max_error"] >= abs(at_the_end - 1)
    assert (report["status"], "rounding" in notes) == ("unresolved", True)


@pytest.mark.filterwarnings("ignore::harness.polynomials.export.ExportWarning")
@pytest.mark.parametrize("basis", ["chebyshev", "monomial", "scaled"])
@pytest.mark.parametrize(("low", "high", "degree"), [(-1, 1, 16), (3, 5, 20), (-8, 0.1, 40)])
def test_the_largest_error_covers_rounding_at_every_point(basis, low, high, degree):
    exported = residual_curve(Uniform(low=low, high=high), "exp", degree).polynomial().export(basis)
    x = np.random.default_rng(0).uniform(low, high, 10**6)
    largest = np.abs(exported(x) - np.exp(x.astype(np.longdouble))).max()
    assert largest <= exported.max_error <= 30 * largest


@pytest.mark.parametrize("degree", [13, 27])
def test_the_stated_scale_is_enough_in_tenseal(degree):
    tenseal = pytest.importorskip("tenseal")
    polynomial = residual_curve(Uniform(scale=50), ReLU(), degree).polynomial()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        exported = polynomial.export("scaled")
    t = np.linspace(-1, 1, 201)

    def added_error(bits):
        primes = [60, *[bits] * degree.bit_length(), 60]
        context = tenseal.context(tenseal.SCHEME_TYPE.CKKS, 16384, coeff_mod_bit_sizes=primes)
        context.global_scale = 2.0**bits
        values = tenseal.ckks_vector(context, t).polyval(exported.coefficients.tolist()).decrypt()
        return np.abs(values - exported(50 * t)).max()

    assert added_error(exported.scale_bits) <= exported.max_error
    assert any("CKKS" in str(each.message) for each in caught) == (
        added_error(40) > exported.max_error
    )
