"""A formula on a box of the complex plane: a proof that it is analytic there, and a bound.

A function that is bounded on a box around an interval has no feature much narrower than the box.
"""

from functools import partial

from flint import acb

from harness.formulas.boxes import UNKNOWN, Box, lift
from harness.formulas.cancellation import stabilise
from harness.formulas.evaluation import evaluate_ball
from harness.formulas.syntax import Node


def enclose(node: Node, box: acb) -> acb:
    """The formula's values on a box that is symmetric about the real line.

    Between kinks a formula is analytic, and this continues the piece at the box's centre, past any
    kink. The result is not finite unless that piece is proved analytic on the whole box.

    >>> from flint import arb
    >>> from harness.formulas import parse
    >>> box = acb(arb(1, 2), arb(0, 2))
    >>> [enclose(parse(text), box).is_finite() for text in ("abs(x)", "sqrt(x)", "1/(1 + x**2)")]
    [True, False, False]
    """
    variable, centre = Box(box), box.real.mid()

    def visit(node: Node) -> Box:
        if not node.variables:
            return Box(acb(evaluate_ball(node, centre)))
        if node.name == "variable":
            return variable
        operation = node.operation
        if operation.box:
            arguments = list(map(visit, node.arguments))
            if all(each.value.imag.is_zero() for each in arguments):  # constant on this piece
                return lift(operation.ball(*(each.value.real for each in arguments)))
            return operation.box(*arguments)
        if operation.branch:
            first, *second = node.arguments
            lead = evaluate_ball(first, centre) - sum(
                evaluate_ball(each, centre) for each in second
            )
            if not (lead > 0 or lead <= 0):
                return Box(UNKNOWN)
            return operation.branch(lead > 0, *(partial(visit, each) for each in node.arguments))
        step = evaluate_ball(node, centre)
        return Box(acb(step) if step.is_exact() else UNKNOWN)

    return visit(stabilise(node)).value
