"""A run that is written into a store's tables is the one that MLflow's client would write."""

import contextlib
import shutil
import sqlite3

import pytest

from harness.sweep.config.uris import sqlite_uri
from harness.sweep.folder.files import Folder
from harness.sweep.tracking import store, views


def rows_by_cell(file):
    """Every row of every table that belongs to a cell's run, and that run's files."""
    found = {}
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.row_factory = sqlite3.Row
        tables = "SELECT m.name FROM sqlite_master m, pragma_table_info(m.name) c WHERE c.name = ?"
        tables = [name for (name,) in database.execute(tables, ("run_uuid",))]
        cells = database.execute("SELECT run_uuid, value FROM tags WHERE key = 'carleman.cell'")
        for run, cell in cells.fetchall():
            for table in tables:
                rows = map(
                    dict, database.execute(f"SELECT * FROM {table} WHERE run_uuid = ?", (run,))
                )
                texts = (str(row).replace(run, "").replace(str(file.parent), "") for row in rows)
                found[cell, table] = sorted(text for text in texts if "parentRunId" not in text)
            found[cell] = [each.name for each in file.parent.glob(f"mlruns/{run}/artifacts/*")]
    return found


def test_the_tables_get_the_rows_that_the_client_gives(desk, empty_store, tmp_path):
    store.import_mlflow()
    from harness.sweep.tracking.runs import Runs

    (desk.path / "grids.yaml").write_text(
        "- [task=powers, shape=polygon, degree=400]\n- [task=trouble, act=raise]\n"
        "- [function=expression, function.formula=x**2, degree=3]"  # its logarithm is −∞
    )
    desk.sweep("suite=grids.yaml", code=1)
    stores = []
    for way in ("tables", "client"):
        (tmp_path / way).mkdir()
        file = shutil.copy(empty_store, tmp_path / way / "mlflow.db")
        runs = Runs(sqlite_uri(file), "carleman", Folder(desk.out))
        assert runs._tables is not None, "this MLflow's tables have other columns"
        if way == "client":
            runs._tables = None
        for record in Folder(desk.out).records():
            runs.upload(record)
        stores.append(rows_by_cell(file))
    assert stores[0] == stores[1]
    assert sum(map(len, stores[0].values())) > 400


@pytest.mark.xdist_group("servers")
def test_a_server_keeps_the_newest_views_of_sweeps_and_all_of_its_users(desk, server):
    client = store.client(server.uri)
    experiment = client.create_experiment("views")
    parents = [f"{number:032x}" for number in range(103)]
    for parent in parents:
        view = views.saved_view(parent, "old", [], set(), is_night=False)
        client.set_experiment_tag(experiment, views.VIEW + parent, view)
    client.set_experiment_tag(experiment, views.VIEW + "mine", view)
    words = ("tracking.enabled=true", f"tracking.uri={server.uri}", "tracking.experiment=views")
    desk.sweep("task=trouble", *words)
    kept = {key.removeprefix(views.VIEW) for key in client.get_experiment(experiment).tags}
    assert kept == {*parents[3:], "mine", Folder(desk.out).runs()["parent"]}
