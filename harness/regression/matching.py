"""Which cell of one sweep is which cell of another, and likewise for their rows."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from functools import partial
from typing import Any

from harness.results.sheet import Row
from harness.results.stored import STEPS, StoredCell, StoredSweep, packaged_keys, typed

Place = tuple[Any, ...]


def pair_cells(
    base: StoredSweep, new: StoredSweep, ignored: Collection[str] = ()
) -> list[tuple[StoredCell, list[StoredCell]]]:
    """Each cell of `base` with its likes in `new`: the closest, and any that no other cell took.

    Keys come before the identity, which also changes with a curve's length and with any key that
    a later release adds. The identity finds a cell whose data file has moved.
    """
    shared = {*base.columns} & {*new.columns} - {*ignored, *STEPS}
    overlap = partial(_overlap, ignored)
    alike = defaultdict(list)
    for cell in new.cells.values():
        alike[_signature(cell, shared)].append(cell)
    pairs = []
    for cell in base.cells.values():
        signature, closest = _signature(cell, shared), new.cells.get(cell.id)
        if not (closest and _signature(closest, shared) == signature and overlap(cell, closest)):
            others = [other for other in alike[signature] if overlap(cell, other)]
            closest = max(others, key=partial(overlap, cell), default=closest)
        pairs.append((cell, [closest] if closest else []))
    taken = {other.id for _, likes in pairs for other in likes}
    for signature, cells in alike.items():
        alike[signature] = [cell for cell in cells if cell.id not in taken]
    for cell, likes in pairs:
        left = alike[_signature(cell, shared)]
        further = [other for other in left if other.id not in taken and overlap(cell, other)]
        taken |= {other.id for other in further}
        likes += further
    return pairs


def rows_by_place(cell: StoredCell, ignored: Collection[str]) -> dict[Place, Row]:
    """Rows that share a place, as those of a task without a step, are told apart by their order."""
    seen = Counter[Place]()
    rows = {}
    for place, row in _places(cell, ignored):
        rows[*place, seen[place]] = row
        seen[place] += 1
    return rows


def _places(cell: StoredCell, ignored: Collection[str]) -> Iterator[tuple[Place, Row]]:
    """One place for each row, but for a failed cell's row, which lists all the sample sizes."""
    skipped = cell.keys.keys() & ignored
    for row in cell.rows:
        degree, samples, point = (
            typed(name, "" if name in skipped else row.get(name, "")) for name in STEPS
        )
        for size in samples if isinstance(samples, list) else [samples]:
            yield tuple(map(_canonical, (degree, size, point))), row


def _overlap(ignored: Collection[str], base: StoredCell, new: StoredCell) -> float:
    """The rows in common. Of two cells with as many, the shorter is the closer."""
    ours, theirs = ({place for place, _ in _places(cell, ignored)} for cell in (base, new))
    return len(ours & theirs) * (1 + 1e-9 / len(theirs or [0]))


def _signature(cell: StoredCell, shared: Collection[str]) -> tuple[Any, ...]:
    if cell.task not in packaged_keys() and cell.record is None:
        return (cell.id,)  # nothing tells its keys from its results
    keys = ((key, _canonical(value)) for key, value in cell.keys.items() if key in shared)
    return (cell.task, *sorted(keys))


def _canonical(value: Any) -> str:
    """To 15 digits, which is all that a spreadsheet keeps; 1 is 1.0."""
    if isinstance(value, float):
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return json.dumps(value) if isinstance(value, list) else str(value)
