"""A formula on a box of the complex plane: a proof that it is analytic there, and a bound.

A function that is bounded on a box around an interval has no feature much narrower than the box.
"""

import operator
from collections.abc import Callable
from typing import TypeAlias

from flint import acb, arb

from harness.formulas.cancellation import stabilise
from harness.formulas.evaluation import evaluate_ball
from harness.formulas.operations import OPERATIONS, STEPS
from harness.formulas.syntax import Node

_UNKNOWN = acb(arb.nan(), arb.nan())

Logarithm = tuple[int, acb]
"""(s, L) for a function that is s·exp(L), with L analytic on the box and real on the real line."""


def enclose(node: Node, box: acb) -> acb:
    """The formula's values on a box that is symmetric about the real line.

    Between kinks a formula is analytic, and this continues the piece at the box's centre, past any
    kink. The result is not finite unless that piece is proved analytic on the whole box.

    >>> from harness.formulas import parse
    >>> box = acb(arb(1, 2), arb(0, 2))
    >>> [enclose(parse(text), box).is_finite() for text in ("abs(x)", "sqrt(x)", "1/(1 + x**2)")]
    [True, False, False]
    """
    variable, centre = _Values(box), box.real.mid()

    def visit(node: Node) -> _Values:
        if not node.variables:
            return _Values(acb(evaluate_ball(node, centre)))
        if node.name == "variable":
            return variable
        if node.name in _ANALYTIC:
            arguments = list(map(visit, node.arguments))
            if all(each.value.imag.is_zero() for each in arguments):  # constant on this piece
                return _lift(OPERATIONS[node.name].ball(*(each.value.real for each in arguments)))
            return _ANALYTIC[node.name](*arguments)
        if node.name in STEPS:
            value = evaluate_ball(node, centre)
            return _Values(acb(value) if value.is_exact() else _UNKNOWN)
        first, *second = node.arguments
        lead = evaluate_ball(first, centre) - sum(evaluate_ball(each, centre) for each in second)
        if not (lead > 0 or lead <= 0):
            return _Values(_UNKNOWN)
        return _CHOICES[node.name](lead > 0, *(lambda n=each: visit(n) for each in node.arguments))

    return visit(stabilise(node)).value


class _Values:
    """A rectangle that holds a function's values, and on demand one that holds their logarithm.

    The rectangle around exp(z) holds 0 once z's box is a few units high, and so would make
    1/(1 + exp(z)) seem to have a pole. The logarithm shows that it has none.
    """

    __slots__ = ("_find", "_found", "value")

    def __init__(self, value: acb, logarithm: Callable[[], Logarithm] | None = None) -> None:
        self.value = value if value.is_finite() else _UNKNOWN
        self._find = logarithm
        self._found: Logarithm | None = None

    @property
    def logarithm(self) -> Logarithm:
        if self._found is None:
            self._found = self._find() if self._find else (0, _UNKNOWN)
            if not self._found[1].is_finite():
                real = self.value.real
                sign = (real > 0) - (real < 0)
                self._found = sign, _log(sign * self.value) if sign else _UNKNOWN
        return self._found

    def __neg__(self) -> "_Values":
        return _Values(-self.value, lambda: (-self.logarithm[0], self.logarithm[1]))

    def __add__(self, other: "_Operand") -> "_Values":
        that = _lift(other)

        def logarithm() -> Logarithm:
            """log(a + b) = log a + log(1 + b/a), where |b| < |a|."""
            (s, a), (t, b) = self.logarithm, that.logarithm
            if a.real < b.real:
                (s, a), (t, b) = (t, b), (s, a)
            return s, a + _log(1 + s * t * (b - a).exp()) if a.real > b.real else _UNKNOWN

        total = self.value + that.value
        return _Values(total, logarithm if total.real.contains(0) else None)

    def __sub__(self, other: "_Operand") -> "_Values":
        return self + -_lift(other)

    def __mul__(self, other: "_Operand") -> "_Values":
        that = _lift(other)

        def logarithm() -> Logarithm:
            (s, a), (t, b) = self.logarithm, that.logarithm
            return s * t, a + b

        return _Values(self.value * that.value, logarithm)

    def __truediv__(self, other: "_Operand") -> "_Values":
        return self * _lift(other).inverse()

    def inverse(self) -> "_Values":
        sign, log = self.logarithm
        return _signed_exp(sign, -log)

    def __pow__(self, other: "_Operand") -> "_Values":
        exponent = _lift(other)
        if not (exponent.value.imag.is_zero() and exponent.value.real.is_integer()):
            return (self.log() * exponent).exp()
        power = int(exponent.value.real.unique_fmpz())
        if power < 0:
            return self.inverse() ** -power
        return _Values(
            self.value**power if self.value.is_finite() else _UNKNOWN,
            lambda: (self.logarithm[0] ** (power % 2), self.logarithm[1] * power),
        )

    def exp(self) -> "_Values":
        return _signed_exp(1, self.value)

    def log(self) -> "_Values":
        sign, log = self.logarithm
        return _Values(log if sign > 0 else _UNKNOWN)


_Operand: TypeAlias = _Values | arb | float


def _lift(value: _Operand) -> _Values:
    return value if isinstance(value, _Values) else _Values(acb(value))


def _signed_exp(sign: int, log: acb) -> _Values:
    return _Values(sign * log.exp(), lambda: (sign, log))


def _log(z: acb) -> acb:
    """For Re z > 0, from the rectangle's corners: flint's own bound is loose on a wide one."""
    near, far, height = z.real.lower(), z.abs_upper(), z.imag.abs_upper()
    if not near > 0:
        return _UNKNOWN
    return acb(near.log().union(far.log()), arb(0, (height / near).atan()))


def _entire(function: Callable[[acb], acb]) -> Callable[[_Values], _Values]:
    return lambda u: _Values(function(u.value) if u.value.is_finite() else _UNKNOWN)


def _from_slope(
    function: Callable[[arb], arb], slope: Callable[[_Values], _Values]
) -> Callable[[_Values], _Values]:
    """g(u) = g(c) + (u - c)·(a mean of g′), for the centre c of u's rectangle."""

    def values(u: _Values) -> _Values:
        centre = u.value.real.mid()
        return _Values(function(centre) + (u.value - centre) * slope(_Values(u.value)).value)

    return values


def _disc(radius: arb) -> _Values:
    return _Values(acb(arb(0, radius), arb(0, radius)))


def _wave_bound(u: _Values) -> _Values:
    """J₀, J₁, sinc and their derivatives are means of waves of frequency at most 1."""
    return _disc(u.value.imag.abs_upper().exp())


def _sinc(u: _Values) -> _Values:
    return _sin(u) / u if abs(u.value.real) > 1 else _from_slope(arb.sinc, _wave_bound)(u)


def _erfc(u: _Values) -> _Values:
    z = u.value
    if not z.real > 1 + abs(z.imag):
        return _entire(acb.erfc)(u)
    # erfc z = exp(-z²)/(z·√π)·(1 + ε), with |ε| ≤ 1/(2|z|²) for |arg z| ≤ π/4 (DLMF 7.12.1).
    factor = _disc(1 / (2 * z.real.lower() ** 2)) + 1
    return (-(u**2)).exp() * factor / (u * arb.pi().sqrt())


def _erfinv_slope(u: _Values) -> _Values:
    """Its Taylor coefficients are positive, so on a disc it is largest on the real line."""
    return _disc((u.value.abs_upper().erfinv() ** 2).exp() if abs(u.value) < 1 else arb.nan())


def _atan(u: _Values) -> _Values:
    sign, log = u.logarithm
    if log.real > 0:
        return -_atan_near_zero(u.inverse()) + sign * arb.pi() / 2
    return _atan_near_zero(u)


def _asinh(u: _Values) -> _Values:
    sign, log = u.logarithm
    if log.real > 0:
        return (((u**-2 + 1) ** 0.5 + 1).log() + _Values(log)) * sign
    return _from_slope(arb.asinh, lambda v: (v**2 + 1) ** -0.5)(u)


def _digamma(u: _Values) -> _Values:
    """|ψ(z) - log z| ≤ 1/Re z in the right half-plane, from Binet's integral (DLMF 5.9.13)."""
    return u.log() + _disc(1 / u.value.real.lower())


def _gamma(u: _Values) -> _Values:
    if u.value.real > 0:
        return _from_slope(arb.lgamma, _digamma)(u).exp()
    return _rgamma(u).inverse()


def _rgamma(u: _Values) -> _Values:
    if u.value.real > 0:
        return _gamma(u).inverse()
    return _sin(u * arb.pi()) * _gamma(-u + 1) / arb.pi() if u.value.real < 1 else _Values(_UNKNOWN)


def _cosh(u: _Values) -> _Values:
    return (u.exp() + (-u).exp()) * 0.5


def _sigmoid(u: _Values) -> _Values:
    return ((-u).exp() + 1).inverse()


def _ndtr(u: _Values) -> _Values:
    return _erfc(u * -arb(0.5).sqrt()) * 0.5


_sin, _cos = _entire(acb.sin), _entire(acb.cos)
_atan_near_zero = _from_slope(arb.atan, lambda u: (u**2 + 1).inverse())
_asin = _from_slope(arb.asin, lambda u: ((u + 1) * (-u + 1)) ** -0.5)

_ANALYTIC: dict[str, Callable[..., _Values]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "**": operator.pow,
    "negative": operator.neg,
    "sqrt": lambda u: u**0.5,
    "cbrt": lambda u: _signed_exp(u.logarithm[0], u.logarithm[1] / 3),
    "exp": _Values.exp,
    "expm1": lambda u: _entire(acb.expm1)(u) if abs(u.value) < 1 else u.exp() - 1,
    "log": _Values.log,
    "log1p": lambda u: _entire(acb.log1p)(u) if abs(u.value) < 0.25 else (u + 1).log(),
    "log2": lambda u: u.log() / arb(2).log(),
    "log10": lambda u: u.log() / arb(10).log(),
    "sin": _sin,
    "cos": _cos,
    "tan": lambda u: _sin(u) / _cos(u),
    "asin": _asin,
    "acos": lambda u: -_asin(u) + arb.pi() / 2,
    "atan": _atan,
    "sinh": lambda u: _entire(acb.sinh)(u) if abs(u.value) < 1 else (u.exp() - (-u).exp()) * 0.5,
    "cosh": _cosh,
    "tanh": lambda u: _entire(acb.tanh)(u) if abs(u.value) < 0.5 else _sigmoid(u * 2) * 2 - 1,
    "sech": lambda u: _cosh(u).inverse(),
    "asinh": _asinh,
    "acosh": lambda u: (((u + 1) * (u - 1)) ** 0.5 + u).log(),
    "atanh": lambda u: ((u + 1).log() - (-u + 1).log()) * 0.5,
    "sinc": _sinc,
    "erf": _entire(acb.erf),
    "erfc": _erfc,
    "erfinv": _from_slope(arb.erfinv, _erfinv_slope),
    "ndtr": _ndtr,
    "gamma": _gamma,
    "rgamma": _rgamma,
    "lgamma": lambda u: _Values(_gamma(u).logarithm[1]),
    "j0": _from_slope(lambda x: x.bessel_j(0), _wave_bound),
    "j1": _from_slope(lambda x: x.bessel_j(1), _wave_bound),
    "sigmoid": _sigmoid,
    "softplus": lambda u: (u.exp() + 1).log(),
    "gelu": lambda u: u * _ndtr(u),
    "silu": lambda u: u * _sigmoid(u),
}

# From whether the first argument leads at the centre. Only the argument that is chosen is visited.
_CHOICES: dict[str, Callable[..., _Values]] = {
    "abs": lambda leads, a: a() if leads else -a(),
    "relu": lambda leads, a: a() if leads else _lift(0),
    "max": lambda leads, a, b: a() if leads else b(),
    "min": lambda leads, a, b: b() if leads else a(),
}
