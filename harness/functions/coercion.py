"""The forms in which a function may be given from Python."""

from collections.abc import Callable
from typing import Any

from harness import functions
from harness.functions.base import Function
from harness.functions.custom import Expression, Vectorised
from harness.parameters import Floats

FunctionLike = Function | str | Callable[[Floats], Any]


def as_function(function: FunctionLike) -> Function:
    """A function from its name on the command line, a formula, or a vectorised callable.

    >>> type(as_function("smoothed_sign")).__name__
    'SmoothedSign'
    >>> as_function("abs(x - 1)").formula
    'abs(x - 1)'
    """
    if isinstance(function, Function):
        return function
    if isinstance(function, type):
        raise TypeError(f"pass an instance, {function.__name__}(), and not the class")
    if callable(function):
        return Vectorised(function=function)
    if not isinstance(function, str):
        raise TypeError(
            "function must be callable, a name or a formula; labels need a measure of data rows"
        )
    names = {name.lower(): getattr(functions, name) for name in functions.__all__}
    named = names.get(function.strip().replace("_", "").lower())
    if isinstance(named, type) and issubclass(named, Function) and named is not Function:
        return named()
    return Expression(formula=function)
