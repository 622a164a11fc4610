"""The parts of a formula that a climb along their values would stop on, or pass by."""

from collections.abc import Iterator
from dataclasses import replace

from harness.formulas.syntax import Node


def operands(node: Node) -> list[Node]:
    """Those with variables, of a chain of one operation such as a·b·c."""
    found = []
    for argument in node.arguments:
        if argument.name == node.name:
            found += operands(argument)
        elif argument.variables:
            found.append(argument)
    return found


def branches(node: Node) -> Iterator[Node]:
    """The formula with one minimum, maximum or absolute value replaced by one of its sides.

    >>> from harness.formulas import parse
    >>> list(branches(parse("1 - max(x1, x2)"))) == [parse("1 - x1"), parse("1 - x2")]
    True
    """
    if node.name in ("min", "max", "abs"):
        sides = operands(node)
        if node.name == "abs":
            sides += [Node("negative", (side,)) for side in sides]
        for side in sides:
            yield side
            yield from branches(side)
        return
    for place, argument in enumerate(node.arguments):
        before, after = node.arguments[:place], node.arguments[place + 1 :]
        for branch in branches(argument):
            yield replace(node, arguments=(*before, branch, *after))


def staircases(node: Node) -> list[Node]:
    """The parts in which several steps or ramps act together, as in a vote. The largest is first.

    Terms of the formula itself act apart, and so are none.

    >>> from harness.formulas import parse
    >>> staircases(parse("sign(x3) + relu(sign(x1) + sign(x2))")) == [parse("sign(x1) + sign(x2)")]
    True
    """
    if not _is_staircase(node):
        return []
    inner = [found for argument in node.arguments for found in staircases(argument)]
    if node.name in ("+", "-", "negative", "*"):
        return inner
    is_choice = node.name in ("min", "max") and not _has_plateau(node)
    parts = [node] if is_choice else node.arguments
    return list(dict.fromkeys([*(each for each in parts if _is_staircase(each)), *inner]))


def softened(node: Node) -> Node:
    """The formula with each step and ramp replaced by a function that rises everywhere."""
    arguments = tuple(map(softened, node.arguments))
    if not _has_plateau(node):
        return replace(node, arguments=arguments)
    match node.name, arguments:
        case ((">" | ">="), (a, b)) | (("<" | "<="), (b, a)):
            return Node("+", (Node("number", value=2.0), Node("atan", (Node("-", (a, b)),))))
        case "sign", _:
            return Node("atan", arguments)
        case "relu", _:
            return Node("softplus", arguments)
        case (("max" | "min"), (a, b)):
            flat, rising = (b, a) if a.variables else (a, b)
            sign, gap = ("+", (rising, flat)) if node.name == "max" else ("-", (flat, rising))
            return Node(sign, (flat, Node("softplus", (Node("-", gap),))))
    return arguments[0]


def _is_staircase(node: Node) -> bool:
    return sum(map(_has_plateau, node.walk())) > 1


def _has_plateau(node: Node) -> bool:
    if node.name in ("min", "max"):
        return sum(bool(argument.variables) for argument in node.arguments) == 1
    return bool(node.variables) and (node.operation.is_step or node.name == "relu")
