"""Numbers of any size as decimal text."""

from collections.abc import Callable
from math import floor, inf, isfinite


def decimal_text(log10: float, digits: int = 13, rounding: Callable[[float], int] = round) -> str:
    """10^log10; empty for NaN or infinity."""
    if not isfinite(log10):
        return "0" if log10 == -inf else ""
    exponent = floor(log10)
    mantissa = rounding(10 ** (log10 - exponent) * 10 ** (digits - 1)) / 10 ** (digits - 1)
    if mantissa >= 10:
        mantissa, exponent = 1.0, exponent + 1
    return f"{mantissa:.{digits - 1}f}e{exponent:+03d}"
