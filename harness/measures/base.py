"""What every measure provides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import inf
from typing import Annotated

import numpy as np
import pydantic
from flint import acb, arb, fmpq

from harness.measures import tails
from harness.measures.growth import Tails, WaveResidual
from harness.measures.parts import Component, DensityPart
from harness.measures.sampling import draw_from_density
from harness.numerics.balls import affine_moments
from harness.parameters import Floats, Parameters

MAX_DIMENSION = 1_000_000


@dataclass(frozen=True)
class Chart:
    """A measure on R^d, or a share of one, as the image of independent coordinates."""

    axes: Sequence["Measure"]
    to_points: Callable[[Floats], Floats]
    """From coordinates, n by len(axes), to points, n by d."""
    degrees: Sequence[int]
    """For each axis, a degree that holds the polynomials in x of the degree asked for."""
    share: float = 1.0


class Measure(Parameters):
    """The law of X = loc + scale·Z, in each of `dim` independent coordinates.

    A subclass needs `decompose` and `draw`; `Continuous` asks only for a log-density. Each other
    fact that it states buys speed or a proof. Facts are about Z unless they say X, and balls are
    at flint's working precision.
    """

    loc: float = 0.0
    scale: Annotated[float, pydantic.Field(gt=0)] = 1.0
    dim: Annotated[int, pydantic.Field(ge=1, le=MAX_DIMENSION)] = 1

    def decompose(self) -> Sequence[Component]:
        """The law of one coordinate of Z."""
        raise NotImplementedError

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Independent copies of one coordinate of Z."""
        raise NotImplementedError

    @property
    def dimension(self) -> int:
        """The number of coordinates of X: `dim`, unless data or components fix it."""
        return self.dim

    @property
    def is_product(self) -> bool:
        """Whether the coordinates are independent, with one law."""
        return True

    def loaded(self) -> "Measure":
        """This measure, with any file that it names read into memory."""
        return self

    @property
    def has_density(self) -> bool:
        """For a product, whether no single point of a coordinate has mass."""
        parts = (part for component in self.decompose() for part in component.parts)
        return all(isinstance(part, DensityPart) and not part.on_integers for part in parts)

    @property
    def symmetric(self) -> bool:
        """Whether -Z is known to have the law of Z."""
        return False

    @property
    def moment_limit(self) -> float:
        """E|Z|^p is finite exactly when p is below this."""
        return inf

    def moments(self, count: int) -> list[arb] | None:
        """E Z^k for k < count, of one coordinate, where there is a closed form."""
        return None

    def recurrence(self, k: int) -> tuple[arb, arb] | None:
        """(a_k, b_{k+1}) in π_{k+1} = (z - a_k)·π_k - b_k·π_{k-1}, for a classical family."""
        return None

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        """E[Z^k; Z > threshold] for k < count, where there is a closed form."""
        return None

    def characteristic(self, at: arb, count: int) -> list[acb] | None:
        """The first Taylor coefficients of t ↦ E exp(itZ) at a nonzero point, in closed form."""
        return None

    def stated_tails(self) -> Tails | None:
        """The tail class and its constants. A bounded support is seen without being stated."""
        return None

    def log_mgf(self, s: Floats) -> Floats | None:
        """log E exp(sZ), where there is a closed form. It is asked only where it is finite."""
        return None

    def largest_density(self) -> float | None:
        """An upper bound on the density: infinite if there is none, and None if none is known."""
        return None

    def wave_residual(self) -> WaveResidual | None:
        return None

    def raw_moments(self, count: int) -> list[arb] | None:
        """E X^k for k < count, of one coordinate, where there is a closed form."""
        moments = self.moments(count)
        return None if moments is None else affine_moments(moments, self.loc, self.scale)

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        """Independent copies of X, as a `count` by `dimension` array."""
        z = self.draw(np.random.default_rng(rng), count * self.dim)
        return self.loc + self.scale * np.asarray(z, dtype=float).reshape(count, self.dim)

    def coordinate(self) -> "Measure":
        """The law of one coordinate of a product."""
        return self if self.dim == 1 else self.model_copy(update={"dim": 1})

    def projection(self, direction: Floats) -> "Measure | None":
        """The law of ⟨u,X⟩, if every g(⟨u,x⟩) has the residuals that g has under it."""
        along_axis = np.count_nonzero(direction) == 1 and direction.sum() == 1
        return self.coordinate() if self.is_product and along_axis else None

    def charts(self, degree: int) -> Sequence[Chart] | None:
        """X as an image of independent coordinates, for quadrature in a few dimensions."""
        if not self.is_product:
            return None
        return [Chart([self.coordinate()] * self.dim, lambda points: points, [degree] * self.dim)]


class Continuous(Measure):
    """A measure with a density that has one main peak."""

    def log_density(self, z: Floats) -> Floats:
        """At every entry of an array, all inside `ends`. The engines normalise it themselves."""
        raise NotImplementedError

    @property
    def ends(self) -> tuple[float, float]:
        return -inf, inf

    @property
    def breakpoints(self) -> Sequence[float]:
        """Where the density is not analytic, besides its ends."""
        return ()

    @property
    def peak(self) -> tuple[float, float]:
        """Where the mass is, and the order of its width."""
        return min(max(0.0, self.ends[0]), self.ends[1]), 1.0

    @property
    def moment_limit(self) -> float:
        """Read off the density's slope, unless the tails are stated. Heavy ones override it."""
        return inf if self.stated_tails() else tails.moment_limit(self._density_part())

    def decompose(self) -> Sequence[Component]:
        return [Component((self._density_part(),))]

    def _density_part(self) -> DensityPart:
        centre, width = self.peak
        return DensityPart(
            log_density=self.log_density,
            ends=self.ends,
            centre=centre,
            width=width,
            breakpoints=self.breakpoints,
            symmetric=self.symmetric,
        )

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return draw_from_density(self.decompose()[0], rng, count)

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        low, high = self.ends
        if arb(threshold) >= high:
            return [arb(0)] * count
        if arb(threshold) <= low:
            return self.moments(count)
        if threshold >= 0 or not self.symmetric:
            return self.tail_moments(count, arb(threshold))
        whole, mirrored = self.moments(count), self.tail_moments(count, arb(-threshold))
        if whole is None or mirrored is None:
            return None
        return [whole[k] - (-1) ** k * mirrored[k] for k in range(count)]

    def tail_moments(self, count: int, t: arb) -> list[arb] | None:
        """`upper_moments` for t inside the support, and t ≥ 0 if the law is symmetric."""
        return None
