"""Numbers such as −999, which published data sets write for a missing value."""

from collections.abc import Iterable

import numpy as np

from harness.measures.files.columns import Columns
from harness.parameters import Floats, Mask
from harness.tables.options import Refusal

_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 10) for part in range(5)]
# The last two are netCDF's fill value and the largest number in single precision.
_SIZES = [*_NINES, 1e20, 1e30, 1e35, 9.96921e36, 3.4028235e38]
SENTINELS = [*_SIZES, *(-size for size in _SIZES), -9.99, -999.25, -32767.0, -32768.0]


def is_among(values: Floats, numbers: Iterable[float]) -> Mask:
    """Also where a file holds them in single precision."""
    doubles = np.array(list(numbers))
    with np.errstate(over="ignore"):
        return np.isin(values, [*doubles, *doubles.astype(np.float32)])


def check_sentinels(columns: Columns, arrays: dict[int, Floats]) -> None:
    found = [(j, sentinel) for j, values in arrays.items() for sentinel in _far_out(values)]
    if not found:
        return
    entries: list[float | str] = []
    for j, sentinel in found:
        others = (values for k, values in arrays.items() if (k, sentinel) not in found)
        is_real_elsewhere = any(is_among(values, [sentinel]).any() for values in others)
        entries.append(f"{columns.names[j]}:{sentinel:.15g}" if is_real_elsewhere else sentinel)
    ways: dict[str, dict[str, object]] = {
        "to leave such rows out": {"missing_values": (*dict.fromkeys(entries),), "missing": "drop"},
        "if it is a real value": {"missing_values": ()},
    }
    j, sentinel = found[0]
    place = columns.place(j, int(is_among(arrays[j], [sentinel]).argmax()))
    raise Refusal(
        f"{place}: {sentinel:.15g} is far from the other values, and may mark a gap", ways
    )


def _far_out(values: Floats) -> list[float]:
    """The sentinels beyond the other values by more than their range, or alone below 0."""
    ends = np.array([np.fmin.reduce(values), np.fmax.reduce(values)])
    if not is_among(ends, SENTINELS).any():
        return []
    others = values[~is_among(values, SENTINELS) & ~np.isnan(values)]
    if not others.size:
        return []
    low, high = others.min(), others.max()
    floor = 0 if low >= 0 else low - (high - low)
    far = [each for each in SENTINELS if not floor <= each <= high + (high - low)]
    return [each for each in far if is_among(values, [each]).any()]
