"""A comparison in words, and as text, Markdown and JSON."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from harness.regression.comparison import MISSING, Comparison, Finding
from harness.results.verdict import Group, Verdict
from harness.sweep.errors import counted
from harness.sweep.folder.files import FORMAT
from harness.sweep.labels import escaped, printable

_MOST_ROWS, _MOST_CELLS = 5, 200
_MOST_NAMES = 20
"""Of improved cells, and of new ones."""


def in_words(comparison: Comparison) -> Verdict:
    # A hint stands for all the cells that it explains.
    worse = [each for each in comparison.regressions if not _is_explained(each)]
    added = [*comparison.added.values()]
    most = 3 if comparison.hints else _MOST_NAMES
    changes = comparison.changes.items()
    lists = {
        "New cells": added[:most] + [f"... and {len(added) - most:,} more"] * (len(added) > most),
        "What changed": [
            f"{key}: {old or 'none'} → {now or 'none'}" for key, (old, now) in changes
        ],
        "Notes": comparison.notes,
    }
    return Verdict(
        _headline(comparison),
        is_bad=bool(comparison.regressions),
        hints=comparison.hints,
        worse=[*_by_cell(worse, _MOST_CELLS, _MOST_ROWS)],
        better=[*_by_cell(comparison.improvements, _MOST_NAMES, 2)],
        lists={title: items for title, items in lists.items() if items},
    )


def night_title(number: int, name: str, verdict: str) -> str:
    return f"Night {number} of {name}: {verdict}"


def as_text(comparison: Comparison) -> str:
    def listed(group: Group, indent: str) -> list[str]:
        rows = (f"{row}: {what}" if row else what for row, what in group.rows)
        return [indent + group.name, *(f"{indent}  {row}" for row in rows)]

    verdict = in_words(comparison)
    parts = [[verdict.headline, *verdict.hints], *(listed(group, "") for group in verdict.worse)]
    if verdict.better:
        parts.append(["Better:", *(line for each in verdict.better for line in listed(each, "  "))])
    parts += [[f"{title}:", *(f"  {i}" for i in items)] for title, items in verdict.lists.items()]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts)


def as_markdown(comparison: Comparison, title: str | None = None) -> str:
    verdict = in_words(comparison)
    lines = [f"### {escaped(title)}", ""] if title else []
    lines.append(f"**{escaped(verdict.headline)}**")
    lines += [f"\n{escaped(hint)}" for hint in verdict.hints]
    for how, groups in (("worse", verdict.worse), ("better", verdict.better)):
        if groups:
            lines += ["", f"| cell | row | what got {how} |", "|---|---|---|"]
        for _, name, rows in groups:
            lines += [f"| {' | '.join(map(escaped, (name, *row)))} |" for row in rows]
    for heading, items in verdict.lists.items():
        lines += ["", f"{heading}:", "", *(f"- {escaped(item)}" for item in items)]
    return "\n".join(lines)


def as_json(comparison: Comparison, **more: Any) -> str:
    changes = {name: {"base": old, "new": now} for name, (old, now) in comparison.changes.items()}
    content = {"format": FORMAT, **more, **asdict(comparison), "changes": changes}
    return json.dumps(content, indent=1)


FORMATS: dict[str, Callable[[Comparison], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "json": as_json,
}


def _is_explained(finding: Finding) -> bool:
    return finding.detail.startswith(MISSING) and finding.column is not None


def _headline(comparison: Comparison) -> str:
    faulty = {each.cell for each in comparison.regressions}
    if comparison.base is None:
        return f"{counted(len(faulty), 'cell')} at fault." if faulty else "No cell is at fault."
    unmatched = {each.cell for each in comparison.regressions if _is_explained(each)}
    missing = {each.cell for each in comparison.regressions if each.detail == MISSING}
    new = faulty & comparison.added.keys()
    counts = {
        "got worse": faulty - unmatched - missing - new,
        "went missing": missing,
        "did not match": unmatched,
        "came new and at fault": new,
        "got better": {each.cell for each in comparison.improvements} - faulty,
    }
    parts = ["No regression"] * (not faulty)
    parts += [f"{counted(len(cells), 'cell')} {what}" for what, cells in counts.items() if cells]
    told = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    size = f"{counted(comparison.rows, 'row')} of {counted(comparison.cells, 'cell')}"
    base, now = comparison.base_name or comparison.base, comparison.new_name or comparison.new
    return f"{told} from {base} to {now} ({size} compared)."


def _by_cell(findings: Sequence[Finding], most_cells: int, most_rows: int) -> Iterator[Group]:
    """Each cell with the first rows of each kind of finding."""
    cells: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        cells[finding.cell][finding.kind].append(finding)
    for cell, kinds in list(cells.items())[:most_cells]:
        rows = []
        for alike in kinds.values():
            rows += [(each.row or "", each.detail) for each in alike[:most_rows]]
            if rest := alike[most_rows:]:
                rows.append(("", f"... and {len(rest):,} more, to {rest[-1].row or 'the last'}"))
        yield Group(cell, alike[0].name, rows)
    if (left := len(cells) - most_cells) > 0:
        yield Group("", f"... and {left:,} more cells", [("", "the JSON lists them all")])
