"""The certified constant against the sample size, the dimension and the degree."""

from collections.abc import Iterator
from math import inf, isnan
from typing import Any

from pandas import DataFrame, to_numeric

from harness.figures import Axis, Chart, Curve, Panel

_AXES = ("samples", "dimension", "degree")
_SETTINGS = ("centered", "whiten", "solver")
_ITSELF = "the measure itself"
# Along each axis: the column that is drawn, its name, and the axis that tells the lines apart.
_VIEWS = {
    "samples": ("upper", "certified bound", "dimension"),
    "dimension": ("upper", "certified bound", "samples"),
    "degree": ("subgaussian_scale", "sub-Gaussian scale", "samples"),
}


def certificate_charts(rows: DataFrame) -> Iterator[tuple[str, Chart]]:
    """One chart for each axis along which the rows vary. A measure itself has samples = ∞."""
    rows = rows.reset_index(drop=True)
    numbers = [*_AXES, "upper", "subgaussian_scale"]
    table = rows.reindex(columns=numbers).apply(to_numeric, errors="coerce")
    table = table.fillna({"samples": inf}).assign(
        problem=_problems(rows), **rows[["status", "cell"]]
    )
    table = table[table["upper"] > 0]
    for x, (*_, by) in _VIEWS.items():
        (fixed,) = set(_AXES) - {x, by}
        along = table.assign(place=table[x].where(table[x] < inf))
        lines = along[along.groupby(["problem", fixed, by])["place"].transform("nunique") > 1]
        groups = list(lines.groupby(["problem", fixed], sort=False))
        # Where some panels compare several lines, those with a single one only repeat them.
        groups = [(key, group) for key, group in groups if group[by].nunique() > 1] or groups
        if groups:
            titled = (
                (group, f"{problem}, {_name(fixed, value)}") for (problem, value), group in groups
            )
            yield f"certificate_{x}", Chart([_panel(group, x, title) for group, title in titled])


def _problems(rows: DataFrame) -> list[str]:
    """Each row's measure, with the parameters and settings in which it differs from its like."""
    keys = [k for k in rows if k.startswith("measure.") or k in _SETTINGS if k != "measure.dim"]
    texts = rows[keys].map(_text)
    varies = texts.groupby(rows["measure"]).transform("nunique") > 1
    names = []
    for index, measure in rows["measure"].items():
        telling = [k for k in keys if varies.at[index, k] and texts.at[index, k]]
        parameters = ", ".join(
            f"{k.removeprefix('measure.')}={texts.at[index, k]}" for k in telling
        )
        names.append(f"{measure}({parameters})" if parameters else str(measure))
    return names


def _text(value: Any) -> str:
    absent = value is None or (isinstance(value, float) and isnan(value))
    return "" if absent else str(value).removesuffix(".0")


def _name(axis: str, value: float) -> str:
    return _ITSELF if value == inf else f"{axis} {value:,.0f}"


def _panel(rows: DataFrame, x: str, title: str) -> Panel:
    """Several seeds are points about their median."""
    y, words, by = _VIEWS[x]
    curves = []
    for value, line in rows.groupby(by):
        label, cells, drawn = _name(by, value), set(line["cell"]), line[line[x] < inf]
        medians = drawn.groupby(x)[y].median()
        resolved = (drawn["status"] == "ok").groupby(drawn[x]).any()
        curves.append(Curve([*medians.index], [*medians], label, resolved=[*resolved], cells=cells))
        if len(medians) < len(drawn):
            curves.append(Curve([*drawn[x]], [*drawn[y]], label, joined=False, cells=cells))
        for limit in line.loc[line[x] == inf, y]:
            ends = [drawn[x].min(), drawn[x].max()]
            curves.append(Curve(ends, [limit] * 2, label, role=_ITSELF, cells=cells))
    is_wide = bool(rows[y].max() > 10 * rows[y].min())
    vertical = Axis(words, log=is_wide, limits=(None if is_wide else 0, None))
    return Panel(curves, Axis(x, log=x != "degree"), vertical, title)
