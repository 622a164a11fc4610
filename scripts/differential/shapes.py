"""Charts that follow a measure's symmetry, so that an oblique or a curved kink lies on one axis."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from differential import laws
from differential.laws import Law, linear_form
from differential.rules import Array, Atoms, Chart, Spread
from scipy import stats

SIGNS = Atoms(np.array([-1.0, 1.0]), np.array([0.5, 0.5]))


def coordinate_of(name: str, dimension: int) -> Spread:
    """The law of one coordinate of the `Gaussian`, the `Sphere` or the `Ball`."""
    if name == "Gaussian":
        return Spread(stats.norm())
    shape = (dimension + (1 if name == "Ball" else -1)) / 2
    return Spread(stats.beta(shape, shape, -1, 2))


def _by_slices(z: Array) -> Array:
    """Each coordinate takes its share of the radius that the earlier ones leave."""
    radii = np.cumprod(np.sqrt((1 - z[:, :-1]) * (1 + z[:, :-1])), axis=1)
    return np.column_stack([z[:, 0], z[:, 1:] * radii])


def invariant(name: str, form: Sequence[int]) -> Law:
    """The `Gaussian`, the `Sphere` or the `Ball`, with its first axis along a linear form."""
    dimension = len(form)
    axes = [
        SIGNS if (name, k) == ("Sphere", 1) else coordinate_of(name, k)
        for k in range(dimension, 0, -1)
    ]
    chart = Chart(tuple(axes), np.asarray if name == "Gaussian" else _by_slices)
    rotation = np.linalg.qr(np.array(form, float)[:, None], mode="complete").Q
    law = Law(name, {"dim": dimension}, [chart], {0: linear_form(form)})
    return law.then(lambda y: y @ rotation.T)


def polar(name: str, dimension: int) -> Law:
    """The `Gaussian` or the `Ball`, with the radius as its first axis."""
    [sphere] = invariant("Sphere", [1] + [0] * (dimension - 1)).charts
    radius = stats.chi(dimension) if name == "Gaussian" else stats.beta(dimension, 1)
    chart = Chart((Spread(radius), *sphere.axes), lambda z: z[:, :1] * sphere.to_points(z[:, 1:]))
    square = "+".join(f"x{j + 1}**2" for j in range(dimension))
    return Law(name, {"dim": dimension}, [chart], {0: square})


def elliptical(mixing: Law, deviation: Spread | Atoms, dimension: int) -> Law:
    """√W·G, where `deviation` is the law of √W. The first axes are G's."""
    axes = (*[Spread(stats.norm())] * dimension, deviation)
    chart = Chart(axes, lambda z: z[:, :-1] * z[:, -1:])
    return Law("Elliptical", {"mixing": mixing, "dim": dimension}, [chart], is_light=False)


def lognormals(sigma: float, dimension: int) -> Law:
    """With the first axis along the product of the coordinates."""
    return invariant("Gaussian", [1] * dimension).then(
        lambda g: np.exp(sigma * g),
        name="Lognormal",
        keys={"sigma": sigma, "dim": dimension},
        levers={0: "*".join(f"x{j + 1}" for j in range(dimension))},
        positive=frozenset(range(dimension)),
        is_light=False,
    )


def gammas(shape: float, dimension: int) -> Law:
    """The sum is a gamma variable too, and independent of how it is broken into parts."""

    def to_points(z: Array) -> Array:
        left = z[:, :1] * np.cumprod(np.column_stack([np.ones(len(z)), 1 - z[:, 1:]]), axis=1)
        return left * np.column_stack([z[:, 1:], np.ones(len(z))])

    breaks = [Spread(stats.beta(shape, shape * k)) for k in range(dimension - 1, 0, -1)]
    chart = Chart((Spread(stats.gamma(shape * dimension)), *breaks), to_points)
    keys = {"shape": shape, "dim": dimension}
    return Law("Gamma", keys, [chart], {0: linear_form([1] * dimension)}, is_light=False)


def cornered_cube(low: float, high: float, dimension: int, depth: float) -> Law:
    """A cube as pyramids from its top corner, each cut where Σ(high - x) is `depth`.

    The depth is at most an edge. Which coordinate is least is constant on each pyramid too.
    """
    edge = high - low

    def pyramid(face: int, is_tip: bool) -> Chart:
        def radii(z: Array) -> tuple[Array, Array]:
            """The share of the way from the corner to the face, and its derivative in z[0]."""
            cut = depth / edge / (1 + z[:, 1:].sum(axis=1))
            start, length = (0, cut) if is_tip else (cut, 1 - cut)
            return start + length * z[:, 0], length

        def to_points(z: Array) -> Array:
            return high - edge * radii(z)[0][:, None] * np.insert(z[:, 1:], face, 1, axis=1)

        def density(z: Array) -> Array:
            radius, length = radii(z)
            return radius ** (dimension - 1) * length

        return Chart((Spread(stats.uniform()),) * dimension, to_points, density=density)

    charts = [pyramid(face, is_tip) for face in range(dimension) for is_tip in (True, False)]
    cube = laws.product([laws.uniform(low, high)] * dimension)
    return replace(cube, charts=charts, levers={})
