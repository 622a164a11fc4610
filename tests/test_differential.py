"""A slice of the differential benchmark, and proof that it can tell a wrong answer."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path
from random import Random

import pytest

import harness
from harness.approximation import ResidualCurve

SLICE = 100
TIMEOUT = 60


@pytest.fixture
def cases(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "scripts")
    monkeypatch.setenv("CARLEMAN_STRICT", "1")
    return import_module("differential.cases")


def test_a_slice_of_the_differential_benchmark(cases):
    outcomes = [cases.run_case(seed, TIMEOUT) for seed in range(SLICE)]
    faults = [str(each) for each in outcomes if each.verdict in ("wrong", "crashed", "slow")]
    assert not faults, "\n".join(faults)
    assert {each.family for each in outcomes} == set(cases.FAMILIES)
    assert sum(each.verdict == "right" for each in outcomes) >= 0.9 * SLICE


@pytest.mark.parametrize("family", ["files", "layouts"])
def test_tables_saved_at_random(cases, family):
    outcomes = map(getattr(cases, family).check, range(300))
    assert [detail for verdict, detail in outcomes if verdict != "right"] == []


def quotient(cases):
    laws = import_module("differential.laws")
    law = laws.product([laws.uniform(1, 2)] * 2)
    return cases.Problem(law, import_module("differential.formulas").Formula("x1*x2**-1"), 2)


def verdict(cases, problem):
    report = cases.Report()
    cases.judge_curve(report, Random(0), problem)
    return report.conclusion()[0]


def test_a_value_that_is_off_in_its_eighth_digit_is_wrong(cases, monkeypatch):
    assert verdict(cases, quotient(cases)) == "right"
    result = ResidualCurve.result

    def raised(curve, degree):
        true = result(curve, degree)
        return replace(true, mantissa=true.mantissa * (1 + 1e-8))

    monkeypatch.setattr(ResidualCurve, "result", raised)
    assert verdict(cases, quotient(cases)) == "wrong"


def test_a_stored_polynomial_that_is_not_the_best_is_wrong(cases, monkeypatch):
    def lowered(path):
        return harness.load_polynomial(path, degree=0)

    monkeypatch.setattr("differential.exports.load_polynomial", lowered)
    assert verdict(cases, quotient(cases)) == "wrong"
