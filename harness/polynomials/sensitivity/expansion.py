"""Any polynomial, re-expanded in the orthonormal polynomials of independent coordinates.

On the coefficients in those polynomials, multiplying by a coordinate is its Jacobi matrix. So a
basis's own recurrence, run with the matrices in place of the variables, gives its expansion.

It refuses if the variance is infinite, if the terms cancel, past degree 300, or past 2^25
numbers: the terms of the expansion times the dimension, or for an `arnoldi` basis or a
`direction`, times the polynomial's own terms if they are more.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf
from typing import Any, Self

import numpy as np
from scipy import linalg, sparse

from harness.numerics.arrays import EPSILON
from harness.parameters import Floats, Integers
from harness.polynomials.arnoldi_basis import ArnoldiBasis
from harness.polynomials.basis import Basis, count_polynomials, describe_basis, graded_exponents
from harness.polynomials.line_basis import LineBasis
from harness.polynomials.product_basis import ProductBasis
from harness.polynomials.sensitivity.jacobi import Jacobi

MAX_ENTRIES = 2**25

_TOLERANCE, _ROUNDING = 1e-6, 1e-12
"""Between two runs that round differently: relative to the deviation, and to the whole."""


@dataclass(frozen=True)
class Forms:
    """A basis whose variables are x @ direction, for an x of this dimension."""

    basis: ProductBasis | ArnoldiBasis
    direction: Floats | None
    dimension: int

    @classmethod
    def of(cls, basis: Basis, direction: Any, dimension: int) -> Self:
        if isinstance(basis, LineBasis):
            basis = ProductBasis([0], [basis], basis.degrees[:, None])
        assert isinstance(basis, ProductBasis | ArnoldiBasis)
        if direction is not None:
            direction = np.array(direction, dtype=float, ndmin=1)
            direction = direction.reshape(len(direction), -1)
            needed = len(direction)
        elif isinstance(basis, ArnoldiBasis):
            needed = len(basis.shift)
        else:
            needed = max(max(basis.variables) + 1, dimension)
        if needed != dimension:
            raise ValueError(f"the polynomial has {needed} variables, and the measure {dimension}")
        return cls(basis, direction, dimension)

    @property
    def matrix(self) -> Floats:
        return np.eye(self.dimension) if self.direction is None else self.direction

    @cached_property
    def _along_axes(self) -> tuple[Integers, Floats] | None:
        """If each axis of a product is a multiple of its own coordinate: which, and by what."""
        if not isinstance(self.basis, ProductBasis):
            return None
        variables = np.array(self.basis.variables)
        if self.direction is None:
            return variables, np.ones(variables.size)
        forms = self.direction[:, variables]
        if not np.count_nonzero(forms) == variables.size == forms.any(axis=1).sum():
            return None
        return np.abs(forms).argmax(axis=0), forms.sum(axis=0)

    @property
    def are_orthonormal_products(self) -> bool:
        """Under the measure that the basis was built for."""
        return self._along_axes is not None and self.basis.is_orthonormal

    def exponents(self) -> Integers:
        """Of products along the axes, with a column for each coordinate."""
        assert isinstance(self.basis, ProductBasis)
        assert self._along_axes is not None
        exponents = np.zeros((len(self.basis.exponents), self.dimension), dtype=np.int64)
        exponents[:, self._along_axes[0]] = self.basis.exponents
        return exponents

    @np.errstate(all="ignore")
    def expanded(
        self, coefficients: Floats, laws: Sequence[Jacobi], index: Sequence[int]
    ) -> tuple[Floats, Integers]:
        """The coefficients and exponents, where coordinate j has the law `laws[index[j]]`."""
        expand = self._all_at_once if self._along_axes is None else self._axis_by_axis
        found, exponents = expand(coefficients, [laws[place] for place in index])
        nudged = [law.nudged() for law in laws]
        again, _ = expand(coefficients * (1 + EPSILON), [nudged[place] for place in index])
        varying = found[exponents.any(axis=1)]
        allowed = _TOLERANCE * np.linalg.norm(varying) + _ROUNDING * np.linalg.norm(found)
        if not np.linalg.norm(again - found) <= allowed < inf:
            raise ValueError("under this measure its terms cancel or overflow; lower the degree")
        return found, exponents

    def _axis_by_axis(self, found: Floats, laws: Sequence[Jacobi]) -> tuple[Floats, Integers]:
        """Each term gives only those below it, so a sparse polynomial stays sparse."""
        assert isinstance(self.basis, ProductBasis)
        assert self._along_axes is not None
        exponents = self.exponents()
        for axis, coordinate, factor in zip(self.basis.axes, *self._along_axes, strict=True):
            law, powers = laws[coordinate], exponents[:, coordinate]
            degree = int(powers.max())
            if not degree:
                continue
            jacobi = law.matrix(degree)
            first = np.eye(len(jacobi))[0]
            steps = _recurrence(axis, factor * law.shift, factor * law.unit * jacobi, first, degree)
            table = np.array(list(steps))
            terms, lower = np.nonzero(np.arange(len(jacobi)) <= powers[:, None])
            _check_size(terms.size * self.dimension, f"{terms.size:,} terms")
            parts = found[terms] * table[powers[terms], lower]
            exponents = exponents[terms]
            exponents[:, coordinate] = lower
            _, firsts, places = np.unique(_keys(exponents), return_index=True, return_inverse=True)
            found, exponents = np.bincount(places, parts).astype(float), exponents[firsts]
        return found, exponents

    def _all_at_once(self, weights: Floats, laws: Sequence[Jacobi]) -> tuple[Floats, Integers]:
        basis, degree = self.basis, int(self.basis.degrees.max())
        forms = self.matrix @ basis.whitening if isinstance(basis, ArnoldiBasis) else self.matrix
        used = np.flatnonzero(forms.any(axis=1)) if forms.any() else np.zeros(1, dtype=np.int64)
        size = count_polynomials(used.size, degree)
        _check_size(size * max(weights.size, self.dimension), describe_basis(used.size, degree))
        exponents, operators = _multiplications([laws[j] for j in used.tolist()], degree)
        centres = np.array([law.shift for law in laws]) @ self.matrix
        combined = [_combination(form, operators) for form in forms[used].T]
        values = np.zeros((len(exponents), weights.size))
        values[0] = 1
        if isinstance(basis, ArnoldiBasis):
            _fill_arnoldi(basis, (centres - basis.shift) @ basis.whitening, combined, values)
        else:
            _fill_products(basis, centres, combined, values)
        everywhere = np.zeros((len(exponents), self.dimension), dtype=np.int64)
        everywhere[:, used] = exponents
        return values @ weights, everywhere


def _check_size(entries: int, what: str) -> None:
    if entries > MAX_ENTRIES:
        raise ValueError(
            f"the expansion under this measure is too large: {what}, and the limit is "
            f"{MAX_ENTRIES:,} numbers in all; lower the degree"
        )


def _keys(exponents: Integers) -> np.ndarray:
    packed = np.ascontiguousarray(exponents, dtype=np.uint16)
    return packed.view(f"V{packed.itemsize * packed.shape[1]}").ravel()


def _recurrence(
    axis: LineBasis, centre: float, operator: Any, first: Floats, degree: int
) -> Iterator[Floats]:
    """p_k(centre + operator) @ first, for k up to the degree."""
    gammas = axis.betas if axis.gammas is None else axis.gammas
    before, current = 0 * first, first
    yield current
    for k in range(degree):
        y = ((centre - axis.shift) * current + operator @ current) / axis.unit
        after = y - float(axis.alphas[k]) * current - float(gammas[k - 1]) * before
        before, current = current, after / float(axis.betas[k])
        yield current


def _multiplications(laws: Sequence[Jacobi], degree: int) -> tuple[Integers, list[Any]]:
    """All exponents up to a total degree, and on them each coordinate's matrix, less `shift`."""
    matrices = [law.unit * law.matrix(degree) for law in laws]
    exponents = graded_exponents(len(laws), degree, np.array([len(m) - 1 for m in matrices]))
    keys = _keys(exponents)
    order, operators = np.argsort(keys), []
    for coordinate, matrix in enumerate(matrices):
        powers = exponents[:, coordinate]
        upper = np.flatnonzero(powers)
        lowered = exponents[upper]
        lowered[:, coordinate] -= 1
        lower = order[np.searchsorted(keys, _keys(lowered), sorter=order)]
        entries = matrix[powers[upper], powers[lower]], (upper, lower)
        raising = sparse.csr_array(entries, shape=(len(keys), len(keys)))
        operators.append(raising + raising.T + sparse.diags_array(matrix[powers, powers]))
    return exponents, operators


def _combination(shares: Floats, operators: Sequence[Any]) -> Any:
    terms = (shares[j] * operators[j] for j in np.flatnonzero(shares).tolist())
    return sum(terms, sparse.csr_array(operators[0].shape))


def _fill_products(
    basis: ProductBasis, centres: Floats, operators: Sequence[Any], values: Floats
) -> None:
    """Each column of `values` starts as 1, and becomes the expansion of one polynomial."""
    for variable, axis, powers in zip(basis.variables, basis.axes, basis.exponents.T, strict=True):
        terms = np.flatnonzero(powers)
        multiplier = centres[variable], operators[variable]
        for k, products in enumerate(_recurrence(axis, *multiplier, values[:, terms], max(powers))):
            is_done = powers[terms] == k
            values[:, terms[is_done]] = products[:, is_done]


def _fill_arnoldi(
    basis: ArnoldiBasis, centres: Floats, operators: Sequence[Any], values: Floats
) -> None:
    """As `_fill_products`."""
    known = 1
    for step in basis.steps:
        rest = centres[step.variables] * values[:, step.parents]
        rest -= values[:, :known] @ step.overlaps.T
        for variable in np.unique(step.variables):
            is_its = step.variables == variable
            rest[:, is_its] += operators[variable] @ values[:, step.parents[is_its]]
        new = linalg.solve_triangular(step.triangle, rest.T, trans="T", check_finite=False)
        values[:, known : known + len(new)] = new.T
        known += len(new)
