"""Whitened certificates, and the scores that point at outliers."""

import numpy as np
import pytest
from proofs import file_of
from sklearn.datasets import load_diabetes

from harness import learning
from harness import measures as m
from harness.numerics.errors import OutOfReachError
from harness.sos import InvalidCertificate, certify, verify

POINTS = np.random.default_rng(0).laplace(size=(200, 3))


def by_hand(points):
    centred = points - points.mean(axis=0)
    return np.linalg.qr(centred)[0] * len(points) ** 0.5


@pytest.mark.parametrize("condition", [1, 50, 1e4, 1e8])
@pytest.mark.parametrize("degree", [2, 4, 6])
def test_an_affine_map_changes_nothing(condition, degree):
    rng = np.random.default_rng(1)
    left, right = (np.linalg.qr(rng.standard_normal((3, 3)))[0] for _ in range(2))
    moved = (POINTS @ (left * [1, condition**-0.5, 1 / condition]) @ right + 5) * [1e-9, 1, 1e12]
    found, expected = certify(moved, degree, whiten=True), certify(by_hand(POINTS), degree)
    assert found.verified
    assert ("show nothing" in found.message) == (degree == 2)
    assert found.upper == pytest.approx(expected.upper, rel=1e-6)
    along = (moved - moved.mean(axis=0)) @ found.witness
    assert np.mean(along**degree) / along.var() ** (degree // 2) == pytest.approx(found.lower, 1e-5)
    assert found.scores == pytest.approx(along**degree / np.sum(along**degree), abs=1e-5)


def test_the_scores_find_outliers_that_no_column_shows():
    points = load_diabetes(scaled=False).data.copy()
    least = np.linalg.eigh(np.corrcoef(points.T))[1][:, 0]
    planted = [3, 100, 250, 400]
    points[planted] = points.mean(axis=0) + 2 * least * points.std(axis=0)
    found = certify(points, whiten=True)
    assert found.verified
    assert found.upper == pytest.approx(certify(by_hand(points)).upper, rel=1e-6)
    assert sorted(np.argsort(found.scores)[-4:]) == planted
    standardized = certify((points - points.mean(axis=0)) / points.std(axis=0))
    assert not set(np.argsort(standardized.scores)[-4:]) & set(planted)


def test_flat_directions_are_left_out_and_said():
    points = np.column_stack([POINTS, POINTS @ [0.1, 0.2, 0.3], np.full(200, 7.0)])
    found = certify(points, whiten=True)
    assert (found.verified, found.whitening.shape, found.witness.shape) == (True, (3, 5), (5,))
    assert found.upper == pytest.approx(certify(by_hand(POINTS)).upper, rel=1e-6)
    assert "only 3 of its 5" in found.message
    with pytest.raises(ValueError, match="single point"):
        certify([[1, 2], [1, 2]], whiten=True)


def check(keys):
    return verify(file_of(keys))


def test_version_2_is_checked_to_the_last_bit():
    """W takes the points to two signs, for which 2(u² + v²)² - (u⁴ + 6u²v² + v⁴) = (u² - v²)²."""
    proof = {"version": 2, "degree": 4, "exponents": [[0, 2], [2, 0], [1, 1]]}
    proof |= {"L": [[-1.0], [1.0], [0.0]], "B": 2.0, "bound": 2.0, "lower": 2.0}
    proof |= {"witness": [1.0, 1.0], "centered": True, "W": [[0.25, 0.0], [-0.25, 1.0]]}
    proof["X"] = [[14.0, 2.0], [14.0, 0.0], [6.0, 0.0], [6.0, -2.0]]
    assert "2 by 2 matrix W, so that each covariance is within 1e-16" in check(proof)
    for change, cause in [
        ({"W": [[np.nextafter(0.25, 1), 0.0], [-0.25, 1.0]]}, "do not prove"),
        ({"W": [[0.125, 0.0], [-0.125, 0.5]], "lower": 0.0, "bound": 99.0}, "does not whiten"),
        ({"W": [[0.25, 0.0]]}, "shape"),
        ({"centered": False}, "centered"),
        ({"version": 1}, "needs version 2"),
    ]:
        with pytest.raises(InvalidCertificate, match=cause):
            check(proof | change)


@pytest.mark.parametrize(
    ("measure", "value"),
    [
        (m.Exponential(dim=3, loc=1e6, scale=7), 9),
        (m.Sphere(dim=4, loc=2), 3 * 4 / 6),
        (m.Laplace(dim=3, loc=[0, 5, 1e3], scale=[1e-3, 1, 1e3]), 6),
        (m.Linear(base=m.Laplace(dim=2), matrix=[[1, 2], [0, 1e-2]], loc=3), 6),
        (m.Linear(matrix=[[1, 2], [0, 1], [1, 3]]), 3),
    ],
)
def test_a_measure_is_whitened_by_its_own_covariance(measure, value):
    found = certify(measure, whiten=True)
    assert (found.verified, found.scores) == (True, None)
    assert found.upper == pytest.approx(value, rel=2e-7)
    white = measure.sample(20_000, 0) @ found.whitening.T
    assert np.cov(white.T) == pytest.approx(np.eye(len(found.whitening)), abs=0.1)


@pytest.mark.parametrize("options", [{"whiten": True}, {"lift": 1}], ids=str)
@pytest.mark.parametrize(
    ("measure", "value"),
    [
        (m.Contaminated(dim=2, share=0.3, distance=1e7), 3 / 0.7),
        (m.Linear(base=m.Product([m.Uniform(), m.Laplace()]), matrix=[[1, 0], [1, 1e-7]]), 6),
        (m.Product([m.Uniform(), m.Laplace(scale=1e-170)]), 6),
        (m.Laplace(scale=1e200), 6),
        (np.linspace(-1, 1, 1000)[:, None] + 1e-8 * np.eye(1000, 2, 1), 998 + 1 / 999),
    ],
)
def test_a_narrow_direction_is_not_taken_for_flat(measure, value, options):
    found = certify(measure, **options)
    assert found.verified
    assert value * (1 - 1e-4) < found.lower <= value <= found.upper < value * (1 + 1e-4)


@pytest.mark.parametrize("solver", ["auto", "spectral"])
@pytest.mark.parametrize("distance", [1e6, 1e10, 1e14, 1e30])
def test_far_outliers_give_the_right_bound_or_none(distance, solver):
    near, far = POINTS.copy(), POINTS.copy()
    near[:60], far[:60] = 1e6, distance
    expected = certify(by_hand(near)).upper
    try:
        found = certify(far, whiten=True, solver=solver)
    except OutOfReachError:
        assert distance > 1e6
        assert not learning.Testable(1, whiten=True).fit(far, np.sign(POINTS[:, 0])).accepted_
    else:
        assert found.verified
        assert found.lower * (1 - 1e-5) <= expected <= found.upper * (1 + 1e-5)


@pytest.mark.parametrize("digits", [11, 17])
@pytest.mark.parametrize("mean", [0, 50])
def test_a_derived_column_is_flat_as_it_is_printed(digits, mean):
    points = POINTS + mean
    derived = [float(f"{value:.{digits}g}") for value in points @ [0.1, 0.2, 0.3]]
    found = certify(np.column_stack([points, derived]), whiten=True)
    assert found.upper == pytest.approx(certify(by_hand(POINTS)).upper, rel=1e-6)
