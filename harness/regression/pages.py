"""A verdict on a page: that of `compare`, and that which leads a night's report."""

import decimal
import shlex
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import Any

from harness.figures import Axis, Chart, Curve, Panel
from harness.regression import verdicts
from harness.regression.comparison import Comparison
from harness.regression.matching import Matcher, rows_by_place
from harness.regression.nights import history
from harness.regression.nights.baseline import baseline_of
from harness.regression.nights.night import Night
from harness.regression.nights.restoring import series_name, stored_night
from harness.regression.nights.series import nights_of
from harness.regression.sides import WIDE, Side, allowed_change
from harness.regression.values import states_an_error
from harness.reports.page.layout import Lead, render
from harness.results.stored import StoredCell, StoredSweep, existing_store
from harness.sweep.columns import Real
from harness.sweep.errors import InputError
from harness.sweep.folder.files import Folder
from harness.sweep.redaction import redact, redact_uri
from harness.sweep.tracking import store
from harness.sweep.tracking.descriptions import NIGHTLY

_MOST_OVERLAYS = 500
_Pair = tuple[StoredCell, StoredCell]


def comparison_page(
    comparison: Comparison,
    base: StoredSweep,
    new: StoredSweep,
    ignored: Collection[str],
    command: str,
) -> str:
    lead = Lead(
        f"From {base.title} to {new.title}",
        verdicts.in_words(comparison),
        _overlays(comparison, base, new, ignored, with_unchanged=True),
        commands=[command],
        missing=_missing(comparison, base, new),
    )
    sides = [("base", base), ("new", new)]
    return render(
        "comparison.html", new, new.cells.values(), [], lead, title=lead.title, sides=sides
    )


def night_lead(sweep: StoredSweep, uri: str | None) -> Lead | None:
    """None if the sweep is no night. Its baseline and its history come from the store at `uri`."""
    folder = Folder(sweep.folder or "")
    stored = folder.verdict() if sweep.folder and sweep.manifest else None
    if not stored:
        return None
    name, night = series_name(folder), stored_night(folder, sweep)
    comparison = Comparison.from_json(stored)
    lead = Lead(f"A night: {night.verdict}", verdicts.in_words(comparison))
    try:
        if uri is None:
            raise InputError("it is not in use")
        nights = _series_of(night, uri)
        night = next(each for each in nights if each.run_id == night.run_id)
        lead = _with_history(lead, sweep, night, history.listed(nights))
        base = baseline_of(night, nights, uri)
        if base:
            comparison.base_name = base.title
            overlays = _overlays(comparison, base, sweep, (), with_unchanged=False)
            lead = replace(lead, overlays=overlays, missing=_missing(comparison, base, sweep))
    except Exception as error:  # the verdict stands, whatever is wrong with the store
        cause = redact(store.cause(error))
        comparison.notes.append(f"The history and the baseline's curves need the store: {cause}.")
    if night.number:
        title = verdicts.night_title(night.number, name, night.verdict)
        lead = replace(lead, title=title, commands=[_again(stored, night, name, uri)])
    return replace(lead, verdict=verdicts.in_words(comparison))


def _again(stored: dict[str, Any], night: Night, name: str, uri: str | None) -> str:
    """The command that runs a night again. A night of an earlier format has only its sweep's."""
    words = shlex.split(stored.get("command") or f"{night.command} --name {shlex.quote(name)}")[2:]
    replaced = ("out=", "tracking.uri=") if uri else ("out=",)
    words = [word for word in words if not word.startswith(replaced)]
    if uri:
        words.append(f"tracking.uri={redact_uri(uri)}")
    return shlex.join(["carleman", "nightly", *words, "--again", str(night.number)])


def _series_of(night: Night, uri: str) -> list[Night]:
    client = existing_store(uri)
    run = client.get_run(night.run_id)
    if NIGHTLY not in run.data.tags:
        raise InputError("its run is not recorded as a night")
    return nights_of(client, run.info.experiment_id, run.data.tags[NIGHTLY])


def _with_history(lead: Lead, sweep: StoredSweep, this: Night, nights: Sequence[Night]) -> Lead:
    rows = [
        (
            f"night {night.number}" + (" (this one)" if night.run_id == this.run_id else ""),
            night.verdict,
            [f"{night.started:%Y-%m-%d %H:%M}", night.commits, night.host],
        )
        for night in reversed(nights)
    ]
    return replace(lead, nights=rows, timings=history.history_chart(nights, history.names(sweep)))


def _missing(comparison: Comparison, base: StoredSweep, new: StoredSweep) -> list[StoredCell]:
    lost = {each.cell for each in comparison.regressions} - new.cells.keys()
    return [cell for cell in base.cells.values() if cell.id in lost]


def _overlays(
    comparison: Comparison,
    base: StoredSweep,
    new: StoredSweep,
    ignored: Collection[str],
    with_unchanged: bool,
) -> dict[str, Chart]:
    """Each cell's base and new curve: of the value that changed, or else of its task's answer."""
    changed: dict[str, str | None] = {}
    for finding in (*comparison.regressions, *comparison.improvements):
        if finding.kind not in ("slower", "faster") and not changed.get(finding.cell):
            changed[finding.cell] = finding.column
    pairs = [
        (cell, other) for cell, likes in Matcher(base, new, ignored).pairs() for other in likes
    ]
    rank = {cell: number for number, cell in enumerate(changed)}
    pairs.sort(key=lambda pair: rank.get(pair[1].id, len(rank)))
    panels: dict[str, list[Panel]] = {}
    for pair in pairs[:_MOST_OVERLAYS]:
        cell = pair[1]
        named = (each for each in cell.declared.values if each.name == changed.get(cell.id))
        column = next(named, cell.declared.main)
        if column is None:
            continue
        if cell.id in changed:
            both = _overlay(pair, column, base.title, new.title)
            moves = _moves(pair, column, base.is_resaved, new.is_resaved)
            panels.setdefault("Cells that changed", []).extend([*both, *moves])
        elif with_unchanged:
            both = _overlay(pair, column, base.title, new.title)
            panels.setdefault("Cells that did not change", []).extend(both)
    return {heading: Chart(several) for heading, several in panels.items() if several}


def _overlay(pair: _Pair, column: Real, *titles: str) -> Iterator[Panel]:
    def curve(cell: StoredCell, label: str) -> Curve:
        rows = [row for row in cell.rows if column.name in row]

        def values(name: str) -> list[str | None]:
            return [row.get(name) for row in rows]

        ends = column.interval
        return Curve(
            [row.get(cell.step or "", 0) for row in rows],
            values(column.name),
            label,
            band=(values(ends[0]), values(ends[1])) if ends else None,
            resolved=[row["status"] == "ok" for row in rows],
            # The new one is points over the base's line, or it would hide that line.
            joined=cell is pair[0],
            cells=[pair[1].id],
        )

    curves = [curve(pair[0], f"base: {titles[0]}"), curve(pair[1], f"new: {titles[1]}")]
    if any(each.y for each in curves):
        yield Panel(curves, _step_axis(pair[1]), Axis(column.words, column.log), pair[1].name)


def _moves(pair: _Pair, column: Real, *are_resaved: bool) -> Iterator[Panel]:
    """Two curves that differ in the eighth digit look the same, so this draws the difference."""
    theirs, points = rows_by_place(pair[1]), []
    for place, row in rows_by_place(pair[0]).items() if states_an_error(column) else ():
        other = theirs.get(place)
        if other and row["status"] == other["status"] == "ok":
            before, after = Side(row, are_resaved[0]), Side(other, are_resaved[1])
            old, now = before.number(column.name), after.number(column.name)
            if old is not None and now is not None and (old or now):
                size = abs(old or now)
                with decimal.localcontext(WIDE):
                    allowed = allowed_change(column, before, after)
                    points.append((place[0] or 0, abs(now - old) / size, allowed / size))
    if any(change > allowed for _, change, allowed in points):
        x, changes, limits = zip(*points, strict=True)
        curves = [
            Curve(x, changes, "the difference", joined=False, cells=[pair[1].id]),
            Curve(x, limits, None, role="what the errors allow", cells=[pair[1].id]),
        ]
        up = Axis(f"relative change of the {column.words}", log=True)
        yield Panel(curves, _step_axis(pair[1]), up, pair[1].name)


def _step_axis(cell: StoredCell) -> Axis:
    step = cell.declared.columns.get(cell.step or "")
    is_log = isinstance(step, Real) and step.log and step.name in cell.rows[0]
    return Axis(cell.declared.words(cell.step or ""), is_log)
