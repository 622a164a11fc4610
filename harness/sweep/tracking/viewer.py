"""The MLflow UI on a store: on loopback alone, light, and gone when we are."""

import contextlib
import os
import socket
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator
from importlib.metadata import entry_points
from typing import IO

from harness.sweep.config.settings import Tracking
from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError, SweepError, nearest, one_line
from harness.sweep.execution.processes import PYTHON, Tethered, interrupt_on_signals
from harness.sweep.redaction import redact_uri
from harness.sweep.tracking import sqlite_store, store
from harness.sweep.tracking.descriptions import NIGHTLY
from harness.sweep.tracking.views import NIGHTS, VIEW, view_page

_HOST, _USUAL_PORT = "127.0.0.1", 5000
_START_SECONDS = 180
_APP = "carleman"
"""The name under which pyproject.toml registers `ui_app`."""
_DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))
_FIRST_REQUESTS = (
    "ajax-api/2.0/mlflow/experiments/search?max_results=1",
    "ajax-api/2.0/mlflow/registered-models/search?max_results=1",
    "graphql?query=%7B__typename%7D",
)


@contextlib.contextmanager
def viewing(
    tracking: Tracking, port: int | None, exact_experiment: bool
) -> Iterator[tuple[str, Callable[[], None]]]:
    """The address of the page of runs, and a function that waits until the user stops the UI."""
    interrupt_on_signals()
    file = sqlite_file(tracking.uri)
    if file and not file.exists():
        raise InputError(f"there is no store at {file}; run a sweep here, or give tracking.uri=...")
    if tracking.uri.startswith("http"):  # a server is its own UI
        yield _page(redact_uri(tracking.uri), tracking, exact_experiment), lambda: None
        return
    port = _free_port(port)
    address = f"http://{_HOST}:{port}"
    page = _page(address, tracking, exact_experiment)
    # As an argument, the URI would show its password in `ps`.
    environment = os.environ | store.SERVER | {"MLFLOW_BACKEND_STORE_URI": tracking.uri}
    command = [*PYTHON, "-m", "mlflow", "server", "--host", _HOST, "--port", str(port)]
    if file:  # so that an experiment that is made in the UI keeps its files beside the store
        root = sqlite_store.artifact_root(file)
        command += ["--no-serve-artifacts", "--default-artifact-root", root]
    if entry_points(group="mlflow.app", name=_APP):  # an older editable install lacks it
        command += ["--app-name", _APP]
    with tempfile.TemporaryFile("w+") as log:
        server = Tethered([*command, "--workers", "1"], env=environment, stdout=log, stderr=log)

        def wait() -> None:
            with contextlib.suppress(KeyboardInterrupt):
                print("Ctrl-C stops the UI.", file=sys.stderr)
                server.process.wait()
                raise _ended(log)

        try:
            _await_health(server, address, log)
            _warm(address)
            yield page, wait
        finally:
            server.kill()


def _page(address: str, tracking: Tracking, exact: bool) -> str:
    """The newest sweep's cells, or the nights if it is one of them.

    They are those of the named experiment, or else of the store's newest.
    """
    try:
        client = store.client(tracking.uri)
        found = client.search_experiments(order_by=["creation_time DESC"])
    except Exception as error:  # from MLflow, HTTP or a database's driver
        raise InputError(f"cannot open the store {tracking.uri} ({one_line(error, 300)})") from None
    ids = {experiment.name: experiment.experiment_id for experiment in found}
    if exact and tracking.experiment not in ids:
        hint = nearest(tracking.experiment, ids)
        raise InputError(f"the store has no experiment '{tracking.experiment}'. {hint}")
    others = [number for name, number in ids.items() if name != "Default"]
    experiment = ids.get(tracking.experiment) or [*others, "0"][0]
    cells = client.search_runs([experiment], "tags.carleman.kind = 'cell'", max_results=1)
    newest = cells[0].data.tags.get("mlflow.parentRunId") if cells else None
    is_night = newest and NIGHTLY in client.get_run(newest).data.tags
    saved = client.get_experiment(experiment).tags
    for key in [NIGHTS, newest] if is_night else [newest]:
        if f"{VIEW}{key}" in saved:
            return view_page(address, experiment, str(key))
    return store.runs_page(address, experiment, newest)


def _free_port(asked: int | None) -> int:
    for port in [_USUAL_PORT, 0] if asked is None else [asked]:
        with (
            contextlib.suppress(OSError, OverflowError),
            socket.create_server((_HOST, port)) as free,
        ):
            return free.getsockname()[1]
    raise InputError(f"port {asked} is taken or not allowed; choose another with --port")


def _await_health(server: Tethered, address: str, log: IO[str]) -> None:
    deadline = time.monotonic() + _START_SECONDS
    while server.process.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(OSError), _DIRECT.open(f"{address}/health", timeout=5):
            return
        time.sleep(0.2)
    raise _ended(log)


def _warm(address: str) -> None:
    """Open each of the server's stores, one after another.

    It imports their tables at the first request. A run's page makes many at once, and a query that
    meets half-imported tables breaks SQLAlchemy's mappers until a restart.
    """
    for request in _FIRST_REQUESTS:
        with contextlib.suppress(OSError):  # the page will show what is wrong
            _DIRECT.open(f"{address}/{request}", timeout=_START_SECONDS).close()


def _ended(log: IO[str]) -> SweepError:
    log.seek(0)
    return SweepError(f"the MLflow UI stopped: {' '.join(log.read().splitlines()[-3:])}")
