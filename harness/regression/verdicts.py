"""A comparison as text, as Markdown and as JSON."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import asdict

from harness.regression.comparison import Comparison, Regression
from harness.sweep.errors import counted
from harness.sweep.folder.files import FORMAT

_MOST_ROWS, _MOST_CELLS = 5, 200


def as_text(comparison: Comparison) -> str:
    lines = [_headline(comparison)]
    for name, rows in _by_cell(comparison):
        lines += ["", name, *(f"  {row}: {what}" if row else f"  {what}" for row, what in rows)]
    if changes := _changes(comparison):
        lines += ["", "What changed:", *(f"  {change}" for change in changes)]
    if comparison.notes:
        lines += ["", *comparison.notes]
    return "\n".join(map(_printable, lines))


def as_markdown(comparison: Comparison, title: str | None = None) -> str:
    lines = [f"### {_escaped(title)}", ""] if title else []
    lines.append(f"**{_escaped(_headline(comparison))}**")
    if comparison.regressions:
        lines += ["", "| cell | row | what got worse |", "|---|---|---|"]
    for name, rows in _by_cell(comparison):
        lines += [f"| {' | '.join(map(_escaped, (name, *row)))} |" for row in rows]
    for title, items in (("What changed", _changes(comparison)), ("Notes", comparison.notes)):
        if items:
            lines += ["", f"{title}:", "", *(f"- {_escaped(item)}" for item in items)]
    return "\n".join(lines)


def as_json(comparison: Comparison, **more: str) -> str:
    changes = {name: {"base": old, "new": now} for name, (old, now) in comparison.changes.items()}
    content = {"format": FORMAT, **more, **asdict(comparison), "changes": changes}
    return json.dumps(content, indent=1)


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}


def _headline(comparison: Comparison) -> str:
    worse = len({regression.cell for regression in comparison.regressions})
    if comparison.base is None:
        return f"{counted(worse, 'cell')} at fault." if worse else "No cell is at fault."
    verdict = f"{counted(worse, 'cell')} got worse" if worse else "No regression"
    size = f"{counted(comparison.rows, 'row')} of {counted(comparison.cells, 'cell')}"
    return f"{verdict} from {comparison.base} to {comparison.new} ({size} compared)."


def _by_cell(comparison: Comparison) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """Each cell's name, with the first rows of each kind of regression."""
    cells: dict[str, dict[str, list[Regression]]] = defaultdict(lambda: defaultdict(list))
    for regression in comparison.regressions:
        cells[regression.cell][regression.kind].append(regression)
    for kinds in list(cells.values())[:_MOST_CELLS]:
        rows = []
        for alike in kinds.values():
            rows += [(each.row or "", each.detail) for each in alike[:_MOST_ROWS]]
            if rest := alike[_MOST_ROWS:]:
                rows.append(("", f"... and {len(rest):,} more, to {rest[-1].row or 'the last'}"))
        yield alike[0].name, rows
    if len(cells) > _MOST_CELLS:
        yield f"... and {len(cells) - _MOST_CELLS:,} more cells", [("", "the JSON lists them all")]


def _changes(comparison: Comparison) -> list[str]:
    changes = comparison.changes.items()
    return [f"{name}: {old or 'none'} → {now or 'none'}" for name, (old, now) in changes]


def _printable(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _escaped(text: str) -> str:
    """Text in which Markdown finds no emphasis, link, tag, formula, mention or column."""
    text = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", _printable(text))
    return re.sub(r"[&<>@]", lambda found: f"&#{ord(found[0])};", text)
