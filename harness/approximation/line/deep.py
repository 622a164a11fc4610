"""Residual curves in as many bits as they need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import log

import numpy as np
from flint import arb

from harness.approximation.estimates import TARGET_ERROR, Estimates, disagreement
from harness.approximation.line.double import BASIS_NOISE
from harness.functions import Function
from harness.measures import Law
from harness.numerics.balls import working_precision
from harness.parameters import Floats
from harness.polynomials.chebyshev_algorithm import BallProjection, project_moments
from harness.polynomials.recurrence import project_stably
from harness.quadrature.closed_forms import closed_form_moments
from harness.quadrature.gauss.mesh import GaussMesh
from harness.quadrature.gauss.power_sums import BallRule

MAX_DEEP_DEGREE = 2000
MAX_BITS = 2**17
MAX_PASS_SECONDS = 300.0
"""A limit on work, in the seconds of `_pass_seconds`, so that results never depend on a clock."""

_ZERO_BITS = 6144
"""If this many bits tighten no further degree, the residual is 0 or under about 1e-900·‖f‖."""
_MAX_ROUNDS = 24
_BEYOND_RESIDUAL, _FURTHER = 40, 10
"""In logarithms, how far below r² the window follows f²·μ; and further if r is not yet known."""


@dataclass(frozen=True)
class DeepFit:
    estimates: list[Estimates]
    projection: BallProjection
    shift: float
    unit: float

    @property
    def is_tight(self) -> bool:
        return self.projection.tight_degrees > self.projection.degree


class Bits:
    """The working precision, raised until the balls are tight or it is plain that they won't be."""

    def __init__(self, degree: int, nodes: int = 0) -> None:
        self.degree, self.nodes = degree, nodes
        self.value = 160 + 8 * degree
        self._tight_before = -1

    def affordable(self, bits: int) -> bool:
        return bits <= MAX_BITS and _pass_seconds(self.degree, self.nodes, bits) <= MAX_PASS_SECONDS

    def raise_for(self, tight_degrees: int) -> bool:
        """False if all is tight, or more bits are of no use: a true zero is never tight."""
        stalled = tight_degrees <= self._tight_before
        self._tight_before = tight_degrees
        if tight_degrees > self.degree or (stalled and self.value >= _ZERO_BITS):
            return False
        wanted = int(self.value * min(max(1.15 * (self.degree + 1) / (tight_degrees + 1), 1.4), 3))
        wanted = min(wanted, _ZERO_BITS) if stalled else wanted
        if not self.affordable(wanted):
            return False
        self.value = wanted
        return True


def _pass_seconds(degree: int, nodes: int, bits: int) -> float:
    """A rough model: a product of balls takes 0.1 µs, and 0.6 µs more at 2,000 bits."""
    product = 1e-7 + 6e-7 * (bits / 2000) ** 1.6
    return product * (1.5 * degree**2 + nodes * (degree + 60))


def affordable_degree(degree: int, nodes_per_degree: int = 0) -> int:
    degree = min(degree, MAX_DEEP_DEGREE)
    while True:
        bits = Bits(degree, nodes_per_degree * degree)
        if bits.affordable(3 * bits.value // 2):
            return degree
        degree = degree * 7 // 8


def tighten(
    solve: Callable[[], BallProjection | None], degree: int, nodes: int = 0
) -> tuple[BallProjection, int] | None:
    """Call `solve` at rising precision. Returns its last answer and the bits that it had."""
    bits = Bits(degree, nodes)
    while True:
        with working_precision(bits.value):
            projection = solve()
            if projection is None:
                return None
        if not bits.raise_for(projection.tight_degrees):
            return projection, bits.value


def prove(law: Law, functions: Sequence[Function], degree: int) -> DeepFit | None:
    """Residuals from closed-form moments, if there are any."""
    with working_precision(64):
        if closed_form_moments(law, functions, 0) is None:
            return None
    degree = affordable_degree(degree)

    def solve() -> BallProjection | None:
        moments = closed_form_moments(law, functions, degree)
        return project_moments(moments) if moments else None

    found = tighten(solve, degree)
    if found is None:
        return None
    estimates = [Estimates.of_squares(each, "proved") for each in found[0].squares]
    return DeepFit(estimates, found[0], law.loc, law.scale)


class _RulePass:
    """The projection on one rule, at one precision."""

    def __init__(self, mesh: GaussMesh, fine: bool, degree: int, bits: int) -> None:
        self.rule, self.degree, self.bits = mesh.rule(fine), degree, bits
        with working_precision(bits):
            self.balls = BallRule(self.rule, mesh.functions)
            moments = self.balls.moments(degree)
            self.projection = project_moments(moments)
        method = "proved" if mesh.is_exact else "deep quadrature"
        self.estimates = [
            Estimates.of_squares(squares, method).padded(degree + 1)
            for squares in self.projection.squares
        ]
        self.log2_norms = Estimates.of_squares(moments.energies, "").log2

    def log_ratios(self) -> Floats:
        """By function and degree, log(‖f‖²/r²), with an upper estimate for r where need be."""
        return 2 * log(2) * (self.log2_norms[:, None] - [each.log2 for each in self.estimates])

    def remainders(self, degree: int) -> Floats:
        """√w·(f - p)/r at the nodes: a row for each function, and for each parity if folded."""
        balls, rows = self.balls, []
        with working_precision(self.bits):
            for index, halves in enumerate(balls.values):
                polynomial = self.projection.monomials(index, degree)
                fitted = [polynomial.evaluate(balls.y, "iter")]
                if balls.folded:
                    mirror = polynomial.evaluate([-y for y in balls.y], "iter")
                    pairs = list(zip(fitted[0], mirror, strict=True))
                    fitted = [[(a + b) / 2 for a, b in pairs], [(a - b) / 2 for a, b in pairs]]
                square = self.projection.squares[index][degree]
                factors = [(weight / square).sqrt() for weight in balls.weights]
                for half, fit in zip(halves, fitted, strict=True):
                    rows.append(
                        [float(c * (f - p)) for c, f, p in zip(factors, half, fit, strict=True)]
                    )
        return np.nan_to_num(np.array(rows), posinf=0, neginf=0)


def solve_deeply(mesh: GaussMesh, degree: int) -> DeepFit | None:
    """Raise the bits, widen the window and split panels until two rules agree in every digit."""
    bits = Bits(degree, mesh.rule(True).size)
    if not bits.affordable(bits.value):
        return None
    best = None
    for _ in range(_MAX_ROUNDS):
        coarse = _RulePass(mesh, mesh.is_exact, degree, bits.value)
        bits.nodes, tight = coarse.rule.size, coarse.projection.tight_degrees
        # A small residual may come from far out in the tail, as from a distant kink.
        ratios = coarse.log_ratios()
        depth = min(np.max(ratios, initial=0, where=~np.isnan(ratios)), bits.value * log(2))
        depth += _BEYOND_RESIDUAL
        is_wider = mesh.cover(depth if tight > degree else depth + _FURTHER)
        has_more_bits = bits.raise_for(tight)
        if (is_wider or has_more_bits) and best is None:
            bits.nodes = mesh.rule(True).size
            if bits.affordable(bits.value):
                continue
            return best
        if mesh.is_exact:
            return DeepFit(coarse.estimates, coarse.projection, mesh.shift, mesh.unit)
        fine = _RulePass(mesh, True, degree, bits.value)
        differences = [
            disagreement(np.where(np.isinf(a.errors + b.errors), 0, np.abs(a.ratio(b) - 1)))
            for a, b in zip(coarse.estimates, fine.estimates, strict=True)
        ]
        outside = np.exp(mesh.energy_outside()[:, None] + fine.log_ratios())
        errors = np.array(differences) + mesh.weight_error[: degree + 1]
        errors += np.where(np.isinf([each.errors for each in coarse.estimates]), np.inf, 0)
        errors += np.nan_to_num(outside, nan=0, posinf=np.inf)
        is_settled = not tight or np.max(differences) <= 0.1 * TARGET_ERROR
        vectors = None
        if tight and (mesh.has_short_panel_at_edge or not is_settled):
            rule = mesh.rule(False)
            if rule.size == coarse.rule.size:
                no_values = np.empty((0, *rule.x.shape))
                mix = project_stably(rule.y, rule.log_roots, no_values, mesh.degree).mix
                vectors = np.concatenate([mix, coarse.remainders(min(tight - 1, degree))])
                errors += mesh.edge_errors(vectors).sum()
        estimates = [_with_errors(*pair) for pair in zip(fine.estimates, errors, strict=True)]
        best = DeepFit(estimates, fine.projection, mesh.shift, mesh.unit)
        if is_settled:
            break
        if vectors is not None and not mesh.refine(vectors, np.full(len(vectors), BASIS_NOISE)):
            break
        if not bits.affordable(bits.value):
            break
    return best


def _with_errors(estimates: Estimates, errors: Floats) -> Estimates:
    """A rule that holds none of f's mass gives an exact 0, which proves nothing."""
    empty = estimates.mantissas == 0
    mantissas = np.where(empty, np.nan, estimates.mantissas)
    known = Estimates(mantissas, estimates.exponents, estimates.errors, estimates.methods)
    return known.with_errors(np.where(empty, np.inf, errors))


def exact_recurrence(mesh: GaussMesh, degree: int) -> BallProjection | None:
    """The projection with bits to spare, for a polynomial whose recurrence is unstable in doubles.

    The recurrence amplifies its own errors by less than the moments lose, so twice the bits that
    make its coefficients tight are enough.
    """
    rule = mesh.rule(True)
    bits = Bits(degree, rule.size)
    while bits.affordable(bits.value):
        with working_precision(bits.value):
            projection = project_moments(BallRule(rule, ()).moments(degree))
        betas: list[arb] = projection.betas
        if len(betas) == degree and all(b.rel_accuracy_bits() > bits.value / 2 + 32 for b in betas):
            return projection
        bits.value *= 2
    return None
