"""What a sweep's report says."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.figures import Chart
from harness.figures.drawing import styled
from harness.reports import charts
from harness.reports.page import layout
from harness.reports.page.degree_map import DegreeMap, degree_maps
from harness.reports.page.gallery import Look, Picture, picture
from harness.reports.page.payload import payload_of
from harness.results.selection import Selection
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.config.catalog import Catalog
from harness.sweep.declaration import Declaration, declaration_of, draws_its_own
from harness.sweep.errors import InputError, one_line
from harness.sweep.folder.table import as_text
from harness.sweep.labels import without_numbers
from harness.sweep.redaction import redact, redact_argument

MOST_CELLS = 20_000
_MOST_MAPS, _MOST_ENTRIES = 12, 20_000


@dataclass
class Section:
    """One task's part of the page."""

    task: str
    cells: list[StoredCell]
    declared: Declaration
    columns: list[str]
    payload: dict[str, Any]
    curves: Chart | None = None
    """Each cell as one line, for the reader to pick from."""
    pictures: list[Picture] = field(default_factory=list)
    maps: list[tuple[DegreeMap, Picture | None]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def drawable(self) -> set[str]:
        panels = self.curves.panels if self.curves else ()
        return {cell for panel in panels for curve in panel.curves for cell in curve.cells}


@dataclass(frozen=True)
class Cause:
    kind: str
    cells: list[tuple[StoredCell, str]]
    """Each with its own message. The messages differ in their numbers alone."""


def sections(selection: Selection, catalog: Catalog, look: Look) -> list[Section]:
    sweep, count = selection.sweep, len(selection.cells)
    if count > MOST_CELLS:
        raise InputError(
            f"a report holds at most {MOST_CELLS:,} cells, not {count:,}; "
            "choose some, as with measure=laplace"
        )
    found = [
        Section(
            task, alike, alike[0].declared, sweep.table_columns(alike), payload_of(selection, alike)
        )
        for task, alike in selection.by_task().items()
    ]
    with styled(look.style):
        for section in found:
            _add_figures(section, sweep, catalog, look)
            _add_maps(section, sweep, look)
    return found


def render(
    sweep: StoredSweep,
    parts: list[Section],
    chosen: Sequence[str],
    parent: str | None,
    lead: layout.Lead | None,
) -> str:
    """`chosen` are the conditions that picked the cells, and `parent` is the sweep's MLflow run."""
    cells = [cell for section in parts for cell in section.cells]
    return layout.render(
        "report.html",
        sweep,
        cells,
        [section.payload for section in parts],
        lead,
        title=lead.title if lead else (sweep.folder or Path(sweep.source)).resolve().name,
        parent=parent,
        chosen=chosen,
        sections=parts,
        statuses=Counter(row["status"] for cell in cells for row in cell.rows),
        unfinished=len({*sweep.manifest.get("cells", ())} - sweep.cells.keys()),
        commands=lead.commands if lead else _commands(sweep),
        causes=_causes(cells),
    )


def _commands(sweep: StoredSweep) -> list[str]:
    """They compute the cells again and compare. The sweep's own folder may be closed to them."""
    if not (sweep.invocations and sweep.folder):
        return []
    here, start = sweep.folder.resolve(), sweep.invocations[-1]["folder"]
    here = here.relative_to(start) if here.is_relative_to(start) else here
    again = f"{here}-again"
    commands: list[list[str]] = []
    for command in dict.fromkeys(each["command"] for each in sweep.invocations):
        words = [word for word in shlex.split(command) if not word.startswith("out=")]
        flags = [] if commands else ["--fresh"]
        commands.append([*map(redact_argument, words), f"out={again}", *flags])
    return [*map(shlex.join, [*commands, ["carleman", "compare", str(here), again]])]


def _add_figures(section: Section, sweep: StoredSweep, catalog: Catalog, look: Look) -> None:
    declared, task = section.declared, None
    cells = [cell.as_record() for cell in section.cells if not cell.failed]
    main = charts.plot_of_cells(declared)
    try:
        if section.task in catalog.options("task"):
            task = catalog.option("task", section.task).factory
            if not declared.plots:  # stored before tasks were declared
                declared = replace(declared, plots=declaration_of(task).plots)
        elif not declared.plots:
            section.notes.append("Any figures that this task draws itself need --config-dir.")
        for name, each in charts.task_figures(
            declared, task, cells, sweep.manifest, sweep.folder or Path()
        ):
            section.pictures.append(picture(name, each, look))
    except Exception as error:  # the rest of the page stands, whatever a task's drawing raises
        section.notes.append(redact(f"The figures are incomplete: {one_line(error)}"))
    if main:
        same = (each.chart for each in section.pictures if each.name == main.name)
        chart = (main in declared.plots and next(same, None)) or charts.chart(
            main, declared, cells, sweep.manifest
        )
        section.curves = chart if chart.panels else None
    if not all(each.is_whole for each in section.pictures):
        section.notes.append("The saved figures show some of the cells, spread over the grid.")
    if task and draws_its_own(task) and len(cells) > charts.MOST_CELLS:
        section.notes.append(f"The task's own figures show its first {charts.MOST_CELLS:,} cells.")


def _add_maps(section: Section, sweep: StoredSweep, look: Look) -> None:
    maps = degree_maps(sweep, section.cells)
    small = [each for each in maps if len(each.rows) * len(each.columns) <= _MOST_ENTRIES]
    for number, each in enumerate(small[:_MOST_MAPS], 1):
        name, figure = f"{each.name}_{number}" if number > 1 else each.name, each.figure()
        section.maps.append(
            (each, picture(name, figure, Look(None, look.style)) if figure else None)
        )
    left = len(maps) - len(section.maps)
    if left:
        section.notes.append(f"Maps left out: {left:,}. The table has each cell's {maps[0].name}.")


def _causes(cells: Sequence[StoredCell]) -> list[Cause]:
    """Failures first, then broken checks, then the rows that have no value."""
    found: dict[tuple[int, str], Cause] = {}
    kinds = ("failed", "broke a check", "undefined", "unresolved", "caveat")
    for cell in cells:
        messages = {}
        for row in reversed(cell.rows):
            if row["status"] != "ok" or "message" in row:
                kind = "caveat" if row["status"] == "ok" else row["status"]
                where = f" (from {cell.step} {row[cell.step]})" if cell.step in row else ""
                messages[kind] = row.get("message", "no cause is given") + where * (not cell.failed)
            for check in cell.declared.checks if row["status"] == "ok" else ():
                if row.get(check.name) == as_text(not check.good):
                    messages["broke a check"] = f"{check.name} is {row[check.name]}"
        if cell.record and cell.record.violations:
            messages["broke a check"] = cell.record.violations[0]
        for kind, message in messages.items():
            key = (kinds.index(kind), without_numbers(message))
            found.setdefault(key, Cause(kind, [])).cells.append((cell, message))
    return [found[key] for key in sorted(found, key=lambda key: (key[0], -len(found[key].cells)))]
