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
from harness.tables.shape import COMMENT, find_shape

MAX_ENTRIES = 2**28
_MOST_SHOWN = 30
_ONLY_FIGURES = re.compile(r"(?=.*\d[\s,;|.]\d)[-+\d\s,;|.eE\"]+")

Kind = IntEnum("Kind", "EMPTY COMMENT TEXT LABEL NUMBERS", start=0)
"""A label is text beside empty places: a row without values in a block, and a title outside."""


def check_entries(entries: int) -> None:
    if not 0 < entries <= MAX_ENTRIES:
        raise ValueError(f"it has {entries:,} entries, and may have from 1 to {MAX_ENTRIES:,}")


class TextGrid:
    """Rows go by their index in the file. Those that the options leave out count as empty."""

    def __init__(self, lines: pa.Array, options: Options) -> None:
        self.lines, self.options, self.shape = lines, options, find_shape(lines, options)
        self._gaps = {mark for _, mark in options.gaps() if isinstance(mark, str)}
        delimiter, width, numeric = self.shape
        inside = lines[options.skip_rows : options.last_row]
        if options.skip_rows:
            inside = pa.concat_arrays([pa.repeat("\n", options.skip_rows), inside])
        check_entries(len(inside) * width)
        even, odd = parse(inside, delimiter, width)
        rows = [split(self.line(index), delimiter) for index in odd]
        fitted = [[row[j] if j < len(row) else "" for row in rows] for j in range(width)]
        self._table = pa.concat_tables([even, pa.table(fitted, schema=even.schema)])
        order = np.append(np.delete(np.arange(len(inside)), odd), odd)
        self._places = np.argsort(order, stable=True)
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
            self.kinds[index] = self._kind(index)

    def line(self, index: int) -> str:
        return self.lines[index].as_py().rstrip("\r\n")

    def cells(self, index: int) -> list[str]:
        return cells_of(self.line(index), self.shape.delimiter)

    def column(self, j: int, rows: Integers) -> TextColumn:
        places = self._places[rows]
        if np.all(np.diff(places) == 1):
            return TextColumn(self._table[j][places[0] : places[-1] + 1])
        return TextColumn(self._table[j].take(places))

    def named(self, index: int) -> str:
        """A row's number and its first words."""
        cells = list(filter(None, self.cells(index))) or ["empty"]
        text = " ".join([cells[0], *takewhile(is_word, cells[1:])])
        return f"row {index + 1} ({text[:_MOST_SHOWN]}{'…' if text[_MOST_SHOWN:] else ''})"

    def _kind(self, index: int) -> Kind:
        shape, line = self.shape, self.line(index)
        cells = cells_of(line, shape.delimiter)
        row = ["NA" if plain(cell) in self._gaps else cell for cell in cells]
        if line != '""' and not "".join(row).strip(",;| \x1a"):  # pandas writes a lone gap as ""
            return Kind.EMPTY
        fits = shape.fits(row)
        is_name = 0 not in shape.numeric and fits and not re.match(r"\s*#+\s", line)
        if COMMENT.match(line) and not is_name and row[0].lower() not in MISSING:
            return Kind.COMMENT  # but #12, % fat and #N/A are cells
        pieces = line.replace('"', "").split("\n")
        if pieces[1:] and sum(shape.holds(cells_of(each, shape.delimiter)) for each in pieces) > 1:
            raise ValueError(f"a quote in row {index + 1} runs on over other rows; delete it")
        numbers, words = sum(map(is_number, row)), sum(map(is_word, row))
        if fits and words and not numbers and not any(row[j] for j in shape.numeric):
            return Kind.LABEL
        if fits or not shape.numeric or _ONLY_FIGURES.fullmatch(line):
            return Kind.NUMBERS
        # A faulty row is no text: it has the usual width, start or end, or is half numbers.
        has_usual_part = shape.fits(row[: shape.width]) or shape.fits(row[-shape.width :])
        is_faulty = len(row) == shape.width or has_usual_part or numbers >= words
        return Kind.NUMBERS if numbers and is_faulty else Kind.TEXT
