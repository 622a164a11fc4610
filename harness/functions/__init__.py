"""What f is. Each class states its own facts, and the engines ask for them."""

from harness.functions.activations import GELU, Abs, ReLU, Sigmoid, Sign, SiLU, Softplus, Tanh
from harness.functions.analytic import (
    Cos,
    Exp,
    ExpSquare,
    Power,
    Sinc,
    SmoothedInterval,
    SmoothedSign,
)
from harness.functions.base import Field, Function, Labels, RandomLabels, Term
from harness.functions.classes import (
    Bandlimited,
    Bulk,
    Continuum,
    Family,
    FunctionClass,
    Lipschitz,
    Smooth,
    SmoothedHalfspaces,
)
from harness.functions.custom import Expression, Vectorised
from harness.functions.planted import CLWE, Intersection, Network, Parity
from harness.functions.smoothed import Smoothed
from harness.functions.spectra import Band, Spectrum
from harness.functions.target import Column, Target

__all__ = [
    "CLWE",
    "GELU",
    "Abs",
    "Band",
    "Bandlimited",
    "Bulk",
    "Column",
    "Continuum",
    "Cos",
    "Exp",
    "ExpSquare",
    "Expression",
    "Family",
    "Field",
    "Function",
    "FunctionClass",
    "Intersection",
    "Labels",
    "Lipschitz",
    "Network",
    "Parity",
    "Power",
    "RandomLabels",
    "ReLU",
    "SiLU",
    "Sigmoid",
    "Sign",
    "Sinc",
    "Smooth",
    "Smoothed",
    "SmoothedHalfspaces",
    "SmoothedInterval",
    "SmoothedSign",
    "Softplus",
    "Spectrum",
    "Tanh",
    "Target",
    "Term",
    "Vectorised",
]
