"""The numbers in a table's columns. Only those in use are read, so no other can refuse them.

`1.250` is 1.25 or 1,250. Any cell such as `0,5` or `12.75` settles its own column, and the other
columns in use that settle nothing. Failing that:

- `1.250`, `2.375`… in every row: between commas, 1.25; between semicolons, 1.25, and said;
  otherwise, 1.25.
- `1,250`, `2,375`… in every row: between commas, refused; between semicolons, 1.25, and said;
  otherwise, refused.
- `1.250` beside `980`: between commas, 1.25; between semicolons, refused; otherwise, refused.
- `1,250` beside `980`: between commas, refused; between semicolons, refused; otherwise, refused.

Rows like `1,5` under no header of two names are refused too.
"""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from harness.measures.files.columns import Columns
from harness.measures.files.sentinels import check_sentinels, is_among
from harness.parameters import Floats
from harness.tables.cells import AMBIGUOUS, TextColumn, is_number, value
from harness.tables.options import Refusal

_MARKS = {".": "point", ",": "comma"}
_MOST_LISTED = 4
_SPREADSHEET_ROUNDING = 5e-4


def read_numbers(
    columns: Columns, places: Sequence[int], label: int | None
) -> tuple[Floats, list[str]]:
    """Those columns side by side, with NaN for a missing cell, and how they were read.

    Two words stand for 0 and 1. In the column `label` there may be more.
    """
    marks, notes = _decimal_marks(columns, places)
    arrays = []
    for j in places:
        words = columns.words(j)
        words = words if len(words) == 2 or (len(words) > 2 and j == label) else []
        arrays.append(_values(columns, j, marks.get(j, "."), words))
        if words and j in columns.left_out:
            listed = [f"{word[:40]!r} is {k}" for k, word in enumerate(words[:_MOST_LISTED])]
            listed += ["so on"] if words[_MOST_LISTED:] else []
            notes.append(f"in {columns.names[j]}, {' and '.join(listed)}")
    has_number = any(isinstance(mark, float) for _, mark in columns.options.gaps())
    if columns.options.missing_values != () and not has_number:
        check_sentinels(columns, dict(zip(places, arrays, strict=True)))
    for j, values in zip(places, arrays, strict=True):
        if columns.options.missing != "drop" and np.isnan(values).any():
            ways = {"to leave such rows out": {"missing": "drop"}}
            raise Refusal(_fault(columns, j, int(np.isnan(values).argmax()), "marks a gap"), ways)
    return np.column_stack(arrays), notes + _unlabelled_sums(columns, arrays)


def _values(columns: Columns, j: int, mark: str, words: list[str]) -> Floats:
    column, gaps = columns.table.columns[j], columns.gaps(j)
    if isinstance(column, TextColumn):
        coding = {word: float(place) for place, word in enumerate(words)}
        values = column.values(mark, coding | {gap: np.nan for gap in gaps if isinstance(gap, str)})
    else:
        values = column.astype(float)
    if gaps:
        values[is_among(values, [gap for gap in gaps if isinstance(gap, float)])] = np.nan
    if np.isinf(values).any():
        why = "is too large, or lacks the column's decimal mark (see measure.decimal)"
        index, rows = int(np.isinf(values).argmax()), columns.table.row_numbers
        is_units = index == 0 and not any(is_number(str(each[0])) for each in columns.table.columns)
        ways = {}
        if is_units and len(rows) > 1:
            ways["if the table starts below it"] = {"skip_rows": rows[0]}
        raise Refusal(_fault(columns, j, index, why), ways)
    return values


def _fault(columns: Columns, j: int, index: int, if_number: str) -> str:
    cell = str(columns.table.columns[j][index])
    problem = f"{cell[:40]!r} {if_number if is_number(cell) else 'is not a number'}"
    return f"{columns.place(j, index)}: {problem if cell else 'the cell is empty'}"


def _decimal_marks(columns: Columns, places: Sequence[int]) -> tuple[dict[int, str], list[str]]:
    """A column's own cells settle its mark, or else those of the other columns in use."""
    table, decimal = columns.table, columns.options.decimal
    if decimal:
        return dict.fromkeys(places, decimal), []
    delimiter = table.shape and table.shape.delimiter
    in_use = {j: table.columns[j] for j in places}
    texts = {j: column for j, column in in_use.items() if isinstance(column, TextColumn)}
    marks = {j: column.mark for j, column in texts.items() if column.mark}
    settled, notes = set(marks.values()), []
    for j in sorted(texts.keys() - marks.keys()):
        ambiguous = texts[j].matches(rf"^\W*{AMBIGUOUS.pattern}\W*(#.*)?$", with_mark=True)
        for index, cell in islice(ambiguous, 1):
            shown = "," if "," in cell else "."
            # With three digits after it in every row, the usual mark is a fixed format's.
            is_usual = shown == "." or delimiter == ";"
            is_fixed = not any(texts[j].matches(rf"^[^{shown}#]*\d[^{shown}]*$"))
            if len(settled) == 1:
                [marks[j]] = settled
            elif not settled and is_usual and (is_fixed or delimiter == ","):
                marks[j] = shown
            else:
                cause = f"{cell!r} could have a decimal {_MARKS[shown]} or a thousands separator"
                ways = {f"for {value(cell, m):g}": {"decimal": name} for m, name in _MARKS.items()}
                raise Refusal(f"{columns.place(j, index)}: {cause}", ways)
            if delimiter == ";" or marks[j] != shown:
                read = f"{cell} is read as {value(cell, marks[j]):g}"
                notes.append(f"in {columns.names[j]}, {read} (see measure.decimal)")
    return marks, notes


def _unlabelled_sums(columns: Columns, arrays: list[Floats]) -> list[str]:
    """Points out a first or last row that is the sum of the others, but is not called so."""
    with np.errstate(over="ignore", invalid="ignore"):
        halves = np.array([values.sum() / 2 for values in arrays])
    for index in (0, -1) if len(arrays[0]) > 3 and halves.all() else ():
        row = [values[index] for values in arrays]
        if np.allclose(row, halves, rtol=_SPREADSHEET_ROUNDING, atol=0):
            number = columns.table.row_numbers[index]
            return [f"row {number} is the sum of the other rows, and is taken as data"]
    return []
