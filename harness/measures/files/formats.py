"""A file as a table: delimited text, xlsx, Parquet or npy."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from harness.parameters import Floats
from harness.tables.cells import TextColumn
from harness.tables.grid import check_entries
from harness.tables.options import Options
from harness.tables.rows import WORKBOOKS, check_size, read_text, read_workbook
from harness.tables.table import Table, find_table

MAX_BINARY_BYTES = 2**31
MAX_TEXT_BYTES = 2**29


def most_bytes(path: Path) -> int:
    return MAX_BINARY_BYTES if path.suffix.lower() in _BINARY_READERS else MAX_TEXT_BYTES


def read_table(path: Path, options: Options) -> Table:
    check_size(path, most_bytes(path))
    suffix = path.suffix.lower()
    try:
        if suffix in (".xls", ".ods", ".npz", ".zip", ".pkl", ".json"):
            raise ValueError(f"save it as CSV, xlsx, Parquet or npy; {suffix} is not read")
        if suffix in _BINARY_READERS:
            return _BINARY_READERS[suffix](path)
        if suffix not in WORKBOOKS:
            return find_table(read_text(path, options.encoding, MAX_TEXT_BYTES), options)
        text, notes = read_workbook(path, options.sheet)
        table = find_table(text, options._replace(delimiter="\t"))
        table.notes[:0] = notes
        return table
    except (OSError, EOFError) as error:
        raise ValueError(f"cannot read it: {error}") from None


def _read_npy(path: Path) -> Table:
    array = np.lib.format.open_memmap(path, mode="r")
    check_entries(array.size)
    if array.dtype.names:
        fields = {name: array[name].ravel() for name in array.dtype.names}
    elif array.ndim < 2:
        fields = {"x": array.ravel()}
    else:
        fields = {f"x{j + 1}": x for j, x in enumerate(array.reshape(-1, array.shape[-1]).T)}
    real = {name: np.array(x) for name, x in fields.items() if x.dtype.kind in "biuf"}
    if not real:
        raise ValueError(f"it holds {array.dtype}, not real numbers")
    return Table([*real], [*real.values()], 1 + np.arange(len(next(iter(real.values())))))


def _read_parquet(path: Path) -> Table:
    import pandas as pd
    from pyarrow import parquet

    metadata = parquet.read_metadata(path)
    check_entries(metadata.num_rows * metadata.num_columns)
    frame = pd.read_parquet(path)
    columns: list[TextColumn | Floats] = []
    for _, series in frame.items():
        kind = pd.api.types.infer_dtype(series)
        if pd.api.types.is_numeric_dtype(series) or kind in ("decimal", "boolean"):
            columns.append(series.to_numpy(float, na_value=np.nan))
        else:
            cells = series.astype(object).where(series.notna(), "")
            columns.append(TextColumn(pa.chunked_array([list(map(str, cells))])))
    return Table(list(map(str, frame.columns)), columns, 1 + np.arange(len(frame)))


_BINARY_READERS = {".npy": _read_npy, ".parquet": _read_parquet, ".pq": _read_parquet}
