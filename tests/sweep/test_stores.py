"""A store keeps what its owner put there, and stands for the whole folder."""

import contextlib
import os
import shutil
import sqlite3
import stat

import psutil
import pytest
from desks import Desk
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlalchemy import make_url

from harness import load_results
from harness.results.output import write_output
from harness.sweep.config import uris
from harness.sweep.errors import InputError
from harness.sweep.tracking import store

TRACKED = "tracking.enabled=true"
SCHEMA_OF_2_22 = "0584bdc529eb"


def change(file, *statements):
    with contextlib.closing(sqlite3.connect(file)) as database, database:
        for statement in statements:
            database.execute(statement)


def test_an_older_store_is_refused_and_left_as_it_was(desk):
    store.import_mlflow()
    from alembic import command
    from mlflow.store.db.utils import InitialBase, _get_alembic_config
    from sqlalchemy import NullPool, create_engine

    InitialBase.metadata.create_all(create_engine(desk.uri, poolclass=NullPool))
    command.upgrade(_get_alembic_config(desk.uri), SCHEMA_OF_2_22)
    before = (desk.path / "mlflow.db").read_bytes()
    for process in (
        desk.start_sweep("task=trouble", TRACKED),
        desk.start("compare", "0" * 32, "1" * 32),
        desk.start("ui", "--no-browser"),
    ):
        assert f"`mlflow db upgrade {desk.uri}`" in desk.finish(process, code=2)
    assert (desk.path / "mlflow.db").read_bytes() == before
    assert not desk.diary()


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        ("UPDATE alembic_version SET version_num = 'ffffffffffff'", "newer MLflow"),
        ("DROP TABLE alembic_version", "older MLflow"),
    ],
)
def test_a_store_of_any_other_version_is_refused(tracked_desk, edit, cause):
    change(tracked_desk.path / "mlflow.db", edit)
    with pytest.raises(InputError, match=cause):
        store.client(tracked_desk.uri)


def test_a_copy_of_a_killed_sweep_has_every_stored_cell(desk, wait_until):
    desk.sweep("task=trouble", "seed=0")
    driver = desk.start_sweep("task=trouble", "seed=range(1,50)", "nap=0.2")
    wait_until(lambda: len(desk.stored()) >= 4)
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.kill()
    desk.await_the_end_of(family)
    copy = shutil.copytree(desk.out, desk.path / "copy", copy_function=shutil.copy)
    assert len(desk.rows()) == 1
    assert len(load_results(copy)) == len(desk.stored())


def test_the_parent_stands_for_the_folder_and_edits_in_the_ui_stay(tracked_desk):
    desk, client = tracked_desk, store.client(tracked_desk.uri)
    desk.sweep("task=trouble", "act=raise,behave", TRACKED, code=1)
    (parent,), children = desk.runs()
    (renamed,) = (run.info.run_id for run in children if run.info.status == "FINISHED")
    client.update_run(renamed, name=f"best · {client.get_run(renamed).info.run_name}")
    client.rename_experiment(parent.info.experiment_id, "renamed")
    client.delete_run(parent.info.run_id)

    desk.sweep("task=trouble", "act=behave", "seed=0,1", TRACKED)
    (again,), children = desk.runs(experiment="renamed")
    assert (again.info.run_id, again.info.status) == (parent.info.run_id, "FAILED")
    assert (again.data.metrics["cells"], again.data.metrics["failed"], len(children)) == (3, 1, 3)
    assert client.get_run(renamed).info.run_name.startswith("best · ")

    change(desk.path / "mlflow.db", f"DELETE FROM runs WHERE run_uuid = '{parent.info.run_id}'")
    desk.finish(desk.start("upload", "out", "tracking.experiment=renamed"))
    (new,), adopted = desk.runs(experiment="renamed")
    assert {run.info.run_id for run in adopted} == {run.info.run_id for run in children}
    assert {run.data.tags["mlflow.parentRunId"] for run in adopted} == {new.info.run_id}


def test_a_cell_that_failed_in_a_copy_of_the_folder_keeps_their_parent_failed(tracked_desk):
    desk = tracked_desk
    desk.sweep("task=trouble", TRACKED)
    shutil.copytree(desk.out, desk.path / "copy")
    desk.sweep("task=trouble", "act=raise", TRACKED, "out=copy", code=1)
    desk.finish(desk.start("upload", "out"))
    assert [run.info.status for run in desk.runs()[0]] == ["FAILED"]


@pytest.mark.parametrize("name", ["My%20Project", "what? #1"])
def test_the_store_is_in_the_working_folder_whatever_its_name(tmp_path, empty_store, name):
    project, other = Desk(tmp_path / name), Desk(tmp_path / "other")
    project.sweep("task=powers", TRACKED)
    (parent,), (child,) = project.runs()
    assert (project.path / f"mlruns/{parent.info.run_id}/artifacts/results.csv").exists()
    assert (project.path / f"mlruns/{child.info.run_id}/artifacts/size.txt").exists()
    assert {*tmp_path.iterdir()} == {project.path, other.path}

    shutil.copy(empty_store, other.path / "mlflow.db")
    shutil.move(project.out, other.out)
    shutil.rmtree(project.path)
    assert "no longer has its runs" in other.finish(other.start("upload", "out"))
    assert len(other.runs()[1]) == 1
    assert not project.path.exists()


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.text("%?#&=:@ é20F", min_size=1, max_size=8))
def test_sqlalchemy_reads_a_uri_as_the_file_that_was_meant(tmp_path_factory, name):
    file = tmp_path_factory.mktemp("uris") / name / "mlflow.db"
    file.parent.mkdir()
    for typed in (f"sqlite:///{file}", uris.sqlite_uri(file)):
        uri = uris.absolute(f"{typed}?timeout=5")
        assert (make_url(uri).database, dict(make_url(uri).query)) == (str(file), {"timeout": "5"})
        assert uris.sqlite_file(uri) == file


def test_output_goes_through_a_link_or_a_pipe_and_keeps_a_files_mode(tmp_path):
    page, link, pipe = (tmp_path / name for name in ("page", "link", "pipe"))
    page.touch(0o600)
    link.symlink_to(page)
    write_output(page, "one")
    write_output(link, "two")
    assert link.is_symlink()
    assert (page.read_text(), stat.S_IMODE(page.stat().st_mode)) == ("two\n", 0o600)
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        write_output(pipe, "three")
        assert reader.read() == "three\n"


def test_output_spares_a_store_and_what_a_stream_holds(tracked_desk):
    with pytest.raises(InputError, match="it is a database"):
        write_output(tracked_desk.path / "mlflow.db", "text")
    with (tracked_desk.path / "log").open("a+") as log:
        print("earlier", file=log, flush=True)
        write_output(f"/dev/fd/{log.fileno()}", "later")
        log.seek(0)
        assert log.read() == "earlier\nlater\n"


def test_output_does_not_reach_a_sweeps_table_through_a_link(tmp_path):
    (tmp_path / "sweep.json").write_text('{"format": 1}')
    (tmp_path / "link").symlink_to(tmp_path / "results.csv")
    with pytest.raises(InputError, match="would replace part of the results"):
        write_output(tmp_path / "link", "text")
