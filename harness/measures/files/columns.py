"""The names of a table's columns, and which of them make up x.

- Row names: an unnamed first column, as pandas and R write it, or `Unnamed: 0`: they are no part
  of x.
- Whole numbers named `id`, `index`, `sample_id`, `PassengerId` or the like: they are no part of
  x.
- Another column that counts four or more rows from 0 or 1, beside other features: it is refused,
  naming `columns`.
- Two columns of one name: they are refused, and go by `column 2`, `column 4`.
- Text, dates, percentages or currency: they are no part of x, and an error if named.
- `true` and `false`: 1 and 0.
- A column of words: if named, two words are 0 and 1 in alphabetical order. A classifier's labels
  may have up to 1,000.
- An empty or absent cell, `NA`, `NaN`, `null`, `-`, `?`, or an error such as `#DIV/0!`: it is
  missing.
- A customary sentinel, such as ±99, ±999.9, −9999, −32768 or ±1e30: it is refused, naming
  `missing_values`, if it lies beyond the column's other values by more than their range, or is
  negative where they are not. This holds for Parquet and npy too.
- Any other cell that is no finite number: an error names its column and its row.
"""

import difflib
import re
from collections import Counter
from itertools import islice

import numpy as np

from harness.parameters import Floats
from harness.tables.cells import MISSING, SPOILT, TextColumn, is_number, plain, tidy
from harness.tables.options import Options, Refusal
from harness.tables.table import Table

MAX_WORDS = 1000

_ROW_NAMES = re.compile(r"unnamed: 0(\.\d+)*|row\.?names")
_ID = re.compile(
    r"(?i:(.*[\W_])?id|id[\W_].*|index|idx|n[or]\.|row[\W_]?(index|number))|.*[a-z]I[dD]"
)
_TRUTH = ["false", "true"]
_SAMPLE = 100
_LEAST_COUNTED = 4
"""In fewer rows, 1, 2, 3 is as likely a measurement as a count."""


class Columns:
    """A column goes by its place, counted from 0."""

    def __init__(self, table: Table, options: Options) -> None:
        self.table, self.options = table, options
        self._numeric = set(table.shape.numeric if table.shape else ())
        counts = Counter(table.names)
        self.names = [
            name if name and counts[name] == 1 else f"column {j + 1}"
            for j, name in enumerate(table.names)
        ]
        kinds = {j: self._kind(j) for j in range(len(self.names))}
        self.left_out = {j: kind for j, kind in kinds.items() if kind != "numbers"}
        """Those that are no part of x unless they are named, each with the reason."""

    def find(self, wanted: str) -> int:
        """By its name in any letter case, or as x1, x2… after any row names."""
        if wanted in self.names:
            return self.names.index(wanted)
        header = list(map(plain, self.table.names))
        places = [j for j, name in enumerate(header) if name == plain(wanted)]
        if not places and not any(re.fullmatch(r"x\d+", name) for name in header):
            counted = [j for j in range(len(header)) if not self._holds_row_names(j)]
            places = [j for k, j in enumerate(counted, 1) if f"x{k}" == plain(wanted)]
        if len(places) == 1:
            return places[0]
        if places:
            listed = " or ".join(repr(self.names[j]) for j in places)
            raise ValueError(f"two columns are named {wanted!r}; say {listed}")
        nearest = difflib.get_close_matches(wanted, self.names, n=1)
        hint = f"did you mean {nearest[0]!r}?" if nearest else self._contents()
        raise ValueError(f"it has no column {wanted!r}; {hint}")

    def features(self, label: int | None) -> list[int]:
        """The columns of x, where the user names none."""
        places = [j for j in range(len(self.names)) if j != label and j not in self.left_out]
        names = tuple(self.names[j] for j in places)
        if not places:
            raise self._no_features(label)
        counters = [self.names[j] for j in places if len(places) > 1 and self._counts_rows(j)]
        if counters:
            others = tuple(name for name in names if name not in counters) or names[:1]
            ways = {"to leave it out": {"columns": others}, "to use it": {"columns": names}}
            raise Refusal(f"the column {counters[0]} only counts the rows", ways)
        for j in places:
            if self.table.names[j] not in ("", self.names[j]):
                ways = {"to use every numeric column": {"columns": names}}
                raise Refusal(f"two columns are named {self.table.names[j]!r}", ways)
        return places

    def words(self, j: int) -> list[str]:
        """A column's distinct words in order, if it holds nothing else and could name classes."""
        column = self.table.columns[j]
        if not isinstance(column, TextColumn) or is_number(column[0]):
            return []
        words: set[str] = set()
        for chunk in column.cells.chunks:
            words |= {plain(tidy(cell)) for cell in chunk.unique().to_pylist()}
            words -= {*MISSING, *self.gaps(j)}
            are_names = all(any(map(str.isalpha, word)) and not is_number(word) for word in words)
            if len(words) > MAX_WORDS or not are_names:
                return []
        return _TRUTH if words and words <= {*_TRUTH} else sorted(words)

    def gaps(self, j: int) -> list[float | str]:
        """The `missing_values` of a column."""
        gaps = self.options.gaps()
        return [mark for name, mark in gaps if name is None or self.find(name) == j]

    def place(self, j: int, index: int) -> str:
        return f"row {self.table.row_numbers[index]}, column {self.names[j]}"

    def _holds_row_names(self, j: int) -> bool:
        name = self.table.names[j]
        return bool(_ROW_NAMES.fullmatch(plain(name))) if name else not any(self.table.names[:j])

    def _kind(self, j: int) -> str:
        column = self.table.columns[j]
        if self._holds_row_names(j):
            return "row names"
        if isinstance(column, TextColumn) and not (
            j in self._numeric and any(column.matches(r"\d"))
        ):
            gaps = {*MISSING, *self.gaps(j)}
            filled = (cell for _, cell in column.matches(".") if cell.casefold() not in gaps)
            sample = list(islice(filled, _SAMPLE))
            if not sample:
                return "empty"
            # A spoilt number is a fault among numbers.
            numbers = sum(bool(is_number(cell) or SPOILT.fullmatch(cell)) for cell in sample)
            is_numeric = 2 * numbers >= len(sample) and any(map(is_number, sample))
            if self.table.shape is None or not (is_numeric or self.words(j) == _TRUTH):
                return "text"
        is_id = _ID.fullmatch(self.table.names[j]) and _is_whole(self._sampled(j, slice(None)))
        return "an id" if is_id else "numbers"

    def _counts_rows(self, j: int) -> bool:
        count = len(self.table.row_numbers)
        first = self._sampled(j, slice(1))[0]
        if count < _LEAST_COUNTED or first not in (0, 1):
            return False
        stops = (min(count, _SAMPLE), count)  # most columns fail on the first
        return all(np.array_equal(self._sampled(j, slice(n)), first + np.arange(n)) for n in stops)

    def _sampled(self, j: int, rows: slice) -> Floats:
        """Some values of a column, before the other columns have a say in its decimal mark."""
        column = self.table.columns[j]
        if not isinstance(column, TextColumn):
            return column[rows].astype(float)
        part = TextColumn(column.cells[rows])
        values = part.values(self.options.decimal or ".")
        return values if np.isfinite(values).all() else part.values(part.mark or ".")

    def _contents(self) -> str:
        listed = ", ".join(map(repr, self.names[:20]))
        notes = "; ".join([f"its columns are {listed}", *self.table.notes])
        return notes.replace("no header", "no row has one name for each (see measure.header)")

    def _no_features(self, label: int | None) -> Refusal:
        others = {j: kind for j, kind in self.left_out.items() if j != label}
        texts = [j for j, kind in others.items() if kind == "text"]
        why = self._contents()
        if texts:
            why = f"{self.place(texts[0], 0)}: {self.table.columns[texts[0]][0]!r} is not a number"
        ids = [self.names[j] for j, kind in others.items() if kind == "an id"]
        besides = "" if label is None else f" besides {self.names[label]}"
        ways = {f"to use {name}": {"columns": (name,)} for name in ids}
        return Refusal(f"it has no numeric column{besides} ({why})", ways)


def _is_whole(values: Floats) -> bool:
    return not np.any(values[np.isfinite(values)] % 1)
