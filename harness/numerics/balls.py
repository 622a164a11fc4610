"""Small tools for python-flint's ball arithmetic."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from flint import acb, acb_series, arb, arb_poly, ctx, fmpq

_CONTEXT_LOCK = threading.RLock()


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Run a block with balls of this many bits. It is the only safe way to set them.

    python-flint has one precision for the whole process, so threads take turns in these blocks.
    They may be nested. Do not yield from one, nor wait in one for another thread.

    >>> with working_precision(200):
    ...     arb.pi().rel_accuracy_bits() > 190
    True
    """
    with _CONTEXT_LOCK, ctx.workprec(bits):
        yield


def interval(low: float, high: float) -> arb:
    """A ball that holds [low, high]."""
    return arb(low).union(arb(high))


def box_around(low: float, high: float, rho: float = 2.0) -> acb:
    """The box that holds the Bernstein ellipse: for ρ = 2, of 1.25 by 0.75 half-widths.

    If f is analytic there and |f| ≤ M, its Chebyshev coefficients on [low, high] are at most
    2M·ρ^(-k), and interpolation of degree n errs by at most 4M·ρ^(-n)/(ρ - 1) (Trefethen,
    Approximation Theory and Approximation Practice, theorems 8.1 and 8.2).
    """
    middle, half = (arb(low) + high) / 2, (arb(high) - low) / 2
    return acb(middle + arb(0, (rho + 1 / rho) / 2 * half), arb(0, (rho - 1 / rho) / 2 * half))


def rational(value: float) -> fmpq:
    """The exact value of a float."""
    return fmpq(*float(value).as_integer_ratio())


def taylor_coefficients(function: Callable[[Any], Any], at: arb, count: int) -> list[acb]:
    """The first `count` Taylor coefficients at `at` of a function written for power series."""
    with _CONTEXT_LOCK:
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


def power_means(points: Iterable[float], weights: list[arb], count: int) -> list[arb]:
    """The weighted means of x^k for k < count, with the points read as exact."""
    balls = list(map(arb, points))
    terms, sums = weights, []
    for _ in range(count):
        sums.append(sum(terms))
        terms = [term * ball for term, ball in zip(terms, balls, strict=True)]
    return [arb(1), *(total / sums[0] for total in sums[1:])]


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
