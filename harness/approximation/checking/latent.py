"""A measure as the image of standard normal coordinates, in which rare regions are sought."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import special

from harness.measures import Gaussian, Measure
from harness.measures.base import Chart
from harness.parameters import Floats, OfPoints
from harness.quadrature.axis import AxisRule

_SMEAR = 0.5


class Quantiles:
    """The monotone map from a standard normal variable to a law on the line, far into its tails."""

    def __init__(self, axis: AxisRule, is_smeared: bool) -> None:
        """With `is_smeared`, each atom is spread over a part of the gap to the next node."""
        order = np.argsort(axis.x)
        order = order[axis.roots[order] > 0]
        self.lows, self.highs = (ends[order] for ends in axis.cells)
        if is_smeared and order.size > 1:
            gaps = np.diff(self.lows)
            self.highs = np.maximum(self.highs, self.lows + _SMEAR * np.r_[gaps, gaps[-1]])
        masses = axis.roots[order] ** 2
        self.from_below = np.r_[0, np.cumsum(masses)]
        self.from_above = np.r_[0, np.cumsum(masses[::-1])]

    def __call__(self, z: Floats) -> Floats:
        tails, count = special.ndtr(-np.abs(z)), self.lows.size
        places = np.arange(count + 1.0)
        is_low = z < 0
        # Counted from the nearer end, so that the least masses keep their digits.
        inward = np.where(
            is_low,
            np.interp(tails, self.from_below, places),
            np.interp(tails, self.from_above, places),
        )
        whole = np.minimum(inward.astype(np.int64), count - 1)
        cell = np.where(is_low, whole, count - 1 - whole)
        lows, highs = self.lows[cell], self.highs[cell]
        step = (inward - whole) * (highs - lows)
        return np.where(is_low, lows + step, highs - step)


@dataclass(frozen=True)
class Latent:
    """Independent coordinates with the laws of some axes, and then a map to points."""

    axes: Sequence[AxisRule]
    to_points: OfPoints = np.asarray
    share: float = 1.0

    @property
    def has_atoms(self) -> bool:
        return any(axis.atoms.size for axis in self.axes)

    @property
    def has_density(self) -> bool:
        return any(axis.panel_meshes for axis in self.axes)

    def sampler(self, is_smeared: bool = False) -> OfPoints:
        """From standard normal coordinates to points."""
        columns: dict[AxisRule, list[int]] = {}
        for j, axis in enumerate(self.axes):
            columns.setdefault(axis, []).append(j)
        groups = [(Quantiles(axis, is_smeared), chosen) for axis, chosen in columns.items()]

        def place(z: Floats) -> Floats:
            coordinates = np.empty(z.shape)
            for quantiles, chosen in groups:
                coordinates[:, chosen] = quantiles(z[:, chosen])
            return self.to_points(coordinates)

        return place


def sampling_charts(measure: Measure) -> list[Chart]:
    """Like `Measure.charts`, in any dimension and with no degrees. Empty if it only has samples."""
    marginals = measure.marginals()
    if marginals:
        return [Chart(list(marginals), np.asarray, ())]
    members = measure.mixture()
    if members:
        total = sum(weight for weight, _ in members)
        return [
            chart.then(np.asarray, weight / total)
            for weight, member in members
            for chart in sampling_charts(member)
        ]
    radial = measure.radial()
    if radial:
        axes = [radial.squared_radius, *[Gaussian()] * measure.dimension]
        return [Chart(axes, partial(_on_sphere, radial.centre), ())]
    image = measure.linear_image()
    if image:
        charts = sampling_charts(image.base)
        return [chart.then(lambda y: y @ image.matrix.T + image.offset) for chart in charts]
    return []


def _on_sphere(centre: Floats, coordinates: Floats) -> Floats:
    squared_radii, normals = coordinates[:, :1], coordinates[:, 1:]
    return centre + normals * np.sqrt(squared_radii / np.square(normals).sum(1, keepdims=True))
