"""Write OUT/report.html, one file that needs no network, and log it to the sweep's run.

examples:
  carleman report results/quick
  carleman report results/quick measure=gaussian,laplace function=relu --figures pdf
"""

import argparse

from harness.cli._options import add_config_dir, add_words


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("out", metavar="OUT", help="a results folder")
    add_words(
        parser,
        "overrides",
        "KEY=VALUE",
        "show these cells alone; also tracking.uri and tracking.enabled",
    )
    add_config_dir(parser)
    parser.add_argument(
        "--figures",
        action="append",
        default=[],
        choices=("pdf", "svg"),
        help="also save each figure in OUT/plots/",
    )


def run(arguments: argparse.Namespace) -> int:
    from harness.reports.page.publish import publish

    lines = publish(arguments.out, arguments.overrides, arguments.config_dir, arguments.figures)
    print(*lines, sep="\n")
    return 0
