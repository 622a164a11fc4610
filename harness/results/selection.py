"""The cells and rows that `KEY=VALUE` conditions choose, read at the epsilon that they give."""

import fnmatch
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from math import inf
from pathlib import Path
from typing import Any

from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep, name_cells, typed
from harness.sweep.config.overrides import Axes
from harness.sweep.config.points import as_pattern
from harness.sweep.errors import InputError, nearest
from harness.sweep.folder.table import as_text


@dataclass(frozen=True)
class Selection:
    sweep: StoredSweep
    cells: list[StoredCell]
    conditions: Axes

    def by_task(self) -> dict[str, list[StoredCell]]:
        return replace(self.sweep, cells={cell.id: cell for cell in self.cells}).by_task()

    def listed_rows(self, cell: StoredCell) -> list[Row] | None:
        """Those at the steps that a condition lists; None if none does."""
        steps = self.conditions.get(cell.step or "")
        if steps is None or cell.failed:
            return None
        wanted = {*map(as_text, steps)}
        return [row for row in cell.rows if row.get(str(cell.step)) in wanted]


def select(sweep: StoredSweep, conditions: Axes, by_rows: bool = False) -> Selection:
    """A condition leaves out the cells that have another value for its key, or none.

    One on the step, such as `degree=8`, asks for the curves that end there, or `by_rows` for those
    that have such a row.
    """
    names = (
        {key for cell in sweep.cells.values() for key in sweep.conditions(cell)}
        if conditions
        else set()
    )
    conditions = {spelt_out(key, names): values for key, values in conditions.items()}
    selection = Selection(sweep, list(sweep.cells.values()), conditions)
    if not selection.cells:
        raise InputError(f"{sweep.source} has no rows yet")
    for key, values in conditions.items():
        known = [sweep.conditions(cell) for cell in selection.cells]
        present = {as_text(keys[key]) for keys in known if key in keys}
        if not present:
            hint = nearest(key, {name for keys in known for name in keys})
            raise InputError(f"cells cannot be chosen by '{key}'. {hint}")
        cells, curves = [], []
        for cell, keys in zip(selection.cells, known, strict=True):
            if key in keys and _can_be_read_at(cell, key):
                curves.append(cell)
            elif by_rows and key == cell.step:
                cells += [cell] if selection.listed_rows(cell) != [] else []
            elif key in keys and any(matches(key, keys[key], value) for value in values):
                cells.append(cell)
        cells += _read_at(sweep, curves, key, values)
        if not cells:
            raise InputError(f"no cell has {key}={values[0]}. {nearest(str(values[0]), present)}")
        selection = replace(selection, cells=cells)
    return selection


def spelt_out(name: str, keys: Collection[str]) -> str:
    """A key may be given by its last part, as `dim` is, if no other has that."""
    longer = [key for key in keys if key.endswith(f".{name}")]
    return longer[0] if name not in keys and len(longer) == 1 else name


def matches(key: str, stored: Any, wanted: Any) -> bool:
    """A path is stored whole. It may be typed from some folder, by its last parts, or as a glob."""
    if not (key.endswith("path") and isinstance(stored, str) and stored):
        return bool(stored == typed(key, as_text(wanted)))
    given = Path(as_pattern(as_text(wanted))).expanduser()
    tail = [part for part in given.parts if part != ".."]
    end = Path(stored).parts[-len(tail) :]
    if Path(stored) == given.resolve() or [*end] == tail:
        return True
    return len(end) == len(tail) and all(map(fnmatch.fnmatchcase, end, tail))


def _can_be_read_at(cell: StoredCell, key: str) -> bool:
    return any(column.reaches and column.reaches[1] == key for column in cell.declared.reaching)


def _read_at(
    sweep: StoredSweep, cells: Sequence[StoredCell], key: str, values: list[Any]
) -> list[StoredCell]:
    """For each curve and value, the cell that was computed with it, or else one that is reread."""
    if cells and not all(type(value) in (int, float) and 0 < value < inf for value in values):
        raise InputError(f"{key} takes positive numbers, as in {key}=1e-3")
    curves = defaultdict(list)
    for cell in cells:
        others = {name: value for name, value in sweep.conditions(cell).items() if name != key}
        curves[repr(others | {"cell": None})].append(cell)
    found: dict[str, StoredCell] = {}
    for alike in curves.values():
        for value in values:
            computed = [cell for cell in alike if sweep.all_keys(cell)[key] == value]
            for cell in computed or [_reread(min(alike, key=lambda each: each.failed), key, value)]:
                found[cell.id] = cell
    for of_task in replace(sweep, cells=found).by_task().values():
        name_cells(sweep, of_task)
    return [*found.values()]


def _reread(cell: StoredCell, key: str, value: float) -> StoredCell:
    """What it found for its own value of the key is dropped, unless its curve tells it anew."""
    declared, new_id = cell.declared, f"{cell.id}@{value}"
    outdated = {name for name in declared.columns if declared.key_answered_by(name) == key}
    answers = {"cell": new_id, key: as_text(value)}
    copy = replace(cell, id=new_id, keys=cell.keys | {key: value}, computed=cell)
    for column in (each for each in declared.reaching if each.name in outdated):
        needed = copy.needed(column)
        if needed and needed.exact is not None:
            answers[column.name] = str(needed.exact)
    kept = ({name: text for name, text in row.items() if name not in outdated} for row in cell.rows)
    return replace(copy, rows=[row | answers for row in kept])
