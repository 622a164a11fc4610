"""Write OUT/report.html, one file that needs no network, and log it to the sweep's run.

examples:
  carleman report results/quick
  carleman report results/quick measure=gaussian,laplace function=relu --figures pdf
  carleman report results/quick --figures pdf --size 6.5x3 --style grayscale
  carleman report results/quick --format latex --output table.tex

A report of some cells goes to OUT/reports/, and leaves the full one alone.
"""

import argparse
import contextlib
import re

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
    add = parser.add_argument
    add("--size", type=_size, metavar="WxH", help="of the saved figures, in inches")
    add("--style", action="append", help="of the saved figures: a matplotlib style's name or file")
    add("--format", choices=("html", "latex"), default="html", help="latex: the cells as tables")
    add("--output", metavar="FILE", help="write it there, and log nothing")


def _size(text: str) -> tuple[float, float]:
    with contextlib.suppress(ValueError):
        width, height = map(float, re.split("[x×,]", text.lower()))
        if min(width, height) >= 1 and width + height <= 200:
            return width, height
    raise argparse.ArgumentTypeError("give a width and a height of 1 to 100 inches, as in 6.5x3")


def run(arguments: argparse.Namespace) -> int:
    from harness.regression.pages import night_lead
    from harness.reports.page.gallery import Look
    from harness.reports.page.publish import Request, latex, publish

    request = Request(arguments.out, arguments.overrides, arguments.config_dir, arguments.output)
    if arguments.format == "latex":
        print(latex(request))
    else:
        look = Look(arguments.size, arguments.style)
        print(publish(request, arguments.figures, look, night_lead))
    return 0
