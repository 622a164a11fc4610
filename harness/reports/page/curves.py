"""Each cell's curve as plain numbers, which the page draws when the reader picks the cell."""

import math
from typing import Any

from harness.regression.values import WIDE, Side
from harness.results.sheet import NUMBER, Row
from harness.results.stored import StoredCell
from harness.sweep.thinning import thinned

_MOST_POINTS = 200
# By the column that is drawn: whether its axis is logarithmic, its band, and its dashed line.
_VIEWS: dict[str, tuple[bool, tuple[str, ...], str | None]] = {
    "residual": (True, (), "bound"),
    "upper": (True, ("lower", "upper"), None),
    "risk": (False, ("risk_low", "risk_high"), "baseline"),
    "phi": (True, (), "sharp_envelope"),
}


def curve(cell: StoredCell) -> dict[str, Any] | None:
    """Each point is x, y, whether it is `ok`, the dashed line's height, and the band's ends."""
    columns = {name for row in cell.rows for name in row}
    candidates = (*_VIEWS, *getattr(cell.record, "metrics", ()))
    if (y := next((name for name in candidates if name in columns), None)) is None:
        return None
    is_log, band, dashed = _VIEWS.get(y, (False, (), None))
    x = cell.step if cell.step in columns else "degree"
    points = [
        [place, _height(row, y, is_log), int(row["status"] == "ok")]
        + [_height(row, name, is_log) for name in (dashed, *band)]
        for row in thinned([row for row in cell.rows if y in row], _MOST_POINTS)
        if (place := _height(row, x, False)) is not None
    ]
    shown = {"x": x, "y": y, "log": is_log, "dashed": dashed, "points": points}
    return shown if points else None


def _height(row: Row, column: str | None, is_log: bool) -> float | None:
    """None where it cannot be drawn, as 0 on a logarithmic axis."""
    if column not in row or not NUMBER.fullmatch(row[column]):
        return None
    height = float(row[column])
    if is_log and 1e-300 < height < 1e300:
        height = math.log10(height)
    elif is_log:
        exact = Side(row).number(column)
        height = float(exact.log10(WIDE)) if exact and exact > 0 else math.nan
    return float(f"{height:.7g}") if math.isfinite(height) else None
