"""Every packaged measure's facts agree with each other: density, moments, sampler, closed forms."""

import numpy as np
import pytest
from flint import arb, ctx, fmpq

from harness import measures
from harness.approximation import discretise
from harness.polynomials.chebyshev_algorithm import recurrence_from
from harness.quadrature.closed_forms import wave_moments
from harness.sweep.config.catalog import REQUIRED, Catalog

CATALOG = Catalog()
OPTIONS = [CATALOG.option("measure", name) for name in CATALOG.options("measure")]
MEASURES = [
    *(
        option.factory(**({"df": 30} if option.name == "student_t" else {}))
        for option in OPTIONS
        if REQUIRED not in option.defaults.values() and option.name != "linear"
    ),
    measures.Uniform(low=-0.7, high=0.9),
    measures.Elliptical(measures.Gamma(3)),
    measures.Gamma(0.3),
    measures.Gamma(60, scale=0.01),
    measures.Beta(0.4, 7),
    measures.Discrete([-1, 0, 2], [1, 2, 3]),
    measures.Mixture([measures.Gaussian(loc=-2, scale=0.5), measures.Exponential()], [1, 3]),
    measures.Scipy("gumbel_r", (1, 2)),
    measures.Density("exp(-x**4 + 3*x**2 + x)"),
]
each_measure = pytest.mark.parametrize("measure", MEASURES, ids=lambda m: type(m).__name__)


@pytest.mark.parametrize("option", OPTIONS, ids=lambda option: option.name)
def test_a_yaml_file_has_its_classs_parameters_and_defaults(option):
    fields = option.factory.model_fields
    assert fields.keys() - {"unit_variance"} <= option.defaults.keys() <= fields.keys()
    for name, value in option.defaults.items():
        if isinstance(value, int | float):
            assert value == fields[name].default
        assert (value == REQUIRED) == fields[name].is_required()


def quadrature(measure, degree):
    x, log_weights = discretise(measure, degree)
    return x, np.exp(log_weights)


@each_measure
def test_samples_follow_the_density(measure):
    moved = measure.model_copy(update={"loc": 0.3, "scale": 0.7})
    x, weights = quadrature(moved, 8)
    sample = moved.sample(200_000, 0)[:, 0]
    for statistic in (np.arctan, lambda t: 1 / (1 + t * t)):
        assert statistic(sample).mean() == pytest.approx(weights @ statistic(x), abs=0.008)
    assert np.array_equal(sample, moved.sample(200_000, 0)[:, 0])


@each_measure
def test_closed_forms_match_the_density(measure):
    measure = measures.as_law(measure).standard()
    x, weights = quadrature(measure, 4)
    powers = weights * x ** np.arange(9)[:, None]
    sizes = np.abs(powers).sum(axis=1)
    assert sizes[0] == pytest.approx(1, 1e-13)
    with ctx.workprec(200):
        if moments := measure.moments(9):
            assert np.array(moments, float) / sizes == pytest.approx(
                powers.sum(1) / sizes, abs=1e-12
            )
        if measure.recurrence(0):
            stated = [measure.recurrence(k) for k in range(4)]
            assert np.array(stated, float) == pytest.approx(
                np.array(recurrence_from(moments), float)
            )
        if waves := wave_moments(measure, arb(-0.25), 3):
            expected = powers[:3] @ np.exp(-0.25j * x)
            assert [complex(each) for each in waves] == pytest.approx(expected, rel=1e-8, abs=1e-9)
        for threshold in (fmpq(-1, 2), fmpq(1, 4)):
            if upper := measure.upper_moments(3, threshold):
                sample = measure.sample(200_000, 0)[:, 0]
                terms = sample ** np.arange(3)[:, None] * (sample > float(threshold))
                assert np.all(
                    np.abs(np.array(upper, float) - terms.mean(1)) <= terms.std(1) / 100 + 1e-15
                )


def test_the_sphere_and_the_ball():
    assert np.linalg.norm(measures.Sphere(dim=5).sample(9, 0), axis=1) == pytest.approx(1)
    radii = np.linalg.norm(measures.Ball(dim=5).sample(50_000, 0), axis=1)
    assert np.mean(radii < 0.8) == pytest.approx(0.8**5, abs=0.01)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: measures.Gaussian(scale=-1), "greater than 0"),
        (lambda: measures.Gaussian(loc=float("nan")), "finite"),
        (lambda: measures.Gaussian(sigma=2), "sigma"),
        (lambda: measures.Discrete([1, 2], [1]), "1 weights for 2 points"),
        (lambda: measures.Discrete([1, 2], [0, 0]), "all 0"),
        (lambda: measures.Scipy("gumbell_r"), "did you mean gumbel_r"),
        (lambda: measures.Scipy("t"), r"takes args=\[df\]"),
        (lambda: measures.Scipy("t", (-1,)), "outside the range"),
        (lambda: measures.Density("1"), "infinite mass in its tails"),
        (lambda: measures.Density("1/(1+abs(x))"), "infinite mass in its tails"),
        (lambda: measures.Density("1/x", (0, 1)), "infinite mass near x = 0"),
        (lambda: measures.Density("x*exp(-x**2)"), "negative at x = -1"),
        (lambda: measures.Density("sqrt(x)*exp(-x)"), "measure.support"),
        (lambda: measures.Density("0*x"), "is 0"),
        (lambda: measures.Density("1", (1, 0)), "low < high"),
        (lambda: measures.Mixture([measures.Gaussian(), measures.Sphere(dim=3)]), "dimension"),
        (lambda: measures.Empirical([1, np.nan]), r"points\[1\]"),
    ],
)
def test_bad_parameters_name_their_cause(build, cause):
    with pytest.raises(ValueError, match=cause):
        build()
