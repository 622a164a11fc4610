"""The samples needed, against least squares under a Gaussian, whose risk is known exactly."""

from itertools import count
from math import atan, pi

import numpy as np
import pytest
from sklearn.neighbors import KNeighborsClassifier

from harness import functions, learning, learning_curve, measures
from harness.learning import search
from harness.learning.intervals import Estimate, mean_risk
from harness.learning.problem import LearningProblem
from harness.learning.summary import Point
from harness.learning.trials import Runner, Trial, Trials

LINEAR = {"function": "x1", "learner": learning.LeastSquares(1), "noise": 1, "test_samples": 300}


def exactly_needed(dimension, epsilon):
    sizes = count(dimension + 3)
    return next(n for n in sizes if (1 + 1 / n) * (n - 2) / (n - dimension - 2) <= 1 + epsilon)


def test_the_search_finds_the_exact_number():
    curve = learning_curve(measures.Gaussian(dim=5), **LINEAR, samples="auto", trials=100)
    low, high = curve.samples_needed_low, curve.samples_needed_high
    assert low <= exactly_needed(5, 0.05) <= high <= 1.5 * low
    assert low <= curve.samples_needed <= high
    assert f"{curve.samples_needed} ({low} to {high}) needed for 1.05" in repr(curve)


def test_the_searchs_intervals_cover():
    rng, target, covered = np.random.default_rng(0), Estimate(1.05), []

    def at(n):
        """The slopes' error is χ²(d)/χ²(n - d), and the intercept's (1 + that)·χ²(1)/n."""
        slopes = rng.chisquare(5, 20) / rng.chisquare(n - 5, 20)
        risks = (1 + slopes) * (1 + rng.chisquare(1, 20) / n)
        return Point(Trials(n, 1, [Trial(risk) for risk in risks]), risk=mean_risk(risks, 1))

    for _ in range(100):
        points = search.search(at, target, 10**5)
        needed = search.needed_between(points, target, lambda risks, _: mean_risk(risks, 1))
        covered.append(needed.low <= exactly_needed(5, 0.05) <= needed.high)
    assert np.mean(covered) >= 0.92


def test_a_target_out_of_reach_gives_only_a_lower_end():
    keys = {"samples": "auto", "trials": 5, "max_samples": 100, "epsilon": 1e-3}
    curve = learning_curve(measures.Gaussian(dim=5), **LINEAR, **keys)
    assert curve.samples[-1] == 100
    assert curve.needed == search.Needed(None, 101, None)
    assert not curve.to_frame()["epsilon_reached"].any()


def test_listed_sizes_bracket_the_number():
    curve = learning_curve(measures.Gaussian(dim=5), **LINEAR, samples=[30, 400])
    assert curve.needed == search.Needed(400, 31, 400)


def test_the_target_may_be_the_smoothed_baseline_or_a_risk(curve):
    [row] = curve(target="smoothed_baseline", sigma=0.5)
    assert row["target_risk"] == pytest.approx(0.1 + 0.8 * atan(0.5) / pi + 0.05)
    wine = learning.Bundled("wine"), functions.Column("target"), learning.Logistic(), "auto"
    assert 5 < learning_curve(*wine, target=0.2, trials=4).samples_needed < 40
    with pytest.raises(ValueError, match=r"target=0\.05"):
        learning_curve(*wine)


def test_the_search_passes_over_sizes_that_an_estimator_refuses():
    keys = {"trials": 3, "test_samples": 200, "epsilon": 0.3, "sigma": 0}
    curve = learning_curve(measures.Gaussian(), "sign", KNeighborsClassifier(25), "auto", **keys)
    assert "n_neighbors" in curve.messages[0]
    assert 25 <= curve.samples_needed <= 64


def test_the_exponent_of_the_exact_numbers_is_near_one():
    dimensions = np.array([20, 40, 80])
    needed = np.array([exactly_needed(d, 0.05) for d in dimensions])
    fit = learning.fit_exponent(dimensions, needed, needed / 1.1, needed * 1.1)
    assert fit.value == pytest.approx(np.log(needed[2] / needed[0]) / np.log(4), abs=1e-3)
    assert fit.low < 1 < fit.high


@pytest.mark.parametrize("slow", [False, True])
def test_the_numbers_do_not_depend_on_how_the_trials_are_shared_out(slow):
    class Timed(learning.L1):
        def seconds(self, samples, dimension, test_samples):
            return 100.0 * slow

    keys = {"samples": [20, 60], "noise": 0.1, "trials": 3, "test_samples": 200, "sigma": 0}
    plain = learning_curve(measures.Gaussian(dim=2), "sign", learning.L1(1), **keys)
    runner = Runner(
        LearningProblem(measures.Gaussian(dim=2), functions.Sign(), True, 0.1), Timed(1), 200
    )
    backwards = runner.run([20, 60], 3, lambda f, items: [f(item) for item in items[::-1]][::-1])
    assert [each.risks for each in backwards] == [point.trials.risks for point in plain.points]
