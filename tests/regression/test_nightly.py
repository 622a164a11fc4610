"""Nights, as real commands on a real store."""

import re
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from harness import load_results
from harness.regression.nights.answers import read_answers
from harness.regression.nights.series import one_night_at_a_time
from harness.sweep.config.catalog import Catalog
from harness.sweep.plan import make_plan


@pytest.mark.slow
def test_drift_and_a_step_are_caught_until_they_are_accepted(night, tracked_desk, run):
    desk, slow = tracked_desk, {"LEVEL": "1.03", "NAP": "0.2"}
    nights = [night(), night(LEVEL="1.015"), night(code=1, **slow), night("--accept", **slow)]
    nights.append(night(**slow))
    verdicts = ["baseline", "pass", "regression", "accepted", "pass"]
    assert [each["verdict"] for each in nights] == verdicts
    ids = [each["run_id"] for each in nights]
    assert [each["base"] for each in nights] == [None, *[ids[0]] * 3, ids[3]]
    moved, slower = nights[2]["regressions"]
    assert (moved["kind"], slower["kind"]) == ("moved", "slower")
    assert "on night 3" in slower["detail"]
    tags = {each.info.run_id: each.data.tags for each in desk.runs()[0]}
    assert [tags[each]["carleman.verdict"] for each in ids] == verdicts

    listed = {each.info.run_id: each.info for each in desk.runs()[0]}
    assert [(listed[each].run_name, listed[each].status) for each in ids[1:3]] == [
        ("night 2: pass (gauge)", "FINISHED"),
        ("night 3: REGRESSION (gauge)", "FAILED"),
    ]
    assert "from night 4 to night 5" in desk.output

    store = f"tracking.uri={desk.uri}"
    history = ("nightly", "--history", "--name", "gauge", store, "--plot", desk.path / "steps.pdf")
    output = run(*history)[1]
    assert re.search(r"stepped from 0\.0\d+ s to 0\.\d+ s on night 3 ", output)
    assert f"{ids[3]}  accepted  (pinned)" in output
    assert (desk.path / "steps.pdf").read_bytes().startswith(b"%PDF")
    assert [run("compare", ids[0], other, store)[0] for other in (ids[1], desk.out)] == [0, 1]
    assert load_results(ids[1], desk.uri)["level"].tolist() == [1.015]
    assert "Logged to the run" in run("report", desk.out)[1]
    assert list(desk.path.glob(f"mlruns/**/{ids[4]}/artifacts/report.html"))


@pytest.mark.xdist_group("pages")
def test_a_regressed_nights_report_leads_with_its_verdict(night, tracked_desk, browser):
    night("--repeats=0")
    night("--repeats=0", code=1, LEVEL="2")
    browser.open(tracked_desk.out / "report.html", width=390)
    title, verdict = browser.texts("header > *")[:2]
    assert title == "Night 2 of gauge: regression"
    assert verdict.startswith("1 cell got worse from night 1 to night 2")
    assert "every row is" not in browser.texts("#failures")[0]
    assert browser.texts("#history .badge") == ["regression", "baseline"]
    assert {"base: night 1", "new: night 2"} <= {*browser.texts("#verdict .legend li")}
    assert verdict.endswith("2 values compared; 0 cells did not change.")
    assert browser.texts("#reproduce pre")[0].endswith("--again 2")


def test_a_night_is_not_superseded_by_what_follows_in_its_folder(night, tracked_desk):
    for _ in range(2):
        night("--repeats=0")
    tracked_desk.sweep("task=gauge", "tracking.enabled=true", "--fresh")
    names = [run.info.run_name for runs in tracked_desk.runs() for run in runs]
    assert {"N1 (gauge)", "N2 (gauge)", "night 2: pass (gauge)"} <= {*names}
    assert not [name for name in names if "superseded" in name]


def test_a_pin_that_the_store_refuses_is_not_claimed(night, tracked_desk):
    with closing(sqlite3.connect(tracked_desk.path / "mlflow.db")) as store:
        store.execute(
            "CREATE TRIGGER refuse BEFORE INSERT ON experiment_tags WHEN "
            "NEW.key LIKE 'carleman.baseline%' BEGIN SELECT RAISE(ABORT, 'no pins'); END"
        )
    assert night("--repeats=0", code=1)["verdict"] == "unpinned"
    assert "no pins" in tracked_desk.output
    assert "now the baseline" not in tracked_desk.output
    assert tracked_desk.runs()[0][0].data.tags["carleman.verdict"] == "unpinned"


def test_a_first_night_with_a_wrong_known_answer_pins_nothing(night, tracked_desk):
    (tracked_desk.plugins / "answers").mkdir()
    answers = "- {cells: [task=gauge], expect: {level: 2}}"
    (tracked_desk.plugins / "answers/gauge.yaml").write_text(answers)
    first = night(code=1)
    assert (first["verdict"], first["regressions"][0]["kind"]) == ("failed", "answer")
    assert night(LEVEL="2")["verdict"] == "baseline"
    assert "holds a night" in tracked_desk.sweep("degree=2", code=2)


def test_a_known_answer_must_belong_to_a_cell(night, tracked_desk):
    (tracked_desk.plugins / "answers").mkdir()
    (tracked_desk.plugins / "answers/gauge.yaml").write_text(
        "- {cells: [degree=8], expect: {a: 1}}"
    )
    night(code=2)
    assert "'degree=8' matches no cell" in tracked_desk.output


@pytest.mark.slow
def test_a_known_answer_may_be_a_truth_value_and_must_name_a_column(night, tracked_desk):
    (tracked_desk.plugins / "suite/gauge.yaml").write_text("- [task=certificate]")
    (tracked_desk.plugins / "answers").mkdir()
    for expect, code, told in (
        ("uper: 3", 2, "Did you mean 'upper'?"),
        ("upper: three", 2, "upper must be a number, true or false"),
        ("verified: true, centered: true", 1, "centered is false; the known answer is true"),
    ):
        answers = f"- {{cells: [task=certificate], expect: {{{expect}}}}}"
        (tracked_desk.plugins / "answers/gauge.yml").write_text(answers)
        verdict = night("--repeats=0", code=code)
        assert told in tracked_desk.output
    assert len(verdict["regressions"]) == 1


@pytest.mark.slow
def test_one_task_of_a_suite_has_its_own_baseline(night, tracked_desk):
    (tracked_desk.plugins / "suite/gauge.yaml").write_text("- [task=gauge]\n- [degree=2]")
    assert night("--repeats=0")["verdict"] == "baseline"
    assert night("--repeats=0", "task=gauge")["verdict"] == "baseline"
    assert "Night 1 of gauge-gauge" in tracked_desk.output


def test_two_nights_never_overlap(night, tracked_desk):
    with one_night_at_a_time(tracked_desk.uri, wait=0):
        night(code=2)
    assert "another night is running" in tracked_desk.output
    assert not tracked_desk.out.exists()


def test_the_packaged_suite_has_every_main_task_and_every_answers_cell():
    plan, catalog = make_plan(["suite=nightly"], []), Catalog()
    answers = read_answers(catalog.file("suite", "nightly"), catalog, plan.settings)
    tasks = {cell.id: cell.task.option for cell in plan.cells}
    answered = {tasks[answer.cell] for answer in answers}
    assert answered == {"residual", "sandwich", "certificate", "learning"}


@pytest.mark.parametrize("code", [0, 1])
def test_the_cron_recipe_speaks_only_of_a_bad_night(tmp_path, code):
    recipe = tmp_path / "scripts/recipes/nightly"
    recipe.parent.mkdir(parents=True)
    recipe.symlink_to(Path(__file__).parents[2] / "scripts/recipes/nightly")
    (tmp_path / "scripts/carleman").write_text(f'#!/bin/sh\necho "$@"; exit {code}')
    (tmp_path / "scripts/carleman").chmod(0o755)
    ended = subprocess.run([recipe, tmp_path / "my nights", "suite=x"], capture_output=True)
    assert (ended.returncode, ended.stdout) == (code, b"nightly suite=x\n" * code)
    assert "nightly suite=x" in (tmp_path / "my nights/nightly.log").read_text()
