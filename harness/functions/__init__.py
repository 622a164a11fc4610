"""What f is. Each class states its own facts, and the engines ask for them."""

from importlib import import_module
from typing import Any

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
from harness.functions.classes.base import Continuum, Features, FunctionClass, KernelBall, SupBall
from harness.functions.classes.bounded import Concepts, Lipschitz, Smooth
from harness.functions.classes.bulk import Bulk
from harness.functions.classes.kernels import RKHS
from harness.functions.classes.shifts import Halfspaces, Neurons, SmoothedHalfspaces
from harness.functions.classes.waves import Bandlimited
from harness.functions.custom import Expression, Vectorised
from harness.functions.planted import CLWE, Intersection, Network, Parity
from harness.functions.smoothed import Smoothed
from harness.functions.spectra import Band, Spectrum
from harness.functions.target import Column, Target

__all__ = [
    "CLWE",
    "GELU",
    "RKHS",
    "Abs",
    "Band",
    "Bandlimited",
    "Bulk",
    "Column",
    "Concepts",
    "Continuum",
    "Cos",
    "Exp",
    "ExpSquare",
    "Expression",
    "Features",
    "Field",
    "Function",
    "FunctionClass",
    "Halfspaces",
    "Intersection",
    "KernelBall",
    "Labels",
    "Lipschitz",
    "MomentMatched",
    "Network",
    "Neurons",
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
    "SupBall",
    "Tanh",
    "Target",
    "Term",
    "Vectorised",
]


def __getattr__(name: str) -> Any:
    """`MomentMatched` needs a solver, so it is defined above this package, and only named here."""
    if name == "MomentMatched":
        return import_module("harness.approximation.norms.matched").MomentMatched
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
