"""One sweep from start to end. Results go to the folder first, and from there to MLflow."""

import contextlib
import errno
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from harness.sweep import inputs
from harness.sweep.cell import Cell, Choice, locate
from harness.sweep.config.settings import Tracking
from harness.sweep.declaration import declaration_of, table_of
from harness.sweep.errors import ConnectionLostError, InputError, SweepError, counted
from harness.sweep.execution.processes import forks_end_here, interrupt_on_signals
from harness.sweep.execution.rows import STATUSES
from harness.sweep.execution.schedule import Schedule
from harness.sweep.folder.files import MANIFEST, Folder
from harness.sweep.folder.record import Attempt, Record
from harness.sweep.folder.table_writer import TableWriter
from harness.sweep.plan import Plan
from harness.sweep.progress import Progress, TimeLeft
from harness.sweep.redaction import masked, redact
from harness.sweep.resuming import resume
from harness.sweep.resuming.extension import with_own_files, with_pieces
from harness.sweep.tracking.tracker import Tracker

_OVERHEAD_OF_A_CELL = 0.002


@dataclass
class SweepResult:
    """How a sweep ended. The counts are of this command's cells, not of others in the folder."""

    out: Path
    cells: list[str]
    planned: list[Cell] = field(default_factory=list)
    """Those cells as they were merged with the folder's."""
    computed: int = 0
    stored: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    violated: set[str] = field(default_factory=set)
    interrupted: bool = False
    stopped_by: str | None = None
    """Why the sweep could not go on, such as a full disk."""
    experiment_id: str | None = None
    parent_run_id: str | None = None
    not_uploaded: int = 0
    tracking_error: str | None = None

    def count(self, record: Record) -> None:
        self.stored.add(record.cell)
        if record.failed:
            self.failed.add(record.cell)
        if record.violations:
            self.violated.add(record.cell)

    @property
    def exit_code(self) -> int:
        if self.interrupted:
            return 130
        return 1 if self.failed or self.violated or self.stopped_by else 0


def run_plan(
    plan: Plan,
    fresh: bool = False,
    draw: Callable[[Folder], None] = lambda _: None,
    tracker: Tracker | None = None,
) -> SweepResult:
    """Compute what the folder lacks. `draw` adds plots to it before they are uploaded.

    Bad input raises `InputError`, before any cell runs. A `tracker` that was started ahead saves
    seconds.
    """
    out = plan.settings.out
    folder = Folder(out) if out else Folder.new(Path.cwd() / "results")
    interrupt_on_signals()
    if not (folder.path / MANIFEST).exists():  # else there may be nothing left to compute
        plan.settings.cluster.check()
    with contextlib.ExitStack() as stack:
        stack.enter_context(resume.locked(folder))
        if plan.settings.tracking.enabled:
            tracker = tracker or Tracker()
            stack.callback(tracker.stop)
        unchecked = [] if fresh else resume.check(folder, plan)
        sweep = _Sweep(plan, folder, tracker, stack.enter_context(Progress()))
        try:
            sweep.run(fresh, draw, [*plan.notes, *unchecked])
        except KeyboardInterrupt:
            sweep.result.interrupted = True
        except InputError:
            if out is None and not sweep.result.stored:
                shutil.rmtree(folder.path)  # made for this command, and still empty
            raise
        except SweepError as error:
            sweep.result.stopped_by = str(error)
        except OSError as error:
            if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS):
                raise
            sweep.result.stopped_by = f"cannot write to {folder.path}: {error.strerror}"
        if sweep.is_read and (sweep.result.interrupted or sweep.result.stopped_by):
            with contextlib.suppress(OSError):
                resume.give_way(folder)
                sweep.write_table()
        return sweep.result


def upload_folder(folder: Folder, tracking: Tracking) -> SweepResult:
    """Copy what a folder holds to MLflow. It needs neither the code nor the data."""
    interrupt_on_signals()
    with resume.locked(folder), Progress() as progress, contextlib.ExitStack() as stack:
        tracker = Tracker()
        stack.callback(tracker.stop)
        collector = _Collector(folder, (folder.manifest() or {})["cells"], tracker, progress)
        tracker.open(tracking, folder)
        tracker.await_opening()
        for record in folder.records():
            collector.collect(record)
        try:
            collector.finish()
        except OSError as error:
            raise SweepError(f"cannot write to {folder.path}: {error.strerror}") from None
        return collector.result


class _Collector:
    """Passes stored cells on: to the result, to the table and to MLflow."""

    def __init__(
        self, folder: Folder, cells: list[str], tracker: Tracker | None, progress: Progress
    ) -> None:
        self.folder, self.tracker, self.progress = folder, tracker, progress
        self.result, self.table = SweepResult(folder.path, cells), TableWriter(folder)
        self._planned = set(cells)
        self._of_folder = SweepResult(folder.path, [])
        """With the cells of earlier grids, since the parent run stands for them too."""

    def collect(self, record: Record) -> None:
        self.table.note(record)
        if self.tracker:
            self.tracker.add(record.cell)
        self._of_folder.count(record)
        if record.cell in self._planned:
            self.result.count(record)

    def write_table(self, is_last: bool = True) -> None:
        self.table.release_space()
        if self.tracker:
            self.tracker.write_runs()
            self.result.experiment_id = self.tracker.experiment_id
            self.result.parent_run_id = self.tracker.parent_id
        self.table.write(is_last)

    def finish(self) -> None:
        result, tracker = self.result, self.tracker
        if tracker is None:
            self.write_table()
            return
        total = len(tracker.run_ids) + len(tracker.waiting)

        def show() -> None:
            left = len(tracker.waiting)
            if left:
                self.progress.show(f"{total - left:,}/{total:,} uploaded", total - left, total)

        if len(tracker.waiting) > 100:
            self.write_table()  # the numbers need not wait for the store
        tracker.flush(show)
        self.write_table()
        result.not_uploaded = len(tracker.waiting)
        is_cut_short = bool(result.not_uploaded) or len(result.stored) < len(result.cells)
        state, counts = self._summary()
        cause = tracker.error
        is_closed = tracker.close("KILLED" if is_cut_short else state, counts, is_cut_short)
        if result.not_uploaded or not is_closed:
            result.tracking_error = cause or tracker.error

    def _summary(self) -> tuple[str, dict[str, int]]:
        """The parent run's status and counts."""
        cells, whole = len((self.folder.manifest() or {})["cells"]), self._of_folder
        counts = {"cells": cells, "failed": len(whole.failed), "violated": len(whole.violated)}
        if len(whole.stored) < cells:
            return "KILLED", counts
        return "FAILED" if whole.failed or whole.violated else "FINISHED", counts


class _Sweep(_Collector):
    def __init__(
        self, plan: Plan, folder: Folder, tracker: Tracker | None, progress: Progress
    ) -> None:
        super().__init__(folder, [cell.id for cell in plan.cells], tracker, progress)
        self.plan, self.is_read = plan, False

    def run(self, fresh: bool, draw: Callable[[Folder], None], notes: list[str]) -> None:
        for note in notes:
            self.progress.note(note)
        manifest, self._extension = resume.register(self.folder, self.plan, fresh)
        self._take_cells()
        self._invocation = len(manifest["invocations"]) - 1
        self._ledger = inputs.Ledger(inputs.stored(manifest))
        if self.tracker:
            self.tracker.open(self.plan.settings.tracking, self.folder)
        leaving = {cell for cells in self._extension.replaces.values() for cell in cells}
        formulas = {cell.id: [*cell.formulas] for cell in self.result.planned if cell.formulas}
        for record in self.folder.records():
            if formulas.get(record.cell, record.formulas) != record.formulas:
                self.folder.store(replace(record, formulas=formulas[record.cell]), {})
            is_missing = record.cell in self._planned and not self.folder.is_whole(record)
            if is_missing or record.cell in leaving:
                self.table.note(record)
            else:
                self.collect(record)
        self.is_read = True
        kept = f", {len(self.result.stored):,} of them finished" if self.result.stored else ""
        self.progress.note(f"{counted(len(self._planned), 'cell')}{kept}, in {self.folder.path}")
        self._compute_what_is_missing()
        staying = leaving.difference(resume.give_way(self.folder))
        for record in filter(None, map(self.folder.record, sorted(staying))):
            self.collect(record)
        if staying:
            kept = counted(len(staying), "smaller cell")
            self.progress.note(f"Keeping {kept}, with values that the larger ones do not have.")
        resume.settle(self.folder, self._ledger.at_the_end())
        self._await_store()
        with forks_end_here():
            draw(self.folder)
        self.finish()

    def _take_cells(self) -> None:
        """In place of the plan's, those into which they have merged."""
        cells, asked = self._extension.cells, self._planned
        self.result.planned, self.result.cells = cells, [cell.id for cell in cells]
        self._planned = set(self.result.cells)
        merged = len((self._planned - asked) | self._extension.replaces.keys())
        if merged:
            self.progress.note(f"Merging {counted(merged, 'cell')} with what the folder holds.")

    def _await_store(self) -> None:
        if self.tracker and self.tracker.parent_id is None:
            self.tracker.await_opening()

    def _compute_what_is_missing(self) -> None:
        losses, cause = 0, ""
        while True:
            missing = [cell for cell in self.result.planned if cell.id not in self.result.stored]
            if not missing:
                break
            try:
                self._compute([with_pieces(cell, self._extension, self.folder) for cell in missing])
            except ConnectionLostError as error:
                # Only losses in a row count, so that a long sweep outlives any number.
                is_further = len(self.result.stored) > len(self._planned) - len(missing)
                losses, cause = 1 if is_further else losses + 1, str(error)
                if losses > self.plan.settings.cluster.retries:
                    raise
                self.progress.note(f"Starting again, as {error}.")
            except InputError as error:
                if losses:
                    raise SweepError(f"{cause}, and {error}") from error
                raise

    def _compute(self, cells: list[Cell]) -> None:
        cluster, result = self.plan.settings.cluster, self.result
        note = self.progress.note
        schedule = Schedule(cells, cluster.retries, note, share=True, on_outcome=self._enter_inputs)
        with cluster.start(self.plan) as workers:
            parts = (part for cell in cells[:100] for part in cell.task.walk())
            modules = {part.target.rpartition(".")[0] for part in parts if isinstance(part, Choice)}
            workers.preload(sorted(modules), len(cells))
            self._await_store()
            time_left = TimeLeft(sum(cell.cost + _OVERHEAD_OF_A_CELL for cell in cells))
            for event in schedule.run(workers):
                if event is not None:
                    cell, outcome, attempts = event
                    outcome = with_own_files(cell, outcome, self._extension, self.folder)
                    record = self._record(cell, outcome, attempts)
                    self.folder.store(record, outcome.artifacts, _storable(outcome))
                    self.collect(record)
                    self.table.reserve_space()
                    result.computed += 1
                    time_left.advance(cell.cost + _OVERHEAD_OF_A_CELL)
                    continue
                ended, failed, total = len(result.stored), len(result.failed), len(result.cells)
                text = f"{ended - failed:,}/{total:,} done, {failed:,} failed, {time_left}"
                self.progress.show(text, ended, total)
                if self.tracker and self.tracker.error:
                    self.progress.note("The tracking store is failing; the sweep goes on.")
                if self.table.is_due:
                    self.write_table(is_last=False)

    def _enter_inputs(self, outcome: Attempt) -> None:
        for name in self._ledger.enter(outcome.inputs, outcome.host):
            self.progress.note(
                f"Cells have used two versions of {name}; --fresh computes all with one."
            )

    def _record(self, cell: Cell, outcome: Attempt, attempts: int) -> Record:
        factory = locate(cell.task.target)
        task = declaration_of(factory)
        if outcome.failure is None:
            rows = len(next(iter(outcome.columns.values()), [None]))
            # What other files and commands refer to stays as it is.
            declared = {*task.columns, *task.metrics, *task.scalars, *task.keys, task.step or ""}
            ours = {"status", "message", *STATUSES, *declared, *outcome.artifacts}
            columns = {"status": ["ok"] * rows} | masked(outcome.columns, spared=ours)
        else:
            tries = f" ({attempts} attempts)" if outcome.died and attempts > 1 else ""
            columns = {"status": ["failed"], "message": [redact(outcome.failure) + tries]}
        return Record(
            cell=cell.id,
            task=cell.task.option,
            keys=cell.keys,
            named_by=list(cell.named_by),
            columns=columns,
            artifacts=list(outcome.artifacts),
            violations=masked(outcome.violations),
            traceback=redact(outcome.traceback),
            seconds=round(outcome.seconds, 6),
            finished=time.time(),
            host=outcome.host,
            attempts=attempts,
            invocation=self._invocation,
            step=task.step,
            metrics=list(task.metrics),
            scalars=list(task.scalars),
            table=table_of(factory, columns if outcome.failure is None else ()),
            inputs={} if outcome.failure else self._ledger.for_next_record(),
            formulas=[*cell.formulas],
            implied=cell.implied,
        )


def _storable(outcome: Attempt) -> dict[str, Any] | None:
    """Its pieces, unless they hold a secret. Masked, they would give other numbers."""
    return outcome.pieces if masked(outcome.pieces) == outcome.pieces else None
