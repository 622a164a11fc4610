"""A formula's value in doubles, even where doubles cancel its digits, as in (1 - cos x)/x²."""

from collections.abc import Mapping
from functools import lru_cache
from itertools import count

import numpy as np
from flint import arb

from harness.formulas.evaluation import (
    Points,
    evaluate_ball,
    evaluate_log,
    evaluate_with_doubts,
)
from harness.formulas.logarithms import LogValue
from harness.formulas.piecewise import polynomial_degree
from harness.formulas.syntax import Node, parse
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.balls import working_precision
from harness.parameters import Floats

TOLERANCE = 1e-13
"""The relative error beyond which a value is recomputed: a tenth of the least error ever stated."""

_NUDGE = 2.0**-40
"""Far enough above rounding to be measured, and small enough to act linearly."""
_STEP = 2.0**-36
_SLACK = 64
"""An error counts only if it is this many times what rounding x itself causes."""
_BITS = (128, 512, 2048)
_MANY = 2**14
"""Balls take 10 µs a point. Past this many points, errors are judged against the median |f|."""
_LARGEST_SLOPE = 0.01
"""Of a change over one step. A larger one may be noise, unless f jumps."""

_IDENTITIES = [
    (parse(written), parse(stable))
    for written, stable in {
        "log(1 + x1)": "log1p(x1)",
        "log(1 - x1)": "log1p(-x1)",
        "exp(x1) - 1": "expm1(x1)",
        "1 - exp(x1)": "-expm1(x1)",
        "1 - cos(x1)": "2*sin(x1/2)**2",
        "1 - erf(x1)": "erfc(x1)",
        "1 + erf(x1)": "erfc(-x1)",
        "1 - ndtr(x1)": "ndtr(-x1)",
        "1 - sigmoid(x1)": "sigmoid(-x1)",
        "1 - tanh(x1)": "2*sigmoid(-2*x1)",
        "1 + tanh(x1)": "2*sigmoid(2*x1)",
        "exp(x1)/(1 + exp(x1))": "sigmoid(x1)",
        "x2*exp(x1)/(1 + exp(x1))": "x2*sigmoid(x1)",
        "x1/gamma(x2)": "x1*rgamma(x2)",
    }.items()
]


@lru_cache(maxsize=256)
def stabilise(node: Node) -> Node:
    """The formula with the commonest cancellations rewritten, which spares them the balls.

    >>> stabilise(parse("log(exp(-x) + 1)")) == parse("log1p(exp(-x))")
    True
    """
    if not node.arguments:
        return node
    node = Node(node.name, tuple(map(stabilise, node.arguments)))
    for written, stable in _IDENTITIES:
        found = _match(written, node)
        if found is not None:
            return substitute(stable, found)
    return node


def substitute(node: Node, trees: Mapping[int, Node]) -> Node:
    """The formula with each variable replaced by the tree for its index."""
    if node.name == "variable":
        return trees[int(node.value)]
    return Node(node.name, tuple(substitute(each, trees) for each in node.arguments), node.value)


def _match(pattern: Node, node: Node) -> dict[int, Node] | None:
    """What the pattern's variables stand for, if the formula has its form."""
    if pattern.name == "variable":
        return {int(pattern.value): node}
    if (pattern.name, pattern.value) != (node.name, node.value):
        return None
    orders = [node.arguments, node.arguments[::-1]] if node.name == "+" else [node.arguments]
    for arguments in orders:
        parts = list(map(_match, pattern.arguments, arguments))
        pairs = {pair for part in parts if part for pair in part.items()}
        found = dict(pairs)
        if None not in parts and len(found) == len(pairs):
            return found
    return None


def evaluate_accurately(node: Node, x: Points, lost: float = -np.inf) -> LogValue:
    """Values and logarithms that are as exact as the rounding of x allows.

    The formula is evaluated twice, the second time with each operation's rounding error enlarged.
    Where the two differ, balls take over. If even 2,048 bits cannot tell a value from 0, it is 0
    with the logarithm `lost`.

    >>> evaluate_accurately(parse("(x - sin(x))/x**3"), np.array([1e-9])).value
    array([0.16666667])
    """
    node = stabilise(node)
    arrays = x if isinstance(x, Mapping) else dict.fromkeys(node.variables or {0}, x)
    shape = np.broadcast_shapes(*map(np.shape, arrays.values()))
    flat = {j: np.broadcast_to(each, shape).ravel() for j, each in arrays.items()}
    with np.errstate(all="ignore"):
        result, nudged = _with_and_for_print(node, flat)
        pending = _inaccurate(node, flat, result, nudged)
    for bits in _BITS if pending else ():
        with working_precision(bits):
            balls = {
                index: evaluate_ball(node, {j: arb(each[index]) for j, each in flat.items()})
                for index in pending
            }
            pending = []
            for index, ball in balls.items():
                if ball.is_zero():
                    result.value[index], result.log[index] = 0, -np.inf
                elif ball.is_finite() and ball.rel_accuracy_bits() > 53:
                    result.value[index], result.log[index] = float(ball), float(abs(ball).log())
                elif bits < _BITS[-1]:
                    pending.append(index)
                elif abs(ball) < TINY:
                    result.value[index], result.log[index] = 0, lost
    return LogValue(result.value.reshape(shape)[()], result.log.reshape(shape)[()])


def evaluate_quickly(node: Node, x: Mapping[int, Floats]) -> Floats:
    """For millions of points in flat arrays: `evaluate_accurately`, only where it may be needed.

    >>> x = {1: np.array([1e-9, 1.0]), 2: np.ones(2)}
    >>> evaluate_quickly(parse("(x1*x2 - sin(x1*x2))/x1**3"), x)
    array([0.16666667, 0.15852902])
    """
    stable, sums = _with_risky_sums(node)
    values, is_doubtful = evaluate_with_doubts(stable, x, sums)
    if is_doubtful.any():
        doubtful = {j: each[is_doubtful] for j, each in x.items()}
        values[is_doubtful] = evaluate_accurately(node, doubtful).value
    return values


@lru_cache(maxsize=256)
def _with_risky_sums(node: Node) -> tuple[Node, set[int]]:
    """The stable formula, and the sums in it whose rounding a later step may enlarge."""
    stable, sums = stabilise(node), set()

    def visit(node: Node, is_harmless: bool) -> None:
        # An affine sum loses no more than the rounding of x does.
        if node.name in ("+", "-") and not is_harmless and polynomial_degree(node) not in (0, 1):
            sums.add(id(node))
        # Quadrature crowds its nodes where a kink's arguments cancel, and nothing is lost there.
        is_kink = node.operation.is_step or node.operation.branch is not None
        for argument in node.arguments:
            visit(argument, is_kink)

    visit(stable, False)
    return stable, sums


def _directions(node: Node) -> Floats:
    """A column of the signs with which to perturb: a jump shows from one side only."""
    has_jump = any(each.operation.is_step for each in node.walk())
    return np.array([[1.0], [-1.0]] if has_jump else [[1.0]])


def _with_and_for_print(node: Node, x: dict[int, Floats]) -> tuple[LogValue, LogValue]:
    """The second has a row for each direction of the errors."""
    directions = np.vstack([[0], _directions(node)])
    # Alternating and unequal, so that the errors of two operations do not cancel each other.
    sizes = ((-1) ** k * (0.5 + k * 0.618034 % 1) for k in count())
    value, log, _ = evaluate_log(node, x, (1 + _NUDGE * size * directions for size in sizes))
    value, log = np.atleast_2d(value, log)
    return LogValue(value[0], log[0]), LogValue(value[1:], log[1:])


def _inaccurate(node: Node, x: dict[int, Floats], result: LogValue, nudged: LogValue) -> list[int]:
    errors = _distance(result, nudged).max(axis=0, initial=0) * (EPSILON / _NUDGE)
    chosen = np.flatnonzero(errors > TOLERANCE)
    if not chosen.size:
        return []
    suspects = LogValue(result.value[chosen], result.log[chosen])
    steps = 1 + _STEP * _directions(node)
    moved = evaluate_log(node, {j: each[chosen] * steps for j, each in x.items()})
    # At a pole or beyond the domain, a step shows no slope. A logarithm has its own rounding.
    changes = np.where(suspects.log < np.inf, _distance(suspects, moved).max(axis=0), 0)
    # A jump is believed, so that a tie stays as doubles see it.
    slopes = np.minimum(changes, np.inf if len(steps) > 1 else _LARGEST_SLOPE) / _STEP
    sizes = np.nan_to_num(np.abs(suspects.log), posinf=0)
    chosen = chosen[errors[chosen] > _SLACK * EPSILON * (slopes + sizes)]
    if chosen.size > _MANY:
        absolute = np.abs(nudged.value - result.value).max(axis=0)[chosen] * (EPSILON / _NUDGE)
        typical = np.median(np.abs(result.value[np.isfinite(result.value)]))
        chosen = chosen[~(absolute < TOLERANCE * typical)]
    return chosen.tolist()


def _distance(a: LogValue, b: LogValue) -> Floats:
    """|log(a/b)|; or 1 where the two differ in sign or in being 0, infinite or undefined."""
    difference = np.abs(a.log - b.log)
    comparable = np.isfinite(difference) & (a.sign == b.sign)
    if comparable.all():
        return difference
    same = (np.isinf(a.log) & (a.log == b.log)) | (np.isnan(a.log) & np.isnan(b.log))
    return np.where(comparable, difference, ~same)
