"""What the scheduler asks of a place that runs cells, and the one that needs no Ray."""

import functools
import importlib.util
from collections import deque
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol, Self

from harness.sweep.cell import Cell, DataFile
from harness.sweep.execution.supervisor import Report, Supervisor

Batch = list[Cell]


@dataclass(frozen=True)
class Limits:
    """What one cell may use."""

    cpus: int
    memory: int | None


@dataclass(frozen=True)
class Site:
    """Where a node finds the user's plug-ins and data: in place, or in a shipped package."""

    config_dirs: tuple[Path, ...] = ()
    cargo: str | None = None

    def plugin_folders(self) -> tuple[Path, ...]:
        return (self._cargo_folder() / "plugins",) if self.cargo else self.config_dirs

    def find(self, file: DataFile) -> Path:
        if self.cargo:
            return self._cargo_folder() / shipped_name(file)
        if _sha256(file.path, file.path.stat().st_mtime_ns) != file.sha256:
            raise ValueError(f"{file.path} changed while the sweep was running")
        return file.path

    def _cargo_folder(self) -> Path:
        package = importlib.util.find_spec(str(self.cargo))
        if package is None or package.origin is None:
            raise ImportError("the plug-ins and data files did not reach this node")
        return Path(package.origin).parent


@functools.cache
def _sha256(path: Path, modified: int) -> str:
    return DataFile.at(path).sha256


def shipped_name(file: DataFile) -> str:
    return f"data/{file.sha256[:16]}/{file.path.name}"


class Workers(Protocol):
    @property
    def slots(self) -> int:
        """How many cells can run at once."""

    @property
    def window(self) -> int:
        """How many batches may be in flight."""

    def submit(self, batch: Batch) -> None: ...

    def collect(self) -> list[tuple[Batch, Report | str]]:
        """Wait a little for batches to end. A batch that was lost comes with the cause."""


class InlineWorkers:
    slots = window = 1

    def __init__(self, site: Site, limits: Limits) -> None:
        self._supervisor = Supervisor(site, limits)
        self._waiting: deque[Batch] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._supervisor.stop()

    def submit(self, batch: Batch) -> None:
        self._waiting.append(batch)

    def collect(self) -> list[tuple[Batch, Report | str]]:
        batch = self._waiting.popleft()
        return [(batch, self._supervisor.run(batch))]
