"""A concept smoothed by Gaussian noise: the object of Proposition 7.4."""

from typing import Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from harness.functions.activations import Sign
from harness.functions.analytic import SmoothedSign
from harness.functions.base import Field, Function
from harness.functions.coercion import GivenFunction, as_profile
from harness.functions.convolution import Convolved, largest_value
from harness.functions.planted import Concept
from harness.parameters import Floats


class OfBase(Function):
    """A function that is made from another. The direction is the base's, unless one is given."""

    base: GivenFunction = Sign()

    @model_validator(mode="after")
    def _check_direction(self) -> Self:
        directions = self.base.direction, self.direction
        if directions[0] != directions[1] and "axis" not in directions:
            raise ValueError("direction and base.direction differ; give only one")
        return self

    def directed(self) -> Function:
        """The base, with the direction."""
        if self.direction == "axis":
            return self.base
        return self.base.model_copy(update={"direction": self.direction})

    @property
    def is_random(self) -> bool:  # type: ignore[override]
        return self.base.is_random or self.base.direction == "random"


class Smoothed(OfBase):
    """E base(x + sigma·Z), for a standard normal Z.

    The base is an intersection, a parity, or any bounded function of one variable. The direction
    is the base's, unless one is given here.

    >>> from harness.functions import Intersection
    >>> Smoothed(Intersection(k=2), sigma=0.5).field(3).evaluate(np.zeros((1, 3)))
    array([-0.5])
    """

    base: GivenFunction = Sign()
    sigma: PositiveFloat = 1.0

    @model_validator(mode="after")
    def _check_base(self) -> Self:
        if not isinstance(self.base, Sign | Concept):
            largest_value(as_profile(self.base))
        return self

    def __call__(self, x: Floats) -> Floats:
        return self.field(1).evaluate(np.reshape(x, (-1, 1))).reshape(np.shape(x))

    def smoothing(self) -> float | None:
        return self.sigma if isinstance(self.base, Concept) else as_profile(self).smoothing()

    def smoothed_height(self) -> float:
        return 1.0 if isinstance(self.base, Concept) else as_profile(self).smoothed_height()

    def noise(self) -> float:
        return 0.0 if isinstance(self.base, Concept) else as_profile(self).noise()

    def field(self, dimension: int, seed: int = 0) -> Field:
        base = self.directed()
        if isinstance(base, Concept):
            return base.smoothed(self.sigma, dimension, seed)
        if isinstance(base, Sign):
            return SmoothedSign(self.sigma, direction=base.direction).field(dimension, seed)
        convolved = Convolved(base=as_profile(base), sigma=self.sigma)
        return convolved.along(base.unit_vector(dimension, seed))
