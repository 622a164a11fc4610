"""The rows below a header as columns of text, without units, totals and footers."""

import re
from array import array
from collections import deque
from collections.abc import Sequence
from itertools import islice, takewhile, zip_longest

from harness.tables.cells import TextColumn, is_number, is_word, tidy
from harness.tables.layout import Layout
from harness.tables.rows import SPACES, Rows

_BLOCK_CELLS = 2**13
_FOOTER_ROWS = 30
TOTAL = re.compile(r"(grand )?(total[se]?|sum(me|a)?|gesamt|somme)\b", re.IGNORECASE)
_MEAN = re.compile(r"mean|average|avg|mittelwert|moyenne", re.IGNORECASE)
_MORE_STATISTICS = ("max", "min", "maximum", "minimum", "count", "median", "std", "sd")
_SUBTOTALS = ("subtotal", "sub-total", "zwischensumme")


def read_columns(layout: Layout) -> tuple[list[tuple[str, TextColumn]], Sequence[int]]:
    """Each column with its name, which may be empty, and each row's number in the file."""
    if not layout.above and layout.sample == [[]]:
        raise ValueError("it is empty")
    first = [cell for cell in layout.sample[0] if cell.isdecimal()]
    is_count = first[1:] and first == [str(int(first[0]) + j) for j in range(len(layout.numeric))]
    is_count = is_count and int(first[0]) in (0, *range(1900, 2100))
    if not layout.header and is_count and "." in str(layout.sample):
        raise ValueError(
            f"its first row ({first[0]}, {first[1]}, …) could be a header or data; set "
            "measure.skip_rows to leave it out, or give the columns names"
        )
    numbered = [f"x{j + 1}" for j in range(layout.width)] if layout.width > 1 else ["x"]
    header = layout.header or numbered
    if (titles := len(layout.above) - bool(layout.header)) > 0:
        layout.notes.append(f"{titles} title row{'s' * (titles > 1)} passed over")
    layout.notes += ["no header"] * (not layout.header)

    columns, numbers, rows = [TextColumn() for _ in header], array("I"), _data(layout, header)
    while block := list(islice(rows, 16 + _BLOCK_CELLS // len(header))):
        numbers.extend(number for number, _ in block)
        cells = zip_longest(header, *(row for _, row in block), fillvalue="")
        for column, (_, *own) in zip(columns, cells, strict=False):
            column.extend(own)
    if not numbers:
        raise ValueError("it has no rows of numbers")
    if empty := sum(numbers[0] < number < numbers[-1] for number in layout.empty):
        layout.notes.append(f"{empty} empty row{'s' * (empty > 1)} passed over")
    return list(zip(header, columns, strict=True)), numbers


def _data(layout: Layout, header: list[str]) -> Rows:
    """Without units below the header, subtotals, repeated headers, or a footer."""

    def is_text(row: list[str]) -> bool:
        has_number = any(is_number(tidy(row[j])) for j in layout.numeric if j < len(row))
        return bool(layout.numeric) and not has_number and is_word(_label(row))

    def is_footer(row: list[str]) -> bool:
        if TOTAL.fullmatch(label := _label(row)) or _MEAN.fullmatch(label):
            return sum(label in cells for cells in layout.sample) < 2  # else it is a category
        is_spare = len(row) < len(header) or 0 in layout.numeric
        return layout.width > 1 and is_spare and is_text(row) and not label[0].isdigit()

    left_out: list[tuple[int, list[str]]] = []
    last: deque[tuple[int, list[str]]] = deque()
    for number, row in layout.body():
        is_units = not last and is_text(row) and (layout.numeric[1:] or _label(row)[0] in "([")
        if is_units or row[0].lower() in _SUBTOTALS or (row == layout.header and layout.numeric):
            left_out.append((number, row))
            continue
        last.append((number, row))
        if len(last) > _FOOTER_ROWS:
            yield _fitted(*last.popleft(), len(header), layout)
    # Max and SD are names too, so they belong to a footer only beside a total or a mean.
    upwards = [row for _, row in reversed(last)]
    footer = [*takewhile(lambda r: is_footer(r) or _label(r).lower() in _MORE_STATISTICS, upwards)]
    for _ in footer if any(map(is_footer, footer)) else ():
        left_out.append(last.pop())
    yield from (_fitted(number, row, len(header), layout) for number, row in last)
    if left_out:
        listed = ", ".join(f"{number} ({_label(row)[:20]})" for number, row in sorted(left_out)[:5])
        more = f" and {len(left_out) - 5} more" * (len(left_out) > 5)
        layout.notes.append(f"row{'s' * (len(left_out) > 1)} {listed}{more} left out")


def _label(row: list[str]) -> str:
    return next(filter(None, map(tidy, row)), "").rstrip(":")


def _fitted(number: int, row: list[str], width: int, layout: Layout) -> tuple[int, list[str]]:
    """Refuse a row of another width, if a number in it may have moved to another column."""
    if len(row) == width:
        return number, row
    if layout.delimiter == SPACES and "#" in row:
        row = row[: row.index("#")]
    extra = [cell for cell in map(tidy, row[width:]) if cell]
    is_note = extra and (
        is_word(tidy(row[width - 1]))
        if width - 1 not in layout.numeric
        else not any(map(is_number, extra))
    )
    is_short = layout.delimiter == SPACES and len(row) <= max(layout.numeric, default=0)
    if is_short or (extra and not is_note):
        hint = "; are these decimal commas?" if layout.delimiter == "," else ""
        raise ValueError(
            f"row {number} has {len(row)} cells where the "
            f"{'header' if layout.header else 'usual row'} has {width}{hint}"
        )
    return number, row[:width]
