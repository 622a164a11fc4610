"""Regions that no sample meets, and that lie between all nodes, in several dimensions."""

from math import pi, sqrt

import numpy as np
import pytest
from scipy import stats

from harness import residual_curve
from harness.approximation.checking.latent import Latent
from harness.approximation.checking.rare_regions import climbs
from harness.formulas.guides import Guide
from harness.measures import (
    Ball,
    Discrete,
    Elliptical,
    Gaussian,
    Laplace,
    Lognormal,
    Mixture,
    Poisson,
    Uniform,
)
from harness.quadrature.axis import axes_of

NAMES = [f"x{j}" for j in range(1, 25)]


def deviation(mass, height=1.0):
    """Of a step of this height on a region of this mass."""
    return height * sqrt(mass * (1 - mass))


def assert_honest(curve, truth):
    value = curve.residuals[0]
    if curve.statuses[0] == "ok":
        assert value == pytest.approx(truth, curve.errors[0] + 1e-9, 0)
    else:
        assert curve.statuses[0] == "unresolved"
        assert not value < truth


@pytest.mark.parametrize("mass", [1e-3, 1e-8, 1e-16])
@pytest.mark.parametrize("dimension", [2, 6, 30])
def test_the_search_measures_a_tail(mass, dimension):
    level = stats.norm.isf(mass) * sqrt(dimension)
    latent = Latent(axes_of([Gaussian()] * dimension, 0))
    guides = [Guide(lambda x: x.sum(axis=1) - level, True)] * 5
    ratios = [climb.mass / mass for climb in climbs(latent, guides)]
    assert 1 / 4 < np.median(ratios) < 4


@pytest.mark.parametrize(
    ("measure", "formula", "mass"),
    [
        (Uniform(dim=2), "(x1+x2-0.31)**2+100*(x1-x2+0.2)**2<1e-6", pi * 1e-6 / 20 / 4),
        (Uniform(dim=2), "(abs(x1)-0.31)**2+(abs(x2)-0.57)**2<1e-6", pi * 1e-6),
        (Uniform(dim=2), "abs(x1**2+2*x2**2-0.5)<1e-4", pi * 2e-4 / sqrt(2) / 4),
        (Uniform(dim=2), "abs(sqrt((x1-0.3)**2+(x2+0.2)**2)-0.5)<1e-7", pi * 2e-7 / 4),
        (Uniform(dim=2), "min(1e3*((x1-0.3)**2+x2**2),x1**2+x2**2+0.002)<1e-3", pi * 1e-6 / 4),
        (Ball(dim=2), "(x1-0.31)**2+(x2+0.57)**2<1e-6", 1e-6),
        (Gaussian(dim=2), "(x1-2)**2+(x2-1)**2<1e-4", stats.ncx2.cdf(1e-4, 2, 5)),
    ],
)
def test_quadrature_finds_a_small_region_that_curved_kinks_enclose(measure, formula, mass):
    curve = residual_curve(measure, formula, 0)
    assert (curve.statuses[0], curve.methods[0]) == ("ok", "nested quadrature")
    assert_honest(curve, deviation(mass))


@pytest.mark.parametrize("bump", ["exp(-1e6*{q})", "2**(-1e6*{q}/log(2))"])
def test_quadrature_finds_a_narrow_bump_beside_a_smooth_function(bump):
    formula = "1e-3*x1+" + bump.format(q="(x1**2+(x2-0.37)**2+x1*(x2-0.37))")
    area = pi * 1e-6 / sqrt(0.75) / 4
    curve = residual_curve(Uniform(dim=2), formula, 0)
    assert curve.statuses[0] == "ok"
    assert_honest(curve, sqrt(1e-6 / 3 + area / 2 - area**2))


@pytest.mark.slow
def test_a_scatter_of_specks_is_not_passed_over():
    formula = "x1+1000*(sin(20*x1)**2+sin(20*x2)**2<1e-5)"
    mass = 13**2 * pi * 1e-5 * (1 + 1e-5 / 4) / 400 / 4  # to second order in the level
    assert_honest(
        residual_curve(Uniform(dim=2), formula, 0), sqrt(1 / 3 + deviation(mass, 1000) ** 2)
    )


def test_the_gauss_grid_does_not_miss_a_corner():
    cube = Uniform(low=0, high=1, dim=3)
    curve = residual_curve(cube, "exp(x1)+(x1+x2+x3>2.99)", 3)
    assert curve.residuals[3] == pytest.approx(0.0005260607730396824, 1e-9)


@pytest.mark.parametrize(
    "corner",
    [
        "min(x1>0.999,x2>0.999)",
        "((x1>0.999)+(x2>0.999)>1.5)",
        "(1-max(x1<0.999,x2<0.999))",
        "relu(sign(x1-0.999)+sign(x2-0.999)-1)",
        "sign(min(max(x1-0.999,0),max(x2-0.999,0)))",
    ],
)
def test_a_corner_is_found_however_it_is_spelt(corner):
    curve = residual_curve(
        Uniform(low=0, high=1, dim=2), f"1e-3*sin(pi*x1)*sin(2*pi*x2)+{corner}", 0
    )
    overlap = -1e-3 * (1 - np.cos(pi * 1e-3)) * (1 - np.cos(2 * pi * 1e-3)) / (2 * pi**2)
    assert curve.statuses == ["ok"]
    assert_honest(curve, sqrt(1e-6 / 4 + deviation(1e-6) ** 2 + 2 * overlap))


@pytest.mark.parametrize(
    ("measure", "rare", "mass"),
    [
        (Lognormal(sigma=0.1, dim=5), "x1*x2*x3*x4*x5>3.5", stats.norm.sf(np.log(3.5) / 0.05**0.5)),
        (Uniform(dim=4), "(x1>0.97)*(x2>0.97)*(x3>0.97)*(x4>0.97)", 0.015**4),
        (Uniform(dim=4), "floor((x1+x2+x3+x4+4)/7.94)", 0.03**4 / 24),
        (Uniform(dim=4), "(x1>0.97)+(x2>0.97)+(x3>0.97)+(x4>0.97)>3.5", 0.015**4),
        (Uniform(dim=4), "min(x1>0.97,x2>0.97,x3>0.97,x4>0.97)", 0.015**4),
        (Gaussian(dim=4), "max(3*(x3-5),-1-0.1*(x4*x2)**2)>0", stats.norm.sf(5)),
        (Poisson(rate=0.01, dim=5), "x1*x2*x3*x4*x5>0.5", (-np.expm1(-0.01)) ** 5),
        (Discrete([0, 1], [0.7, 0.3], dim=24), "1e4*(" + "*".join(NAMES) + ">0.5)", 0.3**24),
        (Ball(dim=5), "x1**2+x2**2+x3**2+x4**2+(x5-0.3)**2<1e-3", 1e-3**2.5),
        (Mixture([Laplace(dim=4), Gaussian(dim=4, loc=99)], [1, 1e-8]), "x1>60", 1e-8),
    ],
)
def test_monte_carlo_does_not_speak_for_what_it_never_met(measure, rare, mass):
    curve = residual_curve(measure, f"1e-3*sin(x1*x2+x3*x4)+1000*({rare})", 0)
    assert curve.methods[0].startswith("Monte Carlo")
    assert curve.statuses[0] == "unresolved"
    assert not curve.residuals[0] < deviation(mass, 1000)


def test_a_rare_region_that_cannot_matter_leaves_the_interval_alone():
    curve = residual_curve(Gaussian(dim=4), "sign(x1*x2+x3*x4)+(x1**2+x2**3>200)", 0)
    assert curve.statuses[0] == "ok"
    assert curve.errors[0] < 0.01
    assert_honest(curve, 1.0)


def test_a_rare_region_is_found_in_a_thousand_dimensions():
    formula = "1e-3*tanh(x1*x2*x3)+1000*(x1*x2*x3>600)"
    assert residual_curve(Elliptical(dim=1000), formula, 0).statuses == ["unresolved"]


def test_a_function_with_no_value_in_a_rare_region_is_undefined():
    curve = residual_curve(Gaussian(dim=4), "sqrt(x1*x2+x3*x4+25)", 0)
    assert curve.statuses == ["undefined"]


def test_a_pole_on_a_rare_atom_is_undefined():
    curve = residual_curve(Poisson(rate=10, dim=5), "x1/(x2*x3+x4*x5)", 1)
    assert set(curve.statuses) == {"undefined"}


def test_a_constant_sample_gives_no_estimate():
    curve = residual_curve(Gaussian(dim=4), lambda x: 1.0 * (x.sum(axis=1) > 14), 0)
    assert (curve.statuses, curve.text(0)) == (["unresolved"], "")


def test_monte_carlo_never_draws_two_equal_coordinates():
    # E log² |Z| - (E log |Z|)² = π²/8, and the second term has a variance of 1.
    curve = residual_curve(Gaussian(dim=5), "log(abs(x1-x2))+sign(x3*x4+x3*x5**3)", 0)
    assert curve.statuses[0] == "ok"
    assert_honest(curve, sqrt(pi**2 / 8 + 1))
