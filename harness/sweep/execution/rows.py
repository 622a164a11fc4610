"""From the rows that a task gives to plain values by column, checked against what it declares."""

import math
from collections.abc import Mapping
from decimal import Decimal
from fractions import Fraction
from pathlib import Path
from sys import float_info
from typing import Any

from harness.numerics.status import Status
from harness.sweep import parts
from harness.sweep.cell import Cell
from harness.sweep.columns import NUMBER, Column, Integer, Real
from harness.sweep.declaration import declaration_of
from harness.sweep.folder.record import Attempt
from harness.sweep.protocol import Artifact, Row, Task
from harness.sweep.redaction import masked

STATUSES = tuple(status.value for status in Status if status != "failed")
MOST_DIGITS = 100_000
"""Of a whole number. Python's `csv` reads no field of more than 131,072 characters."""
_TOO_LARGE = 10**MOST_DIGITS
_MOST_SHOWN = 60
_RESERVED = {"cell", "task", "seconds", "run_id"}


def compute(cell: Cell, task: Task) -> Attempt:
    """Run a task. A row that breaks the protocol raises, and so fails the cell."""
    outcome = Attempt()
    declared = declaration_of(type(task)).columns
    with parts.keeping(cell.pieces or {}) as pieces:
        rows = list(task.run())
    outcome.pieces = _as_stored(pieces, cell, outcome.artifacts)
    if not rows:
        raise ValueError("the task gave no rows")
    for index, row in enumerate(rows):
        for name, value in _checked(row, declared, cell, outcome.artifacts).items():
            if name not in outcome.columns:
                if name in _RESERVED or not isinstance(name, str):
                    raise ValueError(f"a task cannot have a column named {name!r}")
                outcome.columns[name] = ["ok" if name == "status" else None] * len(rows)
            outcome.columns[name][index] = value
        violation = task.violation(row)
        if violation:
            outcome.violations.append(str(violation))
    return outcome


def _checked(
    row: Row, declared: Mapping[str, Column], cell: Cell, artifacts: dict[str, bytes]
) -> dict[str, Any]:
    """A row of plain values. A NaN is left empty, and its row is then not `ok`."""
    if not isinstance(row, Mapping):
        raise TypeError(f"run() must give rows, each a dict of columns; it gave {_start_of(row)}")
    status = row.get("status", "ok")
    if status not in STATUSES:
        raise ValueError(f"a row's status is {status!r}, not one of {STATUSES}")
    plain, nans = {}, []
    for name, given in row.items():
        column = declared.get(name)
        value = _as_stored(given, cell, artifacts)
        if isinstance(column, Real) and value is not None:
            value = _number(given, value, column)
        if value != value:
            nans.append(name)
            value = None
        plain[name] = value
    if nans and status == "ok":
        causes = [f"the task gave NaN for {', '.join(nans)}", plain.get("message")]
        plain["status"] = Status.UNRESOLVED.value
        plain["message"] = "; ".join(str(cause) for cause in causes if cause)
    return plain


def _number(given: Any, value: Any, column: Real) -> int | float | str | None:
    """The plain `value` of what was `given`, if it is a number of the column's kind."""
    is_a_fraction = isinstance(given, Fraction) and given.denominator > 1
    if is_a_fraction:
        value = str(Decimal(given.numerator) / given.denominator)
    if isinstance(value, str):
        value = value.strip()
        if not value:
            return None
        if _is_nan(value):
            return math.nan
    is_number = type(value) in (int, float) or (type(value) is str and NUMBER.fullmatch(value))
    if not is_number:
        raise TypeError(f"the column '{column.name}' takes a real number, not {_start_of(given)}")
    if isinstance(column, Integer) and (is_a_fraction or _has_a_fraction(value)):
        raise TypeError(f"the column '{column.name}' takes a whole number, not {_start_of(given)}")
    return value


def _has_a_fraction(number: int | float | str) -> bool:
    exact = Decimal(number)
    return exact.is_finite() and exact != exact.to_integral_value()


def _as_stored(value: Any, cell: Cell, artifacts: dict[str, bytes]) -> Any:
    """In JSON's types. An artifact is added to `artifacts`, and gives its path."""
    if value is None or type(value) in (float, str, bool):
        return value
    if isinstance(value, int | Fraction) and value.denominator == 1:
        return _whole(int(value))
    if isinstance(value, Artifact):
        if Path(value.name).name != value.name or value.name in ("", ".."):
            raise ValueError(f"an artifact needs a plain file name, not {value.name!r}")
        path = f"artifacts/{cell.id}/{value.name}"
        if artifacts.setdefault(path, bytes(value.content)) != value.content:
            raise ValueError(f"two different artifacts are named {value.name!r}")
        return path
    if hasattr(value, "tolist") and type(value.tolist()) is not type(value):  # numpy's types
        return _as_stored(value.tolist(), cell, artifacts)
    if isinstance(value, list | tuple):
        return [_as_stored(item, cell, artifacts) for item in value]
    if isinstance(value, dict):
        return {str(key): _as_stored(item, cell, artifacts) for key, item in value.items()}
    text = str(value)  # a Decimal or another wide number keeps its digits
    return math.nan if _is_nan(text) and not isinstance(value, str) else text


def _is_nan(text: str) -> bool:
    return text.lstrip("+-").lower() == "nan"


def _start_of(value: object) -> str:
    return masked(repr(value))[:_MOST_SHOWN]


def _whole(number: int) -> int | str:
    """Beyond the range of floats it is decimal text, as any other such number."""
    if abs(number) <= float_info.max:
        return number
    if abs(number) >= _TOO_LARGE:
        raise ValueError(f"a whole number has over {MOST_DIGITS:,} digits; give it as decimal text")
    return str(Decimal(number))  # `str` refuses an int of more than 4,300 digits
