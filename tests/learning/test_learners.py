"""The learners on a user's own arrays."""

import pickle
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import harness
from harness import l1_regression, learning, measures
from harness.learning.learners.classifiers import best_threshold
from harness.learning.learners.features import orthonormal_features
from harness.learning.learners.polynomial import splits
from harness.numerics.copies import Copies
from harness.polynomials import Polynomial

CLASSIFIERS = [learning.L1, learning.Boosted, learning.Projected, learning.Testable]
LEARNERS = [*CLASSIFIERS, learning.LeastSquares, learning.Truncated, learning.Sparse]


def halfspace(count, dimension=3, seed=0):
    points = np.random.default_rng(seed).normal(size=(count, dimension))
    return points, np.sign(points[:, 0])


def monomials(points, degree):
    exponents = product(range(degree + 1), repeat=points.shape[1])
    return np.column_stack([np.prod(points**e, axis=1) for e in exponents if sum(e) <= degree])


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(1, 80), st.integers(1, 4), st.integers(0, 4), st.integers(0, 10**6))
def test_features_are_an_orthonormal_basis_of_the_polynomials(count, dimension, degree, seed):
    rng = np.random.default_rng(seed)
    shape = (count, dimension)
    points = rng.normal(size=shape) if seed % 2 else rng.integers(-1, 2, shape) * 1.0
    basis, values = orthonormal_features(points, degree)
    plain = monomials(points, degree)
    assert values.shape[1] == np.linalg.matrix_rank(plain)
    assert values.T @ values / count == pytest.approx(np.eye(values.shape[1]), abs=1e-7)
    assert values @ np.linalg.lstsq(values, plain)[0] == pytest.approx(plain, abs=1e-7)
    coefficients = rng.normal(size=values.shape[1])
    replayed = Polynomial(basis, coefficients)(points)
    assert replayed == pytest.approx(values @ coefficients, abs=1e-6)


def test_heavy_tails_reach_the_optimum_that_exact_orthogonalisation_gives():
    flint = pytest.importorskip("flint")
    rng = np.random.default_rng(0)
    x = rng.laplace(size=400)
    y = np.sign(x) * rng.choice([1, -1], 400, p=[0.9, 0.1])
    with flint.ctx.workprec(1000):
        columns = []
        for k in range(25):
            column = flint.arb_mat([[flint.arb(value) ** k] for value in x])
            for earlier in columns:
                column -= earlier * (earlier.transpose() * column)
            columns.append((column / (column.transpose() * column)[0, 0].sqrt()).mid())
    exact = np.array([[float(entry) for entry in column.entries()] for column in columns]).T
    model = learning.L1(degree=24).fit(x, y)
    assert model.predictor_.regression.objective == pytest.approx(
        l1_regression(exact, y).objective, rel=1e-8
    )
    assert model.gap_ < 1e-6


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(-15, 15), st.booleans()), min_size=1, max_size=12))
def test_no_threshold_errs_less(pairs):
    values, labels = np.array([(value / 10, 2 * label - 1) for value, label in pairs]).T

    def errors(threshold):
        return np.sum(np.sign(values - threshold) != labels)

    assert errors(best_threshold(values, labels)) == min(map(errors, np.arange(-0.95, 1, 0.1)))


def test_a_constant_optimum_is_not_split_by_its_rounding():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(4000, 5))
    labels = np.sign(points[:, 0] + 1.5) * rng.choice([1, -1], 4000, p=[0.9, 0.1])
    assert np.all(learning.L1(degree=1).fit(points, labels).predict(points) == 1)


@pytest.mark.parametrize("degree", range(5))
def test_training_error_is_at_most_half_the_l1_loss(degree):
    points, _ = halfspace(300)
    labels = np.sign(np.sin(3 * points[:, 0]) + points[:, 1])
    model = learning.L1(degree).fit(points, labels)
    assert 1 - model.score(points, labels) <= model.predictor_.regression.objective / 600 + 1e-9


@pytest.mark.parametrize("kind", LEARNERS)
def test_every_learner_learns_and_survives_a_pickle(kind):
    model = kind(degree=1).fit(*halfspace(2000))
    fresh, labels = halfspace(2000, seed=1)
    assert np.mean(np.sign(model.predict(fresh)) == labels) > 0.95
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(fresh), model.predict(fresh))


@pytest.mark.parametrize("kind", LEARNERS)
@pytest.mark.parametrize("count", [1, 2, 7, 200])
def test_few_samples_dependent_columns_and_one_class_are_ordinary(kind, count):
    points, _ = halfspace(count)
    points = np.c_[points, points[:, 0] - points[:, 1], np.full(count, 3.0)] / 10
    assert kind(degree=3).fit(points, -np.ones(count)).predict(points) == pytest.approx(-1)


def test_more_features_than_samples_interpolate():
    points, labels = halfspace(30, 6)
    assert learning.L1(4).fit(points, labels).score(points, labels) == 1
    assert learning.LeastSquares(4).fit(points, labels).predict(points) == pytest.approx(labels)


@pytest.mark.parametrize(("loc", "scale"), [(0, 1), (1e6, 1), (0, 1e-150), (0, 1e150)])
def test_least_squares_recovers_a_polynomial_wherever_it_lies(loc, scale):
    points, _ = halfspace(400)
    labels = monomials(points, 3) @ np.arange(20)
    model = learning.LeastSquares(3).fit(loc + scale * points[:200], labels[:200])
    assert model.predict(loc + scale * points[200:]) == pytest.approx(labels[200:], abs=1e-6)


def test_classes_keep_their_names():
    points, signs = halfspace(500)
    model = learning.L1(1).fit(points, np.where(signs > 0, "east", "west"))
    assert model.predict([[3, 0, 0], [-3, 0, 0]]).tolist() == ["east", "west"]


@pytest.mark.parametrize("count", [1, 2, 3, 10, 101])
def test_runs_and_validation_share_out_the_sample(count):
    parts, held = splits(Copies.none(count), 3, 0.25, np.random.default_rng(0))
    assert sorted(np.concatenate([*parts, held])) == list(range(count))
    assert all(map(len, parts))


def test_validation_picks_better_than_a_single_run_of_the_same_size():
    fresh, truth = halfspace(5000, seed=99)
    boosted = learning.Boosted(degree=1, runs=10, validation=0.8)
    scores = [
        [
            model.fit(*halfspace(size, seed=seed)).score(fresh, truth)
            for model, size in ((boosted, 400), (learning.L1(1), 8))
        ]
        for seed in range(10)
    ]
    assert np.mean(scores, axis=0) @ [1, -1] > 0.05


def test_truncated_predictions_stay_within_the_clip():
    points, _ = halfspace(100)
    model = learning.Truncated(degree=3, clip=2).fit(points, points[:, 0] ** 3)
    assert model.predict([[100, 0, 0], [-100, 0, 0], [1, 0, 0]]) == pytest.approx([2, -2, 1])


def test_projection_drops_the_points_that_it_stretches():
    model = learning.Projected(degree=0, dim=1)
    points = measures.Sphere(dim=100).sample(50, 0)
    [row] = model.fit(points, np.ones(50)).predictor_.projection
    assert set(row) == {-1, 1}
    stretched = np.tile(row / 10, (200, 1))
    model.fit(np.r_[points, stretched], np.r_[np.ones(50), -np.ones(200)])
    assert np.all(model.predict(points) == 1)


def test_the_tester_rejects_outliers_and_then_predicts_nothing():
    points, labels = halfspace(2000)
    assert learning.Testable(1).fit(points + 50, labels).accepted_
    points[:20] = [0, 6, 0]
    model = learning.Testable(1).fit(points, labels)
    assert not model.accepted_
    with pytest.raises(learning.Rejected, match="order 4"):
        model.predict(points)


def test_scikit_learn_can_search_over_the_degree():
    from sklearn.model_selection import GridSearchCV, cross_val_score
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    points, _ = halfspace(300, 2)
    pipeline = make_pipeline(StandardScaler(), learning.L1())
    search = GridSearchCV(pipeline, {"l1__degree": np.array([1, 2])}, scoring="roc_auc", cv=3)
    assert search.fit(points, points.prod(axis=1) > 0).best_params_ == {"l1__degree": 2}
    scores = cross_val_score(learning.LeastSquares(2), points, points.prod(axis=1))
    assert scores == pytest.approx(1)


def test_bad_input_names_its_cause():
    points, labels = halfspace(50)
    with pytest.raises(ValueError, match="not fitted"):
        learning.L1().predict(points)
    with pytest.raises(ValueError, match="y has 50 distinct values"):
        learning.L1().fit(points, points[:, 0])
    with pytest.raises(ValueError, match="two classes, but y has 3; use logistic"):
        learning.L1().fit(points, np.arange(50) % 3)
    with pytest.raises(ValueError, match="2 features, but L1 is expecting 3"):
        learning.L1().fit(points, labels).predict(points[:, :2])
    with pytest.raises(ValueError, match=r"50 by 96,560,646 and needs 36\.0 GiB"):
        learning.Sparse(5).fit(np.ones((50, 100)), labels)
    with pytest.raises(ValueError, match=r"kernel matrix .* 20,000 by 20,000 and needs 3\.0 GiB"):
        learning.L1(5).fit(np.ones((20_000, 100)), np.ones(20_000))


def test_a_frames_columns_must_be_those_of_the_fit():
    frame = pd.DataFrame(np.random.default_rng(0).standard_normal((50, 2)), columns=["a", "b"])
    fitted = learning.LeastSquares(1).fit(frame, frame["a"])
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    with pytest.warns(UserWarning, match="feature names"):
        assert fitted.predict(frame.to_numpy()) == pytest.approx(frame["a"].to_numpy())
    assert fitted.polynomial_(frame[["b", "a"]]) == pytest.approx(frame["a"].to_numpy())
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(frame[["b", "a"]])
    assert not hasattr(fitted.fit(frame.to_numpy(), frame["a"]), "feature_names_in_")


@pytest.mark.parametrize(
    "labels",
    [
        ["yes", np.nan, "yes"],
        [True, None, True],
        pd.array([True, None, True], dtype="boolean"),
        pd.Series(["yes", None, "yes"], dtype="category"),
        np.ma.masked_equal([1, -999, 1], -999),
    ],
)
def test_a_missing_label_is_no_class(labels):
    with pytest.raises(ValueError, match=r"y\[1\] is (missing|masked)"):
        learning.L1(1).fit([1, 2, 3], labels)


@pytest.mark.parametrize(
    "use",
    [
        lambda values: learning.LeastSquares(1).fit(values, [1, 2, 3]),
        lambda values: learning.LeastSquares(1).fit([1, 2, 3], values),
        lambda values: harness.certify(values, 2),
        lambda values: harness.residual_curve(measures.Empirical([1, 2, 3]), values, 1),
    ],
)
def test_a_value_under_a_mask_is_never_used(use):
    use(np.ma.masked_equal([1.0, 5.0, 2.0], -999))
    with pytest.raises(ValueError, match=r"\[1\] is masked"):
        use(np.ma.masked_equal([1.0, -999.0, 2.0], -999))
