"""Each method in several dimensions, against another that applies to the same problem."""

from itertools import combinations_with_replacement, product
from math import comb, pi
from typing import Any

import numpy as np
import pytest

from harness import residual_curve
from harness.functions import (
    Abs,
    Cos,
    Expression,
    Field,
    Function,
    Intersection,
    ReLU,
    Sign,
    Smoothed,
    Tanh,
)
from harness.measures import (
    Ball,
    Beta,
    Discrete,
    Elliptical,
    Empirical,
    Exponential,
    Freud,
    Gamma,
    Gaussian,
    Laplace,
    Linear,
    Measure,
    Mixture,
    Poisson,
    Product,
    Rademacher,
    Sphere,
    StudentT,
    Uniform,
)


class Unstructured(Function):
    """A function that hides its forms and factors, so that only the general methods apply."""

    inner: Any

    def field(self, dimension, seed=0):
        own = self.inner.field(dimension, seed)
        return Field(own.evaluate, own.variables, own.switches)


def assert_agrees(curve, exact, method, accuracy):
    assert set(curve.statuses) == {"ok"}
    assert method in curve.methods[-1]
    assert np.all(np.abs(curve.residuals / exact.residuals - 1) <= curve.errors + exact.errors)
    assert curve.errors.max() <= accuracy


def least_squares(points, labels, degree):
    columns = [
        points[:, list(chosen)].prod(axis=1)
        for total in range(degree + 1)
        for chosen in combinations_with_replacement(range(points.shape[1]), total)
    ]
    design = np.column_stack(columns)
    return np.sqrt(np.mean((design @ np.linalg.lstsq(design, labels)[0] - labels) ** 2))


def test_a_gaussian_ridge_is_its_projection():
    curve = residual_curve(Gaussian(dim=9, loc=0.5, scale=2), ReLU(direction="diagonal"), 16)
    assert_agrees(
        curve, residual_curve(Gaussian(loc=1.5, scale=2), ReLU(), 16), "projection", 1e-10
    )


@pytest.mark.parametrize(
    ("measure", "formula", "line", "function"),
    [
        (Gaussian(dim=2), "sign(x1 + 2*x2 - 1)", Gaussian(scale=5**0.5, loc=-1), Sign()),
        (Gaussian(dim=7), "tanh(1e6*(x3 - x7))", Gaussian(scale=1e6 * 2**0.5), Tanh()),
        (Sphere(dim=2), "abs(x1 + x2)/sqrt(2)", Beta(0.5, 0.5, loc=-1, scale=2), Abs()),
        (Sphere(dim=3), "abs(x1 + x2)/sqrt(2)", Uniform(), Abs()),
        (Ball(dim=2), "abs(x1 + x2)/sqrt(2)", Beta(1.5, 1.5, loc=-1, scale=2), Abs()),
        (Mixture([Gaussian(dim=2), Gaussian(dim=2)]), "abs(x1)", Gaussian(), Abs()),
    ],
)
def test_quadrature_finds_a_hidden_ridge(measure, formula, line, function):
    exact = residual_curve(line, function, 8)
    hidden = residual_curve(measure, Unstructured(Expression(formula)), 8)
    assert_agrees(hidden, exact, "" if "x2" not in formula else "nested quadrature", 1e-8)
    assert_agrees(residual_curve(measure, Expression(formula), 8), exact, "", 1e-10)


def test_a_callables_jump_is_found_in_the_plane():
    curve = residual_curve(Gaussian(dim=2), lambda x: np.sign(x[:, 0] + 2 * x[:, 1] - 1), 6)
    exact = residual_curve(Gaussian(scale=5**0.5, loc=-1), Sign(), 6)
    assert_agrees(curve, exact, "nested quadrature", 1e-8)


def test_a_kink_in_three_dimensions():
    # The sum of three uniforms has E|S| = 13/16 and E S² = 1.
    curve = residual_curve(Uniform(dim=3), Abs(direction="diagonal"), 0)
    assert curve.residuals[0] ** 2 == pytest.approx((1 - (13 / 16) ** 2) / 3, 1e-10)


@pytest.mark.parametrize(
    "measure", [Laplace(dim=2), Freud(dim=2), Exponential(dim=2, loc=0.3), Poisson(3, dim=2)]
)
def test_the_factorisation_of_cos_agrees_with_quadrature(measure):
    exact = residual_curve(measure, Cos(direction="diagonal"), 8)
    assert "factorisation" in exact.methods[-1]
    formula = Expression("cos((x1+x2)/sqrt(2))")
    assert_agrees(residual_curve(measure, Unstructured(formula), 8), exact, "", 1e-8)
    assert_agrees(residual_curve(measure, formula, 8), exact, "factorisation", 1e-10)


def test_cos_on_the_cube_follows_its_fourier_expansion():
    c, s = np.cos(1 / 15), np.sin(1 / 15)
    energies = [comb(225, k) * c ** (450 - 2 * k) * s ** (2 * k) * (1 - k % 2) for k in range(100)]
    curve = residual_curve(Rademacher(dim=225), Cos(direction="diagonal"), 40)
    assert curve.residuals**2 == pytest.approx(
        [sum(energies[k + 1 :]) for k in range(41)], rel=1e-11, abs=0
    )


def test_a_small_cube_is_enumerated():
    cube = np.array(list(product([-1.0, 1.0], repeat=7)))
    curve = residual_curve(Rademacher(dim=7), Sign(direction="diagonal"), 8)
    expected = [least_squares(cube, np.sign(cube.sum(axis=1)), k) for k in range(4)]
    assert curve.residuals[:4] == pytest.approx(expected, 1e-12)
    assert (curve.methods[3], curve.text(7)) == ("enumeration", "0")


def test_rotation_invariance_alone_does_not_make_the_projection_exact():
    joint = residual_curve(Mixture([Gaussian(dim=2), Gaussian(dim=2, scale=3)]), Abs(), 2)
    line = residual_curve(Mixture([Gaussian(), Gaussian(scale=3)]), Abs(), 2)
    # The normal equations in 1, x1², x2², with E s^k = 2, 5, 14, 41 and E|Z| = √(2/π).
    gram = np.array([[1, 5, 5], [5, 123, 41], [5, 41, 123]])
    mixed = np.array([2, 28, 14]) * (2 / pi) ** 0.5
    assert joint.residuals[2] ** 2 == pytest.approx(5 - mixed @ np.linalg.solve(gram, mixed), 1e-10)
    assert joint.residuals[2] < 0.999 * line.residuals[2]


@pytest.mark.parametrize(
    ("measure", "formula", "function"),
    [
        (Laplace(dim=4), "abs(x1*x2)+abs(x3)*x4", Expression("abs(x1*x2)+abs(x3)*x4")),
        (Ball(dim=4), "abs(x1+x2+x3+x4)/2", Abs()),
    ],
)
def test_monte_carlos_interval_holds_the_truth(measure, formula, function):
    curve = residual_curve(measure, Unstructured(Expression(formula)), 2)
    assert_agrees(curve, residual_curve(measure, function, 2), "Monte Carlo", 0.02)


def test_what_is_outside_l2_in_the_plane_gets_no_number():
    assert residual_curve(StudentT(5, dim=2), Expression("x1**3*x2"), 1).statuses[0] == "undefined"
    assert residual_curve(Gaussian(dim=2), Expression("exp(x1*x2)"), 1).text(0) == ""
    for measure, shift in ((Gaussian(dim=2), 0), (Uniform(dim=2), 0.3)):
        pole = f"1/sqrt((x1-{shift})**2+x2**2)".replace("(x1-0)", "x1")
        assert residual_curve(measure, pole, 1).statuses[0] == "undefined"


def test_constant_binary_and_dependent_columns_change_nothing():
    rng = np.random.default_rng(0)
    plain = np.column_stack([rng.normal(size=(3000, 2)), rng.integers(0, 2, 3000)])
    labels = np.sin(plain[:, 0] * plain[:, 2]) + np.abs(plain[:, 1])
    padded = np.column_stack([plain, np.full(3000, 0.7), 0 * labels, plain @ [1, 0.1, 0] + 1e6])
    curve = residual_curve(Empirical(padded), labels, 4)
    assert curve.residuals == pytest.approx(
        [least_squares(plain, labels, k) for k in range(5)], 1e-9
    )
    fitted = curve.polynomial(4)(padded)
    assert np.sqrt(np.mean((fitted - labels) ** 2)) == pytest.approx(curve.residuals[4], 1e-8)


def test_repeated_rows_keep_their_spread_however_high_the_degree():
    points = np.repeat([[0.0, 0], [1, 0], [0, 1], [1, 1]], 2, axis=0)
    labels = np.array([0, 2, 5, 7, 1, 3, 0, 2.0])
    assert residual_curve(Empirical(points), labels, 9).residuals[2:] == pytest.approx(1, 1e-13)
    line = residual_curve(Empirical(points @ [1, 2]), labels, 9)
    assert line.residuals[3:] == pytest.approx(1, 1e-13)
    assert line.polynomial(9)(np.arange(4.0)) == pytest.approx([1, 6, 2, 1])


DIAGONAL = {"direction": "diagonal"}
ISHIGAMI = "sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)"


@pytest.mark.parametrize(
    ("measure", "function", "degree", "expected"),
    [
        (Laplace(dim=1000), Sign(**DIAGONAL), 32, 3.0119209503e-01),
        (Laplace(dim=64), ReLU(**DIAGONAL), 16, 3.8869492931e-02),
        (Laplace(dim=8), Sign(direction=[1, 1, 1, 2, 2, 2, 3, 3]), 7, 4.7628609259e-01),
        (Rademacher(dim=1001), Sign(**DIAGONAL), 15, 3.5578824930e-01),
        (Rademacher(dim=10), Sign(**DIAGONAL), 1, 0.38507780007341),
        (Elliptical(dim=50), Sign(), 15, 5.3160138879e-01),
        (Mixture([Gaussian(dim=50), Gaussian(dim=50, scale=2)]), Sign(), 15, 3.9830368834e-01),
        (Gaussian(dim=100), Intersection(k=8, direction="random"), 12, 9.2257479619e-02),
        (Laplace(dim=50), Smoothed(base=Intersection(k=4), sigma=1), 16, 2.9657610902e-02),
        (Linear(Laplace(dim=2), [[1, 0], [1, 1]]), "abs(x1)*sign(x2-x1)", 12, 8.4216779810e-01),
        (Uniform(dim=3, scale=pi), ISHIGAMI, 12, 2.6489304290946e-4),
    ],
    ids=lambda value: str(value)[:20],
)
def test_values_that_were_computed_apart(measure, function, degree, expected):
    curve = residual_curve(measure, function, degree)
    assert curve.residuals[-1] == pytest.approx(expected, 1e-9)
    assert curve.errors.max() < 1e-8


@pytest.mark.parametrize(
    ("measure", "law_of_the_sum", "formula"),
    [
        (Exponential(dim=9), Gamma(9, scale=1 / 3), "abs(x - 2.5)"),
        (Poisson(2, dim=16), Poisson(32, scale=1 / 4), "x >= 8"),
        (Laplace(dim=9).moved(0.5), None, "exp(x/4)"),
    ],
)
def test_a_diagonal_ridge_follows_the_law_of_the_sum(measure, law_of_the_sum, formula):
    curve = residual_curve(measure, Expression(formula, **DIAGONAL), 6)
    if law_of_the_sum:
        assert_agrees(curve, residual_curve(law_of_the_sum, formula, 6), "factorisation", 1e-8)
    else:  # E exp(tX) = exp(t/2)/(1 - t²).
        square, mean = (np.exp(t / 2) / (1 - t * t) for t in (1 / 6, 1 / 12))
        assert curve.residuals[0] ** 2 == pytest.approx(square**9 - mean**18, 1e-12)


@pytest.mark.parametrize(
    ("measure", "function", "method"),
    [
        (Product([Gaussian(), Exponential()]), "abs(x1-1)*cos(x2) + sin(x1+x2)", "factorisation"),
        (Linear(covariance=[[2, 1], [1, 1]], loc=0.5), "sign(x1-x2)*abs(x2)", "factorisation"),
        (
            Mixture([Gaussian(dim=2), Gaussian(dim=2, scale=3)], loc=0.2),
            "abs(x1)*(x2>0)",
            "harmonics",
        ),
        (Ball(dim=2), "abs(x1**2+x2**2-0.5)", "radial"),
    ],
)
def test_each_exact_method_agrees_with_quadrature_in_the_plane(measure, function, method):
    curve = residual_curve(measure, function, 4)
    other = residual_curve(measure, Unstructured(Expression(function)), 4)
    assert_agrees(curve, other, method, 1e-8)
    points = measure.sample(20, 0)
    for degree in (2, 4):
        expected = other.polynomial(degree)(points)
        assert curve.polynomial(degree)(points) == pytest.approx(expected, abs=1e-7)


def test_the_fourier_series_gives_the_polynomial_with_that_residual():
    measure, function = (
        Laplace(dim=9).moved(np.arange(9), 1 + np.arange(9) % 2),
        Tanh(direction=[1, -1] * 4 + [0.3]),
    )
    curve = residual_curve(measure, function, 3)
    points = measure.sample(50_000, 0)
    misses = curve.polynomial(3)(points) - function.field(9).evaluate(points)
    assert np.sqrt(np.mean(misses**2)) == pytest.approx(curve.residuals[3], 0.05)


def test_a_rotation_under_a_gaussian_changes_nothing():
    exact = residual_curve(Gaussian(dim=3), Intersection(k=3), 6)
    for seed in range(3):
        curve = residual_curve(
            Gaussian(dim=40), Intersection(k=3, direction="random"), 6, seed=seed
        )
        assert_agrees(curve, exact, "factorisation", 1e-10)


def test_equal_components_are_a_dim():
    curve = residual_curve(Product([Laplace()] * 12), Abs(**DIAGONAL), 4)
    assert_agrees(curve, residual_curve(Laplace(dim=12), Abs(**DIAGONAL), 4), "Fourier", 1e-8)


def test_harmonics_of_three_forms_agree_with_the_gaussians_products():
    mixture = Mixture([Gaussian(dim=9, loc=0.3), Gaussian(dim=9, loc=0.3, scale=1 + 1e-13)])
    exact = residual_curve(Gaussian(dim=9, loc=0.3), Intersection(k=3), 7)
    assert_agrees(residual_curve(mixture, Intersection(k=3), 7), exact, "harmonics", 1e-10)


def test_any_rotation_invariant_law_is_a_problem_in_one_more_variable():
    # On two spheres, polynomials of degree 1 see only E|t| and E t², and degree 2 gains by q.
    measure = Mixture([Sphere(dim=5), Sphere(dim=5, scale=2)])
    curve = residual_curve(measure, Abs(), 2)
    t, weights = np.polynomial.legendre.leggauss(8)
    t, weights = (t + 1) / 2, np.tile(weights * (1 - (t + 1) ** 2 / 4), 2)
    t, radii = np.r_[t, 2 * t], np.repeat([1, 4], 8)
    design = np.sqrt(weights / weights.sum())[:, None] * np.c_[t**0, t**2, radii, t]
    assert curve.residuals[2] ** 2 == pytest.approx(
        np.linalg.lstsq(design[:, :3], design[:, 3])[1][0], 1e-9
    )


def test_a_projection_alone_gives_an_upper_bound():
    class OnlyProjection(Measure):
        is_product = property(lambda self: False)

        def projection(self, direction):
            return Laplace(scale=0.5**0.5)

    curve = residual_curve(OnlyProjection(dim=50), Sign(), 15)
    assert set(curve.statuses) == {"unresolved"}
    assert curve.residuals[15] == pytest.approx(0.5564, abs=1e-4)


def test_a_formula_may_use_the_names_of_the_coordinates():
    measure = Product([Gaussian(), Uniform()], names=["load", "e"])
    curve = residual_curve(measure, "abs(load)*e", 0)
    assert curve.residuals[0] ** 2 == pytest.approx(1 / 3, 1e-12)
    with pytest.raises(ValueError, match="did you mean load"):
        residual_curve(measure, "laod*e", 0)


@pytest.mark.parametrize(
    "formula",
    ["x1/3+x2/3+x3/3>=4", "0.1*x1+0.1*x2+0.1*x3>=1.2", "x1/sqrt(3)+(x2+x3)/sqrt(3)>=4*sqrt(3)"],
)
def test_ties_on_dice_are_decided(formula):
    dice = np.array(list(product(range(1, 7), repeat=3)), dtype=float)
    curve = residual_curve(Discrete(range(1, 7), dim=3), formula, 1)
    assert curve.residuals[1] == pytest.approx(
        least_squares(dice, dice.sum(axis=1) >= 12, 1), 1e-12
    )


def test_ties_on_the_line_are_decided_or_declared():
    exact = residual_curve(Poisson(3), "x > 3", 6)
    assert_agrees(residual_curve(Poisson(3), "0.1*x > 0.3", 6), exact, "", 1e-10)
    assert_agrees(residual_curve(Poisson(3, scale=0.1), "x > 0.3", 6), exact, "", 1e-10)
    undecided = residual_curve(Discrete(range(1, 7), dim=2), "log(x1)+log(x2) >= log(6)", 1)
    assert "cannot be decided" in undecided.messages[0]


def test_a_smooth_callable_needs_few_values_and_a_narrow_ridge_is_still_seen():
    def ishigami(x):
        return np.sin(x[:, 0]) * (1 + 0.1 * x[:, 2] ** 4) + 7 * np.sin(x[:, 1]) ** 2

    curve = residual_curve(Uniform(dim=3, scale=pi), ishigami, 12)
    assert curve.residuals[12] == pytest.approx(2.6489304290946e-4, 1e-9)
    assert curve.evaluations < 100_000
    narrow = residual_curve(Uniform(dim=2), "sin(x1*x2) + sech(1e5*(x1 + 0.7*x2 - 0.1))", 2)
    assert narrow.methods[2] == "nested quadrature"


@pytest.mark.parametrize("dimension", [1, 2])
def test_holdout_errors_are_those_of_leaving_each_row_out(dimension):
    rng = np.random.default_rng(dimension)
    points = rng.normal(size=(12, dimension))[[0, 1, *range(12)]]
    labels = np.sin(points.sum(axis=1)) + 0.1 * rng.normal(size=14)
    holdout = residual_curve(Empirical(points), labels, 11).holdout_residuals
    for degree in range(3):
        chosen = [
            c for k in range(degree + 1) for c in combinations_with_replacement(range(dimension), k)
        ]
        design = np.column_stack([points[:, list(c)].prod(axis=1) for c in chosen])
        fits = [
            np.linalg.lstsq(np.delete(design, i, 0), np.delete(labels, i))[0] for i in range(14)
        ]
        misses = np.einsum("ij,ij->i", design, fits) - labels
        assert holdout[degree] == pytest.approx(np.sqrt(np.mean(misses**2)), 1e-9)
    assert np.isnan(holdout[11])


@pytest.mark.parametrize(
    ("measure", "function", "method"),
    [
        (Beta(4, 6, dim=3, scale=4, loc=-1), Tanh(direction=[1, -2, 2]), "Fourier"),
        (Uniform(dim=3), Expression("sin(2*x1)*exp(x2-x3) + x3**5"), "factorisation"),
        (Mixture([Gaussian(dim=3), Gaussian(dim=3, scale=0.5)]), Cos(2), "harmonics"),
    ],
)
def test_exact_methods_agree_with_quadrature_in_three_dimensions(measure, function, method):
    other = residual_curve(measure, Unstructured(function), 4)
    assert_agrees(residual_curve(measure, function, 4), other, method, 1e-8)
