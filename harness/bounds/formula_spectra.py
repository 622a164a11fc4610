"""The spectrum of a formula that is a sum of terms c·g(s·x + t), with g a named function."""

import numpy as np

from harness import formulas, functions
from harness.formulas import Node
from harness.functions.spectra import Spectrum

_MAX_TERMS = 16
_NAMED: dict[str, functions.Function] = {
    "cos": functions.Cos(),
    "sin": functions.Cos(),
    "sinc": functions.Sinc(),
    "sigmoid": functions.Sigmoid(),
    "tanh": functions.Tanh(),
    "softplus": functions.Softplus(),
    "gelu": functions.GELU(),
    "silu": functions.SiLU(),
    "erf": functions.SmoothedSign(sigma=0.5**0.5),
    "relu": functions.ReLU(),
    "abs": functions.Abs(),
    "sign": functions.Sign(),
}
_LEAST_SIZE = 1e-150
"""Sizes from this to its inverse can be squared."""


def formula_spectrum(node: Node) -> Spectrum | None:
    spectrum = _spectrum(node)
    too_long = spectrum and len(spectrum.bands) + len(spectrum.lines) > _MAX_TERMS
    return None if too_long else spectrum


def _spectrum(node: Node) -> Spectrum | None:
    degree = _degree(node)
    if degree is not None:
        return Spectrum(least_degree=degree)
    first, last = node.arguments[0], node.arguments[-1]
    if node.name in ("+", "-"):
        left, right = _spectrum(first), _spectrum(last)
        return left and right and left + right
    if node.name == "negative":
        return _spectrum(first)
    if node.name == "*" and not first.variables:
        return _moved(_spectrum(last), size=_at(first, 0))
    if node.name in ("*", "/") and not last.variables:
        factor = _at(last, 0)
        return _moved(_spectrum(first), size=factor if node.name == "*" else 1 / factor)
    if node.name in _NAMED and _degree(first) == 1:
        return _moved(_NAMED[node.name].spectrum(), stretch=_slope(first))
    return None


def _degree(node: Node) -> int | None:
    degree = formulas.polynomial_degree(node)
    powers = [each.arguments[1] for each in node.walk() if each.name == "**" and each.variables]
    return None if any(power.value < 0 for power in powers) else degree


def _slope(affine: Node) -> np.float64:
    """From points far apart, so that a large intercept takes none of its digits."""
    far = 2.0**200
    return (_at(affine, far) - _at(affine, -far)) / (2 * far)


def _at(node: Node, x: float) -> np.float64:
    return np.float64(np.ravel(formulas.evaluate(node, np.array([x], dtype=float)))[0])


def _moved(spectrum: Spectrum | None, size: float = 1.0, stretch: float = 1.0) -> Spectrum | None:
    """A constant near the ends of a float's range may have lost its value."""
    if spectrum is None:
        return None
    moved = spectrum.moved(size, stretch)
    sizes = np.abs([size, stretch, *(mass for _, mass in moved.lines)])
    return moved if np.all((sizes > _LEAST_SIZE) & (sizes < 1 / _LEAST_SIZE)) else None
