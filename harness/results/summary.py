"""What a table of results says, whatever its format: its rows, its columns and its notes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from harness.figures.legends import telling_keys
from harness.results.naming import in_order, keys_of
from harness.results.needed import Needed
from harness.results.selection import Selection
from harness.results.sheet import Row
from harness.results.stored import GROUPS, StoredCell
from harness.sweep.declaration import Declaration
from harness.sweep.labels import headline, without_numbers

_LONGEST_NOTE = 400


@dataclass(frozen=True)
class Summary:
    declared: Declaration
    rows: list[Row]
    keys: list[str]
    """The columns that say which cell a row is of."""
    results: list[str]
    needed: list[dict[str, Needed | None]]
    """For each row, the answers in the columns that `reaches`."""
    notes: list[str]
    """For each row, why it has no value or its curve ends early, or else its caveat."""
    common: Sequence[str] = ()
    """Keys that have one value in all rows, and that a reader needs to know."""


def summary_of(selection: Selection, cells: list[StoredCell]) -> Summary:
    """Of one task's cells: the rows at the listed steps, or else each cell's last `ok` row."""
    sweep, declared = selection.sweep, cells[0].declared
    keyed = [keys_of(sweep, cell) for cell in cells]
    rows, needed, notes = [], [], []
    for cell, keys in zip(cells, keyed, strict=True):
        answers = {column.name: cell.needed(column) for column in declared.reaching}
        listed = selection.listed_rows(cell)
        for row in listed or [headline(cell.rows, cell.step)[0]]:
            rows.append(row | keys)
            needed.append(answers)
            after = [] if listed else cell.rows[cell.rows.index(row) + 1 :]
            notes.append(note_on(row, after, cell.step))
    telling = telling_keys(keyed)
    results = [name for name in sweep.table_columns(cells) if name not in telling]
    given = {key for cell in cells if cell.record for key in cell.record.named_by}
    present = {key for keys in keyed for key in keys}
    common = (present & {*GROUPS, *given}) - telling - {*results}
    return Summary(
        declared, rows, in_order(telling), results, needed, merged(notes), in_order(common)
    )


def note_on(row: Row, after: Sequence[Row] = (), step: str | None = None) -> str:
    """`after` are the rows of its curve that follow it, none of which is `ok`."""
    status, notes = row.get("status", "ok"), []
    if status != "ok":
        notes.append(f"{status}: {row.get('message', 'no cause is given')}")
    elif "message" in row:
        notes.append(row["message"])
    if after:
        where = f"from {step} {after[0].get(step)}" if step else "after this row"
        notes.append(
            f"{after[0]['status']} {where}: {after[0].get('message', 'no cause is given')}"
        )
    return "; ".join(notes)


def merged(notes: Sequence[str]) -> list[str]:
    """Of notes that differ in their numbers alone, the first stands for all."""
    alike: dict[str, dict[str, None]] = defaultdict(dict)
    for note in notes:
        alike[without_numbers(note)][note] = None
    texts = {}
    for kind, (first, *others) in alike.items():
        text = first if len(first) <= _LONGEST_NOTE else f"{first[:_LONGEST_NOTE]}…"
        texts[kind] = (
            f"{text} (in the first such row; the others differ in the numbers)" if others else text
        )
    return [texts[without_numbers(note)] for note in notes]
