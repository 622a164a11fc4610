"""Learners are scikit-learn estimators, and any scikit-learn estimator is a learner."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import ExtraTreeClassifier
from sklearn.utils.estimator_checks import check_estimator

from harness import functions, learning, learning_curve, measures

IRIS, TARGET = learning.Bundled("iris"), functions.Column("target")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "learner",
    [
        *(kind(1) for kind in (learning.L1, learning.Boosted, learning.Projected, learning.Sparse)),
        learning.Testable(1, order=2, whiten=True),
        learning.LeastSquares(1, penalty=1e-3),
        learning.Truncated(1),
        learning.Logistic(),
        learning.Kernel(loss="squared"),
        learning.Forest(n_estimators=3, loss="0-1"),
        learning.MLP(hidden_layer_sizes=2, max_iter=3),
        learning.Estimator(estimator=LinearRegression()),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_scikit_learns_checks_pass(learner):
    check_estimator(learner, expected_failed_checks=learning.EXPECTED_FAILED_CHECKS)


def test_an_estimator_gets_the_samples_of_the_papers_learners():
    problem = measures.Gaussian(dim=3), "x1 + x2"
    ours, theirs = (
        learning_curve(*problem, learner, 50, noise=1, trials=3, test_samples=50_000)
        for learner in (learning.LeastSquares(1), LinearRegression())
    )
    assert theirs.risks - 1 == pytest.approx(ours.risks - 1, rel=0.02)
    assert (theirs.floor, ours.floor[0]) == (None, pytest.approx(1))


def test_each_trial_seeds_an_estimator_that_leaves_its_seed_open():
    points = np.random.default_rng(0).normal(size=(200, 4))

    def predictions(seed, **own):
        learner = learning.Estimator(estimator=ExtraTreeClassifier(**own))
        return learner.fit(points[:50], points[:50].sum(1) > 0, seed).predict(points).tolist()

    assert predictions(1) == predictions(1) != predictions(2)
    assert predictions(1, random_state=5) == predictions(2, random_state=5)


def test_only_a_polynomial_is_held_to_a_polynomials_limits(curve):
    class Mean(learning.Learner):
        def train(self, points, labels, rng):
            return lambda points: np.full(len(points), labels.mean())

    keys = {"measure": measures.StudentT(df=5, dim=300), "function": functions.Tanh(), "degree": 5}
    keys |= {"trials": 2, "test_samples": 200}
    [forest] = curve(**keys, learner=learning.Forest(n_estimators=2))
    assert (forest["status"], forest["message"], forest["loss"]) == ("ok", "", "squared")
    for learner in (Mean(), RandomForestRegressor(2)):
        [row] = curve(**keys, learner=learner)
        assert row["status"] == "ok"
        assert "infinite if the predictions grow like |x|^2.5" in row["message"]


def test_three_classes_are_learned_by_those_that_take_them():
    clean = learning_curve(IRIS, TARGET, learning.Logistic(), 100, trials=4)
    assert clean.loss == "0-1"
    assert clean.risks < 0.1
    # One class, whichever it is, is wrong on two thirds of the rows, with or without flips.
    names = np.array(["setosa", "versicolor", "virginica"])[IRIS.labels("target").astype(int)]
    blind = learning_curve(IRIS.loaded(), names, learning.Kernel(), 1, noise=0.3, trials=40)
    assert blind.risks == pytest.approx(2 / 3, abs=0.02)
    with pytest.raises(ValueError, match="column target has 3; use logistic"):
        learning_curve(IRIS, TARGET, learning.L1())


def test_a_table_of_many_whole_numbers_is_a_regression():
    diabetes = learning.Bundled("diabetes")
    assert learning_curve(diabetes, TARGET, learning.Kernel(), 50, trials=2).loss == "squared"


def test_a_bad_estimator_is_refused_before_it_runs(curve):
    with pytest.raises(ValueError, match="neither a learner nor"):
        curve(learner=KMeans())
    with pytest.raises(ValueError, match="max_depth"):
        curve(learner=ExtraTreeClassifier(max_depth=-1))


def test_a_sweep_that_learns_nothing_does_not_import_scikit_learn(tmp_path):
    program = (
        "import sys; from harness.cli import main; "
        "main(['sweep', 'degree=2', '--dry-run']); assert 'sklearn' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True, capture_output=True)


def test_a_search_is_seeded_down_to_its_splitter_and_its_grid():
    from sklearn.model_selection import GridSearchCV, KFold
    from sklearn.pipeline import Pipeline
    from sklearn.tree import ExtraTreeClassifier

    from harness.learning.learners.estimators import Estimator

    points = np.random.default_rng(0).standard_normal((200, 3))
    labels = np.sign(np.sin(9 * points[:, 0]))

    def scores(splitter, seed):
        grid = {"tree": [ExtraTreeClassifier(max_depth=depth) for depth in (2, 9)]}
        search = GridSearchCV(Pipeline([("tree", ExtraTreeClassifier())]), grid, cv=splitter)
        fitted = Estimator(estimator=search).train(points, labels, np.random.default_rng(seed))
        return fitted.estimator.cv_results_["mean_test_score"].tolist()

    for splitter in (KFold(3, shuffle=True), KFold(3)):
        assert scores(splitter, 0) == scores(splitter, 0) != scores(splitter, 1)
        assert splitter.random_state is None
