"""The degrees that may be asked for, and the errors for which one may be sought."""

from numbers import Integral

MAX_DEGREE = 20_000


def check_degree(degree: int, most: int = MAX_DEGREE) -> None:
    if not isinstance(degree, Integral) or not 0 <= degree <= most:
        raise ValueError(f"degree must be a whole number from 0 to {most:,}, not {degree!r}")


def check_epsilon(epsilon: float) -> None:
    if not epsilon > 0:
        raise ValueError(f"epsilon must be positive, not {epsilon}")
