"""A file's lines, each with its cells and its kind."""

import re
from enum import IntEnum
from itertools import takewhile

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from harness.parameters import Integers
from harness.tables.cells import MISSING, TextColumn, is_number, is_word, plain
from harness.tables.options import Options
from harness.tables.rows import cells_of, parse, split
from harness.tables.shape import COMMENT, bare_numbers, find_shape

MAX_ENTRIES = 2**28
_MOST_SHOWN = 30

Kind = IntEnum("Kind", "EMPTY COMMENT TEXT LABEL NUMBERS", start=0)
"""A label is text beside empty places: a row without values in a block, and a title outside."""


def check_entries(entries: int) -> None:
    if not 0 < entries <= MAX_ENTRIES:
        raise ValueError(f"it has {entries:,} entries, and may have from 1 to {MAX_ENTRIES:,}")


class Grid:
    """Rows go by their index in the file. Those that the options leave out count as empty."""

    def __init__(self, lines: pa.Array, options: Options) -> None:
        self.lines, self.options, self.shape = lines, options, find_shape(lines, options)
        delimiter, width, numeric = self.shape
        inside = lines[options.skip_rows : options.last_row]
        if options.skip_rows:
            inside = pa.concat_arrays([pa.repeat("\n", options.skip_rows), inside])
        check_entries(len(inside) * width)
        even, odd = parse(inside, delimiter, width)
        rows = [split(self.line(index), delimiter) for index in odd]
        fitted = [[row[j] if j < len(row) else "" for row in rows] for j in range(width)]
        self._table = pa.concat_tables([even, pa.table(fitted, schema=even.schema)])
        self._places = np.argsort(
            np.append(np.delete(np.arange(len(inside)), odd), odd), stable=True
        )
        self.widths = np.full(len(inside), width)
        self.widths[odd] = list(map(len, rows))

        # Only the lines that do not start as the usual row does are looked at singly.
        first = TextColumn(self._table[min(numeric, default=0)])
        self.is_odd = ~np.isfinite(first.values(first.mark or "."))[self._places]
        self.is_odd[odd] = True
        if 0 not in numeric:
            self.is_odd |= np.asarray(pc.match_substring_regex(inside, COMMENT.pattern))
        self.kinds = np.int8(Kind.NUMBERS) * (pc.binary_length(inside).to_numpy() > 1)
        for index in np.flatnonzero(self.is_odd & (self.kinds > 0)).tolist():
            self.kinds[index] = self._kind(self.line(index))

    def line(self, index: int) -> str:
        return self.lines[index].as_py().rstrip("\r\n")

    def cells(self, index: int) -> list[str]:
        return cells_of(self.line(index), self.shape.delimiter)

    def column(self, j: int, rows: Integers) -> TextColumn:
        places = self._places[rows]
        is_span = np.all(np.diff(places) == 1)
        return TextColumn(
            self._table[j][places[0] : places[-1] + 1] if is_span else self._table[j].take(places)
        )

    def named(self, index: int) -> str:
        """A row's number and its first words."""
        cells = list(filter(None, self.cells(index))) or ["empty"]
        text = " ".join([cells[0], *takewhile(is_word, cells[1:])])
        return f"row {index + 1} ({text[:_MOST_SHOWN]}{'…' if text[_MOST_SHOWN:] else ''})"

    def _kind(self, line: str) -> Kind:
        shape, gaps = self.shape, {plain(str(gap)) for gap in self.options.missing_values or ()}
        row = ["NA" if plain(cell) in gaps else cell for cell in cells_of(line, shape.delimiter)]
        if line != '""' and not "".join(row).strip(",;| \x1a"):  # pandas writes a lone gap as ""
            return Kind.EMPTY
        is_name = re.match(r"#\w", line) and 0 not in shape.numeric and shape.fits(row)  # as #12
        if COMMENT.match(line) and not is_name and row[0].lower() not in MISSING:
            return Kind.COMMENT
        numbers = sum(map(is_number, row))
        if shape.fits(row) or not shape.numeric:
            is_label = shape.numeric and any(row) and not any(row[j] for j in shape.numeric)
            return Kind.LABEL if is_label and not numbers else Kind.NUMBERS
        # A faulty row has a number for each word that the usual row has no place for.
        spare_words = sum(map(is_word, row)) - (shape.width - len(shape.numeric))
        is_faulty = numbers > 0 and (len(row) == shape.width or numbers >= spare_words)
        return Kind.NUMBERS if is_faulty or bare_numbers(line) else Kind.TEXT
