"""A row's numbers and the errors that it states. Decimals keep values below 1e-308."""

import decimal
from dataclasses import dataclass
from decimal import Decimal

from harness.results.sheet import Row
from harness.sweep.columns import NUMBER, Real
from harness.sweep.errors import InputError

WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
ROUNDING = Decimal("1e-12")
"""The relative error of a value that states none."""


@dataclass(frozen=True)
class Side:
    """A row, and whether a spreadsheet may have rounded it."""

    row: Row
    is_resaved: bool = False

    def number(self, column: str | None) -> Decimal | None:
        """None if it is empty, infinite or NaN."""
        text = self.row.get(column or "")
        if text is None:
            return None
        if not NUMBER.fullmatch(text):
            raise InputError(f"cell {self.row['cell']} has '{text}' for {column}: not a number")
        number = Decimal(text)
        return number if number.is_finite() else None

    def size(self, column: Real) -> Decimal:
        return abs(self.number(column.name) or Decimal(0))

    def rounding(self, column: str) -> Decimal:
        """Half the last place that a spreadsheet kept: 3 digits with an exponent, else 10."""
        number = self.number(column) if self.is_resaved else None
        if not number:
            return Decimal(0)
        has_exponent = "e" in self.row[column].lower()
        place = number.adjusted() - 2 if has_exponent else max(number.adjusted(), 0) - 9
        return Decimal(5).scaleb(min(place, int(number.as_tuple().exponent)) - 1, WIDE)

    def ends(self, column: Real) -> tuple[Decimal, Decimal] | None:
        """Of a value's interval."""
        low, high = map(self.number, column.interval or (None, None))
        return None if low is None or high is None else (low, high)

    def width(self, column: Real) -> Decimal | None:
        ends = self.ends(column)
        return None if ends is None else ends[1] - ends[0]

    def stated_error(self, column: Real) -> Decimal | None:
        """The first that it has of an error, an interval's width and a standard error; absolute."""
        relative = self.number(column.error)
        stated = (
            self.number(column.absolute_error),
            None if relative is None else relative * self.size(column),
            self.width(column),
            self.number(column.standard_error),
        )
        return next((abs(each) for each in stated if each is not None), None)

    def allowance(self, column: Real) -> Decimal:
        """Its share in the change that is allowed: its error, rounding and any tolerance."""
        size = self.size(column)
        error = max(self.stated_error(column) or Decimal(0), size * ROUNDING)
        return error + size * Decimal(column.tolerance) + self.rounding(column.name)


def allowed_change(column: Real, base: Side, new: Side) -> Decimal:
    """Of a value with a stated error.

    A lower end may move within its earlier interval. If it falls behind, it widens its own
    row's interval, which must not excuse it.
    """
    within = base.width(column) if column.better == "more" else None
    return max(base.allowance(column), within or Decimal(0)) + new.allowance(column)
