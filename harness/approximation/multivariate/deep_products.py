"""Sums of products in as many bits as they need. The formula is that of `energies`."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import accumulate, combinations_with_replacement
from math import log
from operator import sub
from typing import Any, Self

import numpy as np
from flint import acb, acb_poly, arb

from harness.approximation.estimates import TARGET_ERROR, Estimates, disagreement
from harness.approximation.line import deep
from harness.approximation.multivariate.products import Factorisation, Group
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.numerics.balls import working_precision
from harness.numerics.errors import OutOfReachError
from harness.polynomials import Polynomial
from harness.polynomials.chebyshev_algorithm import BallProjection, Moments, project_moments
from harness.quadrature.closed_forms import closed_form_recurrence, wave_moments
from harness.quadrature.gauss.mesh import GaussMesh
from harness.quadrature.gauss.power_sums import BallRule
from harness.quadrature.gauss.rule import Rule
from harness.quadrature.moments import highest_defined_degree

MAX_DEEP_DEGREE = 512
MAX_DEEP_WORK = 10**8
"""`Factorisation.work`, with the degree counted as 32 at least."""

_OBSTACLE = "more bits and nodes, up to their limits, did not settle it; it may be exactly 0"
_BEYOND_RESIDUAL = 50
"""In logarithms, how far below r² the windows follow f²·μ."""


def can_deepen(factorisation: Factorisation, degree: int) -> bool:
    has_balls = all(f.has_balls for group in factorisation.groups for f in group.functions)
    is_affordable = factorisation.work(max(degree, 32)) <= MAX_DEEP_WORK
    return has_balls and is_affordable and degree <= MAX_DEEP_DEGREE


@dataclass(frozen=True)
class _BallExpansion:
    """A group's real functions: their coefficients, and E f·g for each pair."""

    projection: BallProjection
    gram: Any
    frame: tuple[float, float]
    is_whole: bool
    """Whether it has every degree that was asked for, or that the law has."""

    @classmethod
    def of_wave(cls, group: Group, degree: int) -> Self | None:
        """From the characteristic function."""
        law, frequency = group.law, getattr(group.factors[0], "frequency", None)
        if len(group.functions) != 2 or len(group.factors) != 1 or not frequency:
            return None
        single = wave_moments(law, arb(frequency), degree + 1)
        double = wave_moments(law, 2 * arb(frequency), 1)
        if not (single and double):
            return None
        steps = closed_form_recurrence(law, degree)
        if steps is None:
            return None
        mixed = [[each.real for each in single], [each.imag for each in single]]
        cos, sin = double[0].real, double[0].imag
        gram = np.array([[1 + cos, sin], [sin, 1 - cos]]) / 2
        projection = project_moments(Moments(steps, mixed, [arb(0)] * 2))
        return cls(projection, gram, (law.loc, law.scale), projection.degree == degree)

    @classmethod
    def on_rule(cls, group: Group, rule: Rule, degree: int) -> Self:
        balls = BallRule(rule, group.functions)
        projection = project_moments(balls.moments(degree))
        values = np.array(balls.values, dtype=object)
        weighted = (values * (np.array(balls.weights) / sum(balls.weights))).reshape(
            len(values), -1
        )
        gram = weighted @ values.reshape(len(values), -1).T
        return cls(projection, gram, (rule.shift, rule.unit), projection.degree == degree)


def _squares(
    factorisation: Factorisation,
    expansions: Sequence[_BallExpansion],
    degree: int,
    zero: int | None,
) -> Any:
    """The first expansion's projection, with f's squared residuals as its only curve."""
    length = 1 + min(degree if each.is_whole else each.projection.degree for each in expansions)
    weights = []
    for each in factorisation.groups:
        rows = each.of_factors(np.eye(len(each.functions))).tolist()
        weights.append([[(i, acb(w)) for i, w in enumerate(row) if w] for row in rows])

    @cache
    def coefficients(group: int, factor: int) -> list[acb]:
        table = expansions[group].projection.coefficients
        if factor < 0:
            return [acb(1)]
        return [
            sum(w * table[i][m] for i, w in weights[group][factor]) for m in range(len(table[0]))
        ]

    @cache
    def power(group: int, a: int, b: int, count: int, turned: bool) -> tuple[acb_poly, acb]:
        """The series of a pair of factors, and its sum over all degrees, on `count` coordinates."""
        turn = acb.conjugate if turned else acb
        if count > 1:
            half, rest = (power(group, a, b, n, turned) for n in (count // 2, count - count // 2))
            return (half[0] * rest[0]).truncate(length), half[1] * rest[1]
        pairs = zip(coefficients(group, a), coefficients(group, b), strict=False)
        series = acb_poly([left * turn(right) for left, right in pairs])
        if min(a, b) < 0:
            return series, series[0]
        gram, left, right = expansions[group].gram, weights[group][a], weights[group][b]
        return series, sum(v * turn(w) * gram[i, j] for i, v in left for j, w in right)

    c = list(map(acb, factorisation.coefficients.tolist()))
    columns = [(group, index.tolist()) for group, index in factorisation.columns]
    is_complex = any(len(g.functions) > len(g.factors) for g in factorisation.groups)
    energies, energy = acb_poly(), acb(0)
    for n, m in combinations_with_replacement(range(len(c)), 2):
        met: Counter[tuple[int, int, int]] = Counter()
        for (group, index), count in zip(columns, factorisation.counts.tolist(), strict=True):
            if max(index[n], index[m]) >= 0:
                met[group, index[n], index[m]] += count
        for turned in (True, False) if is_complex else (True,):
            size = c[n] * (c[m].conjugate() if turned else c[m])
            size *= (1 if n == m else 2) / (2 if is_complex else 1)
            series, total = acb_poly([size]), size
            for key, count in met.items():
                factor, factor_total = power(*key, count, turned)
                series, total = (series * factor).truncate(length), total * factor_total
            energies, energy = energies + series, energy + total
    squares = accumulate((energies[k].real for k in range(length)), sub, initial=energy.real)
    known = [arb(0) if k == zero else square for k, square in enumerate(list(squares)[1:])]
    return replace(expansions[0].projection, squares=[known])


class _SumInBalls:
    """The sum on one set of expansions, at a precision that is raised until it is tight."""

    def __init__(
        self,
        factorisation: Factorisation,
        sources: Sequence[Callable[[], _BallExpansion | None]],
        degree: int,
        zero: int | None,
    ) -> None:
        self.factorisation, self.sources = factorisation, sources
        self.degree, self.zero = degree, zero
        self.expansions: list[_BallExpansion] = []

    def __call__(self) -> BallProjection | None:
        self.expansions = []
        for source in self.sources:
            expansion = source()
            if expansion is None:
                return None
            self.expansions.append(expansion)
        return _squares(self.factorisation, self.expansions, self.degree, self.zero)

    def polynomial(self) -> Polynomial | None:
        vectors, bases = [], []
        for each in self.expansions:
            projection = each.projection
            table = np.array(projection.coefficients, dtype=float)
            vectors.append(np.pad(table, [(0, 0), (0, self.degree - projection.degree)]))
            bases.append(Polynomial.from_balls(projection, 0, *each.frame).line_basis)
        total, logs = self.factorisation.assembled(vectors, self.degree)
        total = replace(total, coefficients=total.coefficients * np.exp2(logs))
        return self.factorisation.polynomial(total, bases)


def prove_waves(factorisation: Factorisation, degree: int, zero: int | None) -> Outcome | None:
    """From closed forms, if each coordinate has one factor exp(iωx), and its law states enough."""
    sources = [partial(_BallExpansion.of_wave, group, degree) for group in factorisation.groups]
    solve = _SumInBalls(factorisation, sources, degree, zero)
    found = deep.tighten(solve, degree)
    if found is None:
        return None
    estimates = Estimates.of_squares(found[0].squares[0], "factorisation, proved")
    return Outcome(estimates.padded(degree + 1), LOOSE_TOLERANCE, _OBSTACLE, solve.polynomial)


def deepened(
    outcome: Outcome, factorisation: Factorisation, degree: int, zero: int | None
) -> Outcome:
    """An outcome in doubles, improved where more bits help."""
    try:
        estimates = outcome.estimates.improved_by(_by_quadrature(factorisation, degree, zero))
    except OutOfReachError:
        return outcome
    return replace(outcome, estimates=estimates, obstacle=_OBSTACLE)


def _by_quadrature(factorisation: Factorisation, degree: int, zero: int | None) -> Estimates:
    """By quadrature in balls, on ever finer and wider rules until two of them agree."""
    groups, depth = factorisation.groups, 0.0
    counts = np.bincount([group for group, _ in factorisation.columns], factorisation.counts)
    for spare in (8, 32 + degree, 96 + 3 * degree):
        meshes = [
            GaussMesh(g.law, g.functions, highest_defined_degree(g.law, degree + spare))
            for g in groups
        ]
        for mesh in meshes:
            mesh.cover(depth)
        reach = min(degree if mesh.is_exact else min(mesh.degree, degree) for mesh in meshes)

        def on_rules(
            fine: bool, meshes: list[GaussMesh] = meshes, reach: int = reach
        ) -> _SumInBalls:
            sources = [
                partial(_BallExpansion.on_rule, group, mesh.rule(fine), min(mesh.degree, reach))
                for group, mesh in zip(groups, meshes, strict=True)
            ]
            return _SumInBalls(factorisation, sources, reach, zero)

        solve, is_exact = on_rules(True), all(mesh.is_exact for mesh in meshes)
        nodes = sum(mesh.rule(True).size * len(mesh.functions) for mesh in meshes)
        found = deep.tighten(solve, reach, nodes)
        assert found is not None
        method = "factorisation, proved" if is_exact else "factorisation, deep quadrature"
        estimates = Estimates.of_squares(found[0].squares[0], method).padded(degree + 1)
        if is_exact:
            break
        with working_precision(found[1]):
            other = on_rules(False)()
        assert other is not None
        coarse = Estimates.of_squares(other.squares[0], "").padded(degree + 1)
        tight = np.isfinite(estimates.errors + coarse.errors) & (estimates.mantissas > 0)
        errors = disagreement(np.where(tight, np.abs(coarse.ratio(estimates) - 1), 0))
        log_ratios = 2 * log(2) * (_log2_size(solve) - estimates.log2)
        for mesh, count in zip(meshes, counts, strict=True):
            errors += count * np.exp(mesh.energy_outside().max() + log_ratios)
            errors += count * mesh.weight_error[np.minimum(range(degree + 1), mesh.degree)]
        estimates = estimates.with_errors(errors)
        if any(mesh.exhausted for mesh in meshes) or np.all(errors[tight] <= TARGET_ERROR):
            break
        depth = _BEYOND_RESIDUAL + log(counts.sum()) + log_ratios[tight].max()
    return estimates


def _log2_size(solve: _SumInBalls) -> float:
    """Of the sum of the terms' norms."""
    factorisation, logs = solve.factorisation, []
    for group, expansion in zip(factorisation.groups, solve.expansions, strict=True):
        squares = np.diag(expansion.gram).astype(float)
        logs.append(
            np.r_[np.log2(group.of_factors(squares).real + group.of_factors(squares).imag), 0]
        )
    norms = factorisation.counts @ [logs[group][index] for group, index in factorisation.columns]
    return float(np.logaddexp2.reduce(norms / 2 + np.log2(np.abs(factorisation.coefficients))))
