"""Networks under a Gaussian, against quadrature on the circle and closed forms."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.polynomial import hermite_e, legendre

from harness import functions as F
from harness import measures as M
from harness import residual_curve
from harness.approximation import OutOfReachError
from harness.quadrature.axis import AxisRule


def least_squares(points, weights, values, degree):
    x, y = points.T
    powers = [x**i * y**j for i in range(degree + 1) for j in range(degree + 1 - i)]
    roots = np.sqrt(weights)
    return math.sqrt(np.linalg.lstsq((roots * powers).T, roots * values)[1][0])


def polar_rule(normals):
    """Under the standard Gaussian in the plane, with panels that end at each neuron's kink."""
    nodes, weights = legendre.leggauss(30)
    kinks = np.arctan2(normals[:, 1], normals[:, 0])[:, None] + [np.pi / 2, -np.pi / 2]
    edges = np.union1d(kinks % (2 * np.pi), np.linspace(0, 2 * np.pi, 9))
    halves = np.diff(edges)[:, None] / 2
    angles, radii = (edges[:-1, None] + halves * (1 + nodes)).ravel(), legendre.leggauss(80)
    r = 7 * (1 + radii[0])
    masses = np.outer(7 * radii[1] * r * np.exp(-(r**2) / 2), halves * weights) / (2 * np.pi)
    points = r[:, None, None] * np.c_[np.cos(angles), np.sin(angles)]
    return points.reshape(-1, 2), masses.ravel()


@settings(max_examples=8, deadline=None, derandomize=True)
@given(st.integers(3, 20), st.sampled_from([1, 2.5]), st.sampled_from([1, 0.2]), st.integers(0, 99))
def test_a_relu_network_in_the_plane(width, first, second, seed):
    network, scales = F.Network(F.ReLU(), width), np.array([first, second])
    curve = residual_curve(M.Gaussian(scale=scales.tolist(), dim=2), network, 4, seed=seed)
    normals = network.weights(2, seed) * scales
    points, weights = polar_rule(normals)
    values = np.maximum(points @ normals.T, 0).mean(axis=1)
    exact = [least_squares(points, weights, values, degree) for degree in range(5)]
    assert curve.residuals == pytest.approx(exact, rel=1e-10)
    assert curve.errors.max() < 1e-9
    attained = weights @ (values - curve.polynomial()(points * scales)) ** 2
    assert attained**0.5 == pytest.approx(exact[-1], rel=1e-10)


def test_a_smooth_network_under_a_shifted_gaussian():
    network, (nodes, weights) = F.Network(F.Tanh(), 12), hermite_e.hermegauss(120)
    curve = residual_curve(M.Gaussian(loc=0.4, scale=0.7, dim=2), network, 5)
    points = 0.4 + 0.7 * np.array(np.meshgrid(nodes, nodes)).reshape(2, -1).T
    values = np.tanh(points @ network.weights(2).T).mean(axis=1)
    exact = least_squares(points, np.outer(weights, weights).ravel() / (2 * np.pi), values, 5)
    assert curve.residuals[5] == pytest.approx(exact, rel=1e-9)
    assert curve.methods[5] == "Hermite series"


@pytest.mark.parametrize(("dimension", "width"), [(10, 16), (200, 16), (30, 500)])
def test_a_wide_relu_network_has_the_arc_cosine_kernels_residuals(dimension, width):
    network = F.Network(F.ReLU(), width)
    rho = np.clip(network.weights(dimension) @ network.weights(dimension).T, -1, 1)
    kernel = (np.sqrt(1 - rho**2) + (np.pi - np.arccos(rho)) * rho) / (2 * np.pi)
    left = kernel - 1 / (2 * np.pi) - rho / 4 - rho**2 / (4 * np.pi)
    curve = residual_curve(M.Gaussian(dim=dimension), network, 2)
    assert curve.residuals[2] == pytest.approx(left.mean() ** 0.5, rel=1e-9)
    points = M.Gaussian(dim=dimension).sample(5000, 1)
    gaps = network.field(dimension).evaluate(points) - curve.polynomial()(points)
    assert np.mean(gaps**2) == pytest.approx(left.mean(), rel=0.15)


def test_slow_series_of_nearly_parallel_signs_state_an_error_that_holds():
    """Sheppard's formula gives E sign(s)·sign(t) = (2/π)·arcsin ρ."""
    network = F.Network(F.Sign(), 40)
    rho = np.clip(network.weights(3) @ network.weights(3).T, -1, 1)
    np.fill_diagonal(rho, 1)
    exact = np.sqrt(2 / np.pi * np.mean(np.arcsin(rho) - rho))
    curve = residual_curve(M.Gaussian(dim=3), network, 1)
    assert curve.residuals[1] == pytest.approx(exact, rel=curve.errors[1])


def test_two_close_signs_need_the_longest_series():
    curve = residual_curve(M.Gaussian(dim=2), "sign(x1)+sign(x1+0.28*x2)", 0)
    exact = math.sqrt(2 + 4 / math.pi * math.asin(1.0784**-0.5))
    assert curve.residuals[0] == pytest.approx(exact, rel=curve.errors[0])


def test_a_rule_whose_weights_underflow_is_refused():
    with np.errstate(all="ignore"), pytest.raises(OutOfReachError, match="underflow"):
        AxisRule(M.Gaussian(), 750)


def test_neurons_far_from_the_size_of_one():
    """E exp(a·s + a·t) = exp(a²·(1 + ρ)), so only each neuron's own square counts."""
    huge = residual_curve(M.Gaussian(dim=4, scale=17), F.Network(F.Exp(), 6), 1)
    assert huge.residuals[1] == pytest.approx(math.exp(17**2) / 6**0.5, rel=1e-6)
    far = F.Expression("relu(x-45)")
    tiny = residual_curve(M.Gaussian(dim=40), F.Network(far, 5), 1)
    alone = residual_curve(M.Gaussian(), far, 1)
    assert tiny.residuals[1] == pytest.approx(alone.residuals[1] / 5**0.5, rel=1e-6, abs=0)
