"""Certified hypercontractivity against closed forms, and lifting by hand."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from proofs import file_of, keys_of
from scipy import optimize, special

from harness import measures as m
from harness.numerics.errors import OutOfReachError
from harness.sos import InvalidCertificate, certify, verify

CUBE = np.array(list(itertools.product([-1.0, 1], repeat=3)))


def by_hand(points, lift, weights=None):
    """Orthonormal centred polynomials at the points, one column each."""
    roots = np.sqrt(np.ones(len(points)) / len(points) if weights is None else weights)[:, None]
    variables = np.column_stack([np.ones(len(points)), points]).T
    monomials = itertools.combinations_with_replacement(variables, lift)
    values = np.column_stack([np.prod(factors, axis=0) for factors in monomials])
    return (np.linalg.qr(roots * values)[0] / roots)[:, 1:]


@pytest.mark.parametrize(
    ("measure", "degree", "lift", "value"),
    [
        (m.Gaussian(), 4, 2, 15),
        (m.Gaussian(loc=1e12, scale=1e-3), 4, 2, 15),
        (m.Gaussian(), 6, 2, 755),  # E (x² - 1)⁶ / 8
        (m.Gaussian(dim=3), 4, 2, 15),
        (m.Gaussian(dim=2), 2, 5, 1),
        (m.Linear(covariance=[[1, 0.999], [0.999, 1]], loc=4), 4, 2, 15),
        (m.Laplace(dim=2, loc=3), 4, 1, 6),
        (m.Rademacher(), 4, 3, 1),
        # All functions on n equally likely points, of which one point's indicator is the worst.
        (m.Rademacher(dim=3), 4, 3, (7**2 + 1 / 7) / 8),
        (CUBE, 4, 3, (7**2 + 1 / 7) / 8),
        (np.repeat([0.1, 0.7, 2, 3.3], 5), 6, 9, (3**3 + 1 / 9) / 4),
        (np.random.default_rng(0).random((6, 3)), 4, 2, (5**2 + 1 / 5) / 6),
    ],
)
def test_closed_forms(measure, degree, lift, value):
    found = certify(measure, degree, lift=lift)
    assert found.verified, found.message
    assert value * (1 - 2e-7) <= found.lower <= value <= found.upper <= value * (1 + 2e-7)


@pytest.mark.parametrize(
    ("measure", "rule", "lift"),
    [
        (m.Gaussian(), special.roots_hermitenorm, 5),
        (m.Uniform(), special.roots_legendre, 8),
        (m.Exponential(), special.roots_laguerre, 3),
        (m.Density("exp(-x**2/2)"), special.roots_hermitenorm, 3),
    ],
)
def test_on_the_line_against_a_search_on_a_gauss_rule(measure, rule, lift):
    nodes, weights = rule(2 * lift + 1)
    weights /= weights.sum()
    values = by_hand(nodes, lift, weights)
    starts = values[np.argsort(np.linalg.norm(values, axis=1))[-4:]]
    searches = (
        optimize.minimize(
            lambda u: -np.log(weights @ (values @ u) ** 4 / (u @ u) ** 2), u / np.linalg.norm(u)
        )
        for u in starts
    )
    largest = max(np.exp(-search.fun) for search in searches)
    found = certify(measure, lift=lift)
    assert found.verified
    assert (found.lower, found.upper) == pytest.approx((largest, largest), rel=1e-6)
    q = found.worst_polynomial(nodes)
    assert [weights @ q**k for k in (1, 2, 4)] == pytest.approx([0, 1, largest], rel=1e-6, abs=1e-9)


@settings(max_examples=16, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    sizes=st.sampled_from([(1, 4), (2, 2), (2, 3), (3, 2)]),
    solver=st.sampled_from(["auto", "spectral"]),
)
def test_points_under_an_affine_map_against_lifting_by_hand(seed, sizes, solver):
    rng, (dimension, lift) = np.random.default_rng(seed), sizes
    points = rng.laplace(size=(80, dimension))
    moved = (points @ rng.standard_normal((dimension,) * 2) + 100) * 10.0 ** rng.integers(-9, 9)
    found, expected = certify(moved, lift=lift, solver=solver), certify(by_hand(points, lift))
    assert found.verified
    assert found.lower <= expected.upper * (1 + 1e-9)
    assert found.upper >= expected.lower * (1 - 1e-9)
    assert found.upper <= expected.upper * (1.2 if solver == "spectral" else 1 + 1e-6)
    q = found.worst_polynomial(moved)
    assert np.mean(q**4) == pytest.approx(found.lower, rel=1e-6)
    assert found.scores == pytest.approx(q**4 / np.sum(q**4), abs=1e-6)


def test_polynomials_that_are_constant_are_left_out_and_said():
    """On a sphere in three dimensions each coordinate is uniform, and the worst q is of one."""
    found = certify(m.Sphere(dim=3, loc=2), lift=2)
    assert found.upper == pytest.approx(certify(m.Uniform(), lift=2).upper, rel=2e-7)
    assert "only 8 of the 9 monomials" in found.message
    assert "in the 8 of 9 dimensions" in verify(file_of(keys_of(found)))


def test_polynomials_that_are_only_small_are_never_left_out():
    points = np.append(np.linspace(-1, 1, 50), [1e9] * 50)
    with pytest.raises(OutOfReachError, match="far outlier"):
        certify(points, lift=3)
    for atoms, weights in (([-1, 1, 0.3], [3, 7, 1e-60]), ([0, 1e-25, 1], [1, 499, 500])):
        with pytest.raises(OutOfReachError, match="nearly dependent"):
            certify(m.Discrete(atoms, weights), lift=2)


def test_the_worst_polynomial_far_from_0():
    points = 1e14 + np.random.default_rng(0).standard_normal((2000, 2))
    found = certify(points, lift=2)
    assert np.mean(found.worst_polynomial(points) ** 4) == pytest.approx(found.lower, rel=1e-8)


def test_a_file_cannot_make_the_lifting_overflow_or_grow():
    keys = keys_of(certify(m.Laplace(dim=2).sample(50, 0), lift=2, solver="spectral"))
    with pytest.raises(InvalidCertificate, match="overflow"):
        verify(file_of(keys | {"V": np.full((2, 2), 1.7e308)}))
    keys = keys_of(certify(m.Gaussian(), lift=1))
    with pytest.raises(InvalidCertificate, match="too many monomials"):
        verify(file_of(keys | {"dimension": 130, "W": np.eye(1, 130)}))


@pytest.mark.parametrize(
    "options",
    [{"points": m.Uniform(dim=2)}]
    + [{"points": m.Laplace(dim=2).sample(50, 0), "solver": s} for s in ("auto", "spectral")],
    ids=["measure", "exact", "spectral"],
)
def test_the_lifting_is_inside_the_check(options):
    keys = keys_of(certify(**options, lift=2))
    statement = verify(file_of(keys))
    assert "any polynomial in X of degree up to 2 with the mean 0." in statement
    assert f"{keys['bound']}*(E q^2)^2 - E q^4" in statement
    law = "X" if "X" in keys else "table"
    other = keys[law].copy()
    other[0, -1] *= 1.5
    for change in [
        {law: other},
        {"lift": 1},
        {"lift": 3},
        {"version": 2},
        {"W": keys["W"][:, ::-1]},
        {"W": keys["W"] * (1 - 1e-6), "lower": 0.0},  # every moment is then smaller
        {"bound": keys["bound"] * (1 - 1e-6)},
        {"lower": keys["lower"] * (1 + 1e-6)},
    ]:
        with pytest.raises(InvalidCertificate):
            verify(file_of(keys | change))
