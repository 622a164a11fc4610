"""The arguments that every entry point takes, and their limits."""

from numbers import Integral
from typing import Any, Literal, get_args

from harness.functions.coercion import FunctionLike
from harness.parameters import Floats

MAX_DEGREE = 20_000

Norm = Literal["l2", "l1", "max"]
Precision = Literal["auto", "double"]
Target = FunctionLike | Floats
"""A function, or a label for each row of a data measure."""


def check_degree(degree: int, most: int = MAX_DEGREE) -> None:
    if not isinstance(degree, Integral) or not 0 <= degree <= most:
        raise ValueError(f"degree must be a whole number from 0 to {most:,}, not {degree!r}")


def check_precision(precision: str) -> None:
    check_choice("precision", precision, Precision)


def check_choice(name: str, value: str, choices: Any) -> None:
    if value not in (allowed := get_args(choices)):
        raise ValueError(f"{name} must be {' or '.join(map(repr, allowed))}, not {value!r}")
