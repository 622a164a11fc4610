"""Certified bounds against closed forms, brute force and a second solver."""

import io
import itertools
import math

import mpmath
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from harness import measures as m
from harness.sos import certify, check_size, verify

SPARSE_CUBE = np.array(list(itertools.product([-1, 0, 0, 0, 0, 0, 1], repeat=3)))


def gaussian(count, dimension, seed=0):
    return np.random.default_rng(seed).standard_normal((count, dimension))


def assert_brackets(found, value):
    """The true value lies between the two sides, and they are close."""
    assert found.verified, found.message
    assert value * (1 - 2e-7) <= found.lower <= value <= found.upper <= value * (1 + 2e-7)


@pytest.mark.parametrize(
    ("measure", "degree", "value"),
    [
        (m.Gaussian(), 4, 3),
        (m.Gaussian(dim=4, scale=2), 8, 105 * 2**8),
        (m.Gaussian(dim=2), 60, math.prod(range(1, 60, 2))),
        (m.Gaussian(dim=4, loc=0.5), 4, 1 + 6 + 3),
        (m.Rademacher(dim=20), 4, 3 - 2 / 20),
        (m.Rademacher(dim=2), 40, 2**20 / 2),
        (m.Uniform(dim=3), 2, 1 / 3),
        (m.Uniform(dim=8), 6, 10 / 21),
        (m.Laplace(dim=4), 8, 40320),
        (m.Logistic(dim=3), 4, 7 * math.pi**4 / 15),
        (m.Sech(dim=3), 6, 61),
        (m.Freud(alpha=1.5, dim=2), 4, math.gamma(5 / 1.5) / math.gamma(1 / 1.5)),
        (m.StudentT(df=5, dim=3), 4, 25),
        (m.Lognormal(), 6, math.exp(18)),
        (m.Sphere(dim=5), 4, 3 / (5 * 7)),
        (m.Ball(dim=3, scale=2), 6, 64 * 15 / (5 * 7 * 9)),
        (m.Sphere(dim=4, loc=1), 4, 16 + 6 * 4 / 4 + 3 / (4 * 6)),
        (m.Mixture([m.Gaussian(dim=3), m.Sphere(dim=3, scale=2)], [3, 1]), 4, 9 / 4 + 4 / 5),
        (m.Mixture([m.Gaussian(), m.Gaussian(scale=3)], dim=3), 4, 123),
        (m.Contaminated(dim=5), 4, 0.99 * 3 + 0.01 * 6**4),
        (m.Contaminated(m.Ball(), 0.5, 2, "axis", dim=3), 4, 3 / 70 + 8),
        (m.Empirical([-1, 1], dim=5), 4, 3 - 2 / 5),
    ],
)
def test_closed_forms(measure, degree, value):
    assert_brackets(certify(measure, degree), value)


@pytest.mark.parametrize(
    ("measure", "value"),
    [
        (m.Exponential(dim=3), 9),
        (m.Poisson(rate=1e6), 3e12 + 1e6),
        (m.Gaussian(dim=3, loc=1e15), 3),
        (m.Sphere(dim=3, loc=1e9), 1 / 5),
        (m.Contaminated(share=0.5, distance=2, direction="axis", dim=2, loc=7), (10 + 1) / 2),
        (m.Discrete([0.1], dim=2), 0),
    ],
)
def test_centered_measures(measure, value):
    assert_brackets(certify(measure, 4, centered=True), value)


def test_quasianalytic_moments_are_enclosed():
    def integral(k):
        def integrand(x):
            return x**k * mpmath.exp(-x / mpmath.log(mpmath.e + x))

        return mpmath.quad(integrand, [0, 1, 10, 100, 1000, 10_000])

    class Own(m.Quasianalytic):
        pass

    for measure in (m.Quasianalytic(dim=2), Own(dim=2)):
        found = certify(measure, 6)
        assert_brackets(found, float(integral(6) / integral(0)))
        assert found.message == ""


@pytest.mark.parametrize(
    ("measure", "centered", "value"),
    [
        (m.Product(components=[m.Gaussian(), m.Laplace(), m.Uniform()]), False, 24),
        (m.Gaussian(dim=3, loc=[1, 2, 3], scale=[1, 3, 2]), True, 3 * 3**4),
        (m.Gaussian(dim=2, loc=[3, 4]), False, 5**4 + 6 * 5**2 + 3),
        (m.Laplace(dim=3, unit_variance=True), False, 6),
        (m.Linear(covariance=[[2, 1], [1, 2]]), False, 3 * 3**2),
        (m.Linear(base=m.Laplace(dim=2), matrix=[[3, -4], [4, 3]]), False, 24 * 5**4),
        (m.Elliptical(mixing=m.Exponential(), dim=4), False, 3 * 2),
        (m.Elliptical(mixing=m.Gamma(shape=3), dim=3, loc=9), True, 3 * 3 * 4),
    ],
)
def test_the_true_moments_of_structured_measures(measure, centered, value):
    found = certify(measure, 4, centered=centered)
    assert found.verified
    assert (found.lower, found.upper) == pytest.approx((value, value), rel=2e-7)
    assert found.message == ""


def test_a_certificate_in_a_notebook():
    from matplotlib.figure import Figure

    found = certify(m.Laplace(dim=2))
    assert repr(found).startswith("Certificate(degree=4, lower=24, upper=24, gap=")
    assert found.to_frame().loc[0, ["upper", "verified"]].tolist() == [found.upper, True]
    ax = Figure().add_subplot()
    assert found.plot(ax=ax) is ax
    angles, moments = max((line.get_data() for line in ax.lines), key=lambda xy: len(xy[0]))
    assert moments == pytest.approx(24 - 6 * np.sin(np.radians(2 * np.array(angles))) ** 2, 1e-6)


@pytest.mark.parametrize(
    ("measure", "centered", "value"),
    [
        (m.Density("exp(-abs(x))", dim=2), False, 24),
        (m.Density("exp(-(x-1000)**2/2)", dim=2), True, 3),
        (m.Scipy("expon", scale=2), False, 24 * 16),
        (stats.gumbel_r(5, 2), True, 5.4 * (4 * math.pi**2 / 6) ** 2),
        (m.Contaminated(m.Scipy("norm"), dim=2), False, 0.99 * 3 + 0.01 * 6**4),
    ],
)
def test_computed_moments_say_so(measure, centered, value):
    found = certify(measure, 4, centered=centered)
    assert_brackets(found, value)
    assert "computed moments" in found.message


@pytest.mark.parametrize("solver", ["auto", "scs", "clarabel"])
def test_the_least_sum_of_squares_bound_can_exceed_the_maximum(solver):
    found = certify(SPARSE_CUBE, 6, solver=solver)
    assert found.verified
    assert found.gap <= 1e-7
    assert 5370 / 14063 <= found.upper <= 5370 / 14063 * (1 + 1e-7)
    assert found.lower == pytest.approx(1178 / 3087, rel=1e-9)


@pytest.mark.parametrize("solver", ["auto", "scs", "clarabel"])
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_scale_and_solver_do_not_matter(solver, scale):
    points = gaussian(300, 4)
    witness = certify(points, 6).witness
    assert_brackets(
        certify(scale * points, 6, solver=solver), np.mean((scale * points @ witness) ** 6)
    )


def test_refined_eigenvectors_give_the_answer_of_scs():
    points = gaussian(500, 17)
    ours, theirs = (certify(points, 4, solver=s, verify=False) for s in ("auto", "scs"))
    assert ours.upper == pytest.approx(theirs.upper, rel=2e-7)
    assert max(ours.gap, theirs.gap) <= 1e-7


@pytest.mark.parametrize("solver", ["auto", "scs", "clarabel"])
def test_an_early_stop_is_valid_and_states_its_gap(solver):
    found = certify(SPARSE_CUBE, 6, solver=solver, max_iterations=2)
    assert found.verified
    assert found.upper * (1 - found.gap) <= 5370 / 14063 < found.upper
    assert found.gap > 1e-7
    assert f"{found.gap:.1e}" in found.message


@pytest.mark.parametrize("ratio", [0, 0.5, 0.999, 1.001, 2, np.inf])
@pytest.mark.parametrize(("points", "degree"), [(SPARSE_CUBE, 6), (gaussian(400, 8), 4)])
def test_a_threshold_is_decided_by_upper(points, degree, ratio):
    threshold = ratio * certify(points, degree, verify=False).upper
    found = certify(points, degree, threshold=threshold)
    assert found.verified
    assert (found.upper <= threshold) == (ratio > 1)


def test_degenerate_data():
    column = gaussian(50, 1)
    fourth = np.mean(column**4)
    assert_brackets(certify(column[:, 0]), fourth)
    assert_brackets(certify(np.tile(column, 3)), 9 * fourth)
    assert_brackets(certify(np.hstack([column, 0 * column])), fourth)
    assert_brackets(certify([[1, 2, 2, 4]], 6), 5**6)
    assert_brackets(certify(np.eye(3, 10)), 1 / 3)
    assert_brackets(certify(np.zeros((4, 3))), 0)
    assert_brackets(certify(np.full((7, 3), 0.1), centered=True), 0)
    assert_brackets(certify([[1e-200, 1e30]]), 1e120)
    assert_brackets(certify([[1e300, 2.0**-100], [1e300, 0]], centered=True), 2.0**-404)


def test_centering_is_exact_far_from_zero():
    points = np.random.default_rng(0).integers(-9, 9, (37, 3)).astype(float)
    near = points - points.mean(axis=0)
    found = certify(np.column_stack([points + 2.0**50, np.full(37, 0.1)]), centered=True)
    assert_brackets(found, np.mean((near @ certify(near).witness) ** 4))


def test_degree_2_is_the_top_eigenvalue():
    points = gaussian(100, 150)
    assert_brackets(certify(points, 2), np.linalg.norm(points, 2) ** 2 / 100)


def test_a_mixture_of_tables_is_their_union():
    first, second = gaussian(10, 3), gaussian(30, 3, seed=1)
    mixture = m.Mixture([m.Empirical(first, loc=1), m.Empirical(second, scale=2)], [1, 3], scale=3)
    union = certify(3 * np.vstack([1 + first, 2 * second]), 6, centered=True)
    assert certify(mixture, 6, centered=True).upper == pytest.approx(union.upper, rel=2e-7)


@pytest.mark.parametrize(("direction", "unit"), [("axis", np.eye(9)[0]), ("diagonal", [1 / 3] * 9)])
def test_the_witness_points_at_the_outliers(direction, unit):
    points = m.Contaminated(dim=9, direction=direction).sample(4000, 0)
    assert 20 < np.isclose(points @ unit, 6).sum() < 60
    found = certify(points, verify=False)
    assert found.witness @ unit > 0.99
    assert found.subgaussian_scale == pytest.approx((found.upper / 3) ** 0.25)
    assert not found.verified


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    seed=st.integers(0, 2**32),
    count=st.integers(1, 40),
    dimension=st.integers(1, 5),
    degree=st.sampled_from([2, 4, 6]),
    centered=st.booleans(),
    rounded=st.booleans(),
)
def test_no_direction_beats_the_bound(seed, count, dimension, degree, centered, rounded):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(3, (count, dimension))
    points = (np.round(points) if rounded else points) * 10.0 ** rng.integers(-2, 3, dimension)
    found = certify(points, degree, centered=centered)
    points -= centered * points.mean(axis=0)
    directions = rng.standard_normal((dimension, 500))
    directions /= np.linalg.norm(directions, axis=0)
    assert found.verified
    assert found.gap <= 1e-7
    assert np.mean((points @ directions) ** degree, axis=0).max() <= found.upper
    assert np.mean((points @ found.witness) ** degree) == pytest.approx(found.lower, rel=1e-9)
    assert repr(found.upper) in verify(io.BytesIO(found.to_bytes()))


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([1.0], {"degree": 3}, "must be even"),
        ([1.0], {"degree": 0}, "at least 2"),
        ([1.0], {"degree": 130}, "above the limit"),
        ([1.0], {"solver": "mosek"}, "auto, spectral, scs, clarabel"),
        ([1.0], {"tolerance": 0}, "tolerance"),
        ([1.0], {"max_iterations": 0}, "max_iterations"),
        ([1.0], {"threshold": np.nan}, "threshold"),
        ([[1.0, np.nan]], {}, r"points\[0, 1\]"),
        ([], {}, "n by d"),
        (m.StudentT(df=4), {}, "infinite"),
        (m.Gaussian(dim=200), {}, "20,100 by 20,100.* GB"),
        (m.Contaminated(dim=10**6), {"degree": 128}, "too large"),
        (m.Gaussian(dim=20), {"solver": "clarabel"}, "solver=auto"),
        (m.Gaussian(dim=2), {"solver": "spectral"}, "takes points"),
        (np.zeros((20_481, 40)), {"degree": 8}, "at most 20,480 points"),
        (np.zeros((2, 5000)), {"whiten": True}, "4,096 columns"),
        ([1.0], {"lift": 0}, "from 1 on"),
        ([1.0], {"lift": 1.5}, "whole number"),
        ([1.0], {"lift": 33}, "132, above the limit"),
        ([1.0], {"lift": 2}, "single point"),
        (m.StudentT(df=8), {"lift": 2}, "lift=2 needs a moment that is infinite"),
        (m.Gaussian(dim=11), {"lift": 2}, "77 monomials.*certify samples"),
    ],
)
def test_bad_input_names_its_cause(points, options, cause):
    with pytest.raises(ValueError, match=cause):
        certify(points, **options)


def test_too_many_points_are_refused():
    with pytest.raises(ValueError, match=r"8\.0 GB"):
        check_size(10, 4, points=10**8)


@pytest.mark.parametrize(
    "points", [[1e100], [1e-100], m.Lognormal(sigma=10), m.Ball(dim=2, scale=1e-99)]
)
def test_a_bound_beyond_floats_is_refused(points):
    with pytest.raises(OverflowError, match="rescale"):
        certify(points)
