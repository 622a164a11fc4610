"""The points of one grid: its keys' values, crossed or paired, with globs as their files."""

import glob
import itertools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from harness.sweep.config.overrides import SETTING_KEYS, ZIP, Axes, Verbatim, Zips
from harness.sweep.errors import InputError, counted, nearest


def check_zips(zips: Zips, axes: Axes) -> None:
    """Each key must be one of a cell's, and have its values in the same list of overrides."""
    keys = [key for paired in zips for key in paired]
    for key in keys:
        if key.partition(".")[0] in ("task", "suite", *SETTING_KEYS):
            raise InputError(f"{ZIP} cannot pair {key}; a suite lists grids of any kind")
        if key not in axes:
            raise InputError(f"{ZIP} names {key}, which is given no values. {nearest(key, axes)}")
        if keys.count(key) > 1:
            raise InputError(f"{key} is in two {ZIP} lists; name all the keys in one")


class Points:
    """Keys that are paired vary together, in the place of the first of them."""

    def __init__(self, axes: Axes, zips: Zips) -> None:
        partners = {key: paired for paired in zips for key in paired}
        blocks = (tuple(k for k in partners.get(key, [key]) if k in axes) for key in axes)
        self._axes, self._blocks = axes, list(dict.fromkeys(blocks))
        for block in self._blocks:
            if len({len(axes[key]) for key in block}) > 1:
                counts = (f"{key} has {counted(len(axes[key]), 'value')}" for key in block)
                raise InputError(f"{ZIP} needs as many values of each key: {', '.join(counts)}")

    @property
    def count(self) -> int:
        return math.prod(len(self._axes[block[0]]) for block in self._blocks)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        keys = [key for block in self._blocks for key in block]
        choices = (zip(*map(self._axes.__getitem__, block), strict=True) for block in self._blocks)
        for chosen in itertools.product(*choices):
            yield dict(zip(keys, itertools.chain(*chosen), strict=True))


def files_of(value: Any) -> list[Any]:
    """The files that a path matches as a glob. One that exists, or matches none, stays."""
    if not isinstance(value, Verbatim):
        return [value]
    pattern = str(Path(as_pattern(value)).expanduser())
    if os.path.lexists(pattern):
        return [Verbatim(pattern)]
    matches = glob.glob(pattern, recursive=True)  # noqa: PTH207 (pathlib takes no absolute one)
    files = sorted(filter(os.path.isfile, matches), key=_by_name_and_number)
    return [*map(Verbatim, files)] or [value]


def as_pattern(path: str) -> str:
    """Without the `glob(...)` in which Hydra's users may put it."""
    return re.sub(r"^glob\((.*)\)$", r"\1", path)


def _by_name_and_number(path: str) -> tuple[list[str | int], str]:
    """`layer2` comes before `layer10`, as one who pairs values with them expects."""
    parts = re.split(r"([0-9]+)", path)
    return [int(part) if place % 2 else part for place, part in enumerate(parts)], path
