"""Short names that tell cells apart."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any


def telling_keys(cells: Iterable[dict[str, Any]]) -> set[str]:
    """The keys whose values differ among cells. A parameter counts only within one option."""
    values = defaultdict(set)
    for keys in cells:
        for key, value in keys.items():
            option = keys.get(key.rpartition(".")[0])
            values[key, str(option)].add(repr(value))
    return {key for (key, _), seen in values.items() if len(seen) > 1}
