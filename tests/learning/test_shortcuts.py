"""No planted problem can be won by a rule that is simpler than the one that it is about."""

import numpy as np
import pytest
import yaml

from harness import functions, learning, learning_curve, measures
from harness.learning.problem import LearningProblem
from harness.sweep.config.catalog import PACKAGED

COUNT = 4000


def draw(measure, function, is_classifier=True):
    examples = LearningProblem(measure, function, is_classifier).training(0, COUNT)
    return examples.points, examples.labels


def stump_error(feature, labels):
    """The least training error of a threshold on one feature, in either sense."""
    order = np.argsort(feature)
    cuts = np.r_[True, np.diff(feature[order]) > 1e-9, True]
    errors = np.sum(labels < 0) + np.r_[0, np.cumsum(labels[order])][cuts]
    return min(errors.min(), labels.size - errors.max()) / labels.size


def constant_error(labels):
    return min(np.mean(labels > 0), np.mean(labels < 0))


@pytest.mark.parametrize("kind", [measures.Sphere, measures.Ball])
@pytest.mark.parametrize(("dim", "k"), [(1, 1), (3, 3), (10, 2), (500, 2)])
@pytest.mark.parametrize("margin", [0.05, 0.8])
def test_an_intersection_keeps_to_the_ball_and_its_norms_say_nothing(kind, dim, k, margin):
    function = functions.Intersection(k=k, margin=margin, direction="random")
    points, labels = draw(kind(dim=dim), function)
    norms, least = np.linalg.norm(points, axis=1), (points @ function.forms(dim).T).min(axis=1)
    assert norms.max() <= 1 + 1e-12
    assert np.all(np.where(labels > 0, least >= 0, least <= -margin))
    assert np.mean(labels > 0) == pytest.approx(2.0**-k, abs=0.025)
    assert stump_error(norms, labels) > constant_error(labels) - 0.025


@pytest.mark.parametrize("direction", ["axis", "random"])
@pytest.mark.parametrize("kind", [measures.Rademacher, measures.Gaussian, measures.Uniform])
def test_the_norm_says_nothing_under_other_measures(kind, direction):
    function = functions.Intersection(direction=direction)
    points, labels = draw(kind(dim=20), function)
    assert np.all((points @ function.forms(20).T).min(axis=1)[labels < 0] <= -0.1)
    assert stump_error(np.linalg.norm(points, axis=1), labels) > constant_error(labels) - 0.02


@pytest.mark.parametrize("dim", [30, 1000])
def test_no_halfspace_is_optimal_at_the_suites_margin(dim):
    grids = yaml.safe_load((PACKAGED / "suite/learning.yaml").read_bytes())
    [grid] = (dict(key.split("=") for key in grid) for grid in grids if "measure=sphere" in grid)
    function = functions.Intersection(margin=float(grid["function.margin"]))
    points, labels = draw(measures.Sphere(dim=dim), function)
    normals = [(np.cos(angle), np.sin(angle)) for angle in np.linspace(0, np.pi, 60)]
    assert min(stump_error(points[:, :2] @ normal, labels) for normal in normals) > 0.04


def test_a_margin_as_wide_as_the_ball_is_refused():
    with pytest.raises(ValueError, match="ball of radius 1"):
        draw(measures.Ball(dim=3), functions.Intersection(margin=1))


@pytest.mark.parametrize(
    ("measure", "function"),
    [
        (measures.Rademacher(dim=10), functions.Parity(k=3)),
        (measures.Gaussian(dim=10), functions.Parity(k=2)),
        (measures.Contaminated(dim=10), functions.Parity(k=2)),
        (measures.Gaussian(dim=10), functions.CLWE(gamma=0.7, direction="random")),
        (measures.Gaussian(dim=2), functions.CLWE(planted=False)),
        (measures.Gaussian(dim=10), functions.MomentMatched(order=4, direction="random")),
    ],
    ids=repr,
)
def test_no_norm_coordinate_or_linear_fit_beats_a_constant(measure, function):
    points, labels = draw(measure, function)
    linear = points @ np.linalg.lstsq(points, labels)[0]
    features = [np.linalg.norm(points, axis=1), linear, *points.T]
    assert min(stump_error(each, labels) for each in features) > constant_error(labels) - 0.04


@pytest.mark.parametrize(
    ("activation", "least", "most"), [(functions.ReLU(), 0.15, 1), (functions.Sigmoid(), 0, 0.03)]
)
def test_a_sigmoid_network_is_nearly_linear_so_the_suite_uses_relu(activation, least, most):
    points, labels = draw(measures.Gaussian(dim=10), functions.Network(activation), False)
    [unexplained] = np.linalg.lstsq(np.c_[points, np.ones(COUNT)], labels)[1] / labels.var() / COUNT
    assert least < unexplained < most


def test_a_forest_wins_along_an_axis_and_not_along_a_random_direction():
    def risk(direction):
        function, keys = functions.Sign(direction=direction), {"noise_kind": "near", "trials": 2}
        forest = learning.Forest(n_estimators=20)
        curve = learning_curve(measures.Gaussian(dim=10), function, forest, 2000, noise=0.2, **keys)
        return curve.risks[0]

    assert risk("axis") < 0.02
    assert risk("random") > 0.14


def test_the_suites_and_the_manual_plant_along_random_directions():
    suites = (yaml.safe_load(file.read_bytes()) for file in PACKAGED.glob("suite/*.yaml"))
    grids = [" ".join(grid) for suite in suites for grid in suite]
    for page in (PACKAGED.parent / "docs").rglob("*.md"):
        grids += page.read_text("utf-8").splitlines()
    planted = [
        grid
        for grid in grids
        if "task=learning" in grid and "measure.dim=" in grid and "function=network" not in grid
    ]
    assert len(planted) > 20
    assert [grid for grid in planted if "function.direction=random" not in grid] == []


def test_no_random_direction_that_a_forest_meets_in_the_suite_is_nearly_an_axis():
    for grid in yaml.safe_load((PACKAGED / "suite/learning.yaml").read_bytes()):
        keys = dict(key.split("=") for key in grid)
        if "forest" in keys.get("learner", "") and "function.direction" in keys:
            for dimension in map(int, keys["measure.dim"].split(",")):
                u = functions.Sign(direction="random").unit_vector(
                    dimension, int(keys.get("seed", 0))
                )
                assert np.abs(u).max() < 0.8
