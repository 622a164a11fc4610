"""A rotation-invariant law, as a function of k forms t sees it.

Averaging a polynomial over the rotations that fix t brings it no further from f, and leaves one in
t and q = ‖x‖² - ‖t‖². So the residuals are those in the k + 1 variables t and s = ±√q.
"""

from collections.abc import Sequence
from functools import partial
from math import sqrt

import numpy as np
from pydantic import SerializeAsAny

from harness.measures import Gamma, Gaussian, Law, Measure, Sphere, as_law
from harness.measures.base import Chart
from harness.measures.parts import Atoms, Component, DensityPart, Part
from harness.numerics.errors import OutOfReachError
from harness.parameters import Floats


class AroundSubspace(Measure):
    """The law of (t, s) about the centre, with `dim` = k + 1. If that is `ambient`, it is X's."""

    squared_radius: SerializeAsAny[Measure]
    ambient: int

    @property
    def is_product(self) -> bool:
        return False

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        rng = np.random.default_rng(rng)
        points = rng.standard_normal((count, self.dim))
        others = rng.chisquare(self.ambient - self.dim + 1, count)
        points[:, -1] = np.copysign(np.sqrt(others), points[:, -1])
        lengths = np.linalg.norm(points, axis=1, keepdims=True)
        return points * np.sqrt(self.squared_radius.sample(count, rng)) / lengths

    def chart(self) -> Chart:
        """For sampling in any dimension: R², the forms' normal values, and ± the others' length."""
        others = Gamma((self.ambient - self.dim + 1) / 2, scale=2)

        def to_points(coordinates: Floats) -> Floats:
            squared_radii, squares, signs = coordinates[:, :3].T
            points = np.column_stack([coordinates[:, 3:], np.copysign(np.sqrt(squares), signs)])
            return points * np.sqrt(squared_radii / np.square(points).sum(axis=1))[:, None]

        return Chart([self.squared_radius, others, *[Gaussian()] * self.dim], to_points, ())

    def charts(self, degree: int) -> Sequence[Chart] | None:
        if self.dim > 3:
            return None
        sphere, is_whole = Sphere(dim=self.ambient), self.dim == self.ambient
        seen = (
            sphere if is_whole else sphere.on_subspace(np.eye(self.dim - 1, self.ambient)).measure
        )
        [chart] = seen.charts(degree) or ()

        def to_points(sign: int, coordinates: Floats) -> Floats:
            unit = chart.to_points(coordinates[:, 1:])
            if not is_whole:
                rest = np.sqrt(np.maximum(1 - np.square(unit).sum(axis=1), 0))
                unit = np.column_stack([unit, sign * rest])
            return coordinates[:, :1] * unit

        axes, signs = (
            [_Root(squared=as_law(self.squared_radius)), *chart.axes],
            (1,) if is_whole else (1, -1),
        )
        degrees = [degree, *chart.degrees]
        return [Chart(axes, partial(to_points, sign), degrees, 1 / len(signs)) for sign in signs]


class _Root(Law):
    """The law of R, from that of R²."""

    squared: SerializeAsAny[Law]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return np.sqrt(self.squared.sample(count, rng))[:, 0]

    def decompose(self) -> Sequence[Component]:
        placed = self.squared.components()
        return [Component(tuple(map(_root, each.parts)), each.share) for each in placed]


def _root(part: Part) -> Part:
    if isinstance(part, Atoms):
        return Atoms(points=np.sqrt(part.loc + part.scale * part.points), weights=part.weights)
    if part.on_integers:
        raise OutOfReachError("the squared radius takes infinitely many separate values")
    # In this unit, an end of the support at 0 or 1 stays exact.
    shift = part.loc / part.scale

    def root(z: float) -> float:
        return sqrt(max(shift + z, 0))

    return DensityPart(
        log_density=lambda r: part.log_density(r * r - shift) + np.log(2 * r),
        scale=sqrt(part.scale),
        ends=(root(part.ends[0]), root(part.ends[1])),
        centre=root(part.centre),
        width=root(part.centre + part.width) - root(part.centre),
        breakpoints=list(map(root, part.breakpoints)),
        known=(-np.inf, root(part.known[1])),
        weight_error=part.weight_error,
    )
