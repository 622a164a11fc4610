"""The law that a certificate is about: in floats for the solvers, and exactly for the file."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas

from harness.parameters import Floats
from harness.sos.basis import Basis

_BLOCK_ENTRIES = 2**18


@dataclass(frozen=True)
class Law:
    matrix: Floats
    """E z(X)z(X)', divided by 2^exponent so that it is near 1."""
    exponent: int
    """An even number."""
    arrays: dict[str, Any]
    """The keys that state the law in a certificate's file."""
    radius: float = 0.0
    """In the units of `matrix`, how far its form may lie from the true one on the sphere."""
    computed: bool = False
    """Whether the radius is an estimate from quadrature, and not an enclosure."""


def law_of_points(points: Floats, basis: Basis, centered: bool) -> Law:
    arrays = {"X": points, "centered": centered}
    exponent = _exponent(points)
    points = np.ldexp(points, -exponent)
    if centered:
        # Differences from one of the points are exact where the mean would swamp the spread.
        points = points - points[0]
        points -= points.mean(axis=0)
        exponent += (shift := _exponent(points))
        points = np.ldexp(points, -shift)
    total = np.zeros((basis.size, basis.size), order="F")
    block = max(256, _BLOCK_ENTRIES // basis.size)
    for start in range(0, len(points), block):
        lifted = basis.lift(np.ascontiguousarray(points[start : start + block].T))
        total = blas.dsyrk(1 / len(points), lifted.T, 1.0, total, trans=1, overwrite_c=True)
    matrix = np.ascontiguousarray(total + np.triu(total, 1).T)
    shift = _exponent(matrix.diagonal()) // 2 * 2
    return Law(np.ldexp(matrix, -shift), exponent * basis.degree + shift, arrays)


def _exponent(values: Floats) -> int:
    return int(np.frexp(np.abs(values).max())[1])
