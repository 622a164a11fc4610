"""Delimited text as people save it: any separator, decimal commas, titles and empty rows."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import clevercsv
import clevercsv.encoding
import numpy as np
import pandas as pd

from harness.parameters import Floats
from harness.tables.table import Table, TableColumn, is_row_index, plain, two_words

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "?", ".", "inf", "-inf"}
_TOP_ROWS = 200
# In a file of one column, a bad first value would otherwise pass for the header.
_SPOILT_NUMBER = re.compile(
    r"^#[A-Z/0]+[!?]?$|(^|\s)[-+]?\d*[.,]\d+|^[\W\d]+$"
    r"|^[-+]?\d[\d.,]*[^\W\d][\d.,]*$|^[-+]?[OoIl]\d*[.,]\d+$"
)
_SPLIT_DECIMAL = re.compile(r"[-+]?\d+(,\d+)?")


def _number_pattern(decimal: str, group: str) -> str:
    whole = rf"(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)"
    return rf"[+-]?(?:{whole}(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][+-]?\d+)?"


_WITH_POINT, _WITH_COMMA = _number_pattern(".", ","), _number_pattern(",", ".")


def read_delimited(path: Path, wanted: tuple[str, ...]) -> Table:
    """Rows are numbered as a spreadsheet shows them, from the top of the file."""
    rows, delimiter = _split(path)
    filled = [(number, row) for number, row in enumerate(rows, 1) if _has_content(row)]
    if not filled:
        raise ValueError("it is empty")
    header_index = _find_header([row for _, row in filled[:_TOP_ROWS]], wanted)
    start = _count_titles(filled) if header_index is None else header_index + 1
    if start == len(filled):
        raise ValueError("it has no rows of numbers")
    numbers, body = zip(*filled[start:], strict=True)
    header = None if header_index is None else _names(filled[header_index][1], len(body[0]))
    _check_width(numbers, body, header, delimiter)
    cells = [_tidy(column) for column in zip_longest(*body, fillvalue="")]
    decimal_comma = _has_decimal_commas(cells, numbers, delimiter)

    notes = []
    if titles := start - (header is not None):
        notes.append(f"{titles} title row{'s' * (titles > 1)} passed over")
    above = numbers[0] - 1 if header_index is None else filled[header_index][0]
    if empty := numbers[-1] - above - len(numbers):
        notes.append(f"{empty} empty row{'s' * (empty > 1)} passed over")
    if header is None:
        notes.append("no header")
        header = ["x"] if len(cells) == 1 else [f"x{j + 1}" for j in range(len(cells))]
    columns: dict[str, TableColumn] = {}
    for index, (given, texts) in enumerate(zip_longest(header, cells)):
        texts = _tidy(("",) * len(body)) if texts is None else texts
        if not given and (texts == "").all():
            continue
        name = given or f"column {index + 1}"
        if name in columns:
            raise ValueError(f"two columns are named {name!r}")
        values = _to_numbers(texts, decimal_comma)
        columns[name] = _column(name, texts, values, numbers)
        # pandas and R write the row numbers first, under no name.
        if (not given and index == 0) or is_row_index(name):
            columns[name] = replace(columns[name], left_out_as="row names")
    return Table(path.name, columns, notes)


def _split(path: Path) -> tuple[list[list[str]], str]:
    text = path.read_text(clevercsv.encoding.get_encoding(str(path)), errors="replace")
    text = re.sub(r'(?m)^""(?=\r?$)', "NaN", text)  # how pandas writes a gap in one column
    dialect = clevercsv.Detector().detect(text[:20_000], delimiters=[",", ";", "\t", "|", " "])
    if dialect is None:
        raise ValueError("its separator is unclear; save it with commas between the columns")
    delimiter = dialect.delimiter or "\x1f"
    reader = csv.reader(
        io.StringIO(text, newline=""),
        delimiter=delimiter,
        quotechar=dialect.quotechar or '"',
        skipinitialspace=True,
    )
    try:
        return list(reader), dialect.delimiter or ""
    except csv.Error as error:
        raise ValueError(f"line {reader.line_num}: {error}") from None


def _names(row: list[str], width: int) -> list[str]:
    """The header's cells, without the "# " that numpy writes before them."""
    names = [cell.strip() for cell in row]
    if names[0] == "#" and len(names) > width:
        return names[1:]
    return [names[0].removeprefix("# "), *names[1:]]


def _has_content(row: list[str]) -> bool:
    return bool("".join(row).strip())


def _tidy(cells: tuple[str, ...] | list[str]) -> pd.Series:
    texts = pd.Series(cells, dtype="string[pyarrow]").str.replace("−", "-")
    return texts.str.replace("[\u00a0\u202f]", " ", regex=True).str.strip()


def _kinds(row: list[str]) -> list[str]:
    """For each cell: number, missing or text."""
    texts = _tidy(row)
    is_number = texts.str.fullmatch(f"{_WITH_POINT}|{_WITH_COMMA}")
    return [
        "number" if number else "missing" if text.lower() in _MISSING else "text"
        for text, number in zip(texts, is_number, strict=True)
    ]


def _find_header(rows: list[list[str]], wanted: tuple[str, ...]) -> int | None:
    """The row that has the wanted names, or else the last row of names above the numbers."""
    for index, row in enumerate(rows):
        if wanted and {plain(name) for name in wanted} <= {plain(cell) for cell in row}:
            return index
    kinds = [_kinds(row) for row in rows]
    patterns = [tuple(j for j, kind in enumerate(row) if kind == "number") for row in kinds]
    usual = Counter(filter(None, patterns)).most_common(1)
    if not usual:
        return 0
    numeric = usual[0][0]
    for index in reversed(range(patterns.index(numeric))):
        if len(numeric) == 1 and _SPOILT_NUMBER.search(" ".join(rows[index])):
            continue
        own = [kinds[index][j] for j in numeric if j < len(kinds[index])]
        if "number" not in own and own.count("text") >= max(len(numeric) - 1, 1):
            return index
    counts_columns = len(numeric) > 1 and rows[0] == [str(j) for j in range(len(rows[0]))]
    if counts_columns and any("." in cell for row in rows for cell in row):
        raise ValueError("row 1 (0, 1, …) could be a header or data; give the columns names")
    return None


def _count_titles(filled: list[tuple[int, list[str]]]) -> int:
    """Rows of text alone, above numbers that have no header."""
    count = 0
    for _, row in filled:
        kinds = _kinds(row)
        if (
            "number" in kinds
            or "text" not in kinds
            or (len(row) == 1 and _SPOILT_NUMBER.search(row[0]))
        ):
            break
        count += 1
    return count


def _check_width(
    numbers: tuple[int, ...], body: tuple[list[str], ...], header: list[str] | None, delimiter: str
) -> None:
    width = len(header or body[0])
    if (header, delimiter, width) == (None, ",", 2) and all(
        _SPLIT_DECIMAL.fullmatch(",".join(row)) for row in body
    ):
        raise ValueError(
            f"row {numbers[0]} ({','.join(body[0])}) could be two columns, or one with decimal "
            "commas; add a header, or write decimal points"
        )
    if max(map(len, body)) <= width:
        return
    for number, row in zip(numbers, body, strict=True):
        if _has_content(row[width:]):
            hint = "; if these are decimal commas, write points" if delimiter == "," else ""
            raise ValueError(
                f"row {number} has {len(row)} cells where the "
                f"{'header' if header else 'first row'} has {width}{hint}"
            )


def _has_decimal_commas(cells: list[pd.Series], numbers: tuple[int, ...], delimiter: str) -> bool:
    """A cell such as 0,5 or 0.5 settles it. Cells such as 1,234 alone settle nothing."""
    if not any(texts.str.contains(",", regex=False).any() for texts in cells):
        return False
    only_comma = only_point = 0
    ambiguous = None
    for texts in cells:
        point, comma = texts.str.fullmatch(_WITH_POINT), texts.str.fullmatch(_WITH_COMMA)
        only_comma += int((comma & ~point).sum())
        only_point += int((point & ~comma).sum())
        if (either := comma & point & texts.str.contains(",", regex=False)).any():
            ambiguous = f"row {numbers[either.argmax()]}: {texts[either.argmax()]!r}"
    if only_comma or only_point:
        if ambiguous and only_comma and only_point:
            raise ValueError(f"{ambiguous} is ambiguous, as decimal points and commas both occur")
        return only_comma > only_point
    if ambiguous and delimiter != ";":
        raise ValueError(
            f"{ambiguous} could have a decimal comma or a thousands separator; "
            "write decimal points and no separators"
        )
    return delimiter == ";"


def _to_numbers(texts: pd.Series, decimal_comma: bool) -> Floats:
    valid = texts.str.fullmatch(_WITH_COMMA if decimal_comma else _WITH_POINT)
    digits = texts.where(valid, "nan").str.replace(
        "[. ']" if decimal_comma else "[, ']", "", regex=True
    )
    return np.array(digits.str.replace(",", ".").tolist(), dtype=float)


def _column(name: str, texts: pd.Series, values: Floats, numbers: tuple[int, ...]) -> TableColumn:
    if np.isfinite(values).all():
        return TableColumn(values, None)
    lower = texts.str.lower()
    missing, truth = lower.isin(_MISSING), lower.isin(("true", "false"))
    if is_truth := bool(truth.any() and (truth | missing).all()):
        values = np.where(truth, lower == "true", np.nan)
        if truth.all():
            return TableColumn(values, None)
    # Numbers with a unit, or with the other decimal mark, are a fault and not a column of text.
    numeric = texts.str.fullmatch(r"[(+\-$€£]*[\d.,' ]*\d[\d.,' ]*(?:[eE][+-]?\d+)?\D{0,4}")
    is_text = not is_truth and numeric.sum() < max((~numeric & ~missing).sum(), 1)
    has_gap = is_text and missing.any() and lower[~missing].nunique() == 2
    first = int((missing if has_gap else ~np.isfinite(values)).argmax())
    problem = f"{texts[first][:40]!r} is not a number" if texts[first] else "the cell is empty"
    fault = f"row {numbers[first]}, column {name}: {problem}"
    if not is_text:
        return TableColumn(values, fault)
    if (texts == "").all():
        return TableColumn(values, fault, "empty")
    return two_words(name, texts.mask(missing), fault)
