"""The certified constant against the sample size, the dimension, the degree and the lift."""

from collections.abc import Iterator
from math import inf
from typing import Any

import numpy as np
from pandas import DataFrame, isna, to_numeric

from harness.figures import Axis, Chart, Curve, Panel

_AXES = ("samples", "dimension", "degree")
_SWITCHES = ("centered", "whiten")
"""Named only where they are on."""
_SETTINGS = (*_SWITCHES, "solver")
_ITSELF = "the measure itself"
# Along each axis: the column that is drawn, its name, and the axis that tells the lines apart.
_VIEWS = {
    "samples": ("upper", "certified bound", "dimension"),
    "dimension": ("upper", "certified bound", "samples"),
    "degree": ("subgaussian_scale", "sub-Gaussian scale", "samples"),
}
_FACTORS = (2, 10)
"""The samples needed are those that bring the bound within such a factor of the measure's own."""
_WIDE_RANGE = 10
_VISIBLE_GAP = 1e-3


def certificate_charts(rows: DataFrame) -> Iterator[tuple[str, Chart]]:
    """One chart for each axis along which the rows vary. A measure itself has samples = ∞."""
    rows = rows.reset_index(drop=True)
    numbers = [*_AXES, "lift", "upper", "lower", "subgaussian_scale"]
    table = rows.reindex(columns=numbers).apply(to_numeric, errors="coerce").astype(float)
    table = table.fillna({"samples": inf}).assign(cell=rows["cell"])
    is_lifted, has_bound = table["lift"].notna(), table["upper"] > 0
    problems = table.assign(problem=_problems(rows, (*_SETTINGS, "lift")))[has_bound]
    panels = {f"certificate_{x}": list(_along(problems, x)) for x in _VIEWS}
    panels["certificate_needed"] = list(_needed(problems))
    lifted = table[is_lifted].assign(problem=_problems(rows[is_lifted], _SETTINGS))
    panels["certificate_lift"] = list(_along_the_lift(lifted[has_bound[is_lifted]]))
    return ((name, Chart(each)) for name, each in panels.items() if each)


def _along(table: DataFrame, x: str) -> Iterator[Panel]:
    y, words, by = _VIEWS[x]
    (fixed,) = set(_AXES) - {x, by}
    table = table.assign(place=table[x].where(table[x] < inf))
    lines = table[table.groupby(["problem", fixed, by])["place"].transform("nunique") > 1]
    groups = list(lines.groupby(["problem", fixed], sort=False))
    # Where some panels compare several lines, those with a single one only repeat them.
    groups = [(key, group) for key, group in groups if group[by].nunique() > 1] or groups
    for (problem, value), group in groups:
        curves = [c for key, line in group.groupby(by) for c in _curves(line, x, y, _name(by, key))]
        title = f"{problem}, {_name(fixed, value)}"
        yield Panel(curves, Axis(x, log=x != "degree"), _vertical(group[y], words), title)


def _along_the_lift(table: DataFrame) -> Iterator[Panel]:
    for values, group in table.groupby(list(_AXES)):
        if group["lift"].nunique() > 1:
            lines = group.groupby("problem", sort=False)
            curves = [c for problem, line in lines for c in _curves(line, "lift", "upper", problem)]
            title = ", ".join(map(_name, _AXES, values))
            yield Panel(curves, Axis("lift"), _vertical(group["upper"], "certified bound"), title)


def _needed(table: DataFrame) -> Iterator[Panel]:
    for (problem, degree), group in table.groupby(["problem", "degree"], sort=False):
        itself, drawn = group[group["samples"] == inf], group[group["samples"] < inf]
        if len(itself) and drawn["dimension"].nunique() > 1 and drawn["samples"].nunique() > 1:
            own = _own_bounds(itself, {*drawn["dimension"]})
            crossings = (_crossings(drawn, factor, own) for factor in _FACTORS)
            curves = [curve for curve in crossings if curve.x]
            if curves:
                axes = Axis("dimension", log=True), Axis("samples needed", log=True)
                yield Panel(curves, *axes, f"{problem}, {_name('degree', degree)}")


def _own_bounds(itself: DataFrame, dimensions: set[float]) -> dict[float, float]:
    """By dimension. One that is the same in several, as the Gaussian's is, stands for the rest."""
    bounds = itself.groupby("dimension")["upper"].min()
    is_constant = len(bounds) > 1 and bounds.min() > (1 - _VISIBLE_GAP) * bounds.max()
    return dict.fromkeys(dimensions if is_constant else (), bounds.max()) | dict(bounds)


def _crossings(drawn: DataFrame, factor: int, own: dict[float, float]) -> Curve:
    """Where the bound falls below a level for good: interpolated, in a band between two sizes."""
    dimensions, needed, fewer, enough = [], [], [], []
    for dimension, line in drawn[drawn["dimension"].isin(own)].groupby("dimension"):
        level = factor * own[dimension]
        bounds = line.groupby("samples")["upper"].median()
        too_few = bounds.index[bounds > level]
        if len(too_few):  # otherwise the fewest samples tried were already enough
            pair = bounds.loc[too_few[-1] :].iloc[:2][::-1]
            dimensions.append(dimension)
            needed.append(np.exp(np.interp(np.log(level), np.log(pair), np.log(pair.index))))
            fewer.append(pair.index[1] if len(pair) == 2 else None)
            enough.append(pair.index[0] if len(pair) == 2 else None)
    return Curve(
        dimensions,
        needed,
        f"for {factor} times the measure's own bound",
        band=(fewer, enough),
        at_least=[count is None for count in enough],
        cells=set(drawn["cell"]),
    )


def _problems(rows: DataFrame, settings: tuple[str, ...]) -> list[str]:
    """Each row's measure, with the parameters and settings in which it differs from its like."""
    keys = [k for k in rows if k.startswith("measure.") or k in settings if k != "measure.dim"]
    texts = rows[keys].map(_text)
    texts = texts.replace({switch: {"false": ""} for switch in _SWITCHES})
    varies = texts.groupby(rows["measure"]).transform("nunique") > 1
    names = []
    for index, measure in rows["measure"].items():
        telling = [k for k in keys if varies.at[index, k] and texts.at[index, k]]
        given = {k: f"{k.removeprefix('measure.')}={texts.at[index, k]}" for k in telling}
        parameters = ", ".join(word for k, word in given.items() if k not in settings)
        name = f"{measure}({parameters})" if parameters else str(measure)
        names.append(" ".join([name, *(word for k, word in given.items() if k in settings)]))
    return names


def _text(value: Any) -> str:
    if isna(value) is True:
        return ""
    return str(value).lower() if isinstance(value, bool) else str(value).removesuffix(".0")


def _name(axis: str, value: float) -> str:
    return _ITSELF if value == inf else f"{axis} {value:,.0f}"


def _curves(line: DataFrame, x: str, y: str, label: str) -> Iterator[Curve]:
    """Several seeds are points about their median. A band reaches down to the witness."""
    cells, drawn = set(line["cell"]), line[line[x] < inf]
    medians = drawn.groupby(x)[y].median()
    shares = (drawn["lower"] / drawn["upper"]) ** (1 if y == "upper" else 1 / drawn["degree"])
    lows = (drawn[y] * shares).groupby(drawn[x]).median()
    band = ([*lows], [*medians]) if shares.min() < 1 - _VISIBLE_GAP else None
    yield Curve([*medians.index], [*medians], label, band=band, cells=cells)
    if len(medians) < len(drawn):
        yield Curve([*drawn[x]], [*drawn[y]], label, joined=False, cells=cells)
    for limit in line.loc[line[x] == inf, y]:
        ends = [drawn[x].min(), drawn[x].max()]
        yield Curve(ends, [limit] * 2, label, role=_ITSELF, cells=cells)


def _vertical(values: Any, words: str) -> Axis:
    is_wide = bool(values.max() > _WIDE_RANGE * values.min())
    return Axis(words, log=is_wide, limits=(None if is_wide else 0, None))
