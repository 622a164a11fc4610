"""Whether a formula is a polynomial, or a piecewise one."""

from harness.formulas import pieces
from harness.formulas.pieces import NotPiecewiseError, Piecewise
from harness.formulas.syntax import Node
from harness.numerics.balls import rational


def as_piecewise(node: Node) -> Piecewise | None:
    """The formula as a piecewise polynomial with rational breaks, if it plainly is one."""
    try:
        return _convert(node)
    except NotPiecewiseError:
        return None


def _convert(node: Node) -> Piecewise:
    if node.name == "number":
        return Piecewise.polynomial(rational(node.value))
    if node.name == "variable":
        return pieces.X
    if node.operation.pieces is None:
        raise NotPiecewiseError
    return node.operation.pieces(*map(_convert, node.arguments))


def polynomial_degree(node: Node) -> int | None:
    """A bound on the total degree of a formula that is written as a polynomial."""
    if not node.variables:
        return 0
    if node.name == "variable":
        return 1
    if node.name == "**" and node.arguments[1].is_natural_number:
        base, exponent = node.arguments
        degree = polynomial_degree(base)
        return degree and degree * int(exponent.value)
    if node.operation.degree is None:
        return None
    degrees = [polynomial_degree(each) for each in node.arguments]
    return None if None in degrees else node.operation.degree(*degrees)
