"""The 95% intervals cover the true mean risk about that often."""

from itertools import product

import numpy as np
import pytest
from scipy import stats

from harness import functions, learning, measures
from harness.learning.intervals import mean_risk, share
from harness.learning.problem import LearningProblem
from harness.learning.references.predicted import References
from harness.learning.summary import mean_risk_of
from harness.learning.trials import Runner


def covered(rows, truth):
    return np.mean([row["risk_low"] <= truth <= row["risk_high"] for row in rows])


def test_least_squares_intervals_cover_the_exact_risk(curve):
    keys = {"measure": measures.Gaussian(dim=2), "function": functions.Power(n=1), "noise": 0.5}
    keys |= {"learner": learning.LeastSquares(), "samples": (20,), "test_samples": 500}
    rows = [curve(**keys, trials=20, seed=seed)[0] for seed in range(200)]
    assert 0.92 <= covered(rows, 0.25 * (1 + 1 / 20) * 18 / 16) <= 0.995


def test_classification_intervals_cover_the_exact_risk(curve):
    # Degree 0 answers with the majority of 15 labels, each positive with probability p.
    keys = {"function": functions.Parity(k=1), "degree": 0, "samples": (15,), "sigma": 0}
    keys |= {"measure": measures.Discrete(points=(-1, 1), weights=(2, 3)), "test_samples": 500}
    p = 0.6 * 0.9 + 0.4 * 0.1
    right = stats.binom.sf(7, 15, p)
    rows = [curve(**keys, trials=10, seed=seed)[0] for seed in range(100)]
    assert covered(rows, right * (1 - p) + (1 - right) * p) >= 0.91


def test_intervals_allow_for_failures_that_no_trial_showed(curve):
    keys = {"measure": measures.Rademacher(dim=6), "function": functions.Parity(k=2), "degree": 2}
    keys |= {"samples": (70,), "test_samples": 300}
    rows = [curve(**keys, trials=8, seed=seed)[0] for seed in range(40)]
    assert sum(row["risk_se"] < 1e-12 for row in rows) > 10
    assert covered(rows, np.mean([row["risk"] for row in rows])) >= 0.95


@pytest.mark.parametrize("trials", [5, 20])
@pytest.mark.parametrize("samples", [11, 20])
def test_linear_least_squares_is_covered_wherever_it_has_an_interval(trials, samples):
    # Under a Gaussian the slopes' error is χ²(d)/χ²(n - d), here with d = 5 and a noise of 1.
    rng, shape = np.random.default_rng(0), (1500, trials)
    slopes = rng.chisquare(5, shape) / rng.chisquare(samples - 5, shape)
    references = References(
        LearningProblem(measures.Gaussian(dim=5), functions.Power(n=1), False, 1), 1, 0
    )
    means = [
        mean_risk_of(references, learning.LeastSquares(1), 10_000, risks, samples)
        for risks in (1 + slopes) * (1 + rng.chisquare(1, shape) / samples)
    ]
    truth = (1 + 1 / samples) * (samples - 2) / (samples - 7)
    assert np.mean([mean.low <= truth <= mean.high for mean in means]) >= 0.93


@pytest.mark.parametrize("freedom", [1, 3, 100])
def test_skewed_trials_are_covered(freedom):
    trials = np.random.default_rng(0).chisquare(freedom, (3000, 20))
    intervals = [mean_risk(risks) for risks in trials]
    assert 0.94 <= np.mean([each.low <= freedom <= each.high for each in intervals]) <= 0.98


@pytest.mark.parametrize("rate", [0.01, 0.3, 0.5])
def test_shares_are_covered(rate):
    inside = [count for count in range(21) if share(count, 20).low <= rate <= share(count, 20).high]
    assert stats.binom.pmf(inside, 20, rate).sum() >= 0.95


def test_one_trial_says_that_it_has_no_interval(curve):
    [row] = curve(trials=1)
    assert (row["risk_low"], row["risk_high"], row["risk_se"]) == (None, None, None)
    assert "raise trials" in row["message"]


@pytest.mark.parametrize(("dim", "degree"), [(1, 6), (2, 4)])
def test_a_polynomials_risk_counts_the_tails_that_no_plain_sample_reaches(dim, degree):
    problem = LearningProblem(measures.Laplace(dim=dim), functions.ReLU(), False, noise=0.1)
    learner = learning.LeastSquares(degree)
    [trials] = Runner(problem, learner, 20_000).run([300], 5)
    # Gauss-Laguerre nodes on each half-line integrate this loss exactly.
    half, weights = np.polynomial.laguerre.laggauss(degree + 1)
    points = np.array(list(product(np.r_[half, -half], repeat=dim)))
    masses = np.prod(list(product(np.r_[weights, weights] / 2, repeat=dim)), axis=1)
    for trial, risk in enumerate(trials.risks):
        sample = problem.training(trial, 300)
        errors = learner.fit(sample.points, sample.labels).predict(points) - points[:, 0].clip(0)
        assert risk == pytest.approx(0.01 + masses @ errors**2, rel=0.06)
