"""Two sweeps, cell by cell: what got worse, what got better, and what could not be compared."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from harness.regression import risks, values
from harness.regression.matching import Matcher, Place, rows_by_place
from harness.regression.values import Side
from harness.results import timings
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.columns import Real
from harness.sweep.errors import InputError, counted, nearest
from harness.sweep.labels import short

_SINGLE_RATIO, _SINGLE_SECONDS = 2, 1
"""With one timing on each side, the factor and the seconds by which they must differ."""
_RATIO_ACROSS_HOSTS = 2
MISSING = "the cell is missing"


@dataclass(frozen=True)
class Finding:
    kind: str
    cell: str
    name: str
    detail: str
    row: str | None = None
    """Its place on the curve, such as `degree=8`; None for the whole cell."""
    column: str | None = None
    base: str | None = None
    new: str | None = None


@dataclass
class Comparison:
    base: str | None
    new: str
    base_name: str | None = None
    new_name: str | None = None
    cells: int = 0
    """The pairs of cells that were compared."""
    rows: int = 0
    regressions: list[Finding] = field(default_factory=list)
    improvements: list[Finding] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    """The name of each new cell, by its id."""
    hints: list[str] = field(default_factory=list)
    """Why cells did not match."""
    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The commit, host, package versions, data files and plug-ins that differ."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Comparison":
        found = cls(**{name: stored[name] for name in cls.__dataclass_fields__ if name in stored})
        found.regressions = [Finding(**each) for each in stored["regressions"]]
        found.improvements = [Finding(**each) for each in stored.get("improvements", ())]
        found.changes = {name: (v["base"], v["new"]) for name, v in stored["changes"].items()}
        return found


class _Mean(NamedTuple):
    column: Real
    cell: StoredCell
    before: Side
    after: Side


def compare(
    base: StoredSweep, new: StoredSweep, ignored: Collection[str] = (), any_host: bool = False
) -> Comparison:
    """Cells that differ in the `ignored` keys alone are compared."""
    if not base.cells:
        raise InputError(f"{base.source} has no rows, so there is nothing to compare with")
    matcher = Matcher(base, new, ignored)
    for key in set(ignored) - matcher.keys if ignored else ():
        raise InputError(f"cannot ignore '{key}', which no cell has. {nearest(key, matcher.keys)}")
    return _Comparer(base, new, any_host).run(matcher)


def place(cell: StoredCell, row: Row) -> str | None:
    return f"{cell.step}={row[cell.step]}" if cell.step and cell.step in row else None


class _Comparer:
    def __init__(self, base: StoredSweep, new: StoredSweep, any_host: bool) -> None:
        self.base, self.new, self.any_host = base, new, any_host
        self.result = Comparison(base.source, new.source, base.title, new.title)
        self.counts = Counter[str]()
        self.means: list[_Mean] = []
        self.declared = {cell.task: cell.declared for cell in new.cells.values()}
        for task, cells in base.by_task().items():
            # A column that the new code no longer gives is known to the base alone.
            old, now = cells[0].declared, self.declared.get(task, cells[0].declared)
            guess, known = sorted((old, now), key=lambda declared: declared.is_typed)
            self.declared[task] = replace(
                known, columns={**known.columns, **guess.columns, **known.columns}
            )
        before, after = base.facts(), new.facts()
        for name in before | after if before and after else ():
            if before.get(name) != after.get(name):
                self.result.changes[name] = (before.get(name), after.get(name))
        before, after = (sweep.manifest.get("hashes", {}) for sweep in (base, new))
        for name in sorted(before.keys() & after.keys()):
            if name.startswith(("the data file", "the plug-in")) and before[name] != after[name]:
                self.result.changes[name] = (before[name][:10], after[name][:10])

    def run(self, matcher: Matcher) -> Comparison:
        unmatched, missing = dict(self.new.cells), []
        for cell, likes in matcher.pairs():
            if not likes:
                missing.append(cell)
                continue
            self.result.cells += len(likes)
            ours, kept = rows_by_place(cell), set[Place]()
            for other in likes:
                unmatched.pop(other.id, None)
                kept |= (theirs := rows_by_place(other)).keys()
                if cell.failed or other.failed:
                    self._compare_failures(cell, other)
                else:
                    self._compare_rows(cell, other, ours, theirs)
            if not any(each.failed for each in (cell, *likes)):
                for row in (row for key, row in ours.items() if key not in kept):
                    self._add(True, "lost", likes[0], "the row is missing", row=place(cell, row))
        self._account_for(matcher, missing, [*unmatched.values()])
        self._test_means()
        self.result.notes += [f"{what}: {count:,}." for what, count in self.counts.items()]
        for sweep in (self.base, self.new):
            if sweep.is_resaved:
                note = f"A spreadsheet saved {sweep.source}: only the digits that it kept count."
                self.result.notes.append(note)
            if not sweep.invocations:
                note = f"{sweep.source} has no sweep.json, so its commit and host are unknown."
                self.result.notes.append(note)
        return self.result

    def _add(self, worse: bool, kind: str, cell: StoredCell, detail: str, **at: str | None) -> None:
        findings = self.result.regressions if worse else self.result.improvements
        findings.append(Finding(kind, cell.id, cell.name, detail, **at))

    def _account_for(
        self, matcher: Matcher, missing: list[StoredCell], added: list[StoredCell]
    ) -> None:
        differences = matcher.differences(missing, added) if missing else {}
        by_key: dict[str, Counter[str]] = {}
        for cell in missing:
            if (found := differences.get(cell.id)) is None:
                self._add(True, "lost", cell, MISSING)
                continue
            by_key.setdefault(found.key, Counter())[f"{found.base} → {found.new}"] += 1
            detail = f"{MISSING}; a new one differs from it in {found.key} alone"
            self._add(True, "lost", cell, detail, column=found.key, base=found.base, new=found.new)
        for key, seen in by_key.items():
            how = ", ".join([*seen][:3]) + ", …" * (len(seen) > 3)
            self.result.hints.append(
                f"The key {key} differs ({how}), so {counted(seen.total(), 'cell')} did not match. "
                f"To compare all the same, add --ignore {key}"
            )
        for cell in added:
            self.result.added[cell.id] = cell.name
            if cell.failed:
                self._add(True, "failed", cell, f"it is new, and fails: {cell.message}")

    def _compare_failures(self, base: StoredCell, new: StoredCell) -> None:
        if base.failed and new.failed:
            self.counts["Cells that failed in both"] += 1
        elif base.failed:
            self._add(False, "failed", new, "it no longer fails")
        else:
            self._add(True, "failed", new, f"it now fails: {new.message}")

    def _compare_rows(
        self, base: StoredCell, new: StoredCell, ours: dict[Place, Row], theirs: dict[Place, Row]
    ) -> None:
        declared = self.declared[new.task]
        sampled = [column for column in declared.values if values.is_sampled(column)]
        checked = [column.name for column in declared.values if values.is_checked(column)]
        is_first = True
        for key, row in ours.items():
            if (other := theirs.get(key)) is None:
                continue
            self.result.rows += 1
            before, after = Side(row, self.base.is_resaved), Side(other, self.new.is_resaved)
            for verdict, kind, column, detail in values.changes(declared, before, after, is_first):
                if verdict == "noted":
                    self.counts[detail] += 1
                    continue
                if kind == "found" and column not in self.base.columns:
                    continue
                where = {"column": column, "base": row.get(column), "new": other.get(column)}
                self._add(verdict == "worse", kind, new, detail, row=place(new, other), **where)
            if row["status"] == other["status"] == "ok":
                is_first = False
                both = (each for each in sampled if each.name in row and each.name in other)
                self.means += [_Mean(column, new, before, after) for column in both]
                if not any(name in row for name in checked):
                    what = (
                        f"Rows of task={new.task} in which no value states an error to compare by"
                    )
                    self.counts[what] += 1
        if ours.keys() == theirs.keys():
            self._compare_times(base, new)
        else:
            self.counts["Times not compared, as the curves differ in length"] += 1

    def _test_means(self) -> None:
        for worse in (True, False):
            tested = []
            for mean in self.means:
                sides = (mean.before, mean.after) if worse else (mean.after, mean.before)
                if (p_value := risks.p_value(mean.column, *sides)) is not None:
                    tested.append((p_value, mean))
                elif worse:
                    words = mean.column.words
                    self.counts[f"Rows whose {words} got worse, with no interval to test"] += 1
            found = set(risks.holm([p_value for p_value, _ in tested]))
            for index, (p_value, (column, cell, before, after)) in enumerate(tested):
                old, now = before.row[column.name], after.row[column.name]
                if index in found and worse and column.advisory:
                    self.counts[f"Rows whose {column.words} got worse"] += 1
                elif index in found:
                    detail = f"{column.name} {short(old)} → {short(now)}"
                    detail += f" (p = {p_value:.1g}, among {len(tested):,} tested)"
                    where = {"column": column.name, "base": old, "new": now}
                    self._add(worse, "risk", cell, detail, row=place(cell, after.row), **where)
                elif worse and column.better == "less" and float(now) > 2 * abs(float(old)) + 1e-12:
                    self.counts[f"Rows whose {column.words} doubled, within its noise"] += 1

    def _compare_times(self, base: StoredCell, new: StoredCell) -> None:
        if base.timings and new.timings:
            self._compare_timings(base, new)
            return
        on_other_node = base.host and new.host and base.host != new.host
        if (on_other_node or "host" in self.result.changes) and not self.any_host:
            self.counts["Times not compared, as the hosts differ"] += 1
            return
        before, after = (Side(cell.rows[0]).number("seconds") for cell in (base, new))
        if before is None or after is None:
            return
        least, most = sorted((before, after))
        if most > _SINGLE_RATIO * least and most > least + _SINGLE_SECONDS:
            self._add_time(new, float(before), float(after), "s")

    def _compare_timings(self, base: StoredCell, new: StoredCell) -> None:
        hosts = {each.host for each in base.timings} & {each.host for each in new.timings}
        if not hosts and not self.any_host:
            self.counts["Times not compared, as the hosts differ"] += 1
            return
        before, after = (
            [each for each in cell.timings if each.host in hosts or not hosts]
            for cell in (base, new)
        )
        ratio = timings.SLOWDOWN if hosts else _RATIO_ACROSS_HOSTS
        if timings.is_slower(before, after, ratio) or timings.is_slower(after, before, ratio):
            unit = f"scaled seconds, as medians of {len(before)} and {len(after)}"
            self._add_time(new, timings.typical(before), timings.typical(after), unit)

    def _add_time(self, cell: StoredCell, before: float, after: float, unit: str) -> None:
        least, most = sorted((before, after))
        kind, pace = ("slower", "slow") if after > before else ("faster", "fast")
        ratio = f"{most / least:.1f} times as {pace}: " if least else ""
        detail = f"{ratio}{before:.3g} → {after:.3g} {unit}"
        where = {"column": "seconds", "base": repr(before), "new": repr(after)}
        self._add(after > before, kind, cell, detail, **where)
