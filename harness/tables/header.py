"""The row that names a block's columns."""

import re

import numpy as np

from harness.parameters import Integers
from harness.tables.cells import is_word, plain
from harness.tables.grid import Grid, Kind
from harness.tables.options import Refusal
from harness.tables.rows import SPACES, cells_of
from harness.tables.shape import COMMENT

_MOST_ABOVE, _SAMPLE = 1000, 12
_NAME_AND_UNIT = re.compile(r"[^\s,;]+(?:\s[(\[].*?[)\]])?")
_YEAR = re.compile(r"(18|19|20|21)\d\d")


def find_header(grid: Grid, rows: Integers) -> tuple[int, list[str]]:
    """The header's index and its names, with an empty one for row names; or -1 and none.

    It is the nearest row with a name for each column, unless that is a comment or a row of units,
    or another has the names that are asked for. For those, a skipped row or one of numbers will do.
    """
    options, first = grid.options, rows[0]
    if options.header is False:
        return -1, []
    sample = {index: grid.cells(index) + [""] * grid.shape.width for index in rows[:_SAMPLE]}
    if options.header or not grid.shape.numeric:
        index = int(np.argmax(grid.kinds > (Kind.EMPTY if options.header else Kind.COMMENT)))
        return index, _names(grid, index, sample) or grid.cells(index)
    wanted = {plain(name) for name in (options.label, *(options.columns or ())) if name}
    candidates = []
    for index in range(max(first - _MOST_ABOVE, 0), first + 1):
        names = _names(grid, index, sample)
        found = len(wanted & {*map(plain, names)})
        is_named = index < first and any(map(is_word, names))
        is_numbered = len(names) > 1 and names == ["", *map(str, range(len(names) - 1))]  # pandas
        is_inside = index >= options.skip_rows
        if found or (is_inside and (is_named or is_numbered)):
            units = sum(not names[j][:1].isalnum() for j in grid.shape.numeric if j or names[0])
            is_plain = not COMMENT.match(grid.line(index))
            candidates.append(((is_inside, found, is_plain, -units), index, names))
    _, index, names = max(candidates) if candidates else ((), -1, [])
    if index < first and _starts_with_names(grid, list(sample.values()), bool(names)):
        ways = {
            "for a header": {"skip_rows": first, "header": True},
            "to pass over it": {"skip_rows": first + 1},
            "for data": {"skip_rows": max(index, options.skip_rows), "header": bool(names)},
        }
        raise Refusal(f"{grid.named(first)} could be a header or data", ways)
    return index, names


def _names(grid: Grid, index: int, sample: dict[int, list[str]]) -> list[str]:
    """A row's cells if they are one name for each column, and otherwise none."""
    delimiter, width, numeric = grid.shape
    text, is_comment = COMMENT.subn("", grid.line(index))
    names = cells_of(text, delimiter)
    if width > 1 and '"' not in text and (delimiter == SPACES or (is_comment and not names[1:])):
        names = _NAME_AND_UNIT.findall(re.sub(r"^\s*\w+:\s", "", text))  # as in "Data: y x"
    if len(names) == width:
        return names
    below = {row: cells for row, cells in sample.items() if row > index}
    if is_comment or not below or not names:
        return []
    if len(names) > width:  # the usual row may lack its last cells
        is_reached = delimiter != SPACES and grid.widths[min(below) :].max() >= len(names)
        return names[:width] if is_reached or not any(names[width:]) else []
    firsts = [cells[0] for cells in below.values()]
    could_name_rows = 0 not in numeric or len({*filter(str.isdecimal, firsts)}) == len(firsts)
    is_one_short = len(names) == width - 1 and any(cells[width - 1] for cells in below.values())
    if is_one_short and could_name_rows:
        return ["", *names] if _has_row_names(grid, index, min(below), firsts) else []
    return names if len(names) > max(numeric, default=0) else []  # last columns of text need none


def _has_row_names(grid: Grid, index: int, below: int, firsts: list[str]) -> bool:
    """Between spaces, a row that is one name short may be a title, or head a text of two words."""
    delimiter, width, numeric = grid.shape
    header, row = grid.line(index).rstrip(), grid.line(below).rstrip()
    if header.startswith(" ") and not row.startswith(" ") and len(header) == len(row):
        return True  # aligned, as R and pandas print
    if grid.kinds[index + 1 : below].any():
        return False
    if delimiter != SPACES or row.startswith('"') or grid.options.header:
        return True
    counts = [[str(start + k) for k in range(len(firsts))] for start in (0, 1)]
    return (0 not in numeric or firsts in counts) and max(numeric, default=0) >= width - 2


def _starts_with_names(grid: Grid, sample: list[list[str]], has_header: bool) -> bool:
    """Whether the first row has years, a word or 0, 1, 2… where the others have measurements."""
    first = [sample[0][j] for j in grid.shape.numeric]
    others = [row[j] for row in sample[1:] for j in grid.shape.numeric]
    if all(map(_YEAR.fullmatch, first)):
        return bool(others) and not any(map(_YEAR.fullmatch, others))
    is_counted = len(first) > 1 and first == list(map(str, range(len(first))))
    is_unlike = is_counted and (len(first) > 2 or not all(map(str.isdecimal, others)))
    return not has_header and (is_unlike or any(map(is_word, first)))
