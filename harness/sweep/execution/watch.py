"""What a cell's process imports and reads, as Python's audit events tell it.

A file is hashed when it is opened, so an edit while the cell runs is not taken for what it used.
Python does not tell of what a library opens in C, nor of what another process does.
"""

import contextlib
import functools
import importlib.util
import os
import re
import sys
import sysconfig
import time
from collections.abc import Iterable
from importlib import metadata
from pathlib import Path
from typing import Any

from harness.sweep.fingerprint import package_folders
from harness.sweep.inputs import Input, file_digest, release_of

_EVENTS = frozenset(("open", "os.rename", "ctypes.dlopen", "sqlite3.connect"))
_WRITING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_OF_THE_SYSTEM = ("/proc", "/sys", "/dev", "/run", "/usr/share/zoneinfo")
_INSTALLED = re.compile(r"(.*/(?:site|dist)-packages)/([^/]+)")
_TOP_LEVEL = re.compile(r"^[^/,]+", re.MULTILINE)


class Watch:
    def __init__(self, shipped: Iterable[Path]) -> None:
        """Begin to listen. What lies in the `shipped` folders, the driver has hashed already."""
        self._own = _prefixes(*package_folders().values(), *shipped)
        self._ignored = self._own + _prefixes(*_OF_THE_SYSTEM, *_standard_library())
        self.is_on = True
        self._started = time.time()
        self._seen: set[str] = set()
        self._modules: set[str] = set()
        self._files: dict[str, str | None] = {}
        """The digest of each file that has not been reported; None for one that was written."""
        self._installed: dict[tuple[str, str], list[str]] = {}
        """Likewise the files of installed packages, by their folder and top-level name."""
        self._packages: set[str] = set()

        def listen(event: str, arguments: tuple[Any, ...]) -> None:  # a bound method is slower
            if event in _EVENTS and self.is_on:
                with contextlib.suppress(OSError, TypeError, ValueError):
                    self._hear(event, arguments)

        sys.addaudithook(listen)

    def begin_cell(self) -> None:
        self._started = time.time()

    def pass_over(self, file: Path) -> None:
        """For a data file, which is part of the cell's identity."""
        self._seen.add(os.path.abspath(file))

    def report(self) -> list[Input]:
        """What this process has used since its last report."""
        modules = self._new_modules()
        for path in modules:
            with contextlib.suppress(OSError):
                self._read(path)
        used = self._new_packages()
        files, self._files = self._files, {}
        for path, digest in files.items():
            if os.path.exists(path):  # else it was a temporary one
                used.append(Input(digest, path, modules.get(path, "")))
        return used

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        path = os.path.abspath(os.fsdecode(arguments[1 if event == "os.rename" else 0]))
        is_written = event == "os.rename" or (event == "open" and arguments[2] & _WRITING)
        if "/__pycache__/" in path:
            if not is_written:
                self._read(importlib.util.source_from_cache(path))
        elif not is_written:
            self._read(path)
        elif not path.startswith(self._ignored):
            self._seen.add(path)
            self._files[path] = None

    def _read(self, path: str) -> None:
        if path in self._seen or path.startswith(self._own):
            return
        if installed := _INSTALLED.match(path):
            self._seen.add(path)
            self._installed.setdefault((installed[1], installed[2]), []).append(path)
        elif not path.startswith(self._ignored) and os.path.isfile(path):
            self._seen.add(path)  # first, since hashing opens it again
            is_made_by_the_cell = self._started < os.path.getmtime(path) < time.time() + 1
            is_output = is_made_by_the_cell and not path.endswith(".py")
            self._files[path] = None if is_output else file_digest(Path(path))

    def _new_modules(self) -> dict[str, str]:
        """Their names, by their files."""
        found = {}
        for name in sorted(sys.modules.copy().keys() - self._modules):
            self._modules.add(name)
            file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
            if isinstance(file, str) and _is_named_after(file, name):
                found[os.path.abspath(file)] = name
        return found

    def _new_packages(self) -> list[Input]:
        """A file among the installed packages that belongs to none of them counts as a file."""
        used = []
        installed, self._installed = self._installed, {}
        for (folder, top), paths in installed.items():
            if top.startswith("_") or top.endswith("-info"):  # an installer's hooks and metadata
                continue
            owners = _owners(folder).get(top, {})
            used += [
                Input(release_of(distribution), package=name)
                for name, distribution in owners.items()
                if name not in self._packages
            ]
            self._packages |= owners.keys()
            for path in () if owners else filter(os.path.isfile, paths):
                self._files[path] = file_digest(Path(path))
        return used


def _prefixes(*folders: Path | str) -> tuple[str, ...]:
    return tuple(os.path.join(folder, "") for folder in folders)


def _standard_library() -> list[str]:
    """Its Python files and its compiled modules. Installed packages may lie within."""
    shared = sysconfig.get_config_var("DESTSHARED")
    return [os.path.dirname(os.__file__), *([shared] if shared else [])]


def _is_named_after(file: str, module: str) -> bool:
    """Whether importing that name would look for this file. An alias, or `__main__`, would not."""
    place = Path(file).parent if Path(file).stem == "__init__" else Path(file)
    names = module.split(".")
    return [*place.parts[-len(names) : -1], place.name.partition(".")[0]] == names


@functools.cache
def _owners(folder: str) -> dict[str, dict[str, metadata.Distribution]]:
    """By each top-level name in a folder of installed packages, those that put files there.

    `metadata.packages_distributions` would take ten times as long.
    """
    owners: dict[str, dict[str, metadata.Distribution]] = {}
    for info in Path(folder).glob("*.dist-info"):
        distribution = metadata.Distribution.at(info)
        name = info.name.partition("-")[0].lower().replace("_", "-")
        for top in set(_TOP_LEVEL.findall(distribution.read_text("RECORD") or "")):
            owners.setdefault(top, {})[name] = distribution
    return owners
