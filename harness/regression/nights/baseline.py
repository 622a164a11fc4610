"""What a night is compared with: the pinned night, and what later good nights added to it.

A later night only fills gaps, so no value that the baseline has can drift.
"""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from harness.regression.matching import rows_by_place
from harness.regression.nights.night import Night, given
from harness.regression.nights.restoring import stored_night
from harness.regression.nights.series import Series
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep, open_sweep
from harness.sweep.config.settings import DEFAULT_EXPERIMENT
from harness.sweep.errors import InputError
from harness.sweep.folder.files import VERDICT, Folder
from harness.sweep.redaction import redact

_NOT_KEPT = ("message", "run_id")


def open_baseline(pinned: str, nights: Iterable[Night], uri: str) -> StoredSweep:
    """`pinned` is a run id. Those of `nights` that joined it are added, in their order."""
    baseline = open_sweep(pinned, uri)
    for night in nights:
        if night.joins and night.joins == baseline.manifest.get("id"):
            baseline = filled(baseline, open_sweep(night.run_id, uri))
    return baseline


def baseline_of(stored: dict[str, object], nights: Iterable[Night], uri: str) -> StoredSweep | None:
    """That of an earlier night, from its `verdict.json` and the nights before it."""
    if stored["base"] is None:
        return None
    nights = list(nights)
    # After an upload to another store, the run ids are other ones.
    moved = (night.run_id for night in nights if night.sweep == stored.get("base_sweep"))
    return open_baseline(next(moved, str(stored["base"])), nights, uri)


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
    return {name: text for name, text in later.items() if name not in _NOT_KEPT} | earlier


def refuse_a_second_start(series: Series, folders: Iterable[Folder]) -> None:
    """For a series with no pin. If it had one, a night that pinned itself could hide a fault."""
    otherwise = "--accept makes this night the baseline"
    tracking = series.tracking
    if any(night.had_a_baseline for night in series.nights()):
        raise InputError(
            f"'{series.name}' has earlier nights, but no baseline is pinned. `carleman upload` "
            f"of the pinned night's folder restores it; {otherwise}"
        )
    for experiment, night in series.nights_elsewhere():
        was_in = given(night.command, "tracking.experiment") or DEFAULT_EXPERIMENT
        if night.had_a_baseline and was_in == tracking.experiment:
            key = shlex.quote(f"tracking.experiment={experiment}")
            raise InputError(
                f"the earlier nights of '{series.name}' are now in the experiment '{experiment}'. "
                f"{key} goes on with them; {otherwise}"
            )
    if lost := [(f, night) for f, night in nights_in(folders, series) if night.had_a_baseline]:
        folder, night = max(lost, key=lambda each: (each[1].is_pinned, each[1].number))
        raise InputError(
            f"{folder.path} holds night {night.number} of '{series.name}', which the store has "
            f"lost. `carleman upload` restores it, and each later night; {otherwise}"
        )


def folders_nearby(out: Path | None) -> list[Folder]:
    """Those in which a command like this one may have left a night."""
    verdicts = [*Path.cwd().glob(f"results/*/{VERDICT}")]
    if out:
        verdicts += [*out.glob(VERDICT), *out.glob(f"superseded/*/{VERDICT}")]
    return [Folder(file.parent) for file in verdicts]


def nights_in(folders: Iterable[Folder], series: Series) -> Iterator[tuple[Folder, Night]]:
    """Those that were recorded in this series of this store."""
    place = redact(series.tracking.uri), series.tracking.experiment
    for folder in folders:
        if (folder.runs().get("uri"), folder.experiment()) != place:
            continue
        try:
            name, night = stored_night(folder)
        except InputError:  # a damaged folder is no evidence
            continue
        if name == series.name:
            yield folder, night
