"""Two sweeps, cell by cell: what got worse, and what could not be compared."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from harness.regression import risks, values
from harness.regression.matching import Place, pair_cells, rows_by_place
from harness.regression.values import Side
from harness.results import timings
from harness.results.labels import short
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.errors import InputError, nearest

_SINGLE_RATIO, _SINGLE_SECONDS = 2, 1
_RATIO_ACROSS_HOSTS = 2


@dataclass(frozen=True)
class Regression:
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
    cells: int = 0
    rows: int = 0
    regressions: list[Regression] = field(default_factory=list)
    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The commit, host, package versions, data files and plug-ins that differ."""
    notes: list[str] = field(default_factory=list)


def compare(
    base: StoredSweep, new: StoredSweep, ignored: Collection[str] = (), any_host: bool = False
) -> Comparison:
    """Cells that differ in the `ignored` keys alone are compared."""
    if not base.cells:
        raise InputError(f"{base.source} has no rows, so there is nothing to compare with")
    keys = {key for sweep in (base, new) for cell in sweep.cells.values() for key in cell.keys}
    for key in set(ignored) - keys:
        raise InputError(f"cannot ignore '{key}', which no cell has. {nearest(key, keys)}")
    return _Comparer(base, new, any_host).run(ignored)


def place(cell: StoredCell, row: Row) -> str | None:
    return f"{cell.step}={row[cell.step]}" if cell.step and cell.step in row else None


class _Comparer:
    def __init__(self, base: StoredSweep, new: StoredSweep, any_host: bool) -> None:
        self.base, self.new, self.any_host = base, new, any_host
        self.result = Comparison(base.source, new.source)
        self.counts = Counter[str]()
        self.risks: list[tuple[float, StoredCell, Row, Row]] = []
        before, after = base.facts(), new.facts()
        for name in before | after if before and after else ():
            if before.get(name) != after.get(name):
                self.result.changes[name] = (before.get(name), after.get(name))
        before, after = (sweep.manifest.get("hashes", {}) for sweep in (base, new))
        for name in sorted(before.keys() & after.keys()):
            if name.startswith(("the data file", "the plug-in")) and before[name] != after[name]:
                self.result.changes[name] = (before[name][:10], after[name][:10])

    def run(self, ignored: Collection[str]) -> Comparison:
        unmatched = dict(self.new.cells)
        for cell, likes in pair_cells(self.base, self.new, ignored):
            if not likes:
                self._add("lost", cell, "the cell is missing")
                continue
            self.result.cells += 1
            ours, kept = rows_by_place(cell, ignored), set[Place]()
            for other in likes:
                unmatched.pop(other.id, None)
                kept |= (theirs := rows_by_place(other, ignored)).keys()
                if cell.failed or other.failed:
                    self._compare_failures(cell, other)
                else:
                    self._compare_rows(cell, other, ours, theirs)
            if not any(each.failed for each in (cell, *likes)):
                for key, row in ours.items():
                    if key not in kept:
                        self._add("lost", cell, "the row is missing", row=place(cell, row))
        for cell in unmatched.values():
            if cell.failed:
                self._add("failed", cell, f"it is new, and fails: {cell.message}")
            else:
                self.counts["New cells, with nothing to compare"] += 1
        self._test_risks()
        self.result.notes += [f"{what}: {count:,}." for what, count in self.counts.items()]
        for sweep in (self.base, self.new):
            if sweep.is_resaved:
                note = f"A spreadsheet saved {sweep.source}: only the digits that it kept count."
                self.result.notes.append(note)
            if not sweep.invocations:
                note = f"{sweep.source} has no sweep.json, so its commit and host are unknown."
                self.result.notes.append(note)
        return self.result

    def _add(self, kind: str, cell: StoredCell, detail: str, **where: str | None) -> None:
        self.result.regressions.append(Regression(kind, cell.id, cell.name, detail, **where))

    def _compare_failures(self, base: StoredCell, new: StoredCell) -> None:
        if base.failed and new.failed:
            self.counts["Cells that failed in both"] += 1
        elif base.failed:
            self.counts["Cells that no longer fail"] += 1
        else:
            self._add("failed", new, f"it now fails: {new.message}")

    def _compare_rows(
        self, base: StoredCell, new: StoredCell, ours: dict[Place, Row], theirs: dict[Place, Row]
    ) -> None:
        for key, row in ours.items():
            if (other := theirs.get(key)) is None:
                continue
            self.result.rows += 1
            before, after = Side(row, self.base.is_resaved), Side(other, self.new.is_resaved)
            for kind, column, detail in values.regressions(before, after):
                texts = {"base": row.get(column), "new": other.get(column)}
                self._add(kind, new, detail, row=place(new, other), column=column, **texts)
            if row["status"] == other["status"] == "ok":
                self.counts.update(values.remarks(before, after))
            if row["status"] not in ("ok", other["status"]):
                self.counts[f"Rows that were {row['status']} and are {other['status']}"] += 1
            elif other["status"] == "ok" and "risk" in row and "risk" in other:
                if (p_value := risks.p_value(before, after)) is None:
                    self.counts["Risks that rose, but have no interval to test"] += 1
                else:
                    self.risks.append((p_value, new, row, other))
        if ours.keys() == theirs.keys():
            self._compare_times(base, new)
        else:
            self.counts["Times not compared, as the curves differ in length"] += 1

    def _test_risks(self) -> None:
        worse = set(risks.holm([p_value for p_value, *_ in self.risks]))
        for index, (p_value, cell, before, after) in enumerate(self.risks):
            if index not in worse:
                if float(after["risk"]) > 2 * float(before["risk"]) + 1e-12:
                    self.counts["Risks that more than doubled, within their noise"] += 1
                continue
            detail = f"risk {short(before['risk'])} → {short(after['risk'])}"
            detail += f" (p = {p_value:.1g}, among {len(self.risks):,} tested)"
            texts = {"base": before["risk"], "new": after["risk"]}
            self._add("risk", cell, detail, row=place(cell, after), column="risk", **texts)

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
        if after > _SINGLE_RATIO * before and after > before + _SINGLE_SECONDS:
            self._add_slowdown(new, float(before), float(after), "s")

    def _compare_timings(self, base: StoredCell, new: StoredCell) -> None:
        hosts = {each.host for each in base.timings} & {each.host for each in new.timings}
        if not hosts and not self.any_host:
            self.counts["Times not compared, as the hosts differ"] += 1
            return
        before, after = (
            [each for each in cell.timings if each.host in hosts or not hosts]
            for cell in (base, new)
        )
        if timings.is_slower(before, after, timings.SLOWDOWN if hosts else _RATIO_ACROSS_HOSTS):
            unit = f"scaled seconds, as medians of {len(before)} and {len(after)}"
            self._add_slowdown(new, timings.typical(before), timings.typical(after), unit)

    def _add_slowdown(self, cell: StoredCell, before: float, after: float, unit: str) -> None:
        ratio = f"{after / before:.1f} times as slow: " if before else ""
        detail = f"{ratio}{before:.3g} → {after:.3g} {unit}"
        self._add("slower", cell, detail, column="seconds", base=repr(before), new=repr(after))
