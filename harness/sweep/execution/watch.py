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
from urllib.parse import unquote, urlsplit

from harness.sweep.fingerprint import package_folders
from harness.sweep.inputs import Input, file_digest, kind_of, listing_digest, release_of

_LISTINGS = ("os.listdir", "os.scandir")
_EVENTS = frozenset(("open", "os.rename", "ctypes.dlopen", "sqlite3.connect", *_LISTINGS))
_CHANGING = os.O_WRONLY | os.O_TRUNC | os.O_APPEND | os.O_EXCL
_OF_THE_SYSTEM = ("/proc", "/sys", "/run/secrets", "/usr/share/zoneinfo")
_OF_INSTALLERS = re.compile(r"__editable__.*|_virtualenv\.py|_distutils_hack|.*-info")
_CLOCKS_DIFFER = 1.0
"""Seconds. A file from further in the future was not made by the cell."""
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
        self._written: set[str] = set()
        self._listed: dict[str, set[str]] = {}
        """By each folder that was listed, the kinds of entries that were then read from it."""
        self._unreported_lists: set[str] = set()
        self._modules: set[str] = set()
        self._files: dict[str, str | None] = {}
        """The digest of each file that has not been reported; None if it is also written."""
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
        return used + self._new_lists()

    def _hear(self, event: str, arguments: tuple[Any, ...]) -> None:
        given = os.fsdecode(arguments[1] if event == "os.rename" else arguments[0] or ".")
        if event == "sqlite3.connect" and given.startswith("file:"):
            given = unquote(urlsplit(given).path)
        path = os.path.abspath(given)
        if event in _LISTINGS:
            caller = sys._getframe(2).f_code.co_filename
            if "importlib" not in caller:  # which lists every folder on the search path
                self._listed.setdefault(path, set())
            return
        flags = {"open": arguments[-1], "os.rename": os.O_WRONLY}.get(event, os.O_RDONLY)
        if "/__pycache__/" in path:
            if not flags & _CHANGING:
                self._read(importlib.util.source_from_cache(path))
            return
        if flags & _CHANGING and not path.startswith(self._ignored):
            self._write(path)
        if not flags & os.O_WRONLY:
            self._read(path)

    def _write(self, path: str) -> None:
        if path in self._seen and path not in self._written:
            self._files[path] = None
        self._written.add(path)

    def _read(self, path: str) -> None:
        if path in self._seen or path.startswith(self._own):
            return
        installed = _INSTALLED.match(path)
        if installed:
            self._seen.add(path)
            self._installed.setdefault((installed[1], installed[2]), []).append(path)
        elif not path.startswith(self._ignored) and os.path.isfile(path):
            self._seen.add(path)  # first, since hashing opens it again
            is_fresh = self._started < os.path.getmtime(path) < time.time() + _CLOCKS_DIFFER
            is_output = path in self._written or (is_fresh and not path.endswith(".py"))
            self._files[path] = None if is_output else file_digest(Path(path))
            if not (is_output or path.endswith(".py")):
                self._note_kind(Path(path))

    def _note_kind(self, file: Path) -> None:
        """In each folder above it that was listed. New folders in the working one are results."""
        for entry in (file, *file.parents) if self._listed else ():
            if entry != file and entry.parent == Path.cwd():
                return
            kinds = self._listed.get(str(entry.parent))
            kind = kind_of(entry.name, is_folder=entry != file)
            if kinds is not None and kind not in kinds:
                kinds.add(kind)
                self._unreported_lists.add(str(entry.parent))

    def _new_lists(self) -> list[Input]:
        lists = []
        folders, self._unreported_lists = self._unreported_lists, set()
        written_in = {os.path.dirname(path) for path in self._written} if folders else set()
        for folder in filter(os.path.isdir, sorted(folders)):
            kinds = " ".join(sorted(self._listed[folder]))
            digest = None if folder in written_in else listing_digest(Path(folder), kinds)
            lists.append(Input(digest, folder, kinds=kinds))
        return lists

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
            if _OF_INSTALLERS.fullmatch(top):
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
