"""Projection on polynomials in ball arithmetic: Chebyshev's algorithm on moments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from operator import mul, sub

from flint import arb, arb_poly, ctx

from harness.numerics.balls import working_precision
from harness.polynomials.line_basis import clenshaw

TIGHT_BITS = 50

Recurrence = Sequence[tuple[arb, arb]]
"""(a_k, b_{k+1}) for the monic orthogonal polynomials: π_{k+1} = (y - a_k)·π_k - b_k·π_{k-1}."""


@dataclass(frozen=True)
class Moments:
    """The integrals that fix every best approximation up to a degree D, in a variable y."""

    recurrence: Recurrence
    mixed: Sequence[Sequence[arb]]
    """For each function, E f·y^k for k ≤ D."""
    energies: Sequence[arb]
    """For each function, E f²."""


@dataclass(frozen=True)
class BallProjection:
    """The same recurrence and expansion as `Projection`, up to where the bits ran out."""

    alphas: list[arb]
    norms: list[arb]
    """E π_k², for the monic orthogonal polynomials π_k."""
    products: list[list[arb]]
    """By function and degree, E f·π_k."""
    squares: list[list[arb]]
    """By function and degree, the squared residual."""
    bits: int

    @property
    def degree(self) -> int:
        return len(self.alphas)

    @cached_property
    def betas(self) -> list[arb]:
        with working_precision(self.bits):
            return [(after / before).sqrt() for before, after in pairwise(self.norms)]

    @cached_property
    def coefficients(self) -> list[list[arb]]:
        with working_precision(self.bits):
            factors = [norm.rsqrt() for norm in self.norms]
            return [[p * f for p, f in zip(row, factors, strict=True)] for row in self.products]

    @property
    def tight_degrees(self) -> int:
        """How many degrees, from 0 on, have every residual to full double precision."""
        by_degree = zip(*self.squares, strict=True)
        return next(
            (k for k, squares in enumerate(by_degree) if not all(map(is_tight, squares))),
            min(map(len, self.squares), default=0),
        )

    def monomials(self, function: int, degree: int) -> arb_poly:
        """The best polynomial in powers of y."""
        coefficients, betas = self.coefficients[function][: degree + 1], self.betas
        return clenshaw(arb_poly([0, 1]), arb_poly([1]), coefficients, self.alphas, betas, betas)


def is_tight(ball: arb) -> bool:
    return ball.is_zero() or ball.rel_accuracy_bits() >= TIGHT_BITS


def recurrence_from(powers: Sequence[arb]) -> Recurrence:
    """Chebyshev's algorithm on E y^k for k ≤ 2D: row k holds E π_k·y^l for l ≥ k, and the rows
    obey the recurrence itself. It loses some 5 to 15 bits a degree, which the balls account for,
    and ends early if the bits run out.
    """
    degree = len(powers) // 2
    row, before = arb_poly(list(powers)), arb_poly()
    norm, ratio_before, b = row[0], arb(0), arb(0)
    steps = []
    for k in range(degree):
        ratio, length = row[1] / norm, 2 * (degree - k) - 1
        a, shifted = ratio - ratio_before, row.right_shift(2)
        new = shifted - before.truncate(length) * b
        if not a.is_zero():
            new -= row.right_shift(1).truncate(length) * a
        next_norm = new[0]
        if not next_norm > 0:
            break
        row, before, norm, ratio_before, b = new, shifted, next_norm, ratio, next_norm / norm
        steps.append((a, b))
    return steps


def project_moments(moments: Moments) -> BallProjection:
    alphas = [a for a, _ in moments.recurrence]
    norms = list(accumulate((b for _, b in moments.recurrence), mul, initial=arb(1)))
    expand = _symmetric_products if all(a.is_zero() for a in alphas) else _products
    products = [expand(mixed[: len(norms)], moments.recurrence) for mixed in moments.mixed]
    squares = []
    for row, energy in zip(products, moments.energies, strict=True):
        terms = (product * product / norm for product, norm in zip(row, norms, strict=True))
        squares.append(list(accumulate(terms, sub, initial=energy))[1:])
    return BallProjection(alphas, norms, products, squares, ctx.prec)


def _products(mixed: Sequence[arb], recurrence: Recurrence) -> list[arb]:
    """E f·π_k for each k. Row k holds E f·π_k·y^l, which obeys the recurrence too."""
    row, before, b = arb_poly(list(mixed)), arb_poly(), arb(0)
    products = [row[0]]
    for length, (a, next_b) in zip(range(len(mixed) - 1, 0, -1), recurrence, strict=False):
        new = row.right_shift(1) - before.truncate(length) * b
        if not a.is_zero():
            new -= row.truncate(length) * a
        row, before, b = new, row, next_b
        products.append(row[0])
    return products


def _symmetric_products(mixed: Sequence[arb], recurrence: Recurrence) -> list[arb]:
    """Where every a_k is 0, the even and the odd π_k each obey a recurrence in y², half as long:
    π_{k+2} = (y² - b_k - b_{k+1})·π_k - b_k·b_{k-1}·π_{k-2}.
    """
    b = [arb(0), *(step[1] for step in recurrence)]
    products = [arb(0)] * len(mixed)
    for parity in (0, 1):
        half = mixed[parity::2]
        if not all(moment.is_zero() for moment in half):
            steps = [(b[k] + b[k + 1], b[k + 1] * b[k + 2]) for k in range(parity, len(b) - 2, 2)]
            products[parity::2] = _products(half, steps)
    return products
