"""Bounds in several dimensions follow from a measure's structure, whatever its class."""

import numpy as np
import pytest

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.bounds.constants.directions import law_of
from harness.theory import (
    bound_curve,
    diagnose,
    log10_envelope,
    log10_smoothing_bound,
    predict_rate,
)

LINES = [m.Gaussian, m.Laplace, m.Uniform, m.Rademacher, m.Exponential, m.Freud, m.Beta, m.Poisson]


def random_product(rng, count=3):
    kinds = rng.choice(LINES, count)
    return m.Product([kind(loc=rng.normal(), scale=rng.uniform(0.3, 2)) for kind in kinds])


@pytest.mark.parametrize("seed", range(12))
def test_every_envelope_of_a_sum_lies_above_the_residual_of_its_wave(seed):
    rng = np.random.default_rng(seed)
    base, matrix = random_product(rng), rng.normal(size=(3, 3))
    measure = m.Linear(base, matrix) if seed % 2 else base
    u, xi = m.Sphere(dim=3).sample(1, rng)[0], rng.uniform(0.05, 0.3)
    form = xi * (u @ matrix if seed % 2 else u)
    # The wave's energy by total degree is the product of its coordinates' series.
    energies = np.ones(1)
    for law, frequency in zip(base.components, form.tolist(), strict=True):
        parts = [f.Cos(abs(frequency)), f.Expression(f"sin({frequency!r}*x)")]
        squares = sum(residual_curve(law, g, 3, "double").residuals ** 2 for g in parts)
        energies = np.convolve(energies, -np.diff(np.r_[1, squares]))
    truth = np.log10(1 - energies[:4].sum()) / 2
    for direction in (u, None):
        assert truth - 1e-3 <= log10_envelope(measure, 3, xi, direction=direction)
    assert log10_envelope(measure, 3, xi, direction=u) < min(truth + 1.5, 1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_the_constants_of_a_sum_lie_above_those_of_its_samples(seed):
    rng = np.random.default_rng(100 + seed)
    measure, u = random_product(rng, 4), m.Sphere(dim=4).sample(1, rng)[0]
    t = measure.sample(100_000, 0) @ u
    for law in (law_of(measure, u, 8), law_of(measure, None, 8)):
        z = (t - t.mean()) / law.scale
        for n in (1, 2):
            assert np.log(np.mean(z ** (2 * n))) / 2 <= law.log_norms[n] + 0.03
        for tilt, log_m in zip(law.t[law.t < 0.3][::40], law.log_m[::40], strict=False):
            assert np.log(np.mean(np.exp(2 * tilt * z))) / 2 <= 1.05 * log_m
    heights = np.histogram(t, 30, density=True)[0]
    law = law_of(measure, u, 8)
    assert heights.max() <= 1.05 * law.largest_density / law.scale


def test_other_spellings_of_a_measure_have_its_bounds():
    relu = f.ReLU(direction=[1, -2, 2])
    for measure, same in (
        (m.Product([m.Laplace(dim=2), m.Laplace()]), m.Laplace(dim=3)),
        (m.Linear(m.Laplace(), 2 * np.eye(3)), m.Laplace(dim=3, scale=2)),
        (m.Gaussian(scale=[3, 3, 1.5]), m.Gaussian(dim=3, scale=6**0.5)),
    ):
        found, expected = (bound_curve(each, relu, 8).log10_bounds[1:] for each in (measure, same))
        assert found == pytest.approx(expected, abs=1e-6)
    found, expected = (
        bound_curve(each, "cos", 16).log10_bounds[-1]
        for each in (m.Uniform(low=0.1, high=1), m.Uniform(loc=0.55, scale=0.45))
    )
    assert found == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("kind", [m.Gaussian, m.Laplace])
def test_a_smoothed_concept_has_the_bound_of_proposition_7_4(kind):
    function = f.Smoothed(f.Intersection(k=2), sigma=2)
    bounds = bound_curve(kind(dim=50), function, 24)
    assert set(bounds.violations(residual_curve(kind(dim=50), function, 24))) == {False}
    assert bounds.log10_paper_bounds[-1] == pytest.approx(
        log10_smoothing_bound(kind(dim=50), 2, 2, 24, "paper"), abs=0.01
    )
    assert bounds.names[-1].startswith("M" if kind is m.Gaussian else "G, ")


def test_a_smoothed_halfspace_is_the_smoothed_sign():
    measure, expected = m.Gaussian(dim=5), residual_curve(m.Gaussian(), f.SmoothedSign(0.5), 7)
    for function in (
        f.Smoothed(sigma=0.5, direction="random"),
        f.Smoothed(f.Intersection(k=1, direction="diagonal"), 0.5),
        f.Smoothed(f.Parity(k=1), 0.5),
    ):
        assert residual_curve(measure, function, 7).residuals == pytest.approx(expected.residuals)
        assert bound_curve(measure, function, 7).names[-1] in ("B1, exact", "B2, exact")


def test_a_file_and_an_array_get_one_prediction(tmp_path):
    points = np.random.default_rng(0).normal(size=(50, 2))
    np.save(tmp_path / "points.npy", points)
    found = predict_rate(m.Empirical(points), f.ReLU())
    assert found == predict_rate(m.Data(tmp_path / "points.npy"), f.ReLU())
    assert "discrete" in found.message


def test_a_diagnosis_judges_the_heaviest_direction():
    found = diagnose(m.Product([m.Uniform(), m.StudentT(5)]), 2)
    assert (found.tail_class, found.carleman_holds) == ("fails", False)
    assert "end at the order 5" in found.message
    # E (X + Y)² = 4 and E (X + Y)⁴ = 2·24 + 6·2·2 for two Laplace variables.
    found = diagnose(m.Linear(m.Laplace(), [[1, 1], [0, 1]]), 2)
    assert 10**found.log10_moments == pytest.approx([1, 4, 72])
    assert found.tail_class == diagnose(m.Elliptical(m.Gamma(), dim=9), 2).tail_class
    assert found.tail_class == "sub-exponential"
