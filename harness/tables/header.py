"""The row that names a block's columns."""

import re

import numpy as np

from harness.parameters import Integers
from harness.tables.cells import is_word, plain
from harness.tables.grid import Kind, TextGrid
from harness.tables.options import Refusal
from harness.tables.rows import SPACES, cells_of
from harness.tables.shape import COMMENT

_MOST_ABOVE, _SAMPLE = 1000, 12
_NAME_AND_UNIT = re.compile(r"\S+(?:\s[(\[].*?[)\]])?")
_YEAR = re.compile(r"(18|19|20|21)\d\d")


def find_header(grid: TextGrid, rows: Integers) -> tuple[int, list[str]]:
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
    is_even = grid.widths[first] == grid.shape.width
    if index < first and is_even and _starts_with_names(grid, list(sample.values()), bool(names)):
        ways = {
            "for a header": {"skip_rows": first, "header": True},
            "to pass over it": {"skip_rows": first + 1},
            "for data": {"skip_rows": max(index, options.skip_rows), "header": bool(names)},
        }
        raise Refusal(f"{grid.named(first)} could be a header or data", ways)
    return index, names


def _names(grid: TextGrid, index: int, sample: dict[int, list[str]]) -> list[str]:
    """A row's cells if they are one name for each column, and otherwise none."""
    delimiter, width, numeric = grid.shape
    text, is_comment = COMMENT.subn("", grid.line(index))
    names = cells_of(text, delimiter)
    if width > 1 and '"' not in text and (delimiter == SPACES or (is_comment and not names[1:])):
        text = re.sub("[,;]", " ", text) if is_comment else text
        names = _NAME_AND_UNIT.findall(re.sub(r"^\s*\w+:\s", "", text))  # as in "Data: y x"
    if is_comment and names[:1] == [""] and len(names) > width:  # a tab follows the #
        names = names[1:]
    below = {row: cells for row, cells in sample.items() if row > index}
    if len(names) == width or is_comment or not below or not names:
        return names if len(names) == width else []
    if len(names) > width:  # the usual row may lack its last cells
        is_reached = delimiter != SPACES and grid.widths[min(below) :].max() >= len(names)
        return names[:width] if is_reached or not any(names[width:]) else []
    if len(names) == width - 1 and any(cells[width - 1] for cells in below.values()):
        return _one_short(grid, index, names, below)
    return names if len(names) > max(numeric, default=0) else []  # last columns of text need none


def _one_short(
    grid: TextGrid, index: int, names: list[str], below: dict[int, list[str]]
) -> list[str]:
    """Names may leave out a column of row names, or a last one of text, or be a title's words."""
    delimiter, width, numeric = grid.shape
    header, row = grid.line(index).rstrip(), grid.line(min(below)).rstrip()
    firsts = [cells[0] for cells in below.values()]
    corner = header[: row.find(firsts[0]) + len(firsts[0])]
    if corner.isspace() and len(header) == len(row):  # aligned, as R and pandas print
        return ["", *names]
    if 0 in numeric and len({*filter(str.isdecimal, firsts)}) < len(firsts):
        return names if width - 1 not in numeric else []
    if grid.kinds[index + 1 : min(below)].any():
        return []
    is_counted = firsts in ([str(start + k) for k in range(len(firsts))] for start in (0, 1))
    may_overflow = delimiter == SPACES and max(numeric, default=0) < width - 2  # as "red van"
    if row.startswith('"'):
        return ["", *names]
    if grid.options.header:
        return names if may_overflow and not is_counted else ["", *names]
    may_be_note = width - 1 not in numeric and plain(names[-1]) == plain(grid.options.label or "")
    if len(names) > 1 and (is_counted or 0 not in numeric) and not (may_overflow or may_be_note):
        return ["", *names]
    if len(names) == 1 or delimiter == SPACES:
        return []
    ways: dict[str, dict[str, int]] = {
        "if the first column holds row names": {"skip_rows": index, "header": True},
        "to name the columns x1, x2…": {"header": False},
    }
    raise Refusal(f"{grid.named(index)} has {len(names)} names for {width} columns", ways)


def _starts_with_names(grid: TextGrid, sample: list[list[str]], has_header: bool) -> bool:
    """Whether the first row has years, a word or a rising series where others have measurements."""
    first = [sample[0][j] for j in grid.shape.numeric]
    others = [row[j] for row in sample[1:] for j in grid.shape.numeric]
    if all(map(_YEAR.fullmatch, first)):
        return 2 * sum(bool(_YEAR.fullmatch(cell)) for cell in others) < len(others)
    if has_header:
        return False
    if not all(map(str.isdecimal, first)):
        return any(map(is_word, first))
    series, wholes = list(map(float, first)), sum(map(str.isdecimal, others))
    if series == list(range(len(series))):  # as pandas numbers the columns
        return len(series) > 2 or (len(series) == 2 and wholes < len(others))
    return len(series) > 2 and series == sorted({*series}) and wholes == 0 < len(others)
