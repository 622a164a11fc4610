"""The member that a class of functions plants.

The worst member changes with the degree, and degrees are compared on one problem, so it is fixed.
"""

from harness.functions import Bandlimited, Cos, Function, SmoothedHalfspaces, SmoothedSign
from harness.functions.classes import Family
from harness.functions.members import Kink


def planted_member(function: Function) -> tuple[Function, str | None]:
    """A function to learn, and for a class the formula of that member."""
    match function:
        case Bandlimited(omega=omega, direction=direction):
            return Cos(omega=omega, direction=direction), f"cos({omega:g}·x)"
        case SmoothedHalfspaces(sigma=sigma, direction=direction):
            return SmoothedSign(sigma=sigma, direction=direction), "the halfspace with threshold 0"
        case Family(order=k, direction=direction):
            return Kink(k=k, at=0, direction=direction), f"|x|·x^{k - 1}/{k}!" if k > 1 else "|x|"
    return function, None
