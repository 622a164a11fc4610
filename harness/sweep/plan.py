"""A sweep's plan: everything that is known, and checked, before anything starts."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.sweep import provenance
from harness.sweep.cell import Cell
from harness.sweep.config import grid, overrides, settings
from harness.sweep.config.catalog import Catalog
from harness.sweep.fingerprint import Fingerprint
from harness.sweep.redaction import redact


@dataclass(frozen=True)
class Plan:
    cells: list[Cell]
    settings: settings.Settings
    notes: list[str]
    config_dirs: list[Path]
    fingerprint: Fingerprint
    command: str
    """The command that repeats this sweep, without its secrets."""
    commit: str


def make_plan(
    arguments: Sequence[str],
    config_dirs: Iterable[Path | str] = (),
    on_settings: Callable[[settings.Settings], None] = lambda _: None,
) -> Plan:
    """Read overrides such as `degree=8,16`. Bad input raises `InputError`.

    `on_settings` is called before the slow part, so that a caller can prepare meanwhile.
    """
    catalog = Catalog(config_dirs)
    chosen, axes = settings.split(overrides.parse(arguments, catalog), catalog)
    on_settings(chosen)
    cells, notes = grid.expand(axes, catalog, chosen)
    flags = [word for folder in catalog.config_dirs for word in ("--config-dir", str(folder))]
    return Plan(
        cells=cells,
        settings=chosen,
        notes=notes,
        config_dirs=catalog.config_dirs,
        fingerprint=Fingerprint.of(cells, catalog.config_dirs),
        command=shlex.join(["carleman", "sweep", *flags, *map(redact, arguments)]),
        commit=provenance.commit(),
    )
