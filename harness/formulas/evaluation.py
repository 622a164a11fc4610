"""A formula's value: in double precision, in balls, and as a logarithm that cannot overflow."""

from collections.abc import Container, Iterator, Mapping
from typing import Any

import numpy as np
from flint import arb

from harness.formulas.logarithms import LOG_RANGE, LogValue
from harness.formulas.operations import OPERATIONS, Operation
from harness.formulas.syntax import Node
from harness.parameters import Floats, Mask

Points = Floats | Mapping[int, Floats]
"""An array that stands for every variable, or one array for each variable's index."""

_SMALLEST_NORMAL = np.finfo(float).smallest_normal
_CANCELLED = 1e-5
"""A sum that is larger beside its terms keeps 11 digits."""


def evaluate(node: Node, x: Points) -> Floats:
    """The formula as written, in doubles. `evaluate_accurately` is safe against cancellation."""

    def visit(node: Node) -> Any:
        if node.name == "number":
            return np.float64(node.value)
        if node.name == "variable":
            return x[int(node.value)] if isinstance(x, Mapping) else x
        return node.operation.double(*map(visit, node.arguments))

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
        value = node.operation.double(*arguments)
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


def evaluate_log(node: Node, x: Points, nudges: Iterator[Floats] | None = None) -> LogValue:
    """With `nudges`, each operation that rounds is multiplied by the next of them."""

    def visit(node: Node) -> LogValue:
        if node.name == "number":
            return LogValue.of(np.float64(node.value))
        if node.name == "variable":
            return LogValue.of(x[int(node.value)] if isinstance(x, Mapping) else x)
        nudge = next(nudges) if nudges and node.operation.rounds else None
        return _apply(node.operation, list(map(visit, node.arguments)), nudge)

    with np.errstate(all="ignore"):
        value, log, _ = visit(node)
    ones = _ones(x)
    return LogValue(value * ones, log * ones)


def _apply(operation: Operation, arguments: list[LogValue], nudge: Floats | None) -> LogValue:
    value = operation.double(*(each.value for each in arguments))
    result = LogValue.of(value if nudge is None else value * nudge)
    are_in_range = result.is_in_range and all(each.is_in_range for each in arguments)
    if are_in_range or operation.wide is None:
        return result
    in_range = np.abs(result.log) < LOG_RANGE
    for argument in arguments:
        in_range = in_range & ((np.abs(argument.log) < LOG_RANGE) | (argument.log == -np.inf))
    if in_range.all():
        return result
    sign, log = operation.wide(*arguments)
    if nudge is not None:
        log = log * nudge
    value = np.where(in_range, result.value, sign * np.exp(log))
    return LogValue(value, np.where(in_range, result.log, log))
