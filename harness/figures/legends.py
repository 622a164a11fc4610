"""Which keys name a cell among others, in a legend, a table or a message."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any


def telling_keys(cells: Iterable[Mapping[str, Any]]) -> set[str]:
    """The keys whose values differ among cells. A parameter counts only within one option.

    >>> telling_keys([{"measure": "freud", "measure.alpha": 3}, {"measure": "laplace"}])
    {'measure'}
    """
    values = defaultdict(set)
    for keys in cells:
        for key, value in keys.items():
            option = keys.get(key.rpartition(".")[0])
            values[key, str(option)].add(repr(value))
    return {key for (key, _), seen in values.items() if len(seen) > 1}
