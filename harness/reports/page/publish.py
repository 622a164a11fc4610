"""From a results folder to its report: choosing cells, writing the files, and logging the page."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from harness.reports.page import build
from harness.results.stored import StoredCell, StoredSweep, existing_store, open_sweep, typed
from harness.sweep.config import overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.settings import store_uri
from harness.sweep.errors import InputError, nearest
from harness.sweep.folder.files import REPORT, Folder
from harness.sweep.folder.table import as_text
from harness.sweep.redaction import redact
from harness.sweep.tracking import store


def publish(
    out: str, arguments: Sequence[str], config_dirs: Iterable[str], suffixes: Iterable[str]
) -> list[str]:
    """Write the page, and each figure under the `suffixes`. Return what to tell the user."""
    if not Path(out).expanduser().exists():
        raise InputError(f"there is no results folder {out}")
    catalog = Catalog(config_dirs)
    axes = overrides.parse(arguments, catalog)
    uri, is_tracked = axes.pop("tracking.uri", [None])[0], axes.pop("tracking.enabled", [True])[0]
    sweep = open_sweep(out)
    parts = build.sections(sweep, _chosen(sweep, axes), catalog)
    folder = Folder(sweep.folder or out)
    runs = folder.runs() if sweep.manifest else {}
    conditions = [word for word in arguments if not word.startswith("tracking.")]
    page = build.render(sweep, parts, conditions, runs.get("parent"))
    lines = [f"Report:  {folder.path / REPORT}"]
    try:
        folder.write(REPORT, page.encode(errors="backslashreplace"))
        for part in parts:
            for picture in filter(None, [*part.pictures, *(each for _, each in part.maps)]):
                for suffix in suffixes:
                    folder.write(name := f"plots/{picture.name}.{suffix}", picture.files[suffix])
                    lines.append(f"Figure:  {folder.path / name}")
    except OSError as error:
        raise InputError(f"cannot write to {folder.path}: {error.strerror}") from None
    lines += [f"{part.task}: {note}" for part in parts for note in part.notes]
    if is_tracked and "parent" in runs:
        lines.append(_log(folder.path / REPORT, runs["parent"], runs["uri"], uri))
    return lines


def _chosen(sweep: StoredSweep, axes: overrides.Axes) -> list[StoredCell]:
    """A condition leaves out the cells that have another value for its key, or none."""
    cells = list(sweep.cells.values())
    if not cells:
        raise InputError(f"{sweep.source} has no rows yet")
    for key, values in axes.items():
        known = [{"task": cell.task, "cell": cell.id, **cell.keys} for cell in cells]
        if not (present := {as_text(keys[key]) for keys in known if key in keys}):
            hint = nearest(key, {name for keys in known for name in keys})
            raise InputError(f"cells cannot be chosen by '{key}'. {hint}")
        wanted = [typed(key, as_text(value)) for value in values]
        cells = [cell for cell, keys in zip(cells, known, strict=True) if keys.get(key) in wanted]
        if not cells:
            raise InputError(f"no cell has {key}={values[0]}. {nearest(str(values[0]), present)}")
    return cells


def _log(file: Path, run_id: str, recorded: str, given: str | None) -> str:
    # The folder holds no password, but MLFLOW_TRACKING_URI may hold this store's.
    uri = store_uri(given)
    if given is None and redact(uri) != recorded:
        uri = recorded
    try:
        existing_store(uri).log_artifact(run_id, str(file))
    except Exception as error:
        cause = store.cause(error)
        return redact(f"Not logged to the run {run_id} in {uri}: {cause}")
    return f"Logged to the run {run_id}"
