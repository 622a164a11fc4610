"""From a results folder to its report: choosing cells, writing the files, and logging the page."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from harness.figures.drawing import styled
from harness.reports.page import build
from harness.reports.page.gallery import Look
from harness.reports.page.layout import Lead
from harness.results.latex.tables import cells_as_latex
from harness.results.output import file_name, write_in_folder, write_output
from harness.results.selection import Selection, select
from harness.results.stored import StoredSweep, existing_store, open_sweep
from harness.sweep.config import overrides
from harness.sweep.config.catalog import Catalog
from harness.sweep.config.settings import store_uri
from harness.sweep.errors import InputError
from harness.sweep.folder.files import REPORT, Folder
from harness.sweep.labels import printable
from harness.sweep.redaction import redact
from harness.sweep.tracking import store, trust


@dataclass(frozen=True)
class Request:
    out: str
    arguments: Sequence[str]
    config_dirs: Sequence[str]
    output: str | None
    uri: str | None = None
    """The store of the sweep's run, unless the arguments name one."""


def latex(request: Request, digits: int | None) -> str:
    """The table of each task, or where it was written."""
    selection, *_ = _open(request, Catalog(request.config_dirs), by_rows=True)
    tables = cells_as_latex(selection, digits)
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
    selection, given, is_tracked = _open(request, catalog, by_rows=False)
    sweep = selection.sweep
    folder = Folder(sweep.folder or request.out)
    runs = folder.runs() if sweep.manifest else {}
    uri, refusal = None, None
    if is_tracked and "parent" in runs:
        try:
            uri = store_uri(given or trust.store_of(folder))
        except InputError as error:
            refusal = f"Not logged to the run {runs['parent']}, since {error}"
    parts = build.sections(selection, catalog, look)
    conditions = [word for word in request.arguments if not word.startswith("tracking.")]
    page = build.render(sweep, parts, conditions, runs.get("parent"), lead_of(sweep, uri))
    name = f"reports/{file_name(conditions)}.html" if conditions else REPORT
    content = page.encode(errors="backslashreplace")
    if request.output:
        lines = [f"Report:  {write_output(request.output, page)}"]
    else:
        lines = [f"Report:  {write_in_folder(folder.path, name, content)}"]
    for part in parts:
        for picture in filter(None, [*part.pictures, *(each for _, each in part.maps)]):
            stem = f"{picture.name}_{file_name(conditions)}" if conditions else picture.name
            for suffix in suffixes:
                file = write_in_folder(folder.path, f"plots/{stem}.{suffix}", picture.files[suffix])
                lines.append(f"Figure:  {file}")
    lines += [f"{part.task}: {note}" for part in parts for note in part.notes]
    if uri and not request.output:
        lines.append(_log(folder.path / name, runs["parent"], uri))
    if refusal:
        lines.append(printable(refusal))
    return "\n".join(lines)


def _open(request: Request, catalog: Catalog, by_rows: bool) -> tuple[Selection, str | None, bool]:
    """The chosen cells, any `tracking.uri`, and `tracking.enabled`."""
    if not Path(request.out).expanduser().exists():
        raise InputError(f"there is no results folder {request.out}")
    axes = overrides.parse(request.arguments, catalog)
    uri, is_tracked = (
        axes.pop("tracking.uri", [request.uri])[0],
        axes.pop("tracking.enabled", [True])[0],
    )
    return select(open_sweep(request.out), axes, by_rows), uri, is_tracked


def _log(file: Path, run_id: str, uri: str) -> str:
    try:
        existing_store(uri).log_artifact(run_id, str(file))
    except Exception as error:
        cause = store.cause(error)
        return redact(f"Not logged to the run {run_id} in {uri}: {cause}")
    return f"Logged to the run {run_id}"
