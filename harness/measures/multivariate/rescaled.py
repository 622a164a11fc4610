"""What lists for `loc` and `scale`, and `unit_variance`, make of a measure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb
from pydantic import PositiveFloat, SerializeAsAny

from harness.measures.base import Chart, Measure, constructions
from harness.measures.joint import Balls, Integrator, as_balls
from harness.measures.mixture import MixtureBase
from harness.measures.multivariate.linear import MAX_MATRIX_SIDE, image_on
from harness.measures.structure import LinearImage, Marginals, PointMasses, Radial, Reduction
from harness.parameters import Floats, Integers


class Rescaled(Measure):
    """A measure with a `loc` and a `scale` for each coordinate, which a list for either gives."""

    base: SerializeAsAny[Measure]
    locs: tuple[float, ...]
    scales: tuple[PositiveFloat, ...]

    def _placement(self) -> tuple[Floats, Floats]:
        return self.loc + self.scale * np.array(self.locs), self.scale * np.array(self.scales)

    def _placed(self, points: Floats) -> Floats:
        locs, scales = self._placement()
        return locs + scales * points

    @property
    def dimension(self) -> int:
        return len(self.locs)

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return self.base.symmetric and self.base.loc == 0 and not any(self.locs)

    @property
    def moment_limit(self) -> float:
        return self.base.moment_limit

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        return self.base.coordinate_names(label)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        return self._placed(self.base.sample(count, rng))

    def marginals(self) -> Marginals | None:
        if (own := self.base.marginals()) is None:
            return None
        moves = np.column_stack([own.index, *self._placement()])
        moves, index = np.unique(moves, axis=0, return_inverse=True)
        laws = (own.laws[int(law)].moved(loc, scale) for law, loc, scale in moves.tolist())
        return Marginals(tuple(laws), index.ravel())

    def mixture(self) -> Sequence[tuple[float, Measure]] | None:
        members = self.base.mixture()
        return members and [(weight, each.moved(*self._placement())) for weight, each in members]

    def point_masses(self) -> PointMasses | None:
        masses = self.base.point_masses()
        return masses and replace(masses, points=self._placed(masses.points))

    def linear_image(self) -> LinearImage | None:
        locs, scales = self._placement()
        if image := self.base.linear_image():
            return LinearImage(
                image.base, scales[:, None] * image.matrix, self._placed(image.offset)
            )
        return (
            LinearImage(self.base, np.diag(scales), locs) if locs.size <= MAX_MATRIX_SIDE else None
        )

    def radial(self) -> Radial | None:
        locs, scales = self._placement()
        radial = None if np.ptp(scales) else self.base.moved(0, scales).radial()
        return radial and replace(radial, centre=radial.centre + locs)

    def on_subspace(self, basis: Floats) -> Reduction | None:
        locs, scales = self._placement()
        return super().on_subspace(basis) or image_on(self.base, basis * scales, basis @ locs)

    def joint_moments(
        self, monomials: Integers, centre: Any = None, integrate: Integrator | None = None
    ) -> Balls | None:
        scales = as_balls(self.scales) * arb(self.scale)
        locs = as_balls(self.locs) * arb(self.scale) + arb(self.loc)
        own = (-locs if centre is None else as_balls(centre) - locs) / scales
        table = self.base.joint_moments(monomials, own, integrate)
        return None if table is None else table * scales[monomials].prod(axis=1)

    def charts(self, degree: int) -> Sequence[Chart] | None:
        if charts := super().charts(degree):
            return charts
        charts = self.base.charts(degree)
        return charts and [chart.then(self._placed) for chart in charts]


class PlacedFile(MixtureBase):
    """A file with lists or `unit_variance`, which wait to learn which column is a label."""

    file: SerializeAsAny[Measure]
    placement: tuple[Any, Any, bool]

    @property
    def needs_file(self) -> bool:
        return True

    def loaded(self, label: str | None = None) -> Measure:
        return self.file.loaded(label).placed(*self.placement).moved(self.loc, self.scale)

    def members(self) -> Sequence[tuple[float, Measure]]:
        return [(1.0, self.file.loaded().placed(*self.placement))]

    def labels(self, name: str) -> Floats:
        return self.file.labels(name)

    def classes(self, name: str) -> tuple[Floats, tuple[str, ...] | None]:
        return self.file.classes(name)

    def standardized_by(self, label: str | None = None) -> tuple[Floats, Floats] | None:
        return self.file.standardized_by(label)

    def guard_interval(self) -> tuple[float, float] | None:
        if (guard := self.file.guard_interval()) is None:
            return None
        placed, own = self.loaded(), self.file.loaded()
        factor = placed.scale / own.scale
        low, high = (placed.loc + factor * (end - own.loc) for end in guard)
        return low, high

    def coordinate_names(self, label: str | None = None) -> Sequence[str] | None:
        return self.file.coordinate_names(label)

    def describe(self, label: str | None = None) -> str:
        return "; ".join(filter(None, [self.file.describe(label), super().describe(label)]))


constructions.rescaled = lambda base, locs, scales: Rescaled(base, locs.tolist(), scales.tolist())
constructions.placed_file = lambda file, *placement: PlacedFile(file, placement)
