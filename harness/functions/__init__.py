"""What f is. Each class states its own facts, and the engines ask for them."""

from harness.functions.activations import GELU, Abs, ReLU, Sigmoid, Sign, Softplus, Tanh
from harness.functions.analytic import Cos, ExpSquare, Power, Sinc, SmoothedInterval, SmoothedSign
from harness.functions.base import Field, Function
from harness.functions.custom import Column, Expression, Vectorised

__all__ = [
    "GELU",
    "Abs",
    "Column",
    "Cos",
    "ExpSquare",
    "Expression",
    "Field",
    "Function",
    "Power",
    "ReLU",
    "Sigmoid",
    "Sign",
    "Sinc",
    "SmoothedInterval",
    "SmoothedSign",
    "Softplus",
    "Tanh",
    "Vectorised",
]
