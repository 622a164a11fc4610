"""Run a grid of cells, into a results folder and MLflow.

examples:
  carleman sweep measure=gaussian,laplace function=relu,cos degree=64
  carleman sweep measure=freud 'measure.alpha=range(1,3,0.5)' --dry-run
  carleman sweep measure.dim=4,16 degree=32,8 --zip measure.dim,degree
  carleman sweep suite=quick cluster=inline tracking.enabled=false out=results/quick

The same command with the same `out` finishes what is missing, and one with a higher degree or more
samples or trials extends it. `carleman list` shows the keys.
Exit codes: 0 done; 1 a cell failed or a check did not hold; 2 bad input; 130 interrupted.
"""

import argparse
import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from harness.cli._options import add_config_dir, add_words

if TYPE_CHECKING:
    from harness.sweep.config.settings import Settings
    from harness.sweep.plan import Plan
    from harness.sweep.tracking.tracker import Tracker


class Ending(NamedTuple):
    code: int
    out: Path | None
    """The folder that has a row for every cell, if one does."""


def configure(parser: argparse.ArgumentParser) -> None:
    add_words(parser, "overrides", "KEY=VALUE", "a,b and range(...) and glob(*) sweep, as in Hydra")
    add_config_dir(parser)
    parser.add_argument(
        "--zip",
        action="append",
        default=[],
        metavar="KEY,KEY…",
        help="pair the values of these keys, in place of crossing them",
    )
    parser.add_argument("--dry-run", action="store_true", help="list the cells, and run nothing")
    parser.add_argument(
        "--cfg", choices=("job", "all"), help="print every key of each cell, and run nothing"
    )
    parser.add_argument(
        "--fresh",
        action="store_true",
        help="compute afresh, and move what `out` holds to out/superseded/",
    )
    # Hydra's flags for what always happens here.
    parser.add_argument(
        "-m", "--multirun", "--resolve", action="store_true", help=argparse.SUPPRESS
    )


def run(arguments: argparse.Namespace) -> int:
    return carry_out(arguments).code


def carry_out(arguments: argparse.Namespace) -> Ending:
    from harness.sweep.execution.processes import interrupt_on_signals
    from harness.sweep.plan import make_plan

    interrupt_on_signals()
    tracker, only_shows = None, arguments.dry_run or arguments.cfg
    with contextlib.ExitStack() as stack:

        def start_helpers(settings: "Settings", folders: list[Path], modules: list[str]) -> None:
            """They import MLflow, Ray and the tasks while the grid is checked."""
            from harness.sweep.clusters import Job
            from harness.sweep.tracking.tracker import Tracker

            nonlocal tracker
            if only_shows or isinstance(settings.cluster, Job):
                return
            if settings.tracking.enabled:
                tracker = Tracker()
                stack.callback(tracker.stop)
            stack.enter_context(settings.cluster.ahead(folders, modules))

        zips = [f"--zip={keys}" for keys in arguments.zip]
        plan = make_plan([*arguments.overrides, *zips], arguments.config_dir, start_helpers)
        if only_shows:
            _show(plan, as_yaml=bool(arguments.cfg))
            return Ending(0, None)
        return _run(plan, arguments.fresh, tracker)


def _run(plan: "Plan", fresh: bool, tracker: "Tracker | None") -> Ending:
    from harness.sweep.clusters import Job

    if isinstance(plan.settings.cluster, Job):
        from harness.sweep.jobs.submission import submit

        return Ending(*submit(plan, plan.settings.cluster, fresh, "harness.cli._job"))
    from harness.reports.closing import run_and_report

    result = run_and_report(plan, fresh, tracker)
    is_cut_short = result.interrupted or result.stopped_by
    return Ending(result.exit_code, None if is_cut_short else result.out)


def _show(plan: "Plan", as_yaml: bool) -> None:
    from harness.sweep.errors import counted
    from harness.sweep.resuming.resume import dump_config

    if as_yaml:
        dump_config(plan, plan.settings.out, sys.stdout)
    else:
        sys.stdout.writelines(f"{cell.id} {cell.name}\n" for cell in plan.cells)
    sys.stdout.flush()
    print(*plan.notes, counted(len(plan.cells), "cell"), sep="\n", file=sys.stderr)
