"""Data files as tables of named columns."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from harness.parameters import Floats

MAX_FILE_BYTES = 2**31
MAX_TEXT_BYTES = 2**29
MAX_ENTRIES = 2**28


@dataclass(frozen=True)
class TableColumn:
    values: Floats
    """NaN where a cell is missing or not a number."""
    fault: str | None
    """The first such cell, as "row 3, column x: …"."""
    is_default: bool
    """Whether it holds numbers, and so belongs to x when no columns are named."""


@dataclass(frozen=True)
class Table:
    file_name: str
    columns: dict[str, TableColumn]
    notes: Sequence[str] = field(default=())

    def find(self, wanted: str) -> str:
        """The file's spelling of a column's name; case and outer spaces do not matter."""
        if wanted in self.columns:
            return wanted
        matches = [name for name in self.columns if plain(name) == plain(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise ValueError(f"{self.file_name}: {wanted!r} could be any of the columns {matches}")
        nearest = difflib.get_close_matches(wanted, self.columns, n=1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else self.contents()
        raise ValueError(f"{self.file_name} has no column {wanted!r}{hint}")

    def contents(self) -> str:
        return f"; its columns are {', '.join(map(repr, list(self.columns)[:20]))}"

    def numeric_names(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.is_default]

    def numbers(self, name: str) -> Floats:
        column = self.columns[name]
        if column.fault:
            raise ValueError(f"{self.file_name}, {column.fault}")
        return column.values


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def read_table(path: Path, wanted: tuple[str, ...] = ()) -> Table:
    """Read a Parquet, npy or delimited text file. `wanted` names help to find a header."""
    path = path.expanduser()
    if not path.is_file():
        raise ValueError(f"there is no data file {path}")
    status = path.stat()
    return _read_table(path.resolve(), wanted, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=2)
def _read_table(path: Path, wanted: tuple[str, ...], size: int, _modified: int) -> Table:
    # The readers need pandas and pyarrow, which are slow to import.
    from harness.measures.delimited import read_delimited

    suffix = path.suffix.lower()
    if suffix in (".xls", ".xlsx", ".ods", ".npz", ".zip", ".gz", ".pkl", ".json"):
        raise ValueError(f"{path.name}: save it as CSV, Parquet or npy; {suffix} is not read")
    reader = {".npy": _read_npy, ".parquet": _read_parquet, ".pq": _read_parquet}.get(suffix)
    limit = MAX_FILE_BYTES if reader else MAX_TEXT_BYTES
    if size > limit:
        raise ValueError(f"{path.name} has {size >> 20:,} MiB; the limit is {limit >> 20:,} MiB")
    try:
        table = reader(path) if reader else read_delimited(path, wanted)
    except (OSError, EOFError, ValueError) as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None
    if not any(column.values.size for column in table.columns.values()):
        raise ValueError(f"{path.name} has no rows of data")
    return table


def _check_size(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise ValueError(f"it has {entries:,} entries; the limit is {MAX_ENTRIES:,}")


def _column(name: str, values: Any) -> TableColumn:
    values = np.asarray(values, dtype=float)
    bad = np.flatnonzero(~np.isfinite(values))
    fault = (
        f"row {bad[0] + 1}, column {name}: the value is missing or infinite" if bad.size else None
    )
    return TableColumn(values, fault, is_default=True)


def _read_npy(path: Path) -> Table:
    array = np.lib.format.open_memmap(path, mode="r")
    _check_size(array.size)
    if array.dtype.names:
        fields = {name: array[name].ravel() for name in array.dtype.names}
    elif array.ndim < 2:
        fields = {"x": array.ravel()}
    else:
        rows = array.reshape(-1, array.shape[-1])
        fields = {f"x{j + 1}": rows[:, j] for j in range(rows.shape[1])}
    numeric = {name: np.array(each) for name, each in fields.items() if each.dtype.kind in "biuf"}
    if not numeric:
        raise ValueError(f"it holds {array.dtype}, not real numbers")
    return Table(path.name, {name: _column(name, values) for name, values in numeric.items()})


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    _check_size(metadata.num_rows * metadata.num_columns)
    columns, passed_over = {}, []
    for name, series in pd.read_parquet(path).items():
        if pd.api.types.is_numeric_dtype(series) or pd.api.types.infer_dtype(series) == "decimal":
            columns[str(name)] = _column(str(name), series.to_numpy(float, na_value=np.nan))
        else:
            fault = f"column {name}: it holds {series.dtype}, not numbers"
            columns[str(name)] = TableColumn(np.full(len(series), np.nan), fault, is_default=False)
            passed_over.append(str(name))
    notes = [f"not numeric: {', '.join(passed_over)}"] if passed_over else []
    return Table(path.name, columns, notes)
