"""Fixtures that run the real command, Ray and MLflow as processes on loopback."""

import contextlib
import csv
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import filelock
import psutil
import pytest

from harness.sweep.config.uris import sqlite_uri
from harness.sweep.execution.processes import Tethered
from harness.sweep.tracking import sqlite_store, store

csv.field_size_limit(10**6)
PLUGINS = Path(__file__).parent / "sweep/plugins"


def _wait_until(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.05)
    return value


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


class Desk:
    """A user's folder, with the toy plug-ins, in which `carleman` runs."""

    def __init__(self, path):
        self.path, self.out, self.plugins = path, path / "out", path / "plugins"
        shutil.copytree(PLUGINS, self.plugins, ignore=shutil.ignore_patterns("__pycache__"))
        self.uri = sqlite_uri(path / "mlflow.db")
        self.environment = {"TOY_DIARY": str(path / "diary")}
        self.started = []

    def start(self, *words, before=(), **environment):
        process = subprocess.Popen(
            [*before, str(Path(sys.executable).with_name("carleman")), *words],
            cwd=self.path,
            env=os.environ | self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        self.started.append(process)
        return process

    def start_sweep(self, *overrides, **options):
        """Inline and untracked, into `out`, unless the overrides say otherwise."""
        usual = ("cluster=inline", "tracking.enabled=false", "out=out", "--config-dir", "plugins")
        return self.start("sweep", *usual, *overrides, **options)

    def sweep(self, *overrides, code=0, **options):
        return self.finish(self.start_sweep(*overrides, **options), code)

    def finish(self, process, code=0):
        output, _ = process.communicate(timeout=600)
        assert process.returncode == code, output
        assert "Traceback" not in output, output
        return output

    def rows(self, out="out"):
        with (self.path / out / "results.csv").open(encoding="utf-8", newline="") as file:
            rows = csv.DictReader(file)
            return [{name: text.removeprefix("'") for name, text in row.items()} for row in rows]

    def diary(self):
        """For each start of a `trouble` cell: its act, seed, process and parent process."""
        file = self.path / "diary"
        return [line.split() for line in file.read_text().splitlines()] if file.exists() else []

    def stored(self):
        return sorted((self.out / "cells").glob("c*.json"))

    def runs(self, uri=None, experiment="carleman"):
        """The parent runs and the child runs."""
        client = store.client(uri or self.uri)
        runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
        children = [run for run in runs if "mlflow.parentRunId" in run.data.tags]
        return [run for run in runs if run not in children], children

    def await_the_end_of(self, processes):
        def is_running(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

        _wait_until(lambda: not any(map(is_running, processes)), 15)


class Server:
    """A real `mlflow server`, which a test may kill and start again."""

    def __init__(self, folder):
        self.folder, self.port = folder, _free_port()
        self.uri = f"http://127.0.0.1:{self.port}"

    def start(self):
        command = [sys.executable, "-m", "mlflow", "server", "--workers", "1"]
        command += ["--host", "127.0.0.1", "--port", str(self.port)]
        command += ["--backend-store-uri", "sqlite:///mlflow.db"]
        self.process = Tethered(command, cwd=self.folder, env=os.environ | store.SERVER)

    def is_up(self):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with contextlib.suppress(OSError), direct.open(f"{self.uri}/health", timeout=5):
            return True


@pytest.fixture(scope="session")
def wait_until():
    return _wait_until


@pytest.fixture(scope="session")
def free_port():
    return _free_port


@pytest.fixture(scope="session")
def common_folder(tmp_path_factory):
    """For what is made once for all of pytest's workers, since it takes seconds."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session")
def empty_store(common_folder):
    file = common_folder / "empty.db"
    with filelock.FileLock(f"{file}.made"):
        if not file.exists():
            store.import_mlflow()
            sqlite_store.create_once(file)
    return file


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    yield desk
    for process in desk.started:
        process.kill()
        process.wait()


@pytest.fixture
def tracked_desk(desk, empty_store):
    shutil.copy(empty_store, desk.path / "mlflow.db")
    return desk


@pytest.fixture(scope="session")
def server(tmp_path_factory, empty_store):
    server = Server(tmp_path_factory.mktemp("server"))
    shutil.copy(empty_store, server.folder / "mlflow.db")
    server.start()
    _wait_until(server.is_up)
    yield server
    server.process.kill()


@pytest.fixture
def plan(monkeypatch, tmp_path):
    """Plans a sweep of the toy tasks in this process."""
    from harness.sweep.plan import make_plan

    monkeypatch.chdir(tmp_path)
    return lambda *overrides: make_plan(overrides, [PLUGINS])
