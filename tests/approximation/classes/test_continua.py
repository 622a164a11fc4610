"""Worst cases over one parameter, against closed forms and plain searches."""

import itertools

import numpy as np
import pytest
from scipy import optimize, special

from harness import functions as f
from harness import measures as m
from harness import residual_curve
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
    assert curve.members[-1].startswith(f"exp(i*{omega}*x)")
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


def test_a_wave_has_a_real_and_an_imaginary_part():
    curve = residual_curve(m.Exponential(loc=3), f.Bandlimited(), 5)
    wave = curve.worst_member()
    parts = [residual_curve(m.Exponential(loc=3), part, 5).residuals for part in wave[:2]]
    assert np.hypot(*parts)[-1] == pytest.approx(2**-3, rel=1e-9)


def test_ends_far_below_the_least_double_are_text():
    low, high = residual_curve(m.Sech(), f.Bandlimited(1e-3), 128).ends_as_text(128, 4)
    assert (low, high) == ("9.999e-388", "1.000e-387")


class Cosines(f.Continuum):
    def grid(self, bulk, degree):
        return np.linspace(0.5, 2, 25), True

    def parts(self, parameter, bulk):
        return [f.Cos(parameter)]

    def describe(self, parameter, bulk):
        return f"cos({parameter:.4g}*x)"


def test_a_plug_in_is_not_taken_to_be_closed_under_shifts():
    # Under 1 ± 1, half of |cos(2ω) - 1| is largest at ω = π/2. Under ±1 it would be 0.
    curve = residual_curve(m.Rademacher(loc=1), Cosines(), 0)
    assert curve.residuals == pytest.approx([1], rel=1e-5)


def test_halfspaces_and_neurons_under_the_gaussian():
    signs = residual_curve(m.Gaussian(loc=5), f.Halfspaces(), 1)
    assert signs.residuals == pytest.approx([1, (1 - 2 / np.pi) ** 0.5], rel=2e-6)
    neurons = residual_curve(m.Gaussian(scale=3), f.Neurons(), 1)
    assert neurons.residuals == pytest.approx([3, 3 * (1 / 4 - 1 / (2 * np.pi)) ** 0.5], rel=2e-6)


def on_rows(x, values, degree):
    basis = np.linalg.qr(np.polynomial.legendre.legvander(x / np.abs(x).max(), degree)).Q
    return np.sqrt(np.mean(np.square(values - basis @ (basis.T @ values)), axis=0)).max()


@pytest.mark.parametrize("count", [12, 700])
def test_every_threshold_between_rows_is_tried(count):
    x = np.random.default_rng(count).exponential(size=count).round(2)
    signs, neurons = (residual_curve(m.Empirical(x), c, 6) for c in (f.Halfspaces(), f.Neurons()))
    for degree in range(1, 7):
        worst = on_rows(x, np.sign(x[:, None] - x - 1e-3), degree)
        assert signs.residuals[degree] == pytest.approx(worst, rel=1e-9)
        # Between two rows a ReLU's residual is convex in the threshold.
        worst = on_rows(x, np.maximum(x[:, None] - x, 0), degree)
        assert neurons.residual_low[degree] <= worst <= neurons.residual_high[degree]
        assert neurons.errors[degree] < 0.001


def test_a_neuron_may_face_either_way_and_bend_far_from_0():
    activation, measure = f.Expression("min(relu(x - 40), 1) + relu(x - 41)/4"), m.Exponential()
    worst = residual_curve(measure, f.Neurons(activation), 3)
    for u, t in itertools.product((1, -1), np.linspace(0, 4, 9)):
        member = activation.shifted(-40).stretched(u).shifted(t)
        assert np.all(residual_curve(measure, member, 3).residuals <= worst.residual_high)


def test_neurons_without_a_worst_case_have_no_number():
    squares = residual_curve(m.Gaussian(), f.Neurons(f.Expression("relu(x)**2")), 1)
    assert squares.statuses == ["undefined", "ok"]
    assert squares.residuals[1] == pytest.approx(2**0.5, rel=1e-5)  # x² itself, far to the left
    growing = residual_curve(m.Gaussian(), f.Neurons(f.Exp()), 1)
    assert growing.statuses == ["unresolved"] * 2
    assert np.isnan(growing.residuals).all()


def test_a_heavy_tail_keeps_the_worst_neuron_out_of_reach_but_under_the_high_end():
    assert residual_curve(m.StudentT(2.5), f.Neurons(), 0).residual_high[0] >= 5**0.5 * (1 - 1e-9)


FAR_ATOMS = m.Discrete([0, 130, 270, 420, 610, 800, 1000], [1, 2, 1, 3, 1, 2, 1])
ROWS = m.Empirical((np.random.default_rng(38).normal(size=30) * 10).round(1))
NEEDLES = m.Mixture([m.Gaussian(loc=loc, scale=0.01) for loc in (0, 130, 420)], [1, 1e-2, 2])


@pytest.mark.parametrize(
    ("measure", "function", "parts"),
    [
        (FAR_ATOMS, f.Neurons("relu(1 - abs(x))"), ["relu(1 - abs(x - 420))"]),
        (FAR_ATOMS, f.Neurons("exp_square"), ["exp(-(x - 420)**2/2)"]),
        (NEEDLES, f.Neurons("exp_square"), ["exp(-(x - 130)**2/2)"]),
        (FAR_ATOMS, f.Neurons("tanh(x) + 10*sigmoid(x - 2e6)"), ["10*sigmoid(x - 500)"]),
        (ROWS, f.SmoothedHalfspaces(0.03), ["erf((x - 8.85)/0.03/sqrt(2))"]),
        (
            m.Discrete([0, 53, 86, 297, 341, 348], [1] + [1e-5] * 5),
            f.Bandlimited(),
            ["cos(0.182875*x)", "sin(0.182875*x)"],
        ),
    ],
)
def test_no_member_hides_between_the_lumps_of_a_measure(measure, function, parts):
    member = np.linalg.norm([residual_curve(measure, part, 2).residuals for part in parts], axis=0)
    assert np.all(member <= residual_curve(measure, function, 2).residual_high * (1 + 1e-12))


def test_steps_too_narrow_for_a_grid_are_bounded_by_the_halfspaces():
    x = np.random.default_rng(0).normal(size=2000)
    curve = residual_curve(m.Empirical(x), f.SmoothedHalfspaces(1e-7), 2)
    assert curve.statuses[2] == "ok"
    assert curve.residual_high[2] == pytest.approx(on_rows(x, np.sign(x[:, None] - x - 1e-12), 2))


class Ramps(Cosines):
    def parts(self, parameter, bulk):
        return [f.ReLU().stretched(-1).shifted(-parameter)]


def test_a_plug_in_faces_both_ways_on_the_line():
    # Along -1 the worst is relu(x - 1/2), with the variance 2p - p² for p = P(X > 1/2).
    truth = (2 * np.exp(-0.5) - np.exp(-1)) ** 0.5
    for function in (Ramps(), Ramps(direction=[-1])):
        curve = residual_curve(m.Exponential(), function, 0)
        member = residual_curve(m.Exponential(), curve.worst_member(), 0)
        assert [*curve.residuals, *member.residuals] == pytest.approx([truth] * 2)
    assert residual_curve(m.Exponential(), Ramps(direction=[1]), 0).residuals[0] == 0
