"""Taking a results folder for one command: locked, checked against the plan, and registered."""

import contextlib
import datetime
import uuid
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import yaml

from harness.sweep import inputs, provenance
from harness.sweep.cell import locate
from harness.sweep.declaration import declaration_of
from harness.sweep.errors import InputError
from harness.sweep.folder.files import CONFIG, FORMAT, MANIFEST, SUPERSEDED, VERDICT, Folder
from harness.sweep.folder.locks import held
from harness.sweep.folder.record import Record
from harness.sweep.plan import Plan
from harness.sweep.redaction import redact_uri
from harness.sweep.resuming.extension import Extension, extension_of

_SETTING_ASIDE = ".setting-aside"
_MOST_NAMED = 5


def locked(folder: Folder) -> contextlib.AbstractContextManager[None]:
    busy = f"another sweep is writing to {folder.path}; wait for it, or choose another out"
    return held(folder.path / ".lock", 0, busy, f"cannot write to out={folder.path}")


def check(folder: Folder, plan: Plan) -> list[str]:
    """Refuse to mix numbers from different code or data, or to overwrite what is not ours.

    Return notes on what could not be checked.
    """
    if (folder.path / _SETTING_ASIDE).exists():
        return []
    manifest = folder.manifest()
    if manifest is None:
        held_names = folder.contents()
        if held_names:
            raise _refusal(folder, f"{folder.path} holds {', '.join(held_names)}, but no sweep")
        return []
    if (folder.path / VERDICT).exists():  # adding to it could change a pinned baseline
        raise _refusal(folder, f"{folder.path} holds a night that has been judged")
    hashes, stored = plan.fingerprint.hashes, manifest["hashes"]
    changed = [name for name, now in hashes.items() if stored.get(name, now) != now]
    used, unseen = inputs.changed_and_unseen(inputs_of(folder, manifest))
    changed = [*dict.fromkeys([*changed, *used])]
    # Mending the code that made every cell fail mixes nothing.
    if changed and not all(record.failed for record in folder.records()):
        raise _refusal(folder, f"{_listed(changed)} changed since {folder.path} was computed")
    if unseen:
        return [f"The stored cells used {_listed(unseen)}, which cannot be checked from here."]
    return []


def inputs_of(folder: Folder, manifest: dict[str, Any]) -> dict[str, inputs.Input]:
    """A command that was cut short left its inputs in its cells' records alone."""
    is_settled = manifest.get("inputs_of") == len(manifest["invocations"])
    return inputs.stored(manifest, *([] if is_settled else map(vars, folder.records())))


def settle(folder: Folder, used: dict[str, inputs.Input]) -> None:
    """Put the inputs into the manifest, with the repositories that the imported ones lie in."""
    manifest = folder.manifest() or {}
    last = manifest["invocations"][-1]
    modules = (
        Path(each.path) for each in used.values() if each.path.endswith(".py") and not each.host
    )
    known = last["repositories"]
    unknown = (path for path in modules if str(provenance.repository_of(path)) not in known)
    known |= provenance.repositories(unknown)
    manifest |= {"inputs": inputs.to_json(used), "inputs_of": len(manifest["invocations"])}
    folder.write_json(MANIFEST, manifest)


def _listed(names: list[str]) -> str:
    if len(names) > _MOST_NAMED:
        return f"{', '.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED:,} more"
    return " and ".join(names)


def _refusal(folder: Folder, problem: str) -> InputError:
    return InputError(
        f"{problem}. Add --fresh to compute afresh (what is there moves to "
        f"{folder.path.name}/superseded/), or choose another out"
    )


def register(folder: Folder, plan: Plan, fresh: bool) -> tuple[dict[str, Any], Extension]:
    """Add the plan's cells and this command to the manifest. Return it, and what the cells are."""
    now = datetime.datetime.now(datetime.UTC)
    superseded: list[str] = []
    if fresh or (folder.path / _SETTING_ASIDE).exists():
        superseded = _set_aside(folder, now)
    give_way(folder)  # the last command may have been killed before it could
    extension = extension_of(plan.cells, folder)
    plan = replace(plan, cells=extension.cells)
    manifest = folder.manifest() or {
        "id": uuid.uuid4().hex,
        "supersedes": superseded,
        "hashes": {},
        "invocations": [],
        "cells": [],
    }
    if manifest["invocations"]:
        manifest["inputs"] = inputs.to_json(inputs_of(folder, manifest))
    else:
        folder.start_list_of_drawings()
    if plan.night:
        manifest["night"] = plan.night
    planned = dict.fromkeys(cell.id for cell in plan.cells)
    manifest["cells"] = [cell for cell in manifest["cells"] if cell not in planned] + [*planned]
    if extension.replaces:
        manifest["extending"] = extension.replaces
    manifest["hashes"] |= plan.fingerprint.hashes
    targets = {cell.task.option: cell.task.target for cell in plan.cells}
    declared = {name: declaration_of(locate(target)).to_json() for name, target in targets.items()}
    manifest["tasks"] = manifest.get("tasks", {}) | declared
    manifest["defaults"] = manifest.get("defaults", {}) | plan.omitted_defaults
    manifest["invocations"].append(
        {
            "command": plan.command,
            "folder": str(plan.working_folder),
            "started": now.isoformat(timespec="seconds"),
            "commit": plan.commit,
            "repositories": plan.repositories,
            "host": provenance.host(),
            "processor": provenance.processor(),
            "versions": provenance.versions(),
        }
    )
    folder.write_json(MANIFEST, manifest)
    with folder.replacing(CONFIG, "w") as file:
        dump_config(plan, folder.path, file)
    return manifest, extension


def give_way(folder: Folder) -> list[str]:
    """Set aside the cells whose extensions are finished, and return their ids.

    One stays if it has an answer that its extension lacks, as when a higher degree needs a rougher
    method.
    """
    manifest = folder.manifest() or {}
    if "extending" not in manifest:
        return []
    successors: dict[str, str] = {}
    for cell, replaced in manifest.pop("extending").items():
        record = folder.record(cell)
        if record and not record.failed:
            known = _ok_steps(record)
            successors |= {old: cell for old in replaced if _ok_steps(folder.record(old)) <= known}
    place = folder.path / SUPERSEDED / _stamp(datetime.datetime.now(datetime.UTC))
    _move(folder, [name for cell in successors for name in folder.files_of(cell)], place)
    manifest["cells"] = [cell for cell in manifest["cells"] if cell not in successors]
    manifest["extended"] = manifest.get("extended", {}) | successors
    folder.write_json(MANIFEST, manifest)
    return [*successors]


def _ok_steps(record: Record | None) -> set[Any]:
    """It is empty where a word such as `auto` gave the steps: another search visits other ones."""
    if record is None or isinstance(record.keys.get(record.step or ""), str):
        return set()
    return {row.get(record.step or "") for row in record.rows() if row["status"] == "ok"}


def _stamp(now: datetime.datetime) -> str:
    return now.strftime("%Y-%m-%d_%H-%M-%S.%f")


def _move(folder: Folder, names: list[str], place: Path) -> None:
    for name in names:
        (place / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).rename(place / name)


def _set_aside(folder: Folder, now: datetime.datetime) -> list[str]:
    """Move the folder's sweep away, and return its id with those of its forerunners.

    A kill midway is finished next time.
    """
    ids = []
    with contextlib.suppress(InputError):
        manifest = folder.manifest()
        ids = [manifest["id"], *manifest["supersedes"]] if manifest else []
    marker = folder.path / _SETTING_ASIDE
    if not marker.exists():
        folder.write(_SETTING_ASIDE, _stamp(now).encode())
    _move(folder, folder.contents(), folder.path / SUPERSEDED / marker.read_text())
    marker.unlink()
    return ids


def _without_password(settings: dict[str, Any]) -> dict[str, Any]:
    addresses = settings.keys() & {"uri", "address"}
    return settings | {key: redact_uri(settings[key]) for key in addresses}


def dump_config(plan: Plan, out: Path | None, file: IO[str]) -> None:
    """The resolved settings and every key of each cell, as YAML."""
    settings = plan.settings
    cluster = {"name": settings.cluster_name, **settings.cluster.model_dump(mode="json")}
    config = {
        "format": FORMAT,
        "command": plan.command,
        "out": out and str(out),
        "timeout": settings.timeout,
        "cluster": _without_password(cluster),
        "tracking": _without_password(settings.tracking.model_dump()),
        "cells": [{"cell": cell.id, "task": cell.task.option, **cell.keys} for cell in plan.cells],
    }
    dumper = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    yaml.dump(config, file, dumper, sort_keys=False, allow_unicode=True, width=1000)
