"""Gaussians with a random variance."""

from math import sqrt
from typing import Self

import numpy as np
from pydantic import model_validator

from harness.measures.base import Measure, Radial, Reduction
from harness.measures.coercion import GivenMeasure
from harness.measures.law import Law, as_law
from harness.measures.line.one_sided import Exponential, Gamma
from harness.measures.line.scale_mixture import scale_mixture
from harness.measures.line.symmetric import Gaussian, Laplace
from harness.parameters import Floats


class Elliptical(Measure):
    """√W·G, with G standard Gaussian in dim dimensions and W from the measure mixing.

    An exponential W gives the multivariate Laplace law, with variance 1 in every direction.

    >>> from harness.measures import Exponential
    >>> Elliptical(Exponential(), dim=50).sample(3, 0).shape
    (3, 50)
    """

    mixing: GivenMeasure = Exponential()

    @model_validator(mode="after")
    def _check_mixing(self) -> Self:
        if self.mixing.dimension != 1:
            raise ValueError(
                "mixing is the law of a variance, on the line; set measure.dim instead"
            )
        low, high = as_law(self.mixing).support_on_line().ends
        if low < 0 or high == 0:
            raise ValueError(
                f"mixing is the law of a variance, but it lies on [{low:g}, {high:g}]; "
                "choose a law on the positive numbers, such as exponential"
            )
        return self

    def _line(self) -> Law:
        """The law of one coordinate of Z."""
        mixing = as_law(self.mixing)
        if mixing.loc == 0 and mixing.standard() in (Exponential(), Gamma(1.0)):
            return Laplace(scale=sqrt(mixing.scale / 2))
        return scale_mixture(mixing, Gaussian(), 0.5)

    def _simpler_form(self) -> Measure | None:
        return self._line().moved(self.loc, self.scale) if self.dim == 1 else None

    @property
    def is_product(self) -> bool:
        return False

    @property
    def symmetric(self) -> bool:
        return True

    @property
    def moment_limit(self) -> float:
        return 2 * self.mixing.moment_limit

    def sample(self, count: int, rng: np.random.Generator | int | None = None) -> Floats:
        rng = np.random.default_rng(rng)
        deviations = np.sqrt(self.mixing.sample(count, rng))
        return self.loc + self.scale * deviations * rng.standard_normal((count, self.dim))

    def radial(self) -> Radial:
        variance = as_law(self.mixing.moved(0, self.scale**2))
        squared = scale_mixture(variance, Gamma(self.dim / 2, scale=2), 1.0)
        return Radial(np.full(self.dim, self.loc), squared, variance)

    def on_subspace(self, basis: Floats) -> Reduction:
        # The length of the other coordinates tells a polynomial about W.
        law = Elliptical(self.mixing, scale=self.scale, dim=len(basis))
        is_gaussian = not np.ptp(as_law(self.mixing).support_on_line().ends)
        is_exact = is_gaussian or len(basis) == self.dim
        return Reduction(law.moved(self.loc * basis.sum(axis=1)), is_exact)
