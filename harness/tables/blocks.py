"""The one block of rows that have numbers in the usual places."""

import re

import numpy as np

from harness.parameters import Integers
from harness.tables.cells import is_number, is_word
from harness.tables.grid import Grid, Kind
from harness.tables.options import Refusal
from harness.tables.rows import SPACES
from harness.tables.shape import COMMENT, bare_numbers

_MOST_LISTED = 4


def find_block(grid: Grid) -> Integers:
    """The indices of the block's rows. A second block is refused, unless they are to be pooled."""
    rows = np.flatnonzero(grid.kinds == Kind.NUMBERS)
    starts = [0]
    for place in (1 + np.flatnonzero(np.diff(rows) > 1)).tolist():
        if _ends_block(grid, rows[starts[-1] : place], rows[place:]):
            starts.append(place)
    runs = [run for run in np.split(rows, starts) if run.size and _is_table(grid, run)]
    blocks = [run[0] + np.flatnonzero(grid.kinds[run[0] : run[-1] + 1] > Kind.TEXT) for run in runs]
    if not blocks:
        raise ValueError("it has no rows of numbers")
    if len(blocks) == 1 or grid.options.pool_blocks:
        return np.concatenate(blocks)
    ways, skip_rows = {}, grid.options.skip_rows
    for block in blocks[:_MOST_LISTED]:
        last_row = _first_to_fit(grid, block[::-1]) + 1
        ways[f"for rows {block[0] + 1} to {last_row}"] = {
            "skip_rows": skip_rows,
            "last_row": last_row,
        }
        skip_rows = block[-1] + 1
    gap = np.arange(blocks[0][-1] + 1, blocks[1][0])
    parting = grid.named(gap[np.argmax(grid.kinds[gap] > Kind.EMPTY)])
    cause = f"{parting} parts the numbers into {len(blocks)} blocks"
    raise Refusal(f"{cause}, which only measure.pool_blocks would join", ways)


def _ends_block(grid: Grid, run: Integers, rest: Integers) -> bool:
    """Text ends a block. Empty rows and comments do so only where a new one seems to start."""
    gap = grid.kinds[run[-1] + 1 : rest[0]].tolist()
    has_title = Kind.TEXT in gap or (gap[0] == Kind.EMPTY and any(gap))
    is_gnuplot_index = grid.shape.delimiter == SPACES and gap.count(Kind.EMPTY) > 1
    headings = grid.line(max(run[0] - 1, 0)), grid.line(rest[0] - 1)
    lengths = {len(re.split(r"[\s,;|]+", heading.strip())) for heading in headings}
    has_like_comment = all(map(COMMENT.match, headings)) and len(lengths) == 1
    first = min(grid.shape.numeric, default=0)
    tops = [tuple(grid.cells(index)[first : first + 1]) for index in (*run[:3], *rest[:2])]
    starts_again = len(run) > 2 and len({*tops[:3]}) == 3 and tops[3:] == tops[:2]
    has_other_width = grid.widths[run[-1]] != grid.widths[rest[0]]
    return has_title or is_gnuplot_index or has_like_comment or starts_again or has_other_width


def _is_table(grid: Grid, run: Integers) -> bool:
    """Unlike figures in prose, a table has bare numbers, the usual shape, or one of its own."""
    if not grid.shape.numeric or sum(bare_numbers(grid.line(index)) for index in run[:2]) > 1:
        return True
    if any(grid.shape.fits(row) and any(map(is_number, row)) for row in map(grid.cells, run)):
        return True
    widths = [len(row) for row in map(grid.cells, run[:3]) if sum(map(is_number, row)) > 1]
    has_header = len(widths) == 2 and widths[0] - len(grid.cells(run[0] - 1)) in (0, 1)
    return len({*widths}) == 1 and (len(widths) == 3 or has_header)


def check_fit(grid: Grid, rows: Integers, has_header: bool) -> None:
    """Refuse a title or footer that touches the block, and a row whose numbers may have slipped."""
    shape, options = grid.shape, grid.options
    first, last = _first_to_fit(grid, rows), _first_to_fit(grid, rows[::-1])
    if first > rows[0] and options.header is None:
        ways = {f"to start at row {first + 1}": {"skip_rows": first}}
        raise Refusal(f"{grid.named(rows[0])} is unlike the rows below", ways)
    if last < rows[-1] and options.last_row != rows[-1] + 1:
        ways = {f"to end at row {last + 1}": {"last_row": last + 1}}
        raise Refusal(f"{grid.named(rows[rows > last][0])} is unlike the rows above", ways)
    for index in rows[grid.widths[rows] != shape.width]:
        row = grid.cells(index)
        if shape.overflows(row) or (shape.delimiter == SPACES and not shape.fits(row)):
            usual = "header" if has_header else "usual row"
            spaces = {"if runs of tabs part the cells": {"delimiter": "space"}}
            cause = f"row {index + 1} has {len(row)} cells where the {usual} has {shape.width}"
            raise Refusal(cause, spaces if shape.delimiter == "\t" else {})


def _first_to_fit(grid: Grid, rows: Integers) -> int:
    """The first of `rows` that has the usual shape, or starts as their middle one does."""
    middle = grid.cells(rows[len(rows) // 2])
    for index in rows:
        row = grid.cells(index)
        if grid.shape.fits(row) or (len(row), is_word(row[0])) == (len(middle), is_word(middle[0])):
            break
    return int(index)
