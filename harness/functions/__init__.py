"""What f is. Each class states its own facts, and the engines ask for them."""

from harness.functions.activations import GELU, Abs, ReLU, Sigmoid, Sign, Softplus, Tanh
from harness.functions.analytic import Cos, ExpSquare, Power, Sinc, SmoothedInterval, SmoothedSign
from harness.functions.base import Field, Function
from harness.functions.classes import Bandlimited, Lipschitz, Smooth, SmoothedHalfspaces
from harness.functions.custom import Column, Expression, Vectorised
from harness.functions.planted import CLWE, Intersection, Network, Parity

__all__ = [
    "CLWE",
    "GELU",
    "Abs",
    "Bandlimited",
    "Column",
    "Cos",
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
    "Sigmoid",
    "Sign",
    "Sinc",
    "Smooth",
    "SmoothedHalfspaces",
    "SmoothedInterval",
    "SmoothedSign",
    "Softplus",
    "Tanh",
    "Vectorised",
]
