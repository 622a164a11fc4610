"""A measure with planted outliers."""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

import numpy as np
import pydantic
from pydantic import SerializeAsAny, model_validator

from harness.measures.atoms import Discrete, Empirical
from harness.measures.base import Measure
from harness.measures.line.symmetric import Gaussian
from harness.measures.mixture import MixtureBase


class Contaminated(MixtureBase):
    """The base measure in dim dimensions, with a share of its mass moved to one far point.

    The point lies at that distance from 0, along the diagonal or the first axis.
    """

    base: SerializeAsAny[Measure] = Gaussian()
    share: Annotated[float, pydantic.Field(ge=0, lt=1)] = 0.01
    distance: float = 6.0
    direction: Literal["diagonal", "axis"] = "diagonal"

    @model_validator(mode="after")
    def _check_dimension(self) -> Self:
        if self.base.dimension > 1 and self.dim not in (1, self.base.dimension):
            raise ValueError(f"the base has dimension {self.base.dimension}, but dim={self.dim}")
        return self

    def members(self) -> Sequence[tuple[float, Measure]]:
        dimension = max(self.dim, self.base.dimension)
        base = self.base.with_dim(dimension)
        outlier: Measure = (
            Discrete(points=(self.distance / dimension**0.5,), dim=dimension)
            if self.direction == "diagonal"
            else Empirical(points=self.distance * np.eye(1, dimension))
        )
        return [pair for pair in ((1 - self.share, base), (self.share, outlier)) if pair[0] > 0]
