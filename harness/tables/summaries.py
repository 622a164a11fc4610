"""Rows such as `Total`, which are a statistic of other rows both by their label and in fact."""

import re
from collections.abc import Callable
from functools import cache, partial
from math import inf

import numpy as np

from harness.parameters import Floats, Integers
from harness.tables.cells import is_number, is_word, value
from harness.tables.grid import Grid
from harness.tables.options import Refusal

_SUM = r"(sub-?|zwischen)?(total[se]?|sum(me|a)?)|gesamt|somme"
_STATISTICS: dict[str, Callable[[Floats], list[float]]] = {
    _SUM: lambda x: [x.sum()],
    r"sem?|(std|standard)\W*err(or)?": lambda x: [x.std() / max(len(x) - 1, 1) ** 0.5],
    r"s\.?d|std?\W*(dev|abw)|std|deviation": lambda x: [x.std(), x.std(ddof=min(len(x) - 1, 1))],
    r"var(iance)?": lambda x: [x.var(), x.var(ddof=min(len(x) - 1, 1))],
    r"mean|average|avg|mittelwert|moyenne": lambda x: [x.mean()],
    r"^all$|overall": lambda x: [x.sum(), x.mean()],
    r"median": lambda x: [float(np.median(x))],
    r"min(imum)?": lambda x: [x.min()],
    r"max(imum)?": lambda x: [x.max()],
    r"count": lambda x: [len(x)],
}
_LABEL = r"(?i)\b({})\b"
_FOOTER_ROWS, _NEARLY, _ROUNDING = 30, 0.01, 1e-12

Readings = dict[int, dict[str, Floats]]
"""The values of each numeric column, under each decimal mark that it may have."""


def without_summaries(grid: Grid, rows: Integers) -> Integers:
    """A summary is of its group of rows, or of all above it; or, at the top, of all below it."""
    readings = cache(partial(_readings, grid, rows))
    is_data = np.ones(len(rows), dtype=bool)
    start, categories, doubts = 0, set(), []
    for place, name in _labelled(grid, rows):
        is_footer = place > max(0, len(rows) - _FOOTER_ROWS)
        if (name in categories and not is_footer) or (place < 2 and name != _SUM):
            continue
        row = grid.cells(rows[place])
        errors = _errors(row, name, readings(), slice(start, place) if place else slice(1, None))
        if max(errors) and start:
            errors = _errors(row, name, readings(), np.flatnonzero(is_data[:place]))
        is_near = max(errors) < _NEARLY or (name == _SUM and not min(errors))
        if not max(errors):
            is_data[place], start = False, place + 1
        elif is_footer and (is_near or start > 1):
            doubts.append(place)
        else:
            categories.add(name)
    if 1 < start < len(rows) and not re.search("(?i)sub|zwischen", grid.line(rows[start - 1])):
        doubts.append(start)  # the rows go on below a summary
    if doubts and grid.options.last_row != rows[-1] + 1:
        ways = {
            "if the table ends above it": {"last_row": rows[min(doubts) - 1] + 1},
            "if it is data": {"last_row": rows[-1] + 1},
        }
        raise Refusal(f"{grid.named(rows[min(doubts)])} could be a summary or data", ways)
    return rows[is_data]


def _labelled(grid: Grid, rows: Integers) -> list[tuple[int, str]]:
    """The places in `rows` at which a text names a statistic, each with its key."""
    places = set(np.flatnonzero(grid.is_odd[rows]).tolist())
    for j in {*range(grid.shape.width)} - {*grid.shape.numeric}:
        found = grid.column(j, rows).matches(_LABEL.format("|".join(_STATISTICS)))
        places |= {place for place, _ in found}
    names = {place: statistic_named(grid.cells(rows[place])) for place in sorted(places)}
    return [(place, name) for place, name in names.items() if name]


def statistic_named(row: list[str]) -> str | None:
    words = list(filter(is_word, row))
    found = (key for key in _STATISTICS for word in words if re.search(_LABEL.format(key), word))
    return next(found, None)


def _readings(grid: Grid, rows: Integers) -> Readings:
    columns = {j: grid.column(j, rows) for j in grid.shape.numeric}
    return {
        j: {mark: column.values(mark) for mark in grid.options.decimal or column.mark or ".,"}
        for j, column in columns.items()
    }


def _errors(row: list[str], name: str, readings: Readings, group: slice | Integers) -> list[float]:
    """For each number in a row, how far it is from that statistic of a group of rows."""
    errors = [
        min(_error(row[j], mark, name, values[group]) for mark, values in readings[j].items())
        for j in readings
        if j < len(row) and is_number(row[j])
    ]
    return errors or [inf]


def _error(cell: str, mark: str, name: str, values: Floats) -> float:
    """Relative, and 0 if the cell shows the statistic to its last digit."""
    shown, values = value(cell, mark), values[np.isfinite(values)]
    if not values.size or not np.isfinite(shown):
        return inf
    mantissa, _, exponent = cell.lower().replace("d", "e").partition("e")
    half_unit = float(f"0.5e{int(exponent or 0) - len(mantissa.partition(mark)[2])}")
    error = min(abs(shown - statistic) for statistic in _STATISTICS[name](values))
    return 0.0 if error <= half_unit + _ROUNDING * abs(shown) else error / max(abs(shown), error)
