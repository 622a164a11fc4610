"""A sweep's results: from its folder, its `results.csv` alone, or its MLflow run."""

import functools
import json
import re
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from math import inf
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.figures.legends import telling_keys, with_short_paths
from harness.results.needed import Bounds, Needed, needed_in
from harness.results.sheet import Row, Sheet, is_text, read_sheet
from harness.results.timings import Timing, read_timings
from harness.sweep import inputs, provenance
from harness.sweep.cell import label
from harness.sweep.columns import NUMBER, Integer, Real, Text
from harness.sweep.config.uris import sqlite_file
from harness.sweep.declaration import Declaration
from harness.sweep.errors import InputError
from harness.sweep.folder.declared import Declarations, with_defaults
from harness.sweep.folder.files import ARTIFACT, MANIFEST, TABLE, TIMINGS, Folder
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import FIRST_COLUMNS, as_text, is_table_complete, text_rows
from harness.sweep.redaction import redact
from harness.sweep.tracking import store

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Run

GROUPS = ("measure", "function", "learner")
"""Keys that hold an option's name, which is always part of a cell's name."""
_DIGEST_SHOWN = 10
_LEAST_FLOAT, _LARGEST_FLOAT = 1e-307, 1e308


@dataclass
class StoredCell:
    id: str
    task: str
    rows: list[Row]
    declared: Declaration = field(default_factory=Declaration)
    keys: dict[str, Any] = field(default_factory=dict)
    """As the table gives them, so without the one along which its rows run."""
    name: str = ""
    host: str | None = None
    record: Record | None = None
    timings: list[Timing] = field(default_factory=list)
    header: frozenset[str] = frozenset()
    """The columns of the table that it came from."""
    replaced_keys: frozenset[str] = frozenset()
    """The keys in whose columns its rows give results, as in the `degree` that it found."""
    file: Callable[[str], Path | None] = lambda _: None
    """Where the file is that a row names; None if it is gone."""
    computed: "StoredCell | None" = None
    """The cell as it was computed, if this one reads its curve at another epsilon."""

    @property
    def cold_timings(self) -> list[Timing]:
        return [timing for timing in self.timings if timing.is_cold]

    @property
    def true_keys(self) -> dict[str, Any]:
        """With the values that they stand for: see `Task.implied`."""
        return self.keys | self.record.implied if self.record else self.keys

    @property
    def failed(self) -> bool:
        return any(row["status"] == "failed" for row in self.rows)

    @property
    def message(self) -> str:
        return next((row["message"] for row in self.rows if "message" in row), "")

    @property
    def step(self) -> str | None:
        """The column along which its rows form a curve."""
        return self.declared.step

    def bounds(self, column: Integer) -> Bounds:
        return Bounds.of((self.computed or self).rows, self.declared, column)

    def needed(self, column: Integer) -> Needed | None:
        """For a column that `reaches`. None if the curve has no value."""
        if self.computed is None:
            return needed_in(self.rows, self.declared, column)
        bounds, key = self.bounds(column), self.declared.key_answered_by(column.name)
        return bounds.needed(self.keys[str(key)]) if bounds.steps else None

    def as_record(self) -> Record:
        """With the table's values, since the table may be all there is."""
        keys = {name: self._value(name, self.rows[0]) for name in self.keys}
        names = dict.fromkeys(name for row in self.rows for name in row if name not in keys)
        names |= dict.fromkeys(self.record.columns if self.record else ())
        columns = {name: [self._value(name, row) for row in self.rows] for name in names}
        stored = self.record or Record(self.id, self.task, {}, [*GROUPS], {})
        return replace(stored, cell=self.id, keys=keys, columns=columns)

    def _value(self, name: str, row: Row) -> Any:
        """A number that no float can hold stays text, as it does in a record."""
        text = row.get(name)
        if text is None or isinstance(self.declared.columns.get(name), Text):
            return text
        value = typed(name, text)
        return text if isinstance(value, Decimal) else value


@dataclass(frozen=True)
class StoredSweep:
    source: str
    columns: list[str]
    cells: dict[str, StoredCell]
    manifest: dict[str, Any]
    """`sweep.json`; empty for a bare table."""
    is_resaved: bool
    folder: Path | None
    title: str
    """What to call it: "night 3" if it is one, and otherwise its source."""

    @property
    def invocations(self) -> list[dict[str, Any]]:
        return self.manifest.get("invocations", [])

    def facts(self) -> dict[str, str]:
        """Its commits, host and package versions; several of each if several commands made it."""
        seen = defaultdict(set)
        for each in self.invocations:
            of_machine = {name: each[name] for name in ("host", "processor") if name in each}
            commits = {"commit": each["commit"], **provenance.by_name(each.get("repositories", {}))}
            for name, value in (commits | of_machine | each["versions"]).items():
                seen[name].add(value)
        for used in inputs.stored(self.manifest).values():
            if used.package and used.package not in seen:
                seen[used.package].add(used.digest)
        return {name: ", ".join(sorted(values)) for name, values in seen.items()}

    def digests(self) -> dict[str, str]:
        """The start of the hash of each plug-in and file that its cells used."""
        hashes = self.manifest.get("hashes", {})
        kinds = ("the data file", "the plug-in")
        found = {name: digest for name, digest in hashes.items() if name.startswith(kinds)}
        used = inputs.stored(self.manifest)
        found |= {name: each.digest for name, each in used.items() if each.path and each.digest}
        return {name: found[name][:_DIGEST_SHOWN] for name in sorted(found)}

    def by_task(self) -> dict[str, list[StoredCell]]:
        cells = defaultdict(list)
        for cell in self.cells.values():
            cells[cell.task].append(cell)
        return cells

    def all_keys(self, cell: StoredCell) -> dict[str, Any]:
        return with_defaults(cell.true_keys, cell.declared, self.manifest)

    def conditions(self, cell: StoredCell) -> dict[str, Any]:
        """What a cell can be chosen by: its task, its id, its keys and its last step."""
        step = cell.step or ""
        last = cell.rows[-1].get(step)
        at_end = {} if last is None else {step: typed(step, last)}
        return {"task": cell.task, "cell": cell.id, **self.all_keys(cell), **at_end}

    def table_columns(self, cells: list[StoredCell]) -> list[str]:
        """Those that sum up these cells, which are of one task, and that any of them has."""
        declared, present = cells[0].declared, {n for c in cells for row in c.rows for n in row}
        present |= {column.name for column in declared.reaching}  # "> 32" is an answer too
        results = (n for n in self.columns if n not in FIRST_COLUMNS and n not in cells[0].keys)
        undeclared = (name for cell in cells if cell.record for name in cell.record.table)
        chosen = [*declared.table, *undeclared] if declared.table else results
        wanted = [declared.step or "", *chosen]
        return [name for name in dict.fromkeys(wanted) if name in present]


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
    file = sqlite_file(uri)
    if file and not file.exists():
        raise InputError("there is no such store; name another with tracking.uri")
    return store.client(uri)


def typed(column: str, text: str) -> Any:
    """A field as a truth value, a list or a number. One that no float can hold is a `Decimal`."""
    if is_text(column):
        return text
    if NUMBER.fullmatch(text):
        if text.lstrip("+-").isdigit() and len(text) < 100:
            return int(text)
        number = float(text)
        if _LEAST_FLOAT < abs(number) < _LARGEST_FLOAT:
            return number
        exact = Decimal(text)
        return exact if exact and exact.is_finite() else number
    if text in ("true", "false") or text.startswith("["):
        try:
            return json.loads(text)
        except ValueError:
            return text
    return text


def _from_path(path: Path, source: str) -> StoredSweep:
    table = path / TABLE if path.is_dir() else path
    folder = Folder(table.parent)
    # A table under another name may lie in any folder, and that folder says nothing of it.
    manifest = (folder.manifest() if table.name == TABLE else None) or {}
    if not (table.is_file() or manifest):
        raise InputError(f"{path} is not a results folder: it has no {TABLE} and no {MANIFEST}")
    declarations = Declarations(manifest)
    records = {record.cell: record for record in folder.records()} if manifest else {}
    sheet = Sheet([*FIRST_COLUMNS], [], False)
    if table.is_file():
        sheet = read_sheet(table, declarations.texts())
    cells: dict[str, StoredCell] = {}
    for row in sheet.rows:
        if row["cell"] not in cells:
            cells[row["cell"]] = StoredCell(row["cell"], row["task"], [])
        cells[row["cell"]].rows.append(row)
    columns = dict.fromkeys(sheet.columns)
    run_ids = folder.runs()["cells"] if records else {}
    is_behind = bool(records) and not (table.is_file() and is_table_complete(manifest))
    for record in records.values() if is_behind else ():
        known = cells.get(record.cell)
        if known is None or (known.failed and not record.failed):
            rows = text_rows(record, run_ids.get(record.cell))
            cells[record.cell] = StoredCell(record.cell, record.task, rows)
            columns |= dict.fromkeys([*record.keys, *record.columns])
    timings = read_timings(folder, manifest.get("id"))
    night = folder.verdict().get("night") if manifest else None
    title = f"night {night}" if night else source
    sweep = StoredSweep(source, [*columns], cells, manifest, sheet.is_resaved, folder.path, title)
    header = frozenset(columns)
    for task, alike in sweep.by_task().items():
        for cell in alike:
            cell.record = records.get(cell.id)
        present = set().union(*(row for cell in alike for row in cell.rows))
        example = next((cell.record for cell in alike if cell.record), None)
        declared = declarations.of(task, [name for name in columns if name in present], example)
        for cell in alike:
            cell.declared, cell.timings = declared, timings.get(cell.id, [])
            cell.keys, cell.header = _keys(cell), header
            if cell.record:
                cell.host = cell.record.host or None
                cell.replaced_keys = frozenset(cell.keys.keys() & cell.record.columns.keys())
            cell.file = functools.partial(_in_folder, folder.path)
        name_cells(sweep, alike)
        problem = _check_values(declared, alike)
        if problem:
            raise InputError(f"cannot read {table}: {problem}")
    return sweep


def _in_folder(folder: Path, name: str) -> Path | None:
    file = folder / name
    return file if ARTIFACT.fullmatch(name) and file.is_file() else None


def _in_run(client: "MlflowClient", run: "Run", name: str) -> Path | None:
    if not ARTIFACT.fullmatch(name):
        return None
    files, wanted = store.files_of(client, run.info.artifact_uri), Path(name).name
    try:
        if wanted not in {file.path for file in files.list_artifacts()}:
            return None
        return Path(files.download_artifacts(wanted, tempfile.mkdtemp(dir=_downloads().name)))
    except Exception as error:  # from MLflow, HTTP or an artifact store
        cause = store.cause(error)
        raise InputError(
            redact(f"cannot read {name} of the run {run.info.run_id}: {cause}")
        ) from error


@functools.cache
def _downloads() -> "tempfile.TemporaryDirectory[str]":
    """It is removed when this process ends."""
    return tempfile.TemporaryDirectory(prefix="carleman-")


def _keys(cell: StoredCell) -> dict[str, Any]:
    known = {*GROUPS, *cell.declared.keys, *getattr(cell.record, "keys", ())}
    return {
        name: typed(name, text)
        for name, text in cell.rows[0].items()
        if name.partition(".")[0] in known and name != cell.step
    }


def _check_values(declared: Declaration, cells: list[StoredCell]) -> str | None:
    """What editing leaves behind: text in place of a value, a value lost, or a row pasted twice."""
    if not declared.is_typed:
        return None
    records = {cell.id: cell.record for cell in cells}

    def is_as_given(row: Row, name: str) -> bool:
        record = records[row["cell"]]
        return record is not None and row[name] in map(as_text, record.columns.get(name, ()))

    rows = [row for cell in cells for row in cell.rows if row["status"] != "failed"]
    for column in (Real("seconds"), *declared.columns.values()):
        if not isinstance(column, Real):
            continue
        name = column.name
        for text, row in {row[name]: row for row in rows if name in row}.items():
            if not NUMBER.fullmatch(text) and not is_as_given(row, name):
                return f"cell {row['cell']} has '{text}' for {name}: not a number"
        for row in rows if column.log10 else ():
            power = row.get(str(column.log10), "")
            is_tiny = NUMBER.fullmatch(power) and -inf < float(power) < sys.float_info.min_10_exp
            if is_tiny and NUMBER.fullmatch(row.get(name, "")) and not Decimal(row[name]):
                return (
                    f"a spreadsheet has turned a {column.words} of 10^{power} into 0; "
                    f"import {name} and other small values as text"
                )
    for cell in cells if declared.step else ():
        places = Counter(row.get(str(declared.step)) for row in cell.rows)
        if cell.record and len(cell.rows) <= len(cell.record.statuses):
            continue  # a task may give several rows for a step
        for place, count in places.items():
            if count > 1:
                return f"cell {cell.id} has {count} rows for {declared.step}={place}"
    return None


def name_cells(sweep: StoredSweep, cells: list[StoredCell]) -> None:
    """They are of one task."""
    shown = {*GROUPS, *telling_keys(map(sweep.all_keys, cells))}
    by_name = defaultdict(list)
    for cell, keys in zip(cells, with_short_paths(cell.true_keys for cell in cells), strict=True):
        given = cell.record.named_by if cell.record else ()
        keys = {key: str(v) if isinstance(v, Decimal) else v for key, v in keys.items()}
        cell.name = f"{cell.task} {label(keys, {*shown, *given})}".strip()
        by_name[cell.name].append(cell)
    for twins in by_name.values():
        for cell in twins if len(twins) > 1 else ():
            ends = [twin.rows[-1].get(twin.step or "") for twin in twins]
            end = cell.rows[-1].get(cell.step or "")
            is_told_by_its_end = end is not None and ends.count(end) == 1
            cell.name += f" {cell.step}={end}" if is_told_by_its_end else f" [{cell.id}]"


def _from_run(client: "MlflowClient", run_id: str) -> StoredSweep:
    run = client.get_run(run_id)
    only = run.data.tags.get("carleman.cell")
    if only:
        whole = _from_run(client, run.data.tags["mlflow.parentRunId"])
        cells = {key: cell for key, cell in whole.cells.items() if key == only}
        if not cells and only in whole.manifest.get("extended", ()):
            raise InputError(
                f"its cell was extended, and is {whole.manifest['extended'][only]} now"
            )
        return replace(whole, source=run_id, cells=cells)
    names = {file.path for file in client.list_artifacts(run_id)}
    if TABLE not in names:
        raise InputError(f"it has no {TABLE}: it is no finished sweep, or its artifacts are gone")
    with tempfile.TemporaryDirectory() as folder:
        for name in names & {TABLE, MANIFEST, TIMINGS}:
            client.download_artifacts(run_id, name, folder)
        sweep = _from_path(Path(folder), run_id)
    children = store.cells_of(run_id)
    found = store.search_runs(client, [run.info.experiment_id], children, with_deleted=True)
    # A deleted run may be a discarded attempt, so it serves only where its cell has no other.
    for child in sorted(found, key=lambda child: child.info.lifecycle_stage == "active"):
        cell = sweep.cells.get(child.data.tags.get("carleman.cell", ""))
        if cell:
            cell.host = child.data.tags.get("host")
            given = child.data.params.items()
            cell.replaced_keys = frozenset(
                key
                for key, text in given
                if cell.rows[0].get(key, text) != text and key in cell.keys
            )
            cell.file = functools.partial(_in_run, client, child)
    night = run.data.tags.get("carleman.night")
    return replace(sweep, folder=None, title=f"night {night}" if night else f"the run {run_id[:8]}")
