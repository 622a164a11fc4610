"""A verdict on a page: that of `compare`, and that which leads a night's report."""

import decimal
from collections.abc import Collection, Iterator
from dataclasses import replace

from harness.figures import Axis, Chart, Curve, Panel
from harness.regression import history, verdicts
from harness.regression.comparison import Comparison
from harness.regression.matching import Matcher, rows_by_place
from harness.regression.series import nights_of
from harness.regression.values import WIDE, Side, allowed_change, states_an_error
from harness.reports.page.layout import Lead, render
from harness.results.stored import (
    StoredCell,
    StoredSweep,
    existing_store,
    open_sweep,
    read_verdict,
)
from harness.sweep.columns import Real
from harness.sweep.errors import InputError
from harness.sweep.redaction import redact
from harness.sweep.tracking import store

_MOST_OVERLAYS = 500
_Pair = tuple[StoredCell, StoredCell]


def comparison_page(
    comparison: Comparison, base: StoredSweep, new: StoredSweep, ignored: Collection[str]
) -> str:
    title = f"From {base.title} to {new.title}"
    overlays = _overlays(comparison, base, new, ignored, with_unchanged=True)
    lead = Lead(title, verdicts.in_words(comparison), overlays)
    return render("layout.html", new, new.cells.values(), {}, title=title, lead=lead)


def night_lead(sweep: StoredSweep, uri: str | None) -> Lead | None:
    """None if the sweep is no night. Its baseline and its history come from the store at `uri`."""
    if not (sweep.folder and sweep.manifest and (stored := read_verdict(sweep.folder))):
        return None
    try:
        comparison, verdict = Comparison.from_json(stored), stored["verdict"]
    except (KeyError, TypeError):
        raise InputError(f"the verdict.json in {sweep.folder} is damaged") from None
    lead = Lead(f"A night: {verdict}", verdicts.in_words(comparison))
    if "night" in stored:
        lead = replace(lead, title=verdicts.night_title(stored["night"], stored["name"], verdict))
    try:
        if uri is None:
            raise InputError("it is not in use")
        lead = _with_history(lead, sweep, stored["run_id"], uri)
        if comparison.base:
            base = open_sweep(comparison.base, uri)
            comparison.base_name = base.title
            overlays = _overlays(comparison, base, sweep, (), with_unchanged=False)
            lead = replace(
                lead, overlays=overlays, base=[base.source, f"tracking.uri={redact(uri)}"]
            )
    except Exception as error:  # the verdict stands, whatever is wrong with the store
        cause = redact(store.cause(error))
        comparison.notes.append(f"The history and the baseline's curves need the store: {cause}.")
    return replace(lead, verdict=verdicts.in_words(comparison))


def _with_history(lead: Lead, sweep: StoredSweep, run_id: str, uri: str) -> Lead:
    client = existing_store(uri)
    run = client.get_run(run_id)
    nights = nights_of(client, run.info.experiment_id, run.data.tags.get("carleman.nightly", ""))
    rows = [
        (
            f"night {night.number}" + " (this one)" * (night.run_id == run_id),
            night.verdict,
            [f"{night.started:%Y-%m-%d %H:%M}", night.short_commit, night.host],
        )
        for night in reversed(nights)
    ]
    names = {cell.id: cell.name for cell in sweep.cells.values()}
    return replace(lead, nights=rows, timings=history.history_chart(nights, names))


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
        if (column := next(named, cell.declared.main)) is None:
            continue
        if cell.id in changed:
            both = _overlay(pair, column, base.title, new.title)
            moves = _moves(pair, column, base.is_resaved, new.is_resaved)
            panels.setdefault("Curves that changed", []).extend([*both, *moves])
        elif with_unchanged:
            both = _overlay(pair, column, base.title, new.title)
            panels.setdefault("Curves that did not change", []).extend(both)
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
        if (other := theirs.get(place)) and row["status"] == other["status"] == "ok":
            before, after = Side(row, are_resaved[0]), Side(other, are_resaved[1])
            old, now = before.number(column.name), after.number(column.name)
            if old is not None and now is not None and (size := abs(old or now)):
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
