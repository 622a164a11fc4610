"""A law on the line: its parts, its draws, and whatever closed forms and tails it states."""

from collections.abc import Sequence
from math import inf

import numpy as np
from flint import acb, arb, fmpq

from harness.measures import tails
from harness.measures.base import Integrator, Measure
from harness.measures.growth import Tails, WaveResidual
from harness.measures.parts import Component, DensityPart, Part
from harness.measures.sampling import draw_from_density
from harness.measures.structure import Marginals
from harness.measures.support import Support
from harness.numerics.balls import affine_moments
from harness.parameters import Floats, in_role


class Law(Measure):
    """A law on the line, in each of `dim` independent coordinates.

    A subclass needs `decompose` and `draw`; `Continuous` asks only for a log-density. Every fact
    is about one coordinate.
    """

    facts_of_x = (*Measure.facts_of_x, "components", "raw_moments")

    def components(self) -> list[Component]:
        """`decompose`, for X."""
        return [each.moved(self.loc, self.scale) for each in self.decompose()]

    def parts(self) -> list[Part]:
        """Of X."""
        return [part for component in self.components() for part in component.parts]

    def support_on_line(self) -> Support:
        """Of X."""
        return Support.of(self.parts())

    @property
    def moment_centre(self) -> float:
        """The point about which bounds take the moments of Z, unless the mean is far from it."""
        return 0.0

    def moments(self, count: int) -> list[arb] | None:
        """E Z^k for k < count, where there is a closed form."""
        return None

    def raw_moments(self, count: int) -> list[arb] | None:
        """The same of X."""
        moments = self.moments(count)
        return None if moments is None else affine_moments(moments, self.loc, self.scale)

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        return self.moments(count) or super().enclosed_moments(count, integrate)

    def upper_moments(self, count: int, threshold: fmpq) -> list[arb] | None:
        """E[Z^k; Z > threshold] for k < count, where there is a closed form."""
        return None

    def recurrence(self, k: int) -> tuple[arb, arb] | None:
        """(a_k, b_{k+1}) in π_{k+1} = (z - a_k)·π_k - b_k·π_{k-1}, for a classical family."""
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
        """The residuals of exp(iξZ), where there is a closed form or a bound."""
        return None


class Continuous(Law):
    """A law with a density that has one main peak."""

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


def as_law(measure: Measure) -> Law:
    """One coordinate, in its canonical form, of a measure whose coordinates are copies."""
    measure = measure.canonical()
    if not measure.is_product:
        marginals = measure.marginals()
        if marginals is None or len(marginals.laws) > 1:
            raise ValueError(f"this needs a law on the line, and {measure!r} is none")
        return as_law(marginals[0])
    return in_role(measure.with_dim(1), Law)


def marginal_laws(measure: Measure) -> Marginals[Law] | None:
    """`marginals`, with each in its canonical form."""
    marginals = measure.marginals()
    if marginals is None:
        return None
    return Marginals(tuple(map(as_law, marginals.laws)), marginals.index)


def has_density(measure: Measure) -> bool:
    """Whether X is known to have a density on R^d."""
    marginals = marginal_laws(measure)
    if marginals:
        parts = (part for law in marginals.laws for part in law.parts())
        return all(isinstance(part, DensityPart) and not part.on_integers for part in parts)
    members = measure.mixture()
    if members:
        return all(has_density(member) for _, member in members)
    radial = measure.radial()
    if radial:
        if radial.variance is None:
            return has_density(radial.squared_radius)
        support = as_law(radial.variance).support_on_line()
        return 0 not in [*support.atoms, *(lattice[0] for lattice in support.lattices)]
    image = measure.linear_image()
    if image is None or not has_density(image.base):
        return False
    return bool(np.linalg.matrix_rank(image.matrix) == measure.dimension)


def gaussian_deviation(measure: Measure) -> float | None:
    """σ, if the measure is a Gaussian with the covariance σ²·I."""
    radial = measure.radial()
    if radial is None or radial.variance is None:
        return None
    low, high = as_law(radial.variance).support_on_line().ends
    return low**0.5 if low == high else None
