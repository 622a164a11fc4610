"""What μ is. Each class states its own facts, and the engines ask for them."""

from harness.measures.atoms import Discrete, Empirical, Poisson, Rademacher
from harness.measures.base import Continuous, Measure
from harness.measures.contaminated import Contaminated
from harness.measures.data import Data
from harness.measures.density import Density
from harness.measures.mixture import Mixture
from harness.measures.one_sided import Beta, Exponential, Gamma, Lognormal
from harness.measures.scipy_stats import Scipy
from harness.measures.spherical import Ball, Sphere
from harness.measures.symmetric import (
    Freud,
    Gaussian,
    Laplace,
    Logistic,
    Quasianalytic,
    Sech,
    StudentT,
    Uniform,
)

__all__ = [
    "Ball",
    "Beta",
    "Contaminated",
    "Continuous",
    "Data",
    "Density",
    "Discrete",
    "Empirical",
    "Exponential",
    "Freud",
    "Gamma",
    "Gaussian",
    "Laplace",
    "Logistic",
    "Lognormal",
    "Measure",
    "Mixture",
    "Poisson",
    "Quasianalytic",
    "Rademacher",
    "Scipy",
    "Sech",
    "Sphere",
    "StudentT",
    "Uniform",
]
