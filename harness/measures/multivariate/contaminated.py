"""A measure with planted outliers."""

from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import model_validator

from harness.measures.base import Measure
from harness.measures.coercion import GivenMeasure
from harness.measures.line.atoms import Discrete
from harness.measures.line.symmetric import Gaussian
from harness.measures.mixture import Mixture
from harness.measures.multivariate.empirical import Empirical


class Contaminated(Measure):
    """The base measure in dim dimensions, with a share of its mass moved to one far point.

    The point lies at that distance from 0, along the diagonal or the first axis.
    """

    base: GivenMeasure = Gaussian()
    share: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.01
    distance: float = 6.0
    direction: Literal["diagonal", "axis"] = "diagonal"

    @model_validator(mode="after")
    def _check_dimension(self) -> Self:
        if self.base.dimension > 1 and self.dim not in (1, self.base.dimension):
            raise ValueError(f"the base has dimension {self.base.dimension}, but dim={self.dim}")
        return self

    def _simpler_form(self) -> Measure:
        dimension = max(self.dim, self.base.dimension)
        outlier: Measure = (
            Discrete(points=(self.distance / dimension**0.5,), dim=dimension)
            if self.direction == "diagonal"
            else Empirical(points=self.distance * np.eye(1, dimension))
        )
        members = self.base.with_dim(dimension), outlier
        return Mixture(members, (1 - self.share, self.share), self.loc, self.scale)
