"""A night's folder as part of its series in MLflow: after the night, and again after an upload."""

from dataclasses import replace

from harness.regression import verdicts
from harness.regression.comparison import Comparison
from harness.regression.nights.naming import usual_name
from harness.regression.nights.night import Night, given
from harness.regression.nights.series import Series
from harness.results.stored import StoredSweep, open_sweep
from harness.sweep.config.settings import Tracking
from harness.sweep.errors import InputError
from harness.sweep.folder.files import REPORT, TIMINGS, VERDICT, VERDICT_TEXT, Folder

HISTORY_PLOT = "plots/timing_history.png"
NOW_PINNED = "This night is now the baseline."


def series_name(folder: Folder) -> str:
    """Format 1 did not store it, so there it is the usual one for the command."""
    name = folder.verdict().get("name")
    if name:
        return name
    commands = [each["command"] for each in (folder.manifest() or {}).get("invocations", ())]
    suites, tasks = (given(" ".join(commands), key) or "" for key in ("suite", "task"))
    return usual_name(suites.split(","), filter(None, tasks.split(",")))


def stored_night(folder: Folder, sweep: StoredSweep) -> Night:
    """Its number is 0 in format 1, which had none."""
    stored = folder.verdict()
    try:
        run_id = folder.runs().get("parent", stored["run_id"])
        return replace(
            Night.of_sweep(sweep, run_id, stored.get("night", 0), stored["verdict"]),
            base=stored["base"],
            base_sweep=stored.get("base_sweep"),
            joined=tuple(stored.get("joined", ())),
            is_pinned=NOW_PINNED in stored["notes"],
            suite=stored.get("suite", {}),
        )
    except (KeyError, IndexError, TypeError):
        raise InputError(f"the night in {folder.path} is damaged") from None


def announce(series: Series, night: Night, folder: Folder) -> None:
    """Put the folder's verdict on the night's run, and on the runs of the cells at fault."""
    comparison = Comparison.from_json(folder.verdict())
    title = verdicts.night_title(night.number, series.name, night.verdict)
    run_ids = folder.runs()["cells"]
    faults = verdicts.reasons_by_cell(comparison) if night.is_bad else {}
    series.announce(
        night,
        verdicts.reason(comparison),
        verdicts.as_markdown(comparison, title),
        {run_ids[cell]: fault for cell, fault in faults.items() if cell in run_ids},
        [folder.path / name for name in (VERDICT_TEXT, VERDICT, HISTORY_PLOT, REPORT)],
    )


def restore(folder: Folder, tracking: Tracking) -> str:
    """For a night whose cells have been uploaded. Return what to tell the user.

    Nights may come in any order: the pin moves only to a later one.
    """
    name, night = series_name(folder), stored_night(folder, open_sweep(folder.path))
    series = Series(tracking, name)
    nights = series.nights()
    numbers = {each.run_id: each.number for each in nights}
    number = night.number or numbers.get(night.run_id) or series.last_number(nights) + 1
    night = replace(night, number=number)
    series.record(night, [folder.path / TIMINGS])
    if night.is_pinned and numbers.get(series.pinned() or "", 0) < night.number:
        series.pin(night.run_id)
    announce(series, night, folder)
    is_baseline = series.pinned() == night.run_id
    title = verdicts.night_title(night.number, name, night.verdict)
    return f"{title}. It is the baseline." if is_baseline else f"{title}."
