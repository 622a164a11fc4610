"""The table in a text: one block of numbers, under its header, without its summaries."""

import re
from dataclasses import dataclass, field

import numpy as np

from harness.parameters import Floats, Integers
from harness.tables.blocks import check_fit, find_block
from harness.tables.cells import TextColumn
from harness.tables.grid import Kind, TextGrid
from harness.tables.header import find_header
from harness.tables.options import Options
from harness.tables.rows import split_lines
from harness.tables.shape import Shape
from harness.tables.summaries import statistic_named, without_summaries

_MOST_LISTED = 5
_MATLAB_FACTOR = re.compile(rb"^ +1\.0e[+-]\d+ \*\r?$", re.MULTILINE)


@dataclass(eq=False)
class Table:
    """A name is empty if the file gives none. There is no `shape` if the file states the types."""

    names: list[str]
    columns: list[TextColumn | Floats]
    row_numbers: Integers
    notes: list[str] = field(default_factory=list)
    shape: Shape | None = None


def find_table(text: bytes, options: Options) -> Table:
    if _MATLAB_FACTOR.search(text, 0, 1000):
        raise ValueError("MATLAB printed its numbers over a common factor; use writematrix")
    grid = TextGrid(split_lines(text), options)
    block = find_block(grid)
    header, names = find_header(grid, block)
    if header >= block[-1]:
        raise ValueError("it has no rows of numbers")
    rows = without_summaries(grid, block[block > header])
    check_fit(grid, rows, header)
    width = grid.shape.width
    numbered = [f"x{j + 1}" for j in range(width)] if width > 1 else ["x"]
    return Table(
        names=(names + [""] * width)[:width] if names else numbered,
        columns=[grid.column(j, rows) for j in range(width)],
        row_numbers=rows + 1,
        notes=_passed_over(grid, rows, header) + ([] if names else ["no header"]),
        shape=grid.shape,
    )


def _passed_over(grid: TextGrid, rows: Integers, header: int) -> list[str]:
    is_text = grid.kinds >= Kind.TEXT
    is_text[rows] = False
    texts = np.setdiff1d(np.flatnonzero(is_text), header)
    below = texts[texts > (header if header >= 0 else rows[0])]
    kinds = np.bincount(grid.kinds[rows[0] : rows[-1]], minlength=len(Kind))
    counts = {
        "title": len(texts) - len(below),
        "empty": kinds[Kind.EMPTY],
        "comment": kinds[Kind.COMMENT],
        "more": len(below[_MOST_LISTED:]),
    }
    notes = [f"{n} {what} row{'s' if n > 1 else ''} passed over" for what, n in counts.items() if n]
    if statistic_named(grid.cells(rows[-1])[:1]):
        notes.append(f"{grid.named(rows[-1])} is taken as data")
    return notes + [f"{grid.named(index)} left out" for index in below[:_MOST_LISTED]]
