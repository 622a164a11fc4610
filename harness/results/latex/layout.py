"""Fitting a table to the page of LaTeX's `article`: by digits, headings, type size, and parts."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from harness.results.latex.text import count_lines, unbroken_widths, whole_words, width

_PAGE_POINTS = 325.0
"""An article is 345 pt wide, of which a paragraph's indent takes 15."""
_PAGE_LINES = 40
"""Of its 45 lines, some are left for a caption."""
_SHARE_OF_KEYS = 0.6
"""Of the page's width, the most that is repeated in each part of a table."""
_LEAST_NOTE_POINTS = 150.0
_NOTE_SCALE = 0.85


class _Style(NamedTuple):
    digits: int | None = None
    wraps_headings: bool = True
    size: str = ""
    scale: float = 1.0
    """Of the letters' widths."""
    padding: int = 6
    longest_text: float = math.inf
    """In points. A longer text gets several lines."""


_SMALL = r"\small\renewcommand{\arraystretch}{1.1}"
_SMALLER = r"\footnotesize\renewcommand{\arraystretch}{1.25}"
"""Their lines stay 12 pt apart, which leaves room for exponents."""
_STYLES = (
    _Style(wraps_headings=False),
    _Style(6, wraps_headings=False),
    _Style(6),
    _Style(4),
    _Style(4, size=_SMALL, scale=0.93, padding=4, longest_text=160),
    _Style(3, size=_SMALLER, scale=0.86, padding=3, longest_text=110),
    _Style(3, size=_SMALLER, scale=0.86, padding=3, longest_text=70),
)
"""In the order in which they are tried."""


@dataclass(frozen=True)
class TableColumn:
    heading: str
    fields: Callable[[int | None], list[str]]
    """In LaTeX, with at most so many digits. Text has places at which it may be broken."""
    is_text: bool
    is_key: bool = False


@dataclass(frozen=True)
class Table:
    columns: Sequence[TableColumn]
    notes: Sequence[str]
    """For each row; most are empty."""
    remark: str = ""
    """What holds for all rows."""


class Line(NamedTuple):
    latex: str
    height: int


@dataclass(frozen=True)
class Part:
    """Some of a table's columns, as one `tabular` for each page that its rows fill."""

    head: str
    rows: list[Line]
    notes: list[Line | None]
    remark: str
    foot: str
    room: int
    """The lines of a page that are left for rows and their notes."""

    def pages(self) -> Iterator[str]:
        rows: list[Line] = []
        notes: dict[Line, None] = {}
        for row, note in zip(self.rows, self.notes, strict=True):
            more = {note: None} if note else {}
            if rows and sum(line.height for line in (*rows, row, *(notes | more))) > self.room:
                yield self._page(rows, notes)
                rows, notes = [], {}
            rows.append(row)
            notes |= more
        yield self._page(rows, notes)

    def _page(self, rows: list[Line], notes: dict[Line, None]) -> str:
        body, below = ([line.latex for line in lines] for lines in (rows, notes))
        return "\n".join(
            filter(None, [self.head, *body, r"\hline", self.remark, *below, self.foot])
        )


class _Set(NamedTuple):
    """A column as it is set in some style."""

    heading: Line
    fields: list[Line]
    side: str
    points: float
    is_key: bool


def as_latex(table: Table) -> str:
    return "\n\n".join(page for part in parts_of(table) for page in part.pages())


def parts_of(table: Table) -> list[Part]:
    """One, unless the columns fit a page in no style."""
    marks = {note: _letters(n) for n, note in enumerate(dict.fromkeys(filter(None, table.notes)))}
    signs = [rf"\textsuperscript{{{marks[note]}}}" if note else "" for note in table.notes]
    for style in _STYLES:
        first, *others = table.columns
        columns = [_set(first, style, signs), *(_set(each, style, ()) for each in others)]
        if _points(columns) <= _PAGE_POINTS:
            break
    groups = [columns] if _points(columns) <= _PAGE_POINTS else _groups(columns, style)
    notes = [sign and f"{sign}\\,{note}" for sign, note in zip(signs, table.notes, strict=True)]
    return [_part(group, style, notes, table.remark) for group in groups]


def _letters(number: int) -> str:
    """a to z, and then aa."""
    return (_letters(number // 26 - 1) if number >= 26 else "") + chr(ord("a") + number % 26)


def _points(columns: Sequence[_Set]) -> float:
    return sum(column.points for column in columns)


def _set(column: TableColumn, style: _Style, signs: Sequence[str]) -> _Set:
    fields = column.fields(style.digits)
    if signs:
        fields = [field + sign for field, sign in zip(fields, signs, strict=True)]
    widths = {field: width(field) for field in {*fields, column.heading}}
    longest = style.longest_text / style.scale if column.is_text else math.inf
    room = min(max((widths[field] for field in fields), default=0), longest)
    wrapped = [field for field in {*fields} if widths[field] > room]
    if style.wraps_headings:
        wrapped.append(column.heading)
    else:
        room = max(room, widths[column.heading])
    room = max([room, *(piece for field in wrapped for piece in unbroken_widths(field))])

    def line(latex: str, place: str) -> Line:
        fits, latex = widths[latex] <= room, whole_words(latex, room)
        if fits:
            return Line(latex, 1)
        ragged = r"\raggedright" if column.is_text else r"\raggedleft"
        box = rf"\parbox[{place}]{{{math.ceil(room * style.scale)}pt}}"
        return Line(rf"{box}{{{ragged}\strut {latex}\strut}}", count_lines(latex, room))

    points = math.ceil(room * style.scale) + 2 * style.padding
    lines = [line(field, "t") for field in fields]
    side = "l" if column.is_text else "r"
    return _Set(line(column.heading, "b"), lines, side, points, column.is_key)


def _groups(columns: list[_Set], style: _Style) -> list[list[_Set]]:
    """Each starts with the keys, or with the rows' numbers if the keys take too much room."""
    repeated = [column for column in columns if column.is_key]
    if not repeated or _points(repeated) > _SHARE_OF_KEYS * _PAGE_POINTS:
        numbers = [f"${number}$" for number in range(1, len(columns[0].fields) + 1)]
        repeated = [_set(TableColumn("row", lambda _: numbers, is_text=False), style, ())]
    groups = [[*repeated]]
    for column in (each for each in columns if all(each is not key for key in repeated)):
        if _points([*groups[-1], column]) > _PAGE_POINTS and len(groups[-1]) > len(repeated):
            groups.append([*repeated])
        groups[-1].append(column)
    return groups


def _part(columns: list[_Set], style: _Style, notes: list[str], remark: str) -> Part:
    def row(fields: Sequence[Line]) -> Line:
        latex = " & ".join(field.latex for field in fields)
        return Line(rf"{latex} \\", max(field.height for field in fields))

    # The widths are estimated from above, and a note that is too wide would stretch the table.
    room = max(0.9 * _points(columns) - 2 * style.padding, _LEAST_NOTE_POINTS)

    @functools.cache
    def below(latex: str) -> Line:
        latex = whole_words(latex, room)
        box = rf"\parbox[t]{{{room:.0f}pt}}{{\footnotesize\raggedright\strut {latex}\strut}}"
        height = count_lines(latex, room / _NOTE_SCALE)
        return Line(rf"\multicolumn{{{len(columns)}}}{{l}}{{{box}}} \\", height)

    heading = row([column.heading for column in columns])
    start = rf"\begin{{tabular}}{{{''.join(column.side for column in columns)}}}"
    setting = rf"{{{style.size}\setlength{{\tabcolsep}}{{{style.padding}pt}}%" if style.size else ""
    general = below(remark) if remark else Line("", 0)
    return Part(
        head="\n".join(filter(None, [setting, start, r"\hline", heading.latex, r"\hline"])),
        rows=[row(fields) for fields in zip(*(column.fields for column in columns), strict=True)],
        notes=[below(note) if note else None for note in notes],
        remark=general.latex,
        foot=r"\end{tabular}" + ("}" if setting else ""),
        room=_PAGE_LINES - heading.height - general.height,
    )
