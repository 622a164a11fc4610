"""Scales and ticks, including a logarithmic axis that goes on below 1e-308."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import font_manager, rcParams, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis as DrawnAxis

from harness.figures.content import Axis

_WIDEST_EXPONENT = 200
"""Past it, the margins and ticks of matplotlib's logarithmic scale leave the range of floats."""
_FEW_PLACES = 7
_MARGIN = 0.03
_LEAST_GAP = 0.08
"""Between two labels, as a share of the axis."""
_LETTERS_ACROSS = 36
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")
_ROUNDING = 1e-9
"""Keeps a height of 2.9999999999 from being labelled 10×10²."""
_DECADES_FOR_POWERS = 2.5


class _PowersOfTen(ticker.Formatter):
    """Labels a linear axis whose heights are logarithms."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return _power(x)


def _power(height: float) -> str:
    exponent = math.floor(height + _ROUNDING)
    mantissa = f"{10 ** (height - exponent):.3g}"
    factor = "" if mantissa == "1" else f"{mantissa}×"
    font = font_manager.findfont(font_manager.FontProperties())
    if "DejaVu" in font and not rcParams["text.usetex"]:  # mathtext takes a third of the drawing
        return f"{factor}10{str(exponent).translate(_SUPERSCRIPTS)}"
    return rf"$\mathdefault{{{factor}10^{{{exponent}}}}}$".replace("×", r"\times")


def holds_logarithms(axes: Axes, heights: Sequence[float]) -> bool:
    """Prepare a logarithmic axis for these logarithms. True if they must be drawn as they are."""
    if isinstance(axes.yaxis.get_major_formatter(), _PowersOfTen):
        return True
    if all(abs(height) < _WIDEST_EXPONENT for height in heights if math.isfinite(height)):
        if axes.get_yscale() != "log":
            axes.set_yscale("log", nonpositive="mask")
        return False
    with np.errstate(divide="ignore", invalid="ignore"):  # earlier curves follow to the new scale
        for line in axes.lines:
            if line.get_transform() == axes.transData:
                line.set_ydata(np.log10(np.asarray(line.get_ydata(), float)))
        for band in axes.collections:
            for path in band.get_paths():
                path.vertices[:, 1] = np.log10(path.vertices[:, 1])  # type: ignore[index]
    axes.set_yscale("linear")
    axes.relim()
    axes.yaxis.set_major_locator(ticker.MaxNLocator(7, integer=True, steps=[1, 2, 5, 10]))
    axes.yaxis.set_major_formatter(_PowersOfTen())
    return True


def dress(axes: Axes, x: Axis, y: Axis, places: set[float]) -> None:
    """`places` are the curves' horizontal positions."""
    axes.set(xlabel=literal(x.label), ylabel=literal(y.label))
    if x.log:
        axes.set_xscale("log")
    axes.autoscale()
    limits = y.limits
    if isinstance(axes.yaxis.get_major_formatter(), _PowersOfTen):
        limits = (limits[0] and math.log10(limits[0]), limits[1] and math.log10(limits[1]))
    axes.set_xlim(*x.limits, auto=None)
    axes.set_ylim(*limits, auto=None)
    if limits[0] is not None and axes.get_yscale() == "linear":
        # The margins were for the curves' own range, and a marker at either edge needs room.
        low, high = axes.get_ylim()
        axes.set_ylim(low - _MARGIN * (high - low), high + _MARGIN * (high - low), auto=None)
    are_whole = all(place.is_integer() for place in places)
    if x.names:
        slanted: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
        is_crowded = sum(map(len, x.names)) > _LETTERS_ACROSS
        axes.set_xticks(
            range(len(x.names)), map(literal, x.names), **(slanted if is_crowded else {})
        )
        axes.set_xlim(-0.5, len(x.names) - 0.5)
    elif x.log and are_whole and 0 < len(places) <= _FEW_PLACES and _are_apart(sorted(places)):
        axes.set_xticks(sorted(places), map(_count, sorted(places)))
        axes.xaxis.set_minor_locator(ticker.NullLocator())
    elif x.log:
        _tick_logarithmic(axes.xaxis)
    elif are_whole:
        steps = [1, 2, 4, 5, 10]
        axes.xaxis.set_major_locator(ticker.MaxNLocator("auto", integer=True, steps=steps))
    if axes.get_yscale() == "log":
        _tick_logarithmic(axes.yaxis)


def _are_apart(places: list[float]) -> bool:
    """Whether their labels leave each other room on a logarithmic axis."""
    if places[0] <= 0:
        return False
    gaps = np.diff(np.log(places))
    return bool(np.all(gaps >= _LEAST_GAP * gaps.sum()))


def _count(place: float) -> str:
    return f"{place / 1000:,.0f}k" if place >= 10_000 and not place % 1000 else f"{place:,.0f}"


def _tick_logarithmic(axis: DrawnAxis) -> None:
    """At least two labels, however narrow the range, and no minor ticks, which are slow."""
    low, high = np.log10(sorted(axis.get_view_interval()))
    axis.set_minor_locator(ticker.NullLocator())
    if high - low >= _DECADES_FOR_POWERS:
        axis.set_major_locator(ticker.LogLocator())
        axis.set_major_formatter(lambda value, _: _power(math.log10(value)))
        return
    is_narrow = high - low < 1
    axis.set_major_locator(
        ticker.MaxNLocator(5, steps=[1, 2, 5, 10])
        if is_narrow
        else ticker.LogLocator(subs=(1, 2, 5))
    )
    axis.set_major_formatter("{x:.6g}")


def literal(text: str) -> str:
    """A user's text, shortened, in which a dollar sign starts no formula."""
    return (text if len(text) <= 90 else f"{text[:60]}…{text[-29:]}").replace("$", r"\$")
