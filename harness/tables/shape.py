"""The usual row of a file: its delimiter, its width, and the places of its numbers."""

import re
from collections import Counter
from itertools import filterfalse, pairwise, takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from harness.tables.cells import SPOILT, is_number, is_word, value
from harness.tables.options import Options, Refusal
from harness.tables.rows import SPACES, cells_of

DELIMITERS = ("\t", ";", "|", ",", SPACES)
COMMENT = re.compile(r"^\s*(#+|%+|//) *")
_SAMPLE_ROWS, _SAMPLE_BYTES = 150, 20_000


class Shape(NamedTuple):
    delimiter: str
    width: int
    numeric: list[int]

    def fits(self, row: list[str]) -> bool:
        """Whether a row reaches the usual places, and has no label or run of words there."""
        if not self.numeric or len(row) <= self.numeric[-1]:
            return False
        cells = [row[j] for j in self.numeric]
        words = [cell for cell in cells if is_word(cell) and not SPOILT.fullmatch(cell)]
        is_mostly = cells[0] not in words and sum(map(is_number, cells)) > len(words)
        return (not words or is_mostly) and not self.overflows(row)

    def holds(self, row: list[str]) -> bool:
        """Whether a row fits, and not just by lacking every value."""
        return self.fits(row) and any(map(is_number, row))

    def overflows(self, row: list[str]) -> bool:
        """Whether a row goes on past the usual width, and not just with a note."""
        beyond = list(takewhile(lambda cell: cell != "#", row[self.width :]))
        if self.width - 1 in self.numeric:
            return any(beyond if self.delimiter == SPACES else map(is_number, beyond))
        return any(beyond) and not is_word(row[self.width - 1])


def bare_numbers(text: str) -> int:
    """How many numbers a text has between any delimiters, if it has nothing else."""
    pieces = re.split(r"[,;|\s]+", text.replace('"', "").strip(",;| \t"))
    return len(pieces) if all(map(is_number, pieces)) else 0


def find_shape(lines: pa.Array, options: Options) -> Shape:
    """The shape of rows from all over the file, under the delimiter that explains them best."""
    inside = lines[options.skip_rows : options.last_row]
    count = np.clip(_SAMPLE_BYTES * len(inside) // (inside.nbytes + 1), 8, _SAMPLE_ROWS)
    spread = np.linspace(0, len(inside) - 1, min(count, len(inside)), dtype=int)
    sample = [line.strip("\r\n") for line in inside.take(spread).to_pylist() if line.strip()]
    if not sample:
        raise ValueError("it is empty below skip_rows" if options.skip_rows else "it is empty")
    uncommented = list(filterfalse(_is_remark, sample))
    sample = uncommented if uncommented[1:] else sample
    # A header outside the rows that are asked for still shows the file's delimiter.
    pairs = _names_and_next(lines[:_SAMPLE_ROWS])
    if options.skip_rows:
        pairs += _names_and_next(inside[:_SAMPLE_ROWS])
    shapes = [_shape(sample, delimiter) for delimiter in options.delimiter or DELIMITERS]
    shape = max(shapes, key=lambda shape: _evidence(shape, sample, pairs))
    if options.delimiter or shape.delimiter != "," or _has_header(shape, pairs):
        return shape
    rows = [line.strip() for line in sample if shape.fits(cells_of(line, ","))]
    marks = options.decimal or ".,"
    if not rows or not all(any(np.isfinite(value(row, mark)) for mark in marks) for row in rows):
        return shape
    if options.decimal:
        return shapes[0]
    ways = {
        "for two columns": {"delimiter": "comma"},
        "if these are decimal commas": {"decimal": "comma"},
        "if they mark thousands": {"decimal": "point"},
    }
    raise Refusal(f"{rows[0]} could be two columns, or one with decimal commas", ways)


def _shape(sample: list[str], delimiter: str) -> Shape:
    """The width that holds the most numbers, and the places where words do not outnumber them."""
    rows = [cells_of(line, delimiter) for line in sample]
    numbers: Counter[int] = Counter()
    for row in rows:
        numbers[len(row)] += sum(map(is_number, row))
    width = max(numbers, key=lambda width: (numbers[width], width))
    usual = [row for row in rows if len(row) == width and any(map(is_number, row))]
    numeric = [
        j
        for j, column in enumerate(zip(*usual, strict=True))
        if sum(map(is_number, column)) >= max(1, sum(map(is_word, column)))
    ]
    return Shape(delimiter, width, numeric)


def _evidence(shape: Shape, sample: list[str], pairs: list[tuple[str, str]]) -> tuple[int, ...]:
    """For a delimiter, the weightiest first. A wrong one leaves numbers run together, as in 5;1."""
    rows = list(filter(shape.holds, (cells_of(line, shape.delimiter) for line in sample)))
    is_usual = 2 * len(rows) > sum(any(map(str.isdigit, line)) for line in sample)
    is_wide = bool(rows) and shape.width > 1
    has_header = is_wide and _has_header(shape, pairs)
    is_clean = bool(rows) and not any(map(bare_numbers, filter(is_word, rows[0])))
    digits = sum(len(row[j]) for row in rows for j in shape.numeric)
    return is_usual, has_header, is_clean, is_wide, shape.delimiter != SPACES, digits, shape.width


def _has_header(shape: Shape, pairs: list[tuple[str, str]]) -> bool:
    rows = ([cells_of(line, shape.delimiter) for line in pair] for pair in pairs)
    return any(
        len(above) == shape.width and not any(map(is_number, above)) and shape.fits(row)
        for above, row in rows
    )


def _names_and_next(lines: pa.Array) -> list[tuple[str, str]]:
    """Each line that could be a header, with the next. Of comments, only the top's last could."""
    texts = [line for line in lines.to_pylist() if re.search(r"\w", line)]
    comments = [COMMENT.sub("", line) for line in takewhile(_is_remark, texts)]
    pairs = pairwise([*comments[-1:], *filterfalse(_is_remark, texts)])
    return [(line, below) for line, below in pairs if not re.search(r"\d[.,]\d", line)]


def _is_remark(line: str) -> bool:
    """A comment, unless it starts as a colour such as #12ab9f does."""
    return bool(COMMENT.match(line)) and not re.match(r"#\d*[a-z]", line, re.IGNORECASE)
