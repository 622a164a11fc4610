"""Arithmetic on boxes of the complex plane. A result is finite only where it is analytic."""

from collections.abc import Callable
from typing import TypeAlias

from flint import acb, arb

UNKNOWN = acb(arb.nan(), arb.nan())

Logarithm = tuple[int, acb]
"""(s, L) for a function that is s·exp(L), with L analytic on the box and real on the real line."""


class Box:
    """A rectangle that holds a function's values, and on demand one that holds their logarithm.

    The rectangle around exp(z) holds 0 once z's box is a few units high, and so would make
    1/(1 + exp(z)) seem to have a pole. The logarithm shows that it has none.
    """

    __slots__ = ("_find", "_found", "value")

    def __init__(self, value: acb, logarithm: Callable[[], Logarithm] | None = None) -> None:
        self.value = value if value.is_finite() else UNKNOWN
        self._find = logarithm
        self._found: Logarithm | None = None

    @property
    def logarithm(self) -> Logarithm:
        if self._found is None:
            self._found = self._find() if self._find else (0, UNKNOWN)
            if not self._found[1].is_finite():
                real = self.value.real
                sign = (real > 0) - (real < 0)
                self._found = sign, _log(sign * self.value) if sign else UNKNOWN
        return self._found

    def __neg__(self) -> "Box":
        return Box(-self.value, lambda: (-self.logarithm[0], self.logarithm[1]))

    def __add__(self, other: "_Operand") -> "Box":
        that = lift(other)

        def logarithm() -> Logarithm:
            """log(a + b) = log a + log(1 + b/a), where |b| < |a|."""
            (s, a), (t, b) = self.logarithm, that.logarithm
            if a.real < b.real:
                (s, a), (t, b) = (t, b), (s, a)
            return s, a + _log(1 + s * t * (b - a).exp()) if a.real > b.real else UNKNOWN

        total = self.value + that.value
        return Box(total, logarithm if total.real.contains(0) else None)

    def __sub__(self, other: "_Operand") -> "Box":
        return self + -lift(other)

    def __mul__(self, other: "_Operand") -> "Box":
        that = lift(other)

        def logarithm() -> Logarithm:
            (s, a), (t, b) = self.logarithm, that.logarithm
            return s * t, a + b

        return Box(self.value * that.value, logarithm)

    def __truediv__(self, other: "_Operand") -> "Box":
        return self * lift(other).inverse()

    def inverse(self) -> "Box":
        sign, log = self.logarithm
        return _signed_exp(sign, -log)

    def __pow__(self, other: "_Operand") -> "Box":
        exponent = lift(other)
        if not (exponent.value.imag.is_zero() and exponent.value.real.is_integer()):
            return (self.log() * exponent).exp()
        power = int(exponent.value.real.unique_fmpz())
        if power < 0:
            return self.inverse() ** -power
        return Box(
            self.value**power if self.value.is_finite() else UNKNOWN,
            lambda: (self.logarithm[0] ** (power % 2), self.logarithm[1] * power),
        )

    def exp(self) -> "Box":
        return _signed_exp(1, self.value)

    def log(self) -> "Box":
        sign, log = self.logarithm
        return Box(log if sign > 0 else UNKNOWN)


_Operand: TypeAlias = Box | arb | float


def lift(value: _Operand) -> Box:
    return value if isinstance(value, Box) else Box(acb(value))


def _signed_exp(sign: int, log: acb) -> Box:
    return Box(sign * log.exp(), lambda: (sign, log))


def _log(z: acb) -> acb:
    """For Re z > 0, from the rectangle's corners: flint's own bound is loose on a wide one."""
    near, far, height = z.real.lower(), z.abs_upper(), z.imag.abs_upper()
    if not near > 0:
        return UNKNOWN
    return acb(near.log().union(far.log()), arb(0, (height / near).atan()))


def _entire(function: Callable[[acb], acb]) -> Callable[[Box], Box]:
    return lambda u: Box(function(u.value) if u.value.is_finite() else UNKNOWN)


def _from_slope(
    function: Callable[[arb], arb], slope: Callable[[Box], Box]
) -> Callable[[Box], Box]:
    """g(u) = g(c) + (u - c)·(a mean of g′), for the centre c of u's rectangle."""

    def values(u: Box) -> Box:
        centre = u.value.real.mid()
        return Box(function(centre) + (u.value - centre) * slope(Box(u.value)).value)

    return values


def _disc(radius: arb) -> Box:
    return Box(acb(arb(0, radius), arb(0, radius)))


def _wave_bound(u: Box) -> Box:
    """J₀, J₁, sinc and their derivatives are means of waves of frequency at most 1."""
    return _disc(u.value.imag.abs_upper().exp())


def sinc(u: Box) -> Box:
    return sin(u) / u if abs(u.value.real) > 1 else _from_slope(arb.sinc, _wave_bound)(u)


def erfc(u: Box) -> Box:
    z = u.value
    if not z.real > 1 + abs(z.imag):
        return _entire(acb.erfc)(u)
    # erfc z = exp(-z²)/(z·√π)·(1 + ε), with |ε| ≤ 1/(2|z|²) for |arg z| ≤ π/4 (DLMF 7.12.1).
    factor = _disc(1 / (2 * z.real.lower() ** 2)) + 1
    return (-(u**2)).exp() * factor / (u * arb.pi().sqrt())


def _erfinv_slope(u: Box) -> Box:
    """Its Taylor coefficients are positive, so on a disc it is largest on the real line."""
    return _disc((u.value.abs_upper().erfinv() ** 2).exp() if abs(u.value) < 1 else arb.nan())


def atan(u: Box) -> Box:
    sign, log = u.logarithm
    if log.real > 0:
        return -_atan_near_zero(u.inverse()) + sign * arb.pi() / 2
    return _atan_near_zero(u)


def asinh(u: Box) -> Box:
    sign, log = u.logarithm
    if log.real > 0:
        return (((u**-2 + 1) ** 0.5 + 1).log() + Box(log)) * sign
    return _from_slope(arb.asinh, lambda v: (v**2 + 1) ** -0.5)(u)


def _digamma(u: Box) -> Box:
    """|ψ(z) - log z| ≤ 1/Re z in the right half-plane, from Binet's integral (DLMF 5.9.13)."""
    return u.log() + _disc(1 / u.value.real.lower())


def gamma(u: Box) -> Box:
    if u.value.real > 0:
        return _from_slope(arb.lgamma, _digamma)(u).exp()
    return rgamma(u).inverse()


def rgamma(u: Box) -> Box:
    if u.value.real > 0:
        return gamma(u).inverse()
    return sin(u * arb.pi()) * gamma(-u + 1) / arb.pi() if u.value.real < 1 else Box(UNKNOWN)


def cosh(u: Box) -> Box:
    return (u.exp() + (-u).exp()) * 0.5


def sigmoid(u: Box) -> Box:
    return ((-u).exp() + 1).inverse()


def ndtr(u: Box) -> Box:
    return erfc(u * -arb(0.5).sqrt()) * 0.5


def cbrt(u: Box) -> Box:
    sign, log = u.logarithm
    return _signed_exp(sign, log / 3)


def expm1(u: Box) -> Box:
    return _entire(acb.expm1)(u) if abs(u.value) < 1 else u.exp() - 1


def log1p(u: Box) -> Box:
    return _entire(acb.log1p)(u) if abs(u.value) < 0.25 else (u + 1).log()


def sinh(u: Box) -> Box:
    return _entire(acb.sinh)(u) if abs(u.value) < 1 else (u.exp() - (-u).exp()) * 0.5


def tanh(u: Box) -> Box:
    return _entire(acb.tanh)(u) if abs(u.value) < 0.5 else sigmoid(u * 2) * 2 - 1


def acosh(u: Box) -> Box:
    return (((u + 1) * (u - 1)) ** 0.5 + u).log()


def atanh(u: Box) -> Box:
    return ((u + 1).log() - (-u + 1).log()) * 0.5


def lgamma(u: Box) -> Box:
    return Box(gamma(u).logarithm[1])


sin, cos = _entire(acb.sin), _entire(acb.cos)
_atan_near_zero = _from_slope(arb.atan, lambda u: (u**2 + 1).inverse())
asin = _from_slope(arb.asin, lambda u: ((u + 1) * (-u + 1)) ** -0.5)
erf = _entire(acb.erf)
erfinv = _from_slope(arb.erfinv, _erfinv_slope)
j0 = _from_slope(lambda x: x.bessel_j(0), _wave_bound)
j1 = _from_slope(lambda x: x.bessel_j(1), _wave_bound)
