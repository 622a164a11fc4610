"""A chart in matplotlib."""

import contextlib
import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import matplotlib
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from harness.figures.axes import dress, holds_logarithms, literal
from harness.figures.content import Curve, PanelContent, Size, Style, Values
from harness.figures.values import number
from harness.numerics.arrays import HUGE

MOST_PANELS, MOST_LABELS = 24, 30
UNRESOLVED, ZERO, AT_LEAST = (
    "unresolved (upper estimate)",
    "exactly 0",
    "not surely reached (no upper limit)",
)
_DPI = 130
_FEW_POINTS, _MANY_POINTS = 20, 150
_GREY = "0.4"
_MARKERS = "osDP<>"
_DASHES: tuple[Any, ...] = ("--", ":", "-.", (0, (6, 2, 1, 2, 1, 2)), (0, (10, 2)))
_HOUSE_STYLE = {
    "axes.grid": True,
    "grid.alpha": 0.25,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
}
_Look = dict[str, Any]


@contextlib.contextmanager
def styled(style: Style) -> Iterator[None]:
    styles = [] if style is None else style if isinstance(style, list) else [style]
    with contextlib.ExitStack() as stack:
        try:
            # Journals refuse Type 3 fonts, which are matplotlib's default.
            chosen = [{"pdf.fonttype": 42}, *(styles or [_HOUSE_STYLE])]
            stack.enter_context(matplotlib.style.context(chosen))
        except OSError:
            names = ", ".join(matplotlib.style.available)
            raise ValueError(f"{style!r} is no matplotlib style file, nor one of {names}") from None
        yield


def saved(figure: Figure, suffix: str, style: Style = None) -> bytes:
    """The content of a file. The figure keeps the layout that it has then."""
    with styled(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.set_dpi(_DPI)
        engine = figure.get_layout_engine()
        if engine:
            engine.execute(figure)
            # With any engine, even "none", `savefig` would draw it all twice.
            with matplotlib.rc_context(
                {"figure.autolayout": False, "figure.constrained_layout.use": False}
            ):
                figure.set_layout_engine(None)
        file = io.BytesIO()
        figure.savefig(file, format=suffix, dpi=_DPI)
    return file.getvalue()


def figure(all_panels: Sequence[PanelContent], size: Size, style: Style) -> Figure:
    panels = all_panels[:MOST_PANELS]
    labels = _labels(panels)
    across = max(len(panels), 1) if len(panels) <= 3 else min(4, math.ceil(len(panels) ** 0.5))
    down = math.ceil(len(panels) / across)
    width = size[0] if size else max(4.2 * across, 7)
    with styled(style):
        key = _Key(labels[:MOST_LABELS], [], [])
        drawn = Figure((width, 1), layout="constrained")
        for index, panel in enumerate(panels):
            _draw_panel(drawn.add_subplot(down, across, index + 1), panel, key, width / across)
        entries, rows = key.entries(), 0
        if entries:
            letter = matplotlib.rcParams["font.size"] / 130
            longest = max(len(str(entry.get_label())) for entry in entries)
            columns = max(1, min(len(entries), int(width / (letter * (longest + 8)))))
            drawn.legend(handles=entries, loc="outside lower center", ncols=columns)
            rows = math.ceil(len(entries) / columns)
        drawn.set_size_inches(size or (width, 3.4 * down + 0.22 * rows + 0.3))
        counts = ((MOST_PANELS, len(all_panels), "panels"), (MOST_LABELS, len(labels), "lines"))
        cut = [f"{some} of {every:,} {what}" for some, every, what in counts if some < every]
        if cut:
            drawn.suptitle(f"The first {' and '.join(cut)}", fontsize="medium")
    return drawn


def plot(panel: PanelContent, axes: Axes | None, size: Size, style: Style) -> Axes:
    with styled(style):
        if axes is None:
            from matplotlib import pyplot

            axes = pyplot.figure(figsize=size, layout="constrained").add_subplot()
        elif size:
            axes.figure.figure.set_size_inches(size)
        # Earlier calls on these axes keep their colours, their dashes and their legend entries.
        earlier = [line for line in axes.lines if line.get_gid() == "key"]
        colours = [line.get_color() for line in axes.lines if len(np.ravel(line.get_xdata()))]
        key = _Key(_labels([panel]), colours, [str(line.get_label()) for line in earlier])
        _draw_panel(axes, panel, key, axes.bbox.width / axes.figure.dpi)
        for entry in key.entries():
            entry.set_gid("key")
            axes.add_line(entry)
        if axes.get_legend_handles_labels()[0]:
            _clear_of_data(axes, axes.legend(fontsize="small"))
    return axes


class _Key:
    """Gives each label its colour and each role its dashes, and collects the legend."""

    def __init__(self, labels: Sequence[str], taken: Sequence[Any], listed: Sequence[str]) -> None:
        cycle = matplotlib.rcParams["axes.prop_cycle"].by_key().get("color", ["black"])
        colours = [colour for colour in cycle if colour not in taken] or cycle
        looks = itertools.cycle(itertools.product(_MARKERS, colours))
        self.looks: dict[str | None, _Look] = {None: {"color": _GREY, "marker": "o"}}
        for label, (marker, colour) in zip(labels, looks, strict=False):
            self.looks[label] = {"color": colour, "marker": marker}
        self._listed = listed
        self._roles: list[str] = []
        self._series: dict[str, _Look] = {}
        self._signs: dict[str, _Look] = {}

    def look(self, curve: Curve) -> _Look:
        look = self.looks[curve.label]
        if not curve.role:
            self._series[curve.label or ""] = look
            return look
        if curve.role not in self._roles:
            self._roles.append(curve.role)
        dashes = _DASHES[self._roles.index(curve.role) % len(_DASHES)]
        self.sign(curve.role, linestyle=dashes)
        return {"color": look["color"], "linestyle": dashes}

    def sign(self, meaning: str, **look: Any) -> None:
        self._signs[meaning] = {"color": _GREY, "linestyle": ""} | look

    def entries(self) -> list[Line2D]:
        signs = (each for each in self._signs.items() if literal(each[0]) not in self._listed)
        return [
            Line2D([], [], label=literal(name), markersize=4, **look)
            for name, look in (*self._series.items(), *signs)
            if name
        ]


def _labels(panels: Sequence[PanelContent]) -> list[str]:
    labels = (curve.label for panel in panels for curve in panel.curves)
    return list(dict.fromkeys(label for label in labels if label is not None))


def _draw_panel(axes: Axes, panel: PanelContent, key: _Key, inches: float) -> None:
    curves, log = [curve for curve in panel.curves if curve.label in key.looks], panel.y.log
    every = [h for c in curves for ys in (c.y, *(c.band or ())) for h in c.heights(ys, log)]
    needs_powers = log and not holds_logarithms(axes, every)
    for curve in curves:
        _draw_curve(axes, curve, key, log, needs_powers)
    for label, place in panel.marks.items():
        axes.axvline(place, color=_GREY, linewidth=0.8)
        along = axes.get_xaxis_transform()
        axes.text(place, 0.72, f" {literal(label)}", transform=along, fontsize="small")
    if panel.title:
        title = textwrap.fill(literal(panel.title), max(int(10.5 * inches), 16))
        axes.set_title(title, y=1)  # with no `y`, every draw measures all the ticks to place it
    places = {place for curve in curves for place in map(number, curve.x) if math.isfinite(place)}
    dress(axes, panel.x, panel.y, places)


def _draw_curve(axes: Axes, curve: Curve, key: _Key, log: bool, needs_powers: bool) -> None:
    def drawn(values: Values) -> Any:
        heights = np.array(curve.heights(values, log))
        heights[np.isinf(heights)] = np.nan
        return 10**heights if needs_powers else heights

    x, y = np.array([number(place) for place in curve.x]), drawn(curve.y)
    is_zero = np.isneginf(curve.heights(curve.y, log)) & log
    if curve.role and np.isnan(y).all():
        return
    look = key.look(curve)
    if curve.role:
        thin = 0.7 * matplotlib.rcParams["lines.linewidth"]
        marker = "_" if x.size == 1 or not curve.joined else ""
        axes.plot(x, y, linewidth=thin * curve.joined, marker=marker, markersize=10, **look)
        return
    resolved = np.array([True] * x.size if curve.resolved is None else [*curve.resolved], bool)
    size = _marker_size(x.size, curve.joined)
    line = "-" if curve.joined else ""
    at_least = np.array([False] * x.size if curve.at_least is None else [*curve.at_least], bool)
    axes.plot(x, np.where(resolved & ~at_least, y, np.nan), linestyle=line, markersize=size, **look)
    if at_least.any():
        axes.plot(x[at_least], y[at_least], "^", color=look["color"], mfc="none", markersize=7)
        key.sign(AT_LEAST, marker="^", markerfacecolor="none")
    hollow = ~resolved & np.isfinite(y)
    if hollow.any():
        axes.plot(x[hollow], y[hollow], ls="", mfc="none", markersize=4, alpha=0.6, **look)
        key.sign(UNRESOLVED, marker="o", markerfacecolor="none")
    zeros = x[is_zero & resolved]
    if zeros.size:  # a logarithmic axis has no 0: its lower edge
        along = axes.get_xaxis_transform()
        axes.plot(zeros, [0.02] * zeros.size, "v", color=look["color"], transform=along, ms=4)
        axes.update_datalim([(zeros.min(), 1), (zeros.max(), 1)], updatey=False)
        key.sign(ZERO, marker="v")
    if curve.band:
        low, high = map(drawn, curve.band)
        has_band = np.pad(np.isfinite(low + high) & curve.joined, 1)
        is_alone = ~(has_band[:-2] | has_band[2:])
        if not is_alone.all():
            axes.fill_between(x, low, high, color=look["color"], alpha=0.18, linewidth=0)
        is_alone &= np.isfinite(low + high)
        if is_alone.any():
            axes.vlines(x[is_alone], low[is_alone], high[is_alone], color=look["color"])


def _marker_size(count: int, is_joined: bool) -> int:
    if count <= _FEW_POINTS:
        return 4
    return 0 if is_joined and count > _MANY_POINTS else 2


def _clear_of_data(axes: Axes, legend: Legend) -> None:
    """Where the best place covers a curve, make room above the curves, or go beside the axes."""
    axes.figure.figure.draw_without_rendering()
    box = legend.get_window_extent()
    paths = [line.get_transform().transform_path(line.get_path()) for line in axes.lines]
    paths += [axes.transData.transform_path(p) for c in axes.collections for p in c.get_paths()]
    if not any(len(path) and path.intersects_bbox(box, filled=False) for path in paths):
        return
    share = box.height / axes.bbox.height + 0.04
    if share > 0.5:
        legend.set_loc("upper left")
        legend.set_bbox_to_anchor((1, 1))
        return
    legend.set_loc("upper right")
    top = (axes.transAxes + axes.transData.inverted()).transform((0, 1 / (1 - share)))[1]
    axes.set_ylim(top=min(top, HUGE), auto=None)
