"""A sweep's figures: those that its tasks declare as `Plot`s, and those that they draw."""

import itertools
import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from harness.results.labels import telling_keys
from harness.sweep.cell import label, locate
from harness.sweep.declaration import draws_its_own
from harness.sweep.errors import one_line
from harness.sweep.folder.files import Folder
from harness.sweep.folder.record import Record
from harness.sweep.protocol import Plot, Task

MOST_CELLS, MOST_ROWS, MOST_PANELS, MOST_LINES = 2000, 200_000, 20, 30
_COLOURS = matplotlib.color_sequences["tab10"]
_MARKERS = "os^"
_DASHES: tuple[Any, ...] = ("--", ":", "-.")
Rows = list[dict[str, Any]]


def draw_plots(folder: Folder, targets: Mapping[str, str]) -> list[str]:
    """Save the figures of each task, given by name and `_target_`; return what went wrong."""
    records: dict[str, list[Record]] = defaultdict(list)
    tasks = {name: locate(target) for name, target in targets.items()}
    drawing = {name for name, task in tasks.items() if task.plots or _draws_its_own(task)}
    problems, rows = {}, Counter[str]()
    for record in folder.records() if drawing else ():
        if record.task in drawing and not record.failed:
            if len(records[record.task]) < MOST_CELLS and rows[record.task] < MOST_ROWS:
                records[record.task].append(record)
                rows[record.task] += len(record.statuses)
            else:
                first = f"{len(records[record.task]):,}"
                problems[record.task] = f"Plots of {record.task} show its first {first} cells."
    for task, cells in records.items():
        try:
            for name, figure in figures(tasks[task], cells, folder.path):
                with folder.replacing(f"plots/{Path(name).name}.png", "wb") as file:
                    figure.savefig(file, format="png", dpi=130)
        except Exception as error:  # the numbers are safe, whatever a task's drawing raises
            problems[task] = f"The plots of {task} are incomplete: {one_line(error)}"
    return list(problems.values())


def figures(task: type[Task], records: Sequence[Record], out: Path) -> Iterator[tuple[str, Figure]]:
    """The named figures of one task's cells, none of them failed."""
    for plot in task.plots:
        if figure := curves(plot, records):
            yield plot.name, figure
    if _draws_its_own(task):
        import pandas

        names = telling_keys(record.keys for record in records) - {task.axis}
        rows = pandas.DataFrame(
            row | {"label": name}
            for record in records
            for name in [label(record.keys, names) or record.name]
            for row in record.rows()
        )
        rows.attrs["out"] = out
        yield from task.figures(rows)


def curves(plot: Plot, records: Sequence[Record]) -> Figure | None:
    """The figure that `plot` describes; None if no row has a point for it."""
    x = plot.x or records[0].step or "degree"
    panels = _lines_by_panel(plot, records, x)
    if not panels:
        return None
    shown = dict(itertools.islice(panels.items(), MOST_PANELS))
    names = list(dict.fromkeys(name for lines in shown.values() for name in lines))
    styles = {
        name: {"color": _COLOURS[index % 10], "marker": _MARKERS[index // 10]}
        for index, name in enumerate(names[:MOST_LINES])
    }
    across = len(shown) if len(shown) <= 3 else min(4, math.ceil(math.sqrt(len(shown))))
    down = math.ceil(len(shown) / across)
    legend = _legend(plot, styles, shown)
    width = max(4.2 * across, 7)
    longest = max((len(entry.get_label()) for entry in legend), default=0)  # type: ignore[arg-type]
    columns = max(1, min(len(legend), int(width / (0.075 * longest + 0.6))))
    height = 3.4 * down + 0.22 * math.ceil(len(legend) / columns) + 0.3
    figure = Figure((width, height), layout="constrained")
    for index, (title, lines) in enumerate(shown.items()):
        axes = figure.add_subplot(down, across, index + 1)
        for name in filter(styles.__contains__, lines):
            _draw_line(axes, plot, x, lines[name], styles[name])
        _dress(axes, plot, x, title)
    if legend:
        figure.legend(handles=legend, loc="outside lower center", ncols=columns, frameon=False)
    if len(shown) < len(panels) or len(styles) < len(names):
        counts = ((len(shown), len(panels), "panels"), (len(styles), len(names), "lines"))
        parts = (f"{some} of {every:,} {what}" for some, every, what in counts if some < every)
        figure.suptitle(f"The first {' and '.join(parts)}", fontsize="medium")
    return figure


def _draws_its_own(task: type[Task]) -> bool:
    return draws_its_own(task)


def _lines_by_panel(plot: Plot, records: Sequence[Record], x: str) -> dict[str, dict[str, Rows]]:
    records = [record for record in records if plot.y in record.columns]
    telling = telling_keys(record.keys for record in records) - {x}
    in_title = {key for key in telling if key.startswith(f"{plot.panels}.")} | {str(plot.panels)}
    chosen = {key for record in records for key in record.named_by if key in ("measure", "learner")}
    drawn = ("status", x, plot.y, *(plot.band or ()), *plot.dashed)
    panels: dict[str, dict[str, Rows]] = defaultdict(lambda: defaultdict(list))
    for record in records:
        name = label(record.keys, (telling | chosen) - in_title)
        title = label(record.keys, in_title)
        for row in record.rows():
            if row["status"] == "undefined" or not math.isfinite(_number(row.get(x))):
                continue
            if _height(row.get(plot.y), plot.log_y and not plot.y_is_log10) < math.inf:
                # Along another key than the step, each step has a line of its own.
                by_step = record.step not in (None, x, *telling) and len(record.statuses) > 1
                step = f" {record.step}={row.get(str(record.step))}" if by_step else ""
                panels[title][name + step].append({key: row.get(key) for key in drawn})
    return panels


def _draw_line(axes: Axes, plot: Plot, x: str, rows: Rows, style: dict[str, Any]) -> None:
    rows = sorted(rows, key=lambda row: _number(row[x]))
    is_log = plot.log_y or plot.y_is_log10
    xs = [_number(row[x]) for row in rows]

    def column(name: str, take_log: bool, status: str | None = None) -> list[float]:
        return [
            _height(row.get(name), take_log) if status in (None, row["status"]) else math.nan
            for row in rows
        ]

    take_log = is_log and not plot.y_is_log10
    size = 4 if len(rows) <= 20 else 2 if len(rows) <= 150 else 0
    axes.plot(xs, column(plot.y, take_log, "ok"), linewidth=1.4, markersize=size, **style)
    hollow = column(plot.y, take_log, "unresolved")
    axes.plot(xs, hollow, linestyle="", markerfacecolor="none", markersize=4, alpha=0.6, **style)
    heights = column(plot.y, take_log, "ok")
    if zeros := [at for at, height in zip(xs, heights, strict=True) if height == -math.inf]:
        bottom = axes.get_xaxis_transform()  # a log axis has no 0, so they sit on its lower edge
        axes.plot(zeros, [0.02] * len(zeros), "v", color=style["color"], transform=bottom, ms=4)
    if plot.band:
        low, high = (column(name, take_log) for name in plot.band)
        axes.fill_between(xs, low, high, color=style["color"], alpha=0.18, linewidth=0)
    for name, dashes in zip(plot.dashed, itertools.cycle(_DASHES)):
        axes.plot(xs, column(name, is_log), dashes, color=style["color"], linewidth=1, alpha=0.8)


def _dress(axes: Axes, plot: Plot, x: str, title: str) -> None:
    axes.set_title(_literal(title), fontsize="medium")
    axes.set(xlabel=_literal(x), ylabel=plot.label or plot.y)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if plot.log_x:
        axes.set_xscale("log")
    else:
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 4, 5, 10]))
    if plot.log_y or plot.y_is_log10:
        # The heights are logarithms on a linear axis, since a log axis ends at 1e-308.
        low, high = axes.get_ylim()
        if high - low < 2.5:
            heights = _round_values(low, high)
            is_plain = low > -4 and high < 5
            axes.set_yticks(heights, [f"{10**h:.4g}" if is_plain else _power(h) for h in heights])
        else:
            axes.yaxis.set_major_locator(MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
            axes.yaxis.set_major_formatter(FuncFormatter(lambda height, _: _power(height)))


def _round_values(low: float, high: float) -> list[float]:
    """The logarithms of some round numbers between 10^low and 10^high."""
    decade = math.floor(low)
    values: Any = [digit * 10**power for power in range(4) for digit in (1, 2, 5)]
    if high - low < 1:
        values = MaxNLocator(5).tick_values(10 ** (low - decade), 10 ** (high - decade))
    heights = (decade + math.log10(value) for value in values if value > 0)
    return [height for height in heights if low <= height <= high]


def _power(height: float) -> str:
    exponent = math.floor(height + 1e-9)
    mantissa = f"{10 ** (height - exponent):.4g}"
    factor = "" if mantissa == "1" else rf"{mantissa}\times"
    return f"${factor}10^{{{exponent}}}$"


def _legend(
    plot: Plot, styles: dict[str, dict[str, Any]], panels: dict[str, dict[str, Rows]]
) -> list[Line2D]:
    rows = [row for lines in panels.values() for line in lines.values() for row in line]
    entries = [
        Line2D([], [], label=_literal(name), markersize=4, **style)
        for name, style in styles.items()
        if name
    ]
    for name, dashes in zip(plot.dashed, itertools.cycle(_DASHES)):
        if any(row.get(name) not in (None, "") for row in rows):
            entries.append(Line2D([], [], color="0.4", linestyle=dashes, label=name))
    if any(row["status"] == "unresolved" for row in rows):
        hollow: dict[str, Any] = {"marker": "o", "markerfacecolor": "none", "linestyle": ""}
        entries.append(Line2D([], [], color="0.4", label="unresolved (upper estimate)", **hollow))
    take_log = plot.log_y and not plot.y_is_log10
    if any(_height(row[plot.y], take_log) == -math.inf for row in rows):
        entries.append(Line2D([], [], color="0.4", marker="v", linestyle="", label="exactly 0"))
    return entries


def _literal(text: str) -> str:
    """A user's text, shortened, in which a dollar sign starts no formula."""
    return (text if len(text) <= 90 else f"{text[:60]}…{text[-29:]}").replace("$", r"\$")


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _height(value: Any, take_log: bool) -> float:
    """A value, or its logarithm, which decimal text has even where its float would be 0."""
    if not take_log:
        return _number(value)
    if 1e-300 < (number := _number(value)) < 1e300:
        return math.log10(number)
    try:
        exact = Decimal(value)
        return float(exact.log10()) if exact.is_finite() and exact >= 0 else math.nan
    except (InvalidOperation, TypeError, ValueError):
        return math.nan
