"""The forms in which a function may be given: from Python, or as a sweep's `_target_`."""

import inspect
import sys
from collections.abc import Callable, Collection
from functools import partial
from inspect import Parameter, Signature
from typing import Annotated, Any, TypeGuard

import numpy as np
from pydantic import AfterValidator, BeforeValidator, SerializeAsAny

from harness.functions.base import Field, Function
from harness.functions.custom import Expression, Vectorised
from harness.functions.target import Direction, Target
from harness.parameters import ADDED, Floats, signature_of

TargetLike = Target | str | Callable[[Floats], Any]

_X_ALONE = Signature([Parameter("x", Parameter.POSITIONAL_ONLY)])
_NAMED = (Parameter.POSITIONAL_OR_KEYWORD, Parameter.KEYWORD_ONLY)
_DIRECTION = Parameter(
    "direction", Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[Direction | None, ADDED]
)


def is_target_like(given: object) -> TypeGuard[TargetLike]:
    """Anything else stands for the labels of a table's rows."""
    return callable(given) or isinstance(given, Target | str)


def as_target(function: TargetLike) -> Target:
    """A target from its name on the command line, a formula, or a vectorised callable.

    >>> type(as_target("smoothed_sign")).__name__
    'SmoothedSign'
    >>> as_target("abs(x - 1)").formula
    'abs(x - 1)'
    """
    if isinstance(function, Target):
        return function
    if isinstance(function, type):
        raise TypeError(f"pass an instance, {function.__name__}(), and not the class")
    if callable(function):
        return Vectorised(function=function)
    if not isinstance(function, str):
        raise TypeError(
            "function must be callable, a name or a formula; labels need a measure of data rows"
        )
    functions = sys.modules[__package__]  # which imports this module
    names = {name.lower(): name for name in functions.__all__}
    name = names.get(function.strip().replace("_", "").lower())
    named = name and getattr(functions, name)
    if isinstance(named, type) and issubclass(named, Target) and named not in (Target, Function):
        return named()
    return Expression(formula=function)


def as_profile(function: Function) -> Function:
    """Refuses a function of several variables, where one of one variable is needed."""
    ridge = function.model_copy(update={"direction": "axis"}).field(1).ridge
    if ridge is None:
        raise ValueError(f"expected a function of one variable, not {function!r}")
    return ridge[0]


def _as_function(given: Any) -> Any:
    function = as_target(given) if is_target_like(given) else given
    if isinstance(function, Target) and not isinstance(function, Function):
        raise ValueError(f"expected one function, not {type(function).__name__}")
    return function


GivenFunction = Annotated[SerializeAsAny[Function], BeforeValidator(_as_function)]
"""A parameter that is a function, in any of its forms."""
Profile = Annotated[GivenFunction, AfterValidator(as_profile)]


class _Profile(Vectorised):
    """A callable of one variable, which in several dimensions acts on ⟨u,x⟩."""

    def field(self, dimension: int, seed: int = 0) -> Field:
        return Function.field(self, dimension, seed)


def builder_of(
    target: Callable[..., Any], given: Collection[str]
) -> Callable[..., Function] | None:
    """What makes a `Function` of it from its keys; None if it is no function of x but makes one.

    Its first parameter is x, unless that is `given` or has a default, or it says that it returns
    a `Function`. Its other parameters are the keys. With the key `direction` it acts on ⟨u,x⟩;
    without, it gets the points as they are.
    """
    is_compiled = isinstance(target, np.ufunc) or inspect.isbuiltin(target)
    signature = _X_ALONE if is_compiled else signature_of(target)
    returned, parameters = signature.return_annotation, [*signature.parameters.values()]
    if (
        not parameters
        or parameters[0].name in given
        or parameters[0].default is not Parameter.empty
    ):
        return None
    if isinstance(returned, type) and issubclass(returned, Target):
        return None
    keys = [
        each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters[1:] if each.kind in _NAMED
    ]
    has_own_direction = _DIRECTION.name in signature.parameters

    def build(**values: Any) -> Function:
        direction = None if has_own_direction else values.pop(_DIRECTION.name, None)
        if direction is None:
            return Vectorised(function=partial(target, **values))
        return _Profile(function=partial(target, **values), direction=direction)

    stated = Signature(keys if has_own_direction else [*keys, _DIRECTION])
    build.__signature__, build.__doc__ = stated, target.__doc__  # type: ignore[attr-defined]
    return build
