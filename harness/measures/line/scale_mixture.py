"""A law on the line with a random scale: an elliptical law's coordinate, or its squared radius."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from math import inf, sqrt

import numpy as np
from flint import arb
from pydantic import SerializeAsAny
from scipy import special

from harness.measures.base import Integrator
from harness.measures.growth import Growth, Tails
from harness.measures.joint import placed_moments
from harness.measures.law import Law, as_law
from harness.measures.line.atoms import Discrete
from harness.measures.mixture import MAX_COMPONENTS, mixture_of_laws
from harness.measures.parts import Component, DensityPart
from harness.measures.tails import local_exponents
from harness.numerics.arrays import EPSILON
from harness.parameters import Floats

_NEGLIGIBLE = 42.0
"""A fall of the integrand, in logarithms, past which doubles do not see it."""
_MAX_HALVINGS = 9
_FARTHEST = 1e60
_DISTANCES = np.exp2(np.arange(-44, 11.5, 0.5))
_NEAREST = 1e-250
_GOAL = 1e-10


def scale_mixture(mixing: Law, kernel: Law, power: float) -> Law:
    """The law of W^power·Y, as a finite mixture where it is one."""
    members = mixing.mixture()
    if members:
        laws = [scale_mixture(as_law(member), kernel, power) for _, member in members]
        return mixture_of_laws(laws, [weight for weight, _ in members])
    masses = mixing.point_masses()
    if masses is None or len(masses.points) > MAX_COMPONENTS:
        return ScaleMixture(mixing=mixing, kernel=kernel, power=power)
    factors = masses.points[:, 0] ** power
    scaled = [kernel.moved(0, factor) if factor else Discrete([0.0]) for factor in factors]
    return mixture_of_laws(scaled, masses.weights.tolist()) if scaled[1:] else as_law(scaled[0])


class ScaleMixture(Law):
    """W^power·Y on the line: √W times a Gaussian, or W times a gamma variable."""

    mixing: SerializeAsAny[Law]
    kernel: SerializeAsAny[Law]
    power: float

    @property
    def symmetric(self) -> bool:
        return self.kernel.symmetric

    @property
    def moment_limit(self) -> float:
        return self.mixing.moment_limit / self.power

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return (self.mixing.sample(count, rng) ** self.power * self.kernel.sample(count, rng))[:, 0]

    def _products(self, of_mixing: Sequence[arb], count: int) -> list[arb]:
        of_kernel = self.kernel.raw_moments(count) or []
        return [moment * of_mixing[int(k * self.power)] for k, moment in enumerate(of_kernel)]

    def moments(self, count: int) -> list[arb] | None:
        of_mixing = self.mixing.raw_moments(int((count - 1) * self.power) + 1)
        return of_mixing and self._products(of_mixing, count)

    def enclosed_moments(self, count: int, integrate: Integrator | None = None) -> list[arb]:
        of_mixing = self.mixing.enclosed_moments(int((count - 1) * self.power) + 1, integrate)
        placed = placed_moments(of_mixing, arb(self.mixing.loc), arb(self.mixing.scale))
        return self._products(placed, count)

    def stated_tails(self) -> Tails | None:
        """For the Gaussian kernel, M(t) is the mixing law's M(t²)."""
        if not self.symmetric:
            return None
        support, tails = self.mixing.support_on_line(), self.mixing.stated_tails()
        if support.is_bounded:
            return Tails("strictly sub-exponential", inf, [Growth(0.0, sqrt(support.ends[1]), 2.0)])
        if tails is None or not tails.reach:
            return None
        tails = tails.moved(self.mixing.loc, self.mixing.scale)
        growths = [Growth(each.log_a, sqrt(each.k), 2 * each.r) for each in tails.growths]
        return Tails(tails.tail_class, sqrt(tails.reach), growths)

    def log_mgf(self, s: Floats) -> Floats | None:
        of_mixing = self.mixing.log_mgf(self.mixing.scale * s * s / 2) if self.symmetric else None
        return None if of_mixing is None else of_mixing + self.mixing.loc * s * s / 2

    def largest_density(self) -> float | None:
        least, height = self.mixing.support_on_line().ends[0], self.kernel.largest_density()
        return height / least**self.power if least and height else None

    def decompose(self) -> Sequence[Component]:
        [kernel] = self.kernel.decompose()[0].moved(0, self.kernel.scale).parts
        assert isinstance(kernel, DensityPart)
        components = []
        for component in self.mixing.components():
            parts = component.parts
            spread = [part for part in parts if isinstance(part, DensityPart)]
            if len(spread) < len(parts) or any(part.on_integers for part in spread):
                raise ValueError(
                    f"a coordinate's density needs a mixing law with a density or with at most "
                    f"{MAX_COMPONENTS} atoms, which {self.mixing!r} is not"
                )
            typical = spread[0].loc + spread[0].scale * (spread[0].centre + spread[0].width / 2)
            unit = kernel.scale * typical**self.power
            part = DensityPart(
                log_density=partial(_log_mixed_density, spread, kernel, self.power),
                ends=kernel.ends,
                centre=kernel.centre * unit,
                width=kernel.width * unit,
                breakpoints=(0.0,) if self.symmetric else (),
                symmetric=self.symmetric,
                known=(-unit * _FARTHEST, unit * _FARTHEST),
                weight_error=64 * EPSILON,
            )
            components.append(Component((part,), component.share))
        return components


def _log_mixed_density(
    parts: Sequence[DensityPart], kernel: DensityPart, power: float, x: Floats
) -> Floats:
    """log ∫ k(x/w^power)/w^power dμ(w), stretch by stretch of μ's density."""

    flat = np.ravel(x)
    total = np.full(flat.size, -inf)
    with np.errstate(all="ignore"):
        for part in parts:
            cuts = np.unique(np.clip([*part.ends, *part.breakpoints], *part.ends))
            for low, high in pairwise(cuts):
                integrand = _integrand(part, low, high, kernel, power)
                for block in np.array_split(np.arange(flat.size), 1 + flat.size // 256):
                    logs = _log_integrals(integrand, flat[block, None])
                    total[block] = np.logaddexp(total[block], logs)
    return total.reshape(np.shape(x))


def _integrand(
    part: DensityPart, low: float, high: float, kernel: DensityPart, power: float
) -> Callable[[Floats, Floats], Floats]:
    """In a variable s that takes the stretch to the whole line, and in logarithms."""
    ends = np.array([low, high][: 1 + (high < inf)])
    sides = np.array([1.0, -1.0][: ends.size])
    exponents = local_exponents(part.log_density, ends, sides, part.width)
    inner = low + max(np.spacing(abs(low)), _NEAREST), np.nextafter(high, low)

    def integrand(x: Floats, s: Floats) -> Floats:
        if high == inf:
            log_step = s + np.log(part.width)
            log_distances = [log_step]
        else:
            log_distances = [special.log_expit(side * s) + np.log(high - low) for side in sides]
            log_step = log_distances[0] + special.log_expit(-s)
        z = np.clip(low + np.exp(log_distances[0]), inner[0], min(inner[1], part.known[1]))
        logs = np.where(z < part.known[1], part.log_density(z), -inf) + log_step
        # Nearer to an end than doubles can come, the density goes on as the power that it is.
        for end, exponent, log_distance in zip(ends, exponents, log_distances, strict=True):
            logs += exponent * (log_distance - np.log(np.abs(z - end)))
        log_w = np.logaddexp(
            np.log(part.loc + part.scale * low), np.log(part.scale) + log_distances[0]
        )
        log_factor = np.log(kernel.scale) + power * log_w
        logs += kernel.log_density(np.exp(np.log(np.abs(x)) - log_factor)) - log_factor
        return np.where(logs < inf, logs + np.log(part.scale), -inf)

    return integrand


def _log_integrals(log_integrand: Callable[[Floats, Floats], Floats], x: Floats) -> Floats:
    """log ∫ exp(log_integrand(x, s)) ds over the line, for each row of x.

    The integrand is analytic and has one main peak, so the trapezoidal rule converges
    geometrically once the peak and its extent are found.
    """
    peak, rows = np.zeros(x.shape), np.arange(len(x))
    for reach in 1536.0 / 8.0 ** np.arange(12):
        s = peak + reach * np.linspace(-1, 1, 17)
        logs = log_integrand(x, s)
        peak, top = s[rows, logs.argmax(axis=1), None], logs.max(axis=1, keepdims=True)
    low, high = (
        peak + side * _extent(log_integrand(x, peak + side * _DISTANCES) > top - _NEGLIGIBLE)
        for side in (-1, 1)
    )
    means = np.zeros(len(x))
    rows = rows[np.isfinite(top[:, 0])]
    for level in range(_MAX_HALVINGS + 1):
        count = 32 << max(level - 1, 0)
        s = low[rows] + (high - low)[rows] * (np.arange(count) + 0.5 * (level > 0)) / count
        new = np.exp(np.minimum(log_integrand(x[rows], s) - top[rows], 600)).mean(axis=1)
        old, means[rows] = means[rows], (means[rows] + new) / 2 if level else new
        # The difference is the error of the coarser rule. Halving the step about squares it.
        rows = rows[np.abs(new - old) > (_GOAL + 16 * EPSILON * np.abs(top[rows, 0])) * new]
        if not rows.size:
            break
    return top[:, 0] + np.log(np.maximum(means, EPSILON) * (high - low)[:, 0])


def _extent(matters: Floats) -> Floats:
    """For each row, the first of the distances beyond all at which the integrand matters."""
    beyond = (matters * np.arange(1, _DISTANCES.size + 1)).max(axis=1, keepdims=True)
    return _DISTANCES[np.minimum(beyond, _DISTANCES.size - 1)]
