"""Changes of variables that keep every residual, or bound it. Each asks only for stated facts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from pydantic import SerializeAsAny
from scipy import linalg

from harness.approximation.problem import MAX_MATRIX_ENTRIES, Problem, restricted
from harness.functions import Field, Function, Vectorised
from harness.functions.forms import inner_products
from harness.measures import (
    Gaussian,
    Law,
    LinearImage,
    Measure,
    as_law,
    law_along,
    law_of_forms,
)
from harness.measures.law import gaussian_deviation
from harness.measures.multivariate.independent import product_of
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats, OfPoints
from harness.polynomials import Polynomial, ProductBasis

Reduced = tuple[Problem, Callable[[Polynomial], Polynomial]]
"""An equivalent problem, and the way back for its polynomials."""


@dataclass(frozen=True)
class Ridge:
    """f(x) = profile(⟨direction,x⟩), and the law of that form.

    It is exact if E[p(X) | form] is a polynomial of p's degree. The profile then has f's residuals
    in every norm, since conditioning shrinks norms and keeps order. Otherwise it has upper bounds.
    """

    law: Law
    profile: Function
    direction: Floats | None
    """None if the measure is on the line already."""
    is_exact: bool


def to_line(measure: Measure, field: Field) -> Ridge | None:
    """A function of one variable, or of one form whose law is known."""
    if measure.dimension == 1 and measure.marginals():
        return Ridge(as_law(measure), _profile(field), None, is_exact=True)
    if field.ridge is None:
        return None
    profile, direction = field.ridge
    found = law_along(measure, direction)
    return found and Ridge(found[0], profile, direction, is_exact=found[1])


def _profile(field: Field) -> Function:
    if field.ridge:
        return field.ridge[0].stretched(field.ridge[1][0])
    if field.terms and len(field.terms) == 1 and field.terms[0].coefficient == 1:
        factor = field.terms[0].factors.get(0)
        if isinstance(factor, Function):
            return factor
    if field.on_line:
        return field.on_line(np.zeros(1), np.ones(1))
    return Vectorised(function=lambda x: field.evaluate(x[:, None]))


def to_own_coordinates(problem: Problem) -> Reduced | None:
    """Independent coordinates that f ignores change no residual."""
    variables, dimension = list(problem.field.variables) or [0], problem.measure.dimension
    if problem.marginals is None or len(variables) == dimension:
        return None
    measure = product_of([problem.marginals[j] for j in variables])
    field = restricted(replace(problem.field, variables=variables), dimension)

    def back(polynomial: Polynomial) -> Polynomial:
        basis = polynomial.basis
        if polynomial.direction is None and isinstance(basis, ProductBasis):
            original = [variables[j] for j in basis.variables]
            return replace(polynomial, basis=replace(basis, variables=original))
        return _composed(1.0 * np.equal.outer(variables, range(dimension)), polynomial)

    return problem.reduced(measure, field, lambda x: x[:, variables]), back


def to_base(problem: Problem) -> Reduced | None:
    """Total degree survives a linear map that loses nothing, so f under A·Z is f∘A under Z."""
    field = problem.field
    image = _standard_gaussian(problem) if problem.marginals else problem.measure.linear_image()
    if image is None:
        return None
    span = None if field.subspace else problem.span
    if not (field.subspace or span):
        return None
    matrix = image.matrix
    # A base that was moved off its centre states that move as its own linear image.
    if (
        image.offset.any()
        and np.array_equal(matrix, np.eye(len(matrix)))
        and not image.base.marginals()
    ):
        return None
    # Rows of equal size, so that the rank does not depend on the coordinates' units.
    sizes = np.abs(matrix).max(axis=1)
    sizes[sizes == 0] = np.inf
    balanced = matrix / sizes[:, None]
    inverse, rank = linalg.pinv(balanced, return_rank=True)
    if rank < matrix.shape[1]:
        return None
    # This one left inverse gives Z from X and splits the offset, so the part off A's range is lost.
    inverse = inverse / sizes
    shift = inverse @ image.offset
    shift += inverse @ (image.offset - matrix @ shift)
    off_range = image.offset - matrix @ shift
    rounding = 16 * EPSILON * (np.abs(matrix) @ np.abs(shift))
    off_range[(np.abs(off_range) < rounding) | (rank == len(matrix))] = 0

    pulled = field.pulled_back(matrix, off_range)
    if not off_range.any():
        in_forms = field if field.subspace or not span else span[0].of_forms(span[1])
        pulled = replace(in_forms.of_forms(matrix), evaluate=pulled.evaluate)
    reduced = problem.reduced(image.base.moved(shift), pulled, _in_forms(inverse))
    return reduced, lambda polynomial: _composed(inverse, polynomial)


def _standard_gaussian(problem: Problem) -> LinearImage | None:
    """Independent Gaussians of different scales, where a rotation would help."""
    marginals, count = problem.marginals, problem.measure.dimension
    if not (marginals and problem.field.subspace) or count**2 > MAX_MATRIX_ENTRIES:
        return None
    deviations = [gaussian_deviation(law) for law in marginals.laws]
    if not all(deviations) or problem.measure.radial():
        return None
    radials = filter(None, (law.radial() for law in marginals.laws))
    centres = np.array([radial.centre[0] for radial in radials])
    scales = np.array(deviations, dtype=float)[marginals.index]
    return LinearImage(Gaussian(dim=count), np.diag(scales), centres[marginals.index])


def to_subspace(problem: Problem) -> Reduced | None:
    """A function of k forms is a problem in k variables, if the measure says that it is."""
    field, dimension = problem.field, problem.measure.dimension
    span = problem.span
    if not span:
        return None
    profile, basis = span
    radial, deviation = problem.measure.radial(), gaussian_deviation(problem.measure)
    if radial and deviation and (len(basis) < dimension or (profile.terms and not field.terms)):
        measure = Gaussian(scale=deviation, dim=len(basis)).moved(basis @ radial.centre)
    else:
        law = law_of_forms(problem.measure, basis) if len(basis) < dimension else None
        if not (law and law.is_exact):
            return None
        measure = law.measure
    reduced = problem.reduced(measure, profile, _in_forms(basis), is_projected=True)
    return reduced, lambda polynomial: _composed(basis, polynomial)


def to_projection(problem: Problem) -> Problem | None:
    """The polynomials of the k forms alone give an upper bound, under any measure."""
    span = problem.span
    if not span or len(span[1]) == problem.measure.dimension:
        return None
    field, basis = span
    reduction = law_of_forms(problem.measure, basis)
    if reduction:
        return problem.reduced(reduction.measure, field, _in_forms(basis), is_projected=True)
    law = _Sampled(base=problem.measure, basis=basis, dim=len(basis))
    drawn = problem.measure.dimension
    return problem.reduced(law, field, _in_forms(basis), is_projected=True, drawn_dimension=drawn)


def _in_forms(forms: Floats) -> OfPoints:
    return lambda points: points @ forms.T


class _Sampled(Measure):
    """The law of basis·X, known only by its samples."""

    base: SerializeAsAny[Measure]
    basis: Any

    @property
    def is_product(self) -> bool:
        return False

    def linear_image(self) -> LinearImage:
        return LinearImage(self.base, self.basis, np.zeros(self.dim))

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        rng, size = np.random.default_rng(rng), 1 + 2**22 // self.base.dimension
        blocks = (self.base.sample(min(size, count - done), rng) for done in range(0, count, size))
        return np.concatenate([inner_products(block, self.basis) for block in blocks])


def _composed(forms: Floats, polynomial: Polynomial) -> Polynomial:
    """x ↦ polynomial(forms·x)."""
    if polynomial.direction is not None:
        direction = forms.T @ polynomial.direction
    else:
        direction = forms[0] if polynomial.is_on_line else forms.T
    return replace(polynomial, direction=direction.tolist())
