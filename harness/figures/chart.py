"""Panels and charts, which import matplotlib only when they are drawn."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from harness.figures.content import PanelContent, Size, Style

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Panel(PanelContent):
    """Curves on one pair of axes.

    >>> from harness.figures import Axis, Curve
    >>> curve = Curve([0, 1, 2], [1, "1e-200", "1e-400"], "cos")
    >>> axes = Panel([curve], Axis("degree"), Axis("residual", log=True)).plot(size=(4, 3))
    >>> axes.get_ylabel()
    'residual'
    """

    def plot(self, ax: "Axes | None" = None, size: Size = None, style: Style = None) -> "Axes":
        """Draw on `ax`, over what it holds, or else on a new pyplot figure."""
        from harness.figures.drawing import plot

        return plot(self, ax, size, style)


@dataclass(frozen=True)
class Chart:
    """Panels with one legend, which lies below them.

    >>> from harness.figures import Axis, Curve
    >>> panel = Panel([Curve([1, 2], [3, 4])], Axis("samples"), Axis("risk"))
    >>> len(Chart([panel, panel]).figure(size=(6, 2.5), style="grayscale").axes)
    2
    """

    panels: Sequence[Panel]

    def figure(self, size: Size = None, style: Style = None) -> "Figure":
        """The first 24 panels and 30 labels; the figure says so if there are more."""
        from harness.figures.drawing import figure

        return figure(self.panels, size, style)
