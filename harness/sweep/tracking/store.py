"""Opening an MLflow store: without telemetry, without long retries, and safely when it is new."""

import contextlib
import os
import sqlite3
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

import filelock

from harness.sweep.errors import InputError, one_line

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

PRIVATE = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
SERVER = PRIVATE | {
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # else eight more processes
    "MLFLOW_MODEL_CATALOG_URI": "",  # else it fetches a list of language models
    "PATH": os.devnull,  # if it finds `docker`, it connects to the engine to remove containers
    "PYTHONSAFEPATH": "1",
}
"""The environment of an `mlflow server` that talks to its store and its clients alone."""
_UNLESS_SET = {
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    # MLflow's own retries take four minutes, and a repeated request can create a run twice.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "60",
    "PGCONNECT_TIMEOUT": "10",
}


def import_mlflow() -> None:
    os.environ.update(_UNLESS_SET | dict(os.environ) | PRIVATE)
    import mlflow  # noqa: F401


def sync_less_often() -> None:
    """In this process, let SQLite stores in WAL mode skip the wait for the disk at each commit.

    A power cut can then lose the last runs, which are uploaded again, but cannot corrupt the file.
    """
    from sqlalchemy import Engine, event

    def configure(link: object, _: object) -> None:
        if isinstance(link, sqlite3.Connection) and link.execute(
            "PRAGMA journal_mode"
        ).fetchone() == ("wal",):
            link.execute("PRAGMA synchronous=NORMAL")

    event.listen(Engine, "connect", configure)


def client(uri: str) -> "MlflowClient":
    """A client of the store at `uri`. A SQLite file is created if it is missing."""
    import_mlflow()
    from mlflow import MlflowClient

    if "://" not in uri and not uri.startswith(("databricks", "file:")):
        raise InputError("expected sqlite:///FILE, http(s)://HOST:PORT or a database's URI")
    if file := sqlite_file(uri):
        _create_once(file)
    elif not uri.startswith(("http", "databricks", "file:")):
        import sqlalchemy

        sqlalchemy.create_engine(uri).connect().close()  # MLflow would retry for minutes
    return MlflowClient(uri)


def sqlite_file(uri: str) -> Path | None:
    is_sqlite = uri.startswith("sqlite:///")
    return Path(uri.removeprefix("sqlite:///").partition("?")[0]) if is_sqlite else None


def experiment_id(mlflow: "MlflowClient", uri: str, name: str) -> str:
    """The experiment's id. It is created if it is missing, with its files beside a SQLite store."""
    from mlflow.exceptions import MlflowException

    experiment = mlflow.get_experiment_by_name(name)
    if experiment is None:
        file = sqlite_file(uri)
        try:
            return mlflow.create_experiment(
                name, (file.parent / "mlruns").as_uri() if file else None
            )
        except MlflowException:  # another sweep may have been quicker
            if (experiment := mlflow.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise InputError(f"the experiment '{name}' is deleted; restore it, or name another")
    return experiment.experiment_id


def runs_page(server: str, experiment: str, parent: str | None = None) -> str:
    """The UI's table of an experiment's runs, or of one sweep's cells. Its home page shows none."""
    page = f"{server.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    if parent is None:
        return page
    # In any order but by date, the UI lists the cells, and does not fold them under their parent.
    only = f"tags.mlflow.parentRunId='{parent}'"
    return f"{page}&orderByKey=tags.%60mlflow.runName%60&orderByAsc=true&searchFilter={quote(only)}"


def _create_once(file: Path) -> None:
    """Build the schema under another name, since one that is half made stays broken for good."""
    if file.exists() and file.stat().st_size:
        return
    file.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{file}.lock"):
        if file.exists() and file.stat().st_size:
            return
        from mlflow.store.db.utils import _initialize_tables
        from sqlalchemy import NullPool, create_engine, event

        draft = file.with_name(f"{file.name}.new")
        for leftover in (draft, draft.with_name(f"{draft.name}-journal")):
            leftover.unlink(missing_ok=True)
        engine = create_engine(f"sqlite:///{draft}", poolclass=NullPool)
        event.listen(engine, "connect", lambda link, _: link.execute("PRAGMA synchronous=OFF"))
        _initialize_tables(engine)
        with contextlib.closing(sqlite3.connect(draft)) as database:
            database.execute("PRAGMA journal_mode=WAL")  # readers and a writer at once
        draft.replace(file)


def search_runs(
    client: "MlflowClient", experiment: str, condition: str, beat: Callable[[], None] = lambda: None
) -> Iterator["Run"]:
    """The newest first. `beat` is called after each page."""
    token = None
    while True:
        page = client.search_runs([experiment], condition, page_token=token)
        beat()
        yield from page
        if not (token := page.token):
            return


def cause(error: Exception) -> str:
    """Of a failure in MLflow, HTTP or a database's driver, whose errors have no common base."""
    if isinstance(error, InputError):
        return str(error)
    root: BaseException = error  # a failed connection comes wrapped in five other errors
    while (inner := root.__cause__ or root.__context__) is not None:
        root = inner
    return one_line(root if isinstance(root, OSError) else error, 300)
