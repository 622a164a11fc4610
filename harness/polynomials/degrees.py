"""The degrees that may be asked for."""

from numbers import Integral

MAX_DEGREE = 20_000


def check_degree(degree: int, most: int = MAX_DEGREE) -> None:
    if not isinstance(degree, Integral) or not 0 <= degree <= most:
        raise ValueError(f"degree must be a whole number from 0 to {most:,}, not {degree!r}")
