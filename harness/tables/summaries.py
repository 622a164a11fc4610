"""Rows such as `Total`, which are a statistic of other rows both by their label and in fact."""

import re
from collections.abc import Callable
from enum import IntEnum

import numpy as np

from harness.parameters import Floats, Integers
from harness.tables.cells import is_number, is_word, value
from harness.tables.grid import TextGrid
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

Match = IntEnum("Match", "FAR NEAR EXACT")
Readings = dict[int, list[tuple[str, Floats]]]
"""For each numeric column, its values under each decimal mark that it may have."""


def without_summaries(grid: TextGrid, rows: Integers) -> Integers:
    """A sum may be of the group above or below it; a last row, any statistic of all above it."""
    labels = _labels(grid, rows)
    if not labels:
        return rows
    readings, is_data = _readings(grid, rows), np.ones(len(rows), dtype=bool)
    places, footer, sums_are_data = [-1, *labels, len(rows)], [], False
    for previous, place, following in zip(places, places[1:], places[2:], strict=False):
        name, row = labels[place], grid.cells(rows[place])
        if name == _SUM and not sums_are_data:
            beside = slice(previous + 1, place) if place else slice(1, None)
            groups = beside, slice(place + 1, following)
            is_data[place] = all(_match(row, name, readings, g) < Match.EXACT for g in groups)
            sums_are_data = is_data[place] and place > 0
        if place > max(1, len(rows) - _FOOTER_ROWS):
            match = _match(row, name, readings, np.flatnonzero(is_data[:place]))
            if match > Match.FAR:
                is_data[place] &= match < Match.EXACT
                footer.append(place)
    # The sum of a first group is of all above it too, but other sums or its label tell it apart.
    footer = [p for p in footer if not _is_subtotal(grid, rows, labels, p)]
    if footer and not grid.options.footer:
        is_data[footer[0] :] = True
    elif footer and is_data[footer[0] :].any():
        ways = {
            "if the table ends above it": {"last_row": rows[footer[0] - 1] + 1},
            "if it is data": {"footer": False},
        }
        raise Refusal(f"{grid.named(rows[footer[0]])} could start a summary, or be data", ways)
    return rows[is_data]


def _is_subtotal(grid: TextGrid, rows: Integers, labels: dict[int, str], place: int) -> bool:
    has_later_sum = any(name == _SUM for later, name in labels.items() if later > place + 1)
    is_called_so = re.search("(?i)sub|zwischen", grid.line(rows[place]))
    return labels[place] == _SUM and bool(has_later_sum or is_called_so)


def _labels(grid: TextGrid, rows: Integers) -> dict[int, str]:
    """The places in `rows` at which a text names a statistic, each with its key."""
    places = set(np.flatnonzero(grid.is_odd[rows]).tolist())
    for j in {*range(grid.shape.width)} - {*grid.shape.numeric}:
        places |= {place for place, _ in grid.column(j, rows).matches(_LABEL.format(_SUM))}
    places |= {*range(len(rows))[-_FOOTER_ROWS:]}
    names = {place: statistic_named(grid.cells(rows[place])) for place in sorted(places)}
    return {place: name for place, name in names.items() if name}


def statistic_named(row: list[str]) -> str | None:
    words = list(filter(is_word, row))
    found = (key for key in _STATISTICS for word in words if re.search(_LABEL.format(key), word))
    return next(found, None)


def _readings(grid: TextGrid, rows: Integers) -> Readings:
    """A summary may have counted the missing values, or not."""
    gaps = [mark for _, mark in grid.options.gaps() if isinstance(mark, float)]
    readings: Readings = {j: [] for j in grid.shape.numeric}
    for j in readings:
        column = grid.column(j, rows)
        for mark in grid.options.decimal or column.mark or ".,":
            values = column.values(mark)
            readings[j].append((mark, values))
            if gaps:
                readings[j].append((mark, np.where(np.isin(values, gaps), np.nan, values)))
    return readings


def _match(row: list[str], name: str, readings: Readings, group: slice | Integers) -> Match:
    """That of the worst number in a row. A `Total` that is the sum in some column is near."""
    matches = [
        max(_match_cell(row[j], mark, name, values[group]) for mark, values in readings[j])
        for j in readings
        if j < len(row) and is_number(row[j])
    ]
    least = Match.NEAR if name == _SUM and Match.EXACT in matches else Match.FAR
    return max(least, min(matches, default=Match.FAR))


def _match_cell(cell: str, mark: str, name: str, values: Floats) -> Match:
    shown, values = value(cell, mark), values[np.isfinite(values)]
    if not values.size or not np.isfinite(shown):
        return Match.FAR
    mantissa, _, exponent = cell.lower().replace("d", "e").partition("e")
    half_unit = float(f"0.5e{int(exponent or 0) - len(mantissa.partition(mark)[2])}")
    with np.errstate(all="ignore"):
        error = min(abs(shown - statistic) for statistic in _STATISTICS[name](values))
    if error <= half_unit + _ROUNDING * abs(shown):
        return Match.EXACT
    roundings = len(values) + 1 if name == _SUM else 1  # each term may have been rounded too
    return Match.NEAR if error <= max(roundings * half_unit, _NEARLY * abs(shown)) else Match.FAR
