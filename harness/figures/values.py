"""Numbers, decimal text and gaps as floats to draw."""

import math
from decimal import Decimal, InvalidOperation
from typing import Any

from harness.numerics.arrays import HUGE, TINY


def number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError, OverflowError):
        return math.nan


def log10(value: Any) -> float:
    """Decimal text has a logarithm even where its float would be 0. That of 0 is -inf."""
    near = number(value)
    if TINY < near < HUGE:
        return math.log10(near)
    try:
        exact = Decimal(value if isinstance(value, str | int | Decimal) else near)
    except InvalidOperation:
        return math.nan
    if not exact.is_finite() or exact < 0:
        return math.nan
    if not exact:
        return -math.inf
    digits = "".join(map(str, exact.as_tuple().digits[:17]))
    return exact.adjusted() + math.log10(float(f"{digits[0]}.{digits[1:]}"))
