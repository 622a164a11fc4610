"""Which series a night belongs to. Two suites may have one name, and a suite may move.

A suite is known by its path in its git clone, or from the SQLite store's folder, or else by its
whole path. A second suite of the same name gets a name such as `mine-3f9a61c2`. If it could also
be the first one, moved and edited or copied, the night exits 2 and asks for `--name`.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

from harness.regression.nights.series import Series
from harness.results.stored import open_sweep
from harness.sweep import provenance
from harness.sweep.config.catalog import PACKAGED
from harness.sweep.config.settings import Tracking
from harness.sweep.config.uris import sqlite_file
from harness.sweep.errors import InputError


def usual_name(suites: Iterable[Path | str], tasks: Iterable[str]) -> str:
    """Against the whole suite's baseline, a night of one task would lose the others' cells."""
    return "-".join(["+".join(Path(suite).stem for suite in suites) or "grid", *sorted(tasks)])


def describe_suite(files: Sequence[Path], uri: str) -> dict[str, Any]:
    """Its `files`, and an `identity` that outlasts edits, and most moves of its project."""
    files = [file.resolve() for file in files]
    places = "\n".join(_place(file, uri) for file in files)
    identity = hashlib.sha256(places.encode(errors="replace")).hexdigest()[:8]
    return {"identity": identity, "files": [*map(str, files)]}


def series_for(
    tracking: Tracking, name: str, suite: dict[str, Any], cells: Collection[str] | None
) -> Series:
    """That of this name, unless another suite has it. `cells` are None if no night is to run."""
    usual = Series(tracking, name)
    latest = next((night for night in reversed(usual.nights()) if night.suite), None)
    if latest is None or latest.suite["identity"] == suite["identity"]:
        return usual
    apart = Series(tracking, f"{name}-{suite['identity']}")
    if apart.nights():
        return apart
    if cells is None:
        return usual
    theirs = open_sweep(latest.run_id, tracking.uri).cells.keys()
    others = {*latest.suite["files"]} - {*suite["files"]}
    is_beside = any(Path(file).exists() for file in others)
    is_alike = theirs == {*cells}
    if is_alike and not is_beside:  # it has moved
        return usual
    is_from_afar = latest.host != provenance.host() and theirs.isdisjoint(cells)
    if is_from_afar or (is_beside and not is_alike):
        return apart
    raise InputError(
        f"the nights of '{name}' ran {', '.join(latest.suite['files'])}, which may be this suite "
        f"or another. Add --name {name} to go on with them, or another name for nights of its own"
    )


def _place(file: Path, uri: str) -> str:
    """Its path from the first of these that holds it: the package, a clone, the store's folder."""
    if file.is_relative_to(PACKAGED.resolve()):
        return f"packaged {file.name}"
    top = provenance.repository_of(file)
    remote = top and provenance.git(top, "remote", "get-url", "origin")
    if top and remote:
        owner_and_name = re.split("[/:]", remote.rstrip("/").removesuffix(".git"))[-2:]
        return f"{'/'.join(owner_and_name)} {file.relative_to(top)}"
    database = sqlite_file(uri)
    if database and file.is_relative_to(database.parent):
        return f"beside the store {file.relative_to(database.parent)}"
    return str(file)
