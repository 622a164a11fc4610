"""A value in LaTeX, with only the digits that its error supports."""

import decimal
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, Decimal

from harness.figures.values import number
from harness.results.needed import Needed
from harness.results.sheet import Row
from harness.sweep.columns import NUMBER, Integer, Real
from harness.sweep.declaration import Declaration

_DIGITS_WITHOUT_ERROR, _DIGITS_OF_A_FLOAT = 3, 15
_NARROW_BRACKET = 1e-3
"""Its relative width, under which its ends would have the same digits."""
_WIDE = decimal.Context(prec=60, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)


def needed_field(needed: Needed) -> str:
    if needed.enough is None and not needed.least:
        return needed.text
    return f"${needed.text.replace('–', '$--$')}$"


def field(row: Row, name: str, declared: Declaration, digits: int | None) -> str:
    """Of a column that holds numbers."""
    column, text, status = declared.columns.get(name), row.get(name), row.get("status", "ok")
    is_result = isinstance(column, Real) and name != declared.step and not column.per_cell
    bracket = _bracket(row, column, declared, digits) if isinstance(column, Real) else None
    if bracket:
        return bracket
    if status != "ok" and is_result and not isinstance(column, Integer):
        return status
    if isinstance(column, Integer) and column.interval:
        low, high = (row.get(end) for end in column.interval)
        if low is not None:
            return _count_within(text, low, high)
    if text is None:
        return "--"
    value = Decimal(text)
    if not value.is_finite():
        if value.is_nan():
            return "--"
        return r"$-\infty$" if value < 0 else r"$\infty$"
    with decimal.localcontext(_WIDE):
        if not isinstance(column, Real) or isinstance(column, Integer):  # a key, or a count
            is_whole = abs(value) < 10**_DIGITS_OF_A_FLOAT and value == int(value)
            return f"${_written(value.quantize(1) if is_whole else value)}$"
        return f"${_value(value, row, column, digits)}$"


def _bracket(row: Row, column: Real, declared: Declaration, digits: int | None) -> str | None:
    """For a value that is itself one end of a wide bracket, as a class's residual is."""
    ends = declared.bracket_of(column)
    if ends is None or ends[0] not in row or number(row.get(column.error or "")) < _NARROW_BRACKET:
        return None
    low, high = (field(row | {"status": "ok"}, end, declared, digits).strip("$") for end in ends)
    return rf"$[{low},\,{high}]$" if ends[1] in row else rf"$\ge {low}$"


def _count_within(text: str | None, low: str, high: str | None) -> str:
    """A count that was not found still has the end that it lies beyond."""
    least = int(Decimal(low))
    if text is None and high is None:
        return f"$> {least - 1}$"
    count = "" if text is None else rf"{int(Decimal(text))}\;"
    most = r"\infty)" if high is None else f"{int(Decimal(high))}]"
    return rf"${count}[{least},\,{most}$"


def _value(value: Decimal, row: Row, column: Real, digits: int | None) -> str:
    def stated(name: str | None) -> Decimal | None:
        text = row.get(name or "", "")
        return Decimal(text) if NUMBER.fullmatch(text) and Decimal(text).is_finite() else None

    def rounded(each: Decimal, place: int, direction: str = ROUND_HALF_EVEN) -> str:
        place = max(place, each.adjusted() + 1 - min(digits or 99, _DIGITS_OF_A_FLOAT))
        return _written(each.quantize(Decimal(1).scaleb(place), direction))

    low_name, high_name = column.interval or (None, None)
    low, high, relative = stated(low_name), stated(high_name), stated(column.error)
    error = stated(column.absolute_error) if relative is None else abs(relative * value)
    if error is None and low is not None and high is not None and high > low:
        place = ((high - low) / 2).adjusted()
        ends = rounded(low, place, ROUND_FLOOR), rounded(high, place, ROUND_CEILING)
        return rf"{rounded(value, place)}\;[{ends[0]},\,{ends[1]}]"
    deviation = stated(column.standard_error) if error is None else None
    if deviation:
        error = 2 * deviation
    if not value:
        return rf"\le {rounded(error, error.adjusted(), ROUND_CEILING)}" if error else "0"
    side = column.bound or {high_name: "upper", low_name: "lower"}.get(column.name)
    direction = {"upper": ROUND_CEILING, "lower": ROUND_FLOOR}.get(side or "", ROUND_HALF_EVEN)
    if error is None:
        return rounded(value, value.adjusted() + 1 - _DIGITS_WITHOUT_ERROR, direction)
    # Half a unit of the last place is left for the error, and half for rounding.
    place = int((2 * error).log10().to_integral_value(ROUND_CEILING)) if error else -(10**9)
    if place > value.adjusted():  # not one digit is sure
        place = error.adjusted()
        return rf"{rounded(value, place)} \pm {rounded(error, place, ROUND_CEILING)}"
    return rounded(value, place, direction)


def _written(value: Decimal) -> str:
    """With every digit that it has, and no zero that only fills a place."""
    exponent = int(value.as_tuple().exponent)
    if not value or (exponent <= 0 and -4 < value.adjusted() < 15):
        return f"{value:zf}"
    return rf"{value.scaleb(-value.adjusted()):f} \times 10^{{{value.adjusted()}}}"
