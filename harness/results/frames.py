"""Results as a pandas table."""

from decimal import Decimal
from pathlib import Path

import pandas

from harness.results.sheet import is_text
from harness.results.stored import open_sweep, typed

_ALWAYS_REAL = {"residual", "residual_error", "bound", "paper_bound", "seconds"}


def load_results(source: str | Path, tracking_uri: str | None = None) -> pandas.DataFrame:
    """The rows of a results folder, of a `results.csv`, or of a sweep's or a cell's MLflow run.

    Columns hold numbers, truth values or text. If a column has a value that no float can hold,
    such as a residual of 1e-438, all its values are `Decimal`s, so that none becomes 0.

    `attrs["out"]` is the folder to which paths are relative (None for a run), and
    `attrs["invocations"]` has each command with its commit, host and package versions.
    """
    sweep = open_sweep(source, tracking_uri)
    rows = [row for cell in sweep.cells.values() for row in cell.rows]
    table = pandas.DataFrame(
        {name: _column(name, [row.get(name) for row in rows]) for name in sweep.columns}
    )
    table.attrs = {"out": sweep.folder and str(sweep.folder), "invocations": sweep.invocations}
    return table


def _column(name: str, texts: list[str | None]) -> pandas.Series:
    values = {text: typed(name, text) for text in set(texts) if text is not None}
    kinds, has_gaps = set(map(type, values.values())), None in texts
    if is_text(name) or not kinds <= {bool, int, float, Decimal} or {bool} < kinds:
        return pandas.Series(texts, dtype=None if values else object)
    if Decimal in kinds:
        return pandas.Series([text and Decimal(text) for text in texts], dtype=object)
    dtype = "float64"
    if kinds == {bool}:
        dtype = "boolean" if has_gaps else "bool"
    elif kinds == {int} and name not in _ALWAYS_REAL:
        is_wide = max(map(abs, values.values())) >= 2**63
        dtype = "object" if is_wide else "Int64" if has_gaps else "int64"
    return pandas.Series([text and values[text] for text in texts], dtype=dtype)
