"""A bound lies above the truth, or says which hypothesis fails."""

import mpmath
import numpy as np
import pytest
from scipy import integrate, special

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.bounds.envelopes import ENVELOPES, inverse_tangent_integral
from harness.bounds.forms.integrals import UpperSum
from harness.theory import (
    HypothesisError,
    bound_curve,
    log10_bound,
    log10_envelope,
    log10_smoothing_bound,
)


def pick(rng, options):
    return options[rng.integers(len(options))]


def random_measure(rng, nested=False):
    def size(low, high):
        return float(10 ** rng.uniform(low, high))

    place = {"loc": pick(rng, [0, rng.normal(), 30 * rng.normal()]), "scale": size(-2, 0.7)}
    plain = [m.Gaussian, m.Uniform, m.Rademacher, m.Laplace, m.Logistic, m.Sech, m.Exponential]
    kinds = [(kind, ()) for kind in (*plain, m.Quasianalytic, m.Contaminated)] + [
        (m.Freud, (pick(rng, [0.8, 1, 1.02, 1.5, 4, 50]),)),
        (m.Gamma, (size(-1, 3),)),
        (m.Beta, (size(-1, 2), size(-1, 2))),
        (m.Poisson, (size(-2, 3),)),
        (m.Lognormal, (size(-2, -0.7),)),
        (m.StudentT, (pick(rng, [9, 40]),)),
        (m.Discrete, (tuple(rng.normal(size=rng.integers(1, 9)).round()),)),
        (m.Empirical, (rng.standard_t(3, 3000) + pick(rng, [0, 1000]),)),
        (m.Density, ("exp(-x**4 + 3*x**2)",)),
        (m.Density, ("x**2", (1, 3))),
    ]
    if not nested and rng.random() < 0.15:
        members = [random_measure(rng, nested=True) for _ in range(2)]
        return m.Mixture(members, [1, size(-6, 0)], **place)
    kind, arguments = pick(rng, kinds)
    return kind(*arguments, **place)


def random_function(rng):
    small, wide = 10 ** rng.uniform(-3, 0.5), 10 ** rng.uniform(-1.5, 1.5)
    plain = [f.Sigmoid, f.Tanh, f.Softplus, f.GELU, f.ReLU, f.Abs, f.Sign, f.Power, f.Lipschitz]
    return pick(
        rng,
        [
            *(kind() for kind in plain),
            f.Cos(small),
            f.Sinc(small),
            f.ExpSquare(-small),
            f.SmoothedSign(wide),
            f.SmoothedInterval(wide, -small, 1 / wide),
            f.Expression("2*sin(x/3 + 1) - tanh(3*x)/2 + x"),
            f.Expression("max(x - 1, 0)**2 + abs(x)"),
        ],
    )


@pytest.mark.parametrize("seed", range(120))
def test_no_bound_is_violated(seed):
    rng = np.random.default_rng(seed)
    measure, function, degree = random_measure(rng), random_function(rng), pick(rng, [3, 12, 30])
    bounds = bound_curve(measure, function, degree)
    assert not any(bounds.violations(residual_curve(measure, function, degree, "double")))
    assert not np.any(bounds.log10_bounds > bounds.log10_paper_bounds)
    assert not np.any(bounds.log10_bounds[1:] > bounds.log10_bounds[:-1])
    assert [bool(text) for text in bounds.messages] == list(np.isnan(bounds.log10_paper_bounds))


@pytest.mark.parametrize("seed", range(16))
def test_every_envelope_lies_above_the_residual_of_the_wave(seed):
    rng = np.random.default_rng(1000 + seed)
    measure, degree = random_measure(rng), pick(rng, [0, 1, 3])
    xi = 10 ** rng.uniform(-2, 0.3)
    parts = [f.Cos(xi), f.Expression(f"sin({xi!r}*x)")]
    truth = np.hypot(*(residual_curve(measure, g, degree, "double").residuals[-1] for g in parts))
    for name in ENVELOPES:
        try:
            assert 10 ** log10_envelope(measure, degree, xi, name) >= truth * (1 - 1e-6) - 1e-12
        except HypothesisError:
            assert name != "trivial"


@pytest.mark.parametrize(
    "measure",
    [
        m.Laplace(dim=200),
        m.Uniform(dim=50, scale=2, loc=1),
        m.Rademacher(dim=30),
        m.Exponential(dim=5),
        m.Freud(dim=3),
        m.Quasianalytic(dim=4, scale=0.05),
        m.Sphere(dim=9, scale=3),
        m.Contaminated(dim=2),
        m.Empirical(np.random.default_rng(0).exponential(size=(400, 3))),
    ],
)
def test_bounds_hold_off_the_axes(measure):
    function = f.Cos(0.4, direction="diagonal")
    bounds, curve = bound_curve(measure, function, 5), residual_curve(measure, function, 5)
    assert set(bounds.violations(curve)) == {False}
    assert bounds.log10_bounds[-1] < -0.5
    if not isinstance(measure, m.Contaminated):
        assert log10_envelope(measure, 5, 0.4) >= curve.log10_residuals[-1]


@pytest.mark.parametrize(
    ("kind", "k"), [(m.Gaussian, 1.0), (m.Uniform, 3**-0.5), (m.Rademacher, 1.0)]
)
def test_the_entire_envelope_has_no_factor_of_the_dimension(kind, k):
    expected = 17 * np.log10(np.sqrt(2 * np.e / 17) * k * 0.5)
    for dim in (2, 100_000):
        assert log10_envelope(kind(dim=dim), 16, 0.5, "entire") == pytest.approx(expected)


@pytest.mark.parametrize("kind", [m.Laplace, m.Logistic, m.Sech])
def test_the_strip_envelope_carries_over_to_any_dimension(kind):
    xi = [0.1, 0.5, 1.0]
    one = log10_envelope(kind(), 24, xi, "strip")
    assert log10_envelope(kind(dim=1000), 24, xi, "strip") == pytest.approx(one, abs=0.01)


@pytest.mark.parametrize(
    ("function", "weight"),
    [
        (f.Sinc(3), lambda xi: (xi < 3) / 3),
        (f.ExpSquare(-2), lambda xi: np.exp(-(xi**2) / 8) / np.sqrt(2 * np.pi)),
        (f.Tanh(), lambda xi: 1 / np.sinh(np.pi * xi / 2)),
        (f.GELU(), lambda xi: (1 + xi**2) * np.exp(-(xi**2) / 2) / (np.pi * xi**2)),
        (f.SmoothedSign(0.7), lambda xi: 2 * np.exp(-((0.7 * xi) ** 2) / 2) / (np.pi * xi)),
        (f.SmoothedInterval(), lambda xi: 4 * abs(np.sin(xi)) * np.exp(-(xi**2) / 2) / np.pi / xi),
        (f.Expression("3*sigmoid(2*x - 1)"), lambda xi: 1.5 / np.sinh(np.pi * xi / 2)),
    ],
)
def test_b1_is_just_above_its_integral(function, weight):
    def integrand(xi):
        return np.sqrt(special.gammainc(13, (1.5 * xi) ** 2)) * weight(xi)

    expected = integrate.quad(integrand, 0, 40, points=[1, 2, 3, np.pi, 5], limit=200)[0]
    found = 10 ** log10_bound(m.Gaussian(scale=1.5), function, 12, "B1", "exact")
    assert (
        expected <= found <= expected * (1.05 if isinstance(function, f.SmoothedInterval) else 1.01)
    )


def test_the_smoothing_bound_in_two_directions_has_no_factor_of_the_dimension():
    energy = integrate.quad(lambda t: special.gammainc(17, t * t) * t * np.exp(-t * t), 0, 12)[0]
    radii = np.linspace(4, 16, 200)
    # In the plane |X + Z|²/4 is a standard exponential variable.
    exact = np.min(np.exp(-(radii**2) / 8) + np.sqrt(energy / 2) * radii)
    found = 10 ** log10_smoothing_bound(m.Gaussian(dim=500), 1, 2, 16)
    assert exact <= found <= 1.5 * exact
    quadrants = f.Expression("erf(x1/sqrt(2))*erf(x2/sqrt(2))")
    assert residual_curve(m.Gaussian(dim=2), quadrants, 16).residuals[-1] <= found


def test_a_bound_that_is_attained_is_not_undershot():
    truth = residual_curve(m.Gaussian(), f.Sinc(1e-30), 1).log10_residuals[-1]
    assert -1e-12 <= bound_curve(m.Gaussian(), f.Sinc(1e-30), 1).log10_bounds[-1] - truth < 1e-3


def test_bounds_do_not_underflow():
    bounds = bound_curve(m.Gaussian(), f.Cos(), 1500)
    expected = mpmath.sqrt(mpmath.gammainc(1501, 0, 1, regularized=True))
    assert 1 <= mpmath.mpf(bounds.text(1500)) / expected < 1 + 2e-6


def test_high_degrees_share_bounds_and_keep_the_last():
    bounds = bound_curve(m.Gaussian(), f.Sign(), 1300)
    assert np.all(np.diff(bounds.log10_bounds) <= 0)
    assert bounds.log10_bounds[-1] == pytest.approx(
        log10_bound(m.Gaussian(), f.Sign(), 1300, "B2"), abs=1e-3
    )


@pytest.mark.parametrize(
    ("measure", "function", "degree", "reason"),
    [
        (m.Gaussian(), f.Sign(), 4, "no bound in the paper: f has a jump"),
        (m.Poisson(), f.Sign(), 4, "B2 needs a bounded density, which the measure does not have"),
        (m.Density("exp(-x**4)"), f.Sign(), 4, "the measure states no bound"),
        (m.Gaussian(), f.ReLU(), 0, "only up to degree 1"),
        (m.Gaussian(), f.ExpSquare(0.1), 4, "states no spectrum"),
        (m.Gaussian(), f.Expression("exp(-1000)*cos(x)"), 4, "states no spectrum"),
        (m.Gaussian(), f.Expression("1e300*abs(x)*1e300"), 4, "states no spectrum"),
        (m.Gaussian(), f.Expression("cos(x) + x**-2"), 4, "states no spectrum"),
        (m.Discrete([-1, 0, 2]), f.Expression("(x > 0) + (x < 0)"), 1, "states no spectrum"),
        (m.Gaussian(dim=2), f.Expression("x1*cos(x2)"), 4, "no g(⟨u,x⟩)"),
        (m.StudentT(5), f.Cos(), 3, "the moment of order 6 is infinite"),
        (m.Gaussian(), f.Smooth(3), 2, "J needs a degree of 3 or more"),
    ],
)
def test_a_missing_bound_names_the_hypothesis(measure, function, degree, reason):
    bounds = bound_curve(measure, function, degree)
    assert bounds.paper_text(degree) == ""
    assert reason in bounds.messages[degree]


@pytest.mark.parametrize(
    ("measure", "function", "form", "envelope", "reason"),
    [
        (m.Laplace(), f.Cos(), "B1", "entire", "'sub-exponential'"),
        (m.Quasianalytic(), f.Cos(), "B1", "strip", "no exponential moment"),
        (m.Density("exp(-x**2)"), f.Cos(), "B1", "tanh", "'undecided'"),
        (m.Gaussian(), f.Sigmoid(), "B0", "entire", "integrable"),
        (m.Gaussian(), f.ReLU(), "B1", "real", "diverges"),
        (m.Gaussian(), f.ReLU(), "G", "all", "smoothed"),
    ],
)
def test_a_single_bound_refuses_with_its_hypothesis(measure, function, form, envelope, reason):
    with pytest.raises(HypothesisError, match=reason):
        log10_bound(measure, function, 8, form, envelope)


def test_the_papers_degree_is_found_beyond_the_curve():
    within = bound_curve(m.Laplace(), f.Cos(), 150)
    needed = within.paper_degree_needed(1e-3)
    assert within.log10_paper_bounds[needed] <= -3 < within.log10_paper_bounds[needed - 1]
    assert bound_curve(m.Laplace(), f.Cos(), 4).paper_degree_needed(1e-3) == needed
    # For ReLU the bound is about 1/(πΩ), where the entire envelope reaches 1 at N = 2e·Ω².
    relu = bound_curve(m.Gaussian(), f.ReLU(), 4)
    assert relu.paper_degree_needed(1e-4) == pytest.approx(2 * np.e / (np.pi * 1e-4) ** 2, rel=0.02)
    assert bound_curve(m.Lognormal(), f.Cos(), 4).paper_degree_needed(1e-3) is None


def test_upper_sums_bound_a_known_integral_closely():
    shapes = np.array([[0.5], [30.0], [1e6]])
    nodes = np.tile(np.linspace(-20, 20, 21), (3, 1))
    with np.errstate(all="ignore"):
        total = UpperSum.refined(lambda u: shapes * u - np.exp(u), nodes, 1e-3)
        excess = special.logsumexp(total.cells(), axis=1) - special.gammaln(shapes[:, 0])
    assert np.all((excess >= 0) & (excess < 2e-3))


def test_the_inverse_tangent_integral():
    z = np.array([1e-5, 0.3, 1.0, 7.0, 1e6])
    expected = [float(mpmath.polylog(2, 1j * each).imag) for each in z]
    assert inverse_tangent_integral(np.log(z)) == pytest.approx(expected, rel=1e-10)
    shortfall = expected - inverse_tangent_integral(np.log(z), np.float32)
    assert np.all((shortfall >= 0) & (shortfall < 1e-5 * np.minimum(z, 1)))
