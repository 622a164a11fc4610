"""List the tasks, measures, functions, learners, suites and clusters, with their parameters."""

import argparse
import shutil
import textwrap
from typing import TYPE_CHECKING

from harness.cli._options import add_config_dir, add_words

if TYPE_CHECKING:
    from harness.sweep.config.catalog import Catalog

GROUPS = ("task", "measure", "function", "learner", "suite", "cluster")


def configure(parser: argparse.ArgumentParser) -> None:
    add_words(parser, "groups", "GROUP", "only these, such as measure")
    add_config_dir(parser)


def run(arguments: argparse.Namespace) -> int:
    from harness.sweep.config.catalog import Catalog
    from harness.sweep.errors import InputError, nearest

    catalog = Catalog(arguments.config_dir)
    asked = [name if catalog.options(name) else name.removesuffix("s") for name in arguments.groups]
    for group in asked:
        if not catalog.options(group):
            raise InputError(f"unknown group '{group}'. {nearest(group, GROUPS)}")
    width = max(shutil.get_terminal_size((100, 0)).columns, 60)
    for group in asked or filter(catalog.options, GROUPS):
        print(f"{group}:")
        for name in catalog.options(group):
            margin = f"  {name:<20} "
            for text in _describe(catalog, group, name):
                print(textwrap.fill(text, width, initial_indent=margin, subsequent_indent=" " * 23))
                margin = " " * 23
        print()
    if not asked:
        print("Other keys: out, timeout, tracking.uri, tracking.experiment, tracking.enabled.")
        print("Set a task's keys as degree=64, and other parameters as measure.scale=2.")
    return 0


def _describe(catalog: "Catalog", group: str, name: str) -> list[str]:
    from harness.sweep.cell import brief, shown
    from harness.sweep.config import suites
    from harness.sweep.config.catalog import REQUIRED
    from harness.sweep.errors import InputError

    if group == "suite":
        return [suites.description(catalog.file(group, name)) or "A suite."]
    try:
        option = catalog.option(group, name)
        defaults = shown(option.defaults)
        parameters = "  ".join(
            f"{key}={'(required)' if defaults[key] == REQUIRED else brief('', defaults[key])}"
            if key in defaults
            else key
            for key in dict.fromkeys([*defaults, *option.annotations])
        )
    except InputError as error:  # one broken plug-in must not hide the rest
        return [f"Broken: {error}"]
    return [text for text in (option.description, parameters) if text] or ["No parameters."]
