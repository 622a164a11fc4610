"""The uniform measures on the unit sphere and in the unit ball."""

from collections.abc import Sequence
from math import ceil, pi

import numpy as np
from flint import arb
from scipy import special

from harness.measures.base import Chart, Measure, Radial, Reduction
from harness.measures.growth import Tails
from harness.measures.law import Continuous
from harness.measures.line.atoms import Discrete, Rademacher
from harness.measures.line.one_sided import Beta
from harness.measures.line.symmetric import Symmetric
from harness.measures.line.uniform import Uniform
from harness.measures.structure import Marginals
from harness.parameters import Floats


class _SphereCoordinate(Symmetric):
    """One coordinate of the sphere in R^ambient: a density ∝ (1 - z²)^((ambient - 3)/2)."""

    ambient: int

    @property
    def ends(self) -> tuple[float, float]:
        return -1.0, 1.0

    @property
    def peak(self) -> tuple[float, float]:
        return 0.0, self.ambient**-0.5

    def log_density(self, z: Floats) -> Floats:
        log_room = np.where(np.abs(z) < 0.5, np.log1p(-z * z), np.log((1 - z) * (1 + z)))
        return (self.ambient - 3) / 2 * log_room - special.betaln(0.5, (self.ambient - 1) / 2)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        shape = (self.ambient - 1) / 2
        return 2 * rng.beta(shape, shape, count) - 1

    def even_moment(self, k: int) -> arb:
        return arb(0.5).rising(k // 2) / (arb(self.ambient) / 2).rising(k // 2)

    def stated_tails(self) -> Tails:
        return Tails.within(-1.0, 1.0, kappa=0.5)

    def largest_density(self) -> float:
        return 1 / special.beta(0.5, (self.ambient - 1) / 2) if self.ambient >= 3 else np.inf


class _Latitude(Continuous):
    """The angle from the pole of a point on the sphere in R³."""

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, pi

    def log_density(self, z: Floats) -> Floats:
        return np.log(np.sin(z) / 2)


class _Radius(Continuous):
    """The length of the first `kept` coordinates of the sphere in R^ambient."""

    kept: int
    ambient: int

    @property
    def ends(self) -> tuple[float, float]:
        return 0.0, 1.0

    @property
    def peak(self) -> tuple[float, float]:
        return (self.kept / self.ambient) ** 0.5, self.ambient**-0.5

    def log_density(self, z: Floats) -> Floats:
        log_room = np.where(z < 0.5, np.log1p(-z * z), np.log((1 - z) * (1 + z)))
        return (self.kept - 1) * np.log(z) + ((self.ambient - self.kept) / 2 - 1) * log_room


class Spherical(Measure):
    """The first `dim` coordinates of a uniform point on the unit sphere in R^ambient."""

    @property
    def ambient(self) -> int:
        raise NotImplementedError

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return True

    def _line(self, loc: float = 0.0, scale: float = 1.0) -> Measure:
        if self.ambient == 1:
            return Rademacher(loc=loc, scale=scale)
        if self.ambient == 3:
            return Uniform(loc=loc, scale=scale)
        return _SphereCoordinate(ambient=self.ambient, loc=loc, scale=scale)

    def marginals(self) -> Marginals[Measure] | None:
        return Marginals.of([self._line(self.loc, self.scale)]) if self.dim == 1 else None

    def projection(self, direction: Floats) -> Measure:
        return self._line(self.loc * direction.sum(), self.scale)

    def on_subspace(self, basis: Floats) -> Reduction:
        # E[x^α | basis·x] is a polynomial of degree |α| or less, so other directions gain nothing.
        law = self._line() if len(basis) == 1 else _Shadow(sphere=self.ambient, dim=len(basis))
        return Reduction(law.moved(self.loc * basis.sum(axis=1), self.scale), True)

    def radial(self) -> Radial:
        others = self.ambient - self.dim
        squared = Beta(self.dim / 2, others / 2) if others else Discrete([1.0])
        return Radial(np.full(self.dim, self.loc), squared.moved(0, self.scale**2))

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        normal = np.random.default_rng(rng).standard_normal((count, self.ambient))
        unit = normal[:, : self.dim] / np.linalg.norm(normal, axis=1, keepdims=True)
        return self.loc + self.scale * unit

    def charts(self, degree: int) -> Sequence[Chart] | None:
        if self.dim not in (2, 3):
            return super().charts(degree)
        solid = self.ambient > self.dim
        is_ball = self.ambient == self.dim + 2
        radius = Beta(a=self.dim, b=1) if is_ball else _Radius(self.dim, self.ambient)
        axes: list[Measure] = [radius] if solid else []
        degrees = [degree] if solid else []
        if self.dim == 3:
            axes.append(_Latitude())
            degrees.append(_degree_for_wave(degree * pi / 2))
        axes.append(Uniform(scale=pi))
        degrees.append(_degree_for_wave(degree * pi))

        def to_points(t: Floats) -> Floats:
            unit = np.column_stack([np.cos(t[:, -1]), np.sin(t[:, -1])])
            if self.dim == 3:
                unit = np.column_stack([unit * np.sin(t[:, -2:-1]), np.cos(t[:, -2])])
            return self.loc + self.scale * (unit * t[:, :1] if solid else unit)

        return [Chart(axes, to_points, degrees)]


def _degree_for_wave(frequency: float) -> int:
    """The degree at which polynomials match cos(frequency·t) on [-1, 1] to rounding."""
    return ceil(frequency + 11 * frequency ** (1 / 3)) + 2


class _Shadow(Spherical):
    """The projection of the unit sphere in R^sphere onto `dim` coordinates."""

    sphere: int

    @property
    def ambient(self) -> int:
        return self.sphere


class Sphere(Spherical):
    """Uniform on the unit sphere in R^dim."""

    @property
    def ambient(self) -> int:
        return self.dim


class Ball(Spherical):
    """Uniform in the unit ball of R^dim."""

    @property
    def ambient(self) -> int:
        return self.dim + 2
