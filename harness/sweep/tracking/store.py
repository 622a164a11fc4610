"""Opening an MLflow store: without telemetry, with short retries, and wherever it has moved."""

import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError, one_line
from harness.sweep.tracking import mlflow_private, sqlite_store, trust
from harness.sweep.tracking.retries import Retrying

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment, Run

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
    # MLflow's own retries take four minutes, and can create a run twice. `Retrying` has ours.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "60",
    "PGCONNECT_TIMEOUT": "10",
}


def environment() -> dict[str, str]:
    """What MLflow must find set when it is imported."""
    return {name: os.environ.get(name, value) for name, value in _UNLESS_SET.items()} | PRIVATE


def import_mlflow() -> None:
    os.environ.update(environment())
    import mlflow  # noqa: F401


def client(uri: str) -> "MlflowClient":
    """A client, which retries, of a store that the user named. A missing SQLite file is created."""
    import_mlflow()
    from mlflow import MlflowClient

    if "://" not in uri and not uri.startswith(("databricks", "file:")):
        raise InputError("expected sqlite:///FILE, http(s)://HOST:PORT or a database's URI")
    file = sqlite_file(uri)
    if file:
        sqlite_store.create_once(file)
        sqlite_store.require_readable(file)
    if is_sql(uri):
        _require_this_schema(uri)
    if file:
        trust.require_named_servers(file)
        sqlite_store.follow_move(file)
    else:
        trust.remember(uri)
    return cast("MlflowClient", Retrying(MlflowClient(uri)))


def files_of(client: "MlflowClient", artifact_uri: str) -> Any:
    """A run's artifact repository, which retries. It is quicker than the client's own methods."""
    return Retrying(mlflow_private.artifact_repository(artifact_uri, client.tracking_uri))


def is_sql(uri: str) -> bool:
    return not uri.startswith(("http", "databricks", "file:"))


def _require_this_schema(uri: str) -> None:
    """A client would migrate another version's tables for good, and without a word."""
    from sqlalchemy import NullPool, create_engine

    # MLflow would also retry a database that is down for minutes.
    with create_engine(uri, poolclass=NullPool).connect() as database:
        age = mlflow_private.schema_age(database)
    if age == "older":
        raise InputError(
            "its tables are those of an older MLflow, which could not open them after an upgrade. "
            "Name another store with tracking.uri, or back this one up and run "
            f"`mlflow db upgrade {shlex.quote(uri)}`"
        )
    if age == "unknown":
        raise InputError(
            "its tables are those of a newer MLflow, or of another program. Upgrade MLflow, or "
            "name another store with tracking.uri"
        )


def experiment_id(mlflow: "MlflowClient", uri: str, name: str) -> str:
    """The experiment's id. It is created if it is missing, with its files beside a SQLite store."""
    from mlflow.exceptions import MlflowException

    file, experiment = sqlite_file(uri), mlflow.get_experiment_by_name(name)
    if experiment is None:
        try:
            root = sqlite_store.artifact_root(file) if file else None
            return mlflow.create_experiment(name, root)
        except MlflowException:  # another sweep may have been quicker
            experiment = mlflow.get_experiment_by_name(name)
            if experiment is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise InputError(f"the experiment '{name}' is deleted; restore it, or name another")
    if file:
        sqlite_store.keep_files_beside(file, experiment.experiment_id, experiment.artifact_location)
    return experiment.experiment_id


def cells_of(parent: str) -> str:
    """The filter that finds a sweep's cells, in the UI or in a search."""
    return f"tags.mlflow.parentRunId='{parent}'"


def runs_page(server: str, experiment: str, parent: str | None = None) -> str:
    """The UI's table of an experiment's runs, or of one sweep's cells. Its home page shows none."""
    page = f"{server.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    if parent is None:
        return page
    # In any order but by date, the UI lists the cells, and does not fold them under their parent.
    only = cells_of(parent)
    return f"{page}&orderByKey=tags.%60mlflow.runName%60&orderByAsc=true&searchFilter={quote(only)}"


def search_runs(
    client: "MlflowClient", experiments: list[str], condition: str, with_deleted: bool = False
) -> Iterator["Run"]:
    """The newest first."""
    from mlflow.entities import ViewType

    view = ViewType.ALL if with_deleted else ViewType.ACTIVE_ONLY
    return _every_page(partial(client.search_runs, experiments, condition, view))


def experiments(client: "MlflowClient") -> Iterator["Experiment"]:
    """Deleted ones too."""
    from mlflow.entities import ViewType

    return _every_page(partial(client.search_experiments, ViewType.ALL))


def _every_page(search: Callable[..., Any]) -> Iterator[Any]:
    token = None
    while True:
        page = search(page_token=token)
        yield from page
        token = page.token
        if not token:
            return


def if_permitted() -> AbstractContextManager[None]:
    """For what is nice to have in an experiment: a user may add runs, yet not edit that."""
    from mlflow.exceptions import MlflowException

    return suppress(MlflowException)


def cause(error: Exception) -> str:
    """Of a failure in MLflow, HTTP or a database's driver, whose errors have no common base."""
    if isinstance(error, InputError):
        return str(error)
    root: BaseException = error  # a failed connection comes wrapped in five other errors
    inner: BaseException | None = error
    while inner is not None:
        root, inner = inner, inner.__cause__ or inner.__context__
    return one_line(root if isinstance(root, OSError) else error, 300)
