"""Each task's figures, as SVG and PDF, from as many cells as a figure can show."""

import io
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from harness.reports import plots
from harness.results.stored import StoredCell, typed
from harness.sweep.folder.record import Record
from harness.sweep.protocol import Task
from harness.sweep.thinning import thinned

_MOST_PANELS, _MOST_LINES = 12, 10


@dataclass(frozen=True)
class Picture:
    name: str
    files: dict[str, bytes]
    """By suffix."""


def picture(name: str, figure: Figure) -> Picture:
    files = {}
    # Journals refuse Type 3 fonts, which are matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        for suffix in ("svg", "pdf"):
            figure.savefig(buffer := io.BytesIO(), format=suffix)
            files[suffix] = buffer.getvalue()
            figure.set_layout_engine("none")  # laid out once, which is half the time
    return Picture(Path(name).name, files)


def pictures(task: type[Task], cells: Sequence[StoredCell], out: Path) -> Iterator[Picture]:
    for name, figure in plots.figures(task, [_record(cell) for cell in cells], out):
        yield picture(name, figure)


def readable_part(task: type[Task], cells: Sequence[StoredCell]) -> list[StoredCell]:
    """Cells spread over the grid, with the same lines in each panel where that can be."""
    if not task.plots:  # it draws its own figures, which have their own limits
        return [*cells[: plots.MOST_CELLS]]
    by = task.plots[0].panels
    panels: dict[str, dict[str, StoredCell]] = defaultdict(dict)
    for cell in cells:
        inside = {key: v for key, v in cell.keys.items() if key.partition(".")[0] == by}
        line = repr([item for item in cell.keys.items() if item[0] not in inside])
        panels[repr(inside)][line + cell.id * (line in panels[repr(inside)])] = cell
    if len(cells) <= plots.MOST_LINES and len(panels) <= plots.MOST_PANELS:
        return [*cells]
    shown = thinned([*panels.values()], _MOST_PANELS)
    return [cell for lines in shown for cell in thinned([*lines.values()], _MOST_LINES)]


def _record(cell: StoredCell) -> Record:
    """With the table's values, since the table may be all there is."""

    def plain(name: str, text: str | None) -> Any:
        value = text and typed(name, text)
        return text if isinstance(value, Decimal) else value

    names = dict.fromkeys(name for row in cell.rows for name in row if name not in cell.keys)
    names |= dict.fromkeys(cell.record.columns if cell.record else ())
    return Record(
        cell=cell.id,
        task=cell.task,
        keys={key: plain(key, cell.rows[0][key]) for key in cell.keys},
        named_by=cell.record.named_by if cell.record else ["measure", "function", "learner"],
        columns={name: [plain(name, row.get(name)) for row in cell.rows] for name in names},
        artifacts=[],
        violations=[],
        traceback="",
        seconds=0.0,
        finished=0.0,
        host="",
        attempts=1,
        invocation=0,
        step=cell.step,
        metrics=[],
        scalars=[],
        table=[],
    )
