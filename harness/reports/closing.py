"""The end of a sweep on the terminal: a short table, what went wrong, and where to look next."""

import functools
import shlex
import sys
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module
from pathlib import Path

from rich.console import Console
from rich.table import Table

from harness.figures.legends import telling_keys, with_short_paths
from harness.results.needed import needed_in
from harness.sweep.cell import Choice, label, locate
from harness.sweep.config.settings import DEFAULT_EXPERIMENT, DEFAULT_STORE, Tracking, store_uri
from harness.sweep.declaration import Declaration, declaration_of, draws_its_own
from harness.sweep.driver import SweepResult, run_plan
from harness.sweep.errors import counted
from harness.sweep.folder.declared import with_defaults
from harness.sweep.folder.files import TABLE, Folder
from harness.sweep.folder.record import Record
from harness.sweep.folder.table import text_rows
from harness.sweep.labels import headline, printable, short, without_numbers
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact, redact_uri
from harness.sweep.tracking.tracker import Tracker
from harness.sweep.tracking.views import view_page

_MOST_ROWS, _MOST_CAUSES = 24, 8
_WIDEST = 200
"""The characters of one value in the table. A task may give a long list."""


def run_and_report(plan: Plan, fresh: bool = False, tracker: Tracker | None = None) -> SweepResult:
    """Run a sweep with its plots, and print how it ended."""
    targets = {cell.task.option: cell.task.target for cell in plan.cells}
    with ThreadPoolExecutor(1) as background:
        tasks = map(locate, targets.values())
        if any(declaration_of(task).plots or draws_its_own(task) for task in tasks):
            background.submit(import_module, "harness.figures.drawing")  # while the cells run
        result = run_plan(plan, fresh, functools.partial(_draw, targets), tracker)
    folder = Folder(result.out)
    if not (result.interrupted or result.stopped_by):
        _print_tables(folder, plan, result)
    _print_causes(folder, result)
    _print_ending(result, plan)
    return result


def _draw(targets: dict[str, str], folder: Folder) -> None:
    from harness.reports.plots import draw_plots

    for problem in draw_plots(folder, targets):
        print(redact(problem), file=sys.stderr)


def _print_tables(folder: Folder, plan: Plan, result: SweepResult) -> None:
    by_task = defaultdict(list)
    for cell in result.planned:
        if cell.id not in result.failed:
            by_task[cell.task.option].append(cell)
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 10_000
    for task, cells in by_task.items():
        records = list(filter(None, (folder.record(cell.id) for cell in cells[:_MOST_ROWS])))
        step = records[0].step
        declared = declaration_of(locate(cells[0].task.target))
        defaults = {"defaults": plan.omitted_defaults}
        keyed = (with_defaults(cell.keys | cell.implied, declared, defaults) for cell in cells)
        names = telling_keys(keyed) - {step}
        tabled = (name for record in records for name in record.table)
        columns = list(dict.fromkeys(filter(None, [step, *tabled])))
        answers = {record.cell: _answers(record, declared) for record in records}
        answered = {name for of_cell in answers.values() for name in of_cell}
        columns = [n for n in columns if n in answered or any(_has(each, n) for each in records)]
        options = {key for key, value in cells[0].task.values.items() if isinstance(value, Choice)}
        table = Table(box=None, pad_edge=False)
        for name in (task, *columns, "status", "seconds"):
            is_text = name in (task, "status")
            table.add_column(name, justify="left" if is_text else "right", overflow="fold")
        warnings, seen = [], set()
        named = with_short_paths(record.keys | record.implied for record in records)
        for record, keys in zip(records, named, strict=True):
            row, status = headline(list(record.rows()), record.step)
            row |= answers[record.cell]
            given = {key for key in record.named_by if key.partition(".")[0] in options}
            name = label(keys, (names | given) - {*columns}) or task
            name += f" [{record.cell}]" if name in seen else ""
            seen.add(name)
            values = (printable(short(row.get(column)))[:_WIDEST] for column in columns)
            table.add_row(name, *values, status, f"{record.seconds:.2f}")
            if row.get("message"):
                warnings.append((row["message"], name))
        console.print()
        console.print(table)
        if len(cells) > _MOST_ROWS:
            print(f"... and {len(cells) - _MOST_ROWS:,} more in {TABLE}")
        _print_warnings(warnings)


def _answers(record: Record, declared: Declaration) -> dict[str, str]:
    """Such as "> 64", where the column of the degree needed is empty."""
    rows = text_rows(record, None) if declared.reaching else []
    found = {column.name: needed_in(rows, declared, column) for column in declared.reaching}
    return {name: needed.text for name, needed in found.items() if needed}


def _print_warnings(warnings: list[tuple[str, str]]) -> None:
    """The messages of the table's rows, each with its cell. Those that are alike print once."""
    causes = defaultdict(list)
    for message, name in warnings:
        causes[without_numbers(message)].append((message, name))
    for (message, name), *others in list(causes.values())[:_MOST_CAUSES]:
        differ = ", with other numbers" if any(other != message for other, _ in others) else ""
        more = f" (and {counted(len(others), 'other cell')}{differ})" if others else ""
        print(printable(f"warning: {name}{more}: {message}"))


def _has(record: Record, column: str) -> bool:
    values = record.columns.get(column, [record.keys.get(column)])
    return any(value is not None for value in values)


def _print_causes(folder: Folder, result: SweepResult) -> None:
    for cells, title in ((result.failed, "failed"), (result.violated, "broke a check")):
        causes: dict[str, list[tuple[str, str]]] = defaultdict(list)
        for record in filter(None, (folder.record(cell) for cell in result.cells if cell in cells)):
            cause = record.message if record.failed else record.violations[0]
            causes[without_numbers(cause)].append((cause, f"{record.name} ({record.cell})"))
        if causes:
            print(f"\n{counted(len(cells), 'cell')} {title}:")
        for alike in sorted(causes.values(), key=len, reverse=True)[:_MOST_CAUSES]:
            cause, example = alike[0]
            print(f"  {len(alike):,} × {cause}\n      {'such as' if alike[1:] else 'in'} {example}")
        if len(causes) > _MOST_CAUSES:
            print(f"  ... and {counted(len(causes) - _MOST_CAUSES, 'other cause')} in {TABLE}")


def _print_ending(result: SweepResult, plan: Plan) -> None:
    out, total = _near(result.out), len(result.cells)
    again = "the same command" + ("" if plan.settings.out else f" with {shlex.quote(f'out={out}')}")
    done = len(result.stored) - len(result.failed)
    print()
    if result.interrupted or result.stopped_by:
        reason = redact(f"Stopped: {result.stopped_by}.") if result.stopped_by else "Interrupted."
        print(f"{reason} {done:,} of {total:,} cells are stored; {again} finishes the rest.")
        return
    kept = len(result.stored) - result.computed
    earlier = f" ({kept:,} from earlier)" if kept else ""
    print(f"{counted(total, 'cell')}: {done:,} done{earlier}, {len(result.failed):,} failed.")
    print(f"Results: {out / TABLE}")
    plots = sorted((out / "plots").glob("*.png"))
    if plots:
        print(f"Plots:   {plots[0] if len(plots) == 1 else plots[0].parent}")
    if result.tracking_error:
        what = counted(result.not_uploaded, "cell") if result.not_uploaded else "The sweep's files"
        command = shlex.join(
            ["carleman", "upload", str(out), *_store_words(plan.settings.tracking)]
        )
        print(f"{what} not uploaded to MLflow ({result.tracking_error}); {command} uploads them.")
    elif result.parent_run_id:
        print(f"Runs:    {how_to_open(result, plan.settings.tracking)}")
        print(f"Run id:  {result.parent_run_id}")


def how_to_open(result: SweepResult, tracking: Tracking) -> str:
    uri = redact_uri(tracking.uri)
    if uri.startswith("http"):
        return view_page(uri, str(result.experiment_id), str(result.parent_run_id))
    return shlex.join(["carleman", "ui", *_store_words(tracking)])


def _store_words(tracking: Tracking) -> list[str]:
    words = []
    if not tracking.uri == store_uri(None) == store_uri(DEFAULT_STORE):
        words.append(f"tracking.uri={redact_uri(tracking.uri)}")
    if tracking.experiment != DEFAULT_EXPERIMENT:
        words.append(f"tracking.experiment={tracking.experiment}")
    return words


def _near(path: Path) -> Path:
    return path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path
