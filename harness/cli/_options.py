"""Flags that several commands share."""

import argparse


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
