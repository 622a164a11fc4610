"""A formula's value: in double precision, in balls, and as a logarithm that cannot overflow."""

from collections.abc import Container, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from scipy import special

from harness.formulas.operations import OPERATIONS, STEPS
from harness.formulas.syntax import Node
from harness.parameters import Floats, Mask

Points = Floats | Mapping[int, Floats]
"""An array that stands for every variable, or one array for each variable's index."""

_LOG_RANGE = 600
"""Doubles hold e^±709. Beyond e^±600, an operation works on logarithms."""
_SMALLEST_NORMAL = np.finfo(float).smallest_normal
_CANCELLED = 1e-5
"""A sum that is larger beside its terms keeps 11 digits."""
_EXACT = {"negative", "abs", "min", "max", "relu", *STEPS}


def evaluate(node: Node, x: Points) -> Floats:
    """The formula as written, in doubles. `evaluate_accurately` is safe against cancellation."""

    def visit(node: Node) -> Any:
        if node.name == "number":
            return np.float64(node.value)
        if node.name == "variable":
            return x[int(node.value)] if isinstance(x, Mapping) else x
        return OPERATIONS[node.name].double(*map(visit, node.arguments))

    with np.errstate(all="ignore"):
        return visit(node) * _ones(x)


def evaluate_widely(node: Node, x: Mapping[int, Floats]) -> Floats:
    """`evaluate` on flat arrays, but through logarithms where a step leaves the range of doubles.

    >>> from harness.formulas import parse
    >>> evaluate_widely(parse("log(exp(x1) + exp(x2))"), {1: np.array([900.0]), 2: np.zeros(1)})
    array([900.])
    """
    values, is_lost = evaluate_with_doubts(node, x)
    if is_lost.any():
        values[is_lost] = evaluate_log(node, {j: each[is_lost] for j, each in x.items()}).value
    return values


def evaluate_with_doubts(
    node: Node, x: Mapping[int, Floats], sums: Container[int] = ()
) -> tuple[Floats, Mask]:
    """`evaluate` on flat arrays, and where a step left the range of doubles or a sum cancelled.

    Only the `sums` are watched, which are given by the `id` of their nodes.
    """
    ones = _ones(x)
    is_doubtful = np.zeros(ones.shape, dtype=bool)
    flags: list[str] = []

    def visit(node: Node) -> Any:
        if node.name == "number":
            return np.float64(node.value)
        if node.name == "variable":
            return x[int(node.value)]
        arguments = list(map(visit, node.arguments))
        value = OPERATIONS[node.name].double(*arguments)
        if flags:
            flags.clear()
            is_doubtful[...] |= (np.abs(value) < _SMALLEST_NORMAL) | np.isinf(value)
        if id(node) in sums:
            is_doubtful[...] |= np.abs(value) < _CANCELLED * np.abs(arguments[1])
        return value

    with np.errstate(all="ignore", over="call", under="call", call=lambda k, _: flags.append(k)):
        values = visit(node) * ones
    # scipy's special functions raise no flags, so their overflows show only in the result.
    return values, is_doubtful | ~np.isfinite(values)


def _ones(x: Points) -> Floats:
    return np.ones(np.shape(next(iter(x.values())) if isinstance(x, Mapping) else x))


def evaluate_ball(node: Node, x: arb | dict[int, arb]) -> arb:
    """An enclosure of the value. A number in the formula is the double nearest to its text."""
    name, arguments = node.name, node.arguments
    if name == "variable":
        return x[int(node.value)] if isinstance(x, dict) else x
    if name == "number":
        return arb(node.value)
    # Written out by arity, since this runs once for each operation at each node of a rule.
    operation = OPERATIONS[name].ball
    if len(arguments) == 2:
        return operation(evaluate_ball(arguments[0], x), evaluate_ball(arguments[1], x))
    return operation(evaluate_ball(arguments[0], x)) if arguments else operation()


class LogValue(NamedTuple):
    """`value` may have overflowed or underflowed, keeping its sign; `log` is still log |value|."""

    value: Any
    log: Any
    is_in_range: bool = False
    """True if every entry is known to lie well within the range of doubles."""

    @property
    def sign(self) -> Any:
        return np.copysign(1.0, self.value)


def evaluate_log(node: Node, x: Points, nudges: Iterator[Floats] | None = None) -> LogValue:
    """With `nudges`, each operation that rounds is multiplied by the next of them."""

    def visit(node: Node) -> LogValue:
        if node.name == "number":
            return _with_log(np.float64(node.value))
        if node.name == "variable":
            return _with_log(x[int(node.value)] if isinstance(x, Mapping) else x)
        nudge = next(nudges) if nudges and node.name not in _EXACT else None
        return _apply(node.name, list(map(visit, node.arguments)), nudge)

    with np.errstate(all="ignore"):
        value, log, _ = visit(node)
    ones = _ones(x)
    return LogValue(value * ones, log * ones)


def _with_log(value: Any) -> LogValue:
    log = np.log(np.abs(value))
    return LogValue(value, log, bool(np.abs(log).max(initial=0) < _LOG_RANGE))


def _apply(name: str, arguments: list[LogValue], nudge: Floats | None) -> LogValue:
    value = OPERATIONS[name].double(*(each.value for each in arguments))
    value, log, _ = result = _with_log(value if nudge is None else value * nudge)
    if result.is_in_range and all(each.is_in_range for each in arguments):
        return result
    in_range = np.abs(log) < _LOG_RANGE
    for argument in arguments:
        in_range = in_range & ((np.abs(argument.log) < _LOG_RANGE) | (argument.log == -np.inf))
    if in_range.all() or (wide := _wide_range(name, *arguments)) is None:
        return result
    sign, wide_log = wide
    wide_log = wide_log if nudge is None else wide_log * nudge
    return LogValue(
        np.where(in_range, value, sign * np.exp(wide_log)), np.where(in_range, log, wide_log)
    )


def _wide_range(name: str, a: LogValue, b: LogValue | None = None) -> tuple[Any, Any] | None:
    """Sign and logarithm of an operation that can leave the range of doubles."""
    if b is not None:
        return _wide_range_binary(name, a, b)
    size = np.abs(a.value)
    match name:
        case "negative":
            return -a.sign, a.log
        case "abs":
            return 1.0, a.log
        case "relu":
            return 1.0, np.where(a.sign > 0, a.log, -np.inf)
        case "sign":
            return a.sign, np.where(a.log == -np.inf, -np.inf, 0 * np.sign(a.value))
        case "sqrt":
            return 1.0, np.where(_is_negative(a), np.nan, a.log / 2)
        case "log":
            return np.sign(a.log), np.where(_is_negative(a), np.nan, np.log(np.abs(a.log)))
        case "log1p":
            value = np.where(a.log > _LOG_RANGE, np.log(a.sign) + a.log, np.log1p(a.value))
            return a.sign, np.where(a.log < -_LOG_RANGE, a.log, np.log(np.abs(value)))
        case "exp":
            return 1.0, a.value
        case "expm1":
            return a.sign, np.maximum(a.value, 0) + np.log(-np.expm1(-size))
        case "cosh" | "sech":
            log_cosh = np.logaddexp(size, -size) - np.log(2)
            return 1.0, log_cosh if name == "cosh" else -log_cosh
        case "sinh":
            return a.sign, size + np.log(-np.expm1(-2 * size) / 2)
        case "sigmoid":
            return 1.0, special.log_expit(a.value)
        case "softplus":
            return 1.0, np.where(a.value < -40, a.value, np.log(np.logaddexp(0, a.value)))
        case "ndtr":
            return 1.0, special.log_ndtr(a.value)
        case "erfc":
            return 1.0, np.log(2) + special.log_ndtr(-np.sqrt(2) * a.value)
        case "gelu":
            return a.sign, a.log + special.log_ndtr(a.value)
        case "silu":
            return a.sign, a.log + special.log_expit(a.value)
        case "gamma" | "rgamma":
            sign, log = special.gammasgn(a.value), special.gammaln(a.value)
            return (sign, log) if name == "gamma" else (np.nan_to_num(sign, nan=1), -log)
    return None


def _wide_range_binary(name: str, a: LogValue, b: LogValue) -> tuple[Any, Any] | None:
    match name:
        case "*":
            return a.sign * b.sign, a.log + b.log
        case "/":
            return a.sign * b.sign, a.log - b.log
        case "**":
            sign = np.power(np.where(_is_negative(a), -1.0, 1.0), b.value)
            return sign, np.where(b.value == 0, 0.0, b.value * a.log) + 0 * sign
        case "+" | "-":
            return _log_sum(a, b if name == "+" else LogValue(-b.value, b.log))
        case "min" | "max":
            sign, log = _log_sum(a, LogValue(-b.value, b.log))
            take_a = (sign > 0) == (name == "max")
            chosen = np.where(take_a, a.log, b.log)
            return np.where(take_a, a.sign, b.sign), np.where(np.isnan(log), np.nan, chosen)
    return None


def _log_sum(a: LogValue, b: LogValue) -> tuple[Any, Any]:
    larger, smaller = np.maximum(a.log, b.log), np.minimum(a.log, b.log)
    ratio = np.where(np.isinf(larger), 0.0, np.exp(smaller - larger))
    ratio = np.where((smaller == np.inf) & (a.sign != b.sign), np.nan, ratio)  # ∞ - ∞
    return np.where(a.log >= b.log, a.sign, b.sign), larger + np.log1p(a.sign * b.sign * ratio)


def _is_negative(a: LogValue) -> Any:
    return (a.sign < 0) & (a.log > -np.inf)
