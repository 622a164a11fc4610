"""File locks, which the system lets go of when this process ends, however it does."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

import filelock

from harness.sweep.errors import InputError


@contextlib.contextmanager
def held(path: Path, wait: float, busy: str, unwritable: str) -> Iterator[None]:
    """`busy` is the error if another process still has the lock after `wait` seconds."""
    lock = filelock.FileLock(path, timeout=wait)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except filelock.Timeout:
        raise InputError(busy) from None
    except OSError as error:
        raise InputError(f"{unwritable}: {error.strerror}") from None
    try:
        yield
    finally:
        lock.release()
