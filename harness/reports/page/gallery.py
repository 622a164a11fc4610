"""A figure for the page, and as SVG and PDF from as many curves as a figure can show."""

from dataclasses import dataclass, replace
from pathlib import Path

from matplotlib.figure import Figure

from harness.figures import Chart, Panel, Size, Style
from harness.figures.drawing import MOST_LABELS, MOST_PANELS, saved
from harness.figures.thinning import thinned

_SOME_PANELS, _SOME_LABELS = 12, 10


@dataclass(frozen=True)
class Look:
    size: Size = None
    style: Style = None


@dataclass(frozen=True)
class Picture:
    name: str
    files: dict[str, bytes]
    """By suffix."""
    chart: Chart | None
    """The whole of it, for the page to draw; None for a figure of another kind."""
    is_whole: bool
    """Whether the files have every curve."""


def picture(name: str, source: Chart | Figure, look: Look) -> Picture:
    chart = part = None
    if isinstance(source, Chart):
        chart, part = source, _readable_part(source)
        source = part.figure(look.size, look.style)
    elif look.size:
        source.set_size_inches(look.size)
    files = {suffix: saved(source, suffix, look.style) for suffix in ("svg", "pdf")}
    return Picture(Path(name).name, files, chart, part is chart)


def _readable_part(chart: Chart) -> Chart:
    """Panels and lines spread over the grid, with the same lines in each panel if possible."""

    def labels(panel: Panel) -> list[str | None]:
        return [*dict.fromkeys(curve.label for curve in panel.curves)]

    every = {label for panel in chart.panels for label in labels(panel)}
    if len(chart.panels) <= MOST_PANELS and len(every - {None}) <= MOST_LABELS:
        return chart
    panels = []
    for panel in thinned(chart.panels, _SOME_PANELS):
        kept = {None, *thinned(labels(panel), _SOME_LABELS)}
        panels.append(replace(panel, curves=[c for c in panel.curves if c.label in kept]))
    return Chart(panels)
