"""Results as a pandas table."""

from decimal import Decimal
from pathlib import Path

import pandas

from harness.results.sheet import is_text
from harness.results.stored import open_sweep, typed
from harness.sweep.columns import Column, File, Integer, Real, Text


def load_results(source: str | Path, tracking_uri: str | None = None) -> pandas.DataFrame:
    """The rows of a results folder, of a `results.csv`, or of a sweep's or a cell's MLflow run.

    Columns hold numbers, truth values or text, as their tasks declare. If a column has a value that
    no float can hold, such as a residual of 1e-438, all its values are `Decimal`s, so that none
    becomes 0.

    `attrs["out"]` is the folder to which paths are relative (None for a run), `attrs["tasks"]` has
    the tasks' declarations, and `attrs["invocations"]` each command with its commit, host and
    package versions.

    >>> import pathlib, tempfile
    >>> file = pathlib.Path(tempfile.mkdtemp(), "mine.csv")
    >>> _ = file.write_text("cell,task,status,value\\nc1,own,ok,1e-438")
    >>> load_results(file)["value"].item()
    Decimal('1E-438')
    """
    sweep = open_sweep(source, tracking_uri)
    tasks = {task: cells[0].declared for task, cells in sweep.by_task().items()}
    rows = [row for cell in sweep.cells.values() for row in cell.rows]
    table = pandas.DataFrame(
        {
            name: _column(
                name,
                [each.columns[name] for each in tasks.values() if name in each.columns],
                [row.get(name) for row in rows],
            )
            for name in sweep.columns
        }
    )
    table.attrs = {
        "out": sweep.folder and str(sweep.folder),
        "tasks": {task: declared.to_json() for task, declared in tasks.items()},
        "invocations": sweep.invocations,
    }
    return table


def _column(name: str, declared: list[Column], texts: list[str | None]) -> pandas.Series:
    values = {text: typed(name, text) for text in set(texts) if text is not None}
    kinds, has_gaps = set(map(type, values.values())), None in texts
    is_words = is_text(name) or any(isinstance(column, Text | File) for column in declared)
    if is_words or not kinds <= {bool, int, float, Decimal} or {bool} < kinds:
        return pandas.Series(texts, dtype=None if values else object)
    if Decimal in kinds:
        return pandas.Series([text and Decimal(text) for text in texts], dtype=object)
    is_real = any(isinstance(each, Real) and not isinstance(each, Integer) for each in declared)
    dtype = "float64"
    if kinds == {bool}:
        dtype = "boolean" if has_gaps else "bool"
    elif kinds == {int} and not is_real and name != "seconds":
        is_wide = max(map(abs, values.values())) >= 2**63
        dtype = "object" if is_wide else "Int64" if has_gaps else "int64"
    return pandas.Series([text and values[text] for text in texts], dtype=dtype)
