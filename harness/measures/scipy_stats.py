"""Any distribution of scipy.stats."""

import difflib
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from typing import Any, Self

import numpy as np
from pydantic import model_validator

from harness.measures import tails
from harness.measures.base import Measure
from harness.measures.parts import Atoms, Component, DensityPart, Part
from harness.numerics.search import PROBE, roots
from harness.parameters import Floats

MAX_LISTED_ATOMS = 4096
# These extend periodically, though scipy gives the whole line as their support.
_CIRCULAR = {"vonmises": "vonmises_line"}


class Scipy(Measure):
    """A continuous or discrete distribution of scipy.stats, by name, with its arguments."""

    name: str
    args: tuple[float, ...] = ()

    @model_validator(mode="after")
    def _check_distribution(self) -> Self:
        _freeze(self.name, self.args)
        return self

    @property
    def moment_limit(self) -> float:
        part = _part(self.name, self.args)
        return tails.moment_limit(part) if isinstance(part, DensityPart) else inf

    def decompose(self) -> Sequence[Component]:
        return [Component((_part(self.name, self.args),), normalised=True)]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        distribution, loc, scale = _freeze(self.name, self.args)
        return loc + scale * distribution.rvs(size=count, random_state=rng)


def _freeze(name: str, args: tuple[float, ...]) -> tuple[Any, float, float]:
    """The standard distribution, and the loc and scale that follow its shapes in `args`."""
    from scipy import stats  # takes half a second, which other measures need not pay

    families = {
        key: value
        for key, value in vars(stats).items()
        if isinstance(value, stats.rv_continuous | stats.rv_discrete)
    }
    family = families.get(_CIRCULAR.get(name.lower(), name.lower()))
    if family is None:
        nearest = difflib.get_close_matches(name.lower(), families, n=1, cutoff=0)
        raise ValueError(f"scipy.stats has no distribution {name!r}; did you mean {nearest[0]}?")
    optional = ["loc", "scale"] if isinstance(family, stats.rv_continuous) else ["loc"]
    if not 0 <= len(args) - family.numargs <= len(optional):
        raise ValueError(
            f"{name} takes args=[{family.shapes or ''}], then optionally {' and '.join(optional)}, "
            f"but got {len(args)}"
        )
    placement = args[family.numargs :]
    loc, scale = placement + (0.0, 1.0)[len(placement) :]
    shapes = [int(arg) if arg.is_integer() and optional == ["loc"] else arg for arg in args]
    distribution = family(*shapes[: family.numargs])
    if scale <= 0 or np.isnan(distribution.support()).any():
        raise ValueError(f"args={list(args)} is outside the range that {name} allows")
    return distribution, loc, scale


@lru_cache(maxsize=64)
def _part(name: str, args: tuple[float, ...]) -> Part:
    distribution, loc, scale = _freeze(name, args)
    discrete = hasattr(distribution, "pmf")
    low, high = map(float, distribution.support())

    def log_density(z: Floats) -> Floats:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if not discrete:
                return distribution.logpdf(z)
            # scipy's pmf is often more exact than its logpmf, which subtracts log-gammas.
            mass = distribution.pmf(z)
            return np.where(mass > 1e-280, np.log(mass), distribution.logpmf(z))

    if discrete and high - low < MAX_LISTED_ATOMS:
        points = np.arange(low, high + 1)
        weights = distribution.pmf(points)
        if weights.min() > 1e-280:
            return Atoms(points=points, weights=weights, loc=loc)
    lower, centre, upper = map(float, distribution.ppf([0.25, 0.5, 0.75]))
    part = DensityPart(
        log_density=log_density,
        ends=(low, high),
        centre=centre,
        width=max(upper - lower, 1.0 if discrete else 1e-3 * (abs(centre) < 1e-3), 1e-12),
        breakpoints=() if discrete else (0.0,),
        on_integers=discrete,
        weight_error=1e-15 * (abs(centre) + 10) * np.log(abs(centre) + 10) if discrete else 0.0,
        loc=loc,
        scale=scale,
    )
    (low, known_low), (high, known_high) = _reach(part, -1), _reach(part, 1)
    return replace(part, ends=(low, high), known=(known_low, known_high))


def _reach(part: DensityPart, side: int) -> tuple[float, float]:
    """Where the support ends on one side, and how far out scipy's density holds.

    Many log-densities are logarithms of a value that underflows, and a few distributions, such as
    pearson3, give the whole line as a support that ends.
    """
    if np.isfinite(end := part.ends[side > 0]):
        return end, side * inf
    z = part.centre + side * part.width * PROBE[PROBE >= 0.25]
    z = np.round(z) if part.on_integers else z
    values = np.full(z.size, np.nan)
    # In stretches, since some densities are slow or raise far beyond where they have vanished.
    for start in range(0, z.size, 32):
        stretch = slice(start, start + 32)
        try:
            values[stretch] = part.log_density(z[stretch])
        except ArithmeticError:
            break
        if not np.isfinite(values[stretch]).all():
            break
    if np.isfinite(values).all():
        return end, side * inf
    finite = values[: np.argmin(np.isfinite(values))]
    if not finite.size:
        return end, part.centre
    if values[finite.size] == -inf and finite[-1] > finite[0] - 20 and not part.on_integers:
        bracket = np.sort(z[finite.size - 1 : finite.size + 1])
        [edge] = roots(lambda t: np.where(part.log_density(t) > -inf, 1.0, -1.0), bracket)
        return float(edge), side * inf
    if finite[-1] > -800:
        finite = finite[: max(int(np.sum(finite > -690)), 1)]
    return end, float(z[finite.size - 1])
