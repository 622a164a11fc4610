"""Numbers such as −999, which published data sets write for a missing value."""

from collections.abc import Iterable

import numpy as np

from harness.measures.files.columns import Columns
from harness.parameters import Floats, Mask
from harness.tables.options import Refusal

_NINES = [float(f"{'9' * whole}.{'9' * part}") for whole in range(2, 10) for part in range(5)]
_HUGE = [1e20, 1e30, 1e34, 1e35, 1e36, 1e37, 9.9e37, 9.91e37, 9.96921e36, 1e38, 1e99]
_LARGEST_SINGLE = [3.4e38, 3.40282e38, 3.402823e38, 3.4028235e38, 3.402823466e38]
_SIZES = [*_NINES, *_HUGE, *_LARGEST_SINGLE, 32767, 2**31 - 1]
_NEGATIVE = [9.99, 777, 888, 999.25, 6999, 7777, 7999, 8888, 2**15, 2**31]
SENTINELS = [*map(float, _SIZES), *(-float(size) for size in (*_SIZES, *_NEGATIVE))]
_IN_ANY_PRECISION = {
    *SENTINELS,
    *(float(np.float32(each)) for each in SENTINELS if abs(each) < 1e39),
}


def is_among(values: Floats, numbers: Iterable[float]) -> Mask:
    """Also where a file holds them in single precision."""
    doubles = np.array(list(numbers))
    with np.errstate(over="ignore"):
        return np.isin(values, [*doubles, *doubles.astype(np.float32)])


def check_sentinels(columns: Columns, arrays: dict[int, Floats]) -> None:
    found = [(j, sentinel) for j, values in arrays.items() for sentinel in _far_out(values)]
    if found and columns.options.flatten:
        pooled = _far_out(np.concatenate(list(arrays.values())))
        found = [(j, sentinel) for j, sentinel in found if sentinel in pooled]
    if not found:
        return
    entries: list[float | str] = []
    for j, sentinel in found:
        others = (values for k, values in arrays.items() if (k, sentinel) not in found)
        is_real_elsewhere = any(is_among(values, [sentinel]).any() for values in others)
        entries.append(f"{columns.names[j]}:{sentinel:.15g}" if is_real_elsewhere else sentinel)
    entries = [*dict.fromkeys([*(columns.options.missing_values or ()), *entries])]
    ways: dict[str, dict[str, object]] = {
        "to leave such rows out": {"missing_values": tuple(entries), "missing": "drop"},
        "if it is a real value": {"missing_values": ()},
    }
    j, sentinel = found[0]
    place = columns.place(j, int(is_among(arrays[j], [sentinel]).argmax()))
    raise Refusal(
        f"{place}: {sentinel:.15g} is far from the other values, and may mark a gap", ways
    )


def _far_out(values: Floats) -> list[float]:
    """The sentinels beyond the other values by more than their range, or alone below 0."""
    if not {np.fmin.reduce(values), np.fmax.reduce(values)} & _IN_ANY_PRECISION:
        return []
    others = values[~is_among(values, SENTINELS) & ~np.isnan(values)]
    low, high = (others.min(), others.max()) if others.size else (0, np.inf)
    floor = 0 if low >= 0 else low - (high - low)
    far = values[(values < floor) | (values > high + (high - low))]
    return [each for each in SENTINELS if is_among(far, [each]).any()] if far.size else []
