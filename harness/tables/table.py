"""Data files as tables of named columns."""

import difflib
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path

import numpy as np

from harness.parameters import Floats
from harness.tables.body import TOTAL, read_columns
from harness.tables.cells import MISSING, TextColumn, plain
from harness.tables.layout import Options, find_table

MAX_FILE_BYTES = 2**31
MAX_TEXT_BYTES = 2**29
MAX_ENTRIES = 2**28

Column = TextColumn | Floats


@dataclass(eq=False)
class Table:
    """Only the columns that are asked for become numbers, so no other can change or refuse them."""

    file_name: str
    named: list[tuple[str, Column]]
    row_numbers: Sequence[int]
    notes: list[str] = field(default_factory=list)
    delimiter: str = ","
    decimal: str | None = None
    declared_text: Collection[str] = ()

    def __post_init__(self) -> None:
        self._names = [name or f"column {j + 1}" for j, (name, _) in enumerate(self.named)]
        self.columns = {name: self.named[j][1] for j, name in enumerate(self._names)}

    @cached_property
    def left_out(self) -> dict[str, str]:
        """The columns that are no part of x unless they are named, each with the reason."""
        kinds = {
            name: "text" if name in self.declared_text else column.kind()
            for name, column in self.columns.items()
            if isinstance(column, TextColumn)
        }
        # pandas and R write row names under no name, which pandas reads back as "Unnamed: 0".
        for j, (name, _) in enumerate(self.named):
            if not (j or name) or re.fullmatch(r"unnamed: 0(\.\d+)*", plain(name)):
                kinds[self._names[j]] = "row names"
        return {name: kind for name, kind in kinds.items() if kind != "numbers"}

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
        listed = ", ".join(map(repr, islice(self.columns, 20)))
        return "; ".join(["", f"its columns are {listed}", *self.notes])

    def words(self, name: str) -> list[str]:
        column = self.columns[name]
        return column.words() if isinstance(column, TextColumn) else []

    def numbers(
        self, names: Sequence[str], allow_missing: bool, label: str | None = None
    ) -> tuple[Floats, list[str]]:
        """Those columns side by side, with NaN for a missing cell, and how they were read.

        Two words stand for 0 and 1. In the column `label` there may be more.
        """
        notes, counts = [*self.notes], Counter(self._names)
        marks = self._decimal_marks(names, notes)
        matrix = np.empty((len(self.row_numbers), len(names)))
        for name, values in zip(names, matrix.T, strict=True):
            if counts[name] > 1:
                raise ValueError(f"{self.file_name}: two columns are named {name!r}")
            column, words = self.columns[name], self.words(name)
            words = words if len(words) == 2 or (len(words) > 2 and name == label) else []
            if isinstance(column, TextColumn):
                column = np.fromiter(column.values(marks[name], words), float, len(values))
            values[:] = column
            for faults in (np.isinf(values), np.isnan(values) & (not allow_missing)):
                if faults.any():
                    raise ValueError(self.fault(name, int(faults.argmax())))
            if words and name in self.left_out:
                listed = (f"{word[:40]!r} is {place}" for place, word in enumerate(words[:4]))
                notes.append(f"in {name}, {' and '.join(listed)}" + " and so on" * (len(words) > 4))
        notes += self._check_sums(matrix)
        unused = [(name, kind) for name, kind in self.left_out.items() if name not in names]
        return matrix, notes + [f"{name} passed over as {kind}" for name, kind in unused]

    def _check_sums(self, matrix: Floats) -> list[str]:
        """A first or last row that is the sum of the others, to a spreadsheet's rounding."""
        with np.errstate(over="ignore", invalid="ignore"):
            halves = matrix.sum(axis=0) / 2
        for index in (0, len(matrix) - 1) if len(matrix) > 3 and halves.all() else ():
            if np.allclose(matrix[index], halves, rtol=5e-4, atol=0):
                said = f"row {self.row_numbers[index]} is the sum of the other rows"
                texts = (self.columns[name] for name in self.left_out)
                if any(TOTAL.search(str(next(islice(text, index, None)))) for text in texts):
                    raise ValueError(f"{self.file_name}: {said}, and no data; delete it")
                return [f"{said}, and is taken as data"]
        return []

    def _decimal_marks(self, names: Sequence[str], notes: list[str]) -> dict[str, str]:
        """A column's own cells settle its mark, or else those of the other columns in use."""
        if self.decimal:
            return dict.fromkeys(names, self.decimal)
        texts = {n: column for n in names if isinstance(column := self.columns[n], TextColumn)}
        found = {name: column.decimal_mark() for name, column in texts.items()}
        settled = {mark for mark, _ in found.values() if mark}
        marks = {name: mark or "." for name, (mark, _) in found.items()}
        for name, cell in [(name, cell) for name, (_, cell) in found.items() if cell]:
            # With three digits after it in every row, the usual mark is a fixed format's.
            is_usual = cell[-4] == "." or self.delimiter == ";"
            is_fixed = all(mark[-4:-3] == cell[-4] for mark in texts[name].filled())
            if len(settled) == 1:
                [marks[name]] = settled
            elif not settled and is_usual and (is_fixed or self.delimiter == ","):
                marks[name] = cell[-4]
            else:
                raise ValueError(
                    f"{self._place(name, list(texts[name]).index(cell))}: {cell!r} could have a "
                    f"decimal {'comma' if ',' in cell else 'point'} or a thousands separator; "
                    "set measure.decimal=point or measure.decimal=comma"
                )
            if self.delimiter == ";" or marks[name] != cell[-4]:
                value = next(TextColumn([cell]).values(marks[name]))
                notes.append(f"in {name}, {cell} is read as {value:g} (see measure.decimal)")
        return marks

    def _place(self, name: str, index: int) -> str:
        return f"{self.file_name}, row {self.row_numbers[index]}, column {name}"

    def fault(self, name: str, index: int) -> str:
        cell = str(next(islice(self.columns[name], index, None)))
        problem = f"{cell[:40]!r} is not a number" if cell else "the cell is empty"
        if cell.lower() in MISSING:
            problem += "; measure.missing=drop leaves such rows out"
        elif re.fullmatch(r"[-+]?[\d.,]+", cell):
            problem += " with the column's decimal mark (see measure.decimal)"
        elif index < 10 and name not in self.left_out:
            problem += "; if the table starts below, set measure.skip_rows"
        return f"{self._place(name, index)}: {problem}"


def read_table(path: Path, wanted: tuple[str, ...], options: Options) -> Table:
    """Read delimited text, xlsx, Parquet or npy. `wanted` names help to find a header."""
    path = path.expanduser()
    if not path.is_file():
        raise ValueError(f"there is no data file {path}")
    status = path.stat()
    return _read_table(path.absolute(), wanted, options, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=2)
def _read_table(path: Path, wanted: tuple[str, ...], options: Options, size: int, _: int) -> Table:
    suffix = path.suffix.lower()
    reader = {".npy": _read_npy, ".parquet": _read_parquet, ".pq": _read_parquet}.get(suffix)
    try:
        if suffix in (".xls", ".ods", ".npz", ".zip", ".pkl", ".json"):
            raise ValueError(f"save it as CSV, xlsx, Parquet or npy; {suffix} is not read")
        if reader is None:
            layout = find_table(path, wanted, options, MAX_TEXT_BYTES)
            named, numbers = read_columns(layout)
            return Table(
                path.name, [*named], numbers, layout.notes, layout.delimiter, options.decimal
            )
        if size > MAX_FILE_BYTES:
            raise ValueError(
                f"it has {size >> 20:,} MiB; the limit is {MAX_FILE_BYTES >> 20:,} MiB"
            )
        return reader(path)
    except (OSError, EOFError, ValueError) as error:
        raise ValueError(f"cannot read {path.name}: {error}") from None


def _check_size(entries: int) -> None:
    if not 0 < entries <= MAX_ENTRIES:
        raise ValueError(f"it has {entries:,} entries, and may have from 1 to {MAX_ENTRIES:,}")


def _read_npy(path: Path) -> Table:
    array = np.lib.format.open_memmap(path, mode="r")
    _check_size(array.size)
    if array.dtype.names:
        fields = {name: array[name].ravel() for name in array.dtype.names}
    elif array.ndim < 2:
        fields = {"x": array.ravel()}
    else:
        fields = {f"x{j + 1}": x for j, x in enumerate(array.reshape(-1, array.shape[-1]).T)}
    named = [(name, np.array(x)) for name, x in fields.items() if x.dtype.kind in "biuf"]
    if not named:
        raise ValueError(f"it holds {array.dtype}, not real numbers")
    return Table(path.name, [*named], range(1, len(named[0][1]) + 1))


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    _check_size(metadata.num_rows * metadata.num_columns)
    named: list[tuple[str, Column]] = []
    for label, series in pd.read_parquet(path).items():
        kind = pd.api.types.infer_dtype(series)
        if pd.api.types.is_numeric_dtype(series) or kind in ("decimal", "boolean"):
            named.append((str(label), series.to_numpy(float, na_value=np.nan)))
        else:
            cells = series.astype(object).where(series.notna(), "")
            named.append(
                (str(label), TextColumn(["\0".join(str(c).replace("\0", "") for c in cells)]))
            )
    texts = [name for name, column in named if isinstance(column, TextColumn)]
    return Table(path.name, named, range(1, metadata.num_rows + 1), declared_text=texts)
