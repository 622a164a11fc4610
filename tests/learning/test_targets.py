"""The planted functions: their values, and their residuals against closed forms."""

from math import exp, factorial, pi, sqrt

import numpy as np
import pytest

from harness import functions, measures, residual_curve


@pytest.mark.parametrize("direction", ["axis", "random"])
@pytest.mark.parametrize("k", [1, 2, 5])
def test_parity_is_orthogonal_to_every_lower_degree(k, direction):
    parity = functions.Parity(k=k, direction=direction)
    curve = residual_curve(measures.Rademacher(dim=200), parity, 6)
    assert curve.residuals == pytest.approx([1] * k + [0] * (7 - k), abs=1e-12)


def test_clwe_explains_the_variance_of_its_series():
    gamma, beta = 0.6, 0.1
    function = functions.CLWE(gamma=gamma, beta=beta, direction="random")
    squares = residual_curve(measures.Gaussian(dim=30), function, 20).residuals ** 2
    omega = 2 * pi * gamma
    terms = [omega ** (2 * j) / factorial(j) for j in range(2, 21, 2)]
    explained = exp(-4 * (pi * beta) ** 2 - omega**2) * np.cumsum(terms)
    assert squares[0] - squares[2::2] == pytest.approx(explained, rel=1e-8)


@pytest.mark.parametrize("planted", [True, False])
def test_clwe_labels_have_their_stated_mean_and_variance(planted):
    function, x = functions.CLWE(beta=0.1, planted=planted), np.full(200_000, 0.3)
    labels = function.draw(x, np.random.default_rng(0))
    assert labels.mean() == pytest.approx(function(x)[0], abs=0.005)
    assert labels.var() == pytest.approx(function.variance(x)[0], abs=0.005)


def test_an_orthant_has_its_hermite_coefficients():
    curve = residual_curve(measures.Gaussian(dim=9), functions.Intersection(k=2), 1)
    assert curve.residuals**2 == pytest.approx([3 / 4, 3 / 4 - 1 / pi])


@pytest.mark.parametrize("dimension", [1, 2])
@pytest.mark.parametrize("width", [1, 5])
def test_a_relu_network_has_the_residual_of_the_arc_cosine_kernel(dimension, width):
    network = functions.Network(activation=functions.ReLU(), width=width)
    weights = network.weights(dimension, seed=3)
    cosines = np.clip(weights @ weights.T, -1, 1)
    kernel = (np.sqrt(1 - cosines**2) + (pi - np.arccos(cosines)) * cosines) / (2 * pi)
    expected = sqrt(np.mean(kernel - 1 / (2 * pi) - cosines / 4))
    curve = residual_curve(measures.Gaussian(dim=dimension), network, 1, seed=3)
    assert curve.residuals[1] == pytest.approx(expected, rel=1e-8)


def test_a_network_on_the_line_keeps_its_activations_narrow_bend():
    # gelu(-x) = gelu(x) - x, so a mean of both signs has the residuals of gelu from degree 1.
    wide, network = measures.Laplace(scale=500), functions.Network(functions.GELU(), 5)
    assert 0 < np.mean(network.weights(1) > 0) < 1
    assert residual_curve(wide, network, 2).residuals[2] == pytest.approx(111.804066, abs=1e-6)


@pytest.mark.parametrize("direction", ["axis", "diagonal", "random"])
def test_an_intersections_forms_are_orthonormal(direction):
    forms = functions.Intersection(k=3, direction=direction).forms(300)
    assert forms @ forms.T == pytest.approx(np.eye(3))


@pytest.mark.parametrize("function", [functions.Parity(k=2), functions.Intersection(k=3)])
def test_the_smoothed_concept_is_the_mean_over_perturbations(function):
    point = np.array([[0.3, -0.2, 0.9, 5]])
    moved = np.random.default_rng(0).normal(point, 0.7, (200_000, 4))
    expected = function.field(4).evaluate(moved).mean()
    assert function.smoothed(0.7, 4).evaluate(point) == pytest.approx(expected, abs=0.007)


def test_too_few_dimensions_are_refused():
    with pytest.raises(ValueError, match=r"measure\.dim=3"):
        functions.Parity(k=3).field(2)
