"""`results.csv` as text, whether the sweep wrote it or a spreadsheet saved it again."""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from harness.numerics.status import Status
from harness.sweep.errors import InputError
from harness.tables.cells import AMBIGUOUS
from harness.tables.rows import WORKBOOKS, check_size, read_text, read_workbook, split, split_lines
from harness.tables.shape import DELIMITERS

MOST_BYTES = 1 << 30
_STATUSES = tuple(status.value for status in Status)
_REQUIRED = ("cell", "task", "status")
_MOST_ABOVE = 1000
_MOST_IN_NOTE = 3
_CELL = re.compile(r"c[0-9a-f]*", re.IGNORECASE)
_TEXT_COLUMN = re.compile(
    r"cell|task|run_id|host|measure|function|learner|(.*_)?message|.*\.(formula|name|path|columns)"
)
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_SPREADSHEET_EXPONENT = re.compile(r"-?\d(\.\d{1,14})?E[+-]\d{2,3}")

Row = dict[str, str]
"""The fields of a row that are not empty."""


@dataclass(frozen=True)
class Sheet:
    columns: list[str]
    rows: list[Row]
    is_resaved: bool
    """It has a spreadsheet's spelling, so its numbers may have lost digits."""


def is_text(column: str) -> bool:
    """Whether a column holds text, even where that looks like a number."""
    return _TEXT_COLUMN.fullmatch(column) is not None


def read_sheet(path: Path, texts: Collection[str] = ()) -> Sheet:
    """`texts` are further columns that hold text, whose spelling is left alone."""
    try:
        check_size(path, MOST_BYTES)
        is_workbook = path.suffix.lower() in WORKBOOKS
        text = read_workbook(path, None)[0] if is_workbook else read_text(path, None, MOST_BYTES)
        lines = split_lines(text).to_pylist()
        start, delimiter, header = _find_header(lines)
        columns = list(filter(None, header))
        twice = [name for name in columns if columns.count(name) > 1]
        if twice:
            raise ValueError(f"two columns are named '{twice[0]}'")
        rows = list(_rows(lines, start, delimiter, header, text.endswith((b"\r", b"\n"))))
        is_resaved = _respell([name for name in columns if name not in texts], rows)
        return Sheet(columns, rows, is_resaved or is_workbook)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The number of the first row that names the required columns, its delimiter and its names."""
    for number, line in enumerate(lines[:_MOST_ABOVE], 1):
        for delimiter in DELIMITERS:
            names = [name.strip().removeprefix("'") for name in split(line, delimiter)]
            for header in (names, [name.lower() for name in names]):
                if {*_REQUIRED} <= {*header}:
                    return number, delimiter, header
    raise ValueError(f"it has no header with the columns {', '.join(_REQUIRED)}")


def _rows(
    lines: list[str], start: int, delimiter: str, header: list[str], is_ended: bool
) -> Iterator[Row]:
    """The rows below the header. A few words with no cell or status are a note, and passed over."""
    for number, line in enumerate(lines[start:], start + 1):
        fields = split(line, delimiter)
        row = {
            name: sys.intern(field.removeprefix("'"))
            for name, field in zip(header, map(str.strip, fields), strict=False)
            if name and field
        }
        is_result = "status" in row or _CELL.fullmatch(row.get("cell", ""))
        if not is_result and len(row) <= _MOST_IN_NOTE:
            continue
        row["status"] = sys.intern(row.get("status", "").lower())
        if "".join(fields[len(header) :]).strip():
            raise ValueError(f"row {number} has {len(fields)} fields, and the header {len(header)}")
        if len(fields) < len(header) and number == len(lines) and not is_ended:
            raise ValueError(f"it is cut short, in row {number}")
        if row["status"] not in _STATUSES:
            raise ValueError(
                f"row {number} has the status '{row['status']}', not one of {_STATUSES}"
            )
        if "cell" not in row or "task" not in row:
            raise ValueError(f"row {number} lacks its cell or its task")
        row["cell"] = sys.intern(row["cell"].lower())
        yield row


def _respell(columns: list[str], rows: list[Row]) -> bool:
    """Undo decimal commas and capital truth values. Say whether a spreadsheet wrote the file."""
    seen = {
        name: {row[name] for row in rows if name in row} for name in columns if not is_text(name)
    }
    texts = set().union(*seen.values())
    commas = set(filter(_WITH_COMMA.fullmatch, texts))
    if commas and all(map(AMBIGUOUS.fullmatch, commas)):
        raise ValueError(
            f"{min(commas)} could have a decimal comma or a thousands separator; "
            "save the numbers without separators"
        )
    for values in seen.values():
        if values.isdisjoint(commas):
            continue
        grouped = {text for text in values - commas if AMBIGUOUS.fullmatch(text)}
        if grouped:
            raise ValueError(f"{min(grouped)} is among decimal commas; save it without separators")
    spellings = {text: text.replace(",", ".") for text in commas}
    spellings |= {text: text.lower() for text in texts & {"TRUE", "FALSE", "True", "False"}}
    for name, values in seen.items():
        for row in rows if values & spellings.keys() else ():
            if row.get(name) in spellings:
                row[name] = spellings[row[name]]
    has_capitals = texts & {"TRUE", "FALSE"} or any(map(_SPREADSHEET_EXPONENT.fullmatch, texts))
    return bool(commas or has_capitals)
