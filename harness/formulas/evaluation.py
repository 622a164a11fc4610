"""A formula's value: in double precision, in balls, and as a logarithm that cannot overflow."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from flint import arb
from scipy import special

from harness.formulas.operations import OPERATIONS
from harness.formulas.syntax import Node
from harness.parameters import Floats


def evaluate(node: Node, x: Floats | Mapping[int, Floats]) -> Floats:
    """Values at x, which stands for every variable, or at one array for each variable's index."""

    def visit(node: Node) -> Any:
        if node.name == "number":
            return np.float64(node.value)
        if node.name == "variable":
            return x[int(node.value)] if isinstance(x, Mapping) else x
        return OPERATIONS[node.name].double(*map(visit, node.arguments))

    with np.errstate(all="ignore"):
        return visit(node) * np.ones_like(next(iter(x.values())) if isinstance(x, Mapping) else x)


def evaluate_ball(node: Node, x: arb) -> arb:
    """An enclosure of the value. A number in the formula is the double nearest to its text."""
    if node.name == "number":
        return arb(node.value)
    if node.name == "variable":
        return x
    return OPERATIONS[node.name].ball(*[evaluate_ball(each, x) for each in node.arguments])


class LogValue(NamedTuple):
    """`value` may have overflowed or underflowed, keeping its sign; `log` is still log |value|."""

    value: Any
    log: Any

    @property
    def sign(self) -> Any:
        return np.copysign(1.0, self.value)


def evaluate_log(node: Node, x: Floats) -> LogValue:
    with np.errstate(all="ignore"):
        value, log = _visit_log(node, x)
    return LogValue(value * np.ones_like(x), log + np.zeros_like(x))


def _visit_log(node: Node, x: Floats) -> LogValue:
    if node.name in ("number", "variable"):
        value = x if node.name == "variable" else np.float64(node.value)
        return LogValue(value, np.log(np.abs(value)))
    arguments = [_visit_log(each, x) for each in node.arguments]
    value = OPERATIONS[node.name].double(*(each.value for each in arguments))
    log = np.log(np.abs(value))
    in_range = np.abs(log) < 600
    for argument in arguments:
        in_range = in_range & (np.abs(argument.log) < 600)
    if np.all(in_range) or (wide := _wide_range(node.name, *arguments)) is None:
        return LogValue(value, log)
    sign, wide_log = wide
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
            value = np.where(a.log > 600, np.log(a.sign) + a.log, np.log1p(a.value))
            return a.sign, np.where(a.log < -600, a.log, np.log(np.abs(value)))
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
        case "gamma":
            return special.gammasgn(a.value), special.gammaln(a.value)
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
    return np.where(a.log >= b.log, a.sign, b.sign), larger + np.log1p(a.sign * b.sign * ratio)


def _is_negative(a: LogValue) -> Any:
    return (a.sign < 0) & (a.log > -np.inf)
