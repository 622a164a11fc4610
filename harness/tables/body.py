"""The rows below a header as columns of text, without units, totals and footers."""

import re
from array import array
from collections.abc import Sequence
from itertools import islice, zip_longest

from harness.tables.cells import TextColumn, is_number, is_word, tidy
from harness.tables.layout import Layout
from harness.tables.rows import SPACES, Rows

_BLOCK_CELLS = 2**13
_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|totale|sum|summe|gesamt|somme|suma)|zwischensumme"
    r"|mean|average|avg|median|std|sd|mittelwert|moyenne",
    re.IGNORECASE,
)


def read_columns(layout: Layout) -> tuple[list[tuple[str, TextColumn]], Sequence[int]]:
    """Each column with its name, which may be empty, and each row's number in the file."""
    if not layout.above and layout.sample == [[]]:
        raise ValueError("it is empty")
    counted = [str(j) for j in range(layout.width)]
    if not layout.header and layout.sample[0] == counted != ["0"] and "." in str(layout.sample):
        raise ValueError(
            "its first row (0, 1, …) could be a header or data; "
            "set measure.skip_rows to leave it out, or give the columns names"
        )
    header = layout.header or ([f"x{j + 1}" for j in range(layout.width)] if counted[1:] else ["x"])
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
    """A total or a line of text is left out at the end of the table, and is data within it."""
    held: list[tuple[int, list[str]]] = []
    labels, left_out, has_begun = set(), [], False
    for number, row in layout.body():
        is_plain = has_begun and row[0][-1:].isdigit() and row[0][:1] in "0123456789- "
        if not is_plain:
            cells = list(map(tidy, row))
            label = next(filter(None, cells), "").rstrip(":")
            is_summary = _SUMMARY.fullmatch(label) and label not in labels
            has_number = any(is_number(cells[j]) for j in layout.numeric if j < len(cells))
            is_text = not has_number and layout.width > 1 and is_word(label)
            is_units = not (has_begun or has_number) and layout.numeric and layout.names(cells)
            if (
                (is_units and (len(layout.numeric) > 1 or label[:1] in "(["))
                or (is_summary and label.lower().startswith(("sub", "zwischen")))
                or (layout.header and layout.numeric and cells == header)
            ):
                left_out.append((number, row))
                continue
            if is_summary or (is_text and (len(row) < len(header) or 0 in layout.numeric)):
                held.append((number, row))
                continue
        has_begun = True
        if held:
            for earlier, cells in held:
                if _SUMMARY.fullmatch(label := _label(cells)) and label not in labels:
                    labels.add(label)
                    layout.notes.append(f"row {earlier} ({label}) is taken as data")
                yield earlier, _fitted(earlier, cells, len(header), layout)
            held.clear()
        yield number, row if len(row) == len(header) else _fitted(number, row, len(header), layout)
    if left_out := left_out + held:
        listed = ", ".join(f"{number} ({_label(row)[:20]})" for number, row in left_out[:5])
        more = f" and {len(left_out) - 5} more" * (len(left_out) > 5)
        layout.notes.append(f"row{'s' * (len(left_out) > 1)} {listed}{more} left out")


def _label(row: list[str]) -> str:
    return next(filter(None, map(tidy, row)), "").rstrip(":")


def _fitted(number: int, row: list[str], width: int, layout: Layout) -> list[str]:
    """Refuse a row of another width, if a number in it may have moved to another column."""
    if layout.delimiter == SPACES:
        row = row[: row.index("#")] if "#" in row else row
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
    return row[:width]
