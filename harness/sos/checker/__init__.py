"""The check of a certificate's file.

This folder shares no code with the solvers. It imports only numpy, scipy's LAPACK and python-flint,
so it can be copied out and read alone. Each float in a file is the rational number that it is.

    archive    the file's arrays, and what it claims
    monomials  their order and their counts
    squares    versions 1 to 3: the identity with explicit squares, exactly
    modular    exact sums over points, modulo primes
    stated     the moments that a file states in place of points
    spectral   version 4: one eigenvalue, in floating point
    features   the matrix that has it
    rounding   the rigorous bounds on that arithmetic
"""

from os import PathLike
from typing import IO

from flint import ctx

from . import spectral, squares
from .archive import SPECTRAL_VERSION, Archive, InvalidCertificate
from .stated import Precision

__all__ = ["InvalidCertificate", "verify"]


def verify(file: str | PathLike[str] | IO[bytes], precision: Precision = ctx.workprec) -> str:
    """The statement that a certificate's file proves. Raises `InvalidCertificate` otherwise.

    `precision` sets the bits of flint's balls for a block. A program with threads gives its own.
    """
    archive = Archive(file)
    if archive.version == SPECTRAL_VERSION:
        return spectral.check(archive)
    return squares.check(archive, precision)
