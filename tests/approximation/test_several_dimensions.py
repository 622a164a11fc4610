"""Each method in several dimensions, against another that applies to the same problem."""

from itertools import combinations_with_replacement, product
from math import comb, pi

import numpy as np
import pytest

from harness import residual_curve
from harness.functions import Abs, Cos, Expression, ReLU, Sign, Tanh
from harness.measures import (
    Ball,
    Beta,
    Empirical,
    Exponential,
    Freud,
    Gaussian,
    Laplace,
    Mixture,
    Poisson,
    Rademacher,
    Sphere,
    StudentT,
    Uniform,
)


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
    curve = residual_curve(measure, Expression(formula), 8)
    assert_agrees(curve, residual_curve(line, function, 8), "nested quadrature", 1e-8)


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
    assert_agrees(residual_curve(measure, Expression("cos((x1+x2)/sqrt(2))"), 8), exact, "", 1e-8)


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
        (Laplace(dim=4), "cos((x1+x2+x3+x4)/2)", Cos(direction="diagonal")),
        (Ball(dim=4), "abs(x1+x2+x3+x4)/2", Abs()),
    ],
)
def test_monte_carlos_interval_holds_the_truth(measure, formula, function):
    curve = residual_curve(measure, Expression(formula), 2)
    assert_agrees(curve, residual_curve(measure, function, 2), "Monte Carlo", 0.02)


def test_what_is_outside_l2_in_the_plane_gets_no_number():
    assert residual_curve(StudentT(5, dim=2), Expression("x1**3*x2"), 1).statuses[0] == "undefined"
    assert residual_curve(Gaussian(dim=2), Expression("exp(x1*x2)"), 1).text(0) == ""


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
