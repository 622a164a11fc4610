"""The spectral bound against the dense one, explicit tensors and fractions; and tampered files."""

from fractions import Fraction
from itertools import permutations
from math import comb, perm, prod

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from proofs import file_of, keys_of
from sklearn.datasets import load_digits

from harness import learning
from harness.sos import InvalidCertificate, certify, verify
from harness.sos.checker.features import Features
from harness.sos.checker.rounding import Balls, is_below

as_fractions = np.frompyfunc(Fraction, 1, 1)


def gaussian(count, dimension, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dimension))


@settings(max_examples=50, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    count=st.sampled_from([2, 7, 60, 300]),
    dimension=st.integers(1, 5),
    degree=st.sampled_from([2, 4, 4, 6, 8]),
    options=st.sampled_from([{}, {"centered": True}, {"whiten": True}]),
    tails=st.sampled_from([2, 50]),
)
def test_it_is_never_below_the_dense_bound(seed, count, dimension, degree, options, tails):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(tails, (count, dimension)) * 10.0 ** rng.uniform(-1, 1, dimension)
    points *= 10.0 ** rng.integers(-20, 20)
    found = certify(points, degree, solver="spectral", **options)
    dense = certify(points, degree, verify=False, **options)
    assert (found.verified, found.method) == (True, "spectral")
    assert found.lower <= dense.upper
    assert found.upper >= dense.upper * (1 - dense.gap)
    assert found.gap == pytest.approx(1 - found.lower / found.upper)
    along = (points - bool(options) * points.mean(axis=0)) @ found.witness
    along /= along.std() if "whiten" in options else 1
    assert np.mean(along**degree) == pytest.approx(found.lower, rel=1e-8)


@pytest.mark.parametrize("kind", ["round", "stretched", "outliers"])
def test_it_beats_every_shift_of_the_identity(kind):
    points = gaussian(200, 20) * (np.geomspace(1, 0.3, 20) if kind == "stretched" else 1)
    points[:3] += 2 * (kind == "outliers")
    squares, trace = np.einsum("ni,nj->nij", points, points).reshape(200, -1), np.eye(20).ravel()
    moments, traces = squares.T @ squares / 200, np.outer(trace, trace)
    shifted = [c + np.linalg.eigvalsh(moments - c * traces)[-1] for c in np.geomspace(0.1, 20, 12)]
    found = certify(points, solver="spectral")
    assert found.verified
    assert found.upper <= min(shifted) * 1.001


@pytest.mark.parametrize(("degree", "value"), [(4, 3), (6, 15), (8, 105)])
def test_it_is_tight_on_the_gaussians_own_moments(degree, value):
    """Without the correction the bounds in three dimensions would be 5, 21 and 189."""
    found = certify(gaussian(20_000, 3), degree, whiten=True, solver="spectral")
    assert found.verified
    assert value * 0.9 < found.lower < found.upper < found.lower * 1.05


def test_auto_goes_on_where_no_gram_matrix_fits():
    points = gaussian(600, 200)
    points[:6] = 14 / 200**0.5  # no longer than the others
    found = certify(points)
    assert (found.method, found.verified) == ("spectral", True)
    assert found.witness.sum() / 200**0.5 > 0.99
    assert 0.01 * 14**4 < found.lower < found.upper < 1.002 * found.lower
    assert "lower is attained" in found.message
    assert sorted(np.argsort(found.scores)[-6:]) == list(range(6))


def test_the_digits_at_degree_8():
    """One row alone has ink in some pixel. No function of n rows has a larger moment than that."""
    found = certify(load_digits().data, 8, whiten=True)
    others = 1796
    most = (others**4 + others**-3) / 1797
    assert found.verified
    assert most * (1 - 1e-7) < found.lower <= most <= found.upper < most * (1 + 1e-7)


@pytest.mark.parametrize(
    ("points", "degree", "value"),
    [
        (np.eye(3, 5000), 4, 1 / 3),
        (np.eye(60), 6, 1 / 60),
        ([[1, 2, 2, 4]], 128, 5.0**128),
        ([[1e-200, 1e30]], 4, 1e120),
        (np.full((70, 1), -3), 20, 3**20),
    ],
)
def test_degenerate_points(points, degree, value):
    found = certify(points, degree, solver="spectral")
    assert found.verified
    assert value * (1 - 1e-7) < found.lower <= value <= found.upper < value * (1 + 1e-7)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("options", [{"whiten": True}, {"lift": 2}], ids=str)
def test_a_column_that_is_a_sum_in_single_precision(seed, options):
    points = gaussian(300, 5, seed).astype(np.float32)
    assert certify(np.c_[points, points.sum(axis=1)], solver="spectral", **options).verified


@pytest.mark.parametrize("value", [1e-50, 0.1, 1e40])
def test_points_that_are_all_alike(value):
    found = certify(np.full((60, 100), value), centered=True)
    assert (found.verified, found.lower) == (True, 0)
    assert found.upper < 1e-100


@pytest.mark.parametrize("ratio", [0.5, 1.02, 3])
def test_a_threshold_is_decided_by_upper(ratio):
    points = gaussian(300, 30)
    threshold = ratio * certify(points, solver="spectral", verify=False).upper
    found = certify(points, solver="spectral", threshold=threshold)
    assert found.verified
    assert (found.upper <= threshold) == (ratio > 1)


def test_the_testable_learner_in_a_hundred_dimensions():
    points = gaussian(1000, 100)
    labels, learner = np.sign(points.sum(axis=1)), learning.Testable(degree=1, slack=12)
    assert learner.fit(points, labels).score(points, labels) > 0.85
    points[:10] = 1
    assert not learner.fit(points, labels).accepted_


def hermite_tensor(y, covariance, order):
    """As the symmetric part of Σ (-1)^j·C(l,2j)·(2j-1)!!·covariance^⊗j ⊗ y^⊗(l-2j)."""
    total = 0
    for j in range(order // 2 + 1):
        term = np.ones(())
        for factor in [-covariance] * j + [y] * (order - 2 * j):
            term = np.multiply.outer(term, factor)
        total += comb(order, 2 * j) * prod(range(1, 2 * j, 2)) * term
    return np.mean([total.transpose(axes) for axes in permutations(range(order))], axis=0)


@pytest.mark.parametrize("half", [1, 2, 3, 4, 5])
def test_both_of_the_checkers_matrices_are_those_of_its_proof(half):
    rng = np.random.default_rng(half)
    points, scales, shift = rng.standard_normal((4, 2)), rng.random(4), 0.7
    shape, u = np.array([[0.6, -0.3], [-0.3, -0.2]]), np.array([0.6, 0.8])
    features, rows, dual = Features(points, half, shape, scales, shift), [], []
    for j, order in enumerate(range(half, -1, -2)):
        weight = (perm(half, 2 * j) / shift**j) ** 0.5
        tensors = [
            t**j * hermite_tensor(y, t * shape, order) for y, t in zip(points, scales, strict=True)
        ]
        rows.append(weight * np.reshape(tensors, (4, -1)))
        coefficient = comb(half, 2 * j) * prod(range(1, 2 * j, 2)) / weight
        dual.append(coefficient * hermite_tensor(u, 0 * shape, order).ravel())
    phi = np.hstack(rows)
    psi = np.concatenate([part * (u @ shape @ u) ** j for j, part in enumerate(dual)])
    assert phi @ psi == pytest.approx((points @ u) ** half)
    assert float(features.constant()) == pytest.approx(sum(part @ part for part in dual))
    assert np.triu(features.kernel()) == pytest.approx(np.triu(phi @ phi.T / 4))
    top = np.linalg.eigvalsh(features.second_moments(), "U")[-1]
    assert top == pytest.approx(np.linalg.norm(phi, 2) ** 2 / 4)


@pytest.mark.parametrize("seed", range(5))
def test_the_balls_hold_the_exact_rows(seed):
    rng = np.random.default_rng(seed)
    points = rng.standard_normal((9, 2)) * 10.0 ** rng.integers(-8, 8, (9, 2)) + 10.0**seed
    first, second = rng.standard_normal((2, 2)), rng.standard_normal((3, 5))
    balls = Balls.of_floats(points).centered().times(first).lifted(2).centered().times(second)
    exact = as_fractions(points)
    x, y = ((exact - exact.sum(axis=0) / 9) @ as_fractions(first).T).T
    exact = np.column_stack([x, y, x * x, x * y, y * y])
    exact = (exact - exact.sum(axis=0) / 9) @ as_fractions(second).T
    errors = abs(exact - as_fractions(balls.values))
    assert errors.any()
    assert (errors <= as_fractions(balls.radii)).all()


def test_an_eigenvalue_at_the_level_is_not_taken_for_one_below():
    for size in range(1, 40):
        assert not is_below(np.full((size, size), 0.1), np.nextafter(size * 0.1, 0))
        assert is_below(np.full((size, size), 0.1), size * 0.1 * (1 + 1e-11))


# For ±(1, 0) and ±(0, 1), with S = I/2 and t = 1, Φ is (±diag(1, -1)/2, √2), and C is 3/2.
BY_HAND = {"version": 4, "degree": 4, "centered": False, "exponent": 0, "witness": [1.0, 0.0]}
BY_HAND |= {"X": [[1.0, 0], [-1, 0], [0, 1], [0, -1]], "lower": 0.4999, "bound": 3.001}
BY_HAND |= {"S": np.eye(2) / 2, "t": np.ones(4), "rho": 1.0, "level": 2.0001}


def test_version_4_by_hand():
    assert "rigorous bound on its rounding" in verify(file_of(BY_HAND))
    for change in ({"level": 1.9999}, {"bound": 3.0}, {"lower": 0.5001}):
        with pytest.raises(InvalidCertificate):
            verify(file_of(BY_HAND | change))


@pytest.fixture(scope="module", params=[40, 400], ids=["kernel", "second moments"])
def solved(request):
    found = certify(gaussian(request.param, 12), whiten=True, solver="spectral")
    return keys_of(found)


@pytest.mark.parametrize(
    "change",
    [
        lambda k: {"bound": k["bound"] * (1 - 1e-6)},
        lambda k: {"bound": k["bound"] * (1 - 1e-6), "level": k["level"] * (1 - 1e-6)},
        lambda k: {"bound": -k["bound"], "level": -k["level"]},
        lambda k: {"lower": k["lower"] * (1 + 1e-6)},
        lambda k: {"witness": k["witness"][::-1]},
        lambda k: {"X": k["X"] * (1 + 1e-6)},
        lambda k: {"X": k["X"] / np.abs(k["X"]).max() * 1.7e308},
        lambda k: {"X": k["X"][1:]},
        lambda k: {"W": k["W"] / 2, "lower": 0.0},
        lambda k: {"S": k["S"] * 2, "t": k["t"] / 2, "rho": k["rho"] / 4},
        lambda k: {"S": -k["S"] * 2, "t": -k["t"] / 2, "rho": k["rho"] / 4},
        lambda k: {"S": k["S"] + np.tril(np.ones((12, 12)), -1) * 1e-12},
        lambda k: {"t": 0 * k["t"]},
        lambda k: {"rho": k["rho"] / 2},
        lambda k: {"rho": -k["rho"]},
        lambda k: {"exponent": k["exponent"] - 1},
        lambda k: {"exponent": k["exponent"] + 1},
        lambda k: {"exponent": -(2**63)},
        lambda k: {"centered": False},
        lambda k: {"degree": 6},
        lambda k: {"lift": 2},
        lambda k: {"version": 2},
    ],
)
def test_a_changed_file_is_refused(solved, change):
    with pytest.raises(InvalidCertificate):
        verify(file_of(solved | change(solved)))


def test_every_key_is_needed(solved):
    assert "matrix W" in verify(file_of(solved))
    for key in solved:
        with pytest.raises(InvalidCertificate):
            verify(file_of({name: solved[name] for name in solved if name != key}))
