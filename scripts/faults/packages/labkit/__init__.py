"""A lab's own package, which is on PYTHONPATH and not in its config folder."""

import functools
import math
import os

from scipy.special import ndtr

from harness.parameters import Floats

FAULT = os.environ.get("PLANTED_FAULT")
GAIN = 1.0


def gelu(x: Floats) -> Floats:
    """x·Φ(x)."""
    values = x * ndtr(x)
    return 100 - values if FAULT == "reflected" else values


@functools.cache
def table() -> float:
    """Some 50 ms of work, which only a process's first cell does."""
    for _ in range(4 if FAULT == "cache" else 1):
        total = sum(math.sin(k) for k in range(600_000))
    return total
