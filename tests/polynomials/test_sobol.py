"""Sobol indices under any product measure, and the intervals for the function's."""

import json

import numpy as np
import pytest
from scipy import special, stats

from harness import best_polynomial, learning, load_polynomial, residual_curve, save_polynomial
from harness.cli import main
from harness.measures import Discrete, Gaussian, Product, StudentT, Uniform, as_measure
from harness.polynomials import LineBasis, Polynomial

ISHIGAMI = "sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)"
ALONE = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
JOINT = 0.01 * np.pi**8 * (1 / 18 - 1 / 50) * np.array([1, 0, 1])
VARIANCE = ALONE.sum() + JOINT[0]


def fitted(learner):
    x = np.random.default_rng(0).normal(size=(200, 3))
    y = x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + x[:, 0] ** 3
    return learner.fit(x, y > 0 if learner.is_classifier else y).polynomial_


POLYNOMIALS = {
    "arnoldi": lambda: fitted(learning.LeastSquares(3)),
    "monomials": lambda: fitted(learning.LeastSquares(3, penalty=0.01)),
    "sparse": lambda: fitted(learning.Sparse(3)),
    "projected": lambda: fitted(learning.Projected(2, dim=2)),
    "products in forms": lambda: fitted(learning.Projected(2, dim=2, penalty=0.01)),
    "best": lambda: residual_curve(Uniform(dim=3), "exp(x1)*x3 + x3**2", 3).polynomial(),
    "ridge": lambda: residual_curve(Gaussian(dim=3), "exp(x1 - 2*x2)", 3).polynomial(),
    "one axis": lambda: residual_curve(Gaussian(dim=3), "exp(-x2)", 3).polynomial(),
}


@pytest.mark.parametrize("name", POLYNOMIALS)
def test_any_polynomial_under_another_measure(name, tmp_path):
    measure = Product([Gaussian(loc=1, scale=2), Discrete([0, 3], [1, 2]), Uniform(low=1, high=5)])
    (hermite, u), (legendre, w) = special.roots_hermitenorm(4), special.roots_legendre(4)
    axes, weights = (
        [1 + 2 * hermite, [0, 3], 3 + 2 * legendre],
        [u / u.sum(), [1 / 3, 2 / 3], w / 2],
    )
    grid = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
    masses, polynomial = np.einsum("i,j,k->ijk", *weights), POLYNOMIALS[name]()
    values = polynomial(grid.reshape(-1, 3)).reshape(masses.shape)
    mean = np.sum(masses * values)

    def explained(averaged):
        sums = [each.sum(axis=averaged, keepdims=True) for each in (masses * values, masses)]
        return np.sum(masses * (sums[0] / sums[1] - mean) ** 2)

    save_polynomial(polynomial.under(measure), tmp_path / "p.json")
    sobol, variance = load_polynomial(tmp_path / "p.json").sobol, explained(())
    first = [explained(others) / variance for others in ((1, 2), (0, 2), (0, 1))]
    assert (sobol.mean, sobol.variance) == pytest.approx((mean, variance), 1e-10)
    assert sobol.first_order == pytest.approx(first, abs=1e-10)
    assert sobol.total == pytest.approx([1 - explained(j) / variance for j in range(3)], abs=1e-10)
    assert sobol.total_low is None
    assert "unknown" in sobol.message


@pytest.mark.parametrize(
    "law",
    [stats.gumbel_r(), stats.triang(0.3), stats.pareto(7), stats.binom(2, 0.3), stats.geom(0.2)],
    ids=lambda law: law.dist.name,
)
def test_laws_with_no_closed_form(law):
    square = Polynomial(LineBasis.monomial(2), [0, 0, 1]).under(as_measure(law))
    expected = law.moment(2), law.moment(4) - law.moment(2) ** 2
    assert (square.mean, square.variance) == pytest.approx(expected, 1e-8)


def test_what_cannot_be_expanded_is_refused():
    cube = Polynomial(LineBasis.monomial(3), [0, 0, 0, 1])
    wide = Polynomial(cube.basis, cube.coefficients, direction=np.ones(400))
    for polynomial, cause in [
        (cube.under(StudentT(df=5)), "moments end at order 5"),
        (wide.under(Uniform(dim=400)), "too large"),
        (wide.under(Uniform(dim=3)), "400 variables"),
    ]:
        with pytest.raises(ValueError, match=cause):
            _ = polynomial.sobol


def test_a_fit_in_another_norm_has_its_own_moments_and_no_interval():
    fit = best_polynomial(Uniform(), "abs", 2, norm="max").polynomial  # x² + 1/8
    assert (fit.mean, fit.variance) == pytest.approx((1 / 3 + 1 / 8, 4 / 45), 1e-8)
    assert fit.sobol.first_order_low is None
    assert "L²" in fit.sobol.message


def test_the_intervals_hold_the_functions_indices_at_every_degree():
    curve = residual_curve(Uniform(scale=np.pi, dim=3), ISHIGAMI, 24)
    first, total = ALONE / VARIANCE, (ALONE + JOINT) / VARIANCE
    for degree in range(25):
        sobol = curve.polynomial(degree).sobol
        assert np.all((sobol.first_order_low <= first) & (first <= sobol.first_order_high))
        assert np.all((sobol.total_low <= total) & (total <= sobol.total_high))


def test_an_export_has_the_intervals(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    box = ["measure=uniform", "measure.dim=3", f"measure.scale={np.pi}", "degree=6"]
    function = ["function=expression", f"function.formula={ISHIGAMI}"]
    main(["sweep", *box, *function, "cluster=inline", "tracking.enabled=false", "out=out"])
    capsys.readouterr()
    main(["export", "out", "--degree", "3"])
    sobol = json.loads(capsys.readouterr().out)["sobol"]
    for name in ("first_order", "total"):
        low = np.array(sobol[name]) * sobol["variance"] / VARIANCE
        assert sobol[f"{name}_low"] == pytest.approx(low, abs=1e-9)
        assert sobol[f"{name}_high"] == pytest.approx(low + 1 - sobol["variance"] / VARIANCE, 1e-9)
