"""Residuals that are exactly zero, which no amount of precision can show."""

from collections.abc import Sequence
from math import isinf

from flint import arb, fmpq, fmpq_poly

from harness.formulas import Piecewise
from harness.functions import Function
from harness.measures import Law
from harness.measures.base import is_symmetric_about_0
from harness.measures.parts import Atoms, Part
from harness.numerics.balls import rational, working_precision
from harness.quadrature.gauss.mesh import count_atoms

_MAX_INTERPOLATED_DEGREE = 200


def atoms_of(law: Law) -> list[Atoms]:
    """The parts of a coordinate that takes finitely many values; otherwise none."""
    parts = law.parts()
    atoms = [part for part in parts if isinstance(part, Atoms)]
    return atoms if len(atoms) == len(parts) else []


def known_zero_degree(law: Law, function: Function) -> int | None:
    """A degree from which the residual is 0, going by what μ and f state."""
    parts = law.parts()
    degrees = [function.polynomial_degree()]
    pieces = function.pieces()
    if pieces is not None and pieces.breaks:
        degrees.append(_degree_on_support(pieces, function, parts))
    if all(isinstance(part, Atoms) for part in parts):
        parity = function.parity if is_symmetric_about_0(law) else None
        degrees.append(degree_with_parity(count_atoms(parts) - 1, parity))
    return min((degree for degree in degrees if degree is not None), default=None)


def degree_with_parity(top: int, parity: str | None) -> int:
    """Of an interpolant on symmetric points, which has no term of the other parity than f's."""
    top_term_vanishes = parity == ("even" if top % 2 else "odd")
    return max(top - 1, 0) if top_term_vanishes else top


def _degree_on_support(pieces: Piecewise, function: Function, parts: Sequence[Part]) -> int | None:
    """The degree of the one polynomial that f is wherever μ lives, if there is one."""
    found: list[fmpq_poly] = []
    for part in parts:
        low, high = (
            None if isinf(end) else rational(part.loc) + rational(part.scale) * rational(end)
            for end in part.ends
        )
        met = [
            b for b in pieces.breaks if (low is None or low <= b) and (high is None or b <= high)
        ]
        found += [pieces.right_of(start) for start in (low, *met) if start is None or start != high]
        if not found or any(polynomial != found[0] for polynomial in found):
            return None
        if isinstance(part, Atoms) or part.on_integers:
            with working_precision(256):
                if not all(function.ball(arb(b)) == arb(found[0](b)) for b in met):
                    return None
    return max(found[0].degree(), 0)


def interpolates(law: Law, function: Function, degree: int) -> bool:
    """Whether, in exact arithmetic, one polynomial of this degree meets f at every atom."""
    atoms = atoms_of(law)
    if not atoms or not function.has_balls or degree > _MAX_INTERPOLATED_DEGREE:
        return False
    newton, basis = fmpq_poly(), fmpq_poly([1])
    with working_precision(4096):
        for part in atoms:
            for point in part.points.tolist():
                ball = arb(part.loc) + arb(part.scale) * point
                value = function.ball(ball)
                if not (value.is_exact() and value.is_finite()):
                    return False
                x: fmpq = ball.fmpq()
                miss = value.fmpq() - newton(x)
                if basis.degree() <= degree and basis(x):
                    newton += basis * (miss / basis(x))
                    basis *= fmpq_poly([-x, 1])
                elif miss:
                    return False
    return True
