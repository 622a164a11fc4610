"""The modules, packages and files that the cells really used, and whether they have changed.

A cell's process reports them (`execution/watch.py`). Each goes into the record of the first cell
that is stored after it, so that no kill parts a result from its inputs, and at the end into
`sweep.json`.
"""

import contextlib
import hashlib
import importlib.util
from collections.abc import Iterable, Mapping
from importlib import metadata
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any, NamedTuple

from harness.sweep import provenance
from harness.sweep.fingerprint import digest_of

_MOST_HASHED_BYTES = 256 * 10**6
"""A larger file is known by its size and time, since every worker would read it whole."""


class Input(NamedTuple):
    digest: str | None
    """A file's hash, or a package's version. None for a file that the cells also write, until the
    sweep ends."""
    path: str = ""
    module: str = ""
    """The name under which the file was imported, if it was."""
    package: str = ""
    kinds: str = ""
    """For a folder that was listed, what was then read from it, such as `*.csv */`."""
    relative: str = ""
    """Its path from the working folder, if it lies within."""
    host: str = ""
    """The node that has it, if the driver has no such thing or another one."""

    @property
    def name(self) -> str:
        """As it reads in a message. A plug-in has the same name in `Fingerprint`."""
        if self.package:
            what = f"the package {self.package}"
        elif self.module:
            depth = self.module.count(".") + 1 + (Path(self.path).stem == "__init__")
            what = f"the plug-in {'/'.join(Path(self.path).parts[-depth:])}"
        elif self.kinds:
            what = f"the list of {self.kinds} in {self.relative or self.path}"
        else:
            what = f"the file {self.relative or self.path}"
        return f"{what} on {self.host}" if self.host else what

    def digest_here(self) -> str | None:
        """That of what a cell would use in its place now; None if there is no such thing here."""
        with contextlib.suppress(OSError, metadata.PackageNotFoundError):
            if self.package:
                return release_of(metadata.distribution(self.package))
            places = (_origin(self.module), self.relative, self.path)
            for place in filter(None, places):
                if self.kinds and Path(place).is_dir():
                    return listing_digest(Path(place), self.kinds)
                if Path(place).is_file():
                    return file_digest(Path(place))
        return None

    def to_json(self) -> dict[str, Any]:
        return {"digest": self.digest} | {k: v for k, v in self._asdict().items() if v}


class Ledger:
    """The driver's list of a folder's inputs."""

    def __init__(self, known: Mapping[str, Input]) -> None:
        self.known = dict(known)
        self._unstored: dict[str, Input] = {}

    def enter(self, reported: Iterable[Input], host: str) -> list[str]:
        """Take in what a process on `host` used. Give the names of those that it found changed."""
        changed = []
        for used in reported:
            used = _placed(used, host)
            earlier = self.known.get(used.name)
            if earlier is None or (used.digest is None and earlier.digest is not None):
                self.known[used.name] = self._unstored[used.name] = used
            elif earlier.digest not in (None, used.digest):
                changed.append(used.name)
        return changed

    def at_the_end(self) -> dict[str, Input]:
        """A file that the cells both read and write must stay as they left it."""
        return {
            name: used._replace(digest=used.digest or used.digest_here())
            for name, used in self.known.items()
        }

    def for_next_record(self) -> dict[str, Any]:
        unstored, self._unstored = self._unstored, {}
        return to_json(unstored)


def stored(*holders: Mapping[str, Any]) -> dict[str, Input]:
    """The `inputs` of a manifest and of records. A file that any of them saw written stays so."""
    found: dict[str, Input] = {}
    for holder in holders:
        for name, fields in holder.get("inputs", {}).items():
            used = Input(**{key: fields[key] for key in Input._fields if key in fields})
            if name not in found or used.digest is None:
                found[name] = used
    return found


def to_json(inputs: Mapping[str, Input]) -> dict[str, Any]:
    return {name: used.to_json() for name, used in inputs.items()}


def changed_and_unseen(inputs: Mapping[str, Input]) -> tuple[list[str], list[str]]:
    """The names of those that are no longer the same, and of those that are not to be found."""
    changed, unseen = [], []
    for name, used in inputs.items():
        if used.digest is None:
            continue
        now = None if used.host else used.digest_here()
        # Code may have a fallback for a module that is gone. A file may have been a temporary one.
        if now is None and (used.host or not (used.module or used.package)):
            unseen.append(name)
        elif now != used.digest:
            changed.append(f"{name} ({used.digest} → {now or 'none'})" if used.package else name)
    return changed, unseen


def file_digest(file: Path) -> str:
    status = file.stat()
    if status.st_size > _MOST_HASHED_BYTES:
        return hashlib.sha256(f"{status.st_size} {status.st_mtime_ns}".encode()).hexdigest()
    return digest_of([file])


def kind_of(name: str, is_folder: bool) -> str:
    return "*/" if is_folder else "*" + "".join(Path(name).suffix.split())


def listing_digest(folder: Path, kinds: str) -> str:
    """Other kinds of entries, such as a sweep's own results, may come and go."""
    entries = (each for each in folder.iterdir() if not each.name.startswith((".", "__pycache__")))
    names = (each.name for each in entries if kind_of(each.name, each.is_dir()) in kinds.split())
    return hashlib.sha256(repr(sorted(names)).encode()).hexdigest()


def release_of(distribution: metadata.Distribution) -> str:
    """Its version. One that came from a folder or a URL may change under the same version."""
    if distribution.read_text("direct_url.json") is None:
        return distribution.version
    files = (distribution.read_text("RECORD") or "").splitlines()
    listed = "\n".join(sorted(line for line in files if ".dist-info/" not in line))
    return f"{distribution.version}+{hashlib.sha256(listed.encode()).hexdigest()[:8]}"


def _placed(used: Input, host: str) -> Input:
    if used.path and Path(used.path).is_relative_to(Path.cwd()):
        used = used._replace(relative=str(Path(used.path).relative_to(Path.cwd())))
    if used.module and _origin(used.module) != used.path:  # the cell has a search path of its own
        used = used._replace(module="")
    is_seen_here = host == provenance.host() or used.digest in (None, used.digest_here())
    return used if is_seen_here else used._replace(host=host)


def _origin(module: str) -> str | None:
    """The file from which a module would be imported now. Nothing is imported to find it."""
    top, *inner = module.split(".")
    try:
        spec = importlib.util.find_spec(top) if top else None
    except (ImportError, ValueError):
        return None
    for part in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, [*folders]) if folders else None
    return spec.origin if spec else None
