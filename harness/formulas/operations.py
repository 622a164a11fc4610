"""What a formula may use, each operation in double precision and in balls."""

import operator
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb
from scipy import special


@dataclass(frozen=True)
class Operation:
    double: Callable[..., Any]
    ball: Callable[..., arb]
    arity: int = 1
    switch: Callable[..., Any] | None = None
    """Of the arguments: a quantity that is zero wherever the operation is not analytic."""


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
    if not value > 1024:
        return value.erfc()
    # Far out, flint's own gives only a bound. This is DLMF 7.11.5.
    square = value * value
    return (-square).exp() * square.hypgeom_u(0.5, 0.5) / arb.pi().sqrt()


def _comparison(compare: Callable[[Any, Any], Any]) -> Operation:
    """1 where the comparison holds, else 0."""

    def double(left: Any, right: Any) -> Any:
        return np.where(np.isnan(left) | np.isnan(right), np.nan, compare(left, right))

    def ball(left: arb, right: arb) -> arb:
        sign = (left - right).sgn()
        return arb(int(compare(sign, 0))) if sign.is_exact() else arb(0.5, 0.5)

    return Operation(double, ball, 2, operator.sub)


def sinc(value: Any) -> Any:
    """sin(x)/x, with no factor of π."""
    safe = np.where(value == 0, 1e-100, value)
    return np.sin(safe) / safe


def normal_cdf(value: arb) -> arb:
    return _ball_erfc(-value / arb(2).sqrt()) / 2


def sigmoid(value: arb) -> arb:
    return 1 / (1 + (-value).exp())


def softplus(value: arb) -> arb:
    return value + (-value).exp().log1p() if value > 0 else value.exp().log1p()


OPERATORS = {
    "+": Operation(np.add, operator.add, 2),
    "-": Operation(np.subtract, operator.sub, 2),
    "*": Operation(np.multiply, operator.mul, 2),
    "/": Operation(np.divide, operator.truediv, 2, lambda _, divisor: divisor),
    "**": Operation(np.power, _ball_power, 2, lambda base, _: base),
    "<": _comparison(operator.lt),
    "<=": _comparison(operator.le),
    ">": _comparison(operator.gt),
    ">=": _comparison(operator.ge),
    "negative": Operation(np.negative, operator.neg),
}

FUNCTIONS = {
    "abs": Operation(np.abs, abs, switch=_itself),
    "sign": Operation(np.sign, _ball_sign, switch=_itself),
    "min": Operation(np.minimum, arb.min, 2, operator.sub),
    "max": Operation(np.maximum, arb.max, 2, operator.sub),
    "floor": Operation(np.floor, arb.floor, switch=_at_integers),
    "ceil": Operation(np.ceil, arb.ceil, switch=_at_integers),
    "sqrt": Operation(np.sqrt, arb.sqrt, switch=_itself),
    "cbrt": Operation(np.cbrt, _ball_cbrt, switch=_itself),
    "exp": Operation(np.exp, arb.exp),
    "expm1": Operation(np.expm1, arb.expm1),
    "log": Operation(np.log, arb.log, switch=_itself),
    "log1p": Operation(np.log1p, arb.log1p, switch=lambda x: 1 + x),
    "log2": Operation(np.log2, lambda x: x.log_base(2), switch=_itself),
    "log10": Operation(np.log10, lambda x: x.log_base(10), switch=_itself),
    "sin": Operation(np.sin, arb.sin),
    "cos": Operation(np.cos, arb.cos),
    "tan": Operation(
        np.tan, arb.tan, switch=lambda x: x.cos() if isinstance(x, arb) else np.cos(x)
    ),
    "asin": Operation(np.arcsin, arb.asin, switch=_at_unit),
    "acos": Operation(np.arccos, arb.acos, switch=_at_unit),
    "atan": Operation(np.arctan, arb.atan),
    "sinh": Operation(np.sinh, arb.sinh),
    "cosh": Operation(np.cosh, arb.cosh),
    "tanh": Operation(np.tanh, arb.tanh),
    "sech": Operation(lambda x: 1 / np.cosh(x), arb.sech),
    "asinh": Operation(np.arcsinh, arb.asinh),
    "acosh": Operation(np.arccosh, arb.acosh, switch=lambda x: x - 1),
    "atanh": Operation(np.arctanh, arb.atanh, switch=_at_unit),
    "sinc": Operation(sinc, arb.sinc),
    "erf": Operation(special.erf, arb.erf),
    "erfc": Operation(special.erfc, _ball_erfc),
    "erfinv": Operation(special.erfinv, arb.erfinv, switch=_at_unit),
    "ndtr": Operation(special.ndtr, normal_cdf),
    "gamma": Operation(special.gamma, arb.gamma, switch=_at_gamma_poles),
    "rgamma": Operation(special.rgamma, arb.rgamma),
    "lgamma": Operation(special.gammaln, _ball_lgamma, switch=_at_gamma_poles),
    "j0": Operation(special.j0, lambda x: x.bessel_j(0)),
    "j1": Operation(special.j1, lambda x: x.bessel_j(1)),
    "sigmoid": Operation(special.expit, sigmoid),
    "softplus": Operation(lambda x: np.logaddexp(0, x), softplus),
    "gelu": Operation(lambda x: x * special.ndtr(x), lambda x: x * normal_cdf(x)),
    "silu": Operation(lambda x: x * special.expit(x), lambda x: x * sigmoid(x)),
    "relu": Operation(lambda x: np.maximum(x, 0), lambda x: x.max(arb(0)), switch=_itself),
}

CONSTANTS = {
    "pi": Operation(lambda: np.float64(np.pi), arb.pi, 0),
    "e": Operation(lambda: np.float64(np.e), arb.const_e, 0),
}

OPERATIONS = OPERATORS | FUNCTIONS | CONSTANTS

STEPS = {"sign", "floor", "ceil", "<", "<=", ">", ">="}
"""The operations that are constant between jumps."""

ALIASES = {
    "ln": "log",
    "sgn": "sign",
    "minimum": "min",
    "maximum": "max",
    "gammaln": "lgamma",
    "expit": "sigmoid",
    **{f"arc{name}": f"a{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")},
}
