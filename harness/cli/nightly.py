"""Run a suite, and compare it with the baseline that is pinned in MLflow.

examples:
  carleman nightly
  carleman nightly suite=mine.yaml tracking.uri=sqlite:////srv/carleman/mlflow.db
  carleman nightly --accept
  carleman nightly --again 12
  carleman nightly --history --plot history.pdf

The first night pins itself; after that only --accept moves the baseline.
Exit codes: 0 nothing got worse; 1 a regression, a failed cell or a wrong known answer;
2 bad input, or another night is running; 130 interrupted.
"""

import argparse

from harness.cli._options import add_config_dir, add_words


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_words(parser, "overrides", "KEY=VALUE", "as for sweep; suite=nightly by default")
    add_config_dir(parser)
    add("--accept", action="store_true", help="make this night the baseline")
    add("--name", help="the series of nights that share a baseline; by default the suite's name")
    add("--repeats", type=int, default=5, metavar="N", help="timings of each cell (5), or 0")
    add("--wait", type=float, default=0, metavar="SECONDS", help="for a night that is running")
    add("--any-host", action="store_true", help="compare times across hosts too")
    add("--again", type=int, metavar="NIGHT", help="with that night's suite, answers and baseline")
    add("--history", action="store_true", help="show the nights and their steps, and run nothing")
    add("--plot", metavar="FILE", help="with --history: draw it, as PNG, PDF or SVG")


def run(arguments: argparse.Namespace) -> int:
    from harness.regression.nights.nightly import Nightly, NightOptions
    from harness.sweep.errors import InputError
    from harness.sweep.execution.processes import interrupt_on_signals

    if arguments.repeats and not 3 <= arguments.repeats <= 1000:
        raise InputError("--repeats takes 3 to 1,000, as fewer show no noise, or 0 for none")
    if not arguments.wait >= 0:
        raise InputError("--wait takes a number of seconds, 0 or more")
    if arguments.plot and not arguments.history:
        raise InputError("--plot draws the history: give --history too")
    if arguments.accept and arguments.history:
        raise InputError("--history runs nothing, so there is no night to --accept")
    if arguments.again is not None and (arguments.accept or arguments.history):
        raise InputError("--again records nothing, and goes with neither --accept nor --history")
    interrupt_on_signals()
    options = NightOptions(
        arguments.name, arguments.accept, arguments.repeats, arguments.wait, arguments.any_host
    )
    nightly = Nightly(arguments.overrides, arguments.config_dir, options)
    if arguments.history:
        nightly.print_history(arguments.plot)
        return 0
    return nightly.run() if arguments.again is None else nightly.run_again(arguments.again)
