"""Two sweeps, cell by cell: what got worse, what got better, and what could not be compared."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from harness.regression import files, risks, times, values
from harness.regression.matching import Matcher, Place, rows_by_place
from harness.regression.sides import Side
from harness.regression.values import Change, files_in
from harness.results.sheet import Row
from harness.results.stored import StoredCell, StoredSweep
from harness.sweep.columns import File, Real
from harness.sweep.declaration import Declaration
from harness.sweep.errors import InputError, counted, nearest

MISSING = "the cell is missing"
_NO_RESULTS = frozenset(("cell", "task", "status", "message", "seconds", "run_id"))
_MOST_EXAMPLES = 3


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
    is_fault: bool = False
    """It is wrong in itself, whatever the base holds, as is a known answer that fails."""


@dataclass
class Comparison:
    base: str | None
    new: str
    base_name: str | None = None
    new_name: str | None = None
    cells: int = 0
    """The cells that were compared."""
    rows: int = 0
    values: int = 0
    unchanged: int = 0
    """The compared cells in which nothing got worse or better."""
    uncompared: dict[str, int] = field(default_factory=dict)
    """How many values and times could not be compared, by the reason."""
    regressions: list[Finding] = field(default_factory=list)
    improvements: list[Finding] = field(default_factory=list)
    added: dict[str, str] = field(default_factory=dict)
    """The name of each new cell, by its id."""
    hints: list[str] = field(default_factory=list)
    """Why cells did not match."""
    changes: dict[str, tuple[str | None, str | None]] = field(default_factory=dict)
    """The commits, host, package versions, plug-ins and files that differ."""
    edits: list[str] = field(default_factory=list)
    """In a night, the commits and files that git lists between those of the user's repositories."""
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> "Comparison":
        try:
            found = cls(**{key: stored[key] for key in cls.__dataclass_fields__ if key in stored})
            found.regressions = [Finding(**each) for each in stored["regressions"]]
            found.improvements = [Finding(**each) for each in stored.get("improvements", ())]
            found.changes = {key: (v["base"], v["new"]) for key, v in stored["changes"].items()}
        except (KeyError, TypeError):
            raise InputError("the night's verdict.json is damaged") from None
        return found


def compare(
    base: StoredSweep, new: StoredSweep, ignored: Collection[str] = (), any_host: bool = False
) -> Comparison:
    """Cells that differ in the `ignored` keys alone are compared."""
    if not base.cells:
        raise InputError(f"{base.source} has no rows, so there is nothing to compare with")
    matcher = Matcher(base, new, ignored)
    unknown = set(ignored) - matcher.keys if ignored else ()
    if unknown:
        key = min(unknown)
        raise InputError(f"cannot ignore '{key}', which no cell has. {nearest(key, matcher.keys)}")
    return _Comparer(base, new, any_host).run(matcher)


def place(cell: StoredCell, row: Row) -> str | None:
    return f"{cell.step}={row[cell.step]}" if cell.step and cell.step in row else None


def result_columns(cell: StoredCell) -> set[str]:
    """Those in which it has values of its own. A row may also replace the value of a key."""
    first = cell.rows[0]
    keys = (key for key in cell.keys if all(row.get(key) == first.get(key) for row in cell.rows))
    return set().union(*cell.rows) - _NO_RESULTS - ({*keys} - cell.replaced_keys) - {cell.step}


class _Comparer:
    def __init__(self, base: StoredSweep, new: StoredSweep, any_host: bool) -> None:
        self.base, self.new, self.any_host = base, new, any_host
        self.result = Comparison(base.source, new.source, base.title, new.title)
        self.result.changes = _changed_circumstances(base, new)
        self.hosts_differ = not {"host", "processor"}.isdisjoint(self.result.changes)
        self.earlier_columns = _columns_by_task(base)
        self.declared = _joint_declarations(base, new)
        self.findings: dict[bool, dict[Finding, None]] = {True: {}, False: {}}
        """By whether they are for the worse; each once, in order."""
        self.noted, self.uncompared = Counter[str](), Counter[str]()
        self.means: list[risks.Mean] = []

    def run(self, matcher: Matcher) -> Comparison:
        missing, bases = [], defaultdict(list)
        for cell, likes in matcher.pairs():
            for other in likes:
                bases[other.id].append(cell)
            if likes:
                self._look_for_rows(cell, likes)
            else:
                missing.append(cell)
        for cell_id, several in bases.items():
            self._compare_cell(several, self.new.cells[cell_id])
        added = [cell for cell in self.new.cells.values() if cell.id not in bases]
        self._account_for(matcher, missing, added)
        for mean, change in risks.changes(self.means):
            self._take(change, mean.cell, mean.before.row, mean.after.row)
        return self._summed_up(bases.keys())

    def _summed_up(self, compared: Collection[str]) -> Comparison:
        result = self.result
        result.regressions, result.improvements = [*self.findings[True]], [*self.findings[False]]
        changed = {each.cell for each in (*result.regressions, *result.improvements)}
        result.cells, result.unchanged = len(compared), len({*compared} - changed)
        result.uncompared = dict(+self.uncompared)
        result.notes += [f"{what}: {count:,}." for what, count in self.noted.items()]
        for sweep in (self.base, self.new):
            if sweep.is_resaved:
                note = f"A spreadsheet saved {sweep.source}: only the digits that it kept count."
                result.notes.append(note)
            if not sweep.invocations:
                note = f"{sweep.source} has no sweep.json, so its commit and host are unknown."
                result.notes.append(note)
        return result

    def _add(self, worse: bool, kind: str, cell: StoredCell, detail: str, **at: Any) -> None:
        self.findings[worse][Finding(kind, cell.id, cell.name, detail, **at)] = None

    def _take(self, change: Change, cell: StoredCell, before: Row, after: Row) -> None:
        verdict, kind, name, detail = change
        if verdict == "noted":
            self.noted[detail] += 1
        elif verdict == "uncompared":
            self.uncompared[detail] += 1
            self.result.values -= 1
        else:
            column = self.declared[cell.task].columns.get(name)
            row = None if column and column.per_cell else place(cell, after)
            where = {"row": row, "column": name, "base": before.get(name), "new": after.get(name)}
            self._add(verdict == "worse", kind, cell, detail, **where)

    def _account_for(
        self, matcher: Matcher, missing: list[StoredCell], added: list[StoredCell]
    ) -> None:
        differences = matcher.differences(missing, added) if missing else {}
        by_key: dict[str, Counter[str]] = {}
        for cell in missing:
            found = differences.get(cell.id)
            if found is None:
                self._add(True, "lost", cell, MISSING)
                continue
            by_key.setdefault(found.key, Counter())[f"{found.base} → {found.new}"] += 1
            detail = f"{MISSING}; a new one differs from it in {found.key} alone"
            self._add(True, "lost", cell, detail, column=found.key, base=found.base, new=found.new)
        for key, seen in by_key.items():
            how = ", ".join([*seen][:_MOST_EXAMPLES])
            how += ", …" if len(seen) > _MOST_EXAMPLES else ""
            self.result.hints.append(
                f"The key {key} differs ({how}), so {counted(seen.total(), 'cell')} did not match. "
                f"To compare all the same, add --ignore {key}"
            )
        for cell in added:
            self.result.added[cell.id] = cell.name
            self.uncompared["Values of new cells"] += _count(cell.rows, result_columns(cell))
            if cell.failed:
                self._add(True, "failed", cell, f"it is new, and fails: {cell.message}")

    def _look_for_rows(self, base: StoredCell, likes: Sequence[StoredCell]) -> None:
        if any(each.failed for each in (base, *likes)):
            return
        kept = set[Place]().union(*map(rows_by_place, likes))
        for key, row in rows_by_place(base).items():
            if key not in kept:
                self._add(True, "lost", likes[0], "the row is missing", row=place(base, row))

    def _compare_cell(self, bases: Sequence[StoredCell], new: StoredCell) -> None:
        """A cell has several bases if they differ in their curves' length, or in an ignored key."""
        working = [base for base in bases if not base.failed]
        if new.failed and working:
            self._add(True, "failed", new, f"it now fails: {new.message}")
        elif new.failed:
            self.uncompared["Cells that failed in both"] += 1
        elif working:
            self._compare_curves(working, new)
        else:
            self._add(False, "failed", new, "it no longer fails")
            self.uncompared["Values of cells that had failed"] += _count(
                new.rows, result_columns(new)
            )

    def _compare_curves(self, bases: Sequence[StoredCell], new: StoredCell) -> None:
        theirs, names = rows_by_place(new), result_columns(new)
        compared: dict[Place, set[str]] = defaultdict(set)
        paces = []
        for base in bases:
            ours = rows_by_place(base)
            pairs = {key: (ours[key], theirs[key]) for key in ours if key in theirs}
            is_whole = ours.keys() == theirs.keys()
            for key, columns in self._compare_rows(base, new, pairs, is_whole):
                compared[key] |= columns
            self._compare_files(base, new, [*pairs.values()], is_whole)
            if is_whole:
                paces.append(times.pace(base, new, self.any_host, self.hosts_differ))
        self._take_paces(paces, new)
        done = sum(len(columns & names) for columns in compared.values())
        self.result.rows += len(compared)
        self.result.values += done
        self.uncompared["Values with none in the base to match"] += _count(new.rows, names) - done

    def _compare_rows(
        self,
        base: StoredCell,
        new: StoredCell,
        pairs: Mapping[Place, tuple[Row, Row]],
        is_whole: bool,
    ) -> Iterator[tuple[Place, set[str]]]:
        """Give each row's place, with the columns that were compared in it."""
        declared = self.declared[new.task]
        keys = {*base.keys, *new.keys} - result_columns(base) - result_columns(new)
        earlier = self.earlier_columns[base.task, base.header] | _NO_RESULTS
        of_cell = {name for name, column in declared.columns.items() if column.per_cell}
        skipped = set() if is_whole else of_cell
        sampled = [column for column in declared.values if values.is_sampled(column)]
        tested: set[str] = set()
        for key, (row, other) in pairs.items():
            before, after = Side(row, self.base.is_resaved), Side(other, self.new.is_resaved)
            for change in values.changes(declared, before, after, is_whole):
                is_new_column = change.kind in ("found", "changed") and change.column not in earlier
                if not (is_new_column or change.column in keys):
                    self._take(change, new, row, other)
            if row["status"] != other["status"]:
                yield key, set()
                continue
            shared = (row.keys() & other.keys()) - skipped
            for column in sampled:
                if column.name in shared and column.name not in tested:
                    self.means.append(risks.Mean(column, new, before, after))
                    tested |= {column.name} & of_cell
            yield key, shared

    def _compare_files(
        self, base: StoredCell, new: StoredCell, pairs: Sequence[tuple[Row, Row]], is_whole: bool
    ) -> None:
        """Each pair of files once, at the last row that names both."""
        declared = self.declared[new.task]
        for column in declared.columns.values():
            if not isinstance(column, File) or (column.per_cell and not is_whole):
                continue
            name, distance = column.name, declared.columns.get(column.distance or "")
            named = {
                both: (row, other)
                for row, other in pairs
                for both in zip(files_in(row.get(name)), files_in(other.get(name)), strict=False)
            }
            for (ours, theirs), (row, other) in named.items():
                change = files.of_file(
                    column,
                    distance if isinstance(distance, Real) else None,
                    (base.file(ours), new.file(theirs)),
                    (Side(row), Side(other)),
                )
                if change:
                    self._take(values.as_declared(column, change), new, row, other)

    def _take_paces(self, paces: Sequence[times.Pace | str | None], cell: StoredCell) -> None:
        """One for each base whose curve is as long."""
        if all(isinstance(pace, str) for pace in paces):
            self.uncompared[str(paces[0]) if paces else "Times of curves of another length"] += 1
        for pace in paces:
            if isinstance(pace, times.Pace):
                where = {"column": "seconds", "base": repr(pace.before), "new": repr(pace.after)}
                kind = "slower" if pace.is_slower else "faster"
                self._add(pace.is_slower, kind, cell, str(pace), **where)
                return


def _count(rows: Sequence[Row], columns: set[str]) -> int:
    return sum(len(row.keys() & columns) for row in rows)


def _columns_by_task(sweep: StoredSweep) -> dict[tuple[str, frozenset[str]], set[str]]:
    """Those that each task gave in each table, even if it left them empty.

    A column that is empty throughout may be any task's.
    """
    filled: dict[tuple[str, frozenset[str]], set[str]] = defaultdict(set)
    for cell in sweep.cells.values():
        declared = cell.declared.columns.keys() & cell.header
        filled[cell.task, cell.header].update(declared, *cell.rows)
    anywhere = set[str]().union(*filled.values())
    return {(task, header): used | (header - anywhere) for (task, header), used in filled.items()}


def _joint_declarations(base: StoredSweep, new: StoredSweep) -> dict[str, Declaration]:
    """By task, with every column of either side. What the new code declares prevails."""
    cells = defaultdict(list)
    for cell in (*base.cells.values(), *new.cells.values()):
        cells[cell.task].append(cell)
    joint = {}
    for task, alike in cells.items():
        distinct = {id(cell.declared): cell.declared for cell in alike}.values()
        *others, best = sorted(distinct, key=lambda declared: declared.is_typed)
        columns = dict(best.columns)
        for declared in reversed(others):
            columns |= {
                name: each for name, each in declared.columns.items() if name not in columns
            }
        names = sorted(set[str]().union(*map(result_columns, alike)))
        undeclared = [name for name in names if name not in columns]
        rows = [row for cell in alike for row in cell.rows]
        stored = {name for name in undeclared if any(files_in(row.get(name)) for row in rows)}
        joint[task] = replace(best, columns=columns).with_undeclared(names, stored)
    return joint


def _changed_circumstances(
    base: StoredSweep, new: StoredSweep
) -> dict[str, tuple[str | None, str | None]]:
    """Of those that both sweeps recorded."""
    before, after = (sweep.facts() | sweep.digests() for sweep in (base, new))
    return {
        name: (before[name], now) for name, now in after.items() if before.get(name, now) != now
    }
