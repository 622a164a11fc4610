"""How each value of a row changed, by what its task declares."""

import contextlib
import decimal
import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Literal, NamedTuple

from harness.regression.sides import ROUNDING, WIDE, Side, allowed_change
from harness.sweep.columns import NUMBER, Column, File, Integer, Real, Text, Truth
from harness.sweep.declaration import Declaration
from harness.sweep.folder.files import ARTIFACTS
from harness.sweep.labels import short

_ESTIMATE_SLACK = 2
"""The factor by which a resolved value may exceed its unresolved upper estimate."""
_COARSER = 100
"""The factor by which an error, or an upper estimate, must grow to be a regression."""
_COARSER_WITH_A_MOVE = 10
"""The same for an error whose growth alone excuses a change of its value."""
_SHARPER = 1000
"""The factor by which an error must fall to be an improvement."""
_LOGARITHMS_AGREE = Decimal("1e-9")
_LONGEST_QUOTE = 80
_FIGURE = re.compile(r"(-?\d+\.\d*(?:e[+-]?\d{1,9})?|-?\d+e[+-]?\d{1,9})", re.I | re.A)
_PADDED = re.compile(r"0\d")
"""A code such as 0011, which no number is written as."""
_FILE = re.compile(rf'^{ARTIFACTS}/\w+/.+$|(?<="){ARTIFACTS}/\w+/[^"]+(?=")')
"""The path of a cell's file: a whole field, or an item of a list."""

Verdict = Literal["worse", "better", "noted", "uncompared"]


class Change(NamedTuple):
    verdict: Verdict
    kind: str
    column: str
    detail: str
    """For one that is noted or uncompared, a phrase under which such values are counted."""


def states_an_error(column: Real) -> bool:
    return bool(column.error or column.absolute_error)


def is_sampled(column: Real) -> bool:
    """Whether it is a mean, which `risks` tests."""
    return bool(column.standard_error) and not states_an_error(column)


def changes(declared: Declaration, base: Side, new: Side, is_whole: bool) -> Iterator[Change]:
    """Each way in which a row changed, but for its files and the tests of its means.

    A cell's own values are compared only if `is_whole`: the two curves have the same steps.
    """
    before, after = base.row, new.row
    for check in declared.checks:
        yield from _of_check(check, before.get(check.name), after.get(check.name), _cause(new))
    if before["status"] != after["status"]:
        yield _of_status(declared, base, new)
        return
    differing = {name for name, _ in before.items() ^ after.items()}
    if "message" in differing:
        yield Change("noted", "changed", "message", "Rows whose message changed")
    for column in declared.concerned_by(differing):
        if column.per_cell and not is_whole:
            continue
        with decimal.localcontext(WIDE):
            change = _of_column(declared, column, base, new)
        if change:
            yield as_declared(column, change)


def as_declared(column: Column, change: Change) -> Change:
    """What is only informative is noted, and fails nothing."""
    if not (column.advisory and change.verdict == "worse"):
        return change
    how = "got worse" if isinstance(column, Real) and column.better else "changed"
    return change._replace(verdict="noted", detail=f"Rows whose {column.name} {how}")


def files_in(field: str | None) -> list[str]:
    return _FILE.findall(field) if field and ARTIFACTS in field else []


def is_same_text(before: str, after: str) -> bool:
    """Whether they differ at most by the rounding of their decimal numbers, as two lists may."""
    ours, theirs = _FIGURE.split(before), _FIGURE.split(after)
    if ours[::2] != theirs[::2]:
        return False
    pairs = zip(map(Decimal, ours[1::2]), map(Decimal, theirs[1::2]), strict=True)
    with decimal.localcontext(WIDE):
        return all(abs(now - old) <= 2 * ROUNDING * abs(old) for old, now in pairs)


def of_error(column: Real, base: Side, new: Side) -> Change | None:
    """An error that is lost, or that grew or fell by orders of magnitude."""
    name, old, now = column.name, base.stated_error(column), new.stated_error(column)
    if now is None:
        lost = Change("worse", "error", name, f"{name} no longer states its error")
        return None if old is None else lost
    move = abs((new.number(name) or Decimal(0)) - (base.number(name) or Decimal(0)))
    has_moved = move > 2 * base.allowance(column)
    if old is None and (is_sampled(column) or not has_moved):
        return None
    old = old or Decimal(0)  # a value that stated no error stood for itself
    least = max(base.size(column) * ROUNDING, Decimal(column.negligible))
    if old > _SHARPER * max(now, least) and column.error and base.size(column):
        errors = (side.number(column.error) for side in (base, new))
        return Change("better", "sharper", column.error, f"{column.error} {_arrow(*errors)}")
    factor = _COARSER_WITH_A_MOVE if has_moved else _COARSER
    if now > max(factor * old, _COARSER * least):
        detail = f"the error of {name} grew: {_with_error(base, column)} → "
        return Change("worse", "error", name, detail + _with_error(new, column))
    return None


def _cause(new: Side) -> str:
    return f": {new.row['message']}" if "message" in new.row else ""


def _arrow(old: Decimal | None, now: Decimal | None) -> str:
    return f"{old or Decimal(0):.1e} → {now or Decimal(0):.1e}"


def _with_error(side: Side, column: Real) -> str:
    error = side.stated_error(column)
    return f"{short(side.row[column.name])} ± {f'{error:.1e}' if error else 0}"


def _quoted(text: str | None) -> str:
    if text is None:
        return "empty"
    return text if len(text) <= _LONGEST_QUOTE else f"{text[:_LONGEST_QUOTE]}…"


def _of_check(check: Truth, before: str | None, after: str | None, cause: str) -> Iterator[Change]:
    """A check that must be true fails when it is empty too. One that must be false does not."""
    passed, passes = ((text == "true") == check.good for text in (before, after))
    if passed and not passes:
        fault = check.fault or f"{check.name} is now {after or 'empty'}"
        change = Change("worse", check.kind, check.name, fault + cause if check.good else fault)
        yield as_declared(check, change)
    elif passes and not passed and before and after:
        yield Change("better", check.kind, check.name, f"{check.name} is now {after}")


def _of_status(declared: Declaration, base: Side, new: Side) -> Change:
    """`undefined` is an answer as much as `ok` is, so only `unresolved` can get better."""
    before, after = base.row["status"], new.row["status"]
    detail = f"it was {before}, and is now {after}"
    if (before, after) != ("unresolved", "ok"):
        return Change("worse", "status", "status", detail + _cause(new))
    return _above_estimate(declared, base, new) or Change("better", "status", "status", detail)


def _above_estimate(declared: Declaration, base: Side, new: Side) -> Change | None:
    main = declared.main
    if not main or main.better != "less" or not states_an_error(main):
        return None
    name = main.name
    estimate, now = base.number(name), new.number(name)
    if estimate is None or now is None or now <= WIDE.multiply(_ESTIMATE_SLACK, estimate):
        return None
    detail = f"{name} {new.row[name]} is above its earlier upper estimate, {base.row[name]}"
    return Change("worse", "moved", name, detail)


def _of_column(declared: Declaration, column: Column, base: Side, new: Side) -> Change | None:
    name = column.name
    before, after = base.row.get(name), new.row.get(name)
    if before is None:
        return None if after is None else _of_new_value(column, "had no value", after)
    if after is None:
        detail = f"{name} was {_quoted(short(before))}, and has no value{_cause(new)}"
        return Change("worse", "lost", name, detail)
    if isinstance(column, Text | Truth):
        return _of_text(column, before, after)
    if isinstance(column, Real) and all(map(NUMBER.fullmatch, (before, after))):
        return _of_number(declared, column, base, new)
    if all(NUMBER.fullmatch(text) and not _PADDED.match(text) for text in (before, after)):
        return _of_number(declared, Real(name), base, new)
    is_same = is_same_text(_without_layout(before), _without_layout(after))
    return None if is_same else _of_text(column, before, after)


def _without_layout(text: str) -> str:
    """Files are compared apart, and the order of a dictionary's keys means nothing."""
    text = _FILE.sub("", text)
    with contextlib.suppress(ValueError):
        return json.dumps(json.loads(text), sort_keys=True) if "{" in text else text
    return text


def _of_new_value(column: Column, earlier: str, text: str) -> Change | None:
    """Only an answer is better than none. A `diverged_at` is not."""
    if isinstance(column, File) and files_in(text):
        return None
    detail = f"{column.name} {earlier}, and is now {_quoted(short(text))}"
    if isinstance(column, Real) and (column.better or any(column.companions())):
        return Change("better", "found", column.name, detail)
    return Change("worse", "changed", column.name, detail)


def _of_text(column: Column, before: str, after: str) -> Change | None:
    name = column.name
    detail = f"{name} {_quoted(before)} → {_quoted(after)}"
    if not (isinstance(column, Text) and column.exact):
        return Change("worse", "changed", name, detail)
    was_exact, is_exact = (column.is_exact(text) for text in (before, after))
    if was_exact == is_exact:
        return Change("noted", "changed", name, f"Rows whose {name} changed")
    if was_exact:
        return Change("worse", "inexact", name, f"{detail}, which is not exact")
    return Change("better", "exact", name, detail)


def _of_number(declared: Declaration, column: Real, base: Side, new: Side) -> Change | None:
    name = column.name
    old, now = base.number(name), new.number(name)
    if old is None or now is None:
        return _of_infinity(column, base, new)
    has_no_error = base.stated_error(column) is None and new.stated_error(column) is None
    if has_no_error and states_an_error(column) and base.row["status"] != "ok":
        return _of_estimate(name, old, now)
    if has_no_error:
        moved = _beyond_rounding(column, base, new, now - old)
    elif is_sampled(column):
        return None
    elif states_an_error(column):
        moved = _beyond_errors(column, base, new, now - old)
    else:
        moved = _beyond_intervals(column, base, new, now - old)
    if moved and max(abs(old), abs(now)) >= column.negligible:
        return moved
    logarithm = _of_logarithm(column, base, new) if old == now else None
    if logarithm:
        return logarithm
    # An error that its task declares as a value, such as a solver's gap, has a rule of its own.
    error = column.absolute_error or column.error
    if error is not None and error not in declared.subordinate:
        return None
    return of_error(column, base, new)


def _direction(column: Real, rise: Decimal) -> Verdict:
    is_better = rise < 0 if column.better == "less" else rise > 0 and column.better == "more"
    return "better" if is_better else "worse"


def _of_infinity(column: Real, base: Side, new: Side) -> Change | None:
    """One of the two is infinite or NaN."""
    name = column.name
    old, now = Decimal(base.row[name]), Decimal(new.row[name])
    detail = f"{name} {short(base.row[name])} → {short(new.row[name])}"
    if (old.is_nan() and now.is_nan()) or old == now:
        return None
    if now.is_nan():
        return Change("worse", "lost", name, detail + _cause(new))
    if old.is_nan():
        return _of_new_value(column, "was nan", new.row[name])
    return Change(_direction(column, now - old), "moved", name, detail)


def _of_estimate(name: str, old: Decimal, now: Decimal) -> Change | None:
    if abs(now - old) <= 2 * ROUNDING * abs(old):
        return None
    if abs(now) > _COARSER * abs(old):
        return Change("worse", "error", name, f"the estimate of {name} grew: {_arrow(old, now)}")
    return Change("uncompared", "moved", name, "Estimates that moved in rows that are not ok")


def _beyond_rounding(column: Real, base: Side, new: Side, rise: Decimal) -> Change | None:
    name = column.name
    texts = base.row[name], new.row[name]
    is_whole = isinstance(column, Integer) or all(text.lstrip("-").isdigit() for text in texts)
    share = Decimal(column.tolerance) + (0 if is_whole else 2 * ROUNDING)
    slack = share * min(base.size(column), new.size(column))
    if abs(rise) <= slack + base.rounding(name) + new.rounding(name):
        return None
    shown = texts if short(texts[0]) == short(texts[1]) else map(short, texts)
    return Change(_direction(column, rise), "moved", name, f"{name} {' → '.join(shown)}")


def _beyond_errors(column: Real, base: Side, new: Side, rise: Decimal) -> Change | None:
    """Two values that both claim to be right disagree, so neither way is an improvement."""
    name, allowed = column.name, allowed_change(column, base, new)
    if abs(rise) <= allowed:
        return None
    scale = base.size(column) or new.size(column)
    sizes = f"by {abs(rise) / scale:.1e} of itself; the errors allow {allowed / scale:.1e}"
    return Change("worse", "moved", name, f"{name} {base.row[name]} → {new.row[name]}, {sizes}")


def _beyond_intervals(column: Real, base: Side, new: Side, rise: Decimal) -> Change | None:
    """A row without an interval has its value alone."""
    name = column.name
    ours, theirs = (side.ends(column) or (Decimal(side.row[name]),) * 2 for side in (base, new))
    slack = base.size(column) * (Decimal(column.tolerance) + 2 * ROUNDING)
    do_meet = max(ours[0], theirs[0]) <= min(ours[1], theirs[1]) + slack
    widths = ours[1] - ours[0] + theirs[1] - theirs[0]  # a value may have left its own interval
    if do_meet and abs(rise) <= widths + slack:
        return None
    detail = f"{name} {short(base.row[name])} → {short(new.row[name])}, beyond its intervals"
    return Change(_direction(column, rise), "moved", name, detail)


def _of_logarithm(column: Real, base: Side, new: Side) -> Change | None:
    """Of a value that stayed the same. Plots and MLflow show its logarithm."""
    old, now = base.number(column.log10), new.number(column.log10)
    if column.log10 is None or old is None:
        return None
    slack = _LOGARITHMS_AGREE + base.rounding(column.log10) + new.rounding(column.log10)
    if now is not None and abs(now - old) <= slack:
        return None
    detail = f"{column.log10} {base.row[column.log10]} → {_quoted(new.row.get(column.log10))}"
    return Change("worse", "moved", column.log10, f"{detail}, while {column.name} stayed")
