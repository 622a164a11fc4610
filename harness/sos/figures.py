"""The certified constant against the sample size, the dimension and the degree."""

from collections.abc import Iterator
from math import ceil, inf, isnan
from typing import Any

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pandas import DataFrame, to_numeric

_MOST_PANELS = 12
_AXES = ("samples", "dimension", "degree")
_SETTINGS = ("centered", "solver")
# Along each axis: the column that is drawn, and the axis that tells the lines apart.
_VIEWS = {
    "samples": ("upper", "dimension"),
    "dimension": ("upper", "samples"),
    "degree": ("subgaussian_scale", "samples"),
}


def certificate_figures(rows: DataFrame) -> Iterator[tuple[str, Figure]]:
    """One figure for each axis along which the rows vary. A measure itself has samples = ∞."""
    rows = rows.reset_index(drop=True)
    numbers = [*_AXES, "upper", "subgaussian_scale"]
    table = rows.reindex(columns=numbers).apply(to_numeric, errors="coerce")
    table = table.fillna({"samples": inf}).assign(problem=_problems(rows), status=rows["status"])
    table = table[table["upper"] > 0]
    for x, (y, by) in _VIEWS.items():
        (fixed,) = set(_AXES) - {x, by}
        along = table.assign(place=table[x].where(table[x] < inf))
        lines = along[along.groupby(["problem", fixed, by])["place"].transform("nunique") > 1]
        panels = dict(list(lines.groupby(["problem", fixed], sort=False)))
        # Where some panels compare several lines, those with a single one only repeat them.
        rich = {key: panel for key, panel in panels.items() if panel[by].nunique() > 1}
        if panels:
            yield f"certificate_{x}", _figure(rich or panels, x, y, by, fixed)


def _problems(rows: DataFrame) -> list[str]:
    """Each row's measure, with the parameters and settings in which it differs from its like."""
    keys = [k for k in rows if k.startswith("measure.") or k in _SETTINGS if k != "measure.dim"]
    texts = rows[keys].map(_text)
    varies = texts.groupby(rows["measure"]).transform("nunique") > 1
    names = []
    for index, measure in rows["measure"].items():
        telling = [k for k in keys if varies.at[index, k] and texts.at[index, k]]
        own = ", ".join(f"{k.removeprefix('measure.')}={texts.at[index, k]}" for k in telling)
        names.append(f"{measure}({own})" if own else str(measure))
    return names


def _text(value: Any) -> str:
    absent = value is None or (isinstance(value, float) and isnan(value))
    return "" if absent else str(value).removesuffix(".0")


def _name(axis: str, value: float) -> str:
    return "the measure itself" if value == inf else f"{axis} {value:,.0f}"


def _figure(panels: dict[Any, DataFrame], x: str, y: str, by: str, fixed: str) -> Figure:
    shown = list(panels.items())[:_MOST_PANELS]
    values = sorted({value for _, panel in shown for value in panel[by]})
    shades = colormaps["viridis"](np.linspace(0.9, 0.1, len(values)))
    colours = dict(zip(values, shades, strict=True)) | {inf: "black"}
    across = min(len(shown), 3)
    down = ceil(len(shown) / across)
    figure = Figure((max(3.6 * across, 7), 2.8 * down + 0.9), layout="constrained")
    for index, ((problem, value), panel) in enumerate(shown):
        axes = figure.add_subplot(down, across, index + 1)
        for key, line in panel.groupby(by):
            _draw(axes, line, x, y, colours[key], "--" if key == inf else "-")
        short = problem if len(problem) <= 40 else f"{problem[:16]}…{problem[-23:]}"
        axes.set_title(f"{short}, {_name(fixed, value)}", fontsize="medium", parse_math=False)
        _dress(axes, panel, x, y)
    legend = [
        Line2D([], [], color=colours[v], ls="--" if v == inf else "-", label=_name(by, v))
        for v in values
    ]
    if x == "samples" and any((panel[x] == inf).any() for _, panel in shown):
        legend.append(Line2D([], [], color="0.4", ls="--", label=_name(x, inf)))
    figure.legend(handles=legend, loc="outside lower center", ncols=4, frameon=False)
    if len(shown) < len(panels):
        figure.suptitle(f"The first {len(shown)} of {len(panels)} panels", fontsize="medium")
    return figure


def _draw(axes: Axes, line: DataFrame, x: str, y: str, colour: Any, style: str) -> None:
    """Several seeds are points about their median, and unresolved rows are hollow."""
    for limit in line.loc[line[x] == inf, y]:
        axes.axhline(limit, color=colour, linestyle="--", linewidth=0.9)
    line = line[line[x] < inf]
    axes.plot(line.groupby(x)[y].median(), style, color=colour, linewidth=1.4)
    faces = [colour if status == "ok" else "none" for status in line["status"]]
    if faces:
        axes.scatter(line[x], line[y], s=12, facecolors=faces, edgecolors=[colour])


def _dress(axes: Axes, panel: DataFrame, x: str, y: str) -> None:
    axes.set(xlabel=x, ylabel="certified bound" if y == "upper" else "sub-Gaussian scale")
    axes.set_xscale("linear" if x == "degree" else "log")
    if x != "samples" and len(ticks := sorted(set(panel[x]))) <= 10:
        axes.set_xticks(ticks, [f"{tick:.0f}" for tick in ticks])
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    if panel[y].max() > 10 * panel[y].min():
        axes.set_yscale("log")
        if panel[y].max() < 1000 * panel[y].min():
            axes.yaxis.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
            axes.yaxis.set_major_formatter("{x:g}")
            axes.yaxis.set_minor_formatter(ticker.NullFormatter())
    else:
        axes.set_ylim(0, 1.08 * panel[y].max())
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
