"""Best polynomials on finitely many points, by LAPACK and HiGHS."""

from itertools import combinations_with_replacement
from math import comb

import numpy as np
from differential.rules import Array, Rule
from scipy import linalg, optimize

ROUNDING = 32 * np.finfo(float).eps
FLAT = 1e-10
"""A direction or a polynomial that is this much smaller than the largest is 0 on the support."""
HIGHS = {"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10}


def blur(rule: Rule) -> float:
    """The relative rounding of a function of these points, which grows far from 0."""
    means = rule.mean(rule.points)
    deviations = np.sqrt(rule.mean((rule.points - means) ** 2))
    varies = np.ptp(rule.points, axis=0) > 0
    return ROUNDING * float(np.max(np.abs(means[varies]) / deviations[varies], initial=1))


def whitened(rule: Rule) -> Array:
    """Uncorrelated coordinates of variance 1 for the affine hull of the points."""
    x = (rule.points - rule.points[rule.weights.argmax()]).astype(float)
    x = x[:, x.any(axis=0)]
    x -= rule.mean(x)
    x /= np.sqrt(rule.mean(x**2))
    triangle = np.linalg.qr(np.sqrt(rule.weights)[:, None] * x, mode="r")
    _, sizes, directions = np.linalg.svd(triangle, full_matrices=False)
    return x @ (directions[sizes > FLAT].T / sizes[sizes > FLAT])


def monomials(z: Array, degree: int) -> Array:
    """A column for each, in order of degree."""
    columns = {(): np.ones(len(z))}
    coordinates = np.ascontiguousarray(z.T)
    for k in range(1, degree + 1):
        for factors in combinations_with_replacement(range(len(coordinates)), k):
            columns[factors] = columns[factors[:-1]] * coordinates[factors[-1]]
    return np.array(list(columns.values())).T


def least_squares(rule: Rule, values: Array, degree: int) -> tuple[Array, Array]:
    """The residuals of degrees 0 to `degree`, and what rounding may have added to each."""
    z = whitened(rule)
    matrix = np.vstack([monomials(z, degree).T, values.astype(float)]) * np.sqrt(rule.weights)
    triangle = linalg.qr(matrix.T, mode="raw", overwrite_a=True, check_finite=False)[1]
    target = triangle[:, -1]
    residuals, sizes = [], []
    for k in range(degree + 1):
        basis = triangle[:, : comb(z.shape[1] + k, k)]
        basis = basis / np.maximum(np.linalg.norm(basis, axis=0), FLAT)
        coefficients = np.linalg.lstsq(basis, target, rcond=FLAT)[0]
        residuals.append(np.linalg.norm(target - basis @ coefficients))
        sizes.append(np.linalg.norm(target) + np.linalg.norm(coefficients))
    return np.array(residuals), ROUNDING * np.array(sizes)


def independent_columns(rule: Rule, degree: int) -> Array:
    """A basis of the polynomials on the points."""
    vectors, sizes, _ = np.linalg.svd(monomials(whitened(rule), degree), full_matrices=False)
    return vectors[:, sizes > FLAT * sizes[0]] * np.sqrt(len(vectors))


class NotConverged(Exception):
    """Brute force has no answer."""


def _solve(costs: Array, **constraints: object) -> optimize.OptimizeResult:
    result = optimize.linprog(costs, **constraints, options=HIGHS)
    if not result.success:
        raise NotConverged(result.message)
    return result


def least_maximum(basis: Array, values: Array) -> tuple[Array, float]:
    """The c with the least max |values - basis·c|, and that maximum."""
    ones = np.ones((len(values), 1))
    rows = np.block([[basis, -ones], [-basis, -ones]])
    costs = np.r_[np.zeros(basis.shape[1]), 1]
    result = _solve(costs, A_ub=rows, b_ub=np.r_[values, -values], bounds=(None, None))
    return result.x[:-1], result.fun


def least_mean(basis: Array, values: Array, weights: Array) -> tuple[Array, float]:
    """The c with the least Σ weights·|values - basis·c|, and that sum, from the dual program."""
    limits = len(values) * np.column_stack([-weights, weights])
    result = _solve(-values, A_eq=basis.T, b_eq=np.zeros(basis.shape[1]), bounds=limits)
    return -result.eqlin.marginals, -result.fun / len(values)


def least_above(basis: Array, values: Array, means: Array) -> tuple[Array, float]:
    """The c with basis·c ≥ values and the least means·c, and that least value."""
    result = _solve(means, A_ub=-basis, b_ub=-values, bounds=(None, None))
    return result.x, result.fun
