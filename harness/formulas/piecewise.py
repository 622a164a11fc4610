"""Exact piecewise polynomials: they give exact zeros, and moments in closed form."""

import operator
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass

from flint import fmpq, fmpq_poly

from harness.formulas.syntax import Node
from harness.numerics.balls import rational

MAX_DEGREE = 2000
MAX_PIECES = 200


@dataclass(frozen=True)
class Piecewise:
    """`polynomials[i]` holds between `breaks[i - 1]` and `breaks[i]`, the breaks left out."""

    breaks: tuple[fmpq, ...]
    polynomials: tuple[fmpq_poly, ...]

    @classmethod
    def polynomial(cls, *coefficients: int | fmpq) -> "Piecewise":
        return cls((), (fmpq_poly(list(coefficients)),))

    @classmethod
    def split_at_zero(cls, left: list[int], right: list[int]) -> "Piecewise":
        return cls((fmpq(0),), (fmpq_poly(left), fmpq_poly(right)))

    @property
    def degree(self) -> int:
        return max(0, *(polynomial.degree() for polynomial in self.polynomials))

    def right_of(self, point: fmpq | None) -> fmpq_poly:
        """The polynomial just above a point; None is minus infinity."""
        return self.polynomials[0 if point is None else bisect_right(self.breaks, point)]


class _NotPiecewiseError(Exception):
    pass


def as_piecewise(node: Node) -> Piecewise | None:
    """The formula as a piecewise polynomial with rational breaks, if it plainly is one."""
    try:
        return _convert(node)
    except _NotPiecewiseError:
        return None


def polynomial_degree(node: Node) -> int | None:
    """A bound on the total degree of a formula that is written as a polynomial."""
    if not node.variables:
        return 0
    if node.name == "variable":
        return 1
    degrees = [degree for each in node.arguments if (degree := polynomial_degree(each)) is not None]
    if len(degrees) < len(node.arguments):
        return None
    last = node.arguments[-1]
    if node.name in ("+", "-", "negative") or (node.name == "/" and not last.variables):
        return max(degrees)
    if node.name == "*":
        return sum(degrees)
    if node.name == "**" and last.is_natural_number:
        return degrees[0] * int(last.value)
    return None


def _convert(node: Node) -> Piecewise:
    if node.name == "number":
        return Piecewise.polynomial(rational(node.value))
    if node.name == "variable":
        return Piecewise.polynomial(0, 1)
    if not node.arguments:
        raise _NotPiecewiseError
    a, *rest = map(_convert, node.arguments)
    b = rest[0] if rest else Piecewise.polynomial(0)
    match node.name:
        case "+":
            return _combine(operator.add, a, b)
        case "-":
            return _combine(operator.sub, a, b)
        case "negative":
            return _combine(operator.sub, b, a)
        case "*":
            return _combine(operator.mul, a, b)
        case "/":
            return _combine(_divide, a, b)
        case "**":
            return _combine(_power, a, b)
        case "sign":
            return _sign(a)
        case "abs":
            return _combine(operator.mul, a, _sign(a))
        case "max" | "min" | "relu":
            difference = _combine(operator.sub, a, b)
            distance = _combine(operator.mul, difference, _sign(difference))
            side = -1 if node.name == "min" else 1
            total = _combine(operator.add, a, b)
            return _combine(lambda p, q: (p + side * q) / 2, total, distance)
        case "<" | "<=" | ">" | ">=":
            holds = {"<": (-1,), "<=": (-1, 0), ">": (1,), ">=": (0, 1)}[node.name]
            sign = _sign(_combine(operator.sub, a, b))
            return _combine(lambda p, _: fmpq_poly([int(p[0] in holds)]), sign, sign)
    raise _NotPiecewiseError


def _combine(
    operation: Callable[[fmpq_poly, fmpq_poly], fmpq_poly], a: Piecewise, b: Piecewise
) -> Piecewise:
    breaks = sorted({*a.breaks, *b.breaks})
    result = Piecewise(
        tuple(breaks), tuple(operation(a.right_of(at), b.right_of(at)) for at in [None, *breaks])
    )
    if len(breaks) > MAX_PIECES or result.degree > MAX_DEGREE:
        raise _NotPiecewiseError
    return result


def _divide(numerator: fmpq_poly, denominator: fmpq_poly) -> fmpq_poly:
    if denominator.is_zero() or not (numerator % denominator).is_zero():
        raise _NotPiecewiseError
    return numerator // denominator


def _power(base: fmpq_poly, exponent: fmpq_poly) -> fmpq_poly:
    power = exponent[0]
    if exponent.degree() > 0 or power.q != 1 or power < 0:
        raise _NotPiecewiseError
    bits = base.numer().height_bits() + base.denom().bit_length()
    if power * max(base.degree(), 1) > MAX_DEGREE or power * bits > 100 * MAX_DEGREE:
        raise _NotPiecewiseError
    return base ** int(power.p)


def _sign(function: Piecewise) -> Piecewise:
    zeros = set(function.breaks)
    for polynomial in function.polynomials:
        if polynomial.degree() > 8:
            raise _NotPiecewiseError
        exact_roots = polynomial.roots() if polynomial.degree() > 0 else []
        if sum(multiplicity for _, multiplicity in exact_roots) < polynomial.degree():
            raise _NotPiecewiseError
        zeros.update(root for root, _ in exact_roots)
    breaks = sorted(zeros)
    edges = [breaks[0] - 2, *breaks, breaks[-1] + 2] if breaks else [fmpq(0), fmpq(0)]
    middles = [(edges[i] + edges[i + 1]) / 2 for i in range(len(edges) - 1)]
    values = [function.right_of(middle)(middle) for middle in middles]
    return Piecewise(tuple(breaks), tuple(fmpq_poly([(v > 0) - (v < 0)]) for v in values))
