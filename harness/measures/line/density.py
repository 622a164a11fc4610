"""A user's own density, given as a formula."""

from collections.abc import Sequence
from functools import lru_cache, partial
from itertools import pairwise
from math import inf
from typing import Annotated, Self

import numpy as np
import pydantic
from pydantic import model_validator

from harness import formulas
from harness.measures import tails
from harness.measures.growth import LEAST_WIDTH
from harness.measures.law import Law
from harness.measures.parts import Component, DensityPart
from harness.measures.sampling import draw_from_density
from harness.numerics.search import PROBE, around, local_maxima
from harness.parameters import Floats

End = Annotated[float, pydantic.Field(allow_inf_nan=True)]

MAX_PARTS = 64
# Two peaks are separate parts when the density between them stays this far down, in logarithms.
_VALLEY_DEPTH = 60
_FAR = 1e100
"""Further out a formula may overflow."""
_ROUNDING = 1e-9
_NEAR_ZERO = 1e-3
_NARROWEST = 1e-15
"""A peak's least width, as a share of its distance from 0."""
_NOISE_DEPTH = 30


class Density(Law):
    """A density given as a formula in x, which need not be normalised, on the interval support."""

    formula: Annotated[str, pydantic.Field(coerce_numbers_to_str=True)]
    support: tuple[End, End] = (-inf, inf)

    @model_validator(mode="after")
    def _check_density(self) -> Self:
        if not self.support[0] < self.support[1]:
            raise ValueError(f"support must be [low, high] with low < high: {list(self.support)}")
        if formulas.parse(self.formula).variables - {0}:
            raise ValueError("a density is a formula in x alone; dim makes independent copies")
        if self.moment_limit <= 0:
            raise ValueError(f"the density {self.formula!r} has infinite mass in its tails")
        return self

    @property
    def moment_limit(self) -> float:
        return min(
            tails.moment_limit(part)
            for part in self.decompose()[0].parts
            if isinstance(part, DensityPart)
        )

    def decompose(self) -> Sequence[Component]:
        return [_analyse(self.formula, self.support)]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return draw_from_density(self.decompose()[0], rng, count)


def _log_density(tree: formulas.Node, z: Floats, lost: float = -inf) -> Floats:
    result = formulas.evaluate_accurately(tree, z, lost)
    return np.where(result.sign < 0, -inf, result.log)


@lru_cache(maxsize=64)
def _analyse(formula: str, support: tuple[float, float]) -> Component:
    """The density as one part for each separate peak."""
    low, high = support
    tree = formulas.stabilise(formulas.parse(formula))
    ends = np.array([end for end in support if np.isfinite(end)])

    def inside(*grids: Floats) -> Floats:
        points = np.unique(np.concatenate(grids))
        return points[(low < points) & (points < high)]

    even = np.linspace(low, high, 2001) if ends.size == 2 else np.empty(0)
    grid = inside(-PROBE, np.zeros(1), PROBE, around(ends), even)
    kinks = inside(formulas.find_breakpoints(tree, grid))
    grid = inside(grid, around(kinks[np.argsort(np.abs(kinks))[:256]]))
    log_density = partial(_log_density, tree)
    peaks = local_maxima(log_density, grid)
    grid = inside(grid, around(peaks[np.argsort(-log_density(peaks))[:256]]))
    values = log_density(grid)
    _check_values(formula, support, grid, kinks)
    grid, values = grid[values < inf], values[values < inf]
    cuts = [low, *_valleys(grid, values), high]
    parts = []
    for start, stop in pairwise(cuts):
        between = (start <= grid) & (grid <= stop)
        inner_kinks = kinks[(start < kinks) & (kinks < stop)]
        parts.append(_part(tree, (start, stop), grid[between], values[between], inner_kinks))
    return Component(tuple(parts))


def _check_values(formula: str, support: tuple[float, float], grid: Floats, kinks: Floats) -> None:
    tree = formulas.parse(formula)
    result = formulas.evaluate_accurately(tree, grid)
    if not np.any(result.log > -inf):
        raise ValueError(f"the density {formula!r} is 0 or undefined on all of its support")
    ordinary = (np.abs(grid) < _FAR) & ~np.isin(grid, np.r_[kinks, 0])
    # Beside a zero of the density, rounding alone can make it negative.
    largest = np.max(result.log[np.isfinite(result.log)])
    negative = (result.sign < 0) & (result.log > largest - _NOISE_DEPTH)
    for fault, where in (("undefined", np.isnan(result.log) & ordinary), ("negative", negative)):
        if where.any():
            x = grid[where][np.argmin(np.abs(np.abs(grid[where]) - 1))]
            raise ValueError(
                f"the density {formula!r} is {fault} at x = {x:.6g}; "
                "set measure.support to the interval where it holds"
            )
    low, high = support
    points = np.r_[kinks, kinks, low, high]
    sides = np.r_[-np.ones(kinks.size), np.ones(kinks.size), 1, -1]
    points, sides = points[np.isfinite(points)], sides[np.isfinite(points)]
    exponents = tails.local_exponents(partial(_log_density, tree), points, sides, 1.0)
    if np.any(exponents <= -1 + _ROUNDING):
        x = points[np.argmin(exponents)]
        raise ValueError(f"the density {formula!r} has infinite mass near x = {x:.6g}")


def _valleys(grid: Floats, values: Floats) -> list[float]:
    """The lowest point of each deep and wide valley."""
    surroundings = np.minimum(
        np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1]
    )
    deep = np.r_[False, values < surroundings - _VALLEY_DEPTH, False]
    cuts = []
    for start, stop in np.flatnonzero(deep[1:] != deep[:-1]).reshape(-1, 2):
        first, last = grid[start], grid[stop - 1]
        # An isolated zero, as of x²·exp(-x²), is deep but has no width.
        if last - first > _ROUNDING * max(abs(first), abs(last), _NEAR_ZERO):
            lowest = np.flatnonzero(values[start:stop] == values[start:stop].min())
            cuts.append(float(grid[start + lowest[lowest.size // 2]]))
    return cuts if len(cuts) < MAX_PARTS else []


def _part(
    tree: formulas.Node, ends: tuple[float, float], grid: Floats, values: Floats, kinks: Floats
) -> DensityPart:
    log_masses = values + np.log(np.gradient(grid))
    cumulative = np.cumsum(np.exp(log_masses - log_masses.max()))
    quartiles = np.searchsorted(cumulative, cumulative[-1] * np.array([0.25, 0.5, 0.75]))
    lower, centre, upper = grid[quartiles]
    width = max(upper - lower, _NARROWEST * abs(centre), LEAST_WIDTH)
    if abs(centre) > _FAR:  # the mass has run off to infinity, which moment_limit will report
        centre, width = float(np.clip(0, *ends)), 1.0
    loc = float(centre) if abs(centre) > 64 * width else 0.0
    # Written in z, so that a narrow peak far from 0 keeps the digits that loc + z would lose.
    moved = formulas.substitute(tree, {0: formulas.parse(f"x + {loc}")}) if loc else tree
    # A tail that has cancelled beyond what balls resolve is unknown, and not 0.
    lost = grid[np.isnan(_log_density(tree, grid, lost=np.nan))] - loc
    held = grid[values > -inf] - loc
    return DensityPart(
        log_density=partial(_log_density, moved),
        enclosure=partial(formulas.enclose, moved),
        ball=partial(formulas.evaluate_ball, moved),
        known=(
            held[0] if np.any(lost < held[0]) else -inf,
            held[-1] if np.any(lost > held[-1]) else inf,
        ),
        ends=(ends[0] - loc, ends[1] - loc),
        centre=centre - loc,
        width=width,
        breakpoints=tuple(kinks - loc + formulas.breakpoint_corrections(tree, kinks)),
        loc=loc,
    )
