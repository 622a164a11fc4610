"""Bounded functions, smoothed or integrated."""

from math import factorial, inf
from typing import Annotated

import numpy as np
import pydantic
from pydantic import PositiveFloat
from scipy import special

from harness.functions.analytic import SmoothedSign
from harness.functions.base import Function
from harness.functions.classes.base import SupBall
from harness.functions.classes.members import Integral, Signs
from harness.functions.planted import Intersection
from harness.functions.smoothed import Smoothed
from harness.parameters import Floats

MAX_FORMS = 1024


class Concepts(SupBall):
    """The worst of all concepts of k directions, smoothed by a Gaussian: Proposition 7.4's class.

    That is E g(Ux + sigma·Z), for every g from R^k to [-1, 1] and all k orthonormal forms U.
    """

    sigma: PositiveFloat = 1.0
    k: Annotated[int, pydantic.Field(ge=1, le=MAX_FORMS)] = 1

    ceiling = 1.0
    is_shift_invariant = is_mirror_closed = is_shrinkable = True

    @property
    def forms(self) -> int:
        return self.k

    def image(self, x: Floats, low: Floats, high: Floats) -> Floats:
        """From the nearer tail, where the difference keeps its digits."""
        side = np.where(x - low > high - x, -1 / self.sigma, 1 / self.sigma)
        return np.abs(special.ndtr(side * (x - low)) - special.ndtr(side * (x - high)))

    def smoothing(self) -> float:
        return self.sigma

    def derivative_bound(self) -> tuple[int, float] | None:
        return SmoothedSign(sigma=self.sigma).derivative_bound() if self.k == 1 else None

    def member(self) -> tuple[Function, str]:
        base = Intersection(k=self.k, direction=self.one_direction)
        halfspaces = "a halfspace" if self.k == 1 else f"an intersection of {self.k} halfspaces"
        return Smoothed(base, self.sigma), f"{halfspaces}, smoothed"


class _BoundedDerivative(SupBall):
    """The f with |f^(k)| ≤ 1: the k-th integrals of a bounded g, plus any lower polynomial."""

    is_shift_invariant = is_mirror_closed = is_shrinkable = True

    @property
    def order(self) -> int:
        raise NotImplementedError

    @property
    def least_degree(self) -> int:
        return self.order - 1

    def image(self, x: Floats, low: Floats, high: Floats) -> Floats:
        """Integrated outward from 0, which keeps the polynomial part small."""
        k = self.order

        def beyond(y: Floats, edge: Floats) -> Floats:
            return np.maximum(y - np.maximum(edge, 0), 0) ** k / factorial(k)

        right = beyond(x, low) - beyond(x, high)
        left = beyond(-x, -high) - beyond(-x, -low)
        return right + (-1) ** k * left

    def of_signs(self, g: Signs) -> Function:
        return Integral.of(g, self.order, self)

    def derivative_bound(self) -> tuple[int, float]:
        return self.order, 1.0

    def member(self) -> tuple[Function, str]:
        k = self.order
        kink = self.of_signs(Signs(np.array([-inf, 0, inf]), np.array([-1.0, 1.0])))
        name = f"|x|·x^{k - 1}/{k}!" if k > 1 else "|x|"
        return kink.model_copy(update={"direction": self.one_direction}), name


class Lipschitz(_BoundedDerivative):
    """The worst of all 1-Lipschitz functions of one direction."""

    @property
    def order(self) -> int:
        return 1


class Smooth(_BoundedDerivative):
    """The worst of all functions of one direction whose k-th derivative is at most 1 in size."""

    k: Annotated[int, pydantic.Field(ge=1, le=8)] = 2

    @property
    def order(self) -> int:
        return self.k
