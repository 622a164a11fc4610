"""Mixtures of any measures."""

from collections.abc import Callable, Sequence
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from flint import acb, acb_poly, arb, fmpq
from pydantic import NonNegativeFloat, SerializeAsAny, model_validator

from harness.measures.atoms import check_weights
from harness.measures.base import Chart, Measure
from harness.measures.joint import Integrator, placed_moments
from harness.measures.parts import Component
from harness.measures.structure import PointMasses, Radial, Reduction
from harness.numerics.balls import affine_moments, rational, taylor_coefficients
from harness.parameters import Floats

MAX_COMPONENTS = 256


class MixtureBase(Measure):
    """Z is drawn from one of several measures, chosen at random.

    If they are on the line, `dim` makes independent copies. If they are on R^d, one choice
    serves all d coordinates.
    """

    def members(self) -> Sequence[tuple[float, Measure]]:
        """(weight, measure) pairs. The weights are positive, with any sum."""
        raise NotImplementedError

    def _shares(self) -> list[tuple[float, Measure]]:
        members = self.members()
        total = sum(weight for weight, _ in members)
        return [(weight / total, member) for weight, member in members]

    @property
    def is_product(self) -> bool:
        return all(member.dimension == 1 for _, member in self.members())

    @property
    def dimension(self) -> int:
        return self.dim if self.is_product else self.members()[0][1].dimension

    @property
    def symmetric(self) -> bool:
        return all(member.symmetric and member.loc == 0 for _, member in self.members())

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
        weights, each = self._of_members(lambda member: member.point_masses())
        if not each:
            return None
        masses = [w * own.weights / own.weights.sum() for w, own in zip(weights, each, strict=True)]
        return PointMasses(np.concatenate([own.points for own in each]), np.concatenate(masses))

    def radial(self) -> Radial | None:
        weights, each = self._of_members(lambda member: member.radial())
        if not each or any(np.any(own.centre != each[0].centre) for own in each):
            return None
        variances = [own.variance for own in each]
        return Radial(
            each[0].centre,
            Mixture([own.squared_radius for own in each], weights),
            Mixture(variances, weights) if all(variances) else None,
        )

    def on_subspace(self, basis: Floats) -> Reduction | None:
        if self.is_product:
            return super().on_subspace(basis)
        weights, each = self._of_members(lambda member: member.on_subspace(basis))
        if not each:
            return None
        # The other coordinates tell the members apart, so a polynomial gains by using them.
        is_exact = len(basis) == self.dimension or (len(each) == 1 and each[0].is_exact)
        return Reduction(Mixture([own.measure for own in each], weights), is_exact)

    def decompose(self) -> Sequence[Component]:
        return [
            component.moved(member.loc, member.scale, share)
            for share, member in self._shares()
            for component in member.decompose()
        ]

    def _draw_rows(self, rng: np.random.Generator, count: int) -> Floats:
        shares = self._shares()
        chosen = rng.choice(len(shares), count, p=[share for share, _ in shares])
        rows = np.empty((count, shares[0][1].dimension))
        for index, (_, member) in enumerate(shares):
            rows[chosen == index] = member.sample(int(np.sum(chosen == index)), rng)
        return rows

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return self._draw_rows(rng, count)[:, 0]

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        if self.is_product:
            return super().sample(count, rng)
        return self.loc + self.scale * self._draw_rows(np.random.default_rng(rng), count)

    def _average(self, fact: Callable[[Measure], list[Any] | None]) -> list[Any] | None:
        terms = []
        for weight, member in self.members():
            if (values := fact(member)) is None:
                return None
            terms.append([value * weight for value in values])
        total = sum(arb(weight) for weight, _ in self.members())
        return [sum(column) / total for column in zip(*terms, strict=True)]

    def moments(self, count: int) -> list[arb] | None:
        return self._average(lambda member: member.raw_moments(count))

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        def of(member: Measure) -> list[arb]:
            own = member.enclosed_moments(count, integrate)
            return placed_moments(own, arb(member.loc), arb(member.scale))

        return self._average(of) or []

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        def of(member: Measure) -> list[arb] | None:
            own = (threshold - rational(member.loc)) / rational(member.scale)
            moments = member.upper_moments(count, own)
            return moments and affine_moments(moments, member.loc, member.scale)

        return self._average(of)

    def characteristic(self, at: arb, count: int) -> list[acb] | None:
        def of(member: Measure) -> list[acb] | None:
            own = member.characteristic(at * member.scale, count)
            if own is None:
                return None
            phase = taylor_coefficients(lambda t: (t * acb(0, member.loc)).exp(), at, count)
            scaled = [c * arb(member.scale) ** k for k, c in enumerate(own)]
            product = acb_poly(scaled) * acb_poly(phase)
            return [product[k] for k in range(count)]

        return self._average(of)

    def charts(self, degree: int) -> Sequence[Chart] | None:
        if self.is_product:
            return super().charts(degree)
        charts: list[Chart] = []
        for share, member in self._shares():
            if (own := member.charts(degree)) is None:
                return None
            charts.extend(chart.then(lambda z: self.loc + self.scale * z, share) for chart in own)
        return charts

    def largest_density(self) -> float | None:
        total = 0.0
        for share, member in self._shares():
            if (height := member.largest_density()) is None:
                return None
            total += share * height / member.scale
        return total


class Mixture(MixtureBase):
    """A mixture of the components, with the given weights (equal by default, and normalised)."""

    components: Annotated[
        tuple[SerializeAsAny[Measure], ...], pydantic.Field(min_length=1, max_length=MAX_COMPONENTS)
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
