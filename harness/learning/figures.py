"""Learning curves with their bands, against the samples, the degree and the dimension."""

import textwrap
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from math import ceil, pi, sqrt
from pathlib import PurePath
from typing import Any

import pandas
from matplotlib import color_sequences, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from pandas import DataFrame

_MOST_PANELS, _MOST_LINES = 24, 10
_GROUPS = ("measure", "function", "learner")
_SETTINGS = ("degree", "noise", "noise_kind", "sigma", "trials", "test_samples", "epsilon", "seed")
_REFERENCES: dict[str, tuple[Any, str]] = {
    "baseline": ("--", "baseline (an upper bound on the optimum)"),
    "smoothed_baseline": ("-.", "smoothed baseline (an upper bound on the smoothed optimum)"),
    "floor": (":", "floor (the best polynomial, unclipped)"),
    "guarantee": (":", "the paper's guarantee"),
}
_LABELS = {
    "accepted": "share of trials accepted",
    "power": "share of trials that reject the null",
    "measure.dim": "ambient dimension",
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


_VIEWS = (
    _View("learning", "samples", "risk", ("baseline", "floor")),
    _View("learning_guarantee", "samples", "risk", ("smoothed_baseline", "guarantee")),
    _View("learning_degree", "degree", "risk", ("baseline", "floor"), least_points=4),
    _View("learning_dimension", "measure.dim", "risk", ("baseline",), least_points=3),
    _View("learning_accepted", "samples", "accepted", panels=("learner",)),
    _View("learning_power", "degree", "power", panels=("measure",), least_points=3),
)


def learning_figures(rows: DataFrame) -> Iterator[tuple[str, Figure]]:
    """Along the degree or the dimension, each cell shows its largest sample."""
    keys = [key for key in rows if key in _SETTINGS or key.partition(".")[0] in _GROUPS]
    names = rows[keys].map(_text).reset_index(drop=True)
    wanted = {*_REFERENCES, "function.gamma", *(view.x for view in _VIEWS)}
    wanted |= {view.y + end for view in _VIEWS for end in ("", "_low", "_high")}
    table = rows.reindex(columns=sorted(wanted)).apply(pandas.to_numeric, errors="coerce")
    table = table.assign(cell=rows["cell"], loss=rows.get("loss")).reset_index(drop=True)
    for view in _VIEWS:
        shown = table.dropna(subset=[view.x, view.y])
        if view.x != "samples":
            shown = shown.sort_values("samples").drop_duplicates("cell", keep="last").sort_index()
        if "guarantee" in view.references:
            shown = shown[shown.groupby("cell")["guarantee"].transform("min") < 1]
        if len(shown) and (panels := _panels(view, shown, names.loc[shown.index])):
            yield view.name, _figure(view, panels)


def _panels(view: _View, table: DataFrame, names: DataFrame) -> dict[Any, dict[str, DataFrame]]:
    """The lines of each panel, by its title and its loss."""
    names = names.drop(columns=[view.x], errors="ignore")
    if view.x != "samples":
        names = names.assign(samples=table["samples"].map(_text))
    curves = names.apply(tuple, axis=1)
    names = names[table.groupby(curves)[view.x].transform("nunique") >= view.least_points]
    if names.empty:
        return {}
    fixed = [key for key in names if key.partition(".")[0] in view.panels]
    in_title = {*view.panels, *_telling(names[fixed])}
    table = table.loc[names.index]
    panels = {}
    for key, panel in table.groupby([_named(names[fixed], in_title), "loss"], sort=False):
        free = names.loc[panel.index].drop(columns=fixed)
        labels = _named(free, _telling(free) or {"learner", "degree", "samples"})
        panels[key] = dict(
            list(panel.sort_values(view.x, kind="stable").groupby(labels, sort=False))
        )
    return panels


def _telling(names: DataFrame) -> set[str]:
    """The keys whose values differ. A parameter counts only within one option."""

    def differs(key: str) -> bool:
        given = names[names[key] != ""]
        if (option := key.rpartition(".")[0]) in names:
            return bool((given.groupby(option)[key].nunique() > 1).any())
        return bool(given[key].nunique() > 1)

    return set(filter(differs, names))


def _named(names: DataFrame, keys: Collection[str]) -> pandas.Series:
    ordered = sorted(
        (key for key in names if key in keys),
        key=lambda key: ((*_GROUPS, root := key.partition(".")[0]).index(root), key),
    )
    words = [
        names[key] if key in _GROUPS else f"{key.rpartition('.')[2]}=" + names[key]
        for key in ordered
    ]
    present = [word.where(names[key] != "", "") for key, word in zip(ordered, words, strict=True)]
    joined = (" ".join(filter(None, row)) for row in zip([""] * len(names), *present, strict=True))
    return pandas.Series(list(joined), index=names.index)


def _text(value: Any) -> str:
    """A user's text, shortened, in which a dollar sign starts no formula."""
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    text = PurePath(text).name if PurePath(text).is_absolute() else text
    return (text if len(text) <= 48 else f"{text[:30]}…{text[-17:]}").replace("$", r"\$")


def _figure(view: _View, panels: dict[Any, dict[str, DataFrame]]) -> Figure:
    shown = list(panels.items())[:_MOST_PANELS]
    across = len(shown) if len(shown) <= 3 else min(4, ceil(sqrt(len(shown))))
    down = ceil(len(shown) / across)
    figure = Figure((max(4.3 * across, 6), 3.4 * down + 0.6), layout="constrained")
    for index, ((title, loss), lines) in enumerate(shown):
        axes = figure.add_subplot(down, across, index + 1)
        axes.set_title(textwrap.fill(title, 44), fontsize="medium")
        _draw_lines(axes, view, lines)
        _dress(axes, view, loss, list(lines.values()))
    drawn = pandas.concat(line for _, lines in shown for line in lines.values())
    handles = [
        Line2D([], [], color="0.4", linestyle=_REFERENCES[name][0], label=_REFERENCES[name][1])
        for name in view.references
        if drawn[name].notna().any()
    ]
    if handles:
        figure.legend(handles=handles, loc="outside lower center", ncols=across, frameon=False)
    if len(shown) < len(panels):
        figure.suptitle(f"The first {len(shown)} of {len(panels)} panels", fontsize="medium")
    return figure


def _draw_lines(axes: Axes, view: _View, lines: dict[str, DataFrame]) -> None:
    for (name, line), colour in zip(lines.items(), color_sequences["tab10"], strict=False):
        x = line[view.x]
        axes.plot(x, line[view.y], "o-", color=colour, markersize=4, linewidth=1.4, label=name)
        low, high = line[f"{view.y}_low"], line[f"{view.y}_high"]
        axes.fill_between(x, low, high, color=colour, alpha=0.18, linewidth=0)
        if len(line) == 1:
            axes.vlines(x, low, high, color=colour)
        for reference in view.references:
            is_shared = "baseline" in reference
            style: dict[str, Any] = {"linestyle": _REFERENCES[reference][0], "linewidth": 1}
            marker = "_" if len(line) == 1 else None
            axes.plot(
                x, line[reference], color="0.4" if is_shared else colour, marker=marker, **style
            )
        if view.x == "degree" and (jump := (2 * pi * line["function.gamma"].max()) ** 2) <= x.max():
            axes.axvline(jump, color=colour, linewidth=0.8, alpha=0.6)
            axes.text(jump, 0.72, " (2πγ)²", transform=axes.get_xaxis_transform(), fontsize="small")
    more = f"the first {_MOST_LINES} of {len(lines)} lines" if len(lines) > _MOST_LINES else None
    axes.legend(fontsize="small", frameon=False, title=more, title_fontsize="small")


def _dress(axes: Axes, view: _View, loss: str, lines: Sequence[DataFrame]) -> None:
    axes.set(xlabel=_LABELS.get(view.x, view.x), ylabel=_LABELS.get(view.y, f"{loss} risk"))
    axes.grid(alpha=0.25)
    table = pandas.concat(lines)
    axes.spines[["top", "right"]].set_visible(False)
    if view.x == "degree":
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
    else:
        axes.set_xscale("log")
        if (places := table[view.x].unique()).size <= 7:
            axes.set_xticks(places, [f"{place:,.0f}" for place in places])
            axes.set_xticks([], minor=True)
    heights = table[[view.y, *view.references]]
    least = heights[heights > 0].min().min()
    if view.y == "risk" and loss == "squared" and heights.max().max() > 12 * least:
        axes.set_yscale("log")
        axes.set_ylim(least / 1.5, 1.5 * heights.max().max())
