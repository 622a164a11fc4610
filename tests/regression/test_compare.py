"""What `carleman compare` calls a regression, and what it lets pass."""

import csv
import json
import shutil
from decimal import Decimal

import numpy as np
import pytest
from scipy import stats

from harness import load_results
from harness.regression import risks
from harness.regression.sides import Side
from harness.sweep.columns import Real
from harness.sweep.errors import InputError

RISK = Real("risk", better="less", standard_error="risk_se", trials="risk_trials")
TINY = {"function": "cos", "degree": "400"}
RELU = {"measure": "laplace", "function": "relu"}
CUBE = {"measure": "rademacher"}
LEARNED = {"task": "learning", "samples": "1000"}


def times(factor):
    return lambda text: f"{Decimal(text) * Decimal(factor):e}"


def risk_moved(by):
    return dict.fromkeys(("risk", "risk_low", "risk_high"), lambda text: float(text) + by)


@pytest.fixture
def kinds(run):
    def compare(*words):
        code, output = run("compare", *words, "--format", "json")
        found = [each["kind"] for each in json.loads(output)["regressions"]]
        assert code == bool(found)
        return found

    return compare


@pytest.mark.parametrize(
    ("where", "changes", "expected"),
    [
        (TINY, {"residual": times("1.00000001")}, ["moved"]),
        (TINY, {"residual": times("0.99999999")}, ["moved"]),
        (TINY, {"residual": "0", "log10_residual": "-inf"}, ["moved"]),
        (TINY, {"residual": times("1.0000000000019")}, []),
        (TINY, {"residual": times("1.0000000000021")}, ["moved"]),
        (TINY, {"residual": times("1.00000001"), "residual_error": "1e-7"}, ["error"]),
        (TINY, {"residual": times("1.3"), "residual_error": "0.5"}, ["error"]),
        (TINY, {"residual": times("1.00000000001"), "residual_error": "2e-11"}, []),
        (TINY, {"residual_error": ""}, ["error"]),
        (TINY, {"log10_residual": "-3"}, ["moved"]),
        (TINY, {"method": "quadrature"}, ["inexact"]),
        (TINY, {"method": "factorisation, proved"}, []),
        (TINY, {"status": "undefined"}, ["status"]),
        ({"measure": "gaussian", "function": "relu"}, {"degree_needed": "1"}, ["moved"]),
        (RELU, {"paper_bound": "9"}, []),
        (CUBE, {"subgaussian_scale": times("1.001")}, ["moved"]),
        (LEARNED, {"loss": "squared"}, ["changed"]),
        ({"task": "learning"}, {"baseline": "0.09"}, ["risk"]),
        (LEARNED, {"risk": "0.3", "risk_se": "0.3", "risk_low": "0", "risk_high": "1"}, ["error"]),
        (TINY, {"residual": "nan"}, ["lost"]),
        (TINY, {"status": "unresolved"}, ["status"]),
        (TINY, None, ["lost"]),
        (RELU, None, ["lost"]),
        (RELU, {"status": "failed"}, ["failed"]),
        (RELU | {"degree": "3"}, {"bound_violated": "true"}, ["violated"]),
        (CUBE, {"verified": "false"}, ["unverified"]),
        (CUBE, {"upper": times("1.000001")}, ["moved"]),
        (CUBE, {"upper": times("0.999999")}, ["moved"]),
        (CUBE, {"upper": times("1.000000000001")}, []),
        (CUBE, {"lower": times("0.5")}, ["moved"]),
        (LEARNED, risk_moved(0.03), ["risk"]),
        (LEARNED, risk_moved(0.002), []),
        (LEARNED, risk_moved(-0.03), []),
    ],
)
def test_a_change_is_judged_by_the_stated_errors(base, edited, kinds, where, changes, expected):
    assert kinds(base, edited(where, changes)) == expected


@pytest.mark.parametrize(
    ("before", "after", "is_slower"), [(1, 2.1, True), (2, 3.9, False), (0.1, 1, False)]
)
def test_one_timing_must_double_and_gain_a_second(edited, kinds, before, after, is_slower):
    old, new = edited(RELU, {"seconds": before}, "old"), edited(RELU, {"seconds": after})
    assert kinds(old, new) == ["slower"] * is_slower


def test_times_of_another_host_are_not_compared_and_the_changes_are_told(base, edited, run):
    new = edited(RELU, {"seconds": 100})
    manifest = json.loads((new / "sweep.json").read_text())
    manifest["invocations"][0] |= {"host": "elsewhere", "commit": "abc123"}
    manifest["invocations"][0]["versions"]["numpy"] = "9.9"
    (new / "sweep.json").write_text(json.dumps(manifest))
    code, output = run("compare", base, new)
    assert code == 0
    assert all(text in output for text in ("hosts differ", "→ abc123", f"{np.__version__} → 9.9"))
    assert run("compare", base, new, "--any-host")[0] == 1


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_only_the_worse_rows_are_printed(base, edited, run, form):
    new = edited(RELU | {"degree": "3"}, {"residual": times("2")})
    output = run("compare", base, new, "--format", form)[1]
    assert output.count("degree=") == 1
    assert "laplace relu" in output
    assert "gaussian" not in output


def test_a_users_text_stays_text_in_markdown(base, edited, run):
    new = edited(RELU, {"status": "failed", "message": "<img> | [a](b) *c* @d"})
    output = run("compare", base, new, "--format", "markdown")[1]
    assert r"&#60;img&#62; \| \[a\](b) \*c\* &#64;d" in output


def test_cells_are_matched_by_their_keys_in_any_order(base, edited, kinds):
    new = edited({}, {"cell": lambda text: text[::-1]})
    header, *lines = (new / "results.csv").read_text().splitlines()
    (new / "results.csv").write_text("\n".join([header, *reversed(lines)]))
    assert kinds(base, new) == []


def test_a_key_can_be_ignored(base, edited, kinds):
    new = edited(CUBE, {"solver": "scs", "cell": "another"})
    assert kinds(base, new) == ["lost"]
    assert kinds(base, new, "--ignore", "solver") == []


def test_the_key_that_keeps_cells_apart_is_named(base, edited, run):
    new = edited({"task": "residual"}, {"precision": "double", "cell": lambda text: text[::-1]})
    code, output = run("compare", base, new)
    assert (code, "missing" in output) == (1, False)
    assert "precision differs (auto → double), so 4 cells did not match" in output
    assert "add --ignore precision" in output
    assert run("compare", base, new, "--ignore", "precision")[0] == 0


def test_a_cell_that_moved_and_lost_a_row_counts_once(base, edited, run):
    new = edited(RELU, {"precision": "double", "cell": "another", "residual": times("2")})
    lines = (new / "results.csv").read_text().splitlines()
    kept = [line for line in lines if not line.startswith("another,residual,laplace,relu,8,")]
    (new / "results.csv").write_text("\n".join(kept))
    output = run("compare", base, new, "--ignore", "precision")[1]
    assert output.startswith("1 cell got worse from")
    assert "the row is missing" in output


@pytest.mark.parametrize(
    ("where", "changes", "told"),
    [
        (RELU, None, "New cells:\n  residual laplace relu"),
        (RELU, {"status": "failed"}, "it no longer fails"),
        (TINY, {"status": "unresolved"}, "degree=400: it was unresolved, and is now ok"),
        (TINY, {"residual_error": "1e-6"}, "residual_error 1.0e-6 → 1.0e-12"),
        (RELU, {"seconds": 100}, "times as fast"),
        (CUBE, {"verified": "false"}, "verified is now true"),
        (LEARNED, risk_moved(0.03), "samples=1000: risk 0.1"),
    ],
)
def test_what_got_better_or_is_new_is_told(base, edited, run, where, changes, told):
    code, output = run("compare", edited(where, changes), base)
    assert (code, told in output) == (0, True), output


def test_a_learners_degree_can_be_ignored(base, edited, kinds):
    new = edited({"task": "learning"}, {"degree": "3", "cell": "another", **risk_moved(0.2)})
    assert kinds(base, new) == ["lost"]
    assert kinds(base, new, "--ignore", "degree") == ["risk", "risk"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("factor", ["1", "1.00000001"])
def test_a_table_saved_another_way_gives_the_same_verdict(base, edited, kinds, encoding, factor):
    table = edited(TINY, {"residual": times(factor)}) / "results.csv"
    with table.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    with table.open("w", encoding=encoding, errors="replace", newline="") as file:
        above = [["Résultats"], [], [name.upper() for name in header]]
        csv.writer(file, delimiter=";").writerows(
            [*above, *rows[:5], [""] * 3, *rows[5:], ["Checked"]]
        )
    assert kinds(base, table) == ["moved"] * (factor != "1")


def test_bad_input_names_its_cause(base, edited, run, tmp_path):
    (tmp_path / "empty").mkdir()
    shutil.copy(base / "config.yaml", tmp_path / "other.csv")
    for words, cause in (
        ([tmp_path / "absent"], "no results folder"),
        ([tmp_path / "empty"], "it has no results.csv"),
        ([tmp_path / "other.csv"], "no header"),
        ([edited(TINY, {"residual": "many"})], "'many' for residual"),
        ([edited(TINY, {"residual": "0.00E+00"}, "sheet")], "a spreadsheet has turned"),
        ([base, "--ignore", "solvr"], "Did you mean 'solver'?"),
        (["0" * 32, f"tracking.uri=sqlite:///{tmp_path}/no.db"], "no such store"),
    ):
        code, output = run("compare", base, *words)
        assert (code, cause in output) == (2, True), output
    assert not (tmp_path / "no.db").exists()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-200], "cut short"),
        (lambda text: text + text.splitlines()[3], "2 rows for degree=2"),
        (lambda text: text.replace(",cos,7,", ",cos,#VALUE!,"), "'#VALUE!' for degree"),
    ],
)
def test_a_damaged_table_is_refused(base, tmp_path, damage, cause):
    text = (base / "results.csv").read_text(encoding="utf-8")
    (tmp_path / "whole.csv").write_text(text.rstrip(), encoding="utf-8")
    assert len(load_results(tmp_path / "whole.csv")) == len(load_results(base))
    (tmp_path / "damaged.csv").write_text(damage(text), encoding="utf-8")
    with pytest.raises(InputError, match=cause):
        load_results(tmp_path / "damaged.csv")


def test_a_resaved_table_loses_no_row_to_a_note_and_no_thousands(tmp_path):
    table = tmp_path / "noted.csv"
    table.write_text("note;cell;task;status;n\n#1 best;c1;own;ok;0,5\n;c2;own;ok;2\nby;Ann\n")
    assert list(load_results(table)["n"]) == [0.5, 2]
    table.write_text("cell;task;status;n\nc1;own;ok;0,5\nc2;own;ok;551.252\n")
    with pytest.raises(InputError, match=r"551\.252 is among decimal commas"):
        load_results(table)


def test_a_table_in_utf8_keeps_any_script(tmp_path):
    words = "伶看棱痢" * 4
    table = tmp_path / "short.csv"
    table.write_text(f"cell,task,status,message\nc1,own,ok,{words}\n", encoding="utf-8")
    assert list(load_results(table)["message"]) == [words]


def side(trials):
    values = {"risk": trials.mean(), "risk_se": stats.sem(trials), "risk_trials": len(trials)}
    return Side({name: str(value) for name, value in values.items()})


def test_the_risks_test_is_welchs():
    rng = np.random.default_rng(0)
    before, after = rng.normal(0.1, 0.01, 8), rng.normal(0.12, 0.03, 20)
    expected = stats.ttest_ind(after, before, equal_var=False, alternative="greater").pvalue
    assert risks.p_value(RISK, side(before), side(after)) == pytest.approx(expected, rel=1e-5)


def test_many_equal_learners_seldom_raise_an_alarm():
    trials = np.random.default_rng(0).gamma(2, 0.01, (100, 30, 2, 20)) + 0.1
    p_values = [[risks.p_value(RISK, side(a), side(b)) for a, b in rows] for rows in trials]
    assert sum(min(several) < 0.01 for several in p_values) > 10
    assert sum(bool(risks.holm(several)) for several in p_values) <= 3


@pytest.fixture
def swept(run, tmp_path):
    def sweep(out, *words):
        usual = ("task=learning", "noise=0.1", "cluster=inline", "tracking.enabled=false")
        assert run("sweep", *usual, "test_samples=1000", *words, f"out={tmp_path / out}")[0] == 0
        return tmp_path / out

    return sweep


def test_a_squared_risk_that_blows_up_is_a_regression(swept, kinds):
    wild = ("function=relu", "degree=20", "samples=300")
    clipped, plain = (
        swept(each, *wild, f"learner={each}") for each in ("truncated", "least_squares")
    )
    assert "risk" in kinds(clipped, plain, "--ignore", "learner")
    assert "risk" not in kinds(plain, clipped, "--ignore", "learner")


@pytest.mark.slow
def test_a_cell_is_compared_with_all_its_likes(swept, kinds):
    halfspace = ("measure.dim=3", "degree=1")
    whole = swept("whole", *halfspace, "samples=100,300")
    assert kinds(whole, swept("parts", *halfspace, "samples=100")) == ["lost"]
    assert kinds(whole, swept("parts", *halfspace, "samples=300")) == []
    both = swept("both", *halfspace, "samples=100,300", "learner=l1,projected", "learner.dim=1")
    assert kinds(whole, both) == []
    assert kinds(whole, both, "--ignore", "learner") == ["risk", "risk"]


def test_a_value_may_not_exceed_its_earlier_upper_estimate(edited, kinds):
    last = RELU | {"degree": "8"}
    low, high = ({"status": "unresolved", "residual": value} for value in ("1e-9", "0.5"))
    assert kinds(edited(last, low, "low"), new := edited()) == ["moved"]
    assert kinds(edited(last, high, "high"), new) == []


def test_what_is_no_regression_but_changed_is_noted(base, edited, run):
    code, output = run("compare", base, edited(CUBE, {"gap": "0.1"}))
    assert (code, "gap got worse" in output) == (0, True)
