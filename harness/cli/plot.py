"""Draw any column of a results folder against any key.

examples:
  carleman plot OUT --x measure.dim --y degree_needed --by measure --fit
  carleman plot OUT function=relu --x degree --y residual --bounds --output relu.pdf
  carleman plot OUT degree=8,16 --x function.sigma --y residual --panels measure

Against a key, the curves give the highest step that they share, or those of degree=8,16.
epsilon=1e-3 reads the degree needed off the stored curves.
"""

import argparse
from pathlib import Path
from typing import Any

from harness.cli._options import add_look, add_words
from harness.sweep.errors import InputError

_SUFFIXES = ("png", "pdf", "svg")


def configure(parser: argparse.ArgumentParser) -> None:
    add, switch = parser.add_argument, argparse.BooleanOptionalAction
    add("out", metavar="OUT", help="a results folder, or a results.csv")
    add_words(parser, "conditions", "KEY=VALUE", "draw these cells alone")
    add("--x", required=True, metavar="KEY", help="a key, the step, or a column")
    add("--y", required=True, metavar="COLUMN")
    several: dict[str, Any] = {"nargs": "+", "action": "extend", "default": [], "metavar": "KEY"}
    add("--by", **several, help="a line for each value; other keys that vary split them too")
    add("--panels", **several, help="a panel for each value")
    add("--logx", action=switch, help="default: if the values span a wide range")
    add("--logy", action=switch, help="default: as the task declares the column")
    add("--bounds", action=switch, default=False, help="add what the column is read against")
    add("--fit", action="store_true", help="fit a power law to each line, and give its exponent")
    add("--xlabel", metavar="TEXT")
    add("--ylabel", metavar="TEXT")
    add_look(parser)
    add("--output", "-o", metavar="FILE", help="a .png, .pdf or .svg; default: in OUT/plots/")


def run(arguments: argparse.Namespace) -> int:
    suffix = Path(arguments.output).suffix[1:].lower() if arguments.output else "png"
    if suffix not in _SUFFIXES:
        raise InputError(f"--output {arguments.output} must end in .png, .pdf or .svg")
    from harness.figures.drawing import MOST_LABELS, MOST_PANELS, saved
    from harness.reports.plotting.chart import chart_of
    from harness.reports.plotting.wish import Wish
    from harness.results.output import file_name, write_in_folder, write_output
    from harness.results.selection import select
    from harness.results.stored import open_sweep
    from harness.sweep.config import overrides
    from harness.sweep.config.catalog import Catalog
    from harness.sweep.labels import printable

    # A condition may follow the keys of --by, which takes any number of words.
    words = [*arguments.conditions, *arguments.by, *arguments.panels]
    conditions = [word for word in words if "=" in word or word in arguments.conditions]
    by, panels = (_keys(given) for given in (arguments.by, arguments.panels))
    axes = overrides.parse(conditions, Catalog())
    uri = axes.pop("tracking.uri", [None])[0]
    selection = select(open_sweep(arguments.out, uri), axes, by_rows=True)
    scales = arguments.logx, arguments.logy, arguments.bounds, arguments.fit
    wish = Wish(arguments.x, arguments.y, by, panels, *scales, arguments.xlabel, arguments.ylabel)
    chart, notes = chart_of(selection, wish)
    labels = {curve.label for panel in chart.panels for curve in panel.curves}
    if len(labels) > MOST_LABELS or len(chart.panels) > MOST_PANELS:
        notes.append(
            f"A figure shows the first {MOST_LABELS} lines and {MOST_PANELS} panels; "
            "choose some cells, or use --panels."
        )
    content = saved(chart.figure(arguments.size, arguments.style), suffix, arguments.style)
    if arguments.output:
        file = write_output(arguments.output, content)
    elif selection.sweep.folder:
        name = file_name([wish.y, "against", wish.x, *by, *panels, *conditions])
        file = write_in_folder(selection.sweep.folder, f"plots/{name}.png", content)
    else:
        raise InputError("a run has no folder for the figure; give --output FILE")
    print(*map(printable, notes), f"Figure:  {file}", sep="\n")
    return 0


def _keys(words: list[str]) -> list[str]:
    return [key for word in words if "=" not in word for key in word.split(",") if key]
