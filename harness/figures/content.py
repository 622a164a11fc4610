"""What a figure shows, apart from how it is drawn."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from harness.figures.values import log10, number

Values = Collection[Any]
"""Numbers or decimal text, such as "6e-438". None, NaN and "" leave a gap."""
Size = tuple[float, float] | None
"""Width and height in inches."""
Style = Any
"""What `matplotlib.style.context` takes: a name, a file, a dict of settings, or a list of those."""


@dataclass(frozen=True)
class Axis:
    """One side of a panel."""

    label: str
    """In words, such as "certified bound"."""
    log: bool = False
    limits: tuple[float | None, float | None] = (None, None)
    names: Sequence[str] = ()
    """For a horizontal axis that is no scale: what stands at the places 0, 1, 2, …"""


@dataclass(frozen=True)
class Curve:
    """Points and their line. The values are numbers or decimal text of any size."""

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
    at_least: Collection[bool] | None = None
    """Points that are only lower bounds are triangles that point up, off the line."""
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
class PanelContent:
    curves: Sequence[Curve]
    x: Axis
    y: Axis
    title: str = ""
    marks: Mapping[str, float] = field(default_factory=dict)
    """Vertical lines: each one's label and place."""
