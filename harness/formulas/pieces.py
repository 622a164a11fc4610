"""Arithmetic on exact piecewise polynomials. They give exact zeros, and moments in closed form."""

import operator
from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from flint import fmpq, fmpq_poly

MAX_DEGREE = 2000
MAX_PIECES = 200
_MAX_BITS = 100 * MAX_DEGREE
_MAX_FACTORED_DEGREE = 8


@dataclass(frozen=True)
class Piecewise:
    """`polynomials[i]` holds between `breaks[i - 1]` and `breaks[i]`, the breaks left out."""

    breaks: tuple[fmpq, ...]
    polynomials: tuple[fmpq_poly, ...]

    @classmethod
    def polynomial(cls, *coefficients: int | fmpq) -> "Piecewise":
        return cls((), (fmpq_poly(list(coefficients)),))

    @property
    def degree(self) -> int:
        return max(0, *(polynomial.degree() for polynomial in self.polynomials))

    def right_of(self, point: fmpq | None) -> fmpq_poly:
        """The polynomial just above a point; None is minus infinity."""
        return self.polynomials[0 if point is None else bisect_right(self.breaks, point)]


class NotPiecewiseError(Exception):
    """The result is no piecewise polynomial with rational breaks, or it is too large."""


def _combine(
    operation: Callable[[fmpq_poly, fmpq_poly], fmpq_poly], a: Piecewise, b: Piecewise
) -> Piecewise:
    breaks = sorted({*a.breaks, *b.breaks})
    result = Piecewise(
        tuple(breaks), tuple(operation(a.right_of(at), b.right_of(at)) for at in [None, *breaks])
    )
    if len(breaks) > MAX_PIECES or result.degree > MAX_DEGREE:
        raise NotPiecewiseError
    return result


def _divide(numerator: fmpq_poly, denominator: fmpq_poly) -> fmpq_poly:
    if denominator.is_zero() or not (numerator % denominator).is_zero():
        raise NotPiecewiseError
    return numerator // denominator


def _power(base: fmpq_poly, exponent: fmpq_poly) -> fmpq_poly:
    power = exponent[0]
    if exponent.degree() > 0 or power.q != 1 or power < 0:
        raise NotPiecewiseError
    bits = base.numer().height_bits() + base.denom().bit_length()
    if power * max(base.degree(), 1) > MAX_DEGREE or power * bits > _MAX_BITS:
        raise NotPiecewiseError
    return base ** int(power.p)


def sign(function: Piecewise) -> Piecewise:
    zeros = set(function.breaks)
    for polynomial in function.polynomials:
        if polynomial.degree() > _MAX_FACTORED_DEGREE:
            raise NotPiecewiseError
        exact_roots = polynomial.roots() if polynomial.degree() > 0 else []
        if sum(multiplicity for _, multiplicity in exact_roots) < polynomial.degree():
            raise NotPiecewiseError
        zeros.update(root for root, _ in exact_roots)
    breaks = sorted(zeros)
    edges = [breaks[0] - 2, *breaks, breaks[-1] + 2] if breaks else [fmpq(0), fmpq(0)]
    middles = [(low + high) / 2 for low, high in pairwise(edges)]
    values = [function.right_of(middle)(middle) for middle in middles]
    return Piecewise(tuple(breaks), tuple(fmpq_poly([(v > 0) - (v < 0)]) for v in values))


ZERO, X = Piecewise.polynomial(0), Piecewise.polynomial(0, 1)
add = partial(_combine, operator.add)
subtract = partial(_combine, operator.sub)
multiply = partial(_combine, operator.mul)
divide = partial(_combine, _divide)
power = partial(_combine, _power)
negative = partial(subtract, ZERO)


def absolute(a: Piecewise) -> Piecewise:
    return multiply(a, sign(a))


def maximum(a: Piecewise, b: Piecewise = ZERO) -> Piecewise:
    return _combine(lambda total, gap: (total + gap) / 2, add(a, b), absolute(subtract(a, b)))


def minimum(a: Piecewise, b: Piecewise) -> Piecewise:
    return _combine(lambda total, gap: (total - gap) / 2, add(a, b), absolute(subtract(a, b)))


def comparison(compare: Callable[[Any, Any], bool], a: Piecewise, b: Piecewise) -> Piecewise:
    signs = sign(subtract(a, b))
    holds = (fmpq_poly([int(compare(each[0], 0))]) for each in signs.polynomials)
    return Piecewise(signs.breaks, tuple(holds))
