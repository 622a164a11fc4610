"""The rows that a plot shows, each at its place on the horizontal axis."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from harness.figures.values import number
from harness.reports.plotting.points import column_of
from harness.reports.plotting.wish import Wish
from harness.results.naming import NULL, Keys, keys_of, shortened
from harness.results.selection import Selection
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.columns import NUMBER
from harness.sweep.errors import InputError

MOST_POINTS = 1_000_000


@dataclass(frozen=True)
class Mark:
    """A row at its place on the horizontal axis."""

    cell: StoredCell
    row: Row
    x: str
    keys: Keys
    """What could tell it from other marks at that place."""


class Marks:
    def __init__(self, selection: Selection, wish: Wish) -> None:
        self._selection, self._wish = selection, wish
        self.cells = _cells_with(wish.y, selection)
        self.declared = self.cells[0].declared
        self.x, self.y = (column_of(self.declared, name) for name in (wish.x, wish.y))
        is_key = wish.x == "task" or any(wish.x in cell.keys for cell in self.cells)
        self.joins_cells = (self.x.per_cell or is_key) and wish.x != self.declared.step
        """Whether a line runs across cells, and not along the rows of one."""
        self._common_step = _common_step(self.cells)
        self.all = list(islice(self._each(), MOST_POINTS + 1))
        if len(self.all) > MOST_POINTS:
            raise InputError(f"a plot holds at most {MOST_POINTS:,} points; choose some cells")
        if not self.all:
            raise InputError(f"none of the cells that have {wish.y} has a value of {wish.x}")

    def _each(self) -> Iterator[Mark]:
        sweep, x = self._selection.sweep, self._wish.x
        for cell, ways in zip(self.cells, ways_of(sweep, self.cells), strict=True):
            keys = keys_of(sweep, cell)
            is_implied = cell.record is not None and x in cell.record.implied
            for row in self._rows(cell):
                place = keys[x] if is_implied else row.get(x, keys.get(x))
                for way in ways if place is not None else ():
                    others = {key: text for key, text in way.items() if key != x}
                    yield Mark(cell, row, str(place), others | self._step_as_key(cell, row))

    def _rows(self, cell: StoredCell) -> list[Row]:
        """Against a key, all curves give the same step, unless the user asks for others."""
        listed = self._selection.listed_rows(cell)
        if not self.joins_cells:
            return [] if cell.failed else listed or cell.rows
        if self.y.per_cell:
            return cell.rows[-1:]
        if self._has_chosen_steps(cell):
            return listed or cell.rows
        common = [row for row in cell.rows if row.get(cell.step or "") == self._common_step]
        return common or cell.rows[-1:]

    def _step_as_key(self, cell: StoredCell, row: Row) -> Keys:
        if not self.joins_cells or self.y.per_cell or cell.step is None:
            return {}
        step: str | None = row.get(cell.step, NULL)
        if cell.failed:  # it is a gap in the line of every step
            step = None if self._has_chosen_steps(cell) else self._common_step
        return {cell.step: step} if step else {}

    def _has_chosen_steps(self, cell: StoredCell) -> bool:
        return cell.step in (*self._wish.by, *self._wish.panels, *self._selection.conditions)


def _cells_with(name: str, selection: Selection) -> list[StoredCell]:
    """Those of the tasks that give this column, or that know its limits where it is empty."""
    found = []
    for cells in selection.by_task().values():
        declared = cells[0].declared
        column = column_of(declared, name)
        telling = {name, *(declared.ends_of(column) or ())}
        is_given = any(telling & row.keys() for cell in cells for row in cell.rows)
        if is_given or column in declared.reaching:
            found += cells
    if not found:
        raise InputError(f"--y {name}: none of these cells has a value in that column")
    texts = {row[name] for cell in found for row in cell.rows if name in row}
    if texts and not any(map(NUMBER.fullmatch, texts)):
        example = min(texts)[:40]
        raise InputError(f"--y {name}: that column holds no numbers, but text such as '{example}'")
    return found


def _common_step(cells: list[StoredCell]) -> str | None:
    """The highest that every finished curve has."""
    steps = [{row.get(cell.step or "") for row in cell.rows} for cell in cells if not cell.failed]
    curves = [each for each in steps if any(each)]
    shared = set.intersection(*curves) if curves else set()
    return max(filter(None, shared), key=number, default=None)


def formula_keys(cells: Sequence[StoredCell]) -> list[str]:
    """A line names these even where all have one formula, since their values change along it."""
    ways = (way for cell in cells if cell.record for way in cell.record.formulas)
    return sorted(set[str]().union(*ways))


def ways_of(sweep: StoredSweep, cells: Sequence[StoredCell]) -> list[list[Keys]]:
    """Each cell's keys in short, once for each formula by which a grid reached it.

    A key that was given as a formula has that for its value, since it is what the cells of one line
    have in common.
    """
    ways = [
        [keys_of(sweep, cell) | way for way in (cell.record and cell.record.formulas) or [{}]]
        for cell in cells
    ]
    short = iter(shortened([keys for of_cell in ways for keys in of_cell]))
    return [[next(short) for _ in of_cell] for of_cell in ways]
