"""Worst cases in several dimensions: over every direction, and over several forms."""

import numpy as np
import pytest
from scipy import special

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.theory import bound_curve


def attained(measure, curve):
    """The member's residual by the engines for single functions, over the low end."""
    own = residual_curve(measure, curve.worst_member(), curve.degree, "double")
    return own.residuals[-1] / curve.residual_low[-1]


@pytest.mark.parametrize(
    ("measure", "line"),
    [
        (m.Gaussian(dim=50, loc=3), m.Gaussian()),
        (m.Gaussian(scale=[1, 2, 0.5], loc=[1, 2, 3]), m.Gaussian(scale=2)),
        (m.Linear(m.Gaussian(dim=2), [[1, 1], [1, 1]]), m.Gaussian(scale=2)),
        (m.Sphere(dim=3), m.Uniform()),  # Archimedes
    ],
)
def test_a_round_law_reduces_to_its_widest_line(measure, line):
    curve, on_line = (residual_curve(each, f.Lipschitz(), 4) for each in (measure, line))
    assert curve.residual_low == pytest.approx(on_line.residual_low, rel=2e-3)
    assert curve.residual_high == pytest.approx(on_line.residual_high, rel=2e-3)
    assert attained(measure, curve) == pytest.approx(1, rel=1e-9)


@pytest.mark.parametrize(
    ("measure", "function"),
    [
        (m.Elliptical(dim=2), f.Halfspaces()),
        (m.Elliptical(dim=30, loc=2), f.Concepts()),
        (m.Elliptical(m.Discrete([0.5, 4.0]), dim=5), f.RKHS()),
        (m.Linear(m.Elliptical(dim=2), [[2, 0], [1, 1]]), f.Lipschitz()),
    ],
)
def test_under_an_elliptical_law_the_other_coordinates_help(measure, function):
    curve = residual_curve(measure, function, 5)
    assert set(curve.statuses) == {"ok"}
    assert attained(measure, curve) == pytest.approx(1, rel=1e-5)
    assert True not in bound_curve(measure, function, 5).violations(curve)


def test_the_cube_hides_its_worst_halfspace_from_the_axes():
    cube, function = m.Rademacher(dim=100), f.SmoothedHalfspaces(0.5)
    curve = residual_curve(cube, function, 16)
    assert 0.0169 < curve.residual_low[16] < curve.residual_high[16]
    assert curve.statuses[16] == "unresolved"
    assert curve.residuals[16] == pytest.approx(
        10 ** bound_curve(cube, function, 16).log10_bounds[16]
    )
    assert attained(cube, curve) == pytest.approx(1, rel=1e-9)
    along_axis = residual_curve(cube, f.SmoothedHalfspaces(0.5, direction="axis"), 16)
    assert along_axis.residuals[16] == 0


@pytest.mark.parametrize(
    "measure",
    [
        m.Uniform(dim=8),
        m.Product([m.Laplace(), m.Discrete([0, 1, 5])]),
        m.Empirical(np.random.default_rng(0).normal(size=(200, 2)) @ [[2, 1], [0, 0.3]]),
    ],
)
def test_no_direction_exceeds_the_high_end_or_the_bound(measure):
    function, rng = f.SmoothedHalfspaces(0.5), np.random.default_rng(0)
    curve, bounds = residual_curve(measure, function, 3), bound_curve(measure, function, 3)
    assert attained(measure, curve) == pytest.approx(1, rel=1e-5)
    assert np.all(curve.residual_high <= 10**bounds.log10_bounds * (1 + 1e-12))
    for u in rng.standard_normal((4, measure.dimension)):
        member = f.SmoothedSign(0.5, direction=u.tolist())
        assert np.all(residual_curve(measure, member, 3).residuals <= 1.02 * curve.residual_low)


def test_a_given_direction_under_data_is_bracketed_by_its_projection():
    rows = np.random.default_rng(1).uniform(-1, 1, (3000, 2))
    curve = residual_curve(m.Empirical(rows), f.Lipschitz(direction="axis"), 3)
    assert set(curve.statuses) == {"ok"}
    assert attained(m.Empirical(rows), curve) == pytest.approx(1, rel=1e-9)


def test_more_forms_are_never_easier_and_mehlers_bound_has_no_k():
    gaussian, n = m.Gaussian(dim=6), np.arange(1, 7)
    curves = [residual_curve(gaussian, f.Concepts(k=k), 5) for k in (1, 2, 6)]
    assert np.all(np.diff([curve.residual_low for curve in curves], axis=0) >= 0)
    assert set(curves[1].statuses) == {"ok"}
    assert curves[1].residual_low[0] <= 3**-0.5 <= curves[1].residual_high[0]  # Borell, for any k
    assert attained(gaussian, curves[1]) == pytest.approx(1, rel=1e-6)
    assert curves[2].residual_high == pytest.approx(2 ** (-n / 2))
    assert bound_curve(gaussian, f.Concepts(k=6), 5).names[5] == "M"


@pytest.mark.parametrize("k", [2, 4])
def test_on_a_cube_the_parity_is_the_worst_concept_of_the_last_degree(k):
    curve = residual_curve(m.Rademacher(dim=k), f.Concepts(0.5, k), k)
    parity = special.erf(2**0.5) ** k
    assert parity * (1 - 1e-4) < curve.residual_low[k - 1] <= parity <= curve.residual_high[k - 1]
    assert (curve.residuals[k], curve.methods[k]) == (0, "exact zero")


def test_two_forms_of_a_product_with_unlike_coordinates():
    measure = m.Product([m.Exponential(loc=4), m.Uniform(scale=2)])
    curve = residual_curve(measure, f.Concepts(0.7, 2), 3)
    assert set(curve.statuses) == {"ok"}
    assert attained(measure, curve) == pytest.approx(1, rel=1e-5)
    turned = f.Expression("erf((x1 - 5 + x2)/1.4)*erf((x1 - 5 - x2)/1.4)")
    assert np.all(residual_curve(measure, turned, 3).residuals <= curve.residual_high)


def test_under_laplace_many_forms_are_worse_than_any_one():
    measure = m.Laplace(dim=256, unit_variance=True)
    many = residual_curve(measure, f.Concepts(k=256, direction="axis"), 2)
    one = residual_curve(measure, f.Concepts(direction="axis"), 2)
    assert many.residual_low[2] > 1.1 * one.residual_high[2]
    assert many.members[2].startswith("an intersection of 256")
