"""From a results folder to its report: choosing cells, writing the files, and logging the page."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.figures.drawing import styled
from harness.reports.page import build
from harness.reports.page.gallery import Look
from harness.reports.page.layout import Lead
from harness.results.latex import cells_as_latex
from harness.results.output import write_output
from harness.results.stored import StoredCell, StoredSweep, existing_store, open_sweep, typed
from harness.sweep.config import overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.settings import store_uri
from harness.sweep.errors import InputError, nearest
from harness.sweep.folder.files import REPORT, Folder
from harness.sweep.folder.table import as_text
from harness.sweep.labels import printable
from harness.sweep.redaction import redact
from harness.sweep.tracking import store, trust

_LONGEST_NAME = 100


@dataclass(frozen=True)
class Request:
    out: str
    arguments: Sequence[str]
    config_dirs: Sequence[str]
    output: str | None
    uri: str | None = None
    """The store of the sweep's run, unless the arguments name one."""


def latex(request: Request) -> str:
    """The table of each task, or where it was written."""
    sweep, cells, *_ = _open(request, Catalog(request.config_dirs))
    tables = cells_as_latex(sweep, cells)
    return f"Table:   {write_output(request.output, tables)}" if request.output else tables


def publish(
    request: Request,
    suffixes: Sequence[str],
    look: Look,
    lead_of: Callable[[StoredSweep, str | None], Lead | None],
) -> str:
    """Write the page, and each figure under the `suffixes`. Return what to tell the user.

    `lead_of` gives the verdict on a sweep, if it has one, from the store that holds its run.
    """
    try:
        with styled(look.style):
            catalog = Catalog(request.config_dirs)
    except ValueError as error:
        raise InputError(str(error)) from None
    sweep, cells, given, is_tracked = _open(request, catalog)
    folder = Folder(sweep.folder or request.out)
    runs = folder.runs() if sweep.manifest else {}
    uri, refusal = None, None
    if is_tracked and "parent" in runs:
        try:
            uri = store_uri(given or trust.store_of(folder))
        except InputError as error:
            refusal = f"Not logged to the run {runs['parent']}, since {error}"
    parts = build.sections(sweep, cells, catalog, look)
    conditions = [word for word in request.arguments if not word.startswith("tracking.")]
    page = build.render(sweep, parts, conditions, runs.get("parent"), lead_of(sweep, uri))
    name = f"reports/{_file_name(conditions)}.html" if conditions else REPORT
    lines = []
    try:
        if request.output:
            lines.append(f"Report:  {write_output(request.output, page)}")
        else:
            folder.write(name, page.encode(errors="backslashreplace"))
            lines.append(f"Report:  {folder.path / name}")
        for part in parts:
            for picture in filter(None, [*part.pictures, *(each for _, each in part.maps)]):
                for suffix in suffixes:
                    file = f"plots/{picture.name}.{suffix}"
                    folder.write(file, picture.files[suffix])
                    lines.append(f"Figure:  {folder.path / file}")
    except OSError as error:
        raise InputError(f"cannot write to {folder.path}: {error.strerror}") from None
    lines += [f"{part.task}: {note}" for part in parts for note in part.notes]
    if uri and not request.output:
        lines.append(_log(folder.path / name, runs["parent"], uri))
    if refusal:
        lines.append(printable(refusal))
    return "\n".join(lines)


def _open(
    request: Request, catalog: Catalog
) -> tuple[StoredSweep, list[StoredCell], str | None, bool]:
    """The sweep, the chosen cells, any `tracking.uri`, and `tracking.enabled`."""
    if not Path(request.out).expanduser().exists():
        raise InputError(f"there is no results folder {request.out}")
    axes = overrides.parse(request.arguments, catalog)
    uri, is_tracked = (
        axes.pop("tracking.uri", [request.uri])[0],
        axes.pop("tracking.enabled", [True])[0],
    )
    sweep = open_sweep(request.out)
    return sweep, _chosen(sweep, axes), uri, is_tracked


def _file_name(conditions: Sequence[str]) -> str:
    text = "_".join(conditions)
    name = re.sub(r"[^\w=,.+-]", "_", text, flags=re.ASCII)[:_LONGEST_NAME]
    digest = hashlib.sha256(text.encode(errors="replace")).hexdigest()[:8]
    return name if name == text else f"{name}-{digest}"


def _chosen(sweep: StoredSweep, axes: overrides.Axes) -> list[StoredCell]:
    """A condition leaves out the cells that have another value for its key, or none."""
    cells = list(sweep.cells.values())
    if not cells:
        raise InputError(f"{sweep.source} has no rows yet")
    for key, values in axes.items():
        known = [sweep.conditions(cell) for cell in cells]
        present = {as_text(keys[key]) for keys in known if key in keys}
        if not present:
            hint = nearest(key, {name for keys in known for name in keys})
            raise InputError(f"cells cannot be chosen by '{key}'. {hint}")
        wanted = [typed(key, as_text(value)) for value in values]
        cells = [cell for cell, keys in zip(cells, known, strict=True) if keys.get(key) in wanted]
        if not cells:
            raise InputError(f"no cell has {key}={values[0]}. {nearest(str(values[0]), present)}")
    return cells


def _log(file: Path, run_id: str, uri: str) -> str:
    try:
        existing_store(uri).log_artifact(run_id, str(file))
    except Exception as error:
        cause = store.cause(error)
        return redact(f"Not logged to the run {run_id} in {uri}: {cause}")
    return f"Logged to the run {run_id}"
