"""A night's verdict, from its sweep, its baseline and its known answers."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from harness.regression.comparison import Comparison, Finding, compare
from harness.regression.nights import history
from harness.regression.nights.answers import Answer, wrong_answers
from harness.regression.nights.night import Night
from harness.results.stored import StoredSweep
from harness.sweep import provenance

_MOST_COMMITS, _MOST_FILES = 5, 10
_COMMIT = re.compile(r"([0-9a-f]{40,64})(-dirty)?")


def judge(
    sweep: StoredSweep, base: StoredSweep | None, answers: Sequence[Answer], any_host: bool
) -> tuple[Comparison, bool]:
    """The comparison, and whether anything is wrong whatever the baseline says."""
    comparison = compare(base, sweep, any_host=any_host) if base else Comparison(None, sweep.source)
    faults = list(wrong_answers(answers, sweep))
    for cell in sweep.cells.values():
        if cell.failed:
            faults.append(Finding("failed", cell.id, cell.name, f"it fails: {cell.message}"))
        elif cell.record and cell.record.violations:
            faults.append(Finding("violated", cell.id, cell.name, cell.record.violations[0]))
    told = {
        (each.cell, "violated" if each.kind == "unverified" else each.kind)
        for each in comparison.regressions
    }
    untold = (each for each in faults if (each.cell, each.kind) not in told)
    comparison.regressions += [replace(each, is_fault=True) for each in untold]
    if answers:
        checked = sum(answer.cell in sweep.cells for answer in answers)
        comparison.notes.append(f"Known answers checked: {checked} of {len(answers)}.")
    comparison.edits = _edits(comparison, sweep)
    return comparison, bool(faults)


def dated(regression: Finding, nights: Sequence[Night]) -> Finding:
    """A slowdown, with the night on which the cell's time stepped up."""
    if regression.kind != "slower":
        return regression
    rises = [step for step in history.steps(nights, regression.cell) if step.after > step.before]
    if not rises:
        return regression
    return replace(regression, detail=f"{regression.detail}; it {rises[-1]}")


def _edits(comparison: Comparison, sweep: StoredSweep) -> list[str]:
    """What git tells of each of the user's repositories, since the baseline's commit."""
    folders = sweep.invocations[-1]["repositories"]
    lines = []
    for name, folder in zip(provenance.by_name(folders), map(Path, folders), strict=True):
        earlier = _COMMIT.fullmatch(comparison.changes.get(name, ("",))[0] or "")
        if not earlier:
            continue
        log = provenance.git(folder, "log", "--format=%h %s", f"{earlier[1]}..HEAD")
        files = provenance.git(folder, "diff", "--name-only", earlier[1])
        if log:
            lines.append(f"commits in {folder.name}: {_some(log, _MOST_COMMITS, '; ')}")
        if files:
            lines.append(f"files in {folder.name}: {_some(files, _MOST_FILES, ', ')}")
    return lines


def _some(text: str, most: int, between: str) -> str:
    lines = text.splitlines()
    more = [f"and {len(lines) - most:,} more"] if len(lines) > most else []
    return between.join([*lines[:most], *more])
