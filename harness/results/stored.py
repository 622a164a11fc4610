"""A finished sweep, from its folder, its `results.csv` alone, or its MLflow run."""

import functools
import json
import re
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from decimal import Decimal
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml

from harness.results.labels import telling_keys
from harness.results.sheet import NUMBER, Row, is_text, read_sheet
from harness.results.timings import Timing, read_timings
from harness.sweep.cell import label
from harness.sweep.errors import InputError
from harness.sweep.folder.files import MANIFEST, TABLE, TIMINGS, Folder
from harness.sweep.folder.record import Record
from harness.sweep.redaction import redact
from harness.sweep.tracking import store

if TYPE_CHECKING:
    from mlflow import MlflowClient

STEPS = ("degree", "samples", "point")
"""The columns that say where a row lies on its cell's curve."""
GROUPS = ("measure", "function", "learner")


@dataclass
class StoredCell:
    id: str
    task: str
    rows: list[Row]
    keys: dict[str, Any] = field(default_factory=dict)
    """As the table gives them, so without the one along which its rows run."""
    name: str = ""
    host: str | None = None
    record: Record | None = None
    timings: list[Timing] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return any(row["status"] == "failed" for row in self.rows)

    @property
    def message(self) -> str:
        return next((row["message"] for row in self.rows if "message" in row), "")

    @property
    def step(self) -> str | None:
        """The column along which its rows form a curve."""
        if self.record:
            return self.record.step
        return next((name for name in reversed(STEPS) if name in self.rows[0]), None)


@dataclass(frozen=True)
class StoredSweep:
    source: str
    columns: list[str]
    cells: dict[str, StoredCell]
    manifest: dict[str, Any]
    """`sweep.json`; empty for a bare table."""
    is_resaved: bool
    folder: Path | None

    @property
    def invocations(self) -> list[dict[str, Any]]:
        return self.manifest.get("invocations", [])

    def facts(self) -> dict[str, str]:
        """Its commit, host and package versions; several of each if several commands made it."""
        seen: dict[str, dict[str, None]] = defaultdict(dict)
        for each in self.invocations:
            for name, value in (
                *((n, each[n]) for n in ("commit", "host")),
                *each["versions"].items(),
            ):
                seen[name][value] = None
        return {name: ", ".join(sorted(values)) for name, values in seen.items()}


def open_sweep(source: str | Path, uri: str | None = None) -> StoredSweep:
    """`uri` is the store in which a run id is looked up."""
    path = Path(source).expanduser()
    if path.exists():
        return _from_path(path, str(source))
    if not re.fullmatch(r"[0-9a-f]{32}", str(source)):
        raise InputError(f"'{source}' is no results folder, no {TABLE} and no MLflow run id")
    from harness.sweep.config.settings import store_uri

    uri = store_uri(uri)
    try:
        return _from_run(existing_store(uri), str(source))
    except Exception as error:
        cause = store.cause(error)
        raise InputError(redact(f"cannot read the run {source} in {uri}: {cause}")) from error


def existing_store(uri: str) -> "MlflowClient":
    if (file := store.sqlite_file(uri)) and not file.exists():
        raise InputError("there is no such store; name another with tracking.uri")
    return store.client(uri)


def typed(column: str, text: str) -> Any:
    """A field as a truth value, a list or a number. One that no float can hold is a `Decimal`."""
    if is_text(column):
        return text
    if NUMBER.fullmatch(text):
        if text.lstrip("+-").isdigit() and len(text) < 100:
            return int(text)
        if 1e-307 < abs(number := float(text)) < 1e308:
            return number
        exact = Decimal(text)
        return exact if exact and exact.is_finite() else number
    if text in ("true", "false") or text.startswith("["):
        try:
            return json.loads(text)
        except ValueError:
            return text
    return text


@functools.cache
def packaged_keys() -> dict[str, frozenset[str]]:
    """The keys of each packaged task, which a table does not tell from the task's results."""
    files = Path(str(resources.files("harness.conf"))).glob("task/*.yaml")
    return {file.stem: frozenset(yaml.safe_load(file.read_bytes())) for file in files}


def _from_path(path: Path, source: str) -> StoredSweep:
    table = path / TABLE if path.is_dir() else path
    if not table.is_file():
        raise InputError(f"{path} is not a results folder: it has no {TABLE}")
    sheet, folder = read_sheet(table), Folder(table.parent)
    # A table under another name may lie in any folder, and that folder says nothing of it.
    manifest = (folder.manifest() if table.name == TABLE else None) or {}
    timings = read_timings(folder, manifest.get("id"))
    cells: dict[str, StoredCell] = {}
    for row in sheet.rows:
        if row["cell"] not in cells:
            cells[row["cell"]] = StoredCell(row["cell"], row["task"], [])
        cells[row["cell"]].rows.append(row)
    for cell in cells.values():
        is_plain = manifest and cell.id.isalnum()
        cell.record = folder.record(cell.id) if is_plain else None
        cell.host = cell.rows[0].get("host", cell.record and cell.record.host) or None
        cell.timings = timings.get(cell.id, [])
        cell.keys = _keys(cell)
    _name(list(cells.values()))
    return StoredSweep(source, sheet.columns, cells, manifest, sheet.is_resaved, folder.path)


def _keys(cell: StoredCell) -> dict[str, Any]:
    known = {*GROUPS, *packaged_keys().get(cell.task, ()), *getattr(cell.record, "keys", ())}
    return {
        name: typed(name, text)
        for name, text in cell.rows[0].items()
        if name.partition(".")[0] in known and name not in (cell.step, "samples")
    }


def _name(cells: list[StoredCell]) -> None:
    by_task = defaultdict(list)
    for cell in cells:
        by_task[cell.task].append(cell)
    for task, alike in by_task.items():
        shown = {*GROUPS, *telling_keys(cell.keys for cell in alike)}
        by_name = defaultdict(list)
        for cell in alike:
            given = cell.record.named_by if cell.record else ()
            keys = {key: str(v) if isinstance(v, Decimal) else v for key, v in cell.keys.items()}
            cell.name = f"{task} {label(keys, {*shown, *given})}".strip()
            by_name[cell.name].append(cell)
        for twins in by_name.values():
            for cell in twins if len(twins) > 1 else ():
                cell.name += f" [{cell.id}]"


def _from_run(client: "MlflowClient", run_id: str) -> StoredSweep:
    run = client.get_run(run_id)
    if only := run.data.tags.get("carleman.cell"):
        whole = _from_run(client, run.data.tags["mlflow.parentRunId"])
        cells = {key: cell for key, cell in whole.cells.items() if key == only}
        return replace(whole, source=run_id, cells=cells)
    names = {file.path for file in client.list_artifacts(run_id)}
    if TABLE not in names:
        raise InputError(f"it has no {TABLE}: it is no finished sweep, or its artifacts are gone")
    with tempfile.TemporaryDirectory() as folder:
        for name in names & {TABLE, MANIFEST, TIMINGS}:
            client.download_artifacts(run_id, name, folder)
        sweep = _from_path(Path(folder), run_id)
    children = f"tags.mlflow.parentRunId = '{run_id}'"
    for child in store.search_runs(client, run.info.experiment_id, children):
        if cell := sweep.cells.get(child.data.tags.get("carleman.cell", "")):
            cell.host = child.data.tags.get("host")
    return replace(sweep, folder=None)
