"""Worst cases over bounded functions and over kernels' spaces, on the line."""

import csv
import itertools
import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

from harness import functions as f
from harness import learning, learning_curve, residual_curve
from harness import measures as m
from harness.functions.classes.members import Signs
from harness.theory import bound_curve

DEGREE = 6
MEASURES = [
    m.Gaussian(loc=-40, scale=2),
    m.Lognormal(sigma=0.5),
    m.Beta(0.5, 2),
    m.Mixture([m.Uniform(), m.Discrete([0.5, 7.0])], [0.8, 0.2]),
    m.Empirical(np.random.default_rng(0).standard_t(3, 300)),
]
BALLS = [f.Concepts(0.4), f.Lipschitz(), f.Smooth(2)]
CLASSES = [*BALLS, f.RKHS(length=0.5), f.RKHS("sinc", 0.3), f.Halfspaces(), f.Neurons()]
PAIRS = list(itertools.product(range(len(MEASURES)), CLASSES))

pytestmark = pytest.mark.xdist_group("balls")


@cache
def worst(index, function):
    return residual_curve(MEASURES[index], function, DEGREE)


def holds(curve, degree, truth, within):
    low, high = curve.residual_low[degree], curve.residual_high[degree]
    return truth * (1 - within) <= low <= truth * (1 + 1e-12) <= high * (1 + 2e-12) < truth * 1.01


def test_closed_forms():
    borell = (2 / np.pi * np.arcsin(1 / 2)) ** 0.5
    assert holds(residual_curve(m.Gaussian(), f.Concepts(), 0), 0, borell, 1e-4)
    assert holds(residual_curve(m.Laplace(loc=1e7), f.Lipschitz(), 0), 0, 2**0.5, 1e-9)
    # Poincaré's inequality, twice over, is attained by x³/3!.
    assert holds(residual_curve(m.Gaussian(), f.Smooth(3), 2), 2, 6**-0.5, 1e-9)
    assert holds(residual_curve(m.Rademacher(), f.Concepts(), 0), 0, special.erf(0.5**0.5), 1e-4)
    # On three points only the second difference is left, and |x| makes it 2.
    assert holds(residual_curve(m.Discrete([-1, 0, 1]), f.Lipschitz(), 1), 1, 2**0.5 / 3, 1e-9)


@pytest.mark.parametrize(
    ("function", "at_two"),
    [
        (f.RKHS(), np.exp(-2)),
        (f.RKHS("sinc"), np.sin(2) / 2),
        (f.RKHS("matern", nu=0.5), np.exp(-2)),
        (f.RKHS("matern", nu=2.5), (1 + 20**0.5 + 20 / 3) * np.exp(-(20**0.5))),
        (f.RKHS("matern", nu=1), 8**0.5 * special.k1(8**0.5)),
    ],
)
def test_on_two_points_a_kernel_gives_their_distance(function, at_two):
    curve = residual_curve(m.Rademacher(), function, 2)
    assert curve.residuals == pytest.approx([((1 - at_two) / 2) ** 0.5, 0, 0], rel=1e-10)


def test_the_roughest_matern_space_has_the_eigenvalue_of_its_differential_equation():
    # On [-1, 1], exp(-|x - y|) has the odd eigenfunction sin(ωx), where tan ω = -ω.
    omega = 2.028757838110434
    assert holds(
        residual_curve(m.Uniform(), f.RKHS("matern", nu=0.5), 0), 0, (1 + omega**2) ** -0.5, 1e-3
    )


def test_the_reference_table(shared):
    with (shared / "reference/classes.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert rows
    for row in rows:
        keys = dict(word.split("=") for word in row["overrides"].split())
        measure = getattr(m, keys.pop("measure").title())()
        kind = {"lipschitz": f.Lipschitz, "concepts": f.Concepts, "rkhs": f.RKHS}[
            keys.pop("function")
        ]
        function = kind(**{key.removeprefix("function."): value for key, value in keys.items()})
        curve = residual_curve(measure, function, int(row["degree"]))
        low, high, lower, upper = (
            curve.residual_low[-1],
            curve.residual_high[-1],
            *map(float, (row["lower"], row["upper"])),
        )
        assert curve.statuses[-1] == "ok"
        if kind is f.RKHS:
            assert [low, high] == pytest.approx([lower, upper], rel=1e-8, abs=0)
        else:
            assert 0.99 * lower <= low <= 1.003 * upper
            assert 0.997 * lower <= high <= 1.05 * upper


@pytest.mark.parametrize(("index", "function"), PAIRS)
def test_the_member_attains_the_low_end_and_neither_end_rises(index, function):
    curve, least = worst(index, function), function.least_degree
    low, high = curve.residual_low[least:], curve.residual_high[least:]
    assert set(curve.statuses[least:]) == {"ok"}
    assert np.all(np.diff(low) <= 0)
    assert np.all(np.diff(high) <= 0)
    assert curve.residuals[least:] == pytest.approx(low, rel=1e-13)
    assert low * (1 + curve.errors[least:]) == pytest.approx(high, rel=1e-11)
    assert True not in bound_curve(MEASURES[index], function, DEGREE).violations(curve)
    for degree in (2, DEGREE):
        own = residual_curve(MEASURES[index], curve.worst_member(degree), degree, "double")
        assert 1 - 1e-9 <= own.residuals[-1] / curve.residual_low[degree] < 1 + 1e-4


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.sampled_from(range(len(MEASURES))), st.sampled_from(BALLS), st.integers(0, 10**6))
def test_no_random_member_exceeds_the_high_end(index, ball, seed):
    rng, measure = np.random.default_rng(seed), MEASURES[index]
    changes = np.sort(measure.sample(rng.integers(1, 10), rng)[:, 0])
    changes = np.unique(changes + rng.normal(0, 0.01, changes.size))
    g = Signs(np.r_[-np.inf, changes, np.inf], (-1.0) ** np.arange(changes.size + 1))
    residuals = residual_curve(measure, ball.of_signs(g), DEGREE).residuals
    assert not np.any(residuals > worst(index, ball).residual_high)


@pytest.mark.parametrize("index", range(len(MEASURES)))
def test_a_subclass_is_never_worse_than_its_class(index):
    concepts, slope = worst(index, f.Concepts(0.4)), (2 / np.pi) ** 0.5 / 0.4
    steps = residual_curve(MEASURES[index], f.SmoothedHalfspaces(0.4), DEGREE)
    assert np.all(steps.residual_low <= concepts.residual_high)
    assert np.all(steps.residual_low <= 1.005 * concepts.residual_low)
    assert np.all(worst(index, f.Concepts(0.6)).residual_low <= concepts.residual_low)
    lipschitz = worst(index, f.Lipschitz())
    assert np.all(concepts.residual_low <= slope * lipschitz.residual_high)
    assert np.all(worst(index, f.Neurons()).residual_low <= lipschitz.residual_high)


@pytest.mark.parametrize("k", [1, 2, 5])
def test_a_member_has_a_kth_derivative_of_size_one(k):
    member = residual_curve(m.Gaussian(loc=3), f.Smooth(k), 7).worst_member()
    step, x = 0.1, np.arange(-40, 101) * 0.1
    assert np.abs(np.diff(member(x), k)).max() / step**k == pytest.approx(1, abs=1e-5)


def test_a_member_of_the_paley_wiener_ball_has_norm_one():
    member = residual_curve(m.Gaussian(), f.RKHS("sinc"), 3).worst_member()
    # By the sampling theorem. The sum's tail falls like 1/n.
    assert np.square(member(np.pi * np.arange(-3000, 3001))).sum() == pytest.approx(1, abs=2e-3)


def test_a_member_is_plotted_pickled_and_learned():
    curve = pickle.loads(pickle.dumps(residual_curve(m.Gaussian(dim=2), f.Concepts(0.5), 2)))
    member = curve.worst_member()
    [line] = member.plot(-3, 3).lines
    assert line.get_ydata() == pytest.approx(member(line.get_xdata()))
    learned = learning_curve(m.Gaussian(dim=2), member, learning.LeastSquares(2), [3000], trials=3)
    assert learned.floor[0] == pytest.approx(curve.residual_low[2] ** 2, rel=1e-6)


class Waves(f.SupBall):
    """∫ g(ξ)·sin(ξx) dξ over 0 < ξ < 3."""

    domain = (0.0, 3.0)

    def image(self, x, low, high):
        return (np.cos(low * x) - np.cos(high * x)) / x


class Brownian(f.KernelBall):
    def covariance(self, x, y):
        return np.minimum(x, y)


def test_plug_ins_state_a_map_and_a_ball():
    # Under ±2 the residual is |f(2)|, which is at most ∫ |sin 2ξ| dξ.
    assert holds(residual_curve(m.Rademacher(scale=2), Waves(), 0), 0, (3 + np.cos(6)) / 2, 1e-3)
    # Wirtinger's inequality.
    assert holds(
        residual_curve(m.Uniform(low=0, high=1), Brownian(direction=[1]), 0), 0, 1 / np.pi, 1e-3
    )
    with pytest.raises(ValueError, match="no kernel there"):
        residual_curve(m.Uniform(), Brownian(), 0)


def test_below_rounding_there_is_an_upper_estimate_and_no_member():
    curve = residual_curve(m.Uniform(), f.Concepts(3.0), 24)
    assert (curve.statuses[4], curve.statuses[24]) == ("ok", "unresolved")
    assert 0 < curve.residuals[24] == pytest.approx(curve.residual_high[24], rel=1e-12, abs=0)
    with pytest.raises(ValueError, match="double precision cannot resolve"):
        curve.worst_member()


def test_the_degree_needed_is_a_range():
    curve = residual_curve(m.Gaussian(), f.Lipschitz(), 10)
    # At degree 8 the worst case is between 0.2503 and 0.2688.
    assert curve.degrees_needed(0.26) == (8, 9)
    assert (curve.degree_needed(0.26), curve.degree_needed(0.99)) == (None, 1)


def test_a_class_without_a_worst_case_is_undefined_and_bad_input_is_refused():
    assert set(residual_curve(m.StudentT(5), f.Smooth(3), 2).statuses) == {"undefined"}
    assert residual_curve(m.StudentT(5), f.Lipschitz(), 3).statuses[2:] == ["ok", "undefined"]
    assert residual_curve(m.Uniform(), f.Smooth(3), 2).statuses == [*["undefined"] * 2, "ok"]
    with pytest.raises(ValueError, match="0 to 512"):
        residual_curve(m.Laplace(), f.Lipschitz(), 513)
    with pytest.raises(ValueError, match=r"measure\.dim=2"):
        residual_curve(m.Laplace(), f.Concepts(k=2), 3)


class MovingAverages(f.SupBall):
    def image(self, x, low, high):
        return np.clip(high - x + 0.5, 0, 1) - np.clip(low - x + 0.5, 0, 1)


class Stretched(f.SupBall):
    def image(self, x, low, high):
        return special.ndtr(high / 1e4 - x) - special.ndtr(low / 1e4 - x)


@pytest.mark.parametrize("scale", [3e-3, 1e-6])
def test_a_map_may_take_g_from_far_beyond_the_measure(scale):
    # Near 0 the averages are the 2-Lipschitz functions.
    curve = residual_curve(m.Gaussian(scale=scale), MovingAverages(), 1)
    assert holds(curve, 1, 2 * scale * (1 - 2 / np.pi) ** 0.5, 0.01)
    assert holds(residual_curve(m.Gaussian(), Stretched(), 0), 0, 3**-0.5, 1e-3)


def test_a_kernel_faces_both_ways_and_may_vanish():
    class OneSided(f.KernelBall):
        def covariance(self, x, y):
            return np.maximum(np.minimum(x, y), 0)

    left = m.Uniform(low=-1, high=0)
    assert holds(residual_curve(left, OneSided(direction=[-1]), 0), 0, 1 / np.pi, 1e-3)
    assert holds(residual_curve(left, OneSided(), 0), 0, 1 / np.pi, 1e-3)
    assert residual_curve(left, OneSided(direction=[1]), 0).residual_high[0] < 1e-100


def test_on_two_values_no_class_is_infinite_beyond_degree_0():
    curve = residual_curve(m.Rademacher(dim=2), f.Smooth(3, direction="axis"), 1)
    assert (curve.statuses, curve.residuals[1]) == (["undefined", "ok"], 0)
