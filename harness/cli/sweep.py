"""Run a grid of cells, into a results folder and MLflow.

examples:
  carleman sweep measure=gaussian,laplace function=relu,cos degree=64
  carleman sweep measure=freud 'measure.alpha=range(1,3,0.5)' --dry-run
  carleman sweep suite=quick cluster=inline tracking.enabled=false out=results/quick

The same command with the same `out` finishes what is missing. `carleman list` shows the keys.
Exit codes: 0 done; 1 a cell failed or a check did not hold; 2 bad input; 130 interrupted.
"""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from harness.cli._options import add_config_dir, add_words

if TYPE_CHECKING:
    from harness.sweep.config.settings import Settings
    from harness.sweep.plan import Plan
    from harness.sweep.tracking.tracker import Tracker


def configure(parser: argparse.ArgumentParser) -> None:
    add_words(parser, "overrides", "KEY=VALUE", "a,b and range(...) and glob(*) sweep, as in Hydra")
    add_config_dir(parser)
    parser.add_argument("--dry-run", action="store_true", help="list the cells, and run nothing")
    parser.add_argument(
        "--fresh",
        action="store_true",
        help="compute afresh, and move what `out` holds to out/superseded/",
    )
    parser.add_argument("-m", "--multirun", action="store_true", help=argparse.SUPPRESS)


def run(arguments: argparse.Namespace) -> int:
    from harness.sweep.execution.processes import interrupt_on_signals
    from harness.sweep.plan import make_plan

    interrupt_on_signals()
    tracker = None
    with contextlib.ExitStack() as stack:

        def start_helpers(settings: "Settings", folders: list[Path], modules: list[str]) -> None:
            """They import MLflow, Ray and the tasks while the grid is checked."""
            from harness.sweep.clusters import Job
            from harness.sweep.tracking.tracker import Tracker

            nonlocal tracker
            if arguments.dry_run or isinstance(settings.cluster, Job):
                return
            if settings.tracking.enabled:
                tracker = Tracker()
                stack.callback(tracker.stop)
            stack.enter_context(settings.cluster.ahead(folders, modules))

        plan = make_plan(arguments.overrides, arguments.config_dir, start_helpers)
        if arguments.dry_run:
            return _list_cells(plan)
        return _run(plan, arguments.fresh, tracker)


def _run(plan: "Plan", fresh: bool, tracker: "Tracker | None") -> int:
    from harness.sweep.clusters import Job

    if isinstance(plan.settings.cluster, Job):
        from harness.sweep.jobs.submission import submit

        return submit(plan, plan.settings.cluster, fresh, "harness.cli._job")
    from harness.reports.closing import run_and_report

    return run_and_report(plan, fresh, tracker).exit_code


def _list_cells(plan: "Plan") -> int:
    from harness.sweep.errors import counted

    sys.stdout.writelines(f"{cell.id} {cell.name}\n" for cell in plan.cells)
    sys.stdout.flush()
    print(*plan.notes, counted(len(plan.cells), "cell"), sep="\n", file=sys.stderr)
    return 0
