"""A counterexample to each statement of the paper that is false as printed, and its repair."""

import numpy as np
import pytest
from scipy import integrate, special

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.theory import bound_curve, diagnose, log10_envelope, residual_transform


def test_theorem_3_10_fails_for_a_small_y():
    # sin(x)^10 vanishes to order 10, and by Bernstein's inequality |f^(k)| ≤ 10^k. With M_k = 1,
    # τ is 1 on [0, 1] and the logarithmic integral in (3.20) is over an empty range.
    k, y, x = 10, 0.01, np.pi / 2
    alpha = 1 / (k * x)
    printed = y * np.exp(k * alpha * x) / (alpha * np.pi * k) * (1 + 1)
    assert printed == pytest.approx(0.02718, rel=1e-3)
    assert printed < np.sin(x) ** 10
    grid = np.geomspace(1e-3, 2, 200)
    repaired = log10_envelope(m.Rademacher(scale=k), 9, grid, "carleman")
    assert np.all(repaired >= 10 * np.log10(np.sin(grid)))
    assert repaired[0] < -15


def test_equation_6_30_lacks_a_factor_e():
    measure = m.Discrete([-1, 0, 1], [1, 2, 1])
    k1 = diagnose(measure).k1
    found = residual_transform(measure, f.Cos(np.pi), 1, [np.pi])
    printed = np.tanh(k1 * np.pi**2 / 4)
    assert (k1, printed) == pytest.approx((0.76246, 0.9546), abs=1e-4)
    assert 10 ** found.log10_phi[0] == pytest.approx(1)
    assert found.log10_phi[0] <= found.log10_envelopes["tanh"][0] + 1e-9

    wave = residual_curve(m.Gaussian(), f.Bandlimited(3), 1).residuals[1]
    printed = np.tanh(diagnose(m.Gaussian()).k1 * np.pi * 3 / 4)
    assert (wave, printed) == pytest.approx((0.99938, 0.99346), abs=1e-5)


def test_proposition_7_4_fails_for_bounded_support():
    curve = residual_curve(m.Uniform(), f.SmoothedSign(), 80)
    epsilons = np.array([1e-5, 1e-20, 1e-80])
    needed = np.array([curve.degree_needed(epsilon) for epsilon in epsilons])
    assert needed.tolist() == [7, 23, 75]
    over_the_claim = needed / np.sqrt(np.log(1 / epsilons))
    assert np.all(over_the_claim[1:] > 1.6 * over_the_claim[:-1])
    assert set(bound_curve(m.Uniform(), f.SmoothedSign(), 80).violations(curve)) == {False}


def test_theorem_f_2_describes_a_cube_and_not_a_ball():
    squares = residual_curve(m.Gaussian(), f.Sinc(), 80).residuals ** 2
    mean = np.sqrt(np.pi / 2) * special.erf(0.5**0.5)
    energies = np.r_[mean**2, -np.diff(squares)]
    # So the coefficients of sinc(x1)·sinc(x2) meet the theorem's condition with M = Ω = 1.
    assert np.all(energies <= 1 / special.factorial(np.arange(81)))
    by_total_degree = np.convolve(energies, energies)
    radius = (80 * 79 * by_total_degree[80] / by_total_degree[78]) ** 0.25
    assert radius == pytest.approx(2**0.5, rel=0.03)


def test_theorem_13_3_has_no_constant_for_all_measures():
    degree, t = 8, np.geomspace(1e-3, 1e6, 500)
    truth = residual_curve(m.Uniform(), f.Sinc(), degree).residuals[-1]
    least_constants = []
    for k in (0.1, 0.01, 0.001):
        log_a = 1 / (4 * k * k)
        assert np.all(m.Uniform().log_mgf(2 * t) / 2 <= log_a + (k * t) ** 2)
        least_constants.append(truth / (k * np.sqrt(2 * np.e / degree)) ** degree)
        assert np.log(least_constants[-1]) <= log_a  # the repair: C = A·∫W, and ∫W = 1
    assert least_constants[-1] > 1e14


def test_a_finite_spectrum_need_not_have_tails_of_order_one_over_omega():
    def tail(omega):
        return integrate.quad(lambda u: np.exp(-u / 2), np.log(omega), np.inf)[0]  # W = ξ^(-3/2)

    assert tail(1) == pytest.approx(2)
    assert [omega * tail(omega) for omega in (1e2, 1e4)] == pytest.approx([20, 200])


def test_equation_6_15_is_an_inequality():
    found = residual_transform(m.Gaussian(), f.ReLU(), 1, np.linspace(0.25, 8, 32))
    assert 0.5 < 10 ** found.log10_phi.max() < 0.9


def test_equation_d_40_needs_pi_inside_the_sinh():
    def rebuilt(rate):
        return 0.5 + integrate.quad(lambda xi: np.sin(1.3 * xi) / np.sinh(rate * xi), 0, 60)[0]

    assert rebuilt(np.pi) == pytest.approx(special.expit(1.3))
    assert rebuilt(1) > 2


def test_equation_3_15_needs_the_factor_a():
    # φ(z) = z meets (3.15) with K = 1/e and r = 1, and (3.16) then reads |ξ| ≤ A·|ξ|.
    z, k, a, xi = np.linspace(0, 50, 5001), 1 / np.e, 0.5, 1.0
    assert np.all(z <= np.exp(k * z) + 1e-12)
    assert xi > a * np.e * k * xi
    assert not np.all(z <= a * np.exp(k * z))


def test_lemma_3_20_needs_a_zero_at_zero():
    # The constant 1 has B = K = M_k = 1, as under ±1, and all its derivatives vanish.
    assert 10 ** log10_envelope(m.Rademacher(), 10, 0.5, "real") == pytest.approx(0.4)
