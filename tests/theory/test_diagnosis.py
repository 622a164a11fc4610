"""Tail classes and constants, against closed forms."""

import numpy as np
import pytest
from scipy import special

from harness import measures as m
from harness.approximation import discretise
from harness.measures import as_law
from harness.theory import diagnose

STRICT, SUB = "strictly sub-exponential", "sub-exponential"
TABLE = [
    (m.Gaussian(), STRICT, (1, 1, 2), 1.213654, 0.398942, 4.0449, 13.7144),
    (m.Uniform(), "bounded", (1, 1, 1), 0.623728, 0.5, 11.7801, 102.9202),
    (m.Rademacher(), "bounded", (1, 1, 1), 1, np.inf, 10, 100),
    (m.Freud(1.5), STRICT, (2.154435, 0.901067, 3), 1.119177, 0.553867, 3.9329, 10.0745),
    (m.Laplace(), SUB, None, 2.313036, 0.5, 1.7516, 2.8916),
    (m.Logistic(), SUB, None, 2.551673, 0.25, 1.5716, 2.7117),
    (m.Sech(), SUB, None, 1.521964, 0.5, 2.6339, 4.4247),
    (m.Exponential(), SUB, None, 2.313036, 1, 1.7516, 2.8916),
    (m.Quasianalytic(), "Carleman only", None, None, 0.276417, 0.4445, 0.6011),
    (m.Lognormal(), "fails", None, None, 0.657745, 0.4255, 0.4255),
]


@pytest.mark.parametrize(("measure", "tail_class", "growth", "k1", "rho", "s10", "s100"), TABLE)
def test_the_named_measures(measure, tail_class, growth, k1, rho, s10, s100):
    found = diagnose(measure, 100)
    assert (found.tail_class, found.carleman_holds) == (tail_class, tail_class != "fails")
    assert found.growth == pytest.approx(growth, abs=2e-6)
    assert (found.k1, found.largest_density) == pytest.approx((k1, rho), abs=2e-6)
    assert found.carleman_sums[[10, 100]] == pytest.approx([s10, s100], abs=1e-4)


def test_moments_are_about_loc_and_within_their_error():
    found, k = diagnose(m.Laplace(loc=5, scale=3), 200), np.arange(201)
    expected = special.gammaln(2 * k + 1) + 2 * k * np.log(3)
    assert np.all(np.abs(found.log10_moments * np.log(10) - expected) <= found.moment_errors)
    assert (found.k1, found.reach) == pytest.approx((3 * 2.313036, 1 / 6))
    far = diagnose(m.Lognormal(), 400)
    assert far.log10_moments[-1] == pytest.approx(2 * 400**2 / np.log(10), rel=1e-14)


@pytest.mark.parametrize(
    ("measure", "tail_class"),
    [
        (m.Freud(0.9), "fails"),
        (m.Freud(1), SUB),
        (m.Poisson(), SUB),
        (m.Density("exp(-x**4)"), "undecided"),
        (m.Scipy("norm"), "undecided"),
        (m.Density("x**2", (0, 2)), "bounded"),
        (m.Density("1/(1 + x**6)"), "fails"),
        (m.Empirical([1.0, 5.0]), "bounded"),
        (m.Contaminated(dim=3), STRICT),
        (m.Ball(dim=4), "bounded"),
        (m.Mixture([m.Gaussian(), m.Laplace()], [1, 1e-9]), SUB),
        (m.Mixture([m.Gaussian(), m.Density("exp(-x**4)")]), "undecided"),
        (m.Mixture([m.Lognormal(), m.Density("exp(-x**4)")]), "fails"),
    ],
)
def test_the_tail_class_is_stated_only_where_it_is_decided(measure, tail_class):
    found = diagnose(measure, 2)
    assert found.tail_class == tail_class
    assert ("no finite computation decides" in found.message) == (tail_class == "undecided")


def test_moments_that_do_not_exist_are_undefined():
    found = diagnose(m.StudentT(5), 4)
    assert found.statuses == ["ok"] * 3 + ["undefined"] * 2
    assert 10 ** found.log10_moments[:3] == pytest.approx([1, 5 / 3, 25])


@pytest.mark.parametrize(
    "measure",
    [
        *(row[0] for row in TABLE[:8]),
        m.Freud(4),
        m.Gamma(3.5),
        m.Beta(2, 5),
        m.Poisson(2),
        m.Mixture([m.Gaussian(loc=3, scale=0.5), m.Uniform(loc=-2), m.Freud(3, loc=1)]),
    ],
)
def test_stated_constants_hold_under_quadrature(measure):
    x, log_weights = discretise(measure, 400)
    found = diagnose(measure, 1)
    assert special.logsumexp(log_weights + 2 * np.abs(x) / found.k1) <= 2 + 1e-9
    for t in np.array([-1, -0.3, 0.1, 1]) * min(0.8 * found.reach, 1.5):
        log_mgf = special.logsumexp(log_weights + 2 * t * x)
        if (stated := as_law(measure).log_mgf(np.array([2 * t]))) is not None:
            assert stated[0] == pytest.approx(log_mgf, abs=1e-9)
        if found.growth:
            a, k, r = found.growth
            assert log_mgf / 2 <= np.log(a) + (k * abs(t)) ** r + 1e-9
    if isinstance(measure, m.Continuous):
        highest = np.exp(measure.log_density(x).max())
        assert 0.98 * found.largest_density <= highest <= found.largest_density * (1 + 1e-12)
