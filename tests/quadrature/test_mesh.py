"""The mesh that both rules share: its special points, its panels, and what each makes of it."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from harness import best_polynomial, residual_curve
from harness.functions import Expression
from harness.measures import Gaussian, Uniform, as_law
from harness.quadrature.mesh.layout import anchors_of, arms, cut_geometrically
from harness.quadrature.mesh.window import Survey

SEEDED = settings(derandomize=True, max_examples=40, deadline=None)
HUNDREDTHS = st.integers(-300, 300)


def mesh_of(measure, formula):
    [part] = as_law(measure).parts()
    with np.errstate(all="ignore"):
        anchors = anchors_of(Survey(part, [Expression(formula)]), part.ends, 100)
        return part, anchors, cut_geometrically(arms(part, anchors, part.ends))


def exact_x(anchors):
    return [Fraction(a) + Fraction(b) for a, b in zip(anchors.base, anchors.slip, strict=True)]


@SEEDED
@given(st.lists(HUNDREDTHS, min_size=3, max_size=3, unique=True).map(sorted))
def test_ends_lie_where_they_were_typed_and_a_kink_has_two_floats(places):
    low, kink, high = places
    part, anchors, _ = mesh_of(Uniform(low=low / 100, high=high / 100), f"abs(100*x - ({kink}))")
    x = exact_x(anchors)
    assert [float(x[0]), float(x[-1])] == pytest.approx([low / 100, high / 100], rel=0, abs=1e-15)
    nearest = int(np.argmin([abs(each - Fraction(kink, 100)) for each in x]))
    assert abs(x[nearest] - Fraction(kink, 100)) < 1e-24
    z = (x[nearest] - Fraction(part.loc)) / Fraction(part.scale)
    assert anchors.z[nearest] == pytest.approx(float(z), rel=1e-15, abs=1e-29)


@SEEDED
@given(st.lists(HUNDREDTHS, min_size=1, max_size=4), st.integers(0, 3))
def test_panels_tile_the_support_however_they_are_split(kinks, splits):
    formula = " + ".join(f"abs(x - ({kink / 100}))" for kink in kinks)
    _, _, panels = mesh_of(Uniform(low=-1.3, high=2.9), formula)
    with np.errstate(all="ignore"):
        for _ in range(splits):
            panels = panels.split(0.0)
    edges = np.sort(panels.x(np.column_stack([panels.near, panels.far])), axis=1)
    lows, highs = edges[np.argsort(edges.sum(axis=1))].T
    assert np.r_[lows, 2.9] == pytest.approx(np.r_[-1.3, highs], rel=0, abs=2e-15)


def test_a_kink_at_an_end_as_typed_is_that_end():
    _, anchors, _ = mesh_of(Uniform(low=0.1, high=1.0), "sqrt(x - 0.1) + abs(x - 1)")
    assert anchors.base.tolist() == [0.1, 0.55, 1.0]


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-9])
def test_a_jump_beside_a_singular_end_gets_its_mass_from_both_rules(gap):
    law, jump = stats.beta(0.5, 0.5), f"x < {gap}"
    mass = 2 / np.pi * np.arcsin(np.sqrt(gap))
    curve = residual_curve(law, jump, 0)
    fit = best_polynomial(law, jump, 0, norm="l1")
    assert (curve.statuses[0], fit.status) == ("ok", "ok")
    assert curve.residuals[0] == pytest.approx(np.sqrt(mass * (1 - mass)), rel=curve.errors[0])
    assert fit.residual == pytest.approx(mass, rel=fit.error)


@pytest.mark.parametrize("norm", ["l2", "l1"])
def test_both_rules_refuse_a_function_without_values_where_the_mass_is(norm):
    curve = residual_curve(Gaussian(), "sqrt(x)", 1, norm=norm)
    assert curve.statuses == ["undefined"] * 2
