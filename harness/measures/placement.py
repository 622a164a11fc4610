"""The parameters that every measure has, kept as they were given."""

import reprlib
from collections.abc import Callable, Mapping
from functools import cached_property, wraps
from operator import methodcaller
from typing import Annotated, Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import PlainSerializer, WrapValidator

from harness.parameters import Added, Parameters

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


class Placed(Parameters):
    """One measure can be spelt in several ways, and one of them is its canonical form.

    There `loc` and `scale` are numbers, and `unit_variance` is false. A subclass writes its methods
    for that form alone. On another spelling, those that `facts_of_x` names are passed on to it, and
    those of `facts_of_z` to the law of Z = (X - loc)/scale.
    """

    loc: Annotated[float, *OR_LIST] = 0.0
    scale: Annotated[float, pydantic.Field(gt=0), *OR_LIST] = 1.0
    dim: Annotated[int, pydantic.Field(ge=1, le=MAX_DIMENSION)] = 1
    unit_variance: Added[bool] = False

    facts_of_x: ClassVar[tuple[str, ...]] = ()
    facts_of_z: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        for names, form in ((cls.facts_of_x, "canonical"), (cls.facts_of_z, "_law_of_z")):
            for name in vars(cls).keys() & names:
                setattr(cls, name, _passed_on(name, vars(cls)[name], methodcaller(form)))

    def canonical(self) -> Any:
        return self._other_form or self

    def _law_of_z(self) -> Any:
        if self.unit_variance:
            raise ValueError(f"{self!r} states its facts in its canonical() form; ask that one")
        return self

    @cached_property
    def _other_form(self) -> Any:
        """The canonical form, unless that is this one."""
        raise NotImplementedError

    @property
    def is_plainly_placed(self) -> bool:
        has_list = isinstance(self.loc, tuple) or isinstance(self.scale, tuple)
        return not (has_list or self.unit_variance)

    def unplaced(self) -> Self:
        """As if neither `loc`, `scale` nor `unit_variance` had been given."""
        return self.model_copy(update={"loc": 0.0, "scale": 1.0, "unit_variance": False})

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        vars(copy).pop("_other_form", None)
        return copy

    def _shown(self) -> dict[str, str]:
        """The parameters that are not at their defaults, the class's own first."""
        fields = type(self).model_fields
        names = sorted(fields, key=lambda name: name in Placed.model_fields)
        values = {name: getattr(self, name) for name in names}
        return {
            name: _BRIEF.repr(value)
            for name, value in values.items()
            if fields[name].is_required() or not np.all(value == fields[name].default)
        }

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={text}" for name, text in self._shown().items())
        return f"{type(self).__name__}({shown})"

    __str__ = __repr__


def _passed_on(name: str, member: Any, form_of: Callable[[Placed], Any]) -> Any:
    """A method or a property, which gives what another form does wherever there is one."""
    is_property = isinstance(member, property)
    function = member.fget if is_property else member
    if not callable(function):
        return member

    @wraps(function)
    def passed_on(self: Placed, *arguments: Any, **options: Any) -> Any:
        form = form_of(self)
        if form is self:
            return function(self, *arguments, **options)
        answer = getattr(form, name)
        return answer if is_property else answer(*arguments, **options)

    return property(passed_on) if is_property else passed_on
