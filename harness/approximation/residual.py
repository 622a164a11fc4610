"""`residual_curve`: the one way in, for a function or a class."""

from typing import cast

from harness.approximation.checks import MAX_DEGREE, Precision, Target, check_degree
from harness.approximation.curve import ResidualCurve
from harness.approximation.l2 import choose_route, l2_curve
from harness.approximation.worst_cases import worst_curve
from harness.functions.classes import FunctionClass
from harness.functions.coercion import as_function
from harness.measures import Measure

__all__ = ["MAX_DEGREE", "check_degree", "choose_route", "residual_curve"]


def residual_curve(
    measure: Measure, function: Target, degree: int, precision: Precision = "auto", seed: int = 0
) -> ResidualCurve:
    """The residuals r_k = min ‖f - p‖ in L²(μ) over polynomials of degree k = 0..degree."""
    if callable(function) or isinstance(function, str):
        function = as_function(function)
        if function.is_class:
            return worst_curve(measure, cast(FunctionClass, function), degree, precision, seed)
    return l2_curve(measure, function, degree, precision, seed)
