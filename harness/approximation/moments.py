"""Projection on polynomials in ball arithmetic: Chebyshev's algorithm on moments."""

from collections.abc import Sequence
from dataclasses import dataclass

from flint import arb, arb_poly

TIGHT_BITS = 50


@dataclass(frozen=True)
class Moments:
    """The integrals that fix every best approximation up to a degree D, in a variable y."""

    powers: Sequence[arb]
    """E y^k for k ≤ 2D."""
    mixed: Sequence[Sequence[arb]]
    """For each function, E f·y^k for k ≤ D."""
    energies: Sequence[arb]
    """For each function, E f²."""


@dataclass(frozen=True)
class BallProjection:
    """The same recurrence and expansion as `Projection`, up to where the bits ran out."""

    alphas: list[arb]
    betas: list[arb]
    coefficients: list[list[arb]]
    squares: list[list[arb]]
    """By function and degree, the squared residual."""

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
        return to_monomials(self.alphas, self.betas, self.coefficients[function][: degree + 1])


def is_tight(ball: arb) -> bool:
    return ball.is_zero() or ball.rel_accuracy_bits() >= TIGHT_BITS


def project_moments(moments: Moments) -> BallProjection:
    """With π_k the monic orthogonal polynomials, row k holds E π_k·y^l for l ≥ k, and each mixed
    row holds E f·π_k·y^l. Both obey the three-term recurrence. It loses some 4 to 20 bits a degree,
    which the balls account for.
    """
    degree = len(moments.powers) // 2
    row, row_before = arb_poly(list(moments.powers)), arb_poly()
    mixed = [(arb_poly(list(each)), arb_poly()) for each in moments.mixed]
    result = BallProjection([], [], [[] for _ in mixed], [[] for _ in mixed])
    remaining = list(moments.energies)
    ratio_before = b = arb(0)
    for k in range(degree + 1):
        norm = row[0].sqrt()
        for i, (own, _) in enumerate(mixed):
            coefficient = own[0] / norm
            remaining[i] -= coefficient * coefficient
            result.coefficients[i].append(coefficient)
            result.squares[i].append(remaining[i])
        if k == degree:
            break
        ratio = row[1] / row[0]
        a, length = ratio - ratio_before, degree - k
        new = _step(row.right_shift(1), row_before.right_shift(2), a, b, 2 * length - 1)
        if not new[0] > 0:
            break
        mixed = [(_step(own, before, a, b, length), own) for own, before in mixed]
        row, row_before, ratio_before, b = new, row, ratio, new[0] / row[0]
        result.alphas.append(a)
        result.betas.append(b.sqrt())
    return result


def _step(row: arb_poly, before: arb_poly, a: arb, b: arb, length: int) -> arb_poly:
    new = row.right_shift(1) - before.truncate(length) * b
    return (new if a.is_zero() else new - row.truncate(length) * a).truncate(length)


def to_monomials(
    alphas: Sequence[arb], betas: Sequence[arb], coefficients: Sequence[arb]
) -> arb_poly:
    """Σ c_k·p_k in powers of y."""
    current, before = arb_poly([1]), arb_poly()
    total = current * coefficients[0]
    for k, coefficient in enumerate(coefficients[1:]):
        new = current.left_shift(1) - current * alphas[k] - before * betas[k - 1]
        current, before = new * (1 / betas[k]), current
        total += current * coefficient
    return total
