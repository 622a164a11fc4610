"""The witness of a fit in L¹, and the bounds and laws of a sandwich, against other integrals."""

import itertools
import math
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import chebyshev, hermite_e, legendre
from scipy import optimize, stats

from harness import best_polynomial, certify, l1_regression, residual_curve, sandwich
from harness import functions as F
from harness import measures as M

NODES, WEIGHTS = legendre.leggauss(24)
FUNCTIONS = {
    "sign(x-0.3)": lambda x: np.sign(x - 0.3),
    "abs(x-0.3)": lambda x: np.abs(x - 0.3),
    "relu(x-0.3)": lambda x: np.maximum(x - 0.3, 0),
    "tanh(x)": np.tanh,
}
# Each with its density, where that lives, and its atoms.
LAWS = [
    (M.Gaussian(loc=1, scale=0.5), stats.norm(1, 0.5).pdf, (-6, 8), {}),
    (M.Uniform(low=-1, high=2), stats.uniform(-1, 3).pdf, (-1, 2), {}),
    (M.Exponential(), stats.expon().pdf, (0, 80), {}),
    (
        M.Mixture([M.Gaussian(), M.Uniform(low=-1, high=2)]),
        lambda x: (stats.norm.pdf(x) + stats.uniform(-1, 3).pdf(x)) / 2,
        (-14, 14),
        {},
    ),
    (
        M.Mixture([M.Gaussian(), M.Discrete([0.3, 1.0])]),
        lambda x: stats.norm.pdf(x) / 2,
        (-14, 14),
        {0.3: 0.25, 1.0: 0.25},
    ),
    (M.Poisson(2), np.zeros_like, (0, 1), {k: stats.poisson(2).pmf(k) for k in range(50)}),
]


def rule(density, ends, atoms, cuts=()):
    inner = np.clip([*cuts, -1, 0.3, 2], *ends)
    edges = np.union1d(np.linspace(*ends, 81), inner)
    halves = np.diff(edges)[:, None] / 2
    x = (edges[:-1, None] + halves * (1 + NODES)).ravel()
    weights = (halves * WEIGHTS).ravel() * density(x)
    return np.r_[x, [*atoms]], np.r_[weights, [*atoms.values()]]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.sampled_from(LAWS), st.sampled_from(sorted(FUNCTIONS)), st.integers(0, 6))
def test_a_witness_is_bounded_orthogonal_and_attains_the_residual(law, formula, degree):
    fit = best_polynomial(law[0], formula, degree, norm="l1")
    x, weights = rule(*law[1:], fit.witness.edges)
    s, powers = fit.witness(x), np.vander(x, degree + 1)
    assert np.abs(s).max() <= 1
    assert np.all(np.abs((weights * s) @ powers) <= 1e-9 * weights @ np.abs(powers))
    attained = (weights * s) @ FUNCTIONS[formula](x)
    assert attained == pytest.approx(fit.residual, rel=1.1 * fit.error, abs=1e-13)


def test_the_gaussian_halfspace_has_the_witness_of_the_closed_form():
    witness, edge = best_polynomial(M.Gaussian(), "sign", 2, norm="l1").witness, math.log(4) ** 0.5
    assert witness.edges == pytest.approx([-edge, 0, edge], abs=1e-12)
    assert witness(np.array([-50, -1, 1, 50])).tolist() == [1, -1, 1, -1]


@pytest.mark.parametrize("degree", [3, 7, 19])
def test_the_polynomial_interpolates_at_markovs_points(degree):
    """For |x| on [-1, 1] and an odd degree D, those are the zeros of U_{D+1}."""
    nodes = np.cos(np.pi * np.arange(1, degree + 2) / (degree + 2))
    fit, x = best_polynomial(M.Uniform(), "abs", degree, norm="l1"), np.linspace(-1, 1, 101)
    exact = chebyshev.chebval(x, chebyshev.chebfit(nodes, np.abs(nodes), degree))
    assert fit.polynomial(x) == pytest.approx(exact, abs=1e-12)
    assert fit.witness.edges == pytest.approx(nodes[::-1], abs=1e-12)


def test_a_pole_of_the_density_leaves_the_witness_a_sign():
    witness = best_polynomial(M.Beta(0.5, 0.5), "tanh", 2, norm="l1").witness
    assert witness.edges == pytest.approx((1 - np.cos(np.pi * np.array([1, 3, 5]) / 6)) / 2)


def test_each_degree_of_a_curve_keeps_its_own_witness():
    """The residual of degree 0 is that of degree 1 for |x|, whose witness must do more."""
    curve = residual_curve(M.Uniform(low=-1, high=1), "x>=0.9", 3, norm="l1")
    for degree in range(4):
        witness = pickle.loads(pickle.dumps(curve.fit(degree))).witness
        x, weights = rule(stats.uniform(-1, 2).pdf, (-1, 1), {}, witness.edges)
        assert np.abs((weights * witness(x)) @ np.vander(x, degree + 1)).max() < 1e-9


def test_the_witness_of_a_ridge_takes_points_and_is_a_function_for_any_task():
    measure, edge = M.Gaussian(dim=2), math.log(4) ** 0.5
    witness = best_polynomial(measure, F.Sign(direction=[3, -4]), 2, norm="l1").witness
    points = measure.sample(1000, 0)
    t = points @ [0.6, -0.8]
    assert witness(points).tolist() == (np.sign(t) * np.sign(edge - np.abs(t))).tolist()
    assert residual_curve(measure, witness, 2).residuals == pytest.approx(1, rel=1e-10)


@pytest.mark.parametrize("dimension", [1, 3])
def test_labels_have_a_witness_for_each_row(dimension):
    rng = np.random.default_rng(dimension)
    points, labels = rng.integers(0, 6, (200, dimension)), rng.standard_normal(200)
    fit = best_polynomial(M.Empirical(points), labels, 1, norm="l1")
    features = np.c_[np.ones(200), points]
    for s in (fit.witness.values, l1_regression(features, labels).dual):
        assert np.abs(s).max() <= 1
        assert np.abs(s @ features).max() < 1e-9
        assert s @ labels / 200 == pytest.approx(fit.residual, rel=1e-8)
    assert np.abs(fit.witness(points).ravel() @ features).max() < 1e-9


def test_only_a_fit_in_l1_has_a_witness_and_a_polynomials_is_zero():
    assert best_polynomial(M.Uniform(), "abs", 2, norm="max").witness is None
    assert best_polynomial(M.StudentT(2.5), "abs", 3, norm="l1").witness is None
    assert best_polynomial(M.Uniform(), "x**2", 2, norm="l1").witness(np.ones(2)).tolist() == [0, 0]


@pytest.mark.parametrize("t", [0.5, 2, 30])
def test_two_moments_give_cantellis_inequality_and_its_two_points(t):
    pair = sandwich(M.Gaussian(), f"x >= {t}", 2)
    assert 0 <= pair.high - 1 / (1 + t**2) <= pair.range_error < 1e-8
    assert 0 <= -pair.low <= pair.range_error
    assert pair.measures[1].points == pytest.approx([-1 / t, t], rel=1e-7)


def test_gausss_rule_attains_both_bounds_on_the_sign():
    """Chebyshev, Markov and Stieltjes: its middle point lies just to either side of the jump."""
    pair, (nodes, weights) = sandwich(M.Gaussian(), "sign", 8), hermite_e.hermegauss(5)
    assert (pair.low, pair.high) == pytest.approx((-8 / 15, 8 / 15), abs=pair.range_error)
    for law, side in zip(pair.measures, (-1, 1), strict=True):
        assert law.points == pytest.approx(nodes, abs=1e-7)
        assert law.weights == pytest.approx(weights / weights.sum(), rel=1e-7)
        assert np.sign(law.points[2]) == side


@settings(max_examples=30, deadline=None, derandomize=True)
@given(st.sampled_from(LAWS), st.sampled_from(sorted(FUNCTIONS)), st.integers(2, 6))
def test_the_laws_have_the_moments_and_attain_the_bounds(law, formula, degree):
    pair, (x, weights), f = sandwich(law[0], formula, degree), rule(*law[1:]), FUNCTIONS[formula]
    assert pair.low <= weights @ f(x) <= pair.high
    assert pair.high - pair.low == pytest.approx(pair.width, abs=pair.range_error)
    powers = np.vander(x, degree + 1)
    for extremal, bound in zip(pair.measures, (pair.low, pair.high), strict=True):
        points, masses = np.array(extremal.points), np.array(extremal.weights)
        misses = masses @ np.vander(points, degree + 1) - weights @ powers
        assert np.all(np.abs(misses) <= 1e-7 * weights @ np.abs(powers))
        assert masses @ f(points) == pytest.approx(bound, abs=1e-7 * pair.width + pair.range_error)


def test_an_extremal_law_is_a_measure_like_any_other():
    law = sandwich(M.Laplace(), "relu", 4).measures[1]
    assert certify(law, 4).upper == pytest.approx(24, rel=1e-6)
    assert residual_curve(law, "x**2", 0).residuals[0] == pytest.approx(20**0.5, rel=1e-6)


def test_on_a_grid_the_bounds_are_those_of_the_moment_program():
    coin = M.Discrete([0, 1, 3], [1, 2, 3], dim=2)
    pair = sandwich(coin, "abs(x1-2*x2)", 2)
    points = np.array(list(itertools.product([0, 1, 3], repeat=2)), float)
    weights = np.outer([1, 2, 3], [1, 2, 3]).ravel() / 36

    def moments(z):
        return np.c_[z[:, :1] ** 0, z, z**2, z.prod(axis=1)].T

    values, wanted = np.abs(points @ [1, -2]), moments(points) @ weights
    for law, bound, sign in zip(pair.measures, (pair.low, pair.high), (1, -1), strict=True):
        best = sign * optimize.linprog(sign * values, A_eq=moments(points), b_eq=wanted).fun
        assert bound == pytest.approx(best, abs=pair.range_error)
        masses = law.point_masses()
        assert moments(masses.points) @ masses.weights == pytest.approx(wanted, rel=1e-7)
        assert residual_curve(law, "x1", 0).residuals[0] == pytest.approx(53**0.5 / 6, rel=1e-7)


@pytest.mark.parametrize(
    ("measure", "formula", "mean"),
    [
        (M.Laplace(loc=1), "x**2", 3),
        (M.Discrete([0, 1], [1, 3], dim=2), "abs(x1-x2)", 0.375),
    ],
)
def test_a_polynomial_has_its_own_mean_for_both_bounds(measure, formula, mean):
    pair = sandwich(measure, formula, 2)
    assert pair.low <= mean <= pair.high <= pair.low + 1.01 * pair.range_error
    assert pair.range_error < 1e-10


def test_points_beyond_doubles_are_not_made_up():
    pair = sandwich(M.Gaussian(loc=1e10), "x > 1e10 + 1", 5)
    assert (pair.status, pair.measures) == ("ok", None)
    assert "no measures" in pair.message
    assert pair.low < stats.norm.sf(1) < pair.high


@pytest.mark.parametrize(("scale", "formula", "degree"), [(1e-3, "tanh", 1), (1, "relu", 3)])
def test_far_points_leave_an_odd_moment_right_in_exact_arithmetic(scale, formula, degree):
    for law in sandwich(M.Gaussian(scale=scale), formula, degree).measures:
        pairs = zip(law.weights, law.points, strict=True)
        assert (
            abs(sum(Fraction(w) * Fraction(x) ** degree for w, x in pairs)) < 1e-6 * scale**degree
        )
