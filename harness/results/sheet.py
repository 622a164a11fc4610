"""`results.csv` as text, whether the sweep wrote it or a spreadsheet saved it again."""

import re
import sys
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

from harness.sweep.errors import InputError
from harness.tables.cells import AMBIGUOUS
from harness.tables.layout import Layout, Options, find_table

MOST_BYTES = 1 << 30
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,18})?|inf|infinity|nan)", re.I | re.A)
_STATUSES = ("ok", "unresolved", "undefined", "failed")
_REQUIRED = ("cell", "task", "status")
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
        layout = find_table(path, _REQUIRED, Options(), MOST_BYTES)
        header = [name.removeprefix("'") for name in layout.header or ()]
        if not {*_REQUIRED} <= {*header}:
            header = [name.lower() for name in header]
        if not {*_REQUIRED} <= {*header}:
            raise ValueError(f"it has no header with the columns {', '.join(_REQUIRED)}")
        columns = list(filter(None, header))
        if twice := [name for name in columns if columns.count(name) > 1]:
            raise ValueError(f"two columns are named '{twice[0]}'")
        rows = list(_rows(layout, header))
        is_resaved = _respell([name for name in columns if name not in texts], rows)
        return Sheet(columns, rows, is_resaved or path.suffix.lower() == ".xlsx")
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _rows(layout: Layout, header: list[str]) -> Iterator[Row]:
    end: tuple[int, list[str]] = (0, [])
    for (number, fields), following in pairwise(chain(layout.body(), [end])):
        row = {
            name: sys.intern(field.removeprefix("'"))
            for name, field in zip(header, map(str.strip, fields), strict=False)
            if name and field
        }
        row["status"] = sys.intern(row.get("status", "").lower())
        if "".join(fields[len(header) :]).strip():
            raise ValueError(f"row {number} has {len(fields)} fields, and the header {len(header)}")
        if len(fields) < len(header) and following is end and not layout.ends_in_line_break:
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
    spellings = {text: text.replace(",", ".") for text in commas}
    spellings |= {text: text.lower() for text in texts & {"TRUE", "FALSE", "True", "False"}}
    for name, values in seen.items():
        for row in rows if values & spellings.keys() else ():
            if row.get(name) in spellings:
                row[name] = spellings[row[name]]
    has_capitals = texts & {"TRUE", "FALSE"} or any(map(_SPREADSHEET_EXPONENT.fullmatch, texts))
    return bool(commas or has_capitals)
