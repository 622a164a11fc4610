"""Sums of products of one-variable factors, under a product measure in any dimension.

Each factor is expanded on the line, and `energies` puts the expansions together.
"""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import linalg

from harness.approximation.estimates import (
    Estimates,
    absolute_disagreement,
    through_root,
)
from harness.approximation.jumps import with_ties_decided
from harness.approximation.line.double import DoubleFit, solve_in_doubles
from harness.approximation.line.zeros import known_zero_degree
from harness.approximation.multivariate.energies import ProductSum, tails
from harness.approximation.outcome import LOOSE_TOLERANCE, Outcome
from harness.functions import Function
from harness.functions.base import Complex, Term
from harness.measures import Law, Marginals
from harness.numerics.arrays import EPSILON, TINY
from harness.numerics.errors import OutOfReachError
from harness.numerics.memo import key_of
from harness.parameters import Floats, Integers
from harness.polynomials import LineBasis, Polynomial
from harness.quadrature.gauss.mesh import GaussMesh

Factor = Function | Complex

MAX_WORK = 1e10
"""Products of two numbers in `energies`: about a minute."""

_MOST_CANCELLATION, _RESIDUAL_SHARE = 1e4, 1e-3
"""Terms this much larger than their sum leave it 12 digits. With that share, a polynomial that
keeps fewer is still within 1e-9 of a residual from the best."""


@dataclass(frozen=True)
class Group:
    """A law, and the distinct factors that some coordinate with that law has."""

    law: Law
    factors: Sequence[Factor]

    @cached_property
    def functions(self) -> list[Function]:
        """The real functions in the factors."""
        return [with_ties_decided(self.law, f) for each in self.factors for f in _parts(each)]

    def of_factors(self, vectors: Any) -> Any:
        """From a first axis over `functions` to one over the factors."""
        rows = iter(vectors)
        combined = (
            next(rows) + 1j * next(rows) if f[1:] else next(rows) for f in map(_parts, self.factors)
        )
        return np.array(list(combined))


def _parts(factor: Factor) -> tuple[Function, ...]:
    return factor[:2] if isinstance(factor, tuple) else (factor,)


@dataclass(frozen=True)
class Factorisation:
    """A sum of products, with equal coordinates and equal factors recognised as such."""

    coefficients: Any
    variables: Integers
    kinds: Integers
    """For each variable, its place in `columns`."""
    columns: Sequence[tuple[int, Integers]]
    """The number of a group, and for each term that of its factor there, or -1 for the factor 1."""
    groups: Sequence[Group]

    @classmethod
    def of(cls, marginals: Marginals[Law], terms: Sequence[Term]) -> Self:
        variables = np.unique(np.concatenate([np.fromiter(t.factors, np.int64) for t in terms]))
        objects = {id(each): each for term in terms for each in term.factors.values()}
        places: dict[Hashable, int] = {}
        numbers = {key: places.setdefault(key_of(f), len(places)) for key, f in objects.items()}
        factors = {numbers[key]: each for key, each in objects.items()}
        table = np.full((variables.size, 1 + len(terms)), -1)
        table[:, 0] = marginals.index[variables]
        for n, (_, used_factors) in enumerate(terms, 1):
            table[np.searchsorted(variables, list(used_factors)), n] = [
                numbers[id(f)] for f in used_factors.values()
            ]
        table, kinds = np.unique(table, axis=0, return_inverse=True)
        found: dict[tuple[int, ...], int] = {}
        columns = []
        for law, *row in table.tolist():
            used = sorted(set(row) - {-1})
            group = found.setdefault((law, *used), len(found))
            columns.append((group, np.where(np.equal(row, -1), -1, np.searchsorted(used, row))))
        groups = [Group(marginals.laws[law], [factors[i] for i in used]) for law, *used in found]
        coefficients = np.array([term.coefficient for term in terms])
        return cls(coefficients, variables, kinds.ravel(), columns, groups)

    @cached_property
    def counts(self) -> Integers:
        return np.bincount(self.kinds)

    def work(self, degree: int) -> float:
        products = np.sum(np.log2(self.counts) + 1)
        return float(products * len(self.coefficients) ** 2 * (degree + 2) ** 2 / 2)

    def zero_degree(self) -> int | None:
        """A degree from which the residual is 0, because every factor is a polynomial on μ."""
        degrees = []
        for group in self.groups:
            zeros = (known_zero_degree(group.law, function) for function in group.functions)
            of_factors = [[next(zeros) for _ in _parts(each)] for each in group.factors]
            if any(None in each for each in of_factors):
                return None
            degrees.append(np.array([*(max(k or 0 for k in each) for each in of_factors), 0]))
        return int(np.max(self.counts @ [degrees[group][index] for group, index in self.columns]))

    def assembled(self, vectors: Sequence[Any], degree: int) -> tuple[ProductSum, Floats]:
        """The sum with factors of norm 1 and the coefficients as given, and log2 of their norms.

        `vectors` are each group's. Axes: real function, row as in `ProductSum`, any others.
        """
        tables, logs = [], []
        for group, of_group in zip(self.groups, vectors, strict=True):
            factors = group.of_factors(of_group)
            one = np.zeros_like(factors[:1])
            one[0, 0] = 1
            factors = np.concatenate([factors, one])
            norms = np.linalg.norm(factors, axis=1)
            tables.append(factors.swapaxes(0, 1) / np.where(norms, norms, 1))
            logs.append(np.log2(norms))
        kind_tables = [tables[group][:, index] for group, index in self.columns]
        log_norms = np.tensordot(self.counts, [logs[g][index] for g, index in self.columns], 1)
        total = ProductSum(self.coefficients, kind_tables, self.kinds, degree)
        return total, log_norms.astype(float)

    def polynomial(self, total: ProductSum, bases: Sequence[LineBasis]) -> Polynomial | None:
        axes = [bases[self.columns[kind][0]] for kind in self.kinds]
        return total.polynomial(self.variables.tolist(), axes)


@dataclass(frozen=True)
class _GroupExpansion:
    """A group's functions on two rules, and how far off each may be, relative to its norm."""

    coarse: Floats
    fine: Floats
    errors: Floats
    """By function and degree."""
    shared_errors: Floats
    basis: LineBasis | None

    @classmethod
    def of(cls, group: Group, degree: int) -> Self:
        mesh = GaussMesh(group.law, group.functions, degree)
        estimates, fit = solve_in_doubles(mesh)
        coarse, fine = (_vectors(each, degree) for each in (DoubleFit.on(mesh, False), fit))
        norms = np.linalg.norm(fine, axis=1)
        if not np.isfinite(norms).all():
            raise OutOfReachError("a factor of f is beyond the range of doubles")
        # Beyond its last polynomial a finite set adds no error, while a cut tail gives no value.
        beyond = np.minimum(np.arange(degree + 1), mesh.degree)
        lost = 0 if mesh.is_exact else np.where(np.arange(degree + 1) > mesh.degree, np.inf, 0)
        errors = np.array([np.exp2(e.log2) * np.minimum(e.errors, 1) for e in estimates])
        projection, rule = fit.projection, fit.rule
        basis = LineBasis(rule.shift, rule.unit, projection.alphas, projection.betas)
        return cls(
            coarse,
            fine,
            errors[:, beyond] / np.where(norms, norms, 1)[:, None],
            mesh.weight_error[beyond] + lost,
            None if projection.reorthogonalised else basis,
        )


def _vectors(fit: DoubleFit, degree: int) -> Floats:
    coefficients, remainders = fit.projection.coefficients, fit.projection.remainders
    rests = np.transpose(np.linalg.qr(remainders.reshape(len(remainders), -1).T, mode="r"))
    padding = np.zeros((len(rests), degree + 1 - coefficients.shape[1]))
    return np.ldexp(np.hstack([coefficients, padding, rests]), np.array(fit.exponents)[:, None])


def solve_products(
    factorisation: Factorisation, degree: int, otherwise: Callable[[], Polynomial | None]
) -> Outcome:
    """In doubles. The error has the rules' disagreement, the factors' own errors, and rounding.

    Where the terms cancel the polynomial's digits, it comes from `otherwise`.
    """
    expansions = [_GroupExpansion.of(group, degree) for group in factorisation.groups]
    (coarse, coarse_logs), (fine, logs) = (
        factorisation.assembled([getattr(each, rule) for each in expansions], degree)
        for rule in ("coarse", "fine")
    )
    c = factorisation.coefficients
    varies = np.any([index >= 0 for _, index in factorisation.columns], axis=0)
    exponent = int(np.max((logs + np.log2(np.abs(c)))[varies], initial=-(2.0**20)))

    def scaled(total: ProductSum, weights: Floats) -> ProductSum:
        return ProductSum(c * weights, total.tables, total.kinds, degree)

    # A constant term moves no residual, however large it is.
    weights, coarse_weights = (
        np.where(varies, np.exp2(each - exponent), 0) for each in (logs, coarse_logs)
    )
    values, others = (
        np.sqrt(np.maximum(tails(scaled(*pair).energies()), 0))
        for pair in ((fine, weights), (coarse, coarse_weights))
    )
    sizes, counts = np.abs(c) * weights, factorisation.counts
    floor, shared = np.full(degree + 1, TINY), np.zeros(degree + 1)
    for count, (number, index) in zip(counts, factorisation.columns, strict=True):
        factor_errors = np.abs(factorisation.groups[number].of_factors(expansions[number].errors))
        floor += count * sizes[index >= 0] @ factor_errors[index[index >= 0]]
        shared += count * expansions[number].shared_errors
    # Where the terms cancel, the sum over their pairs loses twice as many digits as they do.
    apart = np.sqrt(tails(fine.term_energies())) @ sizes
    rounding = EPSILON * (4 + counts.sum()) * apart**2
    floor += through_root(rounding, values)
    errors = absolute_disagreement(values, others, floor) + floor

    def polynomial() -> Polynomial | None:
        bases = [each.basis for each in expansions if each.basis]
        is_stable = len(bases) == len(expansions) and np.isfinite(shared[-1])
        found = factorisation.polynomial(scaled(fine, np.exp2(logs)), bases) if is_stable else None
        if found is None:
            return None
        size = max(
            linalg.norm(found.coefficients), np.ldexp(values[-1], exponent) / _RESIDUAL_SHARE
        )
        return found if np.abs(c) @ np.exp2(logs) <= _MOST_CANCELLATION * size else otherwise()

    estimates = Estimates.of_absolute(values, errors, "factorisation, quadrature", exponent)
    return Outcome(
        estimates.with_errors(shared),
        LOOSE_TOLERANCE,
        "double precision cannot resolve it",
        polynomial,
    )
