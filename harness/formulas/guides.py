"""Where the parts of a formula come to life, which may be where no sample or node ever falls."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from harness.formulas.evaluation import evaluate_log, evaluate_widely
from harness.formulas.plateaus import branches, operands, softened, staircases
from harness.formulas.syntax import Node
from harness.parameters import Floats

_HIGHEST_MILD_POWER = 6
_MAX_STAIRCASES, _MAX_BRANCHES = 8, 64

Height = Callable[[Any], Floats]


class Guide(NamedTuple):
    """A function of the points that rises toward the place where some part of f is active."""

    height: Height
    is_gate: bool
    """The part is active where a gate is positive. Other guides are climbed to their tops."""
    slope: Height | None = None
    """If the height is a staircase: a function that rises toward its next step."""

    def through(self, wrap: Callable[[Height], Height]) -> "Guide":
        """The same guide in other variables, to which `wrap` takes a function."""
        return Guide(wrap(self.height), self.is_gate, self.slope and wrap(self.slope))


def guides(tree: Node) -> list[Guide]:
    """Those that the formula's switches do not give. Each takes an array for each variable.

    >>> from harness.formulas import parse
    >>> [guide.is_gate for guide in guides(parse("exp(-x1**2) + (x1 > 3)*(x2 > 3)"))]
    [False, True]
    """
    nodes = [node for node in dict.fromkeys(tree.walk()) if node.variables]
    products = [node for node in nodes if node.name == "*"]
    inner = {argument for node in products for argument in node.arguments}
    peaks = [node for node in nodes if _is_steep(node)]
    gates = [gate for node in nodes for gate in _gates(node)]
    for product in products:
        if product in inner:
            continue
        factors = operands(product)
        if sum(factor.operation.falls_to_zero for factor in factors) > 1:
            peaks.append(product)
        margins = [margin for margin in map(_margin, factors) if margin]
        if len(margins) > 1:
            gates.append(reduce(lambda a, b: Node("min", (a, b)), margins))
    gates += islice(_branch_gates(nodes), _MAX_BRANCHES)
    stairs = [side for each in staircases(tree)[:_MAX_STAIRCASES] for side in _both_sides(each)]
    return [
        *(Guide(partial(_log_size, peak), False) for peak in peaks),
        *(Guide(_values(gate), True) for gate in dict.fromkeys(gates)),
        *(Guide(_values(each), False, _values(softened(each))) for each in stairs),
    ]


def _values(node: Node) -> Height:
    return partial(evaluate_widely, node)


def _both_sides(node: Node) -> tuple[Node, Node]:
    return node, Node("negative", (node,))


def _branch_gates(nodes: list[Node]) -> Iterator[Node]:
    """A climb follows the branch of a maximum that is highest at first, so each gets its own."""
    for node in nodes:
        margin = node.arguments[0] if node.name == "sign" else _margin(node)
        if margin:
            for branch in branches(margin):
                yield from _both_sides(branch)


def _log_size(node: Node, x: Any) -> Floats:
    if node.name == "exp":
        return evaluate_widely(node.arguments[0], x)
    return evaluate_log(node, x).log


def _is_steep(node: Node) -> bool:
    if node.name != "**":
        return node.name == "exp"
    exponent = node.arguments[1]
    return bool(exponent.variables) or exponent.value > _HIGHEST_MILD_POWER


def _gates(node: Node) -> list[Node]:
    if node.name in ("floor", "ceil"):
        # Their switch is 0 at every integer, and these tell the next one up from the next one down.
        angle = Node("*", (Node("number", value=np.pi / 2), node.arguments[0]))
        sides = [Node(name, (angle,)) for name in ("sin", "cos")]
        return [gate for side in sides for gate in _both_sides(side)]
    if node.operation.has_centre and node.operation.arity == 1:
        [u] = node.arguments
        return [Node("-", (Node("number", value=1.0), Node("abs", (u,)))), *_both_sides(u)]
    return []


def _margin(node: Node) -> Node | None:
    """A formula that is positive where this one is not 0, if it is 0 on one side of a kink."""
    match node.name, node.arguments:
        case ((">" | ">="), (a, b)) | (("<" | "<="), (b, a)):
            return Node("-", (a, b))
        case "relu", (u,):
            return u
        case "max", (u, Node("number", value=0)) | (Node("number", value=0), u):
            return u
        case "**", (base, _):
            return _margin(base)
        case "-", (Node("number", value=1), step) if step.name in ("<", "<=", ">", ">="):
            margin = _margin(step)
            return margin and Node("negative", (margin,))
    return None
