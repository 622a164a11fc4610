"""A rewrite or a result that is not f's is refuted, and the next method gives the right answer."""

from dataclasses import replace
from math import log, sqrt

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness import best_polynomial, residual_curve, sandwich
from harness.approximation import engines, reductions
from harness.approximation.checking.results import obeys_markov
from harness.approximation.norms import solve
from harness.functions import Abs, Cos, Expression, Function, Term
from harness.measures import Gaussian, Linear, Uniform

CUBE = Uniform(low=1, high=2, dim=2)
QUOTIENT = [sqrt(7 / 6 - (1.5 * log(2)) ** 2), 0.009645540687176225]
"""The residuals of x1/x2 there, at degrees 0 and 2."""


class Misstated(Function):
    """x1/x2, with a false fact."""

    facts: dict

    def field(self, dimension, seed=0):
        return replace(Expression("x1/x2").field(dimension), **{"terms": None, **self.facts})


FALSE_FACTS = {
    "degree": {"polynomial_degree": 1},
    "factors": {"terms": [Term(1.0, {0: Abs(), 1: Expression("1.0001/x")})]},
    "ridge": {"ridge": (Cos(), np.array([1.0, 0.0]))},
    "variables": {"variables": [1]},
}


@pytest.fixture
def lenient(monkeypatch):
    monkeypatch.delenv("CARLEMAN_STRICT")


@pytest.mark.parametrize("fact", FALSE_FACTS)
def test_a_false_fact_is_passed_over(lenient, fact):
    curve = residual_curve(CUBE, Misstated(facts=FALSE_FACTS[fact]), 2)
    assert curve.statuses == ["ok"] * 3
    assert curve.residuals[[0, 2]] == pytest.approx(QUOTIENT, 1e-9)


@pytest.mark.parametrize("fact", FALSE_FACTS)
def test_in_the_tests_a_false_fact_raises(fact):
    with pytest.raises(AssertionError, match="a check failed"):
        residual_curve(CUBE, Misstated(facts=FALSE_FACTS[fact]), 2)


def test_a_false_radial_profile_is_passed_over(lenient):
    class Radial(Function):
        def field(self, dimension, seed=0):
            return replace(Expression("abs(x1*x2)").field(2), terms=None, radial=Abs())

    assert residual_curve(Gaussian(dim=2), Radial(), 0).residuals == pytest.approx(
        sqrt(1 - 4 / np.pi**2), 1e-8
    )


@pytest.mark.parametrize("degrees", [slice(0, 1), slice(2, 3)])
def test_a_value_that_is_too_low_is_passed_over(lenient, monkeypatch, degrees):
    solve_products = engines.products.solve_products

    def too_low(*arguments):
        outcome = solve_products(*arguments)
        outcome.estimates.mantissas[degrees] /= 10
        return outcome

    monkeypatch.setattr(engines.products, "solve_products", too_low)
    curve = residual_curve(CUBE, "x1/x2", 2)
    assert curve.methods[2] == "Gauss grid"
    assert curve.residuals[[0, 2]] == pytest.approx(QUOTIENT, 1e-9)


def test_a_wrong_way_back_from_a_reduction_is_seen(monkeypatch):
    composed = reductions._composed
    monkeypatch.setattr(reductions, "_composed", lambda forms, p: composed(1.1 * forms, p))
    with pytest.raises(AssertionError, match="polynomial is further from f"):
        residual_curve(Linear(Uniform(), [[1, 0], [1, 1]]), "exp(x1*x2/4)", 4)


def test_a_zero_on_the_line_needs_more_than_a_stated_degree(lenient):
    class NoQuadratic(Cos):
        def polynomial_degree(self):
            return 2

    curve = residual_curve(Uniform(), NoQuadratic(), 4)
    assert set(curve.statuses) == {"unresolved"}
    assert "a check failed" in curve.messages[4]


@pytest.mark.parametrize("norm", ["l1", "max"])
def test_a_fit_in_another_norm_is_checked(lenient, monkeypatch, norm):
    stated = solve._stated
    monkeypatch.setattr(solve, "_stated", lambda *a: replace(stated(*a), exponent=-30))
    fit = best_polynomial(Uniform(), "abs", 2, norm=norm)
    assert (fit.status, fit.text) == ("unresolved", "")


def test_a_sandwich_is_checked(lenient, monkeypatch):
    narrowest = solve.narrowest

    def swapped(posed):
        pair = narrowest(posed)
        return replace(pair, sides=pair.sides[::-1])

    monkeypatch.setattr(solve, "narrowest", swapped)
    assert "crosses f" in sandwich(Gaussian(), "abs", 2).message


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(share=st.floats(1e-3, 1), power=st.sampled_from([1, 2]), seed=st.integers(0, 2**32))
def test_markovs_extreme_case_is_never_refuted(share, power, seed):
    gaps = (np.random.default_rng(seed).random(256) < share) * share ** (-1 / power)
    assert obeys_markov(gaps, 1.0, power)
