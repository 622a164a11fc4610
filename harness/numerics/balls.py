"""Small tools for python-flint's ball arithmetic."""

from collections.abc import Callable, Sequence
from typing import Any

from flint import acb, acb_series, arb, arb_poly, ctx, fmpq


def rational(value: float) -> fmpq:
    """The exact value of a float."""
    return fmpq(*float(value).as_integer_ratio())


def taylor_coefficients(function: Callable[[Any], Any], at: arb, count: int) -> list[acb]:
    """The first `count` Taylor coefficients at `at` of a function written for power series."""
    previous_cap, ctx.cap = ctx.cap, max(count, 2)
    try:
        coefficients = function(acb_series([at, 1])).coeffs()
    finally:
        ctx.cap = previous_cap
    return (coefficients + [acb(0)] * count)[:count]


def factorials(count: int) -> list[arb]:
    values = [arb(1)]
    for k in range(1, count):
        values.append(values[-1] * k)
    return values


def affine_moments(moments: Sequence[arb], loc: Any, scale: Any) -> list[arb]:
    """From the integrals of z^k, those of (loc + scale·z)^k: the binomial theorem."""
    loc, scale = arb(loc), arb(scale)
    scaled = [moment * scale**k for k, moment in enumerate(moments)]
    if loc.is_zero():
        return scaled
    factorial = factorials(len(moments))
    product = arb_poly([m / f for m, f in zip(scaled, factorial, strict=True)]) * arb_poly(
        [loc**k / f for k, f in enumerate(factorial)]
    )
    return [product[k] * f for k, f in enumerate(factorial)]
