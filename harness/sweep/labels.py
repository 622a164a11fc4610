"""Short forms for people to read: of cells' names, of values and of causes."""

import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from typing import Any

from harness.sweep.folder.table import as_text


def headline(rows: Sequence[dict[str, Any]], step: str | None) -> tuple[dict[str, Any], str]:
    """A cell's last `ok` row, and a status that tells of its caveat or of any rows after it."""
    statuses = [row["status"] for row in rows]
    last = max((i for i, status in enumerate(statuses) if status == "ok"), default=len(rows) - 1)
    if last == len(rows) - 1:
        has_caveat = statuses[last] == "ok" and rows[last].get("message")
        return rows[last], "ok; see message" if has_caveat else statuses[last]
    where = f" from {step} {rows[last + 1].get(step)}" if step else " after it"
    return rows[last], f"ok; {statuses[last + 1]}{where}"


def short(value: Any) -> str:
    """A number, or decimal text however small, to six digits; anything else as it is."""
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, str) and re.search(r"[.e]", value):
        try:
            number = Decimal(value)
        except InvalidOperation:
            return value
        return f"{float(number):.6g}" if abs(number.adjusted()) < 300 else f"{number:.6g}"
    return as_text(value)


def without_numbers(cause: str) -> str:
    """The same for causes that differ in their numbers alone."""
    return re.sub(r"\d[\d.e+-]*", "#", cause)


def printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def escaped(text: str) -> str:
    """Text in which Markdown finds no emphasis, link, tag, formula, mention or column."""
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", printable(text))
    return re.sub(r"[&<>@]", lambda found: f"&#{ord(found[0])};", text)
