"""Every use of MLflow that its documentation does not promise. Each function gives its reason."""

import contextlib
import sqlite3
import sys
import uuid
from collections.abc import Callable, Mapping
from math import isnan
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from harness.sweep.config.uris import sqlite_file, sqlite_uri
from harness.sweep.errors import InputError

if TYPE_CHECKING:
    from sqlalchemy import Connection, Table


Point = tuple[str, float, int]
"""A metric's name, value and step."""

_LOCK_SECONDS = 60
"""For which to wait while another sweep writes to a SQLite store."""
_POINT = "key value timestamp step is_nan run_uuid"
_KNOWN_COLUMNS = {
    "runs": "run_uuid name source_type source_name entry_point_name user_id status "
    "start_time end_time deleted_time source_version lifecycle_stage artifact_uri experiment_id",
    "tags": "key value run_uuid",
    "params": "key value run_uuid",
    "metrics": _POINT,
    "latest_metrics": _POINT,
}


def import_sql_store() -> None:
    """A client would import it only at its first request, while the sweep waits."""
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
        places = ((new_place(old), run) for run, old in elsewhere)
        moves = [(new, run) for new, run in places if new]
        if moves:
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


class WholeRun(NamedTuple):
    name: str
    state: str
    start: int
    end: int
    """In milliseconds. It is also the time of every point."""
    tags: dict[str, str]
    parameters: dict[str, str]
    points: list[Point]


class Tables:
    """Writes whole runs into a SQL store's own tables. A test holds it to the client's rows.

    The client takes three transactions for a run, and reads every view that the experiment has
    saved. That makes a sweep of 500 cheap cells take half as long again.
    """

    def __init__(self, uri: str, experiment_id: str) -> None:
        from sqlalchemy import create_engine

        waiting = {"timeout": _LOCK_SECONDS} if sqlite_file(uri) else {}
        self._engine = create_engine(uri, connect_args=waiting, pool_pre_ping=True)
        self._tables = _tables()
        self._experiment_id = int(experiment_id)

    @classmethod
    def of(cls, uri: str, experiment_id: str) -> Self | None:
        """None for an MLflow whose tables have other columns than we know."""
        tables = _tables()
        are_known = all(
            name in tables and {*tables[name].columns.keys()} == {*columns.split()}
            for name, columns in _KNOWN_COLUMNS.items()
        )
        return cls(uri, experiment_id) if are_known else None

    def add(self, run: WholeRun, log_files: Callable[[str], None]) -> str:
        """Return its id. `log_files` is first given its artifact URI, so that it appears whole."""
        from mlflow.utils.uri import append_to_uri_path

        run_id = uuid.uuid4().hex
        artifact_uri = append_to_uri_path(self._artifact_location(), run_id, "artifacts")
        rows = _rows(run)
        rows["runs"][0] |= {
            "artifact_uri": artifact_uri,
            "experiment_id": self._experiment_id,
        }
        log_files(artifact_uri)
        with self._engine.begin() as database:
            for name, of_table in rows.items():
                if of_table:
                    owned = [row | {"run_uuid": run_id} for row in of_table]
                    database.execute(self._tables[name].insert(), owned)
        return run_id

    def _artifact_location(self) -> str:
        from sqlalchemy import select

        columns = self._tables["experiments"].columns
        query = select(columns.artifact_location).where(
            columns.experiment_id == self._experiment_id, columns.lifecycle_stage == "active"
        )
        with self._engine.connect() as database:
            location = database.scalar(query)
        if location is None:
            raise InputError("the experiment has been deleted")
        return location


def _tables() -> "Mapping[str, Table]":
    from mlflow.store.tracking.dbmodels.models import SqlRun

    return SqlRun.metadata.tables


def _rows(run: WholeRun) -> dict[str, list[dict[str, Any]]]:
    """By table, in an order in which they can be inserted."""
    from mlflow.entities import Metric, Param, RunTag
    from mlflow.utils.validation import _validate_batch_log_data

    # The store has no −∞, marks a NaN beside a 0, and keeps a point that is given twice once.
    points = {
        (key, step, 0.0 if isnan(value) else max(value, -sys.float_info.max), isnan(value))
        for key, value, step in run.points
    }
    history: list[dict[str, Any]] = [
        {"key": key, "value": value, "step": step, "timestamp": run.end, "is_nan": is_nan}
        for key, step, value, is_nan in sorted(points)
    ]
    latest = [*{row["key"]: row for row in history}.values()]
    _, parameters, tags = _validate_batch_log_data(
        [Metric(row["key"], row["value"], run.end, row["step"]) for row in latest],
        [Param(*pair) for pair in run.parameters.items()],
        [RunTag(*pair) for pair in (run.tags | {"mlflow.runName": run.name}).items()],
    )
    itself = {"name": run.name, "status": run.state, "start_time": run.start, "end_time": run.end}
    itself |= {"user_id": "unknown", "source_type": "UNKNOWN", "lifecycle_stage": "active"}
    itself |= dict.fromkeys(("source_name", "entry_point_name", "source_version"), "")
    return {
        "runs": [itself],
        "tags": [{"key": tag.key, "value": tag.value} for tag in tags],
        "params": [{"key": each.key, "value": each.value} for each in parameters],
        "metrics": history,
        "latest_metrics": latest,
    }
