"""Stored polynomials and other files are compared, and so is all that a task does not declare."""

import json
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.cli import main
from harness.polynomials import Polynomial
from harness.polynomials.line_basis import LineBasis
from harness.regression.polynomials import least_distance
from harness.regression.values import is_same_text

PLUGIN = """
import os
import numpy as np
from harness.sweep.protocol import Artifact, Task

def f(x):
    return eval(os.environ.get("F", "y"), {"y": np.tanh(x if x.ndim == 1 else x.sum(1)), "x": x})

class Odd(Task):
    degree: int = 50

    def run(self):
        n = int(os.environ["N"])
        table = {"a": 1, "b": 2} if n == 1 else {"b": 2, "a": 1}
        files = [Artifact("one", b"same"), Artifact("two", bytes(n))]
        yield {"degree": n, "host": n, "code": "0" * n + "11", "late": "none", "table": table}
        yield {"degree": n, "late": Artifact("late", bytes(n)), "files": files, "at": n - 1 or None}

class Loose(Task):
    def run(self):
        row = {"err": 0.0003, "word": "fine", "list": [0.3, 2], "flag": True}
        note = Artifact("note.csv", os.environ.get("NOTE", "a,0.3").encode())
        yield {"note": note} | row | eval(os.environ.get("ROW", "{}"))
"""
SUITE = """
- ["measure=gaussian,poisson", function=own, degree=6, bounds=false]
- ["norm=max,l1", measure=uniform, function=own, degree=3]
- [measure=uniform, measure.dim=2, function=own, degree=3, bounds=false]
"""


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    for name, text in {
        "loose.py": PLUGIN,
        "function/own.yaml": "_target_: loose.f",
        "task/loose.yaml": "_target_: loose.Loose",
        "task/odd.yaml": "_target_: loose.Odd",
        "suite/own.yaml": SUITE,
    }.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)

    def sweep(grid, **environment):
        out = folder / f"out{abs(hash((grid, *environment.items())))}"
        with pytest.MonkeyPatch.context() as patch:
            for name, value in environment.items():
                patch.setenv(name, value)
            usual = ["cluster=inline", "tracking.enabled=false", "-cd", str(folder)]
            assert main(["sweep", grid, f"out={out}", *usual]) == 0
        return out

    return sweep


@pytest.fixture
def compared(run, capsys):
    def compare(*sides):
        capsys.readouterr()
        found = json.loads(run("compare", *sides, "--format", "json")[1])
        found["regressions"] = [r for r in found["regressions"] if r["kind"] != "slower"]
        return found

    return compare


@pytest.mark.parametrize(("formula", "cells"), [("100 - y", 5), ("y + 1e-3", 5), ("y / 3 * 3", 0)])
def test_what_a_residual_does_not_see_shows_in_the_polynomial(swept, compared, formula, cells):
    found = compared(swept("suite=own"), swept("suite=own", F=formula))["regressions"]
    assert len({each["cell"] for each in found if each["kind"] == "polynomial"}) == cells
    assert bool(found) == bool(cells)


def test_all_that_a_task_does_not_declare_must_stay(swept, compared):
    base = swept("task=loose")
    rounded = swept("task=loose", ROW="{'list': [0.1 + 0.2, 2]}", NOTE=f"a,{0.1 + 0.2}")
    same = compared(base, rounded)
    assert (same["regressions"], same["values"], same["unchanged"]) == ([], 5, 1)
    row = "{'err': 0.99, 'word': 'bad', 'list': [0.3, 3], 'flag': None, 'extra': 1}"
    found = compared(base, swept("task=loose", ROW=row, NOTE="a,0.4"))
    assert {each["column"]: each["kind"] for each in found["regressions"]} == {
        "err": "moved",
        "word": "changed",
        "list": "changed",
        "flag": "lost",
        "note": "file",
    }
    assert (found["values"], [*found["uncompared"].values()]) == (4, [1])


def test_no_value_hides_behind_a_name_or_in_a_list(swept, compared):
    found = compared(swept("task=odd", N="1"), swept("task=odd", N="2"))["regressions"]
    assert {each["column"]: each["kind"] for each in found} == {
        "degree": "moved",
        "host": "moved",
        "code": "changed",
        "late": "file",
        "files": "file",
        "at": "changed",
    }


def test_a_file_that_is_gone_is_counted_in_the_verdict(swept, run, tmp_path):
    copy = shutil.copytree(swept("task=loose"), tmp_path / "copy")
    shutil.rmtree(copy / "artifacts")
    headline = run("compare", swept("task=loose"), copy)[1].split("No regression")[1]
    assert "4 values compared; 1 cell did not change. 1 value or time could not be" in headline


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(seed=st.integers(0, 10**6), degree=st.integers(0, 60))
def test_the_least_distance_is_below_the_true_one_and_not_far(seed, degree):
    hermite = LineBasis(2.0, 3.0, np.zeros(degree), np.sqrt(np.arange(1.0, degree + 1)))
    ours, theirs = np.random.default_rng(seed).standard_normal((2, degree + 1))
    true = np.linalg.norm(ours - theirs)
    found = least_distance(Polynomial(hermite, ours), Polynomial(hermite, theirs))
    assert true / (10 * (degree + 1) ** 0.5) <= found <= true * (1 + 1e-12)


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ("[1.0,2]", "[1.0000000000001,2]", True),
        ("[1e-400]", "[2e-400]", False),
        ("[10000000000000000]", "[10000000000000001]", False),
        ("x -0.5", "x 0.5", False),
        ("[1.5]", "[1.5,2.5]", False),
    ],
)
def test_text_may_differ_in_the_rounding_of_its_decimals_alone(before, after, is_same):
    assert is_same_text(before, after) == is_same
