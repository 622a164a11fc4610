"""One night: a suite's sweep, its timings, its known answers and its verdict."""

import contextlib
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from harness.regression import verdicts
from harness.regression.comparison import Comparison
from harness.regression.nights import answers as known
from harness.regression.nights import baseline, history, judging, losses, naming, restoring
from harness.regression.nights.answers import Answer
from harness.regression.nights.night import Night
from harness.regression.nights.repeats import time_cells
from harness.regression.nights.series import Series, one_night_at_a_time
from harness.results.stored import StoredSweep, open_sweep
from harness.results.timings import write_timings
from harness.sweep.clusters import Job
from harness.sweep.config import overrides, settings, suites
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.uris import sqlite_file
from harness.sweep.driver import run_plan
from harness.sweep.errors import InputError, SweepError, one_line
from harness.sweep.folder.files import TIMINGS, VERDICT, VERDICT_TEXT, Folder
from harness.sweep.plan import Plan, plan_in
from harness.sweep.redaction import redact, redact_argument
from harness.sweep.tracking.tracker import Tracker

USUAL_REPEATS = 5


@dataclass(frozen=True)
class NightOptions:
    name: str | None
    accept: bool
    repeats: int
    wait: float
    any_host: bool


class Nightly:
    def __init__(
        self, arguments: Sequence[str], config_dirs: list[str], options: NightOptions
    ) -> None:
        self.options, self.catalog = options, Catalog(config_dirs)
        self.arguments = [*arguments]
        if "suite" not in overrides.parse(arguments, self.catalog):
            self.arguments.insert(0, "suite=nightly")
        parsed = overrides.parse(self.arguments, self.catalog)
        self.settings, self.axes = settings.split(parsed, self.catalog)
        self.tracking = self.settings.tracking
        if not self.tracking.enabled:
            raise InputError("a night keeps its baseline in MLflow: leave tracking.enabled true")
        if isinstance(self.settings.cluster, Job):
            raise InputError("a night waits for its verdict: use cluster=existing, not cluster=job")

    def run(self) -> int:
        self._check_out()
        with contextlib.ExitStack() as stack:
            stack.enter_context(one_night_at_a_time(self.tracking.uri, self.options.wait))
            tracker = Tracker()  # it imports MLflow while the grid is checked
            stack.callback(tracker.stop)
            plan = plan_in(self.catalog, self.arguments)
            answers = self._read_answers(plan)
            series = self._series(plan)
            base, number = self._open_baseline(series)
            timed_against = None if self.options.accept else base
            folder = self._compute(replace(plan, night=number), tracker, timed_against, answers)
            night = self._judge(series, number, base, folder, answers)
        self._write_report(folder)
        return int(night.is_bad)

    def run_again(self, number: int) -> int:
        """Judge today's code as that night was judged, and record nothing."""
        series = self._existing_series()
        nights = series.nights()
        night = next((n for n in reversed(nights) if n.number == number), None)
        if night is None:
            raise InputError(f"'{series.name}' has no night {number}; --history lists its nights")
        stored = series.verdict_of(night)
        base = baseline.baseline_of(night, nights, self.tracking.uri)
        self.catalog.suites = stored.get("suites", {})
        plan = plan_in(self.catalog, [*self._without_out(), "tracking.enabled=false"])
        if "answers" in stored:
            answers = known.answers_of(stored["answers"], self.catalog, self.settings)
        else:
            answers = self._read_answers(plan)
        folder = self._compute(plan, None, base, answers)
        comparison, _ = judging.judge(open_sweep(folder.path), base, answers, self.options.any_host)
        comparison.new_name = f"night {number}, run again"
        print(f"\n{verdicts.as_text(comparison)}\n\nResults: {folder.path}")
        return int(bool(comparison.regressions))

    def print_history(self, plot: str | None) -> None:
        series = self._existing_series()
        nights = history.listed(series.nights())
        names = history.names(open_sweep(nights[-1].run_id, self.tracking.uri))
        print(history.history_text(nights, names, series.pinned()))
        if plot:
            try:
                history.history_chart(nights, names).figure().savefig(plot)
            except (OSError, ValueError) as error:
                raise InputError(f"cannot write {plot}: {one_line(error)}") from None

    def _check_out(self) -> None:
        """A night sets aside the one before it, and nothing else."""
        if self.settings.out is None:
            return
        names = Folder(self.settings.out).contents()
        if not names:
            return
        with contextlib.suppress(InputError):  # a `sweep.json` of some other program
            folder = Folder(self.settings.out)
            if folder.night() or (folder.manifest() and folder.verdict()):
                return
        tops = dict.fromkeys(name.partition("/")[0] for name in names)
        raise InputError(
            f"{self.settings.out} holds {', '.join(tops)}, but no night. "
            "A night would move that aside, so choose another out"
        )

    def _without_out(self) -> list[str]:
        return [word for word in self.arguments if not word.lstrip("+").startswith("out=")]

    def _suite(self) -> dict[str, Any]:
        return naming.describe_suite(suites.files(self.axes, self.catalog), self.tracking.uri)

    def _usual_name(self) -> str:
        files = suites.files(self.axes, self.catalog)
        return naming.usual_name(files, map(str, self.axes.get("task", ())))

    def _series(self, plan: Plan | None) -> Series:
        if self.options.name:
            return Series(self.tracking, self.options.name)
        cells = [cell.id for cell in plan.cells] if plan else None
        return naming.series_for(self.tracking, self._usual_name(), self._suite(), cells)

    def _existing_series(self) -> Series:
        file = sqlite_file(self.tracking.uri)
        series = self._series(None) if file is None or file.exists() else None
        if series is None or not history.listed(series.nights()):
            name = self.options.name or self._usual_name()
            raise InputError(f"{self.tracking.uri} has no night of '{name}'")
        return series

    def _read_answers(self, plan: Plan) -> list[Answer]:
        answers = [
            answer
            for file in suites.files(self.axes, self.catalog)
            for answer in known.read_answers(file, self.catalog, self.settings)
        ]
        planned = {cell.id for cell in plan.cells}
        is_narrowed = self.axes.keys() != {"suite"}
        for answer in () if is_narrowed else answers:
            if answer.cell not in planned:
                raise InputError(
                    f"the known answer for '{' '.join(answer.entry.cells)}' matches no cell of "
                    "the suite; give it the suite's overrides, or remove it"
                )
        return answers

    def _open_baseline(self, series: Series) -> tuple[StoredSweep | None, int]:
        """With tonight's number."""
        nights, pinned, accept = series.nights(), series.pinned(), self.options.accept
        lost = losses.strays(series, nights, self.settings.out)
        number = max([series.last_number(nights), *(stray.number for stray in lost)]) + 1
        if pinned is None:
            if not accept:
                losses.refuse_a_second_start(series, nights, lost)
            return None, number
        if not accept:
            numbers = {night.run_id: night.number for night in nights}
            losses.refuse_a_stale_pin(series, numbers.get(pinned, number), lost)
        try:
            first = open_sweep(pinned, self.tracking.uri)
            joined = series.joined(baseline.sweep_id(first))
            return baseline.open_baseline(first, joined, nights, self.tracking.uri), number
        except InputError as error:
            if accept:
                return None, number
            raise InputError(f"the baseline is lost, and --accept pins another: {error}") from error

    def _compute(
        self, plan: Plan, tracker: Tracker | None, base: StoredSweep | None, answers: list[Answer]
    ) -> Folder:
        # Afresh, since a night that resumed the last one's folder would compute nothing.
        result = run_plan(plan, fresh=True, tracker=tracker)
        if result.interrupted:
            raise KeyboardInterrupt
        cause = result.stopped_by or result.tracking_error
        if cause:
            raise SweepError(f"this night has no verdict: {cause}. See {result.out}")
        folder, sweep = Folder(result.out), open_sweep(result.out)
        known.check_columns(answers, sweep, base.columns if base else ())
        write_timings(folder, time_cells(plan, sweep, self.options.repeats, base))
        return folder

    def _judge(
        self,
        series: Series,
        number: int,
        base: StoredSweep | None,
        folder: Folder,
        answers: list[Answer],
    ) -> Night:
        sweep = open_sweep(folder.path)
        comparison, is_faulty = judging.judge(sweep, base, answers, self.options.any_host)
        verdict = _verdict(comparison, is_faulty, self.options.accept)
        night = replace(
            Night.of_sweep(sweep, folder.runs()["parent"], number, verdict),
            is_pinned=self.options.accept or verdict == "baseline",
            suite=self._suite(),
        )
        if base:
            pinned = baseline.sweep_id(base)
            joined = sorted(series.joined(pinned))
            if verdict == "pass" and baseline.filled(base, sweep) is not base:
                joined.append(number)
            night = replace(night, base=base.source, base_sweep=pinned, joined=tuple(joined))
        nights = history.listed([*series.nights(), night])
        comparison.new_name = f"night {number}"
        comparison.regressions = [judging.dated(each, nights) for each in comparison.regressions]
        setup = self._setup(series, answers)
        unpinned = replace(night, is_pinned=False)
        if night.is_pinned and not is_faulty:
            unpinned = replace(unpinned, verdict="unpinned")
        try:  # the pin moves only once the night's files are there, and is claimed only then
            series.record(unpinned, [folder.path / TIMINGS])
            if night.is_pinned:
                series.pin(night.run_id)
        except SweepError as error:
            comparison.notes.append("The store refused this night, so it is not the baseline.")
            _tell(unpinned, comparison, folder, setup)
            raise SweepError(f"night {number} is not recorded: {error}") from error
        comparison.notes += _advice(night, comparison, is_faulty)
        _tell(night, comparison, folder, setup)
        _draw_history(nights, sweep, folder)
        try:
            restoring.announce(series, night, folder)
        except SweepError as error:
            raise SweepError(f"the verdict stands, but its run lacks it: {error}") from error
        return night

    def _setup(self, series: Series, answers: list[Answer]) -> dict[str, Any]:
        """What `verdict.json` keeps so that the night can be run again."""
        flags = ["--name", series.name]
        if self.options.repeats != USUAL_REPEATS:
            flags += ["--repeats", str(self.options.repeats)]
        if self.options.any_host:
            flags.append("--any-host")
        for folder in self.catalog.config_dirs:
            flags += ["--config-dir", str(folder)]
        kept = map(redact_argument, self._without_out())
        return {
            "name": series.name,
            "command": shlex.join(["carleman", "nightly", *kept, *flags]),
            "suites": suites.without_secrets(self.catalog.suites),
            "answers": known.to_json(answers),
        }

    def _write_report(self, folder: Folder) -> None:
        from harness.regression.pages import night_lead
        from harness.reports.page.gallery import Look
        from harness.reports.page.publish import Request, publish

        folders = [*map(str, self.catalog.config_dirs)]
        request = Request(str(folder.path), [], folders, None, self.tracking.uri)
        try:
            print(publish(request, [], Look(), night_lead))
        except InputError as error:  # the verdict stands
            print(redact(f"There is no report: {error}"), file=sys.stderr)


def _verdict(comparison: Comparison, is_faulty: bool, accept: bool) -> str:
    has_base = comparison.base is not None
    if has_base and not accept:
        return "regression" if comparison.regressions else "pass"
    if is_faulty:
        return "failed"
    return "accepted" if has_base else "baseline"


def _advice(night: Night, comparison: Comparison, is_faulty: bool) -> list[str]:
    if night.is_pinned:
        return [restoring.NOW_PINNED]
    if night.number in night.joined:
        return ["The cells, values and timings that the baseline lacked have now joined it."]
    if night.base is None:
        return ["No baseline is pinned; --accept pins one despite its faults."]
    if comparison.regressions and not is_faulty:
        return ["If this is meant, run again with --accept."]
    return []


def _tell(night: Night, comparison: Comparison, folder: Folder, setup: dict[str, Any]) -> None:
    """Write the verdict, and print it."""
    title = verdicts.night_title(night.number, setup["name"], night.verdict)
    facts = {"verdict": night.verdict, "run_id": night.run_id, "night": night.number}
    lineage = {"suite": night.suite, "base_sweep": night.base_sweep, "joined": night.joined}
    stored = verdicts.as_json(comparison, **facts, **lineage, **setup)
    for name, text in ((VERDICT_TEXT, verdicts.as_markdown(comparison, title)), (VERDICT, stored)):
        folder.write(name, f"{text}\n".encode(errors="backslashreplace"))
    print(f"\n{title}\n{verdicts.as_text(comparison)}")
    print(f"\nResults: {folder.path}\nRun id:  {night.run_id}", flush=True)


def _draw_history(nights: list[Night], sweep: StoredSweep, folder: Folder) -> None:
    if any(history.steps(nights, cell) for cell in nights[-1].seconds):
        from harness.figures.drawing import saved

        figure = history.history_chart(nights, history.names(sweep)).figure()
        folder.write(restoring.HISTORY_PLOT, saved(figure, "png"))
        print(f"History: {folder.path / restoring.HISTORY_PLOT}")
