"""Extending a folder's cells: to a higher degree, to more samples or to more trials.

A planned cell and a stored one are relatives if they differ in their task's `axis` and `repeats`
alone. They merge along the axis as they would within one command, and the stored one gives way once
the merged one is finished.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from harness.sweep.cell import Cell, identity, locate
from harness.sweep.folder.files import ARTIFACT, ARTIFACTS, Folder
from harness.sweep.folder.record import Attempt, Record
from harness.sweep.protocol import Task

_AS_TYPED: list[dict[str, str]] = [{}]
"""The one way of a cell that no formula gave."""


class _Extent(NamedTuple):
    """A cell's values of `axis` and `repeats`."""

    along: Any
    repeats: Any

    @classmethod
    def of(cls, task: type[Task], keys: dict[str, Any]) -> "_Extent":
        return cls(keys.get(task.axis or ""), keys.get(task.repeats or ""))

    def as_keys(self, task: type[Task]) -> dict[str, Any]:
        return {
            key: value for key, value in zip((task.axis, task.repeats), self, strict=True) if key
        }

    def merges_with(self, other: "_Extent") -> bool:
        """None and a word such as `auto` merge with nothing but themselves."""
        kinds = ((int, float), list)
        are_alike = (isinstance(self.along, k) and isinstance(other.along, k) for k in kinds)
        return self.along == other.along or any(are_alike)


@dataclass
class Extension:
    cells: list[Cell]
    """What the plan's cells have become."""
    replaces: dict[str, list[str]] = field(default_factory=dict)
    """By cell, those of the folder whose place it takes."""
    lenders: dict[str, list[str]] = field(default_factory=dict)
    """By cell, the finished ones whose pieces it may use."""


def extension_of(planned: list[Cell], folder: Folder) -> Extension:
    if folder.manifest() is None:
        return Extension(planned)
    stored = _Stored(folder, planned)
    merged = {cell.id: cell for cell in map(stored.merged, planned)}
    extension = Extension([])
    for cell in merged.values():
        relatives = {} if cell.id in stored.finished else dict(stored.relatives(cell))
        finished = {other: relatives[other] for other in relatives if other in stored.finished}
        replaced = [
            other
            for other, extent in relatives.items()
            if _covers(cell, extent) and other not in merged
            if not _stands_beside(cell, extent, finished.values())
        ]
        if replaced:
            extension.replaces[cell.id] = replaced
        if relatives:
            extension.lenders[cell.id] = [*finished]
        extension.cells.append(stored.with_formulas_of(cell, [cell.id, *replaced]))
    return extension


class _Stored:
    """What a folder holds of the planned tasks."""

    def __init__(self, folder: Folder, planned: list[Cell]) -> None:
        tasks = {cell.task.option: _task_of(cell) for cell in planned}
        self._listed = set((folder.manifest() or {})["cells"])
        self._extents: dict[str, dict[str, _Extent]] = defaultdict(dict)
        self._formulas: dict[str, list[dict[str, str]]] = {}
        self.finished: set[str] = set()
        for record in folder.records():
            self._formulas[record.cell] = record.formulas or _AS_TYPED
            if record.task in tasks:
                extent = _Extent.of(tasks[record.task], record.keys)
                self._extents[record.task][repr(extent)] = extent
            if folder.is_whole(record):
                self.finished.add(record.cell)

    def relatives(self, cell: Cell) -> Iterator[tuple[str, _Extent]]:
        """With their ids, those that the folder lists, finished or not."""
        own = _Extent.of(_task_of(cell), cell.keys)
        for extent in self._extents[cell.task.option].values():
            if extent != own and extent.merges_with(own):
                other = _resized(cell, extent).id
                if other in self._listed:
                    yield other, extent

    def with_formulas_of(self, cell: Cell, others: list[str]) -> Cell:
        """With the ways in which earlier grids reached these cells, to stay on their lines."""
        earlier = [way for other in others for way in self._formulas.get(other, ())]
        ways = {repr(way): way for way in (*earlier, *(cell.formulas or _AS_TYPED))}
        return replace(cell, formulas=[*ways.values()]) if any(ways.values()) else cell

    def merged(self, cell: Cell) -> Cell:
        """With the values along the axis of its finished relatives that repeat as often."""
        if cell.id in self.finished:
            return cell
        own = _Extent.of(_task_of(cell), cell.keys)
        finished = (extent for other, extent in self.relatives(cell) if other in self.finished)
        others = [extent.along for extent in finished if extent.repeats == own.repeats]
        if not others:
            return cell
        return _resized(cell, own._replace(along=_task_of(cell).merge([own.along, *others])))


def _task_of(cell: Cell) -> type[Task]:
    return locate(cell.task.target)


def _covers(cell: Cell, other: _Extent) -> bool:
    own = _Extent.of(_task_of(cell), cell.keys)
    is_as_long = other.along == own.along
    is_as_long = is_as_long or _task_of(cell).merge([own.along, other.along]) == own.along
    return is_as_long and (other.repeats or 0) <= (own.repeats or 0)


def _stands_beside(cell: Cell, other: _Extent, finished: Iterable[_Extent]) -> bool:
    """Whether it has fewer repeats than the cell, and was kept beside one that has as many."""
    repeats = _Extent.of(_task_of(cell), cell.keys).repeats
    return other.repeats != repeats and other._replace(repeats=repeats) in finished


def _resized(cell: Cell, extent: _Extent) -> Cell:
    changed = {k: v for k, v in extent.as_keys(_task_of(cell)).items() if k in cell.keys}
    choice = replace(cell.task, values=cell.task.values | changed)
    read = {key: value for key, value in choice.flat().items() if key in cell.keys}
    return replace(cell, id=identity(choice.option, read), task=choice, keys=cell.keys | changed)


def with_pieces(cell: Cell, extension: Extension, folder: Folder) -> Cell:
    pieces: dict[str, Any] = {}
    for lender in extension.lenders.get(cell.id, ()):
        pieces |= folder.pieces(lender)
    return replace(cell, pieces=pieces) if pieces else cell


def with_own_files(cell: Cell, outcome: Attempt, extension: Extension, folder: Folder) -> Attempt:
    """The outcome with a copy of each file that it took over from another cell."""
    lenders: Iterator[Record | None] = map(folder.record, extension.lenders.get(cell.id, ()))
    lent = {name for record in lenders if record for name in record.artifacts}
    if not lent:
        return outcome
    artifacts = dict(outcome.artifacts)

    def owned(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: owned(item) for name, item in value.items()}
        if isinstance(value, list):
            return [owned(item) for item in value]
        if not (isinstance(value, str) and value in lent and ARTIFACT.fullmatch(value)):
            return value
        name = f"{ARTIFACTS}/{cell.id}/{PurePosixPath(value).name}"
        if name not in artifacts:
            artifacts[name] = (folder.path / value).read_bytes()
        return name

    columns, pieces = owned(outcome.columns), owned(outcome.pieces)
    return replace(outcome, columns=columns, pieces=pieces, artifacts=artifacts)
