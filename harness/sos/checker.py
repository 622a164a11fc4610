"""The exact check of a certificate's file. It shares no code with the solvers and rounds nothing:
each float in the file is read as the rational number that it is.

With v(u) the monomials of degree k = m/2, let r_g be the coefficients of

    B·‖u‖^m - E⟨u,X⟩^m - ‖L'v(u)‖²,    and    ε² = Σ r_g² / (m!/g!).

In the basis √(k!/a!)·u^a, whose squares add up to ‖u‖^m, that remainder has a Gram matrix of
Frobenius norm ε. So adding ε·‖u‖^m makes it a sum of squares, and any bound ≥ B + ε is proved.
"""

import re
import zipfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from decimal import Decimal
from itertools import combinations_with_replacement, repeat
from math import comb, factorial, prod
from os import PathLike
from typing import IO, Any

import numpy as np
from flint import fmpq, fmpz

MAX_BYTES = 2**31
VERSION = 2
MAX_DEGREE = 128
MAX_MONOMIALS = 4096
MAX_WHITENING_ERROR = 1e-4

Arrays = dict[str, Any]
Monomial = tuple[int, ...]  # its variables in order: u₀²u₃ is (0, 0, 3)
Moments = Iterator[tuple[fmpq, fmpq]]  # a value and its radius, for each monomial in turn


class InvalidCertificate(ValueError):
    """The file is malformed, or does not prove what it claims."""


def verify(file: str | PathLike[str] | IO[bytes]) -> str:
    """The statement that a certificate's file proves. Raises `InvalidCertificate` otherwise.

    >>> import io, harness
    >>> proof = harness.certify([[1, 1], [1, -1]]).to_bytes()
    >>> verify(io.BytesIO(proof)).splitlines()[0]
    "Let X in R^2 be uniform on the file's 2 points."
    """
    arrays = _read(file)
    version, degree = (int(_array(arrays, key, "i")) for key in ("version", "degree"))
    _require(1 <= version <= VERSION, f"it has version {version}; the latest known is {VERSION}")
    _require(version > 1 or not {"X", "W"} <= arrays.keys(), "a map W of points needs version 2")
    _require(degree in range(2, MAX_DEGREE + 1, 2), f"degree must be even, from 2 to {MAX_DEGREE}")
    exponents = _array(arrays, "exponents", "i", None, None)
    rows, dimension = _monomials(exponents, degree // 2), exponents.shape[1]
    factor = _array(arrays, "L", "f", len(rows), None)
    level, bound, lower = (float(_array(arrays, key, "f")) for key in ("B", "bound", "lower"))
    witness = [_exact(x) for x in _array(arrays, "witness", "f", dimension)]
    _require(any(witness), "the witness is 0")
    law, moments = _law(arrays, rows, dimension, degree)

    pairs, squares = np.tril_indices(len(rows)), defaultdict[Monomial, int](int)
    entries, square_unit = _gram(factor.T, [(i,) for i in range(len(rows))], pairs)
    for i, j, entry in zip(*pairs, entries, strict=True):
        squares[tuple(sorted(rows[i] + rows[j]))] += entry if i == j else 2 * entry
    sphere = {tuple(sorted(a + a)): _exact(level) * _multinomial(a) for a in rows}

    remainder = attained = fmpq(0)
    every = combinations_with_replacement(range(dimension), degree)
    for g, (moment, radius) in zip(every, moments, strict=True):
        count, power = _multinomial(g), prod(witness[i] for i in g)
        coefficient = sphere.get(g, 0) - count * moment - squares[g] * square_unit
        remainder += (abs(coefficient) + count * radius) ** 2 / count
        attained += count * (moment * power - radius * abs(power))

    room = _exact(bound) - _exact(level)
    _require(room >= 0 and room**2 >= remainder, f"its squares do not prove the bound {bound!r}")
    length = sum(x * x for x in witness) ** (degree // 2)
    reached = lower <= 0 or attained >= _exact(lower) * length
    _require(reached, f"its witness does not reach {lower!r}")
    return (
        f"Let X in R^{dimension} {law}.\n"
        f"Then {bound!r}*|u|^{degree} - E<u,X>^{degree} is a sum of squares in u, and\n"
        f"{lower!r} <= max over unit u of E<u,X>^{degree} <= {bound!r}."
    )


def _require(condition: object, failure: str) -> None:
    if not condition:
        raise InvalidCertificate(failure)


def _read(file: str | PathLike[str] | IO[bytes]) -> Arrays:
    try:
        with zipfile.ZipFile(file) as archive:
            size = sum(member.file_size for member in archive.infolist())
            _require(size <= MAX_BYTES, f"it unpacks to {size:,} bytes, over {MAX_BYTES:,}")
            read = np.lib.format.read_array
            return {
                name.removesuffix(".npy"): read(archive.open(name), allow_pickle=False)
                for name in archive.namelist()
            }
    except (FileNotFoundError, IsADirectoryError, PermissionError):
        raise
    except Exception as error:  # damage surfaces as zip, zlib, syntax, value and memory errors
        raise InvalidCertificate(f"it is no readable npz file of plain arrays: {error}") from error


def _array(arrays: Arrays, key: str, kind: str, *shape: int | None) -> Any:
    """The array of that key, if it has that kind of entries and that shape (None: any length)."""
    _require(key in arrays, f"it has no {key}")
    array = arrays[key]
    right_type = array.dtype.kind == kind and (kind != "f" or array.dtype.itemsize == 8)
    _require(right_type, f"{key} has entries of the wrong type, {array.dtype.name}")
    fits = all(n in (None, length) for n, length in zip(shape, array.shape, strict=False))
    _require(array.ndim == len(shape) and array.size and fits, f"{key} has shape {array.shape}")
    _require(kind != "f" or np.isfinite(array).all(), f"{key} is not finite")
    return array


def _monomials(exponents: Any, degree: int) -> list[Monomial]:
    count, dimension = exponents.shape
    _require(max(count, dimension) <= MAX_MONOMIALS, f"it has over {MAX_MONOMIALS} monomials")
    failure = f"exponents must list each monomial of degree {degree} once"
    _require(exponents.min() >= 0 and exponents.max() <= degree, failure)
    _require((exponents.sum(axis=1) == degree).all(), failure)
    rows = [tuple(np.repeat(np.arange(dimension), row).tolist()) for row in exponents]
    _require(len(set(rows)) == count == comb(dimension + degree - 1, degree), failure)
    return rows


def _multinomial(monomial: Monomial) -> int:
    return factorial(len(monomial)) // prod(factorial(monomial.count(i)) for i in set(monomial))


def _exact(value: float) -> fmpq:
    return fmpq(*float(value).as_integer_ratio())


def _law(arrays: Arrays, rows: list[Monomial], dimension: int, degree: int) -> tuple[str, Moments]:
    """What the file says of X, in words and as its moments of the given degree."""
    _require(len({"X", "moments", "table"} & set(arrays)) == 1, "it needs one of X, moments, table")
    every = combinations_with_replacement(range(dimension), degree)
    if "X" in arrays:
        matrix = _array(arrays, "W", "f", dimension, None) if "W" in arrays else None
        points = _array(arrays, "X", "f", None, dimension if matrix is None else matrix.shape[1])
        centered = bool(_array(arrays, "centered", "b"))
        law = f"be uniform on the file's {len(points)} points"
        law += ", less their mean" if centered else ""
        if matrix is not None:
            _require(centered and matrix.shape[1] <= MAX_MONOMIALS, "W needs centered points")
            law += (
                f", times its {dimension} by {matrix.shape[1]} matrix W, {_white(points, matrix)}"
            )
        return law, _point_moments(points, centered, matrix, rows, every)

    count = degree + 1 if "moments" in arrays else comb(dimension + degree - 1, degree)
    radii = _array(arrays, "radii", "f", count)
    _require(radii.min() >= 0, "a radius is negative")
    within = f", each to within its radius (at most {radii.max():.1e})" if radii.any() else ""
    if "table" in arrays:
        table = _array(arrays, "table", "f", count)
        law = f"have the file's {count} moments of degree {degree}{within}"
        return law, zip(map(_exact, table), map(_exact, radii), strict=True)

    texts = _array(arrays, "moments", "U", count).tolist()
    fraction = re.compile(r"-?[0-9]{1,2000}(/[1-9][0-9]{0,2000})?")
    _require(all(map(fraction.fullmatch, texts)), "moments must be fractions, p/q")
    values = [fmpq(*map(int, text.split("/"))) for text in texts]
    _require(values[0] == 1, "the moment of order 0 must be 1")
    shown = [str(v) if len(str(v)) < 20 else f"{_digits(v)}..." for v in values[1:]]
    law = f"have independent coordinates with the moments {', '.join(shown)}{within}"
    return law, _product_moments(values, list(map(_exact, radii)), every)


def _white(points: Any, matrix: Any) -> str:
    """Without this, a small W would prove any bound."""
    pairs = np.triu_indices(len(matrix))
    sums, unit = _gram(points, [(i,) for i in range(len(matrix))], pairs, True, matrix)
    error = max(
        abs(total * unit / len(points) - int(i == j))
        for i, j, total in zip(*pairs, sums, strict=True)
    )
    _require(error <= _exact(MAX_WHITENING_ERROR), "its W does not whiten its points")
    power = next(k for k in range(-16, 0) if error <= fmpq(10) ** k)
    return f"so that each covariance is within 1e{power} of the identity's"


def _digits(value: fmpq) -> str:
    return f"{Decimal(int(value.p)) / int(value.q):.15g}"


def _product_moments(values: list[fmpq], radii: list[fmpq], every: Iterator[Monomial]) -> Moments:
    for g in every:
        powers = Counter(g).values()
        moment = prod(values[k] for k in powers)
        yield moment, prod(abs(values[k]) + radii[k] for k in powers) - abs(moment)


def _point_moments(
    points: Any, centered: bool, matrix: Any, rows: list[Monomial], every: Iterator[Monomial]
) -> Moments:
    half, place = len(rows[0]), {row: index for index, row in enumerate(rows)}
    pairs = np.fromiter(((place[g[:half]], place[g[half:]]) for g in every), (int, 2))
    sums, unit = _gram(points, rows, tuple(pairs.T), centered, matrix)
    return zip(map((unit / len(points)).__mul__, sums), repeat(fmpq(0)))


def _integers(array: Any) -> tuple[Any, Any, int]:
    """Each float as mantissa·2^shift units, and the exponent of that unit."""
    fractions, exponents = np.frexp(array)
    mantissas = np.ldexp(fractions, 53).astype(np.int64)
    least = int((exponents[mantissas != 0] if mantissas.any() else exponents).min())
    return mantissas, np.where(mantissas, exponents - least, 0), least - 53


def _residues(mantissas: Any, shifts: Any, prime: int) -> Any:
    twos = np.array([pow(2, shift, prime) for shift in range(shifts.max() + 1)])
    return mantissas % prime * twos[shifts] % prime


def _gram(
    points: Any,
    rows: list[Monomial],
    pairs: tuple[Any, ...],
    centered: bool = False,
    matrix: Any = None,
) -> tuple[Any, fmpq]:
    """Those entries of Σ v(x)·v(x)' over the points, as integers, and the unit that they count.

    Each point is first centred and multiplied by the matrix, if those are asked for. The entries
    are found modulo primes below 2^21 and joined by the Chinese remainder theorem. A sum of
    2^11 products of such residues is an integer below 2^53, so a matrix product rounds nothing.
    """
    mantissas, shifts, exponent = _integers(points)
    count, degree = len(points), 2 * len(rows[0])
    stretch = count if centered else 1  # count·x - Σx is whole, where x - mean is not
    largest = stretch << (54 + int(shifts.max()))
    if matrix is not None:
        weights, column_shifts, matrix_exponent = _integers(matrix.T)
        largest *= len(weights) << (53 + int(column_shifts.max()))
        exponent += matrix_exponent
    limit = count * largest**degree
    first, *others = np.array(rows).T
    entries, modulus = np.zeros(len(pairs[0]), dtype=object), 1
    for prime in (p for p in range(2**21, 1, -1) if fmpz(p).is_prime()):
        residues = _residues(mantissas, shifts, prime)
        if centered:
            residues = (count * residues - residues.sum(axis=0)) % prime
        if matrix is not None:  # in 64-bit integers, with at most 2^12 terms
            residues = residues @ _residues(weights, column_shifts, prime) % prime
        sums = 0
        for start in range(0, count, 2**11):
            block = np.ascontiguousarray(residues[start : start + 2**11].T)
            lifted = block[first]
            for variables in others:
                lifted *= block[variables]
                lifted -= lifted // prime * prime
            lifted = lifted.astype(float)
            sums += (lifted @ lifted.T)[pairs].astype(np.int64) % prime
        digits = (sums - (entries % prime).astype(np.int64)) % prime * pow(modulus, -1, prime)
        entries += (digits % prime).astype(object) * modulus
        modulus *= prime
        if modulus > 2 * limit:
            break
    entries[entries > limit] -= modulus
    return entries, (fmpq(2) ** exponent / stretch) ** degree
