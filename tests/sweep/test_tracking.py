"""Sweeps in real MLflow stores."""

import http.client
import http.server
import json
import os
import shutil
import signal
import threading
import urllib.request

import psutil
import pytest

from harness.sweep.errors import InputError
from harness.sweep.folder.files import Folder
from harness.sweep.tracking import store, trust

TRACKED = "tracking.enabled=true"


def history(desk, run, name):
    points = store.client(desk.uri).get_metric_history(run.info.run_id, name)
    return sorted((point.step, point.value) for point in points)


def test_an_untracked_folder_is_uploaded_later_with_curves_files_and_provenance(tracked_desk):
    desk, command = tracked_desk, ("task=powers", "shape=polygon", "degree=500")
    desk.sweep(*command)
    (desk.plugins / "toys.py").write_text("raise ImportError('the code has changed since')")
    assert "Runs:    carleman ui\n" in desk.finish(desk.start("upload", "out"))
    (parent,), (child,) = desk.runs()
    assert child.info.run_name == "polygon degree=500 (powers)"
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"commit", "host", "version.numpy"} <= child.data.tags.keys()
    assert (child.data.params["shape.sides"], child.data.params["degree"]) == ("3", "500")
    power = history(desk, child, "power")
    assert (len(power), power[0], power[-1]) == (320, (0, 1), (500, 3.0**500))
    no_value = (500, pytest.approx(float("nan"), nan_ok=True))
    assert history(desk, child, "power_unresolved") == [(6, 729), no_value]
    tiny = [(0, 1), (1, 1e-100), (2, 1e-200), (3, 1e-300)]
    assert history(desk, child, "tiny") == [*tiny, no_value]
    assert {row["run_id"] for row in desk.rows()} == {child.info.run_id}
    client = store.client(desk.uri)
    assert [file.path for file in client.list_artifacts(child.info.run_id)] == ["size.txt"]
    table = desk.path / f"mlruns/{parent.info.run_id}/artifacts/results.csv"
    assert table.read_bytes() == (desk.out / "results.csv").read_bytes()


def test_a_failed_cell_is_computed_again_into_its_one_run(tracked_desk):
    desk, command = tracked_desk, ("task=trouble", "act=flaky,behave", "seed=3", TRACKED)
    desk.sweep(*command, code=1)
    assert sorted(run.info.status for run in desk.runs()[1]) == ["FAILED", "FINISHED"]
    desk.sweep(*command)
    assert [act for act, *_ in desk.diary()] == ["flaky", "behave", "flaky"]
    (parent,), children = desk.runs()
    assert [run.info.status for run in (parent, *children)] == ["FINISHED"] * 3
    assert [history(desk, run, "value") for run in children] == [[(0, 9)]] * 2


def test_sweeps_start_together_on_a_new_store(desk):
    drivers = [desk.start_sweep("task=trouble", "seed=1,2", TRACKED, f"out={n}") for n in "abc"]
    for driver in drivers:
        desk.finish(driver)
    parents, children = desk.runs()
    assert (len(parents), len(children)) == (3, 6)


def test_a_server_that_is_down_is_reported_before_any_cell_and_no_secret_is_kept(desk, free_port):
    uri = f"tracking.uri=http://ann:hunter2@127.0.0.1:{free_port()}?token=sesame"
    output = desk.sweep("task=trouble", uri, TRACKED, code=2)
    assert "Connection refused" in output
    assert not desk.diary()
    output += desk.sweep("task=trouble", uri)
    saved = "".join(file.read_text() for file in desk.out.rglob("*") if file.is_file())
    assert "ann:***@" in saved
    assert not any(secret in saved + output for secret in ("hunter2", "sesame"))


@pytest.mark.xdist_group("servers")
@pytest.mark.slow
def test_a_server_that_dies_midway_gets_the_rest_later(desk, server, wait_until):
    command = ("task=trouble", "seed=range(20)", "nap=0.15", TRACKED)
    command += (f"tracking.uri={server.uri}", "tracking.experiment=dying")
    driver = desk.start_sweep(*command)
    wait_until(lambda: len(desk.stored()) >= 3)
    server.process.kill()
    try:
        assert "cells not uploaded to MLflow" in desk.finish(driver)
    finally:
        server.start()
        wait_until(server.is_up)
    assert len(desk.rows()) == 20
    desk.sweep(*command)
    assert len(desk.diary()) == 20
    (parent,), children = desk.runs(server.uri, "dying")
    assert {run.info.status for run in (parent, *children)} == {"FINISHED"}
    assert sorted(run.data.metrics["value"] for run in children) == [n**2 for n in range(20)]


@pytest.mark.xdist_group("servers")
def test_a_server_that_refuses_each_kind_of_request_once_gets_every_run(desk, server):
    refused = set()

    class Limiter(http.server.BaseHTTPRequestHandler):
        def answer(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            status, content = 429, b"slow down"
            if (kind := (self.command, self.path.partition("?")[0])) in refused:
                real = http.client.HTTPConnection("127.0.0.1", server.port)
                real.request(self.command, self.path, body, dict(self.headers))
                status, content = (response := real.getresponse()).status, response.read()
            refused.add(kind)
            self.send_response(status)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        do_GET = do_POST = do_PUT = answer

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Limiter) as limiter:
        threading.Thread(target=limiter.serve_forever, daemon=True).start()
        uri = f"tracking.uri=http://127.0.0.1:{limiter.server_port}"
        output = desk.sweep("task=powers", TRACKED, uri, "tracking.experiment=limited")
        limiter.shutdown()
    assert "not uploaded" not in output
    (parent,), (child,) = desk.runs(server.uri, "limited")
    assert (parent.info.status, child.info.status) == ("FINISHED", "FINISHED")
    assert {"PUT", "POST", "GET"} <= {command for command, _ in refused}


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_store_works_wherever_it_is_moved_or_copied(tmp_path, empty_store, move):
    old, new = tmp_path / "é 100%", tmp_path / "new place"

    def logged_run(project):
        uri = f"sqlite:///{project / 'mlflow.db'}"
        client = store.client(uri)
        run = client.create_run(store.experiment_id(client, uri, "x"), tags={"carleman.sweep": ""})
        store.files_of(client, run.info.artifact_uri).log_artifact(__file__)
        return client, run.info.run_id

    old.mkdir()
    shutil.copy(empty_store, old / "mlflow.db")
    _, first = logged_run(old)
    runs = {"uri": f"sqlite:///{old / 'mlflow.db'}", "parent": first}
    Folder(old / "results/a").write_json("runs.json", runs)
    move(old, new)
    client, second = logged_run(new)
    for run in (first, second):
        assert client.get_run(run).info.artifact_uri.startswith(new.as_uri())
        assert [file.path for file in client.list_artifacts(run)] == ["test_tracking.py"]
    assert not (old / "mlruns" / second).exists()
    assert trust.store_of(Folder(new / "results/a")) == f"sqlite:///{new / 'mlflow.db'}"


def test_an_experiment_from_the_ui_gets_a_place_for_files_and_a_chosen_one_stays(tracked_desk):
    desk, client = tracked_desk, store.client(tracked_desk.uri)
    for name, location, expected in (
        ("from the UI", "mlflow-artifacts:/1", (desk.path / "mlruns").as_uri()),
        ("chosen", "file:///srv/files", "file:///srv/files"),
    ):
        client.create_experiment(name, location)
        experiment = client.get_experiment(store.experiment_id(client, desk.uri, name))
        assert experiment.artifact_location == expected


def test_a_truncated_store_is_named_as_damaged(tracked_desk):
    os.truncate(tracked_desk.path / "mlflow.db", 300_000)
    with pytest.raises(InputError, match=r"mlflow\.db is damaged"):
        store.client(tracked_desk.uri)


@pytest.mark.slow
def test_the_ui_opens_on_the_runs_on_loopback_and_stops_cleanly(tracked_desk):
    desk = tracked_desk
    experiment = store.client(desk.uri).create_experiment("carleman")
    ui = desk.start("ui", "--no-browser", "--port", "0")
    server, _, page = ui.stdout.readline().removeprefix("Runs: ").partition("/#")
    assert page.startswith(f"/experiments/{experiment}/runs?")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    query = f"{server}/api/2.0/mlflow/experiments/get?experiment_id={experiment}"
    assert json.load(direct.open(query))["experiment"]["name"] == "carleman"
    family = psutil.Process(ui.pid).children(recursive=True)
    assert {link.laddr.ip for one in family for link in one.net_connections()} == {"127.0.0.1"}
    (serving,) = (one for one in family if "uvicorn" in one.cmdline())
    assert shutil.which("docker", path=serving.environ()["PATH"]) is None
    ui.send_signal(signal.SIGINT)
    desk.finish(ui)
    desk.await_the_end_of(family)
