"""What a measure states about its structure agrees with its samples, and with other spellings."""

import pickle
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import pytest
from pydantic import field_validator
from scipy import stats

from harness import functions as f
from harness import measures as m
from harness import residual_curve
from harness.approximation import discretise

COVARIANCE = [[2, 1, 0], [1, 2, -1], [0, -1, 3]]
IN_THREE = [
    m.Gaussian(loc=1, scale=2, dim=3),
    m.Gaussian(loc=[1, 0, -1], scale=[1, 2, 1]),
    m.Sphere(loc=1, scale=2, dim=3),
    m.Ball(scale=[1, 2, 3]),
    m.Uniform(low=[0, 0.1, -3], high=2),
    m.Contaminated(dim=3, direction="axis", share=0.2),
    m.Empirical(np.random.default_rng(0).normal(size=(9, 3)), loc=1),
    m.Product([m.Quasianalytic(scale=0.1), m.Gamma(dim=2)], loc=1),
    m.Mixture([m.Gaussian(dim=3), m.Sphere(dim=3, scale=3)], [1, 2]),
    m.Linear(m.Exponential(), [[1, 0], [1, 1], [-2, 1]], loc=-1),
    m.Linear(m.Elliptical(), covariance=COVARIANCE),
    m.Elliptical(m.Gamma(4), dim=3, loc=0.5, scale=0.5),
    m.Elliptical(m.Discrete([1, 4]), dim=3),
]
in_three = pytest.mark.parametrize("measure", IN_THREE, ids=repr)


def assert_means(values, expected):
    error = values.std(axis=0) / len(values) ** 0.5
    assert np.all(np.abs(values.mean(axis=0) - expected) <= 5 * error + 1e-12)


def residuals(measure, function, degree=6):
    curve = residual_curve(measure, function, degree)
    assert set(curve.statuses) == {"ok"}
    return curve.residuals


@in_three
def test_joint_moments_are_those_of_the_samples(measure):
    centred = measure.sample(40_000, 0) - [0.5, 0, 0]
    for degree in (1, 3, 4):
        monomials = np.array(list(combinations_with_replacement(range(3), degree)))
        stated = measure.joint_moments(monomials, [0.5, 0, 0]).astype(float)
        assert_means(centred[:, monomials].prod(axis=2), stated)


@in_three
def test_each_stated_form_has_the_law_of_the_samples(measure):
    x = measure.sample(40_000, 0)

    def assert_alike(one, other):
        assert_means(np.arctan(one) - np.arctan(other), 0)
        assert_means(np.cos(one.sum(axis=1)) - np.cos(other.sum(axis=1)), 0)

    if marginals := measure.marginals():
        assert_alike(x, np.hstack([law.sample(len(x), j + 1) for j, law in enumerate(marginals)]))
    if members := measure.mixture():
        weights, laws = zip(*members, strict=True)
        assert_alike(x, m.Mixture(laws, weights).sample(len(x), 1))
    if image := measure.linear_image():
        assert_alike(x, image.base.sample(len(x), 1) @ image.matrix.T + image.offset)
    if radial := measure.radial():
        assert radial.squared_radius.support_on_line().ends[0] >= 0
        radii = np.sqrt(radial.squared_radius.sample(len(x), 1))
        assert_alike(x, radial.centre + radii * m.Sphere(dim=3).sample(len(x), 2))
    for basis in (np.eye(3)[[2, 0]], np.array([[2, -1, 2], [1, 2, 0]]) / [[3], [5**0.5]]):
        for rows in (basis, basis[:1]):
            if reduction := m.law_of_forms(measure, rows):
                assert_alike(x @ rows.T, reduction.measure.sample(len(x), 1))


def test_a_reduction_says_whether_it_is_exact():
    class Projected(m.Measure):
        @property
        def is_product(self):
            return False

        def projection(self, direction):
            return m.Laplace()

    u = np.array([[0.6, 0.8, 0]])
    for measure in (m.Gaussian(scale=[1, 2, 3]), m.Ball(dim=3), m.Linear(covariance=COVARIANCE)):
        assert m.law_of_forms(measure, u).is_exact
    for measure in (m.Elliptical(dim=3), m.Contaminated(dim=3), IN_THREE[6], Projected(dim=3)):
        assert not m.law_of_forms(measure, u).is_exact
    assert m.law_of_forms(m.Laplace(dim=3), u) is None


def test_equal_coordinates_are_one_law():
    assert len(m.Laplace(dim=10**6).marginals().laws) == 1
    marginals = m.Product([m.Laplace(dim=998), m.Gaussian(), m.Laplace()]).marginals()
    assert marginals.laws == (m.Laplace(), m.Gaussian())
    assert np.bincount(marginals.index).tolist() == [999, 1]
    assert m.product_of([m.Ball(), m.Ball()]).marginals()


def test_the_support_leaves_out_gaps():
    assert m.Density("(abs(x)>1)*(abs(x)<2)").support_on_line().intervals == ((-2, -1), (1, 2))
    parts = [
        m.Uniform(low=0.1, high=1),
        m.Uniform(loc=1, scale=0.5),
        m.Discrete([7]),
        m.Poisson(loc=9),
    ]
    support = m.as_law(m.Mixture(parts)).support_on_line()
    assert (support.intervals, support.atoms.tolist()) == (((0.1, 1.5),), [7])
    assert (support.lattices, support.ends) == (((9, np.inf, 9, 1),), (0.1, np.inf))


@pytest.mark.parametrize(
    ("kind", "arguments", "variance"),
    [
        (m.Laplace, (), 2),
        (m.Uniform, (), 1 / 3),
        (m.Beta, (2, 3), 1 / 25),
        (m.Discrete, ([1e9, 1e9 + 4],), 4),
        (m.Scipy, ("gumbel_r",), np.pi**2 / 6),
        (m.Scipy, ("t", [2.5]), 5),
        (m.Scipy, ("geom", [1e-3]), 0.999e6),
        (m.Density, ("exp(-abs(x-1000))",), 2),
        (m.Density, ("1/sqrt(1-x**2)", (-1, 1)), 1 / 2),
        (m.Scipy, ("beta", [0.1, 0.1]), 1 / 4.8),
    ],
)
def test_unit_variance_divides_by_the_deviation(kind, arguments, variance):
    assert kind(*arguments, unit_variance=True).canonical().scale ** -2 == pytest.approx(
        variance, rel=1e-11
    )


def test_unit_variance_serves_each_coordinate_and_comes_before_scale(tmp_path):
    for measure in (
        m.Linear(matrix=[[1, 2], [0, 1]], unit_variance=True, scale=[1, 2]),
        m.Product([m.Gamma(), m.Uniform()], unit_variance=True, scale=[1, 2]),
        m.Sphere(unit_variance=True, scale=[1, 2]),
    ):
        assert measure.sample(40_000, 0).std(axis=0) == pytest.approx([1, 2], rel=0.03)
        assert "standard deviation" in measure.describe()
    (path := tmp_path / "rows.csv").write_text("a,y,b\n1,2,3\n2,5,1\n4,4,9\n")
    rows = m.Data(path, unit_variance=True, scale=[1, 2]).loaded("y").point_masses()
    assert rows.are_rows
    assert rows.points.std(axis=0) == pytest.approx([1, 2])


def test_a_covariance_is_met_whatever_the_base():
    pairs = np.array([(i, j) for i in range(3) for j in range(i, 3)])
    for base in (m.Gaussian(), m.Laplace(), m.Sphere(), m.Linear(matrix=np.tri(3))):
        stated = m.Linear(base, covariance=COVARIANCE).joint_moments(pairs).astype(float)
        assert stated == pytest.approx(np.array(COVARIANCE)[tuple(pairs.T)], abs=1e-14)
    assert m.Linear(covariance=[[1, 1], [1, 1]]).linear_image().base == m.Gaussian()


@pytest.mark.parametrize(
    ("measure", "same"),
    [
        (m.Uniform(low=-0.1, high=1), m.Uniform(loc=0.45, scale=0.55)),
        (m.Linear(matrix=[[3, -4]]), m.Gaussian(scale=5)),
        (m.Linear(m.Laplace(loc=1), [[-2]]), m.Laplace(-2, 2)),
        (m.Product([m.Gamma()], ["load"]), m.Gamma()),
        (m.Elliptical(m.Scipy("invgamma", [15, 0, 15])), m.StudentT(30)),
        (m.Elliptical(m.Gamma(1 + 1e-15)), m.Laplace(unit_variance=True)),
        (m.Elliptical(m.Discrete([1, 4])), m.Mixture([m.Gaussian(), m.Gaussian(scale=2)])),
        (m.Scipy("Normal", [1, 2]), m.Gaussian(1, 2)),
        (m.Scipy("poisson_binom", [[0.5, 0.25]]), m.Discrete([0, 1, 2], [3, 4, 1])),
        (stats.truncate(stats.Normal(), -1, 2), m.Density("exp(-x**2/2)", (-1, 2))),
        (stats.gumbel_r(loc=1), m.Density("exp(1-x-exp(1-x))")),
        (
            m.Mixture([stats.uniform(-1, 2), stats.expon()]),
            m.Mixture([m.Uniform(), m.Exponential()]),
        ),
    ],
    ids=lambda law: type(law).__name__,
)
def test_two_spellings_of_a_law_give_one_curve(measure, same):
    kink = f.Expression("abs(x - 0.3)")
    assert residuals(measure, kink) == pytest.approx(residuals(same, kink), rel=1e-10)


def test_a_mixing_law_may_be_infinite_at_its_ends():
    # E|X| = E√W·√(2/π) and E X² = E W, with E√W = 2/π and E W = 1/2 under the arcsine law.
    [residual] = residuals(m.Elliptical(m.Beta(0.5, 0.5)), f.Abs(), 0)
    assert residual**2 == pytest.approx(0.5 - (2 / np.pi) ** 3, rel=1e-11)


def test_an_end_near_zero_keeps_its_digits():
    [residual] = residuals(m.Uniform(low=1e-9, high=1), f.Expression("x**-0.5"), 0)
    mean = 2 * (1 - 1e-9**0.5) / (1 - 1e-9)
    assert residual**2 == pytest.approx(np.log(1e9) / (1 - 1e-9) - mean**2, rel=1e-11)


@pytest.mark.parametrize(("name", "args"), [("randint", [0, 65536]), ("geom", [1e-4])])
def test_a_wide_lattice_law_is_resolved(name, args):
    k = np.arange(600_000)
    weights = getattr(stats, name)(*args).pmf(k)
    variance = weights @ (np.sqrt(k) - weights @ np.sqrt(k)) ** 2
    found = residuals(m.Scipy(name, args), f.Expression("sqrt(x)"), 1)
    assert found[0] ** 2 == pytest.approx(variance, rel=1e-10)


@pytest.mark.parametrize(
    ("kind", "given", "mean", "deviation"),
    [
        (m.Uniform, {"low": 0.1, "high": 0.7}, [0.4], [0.6 / 12**0.5]),
        (m.Uniform, {"low": (0.0, 1.0), "high": 3.0}, [1.5, 2], [3 / 12**0.5, 2 / 12**0.5]),
        (m.Gaussian, {"scale": (1.0, 2.0)}, [0, 0], [1, 2]),
        (m.Laplace, {"unit_variance": True, "loc": 3.0}, [3], [1]),
        (m.Sphere, {"scale": (1.0, 3.0), "unit_variance": True}, [0, 0], [1, 3]),
        (m.Elliptical, {}, [0], [1]),
        (m.Linear, {"matrix": ((3.0, 4.0),)}, [0], [5]),
        (m.Product, {"components": (m.Laplace(unit_variance=True),), "scale": 2.0}, [0], [2]),
    ],
)
def test_a_constructor_returns_what_was_asked_for(kind, given, mean, deviation):
    measure = kind(**given)
    assert type(measure) is kind
    assert {name: getattr(measure, name) for name in given} == given
    points = measure.sample(100_000, 0)
    assert points.shape[1] == measure.dimension == len(mean)
    assert points.mean(axis=0) == pytest.approx(mean, abs=0.05)
    assert points.std(axis=0) == pytest.approx(deviation, rel=0.02)
    canonical = measure.canonical()
    assert canonical.canonical() is canonical
    assert canonical.is_plainly_placed


def test_a_measure_shows_and_stores_what_was_given():
    assert repr(m.Uniform(loc=1, scale=64, dim=2)) == "Uniform(low=-63.0, high=65.0, dim=2)"
    assert repr(m.Freud(3, scale=2)) == "Freud(alpha=3.0, scale=2.0)"
    frame = m.Empirical(pd.DataFrame({"a": [1, 2, 3], "b": [0, 0, 1]}))
    assert repr(frame) == "Empirical(points=<3 rows of 2>, names=('a', 'b'))"
    given = m.Laplace(scale=[1, 2], unit_variance=True)
    for copy in (pickle.loads(pickle.dumps(given)), m.Laplace(**given.model_dump())):
        assert repr(copy) == "Laplace(scale=(1.0, 2.0), unit_variance=True)"
        assert np.array_equal(copy.sample(3, 0), given.sample(3, 0))


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: m.Gaussian(scale=[1, -2]), "greater than 0"),
        (lambda: m.Gaussian(scale=[1, 2], dim=3), "each of the 3 coordinates, but has 2"),
        (lambda: m.StudentT(2, unit_variance=True), "infinite"),
        (lambda: m.Discrete([1], unit_variance=True), "constant"),
        (lambda: m.Uniform(low=1), "both low and high"),
        (lambda: m.Uniform(low=1, high=1), "below high"),
        (lambda: m.Uniform(low=0, high=1, scale=2), "in place of loc and scale"),
        (lambda: m.Product([m.Sphere(dim=3)]), "dependent"),
        (lambda: m.Product([m.Gaussian(dim=2)], ["a", "a"]), "2 different words"),
        (lambda: m.Linear(), "either matrix or covariance"),
        (lambda: m.Linear(matrix=[[1, 2], [3]]), "equal length"),
        (lambda: m.Linear(m.Laplace(dim=3), [[1, 2], [3, 4]]), "2 columns"),
        (lambda: m.Linear(m.Laplace(), [[1, 2]]), "function.direction"),
        (lambda: m.Linear(covariance=[[1, 2], [2, 1]]), "eigenvalue -1"),
        (lambda: m.Linear(covariance=[[1, 0], [1, 1]]), "symmetric"),
        (lambda: m.Elliptical(m.Gaussian()), "law of a variance"),
        (lambda: m.Scipy("Uniform", [1, 3]), r"on \[1, 3\] and .* on \[1, 4\]"),
        (lambda: m.Empirical(np.ones((2, 2, 2))), "flatten=True"),
        (lambda: m.as_measure(stats.norm([0, 1])), "array of laws"),
        (lambda: f.Smoothed(f.ReLU()), "must be bounded"),
    ],
)
def test_bad_parameters_name_their_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()


class Coin(m.Measure):
    percent: float

    @field_validator("percent")
    @classmethod
    def _as_share(cls, percent):
        return percent / 100

    def decompose(self):
        return m.Discrete([0, 1], [1 - self.percent, self.percent]).decompose()

    def draw(self, rng, count):
        return 1.0 * (rng.random(count) < self.percent)


class Wrapper(m.Measure):
    base: m.Measure

    def decompose(self):
        return [each.moved(self.base.loc, self.base.scale) for each in self.base.decompose()]

    def draw(self, rng, count):
        return self.base.sample(count, rng)[:, 0]


def test_a_plug_ins_validators_run_once():
    assert residuals(Coin(50), "x", 0) == pytest.approx([0.5])


def test_a_mixture_of_plug_ins_can_be_pickled():
    mixture = m.Mixture([Coin(50), m.Gaussian()])
    before = residuals(mixture, "x", 0)
    assert before == pytest.approx([(0.75 - 0.25**2) ** 0.5])
    assert residuals(pickle.loads(pickle.dumps(mixture)), "x", 0) == pytest.approx(before)


def test_a_measure_as_it_was_given_states_facts_that_fit_its_loc_and_scale():
    assert residuals(Wrapper(m.Uniform(low=0, high=6)), "x", 0) == pytest.approx([3**0.5])
    with pytest.raises(ValueError, match="canonical"):
        m.Laplace(unit_variance=True).decompose()


@pytest.mark.parametrize(
    ("measure", "kurtosis"), [(m.Elliptical(dim=2), 6), (m.Sphere(dim=3), 1.8)]
)
def test_discretise_gives_the_first_coordinates_law(measure, kurtosis):
    x, log_weights = discretise(measure, 2)
    second, fourth = np.exp(log_weights) @ np.array([x**2, x**4]).T
    assert fourth / second**2 == pytest.approx(kurtosis, rel=1e-10)
