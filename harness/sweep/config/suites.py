"""Suites: YAML lists of grids, each a list of overrides. A grid may name another suite."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from harness.sweep.config.catalog import Catalog
from harness.sweep.config.overrides import ZIP, Axes, Zips, parse, without_zips
from harness.sweep.config.points import check_zips
from harness.sweep.errors import InputError, one_line
from harness.sweep.redaction import redact_argument


@dataclass(frozen=True)
class Grid:
    axes: Axes
    zips: Zips
    given: frozenset[str] = frozenset()
    """The keys that a suite's file gave for this very grid, each of which must find a use."""
    origin: str = ""


def files(axes: Axes, catalog: Catalog) -> list[Path]:
    """The file of each suite that `axes` names."""
    return [_file(name, catalog) for name in _names(axes)]


def without_secrets(suites: dict[str, list[list[str]]]) -> dict[str, list[list[str]]]:
    return {name: [[*map(redact_argument, grid)] for grid in each] for name, each in suites.items()}


def _names(axes: Axes) -> list[str]:
    return [str(name) for name in axes.get("suite", ()) if name is not None]


def _file(name: str, catalog: Catalog) -> Path:
    return Path(name) if name.lower().endswith((".yaml", ".yml")) else catalog.file("suite", name)


def grids(
    axes: Axes, zips: Zips, catalog: Catalog, default_task: str, within: tuple[str, ...] = ()
) -> Iterator[Grid]:
    """The grids that `axes` stands for: itself, or those of its suites under its other keys."""
    outer = {key: values for key, values in axes.items() if key != "suite"}
    names = _names(axes)
    if not names:
        yield Grid(outer, zips)
    for name in names:
        if name in within:
            raise InputError(f"suite '{name}' includes itself")
        if name not in catalog.suites:
            catalog.suites[name] = _read(_file(name, catalog))
        for number, arguments in enumerate(catalog.suites[name], 1):
            origin = f"suite '{name}', grid {number}: "
            try:
                words, own_zips = without_zips(arguments)
                given = parse(words, catalog)
                check_zips(own_zips, given)
            except InputError as error:
                raise InputError(f"{origin}{error}") from None
            for grid in grids(given, own_zips, catalog, default_task, (*within, name)):
                keys = grid.given if "suite" in given else frozenset(given)
                merged = grid.axes | outer
                if "task" in outer:  # it picks among a suite's grids
                    tasks = grid.axes.get("task", [default_task])
                    merged["task"] = [task for task in tasks if task in outer["task"]]
                keys = frozenset(key for key in keys if key.partition(".")[0] not in outer)
                # A key that is replaced leaves its pairing.
                kept = (tuple(key for key in paired if key not in outer) for paired in grid.zips)
                yield Grid(merged, (*kept, *zips), keys, grid.origin or origin)


def description(file: Path) -> str:
    """A suite's opening comment."""
    first = file.read_text(encoding="utf-8-sig", errors="replace").partition("\n")[0]
    return first.lstrip("# ").strip() if first.startswith("#") else ""


def _read(file: Path) -> list[list[str]]:
    try:
        entries = yaml.load(file.read_bytes(), yaml.BaseLoader)  # every value stays text
    except (OSError, yaml.YAMLError) as error:
        raise InputError(f"cannot read {file}: {one_line(error)}") from None
    shape = f"{file} must be a list of grids, each a list of overrides such as degree=8"
    if not isinstance(entries, list) or not entries:
        raise InputError(shape)
    all_grids = []
    for entry in entries:
        items = shlex.split(entry) if isinstance(entry, str) else entry
        if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
            raise InputError(f"{shape}. Quote an override that holds ': ' or a bracket")
        arguments: list[str] = []
        for item in items:
            if arguments and arguments[-1] == ZIP:
                arguments[-1] += f"={item}"
            elif arguments and "=" not in item and not item.startswith(ZIP):
                # YAML splits [measure=a,b] at the comma.
                arguments[-1] += f",{item}"
            else:
                arguments.append(item)
        all_grids.append(arguments)
    return all_grids
