"""The one block of rows that have numbers in the usual places."""

import re

import numpy as np

from harness.parameters import Integers
from harness.tables.cells import is_number
from harness.tables.grid import Kind, TextGrid
from harness.tables.options import Refusal
from harness.tables.rows import SPACES
from harness.tables.shape import bare_numbers

_MOST_LISTED = 4
_WORD = re.compile(r"\b[^\W\d]\w*")


def find_block(grid: TextGrid) -> Integers:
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
        last_row = block[-1] + 1
        keys = {"skip_rows": skip_rows, "last_row": last_row}
        ways[f"for rows {block[0] + 1} to {last_row}"] = keys
        skip_rows = last_row
    gap = np.arange(blocks[0][-1] + 1, blocks[1][0])
    parting = grid.named(gap[np.argmax(grid.kinds[gap] > Kind.EMPTY)])
    cause = f"{parting} parts the numbers into {len(blocks)} blocks"
    raise Refusal(f"{cause}, which only measure.pool_blocks would join", ways)


def _ends_block(grid: TextGrid, run: Integers, rest: Integers) -> bool:
    """Text ends a block. Empty rows and comments do so only where a new one seems to start."""
    gap = grid.kinds[run[-1] + 1 : rest[0]].tolist()
    return (
        Kind.TEXT in gap
        or (gap[0] == Kind.EMPTY and any(gap))
        or (grid.shape.delimiter == SPACES and gap.count(Kind.EMPTY) > 1)  # as gnuplot has it
        or grid.widths[run[-1]] != grid.widths[rest[0]]
        or (Kind.COMMENT in gap and _are_like_headings(grid, run[0] - 1, rest[0] - 1))
        or _starts_again(grid, run[:3], rest[:2])
    )


def _are_like_headings(grid: TextGrid, first: int, second: int) -> bool:
    """Whether two rows have the same words, or are comments with as many."""
    words = [sorted(_WORD.findall(grid.line(index))) for index in (first, second)]
    is_as_long = grid.kinds[first] == Kind.COMMENT and len(words[0]) == len(words[1])
    return first >= 0 and bool(words[1]) and (is_as_long or words[0] == words[1])


def _starts_again(grid: TextGrid, top: Integers, below: Integers) -> bool:
    """Whether one of the first two columns, which varies at the top, repeats its start below."""
    if len(top) < 3 or below[-1] != below[0] + 1:
        return False
    columns = zip(*(grid.cells(index)[:2] for index in (*top, *below)), strict=False)
    return any(len({*cells[:3]}) == 3 and cells[3:] == cells[:2] for cells in columns)


def _is_table(grid: TextGrid, run: Integers) -> bool:
    """Unlike figures in prose, a table has bare numbers, the usual shape, or one of its own."""
    if not grid.shape.numeric or sum(bare_numbers(grid.line(index)) for index in run[:2]) > 1:
        return True
    if any(map(grid.shape.holds, map(grid.cells, run))):
        return True
    widths = [len(row) for row in map(grid.cells, run[:3]) if sum(map(is_number, row)) > 1]
    has_header = len(widths) == 2 and widths[0] - len(grid.cells(run[0] - 1)) in (0, 1)
    return len({*widths}) == 1 and (len(widths) == 3 or has_header)


def check_fit(grid: TextGrid, rows: Integers, header: int) -> None:
    """Refuse a title or footer that touches the block, and a row whose numbers may have slipped."""
    shape, options = grid.shape, grid.options
    first, last = (
        next((index for index in order if shape.fits(grid.cells(index))), order[0])
        for order in (rows, rows[::-1])
    )
    first = first if options.header is None else rows[0]
    last = last if options.footer else rows[-1]
    for index in rows[(grid.widths[rows] != shape.width) & (first <= rows) & (rows <= last)]:
        row = grid.cells(index)
        if shape.overflows(row) or (shape.delimiter == SPACES and not shape.fits(row)):
            usual = "header" if header >= 0 else "usual row"
            spaces = {"if runs of tabs part the cells": {"delimiter": "space"}}
            cause = f"row {index + 1} has {len(row)} cells where the {usual} has {shape.width}"
            raise Refusal(cause, spaces if shape.delimiter == "\t" else {})
    if first > rows[0]:
        as_data = {
            "skip_rows": max(header, options.skip_rows),
            "header": header >= options.skip_rows,
        }
        ways = {f"to start at row {first + 1}": {"skip_rows": first}, "if it is data": as_data}
        raise Refusal(f"{grid.named(rows[0])} is unlike the rows below", ways)
    if last < rows[-1]:
        ways = {
            f"to end at row {last + 1}": {"last_row": last + 1},
            "if it is data": {"footer": False},
        }
        raise Refusal(f"{grid.named(rows[rows > last][0])} is unlike the rows above", ways)
