"""Bounded caches, for objects that many calls share and that need not have a hash."""

import functools
from collections.abc import Callable, Hashable
from typing import Any, TypeVar, cast

_Function = TypeVar("_Function", bound=Callable[..., Any])
_MOST_KEPT = 4096


def has_hash(value: Any) -> bool:
    """A measure or a function has none if it holds an array."""
    try:
        hash(value)
    except TypeError:
        return False
    return True


def key_of(value: Any) -> Hashable:
    """The value itself, or else its identity."""
    return value if has_hash(value) else id(value)


def keep(kept: dict[Any, Any], key: Hashable, value: Any) -> Any:
    """Put a value into a cache, which starts afresh when it is full, and return it."""
    if len(kept) == _MOST_KEPT:
        kept.clear()
    kept[key] = value
    return value


def by_identity(function: _Function) -> _Function:
    """Like `functools.cache`, but the first argument counts by its identity. It must not change."""
    kept: dict[Hashable, tuple[Any, Any]] = {}

    @functools.wraps(function)
    def cached(first: Any, *others: Hashable) -> Any:
        key = id(first), others
        if key not in kept:
            keep(kept, key, (first, function(first, *others)))  # held, so that its id stays its own
        return kept[key][1]

    return cast(_Function, cached)
