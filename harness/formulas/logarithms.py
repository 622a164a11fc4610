"""Arithmetic on logarithms, for values that leave the range of doubles.

Each operation gives the sign of its value, and the logarithm of its size.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

LOG_RANGE = 600
"""Doubles hold e^±709. Beyond e^±600, an operation works on logarithms."""
_SOFTPLUS_IS_EXP = -40
"""Below this, softplus(x) is exp(x) to rounding."""

SignAndLog = tuple[Any, Any]


class LogValue(NamedTuple):
    """`value` may have overflowed or underflowed, keeping its sign; `log` is still log |value|."""

    value: Any
    log: Any
    is_in_range: bool = False
    """True if every entry is known to lie well within the range of doubles."""

    @classmethod
    def of(cls, value: Any) -> "LogValue":
        log = np.log(np.abs(value))
        return cls(value, log, bool(np.abs(log).max(initial=0) < LOG_RANGE))

    @property
    def is_negative(self) -> Any:
        return (self.sign < 0) & (self.log > -np.inf)

    @property
    def sign(self) -> Any:
        return np.copysign(1.0, self.value)


def add(a: LogValue, b: LogValue) -> SignAndLog:
    larger, smaller = np.maximum(a.log, b.log), np.minimum(a.log, b.log)
    ratio = np.where(np.isinf(larger), 0.0, np.exp(smaller - larger))
    ratio = np.where((smaller == np.inf) & (a.sign != b.sign), np.nan, ratio)  # ∞ - ∞
    return np.where(a.log >= b.log, a.sign, b.sign), larger + np.log1p(a.sign * b.sign * ratio)


def subtract(a: LogValue, b: LogValue) -> SignAndLog:
    return add(a, LogValue(-b.value, b.log))


def multiply(a: LogValue, b: LogValue) -> SignAndLog:
    return a.sign * b.sign, a.log + b.log


def divide(a: LogValue, b: LogValue) -> SignAndLog:
    return a.sign * b.sign, a.log - b.log


def power(a: LogValue, b: LogValue) -> SignAndLog:
    sign = np.power(np.where(a.is_negative, -1.0, 1.0), b.value)
    return sign, np.where(b.value == 0, 0.0, b.value * a.log) + 0 * sign


def _extreme(a: LogValue, b: LogValue, is_larger: bool) -> SignAndLog:
    sign, log = subtract(a, b)
    takes_a = (sign > 0) == is_larger
    chosen = np.where(takes_a, a.log, b.log)
    return np.where(takes_a, a.sign, b.sign), np.where(np.isnan(log), np.nan, chosen)


def minimum(a: LogValue, b: LogValue) -> SignAndLog:
    return _extreme(a, b, is_larger=False)


def maximum(a: LogValue, b: LogValue) -> SignAndLog:
    return _extreme(a, b, is_larger=True)


def relu(a: LogValue) -> SignAndLog:
    return 1.0, np.where(a.sign > 0, a.log, -np.inf)


def sign(a: LogValue) -> SignAndLog:
    return a.sign, np.where(a.log == -np.inf, -np.inf, 0 * np.sign(a.value))


def sqrt(a: LogValue) -> SignAndLog:
    return 1.0, np.where(a.is_negative, np.nan, a.log / 2)


def log(a: LogValue) -> SignAndLog:
    return np.sign(a.log), np.where(a.is_negative, np.nan, np.log(np.abs(a.log)))


def log1p(a: LogValue) -> SignAndLog:
    value = np.where(a.log > LOG_RANGE, np.log(a.sign) + a.log, np.log1p(a.value))
    return a.sign, np.where(a.log < -LOG_RANGE, a.log, np.log(np.abs(value)))


def expm1(a: LogValue) -> SignAndLog:
    return a.sign, np.maximum(a.value, 0) + np.log(-np.expm1(-np.abs(a.value)))


def cosh(a: LogValue) -> SignAndLog:
    size = np.abs(a.value)
    return 1.0, np.logaddexp(size, -size) - np.log(2)


def sech(a: LogValue) -> SignAndLog:
    return 1.0, -cosh(a)[1]


def sinh(a: LogValue) -> SignAndLog:
    size = np.abs(a.value)
    return a.sign, size + np.log(-np.expm1(-2 * size) / 2)


def softplus(a: LogValue) -> SignAndLog:
    return 1.0, np.where(a.value < _SOFTPLUS_IS_EXP, a.value, np.log(np.logaddexp(0, a.value)))


def erfc(a: LogValue) -> SignAndLog:
    return 1.0, np.log(2) + special.log_ndtr(-np.sqrt(2) * a.value)


def gamma(a: LogValue) -> SignAndLog:
    return special.gammasgn(a.value), special.gammaln(a.value)


def rgamma(a: LogValue) -> SignAndLog:
    return np.nan_to_num(special.gammasgn(a.value), nan=1), -special.gammaln(a.value)
