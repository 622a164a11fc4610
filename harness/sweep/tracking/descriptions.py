"""What people read of a run in MLflow: its name and its description."""

import functools
import itertools
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from harness.sweep.cell import brief, label
from harness.sweep.columns import File, Real, Text
from harness.sweep.declaration import Declaration
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import as_text
from harness.sweep.labels import escaped, headline, short

VISIBLE = 22
"""The characters of a run's name that the table shows."""
DESCRIPTION = "mlflow.note.content"
SUPERSEDED = "superseded"
"""The `carleman.status` of a run whose results others have replaced."""
NIGHTLY = "carleman.nightly"
"""The tag of a night's parent run, which names its series."""
REASON = "carleman.reason"
"""The tag that says in a few words why a night has its verdict, or what went wrong in a cell."""
LONGEST_TAG = 6000
_WIDTHS = ((30, 30), (30, 3), (30, 1), (5, 1), (3, 1))
"""The letters that are kept of an option's name and of a key's, in the order they are tried."""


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


def sweep_name(command: str, folder: str) -> str:
    """Its grid, without the keys that say where and how it runs."""
    words = shlex.split(command)[2:]
    paths = {path for flag, path in itertools.pairwise(words) if flag == "--config-dir"}
    settings = ("out=", "tracking.", "cluster", "timeout=", "--")
    grid = " ".join(word for word in words if not word.startswith(settings) and word not in paths)
    return f"{grid[:200]} (sweep {folder})".strip()


def last_message(record: Record) -> str:
    """That of its last row, or else of the last that has one, with the step that it is about."""
    rows = [row for row in record.rows() if row.get("message")]
    if not rows:
        return ""
    place = None if record.failed or len(record.statuses) == 1 else rows[-1].get(record.step or "")
    return (
        rows[-1]["message"] if place is None else f"at {record.step} {place}: {rows[-1]['message']}"
    )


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
        level = f", with the {100 * column.level:g}% interval" if column.level else ", in"
        text += f"{level} [{', '.join(ends)}]" if all(ends) else ""
    errors = {"a relative error": column.error, "an error": column.absolute_error}
    errors |= {} if column.interval else {"a standard error": column.standard_error}
    for words, name in errors.items():
        error = field(name)
        text += f", with {words} of {error}" if error else ""
    origin = as_text(row.get(column.source or ""))
    if origin:
        source = declared.columns.get(str(column.source))
        origin = source.explained(origin) if isinstance(source, Text) else origin
        text += f" (method: {origin})" if column.source == "method" else f", from {origin}"
    return text
