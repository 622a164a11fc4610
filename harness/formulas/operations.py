"""What a formula may use: one record for each operation, with all that is known of it."""

import operator
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from functools import partial
from math import inf
from typing import Any

import numpy as np
from flint import arb, arb_series
from scipy import special

from harness.formulas import boxes, logarithms, pieces
from harness.formulas.boxes import Box
from harness.formulas.logarithms import SignAndLog
from harness.formulas.pieces import Piecewise

Range = tuple[float, float]
_LINE, _POSITIVE, _WITHIN_ONE = (-inf, inf), (0.0, inf), (-1.0, 1.0)
_FAR_FOR_ERFC = 1024
_BESIDE_ZERO = 1e-100


@dataclass(frozen=True)
class Operation:
    # Its values in each arithmetic. Of `box`, `branch` and `is_step` it needs one.
    double: Callable[..., Any]
    ball: Callable[..., arb]
    box: Callable[..., Box] | None = None
    """Its continuation to the complex plane, if it is one analytic function."""
    _: KW_ONLY
    branch: Callable[..., Box] | None = None
    """If it has a kink: from whether its first argument leads, and a builder of each argument's
    box, the box of that side. Only the chosen one is built."""
    wide: Callable[..., SignAndLog] | None = None
    """On logarithms, if it can leave the range of doubles."""
    series: Callable[..., arb_series] | None = None
    """On Taylor series, which find the limit at 0/0."""
    pieces: Callable[..., Piecewise] | None = None
    arity: int = 1

    # Its kinks and other features.
    switch: Callable[..., Any] | None = None
    """Of the arguments: a quantity that is zero wherever the operation is not analytic."""
    breaks_once: bool = False
    """Whether that is at one point only, if its arguments are linear."""
    is_step: bool = False
    """Whether it is constant between jumps."""
    has_centre: bool = False
    """Whether it does all that it does near 0, so that a steep argument makes a narrow feature."""
    falls_to_zero: bool = False
    """Whether it does so exponentially, on at least one side."""

    # Its range.
    monotone_on: Range | None = None
    """If its extremes lie at the ends of its arguments' ranges, or at 0: the first one's domain."""
    values_within: Range = _LINE

    # Its algebra.
    degree: Callable[..., int | None] | None = None
    """As a polynomial, from those of its arguments."""
    keeps_integers: bool = False
    algebraic_degree: int = 0
    """Over its arguments, if it does not keep integers: 2 for a square root, and 0 for none."""
    rounds: bool = True


def _itself(value: Any) -> Any:
    return value


def _at_unit(value: Any) -> Any:
    return (1 - value) * (1 + value)


def _at_integers(value: Any) -> Any:
    return (
        value.sin_pi()
        if isinstance(value, arb)
        else np.sin(np.pi * (value - 2 * np.round(value / 2)))
    )


def _at_gamma_poles(value: Any) -> Any:
    if isinstance(value, arb):
        return arb(1) if value > 0 else _at_integers(value)
    return np.where(value > 0.5, 1.0, _at_integers(value))


def _ball_power(base: arb, exponent: arb) -> arb:
    if not exponent.is_integer():
        return base**exponent
    power = int(exponent.unique_fmpz())
    if power <= 0 or not base.contains(0):
        return base**power
    # flint gives NaN for a power of a ball around 0.
    top = base.abs_upper() ** power
    return top.union(-top if power % 2 else 0)


def _ball_sign(value: arb) -> arb:
    return value.sgn() if value.is_finite() else arb.nan()


def _ball_cbrt(value: arb) -> arb:
    return value if value.is_zero() else value.sgn() * abs(value).root(3)


def _ball_lgamma(value: arb) -> arb:
    return value.lgamma() if value > 0 else abs(value.gamma()).log()


def _ball_erfc(value: arb) -> arb:
    if not value > _FAR_FOR_ERFC:
        return value.erfc()
    # Far out, flint's own gives only a bound. This is DLMF 7.11.5.
    square = value * value
    return (-square).exp() * square.hypgeom_u(0.5, 0.5) / arb.pi().sqrt()


def sinc(value: Any) -> Any:
    """sin(x)/x, with no factor of π."""
    safe = np.where(value == 0, _BESIDE_ZERO, value)
    return np.sin(safe) / safe


def _ball_ndtr(value: arb) -> arb:
    return _ball_erfc(-value / arb(2).sqrt()) / 2


def _ball_sigmoid(value: arb) -> arb:
    return 1 / (1 + (-value).exp())


def _ball_softplus(value: arb) -> arb:
    return value + (-value).exp().log1p() if value > 0 else value.exp().log1p()


def _at_poles_of_tan(value: Any) -> Any:
    return value.cos() if isinstance(value, arb) else np.cos(value)


_monotone = partial(Operation, monotone_on=_LINE)
_ring = partial(_monotone, keeps_integers=True)
_exact = partial(_ring, rounds=False)
_kink = partial(_exact, switch=_itself, breaks_once=True)
_step = partial(_exact, is_step=True)
_wave = partial(Operation, values_within=_WITHIN_ONE)
_of_positive = partial(Operation, switch=_itself, monotone_on=_POSITIVE)
_within_one = partial(Operation, switch=_at_unit, monotone_on=_WITHIN_ONE)
_ramp = partial(Operation, has_centre=True, falls_to_zero=True)


def _comparison(compare: Callable[[Any, Any], Any]) -> Operation:
    """1 where the comparison holds, else 0."""

    def double(left: Any, right: Any) -> Any:
        return np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))

    def ball(left: arb, right: arb) -> arb:
        sign = (left - right).sgn()
        return arb(int(compare(sign, 0))) if sign.is_exact() else arb(0.5, 0.5)

    in_pieces = partial(pieces.comparison, compare)
    return _step(double, ball, pieces=in_pieces, arity=2, switch=operator.sub, breaks_once=True)


# fmt: off
OPERATORS = {
    "+": _ring(
        np.add, operator.add, operator.add, arity=2,
        wide=logarithms.add, series=operator.add, pieces=pieces.add, degree=max,
    ),
    "-": _ring(
        np.subtract, operator.sub, operator.sub, arity=2,
        wide=logarithms.subtract, series=operator.sub, pieces=pieces.subtract, degree=max,
    ),
    "*": _ring(
        np.multiply, operator.mul, operator.mul, arity=2,
        wide=logarithms.multiply, series=operator.mul, pieces=pieces.multiply, degree=operator.add,
    ),
    "/": Operation(
        np.divide, operator.truediv, operator.truediv, arity=2,
        wide=logarithms.divide, pieces=pieces.divide,
        switch=lambda _, divisor: divisor, breaks_once=True,
        degree=lambda above, below: None if below else above, algebraic_degree=1,
    ),
    "**": Operation(
        np.power, _ball_power, operator.pow, arity=2,
        wide=logarithms.power, pieces=pieces.power,
        switch=lambda base, _: base, breaks_once=True, has_centre=True,
    ),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "negative": _exact(
        np.negative, operator.neg, operator.neg,
        wide=lambda a: (-a.sign, a.log), series=operator.neg, pieces=pieces.negative,
        degree=_itself,
    ),
}

FUNCTIONS = {
    "abs": _kink(
        np.abs, abs, branch=lambda leads, a: a() if leads else -a(),
        wide=lambda a: (1.0, a.log), pieces=pieces.absolute,
    ),
    "sign": _step(
        np.sign, _ball_sign, wide=logarithms.sign, pieces=pieces.sign,
        switch=_itself, breaks_once=True,
    ),
    "min": _kink(
        np.minimum, arb.min, branch=lambda leads, a, b: b() if leads else a(), arity=2,
        wide=logarithms.minimum, pieces=pieces.minimum, switch=operator.sub,
    ),
    "max": _kink(
        np.maximum, arb.max, branch=lambda leads, a, b: a() if leads else b(), arity=2,
        wide=logarithms.maximum, pieces=pieces.maximum, switch=operator.sub,
    ),
    "relu": _kink(
        lambda x: np.maximum(x, 0.0), lambda x: x.max(arb(0)),
        branch=lambda leads, a: a() if leads else boxes.lift(0),
        wide=logarithms.relu, pieces=pieces.maximum,
    ),
    "floor": _step(np.floor, arb.floor, switch=_at_integers),
    "ceil": _step(np.ceil, arb.ceil, switch=_at_integers),

    "sqrt": _of_positive(
        np.sqrt, arb.sqrt, lambda u: u**0.5, wide=logarithms.sqrt, series=arb_series.sqrt,
        breaks_once=True, algebraic_degree=2,
    ),
    "cbrt": _monotone(np.cbrt, _ball_cbrt, boxes.cbrt, switch=_itself, algebraic_degree=3),
    "exp": _monotone(
        np.exp, arb.exp, Box.exp, wide=lambda a: (1.0, a.value), series=arb_series.exp,
        falls_to_zero=True,
    ),
    "expm1": _monotone(
        np.expm1, arb.expm1, boxes.expm1, wide=logarithms.expm1, series=lambda u: u.exp() - 1,
    ),
    "log": _of_positive(
        np.log, arb.log, Box.log, wide=logarithms.log, series=arb_series.log, breaks_once=True,
    ),
    "log1p": Operation(
        np.log1p, arb.log1p, boxes.log1p, wide=logarithms.log1p, series=lambda u: (u + 1).log(),
        switch=lambda x: 1 + x, monotone_on=(-1.0, inf),
    ),
    "log2": _of_positive(np.log2, lambda x: x.log_base(2), lambda u: u.log() / arb(2).log()),
    "log10": _of_positive(np.log10, lambda x: x.log_base(10), lambda u: u.log() / arb(10).log()),

    "sin": _wave(np.sin, arb.sin, boxes.sin, series=arb_series.sin),
    "cos": _wave(np.cos, arb.cos, boxes.cos, series=arb_series.cos),
    "tan": Operation(
        np.tan, arb.tan, lambda u: boxes.sin(u) / boxes.cos(u), series=arb_series.tan,
        switch=_at_poles_of_tan,
    ),
    "asin": _within_one(np.arcsin, arb.asin, boxes.asin, series=arb_series.asin),
    "acos": _within_one(np.arccos, arb.acos, lambda u: -boxes.asin(u) + arb.pi() / 2),
    "atan": _monotone(np.arctan, arb.atan, boxes.atan, series=arb_series.atan, has_centre=True),
    "sinc": _wave(sinc, arb.sinc, boxes.sinc, has_centre=True),

    "sinh": _monotone(
        np.sinh, arb.sinh, boxes.sinh, wide=logarithms.sinh,
        series=lambda u: (u.exp() - (-u).exp()) / 2,
    ),
    "cosh": _monotone(
        np.cosh, arb.cosh, boxes.cosh, wide=logarithms.cosh,
        series=lambda u: (u.exp() + (-u).exp()) / 2,
    ),
    "tanh": _monotone(
        np.tanh, arb.tanh, boxes.tanh, series=lambda u: 1 - 2 / ((2 * u).exp() + 1),
        has_centre=True,
    ),
    "sech": _ramp(
        lambda x: 1 / np.cosh(x), arb.sech, lambda u: boxes.cosh(u).inverse(),
        wide=logarithms.sech, monotone_on=_LINE,
    ),
    "asinh": _monotone(np.arcsinh, arb.asinh, boxes.asinh),
    "acosh": Operation(
        np.arccosh, arb.acosh, boxes.acosh, switch=lambda x: x - 1, monotone_on=(1.0, inf),
    ),
    "atanh": _within_one(np.arctanh, arb.atanh, boxes.atanh),

    "erf": _monotone(special.erf, arb.erf, boxes.erf, series=arb_series.erf, has_centre=True),
    "erfc": _ramp(
        special.erfc, _ball_erfc, boxes.erfc, wide=logarithms.erfc, series=arb_series.erfc,
        monotone_on=_LINE,
    ),
    "erfinv": _within_one(special.erfinv, arb.erfinv, boxes.erfinv),
    "ndtr": _ramp(
        special.ndtr, _ball_ndtr, boxes.ndtr, wide=lambda a: (1.0, special.log_ndtr(a.value)),
        monotone_on=_LINE,
    ),
    "gamma": Operation(
        special.gamma, arb.gamma, boxes.gamma, wide=logarithms.gamma, switch=_at_gamma_poles,
    ),
    "rgamma": Operation(special.rgamma, arb.rgamma, boxes.rgamma, wide=logarithms.rgamma),
    "lgamma": Operation(special.gammaln, _ball_lgamma, boxes.lgamma, switch=_at_gamma_poles),
    "j0": _wave(special.j0, lambda x: x.bessel_j(0), boxes.j0),
    "j1": _wave(special.j1, lambda x: x.bessel_j(1), boxes.j1),

    "sigmoid": _ramp(
        special.expit, _ball_sigmoid, boxes.sigmoid,
        wide=lambda a: (1.0, special.log_expit(a.value)), series=lambda u: 1 / ((-u).exp() + 1),
        monotone_on=_LINE,
    ),
    "softplus": _ramp(
        lambda x: np.logaddexp(0, x), _ball_softplus, lambda u: (u.exp() + 1).log(),
        wide=logarithms.softplus, monotone_on=_LINE,
    ),
    "gelu": _ramp(
        lambda x: x * special.ndtr(x), lambda x: x * _ball_ndtr(x), lambda u: u * boxes.ndtr(u),
        wide=lambda a: (a.sign, a.log + special.log_ndtr(a.value)),
    ),
    "silu": _ramp(
        lambda x: x * special.expit(x), lambda x: x * _ball_sigmoid(x),
        lambda u: u * boxes.sigmoid(u), wide=lambda a: (a.sign, a.log + special.log_expit(a.value)),
    ),
}
# fmt: on

CONSTANTS = {
    "pi": Operation(lambda: np.float64(np.pi), arb.pi, arity=0),
    "e": Operation(lambda: np.float64(np.e), arb.const_e, arity=0),
}
LEAF = Operation(_itself, _itself, arity=0)
"""Of a number or a variable, which has none of an operation's traits."""

OPERATIONS = OPERATORS | FUNCTIONS | CONSTANTS | {"number": LEAF, "variable": LEAF}

ALIASES = {
    "ln": "log",
    "sgn": "sign",
    "minimum": "min",
    "maximum": "max",
    "gammaln": "lgamma",
    "expit": "sigmoid",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
