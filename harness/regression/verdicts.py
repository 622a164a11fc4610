"""A comparison in words, and as text, Markdown and JSON."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

from harness.regression.comparison import MISSING, Comparison, Finding
from harness.results.verdict import Findings, Verdict
from harness.sweep import provenance
from harness.sweep.errors import counted
from harness.sweep.folder.files import FORMAT
from harness.sweep.labels import escaped, printable

_MOST_ROWS, _MOST_CELLS = 5, 200
_MOST_NAMES = 20
"""Of improved cells, of new ones, and of what changed."""
_LONGEST_REASON = 160
_WORSE, _FAULTY = "What got worse", "What is wrong, whatever the baseline holds"
_BETTER, _NEW = "What got better", "New cells"


def in_words(comparison: Comparison) -> Verdict:
    # A hint stands for all the cells that it explains.
    wrong = [each for each in comparison.regressions if not _is_explained(each)]
    added = [Findings(cell, name, []) for cell, name in comparison.added.items()]
    most = 3 if comparison.hints else _MOST_NAMES
    groups = {
        _WORSE: _by_cell([each for each in wrong if not _is_fault(each)], _MOST_CELLS, _MOST_ROWS),
        _FAULTY: _by_cell([*filter(_is_fault, wrong)], _MOST_CELLS, _MOST_ROWS),
        _BETTER: _by_cell(comparison.improvements, _MOST_NAMES, 2),
        _NEW: added[:most] + [Findings("", more, []) for more in _more(len(added) - most)],
    }
    changes = [_change(name, *values) for name, values in comparison.changes.items()]
    lists = {
        "Not compared": [f"{what}: {count:,}." for what, count in comparison.uncompared.items()],
        "What changed": changes[:_MOST_NAMES]
        + _more(len(changes) - _MOST_NAMES)
        + comparison.edits,
        "Notes": comparison.notes,
    }
    return Verdict(
        " ".join([_headline(comparison), *_counts(comparison)]),
        is_bad=bool(comparison.regressions),
        hints=comparison.hints,
        groups={heading: several for heading, several in groups.items() if several},
        lists={heading: items for heading, items in lists.items() if items},
    )


def reason(comparison: Comparison) -> str:
    """For a column of the nights: what went wrong first, or else what was compared."""
    by_cell = reasons_by_cell(comparison)
    if not by_cell:
        return " ".join(_counts(comparison)) or _headline(comparison)
    first = comparison.regressions[0]
    among = f"{len(by_cell):,} cells, such as " if len(by_cell) > 1 else ""
    return _cut(f"{among}{first.name}: {by_cell[first.cell]}")


def reasons_by_cell(comparison: Comparison) -> dict[str, str]:
    """The first thing that went wrong in each cell."""
    reasons: dict[str, str] = {}
    for each in comparison.regressions:
        if each.cell not in reasons:
            reasons[each.cell] = _cut(each.detail + (f" ({each.row})" if each.row else ""))
    return reasons


def night_title(number: int, name: str, verdict: str) -> str:
    return f"Night {number} of {name}: {verdict}"


def as_text(comparison: Comparison) -> str:
    def listed(group: Findings, indent: str) -> list[str]:
        rows = (f"{row}: {what}" if row else what for row, what in group.rows)
        return [indent + group.name, *(f"{indent}  {row}" for row in rows)]

    verdict = in_words(comparison)
    parts = [[verdict.headline, *verdict.hints]]
    for heading, groups in verdict.groups.items():
        if heading == _WORSE:  # the headline has said so
            parts += [listed(group, "") for group in groups]
        else:
            parts.append([f"{heading}:", *(line for each in groups for line in listed(each, "  "))])
    parts += [[f"{title}:", *(f"  {i}" for i in items)] for title, items in verdict.lists.items()]
    return "\n\n".join("\n".join(map(printable, lines)) for lines in parts)


def as_markdown(comparison: Comparison, title: str | None = None) -> str:
    def listed(heading: str, items: Iterable[str]) -> list[str]:
        return ["", f"{heading}:", "", *(f"- {escaped(item)}" for item in items)]

    verdict = in_words(comparison)
    lines = [f"### {escaped(title)}", ""] if title else []
    lines.append(f"**{escaped(verdict.headline)}**")
    lines += [f"\n{escaped(hint)}" for hint in verdict.hints]
    for heading, groups in verdict.groups.items():
        if heading == _NEW:
            lines += listed(heading, (group.name for group in groups))
            continue
        lines += ["", f"| cell | row | {heading.lower()} |", "|---|---|---|"]
        for _, name, rows in groups:
            lines += [f"| {' | '.join(map(escaped, (name, *row)))} |" for row in rows]
    for heading, items in verdict.lists.items():
        lines += listed(heading, items)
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


def _is_fault(finding: Finding) -> bool:
    return finding.is_fault or finding.kind == "answer"


def _cut(text: str) -> str:
    text = printable(text)
    return text if len(text) <= _LONGEST_REASON else f"{text[: _LONGEST_REASON - 1]}…"


def _more(left: int) -> list[str]:
    return [f"... and {left:,} more"] if left > 0 else []


def _change(name: str, old: str | None, now: str | None) -> str:
    what = "carleman's commit" if name == "commit" else name
    return f"{what}: {provenance.short(old or 'none')} → {provenance.short(now or 'none')}"


def _counts(comparison: Comparison) -> list[str]:
    """Sentences on what did not change, and on what could not be compared."""
    sentences = []
    if comparison.values:
        cells, values = counted(comparison.unchanged, "cell"), counted(comparison.values, "value")
        sentences.append(f"{values} compared; {cells} did not change.")
    left = sum(comparison.uncompared.values())
    if left:
        what = "1 value or time" if left == 1 else f"{left:,} values or times"
        sentences.append(f"{what} could not be compared.")
    return sentences


def _headline(comparison: Comparison) -> str:
    def cells_with(has: Callable[[Finding], bool]) -> set[str]:
        return {each.cell for each in comparison.regressions if has(each)}

    faulty = cells_with(lambda _: True)
    if comparison.base is None:
        return f"{counted(len(faulty), 'cell')} at fault." if faulty else "No cell is at fault."
    unmatched = cells_with(_is_explained)
    missing = cells_with(lambda each: each.detail == MISSING)
    new = faulty & comparison.added.keys()
    worse = cells_with(lambda each: not _is_fault(each)) - unmatched - missing - new
    unanswered = cells_with(lambda each: each.kind == "answer")
    counts = {
        "got worse": worse,
        "missed a known answer": unanswered,
        "stayed at fault": faulty - worse - unanswered - unmatched - missing - new,
        "went missing": missing,
        "did not match": unmatched,
        "came new and at fault": new - unanswered,
        "got better": {each.cell for each in comparison.improvements} - faulty,
    }
    parts = [] if faulty else ["No regression"]
    parts += [f"{counted(len(cells), 'cell')} {what}" for what, cells in counts.items() if cells]
    told = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
    size = f"{counted(comparison.rows, 'row')} of {counted(comparison.cells, 'cell')}"
    base, now = comparison.base_name or comparison.base, comparison.new_name or comparison.new
    return f"{told} from {base} to {now} ({size} compared)."


def _by_cell(findings: Sequence[Finding], most_cells: int, most_rows: int) -> list[Findings]:
    """Each cell with the first rows of each kind of finding."""
    cells: dict[str, dict[str, list[Finding]]] = defaultdict(lambda: defaultdict(list))
    for finding in findings:
        cells[finding.cell][finding.kind].append(finding)
    groups = []
    for cell, kinds in list(cells.items())[:most_cells]:
        rows = []
        for alike in kinds.values():
            rows += [(each.row or "", each.detail) for each in alike[:most_rows]]
            rest = alike[most_rows:]
            if rest:
                rows.append(("", f"... and {len(rest):,} more, to {rest[-1].row or 'the last'}"))
        groups.append(Findings(cell, alike[0].name, rows))
    left = len(cells) - most_cells
    if left > 0:
        groups.append(
            Findings("", f"... and {left:,} more cells", [("", "the JSON lists them all")])
        )
    return groups
