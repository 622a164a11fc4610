"""How a row changed, by what its task declares. Decimals keep values below 1e-308."""

import decimal
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, NamedTuple

from harness.results.sheet import NUMBER, Row
from harness.sweep.columns import Real, Truth
from harness.sweep.declaration import Declaration
from harness.sweep.errors import InputError
from harness.sweep.labels import short

WIDE = decimal.Context(prec=40, Emin=decimal.MIN_EMIN, Emax=decimal.MAX_EMAX)
_ROUNDING = Decimal("1e-12")
"""The relative error of a value that states none."""
_ESTIMATE_SLACK = 2
"""The factor by which a resolved value may exceed its unresolved upper estimate."""
_SHARPER = 1000
"""The factor by which a stated error must fall to count as an improvement."""


class Change(NamedTuple):
    verdict: Literal["worse", "better", "noted"]
    kind: str
    column: str
    detail: str
    """For one that is only noted, a phrase under which such rows are counted."""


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

    def ends(self, column: Real) -> tuple[Decimal, Decimal] | None:
        """Of a value's interval."""
        low, high = map(self.number, column.interval) if column.interval else (None, None)
        return None if low is None or high is None else (low, high)

    def error(self, column: Real, by_interval: bool = False) -> Decimal:
        """The absolute error that the row states for a value, or the width of its interval."""
        size = abs(self.number(column.name) or Decimal(0))
        relative, absolute = (self.number(n or "") for n in (column.error, column.absolute_error))
        if (by_interval or relative is None) and (ends := self.ends(column)):
            stated = max(ends[1] - ends[0], size * max(abs(relative or _ROUNDING), _ROUNDING))
        elif absolute is not None:
            stated = abs(absolute) + size * _ROUNDING
        else:
            stated = size * (_ROUNDING if relative is None else abs(relative))
        return stated + size * Decimal(column.tolerance) + self.rounding(column.name)


def states_an_error(column: Real) -> bool:
    return bool(column.error or column.absolute_error)


def is_sampled(column: Real) -> bool:
    """Whether it is a mean that `risks` tests."""
    return bool(column.standard_error and column.better)


def is_checked(column: Real) -> bool:
    return not column.advisory and (states_an_error(column) or bool(column.better))


def allowed_change(column: Real, base: Side, new: Side) -> Decimal:
    """A lower end that falls behind widens its own row's interval, which must not excuse it."""
    return base.error(column, by_interval=column.better == "more") + new.error(column)


def changes(declared: Declaration, base: Side, new: Side, is_first: bool) -> Iterator[Change]:
    """Each way in which a row changed. A cell's own values are compared in its first row."""
    before, after = base.row, new.row
    cause = f": {after['message']}" if "message" in after else ""
    for check in declared.columns.values():
        if isinstance(check, Truth) and check.good is not None:
            yield from _of_check(check, before.get(check.name), after.get(check.name), cause)
    statuses = before["status"], after["status"]
    if statuses[0] != statuses[1]:
        detail = "it was {}, and is now {}".format(*statuses)
        if statuses[0] == "ok":
            yield Change("worse", "status", "status", detail + cause)
        elif statuses == ("unresolved", "ok") and (above := _above_estimate(declared, base, new)):
            yield above
        elif statuses[1] == "ok":
            yield Change("better", "status", "status", detail)
        else:
            yield Change(
                "noted", "status", "status", "Rows that were {} and are {}".format(*statuses)
            )
    if statuses != ("ok", "ok"):
        return
    for column in declared.values:
        name = column.name
        if before.get(name) == after.get(name) and not (column.error and name in before):
            continue
        if (column.per_cell and not is_first) or not (
            change := _of_value(column, base, new, cause)
        ):
            continue
        if change.verdict == "worse" and column.advisory:
            change = change._replace(verdict="noted", detail=f"Rows whose {column.words} got worse")
        yield change


def _of_check(check: Truth, before: str | None, after: str | None, cause: str) -> Iterator[Change]:
    """A check that must be true fails when it is empty too. One that must be false does not."""
    passed, passes = ((text == "true") == check.good for text in (before, after))
    if passed and not passes:
        fault = check.fault or f"{check.name} is now {after or 'empty'}"
        yield Change("worse", check.kind, check.name, fault + cause * bool(check.good))
    elif passes and not passed and before and after:
        yield Change("better", check.kind, check.name, f"{check.name} is now {after}")


def _above_estimate(declared: Declaration, base: Side, new: Side) -> Change | None:
    if not (main := declared.main) or main.better != "less" or not states_an_error(main):
        return None
    name = main.name
    estimate, now = base.number(name), new.number(name)
    if estimate is None or now is None or now <= WIDE.multiply(_ESTIMATE_SLACK, estimate):
        return None
    detail = f"{name} {new.row[name]} is above its earlier upper estimate, {base.row[name]}"
    return Change("worse", "moved", name, detail)


def _of_value(column: Real, base: Side, new: Side, cause: str) -> Change | None:
    name = column.name
    if not (states_an_error(column) or column.better or column.interval):
        return None
    if base.row.get(name) == new.row.get(name):
        return _sharper(column, base, new)
    old, now = base.number(name), new.number(name)
    if old is None or now is None:
        if not (states_an_error(column) or column.better):
            return None
        if old is not None:
            detail = f"{name} was {short(base.row[name])}, and has no value{cause}"
            return Change("worse", "lost", name, detail)
        detail = f"{name} had no value, and is now {short(new.row.get(name))}"
        return None if now is None else Change("better", "found", name, detail)
    if is_sampled(column) or max(abs(old), abs(now)) < column.negligible:
        return None
    verdict: Literal["worse", "better"] = (
        "better" if (now < old) == (column.better == "less") else "worse"
    )
    moved = f"{name} {short(base.row[name])} → {short(new.row[name])}"
    if column.interval and not states_an_error(column):
        ours, theirs = base.ends(column), new.ends(column)
        if not (ours and theirs and (ours[1] < theirs[0] or theirs[1] < ours[0])):
            return None
        if column.better is None:
            return Change(
                "noted", "moved", name, f"Rows whose `{name}` changed beyond its intervals"
            )
        return Change(verdict, "moved", name, f"{moved}, beyond its intervals")
    with decimal.localcontext(WIDE):
        if not states_an_error(column):
            slack = min(abs(old), abs(now)) * (Decimal(column.tolerance) + 2 * _ROUNDING)
            is_same = abs(now - old) <= slack + base.rounding(name) + new.rounding(name)
            return None if is_same else Change(verdict, "moved", name, moved)
        allowed = allowed_change(column, base, new)
        if (change := abs(now - old)) <= allowed:
            return _sharper(column, base, new)
        scale = abs(old or now)
        sizes = f"by {change / scale:.1e} of itself; the errors allow {allowed / scale:.1e}"
    return Change("worse", "moved", name, f"{name} {base.row[name]} → {new.row[name]}, {sizes}")


def _sharper(column: Real, base: Side, new: Side) -> Change | None:
    if not (name := column.error) or base.row.get(name) == new.row.get(name) or column.interval:
        return None
    old, now = base.number(name), new.number(name)
    if old is None or now is None or max(now, _ROUNDING) * _SHARPER > old:
        return None
    return Change("better", "sharper", name, f"{name} {old:.1e} → {now:.1e}")
