"""Measures made of point masses."""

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
from harness.measures.parts import Atoms, Component, DensityPart
from harness.measures.structure import PointMasses, Reduction
from harness.numerics.arrays import as_finite
from harness.numerics.balls import factorials, taylor_coefficients
from harness.parameters import Added, Floats


def check_weights(weights: Sequence[float] | None, count: int, of: str) -> None:
    if weights is not None and len(weights) != count:
        raise ValueError(f"there are {len(weights)} weights for {count} {of}")
    if weights is not None and not any(weights):
        raise ValueError("the weights are all 0")


class Finite(Measure):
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
        points, terms = list(map(arb, atoms.points)), list(map(arb, atoms.weights))
        sums = []
        for _ in range(count):
            sums.append(sum(terms))
            terms = [term * point for term, point in zip(terms, points, strict=True)]
        return [total / sums[0] for total in sums]

    def largest_density(self) -> float:
        return inf

    def point_masses(self) -> PointMasses | None:
        if self.dimension > 1:
            return None
        atoms = self.atoms()
        return PointMasses(self.loc + self.scale * atoms.points[:, None], atoms.weights)

    def projection(self, direction: Floats) -> Measure | None:
        if self.is_product and (points := self.atoms().points).size == 1:
            return Discrete(points=((self.loc + self.scale * points[0]) * direction.sum(),))
        return super().projection(direction)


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


class Rows(Finite):
    """Equal weights on the rows of a table. With one column, `dim` makes independent copies."""

    def standard_rows(self) -> Floats:
        """The values of Z, n by d."""
        raise NotImplementedError

    def rows(self) -> Floats:
        """The values of X, n by d."""
        return self.loc + self.scale * self.standard_rows()

    def moved(self, loc: float | Floats = 0.0, scale: float | Floats = 1.0) -> Measure:
        if self.is_product or not (np.ptp(loc) or np.ptp(scale)):
            return super().moved(loc, scale)
        return Empirical(np.add(loc, scale * self.rows()), names=self.coordinate_names())

    @property
    def dimension(self) -> int:
        columns = self.standard_rows().shape[1]
        if columns > 1 and self.dim not in (1, columns):
            raise ValueError(f"the data has {columns} columns, so dim cannot be {self.dim}")
        return max(columns, self.dim)

    @property
    def is_product(self) -> bool:
        return self.standard_rows().shape[1] == 1

    def atoms(self) -> Atoms:
        if not self.is_product:
            raise ValueError("the data has several columns; choose one, or flatten them")
        points, counts = np.unique(self.standard_rows(), return_counts=True)
        return Atoms(points=points, weights=counts.astype(float))

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        if self.is_product:
            return super().sample(count, rng)
        return np.random.default_rng(rng).choice(self.rows(), count)

    def point_masses(self) -> PointMasses | None:
        if self.dimension != self.standard_rows().shape[1]:
            return None
        rows = self.rows()
        return PointMasses(rows, np.ones(len(rows)), are_rows=True)

    def on_subspace(self, basis: Floats) -> Reduction | None:
        if self.is_product:
            return super().on_subspace(basis)
        return Reduction(Empirical(points=self.rows() @ basis.T), len(basis) == self.dimension)


class Empirical(Rows):
    """Equal weights on n numbers, or on the rows of an n by d array or a data frame.

    `flatten` pools the entries of an array of any shape into one variable. Formulas may call the
    columns by their `names`, which a data frame gives.

    >>> Empirical(np.arange(24).reshape(2, 3, 4), flatten=True)
    Empirical(points=<24 numbers>, flatten=True)
    """

    points: Any
    flatten: Added[bool] = False
    names: Added[tuple[str, ...] | None] = None

    @model_validator(mode="after")
    def _as_rows(self) -> Self:
        if self.__dict__.get("_checked"):  # a validator runs again on a component
            return self
        rows = as_finite(self.points, "points", copy=True)
        if not rows.size or not (self.flatten or rows.ndim in (1, 2)):
            raise ValueError(
                f"points must be n numbers or an n by d array, not {rows.shape}; "
                "flatten=True pools all entries"
            )
        rows = rows.reshape(-1, 1) if self.flatten else rows.reshape(len(rows), -1)
        rows.flags.writeable = False
        names, columns = self.names, tuple(getattr(self.points, "columns", ()))
        if names is None and not self.flatten and all(isinstance(c, str) for c in columns):
            names = columns or None
        if names is not None and len(names) != rows.shape[1]:
            raise ValueError(f"there are {len(names)} names for {rows.shape[1]} columns")
        self.__dict__.update(points=rows, names=names, _checked=True)
        return self

    def standard_rows(self) -> Floats:
        return self.points

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        return self.names if self.dimension == self.points.shape[1] else None

    def _shown(self) -> dict[str, str]:
        count, columns = self.points.shape
        size = f"{count:,} rows of {columns:,}" if columns > 1 else f"{count:,} numbers"
        return super()._shown() | {"points": f"<{size}>"}

    @cached_property
    def _atoms(self) -> Atoms:
        return super().atoms()

    def atoms(self) -> Atoms:
        return self._atoms


class Poisson(Measure):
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
            weight_error=1e-15 * self.rate**0.5,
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
