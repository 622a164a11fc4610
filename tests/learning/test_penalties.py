"""The ridge penalty in both of its forms, and sparse regression."""

import numpy as np
import pytest
from scipy import optimize
from sklearn.kernel_ridge import KernelRidge

from harness import functions, learning, learning_curve, load_polynomial, measures, save_polynomial


def sample(count, dimension=4, seed=0):
    rng = np.random.default_rng(seed)
    points = rng.normal(3, np.arange(1, dimension + 1), (count, dimension))
    return points, np.sign((points[:, 0] - 3) * (points[:, 1] - 3) + rng.normal(size=count))


@pytest.mark.parametrize("count", [20, 200])  # on each side of the 35 features
def test_least_squares_is_kernel_ridge_regression(count):
    (points, labels), fresh = sample(count), sample(50, seed=1)[0]
    mean, deviation = points.mean(axis=0), points.std(axis=0)
    peer = KernelRidge(0.01 * count, kernel="poly", degree=3, gamma=1 / 12)
    peer.fit((points - mean) / deviation, labels - labels.mean())
    expected = labels.mean() + peer.predict((fresh - mean) / deviation)
    fitted = learning.LeastSquares(3, penalty=0.01).fit(points, labels)
    assert fitted.predict(fresh) == pytest.approx(expected, abs=1e-7)
    assert fitted.polynomial_(fresh) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("count", [20, 60])
@pytest.mark.parametrize("penalty", [1e-3, 0.1])
def test_the_penalised_l1_fit_is_within_its_gap_of_the_dual_optimum(count, penalty):
    points, labels = sample(count)
    z, centred = (points - points.mean(axis=0)) / points.std(axis=0), labels - labels.mean()
    kernel, strength = (1 + z @ z.T / 12) ** 3, count * penalty

    def negated_dual(a):
        return a @ kernel @ a / (4 * strength) - centred @ a, kernel @ a / (2 * strength) - centred

    best = optimize.minimize(
        negated_dual, np.zeros(count), jac=True, bounds=[(-1, 1)] * count, tol=1e-13
    )
    fitted = learning.L1(3, penalty=penalty).fit(points, labels)
    values = fitted.predictor_.regression.values - labels.mean()
    norm = values @ np.linalg.lstsq(kernel, values, rcond=1e-12)[0]
    excess = np.abs(centred - values).sum() + strength * norm + best.fun
    assert -1e-6 <= excess <= fitted.gap_ + 1e-6 <= 1e-3 * count + 1e-6


def test_auto_rescues_algorithm_one_on_the_breast_cancer_data():
    problem = learning.Bundled("breast_cancer"), functions.Column("target")
    assert learning_curve(*problem, learning.L1(2, penalty="auto"), 426, trials=3).risks < 0.07


def test_auto_penalises_noise_and_spares_an_exact_polynomial():
    points, _ = sample(200)
    auto = learning.LeastSquares(3, penalty="auto")
    assert auto.fit(points, points[:, 0] ** 3).penalty_ < 1e-7
    assert auto.fit(points, np.random.default_rng(5).normal(size=200)).penalty_ > 0.1


def test_more_features_than_fit_in_memory_are_interpolated():
    points, labels = sample(50, 100)
    fitted = learning.L1(5).fit(points, labels)
    assert fitted.predictor_.polynomial(points) == pytest.approx(labels, abs=1e-6)
    with pytest.raises(ValueError, match="96,560,646 polynomials"):
        _ = fitted.polynomial_


@pytest.mark.parametrize(
    "learner",
    [learning.L1(2), learning.L1(2, penalty=0.1), learning.Projected(2, dim=3), learning.Sparse(3)],
    ids=repr,
)
def test_a_fit_is_saved_as_its_polynomial(learner, tmp_path):
    fresh = sample(50, seed=1)[0]
    save_polynomial(learner.fit(*sample(300)), tmp_path / "fit.json")
    loaded = load_polynomial(tmp_path / "fit.json")
    assert loaded(fresh) == pytest.approx(learner.decision_function(fresh), abs=1e-9)


def test_sparse_learns_ishigami_from_200_samples():
    cube, rng = measures.Uniform(scale=np.pi, dim=3), np.random.default_rng(0)
    f = functions.Expression("sin(x1) + 7*sin(x2)**2 + 0.1*x3**4*sin(x1)").field(3).evaluate
    fresh, learner = cube.sample(3000, rng), learning.Sparse(12, measure=cube)
    fits = (learner.fit(x := cube.sample(200, rng), f(x)) for _ in range(8))
    assert np.mean([(fit.predict(fresh) - f(fresh)) ** 2 for fit in fits]) < 4e-4**2


def test_sparse_keeps_exactly_the_planted_terms():
    measure = measures.Product([measures.Gaussian(), measures.Uniform(), measures.Rademacher()])
    curve = learning_curve(measure, "x1*x3 + x2", learning.Sparse(6), 40, trials=1)
    assert curve.polynomial.basis.exponents.tolist() == [[0, 0, 0], [0, 1, 0], [1, 0, 1]]
    assert curve.polynomial.coefficients == pytest.approx([0, 3**-0.5, 1], abs=1e-12)
