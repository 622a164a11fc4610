"""Writing `results.csv`."""

import csv
import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

from harness.sweep.folder.files import TABLE, Folder
from harness.sweep.folder.record import Record

FIRST_COLUMNS = (
    *("cell", "task", "measure", "function", "degree"),
    *("status", "message", "seconds", "run_id"),
)
# A spreadsheet takes text that starts with one of these for a formula. An apostrophe in front
# stops it; escaping the apostrophe too makes that reversible.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "\n", "'")
_NUMBER = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", re.IGNORECASE)


def as_text(value: Any) -> str:
    """A value as it stands in the table, before any escape."""
    if value is None:
        return ""
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return str(value)


def write_table(folder: Folder, records: Iterable[Record], header: Iterable[str]) -> None:
    """Write the rows of `records`, whose keys and columns are among `header`."""
    names = list(dict.fromkeys([*FIRST_COLUMNS, *header]))
    run_ids = folder.runs()["cells"]
    with folder.replacing(TABLE, "w") as file:
        writer = csv.writer(file)
        writer.writerow(map(spreadsheet_field, names))
        for record in records:
            shared = record.keys | {
                "cell": record.cell,
                "task": record.task,
                "seconds": record.seconds,
                "run_id": run_ids.get(record.cell),
            }
            columns = [
                map(spreadsheet_field, record.columns[name])
                if name in record.columns
                else [spreadsheet_field(shared.get(name))] * len(record.statuses)
                for name in names
            ]
            writer.writerows(zip(*columns, strict=True))


def is_table_complete(manifest: dict[str, Any]) -> bool:
    """Whether the last command wrote the table after its last cell, as a killed one did not."""
    return manifest.get("table_of") == len(manifest["invocations"])


def estimated_size(record: Record) -> int:
    """A generous guess at the bytes of a record's rows in the table, from its last row."""
    last = [*record.keys.values(), *(column[-1] for column in record.columns.values())]
    return len(record.statuses) * (len(repr(last)) + 150)


def text_rows(record: Record, run_id: str | None) -> list[dict[str, str]]:
    """A record's rows as a reader of the table would get them."""
    return [text_row(row | {"run_id": run_id}) for row in record.rows()]


def text_row(row: Mapping[Any, Any]) -> dict[str, str]:
    """Its fields that are not empty."""
    texts = {str(name): as_text(value) for name, value in row.items()}
    return {name: text for name, text in texts.items() if text}


def spreadsheet_field(value: Any) -> Any:
    if value is None or type(value) in (float, int):
        return value
    text = as_text(value)
    is_formula = text.startswith(_ESCAPED) or text.lstrip().startswith(_ESCAPED)
    return f"'{text}" if is_formula and not _NUMBER.fullmatch(text) else text
