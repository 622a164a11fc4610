"""Which cell of one sweep is which cell of another, and likewise for their rows.

Every step is a look-up in a table, so the time is linear in the cells.
"""

import itertools
import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep, typed
from harness.sweep.folder.declared import defaults_of

Place = tuple[str, int]
_Signature = tuple[Any, ...]


class Difference(NamedTuple):
    """The one key in which a missing cell differs from a new one."""

    key: str
    base: str
    new: str
    other: StoredCell


class Matcher:
    """Cells are alike if their keys agree, the `ignored` ones aside.

    Keys come before the identity, which also changes with a curve's length. The identity finds a
    cell whose data file has moved. A key for which one table has no column is passed over, as when
    a plug-in gained a parameter, unless the cells that lack it have it at a known default.
    """

    def __init__(self, base: StoredSweep, new: StoredSweep, ignored: Collection[str]) -> None:
        self._base, self._new = base, new
        self._defaults: dict[str, Any] = {}
        for sweep in (base, new):
            for cell in sweep.cells.values():
                self._defaults |= defaults_of(cell.keys, cell.declared, sweep.manifest)
        self._ignored, self._shared = ignored, {*base.columns} & {*new.columns}
        self._strict = {*self._defaults}
        for sweep in (base, new):
            if not sweep.manifest:  # nothing tells which of a bare table's keys have defaults
                self._strict |= {key for key in sweep.columns if "." in key}
        self._shapes: dict[int, frozenset[str]] = {}

    @property
    def keys(self) -> set[str]:
        cells = (*self._base.cells.values(), *self._new.cells.values())
        return set(self._defaults).union(*(cell.keys for cell in cells))

    def pairs(self) -> list[tuple[StoredCell, list[StoredCell]]]:
        """Each cell of `base` with its likes in `new`: the closest, and any that no other took."""
        by_header = defaultdict(list)  # a night's baseline is made of several tables
        for cell in self._base.cells.values():
            by_header[cell.header].append(cell)
        likes: dict[str, list[StoredCell]] = defaultdict(list)
        spare: list[tuple[StoredCell, StoredCell]] = []
        for header, of_table in by_header.items():
            shared = header & self._shared
            theirs = self._alike(self._new.cells.values(), self._ignored, shared)
            for signature, cells in self._alike(of_table, self._ignored, shared).items():
                others = theirs.get(signature, [])
                for cell, closest in self._closest(cells, others):
                    likes[cell.id].append(closest)
                taken = {other.id for cell in cells for other in likes[cell.id]}
                spare += self._closest([o for o in others if o.id not in taken], cells)
        taken = {other.id for several in likes.values() for other in several}
        for other, closest in spare:
            if other.id not in taken:
                likes[closest.id].append(other)
        for cell in self._base.cells.values():
            if not likes[cell.id] and cell.id in self._new.cells:
                likes[cell.id].append(self._new.cells[cell.id])
        return [(cell, likes[cell.id]) for cell in self._base.cells.values()]

    def differences(
        self, missing: Sequence[StoredCell], added: Sequence[StoredCell]
    ) -> dict[str, Difference]:
        """By the id of each missing cell that one more ignored key would match with a new cell."""
        values = [defaultdict[str, set[str]](set) for _ in range(2)]
        for seen, cells in zip(values, (missing, added), strict=True):
            for key, value in (item for cell in cells for item in cell.keys.items()):
                seen[key].add(_canonical(value))
        found = []
        for key in sorted({*values[0], *values[1]} - {*self._ignored}):
            if added and values[0][key] != values[1][key]:
                ignored = {*self._ignored, key}
                theirs = self._alike(added, ignored, self._shared)
                pairs = (
                    (c, theirs.get(self._signature(c, ignored, self._shared))) for c in missing
                )
                found.append({c.id: self._difference(key, c, like[0]) for c, like in pairs if like})
        differences: dict[str, Difference] = {}
        for of_key in sorted(found, key=len):  # the key that explains the most prevails
            differences |= {cell: each for cell, each in of_key.items() if each.base != each.new}
        return differences

    def _difference(self, key: str, *cells: StoredCell) -> Difference:
        base, new = (
            _canonical(cell.keys.get(key, self._defaults.get(key, "none"))) for cell in cells
        )
        return Difference(key, base, new, cells[1])

    def _alike(
        self, cells: Iterable[StoredCell], ignored: Collection[str], shared: Collection[str]
    ) -> dict[_Signature, list[StoredCell]]:
        alike = defaultdict(list)
        for cell in cells:
            alike[self._signature(cell, ignored, shared)].append(cell)
        return alike

    def _signature(
        self, cell: StoredCell, ignored: Collection[str], shared: Collection[str]
    ) -> _Signature:
        if not cell.declared.keys and cell.record is None:
            return (cell.id,)  # nothing tells its keys from its results
        keys = (
            (key, _canonical(value))
            for key, value in cell.keys.items()
            if key not in ignored
            and (key, value) not in cell.declared.defaults.items()
            and (key in shared or (key in self._strict and key.split(".")[0] not in ignored))
        )
        return (cell.task, *sorted(keys))

    def _closest(
        self, cells: Sequence[StoredCell], others: Sequence[StoredCell]
    ) -> Iterator[tuple[StoredCell, StoredCell]]:
        """For each cell, the other with its id, or else one with the most rows in common.

        Of two with as many, the shorter is the closer. Equally close ones are dealt out in turn.
        """
        by_id = {other.id: other for other in others} if cells else {}
        by_shape = defaultdict(list)
        for other in by_id.values():
            by_shape[self._shape(other)].append(other)
        turns: dict[frozenset[str], Iterator[StoredCell]] = {}
        for cell in cells if others else ():
            shape = self._shape(cell)
            same = by_id.get(cell.id)
            if same and shape & self._shape(same):
                yield cell, same
                continue
            if shape not in turns:
                best = max(by_shape, key=lambda theirs: (len(shape & theirs), -len(theirs)))
                turns[shape] = itertools.cycle(by_shape[best] if shape & best else ())
            closest = next(turns[shape], None)
            if closest:
                yield cell, closest

    def _shape(self, cell: StoredCell) -> frozenset[str]:
        if id(cell) not in self._shapes:
            self._shapes[id(cell)] = frozenset(step for step, _ in _steps(cell))
        return self._shapes[id(cell)]


def rows_by_place(cell: StoredCell) -> dict[Place, Row]:
    """Rows that share a step, as those of a task without one, are told apart by their order."""
    seen = Counter[str]()
    rows = {}
    for step, row in _steps(cell):
        rows[step, seen[step]] = row
        seen[step] += 1
    return rows


def _steps(cell: StoredCell) -> Iterator[tuple[str, Row]]:
    """One step for each row, but for a failed cell's row, which may list all its steps."""
    name = cell.step or ""
    for row in cell.rows:
        text = row.get(name, "")
        if text.isdigit() and text[0] != "0":
            yield text, row
        else:
            value = typed(name, text)
            yield from (
                (_canonical(v), row) for v in (value if isinstance(value, list) else [value])
            )


def _canonical(value: Any) -> str:
    """To 15 digits, which is all that a spreadsheet keeps; 1 is 1.0."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return json.dumps(value) if isinstance(value, list | bool | None) else str(value)
