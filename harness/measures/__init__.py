"""What μ is. Each class states its own facts, and the engines ask for them."""

from harness.measures.atoms import Discrete, Empirical, Poisson, Rademacher
from harness.measures.base import Chart, Continuous, Measure
from harness.measures.data import Data
from harness.measures.density import Density
from harness.measures.growth import Growth, Tails, WaveResidual
from harness.measures.line.one_sided import Beta, Exponential, Gamma, Lognormal
from harness.measures.line.scipy_stats import Scipy, as_measure
from harness.measures.line.symmetric import (
    Freud,
    Gaussian,
    Laplace,
    Logistic,
    Quasianalytic,
    Sech,
    StudentT,
)
from harness.measures.line.uniform import Uniform
from harness.measures.mixture import Mixture
from harness.measures.multivariate.contaminated import Contaminated
from harness.measures.multivariate.elliptical import Elliptical
from harness.measures.multivariate.linear import Linear
from harness.measures.multivariate.product import Product, product_of
from harness.measures.multivariate.rescaled import Rescaled
from harness.measures.multivariate.spherical import Ball, Sphere
from harness.measures.parts import Atoms, Component, DensityPart
from harness.measures.structure import (
    LinearImage,
    Marginals,
    PointMasses,
    Radial,
    Reduction,
    Support,
)

__all__ = [
    "Atoms",
    "Ball",
    "Beta",
    "Chart",
    "Component",
    "Contaminated",
    "Continuous",
    "Data",
    "Density",
    "DensityPart",
    "Discrete",
    "Elliptical",
    "Empirical",
    "Exponential",
    "Freud",
    "Gamma",
    "Gaussian",
    "Growth",
    "Laplace",
    "Linear",
    "LinearImage",
    "Logistic",
    "Lognormal",
    "Marginals",
    "Measure",
    "Mixture",
    "PointMasses",
    "Poisson",
    "Product",
    "Quasianalytic",
    "Rademacher",
    "Radial",
    "Reduction",
    "Rescaled",
    "Scipy",
    "Sech",
    "Sphere",
    "StudentT",
    "Support",
    "Tails",
    "Uniform",
    "WaveResidual",
    "as_measure",
    "product_of",
]
