"""Where a file's table lies: its delimiter, its header, and the first row of its body."""

import re
from array import array
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path

from harness.tables.cells import MISSING, is_number, is_word, plain, tidy
from harness.tables.rows import SPACES, Rows, read_text, read_workbook, split_text

DELIMITERS = ("\t", ";", "|", ",", SPACES)
_REMARK = re.compile(r"#(?![0-9]*[a-z])", re.IGNORECASE)
_TOP_ROWS, _TOP_CHARACTERS = 1000, 100_000
# In a table with one column of numbers, a bad first value would otherwise pass for its name.
_SPOILT_NUMBER = re.compile(
    r"(^|\s)[-+]?\d*[.,]\d+|^[\W\d]+$|^[-+]?\d[\d.,]*[^\W\d][\d.,]*$|^[-+]?[OoIl]\d*[.,]\d+$"
)


@dataclass(frozen=True)
class Options:
    """What settles a file that could be read in two ways."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_rows: int = 0
    sheet: str | None = None


@dataclass
class Layout:
    """The table in some rows. `wanted` names, in any letter case, help to find its header."""

    rows: Rows
    delimiter: str
    wanted: Collection[str]
    skip_rows: int
    is_quoted: bool = False
    """Whether rows start with a quote, as R's row names do."""
    ends_in_line_break: bool = True
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.empty = array("I")
        self.rows = _filled(islice(self.rows, self.skip_rows, None), self.empty)
        self._top, size = [], 0
        for number, row in islice(self.rows, _TOP_ROWS):
            self._top.append((number, row))
            if (size := size + len(row) + sum(map(len, row))) > _TOP_CHARACTERS and self._top[10:]:
                break
        top = [_trimmed(row) for _, row in self._top]
        patterns = [tuple(j for j, cell in enumerate(row) if is_number(cell)) for row in top]
        bare = [p for p, row in zip(patterns, top, strict=True) if p and not _REMARK.match(row[0])]
        usual = Counter(bare or filter(None, patterns)).most_common(1)
        self.numeric: tuple[int, ...] = usual[0][0] if usual else ()
        """The columns in which the usual row has numbers."""
        data = [
            i for i, p in enumerate(patterns) if p == self.numeric and not self._is_comment(top[i])
        ]
        # Prose may have numbers in the same places; but it is longer, and names follow it.
        widest = max((len(top[i]) for i in data[len(data) // 2 :]), default=0)
        usual_row = next((i for i in data if len(top[i]) <= widest), 0)
        if usual_row and self.names(top[usual_row - 1]):
            data = data[data.index(usual_row) :]
        self.sample = [top[i] for i in data] or [[]]
        self.width = max(map(len, self.sample))
        self.header: list[str] | None = None
        first = data[0] if data else len(top)
        self._start = self._find_start(top, first)
        between = [row for row in top[self._start : first] if not self._is_comment(row)]
        self._is_headed = bool(self.header and top[self._start - 1][1:]) and all(
            len(row) >= min(map(len, self.sample)) for row in [self.header or [], *between]
        )
        self.above = [row for row in top[: self._start] if not self._is_comment(row)]
        """The titles, and the header unless it is a comment."""

    def body(self) -> Rows:
        """The rows below the header, but for empty ones and comments. They can be read once."""
        for number, row in chain(self._top[self._start :], self.rows):
            if "#" not in row[0] or not self._is_comment(_trimmed(row)):
                yield number, row

    def names(self, row: list[str]) -> int:
        """How many of the numeric columns the row could name, or 0 if it looks like data."""
        own = [row[j] for j in self.numeric if j < len(row)] if self.numeric else row
        words = {cell for cell in own if is_word(cell)}
        if len(self.numeric) == 1 and any(map(_SPOILT_NUMBER.search, words)):
            return 0
        return len(words) if len(words) > sum(map(is_number, own)) else 0

    def fit(self) -> tuple[int, ...]:
        """How well the delimiter explains the rows, with the weightiest evidence first."""
        is_wide = self.width > 1 and bool(self.numeric)
        # The wrong delimiter leaves cells such as "5;1", which are numbers run together.
        pieces = (
            re.split(r"[;|\s]+|, ", cell.strip(";|")) for cell in self.sample[0] if is_word(cell)
        )
        is_clean = bool(self.numeric) and not any(all(map(is_number, each)) for each in pieces)
        digits = sum(len(row[j]) for row in self.sample for j in self.numeric)
        found = self._has_wanted(self.header or [])
        return (
            found,
            is_wide and self._is_headed,
            is_clean,
            is_wide,
            self.delimiter != SPACES,
            digits,
        )

    def splits_numbers(self, marks: str) -> bool:
        """Whether the rows have no header, and could each be one number with commas in it."""
        rows = (",".join(row) for row in self.sample)
        is_bare = self.width > 1 and bool(self.numeric) and not self._is_headed
        return is_bare and all(is_number(row.strip(), marks) for row in rows)

    def _has_wanted(self, row: list[str]) -> bool:
        found = {plain(cell.removeprefix("'")) for cell in row}
        return bool(self.wanted) and {*map(plain, self.wanted)} <= found

    def _is_comment(self, row: list[str]) -> bool:
        """Neither a spreadsheet's #N/A is one, nor a row whose name is like #12 or #ff0000."""
        if not row or not row[0].startswith("#") or row[0].lower() in MISSING:
            return False
        is_named = re.match(r"#\w", row[0]) and self.numeric and 0 not in self.numeric
        return not (is_named and any(is_number(row[j]) for j in self.numeric if j < len(row)))

    def _find_start(self, top: list[list[str]], first: int) -> int:
        """Choose the header, and return the place in `top` at which the body starts."""
        ranked = []
        for index, row in enumerate(top if self.wanted else top[: first + 1]):
            if len(row) >= min(2, self.width - 1):  # the last columns may have empty names
                row = row + [""] * (min(len(self._top[index][1]), self.width) - len(row))
            header = self._as_header(row) if index <= first or self._has_wanted(row) else None
            if not header:
                continue
            names, has_wanted = self.names(header), self._has_wanted(header)
            if names or (index <= first and (has_wanted or header == _pandas_header(header))):
                units = sum(not cell[:1].isalnum() for cell in header if cell)
                rank = has_wanted, index <= first, not self._is_comment(row), names - units
                ranked.append((rank, index if index < first else -index, header))
        if ranked:
            _, index, self.header = max(ranked)
            return abs(index) + 1
        while first and len(row := top[first - 1]) <= self.width and not self.names(row):
            first -= 1
        return first

    def _as_header(self, row: list[str]) -> list[str] | None:
        """The row's cells, if they could be one name for each column."""
        is_comment, is_spaces = self._is_comment(row), self.delimiter == SPACES
        if is_comment:
            row = [re.sub(r"^[# ]+(\w+: )?", "", row[0]), *row[1:]]
            if len(row) == 1 < self.width:
                row = re.split(r"[\s,;]+", row[0])
        if is_spaces or is_comment:
            # A unit in brackets belongs to the name before it.
            row = re.sub(r"\0(?=[(\[])", " ", "\0".join(row)).split("\0")
        while len(row) > self.width and re.fullmatch(r"\W+|.*:", row[0] or " " * is_spaces):
            row = row[1:]  # as in "Data: y x"
        if len(row) == self.width - 1 and not is_comment and self._has_row_names():
            return ["", *row]
        least = self.numeric[-1] + 1 if self.numeric else 1
        if is_comment or is_spaces:
            return row if (self.width if is_comment else least) <= len(row) <= self.width else None
        return row if len(row) >= min(least, 2) else None

    def _has_row_names(self) -> bool:
        """Whether the first column is as R's `write.table` writes it, under no name."""
        firsts = [row[0] for row in self.sample]
        if len(set(firsts)) < len(firsts) or self.is_quoted:
            return len(set(firsts)) == len(firsts)
        is_counted = firsts == [str(i + 1) for i in range(len(firsts))]
        is_plain = self.delimiter in ("\t", SPACES) and self.width - 1 in self.numeric
        return is_plain and self.width > 2 and (is_counted or 0 not in self.numeric)


def find_table(path: Path, wanted: Collection[str], options: Options, most_bytes: int) -> Layout:
    """The table in delimited text, gzipped or not, or in an xlsx workbook."""
    if (size := path.stat().st_size) > most_bytes:
        raise ValueError(f"it has {size >> 20:,} MiB; the limit is {most_bytes >> 20:,} MiB")
    if path.suffix.lower() in (".xlsx", ".xlsm"):
        notes: list[str] = []
        rows = read_workbook(path, options.sheet, notes)
        return Layout(rows, "\t", wanted, options.skip_rows, notes=notes)
    text = read_text(path, options.encoding, most_bytes)
    is_quoted = bool(re.search(r'[\r\n]"[^"\n]*"[^"\n]{2}', text[:100_000]))

    def layout(delimiter: str) -> Layout:
        rows = split_text(text, delimiter)
        return Layout(rows, delimiter, wanted, options.skip_rows, is_quoted, text[-1:] in "\r\n")

    if options.delimiter:
        return layout(options.delimiter)
    layouts = {delimiter: layout(delimiter) for delimiter in DELIMITERS}
    if not layouts[","].splits_numbers(options.decimal or ".,"):
        return max(layouts.values(), key=Layout.fit)
    if options.decimal:
        return layouts[";"]
    raise ValueError(
        f"{','.join(layouts[','].sample[0])} could be two columns, or one with decimal commas; if "
        "these are decimal commas set measure.decimal=comma (or point, if they mark thousands), "
        "and for two columns set measure.delimiter=comma"
    )


def _filled(rows: Rows, empty: "array[int]") -> Rows:
    for number, row in rows:
        if "".join(row).strip(",;| \t\u00a0\x1a"):
            yield number, row
        else:
            empty.append(number)


def _trimmed(row: list[str]) -> list[str]:
    cells = list(map(tidy, row))
    return cells[: 1 + max((j for j, cell in enumerate(cells) if cell), default=0)]


def _pandas_header(row: list[str]) -> list[str]:
    """What pandas writes above an array with its row numbers: an empty cell, 0, 1, …"""
    return ["", *map(str, range(max(len(row) - 1, 1)))]
