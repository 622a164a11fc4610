"""Hashes of all that decides a cell's numbers apart from its keys: source, plug-ins and data."""

import contextlib
import functools
import hashlib
import importlib.resources
import modulefinder
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from harness.sweep.cell import Cell, Choice, DataFile

_PACKAGES = {"harness": "", "harness.tasks": "tasks/", "harness.conf": "conf/"}


@dataclass(frozen=True)
class Fingerprint:
    hashes: dict[str, str]
    """By a description that reads well in a message, such as `the plug-in bump.py`."""
    plugins: dict[str, Path]
    """The user's Python files that the cells need, by their path within a config folder."""
    data: list[DataFile]

    @classmethod
    def of(cls, cells: Iterable[Cell], config_dirs: list[Path]) -> "Fingerprint":
        options, data = {}, {}
        for part in (part for cell in cells for part in cell.task.walk()):
            if isinstance(part, Choice):
                options[part.group, part.option] = part.target
            else:
                data[f"the data file {part.path}"] = part
        targets = {f"the _target_ of {group} '{name}'": at for (group, name), at in options.items()}
        plugins = _plugin_files(set(targets.values()), config_dirs)
        own = _files_elsewhere(set(targets.values()), plugins) | plugins
        source = [file for name, file in package_files().items() if name.endswith(".py")]
        hashes = {
            "the harness's source": _digest(source),
            **{f"the plug-in {name}": _digest([file]) for name, file in own.items()},
            **{name: file.sha256 for name, file in data.items()},
            **targets,
        }
        return cls(hashes, plugins, list(data.values()))


@functools.cache
def package_files() -> dict[str, Path]:
    """The harness's files by their path in a wheel, wherever this installation keeps them."""
    files = {}
    for package, prefix in _PACKAGES.items():
        root = Path(str(importlib.resources.files(package)))
        for file in (*root.rglob("*.py"), *root.rglob("*.yaml")):
            files[prefix + file.relative_to(root).as_posix()] = file
    return dict(sorted(files.items()))


def _plugin_files(targets: set[str], config_dirs: list[Path]) -> dict[str, Path]:
    """The modules of the targets and all that they import from the config folders, even lazily."""
    finder = modulefinder.ModuleFinder([str(folder) for folder in config_dirs])
    files = set()
    for name in sorted({target.rpartition(".")[0] for target in targets} if config_dirs else ()):
        if name.partition(".")[0] != "harness":
            # The finder raises AttributeError on a package without `__init__.py`.
            with contextlib.suppress(ImportError, AttributeError, SyntaxError):
                finder.import_hook(name)
    for name, module in (*finder.modules.items(), *sys.modules.copy().items()):
        file = getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and name.partition(".")[0] != "harness":
            files.add((name.replace(".", "/"), Path(file)))
    return {
        relative: file
        for stem, file in sorted(files)
        for relative in (f"{stem}.py", f"{stem}/__init__.py")
        if any(file == folder / relative for folder in config_dirs)
    }


def _files_elsewhere(targets: set[str], known: dict[str, Path]) -> dict[str, Path]:
    """The modules of targets that Python finds by itself, and what they import from beside them.

    An installed package counts by that one module, or the search would cover every library.
    """
    files = {}
    for target in sorted(targets):
        name = target.rpartition(".")[0]
        file = getattr(sys.modules.get(name), "__file__", None)
        if not file or name.partition(".")[0] == "harness" or Path(file) in known.values():
            continue
        root = Path(file).parents[name.count(".") + (Path(file).stem == "__init__")]
        files[Path(file).relative_to(root).as_posix()] = Path(file)
        if root.name not in ("site-packages", "dist-packages"):
            files |= _plugin_files({target}, [root])
    return files


def _digest(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        digest.update(hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
