"""The transform of the residual, against its series."""

import numpy as np
import pytest
from scipy import special

from harness import functions as f
from harness import measures as m
from harness.theory import residual_transform


def test_phi_under_the_gaussian_is_a_tail_of_the_cosh_series():
    # cos(ωx) and exp(iξx) have the Hermite coefficients exp(-ω²/2)·ω^n/√n!, up to signs.
    xi, n = np.array([1e-3, 2e-3, 0.5, 2.0]), np.arange(14, 90, 2)
    found = residual_transform(m.Gaussian(), f.Cos(), 13, xi)
    phi = np.exp(-(1 + xi**2) / 2) * (xi[:, None] ** n / special.factorial(n)).sum(axis=1)
    residual = np.sqrt(np.exp(-1) * (1 / special.factorial(n)).sum())
    assert np.all(np.abs(10**found.log10_phi * residual / phi - 1) <= found.errors)
    assert found.errors.max() < 1e-8
    assert found.zero_order == pytest.approx(14, abs=1e-4)
    assert found.log10_sharp == pytest.approx(found.log10_envelopes["exact"])


@pytest.mark.parametrize(
    "measure", [m.Laplace(loc=0.4), m.Beta(scale=3, loc=-1), m.Quasianalytic()]
)
def test_phi_has_a_zero_of_order_n_and_lies_under_every_envelope(measure):
    found = residual_transform(measure, f.ReLU(), 5, 12)
    assert found.zero_order == pytest.approx(6, abs=0.05)
    assert np.all(found.log10_phi <= found.log10_sharp + 1e-9)
    for envelope in found.log10_envelopes.values():
        assert np.all(found.log10_sharp <= envelope + 1e-9)
    assert "exact" in found.inapplicable


def test_phi_of_a_polynomial_or_without_moments_is_undefined():
    assert "residual is 0" in residual_transform(m.Gaussian(), f.Power(2), 4, 4).undefined
    assert "infinite" in residual_transform(m.StudentT(3), f.ReLU(), 4, 4).undefined


def test_the_sharp_envelope_states_the_error_that_doubles_leave():
    """Under the Gaussian its square is the chance that a Poisson law of mean ξ² exceeds D."""
    found = residual_transform(m.Gaussian(), f.Smoothed("tanh"), 8, [0.06681, 1.0])
    exact = np.sqrt(special.pdtrc(8, found.frequencies**2))
    assert np.all(np.abs(10**found.log10_sharp / exact - 1) <= found.sharp_errors)
