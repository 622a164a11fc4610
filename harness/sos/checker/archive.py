"""A certificate's file: its arrays, and its claims in numbers and in words."""

import zipfile
from math import comb
from os import PathLike
from typing import IO, Any

import numpy as np
from flint import fmpq

SQUARES_VERSION = 2
LIFTED_VERSION = 3
SPECTRAL_VERSION = 4

MAX_BYTES = 2**31
MAX_DEGREE = 128
MAX_COLUMNS = 4096
"""Of a matrix that whitens."""
MAX_ENTRIES = 4 * 10**7
"""Of the points, lifted or not."""


class InvalidCertificate(ValueError):
    """The file is malformed, or does not prove what it claims."""


def require(condition: object, failure: str) -> None:
    if not condition:
        raise InvalidCertificate(failure)


def exact(value: float) -> fmpq:
    return fmpq(*float(value).as_integer_ratio())


class Archive:
    """It claims lower ≤ max over unit u of E⟨u,Y⟩^degree ≤ bound, for a vector Y.

    Without `lift`, Y is X, centred or whitened. With it, Y = W·(φ(X) - E φ(X)) for the monomials φ
    of degree 1 to `lift`, and u has unit length in the norm √E⟨u,Y⟩².
    """

    def __init__(self, file: str | PathLike[str] | IO[bytes]) -> None:
        self._arrays = _read(file)
        self.version = int(self.array("version", "i"))
        known = 1 <= self.version <= SPECTRAL_VERSION
        require(known, f"it has version {self.version}; the latest known is {SPECTRAL_VERSION}")
        self.degree = int(self.array("degree", "i"))
        is_even = self.degree in range(2, MAX_DEGREE + 1, 2)
        require(is_even, f"degree must be even, from 2 to {MAX_DEGREE}")
        self.lift = 0
        if "lift" in self or self.version == LIFTED_VERSION:
            self.lift = int(self.array("lift", "i"))
            require(self.version >= LIFTED_VERSION, f"lift needs version {LIFTED_VERSION}")
            require(0 < self.lift * self.degree <= MAX_DEGREE, "lift is out of range")
        self.bound = float(self.array("bound", "f"))
        self.lower = float(self.array("lower", "f"))
        self.witness = self.array("witness", "f", None)
        require(self.witness.any(), "the witness is 0")
        self.dimension = len(self.witness)
        """Of Y."""
        laws = [key for key in ("X", "moments", "table") if key in self]
        require(len(laws) == 1, "it needs one of X, moments, table")

    def __contains__(self, key: str) -> bool:
        return key in self._arrays

    def array(self, key: str, kind: str, *shape: int | None) -> Any:
        """The array of that key, if it has that kind of entries and that shape (None: any)."""
        require(key in self, f"it has no {key}")
        array = self._arrays[key]
        right_type = array.dtype.kind == kind and (kind != "f" or array.dtype.itemsize == 8)
        require(right_type, f"{key} has entries of the wrong type, {array.dtype.name}")
        fits = all(n in (None, length) for n, length in zip(shape, array.shape, strict=False))
        require(array.ndim == len(shape) and array.size and fits, f"{key} has shape {array.shape}")
        require(kind != "f" or np.isfinite(array).all(), f"{key} is not finite")
        return array

    def lifted_map(self, variables: int) -> Any:
        """W, with a column for each monomial of degree 1 to `lift` in that many variables."""
        require(0 < variables <= MAX_COLUMNS, "the dimension is out of range")
        columns = comb(variables + self.lift, self.lift) - 1
        require(self.dimension <= columns <= MAX_COLUMNS, "W has too many rows or columns")
        return self.array("W", "f", self.dimension, columns)

    def points(self, arithmetic: Any) -> tuple[Any, str]:
        """The rows Y, in a class that can centre, multiply and lift them; and X's law in words."""
        points = self.array("X", "f", None, None if "W" in self else self.dimension)
        require(points.size <= MAX_ENTRIES, f"its points have over {MAX_ENTRIES:,} entries")
        count, width = points.shape
        rows, law = arithmetic.of_floats(points), f"be uniform on the file's {count} points"
        if not self.array("centered", "b"):
            require("W" not in self and not self.lift, "W and lift need centered points")
            return rows, f"X in R^{width} {law}"
        rows, law = rows.centered(), f"{law}, less their mean"
        if "W" not in self and not self.lift:
            return rows, f"X in R^{width} {law}"
        require(self.version > 1, "a map W of points needs version 2")
        require(max(width, self.dimension) <= MAX_COLUMNS, "W has too many rows or columns")
        name = "V" if self.lift else "W"
        matrix = self.array(name, "f", None if self.lift else self.dimension, width)
        require(len(matrix) <= width, f"{name} has more rows than columns")
        rows = rows.times(matrix)
        law = f"X in R^{len(matrix)} {law}, times its {len(matrix)} by {width} matrix {name}"
        if not self.lift:
            return rows, law
        second = self.lifted_map(len(matrix))
        require(count * second.shape[1] <= MAX_ENTRIES, "it has too many lifted points")
        return rows.lifted(self.lift).centered().times(second), law

    def statement(self, law: str, arithmetic: str) -> str:
        m, bound = self.degree, repr(self.bound)
        if self.lift:
            rank, size = self.array("W", "f", None, None).shape
            polynomials = f"any polynomial in X of degree up to {self.lift} with the mean 0"
            if rank < size:
                polynomials += f", in the {rank} of {size} dimensions that the file's W spans"
            law = f"{law},\nand let q = <u,Y> be {polynomials}"
            form = f"{bound}*(E q^2)^{m // 2} - E q^{m}"
            largest = f"max over q of E q^{m} / (E q^2)^{m // 2}"
        else:
            form = f"{bound}*|u|^{m} - E<u,X>^{m}"
            largest = f"max over unit u of E<u,X>^{m}"
        return (
            f"Let {law}.\n"
            f"Then {form} is a sum of squares in u, and\n"
            f"{self.lower!r} <= {largest} <= {bound}.\n"
            f"The check was in {arithmetic}."
        )


def whiteness(error: fmpq, most: float) -> str:
    """How near the identity the covariance is. Without this, a small W would prove any bound."""
    require(error <= exact(most), "its W does not whiten its points")
    power = next(k for k in range(-16, 0) if error <= fmpq(10) ** k)
    return f", so that each covariance is within 1e{power} of the identity's"


def _read(file: str | PathLike[str] | IO[bytes]) -> dict[str, Any]:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            require(size <= MAX_BYTES, f"it unpacks to {size:,} bytes, over {MAX_BYTES:,}")
            names = {name.removesuffix(".npy"): name for name in archive.namelist()}
            require(len(names) == len(archive.namelist()), "it has a key twice")
            read = np.lib.format.read_array
            return {key: read(archive.open(names[key]), allow_pickle=False) for key in names}
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:  # damage surfaces as zip, zlib, syntax, value and memory errors
        raise InvalidCertificate(f"it is no readable npz file of plain arrays: {error}") from error
