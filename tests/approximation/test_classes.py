"""Worst cases over classes, against closed forms and plain searches."""

import numpy as np
import pytest
from scipy import optimize, special

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.functions.members import Kink, Sawtooth
from harness.theory import bound_curve

N = np.arange(1, 34)


@pytest.mark.parametrize(
    ("measure", "omega", "expected"),
    [
        (m.Sech(), 0.3, np.tanh(0.3) ** N),
        (m.Sech(loc=1e6, scale=2), 1, np.tanh(2) ** N),
        (m.Gaussian(dim=7), 2, np.sqrt(special.gammainc(N, 4))),
        (m.Exponential(), 1, 2 ** (-N / 2)),
    ],
)
def test_bandlimited_is_the_exact_envelope(measure, omega, expected):
    function = f.Bandlimited(omega, direction="random")
    curve = residual_curve(measure, function, 32)
    assert curve.residuals == pytest.approx(expected, rel=1e-9, abs=0)
    assert curve.members[-1] == f"exp(i*{omega}*x)"
    assert set(bound_curve(measure, function, 32).violations(curve)) == {False}


def test_the_worst_frequency_can_lie_inside_the_band():
    # Under ±1 the wave is |sin ξ| away from a constant, and on the integers ξ = 2π is a constant.
    signs = residual_curve(m.Rademacher(), f.Bandlimited(3), 1)
    assert signs.residuals == pytest.approx([1, 0], abs=1e-6)
    lattice = residual_curve(m.Poisson(), f.Bandlimited(2 * np.pi), 6)
    alternating = residual_curve(m.Poisson(), f.Cos(np.pi), 6)
    assert lattice.residuals == pytest.approx(alternating.residuals, rel=2e-6)
    assert lattice.members[-1].startswith("exp(i*3.14")


def hermite_residual(threshold, sigma, degree):
    """The coefficients of a smoothed step are Hermite functions of the threshold."""
    variance = 1 + sigma**2
    y = threshold / np.sqrt(variance)
    before, current, total = 0.0, np.exp(-y * y / 2) / np.sqrt(2 * np.pi), 0.0
    for n in range(1, 600):
        total += (n > degree) * 4 * current**2 / n * variance**-n
        before, current = current, (y * current - np.sqrt(n - 1) * before) / np.sqrt(n)
    return np.sqrt(total)


@pytest.mark.parametrize(("sigma", "degree"), [(0.3, 11), (3.0, 15)])
def test_the_worst_threshold_under_the_gaussian(sigma, degree):
    curve = residual_curve(m.Gaussian(loc=2), f.SmoothedHalfspaces(sigma), degree)
    grid = np.linspace(0, 8, 801)
    for k in (0, 1, 6, degree):
        near = grid[np.argmax(hermite_residual(grid, sigma, k))]
        best = optimize.minimize_scalar(
            lambda t, k=k: -np.log(hermite_residual(t, sigma, k)),
            bounds=(near - 0.02, near + 0.02),
            method="bounded",
        )
        assert curve.errors[k] < 1e-5
        assert curve.residuals[k] == pytest.approx(
            np.exp(-best.fun), rel=curve.errors[k] + 1e-9, abs=0
        )
        assert float(curve.members[k].split()[1]) == pytest.approx(2 + abs(best.x), abs=0.01)


def test_no_threshold_beats_the_worst_under_a_lopsided_mixture():
    measure = m.Mixture([m.Uniform(scale=0.1), m.Exponential(loc=30)], [0.99, 0.01])
    worst = residual_curve(measure, f.SmoothedHalfspaces(0.2), 8)
    for threshold in np.r_[np.linspace(-0.6, 0.6, 13), 15, np.linspace(29.5, 34, 19)]:
        member = f.Expression(f"erf((x - {threshold})/(0.2*sqrt(2)))")
        found = residual_curve(measure, member, 8, "double").residuals
        assert np.all(found <= worst.residuals * (1 + worst.errors))


@pytest.mark.parametrize("k", [1, 2, 5])
def test_members_have_a_kth_derivative_of_size_one(k):
    step, x = 0.1, np.arange(-40, 41) * 0.1
    for member in (Kink(k=k, at=0.3), Sawtooth(k=k, origin=0.1, width=0.7, first=-3, last=2)):
        assert np.abs(np.diff(member(x), k)).max() / step**k == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("measure", [m.Gaussian(), m.Uniform(scale=3, loc=1), m.Laplace()])
@pytest.mark.parametrize("function", [f.Lipschitz(), f.Smooth(3)])
def test_a_family_lies_between_a_member_and_jacksons_bound(measure, function):
    k = function.order
    curve, bounds = residual_curve(measure, function, 32), bound_curve(measure, function, 32)
    kink = f.Expression(
        f"abs(x - {measure.loc})*(x - {measure.loc})**{k - 1}/{special.factorial(k)}"
    )
    assert np.all(curve.residuals >= residual_curve(measure, kink, 32).residuals * (1 - 1e-9))
    assert 0 < bounds.log10_bounds[-1] - curve.log10_residuals[-1] < 1.5
    assert bounds.names[-1].startswith("J")
    assert curve.members[-1].startswith("sawtooth")
    assert residual_curve(measure, function, 8).residuals == pytest.approx(curve.residuals[:9])


def test_a_class_outside_l2_is_undefined_and_bad_input_is_refused():
    assert set(residual_curve(m.StudentT(5), f.Smooth(3), 2).statuses) == {"undefined"}
    assert residual_curve(m.StudentT(5), f.Lipschitz(), 3).statuses[2:] == ["ok", "undefined"]
    with pytest.raises(ValueError, match="axis of a product"):
        residual_curve(m.Laplace(dim=3), f.Lipschitz(direction="diagonal"), 4)
    with pytest.raises(ValueError, match="0 to 512"):
        residual_curve(m.Laplace(), f.Lipschitz(), 513)
