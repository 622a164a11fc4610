"""Laws made of point masses."""

from collections.abc import Sequence
from functools import cached_property
from math import inf
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from flint import acb, arb
from pydantic import NonNegativeFloat, model_validator
from scipy import special

from harness.measures.base import Measure
from harness.measures.growth import Growth, Tails
from harness.measures.law import Law
from harness.measures.parts import Atoms, Component, DensityPart
from harness.measures.structure import PointMasses
from harness.numerics.balls import factorials, power_means, taylor_coefficients
from harness.parameters import Floats

_ERROR_PER_DEVIATION = 1e-15
"""Of a Poisson law's weights, from the rounding of their logarithms."""


def check_weights(weights: Sequence[float] | None, count: int, of: str) -> None:
    if weights is not None and len(weights) != count:
        raise ValueError(f"there are {len(weights)} weights for {count} {of}")
    if weights is not None and not any(weights):
        raise ValueError("the weights are all 0")


class Finite(Law):
    """Finitely many points."""

    def atoms(self) -> Atoms:
        """Of one coordinate of Z."""
        raise NotImplementedError

    @property
    def symmetric(self) -> bool:
        atoms = self.atoms()
        return np.array_equal(atoms.points, -atoms.points[::-1]) and np.array_equal(
            atoms.weights, atoms.weights[::-1]
        )

    def decompose(self) -> Sequence[Component]:
        return [Component((self.atoms(),))]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        atoms = self.atoms()
        return rng.choice(atoms.points, count, p=atoms.weights / atoms.weights.sum())

    def moments(self, count: int) -> list[arb]:
        atoms = self.atoms()
        return power_means(atoms.points, list(map(arb, atoms.weights)), count)

    def largest_density(self) -> float:
        return inf

    def point_masses(self) -> PointMasses | None:
        if self.dimension > 1:
            return None
        atoms = self.atoms()
        return PointMasses(self.loc + self.scale * atoms.points[:, None], atoms.weights)

    def projection(self, direction: Floats) -> Measure | None:
        points = self.atoms().points
        if points.size > 1:
            return None
        return Discrete(points=((self.loc + self.scale * points[0]) * direction.sum(),))


class Rademacher(Finite):
    """-1 or 1, with equal chance."""

    def atoms(self) -> Atoms:
        return Atoms(points=np.array([-1.0, 1.0]), weights=np.ones(2))

    def stated_tails(self) -> Tails:
        return Tails("bounded", inf, [Growth(0.0, 1.0, 1.0), Growth(0.0, 1.0, 2.0)])

    def log_mgf(self, s: Floats) -> Floats:
        return np.logaddexp(s, -s) - np.log(2)


class Discrete(Finite):
    """The given points, with the given weights (equal by default, and normalised)."""

    points: Annotated[tuple[float, ...], pydantic.Field(min_length=1)]
    weights: tuple[NonNegativeFloat, ...] | None = None

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        check_weights(self.weights, len(self.points), "points")
        return self

    def atoms(self) -> Atoms:
        points, index = np.unique(self.points, return_inverse=True)
        weights = np.bincount(index, self.weights).astype(float)
        return Atoms(points=points[weights > 0], weights=weights[weights > 0])


class Observations(Finite):
    """Equal weights on the one column of a table, whose order labels can follow."""

    column: Any
    name: str | None = None

    @cached_property
    def _atoms(self) -> Atoms:
        points, counts = np.unique(self.column, return_counts=True)
        return Atoms(points=points, weights=counts.astype(float))

    def atoms(self) -> Atoms:
        return self._atoms

    def point_masses(self) -> PointMasses | None:
        if self.dim > 1:
            return None
        rows = self.loc + self.scale * self.column[:, None]
        return PointMasses(rows, np.ones(len(rows)), are_rows=True)

    def coordinate_names(self) -> Sequence[str] | None:
        return (self.name,) if self.name is not None and self.dim == 1 else None

    def _shown(self) -> dict[str, str]:
        return super()._shown() | {"column": f"<{self.column.size:,} numbers>"}


class Poisson(Law):
    """The Poisson law with mean rate."""

    rate: Annotated[float, pydantic.Field(gt=0, le=1e7)] = 1.0

    def log_mass(self, k: Floats) -> Floats:
        """Stirling's series takes the large terms out, which would otherwise cancel."""
        direct = special.xlogy(k, self.rate) - self.rate - special.gammaln(k + 1)
        large = np.maximum(k, 30)
        series = np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], large**-2) / large
        excess = large - self.rate
        deviance = large * np.log1p(excess / self.rate) - excess
        return np.where(k < 30, direct, -deviance - series - np.log(2 * np.pi * large) / 2)

    def decompose(self) -> Sequence[Component]:
        part = DensityPart(
            log_density=self.log_mass,
            ends=(0.0, inf),
            centre=float(round(self.rate)),
            width=max(self.rate**0.5, 1.0),
            on_integers=True,
            weight_error=_ERROR_PER_DEVIATION * self.rate**0.5,
        )
        return [Component((part,))]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.poisson(self.rate, count).astype(float)

    def recurrence(self, k: int) -> tuple[arb, arb]:
        return arb(self.rate) + k, arb(self.rate) * (k + 1)

    def moments(self, count: int) -> list[arb]:
        series = taylor_coefficients(lambda t: ((t.exp() - 1) * self.rate).exp(), arb(0), count)
        return [c.real * f for c, f in zip(series, factorials(count), strict=True)]

    def characteristic(self, at: arb, count: int) -> list[acb]:
        return taylor_coefficients(
            lambda t: (((t * acb(1j)).exp() - 1) * self.rate).exp(), at, count
        )

    def stated_tails(self) -> Tails:
        # M(t) is finite everywhere, but of no finite order.
        return Tails("sub-exponential", inf)

    def log_mgf(self, s: Floats) -> Floats:
        return self.rate * np.expm1(s)

    def largest_density(self) -> float:
        return inf
