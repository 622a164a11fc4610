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
