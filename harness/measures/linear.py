"""Linear images of any measure."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from flint import arb
from pydantic import PositiveFloat, SerializeAsAny

from harness.measures.base import Chart, Measure
from harness.measures.joint import Balls, Integrator, as_balls
from harness.measures.structure import LinearImage, Marginals, PointMasses, Radial, Reduction
from harness.parameters import Floats, Integers

MAX_MATRIX_SIDE = 4096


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

    @property
    def needs_file(self) -> bool:
        return self.base.needs_file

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
        return super().on_subspace(basis) or _image_on(self.base, basis * scales, basis @ locs)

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


def _image_on(base: Measure, forms: Floats, offset: Floats) -> Reduction | None:
    """The law of forms·Y + offset. It is exact if the reduction of Y to their span is."""
    if len(forms) > 1 or not (length := np.linalg.norm(forms)):
        return None
    reduction = base.on_subspace(forms / length)
    return reduction and replace(reduction, measure=reduction.measure.moved(offset, length))
