"""The paper's learning targets. Each is the label's mean given x, before any noise is added.

In learning, the points of an intersection are moved until each negative one is `margin` outside a
halfspace:

- `sphere`, `ball`: points keep their labels and stay in the ball, and both classes get the same
  norms. The k forms are first stretched to a deviation of about `margin` or more. Left at 1/√d,
  they would let one halfspace separate the classes.
- Any other with a density: each negative point moves by `margin`.
- With atoms: only the points in the margin move, since leaving the atoms would show the label.
  They are reflected to the positive side.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from math import exp, pi
from typing import Annotated

import numpy as np
import pydantic
from flint import arb
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SerializeAsAny

from harness.formulas import Node, Piecewise, parse, substitute
from harness.functions.activations import Sigmoid, Sign
from harness.functions.analytic import Cos, SmoothedSign
from harness.functions.base import Field, Function, Labels, RandomLabels, Term, kinks_of
from harness.functions.custom import Expression
from harness.functions.margins import with_margin
from harness.functions.spectra import Spectrum
from harness.functions.target import Direction
from harness.measures import Measure
from harness.parameters import Floats

MAX_WEIGHTS = 10**7


def _unit_vectors(function: Function, count: int, dimension: int, seed: int) -> Floats:
    """Rows: random, or an orthonormal basis that starts with the function's direction.

    That is the axes, the cosine basis, or the axes under the reflection that takes the first to u.
    """
    direction = function.direction
    if count * dimension > MAX_WEIGHTS:
        raise ValueError(
            f"{count:,} directions in {dimension:,} dimensions are over {MAX_WEIGHTS:,} weights"
        )
    index, place = np.arange(count)[:, None] % dimension, np.arange(dimension)
    if direction == "axis":
        vectors = (index == place).astype(float)
    elif direction == "diagonal":
        vectors = np.cos(pi * index * (place + 0.5) / dimension)
    elif direction == "random":
        vectors = np.random.default_rng(seed).standard_normal((count, dimension))
    else:
        u = function.unit_vector(dimension)
        normal = u + np.copysign(place == 0, u[0])
        vectors = (index == place) - normal[index] * normal / (1 + abs(u[0]))
        vectors[index[:, 0] == 0] = u
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class Concept(Function):
    """A function with values ±1 that depends on the signs of k orthonormal forms ⟨w_i,x⟩."""

    k: PositiveInt

    def terms(self, sigma: float) -> list[Term]:
        """E f(x + sigma·Z) as a sum of products of functions of the k forms."""
        raise NotImplementedError

    def forms(self, dimension: int, seed: int = 0) -> Floats:
        """The w_i, as rows."""
        if self.k > dimension:
            raise ValueError(
                f"k={self.k} needs as many dimensions, but the measure has {dimension}; "
                f"set measure.dim={self.k} or more"
            )
        return self._forms(dimension, seed)

    def _forms(self, dimension: int, seed: int) -> Floats:
        raise NotImplementedError

    def field(self, dimension: int, seed: int = 0) -> Field:
        return self.smoothed(0.0, dimension, seed)

    def smoothed(self, sigma: float, dimension: int, seed: int = 0) -> Field:
        """x ↦ E f(x + sigma·Z), for a standard normal Z."""
        forms = self.forms(dimension, seed)
        field = Field.of_terms(self.terms(sigma)).of_forms(forms)
        if self.k > 1:
            return field
        return replace(field, ridge=_step(sigma).along(forms[0]).ridge)

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        smoothed = partial(self.smoothed, dimension=measure.dimension, seed=seed)
        return Labels(are_signs=True, smoothed=smoothed)


def _step(sigma: float) -> Function:
    return SmoothedSign(sigma=sigma) if sigma else _Step()


class _Step(Function):
    """sign(x), but 1 at 0."""

    def __call__(self, x: Floats) -> Floats:
        return np.where(x >= 0, 1.0, -1.0)

    def ball(self, x: arb) -> arb:
        return arb(1) if x.is_zero() else x.sgn()

    def pieces(self) -> Piecewise | None:
        return Sign().pieces()


class Parity(Concept):
    """The product of the signs of k coordinates: the first k, or with direction=random any k."""

    k: PositiveInt = 3

    def terms(self, sigma: float) -> list[Term]:
        return [Term(1.0, dict.fromkeys(range(self.k), _step(sigma)))]

    def _forms(self, dimension: int, seed: int) -> Floats:
        if isinstance(self.direction, tuple):
            raise ValueError("a parity is of coordinates; its direction is axis or random")
        forms = _unit_vectors(Sign(), self.k, dimension, seed)
        if self.direction == "random":
            return forms[:, np.random.default_rng(seed).permutation(dimension)]
        return forms


class Intersection(Concept):
    """1 where all of k orthogonal halfspaces ⟨w_i,x⟩ ≥ 0 hold, and -1 elsewhere.

    The margin belongs to the data: learning moves the measure's points out of it.
    """

    k: PositiveInt = 2
    margin: NonNegativeFloat = 0.1

    def terms(self, sigma: float) -> list[Term]:
        inside = Expression(formula=f"ndtr(x/{float(sigma)!r})" if sigma else "x>=0")
        return [Term(2.0, dict.fromkeys(range(self.k), inside)), Term(-1.0, {})]

    def _forms(self, dimension: int, seed: int) -> Floats:
        forms = _unit_vectors(self, self.k, dimension, seed)
        if self.direction != "random":
            return forms
        orthonormal, triangle = np.linalg.qr(forms.T)
        return (orthonormal * np.sign(np.diag(triangle))).T

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        forms = self.forms(measure.dimension, seed)
        return replace(
            super().labels(measure, seed),
            distances=lambda points: np.abs((points @ forms.T).min(axis=1)),
            place=with_margin(measure, forms, self.margin) if self.margin else None,
        )


class Network(Function):
    """The mean of width neurons activation(⟨w_j,x⟩), with unit vectors w_j (section 10)."""

    activation: SerializeAsAny[Function] = Sigmoid()
    width: Annotated[int, pydantic.Field(ge=1, le=10_000)] = 4
    direction: Direction = "random"

    is_random = True

    def weights(self, dimension: int, seed: int = 0) -> Floats:
        """The w_j, as rows."""
        return _unit_vectors(self, self.width, dimension, seed)

    def field(self, dimension: int, seed: int = 0) -> Field:
        ridge = self.activation.field(1).ridge
        if ridge is None or ridge[0] is not self.activation:
            raise ValueError("the activation must be a function of one variable")
        weights = self.weights(dimension, seed)
        if dimension == 1:
            share = float(np.mean(weights > 0))
            return _Mirrored(activation=self.activation, share=share).along(np.ones(1))
        if self.width == 1:
            return self.activation.along(weights[0])
        terms = [Term(1 / self.width, {j: self.activation}) for j in range(self.width)]
        profile = replace(
            Field.of_terms(terms),
            evaluate=lambda t: self.activation(t).mean(axis=1),
            polynomial_degree=self.activation.polynomial_degree(),
        )
        # A smooth activation's breakpoint is only its centre, and each switch slows quadrature.
        is_smooth = self.activation.pieces() is None and self.activation.knows_breakpoints
        if is_smooth and set(kinks_of(self.activation)) <= {0.0}:
            profile = replace(profile, switches=())
        field = profile.of_forms(weights)
        return replace(field, evaluate=partial(self._in_parts, field.evaluate))

    def _in_parts(self, evaluate: Callable[[Floats], Floats], points: Floats) -> Floats:
        parts = np.array_split(points, 1 + self.width * len(points) // 2**22)
        return np.concatenate([evaluate(part) for part in parts])


class _Mirrored(Function):
    """A network on the line, where each weight is ±1: share·g(x) + (1 - share)·g(-x)."""

    activation: Function
    share: float

    knows_breakpoints = False

    def _sides(self) -> list[tuple[float, int]]:
        return [side for side in ((self.share, 1), (1 - self.share, -1)) if side[0]]

    def __call__(self, x: Floats) -> Floats:
        return np.sum([share * self.activation(sign * x) for share, sign in self._sides()], axis=0)

    def ball(self, x: arb) -> arb:
        return sum(share * self.activation.ball(sign * x) for share, sign in self._sides())

    @property
    def has_balls(self) -> bool:
        return self.activation.has_balls

    def formula_tree(self) -> Node | None:
        tree = self.activation.formula_tree()
        if tree is None:
            return None
        sides = dict(enumerate(self._sides(), 1))
        mean = parse("+".join(f"{share}*x{j}" for j, (share, _) in sides.items()))
        neurons = {
            j: substitute(tree, dict.fromkeys(tree.variables, parse(f"{sign}*x")))
            for j, (_, sign) in sides.items()
        }
        return substitute(mean, neurons)

    def breakpoints(self, grid: Floats) -> Floats:
        kinks = np.asarray(self.activation.breakpoints(np.union1d(grid, -grid)))
        return np.union1d(kinks, -kinks)

    def polynomial_degree(self) -> int | None:
        return self.activation.polynomial_degree()


class CLWE(Function):
    """Continuous LWE: the mean of y = cos(2πB), with B = (gamma·x + beta·Z) mod 1 (section 11.2).

    That is exp(-2π²·beta²)·cos(2π·gamma·x). With planted=false it is the null: B is uniform.
    """

    gamma: PositiveFloat = 0.5
    beta: Annotated[float, pydantic.Field(ge=0, le=4)] = 0.05
    planted: bool = True

    parity = "even"

    @property
    def omega(self) -> float:
        return 2 * pi * self.gamma

    @property
    def amplitude(self) -> float:
        return exp(-2 * (pi * self.beta) ** 2) if self.planted else 0.0

    def __call__(self, x: Floats) -> Floats:
        return self.amplitude * np.cos(self.omega * x)

    def ball(self, x: arb) -> arb:
        return self.amplitude * (x * self.omega).cos()

    def formula_tree(self) -> Node:
        return parse(f"{self.amplitude}*cos({self.omega}*x)")

    def polynomial_degree(self) -> int | None:
        return None if self.planted else 0

    def frequency(self) -> float | None:
        return self.omega if self.amplitude == 1 else None

    def spectrum(self) -> Spectrum:
        return Cos(omega=self.omega).spectrum().moved(size=self.amplitude)

    def labels(self, measure: Measure, seed: int = 0) -> Labels:
        u = self.unit_vector(measure.dimension, seed)
        law = RandomLabels(
            lambda points, rng: self.draw(points @ u, rng),
            lambda points: self.variance(points @ u),
            has_null=True,
            null_variance=None if self.planted else 0.5,
        )
        return Labels(random=law)

    def variance(self, x: Floats) -> Floats:
        """Of y, given x."""
        return (1 + self.amplitude**4 * np.cos(2 * self.omega * x)) / 2 - self(x) ** 2

    def draw(self, x: Floats, rng: np.random.Generator) -> Floats:
        """A label y for each x."""
        if not self.planted:
            return np.cos(2 * pi * rng.random(x.shape))
        return np.cos(self.omega * x + 2 * pi * self.beta * rng.standard_normal(x.shape))
