"""`results.csv` as text, whether the sweep wrote it or a spreadsheet saved it again."""

import csv
import io
import itertools
import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import ftfy

from harness.sweep.errors import InputError

MOST_BYTES = 1 << 30
NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d{1,18})?|inf|infinity|nan)", re.I | re.A)
_STATUSES = ("ok", "unresolved", "undefined", "failed")
_REQUIRED = ("cell", "task", "status")
_TEXT_COLUMN = re.compile(
    r"cell|task|run_id|host|measure|function|learner|(.*_)?message|.*\.(formula|name|path|columns)"
)
_CURVE_TASKS = ("residual", "certificate", "learning")
_CURVE_VALUE = re.compile(
    r"degree|seconds|(log10_)?residual(_error)?|(paper_)?bound|upper|lower|gap|excess|guarantee"
    r"|(risk|(smoothed_)?baseline|accepted|power|floor)(_low|_high|_se|_error)?"
)
_WITH_COMMA = re.compile(r"[+-]?\d+,\d+([eE][+-]?\d+)?")
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_SPREADSHEET_EXPONENT = re.compile(r"-?\d(\.\d{1,14})?E[+-]\d{2,3}")
_TOP_LINES = 50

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


def read_sheet(path: Path) -> Sheet:
    try:
        if path.stat().st_size > MOST_BYTES:
            raise ValueError(f"it is above the limit of {MOST_BYTES:,} bytes")
        text, _ = ftfy.guess_bytes(path.read_bytes())
        return _parse(text.removeprefix("\ufeff"))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (ValueError, csv.Error) as error:
        raise InputError(f"cannot read {path}: {error}") from None


def _parse(text: str) -> Sheet:
    csv.field_size_limit(sys.maxsize)
    lines = io.StringIO(text, newline="")
    above, delimiter, header = _find_header(lines)
    columns = list(filter(None, header))
    if twice := [name for name in columns if columns.count(name) > 1]:
        raise ValueError(f"two columns are named '{twice[0]}'")
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    rows = []
    for fields in reader:
        row = {
            name: sys.intern(field.removeprefix("'"))
            for name, field in zip(header, map(str.strip, fields), strict=False)
            if name and field
        }
        if not row:
            continue
        row["status"] = row.get("status", "").lower()
        line = f"line {above + reader.line_num}"
        if "".join(fields[len(header) :]).strip():
            raise ValueError(f"{line} has {len(fields)} fields, and the header {len(header)}")
        if len(fields) < len(header) and lines.tell() == len(text) and text[-1] not in "\r\n":
            raise ValueError(f"it is cut short, in {line}")
        if row["status"] not in _STATUSES:
            raise ValueError(f"{line} has the status '{row['status']}', not one of {_STATUSES}")
        if "cell" not in row or "task" not in row:
            raise ValueError(f"{line} lacks its cell or its task")
        row["cell"], row["task"] = row["cell"].lower(), sys.intern(row["task"])
        rows.append(row)
    is_resaved = _respell(columns, rows)
    _check_curves(columns, [row for row in rows if row["task"] in _CURVE_TASKS])
    return Sheet(columns, rows, is_resaved)


def _check_curves(columns: list[str], rows: list[Row]) -> None:
    """Refuse what editing leaves behind: a row pasted twice, or text in place of a value."""
    for name in filter(_CURVE_VALUE.fullmatch, columns):
        for text, cell in {row[name]: row["cell"] for row in rows if name in row}.items():
            if not NUMBER.fullmatch(text):
                raise ValueError(f"cell {cell} has '{text}' for {name}: not a number")
    places = Counter((row["cell"], row.get("degree"), row.get("samples")) for row in rows)
    for (cell, degree, samples), count in places.items():
        if count > 1:
            where = f"samples={samples}" if samples else f"degree={degree}"
            raise ValueError(f"cell {cell} has {count} rows for {where}")


def _find_header(lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The header's line number, its separator and its names. A title may stand above it."""
    for number, line in enumerate(itertools.islice(lines, _TOP_LINES), 1):
        for delimiter in ",;\t|":
            fields = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [field.strip().removeprefix("'") for field in fields]
            if {*_REQUIRED} <= {name.lower() for name in names}:
                is_recased = not {*_REQUIRED} <= {*names}
                return number, delimiter, [name.lower() if is_recased else name for name in names]
    raise ValueError(f"it has no header with the columns {', '.join(_REQUIRED)}")


def _respell(columns: list[str], rows: list[Row]) -> bool:
    """Undo decimal commas and capital truth values. Say whether a spreadsheet wrote the file."""
    seen = {
        name: {row[name] for row in rows if name in row} for name in columns if not is_text(name)
    }
    texts = set().union(*seen.values())
    commas = set(filter(_WITH_COMMA.fullmatch, texts))
    if commas and all(map(_AMBIGUOUS.fullmatch, commas)):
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
    for row in rows:
        logarithm = row.get("log10_residual", "")
        if re.fullmatch(r"0(\.0*)?(E\+0+)?", row.get("residual", "")) and (
            NUMBER.fullmatch(logarithm) and -1e300 < float(logarithm) < -307
        ):
            raise ValueError(
                f"a spreadsheet has turned a residual of 10^{logarithm} into 0; "
                "import the residuals and bounds as text"
            )
    return bool(commas or has_capitals)
