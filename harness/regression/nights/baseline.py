"""What a night is compared with: the pinned night, and what later good nights added to it.

A later night only fills gaps, so no value that the baseline has can drift.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from harness.regression.matching import rows_by_place
from harness.regression.nights.night import Night
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep, open_sweep
from harness.sweep.errors import InputError

_NOT_KEPT = ("message", "run_id")


def open_baseline(
    pinned: StoredSweep, joined: Iterable[int], nights: Sequence[Night], uri: str
) -> StoredSweep:
    """`joined` are the numbers of the nights that joined it."""
    baseline = pinned
    run_ids = {each.number: each.run_id for each in nights if each.base_sweep == sweep_id(pinned)}
    for number in sorted(joined):
        if number not in run_ids:
            raise InputError(f"night {number} had joined it, and the store lacks that night")
        baseline = filled(baseline, open_sweep(run_ids[number], uri))
    return baseline


def baseline_of(night: Night, nights: Sequence[Night], uri: str) -> StoredSweep | None:
    """That with which an earlier night was compared."""
    if night.base is None:
        return None
    # After an upload to another store, the run ids are other ones.
    moved = (each.run_id for each in nights if each.sweep == night.base_sweep)
    pinned = open_sweep(next(moved, night.base), uri)
    return open_baseline(pinned, {*night.joined} - {night.number}, nights, uri)


def sweep_id(sweep: StoredSweep) -> str:
    return sweep.manifest.get("id", "")


def filled(baseline: StoredSweep, night: StoredSweep) -> StoredSweep:
    """With the cells, values and timings that only `night` has; `baseline` itself if none."""
    cells = dict(baseline.cells)
    for cell in night.cells.values():
        earlier = cells.get(cell.id)
        if not cell.failed:
            cells[cell.id] = cell if not earlier or earlier.failed else _filled_cell(earlier, cell)
    if all(cell is baseline.cells.get(cell.id) for cell in cells.values()):
        return baseline
    manifest = baseline.manifest | {
        name: night.manifest.get(name, {}) | baseline.manifest.get(name, {})
        for name in ("defaults", "hashes", "inputs")
    }
    columns = [*dict.fromkeys([*baseline.columns, *night.columns])]
    return replace(baseline, cells=cells, columns=columns, manifest=manifest)


def _filled_cell(earlier: StoredCell, later: StoredCell) -> StoredCell:
    ours, theirs = rows_by_place(earlier), rows_by_place(later)
    rows = [_filled_row(row, theirs.get(place)) for place, row in ours.items()]
    rows += [row for place, row in theirs.items() if place not in ours]
    gains_timings = later.cold_timings and not earlier.cold_timings
    if rows == earlier.rows and not gains_timings:
        return earlier
    return replace(
        earlier,
        rows=rows,
        timings=later.timings if gains_timings else earlier.timings,
        file=lambda name: earlier.file(name) or later.file(name),
    )


def _filled_row(earlier: Row, later: Row | None) -> Row:
    if later is None:
        return earlier
    if (earlier["status"], later["status"]) == ("unresolved", "ok"):
        return later
    gained = {
        name: text
        for name, text in later.items()
        if name not in _NOT_KEPT and earlier.get(name, "nan").lower() == "nan"
    }
    return earlier | gained
