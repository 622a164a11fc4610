"""Which keys name a cell among others, in a legend, a table or a message."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from pathlib import PurePath
from typing import Any

_MOST_DETAIL = 13


def telling_keys(cells: Iterable[Mapping[str, Any]]) -> set[str]:
    """The keys whose values differ among cells. A blank counts only within one option.

    >>> freud = {"measure": "freud", "measure.alpha": 3, "measure.dim": 1}
    >>> laplace = {"measure": "laplace", "measure.alpha": None, "measure.dim": 2}
    >>> sorted(telling_keys([freud, laplace]))
    ['measure', 'measure.dim']
    """
    within, overall = defaultdict(set), defaultdict(set)
    for keys in cells:
        for key, value in keys.items():
            option, text = keys.get(key.rpartition(".")[0]), repr(value)
            within[key, str(option)].add(text)
            if value not in (None, ""):
                overall[key].add(text)
    differing = {key for (key, _), seen in within.items() if len(seen) > 1}
    return differing | {key for key, seen in overall.items() if len(seen) > 1}


def told_apart(texts: Collection[str], short: Callable[[str, int], str]) -> dict[str, str]:
    """Each of these distinct texts as `short(text, detail)`, at the least detail that joins none.

    >>> told_apart(["/a/train.csv", "/b/train.csv"], end_of_path)
    {'/a/train.csv': 'a/train.csv', '/b/train.csv': 'b/train.csv'}
    """
    for detail in range(_MOST_DETAIL + 1):
        forms = {text: short(text, detail) for text in texts}
        if len({*forms.values()}) == len(texts):
            return forms
    return {text: f"{short(text, 0)} #{number}" for number, text in enumerate(texts, 1)}


def end_of_path(path: str, folders: int) -> str:
    return str(PurePath(*PurePath(path).parts[-1 - folders :]))


def with_short_paths(cells: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """With each file's name, and as many of its folders as tell it from the other files."""
    keyed = [*cells]
    given = (pair for keys in keyed for pair in keys.items() if _is_path(*pair))
    short = told_apart({path: None for _, path in given}, end_of_path)
    return [{k: short[v] if _is_path(k, v) else v for k, v in keys.items()} for keys in keyed]


def _is_path(key: str, value: Any) -> bool:
    return key.endswith("path") and isinstance(value, str) and bool(value)
