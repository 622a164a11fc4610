"""The sizes of problem that are taken on."""

from decimal import Decimal
from numbers import Integral

from harness.sos.basis import count_monomials
from harness.sos.checker import MAX_DEGREE, MAX_MONOMIALS

MAX_ENTRIES = 4 * 10**7

# For each solver, the most monomials N, and its peak memory as bytes·N^power: fitted to runs.
_SOLVERS = {"auto": (MAX_MONOMIALS, 250, 2), "scs": (1600, 1600, 2), "clarabel": (130, 13, 4)}


def check_size(dimension: int, degree: int, solver: str = "auto", points: int = 0) -> None:
    """Raise `ValueError` if there is no such problem, or if it needs more than about 4 GB."""
    if not isinstance(degree, Integral) or degree < 2 or degree % 2:
        raise ValueError(
            f"degree must be even and at least 2, not {degree}: no odd form is a sum of squares"
        )
    if degree > MAX_DEGREE:
        raise ValueError(f"degree {degree} is above the limit for a certificate, {MAX_DEGREE}")
    if solver not in _SOLVERS:
        raise ValueError(f"there is no solver {solver!r}; choose from {', '.join(_SOLVERS)}")
    most, factor, power = _SOLVERS[solver]
    size = count_monomials(dimension, degree // 2)
    if size > most:
        other = "use solver=auto, or " if size <= MAX_MONOMIALS else ""
        side, gigabytes = _shown(size), _shown(round(factor * size**power, -9) // 10**9)
        raise ValueError(
            f"degree {degree} in {dimension:,} dimensions is too large: its {side} by {side} "
            f"matrices need about {gigabytes} GB of memory, and solver={solver} takes "
            f"{most:,} rows at most; {other}lower the degree or the dimension"
        )
    if points * dimension > MAX_ENTRIES:
        raise ValueError(
            f"{points:,} points in {dimension:,} dimensions are too large for memory: "
            f"{8e-9 * points * dimension:,.1f} GB a copy; the limit is {MAX_ENTRIES:,} numbers"
        )


def _shown(number: int) -> str:
    return f"{number:,}" if number < 10**12 else f"{Decimal(number):.1e}"
