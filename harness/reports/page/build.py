"""What the page says, and its rendering. Jinja escapes every value."""

import base64
import hashlib
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import jinja2

from harness.reports.page import gallery
from harness.reports.page.curves import curve
from harness.reports.page.degree_map import DegreeMap, degree_maps
from harness.reports.page.gallery import Picture
from harness.results.labels import headline, short, without_numbers
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.config.catalog import Catalog
from harness.sweep.errors import InputError, one_line
from harness.sweep.folder.files import FORMAT
from harness.sweep.redaction import redact

MOST_CELLS = 20_000
_MOST_MAPS, _MOST_ENTRIES = 12, 20_000
_MEDIA = {"svg": "image/svg+xml", "pdf": "application/pdf"}
_HERE = Path(__file__).parent


@dataclass
class Section:
    """One task's part of the page."""

    task: str
    cells: list[StoredCell]
    description: str = ""
    columns: list[str] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)
    maps: list[tuple[DegreeMap, Picture | None]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Cause:
    kind: str
    cells: list[tuple[StoredCell, str]]
    """Each with its own message. The messages differ in their numbers alone."""


def sections(sweep: StoredSweep, cells: Sequence[StoredCell], catalog: Catalog) -> list[Section]:
    if len(cells) > MOST_CELLS:
        raise InputError(
            f"a report holds at most {MOST_CELLS:,} cells, not {len(cells):,}; "
            "choose some, as with measure=laplace"
        )
    by_task = defaultdict(list)
    for cell in cells:
        by_task[cell.task].append(cell)
    found = [Section(task, alike) for task, alike in by_task.items()]
    for section in found:
        _add_figures(section, sweep.folder or Path(), catalog)
        present = {name for cell in section.cells for row in cell.rows for name in row}
        first = section.cells[0]
        wanted = section.columns or getattr(first.record, "table", None) or sweep.columns[9:]
        section.columns = [name for name in dict.fromkeys([first.step, *wanted]) if name in present]
        if "degree_needed" in present or section.task == "residual":
            _add_maps(section)
    return found


def render(
    sweep: StoredSweep, parts: list[Section], chosen: Sequence[str], parent: str | None
) -> str:
    """`chosen` are the conditions that picked the cells, and `parent` is the sweep's MLflow run."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_HERE),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"short": short, "address": _address, "headline": headline}
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    cells = [cell for section in parts for cell in section.cells]
    style, script = ((_HERE / name).read_text("utf-8") for name in ("report.css", "explorer.js"))
    return environment.get_template("report.html").render(
        format=FORMAT,
        title=(sweep.folder or Path(sweep.source)).resolve().name,
        sweep=sweep,
        parent=parent,
        chosen=chosen,
        sections=parts,
        cells=cells,
        statuses=Counter(row["status"] for cell in cells for row in cell.rows),
        unfinished=len({*sweep.manifest.get("cells", ())} - sweep.cells.keys()),
        commands=dict.fromkeys(redact(each["command"]) for each in sweep.invocations),
        causes=_causes(cells),
        curves={cell.id: shown | {"name": cell.name} for cell in cells if (shown := curve(cell))},
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _add_figures(section: Section, out: Path, catalog: Catalog) -> None:
    if section.task not in catalog.options("task"):
        section.notes.append("This task's own figures need its folder: give --config-dir.")
        return
    finished = [cell for cell in section.cells if not cell.failed]
    try:
        option = catalog.option("task", section.task)
        section.description, section.columns = option.description, [*option.factory.table]
        if shown := gallery.readable_part(option.factory, finished):
            section.pictures.extend(gallery.pictures(option.factory, shown, out))
    except Exception as error:  # the rest of the page stands, whatever a task's drawing raises
        section.notes.append(redact(f"The figures are incomplete: {one_line(error)}"))
        return
    if section.pictures and len(shown) < len(finished):
        section.notes.append(
            f"The figures show {len(shown):,} of {len(finished):,} cells, spread over the grid. "
            "Tick any others in the table to draw them."
        )


def _add_maps(section: Section) -> None:
    maps = degree_maps(section.cells)
    small = [each for each in maps if len(each.measures) * len(each.functions) <= _MOST_ENTRIES]
    for number, each in enumerate(small[:_MOST_MAPS], 1):
        name = "degree_needed" + f"_{number}" * (number > 1)
        figure = each.figure()
        section.maps.append((each, gallery.picture(name, figure) if figure else None))
    if left := len(maps) - len(section.maps):
        section.notes.append(f"Maps left out: {left:,}. The table has each cell's degree_needed.")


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
            if row.get("bound_violated") == "true":
                messages["broke a check"] = "a value lies above its bound"
        if cell.record and cell.record.violations:
            messages["broke a check"] = cell.record.violations[0]
        for kind, message in messages.items():
            key = (kinds.index(kind), without_numbers(message))
            found.setdefault(key, Cause(kind, [])).cells.append((cell, message))
    return [found[key] for key in sorted(found, key=lambda key: (key[0], -len(found[key].cells)))]


def _address(picture: Picture, suffix: str) -> str:
    return f"data:{_MEDIA[suffix]};base64,{base64.b64encode(picture.files[suffix]).decode()}"
