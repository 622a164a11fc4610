"""A formula's range on a real interval, across kinks and up to branch points and 0/0.

Balls cannot touch the edge of an operation's domain, as sqrt(1 - x**2) does at 1, so this keeps an
interval's two ends, which may be infinite.
"""

import operator
from itertools import product
from math import inf, isnan, nextafter

import numpy as np
from flint import arb, arb_series

from harness.formulas.evaluation import evaluate_ball
from harness.formulas.operations import OPERATIONS, Range
from harness.formulas.syntax import Node
from harness.numerics.arrays import LEAST_DOUBLE
from harness.numerics.balls import interval

_TERMS = 10
"""Of a Taylor series."""
_LIMIT_ROUNDING = 1e-15


class OutsideDomainError(ArithmeticError):
    """The formula has no value anywhere on the interval."""


def value_range(node: Node, low: float, high: float) -> Range:
    """Bounds on the formula's values on [low, high], wherever it has one.

    >>> from harness.formulas import parse
    >>> value_range(parse("sqrt(1 - x**2)"), 0.0, 2.0)
    (0.0, 1.0)
    """
    if not node.variables:
        return _ends(evaluate_ball(node, arb(0)))
    if node.name == "variable":
        return low, high
    ranges = [value_range(each, low, high) for each in node.arguments]
    operation = node.operation
    if operation.monotone_on:
        return _extremes(node.name, _within(ranges[0], operation.monotone_on), *ranges[1:])
    if node.name == "**":
        return _power(*ranges)
    if node.name == "/":
        above, below = ranges
        limit = _across_zero(node, low, high) if below[0] <= 0 <= below[1] else None
        return limit or _extremes("*", above, _power(below, (-1.0, -1.0)))
    least, most = _ends(operation.ball(*(interval(*each) for each in ranges)))
    return max(least, operation.values_within[0]), min(most, operation.values_within[1])


def is_one_piece(node: Node, low: float, high: float) -> bool:
    """Whether the formula is proved to have no jump on [low, high], and no kink inside it."""
    for each in node.walk():
        if each.variables and each.operation.is_step:
            least, most = value_range(each, low, high)
            if least != most:
                return False
        elif each.variables and each.operation.branch:
            first, *second = each.arguments
            least, most = value_range(Node("-", (first, *second)) if second else first, low, high)
            if least < 0 < most:
                return False
    return True


def _ends(ball: arb) -> Range:
    """Rounded outwards, unless the ball is a double."""
    if not ball.is_finite():
        return -inf, inf
    if ball.is_exact() and ball == float(ball):
        return float(ball), float(ball)
    return nextafter(float(ball.lower()), -inf), nextafter(float(ball.upper()), inf)


def _within(values: Range, domain: Range) -> Range:
    if values[1] < domain[0] or values[0] > domain[1]:
        raise OutsideDomainError
    return max(values[0], domain[0]), min(values[1], domain[1])


def _extremes(name: str, *ranges: Range) -> Range:
    operation = OPERATIONS[name]
    found: list[float] = []
    for point in product(*({low, high, min(max(low, 0.0), high)} for low, high in ranges)):
        ball = operation.ball(*map(arb, point)) if np.all(np.isfinite(point)) else arb.nan()
        if ball.is_finite():
            found += _ends(ball)
            continue
        with np.errstate(all="ignore"):  # a limit, such as log 0 or atan ∞
            limit = float(operation.double(*np.array(point)))
        if isnan(limit):  # for 0·∞, the other corners bound the products near it
            found += (0.0,) if name == "*" else (-inf, inf)
        else:
            found += (limit * (1 - _LIMIT_ROUNDING), limit * (1 + _LIMIT_ROUNDING))
    return min(found), max(found)


def _power(base: Range, exponent: Range) -> Range:
    if exponent[0] != exponent[1] or not exponent[0].is_integer():
        base = _within(base, (0.0, inf))
    if base[0] < 0 <= base[1] and exponent[0] < 0:  # a pole, approached from the left too
        left = _extremes("**", (base[0], -LEAST_DOUBLE), exponent)
        right = _extremes("**", (0.0, base[1]), exponent) if base[1] else left
        pole = -inf if exponent[0] % 2 else inf
        return min(left[0], right[0], pole), max(left[1], right[1], pole)
    return _extremes("**", (base[0] + 0.0, base[1]), exponent)


def _across_zero(quotient: Node, low: float, high: float) -> Range | None:
    """The range of a quotient whose two sides vanish together at an end of the interval."""
    for end in (low, high):
        try:
            series = _series(quotient, arb(end), interval(low, high))[1]
        except (ValueError, ZeroDivisionError):
            continue
        if series[0].is_finite():
            return _ends(series[0])
    return None


def _series(node: Node, point: arb, ball: arb) -> list[arb_series]:
    """The Taylor series at a point, and one that holds those at every point of a ball around it.

    If g vanishes to order v at the point, the k-th Taylor coefficient of g(x)/(x - point)^v is a
    mean of g's (k + v)-th between the two. So both series of a quotient's sides shift by v.
    """
    if not node.variables:
        return [arb_series([evaluate_ball(node, point)], _TERMS)] * 2
    if node.name == "variable":
        return [arb_series([at, 1], _TERMS) for at in (point, ball)]
    first, *others = (_series(each, point, ball) for each in node.arguments)
    if node.name == "**" and not node.arguments[1].variables:
        exponent = others[0][0][0]
        if exponent.is_integer() and exponent >= 0:
            return [each ** int(exponent.unique_fmpz()) for each in first]
        return [(each.log() * exponent).exp() for each in first]
    if node.operation.series:
        return list(map(node.operation.series, first, *others))
    if node.name != "/":
        raise ValueError(f"{node.name} has no Taylor series here")
    [second] = others
    order = second[0].valuation()
    terms = min(each.prec for each in (*first, *second)) - order
    if order < 0 or terms < 1 or not all(first[0][k].is_zero() for k in range(order)):
        raise ZeroDivisionError
    top, bottom = (
        [arb_series(s.coeffs()[order:], terms) for s in side] for side in (first, second)
    )
    if any(each[0].contains(0) for each in bottom):
        raise ZeroDivisionError
    return list(map(operator.truediv, top, bottom))
