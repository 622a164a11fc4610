"""A series of nights: what joins its baseline, how it is restored, and how a night runs again."""

import html
import json
import re
import shlex
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from harness.regression.times import OTHER_HOST, pace
from harness.results.stored import StoredCell
from harness.results.timings import Timing
from harness.sweep.tracking import store

NO_TIMES = "--repeats=0"


def kinds(verdict):
    return [each["kind"] for each in verdict["regressions"]]


def set_suite(desk, text):
    (desk.plugins / "suite/gauge.yaml").write_text(text)


@pytest.mark.slow
def test_what_the_baseline_lacks_joins_it_on_a_good_night_and_then_stays(night, tracked_desk):
    night(NO_TIMES)
    set_suite(tracked_desk, "- [task=gauge]\n- [task=gauge, dial=SECOND]")
    assert night(NO_TIMES, code=1, LEVEL="2", SECOND="9")["joined"] == []
    added = night(NO_TIMES, LEVEL="1.015", EXTRA="1")
    assert sum(added["uncompared"].values()) == 4
    assert "4 values or times could not be compared" in tracked_desk.output
    broken = night(NO_TIMES, code=1, LEVEL="1.03", SECOND="2", EXTRA="2")
    assert (kinds(broken), broken["uncompared"], broken["added"]) == (["moved"] * 4, {}, {})


@pytest.mark.slow
def test_a_task_may_gain_a_parameter(night, tracked_desk):
    night(NO_TIMES)
    (tracked_desk.plugins / "task/gauge.yaml").write_text("_target_: gauge.Wider")
    with (tracked_desk.plugins / "gauge.py").open("a") as file:
        file.write("class Wider(Gauge):\n    verbose: bool = False\n")
    assert [night(NO_TIMES)["joined"] for _ in range(2)] == [[2], [2]]
    assert kinds(night(NO_TIMES, code=1, LEVEL="2")) == ["moved"]


@pytest.mark.slow
def test_a_night_that_joined_the_baseline_cannot_be_lost_in_silence(night, tracked_desk):
    night(NO_TIMES)
    second = night(NO_TIMES, EXTRA="1")["run_id"]
    with closing(sqlite3.connect(tracked_desk.path / "mlflow.db")) as database, database:
        database.execute("DELETE FROM tags WHERE run_uuid = ?", (second,))
    night(NO_TIMES, code=2, EXTRA="2")
    assert "`carleman upload` of that folder restores it" in tracked_desk.output
    shutil.rmtree(tracked_desk.out)
    night(NO_TIMES, code=2, EXTRA="2")
    assert "night 2 had joined it" in tracked_desk.output


@pytest.mark.slow
def test_a_renamed_experiment_or_a_lost_store_asks_before_it_pins(night, tracked_desk):
    desk = tracked_desk
    night(NO_TIMES)
    client = store.client(desk.uri)
    client.rename_experiment(store.experiment_id(client, desk.uri, "carleman"), "lab")
    night(NO_TIMES, code=2, LEVEL="2")
    assert "tracking.experiment=lab goes on with them; --accept" in desk.output
    assert client.get_experiment_by_name("carleman") is None
    assert night(NO_TIMES, "tracking.experiment=other")["verdict"] == "baseline"
    with closing(sqlite3.connect(desk.path / "mlflow.db")) as database, database:
        database.execute("DELETE FROM tags WHERE key = 'carleman.nightly'")
    night(NO_TIMES, code=2, LEVEL="2")
    assert "which the store has lost" in desk.output
    accepted = night(NO_TIMES, "--accept")
    assert (accepted["verdict"], accepted["night"]) == ("baseline", 2)


def test_upload_restores_a_deleted_night_and_keeps_the_name_it_was_given(night, tracked_desk, run):
    night(NO_TIMES)
    client, ((pinned,), _) = store.client(tracked_desk.uri), tracked_desk.runs()
    client.update_run(pinned.info.run_id, name="the release")
    client.delete_run(pinned.info.run_id)
    assert "It is the baseline" in run("upload", tracked_desk.out)[1]
    (restored,), _ = tracked_desk.runs()
    assert (restored.info.run_id, restored.info.run_name) == (pinned.info.run_id, "the release")


@pytest.mark.slow
def test_upload_restores_nights_whole_and_in_any_order(night, tracked_desk, empty_store, run):
    desk = tracked_desk
    night(NO_TIMES, LEVEL="5")
    night("--accept")
    night(NO_TIMES, code=1, LEVEL="2")
    first, second = sorted(desk.out.glob("superseded/*"))
    (desk.path / "new").mkdir()
    uri = f"sqlite:///{shutil.copy(empty_store, desk.path / 'new/mlflow.db')}"
    there = f"tracking.uri={uri}"
    assert "Night 3 of gauge: regression." in run("upload", desk.out, there)[1]
    night(NO_TIMES, there, code=2, LEVEL="2")
    assert "no baseline is pinned" in desk.output
    assert "It is the baseline" in run("upload", second, there)[1]
    assert "It is the baseline" not in run("upload", first, there)[1]
    assert run("upload", desk.out, there)[0] == 0

    def seen(where):
        return {
            each.info.run_name: (
                *(each.info.status, each.data.tags.get("carleman.reason")),
                {name: v for name, v in each.data.metrics.items() if name.startswith("scaled")},
            )
            for runs in desk.runs(where)
            for each in runs
        }

    restored = seen(uri)
    assert restored == seen(desk.uri)
    assert [restored[f"N{number} (gauge)"][0] for number in (2, 3)] == ["FINISHED", "FAILED"]
    assert restored["night 3: REGRESSION (gauge)"][0] == "FAILED"
    assert restored["night 3: REGRESSION (gauge)"][1].startswith("gauge: level 1.0 → 2.0")
    fourth = night(there, code=1, LEVEL="2", NAP="0.3")
    assert (fourth["night"], kinds(fourth)) == (4, ["moved", "slower"])


@pytest.mark.parametrize(
    ("fault", "told"),
    [
        ({"NAP": "0.3"}, "times as slow"),
        pytest.param({"LEVEL": "2"}, "1 cell got worse", marks=pytest.mark.slow),
        ({"LEVEL": "1.005"}, "1 cell missed a known answer from"),
    ],
)
def test_the_reports_command_reproduces_each_kind(night, tracked_desk, fault, told):
    desk, repeats = tracked_desk, [] if "NAP" in fault else [NO_TIMES]
    (desk.plugins / "answers").mkdir()
    answers = desk.plugins / "answers/gauge.yaml"
    answers.write_text("- {cells: [task=gauge], expect: {level: 1}}")
    night(*repeats)
    night(*repeats, code=1, **fault)
    page = (desk.out / "report.html").read_text()
    _, *words = shlex.split(html.unescape(re.search("<pre>(carleman .*)</pre>", page)[1]))
    answers.unlink()
    (desk.plugins / "suite/gauge.yaml").unlink()
    assert told in desk.finish(desk.start(*words, **fault), 1)
    assert "No regression" in desk.finish(desk.start(*words, "out=out"))
    assert len(desk.runs()[0]) == 2
    assert json.loads((desk.out / "verdict.json").read_text())["night"] == 2


def test_a_number_is_never_used_twice(night, tracked_desk):
    night(NO_TIMES)
    second = night(NO_TIMES)["run_id"]
    with closing(sqlite3.connect(tracked_desk.path / "mlflow.db")) as database, database:
        database.execute("DELETE FROM tags WHERE run_uuid = ?", (second,))
        database.execute("UPDATE runs SET start_time = start_time * 2")
    assert night(NO_TIMES)["night"] == 3


@pytest.mark.slow
def test_two_suites_of_one_name_have_a_baseline_each(night, tracked_desk):
    def of(owner, code=0):
        return night(NO_TIMES, f"suite={owner}/mine.yaml", code=code)

    for owner, dial in (("a", "A"), ("b", "B"), ("copy", "A")):
        (tracked_desk.path / owner).mkdir()
        (tracked_desk.path / owner / "mine.yaml").write_text(f"- [task=gauge, dial={dial}]")
    assert [of(owner)["verdict"] for owner in "abb"] == ["baseline", "baseline", "pass"]
    of("copy", code=2)
    assert "Add --name mine to go on" in tracked_desk.output
    shutil.rmtree(tracked_desk.path / "a")
    moved = of("copy")
    assert (moved["name"], moved["verdict"]) == ("mine", "pass")


@pytest.mark.parametrize("name", ["plots/mine.png", "config.yaml", "sweep.json"])
def test_a_night_moves_no_file_of_the_users(night, tracked_desk, name):
    (file := tracked_desk.out / name).parent.mkdir(parents=True)
    file.write_text("mine")
    night(code=2)
    assert "but no night" in tracked_desk.output
    assert file.read_text() == "mine"


def test_one_host_name_on_another_processor_is_another_machine():
    def cell(cpu, processor, is_cold=True, seconds="0.2"):
        timings = [Timing(cpu, 0, 0.02, "runner", processor, is_cold)] * 5
        return StoredCell("c", "task", [{"cell": "c", "seconds": seconds}], timings=timings)

    assert pace(cell(0.1, "A"), cell(0.17, "A"), False, False).is_slower
    assert pace(cell(0.1, "A"), cell(0.17, "B"), False, False) == OTHER_HOST
    assert pace(cell(0.1, "A"), cell(0.17, "B"), True, False) is None
    warm = cell(0.01, "", is_cold=False)
    assert "cold" in pace(warm, cell(0.17, "A"), False, False)
    assert "cold" in pace(warm, cell(2, "A"), False, False)  # another cell had filled its cache
    assert "cold" in pace(warm, cell(0.2, "A", seconds="3"), False, False)  # it waited for a core
    assert pace(warm, cell(2, "A", seconds="2"), False, False).is_slower


@pytest.mark.slow
def test_the_ui_opens_on_the_nights_and_their_reasons(night, tracked_desk, browser, wait_until):
    night(NO_TIMES)
    night(NO_TIMES, code=1, LEVEL="2")
    command = [sys.executable, "-m", "harness.cli", "ui", "--no-browser", "--port", "0"]
    command.append(f"tracking.uri={tracked_desk.uri}")
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as ui:
        try:
            browser.open(ui.stdout.readline().split()[-1], width=1700)
            column = ".ag-cell[col-id='tags.`carleman.reason`']"
            wait_until(lambda: len(browser.texts(column)) == 2, 180)
            assert browser.texts(column)[0].startswith("gauge: level 1.0 → 2.0")
            assert "night 2: REGRESSION" in browser.texts("body")[0]
        finally:
            browser.open("about:blank")
            browser.errors()
            ui.send_signal(signal.SIGINT)
