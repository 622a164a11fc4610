"""The learning task's numbers, against closed forms."""

from math import atan, e, log, pi, sqrt

import numpy as np
import pytest
from scipy import integrate, special, stats

from harness import functions, learning, measures
from harness.learning.problem import LearningProblem

LINEAR = {"function": functions.Power(n=1), "learner": learning.LeastSquares(), "noise": 0.5}


def test_least_squares_has_its_exact_risk(curve):
    rows = curve(**LINEAR, measure=measures.Gaussian(dim=5), samples=(20, 60), trials=600)
    for row in rows:
        n = row["samples"]
        exact = 0.25 * (1 + 1 / n) * (n - 2) / (n - 5 - 2)
        assert abs(row["risk"] - exact) < 3 * row["risk_se"] < 0.04 * exact
        assert row["baseline"] == row["floor"] == 0.25
        assert row["excess"] == row["risk"] - 0.25
        assert row["samples_needed"] == 60


def test_least_squares_says_where_that_risk_has_its_pole(curve):
    rows = curve(**LINEAR, measure=measures.Gaussian(dim=5), samples=(4, 6, 7, 8, 30))
    assert [row["status"] for row in rows] == ["ok", "undefined", "undefined", "ok", "ok"]
    assert ["features" in row["message"] for row in rows] == [True] * 4 + [False]
    assert [row["risk_high"] is None for row in rows] == [True] * 4 + [False]


@pytest.mark.parametrize("sigma", [0, 0.01, 0.5, 30])
@pytest.mark.parametrize(("dim", "direction"), [(1, "axis"), (7, "random")])
def test_smoothed_baseline_of_a_gaussian_halfspace(curve, sigma, dim, direction):
    function = functions.Sign(direction=direction)
    [row] = curve(measure=measures.Gaussian(dim=dim), function=function, sigma=sigma)
    assert row["baseline"] == 0.1
    assert row["smoothed_baseline"] == pytest.approx(0.1 + 0.8 * atan(sigma) / pi, rel=1e-10)


def test_a_sampled_smoothed_baseline_lies_within_its_error(curve):
    function = functions.Expression(formula="sign(x1*x2)")
    [row] = curve(measure=measures.Gaussian(dim=2), function=function, sigma=0.5)
    flip = atan(0.5) / pi
    exact = 0.1 + 0.8 * 2 * flip * (1 - flip)
    assert abs(row["smoothed_baseline"] - exact) < 4 * row["smoothed_baseline_se"] < 0.004


def test_the_guarantee_of_algorithm_one(curve):
    small, large = curve(samples=(1000, 20_000), sigma=0.5)
    opt, g = 0.1 + 0.8 * atan(0.5) / pi, lambda x: special.erf(x * sqrt(2))

    def bound(n, l1, l2):
        uniform = sqrt(4 * log(e * n / 2)) + sqrt(log(8) / 2)
        return opt + l1 / 2 + ((1 + l2 / 2) * sqrt(8) + uniform) / sqrt(n)

    # g is odd and concave on x > 0, so the best line in L1 crosses it where E|x| is halved.
    crossing = sqrt(2 * log(2))
    slope = g(crossing) / crossing

    def mean(power):
        def loss(x):
            return 2 * abs(g(x) - slope * x) ** power * stats.norm.pdf(x)

        return integrate.quad(loss, 0, 12, points=[crossing])[0]

    # g has the mean square (2/π)·arcsin(ρ) and the slope √(2ρ/π), for ρ = 1/(1 + σ²).
    r = sqrt(2 / pi * (np.arcsin(0.8) - 0.8))
    for row in (small, large):
        expected = bound(row["samples"], mean(1), sqrt(mean(2)))
        assert row["risk"] < row["guarantee"] == pytest.approx(expected, rel=1e-7)
        assert row["guarantee"] < bound(row["samples"], r, r)
        assert row["duality_gap"] < 1e-8


@pytest.mark.parametrize(
    ("function", "floor"),
    [
        (functions.ReLU(), 0.01 + 1 / 4 - 1 / (2 * pi)),
        (functions.Sign(), 0.36 + 0.64 * (1 - 2 / pi)),
        (functions.CLWE(gamma=1), 0.51),
    ],
)
def test_least_squares_approaches_the_floor(curve, function, floor):
    [row] = curve(function=function, learner=learning.LeastSquares(), samples=(5000,), trials=20)
    assert row["floor"] == pytest.approx(floor, rel=1e-9)
    assert row["risk"] == pytest.approx(floor, rel=0.02)


@pytest.mark.parametrize(("degree", "mean"), [(1, 0.104), (3, 0.114), (5, 0.106)])
def test_a_noisy_halfspace_is_learned_at_each_degree(curve, degree, mean):
    [row] = curve(measure=measures.Gaussian(dim=3), degree=degree, samples=(10_000,), trials=8)
    assert row["risk"] == pytest.approx(mean, abs=0.003)


def test_parity_jumps_at_its_degree(curve):
    keys = {"measure": measures.Rademacher(dim=12), "function": functions.Parity(k=3)}
    [below], [at] = (curve(**keys, degree=degree, samples=(2000,)) for degree in (2, 3))
    assert below["risk"] > 0.35
    assert (below["samples_needed"], below["epsilon_reached"]) == (None, False)
    assert at["risk"] == pytest.approx(0.1, abs=1e-12)
    assert at["samples_needed"] == 2000


@pytest.mark.parametrize(("kind", "quantile"), [("near", 0.55), ("far", 0.95)])
def test_concentrated_noise_flips_the_stated_share(curve, kind, quantile):
    examples = LearningProblem(measures.Gaussian(), functions.Sign(), True, 0.1, kind).training(
        0, 5000
    )
    x, cut = examples.points[:, 0], stats.norm.ppf(quantile)
    flipped = examples.labels != np.sign(x)
    assert np.mean(flipped == ((np.abs(x) < cut) == (kind == "near"))) > 0.995

    [row] = curve(noise_kind=kind, sigma=0.5)
    ends = (0, cut) if kind == "near" else (cut, 10)
    gain = integrate.quad(lambda t: stats.norm.pdf(t) * (2 * stats.norm.cdf(2 * t) - 1), *ends)[0]
    assert row["baseline"] == pytest.approx(0.1, abs=0.002)
    assert row["smoothed_baseline"] == pytest.approx(atan(0.5) / pi + 2 * gain, abs=0.002)


def test_tied_margins_share_the_flips(curve):
    cube = {"measure": measures.Rademacher(dim=4), "function": functions.Parity(k=2)}
    assert curve(**cube, noise_kind="far")[0]["baseline"] == pytest.approx(0.1)


def test_the_tester_tells_gaussian_from_contaminated_data(curve):
    keys = {"learner": learning.Testable(), "samples": (2000,), "trials": 10}
    [clean] = curve(**keys, measure=measures.Gaussian(dim=4))
    [dirty] = curve(**keys, measure=measures.Contaminated(dim=4))
    assert (clean["accepted"], clean["risk_trials"]) == (1, 10)
    assert (dirty["accepted"], dirty["risk"], dirty["samples_needed"]) == (0, None, None)
    assert dirty["accepted_high"] == pytest.approx(1 - 0.025**0.1)
    assert "rejected" in dirty["message"]


def test_whitened_the_tester_takes_any_covariance_and_still_no_outliers(curve):
    skewed = measures.Linear(matrix=[[30, 0], [29, 1]])
    keys = {"samples": (1000,), "sigma": 0}
    accepted = [
        curve(**keys, measure=measure, learner=learning.Testable(whiten=whiten))[0]["accepted"]
        for measure, whiten in (
            (skewed, False),
            (skewed, True),
            (measures.Contaminated(dim=2), True),
        )
    ]
    assert accepted == [0, 1, 0]


@pytest.mark.parametrize(
    "measure",
    [
        measures.Product([measures.Laplace(), measures.Uniform(low=0, high=3)]),
        measures.Linear(covariance=[[2, 1], [1, 1]]),
        measures.Elliptical(measures.Exponential(), dim=2),
    ],
    ids=lambda measure: type(measure).__name__,
)
def test_least_squares_reaches_its_floor_under_any_structure(curve, measure):
    keys = {"learner": learning.LeastSquares(), "samples": (5000,), "trials": 5}
    [row] = curve(**keys, measure=measure, function=functions.Smoothed(functions.Sign(), 0.5))
    assert row["risk"] == pytest.approx(row["floor"], rel=0.05)


def test_clwe_is_told_from_its_null_at_the_stated_level(curve):
    def power(degree, trials, **parameters):
        keys = {"learner": learning.LeastSquares(), "noise": 0, "test_samples": 10}
        function = functions.CLWE(gamma=0.7, **parameters)
        return curve(**keys, function=function, degree=degree, samples=(400,), trials=trials)[0]

    null = power(10, 400, planted=False)
    assert null["power_low"] < 0.05 < null["power_high"] < 0.1
    assert power(2, 40)["power"] < 0.2
    assert power(16, 40)["power"] == 1


def test_rows_depend_on_the_seed_alone(curve):
    [alone], (_, among) = curve(samples=(200,)), curve(samples=(50, 200))
    assert alone["risk"] == among["risk"] != curve(samples=(200,), seed=1)[0]["risk"]
    assert curve(samples=(200,), learner=learning.Testable(slack=9))[0]["risk"] == alone["risk"]


def test_a_learner_gets_exactly_the_stated_samples(curve):
    seen = []

    class Counting(learning.Learner):
        def train(self, points, labels, rng):
            seen.append((len(points), self.degree))
            return lambda points: np.zeros(len(points))

    curve(learner=Counting(), samples=(7, 30), trials=1, degree=2)
    assert seen == [(7, 2), (30, 2)]


def test_an_infinite_risk_is_undefined(curve):
    heavy = {"measure": measures.StudentT(df=5), "function": functions.Tanh(), "degree": 3}
    [row] = curve(**heavy, learner=learning.LeastSquares())
    assert (row["status"], row.get("risk")) == ("undefined", None)
    assert curve(**heavy, learner=learning.Truncated())[0]["status"] == "ok"
    [row] = curve(function=functions.ExpSquare(c=0.3), learner=learning.Truncated())
    assert row["status"] == "undefined"


@pytest.mark.parametrize("function", [functions.SmoothedHalfspaces(), functions.Smooth()])
def test_a_class_plants_one_member(curve, function):
    assert curve(function=function)[0]["risk"] == curve()[0]["risk"]


@pytest.fixture
def table(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 2))
    columns = np.c_[x, x[:, 0] > 0, rng.integers(0, 2, 400), x[:, 1] + rng.normal(size=400)]
    np.savetxt(tmp_path / "t.csv", columns, delimiter=",", header="a,b,side,coin,y", comments="")
    return measures.Data(path=tmp_path / "t.csv", columns=("a", "b"))


def test_a_file_is_scored_on_rows_that_were_held_out(curve, table):
    keys = {"measure": table, "noise": 0, "trials": 10}
    rows = curve(**keys, function=functions.Column(name="side"), samples=None)
    assert [row["samples"] for row in rows] == [18, 37, 75, 150, 300]
    assert rows[-1]["risk"] < 0.05
    assert rows[-1]["baseline"] is None
    [memorised] = curve(**keys, function=functions.Column(name="coin"), degree=14, samples=(100,))
    assert memorised["risk_low"] < 0.5 < memorised["risk_high"]
    [real] = curve(**keys, function=functions.Column(name="y"), learner=learning.LeastSquares())
    assert real["risk_low"] < 1.03 < real["risk_high"]


def test_bad_cells_are_refused_before_they_run(curve, table):
    for keys, cause in [
        ({"noise": 1.5}, "flip rate"),
        ({**LINEAR, "noise_kind": "near"}, "boundary"),
        ({"measure": measures.Gaussian(dim=100), "degree": 3, "samples": (200_000,)}, "263.5 GiB"),
        ({"measure": table, "samples": (400,)}, "400 rows"),
        ({"measure": table, "function": functions.Column(name="y")}, "least_squares"),
        ({"function": functions.Column(name="y")}, "measure=data"),
        ({"learner": learning.L1(degree=7)}, "use degree=7"),
    ]:
        with pytest.raises(ValueError, match=cause):
            curve(**keys)


@pytest.mark.parametrize(
    ("measure", "formula"),
    [
        (measures.Lognormal(), "sign(log(x))"),
        (measures.Gaussian(loc=2e5), "sign(x - 200000)"),
        (measures.Uniform(scale=1e-12), "sign(x)"),
    ],
)
@pytest.mark.parametrize("kind", ["random", "near"])
def test_noise_flips_a_formula_of_signs_wherever_the_measure_lies(curve, measure, formula, kind):
    target, learner = functions.Expression(formula), learning.LeastSquares()
    [row] = curve(measure=measure, function=target, learner=learner, noise_kind=kind)
    assert row["baseline"] == pytest.approx(4 * 0.1, abs=0.01)


def test_noise_is_added_to_a_real_function_that_has_only_signs_on_the_cube(curve):
    cube, target = measures.Rademacher(dim=2), functions.Expression("x1*x2")
    [row] = curve(measure=cube, function=target, learner=learning.LeastSquares())
    assert row["baseline"] == pytest.approx(0.1**2)


@pytest.mark.parametrize("learner", [learning.Truncated(), learning.LeastSquares()])
@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("formula", ["1e5*max(x - 6, 0)", "x + 1e6*max(x - 6, 0)"])
def test_a_loss_in_tails_that_no_test_point_reached_is_told(curve, learner, noise, formula):
    [row] = curve(function=functions.Expression(formula), learner=learner, noise=noise, trials=10)
    assert row["risk_high"] < row["floor"] / 2
    assert "the true mean" in row["message"]


def test_a_target_that_the_test_points_see_whole_gets_no_caveat(curve):
    rows = curve(function=functions.ReLU(), learner=learning.Truncated(), samples=(500,), trials=10)
    assert rows[0]["message"] == ""
