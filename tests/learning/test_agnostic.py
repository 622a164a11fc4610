"""Labels that hide a concept, the optimum, and a constant's risk."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, special, stats

from harness import functions as F
from harness import learning as L
from harness import learning_curve, residual_curve
from harness import measures as M
from harness.learning.problem import LearningProblem
from harness.learning.references.optimum import least_along

EDGE = math.log(4) ** 0.5
GAUSSIAN, HALFSPACE = M.Gaussian(dim=4), F.Sign(direction="random")
HIDDEN = F.MomentMatched(direction="random")
HIDDEN_RISK = 2 * stats.norm.sf(EDGE)


def quick(measure, function, learner=None, samples=300, **keys):
    keys = {"trials": 3, "test_samples": 2000} | keys
    return learning_curve(measure, function, learner or L.L1(1), samples, **keys)


def test_the_hidden_halfspace_has_an_exact_risk_and_is_the_best_of_its_class():
    curve = quick(GAUSSIAN, HIDDEN, target="optimum")
    assert (curve.baseline.value, curve.baseline.standard_error) == pytest.approx((HIDDEN_RISK, 0))
    assert curve.optimum.value == pytest.approx(HIDDEN_RISK, rel=1e-10)
    assert curve.constant_risk.value == pytest.approx(0.5, rel=1e-10)
    assert curve.target_risk == pytest.approx(HIDDEN_RISK + 0.05)
    assert curve.messages == [""]


def test_a_smoothed_base_answers_at_random_and_its_sign_beats_it():
    def wrong(t):
        return stats.norm.pdf(t) * (1 - np.sign(EDGE - t) * special.erf(t / 0.5 / 2**0.5))

    exact = integrate.quad(wrong, 0, 12, points=[EDGE])[0]
    function = F.MomentMatched(F.Smoothed(sigma=0.5), direction="random")
    curve = quick(GAUSSIAN, function, noise=0.1, sigma=0.5)
    assert curve.baseline.value == pytest.approx(0.1 + 0.8 * exact, rel=1e-9)
    assert curve.smoothed_baseline.value == pytest.approx(curve.baseline.value, rel=1e-9)
    assert curve.optimum.value == pytest.approx(0.1 + 0.8 * HIDDEN_RISK, rel=1e-9)


@pytest.mark.parametrize(
    ("measure", "function"),
    [
        (M.Gaussian(dim=3), F.MomentMatched(order=4, direction="random")),
        (M.Gaussian(dim=2, scale=[1, 3]), F.MomentMatched("sign(x-4)", 1, direction=[-1, 2])),
        (M.Sphere(dim=3), F.MomentMatched(F.SmoothedSign(0.2), 3, direction="diagonal")),
        (M.Ball(dim=2), F.MomentMatched("abs", 2, direction="random")),
        (M.Laplace(dim=2), F.MomentMatched("sign(x2-1)", 2)),
        (M.Poisson(3), F.MomentMatched("2*(x>=3)-1", 2)),
    ],
    ids=lambda each: type(each).__name__,
)
def test_no_polynomial_up_to_the_order_correlates_with_the_labels(measure, function):
    problem = LearningProblem(measure, function, True)
    examples = problem.training(0, 200_000)
    points, labels = examples.points, examples.labels
    assert set(labels) == {-1, 1}
    for degree in range(function.order + 1):
        for chosen in itertools.combinations_with_replacement(points.T, degree):
            products = labels * np.prod(chosen, axis=0)
            assert abs(products.sum()) < 4 * np.linalg.norm(products)
    risk = np.mean(1 - labels * examples.planted) / 2
    assert risk < 0.49
    assert quick(measure, function).baseline.value == pytest.approx(risk, abs=0.004)


def test_as_a_function_the_labels_mean_is_left_whole_up_to_the_order():
    for norm in ("l1", "l2"):
        curve = residual_curve(M.Laplace(), "moment_matched", 3, norm=norm)
        assert curve.residuals[:3] == pytest.approx(1, rel=1e-8)
        assert curve.residuals[3] < 0.99


def test_the_predicted_risk_falls_past_the_order_and_bounds_the_learner():
    low, high = (quick(M.Gaussian(), HIDDEN, L.L1(degree), 5000) for degree in (2, 3))
    assert low.predicted_risk == pytest.approx(0.5)
    assert high.risks[0] < high.predicted_risk < 0.35
    assert quick(M.Gaussian(), HIDDEN, L.L1(3, penalty=0.1)).predicted_risk is None


def test_a_regressors_floor_counts_the_labels_own_variance():
    """E s·He₃/√6, by ∫ He₃·φ = -He₂·φ."""
    third = 2 * (-1 - 2 * (EDGE**2 - 1) / 2) / math.sqrt(2 * math.pi * 6)
    curve = quick(GAUSSIAN, HIDDEN, L.LeastSquares(3), noise=0.1)
    assert curve.floor[0] == pytest.approx(1 - (0.8 * third) ** 2, rel=1e-9)


@pytest.mark.parametrize(
    ("measure", "function", "cause"),
    [
        (M.Laplace(dim=3), HIDDEN, "along an axis of a product"),
        (GAUSSIAN, F.MomentMatched(F.Parity()), "base of one direction"),
        (M.Rademacher(), F.MomentMatched(), "polynomial of degree 2 or less"),
        (M.StudentT(3), F.MomentMatched(order=4), "moment of order 4"),
    ],
)
def test_labels_that_cannot_hide_their_base_are_refused(measure, function, cause):
    with pytest.raises(ValueError, match=cause):
        quick(measure, function)


@pytest.mark.parametrize("measure", [GAUSSIAN, M.Laplace(dim=4)], ids=["exact", "sampled"])
def test_a_shifted_halfspace_halves_the_noise_near_the_boundary(measure):
    curve = quick(measure, HALFSPACE, noise=0.2, noise_kind="near")
    assert curve.baseline.value == pytest.approx(0.2, abs=0.004)
    assert curve.optimum.value == pytest.approx(curve.baseline.value / 2, abs=0.002)
    assert (curve.optimum.standard_error == 0) == (measure is GAUSSIAN)
    assert "baseline that is beaten" in curve.messages[0]


def test_against_the_optimum_logistic_regression_does_not_get_there():
    keys = {"noise": 0.2, "noise_kind": "near", "target": "optimum", "epsilon": 0.03, "trials": 8}
    learners = L.L1(1), L.Logistic()
    l1, logistic = (quick(GAUSSIAN, HALFSPACE, each, [100, 4000], **keys) for each in learners)
    assert (l1.samples_needed, logistic.samples_needed) == (4000, None)
    assert l1.messages == ["", ""]


def test_where_the_optimum_is_unknown_a_learner_can_show_that_the_baseline_is_beaten():
    function, keys = F.Intersection(margin=0), {"noise": 0.2, "noise_kind": "near", "trials": 6}
    curve = quick(GAUSSIAN, function, L.Kernel(), 1500, **keys)
    assert curve.optimum is None
    assert "this learner's is" in curve.messages[0]
    with pytest.raises(ValueError, match="optimum is not known"):
        quick(GAUSSIAN, function, target="optimum", **keys)


@pytest.mark.parametrize(
    ("learner", "function", "noise", "least"),
    [
        (L.L1(1), F.Parity(), 0.1, 0.1),
        (L.L1(1), HALFSPACE, 0.7, 0.3),
        (L.LeastSquares(1), HALFSPACE, 0.1, 0.36),
        (L.LeastSquares(1), F.Abs(), 0.5, 0.25),
    ],
)
def test_under_random_noise_no_predictor_beats_the_optimum(learner, function, noise, least):
    optimum = quick(GAUSSIAN, function, learner, noise=noise).optimum
    assert (optimum.value, optimum.among) == (pytest.approx(least), "all predictors")


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.floats(-1, 1), min_size=5, max_size=8), st.integers(0, 4))
def test_the_best_steps_are_those_of_a_search_over_all_signs(means, jumps):
    masses, t = np.array(means) / len(means), np.arange(len(means))
    signs = np.array(list(itertools.product([-1, 1], repeat=t.size)))
    allowed = signs[np.count_nonzero(np.diff(signs), axis=1) <= jumps]
    risk, _ = least_along(t[::-1], masses[::-1], ((-1.0) ** np.minimum(t, jumps))[::-1])
    assert risk == pytest.approx((1 - (allowed @ masses).max()) / 2, abs=1e-12)


def test_rare_positives_do_not_look_like_learning():
    share = stats.norm.sf(1.88)
    curve = quick(GAUSSIAN, "x1>1.88", L.Logistic(), "auto")
    assert curve.constant_risk.value == pytest.approx(share, rel=1e-9)
    assert "a constant reaches the target too" in curve.messages[-1]


@pytest.mark.parametrize(
    ("function", "learner", "noise", "exact"),
    [
        (F.Intersection(k=2, margin=0), L.L1(1), 0.1, 0.3),
        (F.Abs(), L.LeastSquares(1), 0.5, 1.25 - 2 / math.pi),
        ("sign(x1-1)", L.LeastSquares(1), 0, 1 - (1 - 2 * stats.norm.sf(1)) ** 2),
    ],
)
def test_a_constants_risk_on_planted_labels(function, learner, noise, exact):
    found = quick(GAUSSIAN, function, learner, noise=noise).constant_risk
    assert found.value == pytest.approx(exact, rel=1e-9, abs=4 * found.standard_error)


@pytest.mark.parametrize(
    ("labels", "learner", "exact"),
    [
        ([1] * 6 + [0] * 194, L.Logistic(), 0.03),
        ([0] * 50 + [1] * 120 + [2] * 30, L.Logistic(), 0.4),
        (np.arange(200) / 2, L.LeastSquares(1), (200**2 - 1) / 48),
    ],
)
def test_a_constants_risk_on_a_table(labels, learner, exact):
    table = M.Empirical(np.random.default_rng(0).standard_normal((200, 2)))
    curve = quick(table, np.array(labels), learner, 100)
    assert (curve.constant_risk.value, curve.optimum) == (pytest.approx(exact), None)


@pytest.mark.parametrize("degree", [0, 1])
def test_under_heavy_tails_a_constants_risk_is_not_taken_from_a_plain_sample(degree):
    """Importance sampling gives 1.940 ± 0.002, and a plain sample about 1.1."""
    curve = quick(M.StudentT(2.2, dim=5), F.Network(F.ReLU()), L.LeastSquares(degree), noise=0.1)
    assert curve.constant_risk is None or curve.constant_risk.value == pytest.approx(1.94, abs=0.02)
    assert "may lie above the interval" in curve.messages[0]


@pytest.mark.parametrize("kind", ["near", "far"])
def test_the_predicted_risk_does_not_change_with_a_translation(kind):
    here, there = (
        quick(M.Gaussian(loc=loc), f"sign(x-{loc})", L.L1(3), noise=0.2, noise_kind=kind)
        for loc in (0, 100)
    )
    assert here.predicted_risk == pytest.approx(there.predicted_risk, rel=1e-6)
    assert here.predicted_risk < 0.31


@pytest.mark.parametrize("at", [-1, 0, 1])
def test_without_smoothing_an_atom_on_the_jump_keeps_its_side(at):
    law = M.Discrete(np.arange(-2, 3) + at, [1, 2, 3, 2, 2])
    curve = quick(law, F.MomentMatched(f"2*(x>={at})-1", 1), sigma=0)
    assert (curve.baseline.value, curve.smoothed_baseline.value) == pytest.approx((4 / 15,) * 2)


@pytest.mark.parametrize("measure", [M.Gaussian(scale=1e-12), M.StudentT(3.5)], ids=repr)
def test_the_optimum_of_a_real_base_is_among_thresholds_at_any_scale(measure):
    curve = quick(measure, F.MomentMatched("tanh"))
    assert curve.optimum.value == pytest.approx(quick(measure, HIDDEN).baseline.value, rel=1e-8)
    assert curve.optimum.standard_error == 0
