"""Any distribution of scipy.stats."""

import contextlib
import difflib
import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from math import inf
from typing import Any, Self

import numpy as np
from pydantic import field_validator, model_validator

from harness.measures import tails
from harness.measures.law import Law
from harness.measures.line.atoms import Discrete, Poisson
from harness.measures.line.one_sided import Beta, Exponential, Gamma, Lognormal
from harness.measures.line.symmetric import Gaussian, Laplace, Logistic, StudentT
from harness.measures.line.uniform import Uniform
from harness.measures.parts import Atoms, Component, DensityPart, Part
from harness.numerics.arrays import EPSILON
from harness.numerics.search import PROBE, roots
from harness.parameters import Floats

MAX_LISTED_ATOMS = 4096
# scipy gives the whole line as the support of vonmises, which it extends periodically. The others
# are new-style classes, whose arguments mean what those of the old family do.
_OTHER_NAMES = {"vonmises": "vonmises_line", "normal": "norm", "binomial": "binom"}
_NAMED: dict[str, Callable[..., Law]] = {
    "norm": Gaussian,
    "laplace": Laplace,
    "logistic": Logistic,
    "expon": Exponential,
    "gamma": Gamma,
    "beta": Beta,
    "lognorm": Lognormal,
    "t": StudentT,
    "poisson": Poisson,
}
"""The families that the harness knows in closed form, with the same shapes, loc and scale."""
_WIDTH_AT_ZERO, _LEAST_WIDTH = 1e-3, 1e-12
_LEAST_MASS = 1e-280
"""A smaller one has lost digits to underflow."""
_LOG_GAMMA_ROUNDING = 1e-15


class _ScipyLaw(Law):
    def _law(self) -> tuple[Any, float, float]:
        """A distribution, with the loc and the scale that move it."""
        raise NotImplementedError

    @property
    def moment_limit(self) -> float:
        part = _part(*self._law())
        return tails.moment_limit(part) if isinstance(part, DensityPart) else inf

    def decompose(self) -> Sequence[Component]:
        return [Component((_part(*self._law()),), normalised=True)]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        law, loc, scale = self._law()
        if hasattr(law, "rvs"):
            return loc + scale * law.rvs(size=count, random_state=rng)
        return loc + scale * law.sample(count, rng=rng)


class Scipy(_ScipyLaw):
    """A continuous or discrete distribution of scipy.stats, by name, with its arguments.

    >>> Scipy("triang", [0.3, 1, 2]).support_on_line().intervals
    ((1.0, 3.0),)
    """

    name: str
    args: tuple[float, ...] = ()

    @field_validator("args", mode="before")
    @classmethod
    def _unnested(cls, args: Any) -> Any:
        """To scipy, the probabilities of poisson_binom are one argument."""
        is_nested = isinstance(args, list | tuple) and len(args) == 1 and np.ndim(args[0]) == 1
        return args[0] if is_nested else args

    @model_validator(mode="after")
    def _check_distribution(self) -> Self:
        self._law()
        return self

    def _law(self) -> tuple[Any, float, float]:
        return _freeze(self.name, self.args)


class ScipyObject(_ScipyLaw):
    """A law of scipy.stats that has no name there, such as a truncated one or a histogram."""

    law: Any

    def _law(self) -> tuple[Any, float, float]:
        return self.law, 0.0, 1.0


def from_scipy(law: Any) -> Law:
    """A frozen or new-style law on the line, by its own class if the harness has one."""
    from scipy import stats

    if not hasattr(law, "support"):
        raise TypeError("of scipy's laws on R^d, only a frozen multivariate_normal is a measure")
    if getattr(law, "numargs", 0):
        raise TypeError(f"scipy.stats.{law.name} needs its shapes: pass {law.name}({law.shapes})")
    low = law.support()[0]
    if np.ndim(low):
        raise ValueError("this is an array of laws; pass them one by one to measures.Product")
    if np.isnan(low):
        raise ValueError("the law's arguments are outside the range that scipy.stats allows")
    if isinstance(law, stats.Normal):
        return Gaussian(float(law.mu), float(law.sigma))
    if isinstance(law, stats.Uniform):
        return Uniform(low=float(law.a), high=float(law.b))
    family: Any = getattr(law, "dist", law)
    given: dict[str, Any] = getattr(law, "kwds", {})
    if isinstance(family, stats.rv_continuous | stats.rv_discrete):
        shapes = (family.shapes or "").replace(",", " ").split()
        names = [*shapes, "loc", "scale"]
        given = given | dict(zip(names, getattr(law, "args", ()), strict=False))
        loc, scale = given.get("loc", 0.0), given.get("scale", 1.0)
        if hasattr(family, "xk"):
            return Discrete(family.xk.tolist(), family.pk.tolist(), loc=loc)
        name = str(family.name)
        if type(family) is type(getattr(stats, name, None)):
            values = [given[shape] for shape in shapes]
            if name == "uniform":
                return Uniform(low=loc, high=loc + scale)
            with contextlib.suppress(KeyError, ValueError):  # no class, or outside its range
                return _NAMED[name](*values, loc=loc, scale=scale)
            return Scipy(name, values, loc=loc, scale=scale)
    return ScipyObject(law=law)


@lru_cache(maxsize=64)
def _freeze(name: str, args: tuple[float, ...]) -> tuple[Any, float, float]:
    """The standard distribution, and the loc and scale that follow its shapes in `args`."""
    from scipy import stats  # takes half a second, which other measures need not pay

    if name == "Uniform" and len(args) == 2 and args[0]:
        a, b = (f"{arg:g}" for arg in args)
        raise ValueError(
            f"to scipy, Uniform({a}, {b}) is on [{a}, {b}] and uniform({a}, {b}) on "
            f"[{a}, {sum(args):g}]; for the first use measure=uniform measure.low={a} "
            f"measure.high={b}, and for the second measure.name=uniform"
        )
    families = {
        key: value
        for key, value in vars(stats).items()
        if isinstance(value, stats.rv_continuous | stats.rv_discrete)
    }
    family = families.get(_OTHER_NAMES.get(name.lower(), name.lower()))
    if family is None:
        nearest = difflib.get_close_matches(name.lower(), families, n=1, cutoff=0)
        raise ValueError(f"scipy.stats has no distribution {name!r}; did you mean {nearest[0]}?")
    optional = ["loc", "scale"] if isinstance(family, stats.rv_continuous) else ["loc"]
    shapes: list[Any] = [int(a) if a.is_integer() and optional == ["loc"] else a for a in args]
    if family is stats.poisson_binom and args:
        shapes = [list(args)]
    if not 0 <= len(shapes) - family.numargs <= len(optional):
        raise ValueError(
            f"{name} takes args=[{family.shapes or ''}], then optionally {' and '.join(optional)}, "
            f"but got {len(args)}"
        )
    placement = shapes[family.numargs :]
    loc, scale = map(float, [*placement, *(0.0, 1.0)[len(placement) :]])
    distribution = family(*shapes[: family.numargs])
    if scale <= 0 or np.isnan(distribution.support()).any():
        raise ValueError(f"args={list(args)} is outside the range that {name} allows")
    return distribution, loc, scale


@lru_cache(maxsize=64)
def _part(law: Any, loc: float, scale: float) -> Part:
    low, high = map(float, law.support())
    quantile = law.ppf if hasattr(law, "ppf") else law.icdf
    lower, centre, upper = quartiles = np.asarray(quantile(np.array([0.25, 0.5, 0.75])), float)
    # A new-style law has both a pdf and a pmf. If it is continuous, scipy's pmf may never return.
    discrete = hasattr(law, "pmf") and (
        not hasattr(law, "pdf") or list(law.pdf(centre + np.r_[-0.5, 0, 0.5])) == [0, inf, 0]
    )
    if discrete and high - low < MAX_LISTED_ATOMS:
        points = np.arange(low, high + 1)
        weights = law.pmf(points)
        if weights.min() > _LEAST_MASS:
            return Atoms(points=points, weights=weights, loc=loc)
    log_density, error = _log_mass(law, quartiles) if discrete else (_quiet(law.logpdf), 0.0)
    # Quartiles that crowd at a pole at 0 say nothing of how far the mass reaches.
    least_width = _WIDTH_AT_ZERO if abs(centre) < _WIDTH_AT_ZERO else _LEAST_WIDTH
    part = DensityPart(
        log_density=log_density,
        ends=(low, high),
        centre=float(centre),
        width=max(float(upper - lower), 1.0 if discrete else least_width),
        breakpoints=() if discrete else (0.0,),
        on_integers=bool(discrete),
        weight_error=error,
        loc=loc,
        scale=scale,
    )
    (low, known_low), (high, known_high) = _reach(part, -1), _reach(part, 1)
    return replace(part, ends=(low, high), known=(known_low, known_high))


def _quiet(function: Callable[[Floats], Floats]) -> Callable[[Floats], Floats]:
    def quiet(z: Floats) -> Floats:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            return function(z)

    return quiet


def _log_mass(law: Any, quartiles: Floats) -> tuple[Callable[[Floats], Floats], float]:
    """The better of scipy's pmf and its logpmf, which may subtract log-gammas; and its error."""

    def from_pmf(z: Floats) -> Floats:
        mass = law.pmf(z)
        return np.where(mass > _LEAST_MASS, np.log(mass), law.logpmf(z))

    # The rounding of log-gammas of this size, which is the worst that scipy's formulas do.
    size = abs(quartiles[1]) + 10
    candidates = [(_quiet(from_pmf), float(_LOG_GAMMA_ROUNDING * size * np.log(size)))]
    # A wide law is smooth from point to point, so its eighth differences are rounding alone.
    # They are 113 times its size; the factor 1/8 leaves room for the points that are not seen.
    points = quartiles[:, None] + np.arange(-24, 25)
    for function, slope in ((_quiet(law.logpmf), 0), (candidates[0][0], np.ptp(quartiles))):
        logs = function(points)
        if np.all(np.isfinite(logs)):
            noise = np.abs(np.diff(logs, 8)).max() / 8
            # A pmf such as (1 - p)^k repeats one rounding k times, which is smooth.
            candidates.append((function, float(noise + EPSILON * (32 + 4 * slope))))
    return min(candidates, key=lambda candidate: candidate[1])


def _reach(part: DensityPart, side: int) -> tuple[float, float]:
    """Where the support ends on one side, and how far out scipy's density holds.

    Many log-densities are logarithms of a value that underflows, and a few distributions, such as
    pearson3, give the whole line as a support that ends.
    """
    end = part.ends[side > 0]
    if np.isfinite(end):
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
