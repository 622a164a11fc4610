"""What people read of a run in MLflow: its name, its description, and the view that lists it."""

import functools
import json
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from harness.sweep.cell import brief, label
from harness.sweep.columns import File, Real, Text
from harness.sweep.declaration import Declaration
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import as_text
from harness.sweep.labels import escaped, headline, short
from harness.sweep.tracking.metrics import final_columns
from harness.sweep.tracking.store import cells_of

VISIBLE = 22
"""The characters of a run's name that the table shows."""
VIEW = "mlflow.sharedViewState."
"""With a key after it, the experiment's tag that holds a saved view."""
DESCRIPTION = "mlflow.note.content"
NIGHTS = "nights"
"""The key of the view that lists the nights."""
REASON = "carleman.reason"
"""The tag that says in a few words why a night has its verdict, or what went wrong in a cell."""
LONGEST_TAG = 6000
_WIDTHS = ((30, 30), (30, 3), (30, 1), (5, 1), (3, 1))
"""The letters that are kept of an option's name and of a key's, in the order they are tried."""
_MOST_COLUMNS = 12
_COLUMN_PIXELS = 200
"""Enough for a float with its exponent, which a narrower column would hide."""
_REASON_PIXELS = 760


class Named(NamedTuple):
    task: str
    name: str
    keys: dict[str, Any]
    """With the defaults of those that it leaves out."""


@functools.lru_cache(1024)
def tag_key(name: str) -> str:
    """MLflow admits few characters in the key of a tag, a parameter or a metric."""
    return re.sub(r"[^\w.\- ]", "_", name)[:250]


def run_name(record: Record) -> str:
    """The task comes last, since the UI shows only the start of a name."""
    return f"{label(record.keys, record.named_by)[:200]} ({record.task})".strip()


def night_mark(night: int | None) -> str:
    """What starts the name of a night's cell, and tells it from another night's run of it."""
    return f"N{night} " if night else ""


def distinct_names(cells: Sequence[Named], mark: str = "") -> list[str]:
    """Where names start alike, each gets in front what differs, as short as it needs to be."""

    def are_distinct(names: list[str]) -> bool:
        return len({f"{mark}{name}"[:VISIBLE] for name in names}) == len(names)

    names = [cell.name for cell in cells]
    if are_distinct(names):
        return [mark + name for name in names]
    splits = _splits([{"task": cell.task, **cell.keys} for cell in cells])
    for widths in _WIDTHS:
        starts = [" ".join(_word(*split, *widths) for split in of_cell) for of_cell in splits]
        if are_distinct(starts):
            break
    else:
        digits = len(str(len(cells)))
        starts = [f"#{number:0{digits}}" for number in range(1, len(cells) + 1)]
    return [f"{mark}{start[:40]} · {name}" for start, name in zip(starts, names, strict=True)]


def _splits(cells: Sequence[dict[str, Any]]) -> list[list[tuple[str, Any]]]:
    """For each cell, the keys that part it from the cells with which it agrees until then."""
    splits: list[list[tuple[str, Any]]] = [[] for _ in cells]
    groups = [list(range(len(cells)))]
    while groups:
        group = groups.pop()
        for key in dict.fromkeys(key for index in group for key in cells[index]):
            parts = defaultdict(list)
            for index in group:
                parts[repr(cells[index].get(key))].append(index)
            if len(parts) > 1:
                for index in (index for index in group if key in cells[index]):
                    splits[index].append((key, cells[index][key]))
                groups += [part for part in parts.values() if len(part) > 1]
                break
    return splits


def _word(key: str, value: Any, of_option: int, of_key: int) -> str:
    text = brief(key, value)
    if not isinstance(value, str):
        return f"{key.rpartition('.')[2][:of_key]}={text}"
    return "_".join(part[:of_option] for part in text.split("_")) if text.isidentifier() else text


def description(record: Record, declared: Declaration) -> str:
    """In Markdown: the problem, and the final values with their errors or the reason for none."""
    given = " ".join(f"{key}={brief(key, value)}" for key, value in record.keys.items())
    paragraphs = []
    if record.failed:
        paragraphs.append(f"The cell failed: {record.message}")
    else:
        rows = list(record.rows())
        last_ok = headline(rows, record.step)[0]
        paragraphs += _row(rows[-1], declared, record.step)
        if last_ok is not rows[-1]:
            paragraphs.append(
                f"The last value that is ok: {next(_row(last_ok, declared, record.step))}"
            )
        paragraphs += [f"A check did not hold: {each}" for each in record.violations[:1]]
    paragraphs.append(f"Problem: task={record.task} {given}. {declared.description}")
    first, *others = (escaped(each[:1000]) for each in paragraphs)
    return "\n\n".join([f"**{first}**", *others])


def _row(row: dict[str, Any], declared: Declaration, step: str | None) -> Iterator[str]:
    where = f" at {step} {row[step]}" if step and row.get(step) is not None else ""
    main = declared.main or Real("row")
    value, cause = _value(row, main, declared), row.get("message")
    if row["status"] != "ok":
        value = f"{row['status']} ({short(row[main.name])})" if value else row["status"]
    yield f"The {main.words}{where} is {value or 'empty'}" + (f": {cause}" if cause else ".")
    others = []
    for name in dict.fromkeys([*declared.table, *declared.metrics, *declared.scalars]):
        column = declared.columns.get(name, Real(name))
        if name in (main.name, step, *declared.errors) or isinstance(column, File):
            continue
        text = _value(row, column, declared) if isinstance(column, Real) else short(row.get(name))
        if text:
            others.append(f"{column.words}: {text}")
        elif isinstance(column, Real) and column.missing and row.get(column.missing):
            others.append(f"{column.words}: none ({row[column.missing]})")
    if others:
        text = "; ".join(others)
        yield f"{text[0].upper()}{text[1:]}."


def _value(row: dict[str, Any], column: Real, declared: Declaration) -> str:
    def field(name: str | None) -> str:
        return short(row.get(name or ""))

    text = field(column.name)
    if not text:
        return ""
    if column.interval and column.name not in column.interval:
        ends = [*map(field, column.interval)]
        text += f", in [{', '.join(ends)}]" if all(ends) else ""
    for name, words in ((column.error, "a relative error"), (column.absolute_error, "an error")):
        error = field(name)
        text += f", with {words} of {error}" if error else ""
    origin = as_text(row.get(column.source or ""))
    if origin:
        source = declared.columns.get(str(column.source))
        text += f", from {source.explained(origin) if isinstance(source, Text) else origin}"
    return text


def view_page(server: str, experiment: str, key: str) -> str:
    """The address of a saved view. A sweep's has its parent run's id for a key."""
    page = f"{server.rstrip('/')}/#/experiments/{experiment}/runs"
    return f"{page}?workflowType=machine_learning&viewStateShareKey={key}"


def saved_view(
    parent: str, name: str, tasks: Iterable[Declaration], logged: set[str], is_night: bool
) -> str:
    """A view of a sweep's cells, with those of their final values that were `logged`."""
    tasks = list(tasks)
    finals = [final for declared in tasks for final in final_columns(declared)]
    wanted = [*finals, *(name for declared in tasks for name in declared.scalars)]
    shown = [name for name in dict.fromkeys(wanted) if name in logged][:_MOST_COLUMNS]
    main = tasks[0].main if len(tasks) == 1 else None
    is_ranked = main and main.better and finals[0] in logged
    columns = [*(f"metrics.`{name}`" for name in shown), "tags.`carleman.status`"]
    # In any order but by date, the UI does not fold the cells under their parent.
    order = f"metrics.`{finals[0]}`" if is_ranked else "tags.`mlflow.runName`"
    if is_night:  # the cells at fault come first, since only they have this tag
        order = f"tags.`{REASON}`"
        columns.insert(0, order)
    state = {
        "searchFilter": cells_of(parent),
        "orderByKey": order,
        "orderByAsc": not (is_ranked and main and main.better == "more"),
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": dict.fromkeys(columns, _COLUMN_PIXELS),
    }
    return _view(name, state)


def views_of_sweeps(tags: Mapping[str, str]) -> list[str]:
    """The keys of an experiment's tags that `saved_view` filled, the newest first.

    The UI compresses a view that a user saves, so none of theirs is among them.
    """
    times = {}
    for key, text in tags.items():
        if key.startswith(VIEW) and cells_of(key.removeprefix(VIEW)) in text:
            times[key] = json.loads(text)["createdAt"]
    return sorted(times, key=times.__getitem__, reverse=True)


def nights_view() -> str:
    """A view of the nights alone, the latest first, each with the reason for its verdict."""
    reason = f"tags.`{REASON}`"
    columns = [reason, "tags.`host`"]
    state = {
        "searchFilter": "tags.carleman.nightly != ''",
        "selectedColumns": columns,
        "columnOrder": columns,
        "columnWidths": {reason: _REASON_PIXELS},
    }
    return _view(NIGHTS, state)


def _view(name: str, state: dict[str, Any]) -> str:
    now = round(1000 * time.time())
    return json.dumps({"name": name[:100], "createdAt": now, "state": json.dumps(state)})
