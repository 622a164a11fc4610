"""Sweeps in real MLflow stores."""

import json
import shutil
import signal
import urllib.request

import psutil
import pytest

from harness.sweep.tracking import store

TRACKED = "tracking.enabled=true"


def history(desk, run, name):
    points = store.client(desk.uri).get_metric_history(run.info.run_id, name)
    return sorted((point.step, point.value) for point in points)


def test_an_untracked_folder_is_uploaded_later_with_curves_files_and_provenance(tracked_desk):
    desk, command = tracked_desk, ("task=powers", "shape=polygon", "degree=500")
    desk.sweep(*command)
    assert "Runs:    carleman ui\n" in desk.sweep(*command, TRACKED)
    (parent,), (child,) = desk.runs()
    assert child.info.run_name == "polygon degree=500 (powers)"
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert {"commit", "host", "version.numpy"} <= child.data.tags.keys()
    assert (child.data.params["shape.sides"], child.data.params["degree"]) == ("3", "500")
    power = history(desk, child, "power")
    assert (len(power), power[0], power[-1]) == (320, (0, 1), (500, 3.0**500))
    assert history(desk, child, "power_unresolved") == [(6, 729)]
    assert history(desk, child, "tiny") == [(0, 1), (1, 1e-100), (2, 1e-200), (3, 1e-300)]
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
