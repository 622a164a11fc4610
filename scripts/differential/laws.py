"""Measures twice over: as the product's call, and as charts for brute force."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from math import prod
from typing import Any, Self

import numpy as np
from differential.rules import Array, Atoms, Chart, Rule, Spread, joined
from scipy import optimize, stats

FAR = 1e3
"""Points that are moved farther than this are long doubles, so that x - loc keeps its digits."""


@dataclass(frozen=True, repr=False)
class Law:
    name: str
    keys: dict[str, Any]
    charts: Sequence[Chart]
    levers: dict[int, str] = field(default_factory=dict)
    """For some axes, a formula that is monotone in that axis and ignores the others."""
    constants: Sequence[str] = ()
    """Linear forms that are constant on the support."""
    positive: frozenset[int] = frozenset()
    """The coordinates that may be divided by, and raised to any power."""
    is_light: bool = True
    """Whether the exponential of every linear form has all its moments."""

    def __repr__(self) -> str:
        arguments = ", ".join(f"{key}={value!r}" for key, value in self.keys.items())
        return f"measures.{self.name}({arguments})"

    @property
    def is_discrete(self) -> bool:
        return not any(chart.continuous_axes for chart in self.charts)

    def rule(self, level: int) -> Rule:
        return joined([chart.rule(level) for chart in self.charts])

    def sobol_rule(self, count: int, seed: int) -> Rule:
        return joined([chart.sobol_rule(count, seed) for chart in self.charts])

    def then(self, move: Callable[[Array], Array], **changes: Any) -> Self:
        def moved(chart: Chart) -> Chart:
            return replace(chart, to_points=lambda z: move(chart.to_points(z)))

        return replace(self, charts=list(map(moved, self.charts)), **changes)

    def placed(self, loc: Any, scale: float = 1) -> Self:
        """The law of loc + scale·X. Its levers must be linear, or `loc` 0."""
        shift = np.array(loc, np.longdouble if np.abs(loc).max() > FAR else float)
        keys = self.keys | ({"loc": loc} if shift.any() else {})
        keys |= {"scale": scale} if scale != 1 else {}
        positive = self.positive if shift.min() >= 0 else frozenset()
        return self.then(lambda x: shift + scale * x, keys=keys, positive=positive)

    def cut(self, axis: int, *places: float) -> Self:
        """The same law, with rules that have an edge at those places of an axis."""
        charts = []
        for chart in self.charts:
            axes = list(chart.axes)
            if isinstance(axes[axis], Spread):
                axes[axis] = replace(axes[axis], cuts=(*axes[axis].cuts, *places))
            charts.append(replace(chart, axes=tuple(axes)))
        return replace(self, charts=charts)

    def along_first_axis(self, degree: int) -> Self:
        """For an f that ignores the other axes, on which a few nodes are then exact."""
        [chart] = self.charts
        others = [
            axis.gauss_atoms(degree + 1) if isinstance(axis, Spread) else axis
            for axis in chart.axes[1:]
        ]
        return replace(self, charts=[replace(chart, axes=(chart.axes[0], *others))])

    def threshold(
        self, axis: int, lever: Callable[[Array], Array], tail: float, is_upper: bool
    ) -> tuple[float, Self]:
        """A round value of a lever with about that mass beyond it, and the law cut there."""
        [chart] = self.charts
        typical = np.array([[each.quantiles(np.array(0.6)) for each in chart.axes]], float)

        def lever_at(z: float) -> Any:
            typical[0, axis] = z
            return lever(chart.to_points(typical))[0]

        law = chart.axes[axis].law
        outer, middle, inner = (law.isf if is_upper else law.ppf)(tail * np.array([0.7, 1, 1.3]))
        step = abs(lever_at(outer) - lever_at(inner)) / 10
        value = round(float(lever_at(middle)), -int(np.floor(np.log10(step))))
        place = optimize.brentq(lambda z: float(lever_at(z) - value), outer, inner, xtol=1e-300)
        return value, self.cut(axis, place)


def linear_form(weights: Sequence[float]) -> str:
    terms = [f"{weight:+}*x{j + 1}" for j, weight in enumerate(weights) if weight]
    return "".join(terms).replace("+1*", "+").replace("-1*", "-").removeprefix("+")


def spread(name: str, law: Any, *, is_light: bool = False, **keys: Any) -> Law:
    low, high = law.support()
    positive = frozenset([0] if low > 0 or name == "Lognormal" else [])
    is_light = is_light or high - low < np.inf
    return Law(name, keys, [Chart((Spread(law),))], {0: "x1"}, (), positive, is_light)


def uniform(low: float, high: float) -> Law:
    return spread("Uniform", stats.uniform(low, high - low), low=low, high=high)


def gaussian(**keys: float) -> Law:
    return spread("Gaussian", stats.norm(**keys), is_light=True, **keys)


def atoms(name: str, places: Any, masses: Any, /, **keys: Any) -> Law:
    axis = Atoms(np.array(places, float), np.array(masses) / np.sum(masses))
    positive = frozenset([0] if min(places) > 0 else [])
    return Law(name, keys, [Chart((axis,))], positive=positive, is_light=name != "Poisson")


def table(rows: list[list[float]]) -> Law:
    points = np.array(rows, float)
    numbers = atoms("Empirical", range(len(rows)), np.ones(len(rows)), points=rows)
    positive = frozenset(np.flatnonzero(points.min(axis=0) > 0).tolist())
    return numbers.then(lambda z: points[z[:, 0].astype(int)], positive=positive)


def product(laws: Sequence[Law]) -> Law:
    """Of laws on the line."""

    def together(charts: Sequence[Chart]) -> Chart:
        def to_points(z: Array) -> Array:
            return np.hstack([chart.to_points(z[:, [j]]) for j, chart in enumerate(charts)])

        axes = tuple(chart.axes[0] for chart in charts)
        return Chart(axes, to_points, prod(chart.share for chart in charts))

    if len(laws) == 1:
        return laws[0]
    first = laws[0]
    are_copies = all(law is first for law in laws) and first.name != "Mixture"
    charts = list(map(together, itertools.product(*(law.charts for law in laws))))
    return Law(
        first.name if are_copies else "Product",
        first.keys | {"dim": len(laws)} if are_copies else {"components": list(laws)},
        charts,
        {j: f"x{j + 1}" for j, law in enumerate(laws) if law.levers and len(charts) == 1},
        positive=frozenset(j for j, law in enumerate(laws) if law.positive),
        is_light=all(law.is_light for law in laws),
    )


def mixture(laws: Sequence[Law], weights: Sequence[int]) -> Law:
    charts = [
        replace(chart, share=chart.share * weight / sum(weights))
        for law, weight in zip(laws, weights, strict=True)
        for chart in law.charts
    ]
    return Law(
        "Mixture",
        {"components": list(laws), "weights": list(weights)},
        charts,
        positive=frozenset.intersection(*(law.positive for law in laws)),
        is_light=all(law.is_light for law in laws),
    )


def linear(base: Law, matrix: Array, constants: Sequence[str] = ()) -> Law:
    keys = {"base": base, "matrix": matrix.tolist()}
    image = Law("Linear", keys, base.charts, constants=constants, is_light=base.is_light)
    return image.then(lambda y: y @ matrix.T)


def contaminated(dimension: int, share: float, distance: float) -> Law:
    [bulk] = product([gaussian()] * dimension).charts
    outlier = Atoms(np.array([distance / dimension**0.5]), np.ones(1))
    charts = [replace(bulk, share=1 - share), Chart((outlier,) * dimension, share=share)]
    return Law("Contaminated", {"dim": dimension, "share": share, "distance": distance}, charts)
