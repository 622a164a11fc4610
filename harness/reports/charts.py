"""A task's cells as charts: those that it declares as `Plot`s, and those that it builds."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from harness.figures import Axis, Chart, Curve, Panel
from harness.figures.legends import telling_keys, with_short_paths
from harness.figures.values import log10, number
from harness.sweep.cell import label
from harness.sweep.declaration import Declaration, defines
from harness.sweep.folder.declared import with_defaults
from harness.sweep.folder.record import Record
from harness.sweep.protocol import Plot, Task

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_CELLS = 2000
"""Of those from which a task builds figures of its own."""
Rows = list[dict[str, Any]]


def task_figures(
    declared: Declaration,
    task: type[Task] | None,
    cells: Sequence[Record],
    manifest: Mapping[str, Any],
    out: Path,
) -> Iterator[tuple[str, "Chart | Figure"]]:
    """Without the task's class, those that its declaration describes. No cell has failed."""
    for plot in declared.plots:
        found = chart(plot, declared, cells, manifest)
        if found.panels:
            yield plot.name, found
    if task and cells and (defines(task, "charts") or defines(task, "figures")):
        import pandas

        cells = cells[:MOST_CELLS]
        names = _telling(declared, cells, manifest) - {declared.axis}
        labelled: Rows = []
        for cell, keys in zip(cells, _given(cells), strict=True):
            name = label(keys, names) or label(keys, cell.named_by)
            labelled += [row | cell.implied | {"label": name} for row in cell.rows()]
        rows = pandas.DataFrame(labelled)
        rows.attrs["out"] = out
        yield from task.figures(rows) if defines(task, "figures") else task.charts(rows)


def plot_of_cells(declared: Declaration) -> Plot | None:
    """The plot in which each cell is one line."""
    along_step = (plot for plot in declared.plots if plot.x in (None, declared.step))
    return next(along_step, declared.main_plot)


def chart(
    plot: Plot, declared: Declaration, cells: Sequence[Record], manifest: Mapping[str, Any]
) -> Chart:
    """It has no panels if no row has a point for it."""
    x = plot.x or declared.step or "degree"
    logarithms = {column.log10: column.words for column in declared.values if plot.y_is_log10}
    across = Axis(declared.words(x), plot.log_x)
    up = Axis(
        plot.label or logarithms.get(plot.y) or declared.words(plot.y),
        plot.log_y or plot.y_is_log10,
    )
    cells = [cell for cell in cells if plot.y in next(cell.rows())]
    telling = _telling(declared, cells, manifest) - {x}
    panels = []
    for title, lines in _lines_by_panel(plot, cells, telling, x, declared.step).items():
        curves = [
            curve
            for name, rows in lines.items()
            for curve in _curves(plot, declared, x, name, rows)
        ]
        panels.append(Panel(curves, across, up, title))
    return Chart(panels)


def _given(cells: Sequence[Record]) -> list[dict[str, Any]]:
    return with_short_paths(cell.as_given for cell in cells)


def _telling(
    declared: Declaration, cells: Sequence[Record], manifest: Mapping[str, Any]
) -> set[str]:
    return telling_keys(with_defaults(cell.as_given, declared, manifest) for cell in cells)


def _lines_by_panel(
    plot: Plot, cells: Sequence[Record], telling: set[str], x: str, step: str | None
) -> dict[str, dict[str, Rows]]:
    in_title = {key for key in telling if key.startswith(f"{plot.panels}.")} | {str(plot.panels)}
    chosen = {key for cell in cells for key in cell.named_by if key in ("measure", "learner")}
    height = log10 if plot.log_y and not plot.y_is_log10 else number
    panels: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
    names = [
        (label(keys, (telling | chosen) - in_title), label(keys, in_title))
        for keys in _given(cells)
    ]
    counts = Counter(names)
    for cell, (name, title) in zip(cells, names, strict=True):
        if x == step and counts[name, title] > 1:
            name += f" up to {step} {cell.columns.get(x, [None])[-1]}"
        if x == step and name in panels.get(title, ()):
            name += f" [{cell.cell}]"
        # Along another key than the step, each step has a line of its own.
        by_step = step not in (None, x, *telling) and len(cell.statuses) > 1
        for row in cell.rows():
            is_drawn = row["status"] != "undefined" and math.isfinite(number(row.get(x)))
            if is_drawn and height(row.get(plot.y)) < math.inf:
                line = f"{name} {step}={row.get(str(step))}" if by_step else name
                panels[title][line].append(row)
    return panels


def _curves(plot: Plot, declared: Declaration, x: str, name: str, rows: Rows) -> Iterator[Curve]:
    rows = sorted(rows, key=lambda row: number(row[x]))
    ids = [*dict.fromkeys(row["cell"] for row in rows)]

    def column(name: str) -> list[Any]:
        return [row.get(name) for row in rows]

    def end(name: str) -> list[Any]:
        return list(map(log10, column(name))) if plot.y_is_log10 else column(name)

    has_band = plot.band and any(value not in (None, "") for value in column(plot.band[0]))
    yield Curve(
        column(x),
        column(plot.y),
        name,
        log10=plot.y_is_log10,
        band=(end(plot.band[0]), end(plot.band[1])) if plot.band and has_band else None,
        resolved=[row["status"] == "ok" for row in rows],
        cells=ids,
    )
    for dashed in plot.dashed:
        if any(value not in (None, "") for value in column(dashed)):
            yield Curve(column(x), column(dashed), name, role=declared.words(dashed), cells=ids)
