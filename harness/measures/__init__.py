"""What μ is. Each class states its own facts, and the engines ask for them."""

from harness.measures.base import Chart, LinearImage, Measure, Radial, Reduction, Rescaled
from harness.measures.coercion import GivenMeasure, as_measure
from harness.measures.files.data import Data
from harness.measures.files.dataset import Dataset, Source
from harness.measures.growth import Growth, Tails, WaveResidual
from harness.measures.law import Continuous, Law, as_law, has_density, marginal_laws
from harness.measures.line.atoms import Discrete, Poisson, Rademacher
from harness.measures.line.density import Density
from harness.measures.line.one_sided import Beta, Exponential, Gamma, Lognormal
from harness.measures.line.scipy_stats import Scipy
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
from harness.measures.multivariate.empirical import Empirical
from harness.measures.multivariate.images import law_along, law_of_forms
from harness.measures.multivariate.independent import product_of
from harness.measures.multivariate.linear import Linear
from harness.measures.multivariate.product import Product
from harness.measures.multivariate.spherical import Ball, Sphere
from harness.measures.parts import Atoms, Component, DensityPart
from harness.measures.structure import Marginals, PointMasses
from harness.measures.support import Support

__all__ = [
    "Atoms",
    "Ball",
    "Beta",
    "Chart",
    "Component",
    "Contaminated",
    "Continuous",
    "Data",
    "Dataset",
    "Density",
    "DensityPart",
    "Discrete",
    "Elliptical",
    "Empirical",
    "Exponential",
    "Freud",
    "Gamma",
    "Gaussian",
    "GivenMeasure",
    "Growth",
    "Laplace",
    "Law",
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
    "Source",
    "Sphere",
    "StudentT",
    "Support",
    "Tails",
    "Uniform",
    "WaveResidual",
    "as_law",
    "as_measure",
    "has_density",
    "law_along",
    "law_of_forms",
    "marginal_laws",
    "product_of",
]
