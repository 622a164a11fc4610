"""Mixtures of any measures."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from flint import acb, acb_poly, arb, fmpq
from pydantic import NonNegativeFloat, model_validator

from harness.measures.base import (
    Chart,
    Integrator,
    Measure,
    Radial,
    Reduction,
    is_symmetric_about_0,
)
from harness.measures.coercion import GivenMeasure
from harness.measures.joint import placed_moments
from harness.measures.law import Law, as_law
from harness.measures.line.atoms import check_weights
from harness.measures.multivariate.images import law_of_forms
from harness.measures.parts import Component
from harness.measures.structure import PointMasses
from harness.numerics.balls import affine_moments, rational, taylor_coefficients
from harness.parameters import Floats

MAX_COMPONENTS = 256


class _Mixed(Measure):
    """Z is drawn from one of several measures, chosen at random."""

    def members(self) -> Sequence[tuple[float, Measure]]:
        """(weight, measure) pairs. The weights are positive, with any sum."""
        raise NotImplementedError

    def _shares(self) -> list[float]:
        weights = [weight for weight, _ in self.members()]
        return [weight / sum(weights) for weight in weights]

    @property
    def symmetric(self) -> bool:
        return all(is_symmetric_about_0(member) for _, member in self.members())

    @property
    def moment_limit(self) -> float:
        return min(member.moment_limit for _, member in self.members())

    def mixture(self) -> Sequence[tuple[float, Measure]] | None:
        if self.is_product and self.dim > 1:
            return None
        return [(weight, member.moved(self.loc, self.scale)) for weight, member in self.members()]

    def _of_members(self, fact: Callable[[Measure], Any]) -> tuple[list[float], list[Any]]:
        """The weights, and a fact about each member of X; nothing unless all state it."""
        members = self.mixture() or []
        facts = [fact(member) for _, member in members]
        return ([weight for weight, _ in members], facts) if all(facts) else ([], [])

    def point_masses(self) -> PointMasses | None:
        weights, members = self._of_members(lambda member: member.point_masses())
        if not members:
            return None
        pairs = zip(weights, members, strict=True)
        masses = [weight * member.weights / member.weights.sum() for weight, member in pairs]
        points = [member.points for member in members]
        return PointMasses(np.concatenate(points), np.concatenate(masses))

    def radial(self) -> Radial | None:
        weights, members = self._of_members(lambda member: member.radial())
        if not members or any(np.any(each.centre != members[0].centre) for each in members):
            return None
        variances = [member.variance for member in members]
        return Radial(
            members[0].centre,
            mixture_of_laws([member.squared_radius for member in members], weights),
            mixture_of_laws(variances, weights) if all(variances) else None,
        )

    def _draw_rows(self, rng: np.random.Generator, count: int) -> Floats:
        members = [member for _, member in self.members()]
        chosen = rng.choice(len(members), count, p=self._shares())
        rows = np.empty((count, members[0].dimension))
        for index, member in enumerate(members):
            rows[chosen == index] = member.sample(int(np.sum(chosen == index)), rng)
        return rows


class Mixture(_Mixed):
    """A mixture of the components, with the given weights (equal by default, and normalised).

    If they are on the line, `dim` makes independent copies. If they are on R^d, one choice serves
    all d coordinates.
    """

    components: Annotated[
        tuple[GivenMeasure, ...], pydantic.Field(min_length=1, max_length=MAX_COMPONENTS)
    ]
    weights: tuple[NonNegativeFloat, ...] | None = None

    @model_validator(mode="after")
    def _check_components(self) -> Self:
        check_weights(self.weights, len(self.components), "components")
        dimensions = sorted({component.dimension for component in self.components})
        if len(dimensions) > 1:
            raise ValueError(f"the components differ in dimension: {dimensions}")
        if dimensions[0] > 1 and self.dim not in (1, dimensions[0]):
            raise ValueError(f"the components have dimension {dimensions[0]}, but dim={self.dim}")
        return self

    def members(self) -> Sequence[tuple[float, Measure]]:
        weights = self.weights or [1.0] * len(self.components)
        return [pair for pair in zip(weights, self.components, strict=True) if pair[0] > 0]

    def _simpler_form(self) -> Measure | None:
        if self.components[0].dimension > 1:
            return None
        weights, laws = zip(*self.members(), strict=True)
        return mixture_of_laws(laws, weights).with_dim(self.dim).moved(self.loc, self.scale)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def dimension(self) -> int:
        return self.components[0].dimension

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self.loc + self.scale * self._draw_rows(np.random.default_rng(rng), count)

    def on_subspace(self, basis: Floats) -> Reduction | None:
        weights, members = self._of_members(lambda member: law_of_forms(member, basis))
        if not members:
            return None
        # The other coordinates tell the members apart, so a polynomial gains by using them.
        is_exact = len(basis) == self.dimension or (len(members) == 1 and members[0].is_exact)
        return Reduction(Mixture([member.measure for member in members], weights), is_exact)

    def charts(self, degree: int) -> Sequence[Chart] | None:
        def placed(z: Floats) -> Floats:
            return self.loc + self.scale * z

        charts: list[Chart] = []
        for share, (_, member) in zip(self._shares(), self.members(), strict=True):
            of_member = member.charts(degree)
            if of_member is None:
                return None
            charts.extend(chart.then(placed, share) for chart in of_member)
        return charts


class MixtureOfLaws(_Mixed, Law):
    """The canonical form of a mixture on the line."""

    laws: tuple[pydantic.SerializeAsAny[Law], ...]
    weights: tuple[float, ...]

    def members(self) -> Sequence[tuple[float, Law]]:
        return list(zip(self.weights, self.laws, strict=True))

    def decompose(self) -> Sequence[Component]:
        return [
            component.moved(law.loc, law.scale, share)
            for share, law in zip(self._shares(), self.laws, strict=True)
            for component in law.decompose()
        ]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._draw_rows(rng, count)[:, 0]

    def _average(self, fact: Callable[[Law], list[Any] | None]) -> list[Any] | None:
        terms = []
        for weight, law in self.members():
            values = fact(law)
            if values is None:
                return None
            terms.append([value * weight for value in values])
        total = sum(map(arb, self.weights))
        return [sum(column) / total for column in zip(*terms, strict=True)]

    def moments(self, count: int) -> list[arb] | None:
        return self._average(lambda law: law.raw_moments(count))

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        def of(law: Law) -> list[arb]:
            standard = law.enclosed_moments(count, integrate)
            return placed_moments(standard, arb(law.loc), arb(law.scale))

        return self._average(of) or []

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        def of(law: Law) -> list[arb] | None:
            in_z = (threshold - rational(law.loc)) / rational(law.scale)
            moments = law.upper_moments(count, in_z)
            return moments and affine_moments(moments, law.loc, law.scale)

        return self._average(of)

    def characteristic(self, at: arb, count: int) -> list[acb] | None:
        def of(law: Law) -> list[acb] | None:
            standard = law.characteristic(at * law.scale, count)
            if standard is None:
                return None
            phase = taylor_coefficients(lambda t: (t * acb(0, law.loc)).exp(), at, count)
            scaled = [c * arb(law.scale) ** k for k, c in enumerate(standard)]
            product = acb_poly(scaled) * acb_poly(phase)
            return [product[k] for k in range(count)]

        return self._average(of)

    def largest_density(self) -> float | None:
        total = 0.0
        for share, law in zip(self._shares(), self.laws, strict=True):
            height = law.largest_density()
            if height is None:
                return None
            total += share * height / law.scale
        return total


def mixture_of_laws(laws: Sequence[Measure], weights: Sequence[float]) -> MixtureOfLaws:
    """For positive weights."""
    return MixtureOfLaws([as_law(law) for law in laws], weights)
