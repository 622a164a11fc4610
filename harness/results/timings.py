"""Repeated timings of a cell: how they are scaled, stored and told apart."""

import json
import math
from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from harness.sweep.errors import InputError
from harness.sweep.folder.files import FORMAT, TIMINGS, Folder

NOMINAL_CALIBRATION = 0.02
"""Scaled seconds are those of a machine on which the calibration cell takes this long."""
SLOWDOWN = math.sqrt(2)
"""Halfway, in ratio, between no change and twice as slow."""
LEAST_SECONDS = 0.02
_STANDARD_ERRORS = 3
_LEAST_SECONDS = 1e-9


class Timing(NamedTuple):
    cpu: float
    idle: float
    """Seconds asleep or waiting for input, which a faster processor would not shorten."""
    calibration: float
    """The calibration cell's CPU seconds, just before and after."""
    host: str
    processor: str = ""
    is_cold: bool = False
    """Whether it was taken in a process that had run no cell. Only such timings are compared."""

    @property
    def machine(self) -> tuple[str, str]:
        """A host's name does not tell alone, since hosted runners reuse theirs."""
        return self.host, self.processor

    @property
    def scaled(self) -> float:
        return max(self.cpu * NOMINAL_CALIBRATION / self.calibration + self.idle, _LEAST_SECONDS)


def typical(timings: Sequence[Timing]) -> float:
    return median(timing.scaled for timing in timings)


def is_slower(base: Sequence[Timing], new: Sequence[Timing], ratio: float = SLOWDOWN) -> bool:
    """Whether the median rose by more than `ratio`, than 20 ms, and than its noise."""
    before, after = typical(base), typical(new)
    noise = math.hypot(_standard_error(base), _standard_error(new))
    is_beyond_noise = math.log(after / before) > _STANDARD_ERRORS * noise
    return after > ratio * before and after - before > LEAST_SECONDS and is_beyond_noise


def _standard_error(timings: Sequence[Timing]) -> float:
    """Of the logarithm's median: √(π/2)·σ/√n, with σ = 1.4826 median absolute deviations."""
    logs = [math.log(timing.scaled) for timing in timings]
    middle = median(logs)
    return 1.858 * median(abs(log - middle) for log in logs) / math.sqrt(len(logs))


def write_timings(folder: Folder, timings: dict[str, list[Timing]]) -> None:
    cells = {cell: [each._asdict() for each in several] for cell, several in timings.items()}
    folder.write_json(TIMINGS, {"sweep": (folder.manifest() or {})["id"], "cells": cells})


def read_timings(folder: Folder, sweep: str | None) -> dict[str, list[Timing]]:
    """Empty unless the folder has the timings of this very sweep."""
    file = folder.path / TIMINGS
    if sweep is None or not file.exists():
        return {}
    try:
        stored = json.loads(file.read_bytes())
        if stored["format"] <= FORMAT:
            return {
                cell: [_timing(each) for each in several]
                for cell, several in stored["cells"].items()
                if stored["sweep"] == sweep
            }
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{file} is damaged") from None
    raise InputError(f"{file} has format {stored['format']}: it needs a newer carleman")


def _timing(stored: dict[str, Any]) -> Timing:
    return Timing(**{name: stored[name] for name in Timing._fields if name in stored})
