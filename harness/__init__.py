"""Polynomial approximation and learning under any probability measure.

Names load on first use, so that `import harness` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from harness import functions, learning, measures, theory
    from harness.approximation import best_polynomial, residual_curve, sandwich
    from harness.cli._from_python import run_sweep
    from harness.learning import learning_curve
    from harness.learning.l1 import l1_regression
    from harness.polynomials import load_polynomial, save_polynomial
    from harness.results.frames import load_results
    from harness.results.latex.tables import to_latex
    from harness.sos import certify

__all__ = [
    "best_polynomial",
    "certify",
    "functions",
    "l1_regression",
    "learning",
    "learning_curve",
    "load_polynomial",
    "load_results",
    "measures",
    "residual_curve",
    "run_sweep",
    "sandwich",
    "save_polynomial",
    "theory",
    "to_latex",
]

_HOMES = {
    "best_polynomial": "harness.approximation",
    "certify": "harness.sos",
    "l1_regression": "harness.learning.l1",
    "learning_curve": "harness.learning",
    "load_polynomial": "harness.polynomials",
    "load_results": "harness.results.frames",
    "residual_curve": "harness.approximation",
    "run_sweep": "harness.cli._from_python",
    "sandwich": "harness.approximation",
    "save_polynomial": "harness.polynomials",
    "to_latex": "harness.results.latex.tables",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(_HOMES[name]), name)
    if name in __all__:
        return import_module(f"harness.{name}")
    raise AttributeError(f"module 'harness' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
