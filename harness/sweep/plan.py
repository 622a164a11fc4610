"""A sweep's plan: everything that is known, and checked, before anything starts."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.sweep import provenance
from harness.sweep.cell import Cell
from harness.sweep.config import overrides, spelling
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.points import check_zips
from harness.sweep.execution.processes import forks_end_here
from harness.sweep.fingerprint import Fingerprint
from harness.sweep.redaction import redact_argument

if TYPE_CHECKING:
    from harness.sweep.config.settings import Settings


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    settings: "Settings"
    notes: list[str]
    config_dirs: list[Path]
    fingerprint: Fingerprint
    command: str
    """The command that repeats this sweep, without its secrets."""
    working_folder: Path
    commit: str
    repositories: dict[str, str]
    """The commit of the working folder's and of each config folder's, by its folder."""
    omitted_defaults: dict[str, dict[str, Any]]
    night: int | None = None
    """Its number, if the sweep is a night's."""


def make_plan(
    arguments: Sequence[str],
    config_dirs: Iterable[Path | str] = (),
    on_settings: Callable[["Settings", list[Path], list[str]], None] = lambda *_: None,
) -> Plan:
    """Read overrides such as `degree=8,16`. Bad input raises `InputError`.

    `on_settings` is called before the slow part, so that a caller can prepare meanwhile. It also
    gets the config folders, and the modules of the tasks that are known so far.
    """
    return plan_in(Catalog(config_dirs), arguments, on_settings)


def plan_in(
    catalog: Catalog,
    arguments: Sequence[str],
    on_settings: Callable[["Settings", list[Path], list[str]], None] = lambda *_: None,
) -> Plan:
    words, zips = overrides.without_zips(arguments)
    axes = overrides.parse(words, catalog)
    check_zips(zips, axes)
    spelling.check_names(axes, catalog, catalog.root()["task"])
    from harness.sweep.config import settings

    chosen, axes = settings.split(axes, catalog)
    tasks = axes.get("task", [] if "suite" in axes else [chosen.task])
    modules = [catalog.option("task", str(name)).target.rpartition(".")[0] for name in tasks]
    on_settings(chosen, catalog.config_dirs, modules)
    from harness.sweep.config import grid

    with forks_end_here():
        cells, notes = grid.expand(axes, catalog, chosen, zips)
    flags = [word for folder in catalog.config_dirs for word in ("--config-dir", str(folder))]
    return Plan(
        cells=cells,
        settings=chosen,
        notes=notes,
        config_dirs=catalog.config_dirs,
        fingerprint=Fingerprint.of(cells, catalog.config_dirs),
        command=shlex.join(["carleman", "sweep", *flags, *map(redact_argument, arguments)]),
        working_folder=Path.cwd(),
        commit=provenance.commit(),
        repositories=provenance.repositories([Path.cwd(), *catalog.config_dirs]),
        omitted_defaults=catalog.omitted_defaults(),
    )
