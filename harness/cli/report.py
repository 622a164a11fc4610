"""Write OUT/report.html, one file that needs no network, and log it to the sweep's run.

examples:
  carleman report results/quick
  carleman report results/quick measure=gaussian,laplace function=relu --figures pdf
  carleman report results/quick --figures pdf --size 6.5x3 --style grayscale
  carleman report results/quick epsilon=1e-3 --format latex --output table.tex

A report of some cells goes to OUT/reports/, and leaves the full one and its figures alone.
epsilon= reads the degree needed off the stored curves.
"""

import argparse

from harness.cli._options import add_config_dir, add_look, add_words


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
    add = parser.add_argument
    add_look(parser)
    add("--format", choices=("html", "latex"), default="html", help="latex: the cells as tables")
    add("--digits", type=int, choices=range(1, 16), metavar="N", help="in LaTeX, at most so many")
    add("--output", metavar="FILE", help="write it there, and log nothing")


def run(arguments: argparse.Namespace) -> int:
    from harness.regression.pages import night_lead
    from harness.reports.page.gallery import Look
    from harness.reports.page.publish import Request, latex, publish

    request = Request(arguments.out, arguments.overrides, arguments.config_dir, arguments.output)
    if arguments.format == "latex":
        print(latex(request, arguments.digits))
    else:
        look = Look(arguments.size, arguments.style)
        print(publish(request, arguments.figures, look, night_lead))
    return 0
