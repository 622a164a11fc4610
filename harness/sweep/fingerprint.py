"""Hashes of what is known to decide the numbers before any cell runs: source, plug-ins and data.

`inputs` adds what the cells then really import and read.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.resources
import importlib.util
import sys
from collections.abc import Iterable, Iterator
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
        source = [file for name, file in package_files().items() if name.endswith(".py")]
        hashes = {
            "the harness's source": digest_of(source),
            **{f"the plug-in {name}": digest_of([file]) for name, file in plugins.items()},
            **{name: file.sha256 for name, file in data.items()},
            **targets,
        }
        return cls(hashes, plugins, list(data.values()))


def package_folders() -> dict[str, Path]:
    """The harness's folders, by their path in a wheel."""
    return {at: Path(str(importlib.resources.files(name))) for name, at in _PACKAGES.items()}


@functools.cache
def package_files() -> dict[str, Path]:
    """The harness's files by their path in a wheel, wherever this installation keeps them."""
    files = {}
    for prefix, root in package_folders().items():
        for file in (*root.rglob("*.py"), *root.rglob("*.yaml")):
            files[prefix + file.relative_to(root).as_posix()] = file
    return dict(sorted(files.items()))


def digest_of(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for file in files:
        with file.open("rb") as content:
            digest.update(hashlib.file_digest(content, "sha256").digest())
    return digest.hexdigest()


def _plugin_files(targets: set[str], config_dirs: list[Path]) -> dict[str, Path]:
    """The modules of the targets and all that they import from the config folders, even lazily.

    Nodes are sent these. `modulefinder` would stop at a folder without `__init__.py`.
    """
    if not config_dirs:
        return {}
    waiting = {target.rpartition(".")[0] for target in targets} | _loaded_from(config_dirs)
    files: dict[str, Path] = {}
    seen = {"", "harness"}
    while waiting:
        module = waiting.pop()
        seen.add(module)
        if module.partition(".")[0] == "harness":
            continue
        named = {module.rpartition(".")[0]}
        found = _find(module, config_dirs)
        if found:
            relative, file = found
            files[relative] = file
            named.update(_imports(file, ".".join(Path(relative).parent.parts)))
        waiting |= named - seen
    return dict(sorted(files.items()))


def _find(module: str, config_dirs: list[Path]) -> tuple[str, Path] | None:
    stem = module.replace(".", "/")
    places = ((name, folder / name) for folder in config_dirs for name in _spellings(stem))
    return next(((name, file) for name, file in places if file.is_file()), None)


def _spellings(stem: str) -> tuple[str, str]:
    return f"{stem}/__init__.py", f"{stem}.py"


def _loaded_from(config_dirs: list[Path]) -> set[str]:
    """The modules that planning has imported from there, in whatever way."""
    loaded = set()
    for name, module in sys.modules.copy().items():
        file = getattr(module, "__dict__", {}).get("__file__")
        spellings = _spellings(name.replace(".", "/"))
        if file in [f"{folder}/{each}" for folder in config_dirs for each in spellings]:
            loaded.add(name)
    return loaded


def _imports(file: Path, package: str) -> Iterator[str]:
    """Every name in a file's import statements that may be a module's."""
    with contextlib.suppress(SyntaxError, ValueError):  # the cell that imports it will say so
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                with contextlib.suppress(ImportError):
                    name = "." * node.level + (node.module or "")
                    base = importlib.util.resolve_name(name, package)
                    yield from (f"{base}.{alias.name}" for alias in node.names)
