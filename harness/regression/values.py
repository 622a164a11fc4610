"""Whether a row got worse, by the errors that it states. Decimals keep values below 1e-308."""

import decimal
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal

from harness.results.labels import short
from harness.results.sheet import NUMBER, Row
from harness.sweep.errors import InputError

WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_ROUNDING = Decimal("1e-12")
"""The relative error of a certificate's moments, and of a value that states none."""
_ABSOLUTE_ERRORS = ("floor_error",)
_LOOSE_GAP = Decimal("1e-4")


@dataclass(frozen=True)
class Side:
    """A row, and whether a spreadsheet may have rounded it."""

    row: Row
    is_resaved: bool = False

    def number(self, column: str) -> Decimal | None:
        """None if it is empty, infinite or NaN."""
        if (text := self.row.get(column)) is None:
            return None
        if not NUMBER.fullmatch(text):
            raise InputError(f"cell {self.row['cell']} has '{text}' for {column}: not a number")
        return number if (number := Decimal(text)).is_finite() else None

    def rounding(self, column: str) -> Decimal:
        """Half the last place that a spreadsheet kept: 3 digits with an exponent, else 10."""
        if not self.is_resaved or not (number := self.number(column)):
            return Decimal(0)
        has_exponent = "e" in self.row[column].lower()
        place = number.adjusted() - 2 if has_exponent else max(number.adjusted(), 0) - 9
        return Decimal(5).scaleb(min(place, int(number.as_tuple().exponent)) - 1, WIDE)

    def error(self, column: str) -> Decimal:
        """The absolute error that the row states for a value."""
        size = abs(self.number(column) or Decimal(0))
        upper, lower, gap = map(self.number, ("upper", "lower", "gap"))
        if column == "upper" and gap is not None:
            stated = size * (abs(gap) + _ROUNDING)
        elif column in ("upper", "lower"):
            width = 0 if upper is None or lower is None else max(upper - lower, Decimal(0))
            stated = width + size * _ROUNDING
        else:
            relative = self.number(f"{column}_error")
            stated = size * (_ROUNDING if relative is None else relative)
        return stated + self.rounding(column)


def regressions(base: Side, new: Side) -> Iterator[tuple[str, str, str]]:
    """The kind, the column and the description of each way in which a row got worse."""
    before, after = base.row, new.row
    cause = f": {after['message']}" if "message" in after else ""
    if before.get("verified") == "true" and after.get("verified") != "true":
        yield "unverified", "verified", f"its certificate is no longer verified{cause}"
    if after.get("bound_violated") == "true" and before.get("bound_violated") != "true":
        yield "violated", "bound_violated", "it now lies above its bound"
    if (before["status"], after["status"]) == ("unresolved", "ok"):
        estimate, now = base.number("residual"), new.number("residual")
        if estimate is not None and now is not None and now > WIDE.multiply(2, estimate):
            detail = f"residual {after['residual']} is above its earlier upper estimate"
            yield "moved", "residual", f"{detail}, {before['residual']}"
    if before["status"] != "ok":
        return
    if after["status"] != "ok":
        yield "status", "status", f"it was ok, and is now {after['status']}{cause}"
        return
    for column in (*_stated_columns(before), "risk"):
        if (old := base.number(column)) is None:
            continue
        if (now := new.number(column)) is None:
            yield "lost", column, f"{column} was {short(before[column])}, and has no value{cause}"
        elif column != "risk" and before[column] != after[column]:
            with decimal.localcontext(WIDE):
                allowed, change = _allowed(base, new, column), abs(now - old)
                if change <= allowed:
                    continue
                scale = abs(old or now)
                sizes = f"by {change / scale:.1e} of itself; the errors allow {allowed / scale:.1e}"
            yield "moved", column, f"{column} {before[column]} → {after[column]}, {sizes}"


def _allowed(base: Side, new: Side, column: str) -> Decimal:
    if column == "lower" and "gap" in new.row:
        # A worse witness widens its own row's error, which must not excuse it.
        return base.error(column) + new.error("upper") + new.rounding(column)
    return base.error(column) + new.error(column)


def remarks(base: Side, new: Side) -> Iterator[str]:
    """What is worth knowing of two `ok` rows, though it is no regression."""
    before, after = base.number("gap"), new.number("gap")
    if before is not None and after is not None and after > max(100 * before, _LOOSE_GAP):
        yield "Certificates whose gap grew a hundredfold, to over 1e-4"
    for share in ("accepted", "power"):
        ends = [side.number(f"{share}_{end}") for side in (base, new) for end in ("low", "high")]
        known = [end for end in ends if end is not None]
        if len(known) == 4 and (known[1] < known[2] or known[3] < known[0]):
            yield f"Rows whose `{share}` changed beyond its intervals"
    if not _stated_columns(base.row) and "risk_trials" not in base.row and "risk" not in base.row:
        yield f"Rows of task={base.row['task']} in which no value states an error to compare by"


def _stated_columns(row: Row) -> list[str]:
    """A certificate's ends, and each column X beside which X_error gives a relative error."""
    errors = (name for name in row if name.endswith("_error") and name not in _ABSOLUTE_ERRORS)
    names = ["residual", "upper", "lower", *(name.removesuffix("_error") for name in errors)]
    return [name for name in dict.fromkeys(names) if name in row]
