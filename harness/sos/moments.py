"""A measure's own moments, as balls at flint's working precision."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import pairwise
from math import comb, prod
from typing import Any

import numpy as np
from flint import acb, arb, arb_mat, arb_poly, ctx

from harness.measures import Gaussian, Measure, Quasianalytic
from harness.measures.atoms import Rows
from harness.measures.mixture import MixtureBase
from harness.measures.spherical import Spherical
from harness.parameters import Floats, Integers
from harness.sos.basis import Basis, monomials, repeats

Discretiser = Callable[[Measure], tuple[Floats, Floats]]
"""Nodes and the logarithms of their weights, for a measure on the line with no closed forms."""


def powers(rows: Integers) -> Integers:
    """Each variable's power at its last place, and 0 elsewhere: (0, 0, 3) → (0, 2, 1)."""
    counts = repeats(rows)
    counts[:, :-1] *= rows[:, :-1] != rows[:, 1:]
    return counts


def coordinate_moments(
    measure: Measure, count: int, centered: bool, rule: Discretiser
) -> list[arb]:
    """E X^k for k < count, of one coordinate of a product."""
    standard, scale = _standard_moments(measure, count, rule), arb(measure.scale)
    loc = -scale * standard[1] if centered else arb(measure.loc)
    return [sum(_binomial_terms(standard, loc, scale, k)) for k in range(count)]


def moment_table(measure: Measure, basis: Basis, centered: bool, rule: Discretiser) -> Any:
    """E X^g for each monomial g of the basis's degree, as an array of balls."""
    parts = [
        (share, loc, scale, part, _standard_moments(part, basis.degree + 1, rule))
        if part.is_product
        else (share, loc, scale, part, [])
        for share, loc, scale, part in _parts(measure, arb(1), arb(0), arb(1))
    ]
    centre = np.full(basis.dimension, arb(0))
    if centered:
        for share, loc, scale, part, standard in parts:
            centre += (_mean(part, standard) * scale + loc) * share
    rows = monomials(basis.dimension, basis.degree)
    table = np.full(len(rows), arb(0))
    for share, loc, scale, part, standard in parts:
        locs = -centre + loc
        if part.is_product:
            table += _product_table(standard, locs, scale, rows) * share
        elif isinstance(part, Spherical):
            table += _spherical_table(part.ambient, locs, scale, rows) * share
        else:
            table += _rows_table(_balls(part) * scale + locs, basis) * share
    return table


def check_known(measure: Measure) -> None:
    """Refuse a measure whose joint moments do not follow from what it states."""
    for *_, part in _parts(measure, arb(1), arb(0), arb(1)):
        if not (part.is_product or isinstance(part, Spherical | Rows)):
            name = type(part).__name__
            raise ValueError(f"the joint moments of {name} are not known; certify samples of it")


def _parts(
    measure: Measure, share: arb, loc: arb, scale: arb
) -> Iterator[tuple[arb, arb, arb, Measure]]:
    """With each share, loc + scale·X is loc' + scale'·Z for the Z of a measure that is no blend."""
    loc, scale = loc + scale * measure.loc, scale * measure.scale
    if isinstance(measure, MixtureBase) and not measure.is_product:
        for weight, member in _members(measure):
            yield from _parts(member, share * weight, loc, scale)
    else:
        yield share, loc, scale, measure


def _members(blend: MixtureBase) -> list[tuple[arb, Measure]]:
    total = sum(arb(weight) for weight, _ in blend.members())
    return [(weight / total, member) for weight, member in blend.members()]


def _balls(measure: Any) -> Any:
    return np.frompyfunc(arb, 1, 1)(measure.standard_rows())


def _mean(part: Measure, standard: Sequence[arb]) -> Any:
    if isinstance(part, Rows) and not part.is_product:
        rows = _balls(part)
        return rows.sum(axis=0) / len(rows)
    return np.full(part.dimension, standard[1] if part.is_product else arb(0))


def _binomial_terms(moments: Sequence[arb], loc: arb, scale: arb, k: int) -> list[arb]:
    """The terms of E (loc + scale·Z)^k, by the power of Z."""
    # Powers by products: flint gives NaN for a power of a ball around 0.
    shifts = [arb(1)]
    for _ in range(k):
        shifts.append(shifts[-1] * loc)
    return [comb(k, j) * shifts[k - j] * scale**j * moments[j] for j in range(k + 1)]


def _standard_moments(measure: Measure, count: int, rule: Discretiser) -> list[arb]:
    """E Z^k for k < count, of one coordinate."""
    if (moments := measure.moments(count)) is not None:
        return moments
    if isinstance(measure, MixtureBase):
        own = [
            (w, coordinate_moments(member, count, False, rule)) for w, member in _members(measure)
        ]
        return [sum(weight * moments[k] for weight, moments in own) for k in range(count)]
    if type(measure) is Quasianalytic:
        sums = [arb(0) if k % 2 else _quasianalytic_integral(k) for k in range(count)]
    else:
        nodes, log_weights = rule(measure.model_copy(update={"loc": 0.0, "scale": 1.0, "dim": 1}))
        points, terms = list(map(arb, nodes)), [arb(log).exp() for log in log_weights]
        sums = []
        for _ in range(count):
            sums.append(sum(terms))
            terms = [term * point for term, point in zip(terms, points, strict=True)]
    return [arb(1)] + [total / sums[0] for total in sums[1:]]


@cache
def _quasianalytic_integral(k: int) -> arb:
    """An enclosure of the integral of x^k·exp(-x/log(e + x)) over x > 0."""
    with ctx.workprec(96):
        e, cuts = arb.const_e(), [0, *(2**j for j in range(16))]

        def integrand(x: acb, analytic: bool) -> acb:
            return x**k * (-x / (e + x).log(analytic=analytic)).exp()

        body = sum(acb.integral(integrand, a, b).real for a, b in pairwise(cuts))
        # √x/log(e + x) rises, so beyond the last cut the exponent is below -rate·√x.
        root = arb(cuts[-1]).sqrt()
        rate = root / (e + cuts[-1]).log()
        tail = 2 * (rate * root).gamma_upper(2 * k + 2) / rate ** (2 * k + 2)
        return body + tail.union(0)


def _multiply(factor: Callable[[int, int], Any], dimension: int, rows: Integers) -> Any:
    """For each monomial, the product of factor(variable, power) over its variables."""
    factors = np.empty((dimension, rows.shape[1] + 1), dtype=object)
    for variable, power in np.ndindex(factors.shape):
        factors[variable, power] = factor(variable, power)
    return prod(factors[places] for places in zip(rows.T, powers(rows).T, strict=True))


def _product_table(standard: Sequence[arb], locs: Any, scale: arb, rows: Integers) -> Any:
    return _multiply(
        lambda i, k: sum(_binomial_terms(standard, locs[i], scale, k)), len(locs), rows
    )


def _spherical_table(ambient: int, locs: Any, scale: arb, rows: Integers) -> Any:
    """A Gaussian is its length times an independent point of the sphere. So take the Gaussian's
    moments, with each term of degree j in it divided by the j-th moment of that length."""
    degree = rows.shape[1]
    gaussian = Gaussian().moments(degree + 1) or []
    lengths = [2**j * (arb(ambient) / 2).rising(j) for j in range(degree // 2 + 1)]
    by_degree = _multiply(
        lambda i, k: arb_poly(_binomial_terms(gaussian, locs[i], scale, k)[::2]), len(locs), rows
    )
    return np.array([sum(p[j] / length for j, length in enumerate(lengths)) for p in by_degree])


def _rows_table(points: Any, basis: Basis) -> Any:
    sums = arb_mat(basis.size, basis.size)
    for block in np.array_split(points, -(-len(points) // 2048)):
        lifted = arb_mat(block.T[basis.rows].prod(axis=1).tolist())
        sums += lifted * lifted.transpose()
    first = np.unique(basis.owner, return_index=True)[1]
    return np.array([sums[divmod(place, basis.size)] / len(points) for place in first.tolist()])
