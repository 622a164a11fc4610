"""One night: a suite's sweep, its timings, its known answers and its verdict."""

import contextlib
import datetime
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from harness.regression import history, verdicts
from harness.regression.answers import Answer, check_columns, read_answers, wrong_answers
from harness.regression.comparison import Comparison, Finding, compare
from harness.regression.history import Night
from harness.regression.repeats import time_cells
from harness.regression.series import Series, one_night_at_a_time
from harness.results.stored import StoredSweep, open_sweep
from harness.results.timings import typical, write_timings
from harness.sweep.clusters import Job
from harness.sweep.config import overrides, settings, suites
from harness.sweep.config.catalog import Catalog
from harness.sweep.driver import run_sweep
from harness.sweep.errors import InputError, SweepError, counted, one_line
from harness.sweep.folder.files import TIMINGS, VERDICT, VERDICT_TEXT, Folder
from harness.sweep.plan import Plan, make_plan
from harness.sweep.tracking import store
from harness.sweep.tracking.tracker import Tracker

HISTORY_PLOT = "plots/timing_history.png"


@dataclass(frozen=True)
class Options:
    name: str | None
    accept: bool
    repeats: int
    wait: float
    any_host: bool


class Nightly:
    def __init__(self, arguments: Sequence[str], config_dirs: list[str], options: Options) -> None:
        self.options, self.catalog = options, Catalog(config_dirs)
        self.arguments = [*arguments]
        if "suite" not in overrides.parse(arguments, self.catalog):
            self.arguments.insert(0, "suite=nightly")
        self.settings, axes = settings.split(
            overrides.parse(self.arguments, self.catalog), self.catalog
        )
        self.suites = [file for _, file in suites.files(axes, self.catalog)]
        self.is_narrowed = axes.keys() != {"suite"}
        # Against the whole suite's baseline, a night of one task would lose the others' cells.
        tasks = sorted(map(str, axes.get("task", ())))
        suite_name = "+".join(file.stem for file in self.suites) or "grid"
        self.name = options.name or "-".join([suite_name, *tasks])
        if not self.settings.tracking.enabled:
            raise InputError("a night keeps its baseline in MLflow: leave tracking.enabled true")
        if isinstance(self.settings.cluster, Job):
            raise InputError("a night waits for its verdict: use cluster=existing, not cluster=job")

    def print_history(self, plot: str | None) -> None:
        tracking = self.settings.tracking
        file = store.sqlite_file(tracking.uri)
        series = Series(tracking, self.name) if file is None or file.exists() else None
        if series is None or not (nights := series.nights()):
            raise InputError(f"{tracking.uri} has no night of '{self.name}'")
        names = _names(open_sweep(nights[-1].run_id, tracking.uri))
        print(history.history_text(nights, names, series.baseline()))
        if plot:
            try:
                history.history_chart(nights, names).figure().savefig(plot)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot write {plot}: {one_line(error)}") from None

    def run(self) -> int:
        with contextlib.ExitStack() as stack:
            stack.enter_context(one_night_at_a_time(self.settings.tracking.uri, self.options.wait))
            tracker = Tracker()  # it imports MLflow while the grid is checked
            stack.callback(tracker.stop)
            plan = make_plan(self.arguments, self.catalog.config_dirs)
            answers = self._read_answers(plan)
            series = Series(self.settings.tracking, self.name)
            base = self._open_baseline(series)
            started = datetime.datetime.now()
            # Afresh, since a night that resumed the last one's folder would compute nothing.
            result = run_sweep(plan, fresh=True, tracker=tracker)
            if result.interrupted:
                raise KeyboardInterrupt
            if cause := result.stopped_by or result.tracking_error:
                raise SweepError(f"this night has no verdict: {cause}. See {result.out}")
            folder = Folder(result.out)
            check_columns(answers, open_sweep(folder.path), base.columns if base else ())
            self._time(plan, result.failed, folder, base)
            return self._judge(series, base, folder, answers, started)

    def _read_answers(self, plan: Plan) -> list[Answer]:
        answers = [
            answer
            for file in self.suites
            for answer in read_answers(file, self.catalog, self.settings)
        ]
        planned = {cell.id for cell in plan.cells}
        for answer in () if self.is_narrowed else answers:
            if answer.cell not in planned:
                raise InputError(
                    f"the known answer for '{' '.join(answer.entry.cells)}' matches no cell of "
                    "the suite; give it the suite's overrides, or remove it"
                )
        return answers

    def _open_baseline(self, series: Series) -> StoredSweep | None:
        if (run_id := series.baseline()) is None:
            return None
        try:
            return open_sweep(run_id, self.settings.tracking.uri)
        except InputError as error:
            if self.options.accept:
                return None
            raise InputError(f"the baseline is lost, and --accept pins another: {error}") from error

    def _time(self, plan: Plan, failed: set[str], folder: Folder, base: StoredSweep | None) -> None:
        cells = [cell for cell in plan.cells if cell.id not in failed]
        known = None
        if base and not self.options.accept:
            known = {cell.id: cell.timings for cell in base.cells.values()}
        if self.options.repeats:
            print(f"Timing {counted(len(cells), 'cell')}.", file=sys.stderr)
        write_timings(folder, time_cells(plan, cells, self.options.repeats, known))

    def _judge(
        self,
        series: Series,
        base: StoredSweep | None,
        folder: Folder,
        answers: list[Answer],
        started: datetime.datetime,
    ) -> int:
        sweep = open_sweep(folder.path)
        run_id = folder.runs()["parent"]
        comparison = Comparison(None, sweep.source)
        if base:
            comparison = compare(base, sweep, any_host=self.options.any_host)
        is_faulty = _add_faults(comparison, sweep, answers)
        pin = self.options.accept or not (base or is_faulty)
        if is_faulty:
            verdict = "regression" if base and not self.options.accept else "failed"
        elif pin:
            verdict = "accepted" if base else "baseline"
        else:
            verdict = "regression" if comparison.regressions else "pass"

        nights, facts = series.nights(), sweep.facts()
        seconds = {cell.id: typical(cell.timings) for cell in sweep.cells.values() if cell.timings}
        number = nights[-1].number + 1 if nights else 1
        night = Night(number, run_id, started, facts["commit"], facts["host"], verdict, seconds)
        nights.append(night)
        comparison.new_name = f"night {number}"
        comparison.regressions = [_dated(each, nights) for each in comparison.regressions]
        unpinned = replace(night, verdict="unpinned") if pin and not is_faulty else night
        try:  # the pin moves only once the night's files are there, and is claimed only then
            series.record(unpinned, comparison.base, [folder.path / TIMINGS])
            if pin:
                series.pin(run_id)
        except SweepError as error:
            comparison.notes.append("The store refused this night, so it is not the baseline.")
            self._tell(unpinned, comparison, folder)
            raise SweepError(f"night {number} is not recorded: {error}") from error
        if pin:
            comparison.notes.append("This night is now the baseline.")
        elif not base:
            comparison.notes.append("No baseline is pinned; --accept pins one despite its faults.")
        elif comparison.regressions and not is_faulty:
            comparison.notes.append("If this is meant, run again with --accept.")
        markdown = self._tell(night, comparison, folder)
        if any(history.steps(nights, cell) for cell in seconds):
            from harness.figures.drawing import saved

            figure = history.history_chart(nights, _names(sweep)).figure()
            folder.write(HISTORY_PLOT, saved(figure, "png"))
            print(f"History: {folder.path / HISTORY_PLOT}")
        paths = (folder.path / name for name in (VERDICT_TEXT, VERDICT, HISTORY_PLOT))
        try:
            series.announce(night, markdown, [*filter(Path.exists, paths)])
        except SweepError as error:
            raise SweepError(f"the verdict stands, but its run lacks it: {error}") from error
        return int(night.is_bad)

    def _tell(self, night: Night, comparison: Comparison, folder: Folder) -> str:
        """Write and print the verdict, and return its Markdown."""
        title = verdicts.night_title(night.number, self.name, night.verdict)
        markdown = verdicts.as_markdown(comparison, title)
        facts = {"verdict": night.verdict, "run_id": night.run_id, "night": night.number}
        stored = verdicts.as_json(comparison, **facts, name=self.name)
        for name, text in ((VERDICT_TEXT, markdown), (VERDICT, stored)):
            folder.write(name, f"{text}\n".encode(errors="backslashreplace"))
        print(f"\n{title}\n{verdicts.as_text(comparison)}")
        print(f"\nResults: {folder.path}\nRun id:  {night.run_id}", flush=True)
        return markdown


def _add_faults(comparison: Comparison, sweep: StoredSweep, answers: list[Answer]) -> bool:
    """Add what is wrong whatever the baseline says, and tell whether there is any."""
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
    comparison.regressions += [each for each in faults if (each.cell, each.kind) not in told]
    if answers:
        checked = sum(answer.cell in sweep.cells for answer in answers)
        comparison.notes.append(f"Known answers checked: {checked} of {len(answers)}.")
    return bool(faults)


def _dated(regression: Finding, nights: list[Night]) -> Finding:
    if regression.kind != "slower":
        return regression
    rises = [step for step in history.steps(nights, regression.cell) if step.after > step.before]
    return (
        replace(regression, detail=f"{regression.detail}; it {rises[-1]}") if rises else regression
    )


def _names(sweep: StoredSweep) -> dict[str, str]:
    return {cell.id: cell.name for cell in sweep.cells.values()}
