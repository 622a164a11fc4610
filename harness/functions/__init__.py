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
from harness.functions.base import Field, Function, Term
from harness.functions.classes import Bandlimited, Lipschitz, Smooth, SmoothedHalfspaces
from harness.functions.custom import Column, Expression, Vectorised
from harness.functions.planted import CLWE, Intersection, Network, Parity
from harness.functions.smoothed import Smoothed

__all__ = [
    "CLWE",
    "GELU",
    "Abs",
    "Bandlimited",
    "Column",
    "Cos",
    "Exp",
    "ExpSquare",
    "Expression",
    "Field",
    "Function",
    "Intersection",
    "Lipschitz",
    "Network",
    "Parity",
    "Power",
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
    "Tanh",
    "Term",
    "Vectorised",
]
