"""Every use of MLflow that its documentation does not promise. Each function gives its reason."""

import contextlib
import sqlite3
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal
from urllib.parse import urlsplit

from harness.sweep.config.uris import sqlite_uri

if TYPE_CHECKING:
    from sqlalchemy import Connection, Table


def import_without_pandas() -> None:
    """For a process that only uploads: pandas would be a third of MLflow's import.

    MLflow works without it, as `mlflow-skinny` does.
    """
    sys.modules["pandas"] = None  # type: ignore[assignment]
    import mlflow.store.tracking.sqlalchemy_store  # noqa: F401


def create_tables(file: Path) -> None:
    """A client would create them too, but would wait for the disk after each of 70 migrations."""
    from mlflow.store.db.utils import _initialize_tables
    from sqlalchemy import NullPool, create_engine, event

    engine = create_engine(sqlite_uri(file), poolclass=NullPool)
    event.listen(engine, "connect", lambda link, _: link.execute("PRAGMA synchronous=OFF"))
    _initialize_tables(engine)


def schema_age(database: "Connection") -> Literal["none", "current", "older", "unknown"]:
    """Of a SQL store's tables. A client tells only after it has migrated them."""
    from alembic.script import ScriptDirectory
    from mlflow.store import db_migrations
    from sqlalchemy import inspect, text

    tables = inspect(database).get_table_names()
    stamps = []
    if "alembic_version" in tables:
        stamps = [*database.scalars(text("SELECT version_num FROM alembic_version"))]
    if not stamps:
        return "older" if {"experiments", "runs"} & {*tables} else "none"
    migrations = ScriptDirectory(Path(db_migrations.__file__).parent)
    if stamps == migrations.get_heads():
        return "current"
    known = {migration.revision for migration in migrations.walk_revisions()}
    return "older" if known.issuperset(stamps) else "unknown"


def tables() -> "Mapping[str, Table]":
    """A SQL store's, by name, for the module `tables`."""
    from mlflow.store.tracking.dbmodels.models import SqlRun

    return SqlRun.metadata.tables


def validated(metrics: list[Any], parameters: list[Any], tags: list[Any]) -> tuple[Any, Any, Any]:
    """What a store would take of these, for rows that do not pass through its own checks."""
    from mlflow.utils.validation import _validate_batch_log_data

    return _validate_batch_log_data(metrics, parameters, tags)


def artifact_repository(artifact_uri: str, tracking_uri: str) -> Any:
    """The client's `log_artifact` reads the whole run back first, a fifth of an upload's time."""
    from mlflow.store.artifact.artifact_repository_registry import get_artifact_repository

    return get_artifact_repository(artifact_uri, tracking_uri)


# No API changes where an experiment or a run keeps its files, so these use the store's own tables.


def move_experiment(file: Path, experiment: str, location: str) -> None:
    with _opened(file) as database, database:
        change = "UPDATE experiments SET artifact_location = ? WHERE experiment_id = ?"
        database.execute(change, (location, experiment))


def move_runs(file: Path, home: str, new_place: Callable[[str], str | None]) -> None:
    """Move each run of a sweep whose files are not under `home`, where `new_place` gives a URI."""
    with _opened(file) as database, database:
        elsewhere = database.execute(
            "SELECT run_uuid, artifact_uri FROM runs JOIN tags USING (run_uuid) "
            "WHERE key = 'carleman.sweep' AND instr(artifact_uri, ?) != 1",
            (f"{home}/",),
        ).fetchall()
        if moves := [(new, run) for run, old in elsewhere if (new := new_place(old))]:
            database.executemany("UPDATE runs SET artifact_uri = ? WHERE run_uuid = ?", moves)


def holds_run(file: Path, run_id: str) -> bool:
    """A client would change a file that is no store of MLflow's, and takes seconds to import."""
    with contextlib.suppress(sqlite3.Error), _opened(file) as database:
        return bool(database.execute("SELECT 1 FROM runs WHERE run_uuid = ?", (run_id,)).fetchall())
    return False


def servers_of_files(file: Path) -> set[str]:
    """Those on which any run or experiment keeps files. A client would list them all."""
    places = ("artifact_uri FROM runs", "artifact_location FROM experiments")
    every = " UNION ALL ".join(f"SELECT {place}" for place in places)
    query = f"SELECT * FROM ({every}) WHERE ltrim(artifact_uri) LIKE 'http%'"
    with contextlib.suppress(sqlite3.Error), _opened(file) as database:
        addresses = [urlsplit(uri) for (uri,) in database.execute(query)]
        return {f"{address.scheme}://{address.netloc}" for address in addresses}
    return set()


def read_schema(file: Path) -> None:
    """It raises at once for a file that a client would retry for minutes."""
    with _opened(file) as database:
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()


def _opened(file: Path) -> "contextlib.closing[sqlite3.Connection]":
    return contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?mode=rw", 60, uri=True))
