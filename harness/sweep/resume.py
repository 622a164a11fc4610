"""Taking a results folder for one command: locked, checked against the plan, and registered."""

import contextlib
import datetime
import uuid
from pathlib import Path
from typing import Any

import yaml

from harness.sweep import provenance
from harness.sweep.cell import locate, shown
from harness.sweep.declaration import declaration_of
from harness.sweep.errors import InputError
from harness.sweep.folder.files import CONFIG, CONTENTS, FORMAT, MANIFEST, VERDICT, Folder
from harness.sweep.folder.locks import held
from harness.sweep.plan import Plan

_SETTING_ASIDE = ".setting-aside"


def locked(folder: Folder) -> contextlib.AbstractContextManager[None]:
    busy = f"another sweep is writing to {folder.path}; wait for it, or choose another out"
    return held(folder.path / ".lock", 0, busy, f"cannot write to out={folder.path}")


def check(folder: Folder, plan: Plan) -> None:
    """Refuse to mix numbers from different code or data, or to overwrite what is not ours."""
    if (folder.path / _SETTING_ASIDE).exists():
        return
    manifest = folder.manifest()
    if manifest is None:
        changed = [name for name in CONTENTS if (folder.path / name).exists()]
        problem = f"{folder.path} holds {', '.join(changed)}, but no sweep"
    elif (folder.path / VERDICT).exists():  # adding to it could change a pinned baseline
        changed, problem = [VERDICT], f"{folder.path} holds a night that has been judged"
    else:
        hashes, stored = plan.fingerprint.hashes, manifest["hashes"]
        changed = [name for name, now in hashes.items() if stored.get(name, now) != now]
        problem = f"{' and '.join(changed)} changed since {folder.path} was computed"
        if changed and all(record.failed for record in folder.records()):
            return  # mending the code that made every cell fail mixes nothing
    if changed:
        raise InputError(
            f"{problem}. Add --fresh to compute afresh (what is there moves to "
            f"{folder.path.name}/superseded/), or choose another out"
        )


def register(folder: Folder, plan: Plan, fresh: bool) -> dict[str, Any]:
    """Add the plan's cells and this command to the manifest, and return it."""
    now = datetime.datetime.now(datetime.UTC)
    superseded: list[str] = []
    if fresh or (folder.path / _SETTING_ASIDE).exists():
        superseded = _set_aside(folder, now)
    manifest = folder.manifest() or {
        "id": uuid.uuid4().hex,
        "supersedes": superseded,
        "hashes": {},
        "invocations": [],
        "cells": [],
    }
    planned = dict.fromkeys(cell.id for cell in plan.cells)
    manifest["cells"] = [cell for cell in manifest["cells"] if cell not in planned] + [*planned]
    manifest["hashes"] |= plan.fingerprint.hashes
    targets = {cell.task.option: cell.task.target for cell in plan.cells}
    declared = {name: declaration_of(locate(target)).to_json() for name, target in targets.items()}
    manifest["tasks"] = manifest.get("tasks", {}) | declared
    manifest["defaults"] = manifest.get("defaults", {}) | plan.omitted_defaults
    manifest["invocations"].append(
        {
            "command": plan.command,
            "folder": str(Path.cwd()),
            "started": now.isoformat(timespec="seconds"),
            "commit": plan.commit,
            "host": provenance.host(),
            "versions": provenance.versions(),
        }
    )
    folder.write_json(MANIFEST, manifest)
    _write_config(folder, plan)
    return manifest


def _set_aside(folder: Folder, now: datetime.datetime) -> list[str]:
    """Move the folder's sweep away, and return its id. A kill midway is finished next time."""
    ids = []
    with contextlib.suppress(InputError):
        ids = [manifest["id"]] if (manifest := folder.manifest()) else []
    marker = folder.path / _SETTING_ASIDE
    if not marker.exists():
        folder.write(_SETTING_ASIDE, now.strftime("%Y-%m-%d_%H-%M-%S.%f").encode())
    place = folder.path / "superseded" / marker.read_text()
    for name in CONTENTS:
        if (folder.path / name).exists():
            place.mkdir(parents=True, exist_ok=True)
            (folder.path / name).rename(place / name)
    marker.unlink()
    return ids


def _write_config(folder: Folder, plan: Plan) -> None:
    settings = plan.settings
    config = {
        "format": FORMAT,
        "command": plan.command,
        "out": str(folder.path),
        "timeout": settings.timeout,
        "cluster": shown(
            {"name": settings.cluster_name, **settings.cluster.model_dump(mode="json")}
        ),
        "tracking": shown(settings.tracking.model_dump()),
        "cells": [{"cell": cell.id, "task": cell.task.option, **cell.keys} for cell in plan.cells],
    }
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    with folder.replacing(CONFIG, "w") as file:
        yaml.dump(config, file, dumper, sort_keys=False, allow_unicode=True, width=1000)
