"""Compare two sweeps, and print what got worse, what got better and what is new.

examples:
  carleman compare results/before results/after
  carleman compare 1f0c…(a run id) results/after --format markdown
  carleman compare results/auto results/double --ignore precision
  carleman compare results/before results/after --format html --output changes.html

Exit codes: 0 nothing got worse; 1 a regression; 2 bad input.
"""

import argparse
import gc
import shlex

from harness.cli._options import add_words
from harness.sweep.redaction import redact_argument


def configure(parser: argparse.ArgumentParser) -> None:
    for name in ("base", "new"):
        parser.add_argument(
            name, metavar=name.upper(), help="a results folder, a results.csv or an MLflow run id"
        )
    add_words(parser, "overrides", "tracking.uri=URI", "the store of the run ids")
    parser.add_argument("--format", choices=("text", "markdown", "json", "html"), default="text")
    parser.add_argument("--output", metavar="FILE", help="write it there, and print the verdict")
    parser.add_argument(
        "--ignore",
        action="append",
        default=[],
        metavar="KEY",
        help="compare cells that differ in this key, such as seed or solver",
    )
    parser.add_argument("--any-host", action="store_true", help="compare times across hosts too")


def run(arguments: argparse.Namespace) -> int:
    gc.disable()  # rows hold no cycles, and each collection would walk all that were read
    try:
        return _compare(arguments)
    finally:
        gc.enable()


def _compare(arguments: argparse.Namespace) -> int:
    from harness.regression.comparison import compare
    from harness.regression.verdicts import FORMATS, in_words
    from harness.results.output import write_output
    from harness.results.stored import open_sweep
    from harness.sweep.errors import InputError

    uri = None
    for override in arguments.overrides:
        key, _, uri = override.partition("=")
        if key != "tracking.uri":
            raise InputError(f"'{override}': compare takes two sweeps, and tracking.uri=URI")
    base, new = (open_sweep(source, uri) for source in (arguments.base, arguments.new))
    comparison = compare(base, new, arguments.ignore, arguments.any_host)
    if arguments.format == "html":
        from harness.regression.pages import comparison_page

        text = comparison_page(comparison, base, new, arguments.ignore, _command(arguments))
    else:
        text = FORMATS[arguments.format](comparison)
    if arguments.output:
        text = f"{in_words(comparison).headline}\nWritten: {write_output(arguments.output, text)}"
    print(text)
    return 1 if comparison.regressions else 0


def _command(arguments: argparse.Namespace) -> str:
    words = [arguments.base, arguments.new, *arguments.overrides]
    words += [word for key in arguments.ignore for word in ("--ignore", key)]
    if arguments.any_host:
        words.append("--any-host")
    return shlex.join(["carleman", "compare", *map(redact_argument, words)])
