"""What a figure shows, apart from how it is drawn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import TYPE_CHECKING, Any

from harness.figures.values import log10, number

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Values = Collection[Any]
"""Numbers or decimal text, such as "6e-438". None, NaN and "" leave a gap."""
Size = tuple[float, float] | None
"""Width and height in inches."""
Style = Any
"""What `matplotlib.style.context` takes: a name, a file, a dict of settings, or a list of those."""


@dataclass(frozen=True)
class Axis:
    label: str
    """In words, such as "certified bound"."""
    log: bool = False
    limits: tuple[float | None, float | None] = (None, None)


@dataclass(frozen=True)
class Curve:
    x: Values
    y: Values
    label: str | None = ""
    """Curves of one label have one colour in every panel. None is grey."""
    _: KW_ONLY
    role: str = ""
    """Makes it a reference, such as "best bound". Each role has its own dashes and legend entry."""
    log10: bool = False
    """`y` and `band` hold base-10 logarithms."""
    band: tuple[Values, Values] | None = None
    resolved: Collection[bool] | None = None
    """Points that are not resolved are hollow, and off the line."""
    joined: bool = True
    """False gives points alone."""
    cells: Collection[str] = ()
    """The ids of the cells that it shows. The report's filter hides it with the last of them."""

    def heights(self, values: Values, log: bool) -> list[float]:
        """Some of its vertical values: on a logarithmic axis, as their logarithms."""
        if log == self.log10:
            return [number(value) for value in values]
        return [log10(value) if log else 10 ** min(number(value), 308) for value in values]


@dataclass(frozen=True)
class Panel:
    """Curves on one pair of axes.

    >>> curve = Curve([0, 1, 2], [1, "1e-200", "1e-400"], "cos")
    >>> axes = Panel([curve], Axis("degree"), Axis("residual", log=True)).plot(size=(4, 3))
    >>> axes.get_ylabel()
    'residual'
    """

    curves: Sequence[Curve]
    x: Axis
    y: Axis
    title: str = ""
    marks: Mapping[str, float] = field(default_factory=dict)
    """Vertical lines: each one's label and place."""

    def plot(self, ax: "Axes | None" = None, size: Size = None, style: Style = None) -> "Axes":
        """Draw on `ax`, over what it holds, or else on a new pyplot figure."""
        from harness.figures.drawing import plot

        return plot(self, ax, size, style)


@dataclass(frozen=True)
class Chart:
    """Panels with one legend, which lies below them.

    >>> panel = Panel([Curve([1, 2], [3, 4])], Axis("samples"), Axis("risk"))
    >>> len(Chart([panel, panel]).figure(size=(6, 2.5), style="grayscale").axes)
    2
    """

    panels: Sequence[Panel]

    def figure(self, size: Size = None, style: Style = None) -> "Figure":
        """The first 24 panels and 30 labels; the figure says so if there are more."""
        from harness.figures.drawing import figure

        return figure(self, size, style)
