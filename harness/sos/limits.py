"""The sizes of problem that are taken on, and which solver takes each."""

from decimal import Decimal
from numbers import Integral
from typing import Literal, get_args

from harness.sos.basis import count_monomials
from harness.sos.checker.archive import MAX_COLUMNS, MAX_DEGREE, MAX_ENTRIES
from harness.sos.checker.spectral import MAX_SIDE
from harness.sos.checker.squares import MAX_MONOMIALS
from harness.sos.checker.stated import MAX_LIFTED_COLUMNS, MAX_LIFTED_MONOMIALS
from harness.sos.lifting import count_features
from harness.sos.spectral.correction import count_coordinates, is_correctable

Solver = Literal["auto", "spectral", "scs", "clarabel"]
_SOLVERS = get_args(Solver)

# For each dense solver, the most monomials N, and its peak memory as bytes·N^power: fitted to runs.
_DENSE = {"auto": (MAX_MONOMIALS, 250, 2), "scs": (1600, 1600, 2), "clarabel": (130, 13, 4)}


def check_size(
    dimension: int,
    degree: int,
    solver: str = "auto",
    points: int = 0,
    *,
    whiten: bool = False,
    lift: int | None = None,
) -> str:
    """The method for that many points, or for a measure if there are none.

    Raises `ValueError` if there is no such problem, or if it needs more than about 4 GB.

    >>> check_size(90, 4, points=2000), check_size(384, 4, points=2000)
    ('splitting', 'spectral')
    """
    _check_orders(degree, lift)
    if solver not in _SOLVERS:
        raise ValueError(f"there is no solver {solver!r}; choose from {', '.join(_SOLVERS)}")
    problem = f"degree {degree} in {dimension:,} dimensions"
    if lift:
        dimension = count_features(dimension, lift)
        problem += f" with lift={lift}, which has {_shown(dimension)} monomials,"
    size = count_monomials(dimension, degree // 2)
    if solver == "spectral" or (solver == "auto" and points and size > MAX_MONOMIALS):
        method = "spectral"
        _check_spectral(problem, dimension, degree, points)
    else:
        method = "splitting" if solver == "auto" else solver
        _check_dense(problem, size, solver, points)
    if lift and not points and (dimension > MAX_LIFTED_COLUMNS or size > MAX_LIFTED_MONOMIALS):
        raise ValueError(
            f"{problem} is too large for a measure itself, which is lifted to "
            f"{MAX_LIFTED_COLUMNS} monomials and a matrix of {MAX_LIFTED_MONOMIALS:,} rows at "
            "most; certify samples of it, or lower the lift"
        )
    if (whiten or lift) and dimension > MAX_COLUMNS:
        raise ValueError(f"{problem} is too large: at most {MAX_COLUMNS:,} columns are whitened")
    if points * dimension > MAX_ENTRIES:
        raise ValueError(
            f"{points:,} points in {dimension:,} dimensions are too large for memory: "
            f"{8e-9 * points * dimension:,.1f} GB a copy; the limit is {MAX_ENTRIES:,} numbers"
        )
    return method


def spectral_side(dimension: int, degree: int, points: int) -> int:
    """The rows of the matrix that a spectral proof is checked on."""
    return min(points, count_coordinates(dimension, degree // 2, is_correctable(dimension, degree)))


def _check_orders(degree: int, lift: int | None) -> None:
    if not isinstance(degree, Integral) or degree < 2 or degree % 2:
        raise ValueError(
            f"degree must be even and at least 2, not {degree}: no odd form is a sum of squares"
        )
    if degree > MAX_DEGREE:
        raise ValueError(f"degree {degree} is above the limit for a certificate, {MAX_DEGREE}")
    if lift is None:
        return
    if not isinstance(lift, Integral) or isinstance(lift, bool) or lift < 1:
        raise ValueError(f"lift is the polynomials' degree, a whole number from 1 on, not {lift!r}")
    if degree * lift > MAX_DEGREE:
        raise ValueError(f"degree·lift is {degree * lift}, above the limit of {MAX_DEGREE}")


def _check_dense(problem: str, size: int, solver: str, points: int) -> None:
    most, factor, power = _DENSE[solver]
    if size <= most:
        return
    other = "use solver=auto" if points or size <= MAX_MONOMIALS else "certify samples of it"
    side, gigabytes = _shown(size), _shown(round(factor * size**power, -9) // 10**9)
    raise ValueError(
        f"{problem} is too large: its {side} by {side} matrices need about {gigabytes} GB of "
        f"memory, and solver={solver} takes {most:,} rows at most; {other}, or lower the degree "
        "or the dimension"
    )


def _check_spectral(problem: str, dimension: int, degree: int, points: int) -> None:
    if not points:
        raise ValueError("solver=spectral takes points; set samples, or use solver=auto")
    side = spectral_side(dimension, degree, points)
    if side > MAX_SIDE:
        raise ValueError(
            f"{problem} is too large for {points:,} points: the proof's {side:,} by {side:,} "
            f"matrix needs {8e-9 * side**2:,.1f} GB of memory; use at most {MAX_SIDE:,} points, or "
            "lower the degree or the dimension"
        )


def _shown(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.1e}"
