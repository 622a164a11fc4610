"""What the page's script needs of one task: to plot any column, and to save the table."""

import csv
import io
from typing import Any

from harness.figures.legends import telling_keys
from harness.figures.values import number
from harness.reports.plotting.chart import WORDS
from harness.reports.plotting.marks import formula_keys, ways_of
from harness.reports.plotting.points import Point, column_of, is_sampled, point_of
from harness.results.latex.layout import parts_of
from harness.results.latex.tables import for_print, table_of
from harness.results.naming import NULL, Keys, in_order, keys_of
from harness.results.selection import Selection
from harness.results.stored import StoredCell
from harness.results.summary import Summary, summary_of
from harness.sweep.columns import NUMBER, Integer, Real
from harness.sweep.declaration import Declaration
from harness.sweep.folder.table import spreadsheet_field
from harness.sweep.labels import printable

MOST_ROWS = 100_000
"""Of a task, up to which the page can plot every row. Beyond it, it has each cell's last."""
_LEAST_PLACES = 3
"""Of a key against which the page plots unasked."""
_SLOT = "\x01{}\x01\x01\x01"
"""Stands for a value that depends on the reader's epsilon, and takes about its room in a table."""


def payload_of(selection: Selection, cells: list[StoredCell]) -> dict[str, Any]:
    declared = cells[0].declared
    is_whole = sum(len(cell.rows) for cell in cells) <= MOST_ROWS
    columns = _plottable(cells)
    ways = ways_of(selection.sweep, cells)
    keyed = [keys_of(selection.sweep, cell) for cell in cells]
    keys = in_order(telling_keys(keyed))
    return {
        "task": cells[0].task,
        "step": declared.step,
        "isWhole": is_whole,
        "words": WORDS,
        "formulas": formula_keys(cells),
        "usual": _first_plot(cells[0].declared, keyed, keys, columns, is_whole),
        "columns": {column.name: _column(cells[0], column) for column in columns},
        "cells": {
            cell.id: _cell(cell, columns, is_whole) | {"place": place, "ways": ways[place]}
            for place, cell in enumerate(cells)
        },
        **_tables(summary_of(Selection(selection.sweep, cells, {}), cells)),
    }


def _first_plot(
    declared: Declaration, keyed: list[Keys], keys: list[str], columns: list[Real], is_whole: bool
) -> dict[str, Any] | None:
    """What the reader can choose from, and the start: an answer against a key with many values."""
    across = [*keys, *([declared.step] if declared.step and is_whole else [])]
    if not (across and columns):
        return None
    values = {key: {each[key] for each in keyed if key in each} for key in keys if key != "seed"}
    scales = [key for key, texts in values.items() if all(map(NUMBER.fullmatch, texts))]
    scales = [key for key in scales if len(values[key]) >= _LEAST_PLACES]
    x = max(scales, key=lambda key: key in WORDS, default=across[-1])
    needed = [column for column in columns if scales and declared.key_answered_by(column.name)]
    names = [column.name for column in columns]
    y = [*needed, *columns][0].name
    return {"x": x, "y": y, "isScale": bool(scales), "across": across, "columns": names}


def _plottable(cells: list[StoredCell]) -> list[Real]:
    """The declared results first, then any other numbers but their errors."""
    declared = cells[0].declared
    present: dict[str, str] = {}
    for cell in cells:
        for row in (cell.rows[0], cell.rows[-1]):
            present |= {name: text for name, text in row.items() if name not in cell.keys}
    numbers = {name for name, text in present.items() if NUMBER.fullmatch(text)}
    chosen = [
        column
        for column in declared.values
        if column in declared.reaching or numbers & {column.name, *(column.interval or ())}
    ]
    known = {*declared.errors, declared.step, *(column.name for column in chosen)}
    return [*chosen, *(column_of(declared, name) for name in sorted(numbers - known))]


def _column(cell: StoredCell, column: Real) -> dict[str, Any]:
    return {
        "words": column.words,
        "log": column.log,
        "perCell": column.per_cell,
        "isSampled": is_sampled(column),
        "isCount": isinstance(column, Integer),
        "reaches": column in cell.declared.reaching,
        "answers": cell.declared.key_answered_by(column.name),
        "beside": cell.declared.references_of(column),
    }


def _cell(cell: StoredCell, columns: list[Real], is_whole: bool) -> dict[str, Any]:
    rows, reaching = cell.rows if is_whole else cell.rows[-1:], cell.declared.reaching
    points = {
        column.name: [
            _compact(point_of(cell, row, column))
            for row in (rows[-1:] if column.per_cell else rows)
        ]
        for column in columns
        if column not in reaching
    }
    return {
        "steps": [row.get(cell.step or "") for row in rows],
        "points": {
            name: each for name, each in points.items() if {*map(type, each)} != {type(None)}
        },
        "needed": {column.name: cell.needed(column) for column in reaching},
        "bounds": {column.name: cell.bounds(column)._asdict() for column in reaching},
    }


def _compact(point: Point) -> Any:
    """A plain value stands alone."""
    value, low, high = map(_short, point[:3])
    if point == Point(point.value):
        return value
    return [value, low, high, not point.is_resolved, point.is_least]


def _short(text: str | None) -> float | str | None:
    """Text stays where a float would lose the value."""
    near = number(text)
    return float(f"{near:.8g}") if 1e-300 < abs(near) < 1e300 else text


def _tables(summary: Summary) -> dict[str, Any]:
    """A line for each cell, in CSV and in each part of the LaTeX table."""
    declared = summary.declared
    answers = [column.name for column in declared.reaching]
    asked = [str(declared.key_answered_by(name)) for name in answers]
    slots = {name: _SLOT.format(place) for place, name in enumerate(answers + asked)}
    parts = parts_of(table_of(for_print(summary), None, slots))
    names = [*dict.fromkeys(["cell", *summary.keys, *summary.common, *asked, *summary.results])]
    lines = []
    for row, note in zip(summary.rows, summary.notes, strict=True):
        given = {name: printable(text) for name, text in row.items() if text != NULL} | slots
        lines.append(
            _csv([*(given.get(name, "") for name in names), row["status"], printable(note)])
        )
    return {
        "slots": answers + asked,
        "latex": [vars(part) for part in parts],
        "csv": {"head": _csv([*names, "status", "note"]), "rows": lines},
    }


def _csv(fields: list[str]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(map(spreadsheet_field, fields))
    return line.getvalue()
