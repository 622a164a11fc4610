"""What a node is told once: what a cell may use, and where its plug-ins and data lie."""

import functools
import importlib.util
from dataclasses import dataclass
from pathlib import Path

from harness.sweep.cell import DataFile


@dataclass(frozen=True)
class Limits:
    """What one cell may use."""

    cpus: int
    memory: int | None


@dataclass(frozen=True)
class Site:
    """Where a node finds the user's plug-ins and data: in place, or in a shipped package."""

    config_dirs: tuple[Path, ...] = ()
    package: str | None = None
    working_folder: Path | None = None
    """The command's. Cells run in it on every node that has it."""

    def plugin_folders(self) -> tuple[Path, ...]:
        return (self._package_folder() / "plugins",) if self.package else self.config_dirs

    def shipped_folders(self) -> tuple[Path, ...]:
        return (self._package_folder(),) if self.package else ()

    def find(self, file: DataFile) -> Path:
        if self.package:
            return self._package_folder() / shipped_name(file)
        if _sha256(file.path, file.path.stat().st_mtime_ns) != file.sha256:
            raise ValueError(f"{file.path} changed while the sweep was running")
        return file.path

    def _package_folder(self) -> Path:
        found = importlib.util.find_spec(str(self.package))
        if found is None or found.origin is None:
            raise ImportError("the plug-ins and data files did not reach this node")
        return Path(found.origin).parent


@functools.cache
def _sha256(path: Path, modified: int) -> str:
    return DataFile.at(path).sha256


def shipped_name(file: DataFile) -> str:
    return f"data/{file.sha256[:16]}/{file.path.name}"
