"""Cells that fail, drivers that die, and folders that are used again."""

import signal
from collections import Counter

import psutil
import pytest

NAPS = ("task=trouble", "seed=range(12)", "nap=0.15")


def test_each_kind_of_failure_is_one_row_and_spares_the_other_cells(desk):
    output = desk.sweep(
        *("task=trouble", "act=raise,segfault,behave,exit,hang,hog,large", "timeout=3"),
        *("cluster.memory_per_cell=400MB", "cluster.retries=1"),
        code=1,
    )
    rows = {row["act"]: row for row in desk.rows()}
    assert len(desk.rows()) == 7
    assert {act for act, row in rows.items() if row["status"] == "ok"} == {"behave", "large"}
    for act, cause in {
        "raise": "ArithmeticError: no luck with seed 0",
        "segfault": "died of SIGSEGV (2 attempts)",
        "exit": "exited with code 7",
        "hang": "timeout: the cell took more than 3 s",
        "hog": "out of memory",
    }.items():
        assert cause in rows[act]["message"]
        assert cause in output
    starts = Counter(act for act, *_ in desk.diary())
    assert {act for act in starts if starts[act] > 1} == {"segfault", "exit"}


def test_long_cells_start_first_and_rows_keep_the_grids_order(desk):
    (desk.path / "grids.yaml").write_text(
        "- [task=trouble, seed=1]\n- [task=trouble, seed=2, nap=0.1]\n"
        "- [task=trouble, seed=range(5), act=raise]"
    )
    output = desk.sweep("suite=grids.yaml", code=1)
    assert [seed for _, seed, *_ in desk.diary()][:2] == ["2", "1"]
    assert [row["seed"] for row in desk.rows()] == ["1", "2", "0", "1", "2", "3", "4"]
    assert "5 × ArithmeticError: no luck" in output


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_same_command_finishes_a_stopped_sweep(tracked_desk, wait_until, stop):
    desk, command = tracked_desk, (*NAPS, "tracking.enabled=true")
    driver = desk.start_sweep(*command)
    wait_until(lambda: len(desk.stored()) >= 3)
    family = psutil.Process(driver.pid).children(recursive=True)
    for process in family if stop == signal.SIGKILL else ():  # as in a power cut
        process.kill()
    driver.send_signal(stop)
    desk.finish(driver, -9 if stop == signal.SIGKILL else 130)
    desk.await_the_end_of(family)
    before = {file: file.read_bytes() for file in desk.stored()}
    assert len(before) < 12
    if stop != signal.SIGKILL:
        assert len(desk.rows()) == len(before)
        assert [run.info.status for run in desk.runs()[0]] == ["KILLED"]
    starts = len(desk.diary())

    desk.sweep(*command)
    assert len(desk.diary()) - starts == 12 - len(before)
    assert all(file.read_bytes() == content for file, content in before.items())
    assert [int(row["value"]) for row in desk.rows()] == [seed**2 for seed in range(12)]
    (parent,), children = desk.runs()
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert sorted(run.info.run_id for run in children) == sorted(r["run_id"] for r in desk.rows())


def test_another_grid_adds_its_cells_and_a_torn_record_is_computed_again(desk):
    desk.sweep("task=trouble", "seed=1,2")
    desk.sweep("task=trouble", "seed=2,3")
    assert [row["value"] for row in desk.rows()] == ["1", "4", "9"]
    (desk.out / f"cells/{desk.rows()[2]['cell']}.json").write_text("")
    desk.sweep("task=trouble", "seed=2,3")
    assert [seed for _, seed, *_ in desk.diary()] == ["1", "2", "3", "3"]


def test_a_plug_in_outside_the_config_folder_is_watched_too(desk):
    library = desk.path / "library"
    library.mkdir()
    (library / "pitch.py").write_text("OMEGA = 1")
    (library / "tone.py").write_text(
        "from harness.functions import Cos\nimport pitch\ndef tone(): return Cos(pitch.OMEGA)"
    )
    (desk.plugins / "function").mkdir(exist_ok=True)
    (desk.plugins / "function/tone.yaml").write_text("_target_: tone.tone")
    desk.sweep("function=tone", "degree=2", PYTHONPATH=str(library))
    (library / "pitch.py").write_text("OMEGA = 3.0")
    output = desk.sweep("function=tone", "degree=2", code=2, PYTHONPATH=str(library))
    assert "the plug-in pitch.py changed" in output


def test_changed_data_or_code_is_refused_until_fresh(desk):
    command = ("task=powers", "shape=traced", "shape.path=size.txt", "degree=1")
    (desk.path / "size.txt").write_text("2")
    desk.sweep(*command)
    (desk.plugins / "notes.py").write_text("# no cell imports this")
    desk.sweep(*command)
    (desk.path / "size.txt").write_text("3")
    (desk.plugins / "toy_helper.py").write_text("OFFSET = 10")
    output = desk.sweep(*command, code=2)
    assert all(word in output for word in ("size.txt", "toy_helper.py", "--fresh"))
    desk.sweep(*command, "--fresh")
    (old,) = desk.out.glob("superseded/*")
    assert [desk.rows(out)[1]["power"] for out in (old, "out")] == ["3.0", "13.0"]


def test_data_that_changes_midway_gives_no_number(desk, wait_until):
    (desk.path / "size.txt").write_text("2")
    (desk.path / "grids.yaml").write_text(
        "- [task=trouble, nap=2]\n- [task=powers, shape=traced, shape.path=size.txt]"
    )
    driver = desk.start_sweep("suite=grids.yaml")
    wait_until(desk.diary)
    (desk.path / "size.txt").write_text("3")
    assert "size.txt changed while the sweep was running" in desk.finish(driver, code=1)


def test_a_folder_with_someone_elses_results_is_left_alone(desk):
    desk.out.mkdir()
    (desk.out / "results.csv").write_text("mine")
    assert "holds results.csv, but no sweep" in desk.sweep("task=trouble", code=2)
    assert (desk.out / "results.csv").read_text() == "mine"


def test_a_second_driver_is_turned_away_and_a_hung_cell_ends_with_the_first(desk, wait_until):
    first = desk.start_sweep("task=trouble", "act=hang")
    wait_until(desk.diary)
    assert "another sweep is writing" in desk.sweep(*NAPS, code=2)
    family = psutil.Process(first.pid).children(recursive=True)
    first.kill()
    desk.await_the_end_of(family)


def test_a_write_that_fails_midway_leaves_the_folder_readable(desk):
    command = ("task=trouble", "act=behave,large")
    limit_file_size = ("sh", "-c", 'ulimit -f 100; exec "$@"', "sh")
    assert "cannot write to" in desk.sweep(*command, before=limit_file_size, code=1)
    assert [row["act"] for row in desk.rows()] == ["behave"]
    assert not list(desk.out.rglob("*.partial"))
    desk.sweep(*command)
    assert len(desk.rows()) == 2
