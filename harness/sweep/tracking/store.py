"""Opening an MLflow store: without telemetry, with short retries, and wherever it has moved."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast
from urllib.parse import quote

from harness.sweep.errors import InputError, one_line
from harness.sweep.folder.files import Folder
from harness.sweep.redaction import HIDDEN
from harness.sweep.tracking import mlflow_private, sqlite_store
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
    """A client of the store at `uri`, which retries. A SQLite file is created if it is missing."""
    import_mlflow()
    from mlflow import MlflowClient

    if "://" not in uri and not uri.startswith(("databricks", "file:")):
        raise InputError("expected sqlite:///FILE, http(s)://HOST:PORT or a database's URI")
    if file := sqlite_file(uri):
        sqlite_store.prepare(file)
    elif not uri.startswith(("http", "databricks", "file:")):
        import sqlalchemy

        sqlalchemy.create_engine(uri).connect().close()  # MLflow would retry for minutes
    return cast("MlflowClient", Retrying(MlflowClient(uri)))


def files_of(client: "MlflowClient", run: "Run") -> Any:
    """A run's artifact repository, which retries. It is quicker than the client's own methods."""
    return Retrying(mlflow_private.artifact_repository(run.info.artifact_uri, client.tracking_uri))


def uri_of(folder: Folder) -> str | None:
    """The store that holds a folder's runs, even if both have moved since.

    None if it has no runs, or if the URI held a password, which was not saved.
    """
    runs = folder.runs()
    if file := sqlite_file(uri := runs.get("uri", "")):
        return f"sqlite:///{sqlite_store.moved_with(folder.path.resolve(), file, runs['parent'])}"
    return uri if uri and HIDDEN not in uri else None


def sqlite_file(uri: str) -> Path | None:
    is_sqlite = uri.startswith("sqlite:///")
    return Path(uri.removeprefix("sqlite:///").partition("?")[0]) if is_sqlite else None


def experiment_id(mlflow: "MlflowClient", uri: str, name: str) -> str:
    """The experiment's id. It is created if it is missing, with its files beside a SQLite store."""
    from mlflow.exceptions import MlflowException

    file, experiment = sqlite_file(uri), mlflow.get_experiment_by_name(name)
    if experiment is None:
        try:
            root = sqlite_store.artifact_root(file) if file else None
            return mlflow.create_experiment(name, root)
        except MlflowException:  # another sweep may have been quicker
            if (experiment := mlflow.get_experiment_by_name(name)) is None:
                raise
    if experiment.lifecycle_stage != "active":
        raise InputError(f"the experiment '{name}' is deleted; restore it, or name another")
    if file:
        sqlite_store.keep_files_beside(file, experiment.experiment_id, experiment.artifact_location)
    return experiment.experiment_id


def runs_page(server: str, experiment: str, parent: str | None = None) -> str:
    """The UI's table of an experiment's runs, or of one sweep's cells. Its home page shows none."""
    page = f"{server.rstrip('/')}/#/experiments/{experiment}/runs?workflowType=machine_learning"
    if parent is None:
        return page
    # In any order but by date, the UI lists the cells, and does not fold them under their parent.
    only = f"tags.mlflow.parentRunId='{parent}'"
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
        if not (token := page.token):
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
    while (inner := root.__cause__ or root.__context__) is not None:
        root = inner
    return one_line(root if isinstance(root, OSError) else error, 300)
