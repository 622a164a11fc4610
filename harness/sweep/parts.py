"""Parts of one cell: the loops that idle workers share, and the pieces that were done earlier.

Nothing but results travels. A cell is pure, so any worker can replay it up to the loop and compute
a slice of the items there. The cell is then replayed with all the results, and goes on.
"""

import pickle
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, TypeVar

Item = TypeVar("Item")
Value = TypeVar("Value")

_ALONE_SECONDS = 0.5
"""A loop runs where it is for this long, which also measures the time of an item."""
_WORTH_SHARING_SECONDS = 2.0
"""What is left of a loop must outweigh the replays, and another worker's imports."""


@dataclass(frozen=True)
class Part:
    """Which piece of a cell a worker computes."""

    known: tuple[tuple[bytes, ...], ...] = ()
    """For each earlier loop, its results as pickled lists. The driver never unpickles them."""
    items: range | None = None
    """The slice of the next loop to compute. None runs the cell on, to its end if it can."""


@dataclass
class Paused(BaseException):
    """Ends a replay at a loop. It is no `Exception`, so that a task's handlers let it pass."""

    results: tuple[bytes, ...]
    """Those of the loops that ended on the way, and last of the loop at which it stopped."""
    left: range = range(0)
    seconds_each: float = 0.0


class _Replay:
    def __init__(self, part: Part) -> None:
        self._known, self._items = iter(part.known), part.items
        self._new: list[bytes] = []

    def map(self, function: Callable[[Item], Value], items: Sequence[Item]) -> list[Value]:
        known = next(self._known, None)
        if known is not None:
            results = [value for chunk in known for value in pickle.loads(chunk)]
            if len(results) != len(items):
                raise RuntimeError("run() gave map() other items when it was replayed")
            return results
        if self._items is not None:
            raise Paused((pickle.dumps([function(items[index]) for index in self._items]),))
        results, started = [], time.perf_counter()
        for item in items:
            results.append(function(item))
            seconds, left = time.perf_counter() - started, range(len(results), len(items))
            each = seconds / len(results)
            if seconds > _ALONE_SECONDS and left[1:] and each * len(left) > _WORTH_SHARING_SECONDS:
                raise Paused((*self._new, pickle.dumps(results)), left, each)
        self._new.append(pickle.dumps(results))
        return results


_replay: ContextVar[_Replay | None] = ContextVar("replay", default=None)
_pieces: ContextVar[dict[str, Any] | None] = ContextVar("pieces", default=None)


@contextmanager
def keeping(earlier: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    """A context in which `pieces` starts as a copy of `earlier`."""
    kept = dict(earlier)
    token = _pieces.set(kept)
    try:
        yield kept
    finally:
        _pieces.reset(token)


def pieces() -> dict[str, Any]:
    kept = _pieces.get()
    return {} if kept is None else kept


@contextmanager
def _using(replay: _Replay | None) -> Iterator[None]:
    token = _replay.set(replay)
    try:
        yield
    finally:
        _replay.reset(token)


def replaying(part: Part | None) -> AbstractContextManager[None]:
    """A context in which `map_items` computes `part`, and may raise `Paused`."""
    return _using(None if part is None else _Replay(part))


def map_items(function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    replay = _replay.get()
    if replay is None:
        return [function(item) for item in items]
    with _using(None):  # a loop within an item stays with its item
        return replay.map(function, list(items))
