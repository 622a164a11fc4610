"""Learning curves as charts: against the samples, the degree, the dimension and 1/ε."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from math import pi
from pathlib import PurePath
from typing import Any

import numpy as np
import pandas
from pandas import DataFrame, Series

from harness.figures import Axis, Chart, Curve, Panel
from harness.figures.legends import end_of_path, telling_keys, told_apart
from harness.learning.intervals import SAME_RISK
from harness.learning.search import fit_exponent

# A chart with more panels is also drawn in parts, unless the parts would be too many.
_FEW_PANELS, _MOST_PARTS = 3, 8
_GROUPS = ("measure", "function", "learner")
_SETTINGS = (
    *("degree", "noise", "noise_kind", "sigma", "seed"),
    *("trials", "test_samples", "max_samples"),
)
_TABLES = ("measure.path", "measure.table")
_TARGETS = ("epsilon", "target")
_REFERENCES = {
    "baseline": "the planted function",
    "smoothed_baseline": "the planted function, smoothed",
    "optimum": "the best of its class",
    "constant_risk": "a constant",
    "floor": "the best polynomial",
    "predicted_risk": "predicted by residuals in L¹",
    "guarantee": "the paper's guarantee",
}
_OF_THE_PROBLEM = ("baseline", "smoothed_baseline", "optimum", "constant_risk")
_HEADROOM = 1.3
_LABELS = {
    "accepted": "share of trials accepted",
    "power": "share of trials that reject the null",
    "measure.dim": "dimension",
    "inverse_epsilon": "1/ε",
    "samples_needed": "samples needed",
}


@dataclass(frozen=True)
class _View:
    name: str
    x: str
    y: str
    references: tuple[str, ...] = ()
    panels: tuple[str, ...] = ("measure", "function")
    """The groups whose option and parameters are fixed in one panel."""
    least_points: int = 1

    @property
    def is_of_searches(self) -> bool:
        return self.y == "samples_needed"


_USUAL = ("baseline", "optimum", "constant_risk")
_RISKS = _View("learning", "samples", "risk", (*_USUAL, "floor"))
_VIEWS = (
    _View("learning_needed", "measure.dim", "samples_needed", least_points=2),
    _View("learning_epsilon", "inverse_epsilon", "samples_needed", least_points=2),
    _View(
        "learning_degree", "degree", "risk", (*_USUAL, "floor", "predicted_risk"), least_points=4
    ),
    _View(
        "learning_dimension",
        "measure.dim",
        "risk",
        (*_USUAL, "smoothed_baseline"),
        least_points=3,
    ),
    _RISKS,
    _View(
        "learning_guarantee", "samples", "risk", ("smoothed_baseline", "guarantee"), least_points=2
    ),
    _View("learning_accepted", "samples", "accepted", panels=("learner",)),
    _View("learning_power", "degree", "power", panels=("measure",), least_points=3),
)


def learning_charts(rows: DataFrame) -> Iterator[tuple[str, Chart]]:
    """Along the degree or the dimension, each cell shows its largest sample."""
    rows = rows.reset_index(drop=True)
    roots = {*_GROUPS, *_SETTINGS, *_TARGETS}
    keys = [key for key in rows if key.partition(".")[0] in roots]
    table = _numbers(rows)
    names = rows.reindex(columns=list({"measure.dim", *keys})).map(_text).apply(_shortened)
    names = names.assign(samples=table["samples"].map(_text))
    is_table = rows.reindex(columns=list(_TABLES)).map(_text).ne("").any(axis=1)
    names.loc[is_table & (table["measure.dim"] == 1), "measure.dim"] = ""  # its columns set it
    is_searched = rows.reindex(columns=["searched"])["searched"].map(_text) == "true"
    is_curve = (table.groupby("cell")["samples"].transform("size") > 1) & ~is_searched
    drawn: set[str] = set()
    for view in _VIEWS:
        shown = table.dropna(subset=[view.x, view.y])
        if view.x != "samples":
            shown = shown[is_searched[shown.index] == view.is_of_searches]
            shown = shown.sort_values("samples").drop_duplicates("cell", keep="last").sort_index()
        elif view is _RISKS and is_curve.any():  # a cell that another chart shows whole is left out
            shown = shown[is_curve[shown.index] | ~shown["cell"].isin(drawn)]
        elif "guarantee" in view.references:  # only where it says more than a coin does
            is_telling = shown.groupby("cell")["guarantee"].transform("min") < 0.5
            shown = shown[is_telling & ~is_searched[shown.index]]
        across = "epsilon" if view.x == "inverse_epsilon" else view.x
        unused = {across, "samples"} if view.is_of_searches else {across, *_TARGETS}
        naming = names.loc[shown.index].drop(columns=list(unused), errors="ignore")
        curves = naming.apply(tuple, axis=1) if len(naming) else naming.index
        shown = shown[shown.groupby(curves)[view.x].transform("nunique") >= view.least_points]
        drawn.update(shown["cell"])
        if len(shown):
            yield from _charts(view, view.name, shown, naming.loc[shown.index])


def risk_panel(rows: DataFrame, label: str) -> Panel:
    """Of one curve."""
    return _panel(_RISKS, {label: _numbers(rows.assign(cell=""))}, "")


def _numbers(rows: DataFrame) -> DataFrame:
    wanted = {*_REFERENCES, "function.gamma", "epsilon", *(view.x for view in _VIEWS)}
    wanted |= {view.y + end for view in _VIEWS for end in ("", "_low", "_high")}
    table = rows.reindex(columns=sorted(wanted)).apply(pandas.to_numeric, errors="coerce")
    table = table.astype(float).assign(cell=rows["cell"], loss=rows.get("loss"))
    # Where the target was not surely reached, all that is known is a lower bound.
    is_missed = rows.reindex(columns=["epsilon_reached"]).iloc[:, 0].map(_text) == "false"
    is_missed |= table["samples_needed_low"].notna() & table["samples_needed_high"].isna()
    least = table["samples_needed_low"].fillna(table.groupby("cell")["samples"].transform("max"))
    return table.assign(
        samples_needed=table["samples_needed"].mask(is_missed, least),
        is_missed=is_missed,
        inverse_epsilon=1 / table["epsilon"],
        optimum=table["optimum"].mask((table["optimum"] - table["baseline"]).abs() < SAME_RISK),
    )


def _charts(
    view: _View, name: str, table: DataFrame, names: DataFrame
) -> Iterator[tuple[str, Chart]]:
    panels = _panels(view, table, names)
    yield name, Chart(panels)
    by = next((key for key in ("function", "measure") if names[key].nunique() > 1), None)
    if len(panels) > _FEW_PANELS and by and names[by].nunique() <= _MOST_PARTS:
        for option, some in names.groupby(by, sort=False):
            yield from _charts(view, f"{name}_{option}", table.loc[some.index], some)


def _panels(view: _View, table: DataFrame, names: DataFrame) -> list[Panel]:
    """What differs within a panel names its lines, and the rest names the panel."""
    fixed = [key for key in names if key.partition(".")[0] in (*view.panels, "noise_kind")]
    stated = {"measure.dim", "samples", *_TABLES}
    titles = _named(names[fixed], {*view.panels, *stated, *_telling(names[fixed])})
    free = names.drop(columns=fixed)
    groups = list(table.groupby([titles, "loss"], sort=False))
    # One learner has one label in all panels, and so one colour.
    telling = {key for _, panel in groups for key in _telling(free.loc[panel.index])}
    labels = _named(free, {"learner", "degree", *telling})
    if view.is_of_searches:  # A label has its exponent, so it must say which panel it is for.
        labels = (labels + " " + _named(names[fixed], _telling(names[fixed]))).str.strip()
    common = _named(free, {*stated, *_telling(free)} - {"learner", "degree", *telling})
    panels = []
    for (title, _), panel in groups:
        of_rows = labels[panel.index]
        lines = {label: panel[of_rows == label].sort_values(view.x) for label in of_rows.unique()}
        shared = common[panel.index].iloc[0] if common[panel.index].nunique() == 1 else ""
        panels.append(_panel(view, lines, ", ".join(filter(None, [title, shared]))))
    return panels


def _panel(view: _View, lines: dict[str, DataFrame], title: str) -> Panel:
    curves, marks = [], {}
    table, references = pandas.concat(lines.values()), list(view.references)
    if "constant_risk" in references and not 2 * table["risk"].max() > table["constant_risk"].min():
        references.remove("constant_risk")  # It would only squeeze the curves.
    for label, line in lines.items():
        x, cells = line[view.x].tolist(), line["cell"].unique().tolist()
        band = line[f"{view.y}_low"].tolist(), line[f"{view.y}_high"].tolist()
        named = label + (_exponents(view, line) if view.is_of_searches else "")
        missed = line["is_missed"].tolist() if view.is_of_searches else None
        y = line[view.y].tolist()
        curves.append(Curve(x, y, named, band=band, at_least=missed, cells=cells))
        for reference in references:
            owner, role = None if reference in _OF_THE_PROBLEM else named, _REFERENCES[reference]
            curves.append(Curve(x, line[reference].tolist(), owner, role=role, cells=cells))
        jump = (2 * pi * line["function.gamma"].max()) ** 2
        if view.x == "degree" and jump <= max(x):
            marks["(2πγ)²"] = jump
    heights, loss = table[[view.y, *references]], table["loss"].iloc[0]
    is_wide = heights.max().max() > 12 * heights[heights > 0].min().min()
    is_log = view.is_of_searches or bool(view.y == "risk" and loss == "squared" and is_wide)
    across = Axis(_LABELS.get(view.x, view.x), log=view.x != "degree")
    top = _HEADROOM * heights.max().max()  # One wide band is not to flatten all the curves.
    limits = (
        None,
        top if loss == "0-1" and not is_log and table[f"{view.y}_high"].max() > top else None,
    )
    upward = Axis(_LABELS.get(view.y, f"{loss} risk"), is_log, limits)
    return Panel(curves, across, upward, title, marks)


def _exponents(view: _View, line: DataFrame) -> str:
    """Lemma 7.5 and Theorem 10.5 ask for O(d^degree/ε²) samples."""
    columns = (view.x, "samples_needed", "samples_needed_low", "samples_needed_high")
    fit = fit_exponent(*(line[column].to_numpy() for column in columns))
    if fit is None:
        return ""
    degree = line["degree"].iloc[0]
    most = degree if view.x == "measure.dim" else 2
    theorem = "" if np.isnan(degree) else f" (theorem: at most {most:.0f})"
    return f": exponent {fit.value:.2f} ± {fit.standard_error:.2f}{theorem}"


def _telling(names: DataFrame) -> set[str]:
    """A key at its default may be left out, so there a blank is a value like any other."""
    has_default = {key for key in names if key == "target" or key.rpartition(".")[0] in names}
    rows = names.drop_duplicates().to_dict("records")
    return telling_keys(
        {str(key): text for key, text in row.items() if text or key in has_default} for row in rows
    )


def _group_of(key: str) -> int:
    """Keys of no group come last."""
    root = key.partition(".")[0]
    return _GROUPS.index(root) if root in _GROUPS else len(_GROUPS)


def _named(names: DataFrame, keys: Collection[str]) -> Series:
    ordered = sorted(
        (key for key in names if key in keys),
        key=lambda key: (_group_of(key), key),
    )
    words = [
        names[key] if key in (*_GROUPS, *_TABLES) else f"{key.rpartition('.')[2]}=" + names[key]
        for key in ordered
    ]
    present = [word.where(names[key] != "", "") for key, word in zip(ordered, words, strict=True)]
    joined = (" ".join(filter(None, row)) for row in zip([""] * len(names), *present, strict=True))
    return Series(list(joined), index=names.index)


def _text(value: Any) -> str:
    if value is None or value is pandas.NA or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    return f"{value:.12g}" if isinstance(value, float) else str(value)


def _shortened(texts: Series) -> Series:
    return texts.map(told_apart([*texts[texts != ""].unique()], _short) | {"": ""})


def _short(text: str, detail: int) -> str:
    text = end_of_path(text, detail) if PurePath(text).is_absolute() else text
    return text if len(text) <= 48 else f"{text[:30]}…{text[-17:]}"
