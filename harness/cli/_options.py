"""Flags that several commands share."""

import argparse
import contextlib
import re


def add_config_dir(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config-dir",
        "-cd",
        action="append",
        default=[],
        metavar="DIR",
        help="a folder with your own measures, functions, learners, tasks or suites",
    )


def add_words(parser: argparse.ArgumentParser, name: str, metavar: str, help: str) -> None:
    """Any number of positional words. Without a default, argparse's errors call them required."""
    parser.add_argument(name, nargs="*", default=[], metavar=metavar, help=help)


def add_look(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--size", type=_size, metavar="WxH", help="of a saved figure, in inches")
    add("--style", action="append", help="of a saved figure: a matplotlib style's name or file")


def _size(text: str) -> tuple[float, float]:
    with contextlib.suppress(ValueError):
        width, height = map(float, re.split("[x×,]", text.lower()))
        if min(width, height) >= 1 and width + height <= 200:
            return width, height
    raise argparse.ArgumentTypeError("give a width and a height of 1 to 100 inches, as in 6.5x3")
