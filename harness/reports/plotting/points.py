"""A column's value in a row, with all that a figure must show of its accuracy."""

import decimal
import math
from decimal import Decimal
from statistics import NormalDist
from typing import NamedTuple

from harness.figures.values import log10, number
from harness.results.sheet import Row
from harness.results.stored import StoredCell
from harness.sweep.columns import NUMBER, Integer, Real
from harness.sweep.declaration import Declaration

Z = NormalDist().inv_cdf(0.975)
"""Standard deviations in half of a 95% interval."""
_UNSEEN_ERROR = 1e-6
"""A relative error that no figure shows."""
_WIDE = decimal.Context(prec=12, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


class Point(NamedTuple):
    """Its numbers are decimal text, since they may lie outside the range of floats."""

    value: str | None = None
    low: str | None = None
    high: str | None = None
    is_resolved: bool = True
    is_least: bool = False
    """No upper limit is known. Without an interval, the value is a lower bound."""


def column_of(declared: Declaration, name: str) -> Real:
    """One that is not declared as a number counts as one that states no error."""
    column = declared.columns.get(name)
    if isinstance(column, Real):
        return column
    is_of_the_cell = name == "seconds" or name.partition(".")[0] in declared.keys
    return Real(name, per_cell=is_of_the_cell and name != declared.step)


def is_sampled(column: Real) -> bool:
    """Whether its interval is one of confidence."""
    is_count = isinstance(column, Integer) and column.interval
    return bool(column.level or column.standard_error or is_count)


def point_of(cell: StoredCell, row: Row, column: Real) -> Point:
    if isinstance(column, Integer) and column in cell.declared.reaching:
        needed = cell.needed(column)
        return Point() if needed is None or needed == (0, None) else _count(None, *needed)
    text = _finite(row.get(column.name))
    low, high = (_finite(row.get(end)) for end in cell.declared.ends_of(column) or ("", ""))
    if isinstance(column, Integer) and low:
        return _count(text, int(Decimal(low)), int(Decimal(high)) if high else None)
    status = "ok" if column.per_cell or column.bound else row["status"]
    if text is None or status not in ("ok", "unresolved"):
        return Point()
    if low is None or high is None:
        low, high = _within_error(text, row, column)
    return Point(text, low, high, is_resolved=status == "ok")


def _finite(text: str | None) -> str | None:
    return text if text and NUMBER.fullmatch(text) and Decimal(text).is_finite() else None


def _count(found: str | None, least: int, enough: int | None) -> Point:
    if enough is None:
        return (
            Point(found, str(least), found, is_least=True)
            if found
            else Point(str(least), is_least=True)
        )
    ends = (str(least), str(enough)) if least < enough else (None, None)
    return Point(found or str(enough), *ends)


def _within_error(text: str, row: Row, column: Real) -> tuple[str | None, str | None]:
    relative, absolute, standard = (
        number(row.get(name or ""))
        for name in (column.error, column.absolute_error, column.standard_error)
    )
    if column.interval or relative <= _UNSEEN_ERROR:  # a missing interval has a reason
        return None, None
    with decimal.localcontext(_WIDE):
        value = Decimal(text)
        errors = ((relative, abs(value)), (absolute, 1), (Z * standard, 1))
        error = next((Decimal(share) * unit for share, unit in errors if math.isfinite(share)), 0)
        return (str(value - error), str(value + error)) if error else (None, None)


def log_deviation(point: Point, column: Real) -> float:
    """The standard deviation of the value's base-10 logarithm, as its interval implies it.

    In a bracket the truth may well lie at the far end, so that whole distance counts.
    """
    if point.low is None or point.high is None:
        return 0.0
    if not is_sampled(column):
        height = log10(point.value)
        return max(height - log10(point.low), log10(point.high) - height)
    is_count = isinstance(column, Integer)
    low = number(point.low) - 0.5 if is_count else point.low  # so that no count is certain
    return (log10(point.high) - log10(low)) / (2 * Z)
