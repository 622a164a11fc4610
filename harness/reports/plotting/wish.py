"""What `carleman plot` is asked for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from harness.results.naming import keys_of
from harness.results.selection import Selection, spelt_out
from harness.sweep.errors import InputError, nearest


@dataclass(frozen=True)
class Wish:
    """The options of `carleman plot`. Those that are None follow from the data."""

    x: str
    y: str
    by: Sequence[str] = ()
    panels: Sequence[str] = ()
    log_x: bool | None = None
    log_y: bool | None = None
    bounds: bool = False
    fit: bool = False
    x_label: str | None = None
    y_label: str | None = None

    def checked(self, selection: Selection) -> "Wish":
        """With its names in full. One that the results lack is refused."""
        sweep = selection.sweep
        keys = {key for cell in selection.cells for key in keys_of(sweep, cell)}
        keys |= {cell.step for cell in selection.cells if cell.step}
        x = _known(self.x, "--x", keys | {*sweep.columns})
        y = _known(self.y, "--y", {*sweep.columns})
        by = [_known(name, "--by", keys) for name in self.by]
        panels = [_known(name, "--panels", keys) for name in self.panels]
        if x in (*by, *panels):
            raise InputError(f"{x} is on the horizontal axis, so it cannot also name the lines")
        return replace(self, x=x, y=y, by=by, panels=panels)


def _known(name: str, flag: str, names: set[str]) -> str:
    whole = spelt_out(name, names)
    if whole not in names:
        raise InputError(f"{flag} {name}: these results have no such name. {nearest(name, names)}")
    return whole
