"""The parameters that every measure has, and the spellings that stand for another measure.

On every instance that a constructor returns, `loc` and `scale` are numbers and `unit_variance` is
false. So no engine, and no plug-in, has to know of lists or of that flag.
"""

import reprlib
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

import numpy as np
import pydantic
from pydantic import PlainSerializer, WrapValidator

from harness.parameters import Added, Parameters, _WithSignature

MAX_DIMENSION = 1_000_000


def _one_or_each(value: Any, check: Callable[[Any], Any]) -> Any:
    if not isinstance(value, list | tuple | np.ndarray) or getattr(value, "ndim", 1) == 0:
        return check(value)
    if not 1 <= len(value) <= MAX_DIMENSION:
        raise ValueError("a list needs one number for each coordinate")
    return tuple(map(check, value))


OR_LIST = (WrapValidator(_one_or_each), PlainSerializer(lambda value: value))
"""Lets a number be given as a list, with one for each coordinate."""

_BRIEF = reprlib.Repr()
_BRIEF.maxstring, _BRIEF.maxother = 80, 160


class _Resolving(_WithSignature):
    def __call__(cls, *positional: Any, **named: Any) -> Any:
        return _remembering(super().__call__(*positional, **named))


def _remembering(given: Any) -> Any:
    if (resolved := given._resolved()) is not given:
        resolved = resolved.model_copy()
        resolved.__dict__["_given"] = given
    return resolved


class Placed(Parameters, metaclass=_Resolving):
    loc: Annotated[float, *OR_LIST] = 0.0
    scale: Annotated[float, pydantic.Field(gt=0), *OR_LIST] = 1.0
    dim: Annotated[int, pydantic.Field(ge=1, le=MAX_DIMENSION)] = 1
    unit_variance: Added[bool] = False

    def _resolved(self) -> Any:
        """The measure that these parameters stand for."""
        raise NotImplementedError

    @property
    def as_given(self) -> Any:
        """The parameters as they were spelt, for display and storage."""
        return self.__dict__.get("_given", self)

    def model_dump(self, **options: Any) -> dict[str, Any]:
        return Parameters.model_dump(self.as_given, **options)

    @classmethod
    def model_validate(cls, *arguments: Any, **options: Any) -> Self:
        return _remembering(super().model_validate(*arguments, **options))

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        if not update:
            return copy
        copy.__dict__.pop("_given", None)
        return _remembering(copy)

    def _shown(self) -> dict[str, str]:
        """The parameters that are not at their defaults, the class's own first."""
        fields = type(self).model_fields
        values = {name: getattr(self, name) for name in sorted(fields, key=_is_common)}
        return {
            name: _BRIEF.repr(value)
            for name, value in values.items()
            if fields[name].is_required() or not np.all(value == fields[name].default)
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={text}" for name, text in self.as_given._shown().items())
        return f"{type(self.as_given).__name__}({shown})"

    __str__ = __repr__


def _is_common(name: str) -> bool:
    return name in Placed.model_fields
