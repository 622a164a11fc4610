"""Copies of a row stay on one side of every split, and chance ties are left alone."""

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.neighbors import KNeighborsClassifier

from harness import learning, learning_curve, residual_curve
from harness.learning.learners.polynomial import splits
from harness.measures import Discrete, Empirical
from harness.numerics.copies import Copies

RESAMPLES = {
    "four times": np.repeat(np.arange(100), 4),
    "some": np.r_[:100, :30],
    "bootstrap": np.random.default_rng(1).integers(0, 100, 100),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("resample", RESAMPLES)
@pytest.mark.parametrize("columns", [1, 4])
@pytest.mark.parametrize("classes", [False, True])
def test_copies_are_traced_to_their_rows(rng, resample, columns, classes):
    source = RESAMPLES[resample]
    labels = rng.integers(0, 2, 100) * 1.0 if classes else rng.normal(size=100)
    origins = Copies.of(rng.normal(size=(100, columns))[source], labels[source]).origins
    assert np.array_equal(origins[:, None] == origins, source[:, None] == source)


def test_coarse_columns_hide_no_table_that_was_repeated_whole(rng):
    source = RESAMPLES["four times"]
    for points, labels in [
        (rng.integers(0, 2, (100, 7)), rng.integers(0, 2, 100)),
        (rng.integers(0, 2, (100, 3)), rng.normal(size=100)),
        (np.arange(100)[:, None], rng.integers(0, 2, 100)),
    ]:
        assert Copies.of(1.0 * points[source], 1.0 * labels[source]).count == 300


def test_copies_show_among_the_rare_rows_of_sparse_columns(rng):
    source = rng.integers(0, 300, 1200)
    points, coins = 1.0 * (rng.random((300, 30)) < 0.07), 1.0 * rng.integers(0, 2, 300)
    origins = Copies.of(points[source], coins[source]).origins
    assert np.all((origins[:, None] == origins)[source[:, None] == source])


def test_chance_ties_are_no_copies(rng):
    for points in [
        np.eye(4)[rng.integers(0, 4, (400, 4))].reshape(400, -1),
        np.cumsum(rng.random((400, 12)) < 0.1, axis=1) % 2,
        rng.integers(0, 2, (400, 3)),
        rng.integers(0, 2, (400, 10)),
        rng.integers(0, 60, (400, 1)),
        rng.integers(0, 10, (400, 1)) ** [1, 2, 3],
        np.eye(12)[rng.integers(0, 12, 400)],
        np.maximum(rng.normal(size=(400, 1)), 0),
    ]:
        exact = points @ np.sqrt(1 + np.arange(points.shape[1]))
        for labels in (exact, np.round(exact + rng.normal(size=400)), rng.integers(0, 2, 400)):
            assert Copies.of(1.0 * points, 1.0 * labels).count == 0
    design = np.repeat(rng.normal(size=(50, 2)), 4, axis=0)
    assert Copies.of(design, 1.0 * rng.integers(0, 2, 200)).count == 0
    iris = load_iris()
    assert Copies.of(iris.data, 1.0 * iris.target).count == 0


@pytest.mark.parametrize("resample", RESAMPLES)
def test_coin_flips_cannot_be_learned_from_copies(rng, resample):
    source = RESAMPLES[resample]
    points, coins = rng.normal(size=(100, 4))[source], rng.integers(0, 2, 100)[source]
    curve = learning_curve(Empirical(points), coins, KNeighborsClassifier(1), len(source) * 3 // 4)
    assert curve.intervals[0][0] < 0.5 < curve.intervals[1][0]
    assert f"{len(source) - len(set(source))} of the {len(source)} rows" in curve.messages[0]


def test_copies_do_not_narrow_an_interval(rng):
    points = np.r_[rng.normal(size=(20, 2)) - 9, rng.normal(size=(20, 2)) + 9].repeat(10, axis=0)
    curve = learning_curve(Empirical(points), points[:, 0] > 0, KNeighborsClassifier(1), 300)
    assert curve.risks[0] == 0
    assert curve.intervals[1][0] >= 1 - 0.025 ** (1 / 40)  # Clopper and Pearson, for 0 of 40


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize("resample", RESAMPLES)
def test_a_row_is_held_out_with_its_copies(rng, columns, resample):
    source = RESAMPLES[resample]
    points, labels = rng.normal(size=(100, columns))[source], rng.normal(size=100)[source]
    design, misses = np.c_[np.ones(len(source)), points], []
    for row in set(source):
        weights = np.linalg.lstsq(design[source != row], labels[source != row])[0]
        misses.extend((design @ weights - labels)[source == row])
    curve = residual_curve(Empirical(points), labels, 3)
    assert curve.holdout_residuals[1] == pytest.approx(np.sqrt(np.mean(np.square(misses))), 1e-10)
    assert "copies" in curve.messages[1]
    assert "copies" in repr(curve)


def test_runs_and_validation_share_no_observation(rng):
    source = rng.permutation(RESAMPLES["four times"])
    parts, held = splits(Copies(source), 3, 0.25, rng)
    assert sorted(np.concatenate([*parts, held])) == list(range(400))
    assert [len(set(source[rows])) for rows in (*parts, held)] == [25] * 4


@pytest.mark.parametrize("kind", [learning.LeastSquares, learning.L1, learning.Projected])
def test_cross_validation_does_not_memorise_copies(rng, kind):
    points = rng.normal(size=(40, 10)).repeat(4, axis=0)
    coins = rng.choice([-1.0, 1.0], 40).repeat(4)
    fit = kind(2, penalty="auto").fit(points, coins)
    assert fit.copies_ == 120
    assert fit.score(points, coins) < 0.99


def test_sparse_finds_no_terms_in_copied_noise(rng):
    points, noise = rng.normal(size=(60, 6)), rng.normal(size=60)
    fit = learning.Sparse(3).fit(points.repeat(4, axis=0), noise.repeat(4)).polynomial_
    assert fit.degree == 0
    assert fit.holdout_residual == pytest.approx(noise.std() * 60 / 59)


def test_draws_from_a_measure_are_never_copies(rng, monkeypatch):
    monkeypatch.delattr(Copies, "of")
    atoms = Discrete(rng.normal(size=40))
    curve = learning_curve(atoms, "sign", learning.Boosted(1, penalty="auto"), 60, trials=2)
    assert "copies" not in curve.messages[0]
