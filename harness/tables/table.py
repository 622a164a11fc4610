"""Data files as tables of named columns."""

import difflib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from harness.parameters import Floats

if TYPE_CHECKING:
    import pandas as pd

MAX_FILE_BYTES = 2**31
MAX_TEXT_BYTES = 2**29
MAX_ENTRIES = 2**28


@dataclass(frozen=True)
class TableColumn:
    values: Floats
    """NaN where a cell is missing or not a number."""
    fault: str | None
    """The first such cell, as "row 3, column x: …"."""
    left_out_as: str | None = None
    """Why it is no part of x when no columns are named, such as "text"."""
    coding: str | None = None
    """For a column of two words, which of them is 0 and which is 1."""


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
        return [name for name, column in self.columns.items() if not column.left_out_as]

    def remarks(self, used: Collection[str]) -> list[str]:
        """How the file was read, when the columns `used` are."""
        found = [*self.notes]
        for name, column in self.columns.items():
            if name in used:
                found += filter(None, [column.coding])
            elif column.left_out_as:
                found.append(f"{name} passed over as {column.left_out_as}")
        return found

    def numbers(self, name: str) -> Floats:
        column = self.columns[name]
        if column.fault:
            raise ValueError(f"{self.file_name}, {column.fault}")
        return column.values


def plain(name: str) -> str:
    return " ".join(name.split()).casefold()


def is_row_index(name: str) -> bool:
    """Whether it is pandas' name for the row numbers of a file that it read and wrote again."""
    return re.fullmatch(r"unnamed: 0(\.\d+)*", plain(name)) is not None


def two_words(name: str, texts: "pd.Series", fault: str) -> TableColumn:
    """A column of text, which can be used only if it has just two words: they are 0 and 1."""
    folded = texts.astype("string").str.strip().str.casefold()
    words = sorted(folded.dropna().unique())
    if len(words) != 2 or folded.isna().any() or not all(any(map(str.isalpha, w)) for w in words):
        return TableColumn(np.full(len(texts), np.nan), fault, "text")
    coding = f"in {name}, {words[0][:40]!r} is 0 and {words[1][:40]!r} is 1"
    return TableColumn((folded == words[1]).to_numpy(float), None, "text", coding)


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
    from harness.tables.delimited import read_delimited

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
    return TableColumn(values, fault)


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
    columns = {}
    for label, series in pd.read_parquet(path).items():
        name, kind = str(label), pd.api.types.infer_dtype(series)
        fault = f"column {name}: it holds {series.dtype}, not numbers"
        if pd.api.types.is_numeric_dtype(series) or kind in ("decimal", "boolean"):
            column = _column(name, series.to_numpy(float, na_value=np.nan))
            columns[name] = (
                replace(column, left_out_as="row names") if is_row_index(name) else column
            )
        elif kind in ("string", "categorical"):
            columns[name] = two_words(name, series, fault)
        else:
            columns[name] = TableColumn(np.full(len(series), np.nan), fault, "text")
    return Table(path.name, columns)
