"""A whole run written into a SQL store's own tables, which MLflow's documentation does not promise.

The client takes longer, in three transactions, and for each run it reads every view
that the experiment has saved. A test holds the two ways to the same rows.
"""

import sys
import uuid
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from mlflow.entities import Metric, Param, RunTag
from mlflow.utils.uri import append_to_uri_path
from sqlalchemy import create_engine, select

from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError
from harness.sweep.tracking import mlflow_private, store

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
    def __init__(self, uri: str, experiment_id: str) -> None:
        waiting = {"timeout": _LOCK_SECONDS} if sqlite_file(uri) else {}
        self._engine = create_engine(uri, connect_args=waiting, pool_pre_ping=True)
        self._tables = mlflow_private.tables()
        self._experiment_id = int(experiment_id)

    @classmethod
    def of(cls, uri: str, experiment_id: str) -> Self | None:
        """None for a server, and for an MLflow whose tables have other columns than we know."""
        tables = mlflow_private.tables()
        are_known = all(
            name in tables and {*tables[name].columns.keys()} == {*columns.split()}
            for name, columns in _KNOWN_COLUMNS.items()
        )
        return cls(uri, experiment_id) if are_known and store.is_sql(uri) else None

    def add(self, run: WholeRun, log_files: Callable[[str], None]) -> str:
        """Return its id. `log_files` is first given its artifact URI, so that it appears whole."""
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
        columns = self._tables["experiments"].columns
        query = select(columns.artifact_location).where(
            columns.experiment_id == self._experiment_id, columns.lifecycle_stage == "active"
        )
        with self._engine.connect() as database:
            location = database.scalar(query)
        if location is None:
            raise InputError("the experiment has been deleted")
        return location


def _rows(run: WholeRun) -> dict[str, list[dict[str, Any]]]:
    """By table, in an order in which they can be inserted."""
    # The store has no −∞, and keeps a point that is given twice once.
    points = {(key, max(value, -sys.float_info.max), step) for key, value, step in run.points}
    history: list[dict[str, Any]] = [
        {"key": key, "value": value, "step": step, "timestamp": run.end, "is_nan": False}
        for key, value, step in sorted(points, key=lambda point: (point[0], point[2], point[1]))
    ]
    latest = [*{row["key"]: row for row in history}.values()]
    _, parameters, tags = mlflow_private.validated(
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
